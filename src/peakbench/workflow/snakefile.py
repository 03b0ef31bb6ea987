"""What the Snakefile and its rules ask for: folders, names, resources and the hooks."""

import os
import shlex
import shutil
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from peakbench.errors import UserError, exit_on_user_error
from peakbench.hardware.system import require_system
from peakbench.model.series import digest
from peakbench.settings.loading import workflow_folder
from peakbench.storage.files import hold_lock
from peakbench.storage.receipts import (
    PROGRESS,
    logs_folder,
    read_job,
    reports_folder,
    results_folder,
    work_folder,
)
from peakbench.workers.driver import OWNER_VARIABLE
from peakbench.workflow import messages, slurm
from peakbench.workflow.command_line import CommandLine
from peakbench.workflow.config import settings_of
from peakbench.workflow.failures import why_unfinished
from peakbench.workflow.invocation import Invocation
from peakbench.workflow.plan import RunPlan
from peakbench.workflow.preflight import check_folder, check_folders, check_local
from peakbench.workflow.relay import Relay

_RUN_VARIABLE = "PEAKBENCH_RUN"
_EVERY_CORE = 10_000


class Wiring:
    """A Snakemake that is started for one job, as on a node, plans nothing: it reads the plan."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        os.environ[OWNER_VARIABLE] = str(os.getpid())
        self._asked = asked = CommandLine.read()
        # A script that uses the API gets the exception, and lives on.
        self._reporting_errors: Any = nullcontext if asked.from_api else exit_on_user_error
        self._submitted, self._forced = asked.submits, asked.forceall
        # By config, since a workflow may use this one as a module more than once.
        variable = f"{_RUN_VARIABLE}_{digest(repr(config))}"
        if not asked.spawned:
            with self._reporting_errors():
                require_system("the workflow", "Linux")
                self._make_plan(config)
            os.environ[variable] = os.environ[_RUN_VARIABLE] = self._plan.settings.run
        run = os.environ.get(variable, os.environ.get(_RUN_VARIABLE, "default"))
        self.results, self.reports = results_folder(run), reports_folder(run)
        self.logs, self.work = logs_folder(run), work_folder(run)
        self.measured: list[str] = []
        self.table = "0-0"
        self.estimate = () if asked.spawned else self._plan.settings.estimate
        # Snakemake lowers this to its cores, so that no other job runs beside a measurement.
        self.threads = 1 if self._submitted else _EVERY_CORE
        self._relay: Relay | None = None

    def survey(self, plan_file: str) -> None:
        """Find what is due. `plan_file` is the plan's pattern, with any module's prefix."""
        if self._asked.spawned:
            return
        base, preview = Path(plan_file).parents[3], self._asked.preview
        with self._reporting_errors():
            check_folder(Path(".snakemake"))
            self._invocation = found = Invocation(self._plan, base, self._submitted, preview)
            self.measured = found.outputs(self._forced or "measure" in self._asked.forcerun)
            self.table = found.table(self.measured)
            self._was_current = (base / self._faults).exists()
            if not preview and (self._forced or not self._was_current):
                check_folders(base / self.results, base / self.reports, base / self.work)
            if self._submitted:
                messages.say_missing_gpu_libraries(found)
            if self._submitted and self.measured and not preview:
                slurm.check_slurm()
                slurm.prepare_environment(workflow_folder() / "scripts" / "slurm")

    @property
    def plan_file(self) -> str:
        return f"{self.work}/plans/{self.table.partition('-')[2]}.json"

    @cached_property
    def plan_text(self) -> str:
        return self._invocation.text(self._forced or self._plan.settings.force)

    def script(self, name: str, *arguments: str) -> Callable[[Any], str]:
        """A function, since Snakemake would take braces in a plain path for wildcards."""
        # -P keeps the script's folder off the import path.
        words = [sys.executable, "-P", str(workflow_folder() / "scripts" / name), *arguments]
        return lambda wildcards: shlex.join(words)

    def series(self, wildcards: Any) -> list[str]:
        machine = wildcards.machine
        found = {} if self._asked.spawned else self._invocation.receipts[machine]
        return [f"{self.work}/series/{machine}/{s.name}.{wildcards.plan}" for s in found.values()]

    def cases(self, wildcards: Any) -> str:
        kept = not self._forced and (wildcards.machine, wildcards.series) not in self._due
        described = self._plan.describe(wildcards.machine, wildcards.series)
        return f"{described}; measured before" if kept else described

    @property
    def resources(self) -> dict[str, Callable[..., Any]]:
        def resource(name: str, wildcards: Any, input: Any) -> Any:
            if self._asked.spawned:
                return read_job(Path(input.plan), wildcards.machine).resources.get(name)
            return slurm.resources(
                self._plan.machines[wildcards.machine], self._plan.settings.wait
            )[name]

        on_cluster = self._submitted or self._asked.spawned
        return {name: partial(resource, name) for name in slurm.RESOURCES if on_cluster}

    def on_start(self) -> None:
        """Hooks run only in the main Snakefile, so a parent's own rule `measure` forces nothing."""
        found = self._invocation
        self._forced |= "measure" in self._asked.forcerun
        with self._reporting_errors():
            if self._asked.touch:
                raise UserError("--touch cannot make results, and finished cases need no marking.")
            waiting = f"Another run is writing to {self.results}; waiting for it."
            self._lock = hold_lock(self.results / ".lock", waiting, sys.stderr)
            if self._was_current and not self._faults.exists():
                raise UserError("another run has replaced the table. Run the same command again.")
            self._started = time.time()
            messages.say_opening(found, self._forced)
            if self._submitted:
                self._relay = Relay(self.logs / name / PROGRESS for name in found.receipts)

    def on_success(self) -> None:
        self._finish()

    def on_error(self) -> None:
        absent = [done.parent.name for done in map(Path, self.measured) if not done.exists()]
        if not self._finish(absent if self._submitted else ()):
            messages.say_stopped(self.logs, self._forced or self._plan.settings.force)

    def _make_plan(self, config: Mapping[str, Any]) -> None:
        self._plan = plan = RunPlan(settings_of(config, self._asked))
        self._submitted |= plan.settings.submit
        if self._submitted:
            slurm.check_submission(plan)
            slurm.check_words(
                [*map(str, config.values())] if plan.settings.submit else self._asked.words
            )
            # A dry run works away from the cluster too.
            if not self._asked.preview or shutil.which("sinfo"):
                plan.machines = slurm.with_counted_gpus(plan.machines)
        elif not self._asked.preview:
            check_local(plan)

    def _report_the_rest(self, absent: Sequence[str]) -> None:
        """Snakemake runs no rule after a failed one, but the others still get their page."""
        from peakbench.workflow.tabulation import report_without

        machines = self._plan.machines
        # With nothing measured and nothing to accept, the last report is worth more than a new one.
        judged = any(m.node_of or m.every_gpu or m.expect for m in machines.values())
        if Path(self.plan_file).exists() and (judged or len(absent) < len(machines)):
            unfinished = {name: why_unfinished(name) for name in absent}
            folders = self.results, self.reports
            print(report_without(unfinished, Path(self.plan_file), *folders, self.estimate))
            print(f"Page: {self.reports / 'index.html'}", flush=True)

    @property
    def _faults(self) -> Path:
        return self.work / f"{self.table}.faults"

    @cached_property
    def _due(self) -> set[tuple[str, str]]:
        return {(each.machine, each.name) for each in self._invocation.due.values()}

    def _finish(self, absent: Sequence[str] = ()) -> bool:
        """Print the summary if it is this selection's, which it is not after --until."""
        if self._relay is not None:
            self._relay.stop()
        made = (self._faults, self.results / "run.json")
        summary = self.reports / "summary.txt"
        current = not absent and all(map(Path.exists, (*made, summary)))
        if current := current and summary.stat().st_mtime >= made[1].stat().st_mtime:
            messages.say_closing(self._invocation, summary, self._started)
        elif absent:
            with self._reporting_errors():
                self._report_the_rest(absent)
        os.close(self._lock)
        return current
