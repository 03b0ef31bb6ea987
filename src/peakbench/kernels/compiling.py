"""Compiles a CUDA source file for the constants of one case."""

from pathlib import Path
from typing import Any

import numpy as np

FOLDER = Path(__file__).parent


def cuda_source(*files: Path, **constants: int) -> str:
    lines = [f"constexpr long long {key} = {value};" for key, value in constants.items()]
    return "\n".join([*lines, *(file.read_text(encoding="utf-8") for file in files)])


def cuda_kernel(file: Path, name: str, dtype: np.dtype, **constants: int) -> Any:
    """Compile a kernel for one dtype, whose real type the source calls `real`."""
    import cupy

    real = "float" if dtype in (np.float32, np.complex64) else "double"
    source = f"typedef {real} real;\n{cuda_source(file, **constants)}"
    return cupy.RawKernel(source, name, options=("--std=c++17",))


def blocks_for(count: int, per_block: int) -> int:
    return -(-count // per_block)
