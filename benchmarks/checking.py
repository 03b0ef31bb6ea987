"""Whether a check before a call moves its time on the CPU, and whether peakbench lets it.

usage: python benchmarks/checking.py
"""

import random
from statistics import median
from time import perf_counter

from peakbench.hardware.cpu import usable_cpus
from peakbench.measuring.buffers import Buffers
from peakbench.measuring.examination import PASSES_TO_RIDE
from peakbench.measuring.problem import Problem
from peakbench.model.precision import PRECISIONS
from peakbench.model.registry import Registry
from peakbench.model.size import parse_size

CASES = [
    ("gemm", "numpy", "preallocated", "1000"),
    ("fft", "scipy", "call", "1000x1000"),
    ("fft", "pyfftw", "planned", "1000x1000"),
    ("fft", "pyfftw", "planned", "512b4096"),
    ("rfft", "numpy", "call", "512b4096"),
    ("laplace", "numpy", "slices", "2048x2048"),
    ("diff_y", "numba", "parallel", "256x65536"),
    ("copy", "numba", "streaming", "256x65536"),
]
ROUNDS = 100


def compared(registry: Registry, workload: str, library: str, name: str, size: str) -> str:
    problem = Problem(registry.workloads[workload], parse_size(size), PRECISIONS["fp32"])
    variant = registry.variant(workload, library, name)
    buffers = Buffers(problem, registry.libraries[library](usable_cpus()), variant)
    call, passes = variant.prepare(buffers.task), []
    times: dict[bool, list[float]] = {False: [], True: []}
    for _ in range(ROUNDS):
        for checked in random.sample([False, True], 2):
            answer = call()
            if checked:
                start = perf_counter()
                buffers.fingerprint(answer)
                passes.append(perf_counter() - start)
                buffers.spoil(answer)
            del answer
            start = perf_counter()
            call()
            times[checked].append(perf_counter() - start)
    change = median(b / a for a, b in zip(times[False], times[True], strict=True)) - 1
    ratio = median(times[False]) / min(passes)
    rides = "checks ride on samples" if ratio >= PASSES_TO_RIDE else "checks follow the samples"
    return f"{workload} {size} {library} {name}: {ratio:.1f} passes, {change:+.1%}; {rides}"


def main() -> None:
    registry = Registry()
    for case in CASES:
        print(compared(registry, *case), flush=True)


if __name__ == "__main__":
    main()
