"""What a stored file must hold, so that a damaged one is named before anything trips over it.

A shape is a type, a range, a test, `[each item]`, `{key: its value}`, `{str: each value}`, or a
tuple of a shape and None, where the value may be missing.
"""

from typing import Any

from peakbench.model.result import Case

# Far beyond any real figure, and near enough that their products and ratios stay finite.
_LEAST, _MOST = 1e-30, 1e30


def _positive(value: Any) -> bool:
    return type(value) in (int, float) and _LEAST < value < _MOST


def _amount(value: Any) -> bool:
    return value == 0 or _positive(value)


def _maybe(shape: Any, names: str) -> dict[str, Any]:
    return dict.fromkeys(names.split(), (shape, None))


_COUNT, _RATES = range(2**63), {str: _amount}
_GPU = {"name": str, "rated_tflops": ({str: _RATES}, None), "uuid": (str, None)}
_GPU |= _maybe(_amount, "cache_bytes clock_mhz power_limit_w rated_gbps rated_link_gbps")
ENVIRONMENT = {
    **dict.fromkeys(("node", "system", "python", "peakbench"), str),
    **dict.fromkeys(("packages", "variables", "builds"), dict),
    "cpu": {"model": str, "usable_cpus": _COUNT} | _maybe(_amount, "cache_bytes memory_bytes"),
    "gpu": (_GPU, None),
    "threads": (_COUNT, None),
    "code": ({str: str}, None),
}
RESULT = {
    **dict.fromkeys(("key", "reason", "note", "measured_at"), str),
    "case": {
        **dict.fromkeys(("machine", "workload", "variant", "library", "precision", "size"), str),
        "device": ("cpu", "gpu").__contains__,
        "data": ("resident", "pageable", "pinned").__contains__,
        "cache": str,
        "parameters": str,
        "threads": _COUNT,
        "gpu": (_COUNT, None),
    },
    "work": {
        **dict.fromkeys(("bytes", "elements", "passes", "tolerance"), _amount),
        **dict.fromkeys(("family", "unit", "computes"), str),
        **_maybe(_amount, "flops link_bytes largest_prime block_threads"),
        "ceiling": (str, None),
        "ordinary": int,
        "constant": [_COUNT],
    },
    **_maybe(_COUNT, "checked"),
    "repeat": _COUNT,
    "cause": (str, None),
    "error": (lambda error: type(error) in (int, float) and 0 <= error < float("inf"), None),
    "timing": dict,
}
TIMING = {
    "time_s": _positive,
    **dict.fromkeys(("noise", "setup_s"), _amount),
    "samples": lambda times: times and _amount(min(times)) and _amount(max(times)),
    **{name: [str] for name in ("flags", "throttle_reasons")},
    **_maybe(str, "stopped device_method"),
    **_maybe(_amount, "device_s enqueue_s roundtrip_s busy_cpus energy_j power_w"),
    **_maybe(_amount, "clock_mhz memory_clock_mhz temperature_c utilisation"),
}
_PEAKS = {"tflops": (_RATES, None)} | _maybe(_amount, "gbps link_gbps")
_EXPECTED = {
    "case": lambda case: isinstance(case, dict) and case.keys() <= Case.__dataclass_fields__.keys(),
    "figure": ("tflops", "gbps", "percent_flops", "percent_bandwidth", "time_s").__contains__,
    **dict.fromkeys(("value", "tolerance"), _amount),
}
_MACHINE = {"peaks": ({str: _PEAKS}, None), "expect": ([_EXPECTED], None), "node_of": (str, None)}
SELECTION = {
    **dict.fromkeys(("run", "question"), str),
    **{name: [str] for name in ("keys", "notices")},
    "given": dict,
    "machines": {str: _MACHINE},
}


def check_shape(value: Any, shape: Any, name: str) -> None:
    """Raises a ValueError that names the first value which does not fit."""
    if isinstance(shape, tuple):
        if value is not None:
            check_shape(value, shape[0], name)
    elif isinstance(shape, dict) and isinstance(value, dict):
        for key in value if str in shape else shape:
            check_shape(value.get(key), shape.get(key) or shape[str], key)
    elif isinstance(shape, list) and isinstance(value, list):
        for item in value:
            check_shape(item, shape[0], name)
    elif not _fits(value, shape):
        raise ValueError(f"`{name}` is {'missing' if value is None else 'not valid'}")


def _fits(value: Any, shape: Any) -> bool:
    if isinstance(shape, type):
        return isinstance(value, shape)
    if isinstance(shape, range):
        return type(value) is int and value in shape
    return callable(shape) and shape(value)
