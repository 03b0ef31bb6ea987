"""Puts probes into a syntax tree. Each statement gets two forms, of which most runs take the plain.

`y = a + b` becomes `y = P.done(P.operand[a] + P.operand[b]) if S.start() else a + b`.
"""

import ast
import copy
from collections.abc import Callable
from types import CodeType
from typing import Any

from peakbench.watching.probes import Place, Scope, Timed
from peakbench.watching.samples import RegionProbe, Sampler, is_region

OPERATORS: dict[Any, str] = {
    **{ast.Add: "add", ast.Sub: "subtract", ast.Mult: "multiply", ast.Div: "divide"},
    **{ast.FloorDiv: "floor_divide", ast.Mod: "remainder", ast.Pow: "power", ast.MatMult: "matmul"},
    **{ast.BitAnd: "bitwise_and", ast.BitOr: "bitwise_or", ast.BitXor: "bitwise_xor"},
    **{ast.LShift: "left_shift", ast.RShift: "right_shift", ast.Invert: "invert"},
    **{ast.USub: "negative", ast.UAdd: "positive", ast.Eq: "equal", ast.NotEq: "not_equal"},
    **{ast.Lt: "less", ast.LtE: "less_equal", ast.Gt: "greater", ast.GtE: "greater_equal"},
}
# The field that a statement evaluates first.
_HEADS = {ast.If: "test", ast.While: "test", ast.For: "iter", ast.Match: "subject"}
_HEADS |= dict.fromkeys((ast.Assign, ast.AnnAssign, ast.Expr, ast.Return), "value")
_COMPREHENSIONS = ast.ListComp | ast.SetComp | ast.GeneratorExp
_MARK = "\0peakbench probe "


class Rewriter:
    """The tree that it is given stays as it is."""

    def __init__(self, file: str, source: str, sampler: Sampler | None = None) -> None:
        self._sampler = sampler
        self.statements: list[Timed] = []
        self._file, self._lines = file, source.encode().splitlines()
        self._probes: dict[str, object] = {}
        self._scope: Scope | None = None
        self._in_loop = False

    def module(self, tree: ast.Module) -> ast.Module:
        self._module = tree
        return ast.fix_missing_locations(self._scoped(tree))

    def with_probes(self, code: CodeType) -> CodeType:
        """A tree cannot hold objects, so it is compiled with a mark in each probe's place."""

        def replaced(constant: Any) -> Any:
            if isinstance(constant, CodeType):
                return self.with_probes(constant)
            return self._probes.get(constant, constant) if type(constant) is str else constant

        return code.replace(co_consts=tuple(map(replaced, code.co_consts)))

    def _scoped(self, node: Any) -> Any:
        """Coroutines take turns in no order, so they hand no time back to a caller."""
        outer = self._scope, self._in_loop
        self._scope = None if isinstance(node, ast.AsyncFunctionDef) else Scope()
        self._in_loop = False
        # A docstring and the imports from `__future__` must stay first.
        kept = int(ast.get_docstring(node, clean=False) is not None)
        kept += sum(getattr(each, "module", "") == "__future__" for each in node.body)
        body = self._block(node.body[kept:])
        if body and self._scope:
            item = ast.withitem(self._constant(self._scope))
            body = [_at(node.body[kept], ast.With([item], body))]
        self._scope, self._in_loop = outer
        return _with(node, body=node.body[:kept] + body)

    def _block(self, nodes: list[ast.stmt]) -> list[ast.stmt]:
        return [new for node in nodes for new in self._sampled(node)]

    def _sampled(self, node: ast.stmt) -> list[ast.stmt]:
        """For remedies, a region first counts its run, and shows its names' values if it is due."""
        first, probed = len(self.statements), self._statement(node)
        if not (self._sampler and is_region(node)):
            return probed
        probe = RegionProbe(self._sampler, self._file, node, self._module)
        probe.statements += self.statements[first:]
        region, holder = repr(self._constant(probe.region).value), repr(self._constant(probe).value)
        lines = [f"{region}.runs += 1", f"if {region}.runs >= {region}.due:"]
        for name in sorted({each.id for each in ast.walk(node) if isinstance(each, ast.Name)}):
            lines += [f" try: {holder}.show({name!r}, {name})", " except NameError: pass"]
        tree = ast.parse("\n".join([*lines, f" {holder}.take()"]))
        for each in ast.walk(tree):
            vars(each).update(lineno=node.lineno, end_lineno=node.lineno)
            vars(each).update(col_offset=node.col_offset, end_col_offset=node.col_offset)
        return [*tree.body, *probed]

    def _statement(self, node: Any) -> list[ast.stmt]:
        if isinstance(node, ast.Global | ast.Nonlocal):
            return [node]
        if isinstance(node, ast.Try | ast.TryStar):
            return [self._with_blocks(node)]
        timed = Timed(self._file, node.lineno, self._text(node), self._in_loop)
        self.statements.append(timed)
        start, field = _at(node, self._call(timed, "start")), _HEADS.get(type(node), "")
        head = getattr(node, field, None)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            return [_at(node, ast.Expr(start)), self._scoped(self._with_lambdas(node))]
        # Another task's statement may be the present one when an `await` returns.
        awaits = not self._scope and any(type(each) is ast.Await for each in ast.walk(head or node))
        if not awaits and (storing := self._storing(node)):
            return [_at(node, ast.If(start, storing, [_mapped(node, self._plain)]))]
        before: list[ast.stmt] = [_at(node, ast.Expr(start))]
        if head and not awaits:
            probed = self._read(head) if field == "test" else self._probed(head)
            either = _at(head, ast.IfExp(start, probed, self._plain(head)))
            node, before = _with(node, **{field: either}), []
            if field == "test" and isinstance(head, ast.Compare):
                ast.copy_location(node, head)  # Where Python 3.11 says that its test failed.
        node = self._with_blocks(node if head else self._with_lambdas(node))
        is_counting = head and ast.unparse(head).startswith("range(")
        if isinstance(node, ast.For | ast.With) and not is_counting:
            resume = _at(node, ast.Expr(self._call(timed, "resume")))
            node.body = [_at(node, ast.Try(node.body, [], [], [resume]))]
        return [*before, node]

    def _with_lambdas(self, node: Any) -> Any:
        """For the parts of a statement that are not inspected, but may define functions."""
        fields = vars(node).keys() & {"decorator_list", "items", "test"}
        return _mapped(node, self._plain, fields)

    def _with_blocks(self, node: Any) -> Any:
        node, outer = copy.copy(node), self._in_loop
        self._in_loop = outer or isinstance(node, ast.For | ast.While)
        for field, value in ast.iter_fields(node):
            if field in ("body", "orelse", "finalbody"):
                setattr(node, field, self._block(value))
            elif field in ("handlers", "cases"):
                setattr(node, field, list(map(self._with_blocks, value)))
        self._in_loop = outer
        return node

    def _storing(self, node: Any) -> list[ast.stmt]:
        """The probed form of an assignment that is itself an operation; else nothing."""
        target: ast.expr
        if isinstance(node, ast.AugAssign):
            target, name = node.target, OPERATORS[type(node.op)]
        elif isinstance(node, ast.Assign) and [*map(type, node.targets)] == [ast.Subscript]:
            target, name = node.targets[0], "copy"
        else:
            return []
        before, result = [], []
        if isinstance(target, ast.Subscript):
            place = Place("store", name, 3)
            array, key = (self._operand(each, "target") for each in (target.value, target.slice))
            target = _with(target, value=array, slice=key)
        elif isinstance(target, ast.Attribute):
            place = Place("attribute", name, 2, (target.attr,))
            target = _with(target, value=self._operand(target.value, "target"))
        else:
            place, result = Place("update", name, 2), [_with(target, ctx=ast.Load())]
            before = [_at(node, ast.Expr(self._operand(result[0])))]
        targets = {"targets": [target]} if name == "copy" else {"target": target}
        storing = _with(node, value=self._operand(node.value), **targets)
        return [*before, storing, _at(node, ast.Expr(self._call(place, "done", *result)))]

    def _plain(self, node: Any) -> Any:
        if isinstance(node, ast.Lambda):  # Its operations count for the statement that calls it.
            is_generator = any(type(n) in (ast.Yield, ast.YieldFrom) for n in ast.walk(node))
            return node if is_generator else _with(node, body=self._either(node.body))
        if isinstance(node, ast.Yield | ast.YieldFrom):
            return self._yielding(node, self._plain)
        return _mapped(node, self._plain)

    def _either(self, node: ast.expr) -> ast.expr:
        asking = self._call(Place, "is_inspected")
        return _at(node, ast.IfExp(asking, self._probed(node), self._plain(node)))

    def _yielding(self, node: Any, change: Callable[[Any], Any]) -> Any:
        if not self._scope:
            return _mapped(node, change)
        value = change(node.value) if node.value else ast.Constant(None)
        yielding = _with(node, value=self._call(self._scope, "suspend", value))
        statement = self._constant(self.statements[-1])
        return _at(node, self._call(self._scope, "resume", statement, yielding))

    def _probed(self, node: Any) -> Any:
        operand = self._operand
        match node:
            case ast.BinOp(left, op, right):
                place = Place("operator", OPERATORS[type(op)], 2)
                node = _with(node, left=operand(left), right=operand(right))
            case ast.UnaryOp(op, value) if type(op) in OPERATORS:
                place = Place("operator", OPERATORS[type(op)], 1)
                node = _with(node, operand=operand(value))
            case ast.Compare(left, [op], [right]) if type(op) in OPERATORS:
                place = Place("operator", OPERATORS[type(op)], 2)
                node = _with(node, left=operand(left), comparators=[operand(right)])
            case ast.Subscript(value, key, ast.Load()):
                place = Place("index", "", 2)
                node = _with(node, value=operand(value), slice=operand(key))
            case ast.Call():
                place, node = self._probed_call(node)
            case ast.FormattedValue(value):
                return _with(node, value=self._read(value))
            case ast.Lambda():
                return self._plain(node)
            case ast.Yield() | ast.YieldFrom():
                return self._yielding(node, self._probed)
            case _ if isinstance(node, _COMPREHENSIONS):
                first, *rest = node.generators
                first = _with(first, iter=self._probed(first.iter))
                return _with(node, elt=self._either(node.elt), generators=[first, *rest])
            case _:
                return _mapped(node, self._probed)
        return _at(node, self._call(place, "done", node))

    def _probed_call(self, node: ast.Call) -> tuple[Place, ast.Call]:
        def argument(each: Any) -> Any:
            is_wrapped = isinstance(each, ast.Starred | ast.keyword)
            return _mapped(each, self._operand) if is_wrapped else self._operand(each)

        labels = ["*" if isinstance(each, ast.Starred) else None for each in node.args]
        labels += [each.arg or "**" for each in node.keywords]
        args, keywords = list(map(argument, node.args)), list(map(argument, node.keywords))
        new = _with(node, func=self._operand(node.func), args=args, keywords=keywords)
        method: Any = node.func
        if isinstance(method, ast.Attribute) and method.end_lineno != node.lineno:
            # Python reports a call in a chain of methods at the line of the method's name.
            new.lineno = method.end_lineno
            new.col_offset = max(0, (method.end_col_offset or 0) - len(method.attr))
        return Place("call", "", 1 + len(labels), tuple(labels)), new

    def _read(self, node: ast.expr) -> ast.expr:
        """For a value that Python tests or prints, which the host must first fetch from a GPU."""
        if isinstance(node, ast.BoolOp | ast.UnaryOp | ast.IfExp) or getattr(node, "ops", [])[1:]:
            return self._probed(node)  # As a value, its parts would be tested twice.
        return _at(node, self._call(Place("operator", "item", 1), "done", self._operand(node)))

    def _operand(self, node: Any, probe: str = "operand") -> ast.expr:
        noting = ast.Attribute(self._constant(Place), probe, ast.Load())
        return _at(node, ast.Subscript(noting, self._probed(node), ast.Load()))

    def _call(self, probe: object, method: str, *args: ast.expr) -> ast.Call:
        return ast.Call(ast.Attribute(self._constant(probe), method, ast.Load()), list(args), [])

    def _constant(self, probe: object) -> ast.Constant:
        self._probes[mark := f"{_MARK}{id(probe)}"] = probe
        return ast.Constant(mark)

    def _text(self, node: Any) -> str:
        """On one line, and without the body of a statement that has one."""
        lines = self._lines[node.lineno - 1 : node.end_lineno]
        if hasattr(node, "body") or hasattr(node, "cases"):
            lines = lines[:1]
        else:
            lines[-1] = lines[-1][: node.end_col_offset]
        lines[0] = lines[0][node.col_offset :]
        return " ".join(line.decode().strip() for line in lines)


def _at(old: Any, new: Any) -> Any:
    """Python moves a method's call to the last line of its name, so probes take up one line."""
    for each in (new, *ast.iter_child_nodes(new)):
        if isinstance(each, ast.Call) and not hasattr(each.func, "lineno"):
            each.func.lineno = each.func.end_lineno = old.lineno
            each.func.col_offset = each.func.end_col_offset = old.col_offset
    return ast.copy_location(new, old)


def _with(node: Any, **fields: Any) -> Any:
    vars(new := copy.copy(node)).update(fields)
    return new


def _mapped(node: Any, change: Callable[[Any], Any], fields: set[str] | None = None) -> Any:
    def changed(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(changed, value))
        return change(value) if isinstance(value, ast.AST) and value._fields else value

    names = node._fields if fields is None else fields
    return _with(node, **{name: changed(getattr(node, name, None)) for name in names})
