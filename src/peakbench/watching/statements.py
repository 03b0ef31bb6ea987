"""What is kept of each statement. Every run is timed, and some are inspected for their operands."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random

from peakbench.watching.operands import Operand, distinct_bytes, elements_in
from peakbench.watching.operations import ArrayWork

# Inspecting may take this share of a statement's time, once its first runs are over.
_INSPECTING_SHARE = 0.02
_GROWTH = 4
# A call that is over this soon, as `len` or `float` is, hides no work.
_TRIVIAL_S = 3e-6
SPAN_BYTES = 2**20
# The random numbers of the program are not drawn from.
_RANDOM = Random(0)


@dataclass
class Totals:
    """The operations of one place in a statement that are alike in name and size."""

    example: ArrayWork
    count: float = 0
    seconds: float = 0
    """The host's. A GPU may work on."""
    bytes: float = 0
    flops: float = 0


@dataclass(eq=False)
class Statement:
    """An inspected run stands for all the runs since the one before, so sums are weighted."""

    file: str
    line: int
    code: str
    in_loop: bool = False
    calls: int = 0
    host_s: float = 0
    shift_s: float = 0
    """Added to that: a GPU's time for the work that it launched, less waits and timing's cost."""
    first_s: float = 0
    """The host's time for its first run."""
    next_inspection: int = 1
    inspected: int = 0
    """The runs that the sums below stand for."""
    inspected_s: float = 0
    unknown_s: float = 0
    """The part of that in operations that are not understood."""
    probes: int = 0
    """The operators, indices and calls that were met, on arrays or not."""
    inspecting_s: float = 0
    """What inspecting added, which is in no other time."""
    needed_bytes: float = 0
    """What one pass over its inputs and its results would move."""
    counters: tuple[float, ...] = (0, 0, 0, 0)
    """The thread's system time, page faults and CPU time, and the process's CPU time."""
    operations: dict[tuple, Totals] = field(default_factory=dict)
    others: dict[tuple, Totals] = field(default_factory=dict)
    """What it did to arrays or their elements by calls that are not in the table."""
    returning_s: float = 0
    """The part of `unknown_s` in calls of watched code, which is mostly the freeing of arrays."""
    spans: set[tuple[int, int]] = field(default_factory=set)
    """The memory that its large arrays lay in, in units of `SPAN_BYTES`."""
    is_cut: bool = False
    """Whether one run had too many operations to see them all, as a comprehension can."""
    seen_turns: int = 0
    unseen_turns: int = 0
    """In inspected runs, the turns of its comprehensions and lambdas before and after that cut."""
    on_worker: bool = False
    """Whether a thread other than the program's first has run it."""
    on_gpu: bool = False
    may_launch: bool = False

    @property
    def time_s(self) -> float:
        return max(0.0, self.host_s + self.shift_s)

    @property
    def working(self) -> list[Totals]:
        """Its operations, without those that move nothing."""
        idle = ("view", "allocation", "scalar")
        return [each for each in self.operations.values() if each.example.family not in idle]

    @property
    def scale(self) -> float:
        """Takes a sum over the inspected runs to one over all."""
        return self.calls / self.inspected if self.inspected else 0


class Inspection:
    """One run of a statement, in which its operations are seen."""

    def __init__(self, statement: Statement) -> None:
        self.statement, self._weight = statement, statement.calls - statement.inspected
        statement.inspected = statement.calls
        self.operands: list[tuple[object, float, int, type]] = []
        """Those of operations yet to run, each with `rest_s` and `steps` then, and its type."""
        self.rest_s = self.cost_s = self._operations_s = 0.0
        """Its time so far outside operations, and the time that inspecting has added."""
        self.count = self.entered = 0
        """The probes that it has met, and the watched functions that it has called."""
        self._inputs: set[Operand] = set()
        self._results: list[Operand] = []

    @property
    def steps(self) -> int:
        return self.count + self.entered

    def add(self, place: int, work: ArrayWork | None, seconds: float, is_watched: bool) -> None:
        """`is_watched` says that watched code ran inside the operation."""
        statement, weight = self.statement, self._weight
        self.rest_s -= seconds
        self._operations_s += seconds
        for start, end in (each.span for each in work.arrays + work.made) if work else ():
            if end - start >= SPAN_BYTES:
                statement.spans.add((start // SPAN_BYTES, end // SPAN_BYTES))
        if work is None or work.family == "other":
            statement.unknown_s += (unknown_s := weight * max(0, seconds - _TRIVIAL_S))
            statement.returning_s += unknown_s if is_watched else 0
            statement.may_launch |= seconds > _TRIVIAL_S and statement.calls > 1
            if work:
                self._count(statement.others, place, work, seconds)
            return
        moved = self._count(statement.operations, place, work, seconds)
        if work.family == "element":
            statement.needed_bytes += weight * moved
            return
        used = [each for each in self._results[-8:] if any(map(each.overlaps, work.reads))]
        self._inputs.update(each for each in work.reads if not any(map(each.overlaps, used)))
        for temporary in used:
            self._results.remove(temporary)
        self._results += work.writes

    def _count(self, kept: dict[tuple, Totals], place: int, work: ArrayWork, seconds: float) -> int:
        moved, weight = work.bytes, self._weight
        key = place, work.name, moved.bit_length(), elements_in(work.given)
        totals = kept.get(key) or kept.setdefault(key, Totals(work))
        totals.count += weight
        totals.seconds += weight * seconds
        totals.bytes += weight * moved
        totals.flops += weight * work.flops
        return moved

    def add_counters(self, before: tuple[float, ...], after: tuple[float, ...]) -> None:
        triples = zip(self.statement.counters, before, after, strict=True)
        self.statement.counters = tuple(sum + self._weight * (b - a) for sum, a, b in triples)

    def finish(self) -> None:
        """Also chooses the next run to inspect: at random, so as to follow no cycle of sizes."""
        statement, seconds = self.statement, self.rest_s + self._operations_s
        statement.inspected_s += self._weight * seconds
        statement.inspecting_s += self._weight * self.cost_s
        statement.probes += self._weight * self.count
        needed = distinct_bytes(self._inputs) + distinct_bytes(self._results)
        statement.needed_bytes += self._weight * needed
        statement.first_s = statement.first_s or seconds
        # The first run may have compiled something.
        usual_s = (statement.host_s - statement.first_s) / max(1, statement.calls - 1)
        affordable = self.cost_s / _INSPECTING_SHARE / max(usual_s, 1e-9)
        gap = min(affordable, statement.calls / _GROWTH) * (0.5 + _RANDOM.random())
        statement.next_inspection = statement.calls + max(1, round(gap))


@dataclass(frozen=True)
class Recording:
    """All that was seen of a program, or of one call."""

    title: str
    statements: Sequence[Statement]
    texts: dict[str, str]
    """The source of each file."""
    notes: tuple[str, ...] = ()
    grown_bytes: int = 0
    """How far the process's highest use of memory rose meanwhile, where the system says."""
    crossing: tuple[int, int] | None = None
    """For one call, the bytes of the arrays that it was given, and of those that it returned."""
