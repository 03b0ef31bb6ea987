"""The wall time and peak memory of one command, or of the usual runs beside another checkout's.

usage: python benchmarks/whole_run.py snakemake --cores 1 --config gpu=0
       python benchmarks/whole_run.py --beside OLD_CHECKOUT --out FOLDER [--rounds N] [RUN ...]

Each side starts with empty caches of kernels, charts and peaks, as on a machine's first run.
"""

import argparse
import csv
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import psutil

QUESTION = ["workloads=fft", "sizes=1000x1000", "precisions=fp32"]
RUNS = {"default": [], "question": QUESTION, "nothing": QUESTION}
CASE = ("device", "workload", "library", "variant", "precision", "size")


class Cost(NamedTuple):
    seconds: float
    gib: float
    status: int

    def __str__(self) -> str:
        failed = f", exit status {self.status}" if self.status else ""
        return f"{self.seconds:.1f} s, {self.gib:.2f} GiB{failed}"


def resident_bytes(root: psutil.Process) -> int:
    total = 0
    with suppress(psutil.Error):
        for process in (root, *root.children(recursive=True)):
            total += process.memory_info().rss
    return total


def cost_of(command: list[str], **options: Any) -> Cost:
    start, peak = time.monotonic(), 0
    process = subprocess.Popen(command, **options)
    root = psutil.Process(process.pid)
    while process.returncode is None:
        peak = max(peak, resident_bytes(root))
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.2)
    return Cost(time.monotonic() - start, peak / 2**30, process.returncode)


def run_in(checkout: Path, side: Path, run: str, number: int) -> Cost:
    """`nothing` asks the question again, in its folder."""
    folder = side / f"{'question' if run == 'nothing' else run}-{number}"
    folder.mkdir(parents=True, exist_ok=True)
    paths = [str(checkout / "src"), *filter(None, [os.environ.get("PYTHONPATH")])]
    caches = ("XDG_CACHE_HOME", "NUMBA_CACHE_DIR", "CUPY_CACHE_DIR")
    variables = {name: str(side / name) for name in caches} | {"PYTHONPATH": os.pathsep.join(paths)}
    command = [sys.executable, "-m", "peakbench", "run", *RUNS[run]]
    with (folder / f"{run}.txt").open("w") as log:
        return cost_of(command, cwd=folder, env=os.environ | variables, stdout=log, stderr=log)


def timed_cases(folder: Path) -> dict[tuple[str, ...], dict[str, str]]:
    with (folder / "results/default/results.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["status"] == "ok"]
    return {tuple(row[name] for name in CASE): row for row in rows if not row["ceiling"]}


def print_agreement(old_folder: Path, new_folder: Path) -> None:
    old, new = timed_cases(old_folder), timed_cases(new_folder)
    print(f"  Cases with a time, ceilings aside: {len(old)} before, {len(new)} now")
    for device in sorted({case[0] for case in old}):
        both = [(old[case], new[case]) for case in old.keys() & new.keys() if case[0] == device]
        noises = (median(float(row["noise"]) for row in side) for side in zip(*both, strict=True))
        changes = [float(b["time_s"]) / float(a["time_s"]) - 1 for a, b in both]
        long = [c for c, (a, _) in zip(changes, both, strict=True) if float(a["time_s"]) > 100e-6]
        print(
            f"  {device}: median noise {' to '.join(f'{noise:.2%}' for noise in noises)}; "
            f"median change in time {median(changes):+.2%}; of {len(long)} cases above 100 us, "
            f"{sum(abs(change) <= 0.02 for change in long)} agree within 2%"
        )


def main() -> int:
    if not sys.argv[1:] or not sys.argv[1].startswith("-"):
        print(cost := cost_of(sys.argv[1:]))
        return cost.status
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--beside", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("runs", nargs="*", default=list(RUNS))
    given = parser.parse_args()
    out = given.out.resolve()
    sides = {out / "old": given.beside.resolve(), out / "new": Path(__file__).resolve().parents[1]}
    for number in range(1, given.rounds + 1):
        for run in given.runs:
            old, new = (run_in(checkout, side, run, number) for side, checkout in sides.items())
            print(f"{run}: {old} before; {new} now; {new.seconds / old.seconds:.0%}", flush=True)
            if run == "default":
                print_agreement(*(side / f"default-{number}" for side in sides))
    return 0


if __name__ == "__main__":
    sys.exit(main())
