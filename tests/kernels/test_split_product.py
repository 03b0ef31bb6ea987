"""The split product against the plain one, and the inputs that it must refuse."""

import host_cupy
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from peakbench import Unsupported
from peakbench.hardware.cuda import visible_gpus
from peakbench.kernels import split_matmul, split_range

EXTENTS = st.integers(1, 600)


def operands(m, n, k, batch=(), spread=0):
    """Each row of A and column of B has a scale of its own, within 2^spread either way."""
    generator = np.random.default_rng([m, n, k])
    a, b = (
        generator.standard_normal((*batch, rows, k))
        * 2.0 ** generator.integers(-spread, spread + 1, (*batch, rows, 1))
        for rows in (m, n)
    )
    return a.astype(np.float32), b.astype(np.float32).swapaxes(-1, -2)


def split(a, b, transpose="NN"):
    import cupy

    if visible_gpus()[0].capability != "9.0":
        pytest.skip("needs a Hopper GPU")
    placed = (
        cupy.asarray(x.mT.copy()).swapaxes(-1, -2) if letter == "T" else cupy.asarray(x.copy())
        for x, letter in zip((a, b), transpose, strict=True)
    )
    out = cupy.full((*a.shape[:-1], b.shape[-1]), np.nan, np.float32)
    return split_matmul(*placed, out).get()


def worst_error(answer, a, b):
    """Of any element, as a share of the sum of its terms' sizes."""
    a, b = a.astype(np.float64), b.astype(np.float64)
    return (abs(answer - a @ b) / (abs(a) @ abs(b))).max()


@pytest.mark.gpu
@settings(max_examples=3)
@given(
    EXTENTS,
    EXTENTS,
    EXTENTS,
    st.sampled_from([(), (3,)]),
    st.sampled_from(["NN", "NT", "TN", "TT"]),
    st.sampled_from([0, 50]),
)
@example(2177, 259, 4100, (), "TT", 50)
@example(70, 33, 36, (), "TN", 0)
@example(129, 514, 1025, (2,), "NT", 0)
def test_it_equals_the_plain_product(m, n, k, batch, transpose, spread):
    a, b = operands(m, n, k, batch, spread)
    assert worst_error(split(a, b, transpose), a, b) < 1e-6


@pytest.mark.gpu
def test_a_long_sum_of_one_sign_does_not_drift():
    a, b = map(abs, operands(64, 64, 100_000))
    assert worst_error(split(a, b), a, b) < 5e-6


@pytest.mark.gpu
def test_zeros_and_the_ends_of_the_range():
    a, b = operands(4, 5, 64)
    a *= np.array([[0], [1e-41], [1e-37], [1e30]], np.float32)
    b *= 1e6
    answer = split(a, b)
    assert not answer[0].any()
    assert worst_error(answer[1:], a[1:], b) < 1e-6


@pytest.fixture
def keeps_precision(monkeypatch):
    """Its kernels run on the CPU."""
    cupy = host_cupy.stand_in(monkeypatch)
    monkeypatch.setattr(split_range, "_kernel", split_range._kernel.__wrapped__)
    return lambda a, b: split_range.keeps_precision(cupy.asarray(a), cupy.asarray(b))


@pytest.mark.parametrize("batch", [(), (3,)])
def test_it_takes_rows_and_columns_of_any_scale(batch, keeps_precision):
    a, b = operands(700, 20, 500, batch, spread=60)
    a[..., 0, :], b[..., 1] = 0, 0
    a[..., 2, 3] = 1e-44
    assert keeps_precision(a, b)
    assert keeps_precision(np.eye(500, dtype=np.float32), b.reshape(-1, 500, 20)[0])


@pytest.mark.parametrize("batch", [(), (3,)])
def test_it_refuses_inputs_whose_small_values_count(batch, keeps_precision):
    a, b = operands(30, 20, 50, batch)
    a[..., 7, 0], b[..., 0, :] = 1e9, 0
    assert not keeps_precision(a, b)
    assert not keeps_precision(b.mT, a.mT)


@pytest.mark.parametrize("value", [1e9, np.inf, np.nan])
def test_one_value_at_the_very_end_of_a_batch_is_seen(value, keeps_precision):
    a, b = operands(131, 67, 70, (2,))
    b[-1, -1] = 0
    assert keeps_precision(a, b)
    a[-1, -1, -1] = value
    assert not keeps_precision(a, b)
    assert not keeps_precision(b.mT, a.mT)


@pytest.mark.gpu
@pytest.mark.parametrize(("value", "scale"), [(1e9, 1), (np.inf, 1), (np.nan, 1), (1, 1e-40)])
def test_the_range_is_checked_by_default(value, scale):
    a, b = operands(4, 5, 64)
    a[3] *= scale
    a[3, 0], b[0] = value, 0
    with pytest.raises(Unsupported, match="too wide a range"):
        split(a, b)
