"""Whether accounts name a cause that was planted, and predict what its cure gains.

usage: python benchmarks/planted.py --device cpu|gpu [--keep FOLDER] [SETTING ...]

The slow kernels run without their twins, so no prediction can be read off a twin. Of both
devices' 12 causes all should be named, and 10 gains predicted within 1.5x.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from peakbench.reporting.rows import Row
from peakbench.reporting.table import load_results

WITHIN = 1.5
# The cause, what was planted, the workload, its library, its size, and the twin's if that differs.
PLANTED: dict[str, list[tuple[str, ...]]] = {
    "cpu": [
        ("allocation", "a new array for each answer", "flux", "numpy", "1e7"),
        ("passes", "six updates in place", "rk4", "numpy", "8e6"),
        ("one_thread", "parallel=True left out", "potential", "numba", "3000"),
        ("strides", "one operand in Fortran order", "total", "numpy", "3000x3000"),
        ("prime", "a record of prime length", "rfft", "scipy", "1000003", "1000000"),
        ("instructions", "pow() for whole powers", "lennard", "numba", "8e6"),
    ],
    "gpu": [
        ("host", "a Python loop over rows", "flux", "cupy", "512x65536"),
        ("passes", "array syntax", "rk4", "cupy", "3e7"),
        ("transfers", "copied over and back", "energy", "cupy", "3e7"),
        ("one_thread", "one thread a block", "drift", "cupy", "3e7"),
        ("strides", "threads run down columns", "total", "cupy", "6000x6000"),
        ("instructions", "pow() for whole powers", "lennard", "cupy", "3e7"),
    ],
}


def run(folder: Path, device: str, variant: str, settings: list[str]) -> dict[str, Row]:
    name, size = f"{device}-{variant}", 0 if variant == "slow" else -1
    config = {
        "run": name,
        "plugins": [str(Path(__file__).resolve().with_name("planted_kernels.py"))],
        "variants": variant,
        **({"gpu": "none", "precisions": "fp64"} if device == "cpu" else {"precisions": "fp32"}),
        "parts": [
            {"workloads": workload, "libraries": library, "sizes": sizes[size]}
            for _, _, workload, library, *sizes in PLANTED[device]
        ],
    }
    (folder / f"{name}.yaml").write_text(json.dumps(config))
    command = [sys.executable, "-m", "peakbench", "run", "--configfile", f"{name}.yaml"]
    subprocess.run([*command, *settings], cwd=folder, stdout=subprocess.DEVNULL)
    rows = load_results([folder / "results" / name]).cases
    return {row.workload: row for row in rows if row.variant == variant}


def score(folder: Path, device: str, settings: list[str]) -> None:
    slow_rows = run(folder, device, "slow", settings)
    twins = run(folder, device, "cured", [*settings, "evidence=false", "profile=false"])
    named = foremost = near = 0
    for cause, planted, workload, *_ in PLANTED[device]:
        slow, twin = slow_rows[workload], twins[workload]
        if not (slow.sound and twin.sound):
            print(f"{planted}: {slow.standing} {slow.reason}; twin: {twin.standing} {twin.reason}")
            continue
        gain = slow.time_s / twin.time_s
        predicted = next((each.value for each in slow.account.factors if each.cause == cause), None)
        named, foremost = named + (predicted is not None), foremost + (slow.why == cause)
        near += predicted is not None and 1 / WITHIN <= predicted / gain <= WITHIN
        shown = f"{predicted:.2f}x" if predicted else "nothing"
        print(f"{cause} ({planted}): why={slow.why}, predicted {shown}, twin {gain:.2f}x")
        print(f"    {slow.account.first_line}")
    print(f"Of {len(PLANTED[device])}: {named} named, {foremost} of them as the main cause")
    print(f"{near} gains were predicted within {WITHIN}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=PLANTED, required=True)
    parser.add_argument("--keep", type=Path, help="a folder for the runs")
    parser.add_argument("settings", nargs="*", help="such as profile=true")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = asked.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        score(folder, asked.device, asked.settings)
