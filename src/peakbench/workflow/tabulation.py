"""Turns the jobs' receipts into the run's selection, its recipe and its table."""

import json
from dataclasses import replace
from pathlib import Path

from peakbench.errors import UserError
from peakbench.repeating.recipe import write_recipe
from peakbench.reporting.table import load_results, write_csv
from peakbench.storage.receipts import read_receipt
from peakbench.storage.records import read_latest, record_files
from peakbench.storage.selection import Selection, write_selection


def tabulate(draft_file: Path, csv: Path) -> None:
    draft = json.loads(draft_file.read_bytes())
    keys, notices = [], draft["selection"]["notices"]
    for path in draft["receipts"]:
        receipt = read_receipt(Path(path))
        if receipt is None:
            raise UserError(f"{path} cannot be read. Run the same command again.")
        keys += receipt.keys
        notices += receipt.notices
    # Only a forced run beside this one, cut short, can have taken records away.
    if absent := set(keys) - read_latest(record_files(csv.parent))[0].keys():
        raise UserError(f"{len(absent)} cases have lost their records. Run the same command again.")
    selection = replace(
        Selection(**draft["selection"]),
        keys=list(dict.fromkeys(keys)),
        notices=list(dict.fromkeys(notices)),
    )
    write_recipe(csv.parent, draft.get("recipe", {}))
    write_selection(csv.parent, selection)
    write_csv(load_results([csv.parent]).table, csv)
