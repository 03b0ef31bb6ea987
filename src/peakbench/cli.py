"""The `peakbench` command."""

import argparse
import io
import signal
import sys

from peakbench.commands import (
    compare,
    explain,
    init,
    listing,
    publish,
    race,
    repeat,
    replay,
    report,
    run,
)
from peakbench.errors import exit_on_user_error
from peakbench.version import __version__

_COMMANDS = {
    "init": init,
    "run": run,
    "list": listing,
    "report": report,
    "compare": compare,
    "race": race,
    "explain": explain,
    "publish": publish,
    "repeat": repeat,
    "replay": replay,
}


def main(argv: list[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    # A redirected output on Windows has a code page that lacks most characters.
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = argparse.ArgumentParser(
        prog="peakbench", description="Verified CPU and GPU benchmarks, against peak."
    )
    parser.add_argument("--version", action="version", version=f"peakbench {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in _COMMANDS.items():
        module.configure(commands.add_parser(name, help=module.__doc__, description=module.__doc__))
    with exit_on_user_error():
        # What follows `run` is partly Snakemake's, and its order matters.
        if words[:1] == ["run"] and not {"-h", "--help"} & set(words):
            return run.main(argparse.Namespace(words=words[1:]))
        if words[:1] == ["repeat"]:
            arguments, rest = parser.parse_known_args(words)
            arguments.words = rest
        elif words[:1] == ["race"]:  # Settings may follow its options.
            arguments, rest = parser.parse_known_args(words)
            arguments.words += rest
        else:
            arguments = parser.parse_args(words)
        try:
            return _COMMANDS[arguments.command].main(arguments)
        except KeyboardInterrupt:
            return 128 + signal.SIGINT
