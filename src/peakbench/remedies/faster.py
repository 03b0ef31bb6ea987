"""A function with the chosen edits, in this process and with no file changed."""

import ast
import functools
import linecache
from collections.abc import Callable, Iterator, Mapping
from types import CodeType, FunctionType, ModuleType
from typing import Any

from peakbench.remedies.edits import IMPORTS, Edit, edited, support_for
from peakbench.remedies.site import replaced
from peakbench.watching.samples import functions_in

_MARK = "\0peakbench remedies"


def faster(
    function: Callable[..., Any],
    watched: list[FunctionType],
    texts: Mapping[str, str],
    edits: Mapping[str, list[Edit]],
) -> Callable[..., Any]:
    """While it runs, the watched functions have their edited code, whoever calls them."""
    swaps = [
        swap
        for file, own in edits.items()
        for swap in _swaps([e for e in watched if e.__code__.co_filename == file], texts[file], own)
    ]

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        swapped = [(each, old, new) for each, old, new in swaps if each.__code__ is old]
        try:
            for each, _, new in swapped:
                each.__code__ = new
            return function(*args, **kwargs)
        finally:
            for each, old, _ in swapped:
                each.__code__ = old

    del call.__wrapped__  # Or `explain` and `inspect` would take it for the original.
    call.__name__ = f"faster_{call.__name__}"
    return call


def _swaps(
    functions: list[FunctionType], text: str, edits: list[Edit]
) -> Iterator[tuple[FunctionType, CodeType, CodeType]]:
    """The definitions are a constant of the new code, so that they add no name to the module."""
    file, ours = f"<{functions[0].__code__.co_filename}, made faster>", ModuleType("remedies")
    parts = [IMPORTS[name] for each in edits for name in each.imports]
    parts += [*support_for(edits).values(), *(each.definitions for each in edits)]
    vars(ours).update(functions[0].__globals__)
    exec("\n".join(parts), vars(ours))
    names = {name for each in edits for name in (*each.imports, each.name)} | {*support_for(edits)}

    def qualified(node: ast.AST) -> ast.AST | None:
        if isinstance(node, ast.Name) and node.id in names:
            return ast.copy_location(ast.Attribute(ast.Constant(_MARK), node.id, node.ctx), node)
        return None

    def with_ours(constant: Any) -> Any:
        if isinstance(constant, CodeType):
            return constant.replace(co_consts=tuple(map(with_ours, constant.co_consts)))
        return ours if type(constant) is str and constant == _MARK else constant

    new_text = edited(text, edits)
    linecache.cache[file] = len(new_text), None, new_text.splitlines(keepends=True), file
    tree = ast.fix_missing_locations(replaced(ast.parse(new_text), qualified))
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT  # As in a notebook.
    olds, news = (
        [e for e in functions_in(compile(source, file, "exec", flags)) if e.co_name[0] != "<"]
        for source in (text, tree)
    )
    by_place = {(a.co_qualname, a.co_firstlineno): b for a, b in zip(olds, news, strict=True)}
    for each in functions:
        new = by_place.get(((old := each.__code__).co_qualname, old.co_firstlineno))
        if new and new.co_freevars == old.co_freevars:
            yield each, old, with_ours(new)
