"""The rewrites for CuPy, on values other than those that they were made on."""

from types import SimpleNamespace

import numpy as np
import pytest
from rewritten import assert_alike, loaded, rewritten

import peakbench
from peakbench.remedies.site import NotAssuredError

pytestmark = pytest.mark.gpu


@pytest.fixture
def cp():
    return pytest.importorskip("cupy")


def source(parameters, body):
    return (
        f"import cupy as cp\n\n\ndef f({parameters}):\n    " + body.replace("\n", "\n    ") + "\n"
    )


def drawn(cp, size, dtype, seed):
    values = np.random.default_rng(seed).normal(0, 3, (size, size)).astype(dtype)
    if values.dtype.kind == "f" and seed > 10:
        values[0, :3] = np.nan, np.inf, 0
    return cp.asarray(values)


def pair(cp, size, seed, *numbers):
    """What makes the arguments of a call."""
    return lambda: (drawn(cp, size, float, seed), drawn(cp, size, float, 9), *numbers)


@pytest.mark.parametrize(
    ("body", "dtype"),
    [
        ("a[1:-1, 1:] = 0.1 * (b[2:, 1:] + b[:-2, :-1]) - s * a[1:-1, 1:]", "float32"),
        ("a[1:] = s * (a[1:] + a[:-1])", "float64"),
        ("a += cp.where(b > s, cp.sqrt(abs(b)), - -b) / cp.maximum(b, 0)", "float32"),
        ("return cp.clip(a, -1, 2) * 3 + b * a - b[0]", "int32"),
        ("return cp.clip(a, -1, 2) * 3 + cp.where(a > b, 0, b)", "int64"),
        ("return cp.exp(1j * s * a) * b + abs(a) ** 2", "complex128"),
        ("return cp.outer(a[0], b[:, 0]) + a**3 * cp.arctan2(a, b) + a.sum()", "float64"),
    ],
)
def test_a_kernel_agrees_on_other_values_shapes_and_types(cp, body, dtype):
    text = source("a, b, s", body)
    new = rewritten("fuse", text, drawn(cp, 8, dtype, 0), drawn(cp, 8, dtype, 1), 0.3)
    assert "ElementwiseKernel" in new
    old, new = loaded(text)["f"], loaded(new)["f"]
    assert_alike(old, new, lambda: (drawn(cp, 9, dtype, 2), drawn(cp, 9, dtype, 11), -1.7))
    assert_alike(old, new, lambda: (drawn(cp, 5, "float64", 2), drawn(cp, 5, dtype, 3), 2))
    assert_alike(old, new, lambda: (a := drawn(cp, 6, dtype, 2), a[::-1], 0.5))


@pytest.mark.parametrize(
    "body",
    [
        "for _ in range(n):\n    b[1:] = s * (a[1:] + a[:-1])\n    a[1:] = b[1:] - b[:-1]",
        "for _ in range(n):\n    a[0] = 1\n    a = a + s * b\n    b *= 0.5\nreturn a",
        "t = 0.0\nfor i in range(n):\n    t += s * a[i, i]\n    b[i] += t\nreturn t",
    ],
)
def test_a_graph_follows_other_values_addresses_and_numbers(cp, body):
    text = source("a, b, s, n", body)
    names = loaded(rewritten("graph", text, drawn(cp, 8, float, 0), drawn(cp, 8, float, 1), 0.3, 4))
    old, new = loaded(text)["f"], names["f"]
    calls = [
        (8, 0.3, 4),
        (8, 0.3, 4),
        (8, 0.4, 4),
        (9, 0.3, 4),
        (8, 0.3, 0),
        (8, 0.3, 1),
        (8, 0.3, 5),
    ]
    for seed, (size, s, n) in enumerate(2 * calls):
        assert_alike(old, new, pair(cp, size, seed % 9, s, n))
    assert_alike(old, new, lambda: (a := drawn(cp, 8, float, 2), a, 0.3, 4))
    assert all(all(graphs.values()) for graphs in names["_GRAPHS"].values())


@pytest.mark.parametrize("step", ["a[...] = a @ b", "if a[0, 0] > 0: a *= -1", "s += 1; a += s"])
def test_a_loop_that_no_graph_can_stand_for_runs_as_it_was(cp, step):
    text = source("a, b, s", f"for _ in range(3):\n    {step}")
    names = loaded(rewritten("graph", text, drawn(cp, 8, float, 0), drawn(cp, 8, float, 1), 0.3))
    for seed in range(3):
        assert_alike(
            loaded(text)["f"],
            names["f"],
            pair(cp, 8, seed, 0.3),
        )
    assert not any(any(graphs.values()) for graphs in names["_GRAPHS"].values())


def test_a_file_that_can_do_without_cupy_still_can(cp):
    text = "try:\n    import cupy\nexcept ImportError:\n    pass\ndef f(a):\n    return a * a + a\n"
    with pytest.raises(NotAssuredError, match="import CuPy always"):
        rewritten("fuse", text, cp.ones(8))


def test_a_graph_follows_attributes_and_its_functions(cp):
    text = (
        source("p", "for _ in range(3):\n    p.u += g(p.u)\nreturn p.u")
        + "def g(u):\n    return 2 * u\n"
    )
    names = loaded(rewritten("graph", text, SimpleNamespace(u=cp.ones(8))))
    assert [float(names["f"](SimpleNamespace(u=n * cp.ones(8)))[0]) for n in (1, 2)] == [27, 54]
    assert all(all(graphs.values()) and graphs for graphs in names["_GRAPHS"].values())
    names["g"] = lambda u: 3 * u
    assert float(names["f"](SimpleNamespace(u=cp.ones(8)))[0]) == 64
    factors = [3]
    names["g"] = lambda u: factors[0] * u
    names["f"](SimpleNamespace(u=cp.ones(8)))
    factors[0] = 4
    assert float(names["f"](SimpleNamespace(u=cp.ones(8)))[0]) == 125


def test_a_sum_that_begins_as_a_number_is_not_lost(cp):
    text = source("total, u", "for _ in range(3):\n    total += u\nreturn total")
    new = loaded(rewritten("graph", text, cp.zeros(8), cp.ones(8)))["f"]
    for make in 2 * [lambda: (cp.zeros(8), cp.ones(8)), lambda: (0.0, cp.ones(8))]:
        assert_alike(loaded(text)["f"], new, make)


def test_random_numbers_are_not_put_in_a_graph(cp):
    with pytest.raises(NotAssuredError, match="other effects"):
        rewritten(
            "graph", source("a", "for _ in range(3):\n    a += cp.random.rand(8)"), cp.ones(8)
        )


def test_a_real_filter_agrees(cp):
    text = source("x, h", "return cp.fft.ifft2(cp.fft.fft2(x) * h).real")
    new = rewritten("fft", text, drawn(cp, 8, float, 0), drawn(cp, 8, float, 1))
    assert_alike(
        loaded(text)["f"],
        loaded(new)["f"],
        lambda: (drawn(cp, 9, float, 2), drawn(cp, 9, float, 3)),
    )


def test_a_time_loop_becomes_a_graph_of_fused_kernels(cp):
    body = "for _ in range(200):\n    b[1:] = 0.3 * (a[1:] + a[:-1])\n    a[1:] = b[1:] * 0.5 + 1"
    old = loaded(source("a, b", body))["f"]
    old(drawn(cp, 64, float, 0), drawn(cp, 64, float, 1))
    result = peakbench.explain(
        old, (drawn(cp, 64, float, 0), drawn(cp, 64, float, 1)), remedies=True
    )
    assert set(result.remedies.remedy) == {"fuse", "graph"}
    assert set(result.remedies.status) == {"ok"}
    for seed in range(3):
        assert_alike(old, result.faster, pair(cp, 64, seed))
