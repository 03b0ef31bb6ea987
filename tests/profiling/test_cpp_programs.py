"""The C++ header: on the CPU, on a stand-in for CUDA and CUPTI, and on a GPU."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from built_ins import REGISTRY
from manual import examples

from peakbench import ProgramLibrary, Unsupported, variant
from peakbench.measuring.trial import Problem, Trial
from peakbench.model.precision import PRECISIONS
from peakbench.model.program import ProgramError
from peakbench.model.series import Method
from peakbench.model.size import parse_size
from peakbench.profiling.program_trace import ProgramTracer

ROOT = Path(__file__).parents[2]
ON_CPU = """
PEAKBENCH_VARIANT(once, task) {
    std::memcpy(task.out.memory.get(), task.inputs[0].memory.get(), task.out.bytes());
    return [] { std::puts("ok 1"); };
}
PEAKBENCH_VARIANT(fails, task) { return [] { throw std::runtime_error("no\\ngood"); }; }
PEAKBENCH_VARIANT(greedy, task) { throw std::bad_alloc(); }
"""
ON_STAND_IN = """
#include <peakbench.hpp>
PEAKBENCH_VARIANT(slow, task) {
    return [=] {
        queued.push_back([=] {
            usleep(1000);
            std::copy_n(task.inputs[0].data<float>(), task.out.size, task.out.data<float>());
        });
        using Cupti = peakbench::detail::Cupti;
        if (Cupti::attached) {
            Cupti::ask("fake_kernel", "_Z4mineIfEvPT_", 100, 400, 7, 32);
            Cupti::ask("fake_copies", 500, 64);
        }
    };
}
PEAKBENCH_VARIANT(unlaunched, task) { return [] { last_error = cudaErrorInvalidConfiguration; }; }
"""


def include_option():
    folder = subprocess.check_output([sys.executable, "-m", "peakbench.include"], text=True)
    return f"-I{folder.strip()}"


def built(folder, source, *options):
    if not shutil.which("g++") and not os.environ.get("CI"):
        pytest.skip("needs g++")
    command = ["g++", "-std=c++17", "-Wall", "-Wextra", "-Werror", include_option(), *options]
    subprocess.run([*command, "-xc++", "-", "-o", folder / "p"], input=source.encode(), check=True)
    return folder / "p"


@pytest.fixture(scope="module")
def on_cpu(tmp_path_factory):
    [manual] = examples("extending.md", "cpp")
    return built(tmp_path_factory.mktemp("cpu"), manual + ON_CPU, "-fopenmp")


@pytest.fixture(scope="module")
def on_stand_in(tmp_path_factory):
    runtime = f"-I{Path(__file__).with_name('fake_cuda')}"
    return built(tmp_path_factory.mktemp("gpu"), ON_STAND_IN, "-DPEAKBENCH_CUDA", runtime)


@pytest.fixture
def gpu(monkeypatch):
    gpu = SimpleNamespace(pci_id="0000:0a:00.0")
    monkeypatch.setattr("peakbench.model.program_library.visible_gpus", lambda: [gpu])
    return gpu


def opened(program, device="cpu"):
    return type("Mine", (ProgramLibrary,), {"name": "p", "command": [program], "device": device})(2)


def outcome(library, name, size="5x7", precision="fp32", sensors=None, cache="warm"):
    library.reset()
    found = variant("copy", name, library="p")(lambda task: library.prepare(task, name))
    problem = Problem(REGISTRY.workloads["copy"], parse_size(size), PRECISIONS[precision])
    return Trial(problem, library, found).run(Method(cache, budget=1e-3), sensors)


def test_the_manuals_function_is_checked_and_timed(on_cpu):
    library = opened(on_cpu)
    found = outcome(library, "loop", "513x515")  # More than one piece of the header's buffer.
    assert (found.check.fault, found.reason, library.granted_threads()) == ("", "", 2)
    assert found.timing["time_s"] > 0


def test_each_fault_of_a_function_is_named_and_the_program_goes_on(on_cpu):
    library = opened(on_cpu)
    for arguments, error, words in [
        (["fails"], ProgramError, "no good"),
        (["greedy"], MemoryError, "allocation"),
        (["absent"], ProgramError, r"no PEAKBENCH_VARIANT\(absent"),
        (["loop", "5x7", "fp64"], Unsupported, "does not take float64"),
    ]:
        with pytest.raises(error, match=words):
            outcome(library, *arguments)
    assert "not written" in outcome(library, "once").check.fault


def test_a_program_runs_only_on_the_device_that_its_rows_name(on_cpu, on_stand_in, gpu):
    with pytest.raises(ProgramError, match="built for the CPU"):
        opened(on_cpu, "gpu")
    with pytest.raises(ProgramError, match='needs device = "gpu"'):
        outcome(opened(on_stand_in), "slow")
    gpu.pci_id = "0000:0b:00.0"
    with pytest.raises(ProgramError, match=r"runs on the GPU at '0000:0A:00\.0'"):
        opened(on_stand_in, "gpu")


def test_a_gpus_work_is_inside_the_clock_and_has_its_sensors(on_stand_in, gpu):
    library = opened(on_stand_in, "gpu")
    sensors = Mock(readings=lambda: {"power_w": 70}, throttle_reasons=set, processes=lambda: 1)
    found = outcome(library, "slow", sensors=sensors)
    assert (found.check.fault, found.reason, found.timing["power_w"]) == ("", "", 70)
    assert found.timing["time_s"] >= 1e-3
    assert (found.timing["device_s"], found.timing["roundtrip_s"]) == (None, None)
    with pytest.raises(ProgramError, match="invalid configuration"):
        outcome(library, "unlaunched")
    with pytest.raises(Unsupported, match="cache=warm"):
        outcome(library, "slow", cache="cold")


def test_a_programs_kernels_are_traced_in_one_case_after_another(on_stand_in, gpu, cupti):
    library = opened(on_stand_in, "gpu")
    tracer = ProgramTracer(library.program)
    for _ in range(2):
        outcome(library, "slow")
        kernel, *copies = tracer.trace(tuple, tuple)
        assert (kernel.name, kernel.grid, kernel.duration_s) == ("mine<float>", (7, 2, 3), 3e-7)
        assert [each.kind for each in copies] == ["upload", "download", "copy", "fill"]


@pytest.mark.gpu
def test_the_example_calls_cufft(folder):
    from cuda.pathfinder import find_nvidia_header_directory, load_nvidia_dynamic_lib

    from peakbench.model.registry import Registry
    from peakbench.workers.messages import CaseName
    from peakbench.workers.replay import Replay

    if not shutil.which("nvcc"):
        pytest.skip("needs nvcc")
    for name in ("cufft.cu", "cufft_plugin.py"):
        shutil.copy(ROOT / "examples" / name, folder)
    cufft = Path(load_nvidia_dynamic_lib("cufft").abs_path)  # It may have come with CuPy.
    linking = [f"-L{cufft.parent}", f"-l:{cufft.name}", f"-Xlinker=-rpath={cufft.parent}"]
    headers = [include_option(), f"-I{find_nvidia_header_directory('cufft')}"]
    subprocess.run(["nvcc", *headers, "cufft.cu", *linking, "-o", "cufft"], check=True)

    registry = Registry(["cufft_plugin.py"])
    replay = Replay(registry, "cuda-cpp", 1, "warm")
    problem = Problem(registry.workloads["fft"], parse_size("200x300"), PRECISIONS["fp32"])
    trial = Trial(problem, replay.library, registry.variant("fft", "cuda-cpp", "planned"))
    assert trial.run(Method(budget=1e-3), None).check.fault == ""
    call, before = replay.prepared(CaseName("fft", "planned", "fp32", "200x300"))
    launches = ProgramTracer(replay.library.program).trace(call, replay.wait, before)
    assert launches
    assert all("fft" in each.name for each in launches)
