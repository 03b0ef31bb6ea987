"""A library in another language: its arrays and its clock are in a program of its own."""

import hashlib
import math
import os
import shutil
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from time import perf_counter
from typing import ClassVar, NamedTuple

import numpy as np

from peakbench.arrays.adapter import Region
from peakbench.arrays.host import Array, ArraySpec, aligned_empty, spec_of
from peakbench.errors import quoted
from peakbench.hardware.cuda import visible_gpus
from peakbench.model.library import Library
from peakbench.model.program import Program, ProgramError
from peakbench.model.variant import SelfTimedCall, Task

_ANSWER = "answer"
_CLOCK_STEP_S = 0.001
# A cycle or two: no function that writes an array is called faster.
_SHORTEST_CALL_S = 0.4e-9
_MANY_CALLS = 10**6
# Longer than a pause outside the program's clock, such as a garbage collection.
_LONG_WAIT_S = 2.0


class ProgramArray(NamedTuple):
    name: str
    shape: tuple[int, ...]


class ProgramLibrary(Library):
    """Subclasses set `name` and `command`. Their variants return `prepare(task, ...)`.

    With `device = "gpu"`, the program inherits a CUDA_VISIBLE_DEVICES that shows only its GPU.
    """

    command: ClassVar[Sequence[str | Path]] = ()
    install = "build its program"
    copies_to_host = True

    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        self.program = Program(self.name, self.command, os.environ | self.variables())
        granted, _, self._build = self.program.ask("open", threads).partition(" ")
        self._granted = int(granted)
        self._names = (f"array{number}" for number in count(1))
        if self.device == "gpu":
            self._check_gpu()

    @classmethod
    def versions(cls) -> dict[str, str | None]:
        """A digest of the files in its command, so that a new build is measured anew."""
        executable = shutil.which(cls.command[0])
        if executable is None:
            return {Path(cls.command[0]).name: None}
        files = [Path(word) for word in (executable, *cls.command[1:]) if os.path.isfile(word)]
        digest = hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:12]
        return {cls.name: digest} | super().versions()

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
        if self.device == "gpu" and region is ... and math.isnan(value):
            self.program.ask("spoil", array.name)
            return
        host = self.to_host(array)
        host[region] = value
        self.upload(host, array)

    def reset(self) -> None:
        self.program.ask("reset")

    def _check_gpu(self) -> None:
        """Its rows get one GPU's peaks and sensors, so it must run on that one."""
        used, meant = self.program.ask("gpu"), visible_gpus()[0].pci_id
        if used.lower() != meant.lower():
            raise ProgramError(f"{self.name} runs on the GPU at {quoted(used)}, not at '{meant}'")


class _ProgramCall(SelfTimedCall):
    def __init__(self, program: Program, answer: ProgramArray) -> None:
        self._program, self.answer = program, answer

    def __call__(self) -> Array:
        self._program.ask("time", 1)
        return self.answer

    def seconds_of(self, calls: int) -> float:
        start = perf_counter()
        said = self._program.ask("time", calls)
        if not is_credible(float(said), calls, perf_counter() - start):
            raise ProgramError(
                f"{quoted(said)} cannot be the seconds of {calls} calls together: "
                f"the request took {perf_counter() - start:.2g} s"
            )
        return float(said)


def is_credible(seconds: float, calls: int, waited_s: float) -> bool:
    """Catches another unit, the time of one call, and calls that were never made."""
    least = _SHORTEST_CALL_S * calls if calls >= _MANY_CALLS else 0.0
    if waited_s > _LONG_WAIT_S:
        least = max(least, waited_s / 10)
    return least <= seconds <= 1.1 * waited_s + _CLOCK_STEP_S
