"""The process that makes measured GPU cases' calls again, for a profiler. It times nothing.

With no argument it traces the cases that it is asked for. Given a file of requests, it calls
their cases for Nsight Compute.
"""

import gc
import sys
from pathlib import Path

from peakbench.calls.variant_call import VariantCall
from peakbench.hardware.cuda import gpus_in_use
from peakbench.model.choice import chosen
from peakbench.model.precision import PRECISIONS
from peakbench.model.problem import Problem
from peakbench.model.program_library import ProgramLibrary
from peakbench.model.registry import Registry
from peakbench.model.size import parse_size
from peakbench.profiling.cupti import TraceError, Tracer
from peakbench.profiling.program_trace import ProgramTracer
from peakbench.timing.eviction import gpu_evictor
from peakbench.timing.timer import Function
from peakbench.workers.messages import CaseName, Failure, Open, Opened, Trace, Traced, decoded
from peakbench.workers.serving import Channel, describe

COMMAND = (sys.executable, "-P", "-m", "peakbench.workers.replay")
MARKER = "peakbench_next_case"
"""A kernel that comes before each case's. It has as many blocks as the case's number."""


class Replay:
    def __init__(self, registry: Registry, library: str, threads: int, cache: str) -> None:
        self._registry, self._name, self._cache = registry, library, cache
        self.library = self._registry.libraries[library](threads)
        self._problem: Problem | None = None
        gc.freeze()

    def prepared(self, case: CaseName) -> tuple[Function, Function]:
        """The call, whose first is behind it, and what must come before each further one."""
        gc.collect()
        self.library.reset()
        found = self._registry.variant(case.workload, self._name, case.variant)
        workload = self._registry.workloads[case.workload]
        stated, found, _ = chosen(workload, found, case.parameters, case.files)
        wanted = stated, parse_size(case.size), PRECISIONS[case.precision]
        if self._problem is None or not self._problem.states(*wanted):
            self._problem = None  # Free the old arrays first.
            self._problem = Problem(*wanted, with_reference=False)
        ready = VariantCall(self._problem, self.library, found)
        ready.start()

        def before() -> None:
            ready.restore()
            if self._cache == "cold":
                with gpu_evictor() as evict:
                    evict()
            self.wait()

        return ready.repeatable()[0], before

    def wait(self) -> None:
        """For the whole device, since JAX waits only for its answers."""
        self.library.synchronize()
        for synchronize in gpus_in_use().values():
            synchronize()

    def show(self, case: CaseName, calls: int = 1, number: int | None = None) -> None:
        """Calls it for one of Nsight's profilers, each call in an NVTX range with its name."""
        from cupy import RawKernel
        from cupyx.profiler import profile, time_range

        call, before = self.prepared(case)
        words = [
            self._name,
            case.workload,
            case.variant,
            case.precision,
            case.size,
            case.parameters,
        ]
        before()
        with profile():
            if number:
                source = f'extern "C" __global__ void {MARKER}() {{}}'
                RawKernel(source, MARKER)((number,), (1,), ())
            for index in range(calls):
                if index:
                    before()
                with time_range(" ".join(words).strip(), sync=True):
                    call()


def _opened(request: Open) -> Replay:
    series = request.series
    return Replay(Registry(series.plugins), series.library, request.threads, series.method.cache)


def _trace_requested() -> None:
    channel = Channel()
    opening: Open = channel.receive()

    def failure(error: Exception) -> Failure:
        plain = type(error) is TraceError
        return Failure("error", str(error) if plain else describe(error, opening.series.plugins))

    def trace(request: Trace) -> Traced:
        call, before = replay.prepared(request.case)
        return Traced(tracer.trace(call, replay.wait, before))

    def failure_of_case(error: Exception) -> Failure:
        replay.wait()  # A fault that has spoilt the device ends the process.
        return failure(error)

    try:
        replay = _opened(opening)
        if isinstance(replay.library, ProgramLibrary):
            tracer: Tracer = ProgramTracer(replay.library.program)
        else:
            tracer = Tracer(expendable=True)
    except Exception as error:
        channel.send(failure(error))
        return
    channel.send(Opened(opening.threads))
    channel.serve({Trace: trace}, failure_of_case)


def _show_listed(path: Path) -> None:
    opening, *requests = (decoded(line)[0] for line in path.read_bytes().splitlines())
    replay = _opened(opening)
    for number, request in enumerate(requests, 1):
        try:
            replay.show(request.case, number=number)
        except Exception as error:
            describe(error, ())


if __name__ == "__main__":
    _show_listed(Path(sys.argv[1])) if sys.argv[1:] else _trace_requested()
