"""Keeps copies of what loops and statements meet, so that remedies can be tried on them later."""

import ast
import ctypes
import inspect
import io
import pickle
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from time import perf_counter
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any, NamedTuple

from peakbench.watching.operands import Callee, Operand, describe
from peakbench.watching.probes import LOCAL
from peakbench.watching.statements import Statement
from peakbench.watching.unseen import Unseen

MOST_BYTES = 2**31
"""Of all the copies together."""
NO_ROOM = f"copies of its arrays would pass the limit of {MOST_BYTES >> 30} GiB"
# A later run is copied only once the region has taken this many times as long as a copy does.
_TIME_PER_COPY = 20
# Room is made by dropping the copies of regions with less than this share of the time so far.
_COLD_SHARE = 0.02
_LONGEST_LIST = 32
_PACKAGES = ("numpy", "scipy", "cupy", "cupyx", "math", "builtins")
_NUMBERS = ("bool", "int", "uint", "float", "complex")
_LOOPS = ast.For | ast.While
_SIMPLE = ast.Assign | ast.AnnAssign | ast.AugAssign | ast.Return
_WITH_SCOPES = ast.Lambda | ast.comprehension | ast.FunctionDef | ast.AsyncFunctionDef
_UNREPEATABLE = _WITH_SCOPES | ast.ClassDef | ast.Yield | ast.YieldFrom | ast.Await | ast.NamedExpr


class NotCopiedError(Exception):
    """Says why a region's values were not copied."""


class OwnFunction(NamedTuple):
    """Stands for a function at the top level of the same file."""

    line: int


@dataclass(frozen=True)
class Sample:
    """The values that one run of a region began with."""

    pickled: bytes
    """By their dotted names. An array's persistent id is its `Operand`, and a module's its name."""
    memory: dict[tuple[bool, int], bytes]
    """By whether it is a GPU's and by address, so that arrays which overlap still do."""
    local: frozenset[str]
    """The names that are not global there."""
    private: frozenset[str]
    """The names that no other function reads. Any of an imported module's may be read."""


@dataclass(eq=False)
class Region:
    """A loop or a statement, which probed code counts and, when it is due, has copied."""

    file: str
    line: int
    column: int
    runs: int = 0
    due: float = 1
    sample: Sample | None = None
    lack: str = NO_ROOM
    """Why it has no sample."""
    varying: set[str] = field(default_factory=set)
    """The names whose numbers or shapes were seen to change."""


class SampledRegions(NamedTuple):
    regions: tuple[Region, ...]
    """Those that ran."""
    is_alone: bool
    """Whether the program had neither other threads nor child processes."""


def is_region(node: ast.stmt) -> bool:
    parts = list(ast.walk(node))
    works = any(isinstance(each, ast.BinOp | ast.Call) for each in parts)
    is_plain = not any(isinstance(each, _UNREPEATABLE) for each in parts)
    return is_plain and (isinstance(node, _LOOPS) or (isinstance(node, _SIMPLE) and works))


def paths_in(node: ast.AST) -> Iterator[str]:
    """Its names, each with the attributes that follow it, as in `self.u.shape`."""
    root = node
    while isinstance(root, ast.Attribute):
        root = root.value
    if isinstance(root, ast.Name):
        yield ast.unparse(node)
    elif isinstance(node, ast.Assign | ast.AnnAssign):
        targets = getattr(node, "targets", None) or [node.target]  # type: ignore[union-attr]
        read = (each for each in targets if not isinstance(each, ast.Name | ast.Attribute))
        for each in (node.value, *read):
            yield from paths_in(each) if each else ()
    else:
        for child in ast.iter_child_nodes(node):
            yield from paths_in(child)


def assigned_in(*nodes: ast.AST) -> set[str]:
    names = (each for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name))
    return {each.id for each in names if isinstance(each.ctx, ast.Store)}


class Sampler:
    """Holds the copies of one program within the limit."""

    def __init__(self) -> None:
        self.probes: list[RegionProbe] = []
        self._began, self._unseen = perf_counter(), Unseen()

    @property
    def held_bytes(self) -> int:
        return sum(each.held_bytes for each in self.probes)

    def finish(self) -> SampledRegions:
        """Its copies are then no longer kept here."""
        ran = tuple(replace(each.region) for each in self.probes if each.region.runs)
        for each in self.probes:
            each.region.sample, each.region.due, each.held_bytes = None, float("inf"), 0
        return SampledRegions(ran, not self._unseen.notes())

    def make_room(self, probe: "RegionProbe", wanted: int) -> None:
        cold_s = max(probe.time_s, _COLD_SHARE * (perf_counter() - self._began))
        others = [each for each in self.probes if each.held_bytes and each is not probe]
        excess = wanted + sum(each.held_bytes for each in others) - MOST_BYTES
        cold = [each for each in others if each.time_s < cold_s] if excess > 0 else []
        if sum(each.held_bytes for each in cold) < excess:
            raise NotCopiedError(NO_ROOM)
        for each in sorted(cold, key=lambda each: each.time_s):
            if excess > 0:
                excess -= each.held_bytes
                each.region.sample, each.region.lack, each.held_bytes = None, NO_ROOM, 0


class RegionProbe:
    """Probed code shows it each name's value, and then has it `take` a sample."""

    def __init__(self, sampler: Sampler, file: str, node: ast.stmt, module: ast.Module) -> None:
        self.region = Region(file, node.lineno, node.col_offset)
        self.statements: list[Statement] = []
        self.held_bytes = 0
        self._sampler, self._node, self._module, self._copying_s = sampler, node, module, 0.0
        self._shown: dict[str, Any] = {}
        self._outlines: dict[str, str] = {}
        sampler.probes.append(self)

    @property
    def time_s(self) -> float:
        return sum(each.time_s for each in self.statements)

    def show(self, name: str, value: Any) -> None:
        self._shown[name] = value

    def take(self) -> None:
        """Its time is no line's, on the host or on a GPU."""
        LOCAL.thread.switch(Statement("", 0, "", may_launch=True), None, ends=True)
        region, shown, self._shown = self.region, self._shown, {}
        region.due = 2 * region.runs
        try:
            self._copy(shown, sys._getframe(1))
        except NotCopiedError as error:
            region.lack = str(error)
        except Exception as error:  # Such as a lack of memory, which must not end the program.
            region.lack = f"its values could not be copied ({type(error).__name__})"

    def _copy(self, shown: dict[str, Any], frame: FrameType) -> None:
        start, code = perf_counter(), frame.f_code
        values: dict[str, Any] = {}
        local = frozenset(code.co_varnames + code.co_cellvars + code.co_freevars)
        # A loop that assigns a name may also leave it as it was.
        assigned = assigned_in(self._node) if isinstance(self._node, _LOOPS) else ()
        for path in (*paths_in(self._node), *assigned):
            self._look_up(path, shown, frame, local, values)
        for path, value in values.items():
            outline = repr(value.shape if type(describe(value)) is Operand else describe(value))
            if self._outlines.setdefault(path, outline) != outline:
                self.region.varying.add(path)
        if self.region.sample and self.time_s < _TIME_PER_COPY * self._copying_s:
            return
        if (numpy := sys.modules.get("numpy")) and "raise" in numpy.geterr().values():
            raise NotCopiedError("NumPy is set to raise floating-point errors there")
        for path, value in values.items() if isinstance(self._node, _LOOPS) else ():
            if type(value) is getattr(numpy, "ndarray", None) and not value.flags.writeable:
                raise NotCopiedError(f"`{path}` is read-only, which Numba takes for another type")
        (pickler := _Pickler(pickled := io.BytesIO())).dump(values)
        spans = _merged(pickler.arrays)
        size = sum(end - address for (_, address), end in spans.items())
        self._sampler.make_room(self, size)
        self.region.sample, self.held_bytes = None, size
        memory = {place: _read(*place, end) for place, end in spans.items()}
        self.region.sample = Sample(pickled.getvalue(), memory, local, _private(frame))
        self._copying_s = perf_counter() - start

    def _look_up(
        self, path: str, names: dict, frame: FrameType, local: frozenset[str], values: dict
    ) -> None:
        """Follows attributes as far as data or a library, and runs none of the user's code."""
        found, *attributes = path.split(".")
        if found not in names:
            return
        value = names[found]
        while attributes and not _is_of_library(value):
            found += f".{attributes[0]}"
            value = inspect.getattr_static(value, attributes.pop(0), NotImplemented)
        if found in values:
            return
        code = value.__code__ if type(value) is FunctionType else None
        is_top = code and code.co_qualname == found and found not in local
        if code and is_top and value.__globals__ is frame.f_globals:
            tops = (each for each in self._module.body if type(each) is ast.FunctionDef)
            if node := next((each for each in tops if each.lineno == code.co_firstlineno), None):
                values[found], outer = OwnFunction(node.lineno), frame.f_builtins | frame.f_globals
                for each in {*paths_in(node)}:
                    if (name := each.partition(".")[0]) in code.co_varnames:
                        continue
                    if name in local:
                        raise NotCopiedError(f"`{name}` means something else in `{found}`")
                    self._look_up(each, outer, frame, local, values)
                return
        if not _is_of_library(value):
            raise NotCopiedError(f"`{found}` is no NumPy or CuPy array, number or known function")
        values[found] = value


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.arrays: list[Operand] = []

    def persistent_id(self, value: Any) -> Any:
        if type(value) is ModuleType:
            return value.__name__
        if type(value).__name__ == "ndarray":
            self.arrays.append(array := describe(value))
            return tuple(array._asdict().items())
        return None


def _is_of_library(value: Any) -> bool:
    """Whether it is an array of numbers, plain data, or a library's own module or function."""
    kind = type(value)
    if kind in (tuple, list, dict):
        parts = [*value, *value.values()] if kind is dict else value
        return len(value) <= _LONGEST_LIST and all(map(_is_of_library, parts))
    if kind in (bool, int, float, complex, str, slice, range, type(None), type(...)):
        return True
    if kind is ModuleType:
        return value.__name__.partition(".")[0] in _PACKAGES
    if type(described := describe(value)) is Operand:
        return kind.__name__ == "ndarray" and described.dtype.startswith(_NUMBERS)
    if kind.__module__ in ("numpy", "numpy.dtypes"):
        return "numpy.ndarray" not in {f"numpy.{each.__name__}" for each in kind.__mro__}
    if type(described) is not Callee or kind is partial:
        return False
    is_bound = type(getattr(value, "__self__", None)) not in (type(None), ModuleType)
    return described.module.partition(".")[0] in _PACKAGES and not is_bound


def _merged(arrays: list[Operand]) -> dict[tuple[bool, int], int]:
    """Where each stretch of their memory ends."""
    spans: dict[tuple[bool, int], int] = {}
    last = None
    for on_gpu, (start, end) in sorted((each.on_gpu, each.span) for each in arrays):
        if not (last and last[0] == on_gpu and start < spans[last]):
            last = on_gpu, start
        spans[last] = max(end, spans.get(last, end))
    return spans


def _read(on_gpu: bool, start: int, end: int) -> bytes:
    if not on_gpu:
        return bytes((ctypes.c_char * (end - start)).from_address(start))
    cupy = sys.modules["cupy"]
    if cupy.cuda.get_current_stream().is_capturing():
        raise NotCopiedError("it is being captured in a graph")
    memory = cupy.cuda.MemoryPointer(cupy.cuda.UnownedMemory(start, end - start, None), 0)
    return cupy.ndarray(end - start, "uint8", memory).get().tobytes()


def _private(frame: FrameType) -> frozenset[str]:
    if (code := frame.f_code).co_name != "<module>":
        return frozenset(code.co_varnames) - {*code.co_cellvars}
    own = code.co_names if frame.f_globals.get("__name__") == "__main__" else ()
    return frozenset(own) - {name for each in functions_in(code) for name in each.co_names}


def functions_in(code: CodeType) -> Iterator[CodeType]:
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield each
            yield from functions_in(each)
