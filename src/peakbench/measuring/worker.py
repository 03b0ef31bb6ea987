"""The process that loads a library and runs cases. Whatever it does, its supervisor lives on.

It reads JSON lines: the series, then a step at a time. It answers each with one line.
"""

import faulthandler
import gc
import json
import os
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from time import perf_counter
from typing import Any

from peakbench.hardware.cuda import visible_gpus
from peakbench.hardware.nvml import Sensors
from peakbench.hardware.processes import die_with_parent
from peakbench.measuring.trial import Problem, Trial
from peakbench.model.plugins import raised_at
from peakbench.model.precision import PRECISIONS
from peakbench.model.registry import Registry
from peakbench.model.series import Series
from peakbench.model.size import parse_size

_MAX_REASON = 400


class Worker:
    def __init__(self, series: Series, threads: int) -> None:
        self._series, self._registry = series, Registry(series.plugins)
        self._workload = self._registry.workloads[series.workload]
        self.library = self._registry.libraries[series.library](threads)
        self._sensors = None if series.gpu is None else Sensors(visible_gpus()[0])
        self._problem: Problem | None = None
        self._problem_s = 0.0

    def run(self, variant: str, precision: str, size: str) -> dict[str, Any]:
        """The fields of the result that running decides."""
        try:
            gc.collect()
            self.library.reset()
            problem = self._problem_for(precision, size)
            way = self._registry.variant(self._series.workload, self._series.library, variant)
            trial = Trial(problem, self.library, way)
            outcome = trial.run(self._series.method, self._sensors)
        except Exception as error:
            status = "out_of_memory" if self.library.is_out_of_memory(error) else "error"
            return {"status": status, "reason": describe(error, self._series.plugins)}
        return {
            "status": "wrong" if outcome.verdict.fault else "ok",
            "reason": outcome.verdict.fault or outcome.reason,
            "checked": outcome.checked,
            "error": outcome.verdict.error,
            "timing": outcome.timing,
            "note": str(outcome.note),
            "checking_s": self._problem_s + trial.checking_s,
        }

    def _problem_for(self, precision: str, size: str) -> Problem:
        wanted = (parse_size(size), PRECISIONS[precision])
        if self._problem is None or (self._problem.size, self._problem.precision) != wanted:
            self._problem, start = None, perf_counter()  # Free the old arrays first.
            self._problem = Problem(self._workload, *wanted)
            self._problem_s = perf_counter() - start
        return self._problem


def describe(error: Exception, plugins: tuple[str, ...]) -> str:
    """One line for the row, with the place if a plug-in raised it. The log gets the rest."""
    traceback.print_exception(error)
    place = f"{line}: " if plugins and (line := raised_at(error)) else ""
    return " ".join(f"{place}{type(error).__name__}: {error}".split())[:_MAX_REASON]


def main() -> None:
    _become_expendable()
    # Libraries print, so the answers get a descriptor of their own and the log gets the rest.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    opening = json.loads(sys.stdin.readline())
    series = Series.from_dict(opening["series"])
    try:
        worker = Worker(series, opening["threads"])
        opened = {"builds": worker.library.builds(), "threads": worker.library.granted_threads()}
    except Exception as error:
        print(json.dumps({"reason": describe(error, series.plugins)}), file=answers)
        return
    print(json.dumps(opened), file=answers)
    for line in sys.stdin:
        print(json.dumps(worker.run(**json.loads(line))), file=answers)


def _become_expendable() -> None:
    """Die with the supervisor, and be the kernel's first choice when memory runs out."""
    faulthandler.enable()
    die_with_parent()
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


if __name__ == "__main__":
    main()
