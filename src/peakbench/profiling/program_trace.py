"""Traces a GPU program's call. The program collects CUPTI's records, and they are read here."""

from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_void_p

import numpy as np

from peakbench.model.program import Program
from peakbench.profiling.cupti import KINDS, RECORD_BYTES, Launch, Tracer, launches_in
from peakbench.timing.timer import Function


class ProgramTracer(Tracer):
    """The program loads the same CUPTI, whose version is checked here, and detaches at `reset`."""

    def __init__(self, program: Program) -> None:
        super().__init__(expendable=True)
        self._program = program

    @contextmanager
    def _attached(self, synchronize: Function) -> Iterator[None]:
        yield

    def _collected(self, call: Function, synchronize: Function) -> tuple[list[Launch], int]:
        """Of the call that the program has prepared."""
        program = self._program
        said = program.ask("trace", RECORD_BYTES, *KINDS, self._cupti._name)
        size, dropped = map(int, said.split())
        program.read_into(sent := np.empty(size, np.uint8))
        records = (c_void_p(sent.ctypes.data + at) for at in range(0, size, RECORD_BYTES))
        return launches_in(records, lambda name: program.ask("text", name).encode()), dropped
