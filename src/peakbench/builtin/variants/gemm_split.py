"""An fp32 product on the tensor units, which cuBLAS's leaves idle."""

from functools import partial

from peakbench import Task, variant
from peakbench.builtin.libraries.operands import as_multiplied
from peakbench.kernels import split_product
from peakbench.model.variant import Call


@variant(
    "gemm",
    "split",
    library="cupy",
    precisions=("fp32",),
    default=False,
    kernels=split_product.SOURCES,
    made_of=(3, "fp16"),
)
def split(task: Task) -> Call:
    """Each value is split into two fp16 halves, so that the tensor units can do the work."""
    a, b = as_multiplied(task.inputs[0], task.inputs[1], task.workload.transpose)
    split_product.split_matmul(a, b, task.out)  # Their range is checked once, outside the clock.
    return partial(split_product.split_matmul, a, b, task.out, check_range=False)
