"""What the variants that run a hand-written kernel in place have in common."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from peakbench import Task, Unsupported
from peakbench.arrays.host import Array
from peakbench.builtin.kernels import files
from peakbench.model.variant import Call

LOOPS = {"library": "numba", "temporaries": 0, "kernels": files("numba_loops.py")}
STREAMS = LOOPS | {"kernels": files("numba_streams.py", "numba_vectors.py")}
WHY_NOT_SIMPLE = "this kernel is written for order 2 and a zero boundary, in 2-D and 3-D"


def writing_out(task: Task, function: Callable[..., object], *arguments: object) -> Call:
    def call() -> Array:
        function(*arguments)
        return task.out

    return call


def with_option(
    task: Task, function: Callable[..., Array], name: str, value: str, usual: str
) -> Callable[..., Array]:
    """A library's function with a keyword argument that it need not have for the usual value."""
    if value == usual:
        return function
    try:
        with suppress(ValueError):  # Compiled functions have no signature.
            inspect.signature(function).bind_partial(**{name: value})
    except TypeError:
        raise Unsupported(f"{task.library.name} has no {name}={value}") from None
    return partial(function, **{name: value})


def flat(task: Task) -> tuple[Array, ...]:
    """The inputs and the output as 1-D views."""
    return tuple(array.reshape(-1) for array in (*task.inputs, task.out))


def is_simple(task: Task) -> bool:
    """Whether the kernels for the 5-point and 7-point stencils can do it."""
    work = task.workload
    return work.name == "diff_y" or (
        work.order == 2 and work.boundary == "zero" and len(task.size.shape) > 1
    )
