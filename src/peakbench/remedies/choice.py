"""A remedy that was tried, and the choice among those that overlap."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from peakbench.remedies.edits import Edit
from peakbench.remedies.messages import Tried
from peakbench.remedies.rewrites import REWRITES
from peakbench.watching.statements import Statement

# Threads spin on after their loop and slow the lines that follow, which no race of it shows.
_MOST_PARALLEL_RATIO = 0.5


@dataclass(frozen=True, eq=False)
class Remedy:
    file: str
    line: int
    name: str
    tried: Tried
    statements: frozenset[Statement]
    """Those whose time it changes."""
    watched_s: float
    before_s: float
    """Their time in this run, and what that would be without probes."""
    parts: tuple[Edit, ...] = ()
    """The edits of statements within it, which were raced as part of it."""

    @property
    def edit(self) -> Edit | Any:
        return self.tried.edit

    @property
    def is_loop(self) -> bool:
        return REWRITES[self.name].ON_LOOPS

    @property
    def is_parallel(self) -> bool:
        return bool(self.edit and "parallel" in self.edit.title)

    @property
    def is_offered(self) -> bool:
        judged, most = self.tried.judgement, _MOST_PARALLEL_RATIO if self.is_parallel else 1
        return bool(judged and judged.verdict == "faster" and judged.ratio <= most)

    @property
    def after_s(self) -> float:
        return self.before_s * (self.tried.judgement.ratio if self.tried.judgement else 1)

    @property
    def saved_s(self) -> float:
        return self.before_s - self.after_s

    @property
    def setup_s(self) -> float:
        return self.tried.setup_s

    @property
    def is_repaid(self) -> bool:
        return self.saved_s > self.setup_s


class RemedyChoice:
    """Of the offered remedies that overlap, the quickest."""

    def __init__(self, remedies: Iterable[Remedy], with_setup: bool = False) -> None:
        def cost_s(remedy: Remedy) -> float:
            return remedy.after_s + (remedy.setup_s if with_setup else 0)

        self.remedies: list[Remedy] = []
        offered = [each for each in remedies if each.is_offered]
        for new in sorted(offered, key=lambda each: len(each.statements)):
            rivals = [each for each in self.remedies if each.statements & new.statements]
            rest_s = max(0, new.watched_s - sum(each.watched_s for each in rivals))
            if not rivals or cost_s(new) < rest_s + sum(map(cost_s, rivals)):
                self.remedies = [*(each for each in self.remedies if each not in rivals), new]
        self.saved_s = sum(each.saved_s for each in self.remedies)
        loading_s = max((each.tried.loading_s for each in self.remedies), default=0)
        self.setup_s = loading_s + sum(each.setup_s for each in self.remedies)

    @classmethod
    def of_repaid(cls, remedies: Iterable[Remedy]) -> "RemedyChoice":
        """Only what saves more in this run than it takes to compile."""
        choice = cls((each for each in remedies if each.is_repaid), with_setup=True)
        return choice if choice.saved_s > choice.setup_s else cls([])

    def program_s(self, watched_s: float) -> float:
        """The unchanged program's time, with the truer times of these remedies' lines."""
        rest_s = max(0, watched_s - sum(each.watched_s for each in self.remedies))
        return rest_s + sum(each.before_s for each in self.remedies)

    def edits(self) -> dict[str, list[Edit]]:
        """By file. A loop's edit holds those that lie within it, but not those of its functions."""
        by_file: dict[str, list[Edit]] = {}
        for each in sorted(self.remedies, key=lambda each: each.line):
            apart = [e for e in each.parts if not each.edit.start <= e.start < each.edit.end]
            by_file.setdefault(each.file, []).extend([*apart, each.edit])
        return by_file
