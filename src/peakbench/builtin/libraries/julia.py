"""Julia, in a process of its own. It needs no package beyond its standard library."""

import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

from peakbench import ProgramLibrary

_VERSION_TIMEOUT_S = 60


class Julia(ProgramLibrary):
    name = "julia"
    command = ("julia", "--startup-file=no", Path(__file__).with_suffix(".jl"))
    install = "conda install -c conda-forge julia  # or any julia on PATH"

    @classmethod
    def versions(cls) -> dict[str, str | None]:
        found = shutil.which("julia")
        return {"julia": _version(found) if found else None}

    def variables(self) -> dict[str, str]:
        # From 1.12 Julia would add an interactive thread to those that were asked for.
        return {"JULIA_NUM_THREADS": f"{self.threads},0"}

    def include(self, path: Path) -> None:
        """Load a file, once. `prepare` then takes its function from this file."""
        self.program.ask("include", Path(path).resolve())


@cache
def _version(executable: str) -> str:
    """One that is there but broken has a version too, so that its rows say what is wrong."""
    try:
        command = [executable, "--version"]
        said = subprocess.check_output(command, text=True, timeout=_VERSION_TIMEOUT_S)
    except (OSError, subprocess.SubprocessError):
        said = ""
    return found[0] if (found := re.search(r"\d+\.\d+\S*", said)) else "unknown"
