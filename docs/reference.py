"""Prints reference.md from the code. `make docs` writes it."""

import inspect
import re
from collections import defaultdict
from collections.abc import Iterable

import peakbench
from peakbench.analysis import columns
from peakbench.explaining import estimates, remedies
from peakbench.explaining import lines as line_table
from peakbench.model.registry import Registry
from peakbench.model.workload import parameters_of
from peakbench.racing import table as race_table
from peakbench.settings.loading import workflow_folder
from peakbench.settings.meanings import MACHINE_SETTINGS, SETTINGS
from peakbench.settings.sources import read_config

_PAGE = """\
# Reference

`make docs` writes this page from the code. For a command's options, use `--help`.

## Settings

{settings}

## Parameters

{parameters}

## Machines

{machines}

## Columns

Times are seconds a call, and rates are decimal. An empty cell is unknown or does not apply. Text
that a spreadsheet would take for a formula starts with an apostrophe.

{columns}

## Race

{race_options}

{race_columns}

## Explain

These are the columns of `lines.csv`.

{line_columns}

With `--gpu`, `estimates.csv` has these.

{estimate_columns}

With `--remedies`, `remedies.csv` has these.

{remedy_columns}"""


def table(headings: str, rows: Iterable[Iterable[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (headings.split(), *rows)]
    return "\n".join([lines[0], "|---" * len(headings.split()) + "|", *lines[1:]])


def code(names: str, separator: str | None = None) -> str:
    return ", ".join(f"`{name}`" for name in names.split(separator) if name)


def meanings(heading: str, by_names: dict[str, str]) -> str:
    return table(f"{heading} Meaning", ((code(names), text) for names, text in by_names.items()))


def settings() -> str:
    defaults = read_config(workflow_folder() / "config" / "config.yaml")

    def default(key: str) -> str:
        value = defaults.get(key, "local" if key == "machines" else "")
        if isinstance(value, dict):
            return "[by workload](../config/config.yaml)"
        return code(" ".join(value) if isinstance(value, list) else value)

    rows = ((code(key), default(key), text) for key, text in SETTINGS.items())
    return table("Setting Default Meaning", rows)


def parameters() -> str:
    workloads, takers = Registry(()).workloads, defaultdict(list)
    for name, workload in workloads.items():
        for key, parameter in parameters_of(workload).items():
            takers[key, parameter.describe()].append(name)

    def named(names: list[str]) -> str:
        return "All" if len(names) == len(workloads) else code(" ".join(names))

    rows = (
        (code(key), named(names), values.replace(" | ", "; "))
        for (key, values), names in takers.items()
    )
    return table("Parameter Workloads Values", rows) + "\n\nThe first value is the default."


def race_options() -> str:
    defaults = inspect.signature(peakbench.race).parameters
    described = (inspect.getdoc(peakbench.race) or "").split("\n\n")[-1]
    rows = (
        (code(names, ", "), f"`{defaults[names.split(',')[0]].default}`", text)
        for names, text in (
            line.split(": ", 1) for line in re.sub("\n +", " ", described).split("\n")
        )
    )
    return table("Option Default Meaning", rows)


def page() -> str:
    return _PAGE.format(
        settings=settings(),
        parameters=parameters(),
        machines=meanings("Key", MACHINE_SETTINGS),
        columns=meanings("Columns", columns.MEANINGS),
        race_options=race_options(),
        race_columns=meanings("Columns", race_table.MEANINGS),
        line_columns=meanings("Columns", line_table.MEANINGS),
        remedy_columns=meanings("Columns", remedies.MEANINGS),
        estimate_columns=meanings("Columns", estimates.MEANINGS),
    )


if __name__ == "__main__":
    print(page())
