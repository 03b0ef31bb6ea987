"""The table's rows with the names a reader knows them by, and the rules for comparing two."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from operator import attrgetter
from types import SimpleNamespace
from typing import Any

from peakbench.model.precision import PRECISIONS
from peakbench.reporting import units
from peakbench.reporting.table import Results
from peakbench.storage.records import Record

# Two processes running the same code differ by about this, however quiet each one is.
_LEAST_DIFFERENCE = 0.03
# FLOPs a byte. Below it, as in a stencil, the arithmetic is not what anyone counts.
_COUNTED_IN_FLOPS = 2.0
# Workloads whose variants do different things: this part of the name says which.
_SUBJECT_IN_VARIANT = {
    "launch": re.compile(r"[abc]-[a-z-]+?(?=-\d+$|-each$|$)"),
    "transfer": re.compile(r"upload|download"),
}
SIDES = {
    "gpu": "GPU",
    "pageable": "GPU from host memory",
    "pinned": "GPU from pinned memory",
    "cpu": "CPU",
}


class CaseRow(SimpleNamespace):
    """A row's columns as attributes, with None for an empty cell, and these."""

    index: int
    records: list[Record]
    place: str
    """The machine, with the run and the cache state where the page has several."""
    subject: str
    """What is computed. Only rows with one subject may be ranked."""
    side: str
    """A key of `SIDES`: the device, and where the data starts and ends."""
    way: str
    """The library and the variant, and whatever else tells two curves apart."""
    threads_given: int
    by_flops: bool
    """Whether its workload's rate is given in FLOPS, not in bytes."""

    @property
    def rate(self) -> str:
        return units.flop_rate(self.tflops) if self.by_flops else units.byte_rate(self.gbps)

    @property
    def share(self) -> tuple[float, str] | None:
        """Its percent of the peak that it is nearest to, and that peak's name."""
        carrier = "link" if self.link_bytes else "memory"
        shares = ((self.percent_flops, "compute"), (self.percent_bandwidth, carrier))
        known = [share for share in shares if share[0] is not None]
        if self.limit == "compute":
            return known[0]
        return max(known, default=None)

    @property
    def share_text(self) -> str:
        return f"{units.percent(self.share[0])} of {self.share[1]} peak" if self.share else ""

    @property
    def title(self) -> str:
        return f"{self.workload} {self.size} {self.precision}, {self.way}"


def case_rows(results: Results) -> list[CaseRow]:
    rows = [
        CaseRow(**cells, index=index, records=results.records[index])
        for index, cells in enumerate(results.rows())
    ]
    _name_places(rows, results)
    for row in rows:
        row.subject = subject_of(row.workload, row.variant)
        row.side = row.device if row.data == "resident" or row.device == "cpu" else row.data
        row.threads_given = row.records[0].threads_given
    for group in grouped(rows, "place", "device").values():
        _name_ways(group)
    for group in grouped(rows, "workload").values():
        intense = any((row.flops or 0) >= _COUNTED_IN_FLOPS * row.bytes for row in group)
        by_flops = all(row.flops for row in group) and (intense or group[0].unit == "matrix")
        for row in group:
            row.by_flops = by_flops
    return rows


def subject_of(workload: str, variant: str) -> str:
    pattern = _SUBJECT_IN_VARIANT.get(workload)
    named = pattern.match(variant) if pattern else None
    return f"{workload} {named[0]}" if named else workload


def grouped(rows: Iterable[Any], *names: str) -> dict[Any, list[Any]]:
    """By one attribute, or by a tuple of several, in order of first appearance."""
    key, groups = attrgetter(*names), defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return dict(groups)


def by_size(rows: Iterable[CaseRow]) -> list[list[CaseRow]]:
    """Smallest first."""
    groups = grouped(rows, "size").values()
    return sorted(groups, key=lambda group: (group[0].elements, group[0].bytes, group[0].size))


def fastest(rows: Iterable[CaseRow]) -> CaseRow:
    return min(rows, key=attrgetter("time_s"))


def clearly_apart(time_s: float, noise: float, other_s: float, other_noise: float) -> bool:
    return abs(math.log(time_s / other_s)) > max(noise + other_noise, _LEAST_DIFFERENCE)


def differ(one: CaseRow, other: CaseRow) -> bool:
    return clearly_apart(one.time_s, one.noise, other.time_s, other.noise)


def precision_order(name: str) -> int:
    return list(PRECISIONS).index(name) if name in PRECISIONS else len(PRECISIONS)


def run_labels(results: Results) -> list[str]:
    """The runs' names, numbered where two folders share one."""
    names = [run.selection.run for run in results.runs]
    totals, seen, labels = Counter(names), Counter[str](), []
    for name in names:
        seen[name] += 1
        labels.append(f"{name} ({seen[name]})" if totals[name] > 1 else name)
    return labels


def _name_places(rows: list[CaseRow], results: Results) -> None:
    labels = run_labels(results)
    several_states = len({row.cache for row in rows}) > 1
    for row, index in zip(rows, results.run_indices(), strict=True):
        run = f"{labels[index]}: " if len(labels) > 1 else ""
        row.place = run + row.machine + (f", {row.cache} cache" if several_states else "")


def _name_ways(rows: list[CaseRow]) -> None:
    """The rows share a place and a kind of device."""
    most = max(row.threads_given for row in rows)
    several = len({(row.gpu, row.hardware) for row in rows if row.hardware}) > 1
    for row in rows:
        row.way = f"{row.library} {row.variant}"
        if row.device == "cpu" and row.threads_given != most:
            row.way += f" ({units.counted(row.threads_given, 'thread')})"
        if several:
            row.way += f" on {row.hardware}" + ("" if row.gpu is None else f" #{row.gpu}")
