"""Compiles the user's files with probes, and gives the plain code to whatever asks to read it."""

import ast
import site
import sys
import sysconfig
import warnings
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from peakbench.watching.rewriting import Rewriter
from peakbench.watching.samples import Sampler, functions_in

OUR_FOLDER = str(Path(__file__).parent)
_INSTALLED = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
_PLAIN: dict[int, tuple[CodeType, CodeType]] = {}
"""By the identity of probed code, which is kept with it so that no other takes that identity."""


class Source:
    """A file, compiled with and without probes. It raises what Python's own compiling would."""

    def __init__(
        self, file: str, text: str, tree: ast.Module, flags: int = 0, sampler: Sampler | None = None
    ) -> None:
        self.file, self.text = file, text
        self.code = plain = compile(tree, file, "exec", flags, dont_inherit=True)
        self.probed: dict[CodeType, CodeType] = {}
        """Each of its functions with probes, by the plain code."""
        rewriter = Rewriter(file, text, sampler)
        try:
            with warnings.catch_warnings(action="ignore"):  # Those have been given once.
                marked = compile(rewriter.module(tree), file, "exec", flags, dont_inherit=True)
        except (SyntaxError, RecursionError):  # It is nested as deeply as Python allows.
            self.statements = []
            return
        self.code, self.statements = rewriter.with_probes(marked), rewriter.statements
        by_place = {_place(each): each for each in functions_in(plain)}
        for each in functions_in(self.code):
            if original := by_place.get(_place(each)):
                self.probed[original] = each
                _PLAIN[id(each)] = original, each


@cache
def is_installed(file: str) -> bool:
    path = Path(file).resolve()
    return any(path.is_relative_to(Path(folder).resolve()) for folder in _INSTALLED)


@cache
def show_plain_code() -> None:
    """From now on, a function whose `__code__` is read gets its plain code back first.

    So Numba, PyTorch's compiler and cloudpickle never meet a probe. `inspect` reads only the
    signature or the place, which are the same.
    """

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "object.__getattr__" or type(function := arguments[0]) is not FunctionType:
            return
        reader = sys._getframe(1).f_globals.get("__name__", "")
        if arguments[1] != "__code__" or reader.startswith(("inspect", "peakbench.")):
            return
        if known := _PLAIN.get(id(function.__code__)):
            function.__code__ = known[0]

    sys.addaudithook(on_event)


def _place(code: CodeType) -> tuple[Any, ...]:
    """Lambdas may share a line, and are then told apart by where they end."""
    ends = ((line or 0, column or 0) for _, line, _, column in code.co_positions())
    return code.co_qualname, code.co_firstlineno, code.co_name == "<lambda>" and max(ends)
