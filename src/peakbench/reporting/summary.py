"""The page's first screen, for a terminal."""

import textwrap

from peakbench.reporting import units
from peakbench.reporting.analysis import Analysis, leading
from peakbench.reporting.cases import CaseRow
from peakbench.reporting.findings.headlines import Headline
from peakbench.reporting.findings.reasons import excess_word

MAX_LINES = 22
_MAX_MACHINES = 3
# Caveats get this many lines, if need be from the table; more if they are graver than notes.
_CAVEAT_LINES = (3, 7)
_MARKS = {"alarm": "!! ", "warning": "! ", "note": ""}
_MAX_LINE = 300
_MAX_CELL = 60
_WIDTH = 100


def summary_text(analysis: Analysis) -> str:
    ok, total = len(analysis.ok), len(analysis.rows)
    question = f" {analysis.questions[0]}" if len(analysis.questions) == 1 else ""
    opening = [
        f"Run {analysis.title}: {ok:,} of {units.counted(total, 'case')} ok.{question}",
        *analysis.machines[:_MAX_MACHINES],
    ]
    # The last line is kept for saying what is left out.
    room = MAX_LINES - len(opening) - 1
    each = len({row.device for row in analysis.shown}) or 1
    grave = sum(caveat.level != "note" for caveat in analysis.caveats)
    spare = room - each * len(leading(analysis.headlines, room // each))
    caveats = analysis.caveats[: max(spare, _CAVEAT_LINES[0], min(grave, _CAVEAT_LINES[1]))]
    shown = leading(analysis.headlines, (room - len(caveats)) // each)
    texts = (*opening, *(_MARKS[caveat.level] + caveat.text for caveat in caveats))
    lines = [*(_one_line(text, _MAX_LINE) for text in texts), *_table(shown, analysis)]
    for finding in analysis.highlights:
        text = _one_line(f"{finding.rows[0].subject}: {finding.text}", 3 * _MAX_LINE)
        wrapped = textwrap.wrap(text, _WIDTH, subsequent_indent="  ", break_on_hyphens=False)
        lines += wrapped if len(lines) + len(wrapped) < MAX_LINES else []
    left_out = {
        "more machine": len(analysis.machines[_MAX_MACHINES:]),
        "more note": len(analysis.caveats) - len(caveats),
        "more row": len(analysis.headlines) - len(shown),
    }
    if counts := [units.counted(count, noun) for noun, count in left_out.items() if count]:
        lines.append(f"The page has {units.listed(counts)}.")
    # A terminal in the C locale can print the rest.
    return "\n".join(lines).replace("µ", "u").replace("×", "x")


def _table(headlines: list[Headline], analysis: Analysis) -> list[str]:
    several_places = analysis.several_places
    rows = [cells for top in headlines for cells in _rows(top, several_places)]
    columns = [[_one_line(cell, _MAX_CELL) for cell in each] for each in zip(*rows, strict=True)]
    padded = [[cell.ljust(max(map(len, each))) for cell in each] for each in columns if any(each)]
    return ["  ".join(line).rstrip() for line in zip(*padded, strict=True)]


def _rows(top: Headline, several_places: bool) -> list[tuple[str, ...]]:
    """One for each device's best way."""
    case, words = top.case, {"resident": "GPU wins:", "pageable": "with transfers:"}
    names = [f"{case.subject} {units.size(case.size)} {case.precision}", ""]
    places = [case.place if several_places else "", ""]
    briefs = [f"{words[m]} {top.crossovers[m].brief}" if m in top.crossovers else "" for m in words]
    best = filter(None, map(top.on, ("gpu", "cpu")))
    return [
        (place, name, f"{row.device.upper()} {row.way}", row.rate, _share(row), brief)
        for row, place, name, brief in zip(best, places, names, briefs, strict=False)
    ]


def _share(row: CaseRow) -> str:
    word = excess_word(row)
    return f"{units.percent(row.share[0])} ({word})" if word and row.share else row.share_text


def _one_line(text: str, width: int) -> str:
    """Stored text must neither add lines nor steer the terminal."""
    plain = " ".join(units.printable(text).split())
    return plain if len(plain) <= width else plain[: width - 3] + "..."
