"""Data flows one way, and so do imports."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import peakbench

PACKAGE = Path(peakbench.__file__).parent
# Each may import only those before it.
LAYERS = [
    "version",
    "errors",
    "watching",
    "hardware",
    "arrays",
    "model",
    "timing",
    "calls",
    "checking",
    "profiling",
    "kernels",
    "builtin",
    "storage",
    "measuring",
    "workers",
    "jobs",
    "settings",
    "repeating",
    "analysis",
    "estimating",
    "nodes",
    "views",
    "comparing",
    "publishing",
    "racing",
    "remedies",
    "explaining",
    "workflow",
    "pairing",
    "commands",
    "cli",
]
VENDORS = {"cupy", "torch", "numba", "pyfftw", "mkl_fft"}


def test_no_package_imports_a_later_one():
    for rank, layer in enumerate(LAYERS):
        for path in [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]:
            nodes = ast.walk(ast.parse(path.read_text()))
            modules = [node.module.split(".") for node in nodes if isinstance(node, ast.ImportFrom)]
            used = {parts[1] for parts in modules if parts[0] == "peakbench" and parts[1:]}
            assert used <= set(LAYERS[: rank + 1]), path


@pytest.mark.parametrize(
    ("code", "forbidden"),
    [
        (
            "import peakbench.jobs.job, peakbench.workers.worker as w; w.Registry()",
            VENDORS | {"pandas", "altair", "snakemake"},
        ),
        ("import peakbench.views.report", VENDORS | {"peakbench.builtin", "snakemake"}),
        ("import peakbench.watching.launch", VENDORS | {"numpy"}),
    ],
    ids=["measuring", "reporting", "watching"],
)
def test_a_stage_loads_only_what_it_needs(code, forbidden):
    script = f"{code}; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not forbidden & set(loaded)
