"""Describes the values that an operation meets, without keeping them or running their code.

NumPy reuses a large temporary only while nothing else refers to it.
"""

import math
from collections.abc import Iterable, Iterator
from functools import cache, partial
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any, NamedTuple

LIBRARIES = ("numpy", "scipy", "cupy", "cupyx", "torch")
UNKNOWN = NotImplemented
"""The description of anything but arrays, numbers, text, functions and short lists of them."""

_LINE_BYTES, _LONGEST_LIST = 64, 32
_PLAIN = {bool, int, float, complex, str, type(None), type(...), range}
_ARRAYS = {"numpy.ndarray", "cupy.ndarray", "torch.Tensor", "torch.Parameter"}
_FUNCTIONS = (".ufunc", "._ArrayFunctionDispatcher", "uarray._Function", "function_or_method")
_OPTIONS = ("numpy.dtype", "torch.dtype", "torch.device")


class Operand(NamedTuple):
    """An array's shape, type and place in memory."""

    library: str
    on_gpu: bool
    dtype: str
    item_bytes: int
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    """In bytes."""
    sparse_shape: tuple[int, ...] = ()
    """For a sparse matrix, whose `shape` is that of its values, each with its index."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def bytes(self) -> int:
        """A broadcast array has more elements than memory."""
        start, end = self.span
        return min(self.size * self.item_bytes, end - start)

    @property
    def span(self) -> tuple[int, int]:
        reaches = [(n - 1) * stride for n, stride in zip(self.shape, self.strides, strict=True)]
        start = self.address + sum(reach for reach in reaches if reach < 0)
        return start, start + (sum(map(abs, reaches)) + self.item_bytes if self.size else 0)

    def step(self, axis: int) -> float:
        """How many elements apart its neighbours are, along its first (0) or last (-1) axis."""
        strides = [abs(s) for n, s in zip(self.shape, self.strides, strict=True) if n > 1 and s]
        return strides[axis] / self.item_bytes if strides else 1

    def touched_bytes(self, axis: int) -> float:
        """A walk with a step loads whole cache lines."""
        return self.bytes * max(1, min(self.step(axis), _LINE_BYTES / self.item_bytes))

    def overlaps(self, other: "Operand") -> bool:
        (start, end), (other_start, other_end) = self.span, other.span
        return self.on_gpu == other.on_gpu and start < other_end and other_start < end

    def part(self, elements: int) -> "Operand":
        """So many of its elements, where it is not known which."""
        return self._replace(shape=(min(elements, self.size),), strides=(self.item_bytes,))


class Element:
    """Marks a number that is NumPy's, and would so be on the card if the arrays were."""


class _Whole(Element, int): ...


class _Real(Element, float): ...


class _Complex(Element, complex): ...


_ELEMENTS = {bool: _Whole, int: _Whole, float: _Real, complex: _Complex}


class Callee(NamedTuple):
    """A function, with the arguments that it holds as a method or a partial function."""

    module: str
    name: str
    args: tuple[Any, ...] = ()
    kwargs: tuple[tuple[str, Any], ...] = ()


def describe(value: Any, depth: int = 2) -> Any:
    kind = type(value)
    if kind in _PLAIN:
        return value
    if kind is slice:
        return slice(*(describe(end, 0) for end in (value.start, value.stop, value.step)))
    # A library's own tuples hold a shape, or several results.
    is_list = kind in (tuple, list) or (issubclass(kind, tuple) and kind.__iter__ is tuple.__iter__)
    if (is_list or kind is dict) and depth and len(value) <= _LONGEST_LIST:
        parts = value.items() if kind is dict else value
        return tuple(describe(part, depth - 1) for part in parts)
    names = _names_of(kind)
    if names[0] in _ARRAYS:
        return _array(value, names[0].partition(".")[0])
    if "numpy.generic" in names:
        if "numpy.number" not in names and "numpy.bool" not in names:
            return None
        number = value.item()
        return _ELEMENTS[type(number)](number) if type(number) in _ELEMENTS else UNKNOWN
    if any(name in names for name in _OPTIONS):
        return None
    if names[0].startswith(("scipy.csr_", "scipy.csc_", "cupyx.csr_", "cupyx.csc_")):
        values = describe(value.data)
        width = values.item_bytes + value.indices.itemsize
        return values._replace(item_bytes=width, strides=(width,), sparse_shape=value.shape)
    if kind is partial:
        callee, held = describe(value.func), describe((value.args, value.keywords), 3)
        if isinstance(callee, Callee) and all(type(each) is tuple for each in held):
            return callee._replace(args=callee.args + held[0], kwargs=held[1])
    return _callee(value, names[0])


def arrays_of(described: Iterable[Any]) -> Iterator[Operand]:
    for each in described:
        if type(each) is Operand:
            yield each
        elif type(each) is tuple:
            yield from arrays_of(each)


def elements_in(described: Any) -> int:
    """How many of its numbers are NumPy's."""
    if type(described) is slice:
        described = described.start, described.stop, described.step
    if type(described) is tuple:
        return sum(map(elements_in, described))
    return isinstance(described, Element)


def is_known(described: Any) -> bool:
    return all(map(is_known, described)) if type(described) is tuple else described is not UNKNOWN


def distinct_bytes(arrays: Iterable[Operand]) -> int:
    """Memory that several of them share, as a stencil's slices do, counts once."""
    groups: list[list[int]] = []
    for (start, end), size in sorted((each.span, each.bytes) for each in set(arrays)):
        if groups and start < groups[-1][1]:
            groups[-1][1:] = max(end, groups[-1][1]), groups[-1][2] + size
        else:
            groups.append([start, end, size])
    return sum(min(end - start, size) for start, end, size in groups)


def _array(array: Any, library: str) -> Operand:
    if library == "torch":
        item_bytes, address, on_gpu = array.element_size(), array.data_ptr(), array.is_cuda
        # While PyTorch traces a function, its sizes are tensors too.
        if not (on_gpu or array.is_cpu) or any(type(each) is not int for each in array.shape):
            return UNKNOWN
        strides = tuple(item_bytes * step for step in array.stride())
    else:
        item_bytes, strides, on_gpu = array.itemsize, array.strides, library == "cupy"
        address = array.data.ptr if on_gpu else array.ctypes.data
    if (dtype := _dtype_name(array.dtype)) == "object" or not item_bytes:
        return UNKNOWN
    return Operand(library, on_gpu, dtype, item_bytes, address, tuple(array.shape), strides)


def _callee(value: Any, kind: str) -> Callee:
    is_function = type(value) in (FunctionType, BuiltinFunctionType, MethodType, type)
    if not (is_function or kind.endswith(_FUNCTIONS)):
        return UNKNOWN
    name, module = value.__name__, getattr(value, "__module__", None) or ""
    owner: Any = getattr(value, "__self__", None)
    owner_kind = _names_of(type(owner))[0]
    if kind.endswith(".ufunc"):
        return Callee(kind, name.removeprefix("cupy_"))
    if owner_kind.endswith(".ufunc"):
        return Callee(owner_kind, f"{owner.__name__}.{name}")
    if owner_kind.startswith(LIBRARIES) and type(array := describe(owner)) is Operand:
        return Callee(array.library, name, (array,))
    return Callee(module or type(owner).__module__, name)


@cache
def _dtype_name(dtype: Any) -> str:
    return str(dtype).removeprefix("torch.")


def _names_of(kind: type) -> list[str]:
    """The type and its bases, each as in `numpy.ndarray`, whichever submodule defines it."""
    return [f"{str(each.__module__).partition('.')[0]}.{each.__name__}" for each in kind.__mro__]
