"""The steps of operations that visit each element once: arithmetic, copies, fills and gathers."""

import math
from dataclasses import replace

from peakbench.estimating.step import (
    CardStep,
    dimensions_of,
    has_complex,
    one_pass,
    option_of,
    step_like,
    transfer,
)
from peakbench.watching.operands import Operand, arrays_of, elements_in
from peakbench.watching.operations import ArrayWork

# The entry that stands for a function, and about how many fp64 instructions CUDA compiles it
# to. That sets its time on a card with few fp64 units.
_FUNCTIONS = {
    **dict.fromkeys(("divide", "reciprocal", "sqrt", "rsqrt"), ("divide", 8)),
    **dict.fromkeys(("hypot", "remainder", "floor_divide"), ("hypot", 16)),
    **dict.fromkeys(("exp", "expm1"), ("exp", 18)),
    **dict.fromkeys(("sin", "cos"), ("sin", 19)),
    "power": ("power", 100),
}
_OTHER_FUNCTION = ("sin", 35)
_OWN_ENTRY = {name: name for name in ("where", "clip", "outer", "diff", "interp", "roll", "pad")}
_OWN_ENTRY |= {name: name for name in ("concatenate", "stack", "repeat", "triu")}
_OWN_ENTRY |= {"hstack": "concatenate", "vstack": "concatenate", "tile": "repeat", "tril": "triu"}
_OWN_ENTRY |= {"fftshift": "roll", "ifftshift": "roll", "meshgrid": "stack"}
_SECTOR_BYTES, _CACHED_BYTES = 32, 2**20


def _layout(work: ArrayWork) -> CardStep:
    """An elementwise kernel on its arrays. None is quicker than `scalar` on as many elements."""
    arrays = [each for each in (*set(work.reads), *work.writes) if each.size > 1]
    shape = work.writes[0].shape if work.writes else ()
    whole = [each for each in arrays if each.shape == shape]
    touched = sum(
        each.bytes * max(1, min(each.step(0), each.step(-1), _SECTOR_BYTES / each.item_bytes))
        for each in arrays
    )
    if (dimensions := dimensions_of(arrays, shape)) == 1:
        entry = "add" if len(arrays) > 2 else "scalar"
    elif len({each.step(0) < each.step(-1) for each in whole}) > 1:
        entry = "transposed"
    elif dimensions > 2:
        entry = "slices_3d"
    elif len(whole) < len(arrays):
        entry = "broadcast"
    else:
        entry = "slices" if len(arrays) > 2 else "store_slices"
    return step_like(work, entry, kernels=(entry, "scalar"), bytes=touched)


def arithmetic(work: ArrayWork) -> list[CardStep]:
    if work.name == "where" and len(work.given) == 1:
        return [step_like(work, "mask", work.reads[0].size)]
    step, is_complex = _layout(work), has_complex(*work.arrays)
    step, elements = replace(step, host=_launch(work, step.host)), math.prod(step.shape)
    name = "hypot" if work.name == "absolute" and is_complex else work.name
    if name in _FUNCTIONS or work.family == "function":
        entry, instructions = _FUNCTIONS.get(name, _OTHER_FUNCTION)
        flops = 2 * instructions * elements * (3 if is_complex else 1)
        doubt = 1 if name in _FUNCTIONS and not is_complex else 1.5
        step = replace(step, kernels=(*step.kernels, entry), flops=flops, doubt=doubt)
    elif step.bytes <= 12 * elements:  # As with masks, whose kernels take as long as float32's.
        step = replace(step, is_single=True)
    if entry := _OWN_ENTRY.get(name.rpartition(".")[2], ""):
        step = replace(step, host=entry, kernels=(*step.kernels, entry))
    return [step]


def _launch(work: ArrayWork, layout: str) -> str:
    """A plain number as an operand costs the host more than any layout does."""
    operands = work.given[2:] if work.kind == "store_update" else work.given
    if work.name != "square" and any(type(each) in (int, float, complex) for each in operands):
        return "scalar"
    if len(work.reads) + elements_in(work.given) < 2:
        return "square"
    if layout not in ("add", "scalar"):
        return "slices"
    return "update" if work.in_place else "add"


def copy(work: ArrayWork) -> list[CardStep]:
    if not work.reads and work.in_place:
        return [replace(_layout(work), host="fill", is_single=True)]
    if not work.reads:
        return [transfer("upload", work.bytes)]
    source, target = work.reads[0], work.writes[0]
    if entry := _OWN_ENTRY.get(work.name):
        # The study joins two arrays, or repeats one twice.
        parts = 2 if entry in ("concatenate", "stack", "repeat") else 1
        step = step_like(work, entry, sum(each.size for each in work.writes) / parts)
        axes = option_of(work, 2, "axis") if entry == "roll" else None
        launches = len(axes) if type(axes) is tuple else len(work.reads) / parts
        return [step, CardStep(entry, count=max(0, launches - 1))]
    if source.size == target.size and source.shape != target.shape:
        return [replace(_layout(work._replace(writes=(source,))), bytes=work.bytes, doubt=1.5)]
    step = _layout(work)
    if step.host == "scalar" and step.bytes == 2 * target.bytes and source.dtype == target.dtype:
        return [
            step_like(
                work,
                "copy",
                work.bytes / 16,
                host="store" if work.in_place else "copy",
                is_single=False,
            )
        ]
    return [replace(step, host="store_slices" if work.in_place else "transposed")]


def fill(work: ArrayWork) -> list[CardStep]:
    if work.name.startswith("zeros"):
        return [step_like(work, "zeros")]
    host = "linspace" if work.name == "linspace" else "fill"
    return [CardStep("empty"), replace(_layout(work), host=host, is_single=True)]


def gather(work: ArrayWork) -> list[CardStep]:
    array, key, *value = work.given
    indices, elements = list(arrays_of([key])), sum(each.size for each in work.writes)
    is_update = work.kind == "store_update"
    if masks := [each for each in indices if each.dtype == "bool"]:
        if work.kind == "store" and type(value[0]) is not Operand:
            return [step_like(work, "fill_mask", masks[0].size)]
        selecting = step_like(work, "mask", masks[0].size, count=1 + is_update, doubt=1.5)
        moving = one_pass(2 * elements * array.item_bytes)
        return [selecting, moving if is_update else replace(moving, host="element")]
    entry = "put" if work.name == "put" else "take"
    # Whole rows, or a table that stays in the cache, are read nearly as fast as slices.
    is_near = elements >= 8 * max((each.size for each in indices), default=1)
    kernels = ("slices_3d" if is_near or array.bytes <= _CACHED_BYTES else entry, "scalar")
    # Several index arrays are first combined into one.
    combining = [one_pass(2 * each.bytes).times(2) for each in indices if len(indices) > 1]
    return [*combining, step_like(work, entry, kernels=kernels, count=1 + is_update, doubt=1.5)]
