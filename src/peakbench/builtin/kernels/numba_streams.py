"""Parallel kernels that store past the cache.

An ordinary store first reads its cache line, so a copy moves three bytes for every two that
count. These avoid that read, which pays once the arrays outgrow the cache. Arrays are flat, and
the output starts on a cache line.
"""

from typing import Any

import numpy as np
from numba import njit, prange

from peakbench.builtin.kernels.numba_vectors import (
    LINE_BYTES,
    VECTOR_BYTES,
    finish_streams,
    load,
    prefetch,
    splat,
    stream,
)

_CHUNK = 2**16
_PREFETCH_BYTES = 2048


@njit(parallel=True, cache=True)
def copy(b: np.ndarray, a: np.ndarray) -> None:
    whole = len(a) - len(a) % (LINE_BYTES // a.itemsize)
    for chunk in prange(-(-whole // _CHUNK)):
        for i in range(
            chunk * _CHUNK, min(whole, (chunk + 1) * _CHUNK), VECTOR_BYTES // a.itemsize
        ):
            stream(a, i, load(b, i))
        finish_streams()
    for i in range(whole, len(a)):
        a[i] = b[i]


@njit(parallel=True, cache=True)
def scaled_sum(b: np.ndarray, c: np.ndarray, a: np.ndarray, scale: float) -> None:
    """a = b + scale * c, which is also `diff_y` on two views of one array."""
    whole = len(a) - len(a) % (LINE_BYTES // a.itemsize)
    for chunk in prange(-(-whole // _CHUNK)):
        for i in range(
            chunk * _CHUNK, min(whole, (chunk + 1) * _CHUNK), VECTOR_BYTES // a.itemsize
        ):
            stream(a, i, load(b, i) + splat(scale) * load(c, i))
        finish_streams()
    for i in range(whole, len(a)):
        a[i] = b[i] + scale * c[i]


@njit(parallel=True, cache=True)
def laplace(
    b: np.ndarray, a: np.ndarray, spans: np.ndarray, mask: np.ndarray, plane: int, weight: float
) -> None:
    """`spans` are runs of whole inner rows; `plane` is 0 in 2-D.

    `mask` is 0 at a row's two ends and 1 between them, repeated for one more cache line.
    """
    for index in prange(len(spans)):
        _laplace_span(b, a, spans[index, 0], spans[index, 1], mask, plane, weight)


@njit
def _laplace_span(
    b: np.ndarray, a: np.ndarray, start: int, stop: int, mask: np.ndarray, plane: int, weight: float
) -> None:
    lanes, line = VECTOR_BYTES // a.itemsize, LINE_BYTES // a.itemsize
    row = len(mask) - line
    first = min(stop, start + -start % line)
    last = max(first, stop - stop % line)
    ahead, weights = (plane or row) + _PREFETCH_BYTES // a.itemsize, splat(weight)
    i, column = first, first % row
    while i < last:
        # One vector that may hold a row's end, then all those that cannot.
        value = _laplacian(b, i, row, plane, weights) * load(mask, column)
        steps = min((last - i) // lanes, max(1, (row - 1 - column) // lanes))
        for _ in range(steps - 1):
            prefetch(b, i + ahead)
            # Loaded before the store, which would stall it: the two share their low address bits.
            following = _laplacian(b, i + lanes, row, plane, weights)
            stream(a, i, value)
            i, value = i + lanes, following
        stream(a, i, value)
        i, column = i + lanes, column + steps * lanes
        while column >= row:
            column -= row
    finish_streams()
    for begin, end in ((start, first), (last, stop)):
        for i in range(begin, end):
            around = b[i - 1] + b[i + 1] + b[i - row] + b[i + row]
            if plane:
                around += b[i - plane] + b[i + plane]
            a[i] = (around - weight * b[i]) * mask[i % row]


@njit(inline="always")
def _laplacian(b: np.ndarray, i: int, row: int, plane: int, weights: Any) -> Any:
    total = (load(b, i - 1) + load(b, i + 1)) + (load(b, i - row) + load(b, i + row))
    if plane:
        total = total + (load(b, i - plane) + load(b, i + plane))
    return total - weights * load(b, i)
