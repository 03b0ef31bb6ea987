"""Talks to a program in another language. The protocol is in docs/extending.md."""

import subprocess
import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from peakbench.errors import Unsupported, quoted
from peakbench.hardware.cpu import out_of_memory_kills
from peakbench.hardware.processes import (
    KILLED_FOR_MEMORY,
    describe_end,
    die_with_parent,
    was_killed_for_memory,
)

# A program that has closed its output is about to end; a runtime may print a trace first.
_ENDING_S = 10


class ProgramError(Exception):
    """It reported an error, ended, or broke the protocol."""


class Program:
    """It has no timeout of its own: the supervisor's ends the worker, and it with the worker."""

    def __init__(
        self, name: str, command: Sequence[str | Path], variables: Mapping[str, str]
    ) -> None:
        self._name, self._kills = name, out_of_memory_kills()
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=variables,
            preexec_fn=die_with_parent,
        )
        weakref.finalize(self, self._process.kill).atexit = False
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        self._requests, self._answers = self._process.stdin, self._process.stdout

    def ask(self, *words: object, array: np.ndarray | None = None) -> str:
        """Send a line, and any array after it. Gives what follows the answer's `ok`."""
        line = " ".join(map(str, words))
        if "\n" in line:
            raise ValueError(f"a request is one line, and {quoted(line)} is not")
        with suppress(BrokenPipeError):
            self._requests.write(line.encode(errors="surrogateescape") + b"\n")
            if array is not None:
                self._requests.write(_bytes_of(np.ascontiguousarray(array)))
            self._requests.flush()
        answer = self._answers.readline().decode(errors="replace")
        if not answer.endswith("\n"):
            raise self._ending()
        status, _, rest = answer.strip().partition(" ")
        if status == "ok":
            return rest
        if status == "out_of_memory":
            raise MemoryError(f"{self._name}: {rest}")
        if status == "unsupported":
            raise Unsupported(rest)
        if status == "error":
            raise ProgramError(rest)
        raise ProgramError(
            f"{self._name} answered `{words[0]}` with {quoted(answer.strip())}. "
            "Its own messages must go to standard error"
        )

    def read_into(self, array: np.ndarray) -> None:
        if self._answers.readinto(_bytes_of(array)) != array.nbytes:  # type: ignore[attr-defined]
            raise self._ending()

    def _ending(self) -> Exception:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_ENDING_S)
        if was_killed_for_memory(self._process.returncode, self._kills):
            return MemoryError(f"{self._name}: {KILLED_FOR_MEMORY}")
        return ProgramError(f"{self._name} {describe_end(self._process.returncode)}")


def _bytes_of(array: np.ndarray) -> memoryview:
    return array.reshape(-1).view(np.uint8).data
