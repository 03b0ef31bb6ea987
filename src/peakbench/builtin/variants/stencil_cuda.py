"""The stencils as CUDA kernels, compiled for the shape at hand."""

import math
from dataclasses import replace

from peakbench import Task, Unsupported, variant
from peakbench.builtin.kernels import blocks_for, cuda_kernel, files
from peakbench.builtin.variants.calls import WHY_NOT_SIMPLE, is_simple, writing_out
from peakbench.kernels.heat import SOURCE, Stencil
from peakbench.model.variant import Call

_STENCILS = ("diff_y", "laplace")
_ON_CUPY = {"library": "cupy", "temporaries": 0}
_LINE_BYTES = 128
# Threads across, rows of threads, and packs a thread: the best of a sweep on an H200.
_TILES = {("diff_y", 2): (256, 1, 2), ("laplace", 2): (256, 1, 3), ("laplace", 3): (32, 8, 6)}


@variant(_STENCILS, "reads-twice", default=False, kernels=files("stencil_columns.cu"), **_ON_CUPY)
def columns(task: Task, carry: bool = False) -> Call:
    if not is_simple(task):
        raise Unsupported(WHY_NOT_SIMPLE)
    layers, *rest = task.size.shape
    layer, block = math.prod(rest), 128
    shape = {"LAYERS": layers, "LAYER": layer, "ROW": rest[-1]}
    kernel = cuda_kernel(
        "stencil_columns.cu", task.workload.name, task.out.dtype, CARRY=int(carry), **shape
    )
    arrays = (*task.inputs, *task.inputs, task.out)
    return writing_out(task, kernel, (blocks_for(layer, block),), (block,), arrays)


carries = replace(columns, name="carries", options={"carry": True})


@variant(_STENCILS, "tuned", kernels=(*files("stencil_tuned.cu"), SOURCE), **_ON_CUPY)
def tuned(task: Task) -> Call:
    if not is_simple(task):
        stencil = Stencil.on(task.out, task.workload.order, task.workload.boundary)
        one = stencil.compiled(1, heat=False)
        task.note = f"tiles of {one.tile}"
        return writing_out(task, one.run, *task.inputs, task.out, task.out.dtype.type(1))
    layers, *rest = task.size.shape
    layer, row, itemsize = math.prod(rest), rest[-1], task.out.itemsize
    width, height, depth = _TILES[task.workload.name, len(task.size.shape)]
    span, line = width * 16 // itemsize, _LINE_BYTES // itemsize
    row_step, layer_step = (max(span, round(extent / line) * line) for extent in (row, layer))
    kernel = cuda_kernel(
        "stencil_tuned.cu",
        task.workload.name,
        task.out.dtype,
        **{"LAYERS": layers, "LAYER": layer, "ROW": row},
        **{"LAYER_STEP": layer_step, "ROW_STEP": row_step},
        **{"WIDTH": width, "HEIGHT": height, "DEPTH": depth},
    )
    blocks = (
        blocks_for(row_step, span)
        * blocks_for(layer_step, height * row_step)
        * blocks_for(task.out.size, depth * layer_step)
    )
    return writing_out(task, kernel, (blocks,), (width, height), (*task.inputs, task.out))
