"""The workflow as a module of another, and through Snakemake's Python API, with no profile."""

import sys
from textwrap import indent

import yaml
from manual import examples
from workflow.project import ROOT, SETTINGS

PARENT = [sys.executable, "-m", "snakemake", "--cores", "2", "--quiet", "rules", "progress"]
OURS = yaml.safe_load(SETTINGS) | {"workloads": "one", "run": "bench"}


def test_a_module_has_its_own_config_and_prefix_and_fails_after_its_page(project):
    [snakefile, _] = examples("settings.md")
    before, rest = snakefile.split("    config:\n")
    module = f"    config: {OURS}\n    prefix: 'inner'\n\n\n{rest[rest.index('use rule') :]}"
    project.write("Snakefile", before.replace("path/to/peakbench", str(ROOT)) + module)
    project.write("parent.yaml", "samples: [a]\nsizes: 4")
    how = {"command": PARENT, "config": "parent.yaml"}
    words = ("--config", "run=parent")

    (project.folder / "inner").mkdir()
    project.write("inner/spoil-8")
    assert "The run fails" in project.run(*words, status=1, **how)
    project.folder /= "inner"
    assert project.measured() == ["one:8", "one:16"]
    assert project.column("status", "bench") == {"one:8": "wrong", "one:16": "ok"}
    assert (project.folder / "reports/bench/index.html").exists()

    project.remove("spoil-8")
    inner, project.folder = project.folder, project.folder.parent
    project.run(*words, "-R", "bench_measure", **how)
    assert "Nothing to be done" in project.run(*words, "--quiet", "host", **how)
    project.folder = inner
    assert project.measured() == ["one:8", "one:16"]
    assert project.column("status", "bench") == {"one:8": "ok", "one:16": "ok"}


def test_the_api_runs_twice_in_one_process_and_measures_once(project):
    [_, script] = examples("settings.md")
    script = script.replace("path/to/peakbench", str(ROOT))
    imports, _, rest = script.partition("settings = ")
    run = rest.partition("\n")[2]
    bad = f"settings['sizes'] = 'bad'\ntry:\n{indent(run, ' ')}except Exception as e: print(e)"
    project.write("api.py", f"{imports}settings = {OURS}\n{run}{run}{bad}")
    said = project.run(command=[sys.executable, "api.py"], config="unused.yaml")
    assert said.count("Nothing needed measuring") == 1
    assert "'bad' is not a size" in said
    assert project.measured() == ["one:8", "one:16"]
    assert project.column("status", "bench") == {"one:8": "ok", "one:16": "ok"}
