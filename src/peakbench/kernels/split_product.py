"""An fp32 matrix product as three fp16 products on Hopper's tensor units."""

import math
from collections.abc import Callable
from functools import lru_cache
from tempfile import NamedTemporaryFile
from typing import Any

import numpy as np

from peakbench.arrays.host import Array
from peakbench.errors import Unsupported
from peakbench.kernels.checks import check_array, output
from peakbench.kernels.compiling import FOLDER, blocks_for, cuda_source
from peakbench.kernels.split_range import keeps_precision

SOURCES = (FOLDER / "split_operands.cu", FOLDER / "split_product.cu")
_TILE, _SLAB_DEPTH, _SLAB_BYTES = 128, 32, 128 * 128
_RUN, _STAGES = 4, 4
_FLOAT32 = (np.dtype(np.float32),)


def split_matmul(a: Array, b: Array, out: Array = None, *, check_range: bool = True) -> Array:
    """a @ b for float32 matrices or equal batches of them, either of which may be transposed.

    It refuses values whose range would cost digits. That check takes three passes and waits for
    the GPU, so turn it off for values like those that have passed.
    """
    a_along_k, b_along_k = not _is_transposed("a", a), _is_transposed("b", b)
    if a.shape[:-2] != b.shape[:-2] or a.shape[-1] != b.shape[-2]:
        raise ValueError(f"the shapes {a.shape} and {b.shape} differ in their batch or inner side")
    out = output(out, (*a.shape[:-1], b.shape[-1]), a.dtype, a, b)
    multiply = _prepared(out.shape, a.shape[-1], a_along_k, b_along_k, out.data.device_id)
    if check_range and not keeps_precision(a, b):
        raise Unsupported(
            "these inputs are of too wide a range for fp16 halves: they are not finite, or the "
            "answer depends on values under 1e-5 of the largest in their row of A or column of B"
        )
    multiply(a, b, out)
    return out


def _is_transposed(name: str, matrices: Array) -> bool:
    """Checks it, and tells whether its columns are contiguous, and not its rows."""
    import cupy

    is_matrix = isinstance(matrices, cupy.ndarray) and matrices.ndim > 1
    transposed = is_matrix and not matrices.flags.c_contiguous
    check_array(name, matrices.swapaxes(-1, -2) if transposed else matrices, _FLOAT32)
    if not is_matrix:
        raise Unsupported(f"`{name}` must be a matrix or a batch of them, not {matrices.shape}")
    return transposed


@lru_cache(256)
def _prepared(
    shape: tuple[int, ...], k: int, a_along_k: bool, b_along_k: bool, device: int
) -> Callable[[Array, Array, Array], None]:
    """What writes a product of that shape into its third argument."""
    import cupy

    if (capability := cupy.cuda.Device(device).compute_capability) != "90":
        raise Unsupported(
            "the split product is written for Hopper's tensor units (compute capability 9.0), "
            f"and this GPU has {capability[:-1]}.{capability[-1]}"
        )
    (m, n), batch, slabs = shape[-2:], math.prod(shape[:-2]), blocks_for(k, _SLAB_DEPTH)
    a_tiles, b_tiles = blocks_for(m, _TILE), 2 * blocks_for(n, 2 * _TILE)
    find_tops, split, multiply = _compiled(
        M=m,
        N=n,
        K=k,
        BATCH=batch,
        A_TILES=a_tiles,
        B_TILES=b_tiles,
        A_ALONG_K=int(a_along_k),
        B_ALONG_K=int(b_along_k),
        RUN=_RUN,
        STAGES=_STAGES,
        # Slabs between settings aside. Each adds 1.2e-7 to the error, and cuBLAS's grows with K.
        PERIOD=8 if k >= 4096 else 4 if k >= 1024 else 2,
    )
    # The ring, with room to align it and for its barriers.
    multiply.max_dynamic_shared_size_bytes = shared = 3 * _STAGES * _SLAB_BYTES + 2048
    tiles = batch * (a_tiles + b_tiles)
    runs = (tiles * blocks_for(slabs, _RUN),)

    def call(a: Array, b: Array, out: Array) -> None:
        # From the current stream's pool, so that calls on two streams share nothing.
        tops = cupy.zeros(tiles * _TILE, np.uint32)
        halves = cupy.empty(tiles * slabs * _SLAB_BYTES, np.uint8)
        find_tops(runs, (512,), (a, b, tops))
        split(runs, (512,), (a, b, tops, halves))
        multiply((batch * a_tiles * b_tiles // 2,), (384,), (halves, tops, out), shared_mem=shared)

    return call


def _compiled(**constants: int) -> list[Any]:
    """Not by RawModule(code=...), which cannot be told to use Hopper's own instructions."""
    import cupy
    from cupy.cuda import nvrtc

    program = nvrtc.createProgram(cuda_source(*SOURCES, **constants), "split.cu", (), ())
    try:
        nvrtc.compileProgram(program, ("--std=c++17", "-arch=sm_90a"))
        binary = nvrtc.getCUBIN(program)
    finally:
        nvrtc.destroyProgram(program)
    with NamedTemporaryFile(suffix=".cubin", buffering=0) as file:
        file.write(binary)
        module = cupy.RawModule(path=file.name)
        return [module.get_function(name) for name in ("find_tops", "split", "multiply")]
