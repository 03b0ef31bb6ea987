"""What the page's script shows. Every figure and sentence is made here; the script only chooses."""

import json
import math
from typing import Any

from peakbench.analysis import units, words
from peakbench.analysis.caveats import flag_notes
from peakbench.analysis.explanation.explanation import LEAST_FACTOR
from peakbench.analysis.findings.reasons import excess_word
from peakbench.analysis.rows import Row
from peakbench.analysis.table import Results
from peakbench.analysis.timeline import closed_up
from peakbench.model.evidence import Activity
from peakbench.views.alternatives import Alternative, alternatives
from peakbench.views.answers import MenuChoice
from peakbench.views.nsight import nsight_systems_command
from peakbench.views.plain_code import plain_code, script

WORDED = ("label", "series", "shape", "glyph", "text", "value")
"""The fields of a mark that are stored by number."""
_MOST_BARS = 30


class PageData:
    """Many cases say the same, so sentences and code are stored once and known by number."""

    def __init__(self, results: Results, rows: list[Row]) -> None:
        self._numbers: dict[str, int] = {"": 0}
        self._given = [results.runs[index].selection.given for index in results.run_indices()]
        self._by_case = {(row.place, row.apart_from()): row.index for row in rows}

    @property
    def texts(self) -> list[str]:
        return list(self._numbers)

    def choice(self, choice: MenuChoice) -> dict[str, Any]:
        row = choice.case
        return {
            "machine": row.place,
            "workload": row.subject,
            "size": row.size,
            "precision": row.precision,
            "section": row.workload,
            "family": row.family,
            "names": {
                "workload": words.heading(row),
                "size": words.operands(row),
            },
            "order": choice.order,
            "answers": {name: self._answer(choice, name) for name in choice.answers},
        }

    def case(self, row: Row) -> dict[str, Any]:
        name: dict[str, Any] = {"code": self._kept(row.code)}
        if not row.sound:
            return name
        notes = [words.copies_text(row), words.kept_constant(row) if row.constant else "", row.note]
        notes += flag_notes(row)
        cached, past_peak = words.in_cache(row), row.share and row.share[0] > 100
        if cached and not past_peak:
            notes += ["it runs in cache, whose peak is not known, so it is compared with memory"]
        elif cached and row.why != "none":
            notes += [f"it runs {cached}"]
        if row.share and not (words.copies_text(row) or (cached and past_peak)):
            above = f" ({excess_word(row)})" if excess_word(row) else ""
            name["percent"] = round(row.share[0], 1)
            name["share"] = units.percent(row.share[0])
            name["peak"] = self._kept(f"of the {words.peak(row, row.share[1] == 'compute')}{above}")
        known = {
            "rate": row.rate,
            "hardware": self._kept(row.hardware or ""),
            "notes": [self._kept(words.capitalised(note)) for note in notes if note],
            "timeline": self._timeline(row),
            "nsight": self._kept(self._nsight(row)),
        }
        return name | {
            key: value for key, value in (known | self._explanation(row)).items() if value
        }

    def view(self, drawn: dict[str, Any]) -> dict[str, Any]:
        """Its marks become a list for each field, which takes a third of the room."""
        marks = drawn["marks"]
        fields = {name: [each.get(name) for each in marks] for name in sorted(set().union(*marks))}
        for name in filter(fields.__contains__, WORDED):
            fields[name] = [None if text is None else self._kept(text) for text in fields[name]]
        return drawn | {"marks": fields, "keys": self._kept(json.dumps(drawn["keys"]))}

    def _answer(self, choice: MenuChoice, library: str) -> dict[str, Any]:
        answer = choice.answers[library]
        ranked = sorted(answer.rows, key=lambda row: row.time_s if row.sound else math.inf)
        rivals = [row for row in choice.answers[""].rows if row.sound]
        return {
            "rows": [row.index for row in ranked],
            "best": [row.index for row in answer.best],
            "said": list(map(self._kept, (answer.verdict, *answer.lines))),
            "doubts": list(map(self._kept, answer.doubts)),
            "alternatives": list(map(self._alternative, alternatives(rivals, library))),
        }

    def _alternative(self, alternative: Alternative) -> dict[str, Any]:
        return {
            "heading": self._kept(alternative.heading),
            "text": self._kept(alternative.text),
            "faster": alternative.is_faster,
            "forms": [[row.index, self._paragraphs(plain_code(row))] for row in alternative.shown],
            "script": self._paragraphs(script(alternative.shown)) if alternative.shown else None,
        }

    def _explanation(self, row: Row) -> dict[str, Any]:
        explanation = row.explanation
        factors: list[dict[str, Any]] = [
            {
                "value": each.value,
                "source": each.source,
                "text": f"because {each.sentence}.",
                "advice": each.advice,
                "cure": each.cure and self._by_case.get((row.place, each.cure.case)),
            }
            for each in explanation.factors
        ]
        if factors and (explanation.unexplained or 1) >= LEAST_FACTOR:
            factors.append({"value": explanation.unexplained, "text": "is unexplained."})
        for each in factors:
            value = each.pop("value")
            each |= {name: self._kept(each[name]) for name in ("text", "advice") if name in each}
            each |= {"times": units.times(value), "width": round(math.log(max(value, 1)), 2)}
        gap = f"It {words.gap(row)}." if explanation.gap else "No peak is known for it."
        if factors and explanation.gap:
            gap += " These factors multiply to that:"
        elif not factors and explanation.why != "none":
            gap += " Nothing that was recorded says why it takes that long."
        activities, missing = row.evidence.activities if row.evidence else (), explanation.missing
        if explanation.why == "unknown" and activities and not any(a.counters for a in activities):
            missing = missing or ("With profile=true, the GPU's counters may show the cause.",)
        return {
            "why": self._kept(_in_brief(row)),
            "gap": self._kept(gap),
            "factors": factors,
            "missing": list(map(self._kept, missing)),
        }

    def _timeline(self, row: Row) -> dict[str, Any] | None:
        activities = row.evidence.activities if row.evidence else ()
        if not activities:
            return None
        drawn = closed_up([each for each in activities if each.count == 1], row.time_s)[:_MOST_BARS]
        span_s = max([row.time_s, *(each.start_s + each.duration_s for each in drawn)])
        bars = [
            [self._kept(each.name), self._kept(_launch_text(each)), units.seconds(each.duration_s)]
            + [round(100 * part / span_s, 1) for part in (each.start_s, each.duration_s)]
            for each in drawn
        ]
        count = sum(each.count for each in activities)
        what = units.counted(count, "kernel")
        if any(each.kind != "kernel" for each in activities):
            what = f"{count:,} {'copy or fill' if count == 1 else 'kernels, copies or fills'}"
        text = (
            f"In one call the GPU runs {what}, for {units.seconds(row.kernel_s)} in all. "
            f"Each bar shows roughly when, within {units.seconds(span_s)}."
        )
        more = f" {count - len(drawn):,} more are not drawn." if count > len(drawn) else ""
        return {"text": text + more, "bars": bars}

    def _nsight(self, row: Row) -> str:
        given = self._given[row.index]
        return nsight_systems_command(row, *(_paths(given.get(k)) for k in ("plugins", "inputs")))

    def _paragraphs(self, code: str) -> list[int]:
        return list(map(self._kept, code.split("\n\n")))

    def _kept(self, text: str) -> int:
        return self._numbers.setdefault(text, len(self._numbers))


def _paths(setting: object) -> list[str]:
    """A setting names its files as text with commas, or in lists."""
    if isinstance(setting, list):
        return [path for each in setting for path in _paths(each)]
    return [path.strip() for path in str(setting).split(",")] if setting else []


def _in_brief(row: Row) -> str:
    explanation = row.explanation
    if explanation.why in ("none", "unknown"):
        return f"It {words.gap(row)}." if row.why == "none" else "It is not known what slows it."
    largest = explanation.factors[0]
    return f"It takes {units.times(largest.value)} as long as it could because {largest.sentence}."


def _launch_text(activity: Activity) -> str:
    if not activity.grid:
        return f"{activity.kind}, {units.byte_count(activity.copied_bytes)}"
    blocks, threads = math.prod(activity.grid), math.prod(activity.block)
    text = f"{units.counted(blocks, 'block')} of {units.counted(threads, 'thread')}"
    if (counters := activity.counters) and counters.memory_bytes is not None:
        text += f", moves {units.byte_count(counters.memory_bytes)}"
    if counters and counters.occupancy is not None:
        text += f", {units.percent(counters.occupancy)} occupancy"
    return text
