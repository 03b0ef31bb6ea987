"""The machines against each other, each by its latest measurement of a case."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from peakbench.comparing.verdicts import Judgement, judge
from peakbench.publishing.history import Entry, History, case_label, case_order
from peakbench.publishing.summaries import Point, Processor


class Cell(NamedTuple):
    entry: Entry
    judgement: Judgement | None
    """Against the row's fastest; None for that one itself, and for one that is not `ok`."""
    wins: bool
    """Whether every other time in the row is slower, beyond the threshold and the noise."""


class Standings(NamedTuple):
    devices: list[Processor]
    rows: dict[str, dict[Processor, Cell]]
    """By name. Only what at least two devices have measured."""


def same_code(histories: list[History], threshold: float) -> Standings:
    return _standings(histories, lambda point: case_label(point.case), threshold)


def best_code(histories: list[History], threshold: float) -> Standings:
    """Each device's fastest library and variant. Resident and host-to-host never share a row."""

    def problem(point: Point) -> str:
        case = point.case
        words = [point.subject, case.size, case.precision]
        words += ["host to host"] * (case.data != "resident") + ["cold"] * (case.cache == "cold")
        return " ".join(words)

    return _standings(histories, problem, threshold)


def _standings(
    histories: list[History], name_of: Callable[[Point], str], threshold: float
) -> Standings:
    latest = [_latest(entries) for history in histories for entries in history.cases.values()]
    found: dict[str, dict[Processor, Entry]] = defaultdict(dict)
    for entry in sorted(latest, key=lambda entry: case_order(entry.point)):
        row, device = found[name_of(entry.point)], entry.part.device
        row[device] = min(row.get(device, entry), entry, key=_time_s)
    rows = {name: _cells(row, threshold) for name, row in found.items() if len(row) > 1}
    devices = {device for row in rows.values() for device in row}
    return Standings(sorted(devices, key=lambda device: device.order), rows)


def _latest(entries: list[Entry]) -> Entry:
    """A run that skipped the case says nothing against an earlier time."""
    return next((e for e in reversed(entries) if e.point.status != "skipped"), entries[-1])


def _cells(row: dict[Processor, Entry], threshold: float) -> dict[Processor, Cell]:
    fastest = min(row.values(), key=_time_s)
    best = fastest.point.evidence
    judgements = {
        device: judge(best, entry.point.evidence, threshold)
        for device, entry in row.items()
        if best and entry.point.evidence and entry is not fastest
    }
    clear = {judgement.verdict for judgement in judgements.values()} == {"slower"}
    return {
        device: Cell(entry, judgements.get(device), wins=clear and entry is fastest)
        for device, entry in row.items()
    }


def _time_s(entry: Entry) -> float:
    return entry.point.evidence.time_s if entry.point.evidence else float("inf")
