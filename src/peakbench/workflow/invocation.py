"""What is due, and the names that tell Snakemake so.

A series' receipt is named after everything its cases depend on. A job's output keeps its name
while all its receipts hold, and otherwise gets a new one, which Snakemake then finds missing.
"""

import json
import sys
import uuid
from collections import defaultdict
from dataclasses import asdict, replace
from functools import cache as remembered
from pathlib import Path

from peakbench.jobs.supervisor import no_gpu_notice
from peakbench.model.series import EVERY_GPU, Series, digest
from peakbench.settings.writing import spelt_out
from peakbench.storage.data_files import is_stale
from peakbench.storage.inspections import inspection_name
from peakbench.storage.receipts import (
    Job,
    Order,
    forced_marker,
    read_receipt,
)
from peakbench.storage.records import read_latest, record_files
from peakbench.workflow import slurm
from peakbench.workflow.output_digest import outputs_digest
from peakbench.workflow.plan import RunPlan
from peakbench.workflow.preflight import has_no_gpu, local_identity
from peakbench.workflow.searches import search_of


class Invocation:
    """Paths are relative to `base`, which is the working folder but for a module's prefix."""

    def __init__(self, plan: RunPlan, base: Path, submitted: bool, preview: bool) -> None:
        self.plan, self.base, self.submitted = plan, base, submitted
        self._work = plan.work
        self.results = base / plan.results
        self._stored, self.unreadable = read_latest(record_files(self.results))
        self._plugins = tuple(str(Path(path).absolute()) for path in plan.settings.plugins)
        self._new_plan = uuid.uuid4().hex[:12]
        self.receipts: dict[str, dict[str, Series]] = {name: {} for name in plan.machines}
        self._selection = plan.selection()
        self.inspected = self._selection.inspected
        # A preview shows the GPU's series anywhere; a run does not start them to find no device.
        self.without_gpu = not (submitted or preview) and bool(plan.settings.gpus) and has_no_gpu()
        self._name_receipts()
        named = {path: each for found in self.receipts.values() for path, each in found.items()}
        due = {path for path, series in named.items() if self._is_due(path, series)}
        searches = {search_of(named[path]) for path in due} - {None}
        self.due = {p: each for p, each in named.items() if p in due or search_of(each) in searches}

    def outputs(self, forced: bool) -> list[str]:
        """Of the machines' jobs. No allocation is asked for merely to find nothing due."""
        found = []
        for machine, receipts in self.receipts.items():
            due = not self.due.keys().isdisjoint(receipts)
            # With the command's paths, or Snakemake would run the job again when they change.
            content = digest(*receipts, sys.executable, __file__, self._plugins)
            name = self._name(self._work / machine, content, ".done", due)
            if due or forced or not self.submitted or not name.endswith(self._new_plan):
                found.append(f"{self._work}/{machine}/{name}.done")
        return found

    def table(self, outputs: list[str]) -> str:
        """Changes with anything that the table and the page show, or that makes them."""
        files = Path(__file__).parents[1].rglob("*.*")
        code = max(path.stat().st_mtime for path in files if path.parent.name != "__pycache__")
        receipts = [list(each) for each in self.receipts.values()]
        asked = spelt_out(self.plan.settings), repr(self.plan.cards)
        shown = digest(self._selection, asked, receipts, outputs, code)
        kept, reports = self.base / self._work / "digest", self.base / self.plan.reports
        intact = kept.exists() and kept.read_text() == outputs_digest(self.results, reports)
        return self._name(self._work, shown, ".faults", due=not intact)

    def text(self, forced: bool) -> str:
        """The plan's file."""
        jobs = {machine: self.job(machine, forced) for machine in self.receipts}
        whole = {"jobs": jobs, "selection": self._selection, "recipe": self.plan.recipe()}
        return json.dumps(whole, default=asdict)

    def job(self, machine: str, forced: bool = False) -> Job:
        plan, receipts = self.plan, self.receipts[machine]
        plugins, retry = self._plugins, plan.settings.retry
        orders = {
            path: Order(
                replace(each, plugins=plugins), retry, "", plan.label(machine, each.name), forced
            )
            for path, each in receipts.items()
        }
        sources, gpus = plan.registry.dependencies.sources, plan.machines[machine].gpus
        job = Job(orders, self.to_measure(machine), sources=sources, gpus=gpus)
        return (
            slurm.submitted(job, plan.machines[machine], plan.settings.wait)
            if self.submitted
            else job
        )

    def to_measure(self, machine: str) -> list[str]:
        """What is due, with the ceilings, which are sampled again beside it."""
        receipts, workloads = self.receipts[machine], self.plan.registry.workloads
        if self.due.keys().isdisjoint(receipts):
            return []
        return [p for p, s in receipts.items() if p in self.due or workloads[s.workload].ceiling]

    def _name_receipts(self) -> None:
        plan, here = self.plan, remembered(local_identity)
        versions = remembered(lambda library: plan.registry.libraries[library].versions())
        code_of = remembered(plan.code_of)
        stamps: dict[Series, str] = {}
        rivals = defaultdict(list)
        inspections = {name: inspection_name(self.results, name) for name in self.inspected}
        for series in plan.series:
            if self.without_gpu and series.gpu is not None and not series.gpu_required:
                self._selection = replace(self._selection, notices=[no_gpu_notice(series.machine)])
                continue
            if self.submitted:
                place = slurm.allocation_identity(plan.machines[series.machine])
            else:
                device = plan.registry.libraries[series.library].device
                place = here(device, series.gpu == EVERY_GPU)
            count = series.gpu == EVERY_GPU and plan.machines[series.machine].gpus
            code = code_of(replace(series, machine="", repeat=1))
            series = replace(series, inspection=inspections.get(series.machine, ""))
            stamps[series] = digest(
                replace(series, plugins=()), code, versions(series.library), place, count
            )
            rivals[search_of(series)].append(stamps[series])
        for series, own in stamps.items():
            stamp = digest(own, rivals[search]) if (search := search_of(series)) else own
            path = f"{self._work}/{series.machine}/{series.name}.{stamp}.receipt"
            self.receipts[series.machine][path] = series

    def _is_due(self, path: str, series: Series) -> bool:
        settings, receipt = self.plan.settings, read_receipt(self.base / path)
        if settings.force or (self.base / forced_marker(series)).exists():
            return True
        if receipt is None or any(key not in self._stored for key in receipt.keys):
            return True
        if any(is_stale(self._stored[key], self.base) for key in receipt.keys):
            return True
        results = [self._stored[key].result for key in receipt.keys]
        # What mends a GPU, such as a toolkit, need not show in any version we can see.
        unusable = any(result.cause == "unusable_gpu" for result in results)
        return unusable or (settings.retry and any(result.status != "ok" for result in results))

    def _name(self, folder: Path, content: str, suffix: str, due: bool) -> str:
        """CONTENT-PLAN: with the plan that last made this output, or else a new one."""
        made = (self.base / folder).glob(f"{content}-*{suffix}")
        for path in [] if due else sorted(made, key=lambda path: -path.stat().st_mtime):
            if (self.base / self._work / "plans" / f"{path.stem.partition('-')[2]}.json").exists():
                return path.stem
        return f"{content}-{self._new_plan}"
