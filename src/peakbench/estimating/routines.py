"""The steps of operations that CuPy hands to a library: reductions, products, FFTs and so on."""

import math
from dataclasses import replace

from peakbench.estimating.profile import fft_shape
from peakbench.estimating.step import (
    ROUGH,
    CardStep,
    has_complex,
    is_dense,
    one_pass,
    option_of,
    step_like,
    step_over,
)
from peakbench.watching.operands import Operand
from peakbench.watching.operations import ArrayWork, fft_axes

# The entry, how many of it, and its FLOPs over the cube of the order.
_LINALG = {
    **dict.fromkeys(("solve", "det", "slogdet", "lu_factor"), ("solve", 1, 2 / 3)),
    **dict.fromkeys(("svd", "pinv", "lstsq"), ("svd", 1, 8)),
    **{"inv": ("inv", 1, 2), "cholesky": ("cholesky", 1, 1 / 3), "qr": ("qr", 1, 8 / 3)},
    **{"eigh": ("eigh", 1, 4), "eigvalsh": ("eigh", 0.7, 2)},
}
_SEGMENTED = ("sum", "mean", "average", "prod", "max", "min", "norm", "add.reduce")
# An FFT of up to so many bits of length takes one pass over memory.
_BITS_A_PASS = 13


def reduction(work: ArrayWork) -> list[CardStep]:
    name, array = work.name, work.reads[0]
    axis = option_of(work, 2 if name == "norm" else 1, "axis")
    if name.startswith("cum") or name.endswith(".accumulate"):
        is_flat = axis is None or array.size == max(array.shape)
        return [step_like(work, "cumsum" if is_flat else "cumsum_rows")]
    outputs = sum(each.size for each in work.writes) or 1
    if outputs == 1 and is_dense(array) and name in ("var", "std", "norm"):
        return [step_like(work, "norm" if name == "norm" else "var", array.size)]
    if outputs == 1:
        step = step_like(work, "sum" if is_dense(array) else "sum_slices", array.size)
    elif _runs_along(array, axis if type(axis) is tuple else (axis or 0,)):
        entry = "sum_rows" if is_dense(array) and name in _SEGMENTED else "sum_row_slices"
        step = step_like(work, entry, shape=(outputs, array.size / outputs), doubt=1.2)
    else:
        step = step_like(work, "sum_columns", shape=(array.size / outputs, outputs), doubt=1.2)
    on_result = one_pass(2 * outputs * array.item_bytes)
    if name in ("var", "std"):
        return [step.times(2), on_result.times(3)]
    if name == "norm":
        return [one_pass(2 * array.bytes).times(2), step, on_result]
    return [step, on_result] if name in ("mean", "average") else [step]


def _runs_along(array: Operand, axes: tuple[int, ...]) -> bool:
    """Whether neighbours in memory lie along one of the axes."""
    long = (axis for axis, extent in enumerate(array.shape) if extent > 1)
    nearest = min(long, key=lambda axis: abs(array.strides[axis]), default=0)
    return nearest in axes or nearest - len(array.shape) in axes


def product(work: ArrayWork) -> list[CardStep] | None:
    if len(work.reads) != 2 or not (extents := _extents(work)):
        return None
    (m, n, k, batch), (a, b) = extents, work.reads
    products = 4 if has_complex(a, b) else 1
    if batch > 1 and m * n == 1:
        step = step_like(work, "einsum", shape=(batch, k), doubt=1.5)
    elif batch > 1 or min(m, n) > 1:
        step = step_like(work, "gemm", shape=(m, n, k * products, batch), doubt=1.2)
        if batch > 1 and a.shape[:-2] != b.shape[:-2]:
            step = replace(step, host="stacked", doubt=ROUGH)
    elif m * n == 1:
        step = step_like(work, "inner", k)
    elif _runs_along(a, (-1,)) if m > 1 else _runs_along(b, (0,)):
        step = step_like(work, "matvec", shape=(m * n, k))
    else:
        step = step_like(work, "vecmat", shape=(k, m * n))
    if work.name in ("einsum", "dot") and step.host != "inner":
        step = replace(step, host=work.name)
    copies = [
        step_over("store_slices", x.size, bytes=2 * x.bytes) for x in (a, b) if not is_dense(x)
    ]
    # A product of integers has no FLOPs, and a far slower kernel.
    return [*copies, step] if work.flops else None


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


def fft(work: ArrayWork) -> list[CardStep]:
    source, entry = work.reads[0], work.name.rstrip("2n")
    signal = source if entry == "rfft" else work.writes[0]
    axes = fft_axes(work.name, len(signal.shape), work.given, dict(work.keywords))
    lengths = tuple(signal.shape[axis] for axis in axes)
    # An inverse also scales its result, and `irfft` first copies its input.
    passes = sum(math.ceil(math.log2(each) / _BITS_A_PASS) for each in lengths)
    passes += {"ifft": 1, "irfft": 2}.get(entry, 0)
    shape = fft_shape(lengths, signal.size / math.prod(lengths))
    step = step_like(work, entry, shape=shape, bytes=passes * work.bytes, doubt=1.2)
    is_along = _runs_along(source, axes)
    if is_along and is_dense(source) and (has_complex(source) or entry == "rfft"):
        return [step]
    return [step_like(work, "scalar" if is_along else "transposed", source.size, flops=0), step]


def linalg(work: ArrayWork) -> list[CardStep] | None:
    matrix = work.reads[0]
    if work.name == "cov":
        order = math.isqrt(work.writes[0].size)
        shape, flops = (order, order, matrix.size / order, 1), 2.0 * order * matrix.size
        centring = replace(one_pass(2 * matrix.bytes), count=6, doubt=ROUGH)
        return [centring, step_like(work, "gemm", shape=shape, flops=flops)]
    if work.name not in _LINALG:
        return None
    (entry, count, cubes), (rows, columns) = _LINALG[work.name], matrix.shape[-2:]
    order, batch = min(rows, columns), matrix.size // (rows * columns)
    flops = work.flops or cubes * matrix.size * order
    if batch > 1 and order <= 32:
        return [step_like(work, "inv_stack", matrix.size * order / 4, flops=flops, doubt=2 * ROUGH)]
    is_alike = entry == work.name and matrix.size == order**2 and matrix.dtype == "float64"
    side = order * (max(rows, columns) / order) ** 0.25
    step = step_like(work, entry, shape=(side, side), bytes=work.bytes / batch, flops=flops / batch)
    return [replace(step, count=count * batch, doubt=1.2 if is_alike else ROUGH)]


def sort(work: ArrayWork) -> list[CardStep]:
    name, array = work.name, work.reads[0]
    if name in ("histogram", "bincount", "nonzero"):
        return [step_like(work, "mask" if name == "nonzero" else name, array.size, doubt=ROUGH)]
    is_flat = len(array.shape) < 2 or name == "unique" or (name == "median" and not work.writes)
    step = step_like(work, "sort" if is_flat else "sort_rows", array.size)
    if name == "sort":
        return [step]
    rest = step_over("mask", array.size) if name == "unique" else one_pass(2 * array.bytes)
    return [replace(step, doubt=ROUGH), rest]


def random(work: ArrayWork) -> list[CardStep]:
    if work.name == "permutation":
        return [step_like(work, "random"), step_like(work, "sort", doubt=ROUGH)]
    if work.name in ("rand", "random", "random_sample"):
        return [step_like(work, "random")]
    is_normal = "normal" in work.name or work.name.startswith("randn")
    flops = 2 * 30 * sum(each.size for each in work.writes)
    return [step_like(work, "normal", flops=flops, doubt=1.2 if is_normal else ROUGH)]
