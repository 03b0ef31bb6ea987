"""Rewrites of generated code agree with it, also on values that they were not made on."""

import random
from itertools import islice

import numpy as np
import pytest
from rewritten import assert_alike, loaded, rewritten, without_compiling

from peakbench.remedies.site import NotAssuredError

DTYPES = ["float64", "float64", "float32", "float32", "int32", "int64", "uint8", "complex128"]
FORMS = [
    *(f"({{}} {symbol} {{}})" for symbol in [*"++--**//%&", "//"]),
    *("-{}", "abs({})", "{} ** 2", "{} ** 3", "{} ** 0.5", "({} >> 2)", "np.sqrt({})"),
    *("np.maximum({}, {})", "np.minimum({}, {})"),
]
ON_ARRAYS = ["np.where({} > {}, {}, {})", "np.clip({}, 0, 2)"]
ON_NUMBERS = ["max({}, {})", "min({}, {})", "({} if {} < {} else {})", "math.sqrt({})", "int({})"]
NUMBERS = ["s", "n", "2", "0.1", "-3"]
SLICES = ["a[1:, 1:]", "a[:-1, 1:]", "b[1:, :-1]", "b[:-1, :-1]", "b[0, 1:]", "a[1:, :1]"]
ELEMENTS = ["a[i, 1]", "b[i - 2, n]", "a[0, -i]", "i", "t"]
ROWS = ["a[i, 1:]", "a[i, :-1]", "b[i - 1, 1:]", "b[1:, i]", "a[i, :n]"]


def expression(draw, leaves, forms, depth=3):
    if not depth or draw.random() < 0.15:
        return draw.choice(leaves if draw.random() < 0.7 else NUMBERS)
    form = draw.choice(forms)
    return form.format(*(f"({expression(draw, leaves, forms, depth - 1)})" for _ in range(4)))


def statement(draw):
    start = draw.choice(["return", "a[1:, 1:] =", "a[1:, 1:] +=", "b[:-1, 1:] *=", "c =", "c -="])
    return f"c = a[1:, 1:].copy()\n{start} {expression(draw, SLICES, FORMS + ON_ARRAYS)}\nreturn c"


def loop(draw):
    def step():
        if draw.random() < 0.3:  # NumPy itself copies a row wrongly into a column that crosses it.
            value = expression(draw, ROWS, FORMS, 2)
            return f"{draw.choice(ROWS[:4])} {draw.choice(['= 1 *', '+='])} ({value})"
        start = f"{draw.choice([*ELEMENTS[:3], 't', 't'])} {draw.choice(['=', '+=', '*='])}"
        return f"{start} {expression(draw, ELEMENTS, FORMS + ON_NUMBERS, 2)}"

    first = draw.choice(["0", "1.0", "a[0, 0]"])
    return f"t = {first}\nfor i in range(len(a)):\n    {step()}\n    {step()}\nreturn t"


def drawn(seed, dtype, size=4, is_odd=False):
    generator = np.random.default_rng(seed)
    values = generator.uniform(1, 9, (size, size)).astype(dtype)
    if values.dtype.kind == "c":
        return values * np.exp(1j * generator.random((size, size)))
    if is_odd and values.dtype.kind == "f":
        odd = [np.nan, np.inf, -np.inf, 0, -2.5]
    elif is_odd:
        odd = [np.iinfo(dtype).max, np.iinfo(dtype).min, 0, np.iinfo(dtype).max // 3]
    for value in odd if is_odd else ():
        values.flat[generator.integers(values.size)] = value
    return values


def later_calls(seed, one, other):
    """Each makes the arguments of a call."""
    yield lambda: (drawn(seed, one, 5), drawn(1, other, 5), -1.25, 3)
    yield lambda: (drawn(seed, one, 4, True), drawn(seed + 1, other, 4, True), 0.0, 0)
    yield lambda: (drawn(seed, one), drawn(1, other), 0.3, -1)
    yield lambda: (drawn(seed, one), drawn(1, other), 0.3, 7)
    yield lambda: (drawn(seed, one), drawn(1, other), 2, 2**70)
    yield lambda: (drawn(seed, one), drawn(1, other, 2), 0.3, 1)
    yield lambda: (drawn(seed, one, 0), drawn(1, other, 0), 0.3, 1)
    yield lambda: (a := drawn(seed, one), a, 0.3, 1)
    yield lambda: (drawn(seed, "float16"), drawn(1, other), np.float64(0.3), 1)


def is_rewritten_alike(remedy, seed, library="numpy"):
    """False if the code fails as it stands, or is refused."""
    draw = random.Random(seed)
    body = (statement if remedy == "fuse" else loop)(draw).replace("\n", "\n    ")
    text = f"import math\nimport {library} as np\n\n\ndef f(a, b, s, n):\n    {body}\n"
    one = draw.choice(DTYPES)
    other = draw.choice([one, one, *DTYPES[:5]])
    sample = drawn(0, one), drawn(1, other), 0.7, 3
    try:
        with np.errstate(all="ignore"):
            loaded(text)["f"](*(np.copy(each) if np.ndim(each) else each for each in sample))
    except Exception:
        return False
    try:
        new = rewritten(remedy, text, *sample)
    except NotAssuredError:
        return False
    old, compiled = loaded(text)["f"], loaded(new)["f"]
    for number, make in enumerate(later_calls(seed, one, other)):
        assert_alike(old, compiled, make, f"seed {seed}, call {number}, {one}, {other}\n{new}")
    return True


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("remedy", "least"), [("fuse", 50), ("numba", 25)])
def test_as_plain_python(monkeypatch, remedy, least):
    without_compiling(monkeypatch)
    assert sum(is_rewritten_alike(remedy, seed) for seed in range(150)) >= least


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("remedy", ["fuse", "numba"])
def test_compiled(remedy):
    """Only Numba shows whether the casts are those that it needs, but each case takes a second."""
    alike = (seed for seed in range(1000, 1100) if is_rewritten_alike(remedy, seed))
    assert len(list(islice(alike, 2))) == 2


@pytest.mark.gpu
@pytest.mark.filterwarnings("ignore")
def test_on_a_gpu(monkeypatch):
    cupy, on_host = pytest.importorskip("cupy"), drawn
    monkeypatch.setitem(globals(), "drawn", lambda *given: cupy.asarray(on_host(*given)))
    assert sum(is_rewritten_alike("fuse", seed, "cupy") for seed in range(8, 24, 2)) >= 2
