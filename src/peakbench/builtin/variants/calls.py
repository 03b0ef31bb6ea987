"""What the variants that run a hand-written kernel in place have in common."""

from collections.abc import Callable

from peakbench import Task
from peakbench.builtin.kernels import files
from peakbench.model.arrays import Array
from peakbench.model.variant import Call

LOOPS = {"library": "numba", "temporaries": 0, "kernels": files("numba_loops.py")}
STREAMS = LOOPS | {"kernels": files("numba_streams.py", "numba_vectors.py")}


def writing_out(task: Task, function: Callable[..., object], *arguments: object) -> Call:
    def call() -> Array:
        function(*arguments)
        return task.out

    return call


def flat(task: Task) -> tuple[Array, ...]:
    """The inputs and the output as 1-D views."""
    return tuple(array.reshape(-1) for array in (*task.inputs, task.out))
