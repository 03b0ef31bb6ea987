"""Measures every series that one machine is due, one case at a time."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import BinaryIO, TextIO

from peakbench.measuring.ceiling_watch import CeilingWatch
from peakbench.measuring.crew import Crew, role
from peakbench.measuring.placement import Placement
from peakbench.measuring.progress import Forecast, Progress
from peakbench.measuring.supervisor import Supervisor
from peakbench.model.registry import Registry
from peakbench.storage.files import write_whole
from peakbench.storage.receipts import Order, Receipt, results_folder


def measure_machine(
    orders: Sequence[Order], conditions: Mapping[str, str], log: BinaryIO, terminal: TextIO
) -> list[Receipt]:
    """A receipt for each order. A case that has a record is not measured again, unless forced.

    `conditions`, such as a shared allocation, change speed as environment variables do, so no
    record stands for one made under others.
    """
    if not orders:
        return []
    first, crew, watch, forecast = orders[0].series, Crew(log), CeilingWatch(), Forecast()
    registry, jobs = Registry(first.plugins), []
    for order in orders:
        placement = Placement(order.series, registry)
        placement.environment["variables"] |= conditions
        progress = Progress(order, order.label, terminal, forecast)
        jobs.append((Supervisor(order, placement, log, progress.add, crew, watch), progress))
    supervisors = [supervisor for supervisor, _ in jobs]
    marker = results_folder(first.run) / f".forced-{first.machine}.json"
    _share_outdated(supervisors, marker)
    forecast.expect(blank for each in supervisors for blank in each.due())
    last_with_role = {role(each.placement): each for each in supervisors if each.due()}
    receipts = []
    try:
        crew.start(each.placement for each in supervisors if each.needs_worker())
        for _, alike in groupby(jobs, key=lambda job: _workload_and_repeat(job[0].placement)):
            _run_small_cases(of_workload := list(alike))
            for supervisor, progress in of_workload:
                with progress:
                    receipts.append(supervisor.run())
                placement = supervisor.placement
                if last_with_role.get(role(placement)) is supervisor and not placement.has_ceilings:
                    crew.dismiss(placement)
                progress.finish()
                watch.sample_due(last=len(receipts) == len(jobs))
    finally:
        crew.dismiss_all()
    marker.unlink(missing_ok=True)
    return receipts


def _workload_and_repeat(placement: Placement) -> tuple[str, int]:
    return placement.series.workload, placement.series.repeat


def _run_small_cases(jobs: list[tuple[Supervisor, Progress]]) -> None:
    """So the libraries' large cases follow each other. They then meet the machine in the same
    state, and reuse each other's memory, which a virtual machine can take seconds a GiB to supply.
    """
    for supervisor, progress in jobs:
        if supervisor.placement.gpu is None and not supervisor.placement.runs_plugins:
            with progress:
                supervisor.run_small()


def _share_outdated(supervisors: list[Supervisor], marker: Path) -> None:
    """The marker lists the records to replace, so a forced run that is cut short can resume."""
    outdated: dict[str, str] = {}
    with suppress(FileNotFoundError, ValueError):
        outdated |= json.loads(marker.read_bytes())
    for supervisor in supervisors:
        outdated |= supervisor.outdated
        supervisor.outdated = outdated
    if outdated:
        write_whole(marker, json.dumps(outdated))
