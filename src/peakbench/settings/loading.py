"""Layers the defaults, a study, the user's files and the command line into checked settings."""

import os
from collections import ChainMap
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from peakbench.errors import UserError, unknown_name
from peakbench.model.series import Method
from peakbench.settings.keys import KEYS, PART_KEYS, parse_layer, refuse_unknown_keys
from peakbench.settings.machines import Machine, with_gpus
from peakbench.settings.parts import MatrixPart, as_named, layered_parts
from peakbench.settings.sources import read_config, read_words

MAX_REPEATS = 100
FOLDER_CONFIG = Path("peakbench.yaml")
_NARROWING = {"parts", "workloads", "libraries", "variants", "precisions", "sizes", "gpu"}


@dataclass(frozen=True)
class Settings:
    run: str
    question: str
    gpus: tuple[int, ...]
    machines: tuple[Machine, ...]
    parts: tuple[MatrixPart, ...]
    repeats: int
    method: Method
    retry: bool
    plugins: tuple[str, ...]
    given: dict[str, Any]
    """What the user gave, as text."""
    chosen: dict[str, Any]
    """The same, parsed."""
    required: dict[str, Any]
    """The part of it that no later file or word has narrowed. Each name in it must match a case."""
    force: bool = False
    submit: bool = False
    wait: float | None = None
    """The seconds that a job may spend in the queue, if they are set."""
    estimate: tuple[str, ...] = ()


def workflow_folder() -> Path:
    """Where the Snakefile and config/ are: inside an installed wheel, or the checkout."""
    package = Path(__file__).parents[1].resolve()
    return package / "bundled" if (package / "bundled").is_dir() else package.parents[1]


def studies(config: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted((config / "studies").glob("*.yaml"))}


def load_settings(config: Path, files: Iterable[Path], words: Iterable[str]) -> Settings:
    """`config` is the workflow's config folder; `files` and then `words` override it."""
    return _layered(config, [*map(_with_files_beside, files), read_words(words)])


def reads_folder_config(files: list[Path]) -> bool:
    return not files and FOLDER_CONFIG.is_file()


def load_settings_here(
    config: Path, files: list[Path], words: Iterable[str], base: dict[str, Any] | None = None
) -> Settings:
    """As `load_settings`, over `base`, or over the working folder's config if none is given."""
    if base or not reads_folder_config(files):
        return _layered(config, [base or {}, *map(_with_files_beside, files), read_words(words)])
    given, typed = _with_files_beside(FOLDER_CONFIG), read_words(words)
    if "study" in parse_layer(typed):
        # A file that nobody named must not turn the study that was named into something else.
        kept = KEYS.keys() - {*PART_KEYS, "parts", "run", "question"}
        refuse_unknown_keys(parse_layer(given))
        given = {key: value for key, value in given.items() if key.strip().lower() in kept}
    return _layered(config, [given, typed])


def _layered(config: Path, texts: list[dict[str, Any]]) -> Settings:
    user = [parse_layer(given) for given in texts]
    chosen = _merged(user)
    last = max((n for n, layer in enumerate(user) if layer.keys() & _NARROWING), default=0)
    refuse_unknown_keys(chosen)
    shipped = [parse_layer(read_config(config / "config.yaml"))]
    if study := chosen.get("study"):
        if study not in studies(config):
            raise unknown_name("study", study, studies(config))
        shipped.append({"run": study} | parse_layer(read_config(studies(config)[study])))
    described = parse_layer(read_config(config / "machines.yaml"))
    merged = {key: value for layer in (*shipped, *user) for key, value in layer.items()}
    given = {k.strip().lower(): v for each in texts for k, v in each.items()}
    given |= {"question": chosen["question"]} if "question" in chosen else {}
    if merged["repeats"] > MAX_REPEATS:
        raise UserError(f"repeats: at most {MAX_REPEATS}.")
    if merged["sustain"] and merged["cache"] == "cold":
        raise UserError("sustain runs calls back to back, so it cannot have cache=cold.")
    machines = _machines([described, *shipped, *user], merged.get("machines") or ["local"])
    return Settings(
        run=merged["run"],
        question=merged.get("question", ""),
        gpus=merged["gpu"],
        machines=tuple(with_gpus(each, merged["gpu"], "gpu" in chosen) for each in machines),
        parts=layered_parts([*shipped, *map(as_named, user)]),
        repeats=merged["repeats"],
        method=Method(**{each.name: merged[each.name] for each in fields(Method)}),
        retry=merged["retry"],
        plugins=merged.get("plugins", ()),
        given=given,
        chosen=chosen,
        required=_merged(user[last:]),
        force=merged.get("force", False),
        wait=merged.get("wait"),
        estimate=merged.get("estimate", ()),
        submit=merged.get("submit", False),
    )


def _merged(layers: list[dict[str, Any]]) -> dict[str, Any]:
    merged = {key: value for layer in layers for key, value in layer.items()}
    if named := [layer["parameters"] for layer in layers if "parameters" in layer]:
        merged["parameters"] = dict(ChainMap(*reversed(named)))
    return merged


def _machines(layers: list[dict[str, Any]], names: Iterable[str]) -> tuple[Machine, ...]:
    described = {
        name: machine
        for layer in layers
        for name, machine in layer.get("machines", {}).items()
        if machine is not None
    }
    return tuple(described.get(name, Machine(name)) for name in names)


def _with_files_beside(path: Path) -> dict[str, Any]:
    """A config's plug-ins and inputs are looked for in the working folder, then beside it."""

    def found(names: Any) -> Any:
        if not isinstance(names, str):
            return [found(name) for name in names] if isinstance(names, list) else names
        listed = [os.path.expanduser(name.strip()) for name in names.split(",") if name.strip()]
        return ",".join(
            name if os.path.exists(name) else str(path.parent / name) for name in listed
        )

    def located(keys: dict[str, Any]) -> dict[str, Any]:
        readers: dict[str, Any] = {
            "inputs": found,
            "parameters": located,
            "parts": lambda v: [*map(located, v)],
        }
        return {
            key: value and readers.get(key.strip().lower(), lambda same: same)(value)
            for key, value in keys.items()
        }

    given = read_config(path)
    try:
        plugins = parse_layer(given).get("plugins")
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    given = located(given)
    if plugins:
        given = {key: value for key, value in given.items() if key.strip().lower() != "plugins"}
        given["plugins"] = [
            str(path.parent / name) if not Path(name).exists() else name for name in plugins
        ]
    return given
