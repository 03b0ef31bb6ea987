"""Finite differences: a few operations a point, so memory sets the pace."""

import math

import numpy as np

from peakbench import ArraySpec, Precision, Size, Workload
from peakbench.model.arrays import widened
from peakbench.model.workload import Reference, Region, linear


class DiffY(Workload):
    """a[j] = b[j + 1] - b[j] along the first axis."""

    name = "diff_y"
    size_syntax = "NxM (of the input), N at least 2"
    default_sizes = ("256x65536",)

    def accepts(self, size: Size) -> bool:
        return size.plain and len(size.shape) == 2 and size.shape[0] > 1

    def output(self, size: Size, precision: Precision) -> ArraySpec:
        return ArraySpec((size.shape[0] - 1, size.shape[1]), precision.real)

    @linear
    def reference(self, size: Size, inputs: tuple[np.ndarray, ...]) -> Reference:
        return lambda rows: np.diff(widened(inputs[0][rows.start : rows.stop + 1]), axis=0)

    def flops(self, size: Size) -> float:
        return size.elements - size.shape[1]

    def reference_bytes(self, size: Size, precision: Precision) -> int:
        return 0


class Laplace(Workload):
    """The 5-point (2-D) or 7-point (3-D) Laplacian on the interior; the boundary is zero."""

    name = "laplace"
    size_syntax = "NxM or NxMxK, each at least 3"
    default_sizes = ("4096x4096", "256x256x256")

    def accepts(self, size: Size) -> bool:
        return size.plain and len(size.shape) in (2, 3) and min(size.shape) >= 3

    def written(self, size: Size) -> Region:
        return (slice(1, -1),) * len(size.shape)

    @linear
    def reference(self, size: Size, inputs: tuple[np.ndarray, ...]) -> Reference:
        def block(rows: slice) -> np.ndarray:
            """As the sum of second differences, which is not how any variant computes it."""
            first, last = max(rows.start, 1), min(rows.stop, size.shape[0] - 1)
            answer = np.zeros((rows.stop - rows.start, *size.shape[1:]))
            halo = widened(inputs[0][first - 1 : last + 1])
            inner = [slice(1, -1)] * halo.ndim
            target = answer[(slice(first - rows.start, last - rows.start), *inner[1:])]
            for axis in range(halo.ndim if first < last else 0):
                line = halo[(*inner[:axis], slice(None), *inner[axis + 1 :])]
                target += np.diff(line, 2, axis)
            return answer

        return block

    def flops(self, size: Size) -> float:
        return (2 * len(size.shape) + 1) * math.prod(extent - 2 for extent in size.shape)

    def reference_bytes(self, size: Size, precision: Precision) -> int:
        return 0
