"""A loop or statement in its file, with the values that it met."""

import ast
import copy
import io
import pickle
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache, reduce
from importlib import import_module
from inspect import signature
from types import ModuleType
from typing import Any

import numpy as np

from peakbench.watching.operands import LIBRARIES, Callee, Operand, describe
from peakbench.watching.operations import FAMILIES
from peakbench.watching.samples import OwnFunction, Region, Sample, paths_in

_BUILT_INS = {"range", "enumerate", "len", "abs", "min", "max", "int", "float", "bool", "complex"}
_STATEMENTS = (
    *(ast.For, ast.While, ast.If, ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Expr),
    *(ast.Return, ast.Break, ast.Continue, ast.Pass, ast.FunctionDef),
)
_SCOPES = ast.Module | ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class NotAssuredError(Exception):
    """Says why a rewrite could not be made so as to hold for every call."""


def refusal(node: ast.AST, why: str = "is beyond this rewrite") -> NotAssuredError:
    return NotAssuredError(f"`{ast.unparse(node).splitlines()[0][:60]}` {why}")


def replaced(node: Any, change: Callable[[Any], Any]) -> Any:
    """A copy, in which `change` has had its way with the outermost parts that it gives one for."""
    if isinstance(node, list):
        return [replaced(each, change) for each in node]
    if not isinstance(node, ast.AST):
        return node
    if new := change(node):
        return ast.parse(new, mode="eval").body if isinstance(new, str) else new
    parts = {name: replaced(value, change) for name, value in ast.iter_fields(node)}
    vars(new := copy.copy(node)).update(parts)
    return new


@lru_cache(256)
def bindings(tree: ast.Module, name: str) -> list[Any]:
    """All that gives the name a value anywhere in the file. A plain import comes on its own."""
    found: list[Any] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            aliases = (e for e in node.names if (e.asname or e.name.partition(".")[0]) == name)
            found += [ast.Import([e]) if isinstance(node, ast.Import) else node for e in aliases]
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            found += [node] if node.id == name else []
        elif isinstance(node, ast.arg | ast.FunctionDef | ast.ClassDef):
            found += [node] if name == (getattr(node, "arg", "") or vars(node)["name"]) else []
    return found


class Site:
    def __init__(
        self, text: str, region: Region, edits: tuple[Any, ...] = (), may_thread: bool = True
    ) -> None:
        """`edits` are those of the same file that have been offered so far."""
        self.text, self.region, self.edits = text, region, edits
        self.may_thread = may_thread
        """False if the program's own threads or child processes need the CPUs."""
        self.sample: Sample | Any = region.sample
        self.tree, parents, statements = _parsed(text)
        self.node: Any = statements[region.line, region.column]
        self.is_loop = isinstance(self.node, ast.For | ast.While)
        self.around: list[Any] = [parents[self.node]]
        """What it lies in, from the inside out."""
        while self.around[-1] in parents:
            self.around.append(parents[self.around[-1]])
        self.scope: Any = next(each for each in self.around if isinstance(each, _SCOPES))
        self.name = f"_{getattr(self.scope, 'name', '').strip('_')}_line_{region.line}"
        """For the function that takes its place."""
        self.name = self.name.replace("__line", "_line")
        self.take_other_name_than(set())

    def take_other_name_than(self, taken: set[str]) -> None:
        while self.name in taken or re.search(rf"\b{self.name}\b", self.text):
            self.name += "b"

    def __getstate__(self) -> tuple[Any, ...]:
        """Modules cannot be pickled, so the worker works all else out again."""
        return self.text, self.region, self.edits, self.may_thread, self.name

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        Site.__init__(self, *state[:-1])
        self.name = state[-1]

    @cached_property
    def values(self) -> dict[str, Any]:
        """By their dotted names. This takes a GPU if they were on one."""
        return _Unpickler(self.sample, has_arrays=True).load()

    @cached_property
    def outlines(self) -> dict[str, Any]:
        """The same, with an `Operand` for each array."""
        return _Unpickler(self.sample, has_arrays=False).load()

    @cached_property
    def functions(self) -> dict[str, ast.FunctionDef]:
        """Those of the same file that it calls, however deep."""
        tops = {each.lineno: each for each in self.tree.body if isinstance(each, ast.FunctionDef)}
        own = self.outlines.items() if self.sample else ()
        return {name: tops[each.line] for name, each in own if isinstance(each, OwnFunction)}

    def data_in(self, *nodes: ast.AST) -> list[str]:
        """The dotted names of the arrays and plain values that they read."""
        found = (self.known_part(path) for node in nodes for path in paths_in(node))
        return [each for each in dict.fromkeys(found) if each and self.is_data(each)]

    def is_data(self, path: str) -> bool:
        value = self.outlines[path]
        return not (callable(value) or isinstance(value, ModuleType | OwnFunction))

    def known_part(self, path: str) -> str | None:
        """`self.u` of `self.u.shape`."""
        return next((e for e in self.outlines if f"{path}.".startswith(f"{e}.")), None)

    def flattened(self, node: Any) -> Any:
        """With `self_u` for `self.u`, so that each value can be an argument."""

        def flat(part: ast.AST) -> str | None:
            is_value = isinstance(part, ast.Attribute) and ast.unparse(part) in self.outlines
            return self.parameter(ast.unparse(part)) if is_value else None

        return replaced(node, flat)

    def evaluated(self, node: ast.expr) -> Any:
        """The value of a part of it on the sample."""
        names = {self.parameter(path): value for path, value in self.values.items()}
        with np.errstate(all="ignore"):
            return eval(ast.unparse(self.flattened(node)), names)

    def parameter(self, path: str) -> str:
        name = path.replace(".", "_")
        while name != path and re.search(rf"\b{name}\b", self.text):
            name += "_"
        return name

    def library_value(self, node: ast.AST) -> Any:
        """What a name such as `np.sqrt` stands for everywhere in the file, else None."""
        path = ast.unparse(node)
        known = self.known_part(path) if path.replace(".", "").isidentifier() else None
        if not known or self.is_data(known) or "." in known or known in self.sample.local:
            return None
        # A function that is chosen as the program runs may be another the next time.
        value, own = self.outlines[known], bindings(self.tree, known)
        meanings = {re.sub(r"^(import \w+)\S*$", r"\1", ast.unparse(each)) for each in own}
        is_chosen = len(meanings) > 1 or any(type(e) is ast.Name for e in own)
        if isinstance(value, ModuleType):  # The patch's tests tell CuPy's arrays from NumPy's.
            is_fixed = not is_chosen or "cupy" in self.text
        else:
            origins = (getattr(each, "module", "") for each in own or bindings(self.tree, "*"))
            packages = {str(each).partition(".")[0] for each in origins}
            is_fixed = not is_chosen and packages <= {*LIBRARIES, "math"}
        if not is_fixed:
            return None
        return reduce(lambda owner, name: getattr(owner, name, None), path.split(".")[1:], value)

    def callee(self, node: ast.AST) -> Callee:
        """The library's function that a call calls. Its names are empty for anything else."""
        found = describe(self.library_value(node.func)) if isinstance(node, ast.Call) else None
        return found if isinstance(found, Callee) else Callee("", "")

    def check_repeatable(self) -> None:
        """Raises unless all that it does is to work on arrays and numbers."""
        if isinstance(self.scope, ast.ClassDef):
            raise NotAssuredError("it is in the body of a class")
        for name, own in self.functions.items():
            if any(e is not own and type(e) is not ast.arg for e in bindings(self.tree, name)):
                raise NotAssuredError(f"the name `{name}` may come to mean another function")
        for node in self.parts():
            is_inner = isinstance(node, ast.FunctionDef) and node not in self.functions.values()
            if is_inner or (isinstance(node, ast.stmt) and not isinstance(node, _STATEMENTS)):
                raise refusal(node)
            if isinstance(node, ast.Yield | ast.YieldFrom | ast.Lambda | ast.comprehension):
                raise refusal(node)
            if isinstance(node, ast.Call) and not self._has_no_effect(node):
                raise refusal(node.func, "may have other effects than on arrays")

    def check_only_reads(self) -> None:
        """Raises if a call could change an array, since a rewrite evaluates in another order."""
        for call in (each for each in self.parts() if isinstance(each, ast.Call)):
            function, names = self.library_value(call.func), [e.arg for e in call.keywords]
            most = getattr(function, "nin", len(call.args))
            with suppress(TypeError, ValueError):  # It may have no signature.
                method: Any = getattr(np.empty(0), getattr(call.func, "attr", ""), None)
                names += [*signature(function or method).bind_partial(*call.args).arguments]
            has_out = any(not each or each.startswith(("out", "overwrite")) for each in names)
            if self.functions or has_out or len(call.args) > most:
                raise refusal(call.func, "may change an array in the midst of the expression")

    def parts(self) -> Iterator[ast.AST]:
        """All its nodes, and those of the functions that it calls."""
        return (each for node in (self.node, *self.functions.values()) for each in ast.walk(node))

    def _has_no_effect(self, call: ast.Call) -> bool:
        module, name, *_ = self.callee(call)
        if module in ("builtins", "math"):
            return module == "math" or name in _BUILT_INS
        if not module and isinstance(call.func, ast.Attribute):  # A method of an array.
            name = call.func.attr
        name = {"amax": "max", "amin": "min"}.get(name, name)
        is_known = FAMILIES.get(name, "random") != "random" and "random" not in module
        return is_known or module.endswith(".ufunc") or ast.unparse(call.func) in self.functions


@lru_cache(8)
def _parsed(
    text: str,
) -> tuple[ast.Module, dict[ast.AST, ast.AST], dict[tuple[int, int], ast.stmt]]:
    """With each node's parent, and the statements by their places."""
    with warnings.catch_warnings(action="ignore"):  # Those have been given once.
        tree = ast.parse(text)
    parents = {child: each for each in ast.walk(tree) for child in ast.iter_child_nodes(each)}
    statements = (each for each in parents if isinstance(each, ast.stmt))
    return tree, parents, {(each.lineno, each.col_offset): each for each in statements}


class _Unpickler(pickle.Unpickler):
    def __init__(self, sample: Sample, has_arrays: bool) -> None:
        super().__init__(io.BytesIO(sample.pickled))
        self._memory, self._has_arrays = sample.memory, has_arrays
        self._made: dict[Any, Any] = {}

    def persistent_load(self, stored: Any) -> Any:
        if isinstance(stored, str):
            return import_module(stored)
        operand = Operand(**dict(stored))
        if self._has_arrays and operand not in self._made:
            self._made[operand] = self._array(operand)
        return self._made.get(operand, operand)

    def _array(self, operand: Operand) -> Any:
        library = import_module(operand.library)
        if not operand.size:
            return library.empty(operand.shape, operand.dtype)
        place = max(each for each in self._memory if each <= (operand.on_gpu, operand.span[0]))
        if place not in self._made:
            self._made[place] = library.array(np.frombuffer(self._memory[place], np.uint8))
        memory, offset = self._made[place], operand.address - place[1]
        where = (memory.data + offset,) if operand.on_gpu else (memory, offset)
        return library.ndarray(operand.shape, operand.dtype, *where, operand.strides)
