"""What would change an estimate: larger arrays, float32, or fewer and larger operations."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from peakbench.estimating.program import ProgramEstimate
from peakbench.estimating.step import CardStep

_FACTORS = [digit * 10**power for power in range(4) for digit in (2, 4, 10)]
# What one core does at best, for arrays that were too small to time it.
_CORE_BYTES_PER_S = 2e10
# A NumPy call takes about this long on no elements at all.
_CALL_S = 1e-6


def winning_size(estimate: ProgramEstimate) -> int | None:
    """How many times as large the arrays must be for the card to win, with as many operations."""
    steps = [step for line in estimate.program.lines for step in line.steps]
    on_elements = sum(step.count for step in steps if step.host in ("elements", "wait", "element"))
    if on_elements > sum(step.count for step in steps if step.kernels):
        return None  # A loop over elements grows with its array.
    for factor in _FACTORS:
        larger = _changed(estimate, partial(CardStep.resized, factor=factor))
        added_s = _added_cpu_s(estimate, factor)
        for line in (each for each in larger.program.lines if each.trips):  # The host's calls grow.
            added_s += (factor - 1) * line.outside_s
            line.outside_s *= factor
        program = replace(
            larger.program,
            cpu_s=estimate.program.cpu_s + added_s,
            memory_bytes=estimate.program.memory_bytes * factor,
        )
        if (verdict := replace(larger, program=program).verdict) in ("faster", "too_large"):
            return factor if verdict == "faster" else None
    return None


def in_single(estimate: ProgramEstimate) -> ProgramEstimate:
    def narrowed(step: CardStep) -> CardStep:
        return step if step.is_single else replace(step, is_single=True, bytes=step.bytes / 2)

    return _changed(estimate, narrowed)


def batched(estimate: ProgramEstimate) -> ProgramEstimate:
    """With the small operations of each place in the code done as one."""

    def joined(step: CardStep) -> CardStep:
        cost = estimate.card.cost(step)
        if step.count <= 1 or cost.device_s > cost.host_s * estimate.host_pace:
            return step
        whole = step.resized(step.count)
        return replace(whole, count=1, flops=step.flops * step.count)

    return _changed(estimate, joined)


def _changed(estimate: ProgramEstimate, change: Callable[[CardStep], CardStep]) -> ProgramEstimate:
    lines = [line.changed(change) for line in estimate.program.lines]
    return replace(estimate, program=replace(estimate.program, lines=lines))


def _added_cpu_s(estimate: ProgramEstimate, factor: int) -> float:
    added_s = 0.0
    for line in estimate.program.lines:
        working = [step for step in line.steps if step.kernels]
        least_s = sum(s.count * s.bytes / _CORE_BYTES_PER_S for s in working)
        calls_s = _CALL_S * sum(step.count for step in line.steps)
        if working:
            added_s += (factor - 1) * max(line.array_s - calls_s, min(least_s, line.array_s))
    return added_s
