"""Spectral filters, which are the step of a spectral solver and of a periodic convolution."""

import math
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from peakbench import ArraySpec, Parameter, Precision, Size
from peakbench.arrays.host import map_rows, widened
from peakbench.builtin.workloads.fft import Transform
from peakbench.model.workload import FILL, Expected, linear


class Filter(Transform):
    """ifftn(fftn(x) * h), where h has the spectrum's shape.

    In 2-D the best way moves seven arrays where `bytes` counts three. `passes` rounds that down.
    """

    name = "filter"
    size_syntax = "N, NxM or NxMxK, each at least 2"
    default_sizes = ("200x200", "1000x1000", "4000x4000")
    kinds = ("fft", "ifft")
    """Its forward and its inverse transform."""
    parameters: ClassVar[Mapping[str, Parameter]] = {}

    def accepts(self, size: Size) -> bool:
        return size.plain and super().accepts(size)

    def inputs(self, size: Size, precision: Precision) -> tuple[ArraySpec, ...]:
        return self._signal(size, precision), self._spectrum(size, precision)

    def output(self, size: Size, precision: Precision) -> ArraySpec:
        return self._signal(size, precision)

    @linear
    def reference(self, size: Size, inputs: tuple[np.ndarray, ...]) -> Expected:
        (x, h), (forward, inverse) = inputs, self.kinds
        spectrum = self._checked_transform(forward, size, x)

        def multiply(rows: slice) -> None:
            spectrum[rows] *= widened(h[rows])

        map_rows(multiply, spectrum.shape)
        return self._transform(inverse, size, spectrum, overwrite=True)

    def flops(self, size: Size) -> float:
        """Two transforms, and a complex product for each bin."""
        *outer, last = size.shape
        bins = math.prod(outer) * (last // 2 + 1 if self.real else last)
        return 2 * super().flops(size) + 6 * bins

    def extra_pass(self, size: Size) -> str:
        return "the product with h"


class RealFilter(Filter):
    name = "rfilter"
    real = True
    kinds = ("rfft", "irfft")
    parameters: ClassVar[Mapping[str, Parameter]] = {"fill": FILL}

    def generate(self, size: Size, precision: Precision) -> tuple[np.ndarray, ...]:
        """With a real kernel's spectrum as h: on any other, the libraries' answers differ."""
        x, h = super().generate(size, precision)
        opposite = np.ix_(*(-np.arange(extent) for extent in size.shape[:-1]))
        # These columns hold both of each pair of opposite frequencies, which must be conjugates.
        for column in (0,) if size.shape[-1] % 2 else (0, -1):
            h[..., column] = (h[..., column] + h[..., column][opposite].conj()) / 2
        return x, h
