"""Single array operations, as people write them. `study=card` makes a card's profile of them."""

import inspect
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from peakbench import ArraySpec, Parameter, Precision, Size, Workload
from peakbench.arrays.host import Array, random_array, widened
from peakbench.hardware.host_speed import small_operations
from peakbench.model.workload import Expected

REPEATS = 8
_BINS, _BANDS, _ORDER = 256, 5, 4


class Operands:
    """What a call may name as an argument. All but the input `a` and its views are constant."""

    def __init__(self, xp: Any, a: Array) -> None:
        self.xp, self.a, self._random = xp, a, np.random.default_rng(0)

    @cached_property
    def host(self) -> np.ndarray:
        return random_array(ArraySpec(self.a.shape, "float32"), 1).astype(self.a.dtype) + 2

    def named(self, name: str) -> Any:
        xp, a, (rows, columns) = self.xp, self.a, self.a.shape
        makers: dict[str, Callable[[], Any]] = {
            "xp": lambda: xp,
            "a": lambda: a,
            "flat": lambda: a.reshape(-1),
            "inner": lambda: a[1:-1, 1:-1],
            "cube": lambda: a.reshape(4, -1, columns)[:, 1:, 1:],
            "stack": lambda: a.reshape(-1, _ORDER, _ORDER),
            "turned": lambda: a.T,
            "element": lambda: a[0, 0],
            "host": lambda: self.host,
            "b": lambda: xp.asarray(self.host),
            "b_flat": lambda: xp.asarray(self.host.ravel()),
            "b_inner": lambda: xp.asarray(self.host)[2:, 2:],
            "row": lambda: xp.asarray(self.host[0]),
            "column": lambda: xp.asarray(self.host[:, 0].copy()),
            "small": lambda: xp.eye(_ORDER, dtype=a.dtype) * 2 * _ORDER,
            "diagonal": lambda: xp.eye(rows, dtype=a.dtype) * rows,
            "grid": lambda: xp.linspace(-1, 1, _BINS),
            "mask": lambda: xp.asarray(np.resize([True, False, False, True], a.shape)),
            "indices": lambda: xp.asarray(self._random.permutation(a.size)),
            "bins": lambda: xp.asarray(_BINS - 1 - self._random.permutation(a.size) % _BINS),
            "banded": self._banded,
            "out": lambda: xp.zeros_like(a),
            "out_flat": lambda: xp.zeros(a.size, a.dtype),
            "out_inner": lambda: xp.zeros_like(a)[1:-1, 1:-1],
            "download": lambda: getattr(xp, "asnumpy", np.array),
        }
        return makers[name]()

    def _banded(self) -> Any:
        from scipy import sparse

        order = self.a.size
        bands = sparse.diags([1.0] * _BANDS, range(_BANDS), (order, order), "csr", self.a.dtype)
        if self.xp is np:
            return bands
        from cupyx.scipy.sparse import csr_matrix

        return csr_matrix(bands)


def _stored(target: Array, key: Any, value: Any) -> Array:
    target[key] = value
    return target


class Single(NamedTuple):
    function: Callable[..., Any]
    shape: Callable[[int, int], tuple[int, ...]] = lambda *shape: shape
    """Of its answer, from the input's rows and columns."""
    arrays: float = 2
    """How many times the input's bytes it reads and writes."""
    cubes: float = 0
    """For a square matrix, its FLOPs over the cube of the order."""


def _one(*_: int) -> tuple[int, ...]:
    return (1,)


def _rows(rows: int, _: int) -> tuple[int, ...]:
    return (rows,)


def _columns(_: int, columns: int) -> tuple[int, ...]:
    return (columns,)


def _flat(rows: int, columns: int) -> tuple[int, ...]:
    return (rows * columns,)


def _inner(rows: int, columns: int) -> tuple[int, ...]:
    return rows - 2, columns - 2


def _stacked(rows: int, columns: int) -> tuple[int, ...]:
    return rows * columns // _ORDER**2, _ORDER, _ORDER


ANSWERING = {
    "add": Single(lambda a, b: a + b, arrays=3),
    "scalar": Single(lambda a: a * 1.5),
    "slices": Single(lambda inner, b_inner: inner + b_inner, _inner, 3),
    "slices_3d": Single(lambda cube: cube * 1.5, lambda r, c: (4, r // 4 - 1, c - 1)),
    "broadcast": Single(lambda a, row: a * row),
    "transposed": Single(lambda turned: turned.copy(), lambda r, c: (c, r)),
    "copy": Single(lambda a: a.copy()),
    "store_slices": Single(lambda out_inner, inner: _stored(out_inner, ..., inner), _inner),
    "divide": Single(lambda a, b: a / b, arrays=3),
    "square": Single(lambda a: a**2),
    "hypot": Single(lambda xp, a, b: xp.hypot(a, b), arrays=3),
    "exp": Single(lambda xp, a: xp.exp(a)),
    "sin": Single(lambda xp, a: xp.sin(a)),
    "power": Single(lambda a, b: b**a, arrays=3),
    "where": Single(lambda xp, mask, a, b: xp.where(mask, a, b), arrays=3),
    "clip": Single(lambda xp, a: xp.clip(a, -0.5, 0.5)),
    "outer": Single(lambda xp, a, row: xp.outer(a[:, 0], row), arrays=1),
    "diff": Single(lambda xp, a: xp.diff(a), lambda r, c: (r, c - 1)),
    "roll": Single(lambda xp, a: xp.roll(a, 1, axis=1)),
    "pad": Single(lambda xp, a: xp.pad(a, 1), lambda r, c: (r + 2, c + 2)),
    "concatenate": Single(lambda xp, a, b: xp.concatenate([a, b]), lambda r, c: (2 * r, c), 4),
    "stack": Single(lambda xp, a, b: xp.stack([a, b], -1), lambda r, c: (r, c, 2), 4),
    "repeat": Single(lambda xp, a: xp.repeat(a, 2, axis=0), lambda r, c: (2 * r, c), 3),
    "triu": Single(lambda xp, a: xp.triu(a)),
    "sum": Single(lambda flat: flat.sum(keepdims=True), _one, 1),
    "sum_slices": Single(lambda inner: inner.sum(keepdims=True), lambda *_: (1, 1), 1),
    "sum_rows": Single(lambda a: a.sum(axis=1), _rows, 1),
    "sum_columns": Single(lambda a: a.sum(axis=0), _columns, 1),
    "sum_row_slices": Single(lambda inner: inner.sum(axis=1), lambda r, _: (r - 2,), 1),
    "var": Single(lambda flat: flat.var(keepdims=True), _one, 1),
    "norm": Single(lambda xp, flat: xp.linalg.norm(flat, keepdims=True), _one, 1),
    "cumsum": Single(lambda flat: flat.cumsum(), _flat),
    "cumsum_rows": Single(lambda a: a.cumsum(axis=1)),
    "inner": Single(lambda flat, b_flat: (flat @ b_flat)[None], _one),
    "matvec": Single(lambda a, row: a @ row, _rows, 1),
    "vecmat": Single(lambda a, column: column @ a, _columns, 1),
    "dot": Single(lambda xp, a, row: xp.dot(a, row), _rows, 1),
    "stacked": Single(lambda stack, small: stack @ small, _stacked),
    "einsum": Single(lambda xp, a, b: xp.einsum("ij,ij->i", a, b), _rows),
    "sparse": Single(lambda banded, flat: banded @ flat, _flat, 2 + 1.5 * _BANDS),
    "take": Single(lambda flat, indices: flat[indices], _flat, 3),
    "put": Single(lambda out_flat, indices, flat: _stored(out_flat, indices, flat), _flat, 3),
    "mask": Single(lambda a, mask: a[mask], lambda r, c: (r * c // 2,), 1),
    "interp": Single(lambda xp, a, grid: xp.interp(a, grid, grid)),
    "sort": Single(lambda xp, flat: xp.sort(flat), _flat),
    "sort_rows": Single(lambda xp, a: xp.sort(a)),
    "bincount": Single(lambda xp, bins, flat: xp.bincount(bins, flat), lambda *_: (_BINS,)),
    "histogram": Single(lambda xp, a: xp.histogram(a, _BINS, weights=a)[0], lambda *_: (_BINS,), 1),
    # The diagonal makes a random matrix well conditioned, and its lower half positive definite.
    "solve": Single(
        lambda xp, a, diagonal, row: xp.linalg.solve(a + diagonal, row), _rows, 1, 2 / 3
    ),
    "inv": Single(lambda xp, a, diagonal: xp.linalg.inv(a + diagonal), cubes=2),
    "inv_stack": Single(lambda xp, stack, small: xp.linalg.inv(stack + small), _stacked),
    "cholesky": Single(lambda xp, a, diagonal: xp.linalg.cholesky(a + diagonal), cubes=1 / 3),
    "qr": Single(lambda xp, a: abs(xp.linalg.qr(a)[1]), cubes=8 / 3),
    "eigh": Single(lambda xp, a: xp.linalg.eigh(a)[0], _rows, cubes=4),
    "svd": Single(lambda xp, a: xp.linalg.svd(a)[1], _rows, cubes=8),
}
"""Each answer is checked against NumPy's in float64."""

REPEATED = {
    "host": Single(small_operations),
    "view": Single(lambda a: a[1:-1, 1:-1]),
    "element": Single(lambda a: a[1, 1]),
    "reshape": Single(lambda xp, a: xp.reshape(a, -1)),
    "empty": Single(lambda xp, a: xp.empty(a.shape)),
    "zeros": Single(lambda xp, a: xp.zeros(a.shape), arrays=1),
    "linspace": Single(lambda xp, a: xp.linspace(0, 1, a.size), arrays=1),
    "update": Single(lambda out, a: out.__iadd__(a), arrays=3),
    "store": Single(lambda out, a: _stored(out, ..., a)),
    "fill": Single(lambda out: _stored(out, ..., 1.5), arrays=1),
    "fill_mask": Single(lambda out, mask: _stored(out, mask, 1.5), arrays=1),
    "elements": Single(lambda element: element * element),
    "wait": Single(lambda element: float(element * element)),
    "random": Single(lambda xp, a: xp.random.random(a.shape), arrays=1),
    "normal": Single(lambda xp, a: xp.random.normal(0, 1, a.shape), arrays=1),
    "upload": Single(lambda xp, host: xp.asarray(host), arrays=1),
    "download": Single(lambda download, a: download(a), arrays=1),
}
"""These have no answer that can be checked. Each runs `REPEATS` times, and then `scalar` does."""


class SingleOperation(Workload):
    name = "operation"
    size_syntax = "NxM, each a multiple of 4"
    default_sizes = ("8x8", "2048x4096")
    call = "scalar"
    parameters: ClassVar[Mapping[str, Parameter]] = {
        "call": Parameter(call, (*ANSWERING, *REPEATED))
    }

    @property
    def answering(self) -> Single:
        return ANSWERING.get(self.call, ANSWERING["scalar"])

    def accepts(self, size: Size) -> bool:
        shape = size.shape
        if not size.plain or len(shape) != 2 or shape[0] < 8 or shape[0] % 4 or shape[1] % 4:
            return False
        return not self.answering.cubes or shape[0] == shape[1]

    def output(self, size: Size, precision: Precision) -> ArraySpec:
        return ArraySpec(self.answering.shape(*size.shape), precision.real)

    def reference(self, size: Size, inputs: tuple[np.ndarray, ...]) -> Expected:
        function = self.answering.function
        return function(*arguments_of(function, np, widened(inputs[0])))

    def tolerance(self, size: Size, precision: Precision) -> float:
        # Long sums and factorisations round in any order, the reference's too.
        return max(precision.tolerance, 1e-10)

    def flops(self, size: Size) -> float | None:
        return self.answering.cubes * size.shape[0] ** 3 or None

    def bytes(self, size: Size, precision: Precision) -> int:
        arrays = self.answering.arrays
        if self.call in REPEATED:
            arrays += REPEATS * REPEATED[self.call].arrays
        return round(arrays * self.inputs(size, precision)[0].nbytes)

    def family(self, size: Size) -> str:
        return f"{REPEATS} times" if self.call in REPEATED else "once"


def arguments_of(function: Callable[..., Any], xp: Any, a: Array) -> list[Any]:
    return list(map(Operands(xp, a).named, inspect.signature(function).parameters))
