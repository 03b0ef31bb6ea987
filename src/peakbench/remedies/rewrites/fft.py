"""The library's better call for an FFT: the real transform, or else one on all CPUs."""

import ast
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from peakbench.hardware.cpu import usable_cpus
from peakbench.remedies.edits import Edit, edit_of, guard, laid_out, margin_of, with_call
from peakbench.remedies.kinds import typed
from peakbench.remedies.site import NotAssuredError, Site, replaced
from peakbench.watching.statements import Statement

ON_LOOPS = False
_AXES = {"fft": "(-1,)", "fft2": "(-2, -1)", "fftn": "tuple(range(x.ndim))"}
_OPTIONS = {"n", "s", "axis", "axes", "norm"}


def suits(statements: Sequence[Statement]) -> bool:
    return any(each.example.family == "fft" for each in statements[0].working)


def rewritten(site: Site) -> Edit:
    with suppress(NotAssuredError):
        site.check_only_reads()
        for node in ast.walk(site.node):
            if edit := _real_filter(site, node) or _half_spectrum(site, node):
                return edit
    return _threaded(site)


def _transform(site: Site, node: Any) -> str:
    """The name of the FFT that it calls, if any."""
    module, name, *_ = site.callee(node)
    return name if "fft" in module.split(".") and re.fullmatch(r"i?r?fft[2n]?", name) else ""


def _real_input(site: Site, node: Any, name: str) -> Any:
    """The array of a plain call of that transform, if it is real."""
    if _transform(site, node) != name or node.keywords or len(node.args) != 1:
        return None
    x = site.evaluated(node.args[0])
    return x if str(getattr(x, "dtype", "")) in ("float32", "float64") else None


def _factors(node: Any, is_divisor: bool = False) -> Iterator[tuple[Any, bool]]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Div) and not is_divisor:
        yield from _factors(node.left)
        yield from _factors(node.right, isinstance(node.op, ast.Div))
    else:
        yield node, is_divisor


def _real_filter(site: Site, node: Any) -> Edit | None:
    """`ifft(fft(x) * h).real`, which sees only the Hermitian part of `h`."""
    inverse: Any = node.value if isinstance(node, ast.Attribute) and node.attr == "real" else None
    if site.callee(node).name == "real" and len(node.args) == 1:
        inverse = node.args[0]
    name = _transform(site, inverse).removeprefix("i") if inverse else ""
    if (
        name not in _AXES
        or _transform(site, inverse) == name
        or inverse.keywords
        or inverse.args[1:]
    ):
        return None
    factors = list(_factors(inverse.args[0]))
    signals = [e for e, below in factors if not below and _real_input(site, e, name) is not None]
    others = [(each, below) for each, below in factors if each not in signals]
    if not signals:
        return None
    xs = {f"x{n or ''}": each.args[0] for n, each in enumerate(signals)}
    hs = {f"h{n or ''}": each for n, (each, _) in enumerate(others)}
    fast, module, workers = _library(site, xs["x"])
    tests = ["x.size > 0", "1 not in x.shape", *(f"{each}.shape == x.shape" for each in [*xs][1:])]
    tests += ["x.flags.c_contiguous"] if module == "np" else []  # As the new result is.
    spectrum = " * ".join(f"{fast}.rfftn({each}, None, axes{workers})" for each in xs)
    lines = [f"axes = {_AXES[name]}", f"spectrum = {spectrum}"]
    signs = (" / " if below else " * " for _, below in others)
    gain = "x.dtype.type(1)" + "".join(map(str.__add__, signs, hs))
    if shapes := [f"{h}.shape" for h, e in hs.items() if getattr(site.evaluated(e), "ndim", 0)]:
        tests.append(f"{module}.broadcast_shapes(x.shape, {', '.join(shapes)}) == x.shape")
        lines += [
            "# Only the gain's Hermitian part reaches the real part of the result.",
            f"gain, half = {module}.broadcast_to({gain}, x.shape), spectrum.shape[-1]",
            f"mirrored = {module}.roll({module}.flip(gain, axes), 1, axes)",
            "spectrum = spectrum * ((gain[..., :half] + mirrored[..., :half].conj()) / 2)",
        ]
    elif hs:
        lines.append(f"spectrum = spectrum * ({gain}).real")
    lines.append(f"return {fast}.irfftn(spectrum, [x.shape[n] for n in axes], axes{workers})")
    return _wrapped(site, node, xs | hs, tests, lines)


def _half_spectrum(site: Site, node: Any) -> Edit | None:
    """`fft(x)[:k]`, where `k` does not pass the middle."""
    match node:
        case ast.Subscript(call, ast.Slice(None, ast.expr() as end, None)):
            if getattr(_real_input(site, call, "fft"), "ndim", 0) == 1:
                terms = {"x": (signal := call.args[0]), "end": end}  # type: ignore[attr-defined]
                fast = _library(site, signal)[0]
                tests = ["0 <= end <= len(x) // 2 + 1"]
                return _wrapped(site, node, terms, tests, [f"return {fast}.rfft(x)[:end]"])
    return None


def _library(site: Site, signal: ast.expr) -> tuple[str, str, str]:
    """The modules of its transforms and its arrays, and the option for threads."""
    if hasattr(site.evaluated(signal), "get"):
        return "cupy.fft", "cupy", ""
    return "scipy.fft", "np", ", workers=-1" if site.may_thread else ""


def _wrapped(
    site: Site, node: ast.expr, terms: dict[str, ast.expr], tests: list[str], lines: list[str]
) -> Edit:
    on_gpu = _library(site, terms["x"])[1] == "cupy"
    kinds = guard([typed(name, site.evaluated(each)) for name, each in terms.items()], on_gpu)
    original = ast.unparse(replaced(node, {each: name for name, each in terms.items()}.get))
    function = [
        f"def {site.name}({', '.join(terms)}):",
        '    """Real data needs only half of the spectrum."""',
        f"    if {' and '.join([kinds, *tests])}:",
        *(f"        {each}" for each in lines),
        f"    return {original}",
    ]
    code = with_call(site, node, site.name, list(map(ast.unparse, terms.values())))
    imports = ["cupy"] if on_gpu else ["np", "scipy"]
    return edit_of(site, code, [laid_out(function)], imports, "with the real transform")


def _threaded(site: Site) -> Edit:
    def changed(node: Any) -> ast.Call | None:
        if not _transform(site, node) or site.callee(node).module.startswith("cupy"):
            return None
        if not 0 < len(node.args) <= 3 or {each.arg for each in node.keywords} - _OPTIONS:
            return None
        return ast.Call(
            ast.Name("_on_all_cpus"), [node.func, *replaced(node.args, changed)], node.keywords
        )

    code = ast.unparse(replaced(site.node, changed))
    if code == ast.unparse(site.node) or usable_cpus() == 1 or not site.may_thread:
        raise NotAssuredError(
            "its result needs the complex transform, and no more threads can help"
        )
    margin = margin_of(site)
    return edit_of(site, laid_out([margin + code]).lstrip(), [], ["np", "scipy"], "on all CPUs")
