"""Measure, tabulate and write the report, in the current folder."""

import argparse
import atexit
import gc
import re
import runpy
import sys
import textwrap
from itertools import pairwise
from pathlib import Path

from peakbench.errors import UserError
from peakbench.hardware.system import require_system
from peakbench.settings.keys import KEYS
from peakbench.settings.loading import load_settings_here, workflow_folder
from peakbench.settings.meanings import SETTINGS
from peakbench.workflow.config import packed

_CONFIG_FLAGS = ("--configfile", "--configfiles")
_SETTING = re.compile(r"[^\W\d][\w-]*=")
# Snakemake's flags whose own values look like settings.
_TAKES_PAIRS = re.compile(r"--(resources|res|default-res\w*|set-[\w-]+|groups|group-components)")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "settings:\n" + "\n".join(
        textwrap.fill(f"  {key:<12} {meaning}", 100, subsequent_indent=" " * 15)
        for key, meaning in SETTINGS.items()
    )
    parser.add_argument(
        "words",
        nargs="*",
        metavar="key=value",
        help="settings, such as workloads=fft sizes=1000x1000 gpu=none; then any Snakemake "
        "flags, such as -n, --forceall or --configfile FILE",
    )


def main(arguments: argparse.Namespace) -> int:
    # Collecting Snakemake's many objects takes a sixth of its time, as it starts and as it ends.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # In this process, which has already imported much of what the Snakefile needs.
    sys.argv = snakemake_command(arguments.words)[3:]
    runpy.run_module("snakemake", run_name="__main__")
    return 0


def snakemake_command(words: list[str]) -> list[str]:
    require_system("the workflow", "Linux")
    settings, files, flags = _split(words)
    folder = workflow_folder()
    load_settings_here(folder / "config", files, settings)
    for index, (flag, value) in enumerate(pairwise(flags), 1):
        if flag == "--profile" and not Path(value).exists() and (folder / value).is_dir():
            flags[index] = str(folder / value)
    # The user's flags come later, and so win. Snakemake would take any folder called `default`
    # in the working folder for the workflow's profile.
    ours = ["--snakefile", str(folder / "Snakefile"), "--cores", "1"]
    ours += ["--workflow-profile", str(folder / "profiles" / "default")]
    config = ["--config", packed(files, settings)] if files or settings else []
    return [sys.executable, "-P", "-m", "snakemake", *config, *ours, *flags]


def _split(words: list[str]) -> tuple[list[str], list[Path], list[str]]:
    """Our settings, our config files, and what is Snakemake's."""
    settings: list[str] = []
    files: list[Path] = []
    flags: list[str] = []
    last_flag = ""
    words = [piece for word in words for piece in _apart(word)]
    for word, following in pairwise([*words, ""]):
        if word.startswith("-"):
            refuse_setting_as_flag(word, following)
            last_flag = word
            flags += [] if word in ("--config", "-C", *_CONFIG_FLAGS) else [word]
        elif not last_flag or (_SETTING.match(word) and not _TAKES_PAIRS.fullmatch(last_flag)):
            settings.append(word)
        elif last_flag in _CONFIG_FLAGS:
            files.append(Path(word))
        elif last_flag in ("--config", "-C"):
            settings.append(word)
        else:
            flags.append(word)
    if not files and set(_CONFIG_FLAGS) & set(words):
        raise UserError("--configfile needs the name of a file.")
    return settings, files, flags


def _apart(word: str) -> list[str]:
    flag = word.partition("=")[0]
    return word.split("=", 1) if flag in (*_CONFIG_FLAGS, "--config", "--profile") else [word]


def refuse_setting_as_flag(flag: str, following: str) -> None:
    name, _, value = flag.lstrip("-").partition("=")
    key, value = name.lower().replace("-", "_"), value or following
    # Snakemake has a --force, a --profile and a --cache of its own, which take other values.
    if key in ("force", "profile") and value.lower() not in ("true", "false"):
        return
    if key == "cache" and value.lower() not in ("warm", "cold"):
        return
    if key in KEYS:
        raise UserError(
            f"a setting has no dashes: write {key}={value if key == 'cache' else 'VALUE'}."
        )
