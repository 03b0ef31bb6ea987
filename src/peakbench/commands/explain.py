"""Run a program once, and say of each line how long it takes, how near the peak it is, and why."""

import argparse
import importlib.util
import json
import sys
import zipfile
from pathlib import Path

from peakbench.errors import UserError

# It leaves no name in `__main__`, and imports nothing from the working folder.
_LAUNCH = (
    "(lambda sys: sys.flags.safe_path or sys.path.pop(0))(__import__('sys'));"
    "__import__('peakbench.watching.launch', fromlist='main').main()"
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s [-o FOLDER] [--gpu NAME] [--remedies] [--include PACKAGE] "
        "(SCRIPT | -m MODULE) [ARG ...]"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FOLDER",
        help="where index.html and lines.csv go (default: reports/explain/NAME)",
    )
    parser.add_argument(
        "--gpu",
        action="append",
        default=[],
        metavar="NAME",
        help="also estimate its time on this card: one that `peakbench list` shows, or the result "
        "folder of study=card",
    )
    parser.add_argument(
        "--remedies",
        action="store_true",
        help="also try rewrites of the hot lines, and put those that are right and faster in "
        "faster.patch",
    )
    parser.add_argument(
        "--include",
        action="append",
        default=[],
        metavar="PACKAGE",
        help="also list the lines of this installed package",
    )
    parser.add_argument("-m", nargs=argparse.REMAINDER, help="run a module, as `python -m` does")
    parser.add_argument(
        "words", nargs=argparse.REMAINDER, metavar="SCRIPT", help="the program and its arguments"
    )


def main(arguments: argparse.Namespace) -> int:
    """This process becomes the program, so that signals and the exit status are its own."""
    from peakbench.estimating.cards import cards
    from peakbench.explaining.folder import check_folder
    from peakbench.hardware.processes import become

    is_module, words = arguments.m is not None, [*(arguments.m or ()), *arguments.words]
    if words[:1] == ["--"]:
        del words[0]
    if not words:
        raise UserError("name a program, as in `peakbench explain simulate.py` or `-m package`.")
    script = Path(words[0])
    is_packed = script.is_dir() or script.suffix == ".pyc" or zipfile.is_zipfile(script)
    if not is_module and (is_packed or words[0] == "-"):
        raise UserError(f"{words[0]} is not a file of Python source. Name one, or use -m.")
    for name in arguments.include:
        if not name[:1].isidentifier() or not importlib.util.find_spec(name.partition(".")[0]):
            raise UserError(f"--include: no package named {name!r} is installed.")
    folder = arguments.output or Path("reports/explain", words[0] if is_module else script.stem)
    check_folder(folder, arguments.remedies)
    options = {"module": is_module, "include": arguments.include, "output": str(folder)}
    options["remedies"] = arguments.remedies
    options["gpu"] = [card.sheet.name for card in cards(arguments.gpu)]
    become([sys.executable, "-c", _LAUNCH, json.dumps(options), *words])
