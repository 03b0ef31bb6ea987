"""Write a commented config and an example plug-in into the current folder."""

import argparse
from pathlib import Path

from peakbench.errors import UserError
from peakbench.settings.loading import FOLDER_CONFIG
from peakbench.storage.files import write_whole

_EXAMPLE = Path(__file__).with_name("example")
_FILES = (FOLDER_CONFIG, Path("my_kernel.py"))


def configure(parser: argparse.ArgumentParser) -> None:
    """It takes no arguments."""


def main(arguments: argparse.Namespace) -> int:
    contents = {path: (_EXAMPLE / path).read_bytes() for path in _FILES}
    for path, content in contents.items():
        if path.is_symlink() or (path.exists() and path.read_bytes() != content):
            raise UserError(f"{path} exists, so nothing was written. Use another folder.")
    for path, content in contents.items():
        write_whole(path, content)
    print(f"Wrote {' and '.join(map(str, _FILES))}. To measure the example: peakbench run")
    return 0
