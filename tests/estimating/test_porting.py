"""Which of a profile's calls real NumPy calls become."""

import math

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse

from peakbench.estimating.cards import card
from peakbench.estimating.program import ProgramEstimate, program_of
from peakbench.explaining.entry import record
from peakbench.watching.operations import FAMILIES

A, V, CUBE = np.eye(16) * 9 + 1, np.arange(1.0, 17), np.ones((4, 16, 16))
INDICES, MASK, SPARSE = np.arange(4), A > 2, scipy.sparse.csr_array(A)
DATES = np.arange(4).astype("datetime64[s]")
CARD = card("h100")


def program(function):
    return program_of(record(function, (), {}))


def launches(function):
    steps = [step for line in program(function).lines for step in line.steps if step.count]
    assert all(CARD.cost(step).host_s > 0 for step in steps)
    return " ".join(f"{s.host}:{s.kernels[0]}" if s.kernels else s.host for s in steps)


def store(key, value):
    A.copy()[key] = value


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda: A + A.copy(), "copy:copy add:add"),
        (lambda: 2 * A, "scalar:scalar"),
        (lambda: A * V, "slices:broadcast"),
        (lambda: A + A.T, "slices:transposed"),
        (lambda: A[:, 1:] - A[:, :-1], "view view slices:slices"),
        (lambda: -CUBE[:, 1:, 1:], "view square:slices_3d"),
        (lambda: store(slice(1), 0), "copy:copy fill:scalar view"),
        (lambda: store(MASK, 0), "copy:copy fill_mask:fill_mask"),
        (lambda: A[INDICES], "take:slices_3d"),
        (lambda: A.sum(), "sum:sum"),
        (lambda: A[:, 1:].max(), "view sum_slices:sum_slices"),
        (lambda: A.sum(axis=-1), "sum_rows:sum_rows"),
        (lambda: np.sum(A, 0), "sum_columns:sum_columns"),
        (lambda: A.T.sum(axis=0), "sum_rows:sum_rows"),
        (lambda: A @ A, "gemm:gemm"),
        (lambda: (A @ V, V @ A, A.T @ V), "matvec:matvec vecmat:vecmat vecmat:vecmat"),
        (lambda: CUBE @ A, "stacked:gemm"),
        (lambda: np.einsum("ij,ij->i", A, A), "einsum:einsum"),
        (lambda: np.fft.fft(A, axis=0), "transposed:transposed fft:fft"),
        (lambda: np.linalg.solve(A, V), "solve:solve"),
        (lambda: SPARSE @ V, "sparse:sparse"),
        # A number from an array stays on the card until Python needs it.
        (lambda: V[1] * V[2], "element element elements"),
        (lambda: float(V[1]), "element wait"),
        (lambda: math.sqrt(V[1]), "element wait"),
        (lambda: V[: INDICES[2]], "element view wait"),
        (lambda: 2 * len(V) + math.sqrt(2), ""),
        (lambda: max(V), "element elements wait"),
        (lambda: V.tolist(), "download:download"),
        (lambda: np.array([1.0] * 99), "upload:upload"),
    ],
)
def test_calls_become_the_steps_that_cupy_would_take(function, expected):
    assert launches(function) == expected


def test_a_product_has_its_extents():
    steps = program(lambda: np.einsum("bij,bjk->bik", CUBE[:, :3], CUBE[..., :5])).lines[-1].steps
    assert (steps[-1].shape, steps[-1].flops) == ((3, 5, 16, 4), 2 * 3 * 5 * 16 * 4)


def test_what_cupy_lacks_is_a_trip_and_what_has_no_model_is_not_free():
    lacking = program(lambda: scipy.optimize.nnls(A, V)).lines[-1]
    assert lacking.trips == [("lacking", "scipy.optimize.nnls")]
    assert [s.host for s in lacking.steps if s.count] == ["download", "download", "upload"]
    unmodelled = program(lambda: (np.gradient(V), np.add.at(V, INDICES, 0)))
    assert [name for name, *_ in unmodelled.lines[-1].unmodelled] == [
        "numpy.gradient",
        "numpy.add.at",
    ]
    assert ProgramEstimate(unmodelled, CARD, 1).part_s("unmodelled") > 20e-6


@pytest.mark.parametrize(
    ("function", "name"),
    [
        (lambda: V.astype("U3"), "astype of <U3"),
        (lambda: np.sort(DATES), "sort of datetime64[s]"),
        (lambda: np.ma.masked_less(V, 2).mean(), "numpy.ma.mean"),
        (lambda: scipy.optimize.brentq(lambda x: x, -1, 2), "scipy.optimize.brentq"),
    ],
)
def test_types_and_modules_that_cupy_lacks_are_named(function, name):
    assert ("lacking", name) in program(function).lines[-1].trips


def test_pythons_sum_takes_a_launch_for_each_element():
    assert {step.count for step in program(lambda: sum(V)).lines[-1].steps} == {len(V)}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("array", [A, A[::2, ::-2].astype("complex64"), V[:0], CUBE[0, 0, :1]])
def test_every_function_of_the_table_has_a_finite_cost_or_is_named(array):
    costed = 0
    for module in (np, np.fft, np.linalg):
        for function in (getattr(module, name) for name in FAMILIES if hasattr(module, name)):
            for arguments in ((array,), (array, array)):
                try:
                    function(*(each.copy() for each in arguments))
                except Exception:
                    continue
                if function in (np.copyto, np.ndarray) or (
                    isinstance(function, np.ufunc) and function.nin != len(arguments)
                ):
                    continue
                ported = program_of(record(function, arguments, {}))
                time_s, low, high = ProgramEstimate(ported, card("t4"), 1).interval
                assert 0 < low <= time_s <= high < 1, function
                costed += bool(ported.lines[-1].steps or ported.lines[-1].unmodelled)
    assert costed > 50
