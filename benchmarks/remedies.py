"""Measures `explain`'s remedies on NPBench's unchanged kernels, at size S.

    python benchmarks/remedies.py find|time|sum cpu|gpu NPBENCH FOLDER [KERNEL ...]

`find` tries the remedies and keeps each patched file, and may run in several processes at once.
`time` runs the patched file against the original, at S and at other sizes, and needs the machine
alone. `sum` prints the targets. On a GPU, CuPy is imported in NumPy's place.
"""

import json
import runpy
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean, median
from time import perf_counter
from typing import Any

import numpy as np
from npbench import Kernel, kernels

import peakbench
from peakbench.arrays.access import to_host
from peakbench.arrays.nested import arrays_in
from peakbench.calls.arguments import bound, copied
from peakbench.calls.inspection import gpu_waiter
from peakbench.remedies.patch import patched

# On a GPU, the loops of size M would take minutes each.
SIZES = {"cpu": ("S", "half", "M"), "gpu": ("S", "half")}
TIMING_S, MOST_CALLS = 0.4, 9
ROUNDING, SLOWER, NEAR = 1e-11, 1.05, 1.3


class Resized(Kernel):
    """With the size `half` too, at which each large number of S is halved."""

    @property
    def facts(self) -> dict[str, Any]:
        sizes = (facts := super().facts)["parameters"]
        sizes["half"] = {
            k: n // 2 if type(n) is int and n > 16 else n for k, n in sizes["S"].items()
        }
        return facts


def arguments_of(kernel: Kernel, size: str, device: str) -> dict[Any, Any]:
    given: dict[Any, Any] = dict(enumerate(Resized(kernel.checkout, kernel.name).arguments(size)))
    return copied(given, peakbench.on("cupy", print).opened() if device == "gpu" else None)


def loaded(kernel: Kernel, file: Path) -> Callable[..., Any]:
    return runpy.run_path(str(file))[kernel.facts["func_name"]]


def find(kernel: Kernel, device: str, folder: Path) -> dict[str, Any]:
    text = kernel.file("numpy").read_text(encoding="utf-8")
    text = text.replace("import numpy as", "import cupy as") if device == "gpu" else text
    (file := folder / f"{kernel.name}.py").write_text(text, encoding="utf-8")
    function, given = loaded(kernel, file), arguments_of(kernel, "S", device)
    called(function, given)
    result = peakbench.explain(function, tuple(given.values()), remedies=True)
    assert result.tried
    best = result.tried.best
    for edits in best.edits().values():
        file.with_suffix(".faster").write_text(patched(text, edits), encoding="utf-8")
    rows = result.remedies.to_dict("records")
    return {"stated": result.tried.gain(best.saved_s), "setup_s": best.setup_s, "rows": rows}


def called(function: Callable[..., Any], given: dict[Any, Any]) -> tuple[float, list[Any]]:
    call, wait = bound(function, arguments := copied(given)), gpu_waiter(True)
    wait()
    start, returned = perf_counter(), call()
    wait()
    seconds = perf_counter() - start
    return seconds, [*(returned if type(returned) is tuple else [returned]), *arrays_in(arguments)]


def error_of(got: Any, right: Any) -> float:
    got, right = (np.asarray(to_host(0 if e is None else e)) for e in (got, right))
    if (got.dtype, got.shape) != (right.dtype, right.shape):
        return np.inf
    if np.array_equal(got, right, equal_nan=True):
        return 0.0
    error = float(np.linalg.norm((got - right).ravel()) / np.linalg.norm(right.ravel()))
    return error / 1e5 if right.dtype == np.float32 else error


def time(kernel: Kernel, device: str, folder: Path) -> dict[str, Any]:
    files, found = [folder / f"{kernel.name}.{ending}" for ending in ("py", "faster")], {}
    if not files[1].exists():
        return {}
    old, new = (loaded(kernel, each) for each in files)
    for size in SIZES[device]:
        given, pairs, spent_s = arguments_of(kernel, size, device), [], 0.0
        called(new, given)
        for _ in range(MOST_CALLS):
            (old_s, right), (new_s, got) = called(old, given), called(new, given)
            pairs.append((old_s, new_s))
            if (spent_s := spent_s + old_s + new_s) > TIMING_S:
                break
        error = max(map(error_of, got, right))
        found[size] = {"gain": median(a / b for a, b in pairs), "error": error, "old_s": old_s}
        if not error <= ROUNDING:  # The checker knows how far an ill-conditioned answer may move.
            raced = peakbench.race(old, new, args=tuple(given.values()), evidence=False)
            found[size]["status"] = raced.table.status[1]
    return found


def stored(file: Path) -> dict[str, Any]:
    return json.loads(file.read_text()) if file.exists() else {}


def summarise(names: list[str], folder: Path) -> None:
    gains, near, wrong, slower = [], [], [], []
    for name in names:
        found, timed = (stored(folder / f"{name}.{step}.json") for step in ("find", "time"))
        failure = found.pop("failure", "") or timed.pop("failure", "")
        figures = [f"{size} {each['gain']:7.2f}" for size, each in timed.items()]
        print(f"{name:26} stated {found.get('stated', 0):7.2f}", *figures, failure)
        gains.append(timed["S"]["gain"] if timed else 1)
        near += [1 / NEAR <= found["stated"] / gains[-1] <= NEAR] if timed else []
        wrong += [each.get("status", "ok") != "ok" for each in timed.values()]
        slower += [each["gain"] < 1 / SLOWER for size, each in timed.items() if size != "S"]
    print(f"Geometric mean of {len(gains)}: {geometric_mean(gains):.2f}; offered in {len(near)}")
    print(f"Wrong: {sum(wrong)} of {len(wrong)}")
    print(f"Slower at another size: {sum(slower)} of {len(slower)}")
    print(f"Stated gain within {NEAR} times: {sum(near)} of {len(near)}")


def main(step: str, device: str, checkout: str, results: str, *names: str) -> None:
    (folder := Path(results).resolve()).mkdir(exist_ok=True)
    chosen = kernels(Path(checkout), [*names])
    if step == "sum":
        return summarise([each.name for each in chosen], folder)
    for kernel in chosen:
        start = perf_counter()
        try:
            found = {"find": find, "time": time}[step](kernel, device, folder)
        except Exception as error:
            found = {"failure": repr(error)[:200]}
        (folder / f"{kernel.name}.{step}.json").write_text(json.dumps(found))
        print(
            f"{kernel.name}: {perf_counter() - start:.1f} s", found.get("failure", ""), flush=True
        )
    return None


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(*sys.argv[1:])
