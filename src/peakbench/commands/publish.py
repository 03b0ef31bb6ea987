"""Write a static site of many runs and machines, or add or withdraw runs."""

import argparse
import sys
from pathlib import Path

from peakbench.analysis.units import counted, printable
from peakbench.commands.compare import add_threshold
from peakbench.errors import UserError
from peakbench.hardware.system import require_system


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folders", nargs="*", type=Path, metavar="DIR", help="result folders")
    parser.add_argument(
        "-o", "--out", type=Path, required=True, metavar="SITE", help="the site's folder"
    )
    parser.add_argument(
        "--anonymous",
        action="store_true",
        help="publish no host name, GPU id, path or plug-in's code, in earlier and later runs too",
    )
    parser.add_argument(
        "--withdraw",
        action="append",
        default=[],
        metavar="RUN",
        help="take a run off the site, by its name or by the id that the site shows beside it",
    )
    add_threshold(parser)
    parser.set_defaults(threshold=None)  # The site knows its last one.


def main(arguments: argparse.Namespace) -> int:
    from peakbench.publishing.site import publish

    require_system("`peakbench publish`", "Linux", "macOS")
    folders, withdraw = arguments.folders, arguments.withdraw
    if not folders and not withdraw:
        raise UserError("name the result folders to publish, or a run to --withdraw.")
    done = publish(folders, arguments.out, arguments.threshold, arguments.anonymous, withdraw)
    for problem in done.problems:
        print(f"peakbench: warning: {printable(problem)}", file=sys.stderr)
    hidden = ", without host names and GPU ids" if done.anonymous else ""
    print(f"The site has {counted(done.runs, 'run')}, {done.added} new{hidden}.")
    if done.withdrawn:
        gone = counted(done.withdrawn, "run")
        print(f"Withdrew {gone}. Publishing a run's result folder again would bring it back.")
    print(f"Site: {arguments.out / 'index.html'}")
    return 0
