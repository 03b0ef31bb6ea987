"""Remedies from the program's run to the patched program's."""

import shlex
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from rewritten import loaded, sites_of

import peakbench
from peakbench.errors import UserError
from peakbench.remedies import trial, trying
from peakbench.remedies.choice import Remedy, RemedyChoice
from peakbench.remedies.edits import Edit
from peakbench.remedies.messages import Tried
from peakbench.remedies.rewrites import fused_loop
from peakbench.timing.verdict import Judgement
from peakbench.watching.statements import Statement

PROGRAM = """import numpy as np

RATE = 0.25


class Bath:
    side = 1
    def relax(self, u):
        for i in range(1, len(u)):
            u[i] += RATE * (u[i - self.side] - u[i])


def run(u):
    print("once")
    Bath().relax(u)
    return u[-1]


if __name__ == "__main__":
    print(run(np.random.default_rng(0).random(20_000)))
"""
SQUARES = "import numpy as np\ndef f(a):\n    return a * a + 2 * a\n"


def output(*words):
    return subprocess.run(words, capture_output=True, text=True, check=True)


@pytest.fixture
def program(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (file := tmp_path / "program.py").write_text(PROGRAM)
    return file


def test_the_faster_function_and_the_patched_program_agree(program, peaks, monkeypatch, capsys):
    def with_no_compiling(*given, asked=trying.Trials._tried):
        return replace(asked(*given), setup_s=0, loading_s=0)

    monkeypatch.setattr(trying.Trials, "_tried", with_no_compiling)
    exec(compile(PROGRAM, str(program), "exec"), names := {"__name__": "program"})
    run, before = names["run"], {*names}
    result = peakbench.explain(run, np.random.default_rng(0).random(20_000), remedies=True)
    assert capsys.readouterr().out == "once\n"
    rows = result.remedies[["line", "remedy", "status", "verdict", "in_patch"]]
    assert rows.values.tolist() == [[9, "numba", "ok", "faster", True]]
    names["RATE"] = 0.5
    assert result.faster(np.arange(9.0)) == run(np.arange(9.0))
    assert {*names} == before
    assert "_relax_line_9" not in names["Bath"].relax.__code__.co_names

    patch = result.save("out") / "faster.patch"
    assert "_relax_line_9(" in (patch.parent / "index.html").read_text()
    assert program.read_text() == PROGRAM
    right = output(sys.executable, program).stdout
    output(*shlex.split(result.tried.command(patch)))
    assert "peakbench" not in program.read_text() != PROGRAM
    assert output(sys.executable, program).stdout == right


def test_the_command_runs_the_program_once_and_says_why_there_is_no_patch(program):
    (folder := program.with_name("out")).mkdir()
    (folder / "faster.patch").write_text(
        "Rewrites that were checked and timed against the original."
    )
    program.write_text("for n in range(2000):\n    print(n % 2, end='')\n")
    ran = output(sys.executable, "-m", "peakbench", "explain", "--remedies", "-o", folder, program)
    assert ran.stdout == 1000 * "01"
    assert "No remedy was both right and faster." in ran.stderr
    (reason,) = pd.read_csv(folder / "remedies.csv").reason
    assert reason == "`print` may have other effects than on arrays"
    assert not (folder / "faster.patch").exists()


def test_a_patch_of_the_user_is_not_replaced(tmp_path, peaks):
    (tmp_path / "faster.patch").write_text("mine")
    result = peakbench.explain(np.sort, np.ones(3), remedies=True)
    assert result.faster is None
    assert result.remedies.empty
    with pytest.raises(UserError, match=r"faster\.patch"):
        result.save(tmp_path)


@pytest.mark.parametrize(
    ("code", "status"), [("exit(3)", "error"), ("input(); input()", "timeout")]
)
def test_a_worker_that_ends_or_hangs_gives_a_row(peaks, monkeypatch, code, status):
    monkeypatch.setattr(trying, "_WORKER", (sys.executable, "-c", code))
    monkeypatch.setattr(trying, "TRIAL_LIMIT_S", 0.3 if status == "timeout" else 60)
    result = peakbench.explain(loaded(SQUARES)["f"], np.ones(10**5), remedies=True)
    assert list(result.remedies.status) == [status]
    assert result.faster is None


@pytest.mark.parametrize(
    "code",
    ["a * a + 3 * a", "(a * a + 2 * a).astype(complex)", "np.arange(99) * (np.arange(99) + 2.0)"],
)
def test_a_rewrite_that_is_wrong_or_skips_its_work_is_not_offered(monkeypatch, code):
    (site,) = sites_of(SQUARES.replace("2 * a", "2 * np.abs(a)"), np.arange(99.0))
    edit = replace(fused_loop.rewritten(site), code=f"return {code}", definitions="", imports=())
    monkeypatch.setattr(fused_loop, "rewritten", lambda _: edit)
    tried = trial.tried(site, "fuse", 0)
    assert (tried.status, tried.judgement) == ("wrong", None)


def test_a_long_loop_is_raced_on_evenly_spread_rounds():
    text = "def f(a):\n    for i in range(\n        100\n    ):\n        a[i] += 1\n"
    short, share = trial._shortened(sites_of(text, np.zeros(100))[0], 10 * trial._WANTED_RUN_S)
    function, arguments = trial.as_function(short)
    function(a := arguments[0])
    assert (share, list(np.flatnonzero(a))) == (0.1, list(range(5, 100, 10)))


@pytest.mark.parametrize(
    ("title", "ratio", "is_offered"),
    [
        ("as one loop", 0.7, True),
        ("as one parallel loop", 0.7, False),
        ("as one parallel loop", 0.4, True),
    ],
)
def test_a_loop_on_threads_must_halve_the_time(title, ratio, is_offered):
    judged, edit = Judgement(ratio, ratio, ratio, "faster"), Edit("", 0, 0, "", "", (), title)
    remedy = Remedy("", 0, "fuse", Tried("ok", "", 0, judged, edit), frozenset(), 1, 1)
    assert remedy.is_offered == is_offered


def test_the_patch_has_what_is_quickest_with_its_compiling():
    one, other = Statement("", 1, ""), Statement("", 2, "")

    def remedy(name, statements, ratio, setup_s):
        tried = Tried("ok", judgement=Judgement(ratio, ratio, ratio, "faster"), setup_s=setup_s)
        time_s = 4.0 * len(statements)
        return Remedy("", 0, name, tried, frozenset(statements), time_s, time_s)

    fused, late = remedy("fuse", [one], 0.25, 0.5), remedy("fuse", [other], 0.5, 2.5)
    tried = [fused, late, loop := remedy("numba", [one, other], 0.125, 6)]
    best, repaid = RemedyChoice(tried), RemedyChoice.of_repaid(tried)
    assert (best.remedies, best.saved_s) == ([loop], 7)
    assert (repaid.remedies, repaid.saved_s, repaid.setup_s) == ([fused], 3, 0.5)
