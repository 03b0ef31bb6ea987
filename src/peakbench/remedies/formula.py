"""An array expression as a formula for one element, and as the loop that applies it."""

import ast
import math
import re
from collections.abc import Callable, Mapping, Sequence
from keyword import iskeyword
from typing import Any, NamedTuple

import numpy as np

from peakbench.remedies.kinds import OPERATIONS, Typed, applied, check_storable, normal, typed
from peakbench.remedies.site import NotAssuredError, Site, replaced
from peakbench.watching.rewriting import OPERATORS

_COUNTERS = "ijklmn"
# The names that the code around a formula uses, and the words of C++ that a user might choose.
_TAKEN = {*_COUNTERS, "out", "array", "index", "shape", "type", "range", "len", "abs", *OPERATIONS}
_TAKEN |= {"new", "double", "long", "short", "this", "default", "signed", "float", "int", "pow"}


class FormulaNode(NamedTuple):
    name: str
    operands: list[ast.expr]
    is_operator: bool = False
    is_outer: bool = False


class Term(NamedTuple):
    """A part of the expression that is worked out before the loop."""

    node: ast.expr
    outside: Typed
    axis: int | None = None
    """For a vector in an outer product, the axis of the result that it lies along."""


def operation_of(site: Site, node: Any) -> FormulaNode | None:
    """None unless the node works element by element."""
    match node:
        case ast.BinOp(left, ast.Pow(), ast.Constant(int(2))):
            return FormulaNode("square", [left], True)
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
            found = FormulaNode(OPERATORS.get(type(op), ""), [left, right], True)
        case ast.UnaryOp(op, operand) if not literal(node):
            found = FormulaNode(OPERATORS.get(type(op), ""), [operand], True)
        case ast.Call(_, operands, []) if not any(type(e) is ast.Starred for e in operands):
            module, name, *_ = site.callee(node)
            if (module, name) == ("builtins", "abs"):
                return FormulaNode("absolute", operands, True)
            if module not in ("numpy", "numpy.ufunc") and not module.startswith("cupy"):
                return None
            if name.endswith("outer") and len(operands) == 2:
                found = FormulaNode(
                    name.removesuffix("outer")[:-1] or "multiply", operands, False, True
                )
            elif name in ("where", "clip"):
                return FormulaNode(name, operands) if len(operands) == 3 else None
            else:  # A further argument would be written to.
                takes = getattr(site.library_value(node.func), "nin", None)
                name = "divide" if name == "true_divide" else name
                found = FormulaNode(name if takes == len(operands) else "", operands)
        case _:
            return None
    return found if found.name in OPERATIONS else None


def literal(node: Any) -> Typed | None:
    match node:
        case ast.Constant(value) | ast.UnaryOp(ast.USub(), ast.Constant(value)):
            if isinstance(value, int | float) and type(value) is not bool and math.isfinite(value):
                return typed(ast.unparse(node), ast.literal_eval(node), is_constant=True)
    return None


def combined(operation: FormulaNode, parts: list[Typed], on_gpu: bool = False) -> Typed:
    name, first = operation.name, parts[0]
    if name == "clip":
        low = applied("maximum", parts[:2], False, on_gpu)
        return applied("minimum", [low, parts[2]], False, on_gpu)
    if name == "power" and parts[1].constant == 0.5 and first.ndim and first.dtype.kind == "f":
        name, parts = "sqrt", [first]  # As NumPy has it, which shows at minus infinity.
    return applied(name, parts, operation.is_operator, on_gpu)


class Formula:
    def __init__(
        self,
        site: Site,
        node: ast.expr,
        type_of: Callable[[ast.expr], Typed],
        target: ast.expr | None = None,
        on_gpu: bool = False,
    ) -> None:
        """`type_of` is asked about the parts that stay outside. `target` is read as `out`."""
        self._site, self._type_of, self._on_gpu = site, type_of, on_gpu
        self._target = target and ast.unparse(target)
        self.terms: dict[str, Term] = {}
        self._names: dict[ast.expr, str] = {}
        self.operations = 0
        self._node, self.value = node, self._walk(node)

    @property
    def arrays(self) -> dict[str, Term]:
        return {name: each for name, each in self.terms.items() if each.outside.ndim is not None}

    @property
    def outside(self) -> list[str]:
        """The code of its terms, where the statement stands."""
        return [each.outside.code for each in self.terms.values()]

    @property
    def inside(self) -> list[Typed]:
        """Its terms by their names."""
        return [each.outside._replace(code=name) for name, each in self.terms.items()]

    def check_fit(self, out: Typed, is_update: bool) -> None:
        """Raises unless NumPy stores the result in `out` as a plain cast does."""
        check_storable(self.value, out.dtype)
        is_narrowed = is_update and not np.can_cast(self.value.dtype, out.dtype, "same_kind")
        if is_narrowed or (self.value.ndim or 0) > (out.ndim or 0):
            raise NotAssuredError(f"its result does not fit into `{out.code}`")

    def as_written(self, target: str = "out") -> str:
        """The expression as it was, on the operands' names."""
        names = {node: target if name == "out" else name for node, name in self._names.items()}
        return ast.unparse(replaced(self._node, names.get))

    def loop(
        self, axes: Mapping[str, Sequence[int | None]], ndim: int, is_parallel: bool
    ) -> list[str]:
        """`axes` has, for each axis of each array, the axis of `out` that it follows, if any."""
        if ndim > len(_COUNTERS):
            raise NotAssuredError("it has too many axes")
        lines, indexed = [], {}
        for axis in range(ndim):
            counting = "numba.prange" if is_parallel and not axis else "range"
            lines.append(
                f"{'    ' * (axis + 1)}for {_COUNTERS[axis]} in {counting}(out.shape[{axis}]):"
            )
        for name, own in {**axes, "out": [*range(ndim)]}.items():
            indexed[name] = f"{name}[{', '.join('0' if n is None else _COUNTERS[n] for n in own)}]"
        value = re.sub(r"(?<![\w.])\w+", lambda m: indexed.get(m[0], m[0]), normal(self.value.code))
        return [*lines, f"{'    ' * (ndim + 1)}{indexed['out']} = {value}"]

    def _walk(self, node: ast.expr) -> Typed:
        operation = operation_of(self._site, node)
        if not (operation and self.has_arrays(node)):
            return literal(node) or self._operand(node)
        before = dict(self.terms), dict(self._names), self.operations
        try:
            if operation.is_outer:
                parts = [self._operand(each, n) for n, each in enumerate(operation.operands)]
            else:
                parts = list(map(self._walk, operation.operands))
            self.operations += 1
            return combined(operation, parts, self._on_gpu)
        except NotAssuredError:  # This part stays outside, if it can.
            self.terms, self._names, self.operations = before
            return self._operand(node)

    def has_arrays(self, node: ast.expr) -> bool:
        if operation := operation_of(self._site, node):
            return any(map(self.has_arrays, operation.operands))
        return self._type_of(node).ndim is not None

    def _operand(self, node: ast.expr, axis: int | None = None) -> Typed:
        outside, text = self._type_of(node), ast.unparse(node)
        if axis is not None and outside.ndim != 1:
            raise NotAssuredError(f"`{text}` is no vector")
        alike = (n for n, e in self.terms.items() if (ast.unparse(e.node), e.axis) == (text, axis))
        if text == self._target and axis is None:
            name = "out"
        elif not (name := next(alike, "")):
            self.terms[name := self._name_for(node, outside)] = Term(node, outside, axis)
        self._names[node] = name
        kinds = (each if axis is None else each._replace(ndim=2) for each in outside.kinds)
        return Typed(name, frozenset(kinds))

    def _name_for(self, node: Any, outside: Typed) -> str:
        base = node.value if isinstance(node, ast.Subscript) else node
        stem = (getattr(base, "id", "") or getattr(base, "attr", "")).lstrip("_")
        if not (stem.isascii() and stem[:1].isalpha()):
            stem = "number" if outside.ndim is None else "term"
        taken = {*_TAKEN, *self.terms, "np", "numba", "cupy", "number", "term"}
        taken |= {each for each in self._site.outlines if not self._site.is_data(each)}
        names = [stem] if base is node else []
        names += [f"{stem}_{number}" for number in range(1, len(taken) + 2)]
        return next(each for each in names if each not in taken and not iskeyword(each))
