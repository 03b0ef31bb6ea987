"""A loop of small kernels as a CUDA graph, which the host launches at once.

If every round is the same, the graph is of one round. Otherwise it is of the whole loop, and pays
when the loop runs again with the same shapes and numbers.
"""

import ast
from collections.abc import Sequence
from numbers import Number

from peakbench.remedies.edits import (
    Edit,
    before_loop,
    edit_of,
    edited,
    laid_out,
    span_of,
    statements_of,
    unchanged_functions,
)
from peakbench.remedies.flow import flow_of, read_first, rebound_by
from peakbench.remedies.site import NotAssuredError, Site, refusal
from peakbench.watching.operands import Operand
from peakbench.watching.samples import assigned_in
from peakbench.watching.statements import Statement

ON_LOOPS = True
WHOLE_LOOP = "as one CUDA graph, from its second run on,"
NOT_CAPTURED = (
    "no graph can stand for it: it waits for the GPU, calls cuBLAS or cuSOLVER, changes a number "
    "or a shape from round to round, or has arrays that overlap, have gaps or pass 128 MiB"
)
# In the 10 µs that the host takes for a launch, a large GPU moves about this much.
_SMALL_BYTES = 2**25


def suits(statements: Sequence[Statement]) -> bool:
    launches = [(e.scale, totals) for e in statements if e.on_gpu for totals in e.working]
    return sum(scale * (_SMALL_BYTES * each.count - each.bytes) for scale, each in launches) > 0


def rewritten(site: Site) -> Edit:
    flow, loop = flow_of(site), site.node
    for node in site.parts():
        if "fft" in site.callee(node).module:
            raise refusal(node, "has a plan, which CuPy may free while a graph still uses it")
    assigned, is_repeated = rebound_by(site), _is_repeated(site, {*flow.outputs})
    used = {*assigned, *flow.of_functions, *site.data_in(*loop.body if is_repeated else [loop])}
    inputs = [each for each in flow.inputs if each in used]
    for path in inputs:
        value = site.outlines[path]
        is_array = isinstance(value, Operand) and value.on_gpu and path not in flow.of_functions
        if not (is_array or isinstance(value, Number)):
            raise NotAssuredError(f"a graph cannot follow changes of `{path}`")
        if path in site.region.varying:
            raise NotAssuredError(f"`{path}` changes between its runs, and a graph would not")
    code_names = (each for each in site.outlines if not site.is_data(each))
    if local := [each for each in code_names if "." in each or each in site.sample.local]:
        raise NotAssuredError(f"`{local[0]}` is known only inside its function")
    state = [each for each in inputs if each in assigned] if is_repeated else flow.outputs
    # A graph is also kept for the functions that it was captured with.
    fixed = [*(each for each in inputs if each not in state), *site.functions]
    start, end = span_of(site.text, loop)
    inner = [each for each in site.edits if start <= each.start and each.end <= end]
    copy = site.flattened(statements_of(site, edited(site.text, inner, start, end))[0])
    body = ast.unparse(ast.Module(copy.body, []) if is_repeated else copy)
    head = f"def {site.name}({', '.join(map(site.parameter, state + fixed))}):"
    lines = [*body.splitlines(), f"return [{', '.join(state)}]"]
    function = laid_out([head, *(f"    {each}" for each in lines)])
    times = f"len({ast.unparse(loop.iter)})" if is_repeated else "1"
    arguments = f"{site.name}, {times}, [{', '.join(state)}], [{', '.join(fixed)}]"
    call = f"[{', '.join(state)}] = _replay" if state else "_replay"
    # `u += 1` changes an array but rebinds a number, and functions read their globals directly.
    updated = {ast.unparse(e.target) for e in ast.walk(loop) if isinstance(e, ast.AugAssign)}
    tests = [f"type({e}) is cupy.ndarray" for e in inputs if e in updated - assigned]
    tests += [f"cupy.isscalar({each})" for each in flow.of_functions]
    code = before_loop(site, inputs, tests + unchanged_functions(site), call, arguments)
    title = "with its body as a CUDA graph" if is_repeated else WHOLE_LOOP
    return edit_of(site, code, [*(each.definitions for each in inner), function], ["cupy"], title)


def _is_repeated(site: Site, outputs: set[str]) -> bool:
    """Whether it only counts its rounds, and each does the same."""
    loop = site.node
    if not isinstance(loop, ast.For) or site.callee(loop.iter)[:2] != ("builtins", "range"):
        return False
    counters = assigned_in(loop.target)
    jumps = any(isinstance(each, ast.Break | ast.Continue) for each in ast.walk(loop))
    return not (jumps or counters & outputs or read_first(loop.body, counters))
