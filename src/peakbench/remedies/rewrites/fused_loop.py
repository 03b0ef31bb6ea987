"""An array expression as one loop: Numba's on the CPU, and one kernel on a GPU.

The statement calls a function with the expression's terms. Where those are not what the loop was
made for, that function works the expression out as it was written.
"""

import ast
from collections.abc import Sequence
from typing import Any

from peakbench.hardware.cpu import usable_cpus
from peakbench.remedies.edits import (
    Edit,
    bracketed,
    edit_of,
    guard,
    laid_out,
    margin_of,
    span_of,
    with_call,
)
from peakbench.remedies.fusion import PARALLEL_SIZE, Fusion
from peakbench.remedies.site import Site
from peakbench.watching.statements import Statement

ON_LOOPS = False
# Testing the terms and calling Numba takes about this long.
_SHORTEST_S = 8e-6
# Fusing is tried if the operations that it could join take this share of the statement.
_LEAST_SHARE = 0.1


def suits(statements: Sequence[Statement]) -> bool:
    (statement,) = statements
    families = ("elementwise", "function", "copy")
    passes = [each for each in statement.working if each.example.family in families]
    if sum(each.count for each in passes) < 1.5 * statement.inspected:
        return False
    is_notable = sum(each.seconds for each in passes) > _LEAST_SHARE * statement.inspected_s
    return statement.on_gpu or (is_notable and statement.time_s > _SHORTEST_S * statement.calls)


def rewritten(site: Site) -> Edit:
    site.check_only_reads()
    fusion = Fusion(site)
    terms, on_gpu = fusion.formula.terms, fusion.on_gpu
    if on_gpu:
        name, title, imports = f"{site.name}_kernel", "as one kernel", ["cupy"]
        given = [f"{each}[:, None]" if term.axis == 0 else each for each, term in terms.items()]
        compiled = fusion.kernel(name)
        call = f"{name}({', '.join([*given, 'out'] if fusion.target else given)})"
    else:
        name, title, imports = f"{site.name}_loop", "as one loop", ["numba", "np"]
        is_parallel = fusion.out.size >= 4 * PARALLEL_SIZE and usable_cpus() > 1 and site.may_thread
        compiled, call = fusion.loop(name, is_parallel), f"{name}({', '.join(['out', *terms])})"
        if is_parallel:
            title, call = "as one parallel loop", f"_may_use_threads() and {call}"
    code, first, body = (_in_place if fusion.target else _as_value)(site, fusion, call)
    head = f"def {site.name}({', '.join([*first, *terms])}):"
    body.insert(0, '"""One pass over the arrays, or else the statement as it was."""')
    function = laid_out([head, *(f"    {each}" for each in body)])
    if site.node.col_offset == len(margin := margin_of(site)):  # The formula stays in sight.
        written = site.text[slice(*span_of(site.text, site.node))].split("\n")
        code = "".join(f"# {each.removeprefix(margin)}\n{margin}" for each in written) + code
    return edit_of(site, code, [compiled, function], imports, title)


def _as_value(site: Site, fusion: Fusion, call: str) -> tuple[str, list[str], list[str]]:
    """Gives the new statement, its function's parameters besides the terms, and that one's body."""
    formula, body = fusion.formula, [f"if {guard(fusion.formula.inside, fusion.on_gpu)}:"]
    if fusion.on_gpu:
        body.append(f"    return {call}")
    else:
        axes, every = fusion.axes(), [*range(fusion.out.ndim)]
        sizes = [
            next(f"{name}.shape[{own.index(axis)}]" for name, own in axes.items() if axis in own)
            for axis in every
        ]
        full = (f"{name}.shape" for name, own in axes.items() if own == every)
        shape = next(full, f"({', '.join(sizes)})")
        body += [f"    out = np.empty({shape}, np.{formula.value.dtype})", f"    if {call}:"]
        body.append("        return out")
    code = with_call(site, fusion.part, site.name, formula.outside)
    return code, [], [*body, f"return {formula.as_written()}"]


def _in_place(site: Site, fusion: Fusion, call: str) -> tuple[str, list[str], list[str]]:
    formula, target, library = fusion.formula, fusion.target, "cupy" if fusion.on_gpu else "np"
    overlaps = "_overlaps_on_gpu" if fusion.on_gpu else "_overlaps"
    tests = [f"not {overlaps}({', '.join(['out', *fusion.arrays])})"] if fusion.arrays else []
    if is_indexed := isinstance(target, ast.Subscript):
        whole, first, place = target.value, ["array", "index"], "array[index]"
        index = ast.unparse(ast.Subscript(ast.Name(f"{library}.s_"), target.slice))
        start, given, ending = "", [ast.unparse(whole), index], "return"
        # An index of arrays would give a copy.
        tests[:0] = [f"out.ndim == {fusion.out.ndim}", f"{overlaps}(out, array)"]
    else:
        whole, first, place = target, ["out"], "out"
        start, given, ending = f"{ast.unparse(target)} = ", [ast.unparse(target)], "return out"
    tested = [fusion.type_of(whole)._replace(code=first[0]), *formula.inside]
    body = [
        f"if {guard(tested, fusion.on_gpu)}:",
        *(["    out = array[index]"] if is_indexed else []),
    ]
    tests, steps = (tests, [call, ending]) if fusion.on_gpu else ([*tests, call], [ending])
    body += [f"    if {' and '.join(tests) or True}:", *(f"        {each}" for each in steps)]
    if isinstance(site.node, ast.AugAssign):
        update: Any = ast.parse(formula.as_written(place), mode="eval").body
        body.append(ast.unparse(ast.AugAssign(update.left, update.op, update.right)))
    else:
        body.append(f"{place} = {formula.as_written(place)}")
    code = bracketed(start + site.name, ", ".join(given + formula.outside), "", margin_of(site))
    return code, first, body if is_indexed else [*body, ending]
