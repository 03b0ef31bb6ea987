"""Plain parallel loops, written so that Numba vectorises them."""

import numpy as np
from numba import njit, prange


@njit(parallel=True, cache=True)
def copy(b: np.ndarray, a: np.ndarray) -> None:
    for i in prange(len(a)):
        a[i] = b[i]


@njit(parallel=True, cache=True)
def triad(b: np.ndarray, c: np.ndarray, a: np.ndarray, scale: float) -> None:
    for i in prange(len(a)):
        a[i] = b[i] + scale * c[i]


@njit(parallel=True, cache=True)
def difference(later: np.ndarray, earlier: np.ndarray, a: np.ndarray) -> None:
    for i in prange(len(a)):
        a[i] = later[i] - earlier[i]


# Offsets are never negative below: Numba would test each index for wrap-around, and not vectorise.
# The weight is passed in the arrays' type, since a literal would turn fp32 sums into fp64.


@njit(parallel=True, cache=True)
def laplace_2d(b: np.ndarray, a: np.ndarray, weight: float) -> None:
    for y in prange(b.shape[0] - 2):
        up, here, down, out = b[y], b[y + 1], b[y + 2], a[y + 1]
        for x in range(b.shape[1] - 2):
            out[x + 1] = here[x] + here[x + 2] + up[x + 1] + down[x + 1] - weight * here[x + 1]


@njit(parallel=True, cache=True)
def laplace_3d(b: np.ndarray, a: np.ndarray, weight: float) -> None:
    for z in prange(b.shape[0] - 2):
        for y in range(b.shape[1] - 2):
            up, here, down = b[z + 1, y], b[z + 1, y + 1], b[z + 1, y + 2]
            last, following, out = b[z, y + 1], b[z + 2, y + 1], a[z + 1, y + 1]
            for x in range(b.shape[2] - 2):
                around = here[x] + here[x + 2] + up[x + 1] + down[x + 1]
                out[x + 1] = around + last[x + 1] + following[x + 1] - weight * here[x + 1]
