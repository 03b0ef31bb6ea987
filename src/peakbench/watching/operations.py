"""The one table of array operations: what each reads, writes and computes, in any library."""

import math
from typing import Any, NamedTuple

from peakbench.watching.operands import LIBRARIES, Callee, Operand, arrays_of, is_known

_NAMES = {
    "elementwise": """add subtract multiply divide negative positive absolute square conjugate
        reciprocal maximum minimum clip where greater greater_equal less less_equal equal not_equal
        logical_and logical_or logical_not bitwise_and bitwise_or bitwise_xor invert left_shift
        right_shift sign floor ceil rint round isnan isfinite relu diff outer add.outer
        subtract.outer multiply.outer""",
    "function": """sqrt rsqrt power exp expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan
        arctan2 sinh cosh tanh hypot remainder floor_divide erf sigmoid gelu softmax angle
        interp""",
    "reduction": """sum mean prod max min argmax argmin any all count_nonzero std var norm cumsum
        cumprod average""",
    "copy": """copy copyto fill astype array asarray ascontiguousarray asfortranarray reshape ravel
        flatten transpose swapaxes moveaxis permute squeeze unsqueeze expand_dims broadcast_to view
        flip real imag detach roll pad concatenate stack hstack vstack tile repeat meshgrid triu
        tril fftshift ifftshift to float double half cpu cuda get set asnumpy numpy from_numpy
        tensor as_tensor contiguous""",
    "fill": "ones full arange linspace eye identity ones_like full_like zeros_like zeros",
    "allocation": "empty empty_like ndarray",
    "gather": "take",
    "product": "matmul dot vdot inner tensordot einsum linear",
    "fft": "fft ifft fft2 ifft2 fftn ifftn rfft irfft rfft2 irfft2 rfftn irfftn",
    "linalg": "solve inv cholesky det slogdet lu_factor qr svd eig eigh eigvalsh lstsq pinv cov",
    "sort": "sort argsort partition argpartition median unique histogram bincount nonzero",
    "random": """rand randn randint random random_sample uniform normal standard_normal integers
        exponential poisson rand_like randn_like permutation""",
    "wait": "item tolist synchronize deviceSynchronize",
}
FAMILIES = {name: family for family, names in _NAMES.items() for name in names.split()}
_ALIASES = {"sub": "subtract", "mul": "multiply", "div": "divide", "true_divide": "divide"}
_ALIASES |= {"abs": "absolute", "neg": "negative", "pow": "power", "conj": "conjugate"}
_ALIASES |= {"clamp": "clip", "clone": "copy", "cat": "concatenate", "mod": "remainder"}
_ALIASES |= {"mm": "matmul", "bmm": "matmul", "mv": "matmul", "amax": "max", "amin": "min"}
# For each real and each complex element. A function such as `exp` has no agreed count.
_FLOPS = dict.fromkeys(("add", "subtract", "diff", "sum", "mean", "cumsum"), (1, 2))
_FLOPS |= dict.fromkeys(("multiply", "square", "outer", "prod", "cumprod"), (1, 6))
_FLOPS |= {"divide": (1, 11), "reciprocal": (1, 6), "norm": (2, 4), "var": (4, 8), "std": (4, 8)}
# In times the cube of the order. Those that iterate have no fixed count.
_CUBES = {"cholesky": 1 / 3, "solve": 2 / 3, "det": 2 / 3, "slogdet": 2 / 3, "inv": 2}
_READS_ONE_VALUE = ("float", "int", "bool", "complex", "print")
_WRITES_FIRST = ("copyto", "fill", "set")
# Elsewhere in SciPy the same names mean other things, as `stats.norm` does.
_OF_SCIPY = ("scipy.fft", "scipy.linalg")


class ArrayWork(NamedTuple):
    """What one operation did. The names are NumPy's, whichever library did it."""

    name: str
    family: str
    """A key of the table, or `view`, `scalar`, `element`, `sparse`, `transfer` or `other`."""
    reads: tuple[Operand, ...] = ()
    writes: tuple[Operand, ...] = ()
    flops: float = 0
    in_place: bool = False
    kind: str = ""
    """How it is written, as `Place.kind`. `x[i] += y` is a `store_update`."""
    given: tuple = ()
    """Its operands as they were described: a call's positional ones, or the array and the key."""
    keywords: tuple[tuple[str, Any], ...] = ()
    made: tuple[Operand, ...] = ()
    """What it allocated and left untouched."""

    @property
    def arrays(self) -> tuple[Operand, ...]:
        return self.reads + self.writes

    @property
    def bytes(self) -> int:
        return sum(each.bytes for each in (*set(self.reads), *self.writes))

    @property
    def on_gpu(self) -> bool:
        return self.family == "wait" or any(each.on_gpu for each in self.arrays)


def work_of_call(
    callee: Callee, args: tuple, kwargs: dict[str, Any], result: Any
) -> ArrayWork | None:
    """None unless the function and all its arguments are understood."""
    args, kwargs = callee.args + args, dict(callee.kwargs) | kwargs
    library, name = callee.module.partition(".")[0], callee.name
    if library == "builtins" and name in _READS_ONE_VALUE:
        return work_of("item", args, None)
    is_ours = library in (*LIBRARIES, "cupy_backends") or (library, name) == ("builtins", "abs")
    if not is_ours or (library == "scipy" and not callee.module.startswith(_OF_SCIPY)):
        return None
    out = kwargs.pop("out", None)
    if library == "torch" and name.endswith("_"):
        name, out = name[:-1], args[0]
    name = name.removeprefix("fft_").removeprefix("linalg_")
    name = _ALIASES.get(name, name)
    if name in _WRITES_FIRST or (out and FAMILIES.get(name) in ("copy", "random")):
        out, args = (out, args[1:]) if out else (args[0], args[1:])
    elif callee.module.endswith(".ufunc") and type(result) is Operand and result in args[1:]:
        out, args = result, args[:-1]
    elif name == "sort" and result is None:
        out = args[0]
    family = FAMILIES.get(name)
    if not family and callee.module.endswith(".ufunc") and not name.endswith(".at"):
        family = "reduction" if "." in name else "function"
    if not family or "where" in kwargs:
        return None
    return work_of(name, args, out or result, bool(out), family, kwargs)


def work_of(
    name: str,
    args: tuple,
    result: Any,
    in_place: bool = False,
    family: str = "",
    kwargs: dict[str, Any] | None = None,
) -> ArrayWork | None:
    given = (*args, *(kwargs or {}).values())
    if name == "power" and args[1:] == (2,):
        name, family = "square", ""
    family = family or FAMILIES[name]
    reads, writes = tuple(arrays_of(given)), tuple(arrays_of([result]))
    # A method with nothing given belongs to an array of an unknown kind, unless it draws a number.
    is_plain = all(isinstance(each, int | float | complex) for each in (*given, result))
    if is_plain and (given or family == "random"):
        return ArrayWork(name, "scalar")
    if family == "wait":
        on_gpu = tuple(each for each in reads if each.on_gpu)
        return ArrayWork(name, family, on_gpu) if on_gpu or name.endswith("ynchronize") else None
    if not (reads or writes) or not is_known((given, result)):
        return None
    if family == "allocation" or (name == "zeros" and writes[0].library == "numpy"):
        return ArrayWork(name, "allocation", made=writes)  # A later line first touches its pages.
    if family == "fill" or name.endswith("_like"):
        reads = ()
    if any(each.sparse_shape for each in reads):
        return _sparse_product(name, reads, writes)
    if family == "copy" and reads and writes:
        if reads[0].on_gpu != writes[0].on_gpu:
            if writes[0].on_gpu:
                return ArrayWork("upload", "transfer", writes=writes)
            return ArrayWork("download", "transfer", reads)
        if not in_place and reads[0].overlaps(writes[0]):
            return ArrayWork(name, "view")
    if family == "gather":
        reads = (reads[0].part(sum(each.size for each in writes)), *reads[1:])
    work = ArrayWork(name, family, reads, writes, 0, in_place)
    inexact = [each.dtype for each in work.arrays if "float" in each.dtype or "plex" in each.dtype]
    if not inexact:
        return work
    is_complex = any("complex" in dtype for dtype in inexact)
    return work._replace(flops=_flops(work, args, kwargs or {}, is_complex))


def work_of_indexing(array: Any, key: Any, result: Any) -> ArrayWork | None:
    if type(array) is not Operand or array.sparse_shape:
        return None
    if type(result) is not Operand:
        return ArrayWork("indexing", "element", (array.part(1),))
    if array.overlaps(result) or not result.size:
        return ArrayWork("indexing", "view")
    is_masked = any(each.dtype == "bool" for each in arrays_of([key]))
    return work_of("mask" if is_masked else "take", (array, key), result, family="gather")


def work_of_storing(name: str, array: Any, key: Any, target: Any, value: Any) -> ArrayWork | None:
    """`target` is the view that is written, if the key gives one. `name` is `copy` for `=`."""
    if type(array) is not Operand or array.sparse_shape or not is_known((key, value)):
        return None
    if type(target) is Operand:
        return work_of(name, (value,) if name == "copy" else (target, value), target, True)
    if not (indices := tuple(arrays_of([key]))):
        return ArrayWork("indexing", "element", (), (array.part(1),), 0, True)
    # How many elements a mask selects is not known, so only the mask itself counts.
    values = tuple(arrays_of([value]))
    sizes = [each.size for each in (*indices, *values) if each.dtype != "bool"]
    return ArrayWork(
        "put", "gather", indices + values, (array.part(max(sizes, default=0)),), 0, True
    )


def fft_axes(name: str, dimensions: int, args: tuple, kwargs: dict[str, Any]) -> tuple[int, ...]:
    axes = kwargs.get("axes", kwargs.get("axis", kwargs.get("dim", (*args, None, None, None)[2])))
    if axes is None:
        return {"t": (-1,), "2": (-2, -1), "n": tuple(range(dimensions))}[name[-1]]
    return (axes,) if isinstance(axes, int) else tuple(axes)


def _flops(work: ArrayWork, args: tuple, kwargs: dict[str, Any], is_complex: bool) -> float:
    name, reads = work.name, work.reads
    if work.family == "product":
        return (8 if is_complex else 2) * _multiplications(work, args, kwargs)
    if work.family == "fft":
        signal = reads[0] if name.startswith("r") else work.writes[0]
        length = math.prod(signal.shape[n] for n in fft_axes(name, len(signal.shape), args, kwargs))
        return (2.5 if "r" in name else 5) * signal.size * math.log2(length)
    if name in _CUBES:
        order, solved = reads[0].shape[-1], sum(each.size for each in reads[1:])
        return (4 if is_complex else 1) * order * (_CUBES[name] * reads[0].size + 2 * solved)
    each = _FLOPS.get(name.partition(".")[0], (0, 0))[is_complex]
    return each * max(array.size for array in work.arrays)


def _multiplications(work: ArrayWork, args: tuple, kwargs: dict[str, Any]) -> float:
    """It is 0 where that depends on the order which the library chooses."""
    reads, made = work.reads, sum(each.size for each in work.writes) or 1
    if work.name == "einsum":
        if len(reads) != 2 or type(args[0]) is not str or "." in args[0]:
            return 0
        letters = filter(str.isalpha, args[0].partition("->")[0])
        extents = sorted(zip(letters, reads[0].shape + reads[1].shape, strict=True))
        return math.prod(dict(extents).values())
    if len(reads) < 2 or not (reads[0].shape and reads[1].shape):
        return made / 2
    if work.name in ("tensordot", "vdot"):
        return math.sqrt(reads[0].size * reads[1].size * made)
    return made * reads[0].shape[-1]


def _sparse_product(name: str, reads: tuple[Operand, ...], writes: tuple) -> ArrayWork | None:
    sparse, *dense = sorted(reads, key=lambda each: not each.sparse_shape)
    if name not in ("matmul", "dot") or len(dense) != 1 or dense[0].sparse_shape:
        return None
    vectors = dense[0].size / sparse.sparse_shape[reads[0] is sparse]
    each = 8 if "complex" in writes[0].dtype else 2
    return ArrayWork("matmul", "sparse", reads, writes, each * sparse.size * vectors)
