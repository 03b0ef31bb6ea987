"""Compiles one pass of a 2-D transform, for the layouts that it reads and writes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from peakbench.arrays.host import Array
from peakbench.kernels.compiling import FOLDER, blocks_for, cuda_source
from peakbench.kernels.fft_lines import LinePlan

_FILES = [FOLDER / f"fft_{name}.cu" for name in ("butterfly", "line", "passes")]

PassKind = Literal["forward", "inverse", "filter", "from_real", "to_real"]
Pass = Callable[[Array, Array, Array], None]
"""Takes the source, the target and the filter's factors."""


@dataclass(frozen=True)
class Tiling:
    """Where an array's elements lie. An axis is a tile's length, and the steps between and in."""

    across: tuple[int, int, int]
    """From line to line."""
    along: tuple[int, int, int]
    size: int

    @classmethod
    def of(cls, lines: int, length: int, tile_lines: int = 1, tile_length: int = 1) -> "Tiling":
        """Each `tile_lines` lines lie together. By default it is C order."""
        tile = tile_lines * tile_length
        strip = blocks_for(length, tile_length) * tile
        across, along = (tile_lines, strip, tile_length), (tile_length, tile, 1)
        return cls(across, along, blocks_for(lines, tile_lines) * strip)

    @property
    def transposed(self) -> "Tiling":
        return Tiling(self.along, self.across, self.size)

    def __str__(self) -> str:
        return f"Layout<Axis<{_listed(self.across)}>, Axis<{_listed(self.along)}>>"


def pass_source(
    kind: PassKind, plan: LinePlan, count: int, source: Tiling, target: Tiling, scale: float
) -> str:
    back = plan.reversed
    constants = {
        "N": plan.length,
        "COUNT": count,
        "THREADS": plan.threads,
        "LINES": plan.lines,
        "POINTS": plan.points,
        "BLOCKS": plan.blocks,
        "STAGES": len(plan.radices),
        "TABLE": sum(plan.runs),
        "RADICES[]": f"{{{_listed(plan.radices + back.radices)}}}",
        "GAPS[]": f"{{{_listed((*plan.gaps, *back.gaps))}}}",
    }
    lines = [
        f"typedef {'float' if plan.itemsize == 8 else 'double'} real;",
        *(f"constexpr int {name} = {value};" for name, value in constants.items()),
        f"constexpr real SCALE = {scale!r};",
        f"#define SOURCE_LAYOUT {source}",
        f"#define TARGET_LAYOUT {target}",
        f"#define Input {'real' if kind == 'from_real' else 'Complex'}",
        f"#define Output {'real' if kind == 'to_real' else 'Complex'}",
        f"#define PASS {kind}",
        f"#define KERNEL fft_{kind}",
    ]
    return "\n".join([*lines, cuda_source(*_FILES)])


def compile_pass(
    kind: PassKind, plan: LinePlan, count: int, source: Tiling, target: Tiling, scale: float = 1
) -> Pass:
    """It transforms `count` lines, on the device that is current now."""
    import cupy

    text = pass_source(kind, plan, count, source, target, scale)
    kernel = cupy.RawKernel(text, f"fft_{kind}", options=("--std=c++17", "-default-device"))
    kernel.max_dynamic_shared_size_bytes = shared_bytes = plan.shared_bytes
    tables = np.concatenate([plan.twiddles(), plan.reversed.twiddles()])
    twiddles = cupy.asarray(tables, blocking=True)
    grid = (blocks_for(count, plan.lines * (2 if kind.endswith("real") else 1)),)
    block = (plan.threads * plan.lines,)

    def run(source: Array, target: Array, factors: Array) -> None:
        kernel(grid, block, (source, target, twiddles, factors), shared_mem=shared_bytes)

    return run


def _listed(numbers: tuple[int, ...]) -> str:
    return ", ".join(map(str, numbers))
