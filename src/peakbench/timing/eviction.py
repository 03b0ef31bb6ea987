"""Empties the last cache between calls, by reading a buffer several times its size.

Reading leaves clean lines, so the next call does not pay for writing ours back.
"""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np

from peakbench.hardware.cpu import ASSUMED_CACHE_BYTES, allowed_cpus, last_cache_bytes

# Caches do not evict in strict order of use, so one pass of the same size leaves survivors.
CACHE_MULTIPLE = 4

_SWEEP = r"""
extern "C" __global__ void sweep(uint4* buffer, unsigned long long count) {
    const unsigned long long index = blockIdx.x * 256ull + threadIdx.x;
    if (index >= count) return;
    const uint4 value = buffer[index];
    // The buffer never holds this; the test keeps the load from being optimised away.
    if ((value.x & value.y & value.z & value.w) == ~0u) buffer[0].x = 0;
}
"""


@contextmanager
def cpu_evictor() -> Iterator[Callable[[], None]]:
    cpus = allowed_cpus()
    # Written once, since untouched pages all map to the same page of zeros.
    cache_bytes = last_cache_bytes() or ASSUMED_CACHE_BYTES
    buffer = np.arange(CACHE_MULTIPLE * cache_bytes // 8, dtype=np.int64)
    shares = np.array_split(buffer, len(cpus))

    def sweep(cpu: int, share: np.ndarray) -> None:
        # From every CPU, to reach each private cache and each of several last-level ones.
        if hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(0, {cpu})
        share.max()

    with ThreadPoolExecutor(len(cpus)) as pool:

        def evict() -> None:
            list(pool.map(sweep, cpus, shares))

        yield evict


@contextmanager
def gpu_evictor() -> Iterator[Callable[[], None]]:
    import cupy

    count = CACHE_MULTIPLE * cupy.cuda.Device().attributes["L2CacheSize"] // 16
    buffer = cupy.arange(4 * count, dtype=cupy.uint32)
    kernel = cupy.RawKernel(_SWEEP, "sweep")
    yield lambda: kernel((-(-count // 256),), (256,), (buffer, np.uint64(count)))
