"""Builds a virtual environment with given packages, in which this very peakbench runs."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from peakbench.errors import UserError
from peakbench.model.series import digest
from peakbench.repeating.packages import Wanted
from peakbench.storage.files import hold_lock, write_whole
from peakbench.version import __version__

_ENVIRONMENTS = Path(".peakbench", ".environments")  # With a dot, which starts no run's name.
_CAUSE_LINES = 10


def python_like(version: str) -> str | None:
    """One of the same minor version."""
    major, minor = map(int, version.split(".")[:2])
    if (major, minor) == sys.version_info[:2]:
        return sys.executable
    found = shutil.which(f"python{major}.{minor}")
    # pyenv puts a name on PATH even for a version that it will not run.
    runs = found and subprocess.run([found, "-V"], capture_output=True, check=False).returncode == 0
    return found if runs else None


def built_python(base: str, wanted: Wanted) -> Path:
    """The environment is kept, and one whose building was cut short is begun again."""
    folder = _ENVIRONMENTS / digest(os.path.realpath(base), wanted)
    waiting = "Another repeat is installing the same packages; waiting for it."
    lock = hold_lock(folder.with_suffix(".lock"), waiting, sys.stderr)
    try:
        if not (folder / "ready").exists():
            print(f"peakbench: installing the run's packages in {folder}", flush=True)
            _build(folder, base, wanted)
            (folder / "ready").touch()
        _link_peakbench(next(folder.glob("lib/python*/site-packages")))
    finally:
        os.close(lock)
    return folder.absolute() / "bin" / "python"


def _build(folder: Path, base: str, wanted: Wanted) -> None:
    log, pip = folder.with_suffix(".log"), [str(folder / "bin" / "python"), "-I", "-m", "pip"]
    # Apart, since pip refuses in one step what it only warns of in two, such as a NumPy older
    # than one of Snakemake's plugins asks for.
    steps = (wanted.exact and ["--no-deps", *wanted.exact], wanted.ours, wanted.further)
    commands = [[base, "-I", "-m", "venv", "--clear", str(folder)]]
    commands += [[*pip, "install", *words] for words in steps if words]
    with log.open("wb") as file:
        built = all(subprocess.call(each, stdout=file, stderr=file) == 0 for each in commands)
    if not built:
        lines = log.read_text(errors="replace").splitlines()
        errors = [number for number, line in enumerate(lines) if line.lower().startswith("error")]
        cause = "\n".join(filter(None, lines[errors[0] :] if errors else lines[-_CAUSE_LINES:]))
        raise UserError(
            f"the packages could not be installed; {log} has more.\n{cause}\n"
            "Replace one with --with NAME==VERSION, or name its index in PIP_EXTRA_INDEX_URL."
        )
    checked = subprocess.run([*pip, "check"], capture_output=True, text=True, check=False)
    for conflict in checked.stdout.splitlines() if checked.returncode else ():
        print(f"peakbench: warning: {conflict}", file=sys.stderr)


def _link_peakbench(site: Path) -> None:
    """A wheel that is installed leaves no file to install it from again."""
    for name in ("peakbench", "snakemake_logger_plugin_peakbench"):
        link, package = site / name, Path(__file__).resolve().parents[2] / name
        if link.resolve() != package:
            link.unlink(missing_ok=True)
            link.symlink_to(package)
    # So that the repeated run can list its needs in turn.
    lines = ["Metadata-Version: 2.1", "Name: peakbench", f"Version: {__version__}"]
    with suppress(metadata.PackageNotFoundError):
        lines += [f"Requires-Dist: {line}" for line in metadata.requires("peakbench") or ()]
    write_whole(site / "peakbench.dist-info" / "METADATA", "\n".join(lines) + "\n")
