"""Host arrays: their description, seeded contents, and work on them block by block."""

import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from peakbench.hardware.cpu import usable_cpus

Array: TypeAlias = Any
"""An array of any library."""

T = TypeVar("T")

PROBES = 3
FILLS = ("uniform", "normal", "zeros", "subnormal")
_SEED = 20_260_101
# Large enough to hide Python's overhead, small enough that temporaries stay in cache.
_BLOCK_ELEMENTS = 2**18
_COARSE_ELEMENTS = 2**21
_ALIGNMENT = 4096
_ON_ONE_THREAD = ContextVar("on_one_thread", default=False)


class ArraySpec(NamedTuple):
    shape: tuple[int, ...]
    dtype: str

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize


def spec_of(array: Array) -> ArraySpec:
    return ArraySpec(tuple(array.shape), np.dtype(array.dtype).name)


def aligned_empty(spec: ArraySpec) -> np.ndarray:
    """Page-aligned, so that no figure depends on where the allocator happened to put it."""
    raw = np.empty(spec.nbytes + _ALIGNMENT, np.uint8)
    start = -raw.ctypes.data % _ALIGNMENT
    return raw[start : start + spec.nbytes].view(spec.dtype).reshape(spec.shape)


def map_rows(
    function: Callable[[slice], T], shape: tuple[int, ...], coarse: bool = False
) -> list[T]:
    """Apply `function` to consecutive blocks of the first axis, on all CPUs.

    `coarse` blocks suit a function that makes one pass and no temporaries.
    """
    pool, threads = _pool()
    elements = _BLOCK_ELEMENTS
    if coarse:
        elements = min(_COARSE_ELEMENTS, max(elements, -(-math.prod(shape) // threads)))
    step = max(1, elements // max(1, math.prod(shape[1:])))
    blocks = [slice(start, min(start + step, shape[0])) for start in range(0, shape[0], step)]
    if len(blocks) < 2 or _ON_ONE_THREAD.get():
        return list(map(function, blocks))
    each, errors = -(-len(blocks) // threads), np.geterr()

    def run_share(start: int) -> list[T]:
        with np.errstate(**errors), on_one_thread():  # Else the pool could wait for itself.
            return list(map(function, blocks[start : start + each]))

    return [
        result for share in pool.map(run_share, range(0, len(blocks), each)) for result in share
    ]


@contextmanager
def on_one_thread() -> Iterator[None]:
    """Meanwhile `map_rows` keeps to the thread that calls it."""
    token = _ON_ONE_THREAD.set(True)
    try:
        yield
    finally:
        _ON_ONE_THREAD.reset(token)


@cache
def _pool() -> tuple[ThreadPoolExecutor, int]:
    """Kept, since starting threads takes longer than a pass over most arrays."""
    threads = min(16, usable_cpus())  # Beyond that the interpreter lock is the limit.
    return ThreadPoolExecutor(threads), threads


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def random_array(spec: ArraySpec, stream: int = 0, fill: str = "uniform") -> np.ndarray:
    """Uniform in [-1, 1), the same on every machine; `stream` tells one input from another.

    `subnormal` scales the first stream alone, since the product of two such numbers is zero.
    """
    array = aligned_empty(spec)
    values = array.reshape(-1).view(array.real.dtype)
    drawn_as = np.float64 if values.dtype == np.float64 else np.float32

    def draw(rows: slice) -> None:
        generator, count = np.random.default_rng([_SEED, stream, rows.start]), len(values[rows])
        if fill in ("normal", "zeros"):
            values[rows] = 0 if fill == "zeros" else generator.standard_normal(count, drawn_as)
            return
        drawn = generator.random(count, drawn_as)
        drawn *= 2
        np.subtract(drawn, 1, out=values[rows], casting="unsafe")
        if fill == "subnormal" and stream == 0 and values.dtype.kind not in "biu":
            from ml_dtypes import finfo

            values[rows] = (drawn - 1) * float(finfo(values.dtype).smallest_normal) / 2

    map_rows(draw, values.shape)
    return array


@lru_cache(maxsize=1)
def probe_vectors(length: int) -> np.ndarray:
    """Random weights, kept away from zero so that no element goes unseen."""
    generator, shape = np.random.default_rng(_SEED), (PROBES, length)
    return generator.uniform(1, 2, shape) * generator.choice((-1, 1), shape)


def widened(array: np.ndarray) -> np.ndarray:
    """The same values in float64 or complex128."""
    return array.astype(np.result_type(array.dtype, np.float64), copy=False)


def is_narrow(dtype: object) -> bool:
    """Whether a library's dtype is one that NumPy has only from ml_dtypes. Libraries hand each
    other such arrays as unsigned integers with the same bits."""
    return str(dtype).rpartition(".")[2].startswith(("bfloat", "float8"))


def dtype_named(dtype: object) -> np.dtype:
    """NumPy's for a narrow dtype of any library."""
    import ml_dtypes  # Late, as it can take a second.

    return np.dtype(getattr(ml_dtypes, str(dtype).rpartition(".")[2]))
