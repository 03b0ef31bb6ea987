"""The CPU's peaks for a race or a program: those that were kept, or else measured in a worker."""

import os
import sys
from contextlib import closing
from dataclasses import replace
from functools import cache
from tempfile import TemporaryDirectory

from peakbench.jobs.placement import Pending, Placement
from peakbench.model.registry import Registry
from peakbench.model.series import Method, Series, Step
from peakbench.racing.records import MACHINE, WORKLOAD, now
from peakbench.storage.kept_peaks import keep_peak, kept_peak
from peakbench.storage.records import Record
from peakbench.workers.driver import OPENING_TIMEOUT_S, WorkerProcess
from peakbench.workers.messages import Failure, Finished, Measure, Open

_LIBRARY = "numba"


@cache
def cpu_ceilings(workload: str, precision: str, tell: bool = False) -> list[Record]:
    """`workload` is `copy` or `fma`. A worker leaves this process's threads as they are."""
    registry = Registry()
    variants = [each.name for each in registry.variants_of(workload, _LIBRARY)]
    steps = tuple(Step(name, precision, "auto", implied=True) for name in variants)
    series = Series(WORKLOAD, MACHINE, workload, _LIBRARY, None, None, 1, steps, Method())
    placement = Placement(series, registry)
    due = placement.pending()
    kept = [kept_peak(placement.environment, each.blank.key) for each in due]
    if all(kept):
        return list(filter(None, kept))
    if tell:
        print(f"peakbench: measuring the CPU's peak ({workload}, {precision})", file=sys.stderr)
    return _measured(placement, due)


def _measured(placement: Placement, due: list[Pending]) -> list[Record]:
    """A worker that is lost gives no peak. The race's times stand, and its display says so."""
    series, records = placement.series, []
    with TemporaryDirectory() as compiled, open(os.devnull, "wb") as log:
        variables = placement.worker_variables() | {"NUMBA_CACHE_DIR": compiled}
        with closing(WorkerProcess(variables, log)) as worker:
            if isinstance(worker.ask(Open(series, placement.threads), OPENING_TIMEOUT_S), Failure):
                return []
            for each in due:
                answer = worker.ask(Measure(each.case_name), series.method.timeout)
                if isinstance(answer, Finished) and not worker.has_ended():
                    result = replace(answer.result(each.blank), measured_at=now())
                    source = each.variant.source(placement.library)
                    records.append(Record(result, placement.environment, source))
                    keep_peak(records[-1])
    return records
