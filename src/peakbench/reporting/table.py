"""Result folders as one table, a row a case."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from peakbench.model.result import Case
from peakbench.reporting.limits import add_limits
from peakbench.reporting.peaks import Ceilings, peak_columns
from peakbench.reporting.rows import fold
from peakbench.storage.files import write_whole
from peakbench.storage.records import Record
from peakbench.storage.selection import StoredRun, read_run

COLUMNS = """
    run machine device workload variant library precision size threads data cache node gpu
    status reason time_s noise device_s enqueue_s setup_s roundtrip_s flops bytes tflops gbps
    peak_tflops peak_gbps percent_flops percent_bandwidth peak_tflops_source peak_gbps_source
    error limit
    tolerance cause flags note stopped samples repeats device_method busy_cpus
    clock_mhz memory_clock_mhz power_w temperature_c utilisation throttle_reasons
    energy_j gflops_per_watt peak_threads rated_tflops rated_gbps measured_tflops measured_gbps
    elements family passes unit ceiling link_bytes largest_prime ordinary
    hardware gpu_uuid cache_bytes version measured_at
""".split()  # noqa: SIM905
_WHOLE_NUMBERS = ("gpu", "samples", "peak_threads", "link_bytes", "largest_prime", "cache_bytes")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class Results:
    table: pd.DataFrame
    records: list[list[Record]]
    """For each row of the table, its records: one a process."""
    runs: list[StoredRun]

    def rows(self) -> list[dict[str, Any]]:
        """With None for an empty cell."""
        names, cells = list(self.table), self.table.astype(object).where(self.table.notna(), None)
        return [dict(zip(names, values, strict=True)) for values in cells.to_numpy().tolist()]

    def run_indices(self) -> list[int]:
        """Each row's run, found by its records, since runs may share a name."""
        index_of = {id(record): n for n, run in enumerate(self.runs) for record in run.records}
        return [index_of[id(records[0])] for records in self.records]


def load_results(folders: Iterable[Path]) -> Results:
    return results_of([read_run(folder) for folder in folders])


def results_of(runs: list[StoredRun]) -> Results:
    rows: list[dict[str, Any]] = []
    records: list[list[Record]] = []
    for run in runs:
        cases: dict[tuple[Case, str, str | None], list[Record]] = defaultdict(list)
        for record in run.records:
            # Repeats that landed on different hardware are different cases.
            facts = record.environment
            hardware = facts["cpu"]["model"], (facts["gpu"] or {}).get("name")
            cases[record.result.case, *hardware].append(record)
        folded = [fold(group) | {"run": run.selection.run} for group in cases.values()]
        ceilings = Ceilings(folded)
        for row, group in zip(folded, cases.values(), strict=True):
            machine = run.selection.machines.get(row["machine"], {})
            row |= peak_columns(row, group[0].environment["gpu"] or {}, machine, ceilings)
        add_limits(folded)
        rows += folded
        records += cases.values()
    table = pd.DataFrame(rows, columns=COLUMNS).astype(dict.fromkeys(_WHOLE_NUMBERS, "Int64"))
    return Results(table, records, runs)


def csv_text(table: pd.DataFrame) -> str:
    """A text cell that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell

    texts = [name for name in table if not pd.api.types.is_numeric_dtype(table[name])]
    return table.assign(**{name: table[name].map(inert) for name in texts}).to_csv(index=False)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    write_whole(path, csv_text(table))
