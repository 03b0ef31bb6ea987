"""A card's measured single operations, and the time of one of any size between them."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np

from peakbench.model.parameters import texts_in

if TYPE_CHECKING:
    from peakbench.analysis.rows import Row

Shape = tuple[float, ...]
"""Rows and columns. For `gemm` it is M, N, K and the batch, and for an FFT see `fft_shape`."""
TRANSFORMS = ("fft", "ifft", "rfft", "irfft")

# A card does about this many multiply-adds in the time that it takes to move a number.
_BALANCE = 50
# How far apart the two precisions count as being, beside the logarithms of a shape.
_PRECISION_DISTANCE = 2.0
_SHORTEST_S = 1e-7


@dataclass(frozen=True)
class ProfilePoint:
    call: str
    is_single: bool
    """Whether it is in float32."""
    shape: Shape
    host_s: float
    """The time to launch it, or all its time if it makes the host wait."""
    device_s: float | None
    """None if it makes the host wait."""


class Curve:
    """All that was measured of one call."""

    def __init__(self, points: list[ProfilePoint]) -> None:
        self._points = points = sorted(
            points, key=lambda p: (_amount(p.call, p.shape), -p.is_single)
        )
        self.at = lru_cache(2**12)(self._at)
        self.waits = any(each.device_s is None for each in points)
        self.least_host_s = points[0].host_s
        self.least_device_s, most_s = map(self._device_s, (points[0], points[-1]))
        self._rate = max(0, most_s - self.least_device_s) / _amount(
            points[-1].call, points[-1].shape
        )

    def _at(self, shape: Shape, is_single: bool) -> tuple[float, float]:
        """The host's time and the card's.

        The card's is a fixed time and a rate, corrected by how the nearest points differ from that.
        """
        if is_single and not any(each.is_single for each in self._points):
            host_s, device_s = self._at(shape, False)
            return host_s, (device_s + self.least_device_s) / 2  # It has half the bytes to move.
        distances = np.linalg.norm(self._places - _place(shape, is_single), axis=1)
        host_s, correction = np.exp(distances @ self._weights[:-1] + self._weights[-1]).tolist()
        return self.least_host_s if self.waits else host_s, correction * self._straight_s(shape)

    def covers(self, other: "Curve") -> bool:
        ends = (other._points[0], other._points[-1])
        return {each.shape for each in ends} <= {each.shape for each in self._points}

    def _device_s(self, point: ProfilePoint) -> float:
        if not self.waits:
            return max(_SHORTEST_S, point.device_s or 0)
        return max(_SHORTEST_S, point.host_s - self.least_host_s, point.device_s or 0)

    def _straight_s(self, shape: Shape) -> float:
        return self.least_device_s + self._rate * _amount(self._points[0].call, shape)

    @cached_property
    def _places(self) -> np.ndarray:
        return np.array([_place(each.shape, each.is_single) for each in self._points])

    @cached_property
    def _weights(self) -> np.ndarray:
        """Of linear radial functions, which along one axis give straight lines that end level."""
        distances = np.linalg.norm(self._places[:, None] - self._places, axis=2)
        system = np.pad(distances, (0, 1), constant_values=1)
        system[-1, -1] = 0
        values = [(p.host_s, self._device_s(p) / self._straight_s(p.shape)) for p in self._points]
        return np.linalg.lstsq(system, np.log([*values, (1, 1)]))[0]


def fft_shape(lengths: tuple[int, ...], batch: float) -> Shape:
    """After its length and batch, numbers that set apart its dimensions and awkward lengths."""
    rough = 1
    for length in lengths:
        for prime in (2, 3, 5, 7):
            while length > 1 and not length % prime:
                length //= prime
        rough = max(rough, length)
    return math.prod(lengths), batch, 8 ** len(lengths), min(rough, 128) ** 2


def points_of(rows: Iterable["Row"]) -> Iterator[ProfilePoint]:
    """From the sound rows of `study=card`, each for one call."""
    points = [(row, point) for row in rows if (point := _point(row))]
    plain = {(p.shape, p.is_single): p for _, p in points if p.call == "scalar"}
    for row, point in points:
        repeats, _, unit = row.family.partition(" ")
        if unit != "times":
            yield point
        elif last := plain.get((point.shape, point.is_single)):
            host_s = max(_SHORTEST_S, point.host_s - last.host_s) / int(repeats)
            device_s = point.device_s and max(0, point.device_s - (last.device_s or 0)) / int(
                repeats
            )
            yield replace(point, host_s=host_s, device_s=device_s)


def _point(row: "Row") -> ProfilePoint | None:
    call, extents, batch = row.workload, row.extent.shape, row.extent.batch or 1
    stated, shape = texts_in(row.parameters), tuple(map(float, extents))
    if call == "operation":
        call = stated.pop("call", "scalar")
    elif (call, row.variant) == ("gemm", "allocating"):
        shape = (*(extents if len(extents) == 3 else extents * 3), batch)
    elif call in TRANSFORMS and row.variant == "call":
        shape = fft_shape(extents, batch)
    else:
        return None
    if stated or row.precision not in ("fp32", "fp64") or row.cache != "warm":
        return None
    # An upload holds the host until its bytes are in a staging buffer.
    if row.device_s is None or call == "upload":
        return ProfilePoint(call, row.precision == "fp32", shape, row.time_s, None)
    return ProfilePoint(call, row.precision == "fp32", shape, row.enqueue_s, row.device_s)


def _amount(call: str, shape: Shape) -> float:
    """What its time grows in proportion to. A factorisation gets more efficient as it grows."""
    if call == "gemm":
        m, n, k, batch = shape
        return batch * (m * n * k + _BALANCE * (m * n + n * k + m * k))
    return shape[0] * shape[1]


def _place(shape: Shape, is_single: bool) -> np.ndarray:
    return np.array([*(math.log(max(1, each)) for each in shape), _PRECISION_DISTANCE * is_single])
