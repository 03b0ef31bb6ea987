"""macOS and Windows, as far as Linux can play them: `site/` hides what they lack."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import pytest

from peakbench.cli import main
from peakbench.hardware import system
from peakbench.hardware.environment import scrub

SESSION = """
import os
import numpy as np
import peakbench
from peakbench.cli import main
from peakbench.model.series import Method, Series
from peakbench.workers.driver import WorkerProcess
from peakbench.workers.messages import CaseName, Measure, Open

for name in peakbench.__all__:
    getattr(peakbench, name)

functions = {"once": lambda x: x + x, "二": lambda x: 2 * x, "wrong": lambda x: x}
raced = peakbench.race(functions, args=np.ones(1000), budget=0.01)
assert list(raced.table.status) == ["ok", "ok", "wrong"], raced.table
raced.save("raced")
assert main(["report", "raced", "-o", "page"]) == 0

# The way that a CPU's peak is measured, on a library that needs no compiling.
series = Series("r", "m", "fft", "numpy", None, 1, 1, (), Method(budget=0.001))
worker = WorkerProcess(dict(os.environ), None)
worker.ask(Open(series, 1), 60)
assert worker.ask(Measure(CaseName("fft", "call", "fp32", "100", "")), 60).status == "ok"
worker.close()
"""


def python_on(name, *words):
    paths = [str(Path(__file__).with_name("site")), os.environ.get("PYTHONPATH", "")]
    variables = {"HIDE_AS": name, "PYTHONPATH": os.pathsep.join(filter(None, paths))}
    # No file may rest on the locale, and a redirected output has a code page.
    variables |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    variables |= {"PYTHONIOENCODING": "cp1252"}
    command = [sys.executable, *words]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, timeout=120)


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text("utf-8").splitlines()))


def test_windows_races_and_reports_and_leaves_empty_what_it_cannot_read(folder):
    Path("session.py").write_text(SESSION, "utf-8")
    done = python_on("Windows", "session.py")
    assert done.returncode == 0, done.stderr.decode("cp1252")
    assert "二" in Path("page/index.html").read_text("utf-8")
    assert {row["cache_bytes"] for row in rows_of("raced/results.csv")} == {""}


def test_windows_explains_a_program_and_keeps_its_output_and_status(folder):
    Path("program.py").write_text("print(len('二'))\nraise SystemExit(3)\n", "utf-8")
    done = python_on("Windows", "-m", "peakbench", "explain", "-o", "out", "program.py")
    assert (done.returncode, done.stdout) == (3, b"1\n"), done.stderr.decode("cp1252")
    assert "print(len('二'))" in {row["code"] for row in rows_of("out/lines.csv")}


def test_macos_races_two_versions(folder):
    for name in ("old", "new"):
        Path(name).mkdir()
    case = ["workloads=fft", "sizes=64", "libraries=numpy", "precisions=fp32"]
    options = ["--seconds", "0.1", "--threshold", "1000%", "--csv", "race.csv"]
    done = python_on("Darwin", "-m", "peakbench", "race", "old", "new", *case, *options)
    assert done.returncode == 0, done.stderr.decode("cp1252")
    assert all(float(row["ratio"]) > 0 for row in rows_of("race.csv"))


@pytest.mark.parametrize(
    ("here", "words", "needed"),
    [
        ("macOS", "run", "the workflow needs Linux"),
        ("macOS", "repeat results", "the workflow needs Linux"),
        ("Windows", "race old new", "a race between versions needs Linux or macOS"),
        ("Windows", "publish results -o site", "`peakbench publish` needs Linux or macOS"),
    ],
)
def test_what_a_system_cannot_do_is_refused_at_once(
    folder, monkeypatch, capsys, here, words, needed
):
    monkeypatch.setattr(system, "SYSTEM", here)
    with pytest.raises(SystemExit, match="2"):
        main(words.split())
    assert f"{needed}, and this is {here}." in capsys.readouterr().err
    assert not list(folder.iterdir())


def test_the_users_name_is_taken_out_of_a_windows_path(monkeypatch):
    monkeypatch.setenv("LOGNAME", "someone")
    assert scrub(r"D:\someone\data.npy") == r"D:\USER\data.npy"
