"""The hand-written stencil kernels against the plain form, at shapes that end tiles anywhere."""

from functools import cache

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from peakbench import Size, Task, Unsupported
from peakbench.kernels import heat
from peakbench.kernels.passes import balanced_depth
from peakbench.model.precision import PRECISIONS
from peakbench.model.registry import Registry

REGISTRY = Registry()
WEIGHTS = {2: (1, -2, 1), 4: (-1 / 12, 4 / 3, -5 / 2, 4 / 3, -1 / 12)}
TOLERANCES = {"fp32": 2e-6, "fp64": 4e-15}
# Past one tile along every axis, for each number of dimensions.
LARGEST = ((40_000,), (130, 2300), (20, 70, 530))
KERNELS = {
    "numba": (("heat", "each-step"), ("heat", "fused-steps"), ("laplace", "parallel")),
    "cupy": (("heat", "each-step"), ("heat", "fused-steps"), ("laplace", "tuned")),
}


def plain(work, u):
    def laplace(u):
        radius = work.order // 2
        total = sum(
            weight * np.roll(u, shift, axis)
            for axis in range(u.ndim)
            for shift, weight in enumerate(WEIGHTS[work.order], -radius)
        )
        if work.boundary == "periodic":
            return total
        return np.pad(total[(slice(radius, -radius),) * u.ndim], radius)

    u = u.astype(np.float64)
    if work.name == "laplace":
        return laplace(u)
    for _ in range(work.steps):
        u = u + 3 / 32 * laplace(u)
    return u


@cache
def opened(name):
    library = REGISTRY.libraries[name](1)
    library.threads = 3  # Work is dealt as to three threads, on any machine.
    return library


def task_for(library, name, u, precision, steps=1, **values):
    values |= {"steps": steps} if name == "heat" else {}
    work = REGISTRY.workloads[name].with_parameters(**values)
    out = library.to_device(np.full_like(u, np.nan if name == "heat" else 0))
    return Task(work, library, Size(u.shape), PRECISIONS[precision], (library.to_device(u),), out)


def check(library, shape, order, boundary, steps, precision, kernels=None):
    library, answers = opened(library), {}
    u = np.random.default_rng(shape).uniform(-1, 1, shape).astype(PRECISIONS[precision].real)
    for name, variant in kernels or KERNELS[library.name]:
        task = task_for(library, name, u, precision, steps, order=order, boundary=boundary)
        call = REGISTRY.variant(name, library.name, variant).prepare(task)
        if name not in answers:
            answers[name] = plain(task.workload, u)
        limit = TOLERANCES[precision] * max(1, np.abs(answers[name]).max())
        for _ in range(2):  # The second starts from what the first left in its scratch arrays.
            assert np.abs(library.to_host(call()) - answers[name]).max() < limit, variant
        assert np.array_equal(library.to_host(task.inputs[0]), u)
    return task.note


@st.composite
def cases(draw):
    order, largest = draw(st.sampled_from((2, 4))), draw(st.sampled_from(LARGEST))
    shape = tuple(draw(st.integers(order + 1, 12) | st.integers(13, most)) for most in largest)
    steps = draw(st.integers(1, min(60, 500_000 // np.prod(shape) + 1)))
    boundary = draw(st.sampled_from(("zero", "periodic")))
    return shape, order, boundary, steps, draw(st.sampled_from(("fp32", "fp64")))


@settings(max_examples=40)
@given(cases())
@example(((3,), 2, "periodic", 101, "fp32"))
@example(((5, 5, 5), 4, "periodic", 9, "fp64"))
@example(((9, 67, 515), 2, "zero", 9, "fp32"))
@example(((101, 1025), 2, "zero", 25, "fp64"))
def test_the_cpu_kernels_agree_with_the_plain_form(case):
    check("numba", *case)


@pytest.mark.gpu
@settings(max_examples=4)
@given(cases())
def test_the_gpu_kernels_agree_with_the_plain_form(case):
    check("cupy", *case)


@pytest.mark.gpu
@pytest.mark.parametrize("boundary", ["zero", "periodic"])
@pytest.mark.parametrize(
    ("shape", "steps", "precision", "order"),
    [
        ((5,), 49, "fp32", 4),
        ((2052,), 24, "fp64", 2),
        ((5, 5), 25, "fp64", 4),
        ((211, 340), 24, "fp32", 2),
        ((150, 233), 12, "fp32", 4),
        ((5, 5, 5), 7, "fp32", 4),
        ((37, 121, 120), 8, "fp32", 2),
        ((21, 57, 131), 4, "fp64", 2),
        ((21, 57, 132), 4, "fp64", 4),
    ],
)
def test_the_gpu_kernels_at_tiny_odd_and_aligned_shapes(shape, steps, precision, order, boundary):
    check("cupy", shape, order, boundary, steps, precision)


@pytest.mark.gpu
@pytest.mark.xdist_group("alone")
@pytest.mark.parametrize("repeats", [(2**28,), (5200, 5200), (145, 145, 145)])
def test_the_gpu_kernel_past_two_billion_cells(repeats):
    """A periodic pattern, repeated, gives its own answer, repeated."""
    library, shape = opened("cupy"), tuple(9 * count for count in repeats)
    library.reset()
    if library.xp.cuda.Device().mem_info[0] < 5 * 4 * np.prod(shape):
        pytest.skip("needs 50 GB of GPU memory")
    pattern = np.random.default_rng(0).uniform(-1, 1, (9,) * len(shape)).astype(np.float32)
    task = task_for(library, "heat", pattern, "fp32", 4, boundary="periodic")
    answer = library.to_device(plain(task.workload, pattern).astype(np.float32))
    task.size, task.inputs = Size(shape), (library.xp.tile(task.inputs[0], repeats),)
    task.out = library.xp.zeros_like(task.inputs[0])
    error = REGISTRY.variant("heat", "cupy", "fused-steps").prepare(task)()
    error -= library.xp.tile(answer, repeats)
    assert float(library.xp.abs(error, out=error).max()) < TOLERANCES["fp32"]


@pytest.mark.gpu
def test_a_card_with_less_shared_memory_takes_fewer_steps_a_pass(monkeypatch):
    monkeypatch.setattr(heat, "_attributes", lambda _: attributes)
    attributes = opened("cupy").xp.cuda.Device().attributes | {
        "MaxSharedMemoryPerBlockOptin": 2**16
    }
    note = check("cupy", (9, 70, 70), 2, "zero", 4, "fp32", [("heat", "fused-steps")])
    assert note.startswith("steps a pass: 2;")


@pytest.mark.parametrize("shape", [(99,), (99, 99), (99, 99, 99)])
@pytest.mark.parametrize("order", [2, 4])
def test_one_step_fits_the_shared_memory_of_any_card(shape, order):
    assert heat.Stencil(shape, np.dtype("f8"), order, "zero", 0).shared_bytes(1) <= 48 * 1024


def test_the_note_gives_the_steps_of_each_pass():
    note = check("numba", (9, 40), 2, "zero", 25, "fp32", [("heat", "fused-steps")])
    assert note.startswith("steps a pass: 12 or 13; tiles of ")


def test_tiles_are_cut_until_every_worker_has_one():
    assert balanced_depth(8192, halo=24, tiles=8, workers=64) == 1024
    assert balanced_depth(1, halo=0, tiles=5, workers=64) == 1


@pytest.mark.parametrize(
    ("library", "name"), [("numba", "streaming"), ("cupy", "reads-twice"), ("cupy", "carries")]
)
@pytest.mark.parametrize(
    ("shape", "values"), [((9,), {}), ((9, 9), {"order": 4}), ((9, 9), {"boundary": "periodic"})]
)
def test_a_kernel_for_the_simple_stencil_refuses_others(library, name, shape, values):
    task = task_for(opened("numpy"), "laplace", np.zeros(shape), "fp64", **values)
    with pytest.raises(Unsupported, match="order 2 and a zero boundary"):
        REGISTRY.variant("laplace", library, name).prepare(task)
