"""Writes that leave either the old file or the new one, and locks that die with their holder."""

import os
import uuid
from contextlib import suppress
from pathlib import Path
from typing import TextIO


def user_cache() -> Path:
    """Holds only what can be made again."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "peakbench"


def write_whole(path: Path, content: bytes | str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from None


def hold_lock(path: Path, waiting_message: str, terminal: TextIO) -> int:
    """Wait for the lock and keep it until the returned descriptor closes or the process ends."""
    import fcntl  # Late, since Windows lacks it, and nothing that runs there takes a lock.

    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
    except PermissionError:
        # Another user's file in a shared folder: reading is enough to lock it.
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
    # Whatever the umask, the next user must open it too. A link to some other file stays as it is.
    if (status := os.fstat(descriptor)).st_nlink == 1 and not status.st_size:
        with suppress(OSError):
            os.fchmod(descriptor, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        print(waiting_message, file=terminal, flush=True)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    except OSError as error:
        # Some cluster file systems have no locks. Records stay safe: each has one writer.
        print(f"peakbench: cannot lock {path} ({error.strerror}); going on.", file=terminal)
    return descriptor
