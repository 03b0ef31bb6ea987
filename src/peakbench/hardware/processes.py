"""Child processes: tying one's life to its parent's, and telling what ended it."""

import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from peakbench.hardware.cpu import out_of_memory_kills
from peakbench.hardware.system import SYSTEM

_PR_SET_PDEATHSIG = 1

KILLED_FOR_MEMORY = "the kernel killed it for lack of host memory"


class ForkGuard:
    """Ends a forked child that returns from someone's function, as it would pass for its parent."""

    _forks = 0

    def __init__(self) -> None:
        self._process, self._forks_before = os.getpid(), ForkGuard._forks

    @classmethod
    def count_fork(cls) -> None:
        cls._forks += 1

    @property
    def forked(self) -> bool:
        return ForkGuard._forks > self._forks_before

    def end_child(self) -> None:
        if os.getpid() != self._process:
            os._exit(0)

    def guarded(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            try:
                return function(*arguments)
            finally:
                self.end_child()

        return call


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_parent=ForkGuard.count_fork)


def die_with_parent() -> None:
    if SYSTEM == "Linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def become(command: list[str]) -> NoReturn:
    """Hands this process over to a command, so that signals and the exit status are its own."""
    if SYSTEM != "Windows":
        os.execv(command[0], command)
    # There `execv` ends this process at once. Ctrl-C reaches the child too, which decides.
    signal.signal(signal.SIGINT, lambda *_: None)
    sys.exit(subprocess.call(command))


def was_killed_for_memory(code: int | None, kills_before: int) -> bool:
    return out_of_memory_kills() > kills_before and code == -signal.SIGKILL


def describe_end(code: int | None) -> str:
    """Says how a process ended, as in "died of SIGKILL"."""
    if code is not None and -code in list(signal.Signals):
        return f"died of {signal.Signals(-code).name} ({signal.strsignal(-code)})"
    return f"ended with status {code}"
