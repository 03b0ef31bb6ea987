"""Makes a call's kernels and copies short enough to read and to store."""

import ctypes
import re
from dataclasses import replace
from functools import lru_cache

from peakbench.hardware.system import SYSTEM
from peakbench.model.evidence import Activity

MOST_LISTED = 100
_MOST_SUMS = 20
_LONGEST_NAME = 80
# Numba puts a digest of its options into ABI tags.
_CLUTTER = re.compile(r"^void |\[abi:[^]]*\]|(\w+|\(anonymous namespace\))::|\((unsigned )?int\)")


@lru_cache(1024)
def short_name(symbol: bytes) -> str:
    """A kernel's name without its namespaces and parameters."""
    name, depth = _CLUTTER.sub("", _demangled(symbol)), 0
    for index, character in enumerate(name):
        depth += (character == "<") - (character == ">")
        if character == "(" and index and not depth:
            name = name[:index]
            break
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 3] + "..."


def folded(activities: list[Activity]) -> tuple[Activity, ...]:
    """The first hundred as they are, and then a sum for each kind of launch among the rest."""
    sums: dict[tuple, Activity] = {}
    for each in activities[MOST_LISTED:]:
        key = each.kind, each.name, each.grid, each.block
        if key not in sums and len(sums) >= _MOST_SUMS:
            key = each.kind, "others", (), ()
        known = sums.get(key) or Activity(*key[:2], each.start_s, 0, *key[2:], count=0)
        sums[key] = replace(
            known,
            count=known.count + 1,
            duration_s=known.duration_s + each.duration_s,
            copied_bytes=known.copied_bytes + each.copied_bytes,
        )
    return (*activities[:MOST_LISTED], *sums.values())


def _demangled(symbol: bytes) -> str:
    # It would take a plain name such as `f` for a type's.
    if symbol.startswith(b"_Z") and SYSTEM == "Linux":
        demangle = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
        demangle.restype = ctypes.c_void_p
        if text := demangle(symbol, None, None, ctypes.byref(ctypes.c_int())):
            symbol = ctypes.string_at(text)
            ctypes.CDLL(None).free(ctypes.c_void_p(text))
    return symbol.decode(errors="replace")
