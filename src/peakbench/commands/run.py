"""Measure, tabulate and write the report, in the current folder."""

import argparse
import os
import re
import sys
from itertools import pairwise, takewhile
from pathlib import Path

from peakbench.errors import UserError
from peakbench.settings.loading import load_settings_here, workflow_folder

_CONFIG_FLAGS = ("--configfile", "--configfiles")
_SETTING = re.compile(r"[^\W\d][\w-]*=")
_SETTING_AS_FLAG = re.compile(
    r"--(gpu|study|machines|workloads|libraries|variants|sizes|precisions|repeats|plugins)(=|$)"
)
# Snakemake's flags whose own values look like settings.
_TAKES_PAIRS = re.compile(r"--(resources|res|default-res\w*|set-[\w-]+|groups|group-components)")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "words",
        nargs="*",
        metavar="key=value",
        help="settings, such as workloads=fft sizes=1000x1000 gpu=none; then any Snakemake "
        "flags, such as -n, --forceall or --configfile FILE",
    )


def main(arguments: argparse.Namespace) -> int:
    command = snakemake_command(arguments.words)
    os.execv(command[0], command)


def snakemake_command(words: list[str]) -> list[str]:
    settings, flags = _split(words)
    folder = workflow_folder()
    # Snakemake reads these before the Snakefile can, and answers a bad one with a traceback.
    files = _config_files(flags)
    load_settings_here(folder / "config", files, settings)
    if sum(flag in _CONFIG_FLAGS for flag in flags) > 1:
        # Snakemake would keep only the last of these flags.
        flags += ["--configfile", *map(str, files)]
    for index, (flag, value) in enumerate(pairwise(flags), 1):
        if flag == "--profile" and not Path(value).exists() and (folder / value).is_dir():
            flags[index] = str(folder / value)
    # The user's flags come later, and so win. Snakemake would take any folder called `default`
    # in the working folder for the workflow's profile.
    ours = ["--snakefile", str(folder / "Snakefile"), "--cores", "1"]
    ours += ["--workflow-profile", str(folder / "profiles" / "default")]
    config = ["--config", *settings] if settings else []
    return [sys.executable, "-P", "-m", "snakemake", *ours, *flags, *config]


def _config_files(flags: list[str]) -> list[Path]:
    return [
        Path(name)
        for index, flag in enumerate(flags)
        if flag in _CONFIG_FLAGS
        for name in takewhile(lambda word: not word.startswith("-"), flags[index + 1 :])
    ]


def _split(words: list[str]) -> tuple[list[str], list[str]]:
    settings: list[str] = []
    flags: list[str] = []
    last_flag = ""
    for word in words:
        if word.partition("=")[0] in (*_CONFIG_FLAGS, "--profile") and "=" in word:
            flags += word.split("=", 1)
            last_flag = flags[-2]
        elif flag := _SETTING_AS_FLAG.match(word):
            raise UserError(f"a setting has no dashes: write {flag[1]}=VALUE.")
        elif word.startswith("-"):
            last_flag = word
            flags += [] if word in ("--config", "-C") else [word]
        elif not last_flag or (_SETTING.match(word) and not _TAKES_PAIRS.fullmatch(last_flag)):
            settings.append(word)
        else:
            flags.append(word)
    return settings, flags
