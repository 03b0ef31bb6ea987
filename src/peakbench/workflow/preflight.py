"""Checks of this machine and its folders, made before a run starts."""

import os
from pathlib import Path

from peakbench.errors import UserError
from peakbench.hardware.cpu import describe_cpu, usable_cpus
from peakbench.hardware.cuda import DriverError, Gpu, visible_gpus
from peakbench.hardware.environment import describe_environment, speed_variables
from peakbench.model.series import digest
from peakbench.storage.selection import check_writable
from peakbench.workflow.plan import RunPlan
from peakbench.workflow.searches import is_search


def check_local(plan: RunPlan) -> None:
    settings, series = plan.settings, plan.series
    if any(machine.node_of for machine in plan.machines.values()):
        raise UserError("a machine with `nodes` must be submitted: add --profile profiles/slurm.")
    if len(settings.machines) > 1:
        raise UserError(
            "a local run measures this machine alone. Say which it is, as in "
            f"machines={settings.machines[0].name}, or submit with --profile profiles/slurm."
        )
    if max(each.threads or 1 for each in series) > usable_cpus():
        raise UserError(f"threads: this process may use {usable_cpus()} CPUs, and no more.")
    gpus = _gpus() if settings.gpus else []
    for index in settings.gpus:
        if index >= max(1, len(gpus)):
            listed = "; ".join(f"{number}: {gpu.name}" for number, gpu in enumerate(gpus))
            raise UserError(f"there is no GPU {index}. Devices: {listed or 'none'}.")
    if plan.settings.gpus and has_no_gpu() and any(map(is_search, series)):
        raise UserError(
            "sizes=crossover sets a GPU against the CPU, and CUDA shows no GPU here. "
            "For an estimate, name a range of sizes and add estimate=h200,a100."
        )
    if not gpus and all(each.gpu is not None and not each.gpu_required for each in series):
        raise UserError(
            "the selection has only GPU libraries, and CUDA shows no device here. "
            "For an estimate, name a CPU library and add estimate=h200,a100."
        )


def check_folders(results: Path, reports: Path, work: Path) -> None:
    """Before anything is measured that could not be kept or shown."""
    from peakbench.views.report import check_report_folder

    for folder in (results, reports, work):
        check_folder(folder)
    check_writable(results)
    check_report_folder(reports)


def check_folder(folder: Path) -> None:
    nearest = next(filter(Path.exists, (folder.absolute(), *folder.absolute().parents)))
    if not os.access(nearest, os.W_OK):
        raise UserError(f"cannot write in {nearest}. Run in a folder that you may write to.")


def local_identity(device: str, by_uuid: bool = False) -> str:
    """Changes with anything on this machine that would make its jobs come out differently."""
    gpus = [describe_environment(gpu)["gpu"] for gpu in (_gpus() if device == "gpu" else [])]
    models = [(gpu["name"], gpu["driver"], by_uuid and gpu["uuid"]) for gpu in gpus]
    return digest(describe_cpu()["model"], usable_cpus(), models, speed_variables(device))


def has_no_gpu() -> bool:
    """As opposed to one that works, or a driver that does not."""
    try:
        return not visible_gpus()
    except DriverError:
        return False


def _gpus() -> list[Gpu]:
    try:
        return visible_gpus()
    except DriverError:
        return []  # The jobs meet the same error, and make it the rows' reason.
