"""The page of a program: its hot lines, their roofline, and its source with the times beside it."""

from typing import Any

from peakbench.analysis import units
from peakbench.analysis.rows import grouped
from peakbench.explaining import wording
from peakbench.explaining.lines import Line, shown_path
from peakbench.views.bundle import chart_scripts, chart_specification
from peakbench.views.figures.axes import log_axis
from peakbench.views.figures.of_run import _roofs
from peakbench.views.page import stylesheet
from peakbench.views.style import COLOURS
from peakbench.views.templating import templates_of

_LEAST_CHARTED_SHARE = 0.01


def render(
    template: str,
    title: str,
    lines: list[Line],
    notes: list[str],
    texts: dict[str, str],
    **sections: Any,
) -> str:
    """Without `texts`, it has no source and no chart, as in a notebook.

    `sections` are for the templates that it includes.
    """
    by_file = grouped(lines, "statement.file")
    files = sorted(by_file.keys() & texts, key=lambda file: -sum(e.share for e in by_file[file]))
    sources = [(shown_path(file), _beside(texts[file], by_file[file])) for file in files]
    charts = _rooflines(lines) if texts else []
    templates = templates_of("peakbench.explaining", "peakbench.views")
    return templates.get_template(template).render(
        style=stylesheet(),
        title=units.printable(title),
        total_s=sum(each.statement.time_s for each in lines),
        hot=wording.hot_lines(lines),
        notes=notes,
        sources=sources,
        charts=charts,
        scripts=chart_scripts() if charts else "",
        units=units,
        wording=wording,
        **sections,
    )


def _beside(text: str, lines: list[Line]) -> list[tuple[str, list[Line]]]:
    """Each line of a file, with the statements that begin on it."""
    by_number, rows = grouped(lines, "statement.line"), text.rstrip("\n").split("\n")
    return [(row, by_number.get(number, [])) for number, row in enumerate(rows, 1)]


def _rooflines(lines: list[Line]) -> list[dict[str, Any]]:
    """One for each device and precision, with the hot lines that do arithmetic."""
    hot = (each for each in lines if each.row and each.share >= _LEAST_CHARTED_SHARE)
    rated = (each for each in hot if each.row.percent_flops and each.row.percent_bandwidth)
    charts = []
    for (device, precision), group in grouped(rated, "device", "row.precision").items():
        points = list(map(_point, group))
        x, guides = _roofs([each.row for each in group], [each["x"] for each in points])
        y = log_axis(each["y"] for each in (*points, *guides))
        # A guide without length is a label.
        guides += [each | {"x2": each["x"], "y2": each["y"], "left": True} for each in points]
        values = {"xAxis": vars(x), "yAxis": vars(y), "keyColumns": 1}
        specification = chart_specification("scatter", "Nominal FLOPs a byte", "TFLOPS") | {
            "params": [{"name": name, "value": value} for name, value in values.items()],
            "datasets": {"points": points, "guides": guides, "bands": [], "keys": []},
        }
        charts.append({"title": f"{device.upper()}, {precision}", "specification": specification})
    return charts


def _point(line: Line) -> dict[str, Any]:
    row = line.row
    tip = {"Line": wording.place(line), "Code": line.statement.code, "Time": wording.figures(line)}
    point = {"x": 1000 * row.tflops / row.gbps, "y": row.tflops, "colour": COLOURS[0], "tip": tip}
    return point | {"label": str(line.statement.line), "place": wording.place(line)}
