"""The FFT kernels: on the CPU through a stand-in for CuPy, and at real sizes on a GPU."""

import math
import shutil

import host_cupy
import numpy as np
import pytest

from peakbench import Unsupported, kernels
from peakbench.kernels import fft
from peakbench.kernels.fft_lines import plan_lines

SMOOTH = [n for n in range(1, 16385) if 30**14 % n == 0]
# The most shared memory of a block on a T4, an RTX 4090 and an H100.
SHARED_BYTES = [64 * 1024, 99 * 1024, 227 * 1024]


@pytest.fixture
def on_host(monkeypatch):
    if not shutil.which("g++"):
        pytest.skip("needs g++")
    for name in ("_transform_passes", "_filter_passes"):
        monkeypatch.setattr(fft, name, getattr(fft, name).__wrapped__)
    return host_cupy.stand_in(monkeypatch)


def random(shape, dtype):
    parts = np.random.default_rng(shape).normal(size=(2, *shape))
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


def error(answer, right):
    return np.linalg.norm(answer - right) / np.linalg.norm(right)


def case(cupy, name, shape, dtype):
    """The kernel as a function of x, x itself, and the mathematics in any library's `fft`."""
    if name in ("fft2", "ifft2"):
        x = random(shape, dtype)
        return getattr(kernels, name), x, lambda xp, x: getattr(xp.fft, name)(x)
    if name == "filter":
        x, h = random(shape, dtype), random(shape[::-1], dtype).T.copy()
        apply = kernels.spectral_filter(cupy.asarray(h))
        return apply, x, lambda xp, x: xp.fft.ifft2(xp.fft.fft2(x) * xp.asarray(h))
    x, h = random(shape, np.finfo(dtype).dtype), random((shape[0], shape[1] // 2 + 1), dtype)
    if name == "rfilter":
        h = np.fft.rfft2(random(shape[::-1], x.dtype).T).copy()
    apply = kernels.real_spectral_filter(cupy.asarray(h), shape)
    return apply, x, lambda xp, x: xp.fft.irfft2(xp.fft.rfft2(x) * xp.asarray(h), shape)


def widened(x):
    return x.astype(np.promote_types(x.dtype, "float64"))


@pytest.mark.parametrize(
    ("name", "shape", "dtype"),
    [
        ("fft2", (6, 1080), "complex64"),
        ("ifft2", (50, 27), "complex64"),
        ("filter", (1200, 3), "complex128"),
        ("rfilter", (9, 45), "complex64"),
        ("rfilter with any h", (1, 96), "complex128"),
    ],
)
def test_the_answer_is_numpys_even_in_place(on_host, name, shape, dtype):
    apply, x, mathematics = case(on_host, name, shape, dtype)
    placed = on_host.asarray(x)
    answer = apply(placed).get()
    assert answer.dtype == x.dtype
    assert error(answer, mathematics(np, widened(x))) < 4 * np.finfo(dtype).eps
    assert apply(placed, out=placed) is placed
    assert np.array_equal(placed.get(), answer)


@pytest.mark.parametrize("itemsize", [8, 16])
@pytest.mark.parametrize("shared_bytes", SHARED_BYTES)
def test_every_smooth_length_has_a_plan_that_fits_or_is_refused(itemsize, shared_bytes):
    for length in SMOOTH[itemsize // 8 :: 3]:
        try:
            plan = plan_lines(length, itemsize, shared_bytes, 4)
        except Unsupported:
            assert length * itemsize > min(0.85 * shared_bytes, 2**17)
            continue
        assert math.prod(plan.radices) == length
        assert plan.threads * plan.points >= length
        assert plan.threads * plan.lines * plan.blocks <= 1024
        assert plan.shared_bytes <= shared_bytes


def test_too_narrow_a_tile_is_scattered_by_reads_and_not_by_writes():
    one, two = (plan_lines(n, 8, SHARED_BYTES[-1], 2) for n in (16384, 4096))
    assert fft._between(one, 4096, two, 16384).along == (2, 2, 1)
    assert fft._between(two, 4096, two, 4096).along == (2, 2 * 4096, 2)


@pytest.mark.parametrize(
    ("shape", "dtype", "kind", "words"),
    [
        ((8, 14), "complex64", Unsupported, "length 14 has a factor"),
        ((4001, 2), "complex64", Unsupported, "length 4001 has a factor"),
        ((1, 32768), "complex64", Unsupported, "does not fit"),
        ((8, 8), "float32", Unsupported, "complex64 or complex128"),
        ((2, 8, 8), "complex64", Unsupported, "two axes"),
        ((0, 8), "complex64", Unsupported, "no elements"),
    ],
)
@pytest.mark.parametrize("function", [kernels.fft2, kernels.spectral_filter])
def test_an_array_that_it_cannot_take_is_refused(on_host, function, shape, dtype, kind, words):
    with pytest.raises(kind, match=words):
        function(on_host.zeros(shape, dtype))


def test_a_filter_takes_only_what_matches_its_h(on_host):
    h = on_host.zeros((1, 49), "complex128")
    with pytest.raises(ValueError, match=r"`h` must have the shape \(1, 25\)"):
        kernels.real_spectral_filter(h, (1, 49))
    with pytest.raises(ValueError, match="two positive lengths"):
        kernels.real_spectral_filter(h, (96,))
    apply = kernels.real_spectral_filter(h, (1, 96))
    with pytest.raises(Unsupported, match="float64, not float32"):
        apply(on_host.zeros((1, 96), "float32"))
    with pytest.raises(ValueError, match="shape"):
        apply(on_host.zeros((96, 1), "float64"))


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("name", "shape", "dtype"),
    [
        ("fft2", (4000, 1024), "complex64"),
        ("fft2", (16384, 75), "complex64"),
        ("ifft2", (729, 3125), "complex64"),
        ("ifft2", (8192, 6), "complex128"),
        ("fft2", (1, 1), "complex64"),
        ("filter", (4096, 1500), "complex64"),
        ("filter", (243, 6000), "complex128"),
        ("rfilter", (1125, 4000), "complex64"),
        ("rfilter", (2048, 675), "complex128"),
    ],
)
def test_on_a_gpu_the_error_is_within_twice_cuffts(name, shape, dtype):
    import cupy

    apply, x, mathematics = case(cupy, name, shape, dtype)
    # NumPy's long double tells the errors of two answers in double precision.
    right = mathematics(np, x.astype(np.promote_types(x.dtype, "g" if "128" in dtype else "d")))
    theirs = mathematics(cupy, cupy.asarray(x)).get()
    with cupy.cuda.Stream(non_blocking=True):
        placed = cupy.asarray(x)
        ours = apply(placed, cupy.full_like(placed, np.nan)).get()
        assert np.array_equal(apply(placed, placed).get(), ours)
    assert error(ours, right) <= 2 * error(theirs, right)
