"""Discrete Fourier transforms as NumPy defines them, so the inverses are scaled."""

import math

import numpy as np

from peakbench import ArraySpec, Precision, Size, Workload
from peakbench.hardware.cpu import usable_cpus
from peakbench.model.arrays import map_rows, random_array, widened
from peakbench.model.workload import Reference, linear

_DIRECT_BINS = 2
_DIRECT_TOLERANCE = 1e-10
# Trial division past this would stall the planning of a size that fits no machine anyway.
_MAX_DIVISOR = 2**20


class Transform(Workload):
    """The reference is a float64 FFT, itself held to the defining sum at random bins."""

    size_syntax = "N, NxM or NxMxK; with bB for a batch of B, as in 512b4096"
    default_sizes = ("200x200", "1000x1000", "4000x4000", "512b4096")
    real = False
    inverse = False

    def accepts(self, size: Size) -> bool:
        return size.kernel is None and 1 <= len(size.shape) <= 3 and min(size.shape) > 1

    def axes(self, size: Size) -> tuple[int, ...]:
        first = 1 if size.batch else 0
        return tuple(range(first, first + len(size.shape)))

    def inputs(self, size: Size, precision: Precision) -> tuple[ArraySpec, ...]:
        return ((self._spectrum if self.inverse else self._signal)(size, precision),)

    def output(self, size: Size, precision: Precision) -> ArraySpec:
        return (self._signal if self.inverse else self._spectrum)(size, precision)

    @linear
    def reference(self, size: Size, inputs: tuple[np.ndarray, ...]) -> Reference:
        given = widened(inputs[0])
        # A widened copy is ours to overwrite, which saves its size in memory.
        answer = self._transform(self.name, size, given, overwrite=given is not inputs[0])
        signal, spectrum = (answer, inputs[0]) if self.inverse else (inputs[0], answer)
        self._hold_to_definition(size, signal, spectrum)
        return answer

    def flops(self, size: Size) -> float:
        return (2.5 if self.real else 5) * size.elements * math.log2(math.prod(size.shape))

    def passes(self, size: Size) -> int:
        return len(size.shape)

    def family(self, size: Size) -> str:
        return super().family(size) + (" batched" if size.batch else "")

    def largest_prime(self, size: Size) -> int:
        return max(map(_largest_prime_factor, size.shape))

    def reference_bytes(self, size: Size, precision: Precision) -> int:
        return (24 if self.real else 16) * size.elements

    def _signal(self, size: Size, precision: Precision) -> ArraySpec:
        shape = (size.batch, *size.shape) if size.batch else size.shape
        return ArraySpec(shape, precision.real if self.real else precision.complex)

    def _spectrum(self, size: Size, precision: Precision) -> ArraySpec:
        *leading, last = self._signal(size, precision).shape
        return ArraySpec((*leading, last // 2 + 1 if self.real else last), precision.complex)

    def _transform(self, kind: str, size: Size, x: np.ndarray, overwrite: bool) -> np.ndarray:
        import scipy.fft

        function = getattr(scipy.fft, f"{kind}n")
        return function(x, size.shape, self.axes(size), None, overwrite, usable_cpus())

    def _hold_to_definition(self, size: Size, signal: np.ndarray, spectrum: np.ndarray) -> None:
        """NumPy and SciPy share the reference's code, so agreeing with it is not enough."""
        generator = np.random.default_rng(0)
        # Even-length real spectra lose a rounding error's worth at their ends; stay inside.
        margin = 1 if self.real and spectrum.shape[-1] > 2 else 0
        tolerance = _DIRECT_TOLERANCE if margin or not self.real else 1e-5
        for _ in range(_DIRECT_BINS):
            index = [int(generator.integers(extent)) for extent in spectrum.shape[:-1]]
            index.append(int(generator.integers(margin, spectrum.shape[-1] - margin)))
            one = signal[index[0]] if size.batch else signal
            direct = _direct_bin(one, index[-len(size.shape) :])
            typical = np.linalg.norm(spectrum[tuple(index[:-1])][:64]) + abs(direct)
            if not abs(direct - spectrum[tuple(index)]) <= tolerance * typical:
                raise ArithmeticError(f"the reference FFT misses the defining sum at bin {index}")


class Fft(Transform):
    name = "fft"


class Ifft(Transform):
    name = "ifft"
    inverse = True


class Rfft(Transform):
    name = "rfft"
    real = True


class Irfft(Transform):
    name = "irfft"
    real = True
    inverse = True

    def generate(self, size: Size, precision: Precision) -> tuple[np.ndarray, ...]:
        """A real signal's spectrum: on any other input the libraries' answers differ."""
        signal = random_array(self._signal(size, precision))
        return (self._transform("rfft", size, signal, overwrite=True),)


def _direct_bin(signal: np.ndarray, index: list[int]) -> complex:
    def block_sum(rows: slice) -> complex:
        block = widened(signal[rows])
        for roots in reversed(inner):
            block = np.einsum("...j,j->...", block, roots)
        return (block * _roots(index[0], len(signal), rows)).sum()

    inner = [_roots(k, n, slice(0, n)) for k, n in zip(index[1:], signal.shape[1:], strict=True)]
    return sum(map_rows(block_sum, signal.shape))


def _roots(k: int, n: int, span: slice) -> np.ndarray:
    # Reduced in integers first, since the phase of a long transform would lose its digits.
    turns = (span.start * k % n + np.arange(span.stop - span.start) * k) % n
    return np.exp(-2j * np.pi / n * turns)


def _largest_prime_factor(number: int) -> int:
    divisor = 2
    while divisor * divisor <= number and divisor < _MAX_DIVISOR:
        if number % divisor:
            divisor += 1
        else:
            number //= divisor
    return number
