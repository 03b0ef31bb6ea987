"""Reads settings from files and from `key=value` words, keeping every value as text.

YAML's and Snakemake's own typing would turn `run=007` into 7 and `gpu=False` into device 0.
"""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from peakbench.errors import UserError, quoted

MAX_CONFIG_BYTES = 256 * 1024
_MAX_DEPTH = 20
_MAX_VALUES = 100_000


class _TextLoader(yaml.BaseLoader):
    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            keys = [key.value for key, _ in node.value]
            twice = next(key for index, key in enumerate(keys) if key in keys[:index])
            raise UserError(f"the key {quoted(twice)} is given twice.")
        # An explicit key wins over one merged in with `<<`.
        merged = mapping.pop("<<", [])
        for base in merged if isinstance(merged, list) else [merged]:
            mapping = dict(base) | mapping
        return mapping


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
        structured = value.lstrip().startswith(("[", "{"))
        given[key] = _parse(value.encode(errors="replace"), as_json=False) if structured else value
    return given


def _parse(content: bytes, as_json: bool) -> Any:
    try:
        if as_json:
            data = json.loads(content, parse_int=str, parse_float=str, parse_constant=str)
        else:
            data = yaml.load(content, _TextLoader)
    except RecursionError:
        raise UserError("the settings are nested too deeply.") from None
    except (yaml.YAMLError, ValueError, TypeError) as error:
        problem = " ".join(str(error).replace('in "<byte string>",', "at").split())[:300]
        raise UserError(f"not valid {'JSON' if as_json else 'YAML'}: {problem}") from None
    return as_text(data) if data is not None else None


def as_text(value: Any) -> Any:
    """Lists and mappings of text, from values of any type."""
    return _as_text(value, 0, iter(range(_MAX_VALUES)))


def _as_text(value: Any, depth: int, allowance: Any) -> Any:
    """Also bounds the size, which YAML's aliases can blow up from a few lines."""
    if depth > _MAX_DEPTH or next(allowance, None) is None:
        raise UserError(f"the settings hold over {_MAX_VALUES} values, or are nested too deeply.")
    if isinstance(value, Mapping):
        return {str(key): _as_text(item, depth + 1, allowance) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_text(item, depth + 1, allowance) for item in value]
    return json.dumps(value) if isinstance(value, bool | None) else str(value)
