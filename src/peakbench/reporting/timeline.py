"""Lays a traced call's launches out over the time that the call was measured to take."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from peakbench.model.evidence import Activity


def closed_up(launches: Sequence[Activity], time_s: float) -> list[Activity]:
    """Tracing opens gaps that the timed call has no room for, so all gaps shrink until they fit."""
    ends = [0.0, *accumulate((each.start_s + each.duration_s for each in launches), max)]
    gaps = [max(0.0, each.start_s - end) for each, end in zip(launches, ends, strict=False)]
    share = min(1.0, max(0.0, ends[-1] - time_s) / sum(gaps)) if any(gaps) else 0.0
    return [
        replace(each, start_s=each.start_s - share * idle_s)
        for each, idle_s in zip(launches, accumulate(gaps), strict=True)
    ]
