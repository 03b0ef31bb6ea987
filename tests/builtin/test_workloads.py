"""One test for every workload's check: it passes the truth and fails each kind of lie."""

import numpy as np
import pytest
import scipy.signal

from peakbench.arrays.host import widened
from peakbench.builtin.workloads import fft
from peakbench.checking.check import check_answer
from peakbench.hardware.device import Device
from peakbench.measuring.trial import Problem
from peakbench.model.precision import PRECISIONS
from peakbench.model.registry import Registry
from peakbench.model.size import parse_size

WORKLOADS = Registry().workloads


def dft(x, sign):
    for axis in (1, 2):
        k = np.arange(x.shape[axis])
        matrix = np.exp(sign * 2j * np.pi * (np.outer(k, k) % len(k)) / len(k))
        x = np.moveaxis(np.tensordot(matrix, x, (1, axis)), 0, axis)
    return x


def fma(x):
    for _ in range(WORKLOADS["fma"].steps):
        x = x * WORKLOADS["fma"].factor + WORKLOADS["fma"].addend
    return x


def laplace(b):
    around = sum(np.roll(b, step, axis) for step in (1, -1) for axis in range(3))
    return np.pad((around - 6 * b)[1:-1, 1:-1, 1:-1], 1)


def heat(u):
    for _ in range(24):
        u = u + 3 / 32 * laplace(u)
    return u


def filtered(x, h):
    return dft(dft(x[None], -1) * h, 1)[0] / x.size


def filtered_by_real_kernel(x, h):
    """The other half of h follows from its symmetry, and then the answer must be real."""
    answer = filtered(x, np.hstack([h, h[-np.arange(len(h)), -2:0:-1].conj()]))
    assert abs(answer.imag).max() < 1e-13
    return answer.real


# Each written apart from its workload's reference.
TRUTH = {
    "copy": ("700x500", lambda b: b),
    "transfer": ("1000", lambda b: b),
    "memory": ("1000", lambda seeds: seeds),
    "triad": ("700x500", lambda b, c: b + 3 * c),
    "fma": ("500", fma),
    "mma": ("500", lambda x: x + 1),
    "gemm": ("700x500x300", np.matmul),
    "fft": ("12x15b3", lambda x: dft(x, -1)),
    "ifft": ("12x15b3", lambda x: dft(x, 1) / 180),
    "rfft": ("12x15b3", lambda x: dft(x, -1)[..., :8]),
    "irfft": ("12x15b3", lambda x: np.fft.irfftn(x, (12, 15), (1, 2))),
    "filter": ("12x15", filtered),
    "rfilter": ("15x12", filtered_by_real_kernel),
    "convolve": ("700x500k4", scipy.signal.convolve2d),
    "diff_y": ("700x500", lambda b: b[1:] - b[:-1]),
    "laplace": ("9x200x300", laplace),
    "heat": ("9x20x30", heat),
    "operation": ("700x500", lambda a: 1.5 * a),
    "launch": ("70x50", lambda a: a + np.cos(25)),
}
FEWER_BITS = {"fp64": 24, "fp32": 11, "tf32": 8, "fp16": 8, "bf16": 4, "fp8": 3}
FEWER_BITS |= {"complex64": 11, "complex128": 24}


def rounded(array, bits):
    if np.iscomplexobj(array):
        return rounded(array.real, bits) + 1j * rounded(array.imag, bits)
    fraction, exponent = np.frexp(array)
    return np.ldexp(np.round(fraction * 2**bits), exponent - bits)


@pytest.mark.parametrize(
    ("name", "precision"), [(name, p) for name, w in WORKLOADS.items() for p in w.precisions]
)
def test_the_truth_passes_and_each_lie_fails(name, precision):
    text, compute = TRUTH[name]
    workload, size, precision = WORKLOADS[name], parse_size(text), PRECISIONS[precision]
    problem, dtype = Problem(workload, size, precision), workload.output(size, precision).dtype
    inputs = [widened(array) for array in problem.inputs]
    truth = compute(*inputs).astype(dtype)

    def fault(answer):
        return check_answer(workload, size, precision, answer, problem.reference).fault

    assert fault(truth) == ""
    for position in (0, truth.size // 2, truth.size - 1):
        corrupted, unwritten = truth.copy(), truth.copy()
        corrupted.flat[position] += np.abs(widened(truth)).mean()
        unwritten.flat[position] = np.nan
        assert fault(corrupted)
        assert "not written" in fault(unwritten)
    assert fault(np.zeros_like(truth))
    bits = FEWER_BITS[precision.name]
    coarse = rounded(compute(*(rounded(array, bits) for array in inputs)), bits)
    assert "error" in fault(coarse.astype(dtype))
    assert "the output is" in fault(truth.astype(np.clongdouble))
    assert "shape" in fault(truth[1:])


@pytest.mark.parametrize(
    ("name", "size", "flops", "nbytes"),
    [
        ("gemm", "2x3x4", 48, 4 * (8 + 12 + 6)),
        ("fft", "8x4", 5 * 32 * 5, 2 * 8 * 32),
        ("rfft", "512b10", 2.5 * 5120 * 9, 10 * (4 * 512 + 8 * 257)),
        ("filter", "8x4", 2 * 5 * 32 * 5 + 6 * 32, 3 * 8 * 32),
        ("rfilter", "8x4", 2 * 2.5 * 32 * 5 + 6 * 24, 2 * 4 * 32 + 8 * 24),
        ("diff_y", "4x10", 30, 4 * (40 + 30)),
        ("laplace", "4x5", 5 * 6, 2 * 4 * 20),
        ("laplace", "3x4x5", 7 * 6, 2 * 4 * 60),
        ("triad", "10", 20, 120),
        ("convolve", "4x4k3", None, 4 * (16 + 9 + 36)),
        ("transfer", "10", None, 40),
    ],
)
def test_work_is_counted_by_the_conventions(name, size, flops, nbytes):
    workload, size = WORKLOADS[name], parse_size(size)
    assert (workload.flops(size), workload.bytes(size, PRECISIONS["fp32"])) == (flops, nbytes)


def test_inputs_are_seeded_and_differ_from_each_other():
    first, again = (
        WORKLOADS["triad"].generate(parse_size("3e5"), PRECISIONS["fp32"]) for _ in "12"
    )
    assert np.array_equal(first, again)
    assert abs(np.corrcoef(*first)[0, 1]) < 0.01


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft"])
def test_a_faulty_reference_fft_is_caught_by_the_defining_sum(name, monkeypatch):
    honest = fft.Transform._transform

    def faulty(self, kind, *arguments, **options):
        return honest(self, kind, *arguments, **options) * (1 + 1e-6 * (kind == name))

    monkeypatch.setattr(fft.Transform, "_transform", faulty)
    with pytest.raises(ArithmeticError):
        Problem(WORKLOADS[name], parse_size("30x20"), PRECISIONS["fp64"])


@pytest.mark.parametrize(("size", "prime"), [("4096", 2), ("4000x4000", 5), ("8x4001b7", 4001)])
def test_the_largest_prime_factor_is_shown(size, prime):
    assert WORKLOADS["fft"].largest_prime(parse_size(size)) == prime


def test_a_ceiling_outgrows_even_a_very_large_cache():
    device = Device("cpu", 16, 300 * 2**20)
    size = WORKLOADS["copy"].automatic_size(device, PRECISIONS["fp64"])
    assert WORKLOADS["copy"].bytes(size, PRECISIONS["fp64"]) >= 4 * device.cache_bytes
