"""What each rewrite does with the code and the later calls that could make it wrong."""

import ast
import re
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest
from rewritten import assert_alike, loaded, rewritten, without_compiling

from peakbench.remedies.edits import laid_out
from peakbench.remedies.kinds import applied, typed
from peakbench.remedies.patch import patched
from peakbench.remedies.rewrites import numba_loop
from peakbench.remedies.site import NotAssuredError, Site
from peakbench.watching.samples import Sampler
from peakbench.watching.sources import Source


def source(body, parameters="a, b, s", before=""):
    head = f"import math\nimport numpy as np\n{before}\n\ndef f({parameters}):\n    "
    return head + body.replace("\n", "\n    ") + "\n"


def grid(size=4, dtype=float, start=1):
    return (np.arange(start, start + size * size) % 7 + 1).reshape(size, size).astype(dtype)


def both(remedy, text, *sample):
    return loaded(text)["f"], loaded(rewritten(remedy, text, *sample))["f"]


def test_numba_keeps_the_rules_of_python_and_numpy():
    body = """for i in range(n):
    a[i] = max(a[i], 0.1 * a[i - 1] + 16777216 - 16777216)
    k[i] = (k[i] + k[i]) // 2
    a[0] += 1 / s + math.sqrt(s)
return a"""
    text = source(body, "a, k, s, n")
    old, new = both("numba", text, np.ones(3, "f4"), np.ones(3, "i4"), 0.5, 3)
    for s, n in ((0.5, 3), (0.0, 3), (-1.0, 3), (0.5, 4)):  # All but the first raise errors.
        values = [np.nan, 0.001, 7.3], [2**31 - 1, -5, 2**30]
        make = lambda s=s, n=n, v=values: (np.array(v[0], "f4"), np.array(v[1], "i4"), s, n)  # noqa: E731
        assert_alike(old, new, make)


def test_numba_hands_a_sum_back_in_its_type_and_leaves_read_only_arrays_alone():
    body = "t = 0.0\nfor x in a:\n    if x > 0: t += x - 1\n    elif x: a[0] = 0\nreturn t"
    text = source(body, "a")
    old, new = both("numba", text, np.ones(2))
    for values in (np.ones(2), np.zeros(2), np.broadcast_to(2.0, 2)):
        assert_alike(old, new, lambda values=values: (values,))


def test_numba_counts_with_signs_up_to_an_unsigned_end():
    text = source("for i in range(k[0]):\n    for j in range(k[0]):\n        a[i] += i - j", "a, k")
    old, new = both("numba", text, np.zeros(3), np.array([1], "u4"))
    assert_alike(old, new, lambda: (np.zeros(3), np.array([3], "u4")))


def test_numba_keeps_the_order_of_axes_and_meets_no_untried_mixture():
    text = source("for i in range(3):\n    a, b = np.copy(b), a + s * b\nreturn a, b")
    old, new = both("numba", text, grid().T, grid().T, 0.5)
    assert new(grid().T, grid().T, 0.5)[0].flags.f_contiguous
    assert_alike(old, new, lambda: (grid().T, grid(), 0.5))


def test_integers_are_cast_for_c():
    test, ids = typed("c", np.ones(1, bool)), typed("ids", np.ones(1, "i8"))
    assert "np.int64(0)" in applied("where", [test, typed("0", 0, True), ids], False, True).code
    signs = [typed("a", np.ones(1, "i4")), typed("b", np.ones(1, "u4"))]
    assert applied("less", signs, True, True).code == "np.int64(a) < np.int64(b)"


def test_numba_checks_an_array_of_indices():
    text = source("for i in range(2):\n    a[i] = a[b][0]", "a, b")
    old, new = both("numba", text, np.arange(3.0), np.array([2, 1]))
    for indices in ([-1, 0], [0, 3]):
        assert_alike(old, new, lambda indices=indices: (np.arange(3.0), np.array(indices)))


@pytest.fixture
def plain(monkeypatch):
    without_compiling(monkeypatch)


@pytest.mark.usefixtures("plain")
class TestAsPlainPython:
    @pytest.mark.parametrize(
        ("body", "reason"),
        [
            ("for i in range(3):\n    s = s * 31 + i\nreturn s", "64 bits"),
            ("for i in range(len(a)):\n    s += i\nreturn s", "64 bits"),
            ("for i in range(3):\n    print(a[i])", "`print` may have other effects"),
            ("for i in range(3):\n    a[i] = np.random.rand()", "other effects"),
            ("for i in range(3):\n    b[i, 0] = a[i, 0]", "may not fit into int32"),
            ("for i in range(3):\n    t = a[i, 0]\nreturn t", "`t` may have no value"),
            ("for i in range(3):\n    a[i] = 0\nreturn i", "`i` may have no value"),
            ("if s:\n    t = 1.0\nfor i in range(s):\n    a[i] = t", "`t` may have no value"),
            ("t = a[0, 0]\nfor i in range(3):\n    t = i\nreturn t", "type of `t`"),
            ("for i in range(3):\n    if s:\n        return a", "becoming a function"),
            ("try:\n    for i in range(3):\n        a[i] = 0\nfinally:\n    pass", "halfway"),
            ("for i in range(3):\n    a[i] = (-1.0) ** 0.5 != s", "`power`"),
            ("with np.errstate(all='raise'):\n    for i in range(3):\n        a[i] = 0", "raise"),
            ("type = 1\nfor i in range(3):\n    a[i] = type", "the name `type`"),
            ("t = 1.0\ng = lambda: t\nfor i in range(3):\n    t /= 2", "`t` could be seen"),
            ("with np.errstate():\n    for i in range(3):\n        s += 1\nreturn s", "be seen"),
            ("a.flags.writeable = False\nfor i in range(3):\n    s = a[i]", "read-only"),
            ("if s:\n    t = 1.0\nfor i in range(s):\n    a[i] = t\nreturn lambda: t", "no value"),
            ("for i in range(3):\n    a[i, 0] = np.ma.sum(a[i])", "beyond this rewrite"),
            ("numba = 1\nfor i in range(3):\n    a[i] = numba", "the name `numba`"),
        ],
    )
    def test_a_loop_is_refused(self, body, reason):
        with pytest.raises(NotAssuredError, match=reason):
            rewritten("numba", source(body), grid(), grid(dtype="i4"), 2)

    @pytest.mark.parametrize(
        "body",
        [
            "n = 0\nwhile a[0, 0] < 99:\n    a *= s + 2\n    n += 1\nreturn n",
            "for _ in range(3):\n    a[1:] = s * b[:-1]\n    a, b = b, a\nreturn a",
            "for i, (x, y) in enumerate(b[:, :2]):\n    a[i] += x * y",
            "for i in range(3):\n    z = np.ones((2, i + 1))\n    a[i] = abs(complex(s, z[0, i]))",
            "for i in range(3):\n    a[i] = s\ndef g(i): return i\nreturn sum(i for i in (1, 2))",
            "for i in range(3):\n    s *= 2\nb = [s for s in (1, 2)]\nreturn s",
            "for i in range(3):\n    s *= 2\nreturn __import__('sys')._getframe().f_locals['s']",
            "t, t_is_set = 0.0, True\nfor x in a[0]:\n    if t_is_set: t += x\nreturn t",
            "for row in b:\n    a[int(row[0]) % 4] += row @ b",
            "t = 0.0\nfor x in a[0]:\n    if x < 9 * s:\n        t += x - x\nreturn 1 / t",
            "t = 0\nfor x in a[0]:\n    t = max(t, s * x)\nreturn t",
            "for i in range(3):\n    a[i] = math.tau + math.inf * (s < 0) + math.e",
            "for i in range(3):\n    a[i, 0] = math.log(s) if 0 < i <= 2 else a[i] @ b[:, i]",
        ],
    )
    def test_a_loop_agrees(self, body):
        old, new = both("numba", source(body), grid(), grid(start=3), 0.5)
        for s in (0.25, 0.0, -0.5):
            assert_alike(old, new, lambda s=s: (grid(5), grid(5, start=2), s))

    def test_a_function_of_a_loop_sees_its_globals_change(self):
        helper = "GAIN = 2.0\ndef scaled(x):\n    return GAIN * x\n"
        text = source("for i in range(len(a)):\n    a[i] = scaled(a[i])", "a", helper)
        new = rewritten("numba", text, np.ones(2))
        assert "scaled(x, GAIN)" in new
        (names := loaded(new))["GAIN"] = 3.0
        names["f"](a := np.ones(2))
        assert list(a) == [3, 3]
        assert names["_is_as_copied"].cache_info().misses == 1
        assert names["_is_as_copied"](names["scaled"], int(re.search(r"scaled, (\d+)", new)[1]))
        names["scaled"] = np.negative
        names["f"](a)
        assert list(a) == [-3, -3]

    def test_functions_with_like_names_stay_apart(self):
        helpers = "def _g(x):\n    return x + 1\ndef g(x):\n    return x - 1"
        text = source("for i in range(2):\n    a[i] = g(s) if s > 0 else _g(s)", before=helpers)
        assert_alike(*both("numba", text, grid(), 0, 0.5), lambda: (grid(), 0, 3.0))

    @pytest.mark.parametrize(
        ("body", "before"),
        [("if s:\n    p = b\n", ""), ("", "if 1:\n    p = type('', (), {'k': 2})")],
    )
    def test_the_owner_of_an_attribute_may_be_absent_too(self, body, before):
        text = source(f"{body}for i in range(2):\n    if s:\n        a[i] *= p.k", before=before)
        with pytest.raises(NotAssuredError, match="`p` may have no value"):
            rewritten("numba", text, grid(), SimpleNamespace(k=2), True)

    def test_a_function_that_is_an_argument_is_not_compiled_in(self):
        helper = (
            "def g(x):\n    return x\ndef h(g, a):\n    for i in range(2):\n        a[i] = g(1.0)"
        )
        with pytest.raises(NotAssuredError, match="`g` is no"):
            rewritten("numba", source("h(g, a)", "a", helper), np.ones(2))

    @pytest.mark.parametrize("test", ["if stop:", "if stopped():", "t = stop\n    if t:"])
    def test_a_loop_that_a_signal_may_stop_is_refused(self, test):
        before = "stop = False\ndef stopped():\n    return stop"
        text = source(f"for i in range(2):\n    {test}\n        break", before=before)
        with pytest.raises(NotAssuredError, match="`stop` may be set"):
            rewritten("numba", text, 0, 0, 0)

    @pytest.mark.parametrize("name", ["__main__", "table"])
    def test_a_module_keeps_what_its_loop_has_summed(self, name):
        text, sampler = "total = 0\nfor i in range(3):\n    total += 2 * i\n", Sampler()
        exec(Source("", text, ast.parse(text), 0, sampler).code, {"__name__": name})
        site = Site(text, sampler.finish().regions[-1])
        if name == "__main__":
            assert loaded(patched(text, [numba_loop.rewritten(site)]))["total"] == 6
        else:
            with pytest.raises(NotAssuredError, match="`i` may have no value"):
                numba_loop.rewritten(site)

    def test_a_loop_reads_no_more_than_it_did(self):
        text = source("for i in range(2):\n    if s:\n        a[i] *= b.rate")
        old, new = both("numba", text, grid(), SimpleNamespace(rate=0.5), True)
        assert_alike(old, new, lambda: (grid(), None, False))
        rates = iter([2.0, 3.0])
        new(a := np.ones((2, 1)), type("B", (), {"rate": property(lambda _: next(rates))})(), True)
        assert a.tolist() == [[2], [3]]
        text = source("for i in range(2):\n    if s:\n        a[i] *= K", before="if 1:\n    K = 2")
        with pytest.raises(NotAssuredError, match="`K` may have no value"):
            rewritten("numba", text, grid(), None, True)

    def test_a_new_array_has_the_order_of_axes_that_it_had(self):
        _, new = both("fuse", source("return a * b + s"), grid().T, grid().T, 0.5)
        assert new(grid().T, grid().T, 0.5).flags.f_contiguous

    @pytest.mark.parametrize(
        ("name", "before"),
        [
            ("act", "act = np.tanh"),
            ("act", "if 1: from numpy import tanh as act\nelse: from numpy import sin as act"),
            ("lib.sqrt", "lib = np if 1 else np.emath"),
            ("lib.sqrt", "if 1: import numpy as lib\nelse: import numpy.ma as lib"),
        ],
    )
    def test_a_function_that_is_chosen_as_the_program_runs_is_not_compiled_in(self, name, before):
        text = source(f"return s * {name}(a) + b", before=before)
        with suppress(NotAssuredError):
            assert f", {name}(a), " in rewritten("fuse", text, grid(), grid(), 0.5)

    def test_a_package_may_be_imported_in_parts(self):
        text = source("return s * numpy.sqrt(a)", before="import numpy.fft\nimport numpy.linalg")
        assert "np.sqrt(a[i, j])" in rewritten("fuse", text, grid(), grid(), 0.5)

    def test_a_masked_array_stays_one(self):
        text = source("return np.ma.where(a > s, a, b) * 2 / (b - s)")
        _, new = both("fuse", text, grid(), grid(), 0.5)
        assert new(grid(), grid(), 2.0).mask.any()

    @pytest.mark.parametrize("remedy", ["fuse", "numba"])
    def test_the_tests_hold_when_numpy_replaces_built_in_functions(self, remedy):
        body = "for i in range(2):\n    a[1:] = s * sqrt(b[:-1]) + i"
        text = source(body, before="from numpy import *")
        old, new = both(remedy, text, grid(), grid(), 2)
        assert_alike(old, new, lambda: (a := grid(), a, 3))
        assert_alike(old, new, lambda: (grid(), grid(), 0.5))

    @pytest.mark.parametrize(
        "term",
        [
            "np.add(a, s, a)",
            "np.clip(a, 0, 9, a)",
            "a.clip(0, 9, a)",
            "np.median(a, overwrite_input=True)",
        ],
    )
    def test_a_term_that_writes_is_refused(self, term):
        with pytest.raises(NotAssuredError, match="may change an array"):
            rewritten("fuse", source(f"return a * b + {term}"), grid(), grid(), 0.5)

    def test_an_attribute_is_read_in_every_call(self):
        class Pond:
            def __init__(self, size):
                self.u, self.dt = grid(size), 0.1 * size

        text = source("p.u[1:] += p.dt * p.u[:-1] ** 2\nreturn p.u", "p")
        old, new = both("fuse", text, Pond(4))
        np.testing.assert_array_equal(new(Pond(5)), old(Pond(5)))

    @pytest.mark.parametrize("index", [[0, 2], np.array([True, False, True, False]), -1, 9])
    def test_a_store_is_not_lost_in_a_copy(self, index):
        old, new = both("fuse", source("a[s] = 2 * b[0] + b[1]"), grid(), grid(), 1)
        assert_alike(old, new, lambda: (grid(), grid(start=2), index))

    def test_a_later_call_that_asks_for_errors_gets_them(self):
        _, new = both("fuse", source("return a / (b - s)"), grid(), grid(), 0.5)
        with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
            new(grid(), grid(), 1.0)

    def test_an_outer_product_is_fused(self):
        text = source("a += s * np.outer(b[0], b[1])")
        assert "b_1[i] * b_2[j]" in rewritten("fuse", text, grid(), grid(), 0.5)
        assert_alike(*both("fuse", text, grid(), grid(), 0.5), lambda: (grid(5), grid(5), 2.0))


@pytest.mark.parametrize(
    "body",
    [
        "return np.fft.ifft2(np.fft.fft2(a) * np.exp(1j * b)).real",
        "return np.real(np.fft.ifft(s * np.fft.fft(a) * (b > 3)[0] / b))",
        "return np.fft.ifftn(np.fft.fftn(a) * np.fft.fftn(b) * (s + 1j)).real",
        "return np.fft.fft(a[0])[: int(s)]",
    ],
)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_the_real_transform_agrees(body, dtype):
    new = rewritten("fft", source(body), grid(dtype=dtype), grid(dtype=dtype), 2.0)
    assert "rfft" in new
    for size, s, later in ((5, 3.0, dtype), (6, 5.0, dtype), (1, 1.0, dtype), (4, 2.0, complex)):
        make = lambda n=size, s=s, d=later: (grid(n, d) / 50, grid(n, dtype, 3) / 2, s)  # noqa: E731
        assert_alike(loaded(source(body))["f"], loaded(new)["f"], make)


def test_a_real_filter_keeps_the_order_of_axes():
    text = source("return np.fft.ifft2(np.fft.fft2(a) * s).real")
    old, new = (f(grid().T, 0, 2.0) for f in both("fft", text, grid(), 0, 2.0))
    assert np.argmin(new.strides) == np.argmin(old.strides)


@pytest.mark.parametrize("start", ["a[k == 0] =", "a //= (k <= 0) *", "return", "d['a, b - c'] +="])
def test_a_long_line_keeps_its_meaning(start):
    line = f"{start} " + " + ".join(9 * ["f(u[1:, n - 1], 'x, y + z')"])
    assert ast.unparse(ast.parse(laid_out([line]))) == line


def test_a_complex_transform_gets_all_cpus(monkeypatch):
    monkeypatch.setattr("peakbench.remedies.rewrites.fft.usable_cpus", lambda: 2)
    text = source(
        "return np.fft.ifft(fft(a, axis=0), norm='ortho')", before="from scipy.fft import fft"
    )
    new = rewritten("fft", text, grid(), None, 2.0)
    assert new.count("_on_all_cpus(") == 3
    assert_alike(loaded(text)["f"], loaded(new)["f"], lambda: (grid(128) / 1e3, 0, 0.5))
