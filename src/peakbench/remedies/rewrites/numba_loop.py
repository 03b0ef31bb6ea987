"""A Python loop of small operations, compiled by Numba.

The compiled copy has the casts and tests that keep NumPy's and Python's rules. The loop itself
stays, for values of other types than those that the copy was made for.
"""

import textwrap
from collections.abc import Sequence

from peakbench.remedies.edits import Edit, bracketed, edit_of, guard, margin_of, span_of
from peakbench.remedies.flow import flow_of
from peakbench.remedies.kinds import Typed, typed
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
    flow, margin = flow_of(site), margin_of(site)
    given = {site.parameter(path): typed(path, site.outlines[path]) for path in flow.inputs}
    if lone := [each.code for each in given.values() if each.ndim == 0]:
        raise NotAssuredError(f"`{lone[0]}` is an array without axes")
    translation = Translation(site, [site.parameter(path) for path in flow.of_functions])
    kinds = translation.of_loop(given, flow.outputs)
    # A name that the loop assigns may come in with any type that it can have there.
    tested = [each._replace(kinds=kinds[name]) for name, each in given.items()]
    tested = [
        new if len(new.kinds) > 1 and _has_ints(new) == _has_ints(old) else old
        for new, old in zip(tested, given.values(), strict=True)
    ]
    inner = "\t" if "\t" in margin + site.text.split("\n")[site.node.end_lineno - 1][:1] else "    "
    start = f"{', '.join(flow.outputs)} = " if flow.outputs else ""
    lines = [bracketed(start + site.name, ", ".join(flow.inputs), "", margin + inner)]
    for name in flow.outputs:
        if wrapper := _numpy_type(Typed(name, kinds[name]), name in translation.given_python):
            lines.append(f"{name} = {wrapper}({name})")
    test = guard(tested)
    head = f"if {test}:" if len(margin + test) < 97 else bracketed("if ", test, ":", margin)
    original = textwrap.indent(margin + site.text[slice(*span_of(site.text, site.node))], inner)
    code = "\n".join([head, *(margin + inner + each for each in lines), f"{margin}else:", original])
    return edit_of(site, code, translation.definitions(), ["numba", "np"], "compiled by Numba")


def _has_ints(value: Typed) -> bool:
    return any(each.name == "int" for each in value.kinds)


def _numpy_type(value: Typed, is_given_python: bool) -> str:
    """Numba returns Python's numbers, which NumPy would promote otherwise than its own.

    A sum that begins as Python's 0 becomes NumPy's, even where it has no terms.
    """
    own = [each for each in value.kinds if not each.is_python]
    if len(value.kinds) > 1 and (is_given_python or not own or own[0].dtype != value.dtype):
        raise NotAssuredError(f"the type of `{value.code}` after the loop depends on its course")
    return own[0].name if own and value.ndim is None else ""
