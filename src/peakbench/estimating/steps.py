"""Says which of a profile's calls CuPy would make for an array operation."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

from peakbench.estimating.profile import TRANSFORMS, Shape, fft_shape
from peakbench.watching.operands import Operand, arrays_of, elements_in
from peakbench.watching.operations import ArrayWork, fft_axes

# The entry that stands for a function, and about how many arithmetic instructions it takes for
# an element. That sets its time on a card with few fp64 units.
_FUNCTIONS = {
    **dict.fromkeys(("divide", "reciprocal", "sqrt", "rsqrt"), ("divide", 8)),
    **dict.fromkeys(("hypot", "remainder", "floor_divide"), ("hypot", 16)),
    **dict.fromkeys(("exp", "expm1", "tanh", "sinh", "cosh", "sigmoid"), ("exp", 18)),
    **dict.fromkeys(("sin", "cos"), ("sin", 16)),
    "power": ("power", 90),
}
_OTHER_FUNCTION = ("sin", 35)
_OWN_ENTRY = {name: name for name in ("where", "clip", "outer", "diff", "interp", "roll", "pad")}
_OWN_ENTRY |= {name: name for name in ("concatenate", "stack", "repeat", "triu")}
_OWN_ENTRY |= {"hstack": "concatenate", "vstack": "concatenate", "tile": "repeat", "tril": "triu"}
_OWN_ENTRY |= {"fftshift": "roll", "ifftshift": "roll", "meshgrid": "stack"}
# The entry, how many of it, and its FLOPs over the cube of the order.
_LINALG = {
    **dict.fromkeys(("solve", "det", "slogdet", "lu_factor"), ("solve", 1, 2 / 3)),
    **dict.fromkeys(("svd", "pinv", "lstsq"), ("svd", 1, 8)),
    **{"inv": ("inv", 1, 2), "cholesky": ("cholesky", 1, 1 / 3), "qr": ("qr", 1, 8 / 3)},
    **{"eigh": ("eigh", 1, 4), "eigvalsh": ("eigh", 0.7, 2)},
}
_SEGMENTED = ("sum", "mean", "average", "prod", "max", "min", "norm", "add.reduce")
_SECTOR_BYTES, _CACHED_BYTES = 32, 2**20
ROUGH = 2.0
"""The doubt of a step whose entry is only akin to it."""


@dataclass(frozen=True)
class Step:
    """One call of CuPy's."""

    host: str
    """The entry whose launch it is like."""
    kernels: tuple[str, ...] = ()
    """The entries whose work it is like. It takes as long as the slowest."""
    shape: Shape = (1, 1)
    is_single: bool = False
    bytes: float = 0
    flops: float = 0
    count: float = 1
    doubt: float = 1
    """By what factor it may be off, beyond what any step may."""

    def times(self, count: float) -> Self:
        return replace(self, count=self.count * count)

    def resized(self, factor: float) -> Self:
        """With arrays of so many times the elements."""
        if not self.kernels:
            return self
        side, shape, flops = math.sqrt(factor), self.shape, self.flops * factor
        if self.kernels[0] in TRANSFORMS:
            shape = (shape[0] * factor, *shape[1:])
        else:
            shape = (*(each * side for each in shape[:3]), *shape[3:])
            flops *= side if self.kernels[0] in ("gemm", *_LINALG) else 1
        return replace(self, shape=shape, bytes=self.bytes * factor, flops=flops)


def steps_of(work: ArrayWork) -> list[Step] | None:
    """None if there is no model of it. Plain Python has no steps."""
    steps = _FAMILIES.get(work.family, lambda _: None)(work)
    if steps is None or work.kind not in ("index", "store", "store_update"):
        return steps
    # Python must fetch a slice's ends from the card. An index that is there needs a gather.
    key = work.given[1] if type(work.given[1]) is tuple else (work.given[1],)
    fetched = sum(elements_in(each) for each in key if type(each) is slice)
    views = 0 if work.family == "gather" else 1 + (work.kind == "store_update")
    host = "view" if any(type(each) is slice for each in key) else "element"
    if elements_in(key) > fetched:
        host = "take"
    return [*steps, Step(host, count=views), Step("wait", count=fetched)]


def transfer(direction: str, size: float) -> Step:
    return _over(direction, size / 8, bytes=size)


def one_pass(size: float) -> Step:
    return _over("scalar", size / 16, bytes=size)


def _over(call: str, elements: float, **fields: Any) -> Step:
    side = math.sqrt(max(1, elements))
    return Step(**{"host": call, "kernels": (call,), "shape": (side, side)} | fields)


def _like(work: ArrayWork, call: str, elements: float = 0, **fields: Any) -> Step:
    """A step with the work's type and bytes, and by default as many elements as it writes."""
    elements = elements or sum(each.size for each in work.writes)
    known = {"is_single": _is_single(work), "bytes": work.bytes, "flops": work.flops}
    return _over(call, elements, **known | fields)


def _is_single(work: ArrayWork) -> bool:
    inexact = [each for each in work.arrays if "float" in each.dtype or _is_complex(each)]
    return all(each.item_bytes <= 4 or each.dtype == "complex64" for each in inexact or work.arrays)


def _is_complex(array: Operand) -> bool:
    return "complex" in array.dtype


def _strides(array: Operand, shape: tuple[int, ...]) -> list[int]:
    """Along the axes of `shape` that are longer than 1, and 0 where it is broadcast."""
    own = [stride if n > 1 else 0 for n, stride in zip(array.shape, array.strides, strict=True)]
    padded = ([0] * len(shape) + own)[len(own) :]
    return [stride for n, stride in zip(shape, padded, strict=True) if n > 1]


def _dimensions(arrays: list[Operand], shape: tuple[int, ...]) -> int:
    """The axes that are left when those which all the arrays run through are joined."""
    extents, strides = [n for n in shape if n > 1], [_strides(each, shape) for each in arrays]
    joints = range(1, len(extents))
    return 1 + min(
        sum(any(each[n - 1] != each[n] * extents[n] for each in strides) for n in joints),
        sum(any(each[n] != each[n - 1] * extents[n - 1] for each in strides) for n in joints),
    )


def _is_dense(array: Operand) -> bool:
    return _dimensions([array], array.shape) == 1 and min(array.step(0), array.step(-1)) == 1


def _layout(work: ArrayWork) -> tuple[str, float]:
    """The entry for an elementwise kernel on these arrays, and the bytes that it touches."""
    arrays = [each for each in (*set(work.reads), *work.writes) if each.size > 1]
    shape = work.writes[0].shape if work.writes else ()
    whole = [each for each in arrays if each.shape == shape]
    touched = sum(
        each.bytes * max(1, min(each.step(0), each.step(-1), _SECTOR_BYTES / each.item_bytes))
        for each in arrays
    )
    if (dimensions := _dimensions(arrays, shape)) == 1:
        return "add" if len(arrays) > 2 else "scalar", touched
    if len({each.step(0) < each.step(-1) for each in whole}) > 1:
        return "transposed", touched
    if dimensions > 2:
        return "slices_3d", touched
    if len(whole) < len(arrays):
        return "broadcast", touched
    return "slices" if len(arrays) > 2 else "store_slices", touched


def _elementwise(work: ArrayWork) -> list[Step] | None:
    name, (layout, touched) = work.name, _layout(work)
    if name == "where" and len(work.given) == 1:
        return [_like(work, "mask", work.reads[0].size)]
    is_complex = any(map(_is_complex, work.reads + work.writes))
    step = _like(work, layout, bytes=touched, host=_launch(work, layout))
    elements = math.prod(step.shape)
    if name == "absolute" and is_complex:
        name = "hypot"
    if name in _FUNCTIONS or work.family == "function":
        entry, instructions = _FUNCTIONS.get(name, _OTHER_FUNCTION)
        flops = 2 * instructions * elements * (3 if is_complex else 1)
        is_known = name in _FUNCTIONS and not is_complex
        step = replace(step, kernels=(layout, entry), flops=flops, doubt=1 if is_known else 1.5)
    elif touched <= 12 * elements:  # As with masks, whose kernels are those of float32.
        step = replace(step, is_single=True)
    if entry := _OWN_ENTRY.get(name.rpartition(".")[2], ""):
        return [replace(step, host=entry, kernels=(*step.kernels, entry))]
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


def _copy(work: ArrayWork) -> list[Step] | None:
    if not work.reads:
        if work.in_place:
            return [_like(work, "fill", bytes=_layout(work)[1])]
        return [transfer("upload", work.bytes)]
    if entry := _OWN_ENTRY.get(work.name):
        joins = entry in ("concatenate", "stack")
        # The study joins or repeats its input twice.
        elements = sum(each.size for each in work.writes) / (2 if joins or entry == "repeat" else 1)
        step = _like(work, entry, elements, kernels=(entry, "scalar"))
        axes = _option(work, 2, "axis") if entry == "roll" else None
        parts = len(work.reads) / 2 if entry == "stack" else len(axes) if type(axes) is tuple else 1
        return [step, Step(entry, count=max(0, parts - 1))]
    source, target = work.reads[0], work.writes[0]
    layout, touched = _layout(
        work._replace(
            writes=(target._replace(shape=source.shape, strides=_packed(source, target)),)
        )
        if source.size == target.size and source.shape != target.shape
        else work
    )
    if (
        _is_dense(source)
        and _is_dense(target)
        and layout == "scalar"
        and source.dtype == target.dtype
    ):
        return [_like(work, "copy", host="store" if work.in_place else "copy", kernels=("copy",))]
    return [
        _like(work, layout, bytes=touched, host="store_slices" if work.in_place else "transposed")
    ]


def _packed(array: Operand, kind: Operand) -> tuple[int, ...]:
    return tuple(kind.item_bytes * math.prod(array.shape[n + 1 :]) for n in range(len(array.shape)))


def _option(work: ArrayWork, position: int, name: str) -> Any:
    return dict(work.keywords).get(name, (*work.given, None, None, None)[position])


def _reduction(work: ArrayWork) -> list[Step] | None:
    name, array = work.name, work.reads[0]
    axis = _option(work, 2 if name == "norm" else 1, "axis")
    if name.startswith("cum") or name.endswith(".accumulate"):
        is_flat = axis is None or array.size == max(array.shape, default=1)
        return [_like(work, "cumsum" if is_flat else "cumsum_rows")]
    outputs = sum(each.size for each in work.writes) or 1
    length, is_dense = array.size / outputs, _is_dense(array)
    if outputs == 1:
        entry = "sum" if is_dense else "sum_slices"
        step = _like(work, entry, array.size)
        if name in ("var", "std", "norm") and is_dense:
            return [_like(work, "norm" if name == "norm" else "var", array.size)]
    else:
        axes = axis if type(axis) is tuple else (axis or 0,)
        kept = [n for n in range(len(array.shape)) if n not in [a % len(array.shape) for a in axes]]
        steps = [
            abs(s) if n > 1 else math.inf for n, s in zip(array.shape, array.strides, strict=True)
        ]
        if steps.index(min(steps)) in kept:
            step = _like(work, "sum_columns", shape=(length, outputs))
        else:
            entry = "sum_rows" if is_dense and name in _SEGMENTED else "sum_row_slices"
            step = _like(work, entry, shape=(outputs, length))
    on_result = one_pass(2 * outputs * array.item_bytes)
    if name in ("var", "std"):
        return [replace(step, count=2), replace(on_result, count=3)]
    if name == "norm":
        return [replace(one_pass(2 * array.bytes), count=2), step, on_result]
    return [step, on_result] if name in ("mean", "average") else [step]


def _product(work: ArrayWork) -> list[Step] | None:
    if len(work.reads) != 2 or not (extents := _extents(work)):
        return None
    (m, n, k, batch), (a, b) = extents, work.reads
    flops = 2 * m * n * k * batch * (4 if _is_complex(a) or _is_complex(b) else 1)
    copies = [_over("store_slices", x.size, bytes=2 * x.bytes) for x in (a, b) if not _is_dense(x)]
    if batch > 1 and m * n == 1:
        step = _like(work, "einsum", shape=(batch, k))
    elif batch > 1 or min(m, n) > 1:
        host = "stacked" if batch > 1 and a.shape[:-2] != b.shape[:-2] else "gemm"
        count = 4 if _is_complex(a) or _is_complex(b) else 1
        step = _like(
            work,
            "gemm",
            shape=(m, n, k * count, batch),
            host=host,
            flops=flops,
            doubt=ROUGH if host == "stacked" else 1.2,
        )
    elif m * n == 1:
        step = _like(work, "inner", k)
    else:
        matrix, outputs = (a if m > 1 else b), m * n
        along_rows = (matrix.step(-1) <= matrix.step(0)) == (m > 1)
        entry, shape = ("matvec", (outputs, k)) if along_rows else ("vecmat", (k, outputs))
        step = _like(work, entry, shape=shape)
    if work.name in ("einsum", "dot") and step.host != "inner":
        step = replace(step, host=work.name)
    return [*copies, step if work.flops else replace(step, doubt=2 * ROUGH)]


def _extents(work: ArrayWork) -> tuple[float, float, float, float] | None:
    """M, N, K and the batch."""
    (a, b), made = work.reads, sum(each.size for each in work.writes) or 1
    if not (a.shape and b.shape and a.size and b.size):
        return None
    if work.name == "matmul" and max(len(a.shape), len(b.shape)) > 2:
        m, n = (1, *a.shape)[-2], b.shape[-1] if len(b.shape) > 1 else 1
        return m, n, a.shape[-1], made / (m * n)
    batch = 1.0
    if work.name == "einsum":
        text = work.given[0]
        if type(text) is not str or "." in text:
            return None
        inputs, _, output = text.replace(" ", "").partition("->")
        left, right = inputs.split(",")
        shared = (
            n
            for n, letter in zip(a.shape, left, strict=True)
            if letter in right and letter in output
        )
        batch = math.prod(shared)
    k = math.sqrt(a.size * b.size / made / batch)
    return round(a.size / k / batch), round(b.size / k / batch), k, batch


def _fft(work: ArrayWork) -> list[Step] | None:
    signal = work.reads[0] if work.name.startswith("r") else work.writes[0]
    axes = fft_axes(work.name, len(signal.shape), work.given, dict(work.keywords))
    lengths = tuple(signal.shape[axis] for axis in axes)
    entry = work.name.rstrip("2n")
    step = _like(work, entry, shape=fft_shape(lengths, signal.size / math.prod(lengths)))
    source, is_last = work.reads[0], any(axis in (-1, len(signal.shape) - 1) for axis in axes)
    if not is_last or not _is_dense(source) or not (_is_complex(source) or entry == "rfft"):
        entry = "scalar" if is_last else "transposed"
        return [_over(entry, source.size, bytes=source.bytes + work.writes[0].bytes), step]
    return [step]


def _linalg(work: ArrayWork) -> list[Step] | None:
    matrix = work.reads[0]
    if work.name == "cov" and work.writes:
        order = work.writes[0].shape[0] if work.writes[0].shape else 1
        shape, flops = (order, order, matrix.size / order, 1), 2 * order * matrix.size
        passes = replace(one_pass(2 * matrix.bytes), count=6, doubt=ROUGH)
        return [passes, _like(work, "gemm", shape=shape, flops=flops)]
    if work.name not in _LINALG or len(matrix.shape) < 2 or not matrix.size:
        return None
    (entry, count, cubes), (rows, columns) = _LINALG[work.name], matrix.shape[-2:]
    order, batch = min(rows, columns), matrix.size // (rows * columns)
    flops = (work.flops / batch) or cubes * rows * columns * order
    if batch > 1 and order <= 32:
        return [
            _like(work, "inv_stack", matrix.size * order / 4, flops=flops * batch, doubt=2 * ROUGH)
        ]
    is_same = entry == work.name and rows == columns and batch == 1 and not _is_complex(matrix)
    side = order * (max(rows, columns) / order) ** 0.25
    fields = {"bytes": work.bytes / batch, "flops": flops, "doubt": 1.2 if is_same else ROUGH}
    return [_like(work, entry, shape=(side, side), count=count * batch, **fields)]


def _gather(work: ArrayWork) -> list[Step] | None:
    array, key, *value = (*work.given, None, None)
    indices, elements = list(arrays_of([key])), sum(each.size for each in work.writes)
    if masks := [each for each in indices if each.dtype == "bool"]:
        if work.kind == "store" and type(value[0]) is not Operand:
            return [
                _like(
                    work,
                    "fill_mask",
                    masks[0].size,
                    kernels=("fill_mask", "scalar"),
                    is_single=True,
                )
            ]
        rest = one_pass(2 * elements * array.item_bytes)
        selecting = [_like(work, "mask", masks[0].size, doubt=1.5), replace(rest, host="element")]
        return selecting * 2 + [rest] if work.kind == "store_update" else selecting
    entry = "put" if work.name == "put" else "take"
    # Whole rows, or a table that stays in the cache, are read nearly as fast as slices.
    is_near = elements >= 8 * max((each.size for each in indices), default=1)
    is_near |= type(array) is Operand and array.bytes <= _CACHED_BYTES
    step = _like(work, entry, kernels=("slices_3d" if is_near else entry,), doubt=1.5)
    # Several index arrays are first combined into one.
    combining = [one_pass(2 * each.bytes) for each in indices if len(indices) > 1]
    return [*combining * 2, replace(step, count=2 if work.kind == "store_update" else 1)]


def _sort(work: ArrayWork) -> list[Step] | None:
    name, array = work.name, work.reads[0]
    if name in ("histogram", "bincount", "nonzero"):
        return [_like(work, "mask" if name == "nonzero" else name, array.size, doubt=ROUGH)]
    is_flat = len(array.shape) < 2 or name == "unique" or (name == "median" and not work.writes)
    step = _like(work, "sort" if is_flat else "sort_rows", array.size)
    if name == "sort":
        return [step]
    rest = _over("mask", array.size) if name == "unique" else one_pass(2 * array.bytes)
    return [replace(step, doubt=ROUGH), rest]


def _random(work: ArrayWork) -> list[Step] | None:
    if work.name == "permutation":
        return [_like(work, "random"), _like(work, "sort", doubt=ROUGH)]
    if work.name in ("rand", "random", "random_sample"):
        return [_like(work, "random")]
    is_normal = "normal" in work.name or work.name.startswith("randn")
    flops = 2 * 30 * sum(each.size for each in work.writes)
    return [_like(work, "normal", flops=flops, doubt=1.2 if is_normal else ROUGH)]


def _fill(work: ArrayWork) -> list[Step] | None:
    if work.name.startswith("zeros"):
        return [_like(work, "zeros")]
    if work.name in ("arange", "linspace"):
        return [_like(work, "fill", host="linspace" if work.name == "linspace" else "scalar")]
    return [Step("empty"), _like(work, "fill")]


def _allocation(work: ArrayWork) -> list[Step] | None:
    if work.name != "zeros":
        return [Step("empty")]
    size = sum(each.bytes for each in work.made)
    return [_over("zeros", size / 8, bytes=size)]


def _scalar(work: ArrayWork) -> list[Step] | None:
    """A number from an array stays on the card, as an array of its own."""
    if work.name == "item":
        return [Step("wait", count=elements_in(work.given))]
    is_numpys = work.kind == "call" and work.name != "absolute"
    return [Step("elements")] if elements_in(work.given) or is_numpys else []


def _element(work: ArrayWork) -> list[Step] | None:
    if work.kind == "store":
        return [Step("store" if elements_in(work.given[2]) else "fill")]
    return [Step("update")] if work.kind == "store_update" else []


_FAMILIES: dict[str, Callable[[ArrayWork], list[Step] | None]] = {
    "elementwise": _elementwise,
    "function": _elementwise,
    "copy": _copy,
    "reduction": _reduction,
    "product": _product,
    "fft": _fft,
    "linalg": _linalg,
    "gather": _gather,
    "sort": _sort,
    "random": _random,
    "fill": _fill,
    "allocation": _allocation,
    "scalar": _scalar,
    "element": _element,
    "view": lambda work: [] if work.kind == "index" else [Step("reshape")],
    "sparse": lambda work: [_like(work, "sparse", work.flops / 10, doubt=ROUGH)],
    "transfer": lambda work: [transfer(work.name, work.bytes)],
    "wait": lambda _: [Step("wait")],
}
