"""Runs `pytest --race REF`. This process runs no test: each side's own pytest does."""

import argparse
import signal
import sys
from collections.abc import Callable
from pathlib import Path

import pytest

from peakbench.analysis.units import counted
from peakbench.commands import race as command
from peakbench.commands.compare import exit_status, parse_threshold, show
from peakbench.comparing.terminal import render_text
from peakbench.errors import UserError, exit_on_user_error
from peakbench.hardware.system import require_system
from peakbench.pairing.suite.plan import plan_suite
from peakbench.pairing.suite.race import SuiteRace
from peakbench.timing.verdict import THRESHOLD
from pytest_peakbench import OPTIONS

_TIMEOUT_S = 300.0
# These plugins would trace the timed code, move it to other processes, or time a stopped side.
_SWITCHED_OFF = {"pytest_cov": "--no-cov", "xdist": "-n0", "pytest_timeout": "--timeout=0"}


def main(config: pytest.Config) -> int:
    with exit_on_user_error():
        require_system("`pytest --race`", "Linux", "macOS")
        try:
            return _race(config)
        except KeyboardInterrupt:
            return 128 + signal.SIGINT


def _race(config: pytest.Config) -> int:
    def number(name: str, parse: Callable[[str], float], default: float) -> float:
        try:
            return default if (text := config.getoption(name)) is None else parse(text)
        except argparse.ArgumentTypeError as error:
            raise UserError(f"{name}: {error}") from None

    threshold = number("--race-threshold", parse_threshold, THRESHOLD)
    seconds = number("--race-seconds", command.parse_seconds, 0.0)
    timeout = number("--race-timeout", command.parse_seconds, _TIMEOUT_S)
    option = config.option
    outputs = [Path(name) if name else None for name in (option.race_csv, option.race_markdown)]
    command.check_outputs(*outputs)
    with command.scratch_folder() as scratch:
        suite = plan_suite(option.race, _words(config), scratch, timeout)
        print(f"Racing {counted(len(suite.tests), 'test')}.", file=sys.stderr)
        race = SuiteRace(suite, threshold)
        comparison = race.run(seconds, command.progress(len(suite.tests)))
    show(render_text(comparison, everything=True))
    command.write_outputs(comparison, *outputs)
    failure = comparison.failure(option.race_allow_untimed, option.race_strict, "--race-")
    if option.race_strict and race.differing:
        failure = failure or "a test returns another value"
    return exit_status(failure)


def _words(config: pytest.Config) -> list[str]:
    """For each side. Ours are left out, as pytest may take their values for paths of tests."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for name, details in OPTIONS.items():
        parser.add_argument(name, **details)
    words = parser.parse_known_args(list(map(str, config.invocation_params.args)))[1]
    plugins = (getattr(each, "__name__", "") for each in config.pluginmanager.get_plugins())
    loaded = {name.partition(".")[0] for name in plugins}
    return [*words, *(word for name, word in _SWITCHED_OFF.items() if name in loaded)]
