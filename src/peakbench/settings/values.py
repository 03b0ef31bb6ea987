"""Single values as people type them. Everything arrives as text, lists and mappings of text."""

import functools
import math
import re
from collections.abc import Callable
from typing import Any, TypeVar

from peakbench.errors import UserError, quoted, unknown_name
from peakbench.model.precision import PRECISIONS
from peakbench.model.search import parse_search
from peakbench.model.series import EVERY_GPU
from peakbench.model.size import Size, parse_count
from peakbench.model.size_ranges import parse_sizes

T = TypeVar("T")

MAX_LIST = 10_000
_PRECISION_ALIASES = {
    alias: name for name, each in PRECISIONS.items() for alias in (name, *each.aliases)
}
_NO = ("false", "no", "off", "none", "null", "~")
_YES = ("true", "yes", "on")
_FOLDER_NAME = re.compile(r"\w[\w.+-]{0,63}")


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise UserError(f"one value is needed, not {quoted(value)}.")
    if not value.strip():
        raise UserError("the value is empty.")
    return value.strip()


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def items(value: Any, parse: Callable[[str], T]) -> tuple[T, ...]:
    """From a list, or text with commas; in order, without repeats."""
    entries = as_list(value)
    pieces = [piece for entry in entries[: MAX_LIST + 1] for piece in text(entry).split(",")]
    pieces = [piece.strip() for piece in pieces if piece.strip()]
    if not pieces:
        raise UserError("the list is empty.")
    if len(pieces) > MAX_LIST:
        raise UserError(f"a list may have at most {MAX_LIST} entries.")
    return tuple(dict.fromkeys(map(parse, pieces)))


def names(value: Any) -> tuple[str, ...]:
    return items(value, str.lower)


def precisions(value: Any) -> tuple[str, ...]:
    def precision(name: str) -> str:
        if name.lower() not in _PRECISION_ALIASES:
            raise unknown_name("precision", name, PRECISIONS)
        return _PRECISION_ALIASES[name.lower()]

    return items(value, precision)


def sizes(value: Any) -> tuple[Size, ...]:
    return _sizes(tuple(map(text, as_list(value))))


@functools.cache  # An alias repeats a list for nothing.
def _sizes(entries: tuple[str, ...]) -> tuple[Size, ...]:
    # YAML has already split [1,000] into two entries.
    _refuse_thousands(",".join(entries), listed=True)
    for entry in entries:
        _refuse_thousands(entry, listed=False)
    found: list[Size] = []
    for written in items(list(entries), str):
        found += [search] if (search := parse_search(written)) else parse_sizes(written)
        if len(found) > MAX_LIST:
            raise UserError(f"a list may have at most {MAX_LIST} sizes, its ranges included.")
    return tuple(dict.fromkeys(found))


def _refuse_thousands(written: str, listed: bool) -> None:
    """256,512 is two sizes, but 1,000 and 65,536 are more likely one."""
    for found in re.finditer(r"(?<![0-9^.e_])(?=([0-9]{1,3}),([0-9]{3})(?![0-9]))", written):
        head, tail = found.groups()
        round_number = int(head + tail).bit_count() == 1
        before, after = (
            written[found.start() - 1 : found.start()],
            written[found.end(2) : found.end(2) + 1],
        )
        between_shapes = {before, after} <= set("xX×*bBkK")
        suspect = (len(head) == 1 or round_number) and not (listed or between_shapes)
        if tail.startswith("0") or suspect:
            raise UserError(
                f"'{head},{tail}' is ambiguous: a comma separates sizes. Write {head}{tail} for "
                "one size, or put a space after the comma for two."
            )


def threads(value: Any) -> tuple[int | None, ...]:
    return items(value, lambda count: None if count.lower() == "all" else parse_count(count))


def gpus(value: Any) -> tuple[int, ...]:
    def index(entry: str) -> int:
        if not re.fullmatch(r"(cuda:)?[0-9]{1,4}", entry.lower()):
            raise UserError(
                f"{quoted(entry)} is not a device. Write 0, a list like 0,1, all or none."
            )
        return int(entry.lower().removeprefix("cuda:"))

    if isinstance(value, str) and text(value).lower() in (*_NO, "cpu"):
        return ()
    if isinstance(value, str) and text(value).lower() == "all":
        return (EVERY_GPU,)
    return (0,) if isinstance(value, str) and text(value).lower() in _YES else items(value, index)


def cards(value: Any) -> tuple[str, ...]:
    """Names or folders, as typed. The run's plan looks them up."""
    is_none = value == [] or (isinstance(value, str) and text(value).lower() in _NO)
    return () if is_none else items(value, str)


def switch(value: Any) -> bool:
    word = text(value).lower()
    if word not in (*_YES, *_NO, "0", "1"):
        raise UserError(f"{quoted(value)} is neither true nor false.")
    return word in (*_YES, "1")


def count(value: Any) -> int:
    return parse_count(text(value))


def positive(value: Any) -> float:
    written = text(value)
    number = float(written) if re.fullmatch(r"[0-9]*\.?[0-9]+([eE][-+]?[0-9]+)?", written) else 0
    if not 0 < number < math.inf:
        raise UserError(f"{quoted(value)} is not a positive number, such as 30 or 0.5.")
    return number


def seconds(value: Any) -> float:
    return positive(text(value).removesuffix("s"))


def duration(value: Any) -> float:
    """In seconds, from 30s, 10m or 2h. It may be 0, or none."""
    written = "0" if text(value).lower() in _NO else text(value).lower()
    found = re.fullmatch(r"([0-9]{0,12}\.?[0-9]{1,20}) ?(s|m|min|h|)", written)
    if not found:
        raise UserError(f"{quoted(value)} is not a length of time, such as 30s, 10m or 2h.")
    length = float(found[1]) * {"m": 60, "min": 60, "h": 3600}.get(found[2], 1)
    if length and not 0.01 <= length <= 7 * 24 * 3600:
        raise UserError(f"{quoted(value)} is not between 0.01s and a week (168h) for each case.")
    return length


def cache_state(value: Any) -> str:
    if text(value).lower() not in ("warm", "cold"):
        raise unknown_name("cache state", text(value), ("warm", "cold"))
    return text(value).lower()


def folder_name(value: Any) -> str:
    """Safe as one part of a path, and as one word in a shell."""
    name = text(value)
    if not _FOLDER_NAME.fullmatch(name) or len(name.encode()) > 128:
        raise UserError(
            f"{quoted(name)} cannot name a folder. Use up to 64 letters, digits and . _ + -, "
            "starting with a letter or digit."
        )
    return name


def parse_keys(given: Any, parsers: dict[str, Callable[[Any], Any]], kind: str) -> dict[str, Any]:
    """Parse each entry of a mapping, naming the key in any error."""
    if not isinstance(given, dict):
        raise UserError(f"a mapping of keys to values is needed, not {quoted(given)}.")
    parsed = {}
    for key, value in given.items():
        name = str(key).strip().lower()
        if name not in parsers:
            raise unknown_name(kind, str(key), parsers)
        if value is None and name != "gpu":
            continue
        try:
            value = "none" if value is None else value
            parsed[name] = parsers[name](value)
        except UserError as error:
            raise UserError(f"{name}: {error}") from None
    return parsed
