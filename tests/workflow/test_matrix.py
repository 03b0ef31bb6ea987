import re
from itertools import pairwise

import pytest

from peakbench.errors import UserError
from peakbench.model.registry import Registry
from peakbench.settings.loading import load_settings, studies, workflow_folder
from peakbench.workflow.matrix import expand

CONFIG = workflow_folder() / "config"


def cases(*words):
    series = expand(load_settings(CONFIG, [], words), Registry())
    return [(each, step) for each in series for step in each.steps]


def test_the_default_run_never_skips_the_sizes_it_promises():
    firm = {(s.workload, s.library, step.size) for s, step in cases() if not step.large}
    promised = {
        "fft": ("200x200", "1000x1000", "4000x4000", "512b4096"),
        "gemm": ("256", "1000", "2048"),
        "diff_y": ("256x65536",),
    }
    assert {(w, lib, n) for w in promised for n in promised[w] for lib in ("numpy", "cupy")} <= firm


def test_one_question_brings_its_ceilings_once_and_nothing_else():
    found = cases("workloads=fft", "sizes=8x8", "precisions=fp32", "repeats=2", "gpu=none")
    assert {(s.workload, step.size, s.repeat) for s, step in found} == {
        *((ceiling, "auto", 1) for ceiling in ("copy", "fma")),
        *(("fft", "8x8", repeat) for repeat in (1, 2)),
    }
    assert {step.precision for _, step in found} == {"fp32"}


def test_machines_devices_and_threads_multiply_only_what_they_bear_on():
    found = cases("workloads=fft", "sizes=8x8", "machines=a,b", "gpu=0,1", "threads=1,all")
    assert {(s.library, s.gpu, s.threads) for s, _ in found if s.workload == "fft"} == {
        ("numpy", None, None),
        *((library, None, threads) for library in ("scipy", "pyfftw") for threads in (1, None)),
        *(("cupy", gpu, 1) for gpu in (0, 1)),
    }
    assert {s.machine for s, _ in found} == {"a", "b"}


def test_a_named_size_is_never_skipped_as_large():
    assert not any(step.large for _, step in cases("workloads=gemm", "sizes=8192"))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("workloads=gem", "Did you mean 'gemm'"),
        ("libraries=cuppy", "Did you mean 'cupy'"),
        ("variants=tunde", "Did you mean 'tuned'"),
        ("workloads=gemm libraries=scipy", "matches nothing"),
        ("workloads=gemm sizes=8,8x8", "the size '8x8' matches nothing"),
        ("workloads=gemm,fft sizes=8x8", "the workload 'gemm' matches nothing"),
        ("workloads=fft precisions=fp32,tf32", "the precision 'tf32' matches nothing"),
        ("libraries=cupy gpu=none", "gpu=none"),
        ("workloads=gemm libraries=numpy,scipy", "gemm does not run on scipy. It runs on cupy"),
        ("libraries=numpy precisions=fp16", "numpy has no precision fp16; it has fp32, fp64"),
        ("workloads=fft libraries=pyfftw variants=batch-last", "pyfftw has no variant batch-last"),
        ("workloads=fft variants=batch-last sizes=8x8", "batch-last of fft does not take the size"),
        ("workloads=gemm sizes=8x8", "gemm takes the sizes N or MxNxK.*, and not 8x8"),
        ("workloads=gemm libraries=numpy precisions=bf16", "no precision bf16.*runs on cupy"),
        ("workloads=fft,laplace precisions=fp32,complex128", "laplace has no complex128"),
        ("study=stencil precisions=complex64", "has no complex64"),
        ("parts=[{workloads: fft},{workloads: copy,precisions: complex64}]", "copy has no comp"),
        (f"repeats=100 sizes={','.join(f'{n}x9' for n in range(9, 9000))}", "over 100000 cases"),
    ],
    ids=lambda value: value[:30],
)
def test_a_selection_that_cannot_be_met_is_an_error(words, message):
    with pytest.raises(UserError, match=message):
        cases(*re.split(r" (?=\w+=)", words))


@pytest.mark.parametrize("study", sorted(studies(CONFIG).keys() - {"acceptance", "card"}))
def test_every_study_has_a_part_for_each_device(study):
    found = cases(f"study={study}")
    assert {s.gpu for s, step in found if step.size != "auto"} == {None, 0}


def test_the_gemm_study_places_a_crossover_within_a_factor_of_one_and_a_half():
    found = cases("study=gemm")
    sizes = sorted({int(t.size) for s, t in found if s.library == "cupy" and t.size.isdigit()})
    assert (sizes[0], sizes[-1]) == (16, 10_000)
    assert max(larger / smaller for smaller, larger in pairwise(sizes)) <= 1.5


def test_a_complex_precision_goes_to_transforms_and_products_alone():
    assert cases("workloads=fft,rfft", "precisions=complex64") == cases(
        "workloads=fft,rfft", "precisions=fp32"
    )
    found = {s.workload: step.precision for s, step in cases("precisions=complex128")}
    named = ("fft", "ifft", "rfft", "irfft", "copy", "triad", "fma")
    assert found == dict.fromkeys(named, "fp64") | {"gemm": "complex128"}


@pytest.mark.parametrize("word", ["precisions=fp4", "precisions=int8", "libraries=tvm"])
def test_what_is_not_supported_is_not_taken_for_a_slip(word):
    with pytest.raises(UserError, match="Known: ") as caught:
        cases(word)
    assert "Did you mean" not in str(caught.value)


def test_only_ceilings_that_nobody_names_are_implied():
    expect = "{workload: fma, library: numba, precision: fp32, size: auto, tflops: 1}"
    words = ("workloads=gemm", "sizes=8", "gpu=none", "precisions=fp32")
    assert {s.workload for s, step in cases(*words) if step.implied} == {"copy", "fma"}
    expected = cases(*words, f"machines={{a: {{expect: {expect}}}}}")
    assert {s.workload for s, step in expected if step.implied} == {"copy"}
    asked = cases("workloads=copy", "sizes=auto", "gpu=none")
    assert {s.workload for s, step in asked if step.implied} == {"fma"}


@pytest.mark.parametrize(
    ("typed", "seconds"), [("30s", 30), ("10m", 600), ("2h", 7200), ("1.5", 1.5), ("none", 0)]
)
def test_sustain_takes_a_length_of_time(typed, seconds):
    assert {series.method.sustain for series, _ in cases(f"sustain={typed}")} == {seconds}


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("sustain=true", "such as 30s, 10m or 2h"),
        ("sustain=-1m", "such as 30s"),
        ("sustain=10ms", "such as 30s"),
        ("sustain=169h", "a week"),
        ("sustain=1m cache=cold", "cannot have cache=cold"),
        ("sustain=1m workloads=gemm sizes=crossover", "cannot have sizes=crossover"),
    ],
)
def test_a_load_that_cannot_be_run_as_asked_is_refused(words, said):
    with pytest.raises(UserError, match=said):
        cases(*words.split())


def test_acceptance_loads_every_gpu_for_little_more_than_a_minute():
    loaded = [(series, step) for series, step in cases("study=acceptance") if not step.implied]
    assert {series.workload for series, _ in loaded} == {"fma", "gemm", "memory", "transfer"}
    assert {series.name.split(".")[2] for series, _ in loaded} == {"gpu-all"}
    assert sum(series.method.sustain for series, _ in loaded) == 70
