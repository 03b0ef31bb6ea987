"""A program's estimates as rows of a table, and in words for the terminal and the page."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from peakbench.analysis import units
from peakbench.estimating import changes
from peakbench.estimating.cards import Card
from peakbench.estimating.program import START_S, Ported, ProgramEstimate, program_of
from peakbench.estimating.step import transfer
from peakbench.estimating.totals import Total, host_reading_s, total_of
from peakbench.explaining.lines import shown_path
from peakbench.explaining.wording import wrapped
from peakbench.watching.statements import Recording

MEANINGS = {
    "gpu source": "The card. Its profile was `measured` on such a card, or `scaled` from another "
    "by their data sheets.",
    "cpu_s": "The program's measured time on this machine.",
    "time_s low high": "Its estimated time with its arrays on that card, and the interval. "
    "For a script, `high` includes CuPy's start.",
    "transfers_s": "The part of `time_s` that goes to copies between the host and the card.",
    "memory_bytes": "The memory that its arrays would take there.",
    "verdict": "`faster` or `slower` if the whole interval is, else `unclear`; or `too_large` if "
    "the arrays do not fit.",
    "arguments_s": "For one call, what copying its arguments to the card and its answer back would "
    "add.",
}
"""The columns of estimates.csv, in their order."""
COLUMNS = " ".join(MEANINGS).split()

_BOUNDS = {
    "launches": "launching small operations",
    "memory": "the card's memory",
    "fp32": "float32 arithmetic",
    "fp64": "float64 arithmetic",
    "latency": "kernels that leave most of the card idle",
    "waits": "waits for the card",
    "transfers": "copies to and from the card",
    "outside": "time outside array work",
    "unmodelled": "operations with no model",
}
_CALL_NOTES = {
    "lacking": "CuPy lacks {}. Such a call counts as a trip to the host and back.",
    "host": "Arrays would be copied to or from the host for {}.",
    "unmodelled": "There is no model of {}, which widens the interval.",
}
_MOST_LINES, _MOST_CALLS, _LEAST_SHARE, _WIDTH = 6, 30, 0.03, 100
# A change is worth naming if it gains this much, and a bound if it has this share.
_LEAST_GAIN, _LARGE_SHARE = 1.5, 0.25
_ASSUMPTION = (
    "These are estimates, with CuPy in NumPy's place. They leave out the compiling of its kernels "
    "in a first run."
)
_START = (
    f"Only the high end has CuPy's start, of about {START_S} s, which a long run does not feel."
)
# An interval wider than this has no middle worth stating.
_WIDEST = 10


@dataclass(frozen=True)
class CardView:
    """What is said of one card."""

    estimate: ProgramEstimate
    crossing: tuple[int, int]

    @property
    def title(self) -> str:
        card = self.estimate.card
        basis = "a measured profile" if card.source == "measured" else "its data sheet"
        return f"{card.sheet.title}, estimated from {basis}"

    @property
    def headline(self) -> str:
        estimate, program = self.estimate, self.estimate.program
        time_s, low, high = estimate.interval
        if not program.has_array_work:
            return "No array work was seen that the card could take over, so it would gain nothing."
        memory = f"about {units.byte_count(program.memory_bytes)}"
        room = f"the card's {units.byte_count(estimate.card.memory_bytes)}"
        verdict, took = estimate.verdict.capitalize(), f"{_rough(low)} to {_rough(high)}"
        if high - program.start_s <= _WIDEST * low:
            took = f"about {_rough(time_s)} ({took})"
            ratio = float(f"{max(time_s / program.cpu_s, program.cpu_s / time_s):.2g}")
            verdict += "" if verdict == "Unclear" else f", by about {units.digits(ratio, 2)}×"
        if estimate.verdict == "too_large":
            return f"Too large: it needs {memory}, which is over {room}. Otherwise {took}."
        against = f"against {units.seconds(program.cpu_s)} here"
        return f"{verdict}: {took}, {against}. It needs {memory} of {room}."

    @property
    def lines(self) -> list[tuple[str, str, str]]:
        """The place, code and estimate of array work that is hot on the CPU or on the card."""
        program, whole_s = self.estimate.program, self.estimate.interval.time_s

        def share(pair: tuple[Ported, Total]) -> float:
            return max(pair[0].statement.time_s / program.cpu_s, pair[1].time_s / whole_s)

        pairs = sorted(zip(program.lines, self.estimate.lines, strict=True), key=share)[::-1]
        ported = [(line, total) for line, total in pairs if line.steps or line.unmodelled]
        hot = [pair for pair in ported[:_MOST_LINES] if share(pair) >= _LEAST_SHARE]
        hot.sort(key=lambda pair: -pair[1].time_s)
        return [(_place(line), line.statement.code, _figures(line, total)) for line, total in hot]

    @cached_property
    def remarks(self) -> list[str]:
        estimate, time_s = self.estimate, self.estimate.interval.time_s
        if not estimate.program.has_array_work:
            return []
        parts = sum((each.parts for each in estimate.lines), Counter[str]()).most_common()
        shares = (
            f"{units.percent(100 * seconds / time_s)} to {_BOUNDS[bound]}"
            for bound, seconds in parts
            if seconds >= 3 * _LEAST_SHARE * time_s
        )
        remarks = [f"Of that time, {units.listed(shares).replace(' to ', ' goes to ', 1)}."]
        program, crossing_s = estimate.program, self.arguments_s
        if crossing_s >= _LEAST_SHARE * time_s:
            is_lost = time_s < program.cpu_s < time_s + crossing_s
            remarks.append(
                f"Copying its arguments there and its answer back would add {_rough(crossing_s)}"
                + (", and so make it slower." if is_lost else ".")
            )
        if estimate.verdict in ("slower", "unclear"):
            if estimate.interval.high - program.start_s < program.cpu_s / _LEAST_GAIN:
                remarks.append("It gains less than CuPy's start takes, so only a longer run pays.")
            elif factor := changes.winning_size(estimate):
                remarks.append(
                    "With as many operations, the card would win from arrays of about "
                    f"{factor:,} times this size."
                )
        is_double = any(s.flops and not s.is_single for line in program.lines for s in line.steps)
        single_s = changes.in_single(estimate).interval.time_s
        if is_double and time_s >= _LEAST_GAIN * single_s:
            remarks.append(f"In float32 it would take about {_rough(single_s)}.")
        small_s = estimate.part_s("launches") + estimate.part_s("waits")
        if estimate.verdict != "faster" and small_s >= _LARGE_SHARE * time_s:
            count = round(float(f"{sum(each.launches for each in estimate.lines):.2g}"))
            if time_s >= _LEAST_GAIN * (joined_s := changes.batched(estimate).interval.time_s):
                remarks.append(
                    f"If its {count:,} small operations could be batched, it would take about "
                    f"{_rough(joined_s)}."
                )
        return remarks

    @property
    def arguments_s(self) -> float:
        pairs = zip(("upload", "download"), self.crossing, strict=True)
        steps = [transfer(direction, size) for direction, size in pairs if size]
        return total_of(self.estimate.card, steps, 0, self.estimate.host_pace).time_s

    def cells(self) -> dict[str, Any]:
        estimate, program = self.estimate, self.estimate.program
        named = estimate.card.sheet.name, estimate.card.source
        figures = program.cpu_s, *estimate.interval, estimate.part_s("transfers")
        rest = program.memory_bytes, estimate.verdict, self.arguments_s
        return dict(zip(COLUMNS, (*named, *figures, *rest), strict=True))


class Estimates:
    """Of one recording, on each of the cards."""

    def __init__(self, recording: Recording, cards: Sequence[Card]) -> None:
        self.cards: list[CardView] = []
        self.notes: list[str] = []
        if not cards:
            return
        program = program_of(recording)
        for card in cards:
            estimate = ProgramEstimate(program, card, card.host_pace(host_reading_s()))
            self.cards.append(CardView(estimate, recording.crossing or (0, 0)))
        self.notes = [*_notes(program.lines), _ASSUMPTION]
        self.notes += [_START] if program.start_s else []

    def cells(self) -> list[dict[str, Any]]:
        return [each.cells() for each in self.cards]

    def __str__(self) -> str:
        shown = []
        for view in self.cards:
            shown += [f"On the {view.title}:", *wrapped(view.headline, "  ", "  ")]
            shown += (line for remark in view.remarks for line in wrapped(remark, "  ", "  "))
            for place, code, figures in view.lines:
                shown += [
                    f"    {units.one_line(f'{place}: {code}', _WIDTH - 4)}",
                    *wrapped(figures, " " * 6, " " * 6),
                ]
            shown.append("")
        return "\n".join([*shown, *(line for note in self.notes for line in wrapped(note))])


def _notes(lines: list[Ported]) -> list[str]:
    named = [(kind, name, line) for line in lines for kind, name in line.trips]
    named += [("unmodelled", name, line) for line in lines for name, *_ in line.unmodelled]
    notes = []
    for kind, sentence in _CALL_NOTES.items():
        calls = (f"{name} ({_place(line)})" for its, name, line in named if its == kind)
        if listed := units.listed(calls, _MOST_CALLS):
            notes.append(sentence.format(listed))
    if any(line.statement.on_worker and line.steps for line in lines):
        notes.append("The array work of other threads counts in place of the wait for them.")
    if any(line.statement.on_gpu for line in lines):
        notes.append("This run already used a GPU, so the verdicts are against that one.")
    return notes


def _figures(line: Ported, total: Total) -> str:
    bound = _BOUNDS[total.parts.most_common(1)[0][0]]
    measured = units.seconds(line.statement.time_s)
    return f"about {_rough(total.time_s)} against {measured}, set by {bound}"


def _place(line: Ported) -> str:
    return f"{shown_path(line.statement.file)}:{line.statement.line}"


def _rough(seconds: float) -> str:
    """Two digits, as an estimate has no more."""
    number, unit = units.seconds(float(f"{seconds:.2g}")).split()
    return f"{units.digits(float(number.replace(',', '')), 2)} {unit}"
