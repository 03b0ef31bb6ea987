"""PyTorch, on the CPU and on the GPU."""

import sys
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from peakbench import ArraySpec, Library, Precision
from peakbench.builtin.libraries.cupy import CUPY_INSTALL, CUPY_PACKAGE
from peakbench.model.arrays import Array
from peakbench.model.precision import FULL_PRECISIONS, PRECISIONS


class Torch(Library):
    name = "torch"
    packages: ClassVar[tuple[str, ...]] = ("torch",)
    install = "pip install torch"
    offers = dict.fromkeys(("arrays", "compile", "matmul", "transform"), FULL_PRECISIONS)
    place = "cpu"

    def __init__(self, threads: int) -> None:
        import torch

        super().__init__(threads)
        self.xp, self.pad = torch, torch.nn.functional.pad
        torch.set_num_threads(threads)

    def granted_threads(self) -> int:
        return self.xp.get_num_threads()

    def builds(self) -> dict[str, str]:
        lines = (line.strip(" -") for line in self.xp.__config__.show().splitlines())
        return {"blas": next((line for line in lines if "Math Kernel" in line), "not MKL")}

    def empty(self, spec: ArraySpec) -> Array:
        return self.xp.empty(spec.shape, dtype=getattr(self.xp, spec.dtype), device=self.place)

    def to_host(self, array: Array) -> np.ndarray:
        return array.numpy(force=True)

    def upload(self, host: np.ndarray, array: Array) -> None:
        array.copy_(self.xp.from_numpy(host))

    def download(self, array: Array, host: np.ndarray) -> None:
        self.xp.from_numpy(host).copy_(array)

    def reset(self) -> None:
        # After eight shapes of one function it would stop compiling, and run it eagerly.
        if "torch._dynamo" in sys.modules:
            self.xp.compiler.reset()

    def is_out_of_memory(self, error: Exception) -> bool:
        known = (MemoryError, self.xp.OutOfMemoryError)
        return isinstance(error, known) or "can't allocate memory" in str(error)

    def compile(self, function: Callable[..., Array]) -> Callable[..., Array]:
        return self.xp.compile(function, dynamic=False, fullgraph=True)

    def matmul(self, a: Array, b: Array, out: Array = None) -> Array:
        return self.xp.matmul(a, b, out=out)

    def transform(self, kind: str) -> Callable[..., Array]:
        return getattr(self.xp.fft, f"{kind}n")


class TorchCuda(Torch):
    name = "torch-cuda"
    device = "gpu"
    packages = ("torch", CUPY_PACKAGE)
    install = f"{CUPY_INSTALL} torch  # a CUDA {{cuda}} build of torch"
    offers = Torch.offers | {"matmul": tuple(PRECISIONS)}
    place = "cuda"

    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        self.synchronize()

    def builds(self) -> dict[str, str]:
        return {"cuda": self.xp.version.cuda}

    def use_precision(self, precision: Precision) -> None:
        self.xp.set_float32_matmul_precision("high" if precision.name == "tf32" else "highest")

    def synchronize(self) -> None:
        self.xp.cuda.synchronize()

    def reset(self) -> None:
        super().reset()
        self.xp.backends.cuda.cufft_plan_cache.clear()
        self.xp.cuda.empty_cache()
