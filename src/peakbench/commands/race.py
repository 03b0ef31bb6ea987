"""Let two versions take turns, and say of each case whether NEW is faster, slower or the same."""

import argparse
import itertools
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from peakbench.commands.compare import add_gate, exit_status, show
from peakbench.commands.run import refuse_setting_as_flag
from peakbench.errors import UserError, quoted
from peakbench.hardware.system import require_system
from peakbench.settings import values

if TYPE_CHECKING:
    from peakbench.comparing.change import CaseChange
    from peakbench.comparing.comparison import Comparison


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="a folder, a git ref or a Python interpreter")
    parser.add_argument("new", metavar="NEW", help="another; `.` is this folder as it is now")
    parser.add_argument("words", nargs="*", metavar="key=value", help="settings, as for `run`")
    parser.add_argument(
        "--configfile",
        "--configfiles",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="settings for both sides, in place of each one's peakbench.yaml",
    )
    parser.add_argument("--csv", type=Path, metavar="FILE", help="write every case as CSV")
    parser.add_argument(
        "--markdown", type=Path, metavar="FILE", help="write a comment for a pull request"
    )
    parser.add_argument("--all", action="store_true", help="print every case")
    parser.add_argument("--strict", action="store_true", help="also fail on an unclear case")
    parser.add_argument(
        "--seconds", type=parse_seconds, default=15.0, help="the time for one case (default: 15)"
    )
    add_gate(parser)


def main(arguments: argparse.Namespace) -> int:
    require_system("a race between versions", "Linux", "macOS")
    from peakbench.analysis.units import counted
    from peakbench.comparing.terminal import render_text
    from peakbench.pairing.race import VersionRace
    from peakbench.pairing.versions import versions_of

    words = arguments.words
    for word, following in itertools.pairwise([*words, ""]):
        if word.startswith("-"):
            refuse_setting_as_flag(word, following)
            raise UserError(f"`peakbench race` has no option {quoted(word)}.")
    check_outputs(arguments.csv, arguments.markdown)
    with scratch_folder() as scratch:
        versions = versions_of(arguments.old, arguments.new, scratch)
        race = VersionRace(versions, words, arguments.configfile, arguments.threshold)
        cases = counted(race.cases, "case")
        print(f"Racing {cases}, for up to {arguments.seconds:g} s a case.", file=sys.stderr)
        comparison = race.run(arguments.seconds, progress(race.cases))
    show(render_text(comparison, arguments.all))
    write_outputs(comparison, arguments.csv, arguments.markdown)
    return exit_status(comparison.failure(arguments.allow_untimed, arguments.strict))


def check_outputs(csv: Path | None, markdown: Path | None) -> None:
    from peakbench.comparing.markdown import MARK
    from peakbench.storage.ownership import check_replaceable

    if markdown:
        check_replaceable(markdown, "race", MARK)
    if csv and csv.is_dir():
        raise UserError(f"the CSV cannot be written to {csv}, which is a folder.")


def write_outputs(comparison: "Comparison", csv: Path | None, markdown: Path | None) -> None:
    from peakbench.analysis.table import write_csv
    from peakbench.comparing.markdown import render_markdown
    from peakbench.storage.files import write_whole

    if csv:
        # Not through pandas, whose import would take the time of a pair of processes.
        write_csv([row.columns() for row in comparison.rows], csv)
    if markdown:
        write_whole(markdown, render_markdown(comparison))


@contextmanager
def scratch_folder() -> Iterator[Path]:
    # As an exception, so that the workers and the copies of git refs go on the way out.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    with tempfile.TemporaryDirectory(prefix="peakbench-race-") as scratch:
        yield Path(scratch)


def progress(cases: int) -> Callable[["CaseChange"], None]:
    """What prints a line for each case as it is settled."""
    from peakbench.analysis.units import printable
    from peakbench.comparing import wording

    settled = itertools.count(1)

    def tell(row: "CaseChange") -> None:
        outcome = wording.title(row.kind).lower()
        line = f"[{next(settled)}/{cases}] {wording.case_name(row)}: {outcome}"
        print(printable(line), file=sys.stderr, flush=True)

    return tell


def parse_seconds(text: str) -> float:
    try:
        return values.seconds(text)
    except UserError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
