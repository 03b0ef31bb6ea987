"""Writes a report folder from result folders."""

import gc
import json
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from peakbench.analysis.findings.finding import Finding
from peakbench.analysis.overview import Analysis, analyse
from peakbench.analysis.table import results_of
from peakbench.analysis.units import counted, printable
from peakbench.estimating.cards import cards
from peakbench.nodes import acceptance
from peakbench.nodes.cluster_notes import cluster_notes
from peakbench.nodes.junit import write_verdicts
from peakbench.nodes.outcomes import Acceptance
from peakbench.storage.files import write_whole
from peakbench.storage.ownership import check_replaceable, written_by_us
from peakbench.storage.selection import read_run
from peakbench.views.estimates import estimates_summary
from peakbench.views.figures.files import write_figures
from peakbench.views.layout import PageLayout
from peakbench.views.page import page_html
from peakbench.views.summary import summary_text

_FINDINGS_FORMAT = 1
# With more, the terminal gives their verdicts alone.
_NODES_WITH_RATES = 4
_ABOUT = ("run", "machine", "workload", "precision", "cache")
_CASE = (
    "device",
    "library",
    "variant",
    "size",
    "threads",
    "data",
    "time_s",
    "limit",
    "constant",
    "parameters",
    "tuning",
)
_MARKS = {
    "index.html": (" · peakbench</title>", "<header>\n  <small>peakbench · "),
    "findings.json": ('{\n "format": ', '\n "caveats": ', '\n "findings": '),
    "summary.txt": ("Run ", " case", " ok."),
}


@contextmanager
def _without_collections() -> Iterator[None]:
    """A large report keeps millions of objects, and looking for cycles in them finds none."""
    thresholds = gc.get_threshold()
    gc.set_threshold(0)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


@_without_collections()
def write_report(
    folders: Iterable[Path],
    out: Path,
    selection: int | str | None = None,
    figures: str | None = None,
    estimate: Iterable[str] = (),
) -> str:
    """Gives the terminal summary, which is also saved beside the page.

    `selection` is as `read_run` takes it. `figures` is the format in which to write each chart too.
    `estimate` names the cards on which to estimate the cases.
    """
    check_report_folder(out)
    asked = cards(estimate)
    folders = list({folder.resolve(): folder for folder in folders}.values())
    results = results_of([read_run(folder, selection) for folder in folders])
    runs = zip(folders, results.runs, strict=True)
    notes = [_hidden_note(folder, run.hidden) for folder, run in runs if run.hidden]
    analysis = analyse(results, cluster_notes(results), notes)
    layout, summary = PageLayout(analysis, asked), summary_text(analysis)
    if figures:
        write_figures(layout.figures, analysis.rows, out / "figures", figures)
    if verdicts := acceptance.verdicts(results):
        if len((accepted := Acceptance(verdicts)).by_place) > _NODES_WITH_RATES:
            summary = summary_text(replace(analysis, headlines=[], findings=[]))
        summary += "\n" + accepted.text
    if asked:
        summary += "\n" + estimates_summary(layout.estimates, analysis.several_places)
    write_verdicts(out, verdicts)
    write_whole(out / "index.html", page_html(results, analysis, layout, verdicts=verdicts))
    write_whole(out / "findings.json", _findings_json(analysis, layout))
    write_whole(out / "summary.txt", summary + "\n")
    return summary


def check_report_folder(out: Path) -> None:
    """Refuse a folder in which a report would replace somebody else's file."""
    if not written_by_us(out / "index.html", *_MARKS["index.html"]):
        for name, marks in _MARKS.items():
            check_replaceable(out / name, "report", *marks)


def _hidden_note(folder: Path, count: int) -> str:
    # The page may be passed on, so it holds no absolute path.
    near = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder
    name = "DIR" if near.is_absolute() else shlex.quote(printable(str(near)))
    more = counted(count, "more case")
    return (
        f"Earlier or interrupted questions left {more}. See: peakbench report {name} --all -o OUT"
    )


def _findings_json(analysis: Analysis, layout: PageLayout) -> str:
    def described(finding: Finding) -> dict[str, Any]:
        return {
            "kind": finding.kind,
            "text": finding.text,
            **{name: getattr(finding.case, name) for name in _ABOUT},
            "parameters": finding.case.stated,
            "chart": f"index.html?case={finding.case.index}#{layout.anchor(finding)}",
            "values": finding.values,
            "cases": [{name: getattr(row, name) for name in _CASE} for row in finding.rows],
            "source": finding.source or None,
        }

    document = {
        "format": _FINDINGS_FORMAT,
        "machines": analysis.machines,
        "caveats": [{"level": each.level, "text": each.text} for each in analysis.caveats],
        "findings": [described(finding) for finding in analysis.findings],
    }
    return json.dumps(document, indent=1, allow_nan=False) + "\n"
