"""Refuses the arrays on which a kernel would fault or give a wrong answer.

These run in every call, so they read attributes only and never wait for the GPU.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from peakbench.arrays.host import Array
from peakbench.errors import Unsupported


def check_array(
    name: str,
    array: Array,
    dtypes: Sequence[Any],
    shape: tuple[int, ...] | None = None,
    alignment: int = 16,
) -> None:
    """It must be a C-contiguous CuPy array with elements, on the current device."""
    import cupy

    if not isinstance(array, cupy.ndarray):
        kind = f"{type(array).__module__}.{type(array).__name__}"
        raise TypeError(f"`{name}` must be a CuPy array, not a {kind}: use cupy.asarray({name})")
    if array.dtype not in dtypes:
        known = " or ".join(np.dtype(each).name for each in dtypes)
        raise Unsupported(f"`{name}` must hold {known}, not {array.dtype}")
    if shape is not None and array.shape != shape:
        raise ValueError(f"`{name}` must have the shape {shape}, not {array.shape}")
    if not array.size:
        raise Unsupported(f"`{name}` has no elements")
    if not array.flags.c_contiguous:
        raise Unsupported(f"`{name}` must be C-contiguous: use cupy.ascontiguousarray({name})")
    if array.data.ptr % alignment:
        raise Unsupported(f"`{name}` must start at a multiple of {alignment} bytes, as a copy does")
    check_device(name, array.data.device_id)


def check_device(name: str, device: int) -> None:
    import cupy

    if device != (current := cupy.cuda.runtime.getDevice()):
        raise ValueError(f"`{name}` is on GPU {device}, but the current device is GPU {current}")


def output(
    out: Array, shape: tuple[int, ...], dtype: Any, *inputs: Array, alignment: int = 16
) -> Array:
    """A new array if `out` is None. Else `out`, which may not overlap these contiguous inputs."""
    import cupy

    if out is None:
        return cupy.empty(shape, dtype)
    check_array("out", out, (dtype,), shape, alignment)
    for each in inputs:
        if -each.nbytes < each.data.ptr - out.data.ptr < out.nbytes:
            raise ValueError("`out` must not share memory with an input")
    return out
