"""The plug-in of planted.py: each variant is slow for one cause, unless it is `cured`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import erf

from peakbench import ArraySpec, Call, Precision, Size, Task, Workload, variant

CUDA = Path(__file__).with_suffix(".cu")


def elementwise(name: str, formula: Callable[..., Any], flops: int) -> type[Workload]:
    class Elementwise(Workload):
        default_sizes = ("1e6",)

        def inputs(self, size: Size, precision: Precision) -> tuple[ArraySpec, ...]:
            return super().inputs(size, precision) * formula.__code__.co_argcount

        def reference(self, size: Size, inputs: tuple[np.ndarray, ...]) -> Any:
            return lambda rows: formula(*(each[rows].astype(np.float64) for each in inputs))

        def flops(self, size: Size) -> float:
            return flops * size.elements

    return type(name, (Elementwise,), {"name": name, "__module__": __name__})


def cubic(x: Any) -> Any:
    return ((0.5 * x + 0.25) * x + 2) * x + 1


def leapfrog(x: Any, v: Any, force: Any) -> Any:
    return x + 0.5 * v + 0.125 * force


Cubic = elementwise("cubic", cubic, 6)
Leapfrog = elementwise("leapfrog", leapfrog, 4)
Square = elementwise("square", lambda x: x * x + x, 2)
Relax = elementwise("relax", lambda old, goal: old + 0.25 * (goal - old), 3)
Mask = elementwise("mask", lambda field, mask: field * mask, 1)
Wrap = elementwise("wrap", lambda x: (x + 1) % 0.125, 2)
Packet = elementwise("packet", lambda r: np.exp(-r * r) * np.cos(r) + np.arctan(r) * erf(r), 8)


def pair(workload: str, library: str, slow: Any, cured: Any, **options: Any) -> Any:
    """Declares `slow` and `cured`, which differ in the argument `how` alone."""

    def declare(function: Callable[..., Call]) -> Callable[..., Call]:
        for name, how in (("slow", slow), ("cured", cured)):
            variant(workload, name, library=library, options={"how": how}, **options)(function)
        return function

    return declare


@pair("square", "numba", "new", "reused")
def square(task: Task, how: str) -> Call:
    from numba import njit, prange

    @njit(parallel=True)
    def loops(x: Any, work: Any, out: Any) -> Any:
        for i in prange(len(x)):
            work[i] = x[i] * x[i]
            out[i] = work[i] + x[i]
        return out

    (x,), out, work = task.inputs, task.out, np.zeros_like(task.out)
    return lambda: loops(x, work if how == "reused" else np.empty_like(x), out)


@pair("cubic", "numpy", "in place", "fused")
def horner(task: Task, how: str) -> Call:
    (x,), out = task.inputs, task.out
    if how == "fused":
        import numba

        return partial(numba.vectorize(cubic), x, out=out)

    def call() -> Any:
        y = np.multiply(x, 0.5, out=out)
        y += 0.25
        y *= x
        y += 2
        y *= x
        y += 1
        return y

    return call


@pair("rfft", "scipy", 1, -1)
def spectra(task: Task, how: int) -> Call:
    from scipy.fft import rfft

    return partial(rfft, task.inputs[0], workers=how)


@pair("relax", "numba", "columns", "rows")
def relax(task: Task, how: str) -> Call:
    from numba import njit, prange

    by_rows = how == "rows"

    def loop(old: Any, goal: Any, out: Any) -> Any:
        for a in prange(len(out)):
            for b in range(len(out)):
                i, j = (np.intp(a), b) if by_rows else (b, np.intp(a))
                out[i, j] = old[i, j] + 0.25 * (goal[i, j] - old[i, j])
        return out

    return partial(njit(loop, parallel=True), *task.inputs, task.out)


@pair("fft", "scipy", None, None, serial=True)
def spectrum(task: Task, how: None) -> Call:
    from scipy.fft import fft2  # The two differ in their size alone.

    return partial(fft2, task.inputs[0])


@pair("wrap", "numba", True, False)
def wrap(task: Task, how: bool) -> Call:
    from numba import njit, prange

    def loop(x: Any, out: Any) -> Any:
        for i in prange(len(x)):
            s = x[i] + 1
            out[i] = s % 0.125 if how else s - 0.125 * np.floor(8 * s)
        return out

    return partial(njit(loop, parallel=True, error_model="numpy"), *task.inputs, task.out)


@pair("fft", "cupy", "forgotten", "kept")
def spectrum_on_gpu(task: Task, how: str) -> Call:
    fft = task.library.xp.fft

    def call() -> Any:
        if how == "forgotten":
            fft.config.get_plan_cache().clear()
        return fft.fft2(task.inputs[0])

    return call


@pair("leapfrog", "cupy", "array syntax", "fused")
def leapfrog_on_gpu(task: Task, how: str) -> Call:
    code = "out = x + T(0.5) * v + T(0.125) * force"
    fused = task.library.xp.ElementwiseKernel("T x, T v, T force", "T out", code, "leapfrog")
    return partial(fused if how == "fused" else leapfrog, *task.inputs)


@pair("mask", "cupy", "on the host", "on the GPU", constant=(1,))
def mask_on_gpu(task: Task, how: str) -> Call:
    xp, (field, mask) = task.library.xp, task.inputs
    mask = mask.get() if how == "on the host" else mask
    return lambda: xp.multiply(field, xp.asarray(mask), out=task.out)


@pair("square", "cupy", "F", "C")
def square_on_gpu(task: Task, how: Any) -> Call:
    """The field comes from a Fortran program."""
    xp = task.library.xp
    task.inputs = (xp.asarray(task.inputs[0], order=how),)
    kernel = xp.ElementwiseKernel("T x", "T out", "out = x * x + x", "square")
    return partial(kernel, *task.inputs, task.out)


def launch(task: Task, name: str, block: tuple[int, int] = (128, 4)) -> Call:
    kernel, (rows, length) = task.library.xp.RawKernel(CUDA.read_text(), name), task.out.shape
    grid = (-(-length // block[0]), -(-rows // block[1]))
    arguments = (*task.inputs, task.out, np.int32(length), np.int32(rows))

    def call() -> Any:
        kernel(grid, block, arguments)
        return task.out

    return call


@pair("relax", "cupy", (8, 1), (128, 2), kernels=CUDA, precisions=("fp32",))
def relax_on_gpu(task: Task, how: tuple[int, int]) -> Call:
    return launch(task, "relax", how)


@pair("packet", "cupy", "doubles", "floats", kernels=CUDA, precisions=("fp32",))
def packet_on_gpu(task: Task, how: str) -> Call:
    return launch(task, how)
