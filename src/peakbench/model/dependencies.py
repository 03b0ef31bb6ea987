"""The files that a case's code rests on, so that an edit to any of them measures it again."""

import ast
import hashlib
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

from peakbench.errors import UserError
from peakbench.model.plugins import neighbours_in, syntax_nodes
from peakbench.model.sweep_text import without_sweeps

_PACKAGE = Path(__file__).parents[1]
NOT_HARNESS = frozenset(
    {
        *("analysis", "comparing", "nodes", "publishing", "views"),
        *("commands", "pairing", "racing", "repeating", "settings", "storage", "workflow"),
        *("builtin", "kernels"),  # Each of their files counts for the cases that import it.
        "bundled",  # The workflow's own files, in a wheel.
    }
)
"""Folders that have no say in how a run's cases are timed and checked.

Every other folder is the harness. So a new or renamed one counts until it is listed here.
"""
# Compiled code, and what editors leave behind.
_NOT_SOURCE = re.compile(r"__pycache__|(^|/)[.#]|~$")
_INSTALLED = {"site-packages", "dist-packages"}
_MOST_FOLDERS = 200


class Dependencies:
    """It reads each file once, so make a new one to see an edit."""

    def __init__(self) -> None:
        self._imports: dict[Path, list[Path]] = {}
        self.sources: dict[str, str] = {}
        """The digest of each file that it has read."""

    @cached_property
    def _harness(self) -> list[Path]:
        folders = (each for each in _PACKAGE.glob("*/") if each.name not in NOT_HARNESS)
        files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
        return sorted(f for f in files if not _NOT_SOURCE.search(str(f.relative_to(_PACKAGE))))

    def digest(self, files: Iterable[Path]) -> str:
        """Of the harness, these files, and all that they import, inside functions too."""
        found = (*self._harness, *self.with_imports(files))
        return hashlib.sha256(b"".join(map(self._of, found))).hexdigest()[:16]

    def with_imports(self, files: Iterable[Path]) -> list[Path]:
        found = list(dict.fromkeys(files))
        for path in found:
            found += [each for each in self._imported_by(path) if each not in found]
        return found

    def _of(self, path: Path) -> bytes:
        if _is_library(path):  # It has too many files to read. Installing it anew rewrites this.
            return str(path.stat().st_mtime_ns).encode()
        name = str(path.absolute())
        if name not in self.sources:
            self.sources[name] = _digest_of(path)
        return self.sources[name].encode()

    def _imported_by(self, path: Path) -> list[Path]:
        if path not in self._imports:
            nodes = [*syntax_nodes(path)] if path.suffix == ".py" and not _is_library(path) else []
            # A built-in's libraries are known by their versions.
            ours = path.is_relative_to(_PACKAGE)
            names = (name for name in _absolute_names(nodes) if _counts(name, ours))
            absolute = [file for name in dict.fromkeys(names) for file in _files_of(name, path)]
            self._imports[path] = list(dict.fromkeys([*neighbours_in(path, nodes), *absolute]))
        return self._imports[path]


def refuse_edits(sources: Mapping[str, str]) -> None:
    """A result must not be stored under the name of code that did not make it."""
    for name, known in sources.items():
        if not (path := Path(name)).is_file() or _digest_of(path) != known:
            raise UserError(f"{path.name} was changed during the run. Run the same command again.")


def _digest_of(path: Path) -> str:
    source = path.read_bytes()
    if path.suffix == ".py" and b"parameters" in source and not path.is_relative_to(_PACKAGE):
        source = without_sweeps(source)
    return hashlib.sha256(source).hexdigest()[:16]


def _is_library(path: Path) -> bool:
    return bool(_INSTALLED & set(path.parts)) and not path.is_relative_to(_PACKAGE)


def _counts(name: str, imported_by_us: bool) -> bool:
    top = name.partition(".")[0]
    if top == "peakbench":
        return name.startswith(("peakbench.builtin.", "peakbench.kernels"))
    return not imported_by_us and top not in sys.stdlib_module_names


def _absolute_names(nodes: list[ast.AST]) -> Iterator[str]:
    for node in nodes:
        match node:
            case ast.Import():
                yield from (alias.name for alias in node.names)
            case ast.ImportFrom(module=str(module), level=0):
                yield from (f"{module}.{alias.name}" for alias in node.names)
            case ast.Call(
                func=ast.Attribute(attr="import_module")
                | ast.Name(id="import_module" | "__import__"),
                args=[ast.Constant(value=str(name)), *_],
            ):
                yield name


def _folders_near(importer: Path) -> list[str]:
    """A function may put one of these on the import path only once it runs."""
    found = (importer.parent.glob(pattern) for pattern in ("*/", "*/*/", "../*/"))
    folders = (path for paths in found for path in sorted(islice(paths, _MOST_FOLDERS)))
    return [str(importer.parent), ".", *map(str, folders)]


def _files_of(name: str, importer: Path) -> list[Path]:
    """The module's file and those of the packages above it. Nothing is imported."""
    top, *parts = name.split(".")
    specs: list[ModuleSpec] = []
    with suppress(ImportError, ValueError, KeyError):
        spec = find_spec(top) or PathFinder.find_spec(top, _folders_near(importer))
        while spec is not None:
            specs.append(spec)
            folders = list(spec.submodule_search_locations or ())
            spec = PathFinder.find_spec(parts.pop(0), folders) if parts and folders else None
    files = [Path(spec.origin) for spec in specs[top == "peakbench" :] if spec.origin]
    return list(filter(Path.is_file, files))
