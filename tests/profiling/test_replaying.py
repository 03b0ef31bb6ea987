"""A job's last step, in real processes, on a library whose launches go to the fake CUPTI."""

import os
import re
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from stored_runs import GPU, record

from peakbench.cli import main
from peakbench.hardware.cuda import Gpu
from peakbench.jobs.placement import Placement, missing_reason
from peakbench.jobs.replaying import add_gpu_evidence
from peakbench.jobs.supervisor import Supervisor
from peakbench.model.evidence import Counters
from peakbench.model.registry import Registry
from peakbench.model.series import Method, Series, Step
from peakbench.storage.receipts import Order
from peakbench.storage.records import read_latest, read_record_file, record_files
from peakbench.workers.driver import WorkerProcess
from peakbench.workers.messages import CaseName, Open, Opened, Trace, Traced
from peakbench.workers.nsight_compute import kernels_by_case
from peakbench.workers.replay import COMMAND

PLUGIN = """
import contextlib, ctypes, os, sys, types
from peakbench import Library, variant

def launch(name, blocks):
    if table := os.environ.get("FAKE_TABLE"):
        if Card.counting:
            line = f'"0","{name}(int)","(8, 4, 1)","({blocks}, 2, 3)","1,600","n/a"'
            print(line, file=open(table, "a"))
    else:
        Card.cupti.fake_kernel(name.encode(), 1000, 3000, blocks, 8)

@contextlib.contextmanager
def profile():
    Card.counting = True
    yield
    Card.counting = False

def marker(name, grid):
    print(f'"0","{name}","(1, 1, 1)","({grid[0]}, 1, 1)"', file=open(os.environ["FAKE_TABLE"], "a"))

class Card(Library):
    name, device, counting = "card", "gpu", False

    def __init__(self, threads):
        print("opened", file=open("processes", "a"))
        Card.cupti = ctypes.CDLL("./fake_cupti.so")
        sys.modules["peakbench.profiling.cupti"].load_cupti = lambda: Card.cupti
        kernel = lambda source, name: lambda grid, *_: marker(name, grid)
        ranges = lambda *_, **__: contextlib.nullcontext()
        sys.modules["cupy"] = types.SimpleNamespace(RawKernel=kernel)
        sys.modules["cupyx.profiler"] = types.SimpleNamespace(profile=profile, time_range=ranges)

def way(name, action):
    return variant("copy", name, library="card")(lambda task: lambda: (action(), task.out)[1])

ways = [
    way("a", lambda: launch("first", 5)),
    way("b-raises", lambda: 1 / 0),
    way("c", lambda: (launch("second", 6), launch("third", 7))),
    way("d-crashes", lambda: ctypes.string_at(8)),
    way("e", lambda: launch("fourth", 8)),
]
"""
HEADER = (
    '==PROF== Connected to process 7\n"ID","Kernel Name","Block Size","Grid Size",'
    '"dram__bytes.sum","sm__warps_active.avg.pct_of_peak_sustained_active"\n"","","","","byte","%"\n'
)
COUNTING = f"""
table = Path(sys.argv[sys.argv.index("--log-file") + 1])
table.write_text({HEADER!r})
assert "--clock-control none --cache-control none" in " ".join(sys.argv)
program = sys.argv[sys.argv.index("--metrics") + 2 :]
os.execve(program[0], program, os.environ | {{"FAKE_TABLE": str(table)}})
"""


@pytest.fixture
def job(folder, fake_cupti_file, monkeypatch):
    """Gives the stored results by variant. The timing that comes first is only pretended."""
    Path("card.py").write_text(PLUGIN)
    Path("fake_cupti.so").symlink_to(fake_cupti_file)
    gpu = Gpu(**{name: GPU[name] for name in Gpu.__dataclass_fields__ if name in GPU})
    timed = {"status": "ok", "timing": record().result.timing}
    monkeypatch.setattr("peakbench.jobs.placement.visible_gpus", lambda: [gpu])
    monkeypatch.setattr(Supervisor, "_attempt", lambda _, p, *__, **___: replace(p.blank, **timed))
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setenv("CUDA_HOME", str(folder))

    def run(*variants, ncu=None, **method):
        if ncu:
            Path("ncu").write_text(
                f"#!{sys.executable}\nimport os, sys\nfrom pathlib import Path\n{ncu}"
            )
            Path("ncu").chmod(0o755)
        steps = tuple(Step(name, "fp32", "100") for name in variants)
        series = Series("r", "m", "copy", "card", 0, None, 1, steps, Method(**method), ("card.py",))
        placement = Placement(series, Registry(series.plugins))
        with Path("log").open("ab") as log:
            supervisor = Supervisor(Order(series, False, ""), placement, log, id)
            supervisor.measure()
            add_gpu_evidence([supervisor], log)
        run.notices, files = supervisor.receipt().notices, record_files(Path("results/r"))
        results = [each.result for each in read_latest(files)[0].values()]
        assert len(results) == sum(len(read_record_file(path)) for path in files)
        assert all(each.status == "ok" for each in results)
        return {each.case.variant: each.evidence for each in results}

    return run


def test_an_error_costs_one_trace_and_a_crash_ends_the_tracing_but_no_result(job):
    found = job("a", "b-raises", "c", "d-crashes", "e")
    assert [each.name for each in found["c"].activities] == ["second", "third"]
    assert "ZeroDivisionError" in found["b-raises"].missing[0]
    (notice,) = job.notices
    assert "while tracing copy 100 by card d-crashes, the process died of SIGSEGV" in notice
    assert found["d-crashes"].missing == found["e"].missing == (notice,)
    assert Path("processes").read_text().count("opened") == 1


def test_counters_join_stored_traces_once_they_can_be_read(job):
    assert job("a", "c", evidence=False) == {"a": None, "c": None}
    denied = "print('==ERROR== ERR_NVGPUCTRPERM - no permission')"
    broken = "print('==ERROR== Failed to initialize the profiler: LibraryNotLoaded'); sys.exit(9)"
    for ncu, words in {None: "not installed", denied: "AdminUsers=0", broken: "NotLoaded"}.items():
        (sentence,) = job("a", "c", ncu=ncu, profile=True)["a"].missing
        assert words in sentence
        assert job.notices == [sentence]
    found = job("a", "c", ncu=COUNTING, profile=True)
    assert [each.counters for each in found["c"].activities] == [Counters(1600.0)] * 2
    assert not found["a"].missing
    assert job("a", "c", ncu="1 / 0", profile=True) == found
    assert Path("processes").read_text().count("opened") == 2


def test_a_program_gets_no_counters_and_is_told_why(job, monkeypatch):
    monkeypatch.setattr("peakbench.jobs.replaying.ProgramLibrary", object)
    (sentence,) = job("a", ncu=COUNTING, profile=True)["a"].missing
    assert "run in another program" in sentence


def test_the_more_scattered_of_a_kernels_loads_and_stores_is_kept():
    metric = "l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op"
    table = (
        f'"ID","Kernel Name","Block Size","Grid Size","{metric}_ld.ratio","{metric}_st.ratio"\n'
        '"0","peakbench_next_case","(1, 1, 1)","(1, 1, 1)","0","0"\n'
        '"1","k","(8, 1, 1)","(2, 1, 1)","4","31.91"\n'
    )
    assert kernels_by_case(table)[1][0].counters == Counters(sectors=31.91)


def test_a_table_cut_short_or_without_a_marker_gives_no_counters():
    assert kernels_by_case(HEADER + '"0","k","(1, 1, 1)","(2, 1, 1)","5","5"\n"1","k') == {}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("numpy fft call fp32 8", "no GPU library 'numpy'"),
        ("cupy fft fast fp32 8", "no variant 'fast'.*planned"),
        ("cupy fft call fp32 8 --parameters=axis=0", "no parameter 'axis'"),
        ("cupy fft call fp32 8 --parameters=inputs=a.npy@0", "needs --input"),
    ],
)
def test_replay_names_what_it_does_not_know(words, message, capsys):
    with pytest.raises(SystemExit) as ended:
        main(["replay", *words.split()])
    assert re.search(message, f"{ended.value} {capsys.readouterr().err}")


@pytest.mark.gpu
@pytest.mark.parametrize(
    "words",
    [
        "cupy fft planned fp32 1000x1000",
        "torch-cuda gemm preallocated fp32 1000",
        "jax-cuda fft call fp32 1000x1000",
        "numba-cuda launch b-closed-form-each fp64 100x1000",
        "cufftw rfft planned fp32 512b64",
    ],
)
def test_every_library_shows_its_kernels(words, tmp_path):
    library, *case = words.split()
    if reason := missing_reason(Registry().libraries[library]):
        pytest.skip(reason)
    with (
        (tmp_path / "log").open("wb") as log,
        closing(WorkerProcess(dict(os.environ), log, COMMAND)) as process,
    ):
        series = Series("r", "m", case[0], library, 0, None, 1, (), Method())
        assert process.ask(Open(series, 1), 60) == Opened(1)
        answer = process.ask(Trace(CaseName(*case)), 60)
    assert isinstance(answer, Traced), answer
    kernels = [each for each in answer.activities if each.kind == "kernel"]
    assert 0 < len(kernels) < 10
    assert all(1e-7 < each.duration_s < 0.01 and each.name[:2] != "_Z" for each in kernels)
    assert (kernels[0].block == (1, 1, 1)) == (library == "numba-cuda")
