"""Every key of the settings, with what parses its value."""

from pathlib import Path
from typing import Any

from peakbench.errors import UserError, unknown_name
from peakbench.model.registry import Registry
from peakbench.settings import values
from peakbench.settings.allocation import wait_seconds
from peakbench.settings.machines import parse_machines
from peakbench.settings.parts import EVERY_WORKLOAD, Sizes
from peakbench.storage.records import encodable

MAX_PARTS = 200


def _sizes(value: Any) -> Sizes:
    by_workload = value if isinstance(value, dict) else {EVERY_WORKLOAD: value}
    return {
        name.strip().lower(): () if given == [] else values.sizes(given)
        for name, given in by_workload.items()
    }


def _part_list(value: Any) -> list[dict[str, Any]]:
    if not isinstance(value, list) or not 0 < len(value) <= MAX_PARTS:
        raise UserError(f"a list of 1 to {MAX_PARTS} mappings is needed.")
    return [_with_parameters(part, PART_KEYS, "key of a part") for part in value]


def parse_layer(given: dict[str, Any]) -> dict[str, Any]:
    return _with_parameters(given, KEYS, "setting")


def _with_parameters(given: Any, parsers: dict[str, Any], kind: str) -> dict[str, Any]:
    """Any key that is no setting is taken for a parameter, until the plug-ins are known."""
    keys = given if isinstance(given, dict) else {}
    loose = {key: value for key, value in keys.items() if key.strip().lower() not in KEYS}
    rest = {key: value for key, value in keys.items() if key not in loose} if loose else given
    parsed = values.parse_keys(rest, parsers, kind)
    if loose:
        parsed["parameters"] = parsed.get("parameters", {}) | _parameters(loose)
    return parsed


def _parameters(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise UserError("a mapping is needed, as in {block: [64, 128]}.")
    return {name.strip().lower(): given for name, given in value.items()}


def named_parameters(chosen: dict[str, Any]) -> dict[str, Any]:
    """Those that the user gave, in any part too."""
    layers = (*chosen.get("parts", ()), chosen)
    return {name: value for each in layers for name, value in each.get("parameters", {}).items()}


def refuse_unknown_keys(chosen: dict[str, Any]) -> None:
    if named := named_parameters(chosen):
        known = Registry(chosen.get("plugins", ())).parameter_names()
        for name in named:
            if name not in known:
                raise unknown_name("setting", name, (*KEYS, *known))


PART_KEYS: dict[str, Any] = {
    "workloads": values.names,
    "libraries": values.names,
    "variants": values.names,
    "sizes": _sizes,
    "large_sizes": _sizes,
    "precisions": values.precisions,
    "threads": values.threads,
    "parameters": _parameters,
}
KEYS = PART_KEYS | {
    "gpu": values.gpus,
    "run": values.folder_name,
    "study": lambda value: values.text(value).lower(),
    "question": lambda value: encodable(values.text(value)),
    "machines": parse_machines,
    "parts": _part_list,
    "estimate": values.cards,
    "repeats": values.count,
    "timeout": values.seconds,
    "budget": values.seconds,
    "patience": values.seconds,
    "wait": wait_seconds,
    "sustain": values.duration,
    "cache": values.cache_state,
    **dict.fromkeys(("energy", "evidence", "profile", "retry", "force", "submit"), values.switch),
    "plugins": lambda value: () if value == [] else values.items(value, _expanded),
}


def _expanded(path: str) -> str:
    return str(Path(path).expanduser())
