"""Takes a series through workers, so that every case ends as a record, whatever befalls it."""

from collections.abc import Callable
from dataclasses import asdict, replace
from datetime import UTC, datetime
from typing import Any, BinaryIO

from peakbench.hardware.cpu import usable_cpus
from peakbench.hardware.environment import scrub
from peakbench.measuring.admission import refusal
from peakbench.measuring.connection import (
    Connection,
    WorkerLostError,
    stop_if_orphaned,
    timeout_reason,
)
from peakbench.measuring.placement import Pending, Placement, install_command, missing_reason
from peakbench.model.result import Result
from peakbench.storage.receipts import Order, Receipt, results_folder
from peakbench.storage.records import Record, RecordWriter, read_latest, record_files

# Importing a large library from a cold network disk is not the case's fault.
_MIN_OPENING_TIMEOUT_S = 120
_SEVERAL_CPUS = 1.25


class Supervisor:
    def __init__(
        self, order: Order, placement: Placement, log: BinaryIO, on_result: Callable[[Result], None]
    ) -> None:
        self._order, self._placement, self._log, self._on_result = order, placement, log, on_result
        self._series = series = order.series
        self._folder = results_folder(series.run)
        self._writer = RecordWriter(self._folder, series.machine, series.name)
        self._environment = placement.environment
        self._worker: Connection | None = None
        self._granted = placement.threads
        self._obstacle = self._known_obstacle()

    def run(self) -> Receipt:
        series, placement = self._series, self._placement
        if series.gpu is not None and placement.gpu is None and not self._obstacle:
            return Receipt([], notices=[no_gpu_notice(series.machine)])
        files = record_files(self._folder, series.machine, f"{series.workload}.{series.library}.")
        stored, _ = read_latest(files)
        results: list[Result] = []
        measured = 0
        try:
            for pending in placement.pending():
                stop_if_orphaned()
                known = stored[pending.blank.key].result if pending.blank.key in stored else None
                if known is None or self._deserves_another_try(known):
                    known = self._settle(pending, results, known)
                    measured += known.status != "skipped"
                results.append(known)
                self._on_result(known)
        finally:
            self._dismiss_worker()
        return Receipt([result.key for result in results], measured)

    def _deserves_another_try(self, known: Result) -> bool:
        if known.status == "timeout" and known.reason != timeout_reason(
            self._series.method.timeout
        ):
            return True
        return known.status == "skipped" or (self._order.retry and known.status != "ok")

    def _settle(self, pending: Pending, earlier: list[Result], known: Result | None) -> Result:
        result = self._attempt(pending, earlier)
        result = replace(result, reason=scrub(result.reason), note=scrub(result.note))
        if known is not None and replace(known, measured_at="") == result:
            return known
        result = replace(result, measured_at=datetime.now(UTC).isoformat(timespec="microseconds"))
        source = pending.variant.source(self._placement.library)
        self._writer.add(Record(result, self._environment, source))
        return result

    def _attempt(self, pending: Pending, earlier: list[Result]) -> Result:
        blank = pending.blank
        if not self._obstacle:
            held = self._worker.held_bytes() if self._worker else 0
            if refused := refusal(self._placement, pending, earlier, held):
                return refused
            if self._worker is None:
                self._open_worker()
        if self._obstacle or self._worker is None:
            return replace(blank, **self._obstacle)
        if not pending.serial and self._granted != self._placement.threads:
            reason = (
                f"{self._series.library} runs {self._granted} threads when asked for "
                f"{self._placement.threads}. Set threads={self._granted}"
            )
            return replace(blank, status="skipped", cause="too_many_threads", reason=reason)
        step = {name: getattr(blank.case, name) for name in ("variant", "precision", "size")}
        try:
            result = self._with_threads_seen(pending, replace(blank, **self._worker.ask(step)))
        except WorkerLostError as lost:
            result = replace(blank, status=lost.status, reason=str(lost))
        # A fault can leave the library or the device in a state that spoils later cases.
        if result.status != "ok":
            self._dismiss_worker()
        return result

    def _with_threads_seen(self, pending: Pending, result: Result) -> Result:
        """A variant's own code is only presumed serial on NumPy: it may well call the BLAS."""
        presumed = pending.variant.needs is None and not pending.variant.serial
        busy = result.timing.get("busy_cpus", 0) > _SEVERAL_CPUS
        if presumed and busy and result.case.device == "cpu":
            return replace(result, case=replace(result.case, threads=self._granted))
        return result

    def _open_worker(self) -> None:
        placement, timeout = self._placement, self._series.method.timeout
        self._worker = Connection(placement.worker_variables(), timeout, self._log)
        opening = {"series": asdict(self._series), "threads": placement.threads}
        try:
            answer = self._worker.ask(opening, max(timeout, _MIN_OPENING_TIMEOUT_S))
        except WorkerLostError as lost:
            answer = {"reason": str(lost)}
        if "reason" in answer and placement.gpu is not None:
            mend = install_command(placement.library)
            problem = (
                f"{placement.library.name} does not load ({answer['reason']}). To mend it: {mend}"
            )
            self._obstacle = self._unusable_gpu(problem)
        elif "reason" in answer:
            reason = f"{placement.library.name} does not load: {answer['reason']}"
            self._obstacle = {"status": "error", "reason": reason}
        else:
            self._granted = answer["threads"]
            self._environment = placement.environment | {"builds": answer["builds"]}

    def _dismiss_worker(self) -> None:
        if self._worker is not None:
            self._worker.close()
            self._worker = None

    def _known_obstacle(self) -> dict[str, Any]:
        """What every case of the series comes to, if that is plain without trying."""
        placement, series = self._placement, self._series
        if placement.driver_error:
            return self._unusable_gpu(f"{placement.driver_error}. Check it with: nvidia-smi")
        if series.gpu is not None and placement.gpu is None:
            reason = f"{series.machine} should have GPU {series.gpu}, but CUDA shows no such device"
            return (
                {"status": "error", "reason": reason} if series.gpu_required or series.gpu else {}
            )
        if reason := missing_reason(placement.library):
            if placement.library.essential:
                return self._unusable_gpu(reason)
            return {"status": "skipped", "cause": "missing_library", "reason": reason}
        if placement.threads > usable_cpus():
            reason = (
                f"{placement.threads} threads were asked for, and the job has {usable_cpus()} CPUs"
            )
            return {"status": "skipped", "cause": "too_many_threads", "reason": reason}
        return {}

    def _unusable_gpu(self, problem: str) -> dict[str, Any]:
        reason = f"The GPU of {self._series.machine} cannot be used: {problem}"
        return {"status": "skipped", "cause": "unusable_gpu", "reason": reason}


def no_gpu_notice(machine: str) -> str:
    return f"No GPU was found on {machine}, so only the CPU was measured."
