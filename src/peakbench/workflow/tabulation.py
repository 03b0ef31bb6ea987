"""Turns the plan and its receipts into the run's selection, its recipe and its table."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from peakbench.analysis.table import Results, impossible_rows, load_results, write_csv
from peakbench.analysis.units import counted, listed
from peakbench.errors import UserError
from peakbench.nodes.acceptance import verdicts
from peakbench.nodes.cluster_notes import missed_figures
from peakbench.repeating.recipe import write_recipe
from peakbench.storage.files import write_whole
from peakbench.storage.inspections import mark_finished
from peakbench.storage.receipts import read_receipt
from peakbench.storage.records import read_latest, record_files
from peakbench.storage.selection import Selection, write_selection
from peakbench.workflow.failures import STOPPED


def tabulate(plan_file: Path, csv: Path, faults: Path) -> None:
    """`faults` says why the run fails, and is empty if it does not."""
    write_whole(faults, _faults(_write_table(plan_file, csv, {})))


def report_without(
    unfinished: dict[str, str],
    plan_file: Path,
    results: Path,
    out: Path,
    estimate: Iterable[str] = (),
) -> str:
    """The table and the page of the other machines. `unfinished` says why each is left out."""
    from peakbench.views.report import write_report  # Its charts are slow to import.

    _write_table(plan_file, results / "results.csv", unfinished)
    return write_report([results], out, estimate=estimate)


def _write_table(plan_file: Path, csv: Path, unfinished: dict[str, str]) -> Results:
    plan, base = json.loads(plan_file.read_bytes()), plan_file.parents[3]
    for machine, why in unfinished.items():
        plan["selection"]["machines"][machine]["unfinished"] = why
        del plan["jobs"][machine]
    keys, notices = [], plan["selection"]["notices"]
    for path in (path for job in plan["jobs"].values() for path in job["orders"]):
        receipt = read_receipt(base / path)
        if receipt is None:
            raise UserError(f"{path} cannot be read. Run the same command again.")
        keys += receipt.keys
        notices += receipt.notices
    if absent := set(keys) - read_latest(record_files(csv.parent))[0].keys():
        raise UserError(f"{len(absent)} cases have lost their records. Run the same command again.")
    selection = replace(
        Selection(**plan["selection"]),
        keys=list(dict.fromkeys(keys)),
        notices=list(dict.fromkeys(notices)),
    )
    # Each stands for a table that is about to go.
    for outdated in plan_file.parents[1].glob("*.faults"):
        outdated.unlink(missing_ok=True)
    write_recipe(csv.parent, plan["recipe"])
    write_selection(csv.parent, selection)
    results = load_results([csv.parent])
    write_csv(results, csv)
    # A node that stays down must not keep the others' verdicts as they are. Ctrl-C ends nothing.
    if STOPPED not in unfinished.values():
        for machine in plan["jobs"].keys() & selection.inspected:
            mark_finished(csv.parent, machine)
    return results


def _faults(results: Results) -> str:
    flagged = len(impossible_rows(results))
    failed = sum(row.status in ("wrong", "error") for row in results.cases)
    reasons = [f"it has {counted(failed, 'wrong or failed case')}"] if failed else []
    reasons += [f"it has {counted(flagged, 'impossible rate')}"] if flagged else []
    if missed := missed_figures(results):
        reasons.append(f"it misses {len(missed)} of its expected figures")
    if devices := sum(each.level == "fail" for each in verdicts(results)):
        reasons.append(f"it has {counted(devices, 'failed device')}")
    return f"The run fails, since {listed(reasons)}.\n" if reasons else ""
