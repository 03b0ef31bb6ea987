"""Sorts the findings and the charts into the page's sections, and links one to the other."""

from collections.abc import Sequence
from dataclasses import dataclass

from peakbench.analysis.cases import precision_order
from peakbench.analysis.findings.finding import Finding
from peakbench.analysis.overview import Analysis
from peakbench.analysis.rows import grouped
from peakbench.estimating.cards import Card
from peakbench.estimating.cases import estimate_cases
from peakbench.views.estimates import estimate_figures
from peakbench.views.figures.figure import Figure, slug
from peakbench.views.figures.of_run import RunFigures
from peakbench.views.figures.of_sweep import tuning_figure
from peakbench.views.figures.of_workload import WorkloadFigures

SAMPLES_ANCHOR = "samples"
_TOPICS = {
    "Who wins": "sustained fastest stepping kernel",
    "From what size": "crossover transfer_payback",
    "Why": "why launch_shape arithmetic split remark limit prime cliff slow_size above_peak "
    "above_peak_unexplained",
    "What to do": "tuning threads gain setup_payback",
}


@dataclass(frozen=True)
class Block:
    """The findings on one subject, at one place and precision, by topic."""

    place: str
    subject: str
    precision: str
    topics: dict[str, list[Finding]]


@dataclass(frozen=True)
class Section:
    workload: str
    anchor: str
    blocks: list[Block]
    figures: list[Figure]


class PageLayout:
    def __init__(self, analysis: Analysis, cards: Sequence[Card] = ()) -> None:
        """With `cards`, the page also estimates the run's cases on them."""
        self.cards, self.estimates = cards, estimate_cases(analysis.rows, cards)
        leads = {row.index for top in analysis.headlines for row in top.rows}
        shown = {row.index for row in analysis.shown}
        findings: dict[str | None, list[Finding]] = {}
        for finding in analysis.findings:
            case = finding.case
            findings.setdefault(case.workload if case.index in shown else None, []).append(finding)
        self.sections = [
            Section(
                name,
                f"of-{slug(name)}",
                _blocks(findings[name]),
                [*WorkloadFigures(rows, leads).all(), *_heat_map(name, analysis)],
            )
            for name, rows in grouped(analysis.shown, "workload").items()
        ]
        self.peak_findings = findings.get(None, [])
        self.run_figures = RunFigures(analysis, leads).all()
        self.figures = [*(f for each in self.sections for f in each.figures), *self.run_figures]
        self.figures += estimate_figures(self.estimates)
        self._by_kind = {(figure.kind, figure.workload): figure for figure in self.figures}

    def anchor(self, finding: Finding) -> str:
        """Its own chart or, where that would be empty, the nearest that has its case."""
        case = finding.case
        for kind in (finding.chart, "ways"):
            figure = self._by_kind.get((kind, case.workload))
            if figure and case.index in figure.cases:
                return figure.anchor
        return SAMPLES_ANCHOR


def _heat_map(workload: str, analysis: Analysis) -> list[Figure]:
    sweeps = [sweep for sweep in analysis.sweeps if sweep[0].workload == workload]
    return [tuning_figure(workload, sweeps)] if sweeps else []


def _blocks(findings: list[Finding]) -> list[Block]:
    ordered = sorted(findings, key=lambda each: precision_order(each.case.precision))
    groups: dict[tuple[str, str, str], list[Finding]]
    groups = grouped(ordered, "case.place", "case.subject", "case.precision")
    return [Block(*key, _by_topic(grouped(group, "kind"))) for key, group in groups.items()]


def _by_topic(by_kind: dict[str, list[Finding]]) -> dict[str, list[Finding]]:
    named = " ".join(_TOPICS.values()).split()
    others = " ".join(kind for kind in by_kind if kind not in named)
    return {
        topic: chosen
        for topic, kinds in (_TOPICS | {"Also": others}).items()
        if (chosen := [each for kind in kinds.split() for each in by_kind.get(kind, ())])
    }
