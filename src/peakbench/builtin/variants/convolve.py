"""Convolution. All but `fftconvolve` and `direct` keep the kernel's spectrum between calls."""

from functools import partial

import numpy as np

from peakbench import ArraySpec, Task, variant
from peakbench.builtin.kernels import blocks_for, cuda_kernel, files
from peakbench.builtin.variants.calls import writing_out
from peakbench.model.arrays import Array, widened
from peakbench.model.variant import Call

# Past this width the direct sum loses to every FFT, and outgrows a block's registers.
_SMALL_KERNEL = {"accepts": lambda size: size.kernel <= 31, "temporaries": 0}


@variant("convolve", "fftconvolve", needs="fftconvolve", ordinary=True, temporaries=8)
def library_call(task: Task) -> Call:
    return partial(task.library.fftconvolve(), *task.inputs)


@variant("convolve", "kept-spectrum", needs="fftconvolve", constant=(1,), temporaries=8)
def kept_spectrum(task: Task) -> Call:
    from scipy.fft import next_fast_len

    (image, kernel), (height, width) = task.inputs, task.out.shape
    rfftn, irfftn = task.library.transform("rfft"), task.library.transform("irfft")
    padded = tuple(next_fast_len(extent, real=True) for extent in (height, width))
    spectrum = rfftn(kernel, padded, (0, 1))

    def call() -> Array:
        product = rfftn(image, padded, (0, 1))
        product *= spectrum
        return irfftn(product, padded, (0, 1))[:height, :width]

    return call


@variant("convolve", "overlap-save", needs="plan", constant=(1,), temporaries=10)
def overlap_save(task: Task) -> Call:
    """Overlapping tiles go through one batched FFT, small enough to run from fast memory."""
    library, xp, (image, kernel) = task.library, task.library.xp, task.inputs
    halo, real = len(kernel) - 1, task.precision.real
    tile = max(256, 2 ** (4 * halo - 1).bit_length())
    valid = tile - halo
    down, across = (blocks_for(extent, valid) for extent in task.out.shape)

    padded = xp.zeros((down * valid + halo, across * valid + halo), real)
    inside = padded[halo : halo + image.shape[0], halo : halo + image.shape[1]]
    steps = (*(valid * stride for stride in padded.strides), *padded.strides)
    windows = xp.lib.stride_tricks.as_strided(padded, (down, across, tile, tile), steps)
    tiles = library.empty(ArraySpec((down * across, tile, tile), real))
    spectra = library.empty(ArraySpec((len(tiles), tile, tile // 2 + 1), task.precision.complex))
    forward = library.plan("rfft", tiles, spectra, (1, 2))
    inverse = library.plan("irfft", spectra, tiles, (1, 2))
    gain = np.fft.rfft2(widened(library.to_host(kernel)), (tile, tile)) / tile**2
    gain = library.to_device(gain.astype(task.precision.complex))
    grid = tiles.reshape(windows.shape)
    answer = xp.empty((down, valid, across, valid), real)
    kept = grid[:, :, halo:, halo:].transpose(0, 2, 1, 3)
    out = answer.reshape(down * valid, across * valid)[: task.out.shape[0], : task.out.shape[1]]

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
    accepts=lambda size: size.kernel <= 64 and max(size.shape) < 2**30,
    constant=(1,),
    temporaries=0,
    kernels=files("convolve_fused.cu"),
)
def fused_tiles(task: Task) -> Call:
    (image, kernel), out = task.inputs, task.out
    room = task.library.xp.cuda.Device().attributes["MaxSharedMemoryPerBlockOptin"]
    # The larger tile wastes less on its halo, but fills a multiprocessor's shared memory.
    tile, threads = (128, 512) if len(kernel) > 20 and room > 132 * 1024 else (64, 256)
    shared, valid = 8 * tile * (tile + 1), tile - len(kernel) + 1
    program = cuda_kernel(
        "convolve_fused.cu", "convolve", out.dtype, K=len(kernel), TILE=tile, THREADS=threads
    )
    program.max_dynamic_shared_size_bytes = shared

    order = np.arange(tile).reshape(8, -1).T.reshape(-1)
    spectrum = np.fft.fft2(widened(kernel.get()), (tile, tile))[np.ix_(order, order)] / tile**2
    spectrum = task.library.to_device(np.ascontiguousarray(spectrum.T, np.complex64))
    blocks = blocks_for(out.shape[0], valid) * blocks_for(out.shape[1], 2 * valid)
    arguments = (image, spectrum, out, *map(np.int32, image.shape))
    return writing_out(task, partial(program, shared_mem=shared), (blocks,), (threads,), arguments)


@variant("convolve", "direct", library="cupy", kernels=files("convolve_direct.cu"), **_SMALL_KERNEL)
def direct_on_gpu(task: Task) -> Call:
    (image, kernel), out = task.inputs, task.out
    depth = 32 // out.itemsize
    program = cuda_kernel("convolve_direct.cu", "convolve", out.dtype, K=len(kernel), DEPTH=depth)
    blocks = blocks_for(out.shape[0], 8 * depth) * blocks_for(out.shape[1], 32)
    arguments = (image, kernel, out, *map(np.int64, image.shape))
    return writing_out(task, program, (blocks,), (32, 8), arguments)


@variant("convolve", "direct", library="numba", kernels=files("numba_convolve.py"), **_SMALL_KERNEL)
def direct_on_cpu(task: Task) -> Call:
    from peakbench.builtin.kernels.numba_convolve import convolve

    return writing_out(task, convolve, *task.inputs, task.out)
