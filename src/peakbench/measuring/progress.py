"""The lines that a running job prints."""

from collections import Counter
from contextlib import suppress
from time import monotonic
from typing import TextIO

from peakbench.model.result import Result
from peakbench.storage.receipts import Order

_QUIET_S = 20


class Progress:
    """A line when a series ends, and one now and then while a long one runs."""

    def __init__(self, order: Order, label: str, terminal: TextIO) -> None:
        self._label, self._terminal = f"[{order.position:>7}] {label}", terminal
        self._total, self._counts = len(order.series.steps), Counter[str]()
        self._start = self._last_line = monotonic()

    def add(self, result: Result) -> None:
        self._counts[result.status] += 1
        if monotonic() - self._last_line > _QUIET_S and self._counts.total() < self._total:
            self._say(f"{self._counts.total()} of {self._total} cases so far")

    def finish(self) -> None:
        """Silent without a device: the summary says so once for all such jobs."""
        if self._counts:
            self._say(", ".join(f"{count} {status}" for status, count in self._counts.items()))

    def _say(self, text: str) -> None:
        self._last_line = monotonic()
        line = f"{self._label:<36} {text} ({self._last_line - self._start:.0f} s)"
        with suppress(OSError):
            print(line, file=self._terminal, flush=True)
