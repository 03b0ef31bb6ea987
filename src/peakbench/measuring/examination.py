"""The one checker: does the timed call give the right answer, every time, from its inputs?

It is a script of steps. Each step changes or spoils an array, and is then shown the very next
answer. Steps ride on timed samples where that cannot move the time, and else follow them.
"""

from collections.abc import Callable, Generator
from contextlib import suppress
from functools import partial
from statistics import median
from time import perf_counter
from typing import NamedTuple

from peakbench.measuring.buffers import Buffers
from peakbench.measuring.check import Check
from peakbench.measuring.problem import Problem
from peakbench.measuring.right_answer import RightAnswer
from peakbench.model.arrays import Array
from peakbench.model.variant import Call, Variant
from peakbench.model.workload import is_linear
from peakbench.timing.sampling import keeps_its_size

# A call that is wrong one time in ten passes this many checks in 0.7% of runs.
SPOILT_CALLS = 47
# A call gets them all if it has been this quick in any batch.
_QUICK_CALL_S = 0.01
# Checks between batches may take this share of the time, so few samples follow one.
_WATCHING_SHARE = 0.03
# No cache holds enough of so long a call for a step before it to matter.
_LONG_CALL_S = 0.05
# A shorter one may ride if it takes this many times as long as a pass over its answer.
PASSES_TO_RIDE = 4
# A call that is this much slower on new values than on the last ones remembers.
_REMEMBERING = 2.5
_TRIES = 5


class WrongAnswerError(Exception):
    def __init__(self, check: Check) -> None:
        super().__init__(check.fault)
        self.check = check


class Shown(NamedTuple):
    answer: Array
    seconds: float


Step = Callable[[Array], None]
"""Given the last answer, or None, it readies the arrays for the next call."""

Script = Generator[Step, Shown, None]


class Examination:
    def __init__(
        self, problem: Problem, variant: Variant, buffers: Buffers, may_ride: bool
    ) -> None:
        self._problem, self._variant, self._buffers = problem, variant, buffers
        self._may_ride = may_ride
        self.right = RightAnswer(problem, buffers, problem.inputs, problem.reference_for(variant))
        self.checked = 0
        self.error = 0.0
        """The largest among the answers to the original inputs."""
        self.ignored: dict[int, str] = {}
        """How each input that the answer does not follow was found out."""
        self._remarks: list[str] = []
        self._stage, self._changed, self._spoilt = "", False, 0
        self._fastest_s, self._pass_s, self._credit_s = float("inf"), float("inf"), 0.0
        self._late: list[RightAnswer] = []
        """The changed inputs' answers, which a call that lags behind them may yet give."""
        self._script = self._steps()
        self._step: Step | None = None
        self._armed = False

    def begin(self, answer: Array, call_once: Callable[[], Shown]) -> None:
        """Check the first answer, and that its call has left the inputs as they were."""
        self._verify(answer)
        if worn := self._buffers.overwritten():
            if (second := self.right.check(call_once().answer)).fault:
                fault = f"its answers would be wrong during and after timing: {_overwrites(worn)}"
                raise WrongAnswerError(Check(second.error, fault))
            # A sort stays right, but would be timed on sorted data.
            self._remarks.append(f"it was given fresh inputs for each call: {_overwrites(worn)}")
            for index in worn:
                self._buffers.keep_spare(index)
        self._stage = "during timing, "

    def plan_steps(self) -> None:
        self._step = next(self._script, None)

    def watch(self, answer: Array, calls: int, seconds: float) -> None:
        """Is shown the last answer of each timed batch, outside the clock."""
        self._fastest_s = min(self._fastest_s, seconds / calls)
        self._credit_s += _WATCHING_SHARE * seconds
        if self._armed:
            self._show(Shown(answer, seconds))
        elif self._credit_s > 0 and not self._changed:
            start = perf_counter()
            self._verify(answer)
            self._pass_s = min(self._pass_s, perf_counter() - start)
            self._credit_s -= perf_counter() - start
        harmless = seconds >= min(_LONG_CALL_S, PASSES_TO_RIDE * self._pass_s)
        if self._step and self._may_ride and calls == 1 and keeps_its_size(seconds) and harmless:
            self._arm(answer)

    def finish(self, call_once: Callable[[], Shown], time_s: float) -> None:
        """Take the steps that are left."""
        self._stage, self._fastest_s = "after timing, ", min(self._fastest_s, time_s)
        answer = None
        while self._step:
            if not self._armed:
                self._arm(answer)
            answer = None  # Freed before the next is made.
            shown = call_once()
            self._show(shown)
            answer, shown = shown.answer, Shown(None, 0)

    @property
    def reason(self) -> str:
        """What its author should know of a variant whose answers are right."""
        remedy = (
            "that work is outside the clock, so the case has no rates. Do it in the call or, if "
            f"the input really stays the same, declare constant={tuple(self.ignored)}"
        )
        return "; ".join([*self._remarks, *self.ignored.values(), *[remedy] * bool(self.ignored)])

    def _arm(self, answer: Array) -> None:
        assert self._step is not None
        self._step(answer)
        self._armed = True

    def _show(self, shown: Shown) -> None:
        self._armed, self._step = False, None
        with suppress(StopIteration):
            self._step = self._script.send(shown)

    def _steps(self) -> Script:
        for index in range(len(self._problem.inputs)):
            if index not in self._variant.constant:
                yield from self._follow(index)
        while self._spoilt < (SPOILT_CALLS if self._fastest_s <= _QUICK_CALL_S else 1):
            self._verify((yield self._spoil).answer)

    def _follow(self, index: int) -> Script:
        """Change an input and leave the output; then change it back and spoil the output."""
        change = self._change_of(index)
        if change is None:
            self._remarks.append(f"input {index} was never changed, so it may be ignored unseen")
            return
        right, apply, undo = change

        def changing(_: Array) -> None:
            apply()
            self._changed = True

        def restoring(answer: Array) -> None:
            undo()
            self._changed = False
            self._spoil(answer)

        # A second try tells a call that is wrong now and then from one that ignores the input.
        faults: list[Check] = []
        for _ in range(2):
            answer, seconds = yield changing
            found = right.check(answer)
            self.checked += 1
            stale = bool(found.fault) and not self.right.check(answer).fault
            if found.fault and not stale:
                faults.append(Check(found.error, self._stage + right.located(answer, found)))
            del answer
            answer = (yield restoring).answer
            # The answer to the changed input may come late.
            if self.right.check(answer).fault and not right.check(answer).fault:
                stale = True
            self._late += [right] * stale
            self._verify(answer)
            del answer
            if stale or not found.fault:
                break
        if stale:
            self.ignored[index] = f"the very next answer does not follow a change of input {index}"
        elif len(faults) == 2:
            self.ignored[index] = f"the answer follows a change of input {index} only in part"
        elif faults:
            raise WrongAnswerError(faults[0])
        elif seconds > _REMEMBERING * self._fastest_s + 50e-6:
            yield from self._look_for_memory(index)
            self._verify(
                (yield partial(self._rewrite, index, self._buffers.prepared[index], False)).answer
            )

    def _look_for_memory(self, index: int) -> Script:
        """A call that keeps its last inputs with their answer is right, and skips the work."""
        new_s: list[float] = []
        same_s: list[float] = []
        for _ in range(_TRIES):
            values = self._problem.new_values(index)
            for times in (new_s, same_s):
                times.append((yield partial(self._rewrite, index, values, True)).seconds)
            if min(new_s) < _REMEMBERING * min(same_s):
                return
        if (gain := min(new_s) / median(same_s)) >= _REMEMBERING:
            self.ignored[index] = (
                f"the call is {gain:.0f} times as fast while input {index} stays the same, "
                "so it remembers its work"
            )

    def _change_of(self, index: int) -> tuple[RightAnswer, Call, Call] | None:
        """The right answer for other values of an input, and calls to put them in and out."""
        problem, buffers, prepared = self._problem, self._buffers, self._buffers.prepared[index]
        if not buffers.can_change(index):
            return None
        if is_linear(problem.workload) and not self._variant.reference:
            right, negate = self.right.negated(), partial(buffers.negate, index)
            if prepared is problem.inputs[index]:
                return right, negate, negate
            values = -problem.inputs[index]
        elif changed := problem.changed(self._variant, index):
            right, values = RightAnswer(problem, buffers, *changed), changed[0][index]
        else:
            return None
        return right, lambda: buffers.write(index, values), lambda: buffers.write(index, prepared)

    def _rewrite(self, index: int, values: Array, changed: bool, _: Array) -> None:
        self._buffers.write(index, values)
        self._changed = changed

    def _spoil(self, answer: Array) -> None:
        if answer is not None:
            self._buffers.spoil(answer)
            self._spoilt += 1

    def _verify(self, answer: Array) -> None:
        """Against the original inputs' answer."""
        found = self.right.check(answer)
        self.checked += 1
        if found.fault and any(not right.check(answer).fault for right in self._late):
            return
        if found.fault:
            fault = self._stage + self.right.located(answer, found)
            if self._stage and (worn := self._buffers.overwritten()):
                fault += f"; {_overwrites(worn)}"
            raise WrongAnswerError(Check(found.error, fault))
        self.error = max(self.error, found.error or 0.0)


def _overwrites(inputs: list[int]) -> str:
    named = " and ".join(f"input {index}" for index in inputs)
    return f"the call changes {named}, so declare overwrites={tuple(inputs)}"
