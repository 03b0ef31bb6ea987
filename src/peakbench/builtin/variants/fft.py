"""FFTs on data that stays where it is."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from peakbench import Task, Unsupported, kernels, variant
from peakbench.arrays.host import Array, spec_of
from peakbench.builtin.variants.calls import with_option
from peakbench.kernels.compiling import FOLDER
from peakbench.model.variant import Call

TRANSFORMS = ("fft", "ifft", "rfft", "irfft")
FFT_KERNELS = sorted(FOLDER.glob("fft*.cu"))


@variant(
    TRANSFORMS,
    "call",
    needs="transform",
    ordinary=True,
    default=lambda library: "plan" not in library.offers,
    default_with=("axes",),  # Not every layout has a plan.
    temporaries=3,
)
def ordinary_call(task: Task) -> Call:
    transform = _transform(task, task.workload.name)
    return partial(transform, task.inputs[0], _lengths(task), task.workload.axes(task.size))


@variant("rfft", "promoted", needs="transform", default=False, temporaries=8)
def promoted(task: Task) -> Call:
    """Real input given to the complex transform, of whose answer half is redundant."""
    fftn, axes = _transform(task, "fft"), task.workload.axes(task.size)
    kept, shape = tuple(map(slice, task.out.shape)), _lengths(task)
    return lambda: fftn(task.inputs[0], shape, axes)[kept]


@variant(TRANSFORMS, "planned", needs="plan")
def planned(task: Task, **options: str) -> Call:
    """One plan and one output, made once and reused."""
    library, kind, (x,), out = task.library, task.workload.name, task.inputs, task.out
    if kind != "irfft":
        return scaled_plan(task, x, out, **options)
    source, scale = library.empty(spec_of(x)), task.workload.scale(task.size)
    execute = library.plan(kind, source, out, task.workload.axes(task.size), **options)

    def call() -> Array:
        library.xp.multiply(x, scale, out=source)  # It destroys its input; the copy also scales.
        execute()
        return out

    return call


def scaled_plan(task: Task, source: Array, target: Array, **options: str) -> Call:
    """A plan never scales, so that takes a further pass."""
    transform, multiply = task.workload, task.library.xp.multiply
    execute = task.library.plan(
        transform.name, source, target, transform.axes(task.size), **options
    )
    scale = transform.scale(task.size)

    def call() -> Array:
        execute()
        if scale != 1:
            multiply(target, scale, out=target)
        return target

    return call


def _lengths(task: Task) -> tuple[int, ...] | None:
    """The input of irfft leaves them open, and without them mkl_fft scales by all axes' lengths."""
    needed = task.workload.name == "irfft" or task.workload.norm != "backward"
    return task.workload.lengths(task.size) if needed else None


def _transform(task: Task, kind: str) -> Callable[..., Array]:
    return with_option(task, task.library.transform(kind), "norm", task.workload.norm, "backward")


@variant(TRANSFORMS, "plan-each-call", needs="plan", default=False)
def plan_each_call(task: Task) -> Call:
    return lambda: planned.prepare(task)()


efforts = [
    replace(planned, name=name.lower(), library="pyfftw", default=False, options={"effort": name})
    for name in ("ESTIMATE", "PATIENT")
]


@variant(TRANSFORMS, "no-pool", needs="transform", library="cupy", default=False, temporaries=3)
def no_pool(task: Task) -> Call:
    """The ordinary call, with every array fresh from the driver."""
    from cupy.cuda import using_allocator

    ordinary = ordinary_call.prepare(task)

    def call() -> Array:
        with using_allocator(None):
            return ordinary()

    return call


@variant(
    TRANSFORMS,
    "batch-last",
    needs="transform",
    accepts=lambda size: size.batch is not None,
    default=False,
    temporaries=5,
    only={"axes": ("all",)},
)
def batch_last(task: Task) -> Call:
    """The ordinary call on data stored with the batch as its last axis, so each one is strided."""
    if task.library.immutable:
        raise Unsupported(f"{task.library.name} has no views, and would copy the array")
    library, kind = task.library, task.workload.name
    host = library.to_host(task.inputs[0])
    stored = library.to_device(np.ascontiguousarray(np.moveaxis(host, 0, -1)))
    transform, axes = _transform(task, kind), tuple(range(len(task.size.shape)))
    shape = _lengths(task)

    def batch_first(array: Array) -> Array:
        """A view in the usual order, not a copy."""
        for axis in reversed(axes):
            array = array.swapaxes(axis, axis + 1)
        return array

    task.inputs = (batch_first(stored),)
    return lambda: batch_first(transform(stored, shape, axes))


@variant(
    ("fft", "ifft"),
    "two-pass",
    library="cupy",
    default=False,
    kernels=FFT_KERNELS,
    only={"axes": ("all",), "norm": ("backward",)},
)
def two_pass(task: Task) -> Call:
    """One pass over memory for the rows, and one for the columns."""
    check_one_plane(task)
    transform = kernels.ifft2 if task.workload.inverse else kernels.fft2
    return partial(transform, task.inputs[0], task.out)


def check_one_plane(task: Task) -> None:
    """A batch of 1-D transforms has a 2-D array too, so the kernels cannot tell."""
    if task.size.batch or len(task.size.shape) != 2:
        raise Unsupported("its kernels do one transform in two dimensions only")
