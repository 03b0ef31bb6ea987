"""The plug-in of planted.py: each variant is slow for one cause, unless it is `cured`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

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


def runge_kutta(y: Any, k1: Any, k2: Any, k3: Any, k4: Any) -> Any:
    return y + (k1 + 2 * (k2 + k3) + k4) * 0.125


Rk4 = elementwise("rk4", runge_kutta, 6)
Flux = elementwise("flux", lambda density, speed: density * speed, 1)
Total = elementwise("total", lambda a, b: a + b, 1)
Drift = elementwise("drift", lambda x, v: x + 0.5 * v, 2)
Energy = elementwise("energy", lambda v: v * v, 1)
Lennard = elementwise("lennard", lambda x: (1 + x * x) ** -6.0 - (1 + x * x) ** -3.0, 7)


class Potential(Workload):
    name = "potential"
    default_sizes = ("3000",)

    def reference(self, size: Size, inputs: tuple[np.ndarray, ...]) -> Any:
        x = inputs[0].astype(np.float64)
        return (1 / np.sqrt((x[:, None] - x) ** 2 + 0.1)).sum(axis=1)

    def flops(self, size: Size) -> float:
        return 6 * size.elements**2


def pair(workload: str, library: str, slow: Any, cured: Any, **options: Any) -> Any:
    """Declares `slow` and `cured`, which differ in the argument `how` alone."""

    def declare(function: Callable[..., Call]) -> Callable[..., Call]:
        for name, how in (("slow", slow), ("cured", cured)):
            variant(workload, name, library=library, options={"how": how}, **options)(function)
        return function

    return declare


@pair("flux", "numpy", "new", "reused")
def flux(task: Task, how: str) -> Call:
    return partial(np.multiply, *task.inputs, out=task.out if how == "reused" else None)


@pair("rk4", "numpy", "in place", "fused")
def rk4(task: Task, how: str) -> Call:
    (y, k1, k2, k3, k4), out = task.inputs, task.out
    if how == "fused":
        import numba

        return partial(numba.vectorize(runge_kutta), *task.inputs, out=out)

    def call() -> Any:
        step = np.add(k2, k3, out=out)
        step *= 2
        step += k1
        step += k4
        step *= 0.125
        step += y
        return step

    return call


@pair("potential", "numba", False, True)
def potential(task: Task, how: bool) -> Call:
    from numba import njit, prange

    def loop(x: Any, out: Any) -> Any:
        for i in prange(len(x)):
            total = 0.0
            for j in range(len(x)):
                total += 1 / np.sqrt((x[i] - x[j]) ** 2 + 0.1)
            out[i] = total
        return out

    # `parallel` alone would change the error model too, and so let the twin use vectors.
    compiled = njit(loop, parallel=how, fastmath=True, error_model="numpy")
    return partial(compiled, *task.inputs, task.out)


@pair("total", "numpy", "F", "C")
def total(task: Task, how: Any) -> Call:
    """One of the two fields comes from a Fortran program."""
    task.inputs = (task.inputs[0], np.asarray(task.inputs[1], order=how))
    return partial(np.add, *task.inputs, out=task.out)


@pair("rfft", "scipy", None, None, serial=True)
def spectrum(task: Task, how: None) -> Call:
    from scipy.fft import rfft  # The two differ in their size alone.

    return partial(rfft, task.inputs[0])


@pair("lennard", "numba", True, False)
def lennard(task: Task, how: bool) -> Call:
    from numba import njit, prange

    def loop(x: Any, out: Any) -> Any:
        for i in prange(len(x)):
            s = 1 + x[i] * x[i]
            cube = s**-3.0 if how else 1 / (s * s * s)
            out[i] = (s**-6.0 if how else cube * cube) - cube
        return out

    return partial(njit(loop, parallel=True, error_model="numpy"), *task.inputs, task.out)


@pair("flux", "cupy", "by rows", "whole")
def flux_on_gpu(task: Task, how: str) -> Call:
    (density, speed), out, multiply = task.inputs, task.out, task.library.xp.multiply

    def by_rows() -> Any:
        for row in range(len(out)):
            multiply(density[row], speed[row], out=out[row])
        return out

    return by_rows if how == "by rows" else partial(multiply, density, speed, out=out)


@pair("rk4", "cupy", "array syntax", "fused")
def rk4_on_gpu(task: Task, how: str) -> Call:
    code = "out = y + (a + 2 * (b + c) + d) * T(0.125)"
    fused = task.library.xp.ElementwiseKernel("T y, T a, T b, T c, T d", "T out", code, "rk4")
    return partial(fused if how == "fused" else runge_kutta, *task.inputs)


@variant("energy", "cured", library="cupy")
def energy_on_gpu(task: Task) -> Call:
    return partial(task.library.xp.square, *task.inputs, out=task.out)


@variant("energy", "slow", library="cupy", data="pageable")
def energy_from_host(task: Task) -> Call:
    xp = task.library.xp
    return lambda: xp.square(xp.asarray(task.inputs[0])).get(out=task.out)


def launch(task: Task, name: str, threads: int = 256) -> Call:
    kernel, (length, *rows) = task.library.xp.RawKernel(CUDA.read_text(), name), task.out.shape
    grid, arguments = (-(-length // threads), *rows), (*task.inputs, task.out, np.int32(length))

    def call() -> Any:
        kernel(grid, (threads,), arguments)
        return task.out

    return call


@pair("drift", "cupy", 1, 256, kernels=CUDA, precisions=("fp32",))
def drift_on_gpu(task: Task, how: int) -> Call:
    return launch(task, "drift", threads=how)


@pair("total", "cupy", "down", "along", kernels=CUDA, precisions=("fp32",))
@pair("lennard", "cupy", "powers", "products", kernels=CUDA, precisions=("fp32",))
def by_name(task: Task, how: str) -> Call:
    return launch(task, how)
