"""A change to a file's source, and the making of its code."""

import ast
import re
import textwrap
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from peakbench.remedies.kinds import Kind, Typed
from peakbench.remedies.site import NotAssuredError, Site, bindings, replaced

_MODULES = "ast functools inspect multiprocessing numbers os threading zlib cupy numba"
IMPORTS = {name: f"import {name}" for name in _MODULES.split()}
IMPORTS |= {"np": "import numpy as np", "scipy": "import scipy.fft"}
_BUILT_INS = {"type", "len", "range", "zip", "enumerate", "repr", "map", "isinstance", "getattr"}
_BUILT_INS |= {"bool", "int", "float", "complex"}
_WIDTH = 100
_BREAKS = re.compile(r"""([][()]|'[^']*'|"[^"]*"|(?<=,) | (?=[-+/] |and |or |if |else ))""")
_STATEMENT = re.compile(r"( *)(if |while |return |def \w+(?=\()|_\w+(?=\()|\S.*? [-+]?= )(.*?)(:?)")


@dataclass(frozen=True)
class Edit:
    """Code in the place of one statement, and the definitions that it needs."""

    name: str
    start: int
    end: int
    code: str
    definitions: str
    imports: tuple[str, ...]
    """Keys of `IMPORTS`."""
    title: str
    """What it does, as in "as one parallel loop"."""


def edit_of(
    site: Site, code: str, definitions: Iterable[str], imports: list[str], title: str
) -> Edit:
    """`code` begins at the statement's column, and its other lines have their indentation.

    `imports` are those of its own code, to which the shared definitions' are added.
    """
    span, text = span_of(site.text, site.node), "\n\n\n".join(definitions)
    made = Edit(site.name, *span, code, text, (), title)
    support = support_for([made])
    used = re.findall(r"(?<![\w.])(\w+)\.", " ".join(support.values()))
    made = replace(made, imports=tuple(each for each in IMPORTS if each in (*imports, *used)))
    needed = support | {name: IMPORTS[name] for name in made.imports}
    built_in = _BUILT_INS & {*re.findall(r"\w+", " ".join([code, text, *needed.values()]))}
    for name, source in (needed | dict.fromkeys(sorted(built_in), "")).items():
        if not all(_is_ours(each, source, site.text) for each in bindings(site.tree, name)):
            raise NotAssuredError(f"the patch needs the name `{name}`, which this file has in use")
    tops = [each for each in site.tree.body if isinstance(each, ast.Import | ast.ImportFrom)]
    if (
        "cupy" in made.imports
        and "cupy" in site.text
        and "cupy" not in " ".join(map(ast.unparse, tops))
    ):
        raise NotAssuredError("the patch would import CuPy always, which this file does not")
    return made


def span_of(text: str, node: ast.stmt | ast.expr) -> tuple[int, int]:
    lines = text.split("\n")

    def offset(line: int, column: int) -> int:
        before = sum(len(each) + 1 for each in lines[: line - 1])
        return before + len(lines[line - 1].encode()[:column].decode())

    ends = node.end_lineno or 0, node.end_col_offset or 0
    return offset(node.lineno, node.col_offset), offset(*ends)


def margin_of(site: Site) -> str:
    line = site.text.split("\n")[site.node.lineno - 1]
    return line[: len(line) - len(line.lstrip())]


def statements_of(site: Site, code: str) -> list[Any]:
    """Of code that stands in the site's place."""
    if not (margin := margin_of(site)):
        return ast.parse(code).body
    return ast.parse(f"if True:\n{margin}{code}").body[0].body  # type: ignore[attr-defined]


def edited(text: str, edits: Iterable[Edit], start: int = 0, end: int | None = None) -> str:
    """A stretch of the text, with those of the edits that lie within it."""
    parts, end = [], len(text) if end is None else end
    for edit in sorted(edits, key=lambda each: (each.start, -each.end)):
        if start <= edit.start and edit.end <= end:
            parts += [text[start : edit.start], edit.code]
            start = edit.end
    return "".join([*parts, text[start:end]])


def with_call(site: Site, part: ast.expr, function: str, arguments: list[str]) -> str:
    """Its statement, with a call in the place of a part of it."""
    code = ast.unparse(replaced(site.node, lambda node: node is part and site.name))
    before, _, after = code.partition(site.name)
    return bracketed(before + function, ", ".join(arguments), after, margin_of(site))


def before_loop(site: Site, paths: list[str], tests: list[str], start: str, arguments: str) -> str:
    """A call that stands in for the site's loop if the tests hold, with the loop after it.

    The call reads each of the dotted `paths` once, which is the same only for plain attributes.
    """
    margin, last = margin_of(site), site.text.split("\n")[site.node.end_lineno - 1]
    dotted = (path.partition(".") for path in paths if "." in path)
    test = " and ".join([*(f'_is_stored({root}, "{rest}")' for root, _, rest in dotted), *tests])
    if not test:
        return bracketed(start, arguments, "", margin)
    step = "\t" if last.startswith("\t") else "    "
    lines = [
        f"if {test}:" if len(margin + test) < _WIDTH - 3 else bracketed("if ", test, ":", margin),
        f"{margin}{step}# It runs a copy of the loop below. Change both, or neither.",
        margin + step + bracketed(start, arguments, "", margin + step),
        f"{margin}else:",
        textwrap.indent(margin + site.text[slice(*span_of(site.text, site.node))], step),
    ]
    return "\n".join(lines)


def unchanged_functions(site: Site) -> list[str]:
    """Tests that the functions which the loop calls still have the source that was checked."""
    digests = {name: zlib.crc32(ast.unparse(e).encode()) for name, e in site.functions.items()}
    return [f"_is_as_copied({name}, {digest})" for name, digest in digests.items()]


def bracketed(before: str, inside: str, after: str, margin: str) -> str:
    """With the inside on lines of its own, if it is too long."""
    if len(margin + before + inside + after) + 2 <= _WIDTH:
        return f"{before}({inside}){after}"
    inner = margin + ("\t" if "\t" in margin else "    ")
    body = "".join(f"{inner}{line}\n" for line in _broken(inside, _WIDTH - len(inner)))
    return f"{before}(\n{body}{margin}){after}"


def _broken(code: str, width: int, level: int = 0) -> list[str]:
    """After commas and before operators, within as few brackets as will do."""
    pieces, depth = [""], 0
    for part in _BREAKS.split(code):
        depth += (part in ("(", "[")) - (part in (")", "]"))
        if part == " " and depth <= level:
            pieces.append("")
        else:
            pieces[-1] += part
    lines: list[str] = []
    for piece in pieces:
        if len(piece) > width and level < code.count("("):
            lines += _broken(piece, width, level + 1)
        elif lines and len(lines[-1] + piece) < width:
            lines[-1] += f" {piece}"
        else:
            lines.append(piece)
    return lines


def laid_out(lines: Iterable[str]) -> str:
    """Lines of one statement each, with the long ones broken."""
    done = []
    for line in lines:
        if len(line) > _WIDTH and (found := _STATEMENT.fullmatch(line)):
            margin, before, inside, after = found.groups()
            inside = inside if before.endswith(" ") else inside[1:-1]
            line = margin + bracketed(before, inside, after, margin)
        done.append(line)
    return "\n".join(done)


def guard(operands: Iterable[Typed], on_gpu: bool = False) -> str:
    """The test that their values are of the kinds that the code was made for."""
    groups: dict[str, list[str]] = {}
    tests = []
    for each in operands:
        kinds: list[Kind] = sorted(each.kinds, key=lambda kind: kind.name)
        others = [kind.name for kind in kinds if kind.name != "int"]
        if each.ndim is not None:
            start = f"_are{'_on_gpu' if on_gpu else ''}({others[0]}, {each.ndim}, "
            groups.setdefault(start, []).append(each.code)
        elif not others:
            groups.setdefault("_are_small(", []).append(each.code)
        elif not kinds[1:]:
            groups.setdefault(f"_are_of({others[0]}, ", []).append(each.code)
        else:
            either = [f"type({each.code}) is {name}" for name in others]
            either += [f"_are_small({each.code})" for _ in kinds[len(others) :]]
            tests.append(f"({' or '.join(either)})")
    tests[:0] = [f"{start}{', '.join(codes)})" for start, codes in groups.items()]
    if on_gpu:
        return re.sub(r"\bnp\.", "cupy.", " and ".join(tests)).replace(".bool", ".bool_")
    return " and ".join([*tests, '"raise" not in np.geterr().values()'])


def support_for(edits: Iterable[Edit]) -> dict[str, str]:
    """The shared definitions that they need, by name."""
    text, found = " ".join(each.code + each.definitions for each in edits), {}
    for name, source in reversed(_support().items()):  # Each needs only those before it.
        if re.search(rf"(?<![\w.]){name}\b", text):
            found[name], text = source, text + source
    return dict(reversed(found.items()))


@cache
def _support() -> dict[str, str]:
    text = Path(__file__).with_name("support.py.txt").read_text(encoding="utf-8")
    parts = text.strip().split("\n\n\n")[1:]
    return {re.findall(r"\b_\w+", part)[0]: part for part in parts}


def _is_ours(binding: ast.AST, text: str, whole: str) -> bool:
    """Whether it is the same import, or the same definition from an earlier patch."""
    if isinstance(binding, ast.Import):
        return ast.unparse(binding).partition(".")[0] == text.partition(".")[0]
    if isinstance(binding, ast.Name):
        return bool(text) and text in whole
    return ast.unparse(binding) == ast.unparse(ast.parse(text))
