"""Build a run's exact packages again, and repeat it with its settings."""

import argparse
import os
import platform
import sys
from itertools import chain
from pathlib import Path

from peakbench.analysis.units import printable
from peakbench.commands.run import snakemake_command
from peakbench.errors import UserError, quoted
from peakbench.hardware.system import require_system
from peakbench.model.series import digest

_DRY_RUN = {"-n", "--dry-run", "--dryrun"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.allow_abbrev = False
    parser.usage = "%(prog)s DIR [--with PACKAGE] [key=value ...] [snakemake flags]"
    parser.epilog = "Further words are as for `peakbench run`. The new run is named NAME-repeat."
    parser.add_argument("folder", type=Path, metavar="DIR", help="a result folder")
    parser.add_argument(
        "--with",
        dest="replacements",
        action="append",
        default=[],
        metavar="PACKAGE",
        help="add or replace a package, such as numpy==2.3.5; may be given again",
    )


def main(arguments: argparse.Namespace) -> int:
    from peakbench.repeating.building import built_python, python_like
    from peakbench.repeating.original import Original

    require_system("the workflow", "Linux")
    _check_words(arguments.words)
    original = Original(arguments.folder)
    packages = original.packages(arguments.replacements)
    scratch = Path(".peakbench", ".settings", f"{digest(str(arguments.folder.resolve()))}.json")
    words = [f"run={original.name[:57]}-repeat", f"--configfile={original.config(scratch)}"]
    # Before the packages are installed, since it finds any mistake in the words.
    command = snakemake_command([*words, *arguments.words])
    base, warnings = python_like(original.python), list(original.warnings)
    if base is None:
        current = platform.python_version()
        warnings.append(
            f"The run used Python {original.python}, which is not on PATH: using {current}."
        )
    for warning in warnings:
        print(f"peakbench: warning: {printable(warning)}", file=sys.stderr)
    if _DRY_RUN & set(arguments.words):
        print("It would install:", *chain(*packages), flush=True)
        os.execv(command[0], command)
    python = built_python(base or sys.executable, packages)
    # These would put other packages before the environment's.
    variables = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "PYTHONHOME")}
    os.execve(python, [str(python), *command[1:]], variables)


def _check_words(words: list[str]) -> None:
    for word in words:
        key, _, value = word.partition("=")
        if key.strip().lower() == "study":
            raise UserError(
                "a repeat has its run's matrix, and takes no study. Use `peakbench run`."
            )
        if value.startswith("="):
            raise UserError(f"to replace a package, put --with before {quoted(word)}.")
