"""Watches the machine while a case is timed, for what would undermine the figure."""

import threading
from contextlib import suppress
from copy import copy
from itertools import pairwise
from statistics import median
from time import perf_counter, process_time
from typing import Any, Self

import psutil

from peakbench.hardware.cpu import allowed_cpus, usable_cpus
from peakbench.hardware.nvml import Sensors

_POLL_S = 0.04
# A reading from another thread holds the caller up for 0.4 ms, which is 0.2% of this.
_UNATTENDED_S = 0.2
# The energy counter moves ten times a second, so this window holds some twenty steps.
ENERGY_WINDOW_S = 2.0
_MIN_ENERGY_SPAN_S = 1.0
# The kernel counts CPU time in ticks of 10 ms.
_TICK_S = 0.01


class Aside:
    """Adds up the time of what is done between calls and is no part of them."""

    wall_s = cpu_s = 0.0

    def __enter__(self) -> None:
        self.wall_s, self.cpu_s = self.wall_s - perf_counter(), self.cpu_s - process_time()

    def __exit__(self, *_: object) -> None:
        self.cpu_s, self.wall_s = self.cpu_s + process_time(), self.wall_s + perf_counter()


class CpuMonitor:
    """How many CPUs this process kept busy, and how many others did."""

    def __init__(self, aside: Aside | None = None) -> None:
        self._aside = aside or Aside()

    def __enter__(self) -> Self:
        self._start, self._aside_before = self._counters(), copy(self._aside)
        return self

    def __exit__(self, *_: object) -> None:
        wall, own, busy = (b - a for a, b in zip(self._start, self._counters(), strict=True))
        allowed, usable = len(allowed_cpus()), usable_cpus()
        aside_s = self._aside.wall_s - self._aside_before.wall_s
        aside_cpu_s = self._aside.cpu_s - self._aside_before.cpu_s
        self.busy_cpus = max(0.0, own - aside_cpu_s) / (wall - aside_s)
        # Under a quota the other CPUs are other people's, and their work there is no load on us.
        foreign_s = busy - own - (allowed - usable) * wall - _TICK_S * allowed**0.5
        self.loaded = foreign_s / wall > max(0.4, 0.1 * usable)

    @staticmethod
    def _counters() -> tuple[float, float, float]:
        own = process_time()
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                own += sum(child.cpu_times()[:2])
        per_cpu = psutil.cpu_times(percpu=True)
        busy = sum(
            getattr(per_cpu[cpu], state, 0.0)
            for cpu in allowed_cpus()
            if cpu < len(per_cpu)
            for state in ("user", "nice", "system", "steal")
        )
        return perf_counter(), own, busy


class GpuMonitor:
    """Reads NVML when `poll` is called between batches, where that can slow no call.

    A thread reads it within a long batch. It also follows the energy counter, whose reading
    takes 3 ms: too long to leave the GPU idle.
    """

    def __init__(self, sensors: Sensors, energy: bool) -> None:
        self._sensors, self._energy = sensors, energy
        self._readings: list[dict[str, float | None]] = []
        self._energy_readings: list[tuple[float, float]] = []
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._read_at = perf_counter()
        self.throttle_reasons: set[str] = set()
        self.shared = False

    def __enter__(self) -> Self:
        self._look_for_others()
        self._read_at = perf_counter()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._readings:
            self._read_after(0)
        self._done.set()
        self._thread.join()
        self._look_for_others()

    def poll(self) -> None:
        self._read_after(_POLL_S)

    def medians(self) -> dict[str, Any]:
        known = {
            name: [value for reading in self._readings if (value := reading[name]) is not None]
            for name in (self._readings[0] if self._readings else ())
        }
        return {name: median(values) for name, values in known.items() if values}

    def mean_power_w(self) -> float | None:
        return power_between_steps(self._energy_readings)

    def _look_for_others(self) -> None:
        self.shared |= (self._sensors.processes() or 0) > 1

    def _read_after(self, seconds: float) -> None:
        if perf_counter() - self._read_at >= seconds:
            self._readings.append(self._sensors.readings())
            self.throttle_reasons |= self._sensors.throttle_reasons()
            self._read_at = perf_counter()

    def _watch(self) -> None:
        while not self._done.wait(_POLL_S if self._energy else _UNATTENDED_S):
            self._read_after(_UNATTENDED_S)
            if self._energy and (joules := self._sensors.energy_j()) is not None:
                self._energy_readings.append((perf_counter(), joules))


def power_between_steps(readings: list[tuple[float, float]]) -> float | None:
    """Mean watts from (seconds, joules), between moments at which the counter moved."""
    steps = [after for before, after in pairwise(readings) if after[1] != before[1]]
    if not steps or steps[-1][0] - steps[0][0] < _MIN_ENERGY_SPAN_S:
        return None
    return (steps[-1][1] - steps[0][1]) / (steps[-1][0] - steps[0][0])
