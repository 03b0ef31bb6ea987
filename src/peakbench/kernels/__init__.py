"""The tuned GPU kernels, as functions on CuPy arrays. They are described in docs/kernels.md."""

from peakbench.kernels.convolution import tiled_convolution
from peakbench.kernels.heat import heat_steps
from peakbench.kernels.split_product import split_matmul

__all__ = ["heat_steps", "split_matmul", "tiled_convolution"]
