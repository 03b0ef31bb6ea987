"""The types that Python and NumPy give an operation, and the casts that make compiled code agree.

Numba and C++ widen float32 beside a Python float, widen small integers, and wrap Python's integers.
"""

import ast
import math
import operator
from collections.abc import Iterable
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from peakbench.remedies.site import NotAssuredError

LARGEST = 2**31 - 1
"""Of a Python integer, and of an array's size, that the patched code gives to compiled code."""
SYMBOLS = {
    **{"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "power": "**"},
    **{"floor_divide": "//", "remainder": "%", "left_shift": "<<", "right_shift": ">>"},
    **{"bitwise_and": "&", "bitwise_or": "|", "bitwise_xor": "^", "invert": "~", "negative": "-"},
    **{"less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">="},
    **{"equal": "==", "not_equal": "!="},
}
_COMPARISONS = "less less_equal greater greater_equal equal not_equal"
_BITS = "bitwise_and bitwise_or bitwise_xor"
_NOT_IN_C = f"{_BITS} floor_divide remainder left_shift right_shift"
# What is known to come out alike, by the kind of type that it is computed in.
_ALIKE = {
    "b": f"{_BITS} where",
    "i": f"""{_COMPARISONS} {_BITS} add subtract multiply negative absolute square maximum minimum
        where invert floor_divide remainder left_shift right_shift""",
    "f": f"""{_COMPARISONS} add subtract multiply divide negative absolute square power maximum
        minimum where sqrt exp expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan arctan2
        sinh cosh tanh hypot floor ceil remainder floor_divide""",
    "c": "add subtract multiply negative absolute square exp conjugate where",
}
_ALIKE["u"] = _ALIKE["i"]
OPERATIONS = {name for names in _ALIKE.values() for name in names.split()}
_TYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 float32 float64 complex64 complex128"
_PYTHON_TYPES = {"b": bool, "i": int, "f": float, "c": complex}
_MOST_MULTIPLIED = 8


class Kind(NamedTuple):
    """The type of a number or an array."""

    dtype: np.dtype
    ndim: int | None = None
    """None for a number."""
    is_python: bool = False
    low: float = 0
    high: float = 0
    """The range of a Python integer. As floats, these do not grow by small steps once large."""

    @property
    def name(self) -> str:
        if self.is_python:
            return _PYTHON_TYPES[self.dtype.kind].__name__
        return f"np.{self.dtype.name}"


class Typed(NamedTuple):
    """Code, and every kind that its value may have."""

    code: str
    kinds: frozenset[Kind]
    constant: Any = None

    @property
    def ndim(self) -> int | None:
        return next(iter(self.kinds)).ndim

    @property
    def dtype(self) -> np.dtype:
        """What holds every one of them."""
        return np.result_type(*(each.dtype for each in self.kinds))


def whole(low: float, high: float) -> Kind:
    if not -(2.0**63) < low <= high < 2.0**63:
        raise NotAssuredError("a Python integer in it could pass 64 bits")
    return Kind(np.dtype("int64"), None, True, float(low), float(high))


def typed(code: str, value: Any, is_constant: bool = False) -> Typed:
    """From an example of its value."""
    if type(value) is int:
        kind = whole(value, value) if is_constant else whole(-LARGEST, LARGEST)
    elif type(value) in (bool, float, complex):
        kind = Kind(np.dtype(type(value)), None, True, 0, type(value) is bool)
    elif str(getattr(value, "dtype", "")) in _TYPES.split() and not isinstance(value, type):
        kind = Kind(np.dtype(value.dtype), None if np.isscalar(value) else len(value.shape))
    else:
        raise NotAssuredError(f"`{code}` is no number or array of a usual type")
    return Typed(code, frozenset([kind]), value if is_constant else None)


def joined(kinds: Iterable[Kind]) -> frozenset[Kind]:
    """The kinds of a name that is given values of all these. One compiled type must hold them."""
    kinds = set(kinds)
    if ranged := [each for each in kinds if each.name == "int"]:
        kinds -= {*ranged}
        kinds.add(whole(min(each.low for each in ranged), max(each.high for each in ranged)))
    numpy = [each for each in kinds if not each.is_python]
    is_mixed = len({each.dtype.kind == "b" for each in kinds}) > 1
    if kinds and (numpy[1:] or is_mixed or len({each.ndim for each in kinds}) > 1):
        names = " or ".join(sorted(each.name for each in kinds))
        raise NotAssuredError(f"a value in it changes its type ({names})")
    return frozenset(kinds)


def applied(name: str, operands: list[Typed], is_operator: bool, on_gpu: bool = False) -> Typed:
    """`name` is a ufunc's, or `where`. On Python's numbers, an operator follows Python's rules."""
    cases = list(product(*(each.kinds for each in operands)))
    is_python = [is_operator and all(each.is_python for each in case) for case in cases]
    plans = {_types(name, case) for case in cases}
    *inner, result = plan = plans.pop()
    is_usual = {*map(str, plan)} <= {*_TYPES.split()}
    if plans or not is_usual or name not in _ALIKE[inner[-1].kind].split():
        names = " and ".join(" or ".join(sorted(k.name for k in each.kinds)) for each in operands)
        raise NotAssuredError(f"`{name}` of {names} may come out otherwise when compiled")
    is_widened = name in SYMBOLS and any(each.dtype == inner[0] for each in operands)
    codes = [_cast(*pair, is_widened, on_gpu) for pair in zip(operands, inner, strict=True)]
    last = operands[-1]
    may_be_zero = name in ("divide", "floor_divide", "remainder") and not last.constant
    if any(is_python) and not all(is_python) and (may_be_zero or name == "power"):
        raise NotAssuredError(f"Python raises an error in `{name}` where NumPy does not")
    if all(is_python) and may_be_zero:
        codes[1] = f"_nonzero({codes[1]})"
    _check_limits(name, last, inner[0], any(is_python), on_gpu)
    code = _spelt(name, codes, last, inner[0], on_gpu)
    if all(is_python) and name in ("power", "square") and result.kind == "f":
        code = f"_finite({code}, {codes[0]})"
    is_narrow = result.itemsize < 8 and (result.kind in "iu" or name in ("power", "square"))
    if is_narrow:
        code = f"np.{result.name}({code})"
    ndim = max((each.ndim for each in operands if each.ndim is not None), default=None)
    kinds = (
        _python_result(name, case, result) if python else Kind(result, ndim)
        for case, python in zip(cases, is_python, strict=True)
    )
    return Typed(code, joined(kinds))


def check_storable(value: Typed, dtype: np.dtype) -> None:
    """Raises unless NumPy would store every such value as a plain cast does, and without error."""
    for each in value.kinds:
        is_rounded = each.dtype.kind in "bfi" and dtype.kind == "f"
        is_rounded |= dtype.kind == "c"
        if not (is_rounded or np.can_cast(each.dtype, dtype) or _is_within(each, dtype)):
            raise NotAssuredError(f"a value of type {each.name} may not fit into {dtype}")


def normal(code: str) -> str:
    """Without needless brackets."""
    return ast.unparse(ast.parse(code))


def _types(name: str, case: tuple[Kind, ...]) -> tuple[np.dtype, ...]:
    """Those that the operands are cast to, and the result's."""
    if name == "where":
        examples = (_PYTHON_TYPES[k.dtype.kind]() if k.is_python else k.dtype for k in case[1:])
        return (np.dtype(bool), *[np.result_type(*examples)] * 3)
    if name in _COMPARISONS.split() and all(each.dtype.kind in "iu" for each in case):
        return np.dtype("int64"), np.dtype("int64"), np.dtype(bool)
    is_weak = not all(each.is_python for each in case)
    weak = {"int": int, "float": float, "complex": complex} if is_weak else {}
    given = [weak.get(each.name, each.dtype) for each in case]
    try:
        return getattr(np, name).resolve_dtypes((*given, None))
    except TypeError as error:
        raise NotAssuredError(str(error)) from None


def _is_within(kind: Kind, dtype: np.dtype) -> bool:
    limits = np.iinfo(dtype) if kind.name == "int" and dtype.kind in "iu" else None
    return limits is not None and limits.min <= kind.low and kind.high <= limits.max


def _cast(operand: Typed, to: np.dtype, is_widened: bool, on_gpu: bool) -> str:
    """An operator widens an operand to 64 bits by itself, if the other has them."""
    if to.kind in "iu":
        check_storable(operand, to)
    is_implied = is_widened and str(to) in ("float64", "int64") and operand.dtype.kind != "b"
    is_c_integer = on_gpu and to.kind in "iu"  # There a literal has 32 bits.
    if (operand.dtype == to or is_implied) and not is_c_integer:
        return f"({operand.code})"
    return f"np.{to.name}({operand.code})"


def _check_limits(name: str, last: Typed, dtype: np.dtype, is_python: bool, on_gpu: bool) -> None:
    """Raises for the operations that agree only on some values."""
    is_small = type(last.constant) is int and last.constant >= 0
    if name.endswith("_shift"):
        agrees = is_small and last.constant < 8 * dtype.itemsize - 1
    elif name == "floor_divide" and str(dtype) == "int64":  # The least integer over -1 differs.
        agrees = is_python or is_small
    else:
        agrees = name != "power" or is_small or not is_python
    if not agrees or (on_gpu and name in _NOT_IN_C.split() and dtype.kind != "b"):
        raise NotAssuredError(f"`{name}` may come out otherwise when compiled")


def _spelt(name: str, codes: list[str], last: Typed, dtype: np.dtype, on_gpu: bool) -> str:
    if name == "power":
        is_whole = type(last.constant) is int and 0 < last.constant <= _MOST_MULTIPLIED
        exponent = last.code if is_whole and not on_gpu else f"np.{dtype}({last.code})"
        return f"pow({codes[0]}, {exponent})" if on_gpu else f"{codes[0]} ** {exponent}"
    if name == "square" and dtype.kind != "c" and not on_gpu:
        return f"{codes[0]} ** 2"
    if name == "where" and not on_gpu:
        return f"{codes[1]} if {codes[0]} else {codes[2]}"
    if name not in SYMBOLS:
        return f"np.{name}({', '.join(codes)})"
    return f" {SYMBOLS[name]} ".join(codes) if codes[1:] else SYMBOLS[name] + codes[0]


def _python_result(name: str, case: tuple[Kind, ...], dtype: np.dtype) -> Kind:
    if dtype.kind != "i":
        return Kind(dtype, None, True, 0, dtype.kind == "b")
    first, last = case[0], case[-1]
    functions = {"add": operator.add, "subtract": operator.sub, "multiply": operator.mul}
    if function := (functions | {"square": operator.mul}).get(name):
        ends = [function(a, b) for a in (first.low, first.high) for b in (last.low, last.high)]
        return whole(min(ends), max(ends))
    if name == "bitwise_and" and (masks := [each.high for each in case if each.low >= 0]):
        return whole(0, min(masks))
    bounding = {"remainder": [last], "floor_divide": [first]}.get(name, case)
    largest = max(max(-each.low, each.high) for each in bounding)
    if name == "right_shift":
        return whole(min(first.low, 0), max(first.high, 0))
    if name == "left_shift":
        largest *= 2**last.high
    is_positive = first.low >= 0 and last.low >= 0 and name not in ("negative", "invert")
    if name.startswith("bitwise_") or name == "invert":
        bits = math.frexp(max(max(-each.low - 1, each.high) for each in case))[1]
        return whole(0 if is_positive else -(2.0**bits), 2.0**bits - 1)
    return whole(0 if is_positive else -largest, largest)
