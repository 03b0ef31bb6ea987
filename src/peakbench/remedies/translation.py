"""Copies a loop and its functions for Numba. It refuses every statement that is not listed here."""

import ast
from collections.abc import Iterator
from typing import Any

import numpy as np

from peakbench.remedies.edits import laid_out
from peakbench.remedies.expressions import COUNTED, Expressions, Names
from peakbench.remedies.flow import read_first
from peakbench.remedies.formula import Formula
from peakbench.remedies.kinds import Kind, Typed, check_storable, joined, normal, whole
from peakbench.remedies.site import NotAssuredError, Site, refusal
from peakbench.watching.samples import assigned_in

_UNCHECKED = '@numba.njit(error_model="numpy")'
_CHECKED = '@numba.njit(boundscheck=True, error_model="numpy")'
_RETURNED = "return"
# An integer that still grows after so many passes is taken for a counter, which later ones confirm.
_PASSES = 6


class Translation(Expressions):
    """A name's kinds are all those that it is given anywhere in its function."""

    def __init__(self, site: Site, shared: list[str]) -> None:
        """`shared` is the global data that the loop's functions read, which Numba would freeze."""
        self._site, self._shared = site, shared
        self._scopes: dict[str, Names] = {}
        self._names: Names = {}
        self._made: dict[str, str] = {}
        self._calling: list[str] = []
        self._followed: list[str] = []
        self._set: list[str] = []
        self.given_python: set[str] = set()
        """The loop's names that it gives a number of Python's own, whatever they were before."""

    def of_loop(self, given: dict[str, Typed], outputs: list[str]) -> Names:
        self._names = self._scopes[""] = {name: each.kinds for name, each in given.items()}
        for number in range(2 * _PASSES):
            before = {name: dict(names) for name, names in self._scopes.items()}
            self._made, self.given_python = {}, set()
            # A sum that begins as Python's 0 stays that if it gets no terms, and is None here.
            self._followed = [each for each in outputs if len(self._names[each]) > 1]
            body, ends = [], {}
            for each in self._followed:
                first, is_set = (self._site.parameter(f"{each}.{e}") for e in ("first", "is_set"))
                body.append(f"{first}, {is_set} = {each}, False")
                ends[each] = f"{each} if {is_set} or {each} != {first} else None"
            body += self._block([self._site.flattened(self._site.node)])
            body += [f"return {''.join(f'{ends.get(e, e)}, ' for e in outputs)}"] if outputs else []
            self._define(self._site.name, [*given], body)
            if before == self._scopes:
                return self._names
            for scope, names in self._scopes.items() if number == _PASSES else ():
                for name in [n for n in names if names[n] != before[scope].get(n)]:
                    names[name] = joined([*names[name], whole(-COUNTED, COUNTED)])
        raise NotAssuredError("a Python integer in it could pass 64 bits")

    def definitions(self) -> list[str]:
        return list(self._made.values())

    def _define(self, name: str, parameters: list[str], body: list[str]) -> None:
        lines = [f"def {name}({', '.join(parameters)}):", *(f"    {each}" for each in body)]
        self._made[name] = laid_out([_CHECKED, *normal("\n".join(lines)).splitlines()])

    def _block(self, nodes: list[ast.stmt], margin: str = "") -> list[str]:
        lines = []
        for line in (line for node in nodes for line in self._statement(node)):
            flags, self._set = self._set, []
            inner = "    " if line.endswith(":") else ""
            lines += [line, *(f"{inner}{name} = True" for name in flags)]
        return [margin + line for line in lines or ["pass"]]

    def _statement(self, node: Any) -> Iterator[str]:
        match node:
            case ast.For(target, over, body, []):
                code, item = self._iterated(over)
                yield f"for {self._unpacked(target, item)} in {code}:"
                yield from self._block(body, "    ")
            case ast.While(test, body, []) | ast.If(test, body):
                yield f"{type(node).__name__.lower()} {self._test(test)}:"
                yield from self._block(body, "    ")
                yield from ["else:", *self._block(node.orelse, "    ")] if node.orelse else ()
            case ast.Assign([ast.Name(name)], value):
                yield f"{name} = {self._assigned(name, self._value(value, may_write=True))}"
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
                pairs = list(zip(targets, map(self._value, values), strict=True))
                left = ", ".join(self._target(target, value) for target, value in pairs)
                yield f"{left} = {', '.join(value.code for _, value in pairs)}"
            case ast.Assign([ast.Subscript() as target], value):
                yield self._store(target, value)
            case ast.AugAssign(target, op, value):
                yield self._store(target, ast.BinOp(target, op, value), is_update=True)
            case ast.Return(value) if value:
                yield f"return {self._assigned(_RETURNED, self._value(value))}"
            case ast.Expr(ast.Call() as call):
                yield self._value(call, may_write=True).code
            case ast.Break() | ast.Continue() | ast.Pass():
                yield ast.unparse(node)
            case ast.Expr(ast.Constant()):
                pass
            case _:
                raise refusal(node)

    def _assigned(self, name: str, value: Typed) -> str:
        if not value.kinds:
            raise NotAssuredError(f"`{name}` is given no value")
        self._names[name] = joined(self._names.get(name, frozenset()) | value.kinds)
        are_python = {each.is_python for each in value.kinds}
        if not self._calling and are_python == {True}:
            self.given_python.add(name)
        if not self._calling and are_python == {False} and name in self._followed:
            self._set.append(self._site.parameter(f"{name}.is_set"))
        return value.code

    def _target(self, node: Any, value: Typed) -> str:
        """A name or an element."""
        if isinstance(node, ast.Name):
            self._assigned(node.id, value)
            return node.id
        if (place := self._value(node)).ndim is not None or value.ndim is not None:
            raise refusal(node)
        check_storable(value, place.dtype)
        return place.code

    def _store(self, target: ast.expr, node: ast.expr, is_update: bool = False) -> str:
        if not (out := self._value(target)).ndim:
            value = self._value(node)
            return f"{self._target(target, value)} = {value.code}"
        if isinstance(target, ast.Subscript) and self._is_gathered(target):
            raise refusal(target)
        formula = Formula(self._site, node, self._value, target)
        formula.check_fit(out, is_update)
        # Numba's own array statements allocate, and do not always notice an overlap.
        name, axes = f"{self._site.name}_at_{target.lineno}", {}
        while name in self._made:
            name += "b"
        lines = [_UNCHECKED, f"def {name}({', '.join(['out', *formula.terms])}):"]
        for term, each in formula.arrays.items():
            first = out.ndim - (each.outside.ndim or 0) - (each.axis == 0)
            axes[term] = range(first, last := first + (each.outside.ndim or 0))
            shape = "out.shape" if len(axes[term]) == out.ndim else f"out.shape[{first}:{last}]"
            lines.append(f"    {term} = _ready({term}, {shape}, out)")
        self._made[name] = laid_out([*lines, *formula.loop(axes, out.ndim, is_parallel=False)])
        return f"{name}({', '.join([out.code, *formula.outside])})"

    def _iterated(self, node: Any) -> tuple[str, Any]:
        """Its code, and what each of its items is, or a list of their parts."""
        is_built_in = self._site.callee(node).module == "builtins" and not node.keywords
        match is_built_in and self._site.callee(node).name, getattr(node, "args", []):
            case "range", operands:
                ends = list(map(self._whole, operands))
                kinds = [k if k.is_python else _range_of(k) for each in ends for k in each.kinds]
                codes = map(self._signed, operands)
                return f"range({', '.join(codes)})", Typed("", joined([whole(0, 0), *kinds]))
            case "enumerate", [inner]:
                code, item = self._iterated(inner)
                return f"enumerate({code})", [Typed("", frozenset([whole(0, COUNTED)])), item]
        return (array := self._value(node)).code, _item_of(node, array)

    def _unpacked(self, target: Any, item: Any) -> str:
        if isinstance(target, ast.Name) and isinstance(item, Typed):
            return self._target(target, item)
        names = getattr(target, "elts", [])
        parts = len(names) * [_item_of(target, item)] if isinstance(item, Typed) else item
        if not names or len(names) != len(parts):
            raise refusal(target)
        return f"({', '.join(map(self._unpacked, names, parts))},)"

    def _own_call(self, name: str, operands: list[Typed], may_write: bool) -> Typed:
        function = self._site.flattened(self._site.functions[name])
        parameters = [each.arg for each in function.args.args]
        is_simple = (
            len(operands) == len(parameters) == sum(type(e) is ast.arg for e in ast.walk(function))
        )
        own = assigned_in(function) | {*parameters}
        is_clear = not (read_first(function.body, own - {*parameters}) or own & {*self._shared})
        writes = any(map(self._may_write, ast.walk(function)))
        if not (is_simple and is_clear) or name in self._calling or (writes and not may_write):
            raise NotAssuredError(f"the function `{name}` is beyond this rewrite")
        outer, self._names = self._names, self._scopes.setdefault(name, {})
        self._calling.append(name)
        try:
            shared = [Typed(each, outer[each]) for each in self._shared]
            for parameter, value in zip(parameters + self._shared, operands + shared, strict=True):
                self._assigned(parameter, value)
            compiled = f"{self._site.name}_{name}"
            self._define(compiled, parameters + self._shared, self._block(function.body))
            kinds = self._names.get(_RETURNED, frozenset())
        finally:
            self._names = outer
            self._calling.pop()
        if kinds and not _always_returns(function.body):
            raise NotAssuredError(f"the function `{name}` may return None")
        return Typed(f"{compiled}({', '.join(each.code for each in operands + shared)})", kinds)

    def _may_write(self, node: ast.AST) -> bool:
        """Then its call cannot be moved about within an expression."""
        if isinstance(node, ast.Call):
            return ast.unparse(node.func) in self._site.functions
        is_store = isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store)
        return is_store or isinstance(node, ast.AugAssign)


def _item_of(node: ast.expr, array: Typed) -> Typed:
    if not array.ndim:
        raise refusal(node)
    return Typed("", frozenset([Kind(array.dtype, array.ndim - 1 or None)]))


def _range_of(kind: Kind) -> Kind:
    """No loop gets further than a counter does."""
    limits = np.iinfo(kind.dtype)
    return whole(max(limits.min, -COUNTED), min(limits.max, COUNTED))


def _always_returns(body: list[ast.stmt]) -> bool:
    last = body[-1] if body else None
    if isinstance(last, ast.If):
        return _always_returns(last.body) and _always_returns(last.orelse)
    return isinstance(last, ast.Return)
