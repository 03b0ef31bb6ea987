"""Adds up the costs of steps. The host launches work while the card runs earlier work."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from peakbench.estimating.cards import TRANSFERS, Card
from peakbench.estimating.porting import steps_of
from peakbench.estimating.step import CardStep
from peakbench.hardware.host_speed import small_operations
from peakbench.timing.timer import measure
from peakbench.timing.verdict import THRESHOLD, judge_interval
from peakbench.watching.operations import ArrayWork

LEVELS = (0, -1, 1)
"""The likely time, the low end and the high end. Each is a power of the doubts."""
# By what factor a time may be off. docs/estimate.md says how often the truth is inside.
_HOST_DOUBT = 1.35
_DEVICE_DOUBT = {"measured": 1.35, "scaled": 1.7}
_READING_S = 0.2
_VIEWS = ("view", "element", "reshape", "empty")


class Interval(NamedTuple):
    time_s: float
    low: float
    high: float

    def verdict(self, cpu_s: float) -> str:
        judged = judge_interval(self.time_s / cpu_s, self.low / cpu_s, self.high / cpu_s, THRESHOLD)
        return judged.verdict if judged.differs else "unclear"


@dataclass
class Total:
    """Of some steps, at one of the `LEVELS`."""

    parts: Counter[str]
    """The seconds, by what bounds them, if no step overlapped with another."""
    host_spare_s: float = 0
    """The part of them in which the card would be idle,"""
    device_spare_s: float = 0
    """and the part in which the host would be."""
    waits: float = 0
    launches: float = 0
    """How many steps take longer to launch than to run."""

    @property
    def time_s(self) -> float:
        return sum(self.parts.values())


def total_of(card: Card, steps: Iterable[CardStep], level: int, host_pace: float) -> Total:
    total = Total(Counter())
    for step in (each for each in steps if each.count):
        cost = card.cost(step)
        host_s = step.count * cost.host_s * host_pace * (_HOST_DOUBT * step.doubt**0.5) ** level
        device_s = step.count * cost.device_s * (_DEVICE_DOUBT[card.source] * step.doubt) ** level
        if step.host in TRANSFERS:
            total.parts.update({"transfers": host_s + device_s})
        elif cost.waits:
            total.parts.update({"waits": host_s})
            total.parts.update({cost.bound: device_s})
        else:
            bound = "launches" if host_s > device_s else cost.bound
            total.parts.update({bound: max(host_s, device_s)})
            total.host_spare_s += max(0, host_s - device_s)
            total.device_spare_s += max(0, device_s - host_s)
            total.launches += step.count if step.host not in _VIEWS and host_s > device_s else 0
        total.waits += step.count if cost.waits else 0
    return total


def time_of(card: Card, works: Iterable[tuple[ArrayWork, float]]) -> Interval:
    """For operations, each with its count, that repeat back to back on the profile's own host."""
    steps = []
    for work, count in works:
        if (found := steps_of(work)) is None:
            raise ValueError(f"there is no model of {work.name}")
        steps += [each.times(count) for each in found]
    totals = [total_of(card, steps, level, 1) for level in LEVELS]
    return Interval(*(t.time_s - min(t.host_spare_s, t.device_spare_s) for t in totals))


@cache
def host_reading_s() -> float:
    """Neighbours only ever slow it, so the quickest batch counts."""
    return min(measure(small_operations, budget=_READING_S).samples)
