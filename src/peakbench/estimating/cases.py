"""Estimates a run's built-in cases on other cards. Nothing here is a row, so nothing ranks it."""

from collections.abc import Sequence
from dataclasses import dataclass

from peakbench.analysis.cases import by_size, fastest, precision_order
from peakbench.analysis.findings.device_pairs import UNORDERED_FAMILY
from peakbench.analysis.rows import Row, grouped
from peakbench.estimating.cards import Card
from peakbench.estimating.case_work import has_estimate, operations_of, transfers_of
from peakbench.estimating.totals import Interval, time_of

MODES = ("resident", "pageable")


@dataclass(frozen=True)
class CaseEstimate:
    case: Row
    cpu: Row | None
    """The fastest code that was measured on the CPU, if any was."""
    times: dict[str, Interval]
    """For each of `MODES`. It is empty if the arrays do not fit on the card."""

    def verdict(self, mode: str) -> str:
        if not self.times:
            return "too_large"
        return self.times[mode].verdict(self.cpu.time_s) if self.cpu else ""


@dataclass(frozen=True)
class EstimatedSizes:
    """One card's estimates for cases that differ only in scale, smallest first."""

    card: Card
    estimates: list[CaseEstimate]

    @property
    def case(self) -> Row:
        return self.estimates[0].case

    @property
    def compared(self) -> list[CaseEstimate]:
        """Those that fit on the card, and have a CPU's time to be held against."""
        return [each for each in self.estimates if each.cpu and each.times]

    def wins(self, mode: str) -> str:
        """Where the card would win, as in "from 256×256". It is empty without a CPU's time."""
        judged, fitting = [each for each in self.estimates if each.cpu], self.compared
        if not fitting:
            return "nowhere (too large)" if judged else ""
        verdicts = [each.verdict(mode) for each in fitting]
        lasting = next(n for n in range(len(verdicts) + 1) if {*verdicts[n:]} <= {"faster"})
        if lasting == len(verdicts):
            if "faster" in verdicts:
                return "at some sizes only"
            return "nowhere clearly" if "unclear" in verdicts else "nowhere"
        first, last = fitting[lasting].case.size_text, fitting[-1].case.size_text
        if len(fitting) < len(judged):
            return f"from {first} to {last}" if first != last else f"at {first}"
        if len(fitting) == 1:
            return f"at {first}"
        return f"from {first}" if lasting else "at every size"


def estimate_cases(rows: list[Row], cards: Sequence[Card]) -> list[list[EstimatedSizes]]:
    """For each family of sizes, each card's. A case counts even if nothing could measure it."""
    found = []
    known = sorted(filter(has_estimate, rows), key=lambda row: precision_order(row.precision))
    # A copy is there for other workloads to be held against, so it comes after them.
    yardsticks = {row.workload for row in rows if row.ceiling}
    known.sort(key=lambda row: row.workload in yardsticks)
    for of_workload in grouped(known, "workload").values() if cards else ():
        for alike in grouped(of_workload, "place", "subject", "precision", "family").values():
            sizes = by_size(alike)
            is_ordered = alike[0].family != UNORDERED_FAMILY
            families = [sizes] if is_ordered else [[each] for each in sizes]
            found += [
                [EstimatedSizes(card, [_estimate(each, card) for each in family]) for card in cards]
                for family in families
            ]
    return found


def _estimate(rows: list[Row], card: Card) -> CaseEstimate:
    case, operations = rows[0], operations_of(rows[0])
    cpu = [row for row in rows if row.sound and row.device == "cpu"]
    times = {}
    if max(case.bytes, *(work.bytes for work, _ in operations)) <= card.memory_bytes:
        alone, copying = time_of(card, operations), time_of(card, transfers_of(case))
        both = Interval(*map(sum, zip(alone, copying, strict=True)))
        times = dict(zip(MODES, (alone, both), strict=True))
    return CaseEstimate(case, fastest(cpu) if cpu else None, times)
