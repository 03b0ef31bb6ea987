"""The chosen edits as a patch for `git apply`."""

import ast
import difflib
import os
import tokenize
from collections.abc import Mapping
from importlib.util import decode_source
from io import BytesIO
from pathlib import Path

from peakbench.remedies.edits import IMPORTS, Edit, edited, span_of, support_for


def patched(text: str, edits: list[Edit]) -> str:
    """Their definitions stand before the first statement that needs them."""
    body, lines = ast.parse(text).body, text.split("\n")
    first = min(each.start for each in edits)
    index = next(n for n, node in enumerate(body) if span_of(text, node)[1] > first)
    while index and body[index - 1].end_lineno == body[index].lineno:
        index -= 1
    earlier, node = body[:index], body[index]
    place = min(each.lineno for each in (node, *getattr(node, "decorator_list", ()))) - 1
    while earlier and place > (earlier[-1].end_lineno or 0) and lines[place - 1].startswith("#"):
        place -= 1
    known = {ast.unparse(each) for each in earlier}
    support = [e for e in support_for(edits).values() if ast.unparse(ast.parse(e)) not in known]
    definitions = [*support, *(each.definitions for each in edits if each.definitions)]
    imports = [
        e for n, e in IMPORTS.items() if e not in known and any(n in x.imports for x in edits)
    ]
    importing = (each for each in earlier if isinstance(each, ast.Import | ast.ImportFrom))
    after = max((each.end_lineno or 0 for each in importing), default=place)
    head = "\n".join([*lines[:after], *imports, *lines[after:place]]).rstrip("\n")
    start = sum(len(each) + 1 for each in lines[:place])
    return "\n\n\n".join([head, *definitions, edited(text, edits, start)])


def base_of(files: list[str]) -> Path:
    """Where the patch applies: in the working folder if it can, since git goes no higher."""
    paths = [Path(each).resolve() for each in files]
    if all(each.is_relative_to(Path.cwd().resolve()) for each in paths):
        return Path.cwd().resolve()
    return Path(os.path.commonpath([each.parent for each in paths]))


def is_on_disk(file: str, text: str) -> bool:
    """A notebook's cell is not, and a file may have been edited since."""
    try:
        return decode_source(Path(file).read_bytes()).rstrip("\n") == text.rstrip("\n")
    except (OSError, SyntaxError, ValueError):
        return False


def patch_of(edits: Mapping[str, list[Edit]], base: Path, heading: str) -> bytes:
    """Each file keeps its encoding and its line endings."""
    parts = [f"{heading}\n\n".encode()]
    for file, own in edits.items():
        old = Path(file).read_bytes()
        encoding = tokenize.detect_encoding(BytesIO(old).readline)[0]
        ending = "\r\n" if b"\r\n" in old else "\n"
        new = patched(decode_source(old), own).replace("\n", ending).encode(encoding)
        name = os.fsencode(Path(file).resolve().relative_to(base).as_posix())
        name += b"\t" if b" " in name else b""
        sides = BytesIO(old).readlines(), BytesIO(new).readlines(), b"a/" + name, b"b/" + name
        for line in difflib.diff_bytes(difflib.unified_diff, *sides):
            parts.append(
                line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
            )
    return b"".join(parts)
