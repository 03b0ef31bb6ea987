"""What is said of a program and of its lines, in the terminal and on the page alike."""

import textwrap

from peakbench.analysis import units, words
from peakbench.analysis.limits import cache_help
from peakbench.explaining.lines import Line

_MOST_LINES, _LEAST_SHARE = 6, 0.03
_WIDTH = 100
# A few waits and small copies are what any program needs.
_MANY_WAITS, _MANY_BYTES = 20, 2**24


def hot_lines(lines: list[Line]) -> list[Line]:
    ranked = sorted(lines, key=lambda each: -each.running_s)[:_MOST_LINES]
    least_s = _LEAST_SHARE * sum(each.running_s for each in lines)
    return [each for each in ranked if each.running_s >= least_s] or ranked[:3]


def place(line: Line) -> str:
    return f"{line.file}:{line.statement.line}"


def figures(line: Line) -> str:
    parts = [units.seconds(line.statement.time_s), units.counted(line.statement.calls, "call")]
    if line.setup_s:
        parts.append(f"{units.seconds(line.setup_s)} of set-up")
    if (row := line.row) and row.share:
        percent, peak = row.share
        rate = units.flop_rate(row.tflops) if peak == "compute" else units.byte_rate(row.gbps)
        parts.append(rate)
        if row.why != "transfers":
            parts.append(f"{units.percent(percent)} of the {row.device.upper()}'s {peak} peak")
        if cache_help(row):
            parts.append("with help from the cache")
    return ", ".join(parts)


def sentence(line: Line, total_s: float) -> str:
    """What holds it back, and the most that the whole program could gain there."""
    found = line.row and line.row.explanation
    if found and found.why == "none":
        return f"It is at {found.peak}, and is best left alone."
    least_s = line.running_s / found.gap if found and found.gap else 0
    rest_s = total_s - line.running_s + least_s
    gain = units.times(total_s / rest_s) if rest_s > total_s / 1000 else "over 1,000×"
    start = "at the peak" if least_s else "if it took no time"
    bound = f"{start}, the program would be {gain} as fast"
    if not found:
        return f"It has no rates, as its time is not in known array operations; {bound}."
    if found.why == "unknown":
        return f"No evidence says what holds it back; {bound}."
    factor = found.factors[0]
    return f"{words.capitalised(factor.sentence)} ({factor.cause}); {bound}. {factor.advice}"


def gpu_notes(lines: list[Line]) -> list[str]:
    """A line that waits may take little time itself, and still keep the host from running ahead."""
    notes, cells = [], [(each, each.cells()) for each in lines if each.device == "gpu"]
    for column, least, doing, amount in (
        ("waits", _MANY_WAITS, "The host waits for the GPU", lambda n: units.counted(n, "time")),
        ("transfer_bytes", _MANY_BYTES, "Data is copied to or from the GPU", units.byte_count),
    ):
        ranked = sorted(cells, key=lambda pair: -pair[1][column])
        if named := [f"{place(e)} ({amount(c[column])})" for e, c in ranked if c[column] >= least]:
            notes.append(f"{doing} at {units.listed(named)}.")
    if setup_s := sum(each.setup_s for each in lines):
        notes.append(f"First calls spent {units.seconds(setup_s)} compiling and planning.")
    return notes


def wrapped(text: str, first: str = "", others: str = "") -> list[str]:
    """`first` and `others` are the lines' indentation."""
    return textwrap.wrap(
        units.printable(text), _WIDTH, initial_indent=first, subsequent_indent=others
    )


def text(title: str, lines: list[Line], notes: list[str]) -> str:
    total_s = sum(each.statement.time_s for each in lines)
    shown = [f"{units.one_line(title, _WIDTH)} took {units.seconds(total_s)}.", ""]
    for line in hot_lines(lines):
        head = f"{place(line)}: {line.statement.code}"
        shown.append(f"{line.share:4.0%}  {units.one_line(head, _WIDTH - 6)}")
        for part in (figures(line), sentence(line, total_s)):
            shown += wrapped(part, " " * 6, " " * 6)
        shown.append("")
    for note in notes:
        shown += wrapped(note)
    return "\n".join(shown).rstrip()
