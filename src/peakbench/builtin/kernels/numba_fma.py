"""Multiply-adds that never leave the registers.

They are done on x less its limit, as y += y * (factor - 1). Arm's instruction adds into its own
result, so x * factor + addend would cost it a move for each one.
"""

import platform
from typing import Any

import numpy as np
from numba import njit, prange, types
from numba.core import cgutils
from numba.extending import intrinsic

from peakbench.builtin.kernels.numba_vectors import (
    finish_streams,
    fused,
    lanes_of,
    splat,
    stream,
    vector_address,
)

# On x86, two units with a latency of four or five cycles need ten, and AVX2 has 16 registers.
# Arm's large cores have four units, and 32 registers.
_CHAINS = 24 if platform.machine().lower() in ("aarch64", "arm64") else 12


@njit(parallel=True, cache=True)
def fma(x: np.ndarray, out: np.ndarray, factor: float, addend: float, steps: int) -> None:
    block = _CHAINS * lanes_of(x)
    gain, limit = x.dtype.type(factor - 1), x.dtype.type(addend / (1 - factor))
    for index in prange(len(x) // block):
        _chains(x, out, index * block, gain, limit, steps)
    for i in range(len(x) - len(x) % block, len(x)):
        value = x[i]
        for _ in range(steps):
            value = value * factor + addend
        out[i] = value


@njit
def _chains(x: np.ndarray, out: np.ndarray, at: int, gain: float, limit: float, steps: int) -> None:
    gains, limits = splat(gain), splat(limit)
    chains = _loaded(x, at, limits)
    for _ in range(steps):
        chains = _stepped(chains, gains)
    for index, value in enumerate(chains):
        stream(out, at + index * lanes_of(x), value + limits)
    finish_streams()


# Numba has no loop that makes a tuple, and an array would not stay in registers.
@intrinsic
def _loaded(_: Any, array: Any, index: Any, limits: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = vector_address(context, builder, signature, arguments)
        places = (cgutils.gep(builder, first, chain) for chain in range(_CHAINS))
        chains = [builder.fsub(builder.load(at, align=1), arguments[2]) for at in places]
        return cgutils.pack_array(builder, chains)

    return types.UniTuple(limits, _CHAINS)(array, types.intp, limits), build


@intrinsic
def _stepped(_: Any, chains: Any, gains: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        each = cgutils.unpack_tuple(builder, arguments[0])
        return cgutils.pack_array(
            builder, [fused(builder, gains, y, arguments[1], y) for y in each]
        )

    return chains(chains, gains), build
