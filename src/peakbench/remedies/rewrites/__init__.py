"""The rewrites. To add one, write a module with what `Rewrite` lists, and name it in `REWRITES`."""

from collections.abc import Sequence
from typing import Protocol

from peakbench.remedies.edits import Edit
from peakbench.remedies.rewrites import fft, fused_loop, graph, numba_loop
from peakbench.remedies.site import Site
from peakbench.watching.statements import Statement


class Rewrite(Protocol):
    ON_LOOPS: bool
    """Whether it replaces a loop, and not a single statement."""

    def suits(self, statements: Sequence[Statement], /) -> bool:
        """Whether it meets the cause that was seen in these statements."""

    def rewritten(self, site: Site, /) -> Edit:
        """Raises `NotAssuredError` unless the edit is right for every call."""


REWRITES: dict[str, Rewrite] = {"fuse": fused_loop, "fft": fft, "numba": numba_loop, "graph": graph}
