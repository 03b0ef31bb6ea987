"""What rewritten code calls as it runs. Each probe is a constant of that code, and has no name.

A probe returns the value that it is given. The operation itself stays in the user's frame, so
errors, warnings and `locals()` are as without it.
"""

import inspect
import os
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from time import perf_counter, process_time, thread_time
from types import EllipsisType, NoneType
from typing import Any

from peakbench.watching.operands import (
    LIBRARIES,
    UNKNOWN,
    Callee,
    Operand,
    arrays_of,
    describe,
    elements_in,
)
from peakbench.watching.operations import (
    ArrayWork,
    work_of,
    work_of_call,
    work_of_indexing,
    work_of_storing,
)
from peakbench.watching.statements import Inspection, Statement
from peakbench.watching.timeline import Timeline

try:
    import resource
except ImportError:  # Windows.
    resource = None  # type: ignore[assignment]

MOST_PROBES = 2000
"""In one run of one statement."""
ON_SIGHT: list[Callable[[Any], None]] = []
"""Each is shown the operands of inspected runs."""

_TRIAL_RUNS, _MOST_DISCOUNT = 200, 0.9
# How an unusual array, or an unusual use of a known function, defeats the table.
_NOT_UNDERSTOOD = TypeError, ValueError, AttributeError, LookupError, RuntimeError, ArithmeticError


class Thread:
    """The statement that one thread is in. Its time runs until another takes its place."""

    def __init__(self) -> None:
        self.statement, self.since = Statement("", 0, ""), perf_counter()
        self.inspection: Inspection | None = None
        self.callers: list[tuple[Scope, Statement, Inspection | None]] = []
        self.timeline: Timeline | None = None
        self.follows_gpu = False
        self._counters: tuple[float, ...] = ()

    def charge(self) -> float:
        now = perf_counter()
        self.statement.host_s += (spent := now - self.since)
        self.since = now
        if self.inspection:
            self.inspection.rest_s += spent
        if self.timeline:
            self.timeline.spent[self.statement] += spent
        return now

    def leave_out(self, start: float) -> None:
        """The time since `start` was ours, and is no statement's."""
        self.since = perf_counter()
        if self.inspection:
            self.inspection.cost_s += self.since - start

    def switch(self, statement: Statement, inspection: Inspection | None, ends: bool) -> None:
        """`ends` is false if the present statement will go on, as after a call."""
        start, old = self.charge(), self.inspection
        if self.timeline:
            self.timeline.mark(self.statement, statement)
        if old or inspection:
            counters = _counters()
            if old:
                old.add_counters(self._counters, counters)
                if ends:
                    old.finish()
                counters = _counters() if inspection else ()
            self._counters = counters
        self.statement, self.inspection = statement, inspection
        self.leave_out(start)

    def stop(self) -> None:
        self.switch(Statement("", 0, ""), None, ends=True)
        if self.timeline:
            self.timeline.close()
        self.timeline, self.follows_gpu = None, False


class _Local(threading.local):
    threads = 0
    """How many have run probed code."""

    def __init__(self) -> None:
        _Local.threads += 1
        self.thread = Thread()


LOCAL = _Local()
if hasattr(os, "register_at_fork"):  # A child cannot use its parent's CUDA context.
    os.register_at_fork(after_in_child=LOCAL.__init__)  # type: ignore[misc]


class Timed(Statement):
    def start(self) -> bool:
        """Begins a run, and says whether to inspect it. This is all that most runs pay."""
        thread = LOCAL.thread
        self.calls += 1
        if self.calls >= self.next_inspection:
            self.on_worker |= not thread.follows_gpu  # Only the program's own thread does.
            thread.switch(self, Inspection(self), ends=True)
            return True
        if thread.inspection or thread.timeline:
            thread.switch(self, None, ends=True)
            return False
        now = perf_counter()
        thread.statement.host_s += now - thread.since
        thread.statement = self
        thread.since = now
        return False

    def resume(self) -> None:
        """Goes on with a `for` or a `with` after its body."""
        LOCAL.thread.switch(self, None, ends=True)


def discount_timing(statements: Iterable[Statement]) -> None:
    """Takes out of their times what timing them cost, or the shortest lines would seem hot."""
    tries = [Timed("", 0, "", next_inspection=2 * _TRIAL_RUNS) for _ in range(5)]
    with Scope():
        for trial in tries:
            for _ in range(_TRIAL_RUNS):
                trial.start()
    cost_s = min(each.host_s for each in tries) / _TRIAL_RUNS
    for each in statements:
        if not each.on_gpu:
            each.shift_s -= min(cost_s * each.calls, _MOST_DISCOUNT * each.time_s)


class Scope:
    """A function's body. When it is left, the time is its caller's again."""

    def __enter__(self) -> None:
        thread = LOCAL.thread
        thread.callers.append((self, thread.statement, thread.inspection))
        if thread.inspection:
            thread.inspection.entered += 1
            thread.switch(thread.statement, None, ends=False)

    def __exit__(self, *_: object) -> None:
        thread = LOCAL.thread
        # A generator that is closed, or thrown into, has not entered again.
        if thread.callers and thread.callers[-1][0] is self:
            thread.switch(*thread.callers.pop()[1:], ends=True)

    def suspend(self, yielded: Any) -> Any:
        self.__exit__()
        return yielded

    def resume(self, statement: Timed, sent: Any) -> Any:
        self.__enter__()
        statement.resume()
        return sent


class _Operands:
    """`operands[x]` notes an operand. As an index, it can be a slice too."""

    def __init__(self, note: Callable[[Any], Any]) -> None:
        self._note = note

    def __getitem__(self, value: Any) -> Any:
        thread = LOCAL.thread
        if (inspection := thread.inspection) and inspection.count < MOST_PROBES:
            start, noted = thread.charge(), UNKNOWN
            with suppress(*_NOT_UNDERSTOOD):
                for show in ON_SIGHT:
                    show(value)
                noted = self._note(value)
            inspection.operands.append((noted, inspection.rest_s, inspection.steps, type(value)))
            thread.leave_out(start)
        return value


@dataclass(eq=False)
class Place:
    """An operation in the source."""

    kind: str
    """`operator`, `update`, `index`, `store`, `attribute` or `call`."""
    name: str
    operands: int
    labels: tuple[str | None, ...] = ()
    """For a call, each argument's keyword, `*` or `**`. For `attribute`, its name."""

    operand = _Operands(describe)
    target = _Operands(lambda value: value)
    """What is assigned to is no temporary, so it may be held."""

    @staticmethod
    def is_inspected() -> bool:
        if (inspection := LOCAL.thread.inspection) is None:
            return False
        if inspection.count < MOST_PROBES:
            inspection.statement.seen_turns += 1
            return True
        inspection.statement.unseen_turns += 1
        return False

    def done(self, result: Any = None) -> Any:
        thread = LOCAL.thread
        if not (inspection := thread.inspection) or inspection.count >= MOST_PROBES:
            return result
        start, noted = thread.charge(), inspection.operands[-self.operands :]
        del inspection.operands[-self.operands :]
        operands, work, statement = [each[0] for each in noted], None, inspection.statement
        is_watched = bool(noted) and noted[-1][2] != inspection.steps
        with suppress(*_NOT_UNDERSTOOD):
            described = describe(result)
            arrays = arrays_of([*operands, described])
            work = self._work(operands, described)
            if work.on_gpu if work else any(each.on_gpu for each in arrays):
                statement.on_gpu = statement.may_launch = True
            work = work or self._other(operands, noted[0][3], described, is_watched)
        seconds = inspection.rest_s - noted[-1][1] if noted else 0
        inspection.add(id(self), work, seconds, is_watched)
        inspection.count += 1
        statement.is_cut |= inspection.count == MOST_PROBES
        if statement.on_gpu and thread.follows_gpu and not thread.timeline:
            thread.timeline = Timeline()
        thread.leave_out(start)
        return result

    def _work(self, operands: list[Any], result: Any) -> ArrayWork | None:
        if self.kind == "call":
            return self._work_of_call(operands[0], operands[1:], result)
        if self.kind == "index":
            return _as(self.kind, operands, work_of_indexing(operands[0], operands[1], result))
        if self.kind == "store":
            value = operands.pop(0 if self.name == "copy" else -1)
            array, key = map(describe, operands)
            is_view = type(array) is Operand and all(map(_is_basic, _as_tuple(operands[1])))
            target = describe(operands[0][operands[1]]) if is_view else None
            operands[:] = array, key, value
            kind = "store" if self.name == "copy" else "store_update"
            return _as(kind, operands, work_of_storing(self.name, array, key, target, value))
        if self.kind == "attribute":
            result = describe(inspect.getattr_static(operands[0], str(self.labels[0])))
            operands[0] = result
        work = work_of(self.name, tuple(operands), result, in_place=self.kind != "operator")
        return _as(self.kind, operands, work)

    def _other(
        self, operands: list[Any], first: type, result: Any, is_watched: bool
    ) -> ArrayWork | None:
        """What is not in the table, if it is a library's or meets arrays or their elements."""
        name, callee = f"builtins.{self.name or self.kind}", operands[0]
        if self.kind == "call":
            if type(callee) is not Callee:
                callee = Callee(str(first.__module__), first.__name__)
            name, operands = f"{callee.module}.{callee.name}", [*callee.args, *operands[1:]]
        elif self.kind in ("index", "store") and type(callee) is not Operand:
            return None  # A list or a dictionary only holds its arrays.
        if is_watched and name.partition(".")[0] not in (*LIBRARIES, "builtins"):
            return None
        reads, writes = tuple(arrays_of(operands)), tuple(arrays_of([result]))
        elements = tuple(each for each in operands if type(each) is not tuple and elements_in(each))
        if not (reads or writes or elements or name.startswith(("scipy.", "numpy.ma."))):
            return None
        return ArrayWork(name, "other", reads, writes, kind=self.kind, given=elements)

    def _work_of_call(self, callee: Any, given: list[Any], result: Any) -> ArrayWork | None:
        args: list[Any] = []
        kwargs: dict[Any, Any] = {}
        for label, each in zip(self.labels, given, strict=True):
            if label in (None, "*"):
                args += each if label else [each]
            else:
                kwargs |= dict(each) if label == "**" else {label: each}
        if type(callee) is not Callee:
            return None
        work = work_of_call(callee, tuple(args), kwargs, result)
        return _as(self.kind, [*callee.args, *args], work, (*callee.kwargs, *kwargs.items()))


def _as(
    kind: str, given: list[Any], work: ArrayWork | None, keywords: tuple = ()
) -> ArrayWork | None:
    return work and work._replace(kind=kind, given=tuple(given), keywords=keywords)


def _as_tuple(key: Any) -> tuple:
    return key if type(key) is tuple else (key,)


def _is_basic(index: Any) -> bool:
    """Whether indexing by it again is free, and runs none of the user's code."""
    ends = (index.start, index.stop, index.step) if type(index) is slice else (index,)
    plain = all(isinstance(describe(each), int | NoneType | EllipsisType) for each in ends)
    return plain and type(index).__name__ != "bool"


def highest_memory_bytes() -> int:
    """The most that this process has held so far, or 0 where that cannot be read."""
    if resource is None:
        return 0
    unit = 1 if sys.platform == "darwin" else 1024
    return unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _counters() -> tuple[float, ...]:
    if resource is None:  # The CPU clocks of Windows also move in steps of 16 ms.
        return (0.0,) * 4
    used = resource.getrusage(getattr(resource, "RUSAGE_THREAD", resource.RUSAGE_SELF))
    return used.ru_stime, used.ru_minflt + used.ru_majflt, thread_time(), process_time()
