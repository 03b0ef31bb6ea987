"""What `explain` gives: a table, a display, and a folder with a page."""

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from peakbench.analysis.table import data_frame, write_csv
from peakbench.estimating.cards import Card
from peakbench.explaining import estimates, page, wording
from peakbench.explaining.folder import check_folder, remove_remedies
from peakbench.explaining.lines import COLUMNS, lines_of
from peakbench.explaining.remedies import Remedies, remedies_table
from peakbench.storage.files import write_whole
from peakbench.storage.records import encodable
from peakbench.watching.samples import SampledRegions
from peakbench.watching.statements import Recording

if TYPE_CHECKING:
    from pandas import DataFrame

_TEXTS = ("file", "code", "device", "why")


class Explained:
    """It shows itself in a notebook, and when printed."""

    def __init__(self, recording: Recording, cards: Sequence[Card] = ()) -> None:
        self._recording = recording
        self._estimates = estimates.Estimates(recording, cards)
        self._lines, ceilings = lines_of(recording)
        self._notes = [*wording.gpu_notes(self._lines), *recording.notes]
        if any("cpu_load" in each.result.timing.get("flags", ()) for each in ceilings):
            self._notes.append(
                "The CPU's peak was measured beside other work, so its shares may be too high."
            )
        self.tried: Remedies | None = None
        self.faster: Callable[..., Any] | None = None
        """The function with every remedy that was right and faster. Its first call compiles."""

    def try_remedies(self, samples: SampledRegions) -> Remedies:
        self.tried = Remedies(self._lines, self._recording.texts, samples)
        return self.tried

    @property
    def remedies(self) -> "DataFrame":
        """A row for each remedy that was tried, as in remedies.csv."""
        return remedies_table(self.tried.cells() if self.tried else [])

    @cached_property
    def table(self) -> "DataFrame":
        """A row for each statement that ran, as in lines.csv."""
        numbers = set(COLUMNS) - {*_TEXTS, "line", "calls"}
        cells = [each.cells() for each in self._lines]
        return data_frame(cells, COLUMNS, "").astype(dict.fromkeys(numbers, float))

    @cached_property
    def estimates(self) -> "DataFrame":
        """A row for each card that was asked about, as in estimates.csv."""
        return data_frame(self._estimates.cells(), estimates.COLUMNS, "")

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write index.html and lines.csv, and the files of any estimates and remedies."""
        check_folder(folder := Path(folder).expanduser(), bool(self.tried))
        write_csv([each.cells() for each in self._lines], folder / "lines.csv")
        if cells := self._estimates.cells():
            write_csv(cells, folder / "estimates.csv")
        else:  # An earlier run's would pass for this one's.
            (folder / "estimates.csv").unlink(missing_ok=True)
        remove_remedies(folder)
        if self.tried:
            self.tried.save(folder)
        html = self._rendered("program.html", self._recording.texts)
        write_whole(folder / "index.html", encodable(html))
        return folder

    def __repr__(self) -> str:
        lines = wording.text(self._recording.title, self._lines, self._notes)
        return "\n\n".join(filter(None, (lines, str(self._estimates), str(self.tried or ""))))

    def _repr_html_(self) -> str:
        return self._rendered("hot_lines.html", {})

    def _rendered(self, template: str, texts: dict[str, str]) -> str:
        shown = self._recording.title, self._lines, self._notes, texts
        return page.render(template, *shown, estimates=self._estimates, remedies=self.tried)
