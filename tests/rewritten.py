"""Makes a rewrite of a function's source with no race, and compares the two on other values."""

import linecache
import sys
import warnings
from functools import partial
from itertools import count
from types import SimpleNamespace

import numpy as np

from peakbench.arrays.access import to_host
from peakbench.calls.arguments import copied
from peakbench.remedies.patch import patched
from peakbench.remedies.rewrites import REWRITES
from peakbench.remedies.site import NotAssuredError, Site
from peakbench.watching.calls import CallWatcher
from peakbench.watching.samples import Sampler

_NUMBERS = count()


def loaded(text):
    file, names = f"<program {next(_NUMBERS)}>", {"__name__": "program"}
    linecache.cache[file] = len(text), None, text.splitlines(keepends=True), file
    exec(compile(text, file, "exec"), names)
    return names


def sites_of(text, *args):
    """Those of one call of its `f`."""
    sampler = Sampler()
    with warnings.catch_warnings(action="ignore"):
        CallWatcher(sampler).run(
            partial(loaded(text)["f"], *copied(dict(enumerate(args))).values())
        )
    return [Site(text, each) for each in sampler.finish().regions]


def rewritten(remedy, text, *args):
    """The text with that remedy at its last statement, or at its last outermost loop."""
    sites = [each for each in sites_of(text, *args) if each.is_loop == REWRITES[remedy].ON_LOOPS]
    site = max(sites, key=lambda each: (each.node.end_lineno, -each.node.lineno))
    if not site.sample:
        raise NotAssuredError(site.region.lack)
    site.check_repeatable()
    return patched(text, [REWRITES[remedy].rewritten(site)])


def without_compiling(monkeypatch):
    """Numba's functions then run as plain Python, which is quick to start."""

    def njit(function=None, **_):
        return function or njit

    monkeypatch.setitem(sys.modules, "numba", SimpleNamespace(njit=njit, prange=range))


def outcome(function, make):
    """What a call on fresh arguments returns and leaves in them, or the type of its error."""
    args = make()
    try:
        with warnings.catch_warnings(action="ignore"):
            returned = function(*args)
    except Exception as error:
        return type(error)
    return [*(returned if type(returned) is tuple else [returned]), *args]


def assert_alike(old, new, make, about=""):
    right, got = outcome(old, make), outcome(new, make)
    if isinstance(right, type) or isinstance(got, type):
        assert got is right, about
        return
    dtypes = [each.dtype for each in right if hasattr(each, "dtype") and each.dtype.kind in "fc"]
    tolerance = 100 * max(np.finfo(each).eps for each in (float, *dtypes))
    for one, other in zip(got, right, strict=True):
        assert type(one) is type(other), about
        one, other = np.asarray(to_host(one)), np.asarray(to_host(other))
        assert (one.dtype, one.shape) == (other.dtype, other.shape), about
        if other.dtype.kind in "fc":
            np.testing.assert_allclose(one, other, tolerance, tolerance, err_msg=about)
        else:
            np.testing.assert_array_equal(one, other, about)
