"""Each statement that ran as a line of the table, held against the peaks as any case is."""

import os
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from peakbench.analysis.rows import Row
from peakbench.analysis.table import results_of
from peakbench.hardware.cpu import usable_cpus
from peakbench.hardware.cuda import visible_gpus
from peakbench.hardware.environment import describe_environment
from peakbench.model.evidence import CpuReadings, Evidence
from peakbench.model.precision import FULL_PRECISIONS, PRECISIONS
from peakbench.model.result import Case, Result, Work
from peakbench.profiling.watched import operations_of
from peakbench.racing.ceilings import cpu_ceilings
from peakbench.racing.records import MACHINE
from peakbench.storage.records import Record
from peakbench.storage.selection import Selection, StoredRun
from peakbench.watching.statements import Recording, Statement

MEANINGS = {
    "file line code": "A statement of your code that ran, by its first line.",
    "calls": "How often it ran. The test of a `while` counts each time, and a `for` once a loop.",
    "time_s share": "Its time over all calls, less that of other listed lines that it called, and "
    "that time's share of the whole, from 0 to 1.",
    "device": "`gpu` if it works on a GPU's arrays, else `cpu`.",
    "bytes flops": "Over all calls, the bytes that one pass over its inputs and results would "
    "move, and its nominal FLOPs. Functions such as `exp` count as none.",
    "gbps tflops percent_bandwidth percent_flops why": "As in a run, and without `setup_s`.",
    "moved_bytes": "What its operations read and write, temporaries included.",
    "operations waits": "Its array operations, and those that make the host wait for a GPU.",
    "transfer_bytes": "What it copies to or from a GPU.",
    "setup_s": "On a GPU, the part of `time_s` that its first call spent compiling and planning.",
}
"""The columns of lines.csv, in their order."""
COLUMNS = " ".join(MEANINGS).split()

_RATES = ("gbps", "tflops", "percent_bandwidth", "percent_flops")
# A line has rates if no more than this share of it is in calls that are not understood,
_MOST_UNKNOWN = 0.1
# and at least this share is in its operations, with the interpreter's part of each.
_LEAST_KNOWN, _INTERPRETING_S = 0.5, 3e-6
_LEAST_SETUP_S = 1e-3
_THREADED = ("product", "linalg", "fft")


@dataclass(frozen=True)
class Line:
    statement: Statement
    share: float
    setup_s: float
    row: Row | Any = None
    """Of one mean call. It is None unless the line is array work that is understood."""

    @property
    def file(self) -> str:
        return shown_path(self.statement.file)

    @property
    def running_s(self) -> float:
        return self.statement.time_s - self.setup_s

    @property
    def device(self) -> str:
        return "gpu" if self.statement.on_gpu else "cpu"

    def cells(self) -> dict[str, Any]:
        statement = self.statement
        cells = dict.fromkeys(COLUMNS) | {"file": self.file, "device": self.device, "why": ""}
        cells |= {name: getattr(statement, name) for name in ("line", "code", "calls", "time_s")}
        cells |= {"share": self.share, "setup_s": self.setup_s or None}
        operations = operations_of([statement], self.device)
        if statement.on_gpu:
            cells["waits"] = sum(each.count for each in operations if each.waits)
            cells["transfer_bytes"] = sum(e.bytes for e in operations if e.family == "transfer")
        if self.row:
            cells |= {name: self.row[name] for name in (*_RATES, "why")}
            cells["bytes"] = round(statement.needed_bytes * statement.scale)
            cells["flops"] = self.row.flops and round(self.row.flops * statement.calls)
            cells["moved_bytes"] = sum(each.bytes for each in operations)
            cells["operations"] = sum(each.count for each in operations)
        return cells


def shown_path(file: str) -> str:
    return file.removeprefix(os.getcwd() + os.sep)


def lines_of(recording: Recording) -> tuple[list[Line], list[Record]]:
    """In the order of the source, and with the measurements of the CPU's peaks."""
    statements = sorted(recording.statements, key=lambda each: (each.file, each.line))
    total_s = sum(each.time_s for each in statements)
    lines = [Line(each, each.time_s / total_s, _setup_s(each)) for each in statements]
    records = {n: _record(n, line) for n, line in enumerate(lines) if _is_understood(line)}
    wanted = set()
    for result in (each.result for each in records.values() if each.result.case.device == "cpu"):
        wanted.add(("copy", PRECISIONS[result.case.precision].full))
        if result.work.flops and result.case.precision in FULL_PRECISIONS:
            wanted.add(("fma", result.case.precision))
    ceilings = [record for each in sorted(wanted) for record in cpu_ceilings(*each, tell=True)]
    run = StoredRun(Selection("explain", []), [*records.values(), *ceilings], [])
    for index, row in zip(records, results_of([run]).cases, strict=False):
        lines[index] = replace(lines[index], row=row if row.sound else None)
    return lines, ceilings


def _setup_s(statement: Statement) -> float:
    """The GPU is idle when a first run begins, so the host waits for no earlier work in it."""
    if not statement.on_gpu:
        return 0.0
    if statement.calls > 1:
        usual_s = max(statement.host_s, statement.time_s) - statement.first_s
        usual_s /= statement.calls - 1
        excess_s = statement.first_s - usual_s if statement.first_s > 2 * usual_s else 0
    else:  # Only a launch is known to take the host no time.
        launches = (each for each in operations_of([statement], "gpu") if not each.waits)
        excess_s = sum(e.seconds for e in launches if e.family not in ("transfer", "linalg"))
    return min(excess_s, statement.time_s) if excess_s > _LEAST_SETUP_S else 0.0


def _is_understood(line: Line) -> bool:
    statement = line.statement
    if statement.is_cut or not statement.needed_bytes or line.running_s <= 0:
        return False
    # One row cannot be held against the peaks of two devices.
    seconds = statement.unknown_s + sum(
        each.seconds for each in statement.working if each.example.on_gpu != statement.on_gpu
    )
    known_s = sum(each.seconds for each in statement.operations.values())
    known_s += statement.probes * _INTERPRETING_S
    whole_s = statement.time_s / statement.scale
    if statement.on_gpu:  # The operations' times are only the host's.
        whole_s = min(whole_s, statement.inspected_s)
    is_little_unknown = seconds <= _MOST_UNKNOWN * (statement.inspected_s - line.setup_s)
    return is_little_unknown and known_s >= _LEAST_KNOWN * whole_s


def _record(index: int, line: Line) -> Record:
    statement, works = line.statement, [each.example for each in line.statement.working]
    runs, time_s = statement.inspected, line.running_s / statement.calls
    operations = operations_of([statement], line.device, statement.calls)
    system_s, faults, caller_s, cpu_s = (each / runs for each in statement.counters)
    threads = usable_cpus()
    # NumPy's own loops have one thread, though a pool may spin beside them.
    if all(each.library == "numpy" and each.family not in _THREADED for each in operations):
        threads, cpu_s = 1, caller_s
    # The counters also saw the inspecting.
    ours = statement.inspected_s / (statement.inspected_s + statement.inspecting_s)
    system_s, caller_s, cpu_s = min(system_s, caller_s), caller_s * ours, cpu_s * ours
    readings = CpuReadings(system_s, max(0, cpu_s - system_s), caller_s, faults)
    evidence = Evidence(
        None if statement.on_gpu or not caller_s else readings,  # Windows has no counters.
        operations=operations,
        between_operations_s=max(0, time_s - sum(each.seconds for each in operations)),
        runs=statement.calls,
    )
    main = max(statement.working, key=lambda each: (each.flops, each.bytes)).example
    dtypes = {each.dtype for each in main.arrays}
    fitting = (name for name in ("fp64", "fp32", "fp16") if _has_precision(dtypes, name))
    precision = next(fitting, "bf16" if "bfloat16" in dtypes else "fp64")
    gpu = 0 if statement.on_gpu else None
    library = next((each.library for each in main.arrays), "")
    case = Case(
        *(MACHINE, line.device, "line", str(index), library, precision, "1"),
        *(1 if statement.on_gpu else threads, "resident", "warm", gpu),
    )
    work = Work(
        flops=sum(each.flops for each in statement.working) / runs or None,
        bytes=max(1, round(statement.needed_bytes / runs)),
        elements=1,
        family="",
        passes=1,
        unit="matrix" if any(each.family in ("product", "linalg") for each in works) else "vector",
        ceiling=None,
        link_bytes=None,
        largest_prime=None,
        ordinary=False,
        tolerance=0,
        computes=str(index),  # No line is another's rival.
    )
    timing = {"time_s": time_s, "noise": 0, "samples": [time_s], "flags": []}
    timing |= {"throttle_reasons": [], "busy_cpus": cpu_s * runs / statement.inspected_s}
    timing["enqueue_s"] = (statement.host_s - line.setup_s) / statement.calls
    result = Result(str(index), case, 1, work, "ok", timing=timing, evidence=evidence)
    return Record(result, _environment(gpu), "")


def _has_precision(dtypes: set[str], name: str) -> bool:
    return PRECISIONS[name].real in dtypes or PRECISIONS[name].complex in dtypes


@cache
def _environment(gpu: int | None) -> dict[str, Any]:
    described = describe_environment(None if gpu is None else visible_gpus()[gpu])
    return described | {"packages": {}, "threads": usable_cpus()}
