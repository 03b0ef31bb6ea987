import fcntl
import importlib.util
import signal
import tempfile
from dataclasses import replace
from pathlib import Path

import pyfftw  # noqa: F401 (before MKL, whose FFTW interface would replace FFTW in this process)
import pytest
from hypothesis import settings
from stored_runs import write_run

from peakbench.analysis.overview import analyse
from peakbench.analysis.table import load_results
from peakbench.hardware.cuda import DriverError, visible_gpus
from peakbench.jobs.placement import Placement
from peakbench.jobs.supervisor import Supervisor
from peakbench.model.registry import Registry
from peakbench.model.series import Method, Series, Step
from peakbench.storage.receipts import Order

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("quick")
# A suite that a shell starts in the background would ignore Ctrl-C, as would its commands.
signal.signal(signal.SIGINT, signal.default_int_handler)
_READ_THE_GPUS_CLOCKS = {"explaining", "hardware", "pairing", "profiling", "racing", "timing"}


def _has_gpu():
    try:
        return bool(visible_gpus()) and importlib.util.find_spec("cupy") is not None
    except DriverError:
        return False


@pytest.hookimpl(tryfirst=True)  # Before xdist reads the groups.
def pytest_collection_modifyitems(items):
    has_gpu = _has_gpu()
    for item in (each for each in items if each.get_closest_marker("gpu")):
        if not has_gpu:
            item.add_marker(pytest.mark.skip(reason="needs a CUDA device and CuPy"))
        elif item.path.parent.name in _READ_THE_GPUS_CLOCKS:
            item.add_marker(pytest.mark.xdist_group("alone"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """With several workers, a test that reads the GPU's clocks waits until it has the card."""
    if not item.get_closest_marker("gpu"):
        return (yield)
    with open(__file__) as lock:
        fcntl.flock(
            lock, fcntl.LOCK_EX if item.get_closest_marker("xdist_group") else fcntl.LOCK_SH
        )
        try:
            return (yield)
        finally:
            fcntl.flock(lock, fcntl.LOCK_UN)  # A forked child may still hold the file.


@pytest.fixture(scope="session", autouse=True)
def user_cache(tmp_path_factory):
    """Not the user's own, and one for all tests, since preparing the charts takes seconds."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def resting_pools():
    """OpenBLAS's threads would spin for a tenth of a second in every process that a test starts."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENBLAS_THREAD_TIMEOUT", "10")
        yield


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working folder, with a lock of its own so that tests need not queue."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("peakbench.storage.kept_peaks.user_cache", lambda: tmp_path / "cache")
    monkeypatch.setattr(tempfile, "tempdir", None)
    return tmp_path


@pytest.fixture
def supervise(folder, request):
    """Runs a series in real workers, with the test module's PLUGIN."""
    Path("faults.py").write_text(request.module.PLUGIN)

    def run(*steps, library="numpy", workload="copy", retry=False, **changes):
        method = Method(budget=0.001, timeout=changes.pop("timeout", 60))
        steps = tuple(Step(s, "fp32", "100") if isinstance(s, str) else s for s in steps)
        gpu = 0 if library == "cupy" else None
        series = Series("r", "m", workload, library, gpu, None, 1, steps, method, ("faults.py",))
        series, results = replace(series, **changes), []
        placement = Placement(series, Registry(series.plugins))
        with Path("log").open("ab") as log:
            run.receipt = Supervisor(Order(series, retry, ""), placement, log, results.append).run()
        return results

    return run


@pytest.fixture
def analysed(tmp_path):
    def of(records, **selection):
        return analyse(load_results([write_run(tmp_path / "trial", records, **selection)]))

    return of


@pytest.fixture
def found(analysed):
    """The findings of one kind."""
    return lambda kind, records: [each for each in analysed(records).findings if each.kind == kind]
