"""The heat equation as Numba kernels: one pass over memory for each step, or for many."""

from functools import partial

import numpy as np

from peakbench import ArraySpec, Task, variant
from peakbench.arrays.host import spec_of
from peakbench.builtin.kernels import blocks_for, files
from peakbench.kernels.passes import Pass, Passes, balanced_depth, extents
from peakbench.model.variant import Call

ONE_STEP = files("numba_one_step.py", "numba_radii.py", "numba_vectors.py")
_FUSED = files("numba_fused_steps.py", "numba_rows.py", "numba_radii.py", "numba_vectors.py")
_WEIGHTS = {2: (-2, 1, 0), 4: (-5 / 2, 4 / 3, -1 / 12)}
# By dimensions: the deepest halo, and a tile's most rows and columns. The best of a sweep.
_TILES = {1: (48, 1, 2048), 2: (24, 1, 1024), 3: (8, 64, 512)}


@variant("heat", "each-step", library="numba", temporaries=1, kernels=ONE_STEP)
def each_step(task: Task) -> Call:
    return _call(task, Passes(task.workload.steps, 1, lambda _: one_step(task)))


@variant("heat", "fused-steps", library="numba", temporaries=1, kernels=_FUSED)
def fused_steps(task: Task) -> Call:
    most_steps = _TILES[len(task.size.shape)][0] // (task.workload.order // 2)
    return _call(task, Passes(task.workload.steps, most_steps, partial(_fused_pass, task)))


def _call(task: Task, passes: Passes) -> Call:
    task.note = passes.note
    spare = task.library.empty(spec_of(task.out)) if passes.count > 1 else None
    return partial(passes.run, *task.inputs, task.out, spare)


def one_step(task: Task) -> Pass:
    """Of `heat`, or else the Laplacian."""
    from peakbench.builtin.kernels.numba_one_step import step

    work = task.workload
    keep, k = (1, work.k) if work.name == "heat" else (0, 1)
    own, near, far = (k * weight for weight in _WEIGHTS[work.order])
    weights = np.array([keep, keep + len(task.size.shape) * own, near, far], task.out.dtype)
    others = (extents(task.size.shape), work.order // 2, work.boundary == "periodic", weights)
    return Pass(lambda b, a: step(b.reshape(-1), a.reshape(-1), *others))


def _fused_pass(task: Task, steps: int) -> Pass:
    from peakbench.builtin.kernels.numba_fused_steps import SPARE_ROWS, Axis, Plan, advance
    from peakbench.builtin.kernels.numba_vectors import LINE_BYTES, VECTOR_BYTES

    work, threads, (nz, ny, nx) = task.workload, task.library.threads, extents(task.size.shape)
    lanes, line = VECTOR_BYTES // task.out.itemsize, LINE_BYTES // task.out.itemsize
    _, height, width = _TILES[len(task.size.shape)]
    down, across = blocks_for(ny, height), blocks_for(nx, width)

    def axis(extent: int, tile: int) -> Axis:
        radius = work.order // 2 if extent > 1 else 0
        return Axis(extent, radius, tile, steps * radius)

    y = axis(ny, blocks_for(ny, down))
    x = axis(nx, blocks_for(nx, across * line) * line)
    z = axis(nz, balanced_depth(nz, axis(nz, nz).halo, down * across, threads))
    columns = max(lanes, blocks_for(x.tile + 2 * x.halo, lanes)) * lanes
    # An odd number of cache lines, so that rows do not fall on the same sets of the cache.
    pitch = (blocks_for(columns + x.radius * lanes, line) | 1) * line
    rows = SPARE_ROWS + (2 * z.halo + 2) * (y.tile + 2 * y.halo)
    corners = np.mgrid[: nz : z.tile, : ny : y.tile, : nx : x.tile].reshape(3, -1).T.copy()
    shape = (min(threads, len(corners)), rows * pitch)
    rings = task.library.empty(ArraySpec(shape, task.out.dtype.name))
    rings[...] = 0
    plan = Plan(steps, work.boundary == "periodic", work.k, columns, pitch)
    tile = "x".join(str(each.tile) for each in (z, y, x) if each.radius)
    others = (rings, corners, z, y, x, plan)
    return Pass(lambda b, a: advance(b.reshape(-1), a.reshape(-1), *others), tile)
