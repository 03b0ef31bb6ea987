"""The product of an MxK and a KxN matrix."""

import math

import numpy as np

from peakbench import ArraySpec, Precision, Size, Workload
from peakbench.model.arrays import PROBES, map_rows, probe_vectors, widened
from peakbench.model.workload import Reference, linear


class Gemm(Workload):
    """Checked as C @ P against A @ (B @ P) for a thin random P, in which every element counts."""

    name = "gemm"
    size_syntax = "N or MxNxK"
    default_sizes = ("256", "1000", "2048")
    precisions = ("fp32", "fp64", "tf32", "fp16")
    unit = "matrix"

    def accepts(self, size: Size) -> bool:
        return size.plain and len(size.shape) in (1, 3)

    def inputs(self, size: Size, precision: Precision) -> tuple[ArraySpec, ...]:
        m, n, k = _extents(size)
        return ArraySpec((m, k), precision.real), ArraySpec((k, n), precision.real)

    def output(self, size: Size, precision: Precision) -> ArraySpec:
        return ArraySpec(_extents(size)[:2], precision.real)

    @linear
    def reference(self, size: Size, inputs: tuple[np.ndarray, ...]) -> Reference:
        a, b = inputs
        probed = np.concatenate(map_rows(lambda rows: self.probe(size, b[rows]), b.shape))
        columns = np.ascontiguousarray(probed.T)
        return np.concatenate(map_rows(lambda rows: _product(a[rows], columns), a.shape))

    def probe(self, size: Size, rows: np.ndarray) -> np.ndarray:
        return _product(rows, probe_vectors(_extents(size)[1]))

    def whole_reference(self, size: Size, inputs: tuple[np.ndarray, ...]) -> Reference:
        return widened(inputs[0]) @ widened(inputs[1])

    def tolerance(self, size: Size, precision: Precision) -> float:
        # Rounding grows as the root of the sum's length; tenfold stays under TF32's 3e-4.
        if precision.name not in ("fp32", "fp64"):
            return precision.tolerance
        return precision.tolerance * min(10, max(1, math.sqrt(_extents(size)[2] / 2**14)))

    def flops(self, size: Size) -> float:
        return 2 * math.prod(_extents(size))

    def family(self, size: Size) -> str:
        return "square" if len(set(size.shape)) == 1 else "non-square"

    def elements(self, size: Size) -> int:
        return round(math.prod(_extents(size)) ** (2 / 3))

    def reference_bytes(self, size: Size, precision: Precision) -> int:
        return 8 * PROBES * sum(_extents(size))


def _extents(size: Size) -> tuple[int, ...]:
    return size.shape if len(size.shape) == 3 else size.shape * 3


def _product(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    # einsum uses no BLAS, which is what is being judged.
    return np.einsum("ik,jk->ij", widened(rows), columns)
