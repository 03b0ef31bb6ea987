"""Loads a user's file, and traces a mistake to its line."""

import hashlib
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from peakbench.errors import UserError, quoted

_MODULE_PREFIX = "peakbench_plugin_"


def load_plugin(path: Path) -> ModuleType:
    """Imported under a private name, so that a file called numpy.py shadows nothing."""
    resolved = path.resolve()
    name = _MODULE_PREFIX + hashlib.sha256(bytes(resolved)).hexdigest()[:12]
    spec = importlib.util.spec_from_file_location(name, resolved)
    if spec is None or not path.is_file():
        raise UserError(f"the plug-in {quoted(str(path))} is not a Python file that exists.")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        # From the text, since cached bytecode misses an edit made within the same second.
        exec(compile(path.read_bytes(), resolved, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        line = raised_at(error) or f"{_short(resolved)}:{getattr(error, 'lineno', None) or 1}"
        raise UserError(f"{line}: {type(error).__name__}: {error}") from None
    return module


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


def _short(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
