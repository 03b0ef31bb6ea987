"""Tells whether the split product would be as accurate as a plain one on these values."""

from functools import cache
from typing import Any

import numpy as np

from peakbench.arrays.host import Array
from peakbench.kernels.compiling import FOLDER, blocks_for, cuda_kernel

SOURCE = FOLDER / "split_range.cu"
_BLOCK, _PIECE = 128, 64


def keeps_precision(a: Array, b: Array) -> bool:
    """Whether, in every row and column of |a| @ |b|, what splitting drops is within rounding."""
    left, right = _Operand(a), _Operand(b.swapaxes(-1, -2))
    margins = left.margins(right), right.margins(left)
    return all((each.get() >= 0).all() for each in margins)


class _Operand:
    """Matrices whose rows run along K, with each row's largest value and each k's weight."""

    def __init__(self, matrices: Array) -> None:
        import cupy

        self._rows, self._depth = rows, depth = matrices.shape[-2:]
        self._batches = batches = matrices.size // (rows * depth)
        steps = (stride // matrices.itemsize for stride in matrices.strides[-2:])
        tops = cupy.zeros(batches * rows, np.uint32)
        self._arguments = (matrices, *map(np.int64, (batches, rows, depth, *steps)), tops)
        self.weights = cupy.zeros(2 * batches * depth, np.float64)
        self._launch("find_tops", rows, depth)
        self._launch("weigh", depth, rows, self.weights)

    def margins(self, other: "_Operand") -> Array:
        import cupy

        margins = cupy.zeros(self._batches * self._rows, np.float64)
        self._launch("find_margins", self._rows, self._depth, other.weights, margins)
        return margins

    def _launch(self, name: str, kept: int, summed: int, *arrays: Array) -> None:
        threads = self._batches * kept * blocks_for(summed, _PIECE)
        _kernel(name)((blocks_for(threads, _BLOCK),), (_BLOCK,), (*self._arguments, *arrays))


@cache
def _kernel(name: str) -> Any:
    return cuda_kernel(SOURCE, name, np.dtype(np.float32), BLOCK=_BLOCK, PIECE=_PIECE)
