"""Convolution. All but `fftconvolve` and `direct` keep the kernel's spectrum between calls."""

import math
from functools import partial

import numpy as np

from peakbench import ArraySpec, Size, Task, variant
from peakbench.arrays.host import Array, widened
from peakbench.builtin.kernels import blocks_for, cuda_kernel, files
from peakbench.builtin.variants.calls import with_option, writing_out
from peakbench.builtin.workloads.convolve import full_shape
from peakbench.kernels import convolution
from peakbench.model.variant import Call

# The least edge of a tile, by the number of axes.
_TILE = {1: 4096, 2: 256, 3: 32}


def _suits_direct_sums(size: Size) -> bool:
    """Past this they lose to every FFT, and outgrow a block's registers or shared memory."""
    *_, height, width = 1, *size.kernel_shape
    return math.prod(size.kernel_shape) <= 31**2 and height <= 31 and (height == 1 or width <= 64)


_SMALL_KERNEL = {"accepts": _suits_direct_sums, "temporaries": 0}


@variant("convolve", "fftconvolve", needs="fftconvolve", ordinary=True, temporaries=8)
def library_call(task: Task) -> Call:
    library, size = task.library, task.size
    if hasattr(library, "fast_length"):
        # Along an axis where either is 1 long, it only multiplies.
        extents = zip(full_shape(size), map(min, size.shape, size.kernel_shape), strict=True)
        padded = (library.fast_length(n) if least > 1 else n for n, least in extents)
        task.note = f"padded to {Size(tuple(padded))}"
    convolve = with_option(task, library.fftconvolve(), "mode", task.workload.mode, "full")
    return partial(convolve, *task.inputs)


@variant("convolve", "kept-spectrum", needs="fftconvolve", constant=(1,), temporaries=8)
def kept_spectrum(task: Task) -> Call:
    from scipy.fft import next_fast_len

    (image, kernel), kept = task.inputs, task.workload.kept(task.size)
    rfftn, irfftn = task.library.transform("rfft"), task.library.transform("irfft")
    padded = tuple(next_fast_len(extent, real=True) for extent in full_shape(task.size))
    axes, task.note = tuple(range(len(padded))), f"padded to {Size(padded)}"
    spectrum = rfftn(kernel, padded, axes)

    def call() -> Array:
        product = rfftn(image, padded, axes)
        product *= spectrum
        return irfftn(product, padded, axes)[kept]

    return call


@variant("convolve", "overlap-save", needs="plan", constant=(1,), temporaries=10)
def overlap_save(task: Task) -> Call:
    """Overlapping tiles go through one batched FFT, small enough to run from fast memory."""
    library, xp, (image, kernel) = task.library, task.library.xp, task.inputs
    real, rank, halo = task.precision.real, image.ndim, np.array(kernel.shape) - 1
    reach = np.minimum(4 * halo, halo + full_shape(task.size))
    tile = tuple(max(_TILE[rank], 2 ** int(each - 1).bit_length()) for each in reach)
    valid = tile - halo
    counts = -(-np.array(full_shape(task.size)) // valid)
    task.note = f"padded to {Size(tuple(counts))} tiles of {Size(tile)}"

    padded = xp.zeros((counts * valid + halo).tolist(), real)
    inside = padded[tuple(map(slice, halo, halo + image.shape))]
    steps = (*(valid * padded.strides).tolist(), *padded.strides)
    windows = xp.lib.stride_tricks.as_strided(padded, (*counts.tolist(), *tile), steps)
    tiles = library.empty(ArraySpec((int(counts.prod()), *tile), real))
    halved = (*tiles.shape[:-1], tile[-1] // 2 + 1)
    spectra = library.empty(ArraySpec(halved, task.precision.complex))
    axes = tuple(range(1, rank + 1))
    forward = library.plan("rfft", tiles, spectra, axes)
    inverse = library.plan("irfft", spectra, tiles, axes)
    gain = np.fft.rfftn(widened(library.to_host(kernel)), tile, range(rank), "forward")
    gain = library.to_device(gain.astype(task.precision.complex))
    grid = tiles.reshape(windows.shape)
    interleaved = [axis + offset for axis in range(rank) for offset in (0, rank)]
    kept = grid[(..., *map(slice, halo, tile))].transpose(interleaved)
    answer = xp.empty(kept.shape, real)
    out = answer.reshape((counts * valid).tolist())[task.workload.kept(task.size)]

    def call() -> Array:
        inside[...] = image
        grid[...] = windows
        forward()
        xp.multiply(spectra, gain, out=spectra)
        inverse()
        answer[...] = kept
        return out

    return call


@variant(
    "convolve",
    "fused-tiles",
    library="cupy",
    precisions=("fp32",),
    accepts=lambda size: size.kernel <= convolution.WIDEST_KERNEL,
    constant=(1,),
    temporaries=0,
    kernels=convolution.SOURCE,
    only={"mode": ("full",)},
)
def fused_tiles(task: Task) -> Call:
    image, kernel = task.inputs
    apply, tile = convolution.tiled_convolution(kernel), convolution.tile_for(kernel)
    task.note = f"padded to tiles of {tile}x{tile}"
    if len(kernel) >= convolution.WIDE_KERNEL and tile == 64:
        valid = tile - len(kernel) + 1
        task.note += f", since shared memory holds no more, and only {valid}x{valid} of each is new"
    return partial(apply, image, task.out)


@variant("convolve", "direct", library="cupy", kernels=files("convolve_direct.cu"), **_SMALL_KERNEL)
def direct_on_gpu(task: Task) -> Call:
    (image, kernel, out), start = _in_three_axes(task)
    flat = kernel.shape[1] == 1
    width, rows, depth = (256, 1, min(4, out.shape[1])) if flat else (32, 8, 32 // out.itemsize)
    lengths = {"N": image.shape, "K": kernel.shape, "O": out.shape, "S": start}
    constants = {
        name + axis: n for name in lengths for axis, n in zip("ZYX", lengths[name], strict=True)
    }
    program = cuda_kernel(
        "convolve_direct.cu",
        "convolve",
        out.dtype,
        WIDTH=width,
        ROWS=rows,
        DEPTH=depth,
        **constants,
    )
    blocks = len(out) * blocks_for(out.shape[1], rows * depth) * blocks_for(out.shape[2], width)
    return writing_out(task, program, (blocks,), (width, rows), (image, kernel, out))


@variant("convolve", "direct", library="numba", kernels=files("numba_convolve.py"), **_SMALL_KERNEL)
def direct_on_cpu(task: Task) -> Call:
    from peakbench.builtin.kernels.numba_convolve import convolve

    arrays, start = _in_three_axes(task)
    return writing_out(task, convolve, *arrays, np.array(start))


def _in_three_axes(task: Task) -> tuple[list[Array], list[int]]:
    """The inputs and the output, and where that starts within the full convolution."""
    missing = 3 - task.out.ndim
    arrays = [array.reshape((1,) * missing + array.shape) for array in (*task.inputs, task.out)]
    return arrays, [0] * missing + [span.start for span in task.workload.kept(task.size)]
