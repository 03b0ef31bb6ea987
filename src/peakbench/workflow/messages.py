"""What a run says before its first job and after its last."""

import csv
import math
import sys
from pathlib import Path

from peakbench.analysis.units import counted
from peakbench.estimating.case_work import TRY_ESTIMATE, operation_names
from peakbench.hardware.cpu import usable_cpus
from peakbench.jobs.placement import missing_reason
from peakbench.storage.receipts import read_receipt
from peakbench.workflow.invocation import Invocation
from peakbench.workflow.slurm import queue_limit


def say_opening(found: Invocation, forced: bool) -> None:
    for problem in found.unreadable:
        _warn(
            f"{problem} Its cases are measured again as needed; the file stays under "
            f"{found.results / 'records'} until you remove it."
        )
    due = [
        receipts[path]
        for machine, receipts in found.receipts.items()
        for path in (receipts if forced else found.to_measure(machine))
    ]
    if not due:
        return
    opening = f"peakbench: {counted(len(due), 'group')} of cases for run '{due[0].run}'"
    if found.submitted:
        names = list(dict.fromkeys(each.machine for each in due))
        where = ", ".join(names) if len(names) <= 6 else f"{len(names)} machines"
        print(f"{opening}, submitted to {where}.{_queue_limit(found, names)}", flush=True)
    else:
        on_cpu = (each.threads or usable_cpus() for each in due if each.gpu is None)
        counts = ", ".join(map(str, dict.fromkeys(on_cpu)))
        print(
            f"{opening}, one at a time{f'; CPU threads: {counts}' if counts else ''}.", flush=True
        )


def _queue_limit(found: Invocation, names: list[str]) -> str:
    limit = min(queue_limit(found.plan.machines[name], found.plan.settings.wait) for name in names)
    if limit == math.inf:
        return ""
    span = f"{limit:g} s" if limit < 120 else f"{limit / 60:g} min"
    return f" A node that has not started in {span} (`wait`) or ended in its `time` is left out."


def say_missing_gpu_libraries(found: Invocation) -> None:
    """Before the queue is waited for. A login node has no driver to choose a build by."""
    for name in dict.fromkeys(s.library for s in found.due.values() if s.gpu is not None):
        if reason := missing_reason(found.plan.registry.libraries[name]):
            mend = reason.replace(" pip ", f" {sys.executable} -m pip ")
            if "cuda13x" in mend:
                mend += " (or cuda12x, to suit the nodes' driver)"
            _warn(f"the GPU's rows of {name} will be skipped unless `setup` provides it: {mend}")


def say_closing(found: Invocation, summary: Path, started: float) -> None:
    print(summary.read_text(encoding="utf-8").rstrip())
    paths = (Path(path) for receipts in found.receipts.values() for path in receipts)
    fresh = (path for path in paths if str(path) in found.due or path.stat().st_mtime >= started)
    if not any(receipt and receipt.measured for receipt in map(read_receipt, fresh)):
        print("Nothing needed measuring. To measure again, add --forceall or another run=NAME.")
    can_estimate = any(each.workload in operation_names() for each in found.plan.series)
    if found.without_gpu and can_estimate and not found.plan.cards:
        print(TRY_ESTIMATE)
    table = found.results / "results.csv"
    with table.open(encoding="utf-8", newline="") as file:
        if {row["status"] for row in csv.DictReader(file)} - {
            "ok",
            "skipped",
        } and not found.inspected:
            print("To try the failed cases again, add retry=true.")
    print(f"Table: {table}  Page: {summary.with_name('index.html')}")


def say_stopped(logs: Path, forced: bool) -> None:
    condition = " if you leave out the force" if forced else ""
    print(
        f"peakbench: the run stopped early; its logs are in {logs} and .snakemake. Finished cases "
        f"are kept, and the same command carries on{condition}.",
        file=sys.stderr,
    )


def _warn(text: str) -> None:
    print(f"peakbench: warning: {text}", file=sys.stderr)
