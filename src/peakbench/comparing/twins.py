"""Finds the nodes that are slower than others of their kind.

The cases of a series share a process, and so share its luck. Hence a series counts as one
piece of evidence, however many cases it has.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from peakbench.reporting.rows import Row

_SMALLEST_GAP = 0.05
_NOISES = 3
_FEWEST_SERIES = 3
# A few series are too few for the sign test, so their gap must be beyond a process's luck.
_PLAIN_GAP = 0.15
# Low, since every node and device of a list is tested.
_CHANCE = 0.002


@dataclass(frozen=True)
class Lag:
    node: str
    device: str
    behind: int
    compared: int
    """Both count series."""
    workloads: list[str]
    ratio: float
    """The median, over the cases that are behind, of its time over the other nodes'."""


class _Gap(NamedTuple):
    ratio: float
    side: int
    """1 if slower by more than the noise, -1 if faster, else 0."""


def laggards(rows: list[Row]) -> list[Lag]:
    """`rows` are those of one machine's nodes."""
    nodes = {row.machine: row.node for row in rows}
    found = []
    for (machine, device), series in _gaps([row for row in rows if row.sound]).items():
        behind, ahead = (
            {name: gaps for name, gaps in series.items() if _leans(gaps, side)} for side in (1, -1)
        )
        if len(behind) < _FEWEST_SERIES:
            continue
        ratio = median(gap.ratio for gaps in behind.values() for gap in gaps if gap.side > 0)
        plain = not ahead and 4 * len(behind) >= 3 * len(series) and ratio >= 1 + _PLAIN_GAP
        if plain or _chance(len(behind), len(ahead)) <= _CHANCE:
            workloads = sorted({workload for workload, _ in behind})
            found.append(Lag(nodes[machine], device, len(behind), len(series), workloads, ratio))
    return sorted(found, key=lambda lag: -lag.ratio)


def _gaps(rows: list[Row]) -> dict[tuple[str, str], dict[tuple[str, str], list[_Gap]]]:
    """By machine and device, then by workload and library."""
    found: dict[tuple[str, str], dict[tuple[str, str], list[_Gap]]] = {}
    cases = defaultdict(list)
    for row in rows:
        cases[row.apart_from("machine", "gpu")].append(row)
    for row in rows:
        twins = cases[row.apart_from("machine", "gpu")]
        if others := [twin for twin in twins if twin.machine != row.machine]:
            ratio = row.time_s / median(other.time_s for other in others)
            noise = math.hypot(row.noise, median(other.noise for other in others))
            margin = 1 + max(_SMALLEST_GAP, _NOISES * noise)
            series = found.setdefault((row.machine, row.device), defaultdict(list))
            series[row.workload, row.library].append(
                _Gap(ratio, (ratio > margin) - (ratio < 1 / margin))
            )
    return found


def _leans(gaps: list[_Gap], side: int) -> bool:
    return 2 * side * sum(gap.side for gap in gaps) >= len(gaps)


def _chance(behind: int, ahead: int) -> float:
    """A sign test: how often equal nodes would give a count so lopsided."""
    return sum(math.comb(behind + ahead, n) for n in range(ahead + 1)) / 2 ** (behind + ahead)
