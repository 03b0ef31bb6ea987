"""Sorts the calls that are not in the table of operations, by what CuPy would make of them."""

import re
from functools import cache
from pathlib import Path
from typing import Literal

from peakbench.watching.operands import LIBRARIES
from peakbench.watching.operations import ArrayWork

NAMES = Path(__file__).with_name("cupy_names.txt")
"""Each line has a module of NumPy or SciPy, and then its names that CuPy has too."""

Kind = Literal["free", "unmodelled", "lacking", "host"]
"""A `host` call stays on the host in any port, as reading a file does."""

# CuPy has these, but only as wrappers around NumPy's. `array` is here when it is given a list.
_ON_HOST = """load loadtxt genfromtxt fromfile frombuffer fromstring fromiter save savez savetxt
    savez_compressed tofile tobytes tolist item array asarray array2string array_str array_repr"""
# These only look at an array, make a view of it or keep it.
_FREE = """shape ndim size dtype result_type isscalar iscomplexobj isrealobj atleast_1d atleast_2d
    split array_split diagonal finfo append extend insert pop get setdefault isinstance type len id
    getattr setattr hasattr next zip enumerate"""
_CUPY_TYPE = re.compile("bool|u?int(8|16|32|64)|b?float(16|32|64)|complex(64|128)")
_LOOPS = ("sum", "min", "max", "any", "all", "sorted")
_READERS = ("float", "int", "bool", "complex", "print", "item")
# A call that is over sooner than this, with the time to read its arrays, has only kept them.
_LEAST_S, _MOST_BYTES_PER_S = 10e-6, 2e11


def kind_of(work: ArrayWork, seconds: float) -> Kind | None:
    """None for what the card can do and the model knows of. `seconds` is what one call took."""
    if _foreign_types(work):
        return "lacking"
    if work.family != "other" or iterated(work):
        return None
    library, name = work.name.partition(".")[0], work.name.rpartition(".")[2]
    if work.name.startswith("numpy.ufunc."):
        return "unmodelled"
    if name in _FREE.split() and (library == "builtins" or name not in ("append", "insert")):
        return "free"
    if library in LIBRARIES:
        if name in _ON_HOST.split():
            return "host"
        is_there = library not in ("numpy", "scipy") or _public_name(work) in _cupy_names()
        return "unmodelled" if is_there else "lacking"
    if library == "builtins" and name in _READERS:
        return "host"
    if library == "builtins" and work.arrays and (work.kind != "call" or name == "sum"):
        return "unmodelled"
    has_read = seconds > _LEAST_S + work.bytes / _MOST_BYTES_PER_S
    return "host" if has_read or work.given else "free"


def iterated(work: ArrayWork) -> int:
    """How many elements or rows one of Python's own functions goes through, as in `sum(x)`."""
    is_loop = work.name.removeprefix("builtins.") in _LOOPS and work.family == "other"
    return (*work.reads[0].shape, 0)[0] if is_loop and len(work.reads) == 1 else 0


def shown_name(work: ArrayWork) -> str:
    return " of ".join([_public_name(work), *sorted(_foreign_types(work))[:1]])


def _public_name(work: ArrayWork) -> str:
    """As in `scipy.signal.lfilter`, without the inner modules that define it."""
    *modules, name = work.name.replace("ufunc.", "").split(".")
    depth = 2 if modules[:1] in (["numpy"], ["scipy"]) else 1
    kept = modules[: 3 if modules[2:3] in (["linalg"], ["distance"]) else depth]
    return ".".join([*(each for each in kept if each[:1] != "_" and each != "builtins"), name])


def _foreign_types(work: ArrayWork) -> set[str]:
    return {each.dtype for each in work.arrays if not _CUPY_TYPE.fullmatch(each.dtype)}


@cache
def _cupy_names() -> set[str]:
    lines = map(str.split, NAMES.read_text(encoding="utf-8").splitlines())
    return {f"{module}.{name}" for module, *names in lines for name in names}
