"""Each program runs under `python` and under `peakbench explain`, and must do the same."""

import csv
import os
import signal
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pandas as pd
import pytest

EXPLAIN = [sys.executable, "-Pc", "import sys, peakbench.cli as c; sys.exit(c.main())", "explain"]

LANGUAGE = '''
"""The docstring."""
from __future__ import annotations
import asyncio, atexit, contextlib, dataclasses, enum, inspect, random, sys, warnings
import helper
print(__doc__, __name__, __file__, __spec__, sys.argv, sys.path[0], sorted(globals()))
print(input(), sys.stdin.read(), "numpy" in sys.modules, helper.twice(2), sys.gettrace())
atexit.register(print, "at exit")
random.seed(1)

def numbers(n: Later):
    """Its docstring."""
    try:
        got = yield n
        yield from range(got)
    except KeyError:
        yield "thrown"
    finally:
        print("closed", sorted(locals()))

one, two = numbers(5), numbers(6)
print(next(one), one.send(2), list(one), next(two), two.throw(KeyError), numbers.__doc__)
two.close()

@dataclasses.dataclass
class Point:
    x: int = 1 + 1
    __hidden = 3
    def moved(self):
        self.x += self.__hidden
        return self

class Far(Point):
    def moved(self):
        return super().moved()

class Loud:
    def __bool__(self):
        print("tested")
        return False
    def __getattr__(self, name):
        print("asked for", name)
    def __call__(self, *args, **kwargs):
        return self
    def __getitem__(self, key):
        print("got", key)
        return 1
    def __setitem__(self, key, value):
        print("set", key, value)
    def __del__(self):
        print("freed")

loud = Loud()
if loud(*[1], **{"a": 2}) and loud or not loud:
    loud[1:2, ...] += 1
del loud
Colour = enum.Enum("Colour", "red")
for value in (Far().moved(), [1, 2, 3], {"a": 1}, Colour.red, None):
    match value:
        case Point(x=x) if x > 1: print("point", x)
        case [first, *rest]: print(first, rest)
        case {"a": a}: print(f"{a + 1:>{a + 3}}")
        case Colour.red: continue
        case _: break
while (drawn := random.random()) < 0.8:
    print(drawn, [(last := i * 2) for i in range(3)], last, (lambda a, b=1: a + b)(1))

async def tick(n):
    await asyncio.sleep(0)
    return n + 1

with contextlib.suppress(ZeroDivisionError):
    print(asyncio.run(tick(1)), inspect.signature(numbers), inspect.getsource(tick), 1 / 1)
    1 / 0
warnings.warn("here")
sys.exit(7)
'''

PROCESSES = """
import multiprocessing, pickle, sys, threading, time

class Point:
    def __init__(self, x):
        self.x = x

def square(point):
    return Point(point.x**2)

def late():
    time.sleep(0.05)
    print("after the end")

if __name__ == "__main__":
    print(pickle.loads(pickle.dumps(Point(3))).x, pickle.loads(pickle.dumps(square)) is square)
    for method in ("fork", "spawn"):
        with multiprocessing.get_context(method).Pool(1) as pool:
            print([each.x for each in pool.map(square, map(Point, range(3)))], flush=True)
    threading.Thread(target=late).start()
"""

NUMBA = """
import numba

@numba.njit(cache=True)
def decorated(n):
    total = 0
    for i in range(n):
        total += i
    return total

def plain(n):
    def inner(k):
        return k + 1
    return inner(n) * 2

print(decorated(5), plain(1), numba.njit(plain)(2), numba.njit(lambda x: x + 1)(1))
print(decorated.py_func.__code__.co_code)
"""

TRACEBACKS = """
import traceback, helper

class Bad:
    def __bool__(self):
        raise ValueError("no truth")
    def __lt__(self, other):
        return self

def tested():
    if Bad() < 1:
        pass

def chained():
    return ("a"
        .upper()
        .index("b"))

def stored(a=(1,)):
    a[0] += 1

def unpacked():
    for a, b in [1]:
        pass

def unbound():
    x += 1

def within():
    with open("."):
        pass

for failing in (tested, chained, stored, unpacked, unbound, within, lambda: [1 / n for n in (0,)]):
    try:
        failing()
    except Exception:
        traceback.print_exc()
try:
    helper.twice(None)
except TypeError as error:
    raise KeyError("last") from error
"""


@pytest.fixture
def project(folder, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    Path("helper.py").write_text("def twice(x):\n    return 2 * x\n")
    return folder


def run(*command):
    return subprocess.run(command, input="one\ntwo", text=True, capture_output=True, timeout=50)


def same_as_python(*words, reported=True):
    """Gives our part of standard error, and the rows of lines.csv by their code."""
    ours, plain = run(*EXPLAIN, "-o", "out", *words), run(sys.executable, *words)
    theirs, _, report = ours.stderr.partition("\npeakbench: ")
    assert theirs == plain.stderr
    assert (ours.stdout, ours.returncode) == (plain.stdout, plain.returncode)
    assert bool(report) == reported == Path("out").exists()
    return report, rows() if reported else {}


def rows():
    return {
        row["code"]: row for row in csv.DictReader(Path("out/lines.csv").read_text().splitlines())
    }


def test_the_language_arguments_input_and_exit_status(project):
    Path("main.py").write_text(LANGUAGE)
    _, lines = same_as_python("main.py", "-o", "x", "--", "-m", "--help")
    assert (lines["match value:"]["calls"], lines["return 2 * x"]["file"]) == ("5", "helper.py")
    assert pd.read_csv("out/lines.csv").share.sum() == pytest.approx(1)


def test_threads_processes_and_pickling(project):
    Path("main.py").write_text(PROCESSES)
    report, lines = same_as_python("main.py")
    assert float(lines["time.sleep(0.05)"]["time_s"]) >= 0.05
    assert "child processes is not seen" in report
    assert "Several threads" in report
    assert report.count("Every line") == 1


def test_numba_gets_the_real_bytecode(project):
    Path("main.py").write_text(NUMBA)
    _, lines = same_as_python("main.py")
    assert lines["return inner(n) * 2"]["calls"] == "1"


def test_tracebacks(project):
    Path("main.py").write_text(TRACEBACKS)
    assert "return 2 * x" in same_as_python("main.py")[1]


def test_a_module_in_a_package_and_one_that_hides_pythons(project):
    Path("pond").mkdir()
    Path("pond/__init__.py").write_text("import sys; print('package', sys.argv)")
    Path("subprocess.py").write_text("mine = True")
    Path("pond/__main__.py").write_text(
        "import sys, subprocess as s\nprint(sys.argv, sys.path[0], __spec__.name, s.mine)"
    )
    assert "mine = True" in same_as_python("-m", "pond", "-o", "1")[1]


@pytest.mark.parametrize("words", ["absent.py", "broken.py", "-m absent", "-m json.absent"])
def test_a_program_that_cannot_start_gets_pythons_message(project, words):
    Path("broken.py").write_text("print('never')\nif")
    same_as_python(*words.split(), reported=False)


def test_no_file_is_changed_or_left_and_a_broken_import_is_pythons(project):
    Path("main.py").write_text("import helper\nimport broken")
    Path("broken.py").write_text("if")
    before = {path: path.read_bytes() for path in project.iterdir()}
    run(*EXPLAIN, "-o", "out", "main.py")
    assert {p: p.read_bytes() for p in project.iterdir() if p.name != "out"} == before
    same_as_python("main.py")


def test_ctrl_c_ends_it_as_it_would_python_with_a_report(project):
    code = """
        print("started", flush=True)
        while True:
            total = 1 + 2
    """
    Path("main.py").write_text(dedent(code))
    command = [*EXPLAIN, "-o", "out", "main.py"]
    with subprocess.Popen(command, stdout=-1, stderr=-1, text=True) as process:
        process.stdout.readline()
        os.kill(process.pid, signal.SIGINT)
        error, _, report = process.communicate(timeout=50)[1].partition("\npeakbench: ")
    assert process.returncode == -signal.SIGINT
    assert "covers only what ran" in report
    assert (error.count("  File "), error.splitlines()[-1]) == (1, "KeyboardInterrupt")
    assert rows()['print("started", flush=True)']["calls"] == "1"


def test_an_installed_package_is_listed_only_if_it_is_named(project):
    Path("main.py").write_text("import tabulate")
    run(*EXPLAIN, "-o", "out", "main.py")
    assert len(rows()) == 1
    run(*EXPLAIN, "-o", "out", "--include", "tabulate", "main.py")
    assert any("tabulate" in row["file"] for row in rows().values())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "name a program"),
        (".", "not a file of Python source"),
        ("--include absent main.py", "no package named 'absent'"),
        ("-o . main.py", "was not written by `peakbench explain`"),
        ("-o main.py/out main.py", "not a folder"),
    ],
)
def test_a_mistake_is_named_before_the_program_runs(project, words, message):
    Path("main.py").write_text("print('ran')")
    Path("index.html").write_text("mine")
    done = run(*EXPLAIN, *words.split())
    assert (done.returncode, done.stdout, message in done.stderr) == (2, "", True)
