"""Chooses how a block of threads transforms lines of one length. fft_line.cu follows the plan."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate
from operator import mul

import numpy as np

from peakbench.errors import Unsupported
from peakbench.kernels.compiling import blocks_for

# A block keeps its lines in registers, of which a multiprocessor has 256 KiB.
_MOST_BYTES, _MOST_THREADS = 2**17, 1024
_MOST_RADIX, _EASY_POINTS = 32, 20
_BANKS_BYTES = 128


@dataclass(frozen=True)
class LinePlan:
    length: int
    itemsize: int
    radices: tuple[int, ...]
    threads: int
    """For each line."""
    lines: int
    """In each block."""

    @property
    def points(self) -> int:
        """The most that a thread holds in any stage."""
        return max(r * blocks_for(self.length // r, self.threads) for r in self.radices)

    @property
    def blocks(self) -> int:
        """How many should share a multiprocessor. Points take up to 5/9 of the registers."""
        threads = 32 * blocks_for(self.threads * self.lines, 32)
        fitting = 5 * 2**18 // (9 * threads * self.points * self.itemsize)
        return max(1, min(fitting, _MOST_THREADS // threads, 8))

    @property
    def runs(self) -> list[int]:
        """The length of the transforms that are complete after each stage."""
        return list(accumulate(self.radices, mul))

    @property
    def gaps(self) -> list[int]:
        """The padding after each run in shared memory, which keeps writes in different banks."""
        banks, runs = _BANKS_BYTES // self.itemsize // self.lines, self.runs
        later = ((run // r - run) % banks for run, r in zip(runs, self.radices, strict=True))
        return [1 - runs[0] % 2, *list(later)[1:]]

    @property
    def reversed(self) -> "LinePlan":
        return replace(self, radices=self.radices[::-1])

    @property
    def shared_bytes(self) -> int:
        """Enough for either order of the radices."""
        pairs = (pair for p in (self, self.reversed) for pair in zip(p.runs, p.gaps, strict=True))
        return max(self.length // run * (run + gap) for run, gap in pairs) * self.bytes_across

    @property
    def bytes_across(self) -> int:
        return self.lines * self.itemsize

    def twiddles(self) -> np.ndarray:
        """In long double, since rounding an angle to a double would add to the FFT's error."""
        circle, stages = 8 * np.arctan(np.longdouble(1)), zip(self.radices, self.runs, strict=True)
        angles = [circle / run * np.outer(range(r), range(run // r)).ravel() for r, run in stages]
        return np.exp(-1j * np.concatenate(angles)).astype(f"c{self.itemsize}")


def plan_lines(length: int, itemsize: int, shared_bytes: int, lines: int) -> LinePlan:
    """A block gets that many lines, or fewer if they do not fit."""
    if pow(30, length.bit_length(), length):
        raise Unsupported(f"the length {length} has a factor other than 2, 3 and 5")
    while lines:
        plans = _plans(length, itemsize, lines) if length * itemsize * lines <= _MOST_BYTES else ()
        best = min(plans, key=_cost, default=None)
        if best and best.shared_bytes <= shared_bytes:
            return best
        lines //= 2
    raise Unsupported(f"a line of {length} points does not fit in one block of this GPU")


def _plans(length: int, itemsize: int, lines: int) -> Iterator[LinePlan]:
    for radices in _factorings(length, _MOST_RADIX):
        counts = {blocks_for(length // r, turns) for r in radices for turns in (1, 2, 3, 4)}
        for threads in sorted(counts, reverse=True):
            if threads * lines <= _MOST_THREADS:
                yield LinePlan(length, itemsize, radices, threads, lines)


def _factorings(length: int, most: int) -> Iterator[tuple[int, ...]]:
    """In descending order, and the most even first."""
    if length <= most:
        yield (length,)
    for radix in range(2, min(most, length // 2) + 1):
        if length % radix == 0:
            yield from ((radix, *rest) for rest in _factorings(length // radix, radix))


def _cost(plan: LinePlan) -> tuple[float, int]:
    """Every stage costs each thread all its places, in use or not. Many leave too few threads."""
    places = len(plan.radices) * plan.threads * plan.points
    return places * (1 + max(0, plan.points - _EASY_POINTS) / 60), plan.points
