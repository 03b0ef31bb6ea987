"""Estimates a recorded program with its arrays on a card, and CuPy in NumPy's place."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from peakbench.estimating.cards import Card
from peakbench.estimating.other_calls import Kind, kind_of, shown_name
from peakbench.estimating.porting import steps_of
from peakbench.estimating.step import CardStep, one_pass, transfer
from peakbench.estimating.totals import LEVELS, Interval, Total, total_of
from peakbench.watching.operands import distinct_bytes
from peakbench.watching.operations import ArrayWork
from peakbench.watching.statements import SPAN_BYTES, Recording, Statement

# What Python itself takes for a statement, or for one operator or call in it, at most.
_INTERPRETING_S = 5e-7
# The slowest that the system takes a large array's pages back. CuPy's pool keeps them.
_FREEING_BYTES_PER_S = 5e9
# An operation with no model takes from one pass over its arrays to this many, or the CPU's time.
# On small arrays it may be a loop of launches, and take this many times the CPU's.
_MOST_PASSES, _MOST_SLOWDOWN = 30, 10
# A statement that took this many times what its inspected runs imply had other sizes in the rest.
_UNEXPLAINED, _LEAST_UNEXPLAINED_S = 2, 0.01
START_S = 0.4
"""Importing CuPy and opening the card, rounded up from 0.33 s on an H100."""


@dataclass
class Ported:
    """What a statement would do on any card, over all its runs."""

    statement: Statement
    steps: list[CardStep] = field(default_factory=list)
    outside_s: float = 0
    """Its time outside array work, which stays as it is."""
    array_s: float = 0
    """The CPU's time for the operations that have steps."""
    unmodelled: list[tuple[str, CardStep, float]] = field(default_factory=list)
    """Each with one pass over its arrays, and the CPU's time for it."""
    trips: list[tuple[Kind, str]] = field(default_factory=list)
    """The calls for which arrays go to the host, or come from it."""

    def changed(self, change: Callable[[CardStep], CardStep]) -> "Ported":
        unmodelled = [(name, change(step), seconds) for name, step, seconds in self.unmodelled]
        return replace(self, steps=list(map(change, self.steps)), unmodelled=unmodelled)


@dataclass(frozen=True)
class PortedProgram:
    lines: list[Ported]
    cpu_s: float
    memory_bytes: int
    start_s: float = 0
    """Paid once however long it runs, so it is in the high end alone."""

    @property
    def has_array_work(self) -> bool:
        return any(line.steps or line.unmodelled for line in self.lines)


@dataclass(frozen=True)
class ProgramEstimate:
    program: PortedProgram
    card: Card
    host_pace: float
    """How many times as long this host takes for a launch as the profile's did."""

    @cached_property
    def interval(self) -> Interval:
        time_s, low, high = (sum(each.time_s for each in self._totals(level)) for level in LEVELS)
        return Interval(time_s, low, high + self.program.start_s)

    @cached_property
    def lines(self) -> list[Total]:
        """In the program's order. Time that overlaps with the card's is left out of the host's."""
        return self._totals(0)

    @property
    def verdict(self) -> str:
        if self.program.memory_bytes > self.card.memory_bytes:
            return "too_large"
        return self.interval.verdict(self.program.cpu_s)

    def part_s(self, bound: str) -> float:
        return sum(each.parts[bound] for each in self.lines)

    def _totals(self, level: int) -> list[Total]:
        totals = [self._total(line, level) for line in self.program.lines]
        # Statements that run once follow each other, and those of a loop take turns.
        for repeats in (False, True):
            pairs = zip(self.program.lines, totals, strict=True)
            _overlap([t for line, t in pairs if (line.statement.calls > 1) == repeats], level)
        # Nothing overlaps with the first launch, or with the wait for the last.
        if first := next((each for each in totals if each.device_spare_s), None):
            ends = total_of(self.card, [CardStep("add"), CardStep("wait")], level, self.host_pace)
            first.parts.update(ends.parts)
        return totals

    def _total(self, line: Ported, level: int) -> Total:
        total = total_of(self.card, line.steps, level, self.host_pace)
        total.parts.update({"outside": line.outside_s})
        for _, step, cpu_s in line.unmodelled:
            once = total_of(self.card, [step], 0, self.host_pace)
            least_s, slowdown = once.time_s, _MOST_SLOWDOWN if once.launches else 1
            most_s = max(slowdown * cpu_s, _MOST_PASSES * least_s)
            total.parts.update({"unmodelled": least_s * math.sqrt(most_s / least_s) ** (1 + level)})
        return total


def _overlap(totals: list[Total], level: int) -> None:
    """The order of steps is not kept, so the ends are that all the idle time overlaps, or none."""
    likely = 0.5 if any(each.waits for each in totals) else 0.9
    host_s, device_s = sum(t.host_spare_s for t in totals), sum(t.device_spare_s for t in totals)
    hidden_s = min(host_s, device_s) * {-1: 1, 0: likely, 1: 0}[level]
    for total in totals if hidden_s else ():
        total.parts.subtract({"launches": hidden_s * total.host_spare_s / host_s})


def program_of(recording: Recording) -> PortedProgram:
    lines = list(map(_ported, recording.statements))
    made_bytes = sum(map(_made_bytes, recording.statements))
    freeing = list(map(_freeing_s, recording.statements))
    share = min(1, made_bytes / _FREEING_BYTES_PER_S / (sum(freeing) or 1))
    for line, seconds in zip(lines, freeing, strict=True):
        freed_s = min(line.outside_s, share * seconds)
        line.outside_s, line.array_s = line.outside_s - freed_s, line.array_s + freed_s
    if any(map(_unexplained_s, recording.statements)):
        made_bytes = math.inf
    start_s = START_S if recording.crossing is None else 0
    return PortedProgram(
        lines, _without_waiting(lines), _memory_bytes(recording, made_bytes), start_s
    )


def _without_waiting(lines: list[Ported]) -> float:
    """Puts other threads' work in place of the first one's wait. Gives the time on the wall."""
    workers = [line for line in lines if line.statement.on_worker]
    own = sorted(
        (line for line in lines if not line.statement.on_worker), key=lambda e: -e.outside_s
    )
    workers_s, own_s = (sum(line.statement.time_s for line in part) for part in (workers, own))
    if not (workers_s and own_s):
        return workers_s + own_s
    waited_s = min(workers_s, own[0].outside_s)
    own[0].outside_s -= waited_s
    for line in workers:
        line.outside_s *= waited_s / workers_s
    return own_s


def _ported(statement: Statement) -> Ported:
    line, per_second = Ported(statement), _per_second(statement)
    # A long comprehension is seen only at first. The rest of it is taken to be alike.
    whole, moved_s = 1 + statement.unseen_turns / (statement.seen_turns or math.inf), 0.0
    for totals in (*statement.operations.values(), *statement.others.values()):
        work, count = totals.example, totals.count * statement.scale * whole
        growth = totals.bytes / totals.count / work.bytes if work.bytes else 1
        steps, seconds = steps_of(work), max(0, totals.seconds) * per_second * whole
        kind = kind_of(work, totals.seconds / totals.count)
        if kind in ("host", "lacking"):
            line.steps += (each.resized(growth).times(count) for each in _trip(work))
            line.trips += [(kind, shown_name(work))] if kind == "lacking" or work.arrays else []
        elif steps is None and kind != "free":
            step = one_pass(totals.bytes / totals.count).times(count)
            line.unmodelled.append((shown_name(work), step, seconds))
            moved_s += seconds
        elif steps:
            line.steps += (each.resized(growth).times(count) for each in steps)
            line.array_s += seconds
    if seconds := _unexplained_s(statement):
        line.unmodelled.append(("runs of larger arrays", one_pass(0), seconds))
        moved_s += seconds
    line.outside_s = max(0, statement.time_s - line.array_s - moved_s)
    return line


def _trip(work: ArrayWork) -> Iterator[CardStep]:
    """The call's time stays as it is, and its arrays go to the host and back."""
    yield from (transfer("download", each.bytes) for each in set(work.reads))
    yield from (transfer("upload", each.bytes) for each in work.writes)
    if work.given and work.name in ("builtins.min", "builtins.max"):
        yield from (
            CardStep(each, count=max(1, len(work.given) - 1)) for each in ("elements", "wait")
        )
    else:
        yield CardStep("wait", count=len(work.given))


def _per_second(statement: Statement) -> float:
    """Takes a time in its inspected runs to one in all of them."""
    explained_s = statement.time_s - _unexplained_s(statement)
    return explained_s / statement.inspected_s if statement.inspected_s > 0 else 0


def _unexplained_s(statement: Statement) -> float:
    implied_s = statement.inspected_s * statement.scale
    is_longer = statement.time_s > _UNEXPLAINED * implied_s + _LEAST_UNEXPLAINED_S
    return statement.time_s - implied_s if is_longer and statement.working else 0


def _freeing_s(statement: Statement) -> float:
    """The most of its time that may have gone to freeing arrays, which no probe sees."""
    if statement.is_cut or statement.code.startswith(("import ", "from ", "for ", "with ")):
        return 0
    interpreting_s = _INTERPRETING_S * (statement.calls + statement.probes * statement.scale)
    seen_s = statement.unknown_s + sum(each.seconds for each in statement.operations.values())
    unseen_s = max(0, statement.inspected_s - seen_s) + statement.returning_s
    return max(0, unseen_s * _per_second(statement) - interpreting_s)


def _made_bytes(statement: Statement) -> float:
    return statement.scale * sum(
        totals.count * array.bytes
        for totals in (*statement.operations.values(), *statement.others.values())
        if not totals.example.in_place
        for array in totals.example.writes
    )


def _memory_bytes(recording: Recording, made_bytes: float) -> int:
    """Freed memory is soon used again, so the addresses that arrays had show how much was held.

    Arrays that pile up in runs which were not inspected show only in the process's growth. Where
    NumPy wrote over a temporary, CuPy needs another.
    """
    statements = recording.statements
    works = [totals.example for each in statements for totals in each.operations.values()]
    seen = SPAN_BYTES * _covered(span for each in statements for span in each.spans)
    small = max((distinct_bytes(work.arrays) for work in works), default=0)
    given, _ = recording.crossing or (0, 0)
    held = max(seen, small, given, min(recording.grown_bytes, made_bytes))
    results = ((work, array) for work in works if not work.in_place for array in work.writes)
    reused = (array.bytes for work, array in results if any(map(array.overlaps, work.reads)))
    return round(held + max(reused, default=0))


def _covered(spans: Iterable[tuple[int, int]]) -> int:
    total = reached = 0
    for start, end in sorted(spans):
        total, reached = total + max(0, end - max(start, reached)), max(reached, end)
    return total
