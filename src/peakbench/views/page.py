"""The page: one HTML file that needs nothing else."""

import json
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from typing import Any

from peakbench.analysis import provenance, units, words
from peakbench.analysis.cases import UNCLEAR, run_labels, why_unclear
from peakbench.analysis.caveats import next_step, unmeasured
from peakbench.analysis.findings.headlines import Headline
from peakbench.analysis.names import library_name
from peakbench.analysis.overview import Analysis, analyse
from peakbench.analysis.peaks import Ceilings
from peakbench.analysis.rows import Row, grouped
from peakbench.analysis.table import Results
from peakbench.estimating.case_work import TRY_ESTIMATE, has_estimate, is_one_kernel
from peakbench.estimating.cases import MODES
from peakbench.nodes.outcomes import Acceptance, DeviceVerdict
from peakbench.views.answers import NO_GPU, NO_GPU_IN_RACE, MenuChoice, choices
from peakbench.views.bundle import chart_scripts, chart_specification
from peakbench.views.case_table import case_columns, case_samples, packed_csv
from peakbench.views.estimates import NO_ESTIMATE, estimate_text
from peakbench.views.figures.keys import with_keys
from peakbench.views.layout import SAMPLES_ANCHOR, PageLayout
from peakbench.views.page_data import WORDED, PageData
from peakbench.views.style import library_colours
from peakbench.views.templating import templates_of


def render_page(
    results: Results,
    script_url: str | None = None,
    warnings: Iterable[str] = (),
    links: Iterable[tuple[str, str]] = (),
    download_name: str = "results.csv",
    verdicts: Sequence[DeviceVerdict] = (),
) -> str:
    """With `script_url`, the page loads `chart_scripts()` from there instead of holding it.

    `links` are the words and addresses of pages around it.
    """
    analysis = analyse(results, warnings)
    return page_html(
        results, analysis, PageLayout(analysis), script_url, links, download_name, verdicts
    )


def page_html(
    results: Results,
    analysis: Analysis,
    layout: PageLayout,
    script_url: str | None = None,
    links: Iterable[tuple[str, str]] = (),
    download_name: str = "results.csv",
    verdicts: Sequence[DeviceVerdict] = (),
) -> str:
    rows, offered, heads = analysis.rows, choices(analysis), _opening_cases(analysis)
    lead = heads[0] if heads else 0
    answers = (each.answers[""] for each in offered)
    first = next((each for each in answers if any(row.index == lead for row in each.rows)), None)
    are_races = [run.selection.is_race for run in results.runs]
    without_gpu = analysis.ok and all(row.device == "cpu" for row in rows)
    no_gpu = NO_GPU_IN_RACE if all(are_races) else NO_GPU
    if not layout.cards and any(map(has_estimate, rows)):
        no_gpu += f" {TRY_ESTIMATE}"
    selections = (run.selection for run in results.runs)
    runs = list(zip(run_labels(results), selections, results.by_run, strict=True))
    template = templates_of("peakbench.views").get_template("page.html")
    return template.render(
        analysis=analysis,
        layout=layout,
        grid=Acceptance(verdicts) if verdicts else None,
        units=units,
        words=words,
        first=first,
        unclear=UNCLEAR,
        why_unclear=why_unclear(rows),
        next_step=next_step,
        no_gpu=no_gpu if without_gpu else "",
        modes=MODES,
        no_estimate=NO_ESTIMATE,
        estimate_text=estimate_text,
        is_one_kernel=is_one_kernel,
        peaks=_measured_peaks(rows),
        tensor_peaks=_tensor_peaks(rows),
        unmeasured=unmeasured(rows),
        software=provenance.software(rows),
        # A finished case is kept, so the command as it was typed would measure nothing.
        commands={label: provenance.command(s, run=f"{s.run}-again") for label, s, _ in runs},
        retries={
            label: provenance.command(selection, retry="true")
            for label, selection, own in runs
            if not selection.is_race and any(row.status not in ("ok", "skipped") for row in own)
        },
        are_races=are_races,
        samples_anchor=SAMPLES_ANCHOR,
        style=stylesheet() + _asset("report.css"),
        data=_as_script_text(_data(results, analysis, layout, offered, heads)),
        script_url=script_url,
        links=list(links),
        download_name=download_name,
        library="" if script_url or not analysis.ok else chart_scripts(),
        script="\n".join(
            map(_asset, ("choice.js", "cases.js", "charts.js", "answer.js", "page.js"))
        ),
    )


def stylesheet() -> str:
    """What any page needs: colours, type, tables and notices."""
    return _asset("style.css")


def _data(
    results: Results,
    analysis: Analysis,
    layout: PageLayout,
    offered: list[MenuChoice],
    heads: list[int],
) -> Iterator[dict[str, Any]]:
    """In parts, so that a large run's are not all in memory at once."""
    rows, colours = analysis.rows, library_colours(row.library for row in analysis.rows)
    shown, used = PageData(results, rows), [*dict.fromkeys(each.chart for each in layout.figures)]
    yield {"csv": packed_csv(results)}
    yield {"choices": list(map(shown.choice, offered)), "cases": list(map(shown.case, rows))}
    yield {"columns": case_columns(rows)}
    yield {"samples": case_samples(rows)}
    yield {
        "figures": {
            figure.anchor: {
                "kind": figure.kind,
                "spec": used.index(figure.chart),
                "views": [shown.view(with_keys(view, rows, colours)) for view in figure.views],
            }
            for figure in layout.figures
        }
    }
    yield {
        "heads": heads,
        "unclear": UNCLEAR,
        "libraries": {name: library_name(name) for name in colours},
        "colours": colours,
        "specs": [chart_specification(*chart) for chart in used],
        "sampleSpecs": [chart_specification("histogram"), chart_specification("sequence")],
        "worded": WORDED,
        "texts": shown.texts,
    }


def _opening_cases(analysis: Analysis) -> list[int]:
    """The case on which each workload opens. Those with a GPU and a CPU come first, then a GPU."""
    gains = (each.case for each in analysis.findings if each.kind == "gain")
    compared = grouped(gains, "place", "subject", "precision")

    def opening(top: Headline) -> Row:
        """A size at which no code has a rival gives way to one that compares ways to write it."""
        case, has_rivals = top.case, len(top.rows) > len(top.best)
        others = compared.get((case.place, case.subject, case.precision))
        return others[0] if others and not has_rivals else case

    tops = sorted(analysis.headlines, key=lambda top: (not top.on("gpu"), not top.on("cpu")))
    return [opening(top).index for top in tops]


def _tensor_peaks(rows: list[Row]) -> list[Row]:
    """A row for each peak of the tensor units, which the loops that measure peaks may not use."""
    held = (row for row in rows if row.unit == "matrix" and row.peak_tflops and row.products == 1)
    firsts = (group[0] for group in grouped(held, "place", "hardware", "precision").values())
    return [row for row in firsts if words.arithmetic(row).endswith("tensor")]


def _measured_peaks(rows: list[Row]) -> list[Row]:
    best = [row for group in grouped(rows, "place").values() for row in Ceilings(group).rows]
    return sorted(best, key=lambda row: (row.place, row.device != "gpu", -row.threads, row.ceiling))


def _as_script_text(parts: Iterable[dict[str, Any]]) -> Iterator[str]:
    """The members of one JSON object. With no `<` in them, no name can end the script element."""
    encode = json.JSONEncoder(default=vars, separators=(",", ":"), allow_nan=False).encode
    return (text[1:-1].replace("<", "\\u003c") for text in map(encode, parts))


def _asset(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text(encoding="utf-8")
