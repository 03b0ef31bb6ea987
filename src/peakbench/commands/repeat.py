"""Build a run's exact packages again, and repeat it with its settings."""

import argparse
import os
import platform
import shutil
import sys
from pathlib import Path

from peakbench.commands.run import snakemake_command
from peakbench.model.series import digest
from peakbench.reporting.units import printable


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
    from peakbench.repeating.building import built_python
    from peakbench.repeating.original import Original

    original = Original(arguments.folder)
    packages = original.packages(arguments.replacements)
    scratch = Path(".peakbench", ".settings", f"{digest(str(arguments.folder.resolve()))}.json")
    words = [f"run={original.name[:57]}-repeat", f"--configfile={original.config(scratch)}"]
    # Before the packages are installed, since it finds any slip in the words.
    _, *command = snakemake_command([*words, *arguments.words])
    base, warnings = _python_like(original.python)
    for warning in (*original.warnings, *warnings):
        print(f"peakbench: warning: {printable(warning)}", file=sys.stderr)
    python = built_python(base, packages)
    # These would put other packages before the environment's.
    variables = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "PYTHONHOME")}
    os.execve(python, [str(python), *command], variables)


def _python_like(version: str) -> tuple[str, list[str]]:
    major, minor = version.split(".")[:2]
    if (major, minor) == platform.python_version_tuple()[:2]:
        return sys.executable, []
    if found := shutil.which(f"python{int(major)}.{int(minor)}"):
        return found, []
    warning = (
        f"The run used Python {version}, which is not on PATH: using {platform.python_version()}."
    )
    return sys.executable, [warning]
