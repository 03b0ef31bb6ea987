"""Convolution by FFTs of overlapping tiles, all in one kernel."""

from collections.abc import Callable

import numpy as np

from peakbench.arrays.host import Array, widened
from peakbench.errors import Unsupported
from peakbench.kernels.checks import check_array, check_device, output
from peakbench.kernels.compiling import FOLDER, blocks_for, cuda_kernel

SOURCE = FOLDER / "convolve_fused.cu"
WIDEST_KERNEL = 64
# Wider kernels waste most of a small tile on its halo.
WIDE_KERNEL = 21
_FLOAT32 = (np.dtype(np.float32),)


def tiled_convolution(kernel: Array) -> Callable[..., Array]:
    """Gives `apply(image, out=None)`, the full convolution of a 2-D float32 image with `kernel`.

    The kernel is square and at most 64 wide. Its values are read once, now.
    """
    import cupy

    check_array("kernel", kernel, _FLOAT32, alignment=4)
    if kernel.ndim != 2 or not kernel.shape[0] == kernel.shape[1] <= WIDEST_KERNEL:
        raise Unsupported(
            f"`kernel` must be square, 2-D and at most {WIDEST_KERNEL} wide, not {kernel.shape}"
        )
    width, device = len(kernel), kernel.data.device_id
    tile = tile_for(kernel)
    threads, shared, valid = 4 * tile, 8 * tile * (tile + 1), tile - width + 1
    program = cuda_kernel(SOURCE, "convolve", kernel.dtype, K=width, TILE=tile, THREADS=threads)
    program.max_dynamic_shared_size_bytes = shared
    order = np.arange(tile).reshape(8, -1).T.reshape(-1)
    values = np.fft.fft2(widened(kernel.get()), (tile, tile))[np.ix_(order, order)] / tile**2
    spectrum = cupy.asarray(np.ascontiguousarray(values.T, np.complex64), blocking=True)

    def apply(image: Array, out: Array = None) -> Array:
        check_array("image", image, _FLOAT32, alignment=4)
        check_device("kernel", device)
        if image.ndim != 2 or max(image.shape) >= 2**30:
            raise Unsupported(f"`image` must be 2-D with sides under 2^30, not {image.shape}")
        rows, columns = image.shape
        down, across = full = (rows + width - 1, columns + width - 1)
        out = output(out, full, image.dtype, image, alignment=4)
        blocks = blocks_for(down, valid) * blocks_for(across, 2 * valid)
        arguments = (image, spectrum, out, np.int32(rows), np.int32(columns))
        program((blocks,), (threads,), arguments, shared_mem=shared)
        return out

    return apply


def tile_for(kernel: Array) -> int:
    """The side of a tile. The larger one fills a multiprocessor's shared memory."""
    room = kernel.device.attributes["MaxSharedMemoryPerBlockOptin"]
    return 128 if len(kernel) >= WIDE_KERNEL and room > 132 * 1024 else 64
