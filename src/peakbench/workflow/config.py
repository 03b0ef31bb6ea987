"""Turns Snakemake's `config` into settings.

Snakemake retypes and merges values: `run=007` becomes 7, and `time: 12:00:00` becomes 43200. So
where `config` is just what it made of the command line, the texts there are read instead.
"""

import json
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from peakbench.settings.loading import (
    FOLDER_CONFIG,
    Settings,
    load_settings_here,
    reads_folder_config,
    workflow_folder,
)
from peakbench.settings.sources import as_text, read_config
from peakbench.workflow.command_line import CommandLine

_PACKED = "peakbench_run"


def packed(files: list[Path], words: list[str]) -> str:
    """What `peakbench run` was given, as one word that neither Snakemake nor a shell changes."""
    return f"{_PACKED}=x{json.dumps([[*map(os.path.abspath, files)], words]).encode().hex()}"


def settings_of(config: Mapping[str, Any], asked: CommandLine) -> Settings:
    if _PACKED in config:
        (names, words), typed = json.loads(bytes.fromhex(config[_PACKED][1:])), {_PACKED}
    else:
        typed = _typed_keys(config, asked)
        names, words = (asked.files, asked.words) if typed else ([], [])
    files = [Path(os.path.relpath(name)) for name in names]
    rest = as_text({key: value for key, value in config.items() if key not in typed})
    if not rest and reads_folder_config(files):
        print(f"peakbench: reading {FOLDER_CONFIG}", file=sys.stderr)
    return load_settings_here(workflow_folder() / "config", files, words, rest)


def _typed_keys(config: Mapping[str, Any], asked: CommandLine) -> set[str]:
    """None if the command line was meant for another workflow, which uses this as a module."""
    from snakemake.utils import update_config

    typed: dict[str, Any] = {}
    try:
        for path in asked.files:
            parse = json.loads if path.suffix.lower() == ".json" else yaml.safe_load
            update_config(typed, parse(path.read_bytes()))
    except (OSError, ValueError, yaml.YAMLError):
        return set()
    for word in asked.words:
        key, _, value = word.partition("=")
        update_config(typed, {key: _retyped(value)})
    if not typed.keys() <= config.keys():
        return set()
    for path in asked.files:
        read_config(path)  # It bounds what is compared next.
    return set(typed) if all(config[key] == value for key, value in typed.items()) else set()


def _retyped(text: str) -> Any:
    for parse in (int, float, {"True": True, "False": False}.__getitem__):
        with suppress(ValueError, KeyError):
            return parse(text)
    with suppress(yaml.YAMLError):
        return yaml.load(text, yaml.BaseLoader)
    return text
