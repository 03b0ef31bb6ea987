"""Copies a loop's expressions for Numba, with their kinds. It refuses all that is not listed."""

import ast
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from peakbench.remedies.formula import combined, literal, operation_of
from peakbench.remedies.kinds import (
    LARGEST,
    Kind,
    Typed,
    applied,
    joined,
    typed,
    whole,
)
from peakbench.remedies.site import Site, refusal

COUNTED = 2.0**60
"""The range of a counter. Steps that leave it as it is, as a float, would take years to pass it."""
_MATH = "sqrt exp log log2 log10 sin cos tan tanh"
_FLOAT = np.dtype(float)
_LENGTH = frozenset([whole(0, LARGEST)])

Names = dict[str, frozenset[Kind]]


class Expressions(ABC):
    _site: Site
    _names: Names
    """Of the function that is being copied."""

    @abstractmethod
    def _own_call(self, name: str, operands: list[Typed], may_write: bool) -> Typed:
        """A call of a function of the same file."""

    def _test(self, node: ast.expr) -> str:
        match node:
            case ast.BoolOp(op, values):
                return f" {type(op).__name__.lower()} ".join(f"({self._test(e)})" for e in values)
            case ast.UnaryOp(ast.Not(), operand):
                return f"not ({self._test(operand)})"
            case ast.Compare(left, ops, rights) if ops[1:]:
                steps = zip([left, *rights], ops, rights, strict=False)
                return self._test(
                    ast.BoolOp(ast.And(), [ast.Compare(a, [op], [b]) for a, op, b in steps])
                )
        if (value := self._value(node)).ndim is not None:
            raise refusal(node)
        return value.code

    def _whole(self, node: ast.expr) -> Typed:
        if (value := self._value(node)).ndim is not None or value.dtype.kind not in "iu":
            raise refusal(node, "is no whole number")
        return value

    def _value(self, node: Any, may_write: bool = False) -> Typed:
        if constant := literal(node):
            return constant
        if operation := operation_of(self._site, node):
            value = combined(operation, parts := list(map(self._value, operation.operands)))
            arrays = [each for each in parts if each.ndim is not None]
            # Numba's array expressions agree with NumPy's only on floats of one type.
            is_plain = all(each.dtype == value.dtype and each.dtype.kind in "fc" for each in arrays)
            is_plain &= not operation.is_outer and operation.name not in ("where", "clip")
            if not is_plain or (arrays and value.code.startswith("np.float32(")):
                raise refusal(node)
            return value
        match node:
            case ast.Name(name) if name in self._names:
                return Typed(name, self._names[name])
            case ast.Constant(bool() | complex()):
                return typed(repr(node.value), node.value)
            case ast.Attribute() if type(constant := self._site.library_value(node)) is float:
                is_numpys = repr(getattr(np, node.attr, None)) == repr(constant)
                return typed(f"np.{node.attr}" if is_numpys else repr(constant), constant)
            case ast.Attribute(array, "size") if self._value(array).ndim:
                return Typed(f"({self._value(array).code}).size", _LENGTH)
            case ast.Subscript(ast.Attribute(array, "shape"), axis) if literal(axis):
                return Typed(f"({self._value(array).code}).shape[{ast.unparse(axis)}]", _LENGTH)
            case ast.Attribute(owner, "real" | "imag" as part):
                kind, *others = (found := self._value(owner)).kinds
                if kind.dtype.kind == "c" and not (others or kind.ndim):
                    real = kind._replace(dtype=np.finfo(kind.dtype).dtype)
                    return Typed(f"({found.code}).{part}", frozenset([real]))
            case ast.Subscript():
                return self._indexed(node)
            case ast.BinOp(left, ast.MatMult(), right):
                return self._product(node, self._value(left), self._value(right))
            case ast.IfExp(test, first, second):
                one, other = self._value(first), self._value(second)
                code = f"({one.code}) if ({self._test(test)}) else ({other.code})"
                return Typed(code, joined(one.kinds | other.kinds))
            case ast.Call(ast.Name(name), operands, []) if name in self._site.functions:
                return self._own_call(name, list(map(self._value, operands)), may_write)
            case ast.Call(_, _, []):
                return self._call(node)
        raise refusal(node)

    def _is_gathered(self, node: ast.Subscript) -> bool:
        keys = getattr(node.slice, "elts", [node.slice])
        return any(not isinstance(key, ast.Slice) and self._value(key).ndim for key in keys)

    def _indexed(self, node: ast.Subscript) -> Typed:
        array, keys = self._value(node.value), getattr(node.slice, "elts", [node.slice])
        if not 0 < len(keys) <= (array.ndim or 0):
            raise refusal(node)
        if self._is_gathered(node):
            indices = self._value(keys[0])
            if (array.ndim, indices.ndim) != (1, 1) or indices.dtype.kind not in "iu":
                raise refusal(node)
            return Typed(f"({array.code})[{indices.code}]", array.kinds)
        codes, ndim = [], array.ndim or 0
        for key in keys:
            ends = [key.lower, key.upper, key.step] if isinstance(key, ast.Slice) else [key]
            codes.append(":".join(f"({self._signed(each)})" if each else "" for each in ends))
            ndim -= not isinstance(key, ast.Slice)
        return Typed(
            f"({array.code})[{', '.join(codes)}]", frozenset([Kind(array.dtype, ndim or None)])
        )

    def _signed(self, node: ast.expr) -> str:
        value = self._whole(node)
        return value.code if value.dtype.kind == "i" else f"np.int64({value.code})"

    def _product(self, node: ast.expr, left: Typed, right: Typed) -> Typed:
        is_alike = left.dtype == right.dtype and left.dtype.kind in "fc"
        if not (is_alike and {left.ndim, right.ndim} <= {1, 2}):
            raise refusal(node)
        kinds = frozenset([Kind(left.dtype, (left.ndim or 0) + (right.ndim or 0) - 2 or None)])
        if left.ndim == right.ndim == 1:
            return Typed(f"_dot({left.code}, {right.code})", kinds)
        return Typed(
            f"np.dot(np.ascontiguousarray({left.code}), np.ascontiguousarray({right.code}))", kinds
        )

    def _call(self, node: Any) -> Typed:
        module, name, *_ = self._site.callee(node)
        operands = node.args
        if not module and isinstance(node.func, ast.Attribute):
            module, name, operands = "numpy", node.func.attr, [node.func.value, *operands]
        if module == "numpy" and name in ("zeros", "ones") and len(operands) == 1:
            sizes = [self._signed(each) for each in getattr(operands[0], "elts", operands)]
            return Typed(f"np.{name}(({', '.join(sizes)},))", frozenset([Kind(_FLOAT, len(sizes))]))
        match module, name, list(map(self._value, operands)):
            case "builtins", "len", [array] if array.ndim:
                return Typed(f"len({array.code})", _LENGTH)
            case "builtins", "min" | "max", [one, other] if not (one.ndim or other.ndim):
                kinds = joined(one.kinds | other.kinds)
                if one.dtype.kind == other.dtype.kind == "i":
                    return Typed(f"{name}({one.code}, {other.code})", kinds)
                # Python keeps the first unless the other beats it, which NaN never does.
                test = applied("less" if name == "min" else "greater", [other, one], True)
                return Typed(f"({other.code}) if {test.code} else ({one.code})", kinds)
            case "builtins", "int", [number] if not number.ndim and number.dtype.kind == "f":
                return Typed(f"_int({number.code})", frozenset([whole(-COUNTED, COUNTED)]))
            case "builtins", "float", [number] if not number.ndim and number.dtype.kind != "c":
                return typed(f"np.float64({number.code})", 0.0)
            case "builtins", "complex", [x, y] if not (x.ndim or y.ndim):
                if "c" not in (x.dtype.kind, y.dtype.kind):
                    return typed(f"complex(np.float64({x.code}), np.float64({y.code}))", 0j)
            case "math", _, [number] if (
                name in _MATH.split() and not number.ndim and number.dtype.kind != "c"
            ):
                return typed(f"_as_math(np.{name}, {number.code})", 0.0)
            case "numpy", "dot", [left, right]:
                return self._product(node, left, right)
            case "numpy", "copy", [array] if array.ndim:
                form = "np.copy({})" if operands is node.args else "({}).copy()"  # Orders differ.
                return Typed(form.format(array.code), array.kinds)
            case "numpy", "flip", [array] if array.ndim == 1:
                return Typed(f"({array.code})[::-1]", array.kinds)
            case "numpy", "sum", [array] if array.ndim and array.dtype == np.float64:
                return typed(f"np.sum({array.code})", np.float64())
            case "numpy", "zeros_like" | "empty_like", [array] if array.ndim:
                return Typed(f"np.{name}({array.code})", array.kinds)
        raise refusal(node)
