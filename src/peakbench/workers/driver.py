"""Drives one worker: starts it, asks it, waits with a limit, and always ends it."""

import os
import select
import signal
import subprocess
import sys
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Thread
from time import monotonic
from typing import IO, Any

import psutil
from msgspec import ValidationError

from peakbench.hardware.cpu import out_of_memory_kills
from peakbench.hardware.processes import KILLED_FOR_MEMORY, describe_end, was_killed_for_memory
from peakbench.hardware.system import SYSTEM
from peakbench.workers.messages import AnswerT, Failure, Open, Opened, Request, decoded, encoded
from peakbench.workers.opened_files import NOTES_VARIABLE, FileNotes

OWNER_VARIABLE = "PEAKBENCH_OWNER"
"""The process id of the Snakemake that started this job. The job stops when that is gone."""

OPENING_TIMEOUT_S = 120
"""The least time for loading a library, which is slow from a cold network disk."""

_POLL_S = 0.5
# A process that is stuck in the driver of a lost GPU never ends.
_DYING_S = 20
# -P keeps the working folder, which may hold a numpy.py, off the import path.
_WORKER = (sys.executable, "-P", "-m", "peakbench.workers.worker")


class WorkerProcess:
    """A worker that dies, hangs or answers nonsense is ended, and its answer is a `Failure`.

    On Linux it also dies with the thread that started it. Windows has only `ask` and `close`.
    """

    def __init__(
        self,
        variables: dict[str, str],
        log: IO[bytes],
        command: Sequence[str] = _WORKER,
        folder: Path | None = None,
        notes: FileNotes | None = None,
    ) -> None:
        """With `notes`, it says there which files it opens."""
        self.notes = notes
        if notes:
            variables = variables | {NOTES_VARIABLE: str(notes.descriptor)}
        self._process: Any = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env=variables,
            cwd=folder,
            start_new_session=True,
            pass_fds=[notes.descriptor] if notes else [],
        )
        self._asked_at, self._kills = 0.0, 0
        self._paused = self._closed = False
        self.forked = False
        """Whether its last request may have left children, which would load the machine."""

    def ask(self, request: Request[AnswerT], timeout: float) -> AnswerT | Failure:
        self.send(request)
        return self.receive(timeout)

    def send(self, request: Request) -> None:
        """Returns at once, so that several workers can work side by side."""
        if self._paused:
            self._paused = False
            self._signal(signal.SIGCONT)
        self._asked_at, self._kills = monotonic(), out_of_memory_kills()
        with suppress(OSError):  # It has died, which `receive` will say.
            self._process.stdin.write(encoded(request))
            self._process.stdin.flush()

    def receive(self, timeout: float) -> Any:
        """The answer to the last request. `timeout` counts from when that was sent."""
        if (line := self._line_within(timeout)) is None:
            return self._lost(Failure("timeout", timeout_reason(timeout)))
        if not line.endswith(b"\n"):
            return self._lost(self._death())
        try:
            answer, self.forked = decoded(line)
        except (KeyError, TypeError, ValueError, ValidationError) as error:
            return self._lost(Failure("error", f"its answer could not be read: {error}"))
        return answer

    def fileno(self) -> int:
        return self._process.stdout.fileno()

    def held_bytes(self) -> int:
        try:
            worker = psutil.Process(self._process.pid)
            return sum(each.memory_info().rss for each in (worker, *worker.children()))
        except psutil.Error:
            return 0

    def close(self) -> None:
        """Ends its children too."""
        if SYSTEM == "Windows":
            self._process.terminate()
        else:
            self._signal(signal.SIGKILL)
        self._closed = True
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_DYING_S)

    def has_ended(self) -> bool:
        return self._closed or self._process.poll() is not None

    def pause(self) -> None:
        """Until its next request, so that none of its threads spins beside another's case."""
        self._paused = True
        self._signal(signal.SIGSTOP)

    def _line_within(self, timeout: float) -> bytes | None:
        if SYSTEM == "Windows":  # It cannot wait for a pipe with a limit.
            lines: list[bytes] = []
            reader = Thread(target=lambda: lines.append(self._process.stdout.readline()))
            reader.start()
            while reader.is_alive() and monotonic() < self._asked_at + timeout:
                reader.join(_POLL_S)
            return lines[0] if lines else None
        if not first_to_answer([self], timeout):
            return None
        # A child of a dead worker may keep its pipe open.
        return self._process.stdout.readline() if select.select([self], [], [], 0)[0] else b""

    def _signal(self, number: int) -> None:
        """To its children too, such as a program in another language."""
        with suppress(ProcessLookupError, PermissionError):
            if not self._closed:  # Else its number may be another's by now.
                os.killpg(self._process.pid, number)

    def _lost(self, failure: Failure) -> Failure:
        self.close()
        return failure

    def _death(self) -> Failure:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_DYING_S)
        code = self._process.returncode
        if was_killed_for_memory(code, self._kills):
            return Failure("out_of_memory", KILLED_FOR_MEMORY)
        return Failure("error", f"the process {describe_end(code)}")


def first_to_answer(workers: Collection[WorkerProcess], timeout: float) -> WorkerProcess | None:
    """Waits for one to answer or end. None if `timeout` has passed since they were asked."""
    deadline = max(worker._asked_at for worker in workers) + timeout
    while True:
        ready = select.select(workers, [], [], max(0, min(_POLL_S, deadline - monotonic())))[0]
        if found := ready or [worker for worker in workers if worker.has_ended()]:
            return found[0]
        stop_if_orphaned()
        if monotonic() >= deadline:
            return None


def open_workers(requests: Sequence[tuple[WorkerProcess, Open]]) -> list[Opened | Failure]:
    """Loads their libraries side by side, and leaves them paused. Nothing may be timed then."""
    for worker, request in requests:
        worker.send(request)
    answers = []
    for worker, request in requests:
        answers.append(worker.receive(max(request.series.method.timeout, OPENING_TIMEOUT_S)))
        worker.pause()
    return answers


def timeout_reason(seconds: float) -> str:
    return f"it took longer than the timeout of {seconds:g} s"


def stop_if_orphaned() -> None:
    owner = os.environ.get(OWNER_VARIABLE)
    if owner and int(owner) not in {parent.pid for parent in psutil.Process().parents()}:
        raise SystemExit("the workflow that started this job is gone")
