"""One call of CuPy's, in the terms of a card's profile, and what is read off arrays to make one."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

from peakbench.estimating.profile import TRANSFORMS, Shape
from peakbench.watching.operands import Operand
from peakbench.watching.operations import ArrayWork

ROUGH = 2.0
"""The doubt of a step whose entry is only akin to it."""
CUBIC = ("gemm", "solve", "inv", "cholesky", "qr", "eigh", "svd")
"""The entries whose arithmetic grows faster than their arrays, and runs on the matrix units."""


@dataclass(frozen=True)
class CardStep:
    host: str
    """The entry whose launch it is like."""
    kernels: tuple[str, ...] = ()
    """The entries whose work it is like. It takes as long as the slowest."""
    shape: Shape = (1, 1)
    is_single: bool = False
    bytes: float = 0
    flops: float = 0
    count: float = 1
    doubt: float = 1
    """By what factor it may be off, beyond what any step may."""

    def times(self, count: float) -> Self:
        return replace(self, count=self.count * count)

    def resized(self, factor: float) -> Self:
        """With arrays of so many times the elements."""
        if not self.kernels:
            return self
        side, shape, flops = math.sqrt(factor), self.shape, self.flops * factor
        if self.kernels[0] in TRANSFORMS:
            shape = (shape[0] * factor, *shape[1:])
        else:
            shape = (*(each * side for each in shape[:3]), *shape[3:])
            flops *= side if self.kernels[0] in CUBIC else 1
        return replace(self, shape=shape, bytes=self.bytes * factor, flops=flops)


def transfer(direction: str, size: float) -> CardStep:
    return step_over(direction, size / 8, bytes=size)


def one_pass(size: float) -> CardStep:
    return step_over("scalar", size / 16, bytes=size)


def step_over(call: str, elements: float, **fields: Any) -> CardStep:
    side = math.sqrt(max(1, elements))
    return replace(CardStep(call, (call,), (side, side)), **fields)


def step_like(work: ArrayWork, call: str, elements: float = 0, **fields: Any) -> CardStep:
    """A step with the work's type and bytes, and by default as many elements as it writes."""
    elements = elements or sum(each.size for each in work.writes)
    known = {"is_single": _is_single(work), "bytes": work.bytes, "flops": work.flops}
    return step_over(call, elements, **known | fields)


def _is_single(work: ArrayWork) -> bool:
    inexact = [each for each in work.arrays if "float" in each.dtype or has_complex(each)]
    return all(each.item_bytes <= 4 or each.dtype == "complex64" for each in inexact or work.arrays)


def has_complex(*arrays: Operand) -> bool:
    return any("complex" in each.dtype for each in arrays)


def _strides(array: Operand, shape: tuple[int, ...]) -> list[int]:
    """Along the axes of `shape` that are longer than 1, and 0 where it is broadcast."""
    own = [stride if n > 1 else 0 for n, stride in zip(array.shape, array.strides, strict=True)]
    padded = ([0] * len(shape) + own)[len(own) :]
    return [stride for n, stride in zip(shape, padded, strict=True) if n > 1]


def dimensions_of(arrays: list[Operand], shape: tuple[int, ...]) -> int:
    """The axes that are left when those which all the arrays run through are joined."""
    extents, strides = [n for n in shape if n > 1], [_strides(each, shape) for each in arrays]
    joints = range(1, len(extents))
    return 1 + min(
        sum(any(each[n - 1] != each[n] * extents[n] for each in strides) for n in joints),
        sum(any(each[n] != each[n - 1] * extents[n - 1] for each in strides) for n in joints),
    )


def is_dense(array: Operand) -> bool:
    return dimensions_of([array], array.shape) == 1 and min(array.step(0), array.step(-1)) == 1


def option_of(work: ArrayWork, position: int, name: str) -> Any:
    return dict(work.keywords).get(name, (*work.given, None, None, None)[position])
