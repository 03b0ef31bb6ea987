"""The copies of what loops and statements met."""

from functools import partial

import numpy as np
from rewritten import loaded, sites_of

from peakbench.watching import probes, samples
from peakbench.watching.calls import CallWatcher


def test_copies_are_from_before_the_run_and_keep_their_overlap():
    text = "def f(a):\n    b = a[::-1]\n    a += b * 2\n"
    values = sites_of(text, np.arange(4.0))[-1].values
    assert list(values["a"]) == [0, 1, 2, 3]
    values["a"][0] = 9
    assert list(values["b"]) == [3, 2, 1, 9]


def test_no_code_of_the_program_runs_for_a_copy():
    text = """
class Counting:
    reads = 0
    @property
    def u(self):
        Counting.reads += 1
        return 1.0
def f():
    counting = Counting()
    y = 2 * counting.u
    assert Counting.reads == 1
"""
    assert "`counting.u`" in sites_of(text)[-1].region.lack


def test_a_copy_that_would_pass_the_limit_is_not_made(monkeypatch):
    monkeypatch.setattr(samples, "MOST_BYTES", 100)
    small, large = sites_of(
        "def f(a, b):\n    a *= 2 * a\n    b *= 2 * b\n", np.ones(9), np.ones(13)
    )
    assert small.sample
    assert not large.sample
    assert "limit" in large.region.lack


def test_the_copy_of_a_cold_statement_makes_room(monkeypatch):
    monkeypatch.setattr(samples, "MOST_BYTES", 100)
    monkeypatch.setattr(samples, "_COLD_SHARE", 1)
    first, second = sites_of(
        "def f(a, b):\n    a *= 2 * a\n    b *= 2 * b\n", np.ones(9), np.ones(9)
    )
    assert second.sample
    assert not first.sample


def test_numbers_that_change_are_noted():
    text = "def f(a, s):\n    for i in range(3):\n        a += s * i\n"
    assert sites_of(text, np.ones(2), 0.5)[0].region.varying == {"i"}


def test_copying_is_charged_to_no_line(monkeypatch):
    now = [0.0]

    def read(*_):
        now[0] += 100
        return b""

    monkeypatch.setattr(probes, "perf_counter", lambda: now[0])
    monkeypatch.setattr(samples, "_read", read)
    watcher = CallWatcher(samples.Sampler())
    watcher.run(partial(loaded("def f(a):\n    b = a\n    return b + 1\n")["f"], np.ones(2)))
    assert now[0] == 100
    assert [each.time_s for each in watcher.statements] == [0, 0, 0]
