"""Holds estimates against the true times that `estimate_truth.py` took. It needs no GPU.

python benchmarks/estimate.py FOLDER CARD
"""

import pickle
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from peakbench.estimating.cards import Card, card
from peakbench.estimating.program import ProgramEstimate, program_of

CLEAR_RATIO = 1.5


def judged(path: Path, chosen: Card) -> dict[str, Any]:
    found, recording = pickle.loads(path.read_bytes())
    estimate = ProgramEstimate(program_of(recording), chosen, chosen.host_pace(found["reading_s"]))
    bounds = {bound for line in estimate.lines for bound in line.parts}
    return (
        found
        | estimate.interval._asdict()
        | {
            "program": path.stem,
            "verdict": estimate.verdict,
            "bound": max(bounds, key=estimate.part_s),
        }
    )


def summarise(table: pd.DataFrame) -> None:
    table["ratio"] = table.time_s / table.gpu_s
    print(table.sort_values("ratio").to_string(index=False, float_format="{:.3g}".format))
    miss, gain = np.exp(np.log(table.ratio).abs()), table.cpu_s / table.gpu_s
    right = table.verdict == np.where(gain > 1, "faster", "slower")
    clear = right[(gain > CLEAR_RATIO) | (gain < 1 / CLEAR_RATIO)]
    inside = table.gpu_s.between(table.low, table.high)
    print(f"{len(table)} programs. Median miss {miss.median():.2f}, worst {miss.max():.2f}")
    print(f"Within 2 times: {(miss <= 2).sum()} ({(miss <= 2).mean():.0%})")
    print(f"The winner: {clear.sum()} of {len(clear)} ({clear.mean():.0%})")
    print(f"In the interval: {inside.sum()} ({inside.mean():.0%})")
    print(f"Median width: {(table.high / table.low).median():.2f}")


if __name__ == "__main__":
    paths, chosen = sorted(Path(sys.argv[1]).glob("*.pickle")), card(sys.argv[2])
    summarise(pd.DataFrame([judged(path, chosen) for path in paths]))
