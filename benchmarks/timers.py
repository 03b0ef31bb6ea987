"""Sets peakbench's timer beside CUPTI and the field's timers. Needs a GPU, CuPy, PyTorch, Triton.

It also runs the default matrix's GPU part twice, and counts the cases that agree.

usage: python benchmarks/timers.py [FIRST_RUN]

FIRST_RUN is a result folder of the default run on this GPU, to stand for the first of the two.
"""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import cupy
import numpy as np
import pandas as pd
import torch
from cupyx.profiler import benchmark
from triton.testing import do_bench

import peakbench
from peakbench.builtin.kernels import cuda_kernel
from peakbench.builtin.libraries.cupy import Cupy
from peakbench.hardware.cuda import visible_gpus

Function = Callable[[], object]

SPIN = cupy.RawKernel(Path(__file__).with_name("spin.cu").read_text(), "spin")


def uncapturable(call: Function) -> Function:
    """As CuPy's cuBLAS calls behave."""

    def guarded() -> object:
        if cupy.cuda.get_current_stream().is_capturing():
            raise NotImplementedError
        return call()

    return guarded


def subjects() -> dict[str, Function]:
    library, found = Cupy(1), {}
    for microseconds in (3, 11, 100):
        # An empty kernel takes about 0.8 us by itself.
        cycles = np.int64((microseconds - 0.8) * visible_gpus()[0].clock_mhz)
        found[f"spin {microseconds} us"] = partial(SPIN, (1,), (1,), (cycles,))
    found |= {f"{name}, not capturable": uncapturable(call) for name, call in found.items()}  # type: ignore[misc]
    for n in (200, 1000, 4000):
        x = cupy.random.rand(n, 2 * n, dtype=cupy.float32).view(cupy.complex64)
        found[f"cuFFT {n}x{n}"] = library.plan("fft", x, cupy.empty_like(x), (0, 1))  # type: ignore[assignment]
    for n in (128, 256, 1000, 2048):
        a, b, out = cupy.random.rand(3, n, n, dtype=cupy.float32)
        found[f"cuBLAS {n}"] = partial(cupy.matmul, a, b, out=out)
    a, b, out = torch.rand(3, 256, 256, device="cuda")
    found["cuBLAS 256, through PyTorch"] = partial(torch.matmul, a, b, out=out)
    return dict(found)


def cupti_us(call: Function, calls: int = 200) -> float:
    """A call's kernels, summed, as PyTorch's profiler reads them from CUPTI."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(calls):
            call()
        cupy.cuda.runtime.deviceSynchronize()
    durations: dict[str, list[float]] = {}
    for event in profile.events():
        if event.device_type == torch.autograd.DeviceType.CUDA:
            durations.setdefault(event.name, []).append(event.device_time)
    return sum(median(each) * round(len(each) / calls) for each in durations.values())


def cold_cache() -> str:
    """Two arrays that fit the cache together should read at memory's speed when cold."""
    x = cupy.random.rand(visible_gpus()[0].cache_bytes // 32, dtype=cupy.float32)
    out = cupy.empty_like(x)
    kernel = cuda_kernel("ceilings.cu", "copy", x.dtype)
    call = partial(kernel, (-(-x.size // 1024),), (256,), (x, out, np.int64(x.size)))
    rates = {
        cache: 2 * x.nbytes / (peakbench.measure(call, "gpu", cache=cache).device_s or np.nan) / 1e9
        for cache in ("warm", "cold")
    }
    return f"Copying {x.nbytes / 2**20:.1f} MiB, GB/s: " + ", ".join(
        f"{rate:.0f} {cache}" for cache, rate in rates.items()
    )


def gpu_run(name: str) -> Path:
    command = [sys.executable, "-m", "peakbench", "run", "libraries=cupy", f"run=timers-{name}"]
    subprocess.run([*command, "--forceall"], check=True, stdout=subprocess.DEVNULL)
    return Path("results", f"timers-{name}")


def agreement(first: Path, second: Path) -> str:
    case = ["workload", "variant", "library", "precision", "size"]
    one, other = (
        pd.read_csv(folder / "results.csv").query("device == 'gpu'").set_index(case).time_s
        for folder in (first, second)
    )
    change = (other / one - 1).abs()[one[one > 100e-6].index]
    return (
        f"{(change <= 0.02).sum()} of {len(change)} GPU cases above 100 us agree within 2%; "
        f"the median differs by {change.median():.2%} and the worst by {change.max():.1%}"
    )


def main() -> None:
    # First, while this process holds no context that those runs would have to share with.
    print(agreement(Path(sys.argv[1]) if sys.argv[1:] else gpu_run("first"), gpu_run("second")))
    print(visible_gpus()[0].name, "- microseconds a call")
    calls, rows = subjects(), {}
    for name, call in calls.items():
        ours = peakbench.measure(call, device="gpu")
        rows[name] = (
            f"{(ours.device_s or np.nan) * 1e6:.2f} | {ours.device_method}"
            f" | {ours.time_s * 1e6:.2f}"
            f" | {np.median(benchmark(call, n_repeat=200, name=name).gpu_times) * 1e6:.2f}"
            f" | {do_bench(call, return_mode='median') * 1e3:.2f}"
        )
    print(cold_cache())
    print("| Call | CUPTI | `device_s` | Method | `time_s` | CuPy's | Triton's |")
    # Last, because CUPTI slows every launch once it is attached.
    for name, call in calls.items():
        print(f"| {name} | {cupti_us(call):.2f} | {rows[name]} |")
    print(f"An empty Python call: {peakbench.measure(lambda: None).time_s * 1e6:.3f} us")


if __name__ == "__main__":
    main()
