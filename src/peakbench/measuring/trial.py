"""Runs one case: prepare, check, time, and check again."""

import math
from dataclasses import asdict, dataclass, field
from time import perf_counter
from typing import Any

import numpy as np

from peakbench.hardware.nvml import Sensors
from peakbench.measuring.check import Check, check_answer
from peakbench.model.arrays import Array, ArraySpec, spec_of
from peakbench.model.library import Library
from peakbench.model.plugins import defined_at
from peakbench.model.precision import Precision
from peakbench.model.series import Method
from peakbench.model.size import Size
from peakbench.model.variant import Call, Task, Variant
from peakbench.model.workload import Reference, Workload
from peakbench.timing.timer import Window, steady_timing, time_round_trip

_CEILING_BUDGETS = 3


class Problem:
    """Inputs and reference at one size and precision, shared by the variants."""

    def __init__(self, workload: Workload, size: Size, precision: Precision) -> None:
        self.workload, self.size, self.precision = workload, size, precision
        self.inputs = workload.generate(size, precision)
        self.reference = workload.reference(size, self.inputs)
        if not callable(self.reference):
            output = workload.output(size, precision).shape
            probed = workload.probe(size, np.zeros((1, *output[1:])))
            shape = (output[0], *probed.shape[1:])
            # Any other would be broadcast, and judge the wrong elements.
            if getattr(self.reference, "shape", None) != shape:
                line = defined_at(workload.reference)
                raise TypeError(f"{line}: `reference` must return an array of shape {shape}")

    def reference_for(self, variant: Variant) -> Reference:
        return variant.reference(self.size, self.inputs) if variant.reference else self.reference


@dataclass(frozen=True)
class Outcome:
    verdict: Check
    timing: dict[str, Any] = field(default_factory=dict)
    note: str = ""


class Trial:
    def __init__(self, problem: Problem, library: Library, variant: Variant) -> None:
        self._problem, self._library, self._variant = problem, library, variant
        self._reference = problem.reference_for(variant)
        self._resident = variant.data == "resident"
        self._host_answer: np.ndarray | None = None
        self.checking_s = 0.0

    def run(self, method: Method, sensors: Sensors | None) -> Outcome:
        library, began, task = self._library, perf_counter(), self.task()
        start = perf_counter()
        self.checking_s += start - began
        call = self._timed_call(task)
        answer = call()
        library.synchronize()
        setup_s = perf_counter() - start
        first = self._check(answer)
        if first.fault:
            return Outcome(first)

        # A CPU's ceiling must outlast the moments in which the system takes a core away.
        patient = self._problem.workload.ceiling == "compute" and sensors is None
        window = Window(
            method.budget, method.cache, method.energy, _CEILING_BUDGETS * method.budget * patient
        )
        timing = steady_timing(call, library.synchronize, sensors, setup_s, window)

        # Spoil the answer and ask again: the timed call must still do the whole work, and
        # repeating it must not have worn its input away.
        self._poison(answer)
        del answer
        last = self._check(call())
        if last.fault:
            return Outcome(Check(last.error, f"after timing, {last.fault}"))
        if sensors is not None and self._resident:
            timing.roundtrip_s = time_round_trip(
                lambda: self._round_trip(task, call), library.synchronize
            )
        worse = max(first, last, key=lambda verdict: verdict.error or 0.0)
        return Outcome(worse, asdict(timing), task.note)

    def task(self) -> Task:
        """Fresh buffers, with NaN wherever the call must write."""
        problem, library = self._problem, self._library
        library.use_precision(problem.precision)
        inputs = tuple(map(self._placed, problem.inputs))
        out = self._empty(problem.workload.output(problem.size, problem.precision))
        self._fill(out, ..., 0)
        self._poison(out)
        return Task(problem.workload, library, problem.size, problem.precision, inputs, out)

    def _timed_call(self, task: Task) -> Call:
        call, synchronize = self._variant.prepare(task), self._library.synchronize
        if not callable(call):
            line = defined_at(self._variant.definition)
            raise TypeError(f"{line}: a variant must return the function to time, uncalled")
        if self._resident:
            return call

        def synchronised() -> Array:
            answer = call()
            synchronize()
            return answer

        return synchronised

    def _check(self, answer: Array) -> Check:
        if not hasattr(answer, "shape"):
            return Check(None, f"the call returned {type(answer).__name__}, not its output array")
        self._library.synchronize()
        problem, self._host_answer, start = self._problem, None, perf_counter()
        host = answer if isinstance(answer, np.ndarray) else self._library.to_host(answer)
        if host is not answer:
            self._host_answer = host
        verdict = check_answer(
            problem.workload, problem.size, problem.precision, host, self._reference
        )
        self.checking_s += perf_counter() - start
        return verdict

    def _round_trip(self, task: Task, call: Call) -> None:
        assert self._host_answer is not None
        for host, array in zip(self._problem.inputs, task.inputs, strict=True):
            self._library.upload(host, array)
        self._library.download(call(), self._host_answer)

    def _placed(self, host: np.ndarray) -> Array:
        if self._resident:
            return self._library.to_device(host)
        array = self._empty(spec_of(host))
        array[...] = host
        return array

    def _empty(self, spec: ArraySpec) -> Array:
        if self._resident:
            return self._library.empty(spec)
        return self._library.host_empty(spec, self._variant.data)

    def _poison(self, array: Array) -> None:
        self._fill(array, self._problem.workload.written(self._problem.size), math.nan)

    def _fill(self, array: Array, region: Any, value: float) -> None:
        if isinstance(array, np.ndarray):
            array[region] = value
        else:
            self._library.fill(array, region, value)
        self._library.synchronize()
