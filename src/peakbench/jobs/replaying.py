"""Adds kernels and counters to a job's GPU results, once all its timing is over and stored.

A profiler slows the process that it enters, and may crash it. So each library's cases are called
again in a process of their own, and nothing that happens there can touch a time.
"""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from operator import attrgetter
from time import monotonic
from typing import BinaryIO

from peakbench.jobs.placement import Pending, Placement
from peakbench.jobs.supervisor import Supervisor
from peakbench.jobs.worker_pool import role
from peakbench.model.dependencies import refuse_edits
from peakbench.model.evidence import Activity, Evidence
from peakbench.model.program_library import ProgramLibrary
from peakbench.model.result import Result
from peakbench.profiling.activities import MOST_LISTED
from peakbench.profiling.cupti import NO_TRACE, TraceError, lack_sentence
from peakbench.storage.receipts import results_folder
from peakbench.storage.records import amend_stored, record_files
from peakbench.workers.driver import OPENING_TIMEOUT_S, WorkerProcess, open_workers
from peakbench.workers.messages import Failure, Open, Trace
from peakbench.workers.nsight_compute import count, with_counters
from peakbench.workers.replay import COMMAND

NO_COUNTERS = "The GPU's counters could not be read"
_PROBLEM = ("workload", "precision", "size", "parameters")
_LEAST_TIMEOUT_S = 30
_COUNTING_A_KERNEL_S = 2


@dataclass
class _Case:
    supervisor: Supervisor
    pending: Pending
    result: Result

    @property
    def evidence(self) -> Evidence:
        return self.result.evidence or Evidence()

    @property
    def timeout(self) -> float:
        return _LEAST_TIMEOUT_S + 20 * (self.result.timing["setup_s"] + self.result.checking_s)

    def settle(self, lack: str, found: tuple[Activity, ...] | str) -> None:
        """With its activities, or the reason for their lack. Either replaces an earlier reason."""
        missing = tuple(each for each in self.evidence.missing if not each.startswith(lack))
        if isinstance(found, str):
            missing, found = (*missing, lack_sentence(lack, found)), self.evidence.activities
        evidence = replace(self.evidence, activities=found, missing=missing)
        self.result = replace(self.result, evidence=evidence)


def add_gpu_evidence(supervisors: Iterable[Supervisor], log: BinaryIO) -> None:
    """A library or a profiler that has failed as a whole is not tried again, and gets a notice."""
    groups, failures = defaultdict(list), {}
    for supervisor in supervisors:
        placement, series = supervisor.placement, supervisor.placement.series
        if (
            placement.gpu
            and series.repeat == 1
            and (series.method.evidence or series.method.profile)
        ):
            for pending, result in supervisor.results():
                if result.status == "ok" and not pending.step.implied:
                    groups[role(placement)].append(_Case(supervisor, pending, result))
    for cases in groups.values():
        # Cases of one problem follow each other, and share its arrays.
        cases.sort(key=attrgetter(*(f"result.case.{name}" for name in _PROBLEM)))
        placement = cases[0].supervisor.placement
        steps = [(NO_TRACE, placement.series.library, _trace, _lacks_trace)]
        if placement.series.method.profile:
            steps.append((NO_COUNTERS, "", _count, _lacks_counters))
        for lack, library, gather, lacks in steps:
            if not (due := list(filter(lacks, cases))):
                continue
            before, start = [case.result for case in due], monotonic()
            if (lack, library) not in failures:
                try:
                    gather(due, placement, log)
                except Exception as error:  # The job must still leave its receipts.
                    failures[lack, library] = str(error) or type(error).__name__
            for case, earlier in zip(due, before, strict=True):
                if case.result is earlier:
                    case.settle(lack, failures[lack, library])
                    if (notice := case.evidence.missing[-1]) not in case.supervisor.notices:
                        case.supervisor.notices.append(notice)
            _store(due, placement)
            what = f"{'Tracing' if lack == NO_TRACE else 'Counting'} {len(due)} cases"
            took = f"{what} of {placement.series.library} took {monotonic() - start:.1f} s\n"
            log.write(took.encode())


def _trace(cases: list[_Case], placement: Placement, log: BinaryIO) -> None:
    with closing(WorkerProcess(placement.worker_variables(), log, COMMAND)) as worker:
        (opened,) = open_workers([(worker, Open(placement.series, placement.threads))])
        if isinstance(opened, Failure):
            raise TraceError(opened.reason)
        for case in cases:
            answer = worker.ask(Trace(case.pending.case_name), case.timeout)
            if isinstance(answer, Failure) and worker.has_ended():
                about = case.result.case
                name = f"{about.workload} {about.size} by {about.library} {about.variant}"
                raise TraceError(f"while tracing {name}, {answer.reason}")
            found = answer.reason if isinstance(answer, Failure) else answer.activities
            case.settle(NO_TRACE, found)


def _count(cases: list[_Case], placement: Placement, log: BinaryIO) -> None:
    few = []
    for case in cases:
        if issubclass(placement.library, ProgramLibrary):
            case.settle(NO_COUNTERS, "its kernels run in another program")
        elif len(case.evidence.activities) <= MOST_LISTED:
            few.append(case)
        else:
            case.settle(NO_COUNTERS, f"the call makes more than {MOST_LISTED} launches")
    if not few:
        return
    requests = [Trace(case.pending.case_name) for case in few]
    timeout = OPENING_TIMEOUT_S + sum(
        case.timeout + _COUNTING_A_KERNEL_S * len(case.evidence.activities) for case in few
    )
    opening = Open(placement.series, placement.threads)
    counted = count([opening, *requests], placement.worker_variables(), timeout, log)
    for number, case in enumerate(few, 1):
        try:
            case.settle(
                NO_COUNTERS, with_counters(case.evidence.activities, counted.get(number, []))
            )
        except TraceError as error:
            case.settle(NO_COUNTERS, str(error))


def _lacks_trace(case: _Case) -> bool:
    return not case.evidence.activities


def _lacks_counters(case: _Case) -> bool:
    return any(a.kind == "kernel" and not a.counters for a in case.evidence.activities)


def _store(cases: list[_Case], placement: Placement) -> None:
    refuse_edits(placement.registry.dependencies.sources)
    series = placement.series
    for workload in {case.result.case.workload for case in cases}:
        start = f"{workload}.{series.library}.gpu-{series.gpu}."
        files = record_files(results_folder(series.run), series.machine, start)
        amend_stored(files, [case.result for case in cases])
