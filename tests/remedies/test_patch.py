"""Patches apply with git, and leave the rest of a file as it was."""

import subprocess

import numpy as np
import pytest
from rewritten import sites_of, without_compiling

from peakbench.remedies.patch import base_of, is_on_disk, patch_of
from peakbench.remedies.rewrites import REWRITES

PROGRAM = '''# coding: latin-1
"""Größe."""
import numpy as np

# It stays with its function.
@(lambda function: function)
def f(a):
    größe = "é"; b = 2 * a + a * a
    for i in range(len(a)):  # So does this.
        b[i] += i
    return b
result = f(np.arange(3.0))'''


@pytest.mark.parametrize(
    ("name", "text", "in_repository"),
    [
        ("plain.py", PROGRAM + "\n", True),
        ("with space.py", PROGRAM.replace("\n", "\r\n"), False),
        ("größe.py", PROGRAM.replace("    ", "\t"), True),
    ],
)
def test_it_applies_in_the_working_folder(tmp_path, monkeypatch, name, text, in_repository):
    without_compiling(monkeypatch)
    (folder := tmp_path / "below").mkdir()
    (file := folder / name).write_bytes(text.encode("latin-1"))
    if in_repository:
        subprocess.run(["git", "init", "-q", tmp_path], check=True)
    monkeypatch.chdir(folder)
    text = text.replace("\r", "")
    assert is_on_disk(str(file), text)
    fused, loop = sites_of(text, np.ones(3))[:2]
    edits = [REWRITES["fuse"].rewritten(fused), REWRITES["numba"].rewritten(loop)]
    patch = patch_of({str(file): edits}, base_of([str(file)]), "A heading.")
    subprocess.run(["git", "apply"], input=patch, check=True)
    exec(compile(file.read_bytes(), name, "exec"), names := {})
    assert list(names["result"]) == [0, 4, 10]
    new = file.read_text("latin-1")
    assert "_f_line_9(" in new
    assert "# It stays with its function.\n@" in new
    assert "# So does this." in new
    assert not is_on_disk(str(file), text)
    assert file.read_bytes().count(b"\r") in (0, new.count("\n"))


def test_a_file_outside_the_working_folder_is_patched_from_its_own(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    assert base_of([str(tmp_path / "code/a.py")]) == tmp_path.resolve() / "code"
