"""What the hand-written stencil kernels share: their axes, and steps dealt to passes."""

from collections.abc import Callable
from typing import NamedTuple

from peakbench.arrays.host import Array
from peakbench.kernels.compiling import blocks_for


class Pass(NamedTuple):
    """One pass over memory."""

    run: Callable[..., object]
    """Takes its source, its target and any further arguments."""
    tile: str = ""


def extents(shape: tuple[int, ...]) -> tuple[int, int, int]:
    """As z, y and x. Kernels stream along z, so a 2-D array lacks y."""
    *outer, nx = shape
    nz, ny = (*outer, 1, 1)[:2]
    return nz, ny, nx


def balanced_depth(extent: int, halo: int, tiles: int, workers: int) -> int:
    """How far a tile goes along z. Deep ones waste less on halos, shallow ones fewer workers."""

    def cost(depth: int) -> float:
        rounds = blocks_for(tiles * blocks_for(extent, depth), workers)
        # Workers never end together: a part of the last round is lost.
        return (rounds + 1 / 16) * (depth + 2 * halo)

    return min((blocks_for(extent, cuts) for cuts in range(1, 8 * workers + 1)), key=cost)


class Passes:
    """Takes so many steps in the fewest passes, of nearly equal length."""

    def __init__(self, steps: int, most_steps: int, prepare: Callable[[int], Pass]) -> None:
        self.count, self.most_steps = blocks_for(steps, most_steps), most_steps
        each, self._longer = divmod(steps, self.count)
        self._short = prepare(each)
        self._long = prepare(each + 1) if self._longer else self._short
        self.note = f"tiles of {self._long.tile}" if self._long.tile else ""
        if most_steps > 1:
            lengths = f"{each} or {each + 1}" if self._longer else each
            self.note = f"steps a pass: {lengths}; {self.note}"

    def run(self, source: Array, out: Array, spare: Array, *arguments: object) -> Array:
        """`spare` is an array like `out`, which a single pass does not need."""
        for left in reversed(range(self.count)):
            target = spare if left % 2 else out
            (self._long if left < self._longer else self._short).run(source, target, *arguments)
            source = target
        return out
