"""A 2-D FFT in two passes over memory, and spectral filters in three.

Between passes the array lies in tiles, as long and as wide as the blocks that write and read it.
A write of less than a 32-byte sector costs several times as much as a whole one, and a read of one
only a little more, which decides the order of the passes and of the tiles.
"""

import math
import operator
from collections.abc import Callable
from functools import cache

import numpy as np

from peakbench.arrays.host import Array
from peakbench.errors import Unsupported
from peakbench.kernels.checks import check_array, check_device, output
from peakbench.kernels.compiling import blocks_for
from peakbench.kernels.fft_lines import LinePlan, plan_lines
from peakbench.kernels.fft_passes import Pass, PassKind, Tiling, compile_pass

_COMPLEX = (np.complex64, np.complex128)
_SECTOR_BYTES = 32
# Two lines a block fill a sector's tile, and leave room for a second block, which computes while
# the first waits for memory.
_LINES = 2

Shape = tuple[int, int]


def fft2(x: Array, out: Array = None) -> Array:
    """`numpy.fft.fft2` of a complex 2-D array. `out` may be `x`."""
    return _transform("forward", x, out)


def ifft2(x: Array, out: Array = None) -> Array:
    """`numpy.fft.ifft2` of a complex 2-D array. `out` may be `x`."""
    return _transform("inverse", x, out)


def spectral_filter(h: Array) -> Callable[..., Array]:
    """A function `apply(x, out=None)` that gives `ifft2(fft2(x) * h)`. `out` may be `x`."""
    _check_plane("h", h)
    return _filter(h, h.shape, h.dtype)


def real_spectral_filter(h: Array, shape: Shape) -> Callable[..., Array]:
    """The same for `irfft2(rfft2(x) * h, shape)`, where `x` is real and has that shape."""
    _check_plane("h", h)
    if len(shape) != 2 or min(shape) < 1:
        raise ValueError(f"`shape` must be two positive lengths, not {shape}")
    rows, columns = map(operator.index, shape)
    check_array("h", h, _COMPLEX, (rows, columns // 2 + 1), h.itemsize)
    return _filter(h, (rows, columns), np.finfo(h.dtype).dtype)


def _check_plane(name: str, array: Array) -> None:
    check_array(name, array, _COMPLEX, alignment=getattr(array, "itemsize", 1))
    if array.ndim != 2:
        raise Unsupported(f"`{name}` must have two axes, not {array.ndim}")


def _transform(kind: PassKind, x: Array, out: Array) -> Array:
    import cupy

    _check_plane("x", x)
    out = output(out, x.shape, x.dtype, alignment=x.itemsize)
    first, second, size = _transform_passes(kind, x.shape, x.itemsize, x.data.device_id)
    tiles = cupy.empty(size, x.dtype)
    first(x, tiles, x)
    second(tiles, out, x)
    return out


def _filter(h: Array, shape: Shape, dtype: np.dtype) -> Callable[..., Array]:
    import cupy

    device, is_real, spectrum = h.data.device_id, dtype != h.dtype, h.dtype
    (first, middle, last), sizes, width = _filter_passes(shape, is_real, h.itemsize, device)
    rows, columns = h.shape
    padded = cupy.zeros((rows, blocks_for(columns, width) * width), spectrum)
    padded[:, :columns] = h
    factors = padded.reshape(rows, -1, width).transpose(1, 0, 2).copy()
    cupy.cuda.get_current_stream().synchronize()  # It may be applied on another stream.

    def apply(x: Array, out: Array = None) -> Array:
        check_array("x", x, (dtype,), shape, dtype.itemsize)
        check_device("h", device)
        out = output(out, shape, dtype, alignment=dtype.itemsize)
        there, back = (cupy.empty(size, spectrum) for size in sizes)
        first(x, there, factors)
        middle(there, back, factors)
        last(back, out, factors)
        return out

    return apply


@cache
def _transform_passes(
    kind: PassKind, shape: Shape, itemsize: int, device: int
) -> tuple[Pass, Pass, int]:
    (rows, columns), plain = shape, Tiling.of(*shape)
    of_rows, of_columns = _plans(shape, itemsize, device, _SECTOR_BYTES // itemsize)
    steps = [(of_rows, rows, plain), (of_columns, columns, plain.transposed)]
    if math.gcd(of_columns.lines, columns) * itemsize < _SECTOR_BYTES:
        steps.reverse()
    (first, first_count, source), (second, second_count, target) = steps
    tiles = _between(first, first_count, second, second_count)
    scale = 1 / (rows * columns) if kind == "inverse" else 1
    return (
        compile_pass(kind, first, first_count, source, tiles),
        compile_pass(kind, second, second_count, tiles.transposed, target, scale),
        tiles.size,
    )


@cache
def _filter_passes(
    shape: Shape, is_real: bool, itemsize: int, device: int
) -> tuple[tuple[Pass, Pass, Pass], tuple[int, int], int]:
    """Also the sizes of the two arrays between them, and the columns that a block filters."""
    rows, columns = shape[0], shape[1] // 2 + 1 if is_real else shape[1]
    of_rows, of_columns = _plans(shape, itemsize, device, _LINES)
    plain = Tiling.of(*shape)
    there = _between(of_rows, rows, of_columns, columns)
    back = _between(of_columns, columns, of_rows, rows)
    scale = (0.5 if is_real else 1) / math.prod(shape)
    passes = (
        compile_pass("from_real" if is_real else "forward", of_rows, rows, plain, there),
        compile_pass("filter", of_columns, columns, there.transposed, back, scale),
        compile_pass("to_real" if is_real else "inverse", of_rows, rows, back.transposed, plain),
    )
    return passes, (there.size, back.size), of_columns.lines


def _plans(shape: Shape, itemsize: int, device: int, columns: int) -> tuple[LinePlan, LinePlan]:
    """For the rows, and for so many columns a block."""
    import cupy

    shared_bytes = cupy.cuda.Device(device).attributes["MaxSharedMemoryPerBlockOptin"]
    of_rows = plan_lines(shape[1], itemsize, shared_bytes, _LINES)
    return of_rows, plan_lines(shape[0], itemsize, shared_bytes, columns)


def _between(writer: LinePlan, written: int, reader: LinePlan, read: int) -> Tiling:
    """As the writer sees it. Scattered writes are the cheaper, if they fill sectors."""
    if writer.bytes_across * reader.lines < _SECTOR_BYTES:
        return Tiling.of(written, read, writer.lines, reader.lines)
    return Tiling.of(read, written, reader.lines, writer.lines).transposed
