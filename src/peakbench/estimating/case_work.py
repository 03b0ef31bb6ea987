"""The array operations that stand for a built-in case, worked out from its row alone."""

import math
import tomllib
from functools import cache

import numpy as np

from peakbench.analysis.names import BUILT_IN
from peakbench.analysis.rows import Row
from peakbench.model.parameters import texts_in
from peakbench.model.precision import PRECISIONS
from peakbench.watching.operands import Operand
from peakbench.watching.operations import ArrayWork, work_of

TRY_ESTIMATE = "To estimate these cases on GPUs that you lack, add estimate=h200,a100 to the run."
Counted = list[tuple[ArrayWork, float]]


@cache
def operation_names() -> dict[str, list[str]]:
    """By workload."""
    return tomllib.loads((BUILT_IN / "operations.toml").read_text(encoding="utf-8"))


def has_estimate(row: Row) -> bool:
    """A card's profile has warm caches, and arithmetic in full precision."""
    precision = PRECISIONS.get(row.precision)
    is_full = precision is not None and (precision.peak or precision.name) == precision.full
    is_plain = row.cache == "warm" and not row.ceiling and not row.computes
    return row.workload in operation_names() and is_full and is_plain


def is_one_kernel(row: Row) -> bool:
    return operation_names()[row.workload] == ["pass"]


def operations_of(row: Row) -> Counted:
    if is_one_kernel(row):
        half, flops = (_bytes(row, row.bytes / 2),), (row.flops or 0) / row.passes
        return [(ArrayWork("copy", "copy", half, half, flops, in_place=True), row.passes)]
    return [(_operation(row, name), 1) for name in operation_names()[row.workload]]


def transfers_of(row: Row) -> Counted:
    """Both ways count as uploads: a run reuses host arrays, which a profile's download makes."""
    return [(ArrayWork("upload", "transfer", writes=(_bytes(row, row.bytes / 2),)), 2)]


def _operation(row: Row, name: str) -> ArrayWork:
    batch, options = (row.extent.batch,) if row.extent.batch else (), {}
    if name == "matmul":
        m, n, k = (row.extent.shape * 3)[:3]
        dtype = PRECISIONS[row.precision].dtype
        *given, result = (_array((*batch, *each), dtype) for each in ((m, k), (k, n), (m, n)))
    else:
        signal, spectrum, options["axes"] = _transformed(row, batch)
        if name == "multiply":
            given, result = [spectrum, spectrum._replace(address=1)], spectrum
        else:
            given, result = ([spectrum], signal) if name.startswith("i") else ([signal], spectrum)
    work = work_of(name, tuple(given), result, kwargs=options)
    assert work is not None
    return work._replace(given=tuple(given), keywords=tuple(options.items()))


def _transformed(row: Row, batch: tuple[int, ...]) -> tuple[Operand, Operand, tuple[int, ...]]:
    """The signal, its spectrum, and the axes between them."""
    shape, precision = list(row.extent.shape), PRECISIONS[row.precision]
    named = texts_in(row.parameters).get("axes")
    axes = tuple(map(int, named.split(","))) if named else tuple(range(-len(shape), 0))
    is_real = any("rfft" in name for name in operation_names()[row.workload])
    signal = _array((*batch, *shape), precision.real if is_real else precision.complex)
    if is_real:
        shape[axes[-1]] = shape[axes[-1]] // 2 + 1
    return signal, _array((*batch, *shape), precision.complex), axes


def _bytes(row: Row, size: float) -> Operand:
    dtype = PRECISIONS[row.precision].real
    return _array((math.ceil(size / np.dtype(dtype).itemsize),), dtype)


def _array(shape: tuple[int, ...], dtype: str) -> Operand:
    item_bytes = np.dtype(dtype).itemsize
    strides = tuple(item_bytes * math.prod(shape[n + 1 :]) for n in range(len(shape)))
    return Operand("numpy", False, dtype, item_bytes, 0, shape, strides)
