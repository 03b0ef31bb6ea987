"""What readers call the built-in workloads and variants, in records of any age.

A plug-in's names are its author's own words, so they need no titles.
"""

import re
from functools import cache
from typing import NamedTuple

# Its title, and what a batch of it consists of.
_WORKLOADS = {
    "fft": ("FFT", "transform"),
    "ifft": ("inverse FFT", "transform"),
    "rfft": ("real FFT", "transform"),
    "irfft": ("inverse real FFT", "transform"),
    "gemm": ("matrix product", "product"),
    "convolve": ("convolution", ""),
    "diff_y": ("difference of rows", ""),
    "laplace": ("Laplacian stencil", ""),
    "heat": ("heat equation", ""),
    "launch": ("launch-shape test", ""),
    "transfer": ("transfer", ""),
    "memory": ("memory test", ""),
    "copy": ("array copy", ""),
    "triad": ("triad a = b + s * c", ""),
    "fma": ("multiply-add loop", ""),
    "mma": ("tensor-unit loop", ""),
}
_LAUNCH_CASES = {
    "a-loop": "a loop",
    "b-closed-form": "a formula",
    "c-unused-loop": "an unused loop",
}
_LAUNCH_SHAPES = {"": "", "-each": " and a block an element", "-1": " and 1 thread a block"} | {
    f"-{2**power}": f" and {2**power} threads a block" for power in range(1, 11)
}
# By their workloads. Each follows a library's name and "with".
_VARIANTS = {
    "i?r?fft": {
        "call": "a plain call",
        "planned": "a reused plan",
        "plan-each-call": "a new plan each call",
        "estimate": "a quickly made plan",
        "patient": "a long-sought plan",
        "promoted": "a complex transform",
        "no-pool": "no memory pool",
        "batch-last": "the batch as last axis",
        "in-place": "an in-place plan",
        "padded-rows": "padded rows",
        "looped": "one transform at a time",
        "pageable": "one copy each way",
        "pinned": "pinned memory",
        "overlapped": "overlapped copies",
        "mapped": "mapped host memory",
    },
    "gemm": {
        "allocating": "a plain call",
        "preallocated": "a reused output",
        "split": "fp16 halves",
    },
    "convolve": {
        "fftconvolve": "a plain call",
        "kept-spectrum": "the kernel's FFT kept",
        "overlap-save": "FFTs of tiles",
        "fused-tiles": "FFTs of tiles in one kernel",
        "direct": "direct sums",
    },
    "diff_y|laplace|heat|copy|triad|fma|mma": {
        "memcpy": "a plain call",
        "out": "a reused output",
        "slices": "array slices",
        "roll": "roll()",
        "fused": "an elementwise kernel",
        "compiled": "its compiler",
        "jit": "its compiler",
        "tuned": "a hand-written kernel",
        "registers": "a hand-written kernel",
        "reads-twice": "a kernel that reads twice",
        "carries": "a kernel that reads once",
        "parallel": "a parallel loop",
        "streaming": "streaming stores",
        "each-step": "one pass a step",
        "fused-steps": "several steps a pass",
    },
    "launch": {
        name + suffix: case + shape
        for name, case in _LAUNCH_CASES.items()
        for suffix, shape in _LAUNCH_SHAPES.items()
    },
    "transfer": {
        "upload": "a pageable upload",
        "download": "a pageable download",
        "upload-pinned": "a pinned upload",
        "download-pinned": "a pinned download",
    },
    "memory": {"patterns": "patterns made of addresses"},
}


class Titles(NamedTuple):
    """Each is empty where there is none."""

    workload: str = ""
    batch_of: str = ""
    variant: str = ""


@cache
def titles_of(workload: str, variant: str) -> Titles:
    if workload not in _WORKLOADS:
        return Titles()
    variants = next(
        (each for names, each in _VARIANTS.items() if re.fullmatch(names, workload)), {}
    )
    return Titles(*_WORKLOADS[workload], variants.get(variant, ""))
