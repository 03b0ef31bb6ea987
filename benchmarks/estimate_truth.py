"""On a GPU machine: records programs, and times them with NumPy and with CuPy in its place.

    python benchmarks/estimate_truth.py FOLDER [NPBENCH [KERNEL ...]]

Without a checkout of NPBench, the programs are those in `benchmarks/programs`. Each leaves a file
in the folder, for `estimate.py`. A kernel runs at size S, and also at M if it is quick at S.
"""

import copy
import pickle
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import cupy
import numpy as np
from npbench import kernels

from peakbench import measure
from peakbench.explaining.entry import record
from peakbench.hardware.host_speed import small_operations

RUNS, ENOUGH_S, QUICK_S = 5, 0.3, 0.06


def loaded(file: Path, name: str, library: str) -> Callable[..., Any]:
    source = file.read_text(encoding="utf-8").replace("import numpy as", f"import {library} as")
    names: dict[str, Any] = {"__name__": file.stem}
    exec(compile(source, file, "exec", dont_inherit=True), names)
    return names[name]


def seconds(function: Callable[..., Any], fresh: Callable[[], Any]) -> float:
    times: list[float] = []
    while len(times) < RUNS and sum(times) < ENOUGH_S:
        arguments = fresh()
        cupy.cuda.runtime.deviceSynchronize()
        start = perf_counter()
        answer = function(*arguments)
        cupy.cuda.runtime.deviceSynchronize()
        times.append(perf_counter() - start)
        del answer
    return median(times)


def warm_up(function: Callable[..., Any], arguments: list[Any]) -> None:
    """A long loop has all its kernels once it is no longer compiling."""

    def stop(_: int, frame: Any) -> None:
        if not any("compiler" in each.filename for each in traceback.extract_stack(frame)):
            raise TimeoutError
        signal.alarm(1)

    signal.signal(signal.SIGALRM, stop)
    with suppress(TimeoutError):
        try:
            signal.alarm(1)
            function(*arguments)
        finally:
            signal.alarm(0)


def save(path: Path, file: Path, name: str, arguments: tuple[Any, ...]) -> float:
    """Gives the longer of the two times."""

    uploaded = [cupy.array(each) if type(each) is np.ndarray else each for each in arguments]

    def on_card() -> list[Any]:
        """An upload just before the run would empty the host's caches, and slow its launches."""
        return [each.copy() if type(each) is cupy.ndarray else each for each in uploaded]

    on_cpu, on_gpu = loaded(file, name, "numpy"), loaded(file, name, "cupy")
    warm_up(on_gpu, on_card())
    found = {"gpu_s": seconds(on_gpu, on_card)}
    found["reading_s"] = measure(small_operations, budget=0.03).time_s
    found["cpu_s"] = seconds(on_cpu, lambda: copy.deepcopy(arguments))
    path.write_bytes(pickle.dumps((found, record(on_cpu, copy.deepcopy(arguments), {}))))
    return max(found["cpu_s"], found["gpu_s"])


def attempt(path: Path, *case: Any) -> float:
    try:
        return save(path, *case)
    except Exception as error:
        print(f"{path.stem} does not run: {error!r}", flush=True)
        return float("inf")


if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    for file in [] if sys.argv[2:] else sorted(Path(__file__).with_name("programs").glob("*.py")):
        attempt(folder / f"{file.stem}.pickle", file, "main", ())
    left = kernels(Path(sys.argv[2]), sys.argv[3:]) if sys.argv[2:] else []
    for size in "SM":
        cases = ((k, k.file("numpy"), k.facts["func_name"], k.arguments(size)) for k in left)
        left = [k for k, *c in cases if attempt(folder / f"{k.name}-{size}.pickle", *c) < QUICK_S]
