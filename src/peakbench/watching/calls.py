"""Watches one call. Functions get their probed code as they come into sight, until it returns."""

import __future__

import ast
import linecache
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from types import CodeType, FunctionType, MethodType
from typing import Any

from peakbench.watching.operands import LIBRARIES
from peakbench.watching.probes import LOCAL, ON_SIGHT, Place, Thread, Timed
from peakbench.watching.samples import Sampler
from peakbench.watching.sources import OUR_FOLDER, Source, is_installed
from peakbench.watching.statements import Statement

_NEVER = (*LIBRARIES, "numba", "jax", "pandas", "builtins")


class CallWatcher:
    def __init__(self, sampler: Sampler | None = None) -> None:
        self.sampler = sampler
        self.statements: list[Statement] = []
        """Those that ran. The first is the call itself, which has the time of a lambda."""
        self.texts: dict[str, str] = {}
        self.unread: list[str] = []
        """The functions whose source could not be read."""
        self.plain: dict[FunctionType, CodeType] = {}
        """The functions that were watched, with their own code."""
        self._sources: dict[Source, None] = {}
        self._seen: dict[int, object] = {}
        self._packages = {"peakbench"}
        """Watched even if they are installed: ours, and that of the first other function."""

    def run(self, call: Callable[[], Any], follow_gpu: bool = False) -> Any:
        whole, place, outer = Timed("", 0, ""), Place("call", "", 1), LOCAL.thread
        LOCAL.thread = thread = Thread()
        thread.follows_gpu = follow_gpu
        ON_SIGHT.append(self._on_sight)
        try:
            whole.start()
            return place.done(place.operand[call]())
        finally:
            ON_SIGHT.remove(self._on_sight)
            for function, code in self.plain.items():
                function.__code__ = code
            LOCAL.thread = outer
            thread.stop()
            ran = (each for source in self._sources for each in source.statements if each.calls)
            self.statements = [whole, *map(replace, ran)]

    def _on_sight(self, value: Any) -> None:
        kind = type(value)
        if kind is FunctionType:
            self._adopt(value)
        elif kind is partial:
            for each in (value.func, *value.args, *value.keywords.values()):
                self._on_sight(each)
        elif kind in (MethodType, staticmethod, classmethod):
            self._on_sight(value.__func__)
        elif kind is property:
            self._on_sight(value.fget)
        elif id(owner := value if issubclass(kind, type) else kind) not in self._seen:
            self._seen[id(owner)] = owner
            # Python calls an object's operators, and a library its `forward`, out of our sight.
            for base in owner.__mro__:
                for each in vars(base).values() if _package(base) not in _NEVER else ():
                    if type(each) in (FunctionType, staticmethod, classmethod, property):
                        self._on_sight(each)

    def _adopt(self, function: FunctionType) -> None:
        if id(function) in self._seen:
            return
        self._seen[id(function)] = function
        code, package = function.__code__, _package(function)
        file = code.co_filename
        # PyTorch would compile a function again for other code.
        if "__wrapped__" in vars(function) and "_dynamo" not in file:
            self._on_sight(vars(function)["__wrapped__"])
        if package in _NEVER or file.startswith((OUR_FOLDER, "<frozen")):
            return
        if len(self._packages) == 1 and package not in sys.stdlib_module_names:
            self._packages.add(package)
        if is_installed(file) and package not in self._packages:
            return
        if not (source := _source_of(code, function.__globals__, self.sampler)):
            if not function.__name__.startswith("__"):  # A dataclass has such methods.
                self.unread.append(function.__name__)
            return
        if source not in self._sources:
            self._sources[source], self.texts[file] = None, source.text
            for each in source.statements:
                vars(each).update(vars(Statement(each.file, each.line, each.code, each.in_loop)))
        self.plain[function], function.__code__ = code, source.probed[code]


def _package(value: Any) -> str:
    return str(value.__module__).partition(".")[0]


def _source_of(code: CodeType, names: dict[str, Any], sampler: Sampler | None) -> Source | None:
    """None unless it compiles to this very code, since a file may have been edited."""
    text = "".join(linecache.getlines(code.co_filename, names))
    flags = code.co_flags & __future__.annotations.compiler_flag
    for line in (None, code.co_firstlineno):
        with suppress(SyntaxError), warnings.catch_warnings(action="ignore"):
            if code in (source := _compiled(code.co_filename, text, flags, line, sampler)).probed:
                return source
    return None


@lru_cache(64)
def _compiled(
    file: str, text: str, flags: int, line: int | None, sampler: Sampler | None
) -> Source:
    """With `line`, only the statement that holds it, as a notebook compiles each on its own."""
    tree = ast.parse(text)
    if line:
        tree.body = [each for each in tree.body if (each.end_lineno or 0) >= line][:1]
    return Source(file, text, tree, flags, sampler)
