"""Which jobs are due, and what happens before the first and after the last.

A job's output is a receipt, named after everything its cases depend on. So Snakemake reruns
exactly the jobs that a change touches, and each of those measures only the cases it lacks.
"""

import json
import sys
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path

from peakbench.hardware.cpu import usable_cpus
from peakbench.measuring.supervisor import no_gpu_notice
from peakbench.model.series import Series, digest
from peakbench.reporting.units import counted
from peakbench.storage.files import hold_lock, write_whole
from peakbench.storage.receipts import Order, read_receipt, write_order
from peakbench.storage.records import Record, discard, read_latest, record_files
from peakbench.storage.selection import read_run
from peakbench.workflow.forcing import local_keys, submitted_keys
from peakbench.workflow.plan import Plan
from peakbench.workflow.preflight import check_local, has_no_gpu, local_identity
from peakbench.workflow.slurm import allocation_identity, check_submission


class Invocation:
    """Only the process that the user started has one: a cluster job is told its receipts' names."""

    def __init__(self, plan: Plan, submitted: bool, forced: bool, preview: bool) -> None:
        self._plan, self.submitted, self._forced = plan, submitted, forced
        stored, self._unreadable = read_latest(record_files(plan.results))
        here = cache(local_identity)
        versions = cache(lambda library: plan.registry.libraries[library].versions())
        self.receipts: dict[Path, Series] = {}
        self._notices: list[str] = []
        # A preview shows the GPU's jobs anywhere; a run does not start them to find no device.
        idle = not (submitted or preview) and bool(plan.settings.gpus) and has_no_gpu()
        for series in plan.series:
            if idle and series.gpu is not None and not series.gpu_required:
                self._notices = [no_gpu_notice(series.machine)]
                continue
            if submitted:
                place = allocation_identity(plan.machines[series.machine])
            else:
                place = here(plan.registry.libraries[series.library].device)
            code = plan.code_of(series)
            stamp = digest(replace(series, plugins=()), code, versions(series.library), place)
            self.receipts[self._receipt(series, stamp, stored)] = series
        self.due = {
            path: series for path, series in self.receipts.items() if forced or not path.exists()
        }

    def check(self) -> None:
        (check_submission if self.submitted else check_local)(self._plan)

    def start(self) -> None:
        plan = self._plan
        waiting = f"Another run is writing to {plan.results}; waiting for it."
        hold_lock(plan.results / ".lock", waiting, sys.stderr)
        for problem in self._unreadable:
            print(
                f"peakbench: warning: {problem} Its cases are measured again as needed; the "
                f"file stays under {plan.results / 'records'} until you remove it.",
                file=sys.stderr,
            )
        if self._forced:
            self._discard_selection()
        for number, (path, series) in enumerate(self.due.items(), 1):
            write_order(path, Order(series, plan.settings.retry, f"{number}/{len(self.due)}"))
        selection = replace(plan.selection(), notices=self._notices)
        draft = {"selection": asdict(selection), "receipts": list(map(str, self.receipts))}
        write_whole(plan.draft, json.dumps(draft | {"recipe": plan.recipe()}))
        if self.due:
            print(self._opening_line(list(self.due.values())), flush=True)

    def finish(self) -> bool:
        """Print the summary, and say whether every row is sound and every figure reached."""
        plan = self._plan
        summary = (plan.reports / "summary.txt").read_text(encoding="utf-8").rstrip()
        print(summary)
        if not any(receipt and receipt.measured for receipt in map(read_receipt, self.due)):
            print("Nothing needed measuring. To measure again, add --forceall or another run=NAME.")
        statuses = {record.result.status for record in read_run(plan.results).records}
        if statuses - {"ok", "skipped"}:
            print("To try the failed cases again, add retry=true.")
        if missed := self._missed_figures():
            print(f"The run fails, since it misses {len(missed)} of its expected figures.")
        print(f"Table: {plan.results / 'results.csv'}  Page: {plan.reports / 'index.html'}")
        return not missed and not statuses & {"wrong", "error"}

    def _receipt(self, series: Series, stamp: str, stored: dict[str, Record]) -> Path:
        """The latest attempt's if that still holds, else the next one's."""

        def path(attempt: int) -> Path:
            return self._plan.work / series.machine / series.name / f"{stamp}-{attempt}.receipt"

        attempt = 1
        while path(attempt + 1).exists():
            attempt += 1
        if not path(attempt).exists():
            return path(attempt)
        receipt = read_receipt(path(attempt))
        if receipt is None or any(key not in stored for key in receipt.keys):
            return path(attempt + 1)
        results = [stored[key].result for key in receipt.keys]
        retried = self._plan.settings.retry and any(result.status != "ok" for result in results)
        # What mends a GPU, such as a toolkit, need not show in any version we can see.
        unusable = any(result.cause == "unusable_gpu" for result in results)
        return path(attempt + 1 if retried or unusable else attempt)

    def _discard_selection(self) -> None:
        """Before any job, so that a forced run that is cut short resumes without the flag."""
        keys = (submitted_keys if self.submitted else local_keys)(self._plan)
        discard(record_files(self._plan.results), keys)
        for path in self.receipts:
            path.unlink(missing_ok=True)

    def _opening_line(self, due: list[Series]) -> str:
        opening = f"peakbench: {counted(len(due), 'job')} for run '{due[0].run}'"
        if self.submitted:
            names = list(dict.fromkeys(each.machine for each in due))
            where = ", ".join(names) if len(names) <= 6 else f"{len(names)} machines"
            return f"{opening}, submitted to {where}."
        on_cpu = (each.threads or usable_cpus() for each in due if each.gpu is None)
        counts = ", ".join(map(str, dict.fromkeys(on_cpu)))
        return f"{opening}, one at a time{f'; CPU threads: {counts}' if counts else ''}."

    def _missed_figures(self) -> list[str]:
        if not any(machine.expect for machine in self._plan.settings.machines):
            return []
        # Imported late: pandas would add half a second to every start.
        from peakbench.comparing.cluster_notes import missed_figures
        from peakbench.reporting.table import load_results

        return missed_figures(load_results([self._plan.results]))
