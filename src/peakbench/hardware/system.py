"""What Linux has, and macOS or Windows may lack."""

import platform
from collections.abc import Callable
from functools import partial
from typing import Any

from peakbench.errors import UserError

resource_usage: Callable[[], Any] | None
"""Reads this process's counters. Windows has none, and counts CPU time in steps of 16 ms."""
try:
    import resource

    resource_usage = partial(resource.getrusage, resource.RUSAGE_SELF)
except ImportError:
    resource_usage = None

SYSTEM = platform.system().replace("Darwin", "macOS")


def require_system(what: str, *systems: str) -> None:
    """Refuses work that only these operating systems can do."""
    if SYSTEM not in systems:
        way_out = "WSL or a Linux container" if SYSTEM == "Windows" else "a Linux container"
        raise UserError(
            f"{what} needs {' or '.join(systems)}, and this is {SYSTEM}. Run it in {way_out}. "
            "`peakbench.race`, `peakbench explain` and `peakbench report` work here."
        )
