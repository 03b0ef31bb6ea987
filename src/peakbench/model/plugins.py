"""Loads a user's file, and traces a mistake to its line."""

import ast
import hashlib
import importlib.util
import inspect
import signal
import sys
import threading
import traceback
from collections.abc import Iterable, Iterator
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from peakbench.errors import UserError, quoted

_MODULE_PREFIX = "peakbench_plugin_"
IMPORT_LIMIT_S = 45


class ImportTimeout(BaseException):
    """No Exception, so that a plug-in's own retry loop cannot swallow it."""


def load_plugin(path: Path) -> ModuleType:
    """Imported under a private name, so that a file called numpy.py shadows nothing.

    Its folder is a private package, so `from . import helper` finds the file beside it.
    """
    resolved = path.resolve()
    package = _MODULE_PREFIX + hashlib.sha256(bytes(resolved)).hexdigest()[:12]
    name = f"{package}.__plugin__"
    spec = importlib.util.spec_from_file_location(name, resolved)
    if spec is None or not path.is_file():
        raise UserError(f"the plug-in {quoted(str(path))} is not a Python file that exists.")
    for stale in [each for each in sys.modules if each.startswith(package)]:
        del sys.modules[stale]
    sys.modules[package] = ModuleType(package)
    sys.modules[package].__path__ = [str(resolved.parent)]
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        # From the text, since cached bytecode misses an edit made within the same second.
        code = compile(path.read_bytes(), resolved, "exec")
        # Results are written relative to the working folder, so the plug-in's change is undone.
        with chdir("."), _time_limit():
            exec(code, vars(module))
    except (Exception, SystemExit, ImportTimeout) as error:
        line = raised_at(error) or f"{_short(resolved)}:{getattr(error, 'lineno', None) or 1}"
        problem = f"{line}: {type(error).__name__}: {error}"
        if isinstance(error, ModuleNotFoundError) and (path.parent / f"{error.name}.py").is_file():
            problem += f". For the file beside it, write: from .{error.name} import ..."
        raise UserError(problem) from None
    return module


def is_own(kind: type, module: ModuleType) -> bool:
    """Whether the module defines the class, or, for a plug-in, a file beside it does."""
    if module.__name__.startswith(_MODULE_PREFIX):
        return kind.__module__.startswith(f"{module.__package__}.")
    return kind.__module__ == module.__name__


def with_neighbours(files: Iterable[Path]) -> list[Path]:
    """The files, and all that they import by a relative import, inside functions too."""
    found = list(dict.fromkeys(files))
    for path in found:
        found += [each for each in neighbours_in(path, syntax_nodes(path)) if each not in found]
    return found


def defined_at(definition: Any) -> str:
    """The file and line of a class or function."""
    _, line = inspect.getsourcelines(definition)
    return f"{_short(Path(inspect.getfile(definition)))}:{line}"


def raised_at(error: BaseException) -> str:
    """The last line of a plug-in that the error passed through; empty if it passed none."""
    lines = [
        f"{_short(Path(frame.f_code.co_filename))}:{line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").startswith(_MODULE_PREFIX)
    ]
    return lines[-1] if lines else ""


@contextmanager
def blaming_plugins(suspect: Any = None) -> Iterator[None]:
    """Make an error the user's if it passed through a plug-in, or else that of `suspect`."""
    try:
        yield
    except Exception as error:
        line = raised_at(error) or (suspect and defined_at(suspect))
        if not line:
            raise
        kind = "" if isinstance(error, UserError) else f"{type(error).__name__}: "
        raise UserError(f"{line}: {kind}{error}") from None


def syntax_nodes(path: Path) -> Iterator[ast.AST]:
    """None if the file has a mistake, which the case that imports it will report."""
    with suppress(SyntaxError):
        yield from ast.walk(ast.parse(path.read_bytes()))


def neighbours_in(path: Path, nodes: Iterable[ast.AST]) -> list[Path]:
    """The files that these nodes of a file import by a relative import."""
    found = []
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.level:
            module = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            named = [module / alias.name for alias in node.names] + [module] * bool(node.module)
            found += [file for each in named for file in (Path(f"{each}.py"), each / "__init__.py")]
    return [*dict.fromkeys(filter(Path.is_file, found))]


@contextmanager
def _time_limit() -> Iterator[None]:
    def give_up(*_: object) -> None:
        raise ImportTimeout(
            f"the plug-in was still here after {IMPORT_LIMIT_S} s. Move slow work and imports "
            "into its variants"
        )

    # Only the main thread gets signals, and Windows has no timer that sends one.
    if threading.current_thread() is not threading.main_thread() or not hasattr(signal, "SIGALRM"):
        yield
        return
    handler = signal.signal(signal.SIGALRM, give_up)
    timer = signal.setitimer(signal.ITIMER_REAL, IMPORT_LIMIT_S)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)


def _short(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
