"""Host arrays: their description, seeded contents, and work on them block by block."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from peakbench.hardware.cpu import usable_cpus

Array: TypeAlias = Any
"""An array of any library."""

T = TypeVar("T")

PROBES = 3
_SEED = 20_260_101
# Large enough to hide Python's overhead, small enough that temporaries stay in cache.
_BLOCK_ELEMENTS = 2**18
# Starting a thread costs about as much as reading one block.
_BLOCKS_A_THREAD = 2
_ALIGNMENT = 4096

_usable_cpus = cache(usable_cpus)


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


def map_rows(function: Callable[[slice], T], shape: tuple[int, ...]) -> list[T]:
    """Apply `function` to consecutive blocks of the first axis, on all CPUs."""
    step = max(1, _BLOCK_ELEMENTS // max(1, math.prod(shape[1:])))
    blocks = [slice(start, min(start + step, shape[0])) for start in range(0, shape[0], step)]
    # Beyond 16 threads the interpreter lock is the limit.
    threads = min(16, _usable_cpus(), len(blocks) // _BLOCKS_A_THREAD)
    if threads < 2:
        return list(map(function, blocks))
    each, errors = -(-len(blocks) // threads), np.geterr()

    def run_share(start: int) -> list[T]:
        with np.errstate(**errors):
            return list(map(function, blocks[start : start + each]))

    with ThreadPoolExecutor(threads) as pool:
        shares = pool.map(run_share, range(0, len(blocks), each))
        return [result for share in shares for result in share]


def random_array(spec: ArraySpec, stream: int = 0) -> np.ndarray:
    """Uniform in [-1, 1), the same on every machine; `stream` tells one input from another."""
    array = aligned_empty(spec)
    values = array.reshape(-1).view(array.real.dtype)
    drawn_as = np.float64 if values.dtype == np.float64 else np.float32

    def fill(rows: slice) -> None:
        generator = np.random.default_rng([_SEED, stream, rows.start])
        values[rows] = generator.random(rows.stop - rows.start, drawn_as) * 2 - 1

    map_rows(fill, values.shape)
    return array


@lru_cache(maxsize=1)
def probe_vectors(length: int) -> np.ndarray:
    """Random weights, kept away from zero so that no element goes unseen."""
    generator, shape = np.random.default_rng(_SEED), (PROBES, length)
    return generator.uniform(1, 2, shape) * generator.choice((-1, 1), shape)


def widened(array: np.ndarray) -> np.ndarray:
    """The same values in float64 or complex128."""
    return array.astype(np.result_type(array.dtype, np.float64), copy=False)
