"""Gives a GPU's time to the statements that launched its work, and not to those that wait for it.

An event is queued between statements. The time from one event to the next is the GPU's while it
has work, and the host's while it has none, so the intervals add up to the time on the wall.
"""

import ctypes
import os
from collections import defaultdict, deque
from ctypes import byref, c_float, c_int, c_void_p
from time import perf_counter

from peakbench.watching.statements import Statement

# The host may run this many statements ahead of the GPU.
_MOST_EVENTS = 2048
# A value of CUstreamCaptureMode, in which waiting does not spoil a graph that is being captured.
_RELAXED = 2
# How much an event's way to an idle GPU varies.
_JITTER_S = 3e-6


def load_driver() -> ctypes.CDLL:
    return ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")


class Timeline:
    """Of the default stream, on the GPU that the thread used first."""

    def __init__(self) -> None:
        self.spent: dict[Statement, float] = defaultdict(float)
        """The host's time since the last event."""
        self._driver = load_driver()
        self._queued: deque[tuple[c_void_p, float, dict[Statement, float]]] = deque()
        self._free: list[c_void_p] = []
        self._record()

    def mark(self, ended: Statement, begun: Statement) -> None:
        # A first run begins on an idle GPU, so the host's time in it is its own compiling.
        is_first = begun.calls == 1 and not begun.host_s
        if ended.may_launch or begun.may_launch or is_first or ended.calls == 1:
            self._record()
        if is_first or len(self._queued) > _MOST_EVENTS:
            self._settle(keep=1 if is_first else _MOST_EVENTS // 2)

    def close(self) -> None:
        self._record()
        self._settle(keep=1)
        for event in (*self._free, *(event for event, *_ in self._queued)):
            self._driver.cuEventDestroy_v2(event)

    def _record(self) -> None:
        """Where no event can be queued, the statements keep the host's time."""
        driver, capturing = self._driver, c_int()
        if driver.cuStreamIsCapturing(None, byref(capturing)) or capturing:
            return
        if self._free:
            event = self._free.pop()
        elif driver.cuEventCreate(byref(event := c_void_p()), 0):
            return
        if driver.cuEventRecord(event, None):
            self._free.append(event)
            return
        self._queued.append((event, perf_counter(), self.spent))
        self.spent = defaultdict(float)

    def _settle(self, keep: int) -> None:
        driver, mode, elapsed_ms = self._driver, c_int(_RELAXED), c_float()
        if len(self._queued) <= keep:
            return
        driver.cuThreadExchangeStreamCaptureMode(byref(mode))
        driver.cuEventSynchronize(self._queued[-keep][0])
        while len(self._queued) > keep:
            (start, began, _), (end, ended, spent) = self._queued.popleft(), self._queued[0]
            self._free.append(start)
            host_s = sum(spent.values())
            if not host_s or driver.cuEventElapsedTime(byref(elapsed_ms), start, end):
                continue
            # An idle GPU keeps pace with the host, and would count the probes' time too.
            if not host_s <= elapsed_ms.value / 1e3 <= ended - began + _JITTER_S:
                for statement, seconds in spent.items():
                    statement.shift_s += seconds * (elapsed_ms.value / 1e3 / host_s - 1)
        driver.cuThreadExchangeStreamCaptureMode(byref(mode))
