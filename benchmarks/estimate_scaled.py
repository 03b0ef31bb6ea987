"""Holds scaled cards against the public timings of single large operations in NeuSight.

    python benchmarks/estimate_scaled.py NEUSIGHT

NEUSIGHT is a checkout of https://github.com/sitar-lab/NeuSight (Lee, Phanishayee and Mahajan,
"Forecasting GPU Performance for Deep Learning Training and Inference", ASPLOS 2025). Its times are
PyTorch's, in float32.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from peakbench.estimating.cards import card
from peakbench.estimating.sheets import sheet_named
from peakbench.estimating.totals import time_of
from peakbench.watching.operands import Operand
from peakbench.watching.operations import work_of

LARGE_S = 1e-4
# A final `u` marks the form with one array.
NAMES = {"add": "add", "mul": "multiply", "div": "divide", "pow": "power", "tanh": "tanh"}


def arrays(*shapes: tuple[int, ...]) -> list[Operand]:
    empty = (np.broadcast_to(np.float32(0), shape) for shape in shapes)
    strides = [tuple(4 * int(np.prod(x.shape[n + 1 :])) for n in range(x.ndim)) for x in empty]
    pairs = enumerate(zip(shapes, strides, strict=True))
    return [Operand("numpy", False, "float32", 4, n << 40, *pair) for n, pair in pairs]


def estimated(row: Any) -> tuple[float, float, float]:
    if row.OPName == "bmm":
        b, m, n, k = map(int, (row.B, row.M, row.N, row.K))
        name, (*given, made) = "matmul", arrays((b, m, n), (b, n, k), (b, m, k))
    elif row.OPName == "linear":
        m, n, k = map(int, (row.B * row.M, row.N, row.K))
        name, (*given, made) = "matmul", arrays((m, n), (n, k), (m, k))
    else:
        count = 3 if row.OPName in ("add", "mul", "div", "pow") else 2
        name = NAMES[row.OPName.removesuffix("u")]
        *given, made = arrays(*[(int(row.B), int(row.H))] * count)
    work = work_of(name, tuple(given), made)
    assert work is not None
    return time_of(card(row.Device), [(work, 1)])


if __name__ == "__main__":
    folder = Path(sys.argv[1], "scripts/asplos/data/dataset/test")
    table = pd.concat(pd.read_csv(folder / f"{name}.csv") for name in ("elem", "bmm", "linear"))
    table = table.assign(true_s=table.Latency / 1000).query("true_s >= @LARGE_S")
    table = table[table.OPName.str.removesuffix("u").isin([*NAMES, "bmm", "linear"])]
    scaled = {
        name for name in set(table.Device) if sheet_named(name) and card(name).source == "scaled"
    }
    table = table[table.Device.isin(scaled)].reset_index()
    table[["time_s", "low", "high"]] = list(map(estimated, table.itertuples()))
    table["ratio"] = table.time_s / table.true_s
    table["miss"] = np.exp(np.log(table.ratio).abs())
    table["kind"] = table.OPName.where(table.OPName.isin(["bmm", "linear"]), "elementwise")
    for groups in (["Device", "kind"], ["kind"]):
        print(
            table.groupby(groups)
            .agg(count=("miss", "size"), ratio=("ratio", "median"), miss=("miss", "median"))
            .round(2)
        )
    inside = table.true_s.between(table.low, table.high).mean()
    print(f"{len(table)} operations. Median miss {table.miss.median():.2f}")
    print(f"In the interval: {inside:.0%}")
