"""The stopping rule: size the inner loop, warm up, and sample until the median is known."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median
from time import perf_counter

from peakbench.timing.statistics import median_uncertainty

Batch = Callable[[int], float]
"""Makes so many calls, waits for them, and gives the seconds they took."""

# One synchronisation (about 10 us) is then 0.2% of a sample.
SAMPLE_S = 0.005
TARGET_UNCERTAINTY = 0.01
MIN_SAMPLES = 3
MIN_SAMPLES_TO_CONVERGE = 20
MAX_SAMPLES = 2000
_MAX_CALLS = 10**7
_WARM_UP_SHARE = 1 / 3
_STEADY_WINDOW = 3
_STEADY_WITHIN = 0.02


@dataclass(frozen=True)
class Samples:
    seconds: list[float]
    """Seconds a call in each batch, in order."""
    calls: int
    stopped: str
    """`converged` or `budget`."""


class Sampler:
    def __init__(
        self,
        batch: Batch,
        budget: float,
        single_calls: bool = False,
        clock: Callable[[], float] = perf_counter,
    ) -> None:
        self._batch, self._budget, self._clock = batch, budget, clock
        self._max_calls = 1 if single_calls else _MAX_CALLS
        self._calls = 1
        self._kept: list[float] = []

    def warm_up(self) -> None:
        """Run until two windows of batches agree, or a third of the budget is gone."""
        deadline = self._clock() + self._budget * _WARM_UP_SHARE
        history: list[float] = []
        while True:
            seconds = self._batch(self._calls)
            if seconds < 0.8 * SAMPLE_S and self._calls < self._max_calls:
                # At most tenfold, since a short batch's time is mostly the clock's.
                growth = min(10, SAMPLE_S / max(seconds, 1e-9))
                self._calls = min(self._max_calls, math.ceil(self._calls * growth))
                history.clear()
                continue
            history.append(seconds / self._calls)
            if _steady(history) or self._clock() >= deadline:
                break
        # A call that outlasts the whole budget is too dear to throw away.
        self._kept = history[-1:] if history[-1] >= self._budget else []

    def sample(self, at_least_s: float = 0.0, between: Callable[[], None] | None = None) -> Samples:
        """`between` is called after each batch, and is in no sample."""
        start, seconds, self._kept = self._clock(), self._kept, []
        while True:
            seconds.append(self._batch(self._calls) / self._calls)
            if between is not None:
                between()
            elapsed = self._clock() - start
            if elapsed < at_least_s or len(seconds) < MIN_SAMPLES:
                continue
            enough = len(seconds) >= MIN_SAMPLES_TO_CONVERGE
            spent = elapsed >= self._budget or len(seconds) >= MAX_SAMPLES
            if (enough or spent) and median_uncertainty(seconds) <= TARGET_UNCERTAINTY:
                return Samples(seconds, self._calls, "converged")
            if spent:
                return Samples(seconds, self._calls, "budget")


def _steady(history: list[float]) -> bool:
    if len(history) < 2 * _STEADY_WINDOW:
        return False
    before = median(history[-2 * _STEADY_WINDOW : -_STEADY_WINDOW])
    return abs(median(history[-_STEADY_WINDOW:]) - before) <= _STEADY_WITHIN * before
