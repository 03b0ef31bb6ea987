"""Just enough of CuPy to run kernels on the CPU. A block's threads take turns at its barriers."""

import ctypes
import subprocess
import sys
import tempfile
from functools import cache
from time import perf_counter
from types import SimpleNamespace

import numpy as np

_BEFORE = """
#include <ucontext.h>
#define __device__
#define __global__
#define __shared__
#define __forceinline__ inline
#define __launch_bounds__(...)
extern "C" double ldexp(double, int), fabs(double);
static struct { unsigned x; } blockIdx, threadIdx;
template <class T> void atomicAdd(T* total, T part) { *total += part; }
template <class T> void atomicMax(T* most, T one) { if (one > *most) *most = one; }
static ucontext_t scheduler, contexts[1024];
void __syncthreads() { swapcontext(contexts + threadIdx.x, &scheduler); }
"""
_AFTER = """
template <unsigned...> struct Numbers {};
template <class... A, unsigned... I> void run(void (*f)(A...), void** a, Numbers<I...>) {
    f(*(A*)a[I]...);
}
template <class... A> void run(void (*f)(A...), void** a) {
    run(f, a, Numbers<__integer_pack(unsigned(sizeof...(A)))...>());
}
alignas(16) unsigned char shared_memory[1 << 18] asm("shared");
static char stacks[1024][1 << 16];
static bool ended[1024];
static void** given;
static void thread() { run(NAME, given), ended[threadIdx.x] = true; }
// Gives whether the kernel kept within the shared memory that it asked for.
extern "C" int launch(unsigned blocks, unsigned threads, unsigned bytes, void** arguments) {
    given = arguments;
    __builtin_memset(shared_memory, 255, sizeof shared_memory);
    for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) {
        for (unsigned t = 0; t < threads; ++t) {
            getcontext(contexts + t), ended[t] = false;
            contexts[t].uc_stack = {stacks[t], 0, sizeof *stacks}, contexts[t].uc_link = &scheduler;
            makecontext(contexts + t, thread, 0);
        }
        for (unsigned left = threads; left;)
            for (unsigned t = 0; t < threads; ++t)
                if (!ended[threadIdx.x = t])
                    swapcontext(&scheduler, contexts + t), left -= ended[t];
    }
    while (bytes < sizeof shared_memory && shared_memory[bytes] == 255) ++bytes;
    return bytes == sizeof shared_memory;
}
"""


class ndarray:
    __cuda_array_interface__ = None

    def __init__(self, values):
        self.values, self.data = values, SimpleNamespace(ptr=values.ctypes.data, device_id=0)

    def __getattr__(self, name):
        found = getattr(self.values, name)
        return _on_device(found) if callable(found) else found

    def __getitem__(self, index):
        return _on_device(self.values.__getitem__)(index)

    def __setitem__(self, index, values):
        self.values[index] = getattr(values, "values", values)

    def get(self):
        WAITS.append("get")
        return self.values.copy("A")

    def set(self, host):
        self.values[...] = host


def _on_device(function):
    def call(*arguments, **options):
        options = {name: getattr(each, "values", each) for name, each in options.items()}
        made = function(*(getattr(each, "values", each) for each in arguments), **options)
        return ndarray(made) if isinstance(made, np.ndarray) else made

    return call


def asarray(array, blocking=False):
    return array if isinstance(array, ndarray) else ndarray(np.array(array))


@cache
def RawKernel(source, name, options=()):
    text = f"{_BEFORE}{source}{_AFTER}"
    with tempfile.NamedTemporaryFile(suffix=".so") as built:
        command = ["g++", "-xc++", "--std=c++17", "-shared", "-fPIC", f"-DNAME={name}"]
        subprocess.run([*command, "-o", built.name, "-"], input=text.encode(), check=True)
        launch = ctypes.CDLL(built.name).launch

    def kernel(grid, block, arguments, shared_mem=0):
        held = [np.array(a.data.ptr if isinstance(a, ndarray) else a) for a in arguments]
        pointers = (ctypes.c_void_p * len(held))(*(a.ctypes.data for a in held))
        assert launch(*grid, *block, shared_mem, pointers)

    return kernel


class _Event:
    def record(self):
        self.at_ms = 1000 * perf_counter()


WAITS = []
add, copyto, empty, negative, zeros = map(
    _on_device, (np.add, np.copyto, np.empty, np.negative, np.zeros)
)
cuda = SimpleNamespace(
    Event=_Event,
    get_elapsed_time=lambda start, stop: stop.at_ms - start.at_ms,
    runtime=SimpleNamespace(deviceSynchronize=lambda: WAITS.append("synchronize"), getDevice=int),
    Device=lambda _: SimpleNamespace(attributes={"MaxSharedMemoryPerBlockOptin": 227 * 1024}),
    get_current_stream=lambda: SimpleNamespace(synchronize=lambda: WAITS.append("stream")),
)


def stand_in(monkeypatch):
    """For one test. Modules that hold on to CuPy are imported afresh."""
    from peakbench.arrays import fingerprint
    from peakbench.checking import repeats

    monkeypatch.setitem(sys.modules, "cupy", this := sys.modules[__name__])
    for name in ("cupyx", "peakbench.timing.device_clock"):
        monkeypatch.setitem(sys.modules, name, this)
    del sys.modules["peakbench.timing.device_clock"]
    monkeypatch.setattr(repeats, "_kernel", repeats._kernel.__wrapped__)
    on_host = fingerprint._on_host
    monkeypatch.setattr(fingerprint, "_on_gpu", lambda flat, negated: on_host(flat.values, negated))
    return this
