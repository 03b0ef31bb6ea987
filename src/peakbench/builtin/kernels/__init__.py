"""Hand-written kernels, imported only by the variants that run them."""

from pathlib import Path
from typing import Any

import numpy as np

from peakbench.kernels import compiling
from peakbench.kernels.compiling import blocks_for as blocks_for

_FOLDER = Path(__file__).parent


def files(*names: str) -> tuple[Path, ...]:
    return tuple(_FOLDER / name for name in names)


def cuda_kernel(file: str, name: str, dtype: np.dtype, **constants: int) -> Any:
    return compiling.cuda_kernel(_FOLDER / file, name, dtype, **constants)
