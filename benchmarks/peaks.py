"""Whether the CPU's measured peak holds: the best product's share of it, in whole default runs.

usage: python benchmarks/peaks.py --out FOLDER [--runs N] [--busy]

With --busy a neighbour keeps every CPU busy in spells of 2 to 20 s, and so for half the time.
The first run measures its own ceilings. The others start from the machine's kept ones, unless
--fresh is given.
"""

import argparse
import csv
import os
import random
import subprocess
import sys
import time
from multiprocessing import Process
from pathlib import Path

from peakbench.hardware.cpu import usable_cpus


def neighbour(seed: int) -> None:
    """Those with one seed work and rest together. Each begins at work, as the ceilings do."""
    chance = random.Random(seed)
    while True:
        end = time.monotonic() + chance.uniform(2, 20)
        while time.monotonic() < end:
            pass
        time.sleep(chance.uniform(2, 20))


def best_share(folder: Path, cache: Path, neighbours: list[Process]) -> float:
    folder.mkdir(parents=True)
    for process in neighbours:
        process.start()
    command = [sys.executable, "-m", "peakbench", "run", "gpu=none"]
    variables = os.environ | {"XDG_CACHE_HOME": str(cache)}
    subprocess.run(command, cwd=folder, env=variables, check=True, capture_output=True)
    for process in neighbours:
        process.kill()
    with (folder / "results/default/results.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["workload"] == "gemm"]
    return max(float(row["percent_flops"]) for row in rows if row["status"] == "ok")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--busy", action="store_true")
    parser.add_argument("--fresh", action="store_true")
    given = parser.parse_args()
    for number in range(1, given.runs + 1):
        folder, start = given.out.resolve() / f"run-{number}", time.monotonic()
        cache = (folder if given.fresh else folder.parent) / "cache"
        count = usable_cpus() * given.busy
        neighbours = [Process(target=neighbour, args=(number,), daemon=True) for _ in range(count)]
        share = best_share(folder, cache, neighbours)
        seconds = time.monotonic() - start
        print(f"Run {number}: GEMM reaches {share:.1f}% of the peak; {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    main()
