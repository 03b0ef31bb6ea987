"""The stencils as parallel Numba kernels."""

import numpy as np

from peakbench import Task, Unsupported, variant
from peakbench.builtin.kernels import files
from peakbench.builtin.variants.calls import (
    LOOPS,
    STREAMS,
    WHY_NOT_SIMPLE,
    flat,
    is_simple,
    writing_out,
)
from peakbench.builtin.variants.heat_numba import ONE_STEP, one_step
from peakbench.model.variant import Call

# Three planes' worth of a band this large stay in a core's own cache.
_BAND_BYTES = 2**16


@variant("diff_y", "parallel", **LOOPS)
def diff_parallel(task: Task) -> Call:
    from peakbench.builtin.kernels.numba_loops import difference

    (b, a), row = flat(task), task.size.shape[1]
    return writing_out(task, difference, b[row:], b[:-row], a)


@variant("laplace", "parallel", **LOOPS | {"kernels": files("numba_loops.py") + ONE_STEP})
def laplace_parallel(task: Task) -> Call:
    from peakbench.builtin.kernels.numba_loops import laplace_2d, laplace_3d

    (b,) = task.inputs
    if not is_simple(task):
        return writing_out(task, one_step(task).run, b, task.out)
    kernel = laplace_2d if b.ndim == 2 else laplace_3d
    return writing_out(task, kernel, b, task.out, b.dtype.type(2 * b.ndim))


@variant("diff_y", "streaming", default=False, **STREAMS)
def diff_streaming(task: Task) -> Call:
    from peakbench.builtin.kernels.numba_streams import scaled_sum

    (b, a), row = flat(task), task.size.shape[1]
    return writing_out(task, scaled_sum, b[row:], b[:-row], a, b.dtype.type(-1))


@variant("laplace", "streaming", default=False, **STREAMS)
def laplace_streaming(task: Task) -> Call:
    from peakbench.builtin.kernels.numba_streams import laplace
    from peakbench.builtin.kernels.numba_vectors import LINE_BYTES

    if not is_simple(task):
        raise Unsupported(WHY_NOT_SIMPLE)
    (b, a), (*outer, rows, row) = flat(task), task.size.shape
    plane, planes = (rows * row, range(1, outer[0] - 1)) if outer else (0, range(1))
    band = max(8, _BAND_BYTES // (row * b.itemsize))
    # A band goes through all planes before the next starts, so its neighbours are still cached.
    spans = [
        (z * plane + y * row, z * plane + min(y + band, rows - 1) * row)
        for y in range(1, rows - 1, band)
        for z in planes
    ]
    mask = np.resize(np.pad(np.ones(row - 2, b.dtype), 1), row + LINE_BYTES // b.itemsize)
    weight = b.dtype.type(2 * len(task.size.shape))
    return writing_out(task, laplace, b, a, np.array(spans), mask, plane, weight)
