"""A run's estimates for other cards: their charts, and their lines for a terminal."""

import textwrap
from itertools import cycle

from peakbench.analysis import units, words
from peakbench.analysis.rows import grouped
from peakbench.estimating.case_work import operation_names
from peakbench.estimating.cases import MODES, CaseEstimate, EstimatedSizes
from peakbench.views.figures.axes import log_axis, plain, time_label
from peakbench.views.figures.figure import Figure, Labeller, Mark, View, mark
from peakbench.views.figures.of_workload import size_axis
from peakbench.views.figures.peak_lines import level

Estimates = list[list[EstimatedSizes]]
NO_ESTIMATE = (
    "An estimate needs fp32 or fp64, a warm cache, and one of the workloads "
    f"{', '.join(operation_names())}."
)
# No built-in library has these.
_COLOURS = ("#7F77DD", "#B8860B", "#5F9EA0", "#C2508F", "#8B6B4A")
_MOST_LINES = 20
_CAPTION = (
    "These are estimates, and no point was measured on its card. Above 1× the card "
    "would be faster than the fastest code measured on the CPU. Bars show the likely range."
)


def estimate_figures(estimates: Estimates) -> list[Figure]:
    label = Labeller([cards[0].case for cards in estimates])
    views: dict[str, list[View]] = {}
    for cards in estimates:
        compared = [each.case for card in cards for each in card.compared]
        if len({row.size for row in compared}) < 2:
            continue
        case, (x, places) = compared[0], size_axis(compared)
        marks = [
            _mark(each, card, mode, places[each.case.size], colour)
            for card, colour in zip(cards, cycle(_COLOURS))
            for mode in MODES
            for each in card.compared
        ]
        ends = (each[end] for each in marks for end in ("low", "high"))
        y = log_axis([1, *ends], lambda tick: f"{plain(tick)}×")
        name = label(case, case.subject.partition(" ")[2], case.family)
        even = [level(x, 1, "equal", dashed=True, left=True)]
        views.setdefault(case.workload, []).append(View(name, marks, x, y, even))
    title, chart = "Estimated speed-up on other GPUs", ("curves", "Size", "Estimated speed-up")
    return [Figure("estimate", name, title, _CAPTION, chart, own) for name, own in views.items()]


def estimate_text(estimate: CaseEstimate, mode: str) -> str:
    """As in "about 12 µs (9 µs to 16 µs)"."""
    time_s, low, high = (time_label(float(f"{each:.2g}")) for each in estimate.times[mode])
    return f"about {time_s} ({low} to {high})"


def estimates_summary(estimates: Estimates, several_places: bool) -> str:
    """Each workload's longest family of sizes, at each precision."""
    if not estimates:
        return textwrap.fill(f"Nothing was estimated. {NO_ESTIMATE}", 100)
    lines = []
    judged = (card for cards in estimates for card in cards if card.wins(MODES[0]))
    for alike in grouped(judged, "case.place", "case.subject", "case.precision").values():
        longest = max(alike, key=lambda each: len(each.estimates)).case
        place = f"{longest.place}: " if several_places else ""
        name = f"{place}{words.subject(longest)}, {longest.precision}"
        for n, each in enumerate(card for card in alike if card.case is longest):
            lines.append(["" if n else name, each.card.sheet.title, *map(each.wins, MODES)])
    if not lines:
        return "The page has the estimates. Without a CPU's time, none says where a card would win."
    head = ["Estimated, not measured, at these sizes:", "", "would win", "with transfers"]
    more = [f"The page has {len(lines) - _MOST_LINES} more."] if lines[_MOST_LINES:] else []
    return "\n".join([*units.aligned([head, *lines[:_MOST_LINES]], 40), *more]).replace("×", "x")


def _mark(estimate: CaseEstimate, sizes: EstimatedSizes, mode: str, x: float, colour: str) -> Mark:
    assert estimate.cpu is not None
    speedup, high, low = (estimate.cpu.time_s / each for each in estimate.times[mode])
    series = f"{sizes.card.sheet.title} with {words.DATA[mode]}, estimated"
    against = f"against {units.seconds(estimate.cpu.time_s)} on the CPU"
    value = f"{series}: {estimate_text(estimate, mode)}, {against}"
    shown = {"series": series, "colour": colour, "value": value, "hollow": True}
    return mark(estimate.cpu, x, speedup, low=low, high=high, **shown)
