"""A race at one size: each contender's first call and check, their turns, and the last checks."""

from collections.abc import Collection
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from statistics import median
from typing import Any

from peakbench.arrays.access import adapter_of, dtype_name
from peakbench.arrays.nested import arrays_in
from peakbench.calls.arguments import Arguments, Key, changed_since, states
from peakbench.calls.function_call import FunctionCall
from peakbench.checking.functions.function_check import FunctionCheck, Standard
from peakbench.checking.functions.side_effects import guarding_captured, outputs_of
from peakbench.racing.contenders import Contender
from peakbench.racing.outcome import RaceOutcome
from peakbench.timing.monitors import Aside, CpuMonitor, GpuMonitor
from peakbench.timing.sampling import Batch, Samples
from peakbench.timing.timer import (
    Stopwatch,
    Timing,
    add_device_time,
    add_sensors,
    sensors_of,
    time_round_trip,
)
from peakbench.timing.turns import take_turns
from peakbench.timing.verdict import Judgement

_ITSELF = Judgement(1.0, 1.0, 1.0, "same")


@dataclass(frozen=True)
class Rules:
    threshold: float
    budget: float
    tolerance: float | None
    check: bool
    scratch: Collection[Key]
    is_experiment: bool = False
    """Whether only its times are wanted."""


class Contest:
    def __init__(self, contenders: list[Contender], given: Arguments, rules: Rules) -> None:
        self.contenders, self.given, self.rules = contenders, given, rules
        self.is_loaded = False
        """Whether other processes kept the CPUs busy during the turns."""

    def run(self, sharing: bool = True) -> list[RaceOutcome]:
        """Where it can, `sharing` times all on the same arrays, as each copy has its own speed."""
        outcomes = [RaceOutcome(each, each.library or "python") for each in self.contenders]
        self.calls: dict[RaceOutcome, FunctionCall] = {}
        self._checks: dict[RaceOutcome, FunctionCheck] = {}
        self.standard: Standard | None = None
        for outcome in outcomes:
            with outcome.catching():
                self._start(outcome, outcomes[0])
        owners: dict[object, RaceOutcome] = {}
        owner_of = {
            each: owners.setdefault(
                _places(call) if sharing and each.status == "ok" else each, each
            )
            for each, call in self.calls.items()
        }
        before = {each: states(self.calls[each].arguments) for each in owners.values()}
        self._take_turns(owner_of, outcomes[0])
        for outcome, earlier in before.items():
            with outcome.catching():
                if not (worn := changed_since(earlier, self.calls[outcome].arguments)):
                    continue
                if list(owner_of.values()).count(outcome) > 1:
                    return self.run(sharing=False)  # To see whose doing it is.
                raise ValueError(
                    f"it changes {self.calls[outcome].label(worn[0])}, though its first call did "
                    f"not. Pass overwrites=({worn[0]!r},), and each call gets a fresh one"
                )
        for outcome, check in self._checks.items():
            with outcome.catching():
                _finish_check(outcome, check)
        return outcomes

    def _start(self, outcome: RaceOutcome, first: RaceOutcome) -> None:
        call = outcome.contender.call_on(self.given, self.rules.scratch)
        with guarding_captured(call, arrays_in(self.given)):
            effect = call.start()
        call.library = outcome.library = outcome.contender.library or call.library
        outcome.gpu, outcome.from_host = call.gpu, call.from_host
        call.outputs = outputs_of(effect)
        call.find_caching()
        self.calls[outcome], outcome.remarks = call, [*call.remarks]
        if not self.rules.check:
            outcome.remarks.append("not checked")
            return
        if self.standard is None:
            self.standard = Standard(effect, self.rules.tolerance, len(self.contenders) == 1)
            self._standard_name = outcome.contender.name
            if outcome is not first:
                outcome.remarks.append("it stands in as the right answer")
        elif self._standard_name != first.contender.name:
            outcome.remarks.append(f"checked against {self._standard_name}")
        self._checks[outcome] = FunctionCheck(self.standard, effect)

    def _take_turns(self, owner_of: dict[RaceOutcome, RaceOutcome], first: RaceOutcome) -> None:
        timed: dict[RaceOutcome, Samples] = {}
        trips, spent = {}, {outcome: Aside() for outcome in self.calls}
        for outcome, call in self.calls.items():
            with outcome.catching():
                if outcome.status in ("ok", "wrong", "unchecked"):
                    batch = self._batch(outcome, self.calls[owner_of[outcome]].arguments)
                    timed[outcome] = Samples(_counted(batch, spent[outcome]))
                is_wanted = outcome.status == "ok" and not self.rules.is_experiment
                if is_wanted and (trip := call.round_trip()):
                    trips[outcome] = Stopwatch(trip, call.wait)
        if not timed:
            return
        # Between two GPU functions, transfers would only leave the GPU idle before their turns.
        paired = {each: Samples(trip) for each, trip in trips.items() if first.gpu is None}
        owner = {samples: each for each, samples in (*timed.items(), *paired.items())}

        def is_judged(samples: Samples) -> bool:
            return first.status == owner[samples].status == "ok"

        with ExitStack() as stack:
            gpus = {each.gpu for each in timed if each.gpu is not None}
            monitors = {n: stack.enter_context(GpuMonitor(sensors_of(n), False)) for n in gpus}
            cpu = stack.enter_context(CpuMonitor())
            found = take_turns([*owner], self.rules.threshold, self.rules.budget, is_judged)
        self.is_loaded, judgements = cpu.loaded, dict(zip(owner, found, strict=True))
        for outcome, samples in timed.items():
            with outcome.catching():
                samples.raise_error()
                call, judged = self.calls[outcome], judgements[samples]
                stopped = "budget" if judged and judged.verdict == "unclear" else "converged"
                busy_cpus = spent[outcome].cpu_s / spent[outcome].wall_s
                outcome.timing = timing = Timing.of(samples, stopped, call.setup_s, busy_cpus)
                outcome.judgement = _ITSELF if outcome is first and judged else judged
                if trip_samples := paired.get(outcome):
                    trip_samples.raise_error()
                    timing.roundtrip_s = trip_samples.time_s
                    outcome.with_transfers = judgements[trip_samples]
                elif outcome in trips:
                    timing.roundtrip_s = time_round_trip(trips[outcome])
                if outcome.gpu is not None and not self.rules.is_experiment:
                    add_sensors(timing, monitors[outcome.gpu])
                    _add_device_time(timing, call)

    def _batch(self, outcome: RaceOutcome, shared: Arguments) -> Batch:
        def watch(*shown: Any) -> None:
            if outcome.status == "ok" and outcome in self._checks:
                with outcome.catching():  # It is timed to the end all the same.
                    self._checks[outcome].watch(*shown)

        rivals = (each for each in self.calls if each.gpu == outcome.gpu and each.status == "ok")
        used_up = {key for each in (outcome, *rivals) for key in self.calls[each].used_up}
        return self.calls[outcome].batch(shared, watch, list(used_up))


def _finish_check(outcome: RaceOutcome, check: FunctionCheck) -> None:
    if outcome.status != "ok" or not outcome.timing:
        return
    check.finish(outcome.timing.time_s)
    outcome.error, outcome.checked = check.tally.error, check.tally.checked
    outcome.remarks += check.remarks
    if check.ignored:
        outcome.timing.flags.append("ignores_input")
        outcome.remarks.append(
            f"{check.ignored}: that work is outside the clock, so it has no ratio"
        )


def _add_device_time(timing: Timing, call: FunctionCall) -> None:
    """The device's clock is read through CuPy. Without it, or if it fails, the cell stays empty."""
    with suppress(Exception), call.mode():
        import cupy

        with cupy.cuda.Device(call.gpu):
            repeated, restore = call.repeatable()
            add_device_time(timing, repeated, median(call.enqueue_s), restore, graphs=False)


def _counted(batch: Batch, spent: Aside) -> Batch:
    """A batch that adds up its CPU time, which tells how many CPUs it keeps busy."""

    def counted(calls: int) -> float:
        with spent:
            return batch(calls)

    return counted


def _places(call: FunctionCall) -> tuple[object, ...]:
    return tuple((adapter_of(array), dtype_name(array)) for array in arrays_in(call.arguments))
