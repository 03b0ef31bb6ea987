"""One turn: a batch of the timer's `Stopwatch`, kept clear of what else the machine does."""

import math
import random
from time import process_time, thread_time
from typing import NamedTuple

from peakbench.hardware.system import resource_usage
from peakbench.timing.monitors import Aside
from peakbench.timing.paired import Interrupted
from peakbench.timing.pools import spread_threads
from peakbench.timing.sampling import Batch

# Whatever came before a call this long makes no difference to it.
LONG_CALL_S = 0.02
# An idle machine interrupts a thread more seldom than this. A busy one does every few milliseconds.
_QUIET_SLICE_S = 0.04
# A longer batch outlasts a time slice, and would only be interrupted again.
_WORTH_RETRYING_S = 0.004
_RETRIES = 2


class Usage(NamedTuple):
    """This process's counters."""

    interruptions: float
    sleeps: float
    process_s: float
    thread_s: float


def usage() -> Usage:
    counts = resource_usage() if resource_usage else None
    lost, sleeps = (counts.ru_nivcsw, counts.ru_nvcsw) if counts else (0, 0)
    return Usage(lost, sleeps, process_time(), thread_time())


class LeadIn:
    """A batch that follows a few untimed calls, which refill the caches and wake the threads.

    Its seconds are `Interrupted` if the scheduler gave its CPU to another process meanwhile. Such a
    wait is the same for every contender, and so pulls their ratio towards 1.
    """

    def __init__(self, batch: Batch, aside: Aside | None = None) -> None:
        """Give the stopwatch's `aside` if no device or child process works for the call. A batch
        that keeps just one thread busy is then timed by its CPU time when it is interrupted."""
        self._batch, self._aside = batch, aside
        self._fastest_s, self._crowded, self._random = math.inf, False, random.Random()

    def __call__(self, calls: int) -> float:
        if self._fastest_s < LONG_CALL_S:
            # In no fixed rhythm, or a cost that comes every so many calls might never be timed.
            for _ in range(self._random.choice((1, 1, 1, 2))):
                self._attempt(math.ceil(calls / 4))
        for _ in range(1 + _RETRIES):
            # A thread that lost its CPU just before may still be waiting, which no counter shows.
            waiting, seconds = self._crowded, self._attempt(calls)
            if self._fastest_s * calls > _WORTH_RETRYING_S:
                return Interrupted(seconds) if self._crowded else seconds
            if not waiting and not self._crowded:
                return seconds
        return Interrupted(seconds)

    def _attempt(self, calls: int) -> float:
        aside_s, before = self._aside.cpu_s if self._aside else 0.0, usage()
        if self._crowded:
            spread_threads()  # A move counts as an interruption, as the thread may then wait.
        seconds = self._batch(calls)
        used = Usage(*(now - then for now, then in zip(usage(), before, strict=True)))
        alone = not used.sleeps and used.thread_s > 0.98 * used.process_s
        self._crowded = used.interruptions > used.process_s / _QUIET_SLICE_S
        if self._aside and alone and used.interruptions:
            seconds = min(seconds, used.process_s - (self._aside.cpu_s - aside_s))
            self._crowded = False
        self._fastest_s = min(self._fastest_s, seconds / calls)
        return seconds
