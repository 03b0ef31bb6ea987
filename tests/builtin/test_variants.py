"""Every variant, on every library that it runs on, at sizes that line up with nothing."""

import pytest
from built_ins import REGISTRY, opened

from peakbench.hardware.cpu import multiplies_bfloat16
from peakbench.hardware.cuda import visible_gpus
from peakbench.hardware.nvml import Sensors
from peakbench.measuring.trial import Problem, Trial
from peakbench.model.precision import PRECISIONS
from peakbench.model.series import Method
from peakbench.model.size import parse_size

TRANSFORM_SIZES = ["2", "17", "6x9", "5x4x7", "16b11", "3x6b2"]
SIZES = {
    **dict.fromkeys(("copy", "triad", "fma", "mma"), ("1", "7x331")),
    **dict.fromkeys(("fft", "ifft", "rfft", "irfft"), TRANSFORM_SIZES),
    **dict.fromkeys(("filter", "rfilter"), ("2", "17", "6x9", "5x4x6")),
    "gemm": ["1", "33", "65x130x37"],
    "diff_y": ["2x1", "37x1031", "9x4096"],
    "laplace": ["3x3", "37x1031", "900x5", "3x3x3", "19x67x131", "12x16x128"],
    "heat": ["3", "37x103", "9x7x13"],
    "convolve": ["1x1k1", "5x9k6", "301x257k31", "140x333k64"],
    "operation": ["8x12"],
    "launch": ["3x5"],
    "transfer": ["1001"],
    "memory": ["1", "5000001"],
}

# These take few sizes, and are held to many more in tests/kernels.
FFT_KERNELS = {("fft", "two-pass"), ("ifft", "two-pass"), ("filter", "fused"), ("rfilter", "fused")}


def combinations():
    for name, library in REGISTRY.libraries.items():
        marks = [pytest.mark.gpu] if library.device == "gpu" else []
        for workload in REGISTRY.workloads:
            for variant in REGISTRY.variants_of(workload, name):
                if library.immutable and variant.name in ("preallocated", "batch-last"):
                    continue
                label = f"{workload}-{name}-{variant.name}"
                yield pytest.param(workload, name, variant, id=label, marks=marks)


@pytest.mark.parametrize(("workload", "library", "variant"), list(combinations()))
def test_the_answer_is_right_before_and_after_timing(workload, library, variant):
    library, workload = opened(library), REGISTRY.workloads[workload]
    sensors = Sensors(visible_gpus()[0]) if library.device == "gpu" else None
    texts = ["240x400"] if (workload.name, variant.name) in FFT_KERNELS else SIZES[workload.name]
    sizes = [size for size in map(parse_size, texts) if workload.accepts(size)]
    cases = [
        (size, precision)
        for size in filter(variant.accepts, sizes)
        for precision in variant.precisions_on(type(library))
    ]
    assert cases
    # These compile or plan for seconds at every shape.
    slow = variant.name in ("compiled", "patient") or "jit" in library.offers
    for size, precision in cases[-1:] if slow else cases:
        library.reset()
        problem = Problem(workload, size, PRECISIONS[precision])
        if (library.name, precision) == ("torch", "bf16") and not multiplies_bfloat16():
            continue
        if library.name == "julia" and PRECISIONS[precision].is_complex:
            continue  # Seconds of compiling, and test_products.py has one.
        if (workload.name, precision) == ("mma", "fp8") and visible_gpus()[0].capability != "8.9":
            continue  # Most others emulate it, and refuse.
        outcome = Trial(problem, library, variant).run(Method(budget=1e-4), sensors)
        assert outcome.check.fault == "", f"{size} {precision}"
        assert outcome.timing["time_s"] > 0
        assert (outcome.reason, "ignores_input" in outcome.timing["flags"]) == ("", False)


@pytest.mark.gpu
@pytest.mark.xdist_group("alone")
@pytest.mark.parametrize("size", ["64", "2048"])
def test_jax_queues_its_calls_and_has_a_device_time(size):
    problem = Problem(REGISTRY.workloads["gemm"], parse_size(size), PRECISIONS["fp32"])
    trial = Trial(problem, opened("jax-cuda"), REGISTRY.variant("gemm", "jax-cuda", "allocating"))
    timing = trial.run(Method(budget=0.05), Sensors(visible_gpus()[0])).timing
    print({name: timing[name] for name in ("time_s", "device_s", "enqueue_s")})
    assert (timing["device_method"], timing["device_s"] > 0) == ("queue", True)


@pytest.mark.gpu
@pytest.mark.parametrize("library", ["cupy", "torch-cuda"])
def test_tf32_is_used_when_asked_for_and_only_then(library):
    variant, errors = REGISTRY.variant("gemm", library, "preallocated"), []
    for precision in ("tf32", "fp32"):
        problem = Problem(REGISTRY.workloads["gemm"], parse_size("512"), PRECISIONS[precision])
        trial = Trial(problem, opened(library), variant)
        errors.append(trial.run(Method(budget=1e-4), None).check.error)
    assert errors[0] > 1e-4
    assert errors[1] < 2e-6


@pytest.mark.gpu
@pytest.mark.parametrize(("name", "kept"), [("a-loop-256", True), ("c-unused-loop-256", False)])
def test_the_note_says_whether_the_compiler_kept_the_loop(name, kept):
    problem = Problem(REGISTRY.workloads["launch"], parse_size("2x3"), PRECISIONS["fp64"])
    trial = Trial(problem, opened("numba-cuda"), REGISTRY.variant("launch", "numba-cuda", name))
    assert ("has the loop" in trial.run(Method(budget=1e-4), None).note) == kept
