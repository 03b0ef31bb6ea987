import ast
import linecache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from browser import PHONE, accessibility_faults, chromium, visit  # noqa: F401

import peakbench
from peakbench.explaining.lines import COLUMNS
from peakbench.explaining.result import Explained
from peakbench.views.templating import templates_of
from peakbench.watching.calls import CallWatcher
from peakbench.watching.statements import Recording, Statement

U = np.ones(2**20)


@pytest.fixture
def clock(monkeypatch):
    """A clock that only `clock(seconds)` moves."""
    now = [0.0]
    monkeypatch.setattr("peakbench.watching.probes.perf_counter", lambda: now[0])
    return lambda seconds: now.__setitem__(0, now[0] + seconds)


def by_code(result):
    return result.table.set_index("code")


def test_time_goes_to_the_line_that_spends_it(clock):
    clock.__module__ = "numpy"  # As a library's function, it has no lines of its own.

    def inner():
        clock(1)

    def numbers():
        for _ in range(3):
            yield clock(2)

    def outer():
        inner(), clock(4), inner()
        for _ in map(clock, (8, 8)):
            clock(16)
        sum(clock(32) or 0 for _ in numbers())

    table = by_code(peakbench.explain(outer))
    assert table.time_s[table.time_s > 0].to_dict() == {
        "clock(1)": 2,
        "yield clock(2)": 6,
        "inner(), clock(4), inner()": 4,
        "for _ in map(clock, (8, 8)):": 16,
        "clock(16)": 32,
        "sum(clock(32) or 0 for _ in numbers())": 96,
    }
    assert (table.calls["clock(1)"], table.share["clock(1)"]) == (2, 2 / 156)


def mixed(u):
    for _ in range(5):
        fused = u[2:] + u[1:-1] + u[:-2] + u[2:] + u[:-2] + u[1:-1] + u[2:] + u[:-2]
        np.sin(u, out=np.empty_like(u))
        pd.Series(u[:100000] + 1).rolling(3).median()
    for index in range(3000):
        fused[index] = u[index] < 1 or "</script>" < "<b>"


def test_rates_and_causes_are_given_only_for_what_is_understood(peaks):
    peaks(gbps=30)
    table = peakbench.explain(mixed, args=U).table
    assert list(table) == COLUMNS
    _, chain, sine, rolling, _, scalar = table.itertuples()
    assert (chain.calls, chain.operations, chain.flops) == (5, 35, 35 * (len(U) - 2))
    assert (chain.bytes, chain.moved_bytes) == (5 * (2 * U.nbytes - 16), 105 * (U.nbytes - 16))
    assert chain.percent_bandwidth == pytest.approx(100 * chain.bytes / chain.time_s / 30e9)
    assert (chain.why, scalar.why, rolling.why) == ("passes", "instructions", "")
    assert (np.isnan(sine.flops), sine.bytes) == (True, 10 * U.nbytes)
    assert table.loc[3, ["bytes", "flops", "gbps", "percent_bandwidth"]].isna().all()


@pytest.mark.parametrize(
    ("seconds", "words"),
    [(1, "It is at the memory's peak, and is best left"), (1000, "would be 2.00× as fast")],
)
def test_a_line_at_the_peak_is_called_so_and_another_gets_its_bound(peaks, seconds, words):
    peaks(gbps=2 * U.nbytes / 1e9 / 0.9)
    (watcher := CallWatcher()).run(lambda: np.negative(U))
    (line,) = watcher.statements
    line.host_s = line.inspected_s = line.working[0].seconds = seconds
    line.counters = (0, 0, seconds, seconds)
    other = Statement("", 2, "other()", calls=1, host_s=seconds)
    assert words in " ".join(str(Explained(Recording("f", [line, other], {}))).split())


def test_the_function_is_left_as_it_was_even_by_an_error(capsys):
    def failing(values):
        values.append(1)
        raise KeyError("mine")

    code, values = failing.__code__, []
    with pytest.raises(KeyError, match="mine"):
        peakbench.explain(failing, kwargs={"values": values})
    assert (failing.__code__ is code, values) == (True, [1])
    assert "values.append(1)" in capsys.readouterr().err


def test_ctrl_c_gives_what_ran():
    def stopped():
        raise KeyboardInterrupt

    assert "interrupted" in str(peakbench.explain(stopped))


def test_a_notebooks_cell(peaks):
    from IPython.core.compilerop import CachingCompiler

    cell, names = "import numpy as np\ndef f(u):\n    return np.sum(u)", {}
    file = CachingCompiler().cache(cell)
    for statement in ast.parse(cell).body:
        exec(compile(ast.Module([statement], []), file, "exec"), names)
    result = peakbench.explain(names["f"], args=(U,))
    assert list(result.table.bytes) == [U.nbytes]
    assert "return np.sum(u)" in result._repr_html_()


def test_a_file_that_was_edited_is_not_run_in_the_functions_place(folder):
    Path("old.py").write_text("def f(seen):\n    seen.append('new')\n")
    exec(compile("def f(seen):\n    seen.append('old')\n", "old.py", "exec"), names := {})
    linecache.checkcache()
    result = peakbench.explain(names["f"], args=(seen := [],))
    assert (seen, "The source of `f` cannot be read" in str(result)) == (["old"], True)


def test_the_page(peaks, folder, visit):  # noqa: F811
    saved = peakbench.explain(mixed, args=U).save("out")
    assert list(pd.read_csv(saved / "lines.csv")) == COLUMNS
    seen = visit(saved / "index.html", viewport=PHONE)
    seen.page.wait_for_selector(".chart[role=img]")
    seen.page.click("a:has-text('test_lines.py')")
    assert seen.page.locator("tr:target td > code").count() == 1
    assert seen.page.locator(".source code", has_text='"</script>" < "<b>"').count() >= 1
    assert seen.page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert (seen.errors, len(seen.requests), accessibility_faults(seen.page)) == ([], 1, [])


def test_names_in_a_sentence_are_set_as_code_and_stay_text():
    template = templates_of("peakbench.views").from_string("{{ text | with_code }}")
    assert template.render(text="`<b>` & `a") == "<code>&lt;b&gt;</code> &amp; `a"
