"""The code that the page offers, run as a reader would paste it."""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock, create_autospec

import numpy as np
import pytest
import scipy.fft
import scipy.signal
from built_ins import REGISTRY, opened
from stored_runs import record

import peakbench
from peakbench import Task, kernels
from peakbench.analysis.rows import fold
from peakbench.model.precision import PRECISIONS
from peakbench.model.registry import Registry
from peakbench.model.size import parse_size
from peakbench.model.work import work_of
from peakbench.views.plain_code import plain_code, script

# Workloads, sizes with any parameters, and for each library the variants that have plain code.
OFFERED = [
    (
        "fft ifft rfft irfft",
        "6x10 9b5",
        "numpy:call scipy:call mkl:call torch:call pyfftw:planned "
        "cupy:call,planned torch-cuda:call",
    ),
    ("fft irfft", "4x6x8,axes=0 6x8b3,norm=ortho", "numpy:call scipy:call mkl:call cupy:call"),
    ("fft rfft", "16b5", "cupy:looped,pageable,pinned"),
    ("gemm", "9 5x7x3b2", "numpy:allocating,preallocated torch:preallocated"),
    ("gemm", "9 5x7x3b2", "cupy:allocating,preallocated torch-cuda:allocating,preallocated"),
    (
        "convolve",
        "20x30k3x5 50k7",
        "scipy:fftconvolve,kept-spectrum cupy:fftconvolve,kept-spectrum",
    ),
    ("convolve", "20x30k3x5", "numba:direct"),
    ("diff_y", "37x1031", "numpy:slices,out torch:slices cupy:slices,out,tuned numba:parallel"),
    ("laplace", "37x1031 9x11x131", "numpy:slices torch:slices cupy:slices,tuned numba:parallel"),
    ("heat", "30 9x11,steps=3 5x6x7", "numpy:roll,slices cupy:roll,slices"),
    ("heat", "9x11,boundary=periodic", "numpy:roll cupy:roll"),
    ("heat", "9x11,steps=3", "torch:roll,slices torch-cuda:roll,slices"),
    ("diff_y laplace", "9x11", "torch-cuda:slices"),
    ("diff_y", "9x11", "torch:out torch-cuda:out"),
    (
        "filter rfilter",
        "6x9 10",
        "numpy:call scipy:call mkl:call torch:call cupy:call,planned torch-cuda:call",
    ),
    ("fft ifft", "240x400", "cupy:two-pass"),
    ("filter rfilter", "240x400", "cupy:fused"),
    ("gemm", "5x7x3b2", "cupy:split"),
    ("convolve", "20x30k31", "cupy:fused-tiles"),
    ("heat", "9x11,steps=3 9x11,order=4 9x11,boundary=periodic", "cupy:each-step,fused-steps"),
]
TUNED = {"two-pass", "fused", "split", "fused-tiles", "each-step", "fused-steps"}
INPUTS = {"gemm": ("a", "b"), "convolve": ("image", "kernel"), "filter": "xh", "rfilter": "xh"}


def cases(*libraries):
    return [
        (workload, size, library, variant)
        for workloads, sizes, offers in OFFERED
        for workload in workloads.split()
        for size in sizes.split()
        for library, _, variants in (offer.partition(":") for offer in offers.split())
        for variant in variants.split(",")
        if library in libraries
    ]


def row_of(workload, size, library, variant, precision="fp32", **more):
    size, _, parameters = size.partition(",")
    names = {"workload": workload, "library": library, "variant": variant, "precision": precision}
    return fold([record(**names, size=size, parameters=parameters, threads=1, **more)])


def pasted(code):
    assert ("peakbench" in code) == ("kernels." in code)
    exec(code, names := {})
    return names


def assert_right(row, to_host=np.asarray):
    """Against the workload's own reference, after a second call."""
    names, workload = pasted(plain_code(row)), REGISTRY.workloads[row.workload]
    name, _, value = row.parameters.partition("=")
    if name:
        value = workload.parameters[name].value_of(value)
        workload = workload.with_parameters(**{name: value})
    arrays = INPUTS.get(row.workload, "x" if "fft" in row.workload else "b")
    inputs, answer = tuple(to_host(names[name]) for name in arrays), to_host(names["run"]())
    precision = PRECISIONS[row.precision]
    specs = (*workload.inputs(row.extent, precision), workload.output(row.extent, precision))
    assert [(each.shape, each.dtype.name) for each in (*inputs, answer)] == list(specs)
    right = workload.whole_reference(row.extent, inputs)
    right = workload.reference(row.extent, inputs) if right is None else right
    right = right(slice(0, len(answer))) if callable(right) else right
    assert np.linalg.norm(answer - right) <= precision.tolerance * np.linalg.norm(right)


@pytest.mark.parametrize(
    "case", cases("numpy", "scipy", "mkl", "torch", "pyfftw", "numba"), ids=str
)
def test_cpu_code_gives_the_right_answer(case):
    opened(case[2])
    for precision in ("fp32",) if case[2] == "numba" else ("fp32", "fp64"):
        assert_right(row_of(*case, precision))


@pytest.mark.gpu
@pytest.mark.parametrize("case", cases("cupy", "torch-cuda"), ids=str)
def test_gpu_code_gives_the_right_answer(case, capsys):
    library = opened(case[2])
    if case[3] == "split" and library.xp.cuda.Device().compute_capability != "90":
        pytest.skip("needs a Hopper GPU")
    for precision in ("fp32",) if case[3] in ("split", "fused-tiles") else ("fp32", "fp64"):
        library.use_precision(PRECISIONS[precision])  # An earlier test may have left tf32 on.
        row = row_of(*case, precision, device="gpu")
        assert_right(row, lambda a: a if isinstance(a, np.ndarray) else library.to_host(a))
    if case[:2] == ("gemm", "9") or case[3] == "fused-tiles":
        pasted(script([row]))
        assert "s a call" in capsys.readouterr().out


class OnDevice(np.ndarray):
    def set(self, host):
        self[...] = host

    def get(self, out):
        out[...] = self
        return out


@pytest.fixture
def launches(monkeypatch):
    """Puts NumPy in CuPy's place. A raw kernel is not run, but its launch is listed."""

    def get_fft_plan(array, shape, axes, kind):
        def fft(source, target, direction):
            assert source is array
            name = {"R2C": "rfftn", "C2R": "irfftn"}.get(kind, "ifftn" if direction > 0 else "fftn")
            norm = "forward" if direction > 0 else "backward"
            target[...] = getattr(np.fft, name)(source, shape, axes, norm)

        return SimpleNamespace(fft=fft)

    seen, cupy = [], SimpleNamespace(**vars(np))
    cupy.empty = lambda *spec: np.empty(*spec).view(OnDevice)
    cupy.cuda = SimpleNamespace(cufft=SimpleNamespace(CUFFT_FORWARD=-1, CUFFT_INVERSE=1))
    cupy.RawKernel = lambda *made, options: lambda *launch: seen.append((*made, options, *launch))
    fft = SimpleNamespace(get_fft_plan=get_fft_plan, next_fast_len=scipy.fft.next_fast_len)
    cupyx = SimpleNamespace(empty_pinned=np.empty, scipy=SimpleNamespace(fft=fft))
    modules = {
        "cupyx.scipy": cupyx.scipy,
        "cupyx.scipy.fft": fft,
        "cupyx.scipy.signal": scipy.signal,
    }
    for name, module in (modules | {"cupy": cupy, "cupy.cuda": cupy.cuda, "cupyx": cupyx}).items():
        monkeypatch.setitem(sys.modules, name, module)
    return seen


@pytest.mark.parametrize(
    "case", [c for c in cases("cupy") if not {"tuned", *TUNED} & {*c}], ids=str
)
def test_cupy_code_gives_the_right_answer_on_a_stand_in(case, launches):
    assert_right(row_of(*case, device="gpu"))


@pytest.mark.parametrize("case", [each for each in cases("cupy") if each[3] in TUNED], ids=str)
def test_a_tuned_kernel_is_called_as_its_signature_allows(case, launches, monkeypatch):
    monkeypatch.setattr(peakbench, "kernels", stand_in := create_autospec(kernels))
    assert isinstance(pasted(plain_code(row_of(*case, device="gpu")))["answer"], Mock)
    assert stand_in.method_calls


def test_all_the_code_that_is_offered_for_a_gpu_is_run_by_a_test():
    sizes = {"gemm": "9", "convolve": "9x9k3"}
    offered = {
        (workload, library, variant.name)
        for library, kind in REGISTRY.libraries.items()
        for workload in REGISTRY.workloads
        for variant in REGISTRY.variants_of(workload, library)
        if kind.device == "gpu"
        and plain_code(row_of(workload, sizes.get(workload, "8x8"), library, variant.name))
    }
    assert offered == {(case[0], *case[2:]) for case in cases("cupy", "torch-cuda")}


@pytest.mark.parametrize("precision", ["fp32", "fp64"])
@pytest.mark.parametrize(
    ("workload", "size"),
    [
        ("diff_y", "37x1031"),
        ("laplace", "2048x2048"),
        ("laplace", "9x2064"),
        ("laplace", "9x77x131"),
    ],
)
def test_a_raw_kernel_is_compiled_and_launched_as_the_timed_one(
    workload, size, precision, launches
):
    row = row_of(workload, size, "cupy", "tuned", precision, device="gpu")
    names = pasted(plain_code(row))
    [tuned] = [v for v in REGISTRY.variants_of(workload, "cupy") if v.name == "tuned"]
    given = (REGISTRY.workloads[workload], None, row.extent, PRECISIONS[precision])
    tuned.prepare(Task(*given, (names["b"],), names["a"]))()

    def essence(source, *launch):
        declared = source.replace(", ", "; constexpr long long ").split()
        return sorted(declared), *launch[:-1], [id(array) for array in launch[-1]]

    assert essence(*launches[0]) == essence(*launches[1])


def test_the_script_times_both_forms_and_compares_their_answers(capsys):
    forms = [row_of("heat", "20x20", "numpy", name) for name in ("roll", "slices")]
    forms.append(row_of("heat", "20x20,steps=1", "numpy", "roll"))
    pasted(script(forms))
    slow, fast, other = (line.split() for line in capsys.readouterr().out.splitlines())
    assert (slow[:3], fast[:4]) == (
        ["NumPy", "with", "roll():"],
        ["NumPy", "with", "array", "slices:"],
    )
    assert 0 < float(slow[3]) < 1
    assert float(fast[-1]) < 1e-5 < float(other[-1])


@pytest.mark.parametrize(
    "case",
    [
        ("laplace", "9x9,order=4", "numpy", "slices"),
        ("gemm", "9,transpose=NT", "numpy", "allocating"),
        ("gemm", "9", "cupy", "allocating", "tf32"),
        ("gemm", "9", "julia", "allocating"),
        ("fft", "8,fill=zeros", "numpy", "call"),
        ("fft", '8,norm=");print("', "numpy", "call"),
        ("heat", "8,steps=x", "numpy", "roll"),
        ("heat", "8x8", "numba", "fused-steps"),
    ],
    ids=str,
)
def test_no_code_is_offered_that_would_fail_or_compute_something_else(case):
    assert plain_code(row_of(*case)) == ""


def example_row(name, library):
    registry = Registry([str(Path(peakbench.__file__).parent / "commands/example/my_kernel.py")])
    [variant] = [each for each in registry.variants_of("length", library) if each.name == name]
    work = work_of(registry.workloads["length"], variant, parse_size("9"), PRECISIONS["fp32"], None)
    row = row_of("length", "9", library, name, arrays=work.arrays)
    source = variant.source(registry.libraries[library])
    return replace(row, records=[replace(row.records[0], source=source)])


@pytest.mark.parametrize(("name", "library"), [("expression", "numpy"), ("loop", "numba")])
def test_a_plug_ins_own_function_runs_without_peakbench(name, library):
    names = pasted(plain_code(example_row(name, library)))
    assert names["answer"] == pytest.approx(np.hypot(*names["inputs"]), rel=1e-6)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("xp.sqrt", "helper"),
        ("task.library.xp", "task.library.module"),
        ("    return", "    import my_module\n    return"),
        ("task: Task", "task, block"),
        ("ordinary=True", "overwrites=(0,)"),
    ],
)
def test_a_plug_in_that_needs_more_than_its_arrays_gets_no_code(old, new):
    row = example_row("expression", "numpy")
    edited = partial(replace, row.records[0])
    assert (
        plain_code(replace(row, records=[edited(source=row.records[0].source.replace(old, new))]))
        == ""
    )
    assert plain_code(replace(row, arrays="")) == ""
