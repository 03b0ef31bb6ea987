"""Runs one case: prepare it, then check and time its call."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field
from functools import partial
from time import perf_counter
from typing import Any

from peakbench.arrays.host import Array
from peakbench.calls.variant_call import VariantCall
from peakbench.checking.check import Check
from peakbench.checking.checker import Checker
from peakbench.checking.repeats import RepeatCheck, repeat_check
from peakbench.checking.steps import WrongAnswerError
from peakbench.checking.workload_reference import WorkloadReference
from peakbench.errors import Unsupported
from peakbench.hardware.nvml import Sensors
from peakbench.measuring.round_trips import round_trips
from peakbench.model.library import Library
from peakbench.model.problem import Inputs, Problem
from peakbench.model.program_library import ProgramLibrary
from peakbench.model.series import Method
from peakbench.model.variant import Variant
from peakbench.profiling.prepared import PreparedCall
from peakbench.profiling.readings import Meter
from peakbench.timing.pools import Pools
from peakbench.timing.timer import Timing, Window, steady_timing

Timer = Callable[..., Timing]
"""`steady_timing`, or what takes its arguments."""

# A pool that spins on after a reference or an earlier case would count as the call's CPUs.
_POOLS = Pools(turns_to_learn=math.inf)


@dataclass(frozen=True)
class Outcome:
    check: Check
    timing: dict[str, Any] = field(default_factory=dict)
    note: str = ""
    reason: str = ""
    """What its author should know of a variant whose answers are right."""
    checked: int = 0


class Trial:
    def __init__(
        self,
        problem: Problem,
        library: Library,
        variant: Variant,
        timer: Timer = steady_timing,
        searching: bool = False,
    ) -> None:
        self._timer, self._searching = timer, searching
        self._problem, self._library, self._variant = problem, library, variant
        self.checking_s = 0.0
        """What making the arrays and checking the first answer took."""
        self.prepared: PreparedCall | None = None
        """Its call, once that has passed."""
        self.repeat_check: Callable[[], RepeatCheck] | None = None
        """Makes the check of every answer under `sustain`."""

    def run(self, method: Method, sensors: Sensors | None, briefly: bool = False) -> Outcome:
        """`briefly` is for a case that has passed before: its answers are only watched."""
        began, library = perf_counter(), self._library
        # This process reaches neither a program's GPU cache nor, but through a pipe, its arrays.
        in_program = isinstance(library, ProgramLibrary)
        if in_program and library.device == "gpu" and method.cache == "cold":
            raise Unsupported("a program on the GPU is timed with cache=warm only")
        ready = VariantCall(self._problem, library, self._variant)
        # An idle GPU changes its clocks, and a cold call is followed by further ones.
        may_ride = sensors is None and method.cache == "warm"
        checker = Checker(ready, right := WorkloadReference(ready), may_ride)
        tally, on_cpu = checker.tally, library.device == "cpu"
        code = self._problem.workload.name, self._variant.name, library.threads
        try:
            with _POOLS.turn_of(code) if on_cpu else nullcontext():
                answer = ready.start()
            checker.begin(answer)
            del answer
            self.checking_s = perf_counter() - began - ready.setup_s
            if not briefly:
                checker.plan_steps()
            call, restore = ready.repeatable()
            # Other work between the calls would be metered with them.
            meter, alone = Meter(), may_ride and not restore and self._timer is steady_timing
            watch = meter.beside(checker.watch) if alone and method.evidence else checker.watch
            if on_cpu:
                checker.after_step = partial(_POOLS.make_way_for, code)
                _POOLS.make_way_for(code)
            window = Window(method.budget, method.cache, method.energy)
            timing = self._timer(call, ready.wait, sensors, ready.setup_s, window, restore, watch)
            checker.finish(timing.time_s)
        except WrongAnswerError as wrong:
            return Outcome(wrong.check, checked=tally.checked)
        trips = {}
        if sensors is not None and self._variant.data == "resident" and not in_program:
            trips = round_trips(ready, right.downloaded, method.budget if self._searching else None)
        checker.following.settle_suspects(self._afresh)
        tally.remarks += ready.remarks
        if tally.ignored:
            timing.flags.append("ignores_input")
        self.prepared = PreparedCall(
            call,
            ready.wait,
            restore,
            ready.device,
            timing,
            method,
            inputs=tuple(ready.task.inputs),
            readings=meter.readings(),
            is_written_out=self._variant.needs in (None, "arrays", "plan"),
        )
        self.repeat_check = partial(repeat_check, ready, tally) if method.sustain else None
        passed, note = Check(tally.error), ready.task.note or library.note
        return Outcome(passed, asdict(timing) | trips, note, tally.reason, tally.checked)

    def _afresh(self, inputs: Inputs) -> Array:
        return VariantCall(self._problem.with_inputs(inputs), self._library, self._variant).start()
