"""Single array operations, in the syntax that NumPy and CuPy share."""

from dataclasses import replace
from functools import partial

from peakbench import Task, variant
from peakbench.arrays.host import Array
from peakbench.builtin.workloads.operation import REPEATED, REPEATS, Single, arguments_of
from peakbench.model.variant import Call


@variant("operation", "call", library="cupy", ordinary=True, temporaries=6)
def plain_call(task: Task) -> Call:
    def bound(single: Single) -> Call:
        function = single.function
        return partial(function, *arguments_of(function, task.library.xp, task.inputs[0]))

    answer = bound(task.workload.answering)
    if task.workload.call not in REPEATED:
        return answer
    repeated = bound(REPEATED[task.workload.call])

    def call() -> Array:
        for _ in range(REPEATS):
            repeated()
        return answer()

    return call


on_numpy = replace(plain_call, library="numpy")
