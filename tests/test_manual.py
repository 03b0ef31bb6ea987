"""The manual is current, and its examples work as written, but for a smaller budget."""

import os
import re
import runpy
import shlex
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from manual import DOCS, examples

import peakbench
from peakbench.commands.run import _split
from peakbench.hardware.cuda import toolkit_major
from peakbench.model.registry import Registry
from peakbench.settings.allocation import ALLOCATION_KEYS
from peakbench.settings.keys import KEYS
from peakbench.settings.loading import load_settings, workflow_folder
from peakbench.settings.machines import _FIELDS
from peakbench.settings.meanings import MACHINE_SETTINGS, SETTINGS
from peakbench.workflow.matrix import expand

PAGES = ["../README.md", *sorted(path.name for path in DOCS.glob("*.md"))]
FASTER, INIT, RACE, THIS_NODE, _ = examples("start.md", "sh")
RUNS = [
    (page, line)
    for page in PAGES
    for block in examples(page, "sh")
    for line in block.splitlines()
    if line.startswith("peakbench run ")
]


def shell(script, more=""):
    variables = {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "GIT_CONFIG_GLOBAL": os.devnull,
        **{f"GIT_{who}_NAME": "test" for who in ("AUTHOR", "COMMITTER")},
        "EMAIL": "test@example.invalid",
    }
    command = ["sh", "-ec", f"{script.strip()} {more}"]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


@pytest.fixture
def brief_races(monkeypatch):
    monkeypatch.setattr(peakbench, "race", partial(peakbench.race, budget=0.01))


def test_the_reference_is_what_make_docs_writes():
    page = runpy.run_path(str(DOCS / "reference.py"))["page"]()
    assert (DOCS / "reference.md").read_text(encoding="utf-8") == page + "\n"


def test_every_setting_has_a_meaning():
    assert SETTINGS.keys() == KEYS.keys()
    assert set(" ".join(MACHINE_SETTINGS).split()) == {*_FIELDS, *ALLOCATION_KEYS}


def test_the_manual_stays_short():
    written = (path for path in DOCS.glob("*.md") if path.name != "reference.md")
    assert sum(len(path.read_text(encoding="utf-8").split()) for path in written) <= 15_600


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    source = DOCS / page
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", source.read_text(encoding="utf-8")):
        target = source.parent / name if name else source
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w ]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize(("page", "line"), RUNS)
def test_every_run_in_the_manual_has_cases(folder, page, line):
    np.save("image.npy", np.ones((40, 40)))
    np.save("filter.npy", np.ones((3, 3)))
    words, files, _ = _split(shlex.split(line, comments=True)[2:])
    for file in files:
        file.write_text(*examples(page, "yaml"))
    assert expand(load_settings(workflow_folder() / "config", files, words), Registry(()))


def test_the_readmes_race_draws_both_functions(folder, brief_races):
    [example] = examples("../README.md")
    exec(example, names := {})
    assert len(example.splitlines()) <= 10
    assert set(names["result"].table.status) == {"ok"}
    assert all(f">{name}<" in Path("race.svg").read_text() for name in names["forms"])


def test_is_the_gpu_faster(folder):
    done = shell(FASTER, "budget=0.01 libraries=numpy,scipy,cupy")
    assert done.returncode == 0, done.stderr
    table = pd.read_csv("results/default/results.csv").query("workload == 'fft' and status == 'ok'")
    assert set(table["size"]) == {"1000x1000"}
    assert "reports/default/index.html" in done.stdout + done.stderr


def test_why_is_my_function_slow(folder, brief_races):
    """Which causes are printed depends on the machine's load, but what is counted does not."""
    Path("mine.py").write_text(*examples("start.md"))
    runpy.run_path("mine.py", {"print": (printed := []).append})
    mine = printed[0]._rows[0].row
    operations = mine.evidence.operations
    assert sum(each.count for each in operations) == 5
    assert sum(each.bytes for each in operations) / mine.bytes == pytest.approx(13 / 3)
    assert f"mine: {mine.explanation.first_line}" in str(printed[0])


def test_did_my_change_slow_it_down(folder):
    assert shell(f"git init\n{INIT}").returncode == 0
    kernel = Path("my_kernel.py")
    slowed = "[xp.sqrt(x * x + y * y) for _ in range(50)][0]"
    kernel.write_text(kernel.read_text().replace("xp.sqrt(x * x + y * y)", slowed))
    done = shell(RACE, "sizes=1e3 libraries=numpy --csv out.csv")
    assert done.returncode == 1, done.stderr
    assert list(pd.read_csv("out.csv").verdict) == ["slower"]


@pytest.mark.skipif(bool(toolkit_major()), reason="needs a machine without a GPU")
def test_a_node_without_its_gpu_is_not_healthy(folder):
    assert shell(THIS_NODE).returncode == 1
    assert Path("reports/acceptance/failed-nodes.txt").read_text().strip()
    assert "<failure" in Path("reports/acceptance/junit.xml").read_text()
