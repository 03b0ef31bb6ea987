"""The files that `explain` writes, which never replace those of the user or of another command."""

import os
from pathlib import Path

from peakbench.errors import UserError
from peakbench.storage.ownership import check_replaceable, written_by_us

PATCH_MARK = "Rewrites that were checked and timed against the original."
_MARKS = {"lines.csv": "file,line,code,calls,time_s", "index.html": 'content="peakbench explain"'}
_MARKS["estimates.csv"] = "gpu,source,cpu_s,time_s"
_OF_REMEDIES = {"remedies.csv": "file,line,remedy,status", "faster.patch": PATCH_MARK}


def check_folder(folder: Path, has_remedies: bool = False) -> None:
    """Asked before the program runs too, so that a long run is not lost."""
    nearest = next(each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise UserError(f"{nearest} is not a folder that can be written to. Choose one with -o.")
    for name, mark in (_MARKS | _OF_REMEDIES if has_remedies else _MARKS).items():
        check_replaceable(folder / name, "explain", mark)


def remove_remedies(folder: Path) -> None:
    """An earlier run's would pass for this one's."""
    for name, mark in _OF_REMEDIES.items():
        if written_by_us(folder / name, mark):
            (folder / name).unlink()
