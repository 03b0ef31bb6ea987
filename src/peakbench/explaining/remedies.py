"""The remedies that were tried on a program, as a table, as sentences and as a patch."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from peakbench.analysis import units
from peakbench.analysis.table import data_frame, write_csv
from peakbench.explaining import wording
from peakbench.explaining.folder import PATCH_MARK
from peakbench.explaining.lines import Line, shown_path
from peakbench.remedies.choice import Remedy, RemedyChoice
from peakbench.remedies.patch import base_of, is_on_disk, patch_of
from peakbench.remedies.trying import Trials
from peakbench.storage.files import write_whole
from peakbench.watching.samples import SampledRegions

if TYPE_CHECKING:
    from pandas import DataFrame

MEANINGS = {
    "file line": "The statement or loop that was rewritten.",
    "remedy": "`fuse`, `fft`, `numba` or `graph`.",
    "status": "As in a race. `skipped` means that it could not be made safe, and was not run.",
    "reason": "Why it is not in the patch.",
    "ratio low high verdict error": "As in a race against the original.",
    "setup_s": "What its first call spends compiling, or capturing a graph. Loading Numba adds to "
    "that once for all.",
    "saved_s": "What it would have saved in this run, with `setup_s` apart.",
    "program_gain": "How many times as fast it alone makes the program, with `setup_s` apart.",
    "repaid_after_s": "How long the unchanged program must run for the saving to repay `setup_s`.",
    "in_patch": "Whether `faster.patch` has it.",
}
"""The columns of remedies.csv, in their order."""
COLUMNS = " ".join(MEANINGS).split()
_MOST_SHOWN = 10
_TITLES = {"numba": "Numba", "scipy": "SciPy"}
_NOT_OFFERED = {"slower": "it is slower", "faster": "it gains too little to be worth its threads"}
_ENDINGS = {"skipped": "cannot be used", "wrong": "is wrong", "unchecked": "cannot be checked"}


class Remedies:
    def __init__(
        self, lines: list[Line], texts: Mapping[str, str], samples: SampledRegions
    ) -> None:
        seconds = {each.statement: each.running_s for each in lines}
        self.tried = Trials(texts, samples, seconds).run()
        self.best = RemedyChoice(self.tried)
        """All that is worth having once it is compiled."""
        self._program_s = self.best.program_s(sum(seconds.values()))
        files = {each.file for each in self.tried}
        self._on_disk = {file for file in files if is_on_disk(file, texts[file])}
        self.in_patch = RemedyChoice.of_repaid(e for e in self.tried if e.file in self._on_disk)
        edits = self.in_patch.edits()
        self._base = base_of([*edits])
        self.patch = patch_of(edits, self._base, PATCH_MARK) if edits else b""

    def gain(self, saved_s: float) -> float:
        """How many times as fast the program becomes, which the best choice bounds."""
        return self._program_s / (self._program_s - min(saved_s, self.best.saved_s))

    def cells(self) -> list[dict[str, Any]]:
        return list(map(self._cells, sorted(self.tried, key=lambda each: (each.file, each.line))))

    def entries(self) -> list[tuple[str, str]]:
        """Each remedy's place and a sentence on it, the best first."""
        ranked = sorted(self.tried, key=lambda e: (self._is_in_patch(e), e.saved_s), reverse=True)
        return [(f"{shown_path(each.file)}:{each.line}", self._sentence(each)) for each in ranked]

    def summary(self) -> str:
        choice = self.in_patch if self.patch else self.best
        if not self.tried:
            return "No remedy suits its hot lines."
        if not choice.remedies:
            return "No remedy was both right and faster."
        gain, setup = units.times(self.gain(choice.saved_s)), self._repaying(choice)
        if not self.patch:
            lack = "this run is too short" if self._on_disk else "its source is in no file"
            return f"Together they make it {gain} as fast. {setup} There is no patch, as {lack}."
        whole = units.times(self.gain(choice.saved_s - choice.setup_s))
        imported = {name for each in choice.remedies for name in each.edit.imports}
        titles = [title for name, title in _TITLES.items() if name in imported]
        needs = f" It needs {units.listed(titles)}." if titles else ""
        start = f"The patch makes the program {gain} as fast, and this run {whole} with its set-up."
        return f"{start} {setup}{needs}"

    def save(self, folder: Path) -> None:
        write_csv(remedies_table(self.cells()), folder / "remedies.csv")
        if self.patch:
            write_whole(folder / "faster.patch", self.patch)

    def __str__(self) -> str:
        shown = ["Remedies"]
        for place, sentence in self.entries()[:_MOST_SHOWN]:
            shown += wording.wrapped(f"{place}: {sentence}", "  ", " " * 6)
        if more := self.tried[_MOST_SHOWN:]:
            shown.append(f"  The table of remedies has {len(more)} more.")
        return "\n".join([*shown, "", *wording.wrapped(self.summary())])

    def command(self, patch: Path) -> str:
        """What applies the patch."""
        if self._base == Path.cwd().resolve():
            return shlex.join(["git", "apply", patch.as_posix()])
        return shlex.join(["git", "-C", self._base.as_posix(), "apply", patch.resolve().as_posix()])

    def _is_in_patch(self, remedy: Remedy) -> bool:
        return any(remedy is each or remedy.edit in each.parts for each in self.in_patch.remedies)

    def _reason(self, remedy: Remedy) -> str:
        if not (judged := remedy.tried.judgement):
            return remedy.tried.reason
        if not remedy.is_offered:
            return _NOT_OFFERED.get(judged.verdict, "it is not clearly faster")
        if self._is_in_patch(remedy):
            return ""
        others = self.in_patch.remedies + (
            [] if remedy in self.best.remedies else self.best.remedies
        )
        if rival := next((each for each in others if each.statements & remedy.statements), None):
            return f"the remedy for line {rival.line} covers it"
        if remedy.file not in self._on_disk:
            return "its source is in no file, or has changed"
        return "this run is too short to repay its compiling"

    def _cells(self, remedy: Remedy) -> dict[str, Any]:
        tried, cells = remedy.tried, dict.fromkeys(COLUMNS)
        cells |= {"file": shown_path(remedy.file), "line": remedy.line, "remedy": remedy.name}
        cells |= {"status": tried.status, "reason": self._reason(remedy), "error": tried.error}
        cells |= {"verdict": "", "in_patch": self._is_in_patch(remedy)}
        if tried.judgement:
            cells |= vars(tried.judgement) | {"setup_s": tried.setup_s}
        if remedy.is_offered:
            cells |= {"saved_s": remedy.saved_s, "program_gain": self.gain(remedy.saved_s)}
            cells["repaid_after_s"] = self._program_s * tried.setup_s / remedy.saved_s
        return cells

    def _sentence(self, remedy: Remedy) -> str:
        cells, what = self._cells(remedy), "The loop" if remedy.is_loop else "The statement"
        if not remedy.tried.judgement:
            ending = _ENDINGS.get(cells["status"], "failed")
            return f"The remedy `{remedy.name}` {ending}: {cells['reason']}."
        start = f"{what} {remedy.edit.title}"
        if not remedy.is_offered:
            judged = cells["reason"].removeprefix("it ")
            return f"{start} {judged}: it took {units.times(cells['ratio'])} the time."
        own, whole = units.times(1 / cells["ratio"]), units.times(cells["program_gain"])
        setup = self._repaying(remedy)
        left_out = f" It is not in the patch, as {cells['reason']}." if cells["reason"] else ""
        return f"{start} is {own} as fast, and the program {whole}. {setup}{left_out}"

    def _repaying(self, what: RemedyChoice | Remedy) -> str:
        run = units.seconds(self._program_s * what.setup_s / what.saved_s)
        doing = "Compiling" if getattr(what, "name", "") in ("fuse", "numba") else "Setting up"
        return f"{doing} takes {units.seconds(what.setup_s)}, which a run of {run} repays."


def remedies_table(cells: list[dict[str, Any]]) -> "DataFrame":
    texts = ("file", "line", "remedy", "status", "reason", "verdict", "in_patch")
    return data_frame(cells, COLUMNS, "").astype(dict.fromkeys({*COLUMNS} - {*texts}, float))
