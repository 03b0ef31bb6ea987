"""What the operating system and Python's allocator count of a call, with no privilege needed."""

import tracemalloc
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import median
from time import thread_time
from typing import Any

import numpy as np

from peakbench.hardware.system import resource_usage
from peakbench.model.evidence import CpuReadings, Evidence
from peakbench.profiling.prepared import PreparedCall
from peakbench.timing.sampling import sample_alone
from peakbench.timing.timer import Stopwatch, Watch

# Ten of the ticks by which the kernel tells its own time from the process's.
_WINDOW_S = 0.04
_MOST_WINDOWS = 10
# Tracing can make a Python loop ten times as slow.
_LONGEST_TRACED_S = 0.1


class Meter:
    """Reads the process's counters between batches of calls."""

    def __init__(self) -> None:
        self._batches: list[np.ndarray] = []
        self._calls: list[int] = []
        self.resume()

    def resume(self) -> None:
        self._since = _counters()

    def count(self, calls: int) -> None:
        self._batches.append(_counters() - self._since)
        self._calls.append(calls)

    def beside(self, watch: Watch) -> Watch:
        """Meters the timer's own batches, without the checks between them, so it costs no call."""

        def metered(answer: Any, calls: int, seconds: float) -> None:
            self.count(calls)
            watch(answer, calls, seconds)
            self.resume()

        return metered

    @property
    def is_coarse(self) -> bool:
        """Whether the system took most of the time, and left too few ticks to measure the rest."""
        system_s, user_s, *_ = np.sum(self._batches, axis=0)
        return user_s < min(system_s, _WINDOW_S)

    def readings(self) -> CpuReadings | None:
        if not (self._calls and resource_usage):
            return None
        means = np.sum(self._batches, axis=0) / sum(self._calls)
        system_s, user_s, caller_s, queued_s, _ = means.tolist()
        faults = median(each[-1] / n for each, n in zip(self._batches, self._calls, strict=True))
        return CpuReadings(system_s, user_s, caller_s, float(faults), queued_s=queued_s)


def with_readings(prepared: PreparedCall, evidence: Evidence) -> Evidence:
    if not resource_usage:
        return evidence
    readings = prepared.readings or _metered(prepared)
    if prepared.timing.time_s <= _LONGEST_TRACED_S and not tracemalloc.is_tracing():
        readings = replace(readings, allocated_bytes=_allocated_bytes(prepared))
    return replace(evidence, cpu=readings)


def _metered(prepared: PreparedCall) -> Any:
    meter, batch = Meter(), Stopwatch(prepared.call, prepared.synchronize)
    calls = 1 if prepared.restore else prepared.timing.calls
    window_s = min(_WINDOW_S, prepared.method.budget)

    def metered(calls: int) -> float:
        prepared.ready()
        meter.resume()
        seconds = batch(calls)
        meter.count(calls)
        return seconds

    def is_done(_: int, elapsed: float) -> bool:
        return elapsed >= window_s * (_MOST_WINDOWS if meter.is_coarse else 1)

    sample_alone(metered, is_done, calls)
    return meter.readings()


def _allocated_bytes(prepared: PreparedCall) -> int:
    prepared.ready()
    tracemalloc.start()
    try:
        prepared.call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def _counters() -> np.ndarray:
    if not resource_usage:
        return np.empty(0)
    used, queued_s = resource_usage(), 0.0
    with suppress(OSError):
        queued_s = int(Path("/proc/thread-self/schedstat").read_bytes().split()[1]) / 1e9
    faults = used.ru_minflt + used.ru_majflt
    return np.array([used.ru_stime, used.ru_utime, thread_time(), queued_s, faults])
