"""The full 2-D convolution of an image with a square kernel."""

import numpy as np

from peakbench import ArraySpec, Precision, Size, Workload
from peakbench.model.arrays import PROBES, map_rows, probe_vectors, widened
from peakbench.model.workload import Reference, linear


class Convolve(Workload):
    """Checked through random probes along the rows, by direct sums with no FFT in them."""

    name = "convolve"
    size_syntax = "NxMkK, as in 4000x4000k31"
    default_sizes = ("1000x1000k31", "4000x4000k31")

    def accepts(self, size: Size) -> bool:
        return len(size.shape) == 2 and size.batch is None and size.kernel is not None

    def inputs(self, size: Size, precision: Precision) -> tuple[ArraySpec, ...]:
        return ArraySpec(size.shape, precision.real), ArraySpec((_width(size),) * 2, precision.real)

    def output(self, size: Size, precision: Precision) -> ArraySpec:
        return ArraySpec(tuple(extent + _width(size) - 1 for extent in size.shape), precision.real)

    @linear
    def reference(self, size: Size, inputs: tuple[np.ndarray, ...]) -> Reference:
        image, kernel = inputs
        height, length = image.shape
        # Probing a row of the output is probing each input row with the probe correlated
        # with the kernel row that joins them.
        shifted = np.lib.stride_tricks.sliding_window_view(_probes(size), length, axis=1)
        weights = np.einsum("ab,pbx->apx", widened(kernel), shifted)
        parts = np.concatenate(
            map_rows(
                lambda rows: np.einsum("yx,apx->yap", widened(image[rows]), weights), size.shape
            )
        )
        answer = np.zeros((height + len(kernel) - 1, PROBES))
        for shift in range(len(kernel)):
            answer[shift : shift + height] += parts[:, shift]
        return answer

    def probe(self, size: Size, rows: np.ndarray) -> np.ndarray:
        return np.einsum("yx,px->yp", widened(rows), _probes(size))

    def whole_reference(self, size: Size, inputs: tuple[np.ndarray, ...]) -> Reference:
        from scipy.signal import fftconvolve

        return fftconvolve(*map(widened, inputs))

    def family(self, size: Size) -> str:
        return f"kernel {size.kernel}"

    def reference_bytes(self, size: Size, precision: Precision) -> int:
        return 8 * PROBES * _width(size) * 2 * sum(size.shape)


def _width(size: Size) -> int:
    return size.kernel or 1


def _probes(size: Size) -> np.ndarray:
    return probe_vectors(size.shape[1] + _width(size) - 1)
