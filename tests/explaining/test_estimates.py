import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.optimize
from browser import PHONE, accessibility_faults, chromium, visit  # noqa: F401

import peakbench
from peakbench.errors import UserError

EXPLAIN = [sys.executable, "-m", "peakbench", "explain"]
COLUMNS = "gpu source cpu_s time_s low high transfers_s memory_bytes verdict arguments_s"


def elementwise(x):
    for n in range(len(x)):
        x[n] = np.float64(2) * x[n]
    return scipy.optimize.nnls(np.eye(2), x[:2]), np.gradient(x)  # <b>


@pytest.fixture
def explained(peaks):
    return peakbench.explain(elementwise, np.ones(2000), gpu="H100, RTX 4090")


def test_each_card_has_a_row_and_its_words(explained):
    table, text = explained.estimates, " ".join(repr(explained).split())
    assert list(table) == COLUMNS.split()
    assert table[["gpu", "source"]].to_numpy().tolist() == [
        ["h100", "measured"],
        ["rtx4090", "scaled"],
    ]
    assert table.cpu_s[0] == pytest.approx(explained.table.time_s.sum())
    assert table.eval("0 < transfers_s < low < time_s < high").all()
    assert "On the RTX 4090, estimated from its data sheet" in text
    assert "x[n] = np.float64(2) * x[n] about" in text
    assert "small operations could be batched" in text
    assert "CuPy lacks scipy.optimize.nnls (" in text
    assert "There is no model of numpy.gradient (" in text


def test_the_page_has_them_and_an_earlier_table_does_not_stay(explained, tmp_path, visit):  # noqa: F811
    seen = visit(explained.save(tmp_path) / "index.html", viewport=PHONE)
    assert "RTX 4090, estimated from its data sheet" in seen.page.inner_text("main")
    assert seen.page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert not accessibility_faults(seen.page)
    assert pd.read_csv(tmp_path / "estimates.csv").shape == explained.estimates.shape
    plain = peakbench.explain(len, [()])
    assert plain.estimates.empty
    assert not (plain.save(tmp_path) / "estimates.csv").exists()


def test_an_unknown_card_is_refused_before_anything_runs():
    with pytest.raises(UserError, match="nearest names are a100"):
        peakbench.explain(pytest.fail, gpu="a1000")


def test_the_command_needs_no_gpu_library(tmp_path):
    (tmp_path / "main.py").write_text("print('ran')")
    (hidden := tmp_path / "hidden").mkdir()
    (hidden / "cupy.py").write_text("raise SystemExit('CuPy was imported')")
    paths = os.pathsep.join([str(hidden), *sys.path])
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": paths}, "text": True}
    ran = subprocess.run(
        [*EXPLAIN, "--gpu", "Tesla T4", "-o", "out", "main.py"], capture_output=True, **options
    )
    assert (ran.returncode, ran.stdout) == (0, "ran\n")
    assert "On the T4, estimated from its data sheet:\n  No array work was seen" in ran.stderr
    row = pd.read_csv(tmp_path / "out/estimates.csv").iloc[0]
    assert (row.gpu, row.verdict, row.time_s) == ("t4", "unclear", pytest.approx(row.cpu_s))
    assert row.high == pytest.approx(row.time_s + 0.4)
