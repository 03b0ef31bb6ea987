"""A run as one zip file that holds a result folder: the site's own copy, and the download."""

import io
import tempfile
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

from peakbench.errors import UserError
from peakbench.storage.files import write_whole
from peakbench.storage.records import UnreadableError, by_environment, write_record_file
from peakbench.storage.selection import StoredRun, read_run, write_selection

_PROBLEMS = "problems.txt"
_ZIP_ERRORS = (OSError, EOFError, zipfile.BadZipFile, zlib.error, NotImplementedError)


def write_archive(path: Path, run: StoredRun) -> None:
    """Only the run's selection goes in: whatever else its folder held stays private."""
    content = io.BytesIO()
    with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(content, "w") as archive:
        folder = Path(scratch)
        write_selection(folder, run.selection)
        for number, records in enumerate(by_environment(run.records), start=1):
            write_record_file(folder / "records" / "published" / f"{number}.json.gz", records)
        if run.problems:
            write_whole(folder / _PROBLEMS, "\n".join(run.problems) + "\n")
        for file in sorted(filter(Path.is_file, folder.rglob("*"))):
            # With no date of its own, the same run gives the same bytes.
            entry = zipfile.ZipInfo(file.relative_to(folder).as_posix())
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, file.read_bytes())
    write_whole(path, content.getvalue())


def read_archive(path: Path) -> StoredRun:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            with zipfile.ZipFile(path) as archive:
                archive.extractall(scratch)
            run = read_run(Path(scratch))
        except (*_ZIP_ERRORS, UserError):
            raise UnreadableError(f"{path.name} is damaged or missing.") from None
        noted = Path(scratch, _PROBLEMS)
        earlier = noted.read_text(encoding="utf-8").splitlines() if noted.exists() else []
    return replace(run, problems=list(dict.fromkeys(earlier + run.problems)))


def is_sound(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except _ZIP_ERRORS:
        return False
