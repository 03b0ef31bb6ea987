"""Ties the plan to Snakemake's raw settings, its flags and its job groups.

Only this module, `failures` and `terminal` reach into Snakemake's insides.
"""

import json
import os
import shlex
import sys
import uuid
from collections import Counter
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from peakbench.errors import exit_on_user_error
from peakbench.measuring.connection import OWNER_VARIABLE
from peakbench.settings.loading import FOLDER_CONFIG, load_settings_here, reads_folder_config
from peakbench.workflow import slurm
from peakbench.workflow.failures import explain_failures, notice_preemption
from peakbench.workflow.invocation import Invocation
from peakbench.workflow.plan import Plan
from peakbench.workflow.relay import Relay
from peakbench.workflow.terminal import quieten

_PACKED = "packed_settings="


class Wiring:
    """What the rules ask for. Snakemake settles its executor and flags only after it has read
    the Snakefile, so whatever depends on them is a function, called while it builds the DAG."""

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        os.environ[OWNER_VARIABLE] = str(os.getpid())
        # Scoped to one machine in the Snakefile: one measurement at a time, whatever --cores says.
        workflow.register_resource("measurement", 1)
        output = workflow.output_settings
        if workflow.is_main_process and not (
            output.dryrun or output.verbose or output.printshellcmds
        ):
            quieten()
        given = workflow.config_settings
        with exit_on_user_error():
            files = [Path(os.path.relpath(path)) for path in given.configfiles]
            words = given.config_args or []
            words = _unpacked(words) if workflow.remote_exec else words
            config = Path(workflow.basedir) / "config"
            if workflow.is_main_process and reads_folder_config(files):
                print(f"peakbench: reading {FOLDER_CONFIG}", file=sys.stderr)
            self.plan = Plan(load_settings_here(config, files, words))
        # Named afresh, so that no other invocation's flag can pass for this one's.
        self.tabulated = f"{self.plan.work}/tabulated-{uuid.uuid4().hex[:8]}"
        self._on_cluster = any(machine.allocation for machine in self.plan.settings.machines)
        self._relay: Relay | None = None

    def receipts(self, wildcards: Any) -> list[str]:
        return [str(path) for path in self._invocation.receipts]

    def priority(self, wildcards: Any) -> int:
        return len(self.plan.series) - self.plan.rank(wildcards.machine, wildcards.series)

    def cases(self, wildcards: Any) -> str:
        return self.plan.describe(wildcards.machine, wildcards.series)

    def group(self, wildcards: Any) -> str:
        """The job's allocation. Snakemake ignores groups in a local run."""
        name = self._groups[wildcards.machine, wildcards.series]
        settings = self._workflow.group_settings
        # Jobs that do not depend on each other share a group only if it may have many parts.
        if settings and name not in settings.group_components:
            parts = dict.fromkeys(self._groups.values(), slurm.JOBS_AN_ALLOCATION)
            settings.group_components = parts
        return name

    def resources(self) -> dict[str, Callable[[Any], Any]]:
        if not self._on_cluster:
            return {}
        asked = {name: partial(self._resource, name) for name in slurm.NO_RESOURCES}
        return asked | {"runtime": self._runtime}

    def script(self, name: str) -> Callable[[Any], str]:
        """A function, since Snakemake would take braces in a plain path for wildcards."""
        path = f"{self._workflow.basedir}/scripts/{name}"
        # -P keeps the script's folder off the import path.
        return lambda wildcards: shlex.join([sys.executable, "-P", path])

    def launcher(self, wildcards: Any) -> str:
        machine = self.plan.machines[wildcards.machine]
        return shlex.join(slurm.launcher(machine) if self._workflow.remote_exec else [])

    def options(self, wildcards: Any) -> str:
        options = [f"--label={self.plan.label(wildcards.machine, wildcards.series)}"]
        if self._workflow.remote_exec:
            options += slurm.node_options(self.plan.machines[wildcards.machine])
            options.append(f"--progress={self._progress_file(wildcards.machine)}")
        return shlex.join(options)

    def on_start(self) -> None:
        invocation, scheduler = self._invocation, self._workflow.scheduler
        if not invocation.submitted:
            # Each job would leave it one more timer that wakes every second, beside the timing.
            scheduler.job_rate_limiter = None
        with exit_on_user_error():
            invocation.check()
            submitting = invocation.submitted and invocation.due
            if submitting and self._workflow.executor_plugin.name == "slurm":
                self._workflow.executor_settings.status_command = slurm.status_command()
                explain_failures(scheduler._executor)
                notice_preemption(scheduler._executor)
            invocation.start()
            if submitting:
                given = self._workflow.config_settings
                given.config_args = _packed(given.config_args or [])
                self._relay = Relay(map(self._progress_file, self.plan.machines))

    def on_success(self) -> None:
        self._stop_relay()
        # With a target of the user's own, such as --until, the summary would be an older run's.
        if not any(job.rule.name == "report" for job in self._workflow.dag.finished_jobs):
            return
        with exit_on_user_error():
            if not self._invocation.finish():
                raise SystemExit(1)

    def on_error(self) -> None:
        self._stop_relay()
        print(
            f"peakbench: the run stopped early; its logs are in {self.plan.logs} and .snakemake. "
            "Finished cases are kept, and the same command carries on"
            f"{' if you leave out the force' if self._forced else ''}.",
            file=sys.stderr,
        )

    @cached_property
    def _invocation(self) -> Invocation:
        return Invocation(self.plan, self._submitted, self._forced, self._preview)

    @property
    def _preview(self) -> bool:
        """A dry run, or a picture of the DAG."""
        return self._workflow.dryrun or self._workflow.executor_plugin is None

    @property
    def _submitted(self) -> bool:
        workflow = self._workflow
        if self._preview:
            # A dry run hides the executor that was asked for, but not its --jobs.
            return self._on_cluster and workflow.resource_settings.nodes is not None
        return not workflow.local_exec

    @property
    def _forced(self) -> bool:
        asked = self._workflow.dag_settings
        forced = asked.forceall or "measure" in (asked.forcerun or ())
        return forced and not self._workflow.touch

    @cached_property
    def _groups(self) -> dict[tuple[str, str], str]:
        counts, groups = Counter[str](), {}
        for series in self.plan.series:
            part = counts[series.machine] // slurm.JOBS_AN_ALLOCATION + 1
            groups[series.machine, series.name] = f"{series.machine}-{part}"
            counts[series.machine] += 1
        return groups

    @cached_property
    def _timekeepers(self) -> set[tuple[str, str]]:
        """One due job of each group."""
        due = ((series.machine, series.name) for series in self._invocation.due.values())
        return set({self._groups[job]: job for job in due}.values())

    def _resource(self, name: str, wildcards: Any) -> Any:
        if self._workflow.is_main_process and not self._submitted:
            return slurm.NO_RESOURCES[name]
        return slurm.resources(self.plan.machines[wildcards.machine])[name]

    def _runtime(self, wildcards: Any) -> int:
        """Snakemake adds up the times of a group's jobs, so one of them asks for it all."""
        allocation = self.plan.machines[wildcards.machine].allocation
        if not (allocation and self._workflow.is_main_process and self._submitted):
            return 0
        return allocation.time if (wildcards.machine, wildcards.series) in self._timekeepers else 0

    def _progress_file(self, machine: str) -> Path:
        return self.plan.logs / machine / "progress.log"

    def _stop_relay(self) -> None:
        if self._relay is not None:
            self._relay.stop()


def _packed(words: list[str]) -> list[str]:
    """Snakemake sends the settings to a node through a shell, and quotes them as Python would."""
    return [_PACKED + json.dumps(words).encode().hex()]


def _unpacked(words: list[str]) -> list[str]:
    return json.loads(bytes.fromhex(words[0].removeprefix(_PACKED)))
