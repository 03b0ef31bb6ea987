"""Whole programs, whose times on the CPU are set by the test."""

import threading
from dataclasses import replace

import numpy as np
import pytest

from peakbench.estimating import changes
from peakbench.estimating.cards import card
from peakbench.estimating.program import Ported, PortedProgram, ProgramEstimate, program_of
from peakbench.estimating.step import CardStep, one_pass
from peakbench.explaining.entry import record
from peakbench.watching.statements import Recording, Statement

H100 = card("h100")
SMALL, LARGE = one_pass(1024), one_pass(3e9)
LAUNCH_S, LARGE_S = H100.cost(SMALL).host_s, H100.cost(LARGE).device_s


def estimate(*steps, cpu_s=1.0, outside_s=0.0, memory_bytes=1024, on=H100, pace=1):
    line = Ported(Statement("", 1, "", calls=100), list(steps), outside_s, cpu_s - outside_s)
    return ProgramEstimate(PortedProgram([line], cpu_s, memory_bytes), on, pace)


def test_time_outside_array_work_stays():
    found = estimate(LARGE, cpu_s=10, outside_s=5)
    assert (found.interval.time_s, found.verdict) == (
        pytest.approx(5 + LARGE_S, abs=1e-4),
        "faster",
    )


def test_a_verdict_needs_the_whole_interval_and_enough_memory():
    verdicts = [estimate(LARGE, cpu_s=factor * LARGE_S).verdict for factor in (0.5, 1.2, 2)]
    assert verdicts == ["slower", "unclear", "faster"]
    assert estimate(LARGE, memory_bytes=81 * 2**30).verdict == "too_large"


def test_a_scaled_card_has_a_wider_interval():
    measured, scaled = (estimate(LARGE, on=card(name)).interval for name in ("h100", "a100"))
    assert scaled.high / scaled.low > 1.3 * measured.high / measured.low


def test_a_slower_host_slows_launches_alone():
    assert estimate(SMALL, pace=1.5).interval.time_s == pytest.approx(1.5 * LAUNCH_S)
    assert estimate(LARGE, pace=1.5).interval.time_s == pytest.approx(LARGE_S, rel=0.1)


def test_launches_hide_behind_large_work_unless_the_host_waits():
    steps = LARGE, SMALL.times(LARGE_S / LAUNCH_S)
    free, waiting = estimate(*steps).interval, estimate(*steps, CardStep("wait")).interval
    assert free.time_s < 1.25 * LARGE_S < waiting.time_s < 2 * LARGE_S < waiting.high


def test_what_would_change_the_answer():
    many = estimate(one_pass(2**14).times(30_000), cpu_s=30_000 * 2e-6)
    assert many.verdict == "slower"
    assert 10 <= changes.winning_size(many) <= 40
    assert (
        changes.winning_size(replace(many, program=replace(many.program, memory_bytes=2**33)))
        is None
    )
    assert changes.batched(many).interval.time_s < many.interval.time_s / 100
    exps = estimate(replace(LARGE, flops=5e10), on=card("rtx4090"))
    assert changes.in_single(exps).interval.time_s < exps.interval.time_s / 10


def test_memory_is_what_is_held_at_once():
    def reusing():
        for _ in range(6):
            np.ones(2**22) + 1

    def keeping():
        return [np.ones(2**22) + 1 for _ in range(6)]

    reused, kept = (
        program_of(record(each, (), {})).memory_bytes / 2**25 for each in (reusing, keeping)
    )
    assert 1.9 < reused < 3.5
    assert 6.8 < kept < 9
    untouched = program_of(record(np.zeros, (2**26,), {}))
    assert untouched.memory_bytes == pytest.approx(2**29, rel=0.01)


def test_a_long_comprehension_counts_whole():
    small = np.ones(4)
    ported = program_of(record(lambda: [np.sin(small).size for _ in range(6000)], (), {}))
    assert sum(step.count for step in ported.lines[-1].steps) == pytest.approx(6000, rel=0.01)


def product(line, seconds, **fields):
    """A statement whose one inspected run was a small product, and took 1 ms."""
    (statement,) = record(np.matmul, (np.eye(8), np.eye(8)), {}).statements
    next(iter(statement.operations.values())).seconds = 1e-3
    return replace(statement, line=line, host_s=seconds, shift_s=0, inspected_s=1e-3, **fields)


def test_the_work_of_threads_takes_the_place_of_the_wait_for_them():
    waiting = Statement("", 1, "pool.map()", calls=1, host_s=5)
    program = program_of(Recording("", [waiting, product(2, 10, calls=10_000, on_worker=True)], {}))
    assert program.cpu_s == 5
    assert ProgramEstimate(program, H100, 1).interval.time_s < 0.5


def test_a_worker_thread_is_told_from_the_first():
    def work():
        return np.ones(2)

    def main():
        thread = threading.Thread(target=work)
        thread.start(), thread.join(), work

    ran = {each.code: each.on_worker for each in record(main, (), {}).statements}
    assert (ran["return np.ones(2)"], sum(ran.values())) == (True, 1)


def test_time_that_the_inspected_runs_do_not_explain_has_no_model():
    program = program_of(Recording("", [product(1, 5, calls=100)], {}, grown_bytes=2**30))
    _, low, high = ProgramEstimate(program, H100, 1).interval
    assert (low < 0.01, high > 5, program.memory_bytes) == (True, True, 2**30)


def test_a_loop_over_elements_never_wins_by_size():
    assert changes.winning_size(estimate(SMALL, CardStep("elements", count=1e5))) is None
