"""Reads settings from files and from `key=value` words, keeping every value as text.

YAML's and Snakemake's own typing would turn `run=007` into 7 and `gpu=False` into device 0.
"""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from peakbench.errors import UserError, quoted

MAX_CONFIG_BYTES = 256 * 1024
_MAX_DEPTH = 20
_MAX_VALUES = 100_000


class _TextLoader(yaml.CBaseLoader):
    """Counts as it goes, since aliases and merge keys can blow a few lines up."""

    def __init__(self, stream: bytes) -> None:
        super().__init__(stream)
        self._budget = _Budget()

    def construct_scalar(self, node: Any) -> Any:
        return None if not node.style and node.value in ("null", "~") else node.value

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            [(twice, _)] = Counter(key.value for key, _ in node.value).most_common(1)
            raise UserError(f"the key {quoted(twice)} is given twice.")
        # An explicit key wins over one merged in with `<<`.
        merged = mapping.pop("<<", [])
        for base in merged if isinstance(merged, list) else [merged]:
            self._budget.spend(len(base) + len(mapping))
            mapping = dict(base) | mapping
        return mapping


class _Budget:
    def __init__(self) -> None:
        self._left = _MAX_VALUES

    def spend(self, values: int) -> None:
        self._left -= values
        if self._left < 0:
            raise UserError(f"the settings hold over {_MAX_VALUES} values, aliases included.")


def read_config(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_CONFIG_BYTES + 1)
        if len(content) > MAX_CONFIG_BYTES:
            raise UserError(f"a config may have at most {MAX_CONFIG_BYTES // 1024} KiB.")
        data = _parse(content, as_json=path.suffix.lower() == ".json") or {}
        if not isinstance(data, dict):
            raise UserError("a config is a mapping, with lines such as 'gpu: 0'.")
    except OSError as error:
        raise UserError(f"cannot read the config {path}: {error.strerror}.") from None
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    return data


def read_words(words: Iterable[str]) -> dict[str, Any]:
    given = {}
    for word in words:
        key, equals, value = word.partition("=")
        if not equals:
            raise UserError(f"{quoted(word)} is not key=value. Quote a value that has spaces.")
        structured = value.lstrip().startswith(("[", "{")) and key.strip().lower() != "question"
        given[key] = _parse(value.encode(errors="replace"), as_json=False) if structured else value
    return given


def _parse(content: bytes, as_json: bool) -> Any:
    try:
        if as_json:
            data = json.loads(content, parse_int=str, parse_float=str, parse_constant=str)
        else:
            _check_depth(content)
            data = yaml.load(content, _TextLoader)
    except RecursionError:
        raise UserError("the settings are nested too deeply.") from None
    except (yaml.YAMLError, ValueError, TypeError) as error:
        problem = " ".join(str(error).replace('in "<byte string>",', "at").split())[:300]
        raise UserError(f"not valid {'JSON' if as_json else 'YAML'}: {problem}") from None
    return as_text(data)


def _check_depth(content: bytes) -> None:
    """The fast loader recurses without a limit."""
    depth = 0
    for event in yaml.parse(content, yaml.CBaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > _MAX_DEPTH:
            raise RecursionError


def as_text(value: Any) -> Any:
    """Lists and mappings of text, from values of any type. None stays, and means not given."""
    budget = _Budget()

    def convert(value: Any, depth: int) -> Any:
        if depth > _MAX_DEPTH:
            raise UserError("the settings are nested too deeply.")
        # Text with commas is a list too, and long text is as costly as one.
        budget.spend(1 + (value.count(",") + len(value) // 50 if isinstance(value, str) else 0))
        if isinstance(value, Mapping):
            return {str(key): convert(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [convert(item, depth + 1) for item in value]
        return (
            None if value is None else str(value).lower() if isinstance(value, bool) else str(value)
        )

    return convert(value, 0)
