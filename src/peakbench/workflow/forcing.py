"""Which records a forced run destroys: those that its jobs would otherwise reuse."""

from collections import defaultdict

from peakbench.measuring.placement import Placement
from peakbench.model.size import AUTO
from peakbench.storage.records import read_latest, record_files
from peakbench.workflow.plan import Plan


def local_keys(plan: Plan) -> set[str]:
    placements = (Placement(series, plan.registry) for series in plan.series)
    return {pending.blank.key for placement in placements for pending in placement.pending()}


def submitted_keys(plan: Plan) -> set[str]:
    """A login node cannot know the nodes' hardware, so it takes the cases on any hardware."""
    threads: dict[tuple[object, ...], set[int]] = defaultdict(set)
    for series in plan.series:
        allocation = plan.machines[series.machine].allocation
        assert allocation is not None
        # A serial case has one thread, and a node may give fewer CPUs than were asked for.
        counts = {1, series.threads} if series.threads else range(1, allocation.cpus + 1)
        job = (series.machine, series.workload, series.library, series.gpu, series.repeat)
        for step in series.steps:
            threads[(*job, step.variant, step.precision, step.size)].update(counts)
    keys = set()
    for key, record in read_latest(record_files(plan.results))[0].items():
        result, case = record.result, record.result.case
        job = (case.machine, case.workload, case.library, case.gpu, result.repeat)
        sizes = (case.size, str(AUTO)) if result.work.ceiling else (case.size,)
        if case.cache == plan.settings.method.cache and any(
            case.threads in threads[(*job, case.variant, case.precision, size)] for size in sizes
        ):
            keys.add(key)
    return keys
