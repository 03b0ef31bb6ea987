"""Writes the data that estimates ship with.

python benchmarks/estimate_data.py profile FOLDER   from the result folder of `study=card`
python benchmarks/estimate_data.py names            from the installed CuPy, which needs no GPU
"""

import importlib
import pkgutil
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import msgspec

from peakbench.estimating.cards import PROFILES, profile_in
from peakbench.estimating.other_calls import NAMES
from peakbench.estimating.sheets import sheet_named, unknown_card


def write_profile(folder: Path) -> None:
    profile = profile_in(folder)
    if not (sheet := sheet_named(profile.sheet.title)):
        raise unknown_card(profile.sheet.title)
    points = sorted(profile.points, key=lambda each: (each.call, each.is_single, each.shape))
    rounded = (
        replace(p, host_s=round(p.host_s, 9), device_s=p.device_s and round(p.device_s, 9))
        for p in points
    )
    lines = b",\n".join(map(msgspec.json.encode, rounded))
    (PROFILES / f"{sheet.name}.json").write_bytes(b"[\n" + lines + b"\n]\n")


def names_in(module: str) -> set[str]:
    """With the methods of its classes, since a call does not say whose method it is."""
    found = importlib.import_module(module)
    classes = (each for each in vars(found).values() if isinstance(each, type))
    return {name for each in (found, *classes) for name in dir(each) if name[0] != "_"}


def shared_names() -> Iterator[str]:
    import cupyx.scipy

    pairs = [
        (f"numpy{part}", f"cupy{part}")
        for part in ("", ".fft", ".linalg", ".random", ".polynomial")
    ]
    parts = (each.name for each in pkgutil.iter_modules(cupyx.scipy.__path__))
    pairs += [(f"scipy.{part}", f"cupyx.scipy.{part}") for part in parts if part[0] != "_"]
    pairs += [
        ("scipy.sparse.linalg", "cupyx.scipy.sparse.linalg"),
        ("scipy.spatial.distance", "cupyx.scipy.spatial.distance"),
    ]
    pairs += [("numpy.lib", "cupy.lib.stride_tricks")]
    for theirs, cupys in pairs:
        shared = names_in(cupys) & names_in(cupys.replace("cupyx.", "").replace("cupy", "numpy"))
        yield from (f"{theirs} {line}" for line in textwrap.wrap(" ".join(sorted(shared)), 200))


if __name__ == "__main__":
    if sys.argv[1] == "profile":
        write_profile(Path(sys.argv[2]))
    else:
        NAMES.write_text("\n".join(shared_names()) + "\n", encoding="utf-8")
