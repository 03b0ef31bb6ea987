"""Matrix products and differences in Julia."""

from typing import Any

from peakbench import Task, variant
from peakbench.builtin.kernels import files
from peakbench.model.variant import Call, Variant


def in_julia(task: Task, function: str, file: str) -> Call:
    task.library.include(*files(file))
    return task.library.prepare(task, function)


def _declared(workload: str, name: str, function: str, **options: Any) -> Variant:
    file = f"{workload}.jl"
    arguments = {"function": function, "file": file}
    declare = variant(
        workload, name, library="julia", kernels=files(file), options=arguments, **options
    )
    return declare(in_julia)


VARIANTS = [
    _declared("gemm", "preallocated", "gemm_preallocated", temporaries=0),
    _declared("gemm", "allocating", "gemm_allocating", default=False, ordinary=True),
    _declared("diff_y", "loop", "diff_loop", temporaries=0),
    _declared("diff_y", "broadcast", "diff_broadcast", temporaries=0, serial=True),
]
