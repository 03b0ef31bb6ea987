"""Discrete Fourier transforms as NumPy defines them, so the inverses are scaled."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np

from peakbench import ArraySpec, Parameter, Precision, Size, Workload
from peakbench.arrays.host import map_rows, random_array, widened
from peakbench.hardware.cpu import usable_cpus
from peakbench.model.parameters import Values
from peakbench.model.workload import FILL, Expected, linear

_NORMS = ("backward", "ortho", "forward")
_MOST_AXES = 6
_DIRECT_BINS = 2
_DIRECT_TOLERANCE = 1e-10
# Trial division past this would stall the planning of a size that fits no machine anyway.
_MAX_DIVISOR = 2**20


def _axes(text: str) -> tuple[int, ...] | str:
    if text.lower() == "none":
        return "all"
    if not re.fullmatch(r"-?[0-9](,-?[0-9]){0,2}", text := text.strip("(),")):
        raise ValueError("write one to three axes, counted from 0, as in 0,1 or -1")
    if len(set(axes := tuple(map(int, text.split(","))))) < len(axes):
        raise ValueError("it names an axis twice")
    return axes


def _norm(text: str) -> str:
    return Parameter("backward", _NORMS).value_of("backward" if text.lower() == "none" else text)


class Transform(Workload):
    """The reference is a float64 FFT, itself held to the defining sum at random bins."""

    default_sizes: tuple[str, ...] = ("200x200", "1000x1000", "4000x4000", "512b4096")
    real = False
    inverse = False
    over: tuple[int, ...] | str = "all"
    norm = "backward"
    parameters: ClassVar[Mapping[str, Parameter]] = {
        "axes": Parameter(
            over, parse=_axes, has_commas=True, syntax="axes such as 0,1", attribute="over"
        ),
        "norm": Parameter(norm, parse=_norm, syntax="ortho | forward"),
    }

    @property
    def size_syntax(self) -> str:  # type: ignore[override]
        if self.over == "all":
            return "N, NxM or NxMxK, each at least 2; with bB for a batch of B, as in 512b4096"
        return "that have those axes, each longer than 1 (in a batch, count them from the end)"

    def accepts(self, size: Size) -> bool:
        rank = len(size.shape)
        if size.kernel is not None or not 1 <= rank <= (3 if self.over == "all" else _MOST_AXES):
            return False
        # In a batch, axis 0 could be the array's or the shape's.
        named = range(-rank, 0 if size.batch else rank)
        if not isinstance(self.over, str) and any(axis not in named for axis in self.over):
            return False
        return len(set(axes := self.axes(size))) == len(axes) and min(self.lengths(size)) > 1

    def axes(self, size: Size) -> tuple[int, ...]:
        """Of the array, which has any batch first. A real transform halves the last of them."""
        rank = len(_shape_of(size))
        if isinstance(self.over, str):
            return tuple(range(rank - len(size.shape), rank))
        *others, last = (axis % rank for axis in self.over)
        return (*sorted(others), last) if self.real else tuple(sorted((*others, last)))

    def lengths(self, size: Size) -> tuple[int, ...]:
        return tuple(_shape_of(size)[axis] for axis in self.axes(size))

    def scale(self, size: Size) -> float:
        """What the plain sum is multiplied by."""
        power = {"ortho": 0.5, "backward": self.inverse, "forward": not self.inverse}[self.norm]
        return 1 / math.prod(self.lengths(size)) ** power

    def canonical(self, size: Size) -> Values:
        if self.over == "all":
            return {}
        rank = len(size.shape)
        axes = tuple(axis - (rank + 1 if size.batch else 0) for axis in self.axes(size))
        return {"axes": "all" if [axis % rank for axis in axes] == [*range(rank)] else axes}

    def inputs(self, size: Size, precision: Precision) -> tuple[ArraySpec, ...]:
        return ((self._spectrum if self.inverse else self._signal)(size, precision),)

    def output(self, size: Size, precision: Precision) -> ArraySpec:
        return (self._signal if self.inverse else self._spectrum)(size, precision)

    @linear
    def reference(self, size: Size, inputs: tuple[np.ndarray, ...]) -> Expected:
        return self._checked_transform(self.name, size, inputs[0])

    def flops(self, size: Size) -> float:
        return (2.5 if self.real else 5) * size.elements * math.log2(math.prod(self.lengths(size)))

    def passes(self, size: Size) -> int:
        return len(self.axes(size))

    def extra_pass(self, size: Size) -> str:
        return "the scaling" if self.scale(size) != 1 else ""

    def family(self, size: Size) -> str:
        return super().family(size) + (" batched" if size.batch else "")

    def largest_prime(self, size: Size) -> int:
        return max(map(largest_prime_factor, self.lengths(size)))

    def contiguous(self, size: Size) -> tuple[Workload, Size] | None:
        rank, lengths = len(_shape_of(size)), self.lengths(size)
        if self.axes(size) == tuple(range(rank - len(lengths), rank)):
            return None
        return self.with_parameters(axes="all"), Size(lengths, size.elements // math.prod(lengths))

    def reference_bytes(self, size: Size, precision: Precision) -> int:
        return (24 if self.real else 16) * size.elements

    def _signal(self, size: Size, precision: Precision) -> ArraySpec:
        return ArraySpec(_shape_of(size), precision.real if self.real else precision.complex)

    def _spectrum(self, size: Size, precision: Precision) -> ArraySpec:
        shape, halved = [*_shape_of(size)], self.axes(size)[-1]
        shape[halved] = shape[halved] // 2 + 1 if self.real else shape[halved]
        return ArraySpec(tuple(shape), precision.complex)

    def _checked_transform(self, kind: str, size: Size, x: np.ndarray) -> np.ndarray:
        given = widened(x)
        # A widened copy is ours to overwrite, which saves its size in memory.
        answer = self._transform(kind, size, given, overwrite=given is not x)
        signal, spectrum = (answer, x) if self.inverse else (x, answer)
        if self.input_fill != "subnormal":  # Those have too few digits to be held to anything.
            self._hold_to_definition(size, signal, spectrum)
        return answer

    def _transform(self, kind: str, size: Size, x: np.ndarray, overwrite: bool) -> np.ndarray:
        import scipy.fft

        function = getattr(scipy.fft, f"{kind}n")
        return function(x, self.lengths(size), self.axes(size), self.norm, overwrite, usable_cpus())

    def _hold_to_definition(self, size: Size, signal: np.ndarray, spectrum: np.ndarray) -> None:
        """NumPy and SciPy share the reference's code, so agreeing with it is not enough."""
        generator, axes = np.random.default_rng(0), sorted(self.axes(size))
        halved, scale = self.axes(size)[-1], self.scale(size)
        scale = 1 / (scale * math.prod(self.lengths(size))) if self.inverse else scale
        # Even-length real spectra lose a rounding error's worth at their ends; stay inside.
        margin = 1 if self.real and spectrum.shape[halved] > 2 else 0
        if self.real and self.inverse and not margin and self.input_files:
            return  # The user's ends need not be those of a real signal.
        tolerance = _DIRECT_TOLERANCE if margin or not self.real else 1e-5
        for _ in range(_DIRECT_BINS):
            index = [int(generator.integers(extent)) for extent in spectrum.shape]
            index[halved] = int(generator.integers(margin, spectrum.shape[halved] - margin))
            one = signal[tuple(slice(None) if n in axes else at for n, at in enumerate(index))]
            direct = scale * _direct_bin(one, [index[axis] for axis in axes])
            miss = abs(direct - spectrum[tuple(index)])
            # A smooth signal's high bins are all rounding, which its largest value sets.
            if not (miss <= tolerance * abs(direct) or miss <= tolerance * scale * _bound(one)):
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
    parameters: ClassVar[Mapping[str, Parameter]] = {**Transform.parameters, "fill": FILL}

    def size_of(self, shapes: Sequence[tuple[int, ...]]) -> Size:
        """Of even length, as NumPy takes it."""
        shape = [*shapes[0]]
        halved = self.axes(Size(shapes[0]))[-1]
        shape[halved] = 2 * (shape[halved] - 1)
        return Size(tuple(shape))

    def generate(self, size: Size, precision: Precision) -> tuple[np.ndarray, ...]:
        """A real signal's spectrum: on any other input the libraries' answers differ."""
        signal = random_array(self._signal(size, precision), 0, self.input_fill)
        return (self._transform("rfft", size, signal, overwrite=True),)


def _shape_of(size: Size) -> tuple[int, ...]:
    return (size.batch, *size.shape) if size.batch else size.shape


def _bound(signal: np.ndarray) -> float:
    """Of a typical bin of its transform."""
    return math.sqrt(signal.size) * float(abs(signal).max())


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


def largest_prime_factor(number: int) -> int:
    divisor = 2
    while divisor * divisor <= number and divisor < _MAX_DIVISOR:
        if number % divisor:
            divisor += 1
        else:
            number //= divisor
    return number
