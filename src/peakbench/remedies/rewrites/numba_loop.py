"""A Python loop of small operations, compiled by Numba.

The compiled copy has the casts and tests that keep NumPy's and Python's rules. The loop itself
stays, for values of other types than those that the copy was made for.
"""

from collections.abc import Sequence

from peakbench.remedies.edits import Edit, before_loop, edit_of, guard, unchanged_functions
from peakbench.remedies.flow import flow_of
from peakbench.remedies.kinds import Kind, Typed, typed
from peakbench.remedies.site import NotAssuredError, Site
from peakbench.remedies.translation import Translation
from peakbench.watching.statements import Statement

ON_LOOPS = True
# In longer operations, the interpreter's part is too small to be worth compiling away.
_LONGEST_OPERATION_S = 15e-6


def suits(statements: Sequence[Statement]) -> bool:
    operations = sum(max(each.calls, each.probes * each.scale) for each in statements)
    is_small = sum(each.time_s for each in statements) < _LONGEST_OPERATION_S * operations
    return is_small and not any(each.on_gpu for each in statements)


def rewritten(site: Site) -> Edit:
    flow = flow_of(site)
    given = {site.parameter(path): typed(path, site.outlines[path]) for path in flow.inputs}
    if lone := [each.code for each in given.values() if each.ndim == 0]:
        raise NotAssuredError(f"`{lone[0]}` is an array without axes")
    translation = Translation(site, [site.parameter(path) for path in flow.of_functions])
    kinds = translation.of_loop(given, flow.outputs)
    tested = [_as_tested(each, kinds[name]) for name, each in given.items()]
    tests = [guard(tested), *unchanged_functions(site)]
    arrays = {each.code: site.values[each.code].flags.fnc for each in given.values() if each.ndim}
    for is_fortran, option in ((False, ""), (True, ", fortran=True")):
        if alike := [path for path in arrays if arrays[path] == is_fortran]:
            tests.insert(1, f"_are_writeable({', '.join(alike)}{option})")
    start, call = f"[{', '.join(flow.outputs)}] = " if flow.outputs else "", site.name
    arguments = ", ".join(flow.inputs)
    types = [_numpy_type(Typed(e, kinds[e]), e in translation.given_python) for e in flow.outputs]
    if any(each != "None" for each in types):
        call = "_handed_back"
        arguments = f"{site.name}({arguments}), [{', '.join(flow.outputs)}], [{', '.join(types)}]"
    code = before_loop(site, flow.inputs, tests, start + call, arguments)
    return edit_of(site, code, translation.definitions(), ["numba", "np"], "compiled by Numba")


def _as_tested(given: Typed, kinds: frozenset[Kind]) -> Typed:
    """A name may come in with any type that the loop gives it, but for an unbounded integer."""
    return Typed(given.code, given.kinds | {each for each in kinds if each.name != "int"})


def _numpy_type(value: Typed, is_given_python: bool) -> str:
    """Numba returns Python's numbers, which NumPy would promote otherwise than its own."""
    own = [each for each in value.kinds if not each.is_python]
    if len(value.kinds) > 1 and (is_given_python or not own or own[0].dtype != value.dtype):
        raise NotAssuredError(f"the type of `{value.code}` after the loop depends on its course")
    return own[0].name if own and value.ndim is None else "None"
