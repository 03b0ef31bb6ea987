"""Child processes: tying one's life to its parent's, and telling what ended it."""

import ctypes
import signal
from contextlib import suppress

from peakbench.hardware.cpu import out_of_memory_kills

_PR_SET_PDEATHSIG = 1

KILLED_FOR_MEMORY = "the kernel killed it for lack of host memory"


def die_with_parent() -> None:
    with suppress(OSError, AttributeError):
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def was_killed_for_memory(code: int | None, kills_before: int) -> bool:
    return code == -signal.SIGKILL and out_of_memory_kills() > kills_before


def describe_end(code: int | None) -> str:
    """What follows the process's name in a sentence."""
    if code is not None and -code in list(signal.Signals):
        return f"died of {signal.Signals(-code).name} ({signal.strsignal(-code)})"
    return f"ended with status {code}"
