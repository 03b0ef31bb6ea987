"""The three cases of `launch`.

On the GPU a block takes a row, and the name ends in its threads; or, with `-each`, every element
has a block of one thread.
"""

import re
import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from peakbench import Task, variant
from peakbench.builtin.kernels import files, launch_cases
from peakbench.builtin.variants.calls import writing_out
from peakbench.builtin.workloads.launch import summed_reference
from peakbench.model.variant import Call, Variant

_CASES = {"a-loop": "loop", "b-closed-form": "closed_form", "c-unused-loop": "unused_loop"}
_SWEEP = [2**power for power in range(11)]
_MAX_GRID_Y = 65535
_STEP_IN_PTX = "0d" + np.array(launch_cases.STEP, ">f8").tobytes().hex().upper()


def _on_gpu(task: Task, case: str, threads: int, block_each: bool = False) -> Call:
    from peakbench.builtin.kernels.launch_kernels import row_kernel

    kernel = row_kernel(getattr(launch_cases, case))
    arguments = (*task.inputs, task.out, task.workload.steps)
    rows, columns = task.size.shape
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*Grid size")  # Poor launch shapes are the subject.
        launch = kernel[(rows, min(columns, _MAX_GRID_Y) if block_each else 1), threads]
    launch(*arguments)
    task.note = _loop_in("".join(kernel.inspect_asm().values()))
    return writing_out(task, launch, *arguments)


def _on_cpu(task: Task, case: str) -> Call:
    from numba import njit, prange

    gain: Any = njit(getattr(launch_cases, case))

    @njit(parallel=True)
    def kernel(a: np.ndarray, out: np.ndarray, steps: int) -> None:
        for row in prange(a.shape[0]):
            for column in range(a.shape[1]):
                out[row, column] = a[row, column] + gain(steps)

    return writing_out(task, kernel, *task.inputs, task.out, task.workload.steps)


def _loop_in(ptx: str) -> str:
    if re.search(rf"add(\.rn)?\.f64[^;]*{_STEP_IN_PTX}", ptx):
        return "the compiled PTX adds 0.01: it has the loop"
    return "the compiled PTX never adds 0.01: it has no loop"


def _cases() -> list[Variant]:
    found = []
    for name, case in _CASES.items():
        summed = case == "loop"
        on_cpu = variant(
            "launch",
            name,
            library="numba",
            precisions=("fp64",),
            ordinary=summed,
            computes=name,
            temporaries=0,
            kernels=files("launch_cases.py"),
            reference=summed_reference if summed else None,
            options={"case": case},
        )(_on_cpu)
        found.append(on_cpu)
        shapes = {str(n): {"threads": n} for n in (_SWEEP if summed else (1, 256))}
        shapes["each"] = {"threads": 1, "block_each": True}
        found += [
            replace(
                on_cpu,
                function=_on_gpu,
                name=f"{name}-{suffix}",
                library="numba-cuda",
                default=suffix in ("each", "256"),
                ordinary=summed and suffix == "each",
                block_threads=None if suffix == "each" else shape["threads"],
                kernels=files("launch_cases.py", "launch_kernels.py"),
                options={"case": case} | shape,
            )
            for suffix, shape in shapes.items()
        ]
    return found


cases = _cases()
