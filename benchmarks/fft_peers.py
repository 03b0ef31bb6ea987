"""The FFT kernels beside cuFFT with a kept plan, and beside VkFFT and nvmath-python if installed.

usage: python benchmarks/fft_peers.py [--budget SECONDS] [--double] [ROWSxCOLUMNS ...]

It needs a GPU. Times are of calls queued back to back. Errors are against CuPy in double
precision, so with --double they are differences from CuPy.
"""

import argparse
from collections.abc import Callable

import cupy
from cupy.cuda.cufft import CUFFT_FORWARD, CUFFT_INVERSE
from cupyx.scipy.fft import get_fft_plan

import peakbench
from peakbench import Call, kernels
from peakbench.arrays.host import Array

ORDINARY = {
    "fft": lambda x, h: cupy.fft.fft2(x),
    "filter": lambda x, h: cupy.fft.ifft2(cupy.fft.fft2(x) * h),
    "rfilter": lambda x, h: cupy.fft.irfft2(cupy.fft.rfft2(x) * h, x.shape),
}


def in_steps(workload: str, x: Array, h: Array, forward: Callable, backward: Callable) -> Call:
    """Two transforms into kept arrays, with the scaling in `h`."""
    spectrum, out, scaled = cupy.empty_like(h), cupy.empty_like(x), h / x.size

    def call() -> Array:
        forward(x, spectrum)
        if workload == "fft":
            return spectrum
        backward(cupy.multiply(spectrum, scaled, out=spectrum), out)
        return out

    return call


def ordinary(workload: str, x: Array, h: Array) -> Call:
    return lambda: ORDINARY[workload](x, h)


def kept_plan(workload: str, x: Array, h: Array) -> Call:
    there = back = get_fft_plan(x, value_type="R2C" if workload == "rfilter" else "C2C")
    if workload == "rfilter":
        back = get_fft_plan(h, x.shape, value_type="C2R")
    forward, backward = there.fft, back.fft
    return in_steps(
        workload,
        x,
        h,
        lambda a, b: forward(a, b, CUFFT_FORWARD),
        lambda a, b: backward(a, b, CUFFT_INVERSE),
    )


def vkfft(workload: str, x: Array, h: Array) -> Call:
    from pyvkfft.cuda import VkFFTApp

    plan = VkFFTApp(x.shape, x.dtype, inplace=False, norm=0, r2c=workload == "rfilter")
    return in_steps(workload, x, h, plan.fft, plan.ifft)


def callback(workload: str, x: Array, h: Array) -> Call | None:
    """cuFFT multiplies by `h` as it stores the spectrum."""
    from nvmath import fft

    if workload != "filter":
        return None

    def multiply(spectrum: Array, offset: int, value: complex, factors: Array, _: Array) -> None:
        spectrum[offset] = value * factors[offset]

    scaled, forward = h / x.size, fft.FFT(x)
    code = fft.compile_epilog(multiply, h.dtype.name, h.dtype.name)
    forward.plan(epilog={"ltoir": code, "data": scaled.data.ptr})
    plan, out = get_fft_plan(x), cupy.empty_like(x)

    def call(kept: Array = scaled) -> Array:
        plan.fft(forward.execute(), out, CUFFT_INVERSE)
        return out

    return call


def ours(workload: str, x: Array, h: Array) -> Call:
    out = cupy.empty_like(x)
    if workload == "fft":
        return lambda: kernels.fft2(x, out)
    is_real = workload == "rfilter"
    apply = kernels.real_spectral_filter(h, x.shape) if is_real else kernels.spectral_filter(h)
    return lambda: apply(x, out)


def random(shape: tuple[int, int], dtype: str) -> Array:
    return cupy.random.standard_normal((*shape, 2)).view(complex)[..., 0].astype(dtype)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("sizes", nargs="*", default=["4000x4000", "4096x4096"])
    parser.add_argument("--budget", type=float, default=0.2)
    parser.add_argument("--double", action="store_true")
    given = parser.parse_args()
    dtype = "complex128" if given.double else "complex64"
    print(cupy.cuda.runtime.getDeviceProperties(0)["name"].decode())
    for size in given.sizes:
        rows, columns = map(int, size.split("x"))
        for workload, plain in ORDINARY.items():
            x = random((rows, columns), dtype)
            x = x.real.copy() if workload == "rfilter" else x
            h = random((rows, columns), dtype).real
            h = (cupy.fft.rfft2 if workload == "rfilter" else cupy.fft.fft2)(h)
            right = plain(x.astype(cupy.promote_types(x.dtype, "float64")), h)
            for form in (ordinary, kept_plan, vkfft, callback, ours):
                label = f"{workload:8} {size:10} {form.__name__:10}"
                try:
                    call = form(workload, x, h)
                except Exception as error:
                    print(label, f"did not run: {error!r:.200}", flush=True)
                    continue
                if call:
                    off = float(cupy.linalg.norm(call() - right) / cupy.linalg.norm(right))
                    seconds = peakbench.measure(call, "gpu", budget=given.budget).time_s
                    print(label, f"{1e6 * seconds:8.1f} us, error {off:.1e}", flush=True)


if __name__ == "__main__":
    main()
