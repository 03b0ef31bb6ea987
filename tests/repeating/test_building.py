import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import peakbench
from peakbench.errors import UserError
from peakbench.repeating.building import built_python, python_like
from peakbench.repeating.packages import Wanted


def write_wheel(name, version, needs=""):
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", f"print('{name} {version}')")
        lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", needs]
        wheel.writestr(f"{info}/METADATA", "\n".join(lines))
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")


def test_a_failed_build_is_begun_again_and_a_conflict_is_kept_and_named(
    folder, monkeypatch, capsys
):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))
    write_wheel("strict", "1", "Requires-Dist: base>=2")
    write_wheel("base", "2")
    wanted = Wanted(["strict==1"], [], ["base==1"])
    with pytest.raises(UserError, match="No matching distribution found for base==1"):
        built_python(sys.executable, wanted)

    write_wheel("base", "1")
    python = built_python(sys.executable, wanted)
    assert "warning: strict 1 has requirement base>=2" in capsys.readouterr().err
    script = "import base, importlib.util as u; print(u.find_spec('peakbench').origin)"
    version, origin = subprocess.check_output([python, "-I", "-c", script], text=True).splitlines()
    assert (version, Path(origin).resolve()) == ("base 1", Path(peakbench.__file__).resolve())

    assert built_python(sys.executable, wanted) == python
    assert capsys.readouterr().out == ""


def test_a_python_that_is_on_path_but_does_not_run_is_passed_over(folder, monkeypatch):
    monkeypatch.setenv("PATH", str(folder))
    for minor, status in ((1, 0), (2, 127)):
        Path(f"python3.{minor}").write_text(f"#!/bin/sh\nexit {status}")
        Path(f"python3.{minor}").chmod(0o755)
    assert [python_like(f"3.{n}.0") for n in (1, 2, 3)] == [str(folder / "python3.1"), None, None]
