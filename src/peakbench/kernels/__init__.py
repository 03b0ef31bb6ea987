"""The tuned GPU kernels, as functions on CuPy arrays. They are described in docs/kernels.md."""

from peakbench.kernels.convolution import tiled_convolution
from peakbench.kernels.fft import fft2, ifft2, real_spectral_filter, spectral_filter
from peakbench.kernels.heat import heat_steps
from peakbench.kernels.split_product import split_matmul

__all__ = [
    "fft2",
    "heat_steps",
    "ifft2",
    "real_spectral_filter",
    "spectral_filter",
    "split_matmul",
    "tiled_convolution",
]
