"""What is chosen and refused for GPUs that are known only by their attributes."""

from dataclasses import replace
from unittest.mock import MagicMock, Mock

import numpy as np
import pytest
from built_ins import REGISTRY

from peakbench import Task, Unsupported
from peakbench.hardware.cuda import Gpu
from peakbench.jobs.admission import refusal
from peakbench.jobs.placement import Placement
from peakbench.kernels import convolution, heat
from peakbench.model.precision import PRECISIONS
from peakbench.model.size import parse_size
from peakbench.settings.loading import load_settings, workflow_folder
from peakbench.workflow.matrix import expand

H100 = Gpu("any", "GPU-0", "0:0:0.0", "9.0", 132, 1980, 2619, 5120, 0, 2**36, False, 2)
REDUCED = "precisions=tf32,fp16,bf16,fp8"


@pytest.fixture
def cases_on(monkeypatch):
    def cases(capability, workload, *words):
        gpus = [replace(H100, capability=capability)]
        monkeypatch.setattr("peakbench.jobs.placement.visible_gpus", lambda: gpus)
        words = ["workloads=gemm", "sizes=64", *words]
        series = expand(load_settings(workflow_folder() / "config", [], words), REGISTRY)
        placed = (Placement(each, REGISTRY) for each in series if each.workload == workload)
        return [(placement, case) for placement in placed for case in placement.pending()]

    return cases


@pytest.mark.parametrize(
    ("capability", "run"),
    [
        ("7.5", {"fp16"}),
        ("8.6", {"tf32", "fp16", "bf16"}),
        ("10.0", {"tf32", "fp16", "bf16", "fp8"}),
    ],
)
def test_no_library_runs_a_precision_that_the_gpu_lacks(cases_on, capability, run):
    libraries = ("cupy", "torch-cuda", "jax-cuda")
    cases = cases_on(capability, "gemm", REDUCED, f"libraries={','.join(libraries)}")
    admitted = [case.blank.case for at, case in cases if not refusal(at, case, [], 2**40)]
    for library in libraries:
        assert {case.precision for case in admitted if case.library == library} == run


@pytest.mark.parametrize(
    ("capability", "asked", "measured"),
    [
        ("9.0", "precisions=fp32,fp64,complex64", set()),
        ("9.0", "precisions=fp8", {"fp16"}),
        ("7.0", REDUCED, set()),
        ("7.5", REDUCED, {"fp16"}),
        ("8.9", REDUCED, {"tf32", "fp16", "fp8"}),
        ("8.9", "precisions=bf16", {"fp16"}),
        ("10.0", REDUCED, set()),
        ("12.1", REDUCED, {"tf32", "fp16"}),
    ],
)
def test_the_tensor_peak_is_measured_where_it_tells(cases_on, capability, asked, measured):
    cases = cases_on(capability, "mma", asked, "libraries=cupy")
    assert {case.step.precision for _, case in cases} == measured


@pytest.mark.parametrize("capability", ["90", "100", "110"])
def test_an_emulated_fp8_loop_gives_no_rate(capability):
    out = Mock(device=Mock(compute_capability=capability))
    task = Task(REGISTRY.workloads["mma"], None, parse_size("8"), PRECISIONS["fp8"], (out,), out)
    with pytest.raises(Unsupported, match="emulates"):
        REGISTRY.variant("mma", "cupy", "registers").prepare(task)


@pytest.mark.parametrize(("kib", "tile"), [(48, 64), (64, 64), (99, 64), (163, 128), (227, 128)])
def test_the_tiles_of_a_large_kernel_fit_shared_memory(kib, tile):
    device = Mock(attributes={"MaxSharedMemoryPerBlockOptin": kib * 1024})
    assert convolution.tile_for(MagicMock(device=device, __len__=lambda _: 63)) == tile


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("kib", "order", "steps"),
    [(48, 2, 1), (48, 4, 1), (64, 2, 2), (99, 2, 4), (227, 2, 4), (227, 4, 2)],
)
def test_fused_steps_fit_shared_memory(monkeypatch, kib, order, steps, dtype):
    monkeypatch.setattr(heat, "_attributes", lambda _: {"MaxSharedMemoryPerBlockOptin": kib * 1024})
    stencil = heat.Stencil((20, 20, 20), np.dtype(dtype), order, "zero", 0)
    assert stencil.most_steps() == steps
    assert stencil.shared_bytes(steps) <= kib * 1024
