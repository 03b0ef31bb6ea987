"""Warnings that follow from the machines' descriptions: shared nodes, slow nodes, misses."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pandas as pd

from peakbench.comparing.expected import judge
from peakbench.comparing.twins import laggards
from peakbench.reporting.table import Results

Machines = dict[str, dict[str, Any]]


def cluster_notes(results: Results) -> list[str]:
    """Plain sentences; none for a run whose machines are not described."""
    notes: list[str] = []
    for table, machines in _by_run(results):
        missed, unchecked = _expected(table, machines)
        notes += [*missed, *_slow_nodes(table, machines), *_shared(machines), *unchecked]
    return list(dict.fromkeys(notes))


def missed_figures(results: Results) -> list[str]:
    """Those of the notes that fail a run."""
    return [note for run in _by_run(results) for note in _expected(*run)[0]]


def _by_run(results: Results) -> Iterator[tuple[pd.DataFrame, Machines]]:
    indices = results.run_indices()
    for number, run in enumerate(results.runs):
        rows = [row for row, index in enumerate(indices) if index == number]
        yield results.table.iloc[rows], run.selection.machines


def _expected(table: pd.DataFrame, machines: Machines) -> tuple[list[str], list[str]]:
    missed, unchecked = [], []
    for name, machine in machines.items():
        for expectation in machine.get("expect", ()):
            faults = judge(table[table.machine == name], expectation)
            case = " ".join(
                f"{key}={value}" if key == "threads" else value
                for key, value in expectation["case"].items()
            )
            if faults is None:
                unchecked.append(
                    f"The expected figure of {machine.get('node_of', name)} for {case} was not "
                    "checked: this run has no such case."
                )
            missed += [f"{name} misses its expected figure for {case}: {f}." for f in faults or ()]
    return missed, unchecked


def _slow_nodes(table: pd.DataFrame, machines: Machines) -> Iterator[str]:
    twins = defaultdict(list)
    for name, machine in machines.items():
        if "node_of" in machine:
            twins[machine["node_of"]].append(name)
    for family, names in twins.items():
        for lag in laggards(table[table.machine.isin(names)]):
            yield (
                f"Node {lag.node} falls behind the other nodes of {family} on the "
                f"{lag.device.upper()}: in {lag.behind} of {lag.compared} series "
                f"({', '.join(lag.workloads)}) it typically takes {lag.ratio - 1:.0%} longer."
            )


def _shared(machines: Machines) -> Iterator[str]:
    for name, machine in machines.items():
        if machine.get("exclusive") is False:
            yield (
                f"{machine.get('node_of', name)} ran without an exclusive allocation, so other "
                "jobs on its node may have slowed it."
            )
