"""The part of a statement that one loop can do, and that loop for Numba and for CuPy."""

import ast
import re
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from peakbench.remedies.edits import laid_out
from peakbench.remedies.formula import Formula, operation_of
from peakbench.remedies.kinds import Typed, normal, typed
from peakbench.remedies.site import NotAssuredError, Site, refusal

PARALLEL_SIZE = 2**15
"""Waking threads pays from about this many elements."""
_C_NAMES = {
    **{"float32": "float", "float64": "double", "int64": "static_cast<long long>", "int32": "int"},
    **{"complex64": "complex<float>", "complex128": "complex<double>", "int16": "short"},
    **{"uint8": "static_cast<unsigned char>", "uint32": "unsigned"},
    **{"absolute": "abs", "conjugate": "conj"},
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "tan2")},
}


class Fusion:
    def __init__(self, site: Site) -> None:
        self._site, self.value_of = site, cache(site.evaluated)
        self.on_gpu = any(on_gpu for on_gpu, _ in site.sample.memory)
        self.part: ast.expr = site.node.value
        self.target: Any = None
        """The statement's own, if the loop can write straight into it."""
        with suppress(NotAssuredError):
            self.formula, self.target = self._in_place(site.node)
        if not self.target:
            parts: list[Any] = [each for each in ast.walk(self.part) if operation_of(site, each)]
            self.part = max(parts, key=self._operations_in, default=self.part)
            self.formula = self._formula(self.part)
        if self.formula.operations + bool(self.target) < 2:
            raise NotAssuredError("it has no two operations that one loop is known to do alike")
        self.arrays = {name: self.value_of(each.node) for name, each in self.formula.arrays.items()}
        if any(isinstance(each, np.ndarray) == self.on_gpu for each in self.arrays.values()):
            raise NotAssuredError("it has arrays both on the host and on a GPU")
        self.out = self.value_of(self.target or self.part)

    def type_of(self, node: ast.expr) -> Typed:
        return typed(ast.unparse(node), self.value_of(node))

    def axes(self) -> dict[str, list[int | None]]:
        """How the sample's arrays were broadcast."""
        shape, axes = self.out.shape, {}
        for name, array in self.arrays.items():
            if not array.ndim:
                raise refusal(self.formula.terms[name].node, "is an array without axes")
            first = len(shape) - array.ndim - (self.formula.terms[name].axis == 0)
            axes[name] = [
                n if size == shape[n] else None for n, size in enumerate(array.shape, first)
            ]
        return axes

    def loop(self, name: str, is_parallel: bool) -> str:
        """A function that fills `out`, or says that the arrays are not laid out as it needs."""
        axes, ndim = self.axes(), self.out.ndim
        tests = [f"out.size < {PARALLEL_SIZE}"] if is_parallel else []
        for each, own in axes.items():
            sizes = "".join("1," if axis is None else f"out.shape[{axis}]," for axis in own)
            tests.append(
                f"{each}.shape != {'out.shape' if own == [*range(ndim)] else normal(sizes)}"
            )
            along = [] if self.target else [n for n, axis in enumerate(own) if axis is not None]
            # NumPy gives a new array its operands' order of axes, and the loop's has C's.
            tests += [
                f"{each}.strides[{m}] < np.abs({each}.strides[{n}])" for m, n in pairwise(along)
            ]
        rows = {each: array for each, array in self.arrays.items() if axes[each][-1] == ndim - 1}
        steps = [
            f"{each}.strides[-1] != {array.itemsize}"
            for each, array in (rows | {"out": self.out}).items()
            if array.strides[-1] == array.itemsize
        ]
        options = "parallel=True, " if is_parallel else ""
        lines = [f'@numba.njit({options}error_model="numpy")']
        lines.append(f"def {name}({', '.join(['out', *self.formula.terms])}):")
        if tests:
            lines += [f"    if {' or '.join(tests)}:", "        return False"]
        if ndim > 1 and steps:
            lines.append("    # Rows without gaps let the compiler use vector instructions.")
            lines += [f"    if {' or '.join(steps)}:", "        return False"]
        return laid_out([*lines, *self.formula.loop(axes, ndim, is_parallel), "    return True"])

    def kernel(self, name: str) -> str:
        code = normal(self.formula.value.code).replace("--", "- -")
        code = re.sub(r"\bnp\.(\w+)", lambda found: _C_NAMES.get(found[1], found[1]), code)
        inputs = ", ".join(f"{each.outside.dtype} {n}" for n, each in self.formula.terms.items())
        lines = [f"{name} = cupy.ElementwiseKernel("]
        for text in (inputs, f"{self.out.dtype} out", f"out = {code}", name[1:]):
            *pieces, last = re.findall(r"\S.{0,88}(?: |$)", text) or [""]
            lines += [*(f'    "{each}"' for each in pieces), f'    "{last}",']
        if re.search(r"\b(square|where|maximum|minimum)\(", code):
            lines.append("    preamble=_DEVICE_FUNCTIONS,")
        lines.append('    options=("--fmad=false",),  # Each operation rounds as it did alone.')
        return "\n".join([*lines, ")"])

    def _in_place(self, statement: Any) -> tuple[Formula, ast.expr]:
        match statement:
            case ast.AugAssign(target, op, value):
                value, is_update = ast.BinOp(target, op, value), True
            case ast.Assign([ast.Subscript() as target], value):
                is_update = False
            case _:
                raise refusal(statement)
        whole = target.value if isinstance(target, ast.Subscript) else target
        if not (self.type_of(whole).ndim and (out := self.type_of(target)).ndim):
            raise refusal(target)
        formula = self._formula(value, target)
        formula.check_fit(out, is_update)
        others = [whole, *(each.node for each in formula.arrays.values())]
        shared = [np.may_share_memory(self.value_of(target), self.value_of(e)) for e in others]
        if not shared[0] or any(shared[1:]) or not formula.operations:
            raise refusal(target)
        return formula, target

    def _operations_in(self, node: ast.expr) -> int:
        with suppress(NotAssuredError):
            return self._formula(node).operations
        return 0

    def _formula(self, node: ast.expr, target: ast.expr | None = None) -> Formula:
        return Formula(self._site, node, self.type_of, target, self.on_gpu)
