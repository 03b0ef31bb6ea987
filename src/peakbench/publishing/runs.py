"""A run's own folder in the site: its report, its table, its records and its summary."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from peakbench.comparing.cluster_notes import cluster_notes
from peakbench.model.series import digest
from peakbench.publishing.anonymity import anonymous
from peakbench.publishing.archive import is_sound, read_archive, write_archive
from peakbench.publishing.summaries import Summary, summarise
from peakbench.reporting.page import render_page
from peakbench.reporting.table import csv_text, results_of
from peakbench.storage.files import write_whole
from peakbench.storage.records import FORMAT, UnreadableError
from peakbench.storage.selection import StoredRun, read_run
from peakbench.version import __version__

_RUN_ID = re.compile(r"\d{0,8}-[0-9a-f]{16}")


class Outcome(NamedTuple):
    summary: Summary | None
    problems: list[str]
    """Those that the summary does not hold."""


@dataclass(frozen=True)
class RunFolders:
    site: Path
    script: str
    """The chart scripts' path within the site."""
    anonymous: bool

    def ids(self) -> list[str]:
        folders = filter(Path.is_dir, (self.site / "runs").glob("*"))
        return sorted(folder.name for folder in folders if _RUN_ID.fullmatch(folder.name))

    def add(self, source: Path) -> Outcome:
        run = read_run(source)
        if not run.records:
            return Outcome(None, [*run.problems, "Its records are damaged or missing: left out."])
        return Outcome(self._write(_run_id(run), run), [])

    def keep(self, run_id: str) -> Outcome:
        """A run published earlier: as it is, or made again from its records if it is stale."""
        folder = self.site / "runs" / run_id
        try:
            summary = Summary.from_json((folder / "summary.json").read_bytes())
        except (OSError, AttributeError, KeyError, TypeError, ValueError):
            summary = None
        if summary and (summary.id, summary.made_with) != (run_id, self._made_with):
            summary = None
        whole = all((folder / name).exists() for name in ("index.html", "results.csv"))
        if summary and whole and is_sound(folder / "records.zip"):
            return Outcome(summary, [])
        try:
            run = read_archive(folder / "records.zip")
            if not run.records:
                raise UnreadableError(" ".join(run.problems))
            return Outcome(self._write(run_id, run, archive=self.anonymous), [])
        except UnreadableError as error:
            problem = f"{error} Publish its result folder again to mend it."
        if self.anonymous and not summary:
            problem += " Until then its files may hold host names and GPU ids."
        return Outcome(summary, [problem])

    @property
    def _made_with(self) -> str:
        return digest(__version__, FORMAT, self.script, self.anonymous)

    def _write(self, run_id: str, run: StoredRun, archive: bool = True) -> Summary:
        run, folder = anonymous(run) if self.anonymous else run, self.site / "runs" / run_id
        results = results_of([run])
        summary = summarise(run_id, results, self._made_with)
        page = render_page(results, f"../../{self.script}", cluster_notes(results))
        # The records first and the summary last, so that a folder cut short is made again.
        if archive:
            write_archive(folder / "records.zip", run)
        write_whole(folder / "results.csv", csv_text(results))
        write_whole(folder / "index.html", page)
        write_whole(folder / "summary.json", summary.to_json())
        return summary


def _run_id(run: StoredRun) -> str:
    """From its measurements: copies are one run, and namesakes from other machines are not."""
    results = [record.result for record in run.records]
    measurements = sorted((r.key, r.measured_at, r.timing.get("time_s", 0)) for r in results)
    day = re.sub(r"[^0-9]", "", max(result.measured_at for result in results))[:8]
    return f"{day}-{digest(run.selection.run, measurements)}"
