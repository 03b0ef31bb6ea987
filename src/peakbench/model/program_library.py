"""A library in another language: its arrays and its clock are in a program of its own."""

import math
import os
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from peakbench.errors import quoted
from peakbench.model.arrays import Array, ArraySpec, aligned_empty, spec_of
from peakbench.model.library import Library
from peakbench.model.program import Program, ProgramError
from peakbench.model.variant import SelfTimedCall, Task
from peakbench.model.workload import Region

_ANSWER = "answer"


class ProgramArray(NamedTuple):
    name: str
    shape: tuple[int, ...]


class ProgramLibrary(Library):
    """Subclasses set `name` and write `command`. Their variants return `prepare(task, ...)`."""

    copies_to_host = True

    def __init__(self, threads: int) -> None:
        if self.device != "cpu":
            raise ValueError("a program can be timed on the CPU only")
        super().__init__(threads)
        self.program = Program(self.name, self.command(), os.environ | self.variables())
        granted, _, self._build = self.program.ask("open", threads).partition(" ")
        self._granted = int(granted)
        self._names = (f"array{number}" for number in count(1))

    def command(self) -> Sequence[str]:
        raise NotImplementedError

    def variables(self) -> dict[str, str]:
        """Added to the program's environment."""
        return {}

    def prepare(self, task: Task, function: str) -> SelfTimedCall:
        """The program's function of that name, on the task's output and inputs."""
        self.program.ask("prepare", function, *(each.name for each in (task.out, *task.inputs)))
        return _ProgramCall(self.program, ProgramArray(_ANSWER, task.out.shape))

    def granted_threads(self) -> int:
        return self._granted

    def builds(self) -> dict[str, str]:
        return {"program": self._build} if self._build else {}

    def empty(self, spec: ArraySpec) -> Array:
        array = ProgramArray(next(self._names), spec.shape)
        self.program.ask("new", array.name, spec.dtype, *spec.shape)
        return array

    def to_host(self, array: Array) -> np.ndarray:
        """As the program describes it, so that the check sees a wrong dtype or shape."""
        dtype, *extents = self.program.ask("get", array.name).split()
        host = aligned_empty(ArraySpec(tuple(map(int, extents)), dtype))
        self.program.read_into(host)
        return host

    def upload(self, host: np.ndarray, array: Array) -> None:
        if spec_of(host).shape != array.shape:
            raise ValueError(f"an array of shape {host.shape} does not fit {array.shape}")
        self.program.ask("put", array.name, array=host)

    def download(self, array: Array, host: np.ndarray) -> None:
        host[...] = self.to_host(array)

    def fill(self, array: Array, region: Region, value: float) -> None:
        host = self.to_host(array)
        host[region] = value
        self.upload(host, array)

    def reset(self) -> None:
        self.program.ask("reset")


class _ProgramCall(SelfTimedCall):
    def __init__(self, program: Program, answer: ProgramArray) -> None:
        self._program, self._answer = program, answer

    def __call__(self) -> Array:
        self._program.ask("time", 1)
        return self._answer

    def seconds_of(self, calls: int) -> float:
        said = self._program.ask("time", calls)
        if not 0 <= float(said) < math.inf:
            raise ProgramError(f"{quoted(said)} is not a time in seconds")
        return float(said)
