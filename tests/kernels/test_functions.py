"""The kernels as users call them: their answers, their stream, and the inputs that they refuse."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.signal
from manual import examples

from peakbench import Unsupported, kernels
from peakbench.kernels import convolution, heat, split_product


class Array(np.ndarray):
    """Has what the checks read of a CuPy array."""

    gpu = 0
    device = SimpleNamespace(attributes={"MaxSharedMemoryPerBlockOptin": 2**16})
    data = property(lambda self: SimpleNamespace(ptr=self.ctypes.data, device_id=self.gpu))
    get = np.ndarray.copy


def ones(shape=(8, 8), dtype="float32", gpu=0):
    array = np.ones(shape, dtype).view(Array)
    array.gpu = gpu
    return array


@pytest.fixture
def cupy(monkeypatch):
    """A stand-in for an A100, on which any launch fails."""
    card = SimpleNamespace(compute_capability="80")
    cuda = SimpleNamespace(runtime=SimpleNamespace(getDevice=lambda: 0), Device=lambda _: card)
    cupy = SimpleNamespace(ndarray=Array, cuda=cuda, empty=ones, asarray=lambda x, blocking: x)
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    monkeypatch.setattr(convolution, "cuda_kernel", lambda *_, **__: SimpleNamespace())
    monkeypatch.setattr(heat, "passes_for", lambda *_: None)
    monkeypatch.setattr(split_product, "_prepared", split_product._prepared.__wrapped__)
    return cupy


CALLS = {
    "convolution": lambda x, out=None: kernels.tiled_convolution(ones((1, 1)))(x, out),
    "heat": lambda x, out=None: kernels.heat_steps(x, 2, 0.1, out),
    "left": lambda x, out=None: kernels.split_matmul(x, ones(), out),
    "right": lambda x, out=None: kernels.split_matmul(ones(), x, out),
}
SHARED = ones((12, 8))


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_every_kernel_refuses_arrays_that_it_cannot_take(cupy, call):
    for arrays, error, words in [
        ([np.ones((8, 8), "f4")], TypeError, "CuPy array, not a numpy.ndarray"),
        ([ones(dtype="int32")], Unsupported, "must hold float32"),
        ([ones((8, 16))[:, ::2]], Unsupported, "C-contiguous"),
        ([ones((0, 8))], Unsupported, "no elements"),
        ([ones(257, "u1")[1:].view("f4").reshape(8, 8)], Unsupported, "start at a multiple"),
        ([ones(gpu=1)], ValueError, "on GPU 1, but the current device is GPU 0"),
        ([ones(), ones((4, 16))], ValueError, r"`out` must have the shape \(8, 8\)"),
        ([ones(), ones(dtype="float64")], Unsupported, "`out` must hold float32"),
        ([ones(), ones().T], Unsupported, "`out` must be C-contiguous"),
        ([SHARED[:8], SHARED[4:]], ValueError, "share memory"),
        ([SHARED[4:], SHARED[:8]], ValueError, "share memory"),
    ]:
        with pytest.raises(error, match=words):
            call(*arrays)


def test_each_kernel_names_its_own_limits(cupy):
    for call, error, words in [
        (lambda: kernels.tiled_convolution(ones((3, 5))), Unsupported, "square"),
        (lambda: kernels.tiled_convolution(ones((65, 65))), Unsupported, "at most 64"),
        (lambda: CALLS["convolution"](ones((2, 8, 8))), Unsupported, "2-D"),
        (lambda: kernels.heat_steps(ones(), 0, 0.1), ValueError, "`steps`"),
        (lambda: kernels.heat_steps(ones(), 2.5, 0.1), ValueError, "`steps`"),
        (lambda: kernels.heat_steps(ones(), 2, np.ones(8)), TypeError, "`k`"),
        (lambda: kernels.heat_steps(ones(), 2, 0.1, order=3), ValueError, "`order`"),
        (lambda: kernels.heat_steps(ones(), 2, 0.1, boundary="wrap"), ValueError, "`boundary`"),
        (lambda: kernels.heat_steps(ones((4, 9)), 2, 0.1, order=4), Unsupported, "longer than 4"),
        (lambda: kernels.heat_steps(ones(65)[1:], 2, 0.1), Unsupported, "16 bytes"),
        (lambda: kernels.split_matmul(ones(8), ones()), Unsupported, "a matrix"),
        (lambda: kernels.split_matmul(ones((2, 8, 8)), ones()), ValueError, "batch"),
        (lambda: kernels.split_matmul(ones(), ones((4, 8))), ValueError, "inner side"),
        (lambda: kernels.split_matmul(ones().T, ones()), Unsupported, "this GPU has 8.0"),
    ]:
        with pytest.raises(error, match=words):
            call()


def test_a_convolution_stays_on_the_device_of_its_kernel(cupy):
    apply = kernels.tiled_convolution(ones((3, 3)))
    cupy.cuda.runtime.getDevice = lambda: 1
    with pytest.raises(ValueError, match="`kernel` is on GPU 0"):
        apply(ones(gpu=1))


@pytest.mark.gpu
def test_one_convolution_takes_images_of_any_shape_and_keeps_its_kernel():
    import cupy

    random = np.random.default_rng(0).random
    host = random((31, 31), np.float32)
    apply = kernels.tiled_convolution(kernel := cupy.asarray(host))
    kernel.fill(0)
    for images in (random((2, 1, 1), np.float32), random((2, 301, 257), np.float32)):
        right = scipy.signal.fftconvolve(images[1].astype("f8"), host.astype("f8"))
        assert abs(apply(cupy.asarray(images)[1]).get() - right).max() < 1e-5 * right.max()


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["convolution", "heat", "product"])
def test_a_call_runs_wholly_on_the_current_stream(name):
    """Work on another stream would be missing from the graph."""
    import cupy

    x = cupy.random.default_rng(0).random((64, 64), np.float32)
    if name == "product" and x.device.compute_capability != "90":
        pytest.skip("needs a Hopper GPU")
    call = {
        "convolution": lambda: kernels.tiled_convolution(x[:31, :31].copy()),
        "heat": lambda: lambda u: kernels.heat_steps(u, 24, 0.2),
        "product": lambda: lambda a: kernels.split_matmul(a, a, check_range=False),
    }[name]()
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        call(x)  # The stream's pool may not grow during a capture.
        stream.begin_capture()
        answer = call(x)
        graph = stream.end_capture()
        x *= 1e6
        graph.launch()
        replayed = answer.get()
        assert np.array_equal(replayed, call(x).get())
        assert replayed.max() > 1e5


@pytest.mark.gpu
def test_the_manuals_example():
    [code] = examples("kernels.md")
    exec(code, names := {})
    assert names["u"].shape == names["x"].shape
    assert 0 < float(names["u"][1:-1, 1:-1].std()) < float(names["x"].std()) / 2
