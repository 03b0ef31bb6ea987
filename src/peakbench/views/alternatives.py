"""What to write instead: the code that people write first, beside the fastest that was timed."""

from dataclasses import dataclass

from peakbench.analysis import units, words
from peakbench.analysis.cases import doubt, fastest, is_level
from peakbench.analysis.rows import Row, grouped
from peakbench.views.plain_code import plain_code


@dataclass(frozen=True)
class Alternative:
    heading: str
    text: str
    shown: list[Row]
    """Those whose code stands side by side, the slow one first."""
    is_faster: bool = True
    """False if nothing beats the code that it shows."""


def alternatives(rows: list[Row], library: str = "") -> list[Alternative]:
    """The rows are sound, and of one size and precision. The GPU comes first.

    With `library`, the slow code is that library's, and the fast code may be any other's.
    """
    ordered = sorted(rows, key=lambda row: (row.device != "gpu", bool(row.link_bytes), row.time_s))
    groups: dict[str, list[Row]] = {}
    for row in ordered:
        heading = f"On the {row.device.upper()}" + (
            ", transfers included" if row.link_bytes else ""
        )
        groups.setdefault(heading, []).append(row)
    return list(
        filter(None, (_alternative(heading, each, library) for heading, each in groups.items()))
    )


def _alternative(heading: str, ranked: list[Row], library: str) -> Alternative | None:
    own = next((row for row in ranked if library in ("", row.library)), None)
    if own is None:
        return None
    # Another card's time would credit the code with the hardware's difference.
    ranked = [row for row in ranked if (row.gpu, row.hardware) == (own.gpu, own.hardware)]
    best, ordinary = ranked[0], (r for r in ranked if r.ordinary and library in ("", r.library))
    # Each at its best thread count, so that a gain is the code's alone.
    usual = list(map(fastest, grouped(ordinary, "library", "variant").values())) or [own]
    beaten = [row for row in usual if not is_level(row, best)]
    if not beaten:
        shown = [row for row in [*usual, best] if plain_code(row)][:1]
        text = f"Nothing timed here is clearly faster than {(shown or ranked)[0].code}."
        if len(ranked) == 1:
            text = f"{best.code} is the only code with a result here."
        return Alternative(heading, text, shown, is_faster=False) if shown else None
    slow = min(beaten, key=lambda row: (row.library != best.library, -row.time_s))
    text = f"{best.code} is {_gain(best, slow)} as {slow.code}{doubt(best, slow)}."
    if best.threads != slow.threads:
        text += f" It was given {units.counted(best.threads, 'thread')}, against {slow.threads}."
    if best.constant:
        text += f" For it, {words.kept_constant(best)}."
    faster = (row for row in ranked if row.time_s < slow.time_s and not is_level(row, slow))
    fast = next(filter(plain_code, faster), None)
    if fast is not best:
        text += (
            f" It has no short form to paste: it is the variant {best.variant} of {best.workload}."
        )
    if fast and fast is not best:
        gain = _gain(fast, slow) + doubt(fast, slow)
        text += f" The fastest that has one, {fast.code}, is {gain}."
    return Alternative(heading, text, list(filter(plain_code, [slow, fast])) if fast else [])


def _gain(fast: Row, slow: Row) -> str:
    return f"{units.times(slow.time_s / fast.time_s)} as fast"
