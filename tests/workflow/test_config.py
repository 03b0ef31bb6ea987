"""What the Snakefile makes of Snakemake's `config` and command line."""

import sys
from pathlib import Path

import pytest
from workflow.project import ROOT

from peakbench.workflow import command_line
from peakbench.workflow.command_line import CommandLine
from peakbench.workflow.config import settings_of

CLUSTER = """
machines:
  a: {partition: p, cpus: 1, time: 12:00:00}
  b: {partition: p, cpus: 1}
parts: [{workloads: gemm, sizes: 8}]
"""


@pytest.fixture
def asked(folder, monkeypatch):
    def read(line):
        monkeypatch.setattr(sys, "argv", ["snakemake", *line.split()])
        return CommandLine.read()

    monkeypatch.setattr(command_line, "_STARTED_IN", folder)
    monkeypatch.delenv("SNAKEMAKE_PROFILE", raising=False)
    return read


def test_texts_and_layers_survive_snakemakes_typing_and_merging(asked):
    Path("c.yaml").write_text(CLUSTER)
    line = asked("-c1 --configfile c.yaml --config machines=a run=007 sizes=16")
    config = {"machines": "a", "run": 7, "sizes": 16, "parts": [{"workloads": "gemm", "sizes": 8}]}
    settings = settings_of(config | {"repeats": 2}, line)
    [machine], [part] = settings.machines, settings.parts
    assert (settings.run, settings.repeats, machine.allocation.time) == ("007", 2, 720)
    assert [str(size) for size in part.sizes["*"]] == ["16"]


@pytest.mark.parametrize("line", ["--config run=parent", "--config run=ours repeats=5"])
def test_a_parents_settings_and_the_folders_config_stay_out_of_a_module(asked, line):
    Path("peakbench.yaml").write_text("repeats: 9")
    settings = settings_of({"run": "ours", "gpu": False}, asked(line))
    assert (settings.run, settings.repeats, settings.gpus) == ("ours", 1, ())


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("--cores 1 --config gpu=0", set()),
        ("-npF", {"preview", "forceall"}),
        ("-Fc1", {"forceall"}),
        ("--force --forcerun report", set()),
        ("--dag", {"preview"}),
        ("--executor slurm --jobs 9", {"submits"}),
        (f"--profile {ROOT}/profiles/slurm --dry-run", {"submits", "preview"}),
        (f"--profile={ROOT}/profiles/slurm -e local", set()),
    ],
)
def test_flags_as_people_type_them(asked, line, meant):
    flags = ("preview", "forceall", "submits", "touch", "spawned")
    assert {name for name in flags if getattr(asked(line), name)} == meant


def test_the_flags_of_a_script_that_uses_the_api_are_its_own(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["nightly.py", "-F", "-t"])
    assert (CommandLine.read().forceall, CommandLine.read().touch) == (False, False)
