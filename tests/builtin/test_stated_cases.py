"""Cases with parameters: the reference against NumPy or SciPy, and the variants against it."""

import numpy as np
import pytest
import scipy.ndimage
import scipy.signal
from built_ins import REGISTRY, opened
from hypothesis import given, settings
from hypothesis import strategies as st

from peakbench import Unsupported
from peakbench.arrays.host import widened
from peakbench.checking.check import check_answer
from peakbench.measuring.trial import Problem, Trial
from peakbench.model.precision import PRECISIONS
from peakbench.model.series import Method
from peakbench.model.size import Size, parse_size

FP64 = PRECISIONS["fp64"]
TRANSFORMS = ("fft", "ifft", "rfft", "irfft")


def stated(name, **values):
    return REGISTRY.workloads[name].with_parameters(**values)


def holds(workload, size, truth_of, lie_of):
    problem = Problem(workload, size, FP64)
    truth, lie = (compute(*map(widened, problem.inputs)) for compute in (truth_of, lie_of))
    assert check_answer(workload, size, FP64, truth, problem.reference).fault == ""
    assert check_answer(workload, size, FP64, lie, problem.reference).fault


def shapes(least, most, ranks=3):
    return st.lists(st.integers(least, most), min_size=1, max_size=ranks).map(tuple)


@settings(max_examples=60)
@given(
    shapes(2, 7, 4), st.sampled_from(TRANSFORMS), st.sampled_from(["ortho", "forward"]), st.data()
)
def test_a_transform_takes_axes_and_norm_as_numpy_does(shape, name, norm, data):
    axes = data.draw(st.permutations(range(len(shape))))[: data.draw(st.integers(1, 3))]
    axes = tuple(axis - len(shape) * data.draw(st.booleans()) for axis in axes)
    lengths, function = [shape[axis] for axis in axes], getattr(np.fft, f"{name}n")
    holds(
        stated(name, axes=axes, norm=norm),
        Size(shape),
        lambda x: function(x, lengths, axes, norm),
        lambda x: function(x, lengths, axes),
    )


@settings(max_examples=60)
@given(shapes(2, 9), st.sampled_from(["full", "same", "valid"]), st.data())
def test_a_convolution_takes_its_mode_as_scipy_does(shape, mode, data):
    widths = tuple(data.draw(st.integers(1, n if mode == "valid" else 11)) for n in shape)
    holds(
        stated("convolve", mode=mode),
        Size.with_kernel(shape, widths),
        lambda a, b: scipy.signal.convolve(a, b, mode, "direct"),
        lambda a, b: scipy.signal.convolve(a, 1.001 * b, mode, "direct"),
    )


def laplacian(u, order, boundary):
    weights = {2: [1, -2, 1], 4: np.array([-1, 16, -30, 16, -1]) / 12}[order]
    whole = sum(scipy.ndimage.correlate1d(u, weights, a, mode="wrap") for a in range(u.ndim))
    inner = (slice(order // 2, -order // 2),) * u.ndim
    return whole if boundary == "periodic" else np.pad(whole[inner], order // 2)


@settings(max_examples=60)
@given(
    shapes(5, 12), st.sampled_from([2, 4]), st.sampled_from(["zero", "periodic"]), st.integers(1, 9)
)
def test_the_stencils_match_their_plain_form(shape, order, boundary, steps):
    def stepped(u, steps):
        for _ in range(steps):
            u = u + 3 / 32 * laplacian(u, order, boundary)
        return u

    size, values = Size(shape), {"order": order, "boundary": boundary}
    holds(
        stated("laplace", **values),
        size,
        lambda u: laplacian(u, order, boundary),
        lambda u: laplacian(u, 6 - order, boundary),
    )
    heat = stated("heat", steps=steps, **values)
    holds(heat, size, lambda u: stepped(u, steps), lambda u: stepped(u, steps - 1))


@pytest.mark.parametrize("boundary", ["zero", "periodic"])
def test_thousands_of_steps_pass_and_one_too_few_fails(boundary):
    heat, size = stated("heat", steps=2000, boundary=boundary), Size((300,))
    for precision in (PRECISIONS["fp32"], FP64):
        problem = Problem(heat, size, precision)
        u = problem.inputs[0]
        for _ in range(heat.steps):
            u, before = u + heat.k * laplacian(u, 2, boundary), u
        assert check_answer(heat, size, precision, u, problem.reference).fault == ""
        assert check_answer(heat, size, precision, before, problem.reference).fault


@pytest.mark.parametrize(
    ("name", "values", "size", "flops", "nbytes"),
    [
        ("fft", {"axes": (1,)}, "3x8x5", 5 * 120 * 3, 2 * 8 * 120),
        ("rfft", {"axes": (1, 0)}, "8x4x3", 2.5 * 96 * 5, 4 * 96 + 8 * 5 * 4 * 3),
        ("laplace", {"order": 4}, "6x7", 11 * 6, 2 * 4 * 42),
        ("laplace", {"boundary": "periodic"}, "10", 3 * 10, 2 * 4 * 10),
        ("heat", {"steps": 3, "boundary": "periodic"}, "4x5", 3 * 7 * 20, 2 * 4 * 20),
        ("convolve", {"mode": "valid"}, "4x9k1x3", None, 4 * (36 + 3 + 28)),
    ],
)
def test_work_is_counted_for_the_case_as_stated(name, values, size, flops, nbytes):
    workload, size = stated(name, **values), parse_size(size)
    assert (workload.flops(size), workload.bytes(size, PRECISIONS["fp32"])) == (flops, nbytes)


def test_only_the_transformed_axes_have_a_say_in_primes_and_passes():
    workload, size = stated("fft", axes=(0,)), parse_size("64x4001")
    assert (workload.largest_prime(size), workload.passes(size)) == (2, 1)


TRANSFORM_CASES = [
    ("6x9x5", {"axes": (1,), "norm": "ortho"}),
    ("6x9x5", {"axes": (0, 1)}),
    ("8x6", {"axes": (0,), "norm": "forward"}),
    ("6x7x4", {"axes": (2, 0)}),
    ("4x6b3", {"axes": (-1,)}),
    ("4x6b3", {"norm": "ortho"}),
]
STENCIL_CASES = [
    ("41", {}),
    ("7x5x9", {"order": 4}),
    ("5x37", {"order": 4, "boundary": "periodic"}),
]
CASES = {
    **dict.fromkeys(TRANSFORMS, TRANSFORM_CASES),
    "laplace": STENCIL_CASES,
    "heat": [(size, values | {"steps": 5}) for size, values in STENCIL_CASES],
    "convolve": [
        ("9001k300", {"mode": "same"}),
        ("70x300k1x31", {"mode": "valid"}),
        ("70x45k12x1", {}),
        ("9x70x40k4x3x2", {"mode": "same"}),
        ("3x4k6", {"mode": "same"}),
    ],
}
# What the hand-written stencils do is tested beside them.
KERNELS = {"each-step", "fused-steps", "tuned", "parallel", "streaming", "reads-twice", "carries"}
UNABLE = {"fused-tiles", "patient", "two-pass"}


def combinations():
    for name, library in REGISTRY.libraries.items():
        marks = [pytest.mark.gpu] if library.device == "gpu" else []
        for workload in CASES:
            for variant in REGISTRY.variants_of(workload, name):
                # torch.compile takes half a minute on a CPU, for the forms that JAX is given too.
                if variant.name not in KERNELS | UNABLE and (marks or variant.name != "compiled"):
                    label = f"{workload}-{name}-{variant.name}"
                    yield pytest.param(workload, name, variant, id=label, marks=marks)


@pytest.mark.parametrize(("name", "library", "variant"), list(combinations()))
def test_a_variant_does_the_stated_case_or_says_that_it_cannot(name, library, variant):
    library, done = opened(library), 0
    # These compile for seconds at every shape.
    compiles = variant.name in ("compiled", "jit") or library.name.startswith("jax")
    for number, (text, values) in enumerate(CASES[name][-1 if compiles else 0 :]):
        workload, size = stated(name, **values), parse_size(text)
        if variant.inability(workload) or (variant.accepts and not variant.accepts(size)):
            continue
        library.reset()
        problem = Problem(workload, size, PRECISIONS[("fp32", "fp64")[number % 2]])
        try:
            outcome = Trial(problem, library, variant).run(Method(budget=1e-4), None, briefly=True)
        except Unsupported:
            continue
        assert (outcome.check.fault, outcome.reason) == ("", ""), f"{text} {values}"
        done += 1
    assert done or variant.only or library.name == "cufftw"
    if variant.name in ("call", "fftconvolve", "slices", "roll") and not compiles:
        assert done == len(CASES[name])


def test_the_padded_shape_is_that_which_scipy_transforms(monkeypatch):
    seen, honest = [], scipy.fft.rfftn

    def spy(x, shape, **options):
        seen.append(tuple(shape))
        return honest(x, shape, **options)

    monkeypatch.setattr(scipy.fft, "rfftn", spy)
    problem = Problem(stated("convolve"), parse_size("50x100k4x28"), FP64)
    trial = Trial(problem, opened("scipy"), REGISTRY.variant("convolve", "scipy", "fftconvolve"))
    assert trial.run(Method(budget=1e-4), None).note == "padded to 54x128"
    assert set(seen) == {(54, 128)}


@pytest.mark.parametrize(
    ("name", "values", "form"),
    [("convolve", {"mode": "valid"}, "{0}k{0}"), ("gemm", {}, "1x1x{0}")],
)
def test_a_lone_sum_that_cancels_by_chance_is_held_to_its_usual_size(name, values, form):
    workload, fp32, smallest = stated(name, **values), PRECISIONS["fp32"], 1
    for length in range(2, 200):
        size = parse_size(form.format(length))
        reference, usual = Problem(workload, size, fp32).reference, length**0.5 / 3
        smallest = min(smallest, abs(reference.item()) / usual)
        rounded, wrong = ((reference + usual * miss).astype("f4") for miss in (5e-6, 1e-4))
        assert check_answer(workload, size, fp32, rounded, reference).fault == ""
        assert check_answer(workload, size, fp32, wrong, reference).fault
    assert smallest < 0.25  # Against that sum alone, the rounding is twice the tolerance.
