"""Sorts the calls that are not in the table of operations, by what CuPy would make of them."""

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
_READERS = ("float", "int", "bool", "complex", "print", "item")
# A call that is over sooner than this, with the time to read its arrays, has only kept them.
_LEAST_S, _MOST_BYTES_PER_S = 10e-6, 2e11


def kind_of(work: ArrayWork, seconds: float) -> Kind:
    """`seconds` is what one call took."""
    library, name = work.name.partition(".")[0], work.name.rpartition(".")[2]
    if work.name.startswith("numpy.ufunc."):
        return "unmodelled"
    if name in _FREE.split() and (library == "builtins" or name not in ("append", "insert")):
        return "free"
    if library in LIBRARIES:
        module = ".".join(part for part in work.name.split(".")[:-1][:2] if part[0] != "_")
        if name in _ON_HOST.split():
            return "host"
        is_there = library not in ("numpy", "scipy") or f"{module}.{name}" in _cupy_names()
        return "unmodelled" if is_there else "lacking"
    if library == "builtins" and name in _READERS:
        return "host"
    if library == "builtins" and work.arrays and (work.kind != "call" or name == "sum"):
        return "unmodelled"
    has_read = seconds > _LEAST_S + work.bytes / _MOST_BYTES_PER_S
    return "host" if has_read or work.given else "free"


def shown_name(work: ArrayWork) -> str:
    """As in `scipy.signal.lfilter`, without the private modules that define it."""
    *modules, name = work.name.split(".")
    public = (each for each in modules if each[:1] != "_" and each not in ("builtins", "ufunc"))
    return ".".join([*public, name])


@cache
def _cupy_names() -> set[str]:
    lines = map(str.split, NAMES.read_text(encoding="utf-8").splitlines())
    return {f"{module}.{name}" for module, *names in lines for name in names}
