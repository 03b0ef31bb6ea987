"""The heat equation as one CUDA kernel, compiled for one step a pass or for many."""

from dataclasses import replace
from functools import partial

from peakbench import Task, variant
from peakbench.kernels.heat import SOURCE, Stencil, heat_steps, passes_for
from peakbench.model.variant import Call


@variant("heat", "fused-steps", library="cupy", temporaries=1, kernels=SOURCE)
def fused_steps(task: Task, fuse: bool = True) -> Call:
    heat, (u,) = task.workload, task.inputs
    passes = passes_for(Stencil.on(u, heat.order, heat.boundary), heat.steps, fuse)
    task.note = passes.note
    if fuse and passes.most_steps == 1:
        task.note = f"one step a pass, since shared memory holds no more; {task.note}"
    options = {"order": heat.order, "boundary": heat.boundary, "fuse": fuse}
    return partial(heat_steps, u, heat.steps, heat.k, task.out, **options)


each_step = replace(fused_steps, name="each-step", options={"fuse": False})
