import json
import shutil
from pathlib import Path

import pytest

from peakbench.errors import UserError
from peakbench.repeating.original import Original
from peakbench.repeating.recipe import write_recipe
from peakbench.settings.loading import load_settings, workflow_folder
from peakbench.workflow.plan import Plan

RECORDED = Path(__file__).parents[2] / "reports" / "recorded" / "launch"


@pytest.fixture
def bare(folder):
    """As a published site gives it: records and run.json."""
    shutil.copytree(RECORDED / "records", "run/records")
    shutil.copy(RECORDED / "run.json", "run")
    return Path("run")


@pytest.fixture
def whole(bare):
    settings = load_settings(workflow_folder() / "config", [], ["study=launch"])
    write_recipe(bare, Plan(settings).recipe())
    return bare


def test_without_a_recipe_the_libraries_versions_and_the_typed_settings_serve(bare):
    original = Original(bare)
    assert "only the measured libraries are pinned" in original.warnings[-1]
    packages = original.packages([])
    assert {"numba", "numba-cuda", "numpy"} <= {line.split("==")[0] for line in packages.further}
    assert any(line.startswith("snakemake") for line in packages.ours)
    assert json.loads(original.config(Path("typed.json")).read_text())["study"] == "launch"


def test_the_typed_settings_are_used_only_while_they_mean_the_same(whole):
    assert Original(whole).config(Path("typed.json")) == Path("typed.json")
    spelt_out = whole / "settings.yaml"
    spelt_out.write_text(spelt_out.read_text().replace("budget: 0.2", "budget: 0.3"))
    assert Original(whole).config(Path("typed.json")) == spelt_out


def test_a_replacement_takes_the_place_of_its_pin_however_it_is_spelt(whole):
    packages = Original(whole).packages(["NumPy==2.2.6", "cupy-cuda13x[ctk]"])
    assert (packages.ours, packages.further) == ([], ["NumPy==2.2.6", "cupy-cuda13x[ctk]"])
    names = [line.split("==")[0] for line in packages.exact]
    assert ("numba" in names, "numpy" in names) == (True, False)


@pytest.mark.parametrize("line", ["--index-url=x", "numpy=2", "peakbench==0.1.0"])
def test_only_packages_reach_pip_and_never_one_of_our_name(whole, line):
    with pytest.raises(UserError):
        Original(whole).packages([line])
    (whole / "requirements.txt").write_text(line)
    with pytest.raises(UserError):
        Original(whole).packages([])
