"""Which names go into a loop, and which come out of it."""

import ast
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from peakbench.remedies.site import NotAssuredError, Site, refusal
from peakbench.watching.operands import Operand
from peakbench.watching.samples import assigned_in

_SEEING_ALL = {"locals", "vars", "globals", "eval", "exec"}


class Flow(NamedTuple):
    inputs: list[str]
    """Dotted names. The outputs are among them, since a loop may not run at all."""
    outputs: list[str]
    of_functions: list[str]
    """The global data that its functions read, which is among the inputs too."""


class _Follower:
    """Follows the present values of some names, until an assignment surely replaces them."""

    def __init__(self, at: Any = None, change: Callable[[set[str]], set[str]] = set) -> None:
        self.read: set[str] = set()
        self._at, self._change = at, change
        self._jumping: set[str] = set()

    def through(self, nodes: Iterable[Any], names: set[str]) -> set[str]:
        for node in nodes:
            names = self._change(names) if node is self._at else self._step(node, names)
        return names

    def _step(self, node: Any, names: set[str]) -> set[str]:
        match node:
            case ast.For() | ast.While():
                self.read |= names & _read_in(node.iter if isinstance(node, ast.For) else node.test)
                counters = assigned_in(node.target) if isinstance(node, ast.For) else set()
                outer, self._jumping = self._jumping, set()
                for _ in range(2):  # One round may read what the round before has left.
                    names = names | self.through(node.body, names - counters) | self._jumping
                    self.read |= names & _read_in(getattr(node, "test", ast.Pass()))
                self._jumping = outer
                return names | self.through(node.orelse, names)
            case ast.If():
                self.read |= names & _read_in(node.test)
                return self.through(node.body, names) | self.through(node.orelse, names)
            case ast.With():
                self.read |= names & _read_in(*node.items)
                return self.through(node.body, names - assigned_in(*node.items))
            case ast.Break() | ast.Continue():
                self._jumping |= names
            case ast.Try() | ast.TryStar() | ast.Match():  # It may hold a `break`.
                self._jumping |= names
        self.read |= names & _read_in(node)
        is_assignment = isinstance(node, ast.Assign | ast.AnnAssign) and node.value
        targets = (getattr(node, "targets", None) or [node.target]) if is_assignment else []
        return names - assigned_in(*targets)


def read_first(nodes: list[ast.stmt], names: set[str]) -> set[str]:
    """Those of the names whose earlier values the statements may read."""
    (follower := _Follower()).through(nodes, names)
    return follower.read


def flow_of(site: Site) -> Flow:
    """Raises unless the loop can become a function, whose arguments always have values."""
    loop, scope, assigned = site.node, site.scope, rebound_by(site)
    for node in site.around[: site.around.index(scope)]:
        if not isinstance(node, ast.For | ast.While | ast.If | ast.With):
            raise refusal(node, "is around it, and could see a loop that has stopped halfway")
    updated = _updated_arrays(site)
    for node in site.parts():
        is_stored = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        if is_stored and node not in updated:
            raise refusal(node, "is given a new value, which a function could not hand back")
    for node in ast.walk(loop):
        is_text = isinstance(node, ast.Constant | ast.JoinedStr) and node.end_lineno != node.lineno
        if is_text or isinstance(node, ast.Return):
            raise refusal(node, "keeps the loop from becoming a function")
    if loop.orelse:
        raise NotAssuredError("it has an `else`")
    (later := _Follower(loop, assigned.union)).through(scope.body, set())
    seen = assigned if _SEEING_ALL & _read_in(*scope.body) else assigned - site.sample.private
    # An importer, or a library that looks into its caller as pandas does, can read any name.
    seen |= assigned & {*site.outlines} - (unbound := _perhaps_unbound(site))
    outputs = sorted(later.read | seen)
    is_global = not isinstance(scope, ast.Module) and {*outputs} - site.sample.private
    if is_global or (outputs and any(isinstance(each, ast.With) for each in site.around)):
        raise NotAssuredError(f"`{outputs[0]}` could be seen after an error has stopped the loop")
    needed = read_first([loop], assigned) | {*outputs}
    of_functions = _read_by_functions(site)
    if changed := assigned & {each.partition(".")[0] for each in of_functions}:
        raise NotAssuredError(f"it changes `{min(changed)}`, which one of its functions reads")
    inputs = [each for each in site.data_in(loop) if each.partition(".")[0] not in assigned]
    inputs = list(dict.fromkeys([*inputs, *sorted(needed), *of_functions]))
    roots = {each.partition(".")[0] for each in inputs}
    if lacking := needed - {*site.outlines} or roots & (unbound | _perhaps_absent(site)):
        raise NotAssuredError(f"`{min(lacking)}` may have no value when the loop begins")
    if flags := _set_from_outside(site, inputs):
        raise NotAssuredError(f"`{min(flags)}` may be set by a signal or a thread, to stop it")
    return Flow(inputs, outputs, of_functions)


def rebound_by(site: Site) -> set[str]:
    """The names that its loop gives new values. `u += 1` leaves `u` the same array."""
    names = (each for each in ast.walk(site.node) if isinstance(each, ast.Name))
    return assigned_in(*{*names} - _updated_arrays(site))


def _updated_arrays(site: Site) -> set[ast.AST]:
    targets = (each.target for each in ast.walk(site.node) if isinstance(each, ast.AugAssign))
    return {each for each in targets if isinstance(site.outlines.get(ast.unparse(each)), Operand)}


def _read_by_functions(site: Site) -> list[str]:
    found = []
    for node in site.functions.values():
        own = assigned_in(node) | {e.arg for e in ast.walk(node.args) if isinstance(e, ast.arg)}
        found += [each for each in site.data_in(*node.body) if each.partition(".")[0] not in own]
    return list(dict.fromkeys(found))


def _perhaps_unbound(site: Site) -> set[str]:
    unbound: set[str] = set()

    def note(names: set[str]) -> set[str]:
        unbound.update(names)
        return names

    body, arguments = site.scope.body, ast.walk(getattr(site.scope, "args", ast.Pass()))
    own = assigned_in(*(e for e in body if not isinstance(e, ast.FunctionDef | ast.ClassDef)))
    given = {each.arg for each in arguments if isinstance(each, ast.arg)}
    _Follower(site.node, note).through(body, own - given)
    return unbound


def _set_from_outside(site: Site, inputs: list[str]) -> set[str]:
    """The shared flags and numbers on which the loop's end could depend."""
    loops = (each for each in site.parts() if isinstance(each, ast.For | ast.While))
    parts = (part for each in loops for part in ast.walk(each))
    if not any(isinstance(each, ast.While | ast.Break | ast.Return) for each in parts):
        return set()
    declaring = (e for e in ast.walk(site.tree) if isinstance(e, ast.Global | ast.Nonlocal))
    declared = {name for each in declaring for name in each.names}
    numbers = {each for each in inputs if not isinstance(site.outlines[each], Operand)}
    shared = numbers - (site.sample.private - declared)
    return {each for each in shared if each in declared or type(site.outlines[each]) is bool}


def _perhaps_absent(site: Site) -> set[str]:
    """The globals that it reads only in a branch, and that the file may not have made by then."""
    branches = (each for each in site.parts() if isinstance(each, ast.If | ast.IfExp))
    read = {name for each in branches for name in _read_in(each) - _read_in(each.test)}
    plain = assigned_in(*(e for e in site.tree.body if isinstance(e, ast.Assign | ast.AnnAssign)))
    is_top = isinstance(site.scope, ast.Module)  # There `_perhaps_unbound` has seen to them.
    return set() if is_top else read & assigned_in(site.tree) - plain - site.sample.local


def _read_in(*nodes: Any) -> set[str]:
    """A function's body does not count, since a name that it can see is not private."""
    found = set()
    for node in nodes:
        parts, own = list(ast.iter_child_nodes(node)), set()
        match node:
            case ast.Name(name, ast.Load() | ast.Del()) | ast.AugAssign(ast.Name(name)):
                found.add(name)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                parts = [*node.decorator_list, node.args]
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                found |= _read_in(node.generators[0].iter)
                own = assigned_in(*(each.target for each in node.generators))
        found |= _read_in(*parts) - own
    return found
