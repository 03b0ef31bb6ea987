"""The caller's values are safe, and every call starts from them."""

import threading
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from peakbench import on
from peakbench.calls.arguments import copied


def sort_in_place(a):
    a.sort()


@given(st.lists(st.slices(6), min_size=2, max_size=2), st.booleans(), st.booleans())
def test_copies_keep_layout_flags_and_overlap(slices, transposed, writeable):
    base = np.arange(36.0).reshape(6, 6)
    base.flags.writeable = writeable
    view = (base.T if transposed else base)[tuple(slices)]
    made = copied({0: base, 1: view, "again": [view]})
    assert made["again"][0] is made[1]
    for old, new in ((base, made[0]), (view, made[1])):
        assert np.array_equal(old, new)
        assert (new.strides, new.flags.writeable) == (old.strides, writeable) or not old.size
        assert not np.shares_memory(new, base)
    assert np.shares_memory(made[0], made[1]) == bool(view.size)


@pytest.mark.parametrize("kind", [np.array, np.ndarray.tolist])
def test_a_sort_never_meets_sorted_data(race, u, kind):
    values, met_sorted = kind(u), []

    def watched(a):
        met_sorted.append(bool((np.diff(a) >= 0).all()))
        a.sort()

    def returning(a):
        watched(a)
        return a

    for contenders in ((sorted, watched, returning), (watched, sorted), (returning, watched)):
        table = race(*contenders, lambda a: None, args=(values,)).table
        assert list(table.status) == ["ok"] * len(contenders) + ["wrong"]
    assert len(met_sorted) > 100
    assert sum(met_sorted) == 0
    assert np.array_equal(values, u)


def test_an_output_is_not_copied_for_each_call_but_an_accumulator_is(race, u):
    seen = []

    def writes(a, out):
        seen.append(out)
        np.negative(a, out=out)

    def accumulates(a, out):
        assert not out.any()
        out -= a

    out = np.zeros_like(u)
    race(writes, args=(u, out))
    assert any(len(set(map(id, seen[n : n + 4]))) == 1 for n in range(len(seen) - 4))
    contenders = (writes, accumulates, lambda a, out: -a, lambda a, out: out.fill(1))
    table = race(*contenders, args=(u,), kwargs={"out": out}).table
    assert list(table.status) == ["ok", "ok", "ok", "wrong"]
    assert "kwargs['out']" in table.reason[3]
    assert not out.any()


def test_a_destroyed_input_is_part_of_the_answer_unless_it_is_declared(race, u):
    def destroys(a):
        total = a.sum()
        a[:] = 0
        return total

    for contenders in ((destroys, np.sum), (np.sum, destroys)):
        table = race(*contenders, args=(u,)).table
        assert list(table.status) == ["ok", "wrong"]
        assert "`a` (args[0])" in table.reason[1]
        assert table.reason[1].endswith("pass overwrites=(0,)")
        assert list(race(*contenders, args=(u,), overwrites=0).table.status) == ["ok", "ok"]


def test_a_count_does_not_hide_what_was_done_in_place(race, u):
    contenders = (lambda a: a.sort() or len(a), sort_in_place, np.sort, len)
    assert list(race(*contenders, args=(u,)).table.status) == ["ok", "ok", "ok", "wrong"]


def test_scratch_space_is_compared_unless_it_is_declared(race, u):
    def with_scratch(value, a, scratch):
        scratch[:] = value
        a *= 2

    contenders, args = (partial(with_scratch, 1), partial(with_scratch, 2)), (u, np.zeros(3))
    assert "overwrites=(1,)" in race(*contenders, args=args).table.reason[1]
    assert list(race(*contenders, args=args, overwrites=(1,)).table.status) == ["ok", "ok"]


def test_a_late_change_of_an_input_is_blamed_on_its_maker(race, u):
    calls = []

    def later_sorts(a):
        if any(a is each for each in calls):
            a.sort()
        calls.append(a)
        return a.max()

    table = race(np.max, later_sorts, args=(u,)).table
    assert list(table.status) == ["ok", "error"]
    assert "overwrites=(0,)" in table.reason[1]


def test_other_objects_are_renewed_or_shared(race):
    generator, lock = np.random.default_rng(0), threading.Lock()
    state = generator.bit_generator.state

    def draw(generator, lock, counts):
        counts["calls"] += 1
        return generator.random(3) * counts["calls"]

    table = race(draw, draw, args=(generator, lock, {"calls": 0})).table
    assert list(table.status) == ["ok", "ok"]
    assert generator.bit_generator.state == state


def test_an_array_that_is_used_up_outside_args_is_refused_and_put_back(race, u):
    before, out = u.copy(), np.empty_like(u)
    contenders = (lambda: np.sort(u), u.sort, lambda: u.sort(), partial(sort_in_place, u))
    table = race(*contenders, lambda: np.copyto(out, np.sort(u)) or out).table
    assert list(table.status) == ["ok", "error", "error", "error", "ok"]
    assert "in place on `u`" in table.reason[2]
    assert race(np.sort, lambda _: u.sort(), args=(u,)).table.status[1] == "error"
    assert np.array_equal(u, before)


def test_a_view_of_an_argument_is_an_answer(race, u):
    u.flags.writeable = False
    table = race(lambda a, b: a[::-1], lambda a, b: np.flip(b), args=(u, u)).table
    assert list(table.status) == ["ok", "ok"]
    assert not any(table.reason)


def test_torch_and_jax_get_their_own_arrays(race, u, request):
    torch, jax = pytest.importorskip("torch"), pytest.importorskip("jax")
    # Tests of the library `jax` turn this on once for the whole process.
    request.addfinalizer(partial(jax.config.update, "jax_enable_x64", jax.config.jax_enable_x64))
    jax.config.update("jax_enable_x64", False)
    doubled = jax.jit(lambda a: 2 * a, donate_argnums=0)
    contenders = (on("torch", lambda a: a.mul_(2)), on("jax", doubled), on("torch", torch.neg))
    before = u.copy()
    table = race(lambda a: 2 * a, *contenders, args=(u,)).table
    assert list(table.status) == ["ok", "ok", "ok", "wrong"]
    assert list(table.library) == ["numpy", "torch", "jax", "torch"]
    assert not any(table.reason[:3])
    assert np.array_equal(u, before)
    assert not jax.config.jax_enable_x64
    halves = torch.from_numpy(u).bfloat16()
    contenders = (torch.exp, on("jax", jax.numpy.exp), lambda a: a.exp() * 1.1)
    assert list(race(*contenders, args=(halves,)).table.status) == ["ok", "ok", "wrong"]
