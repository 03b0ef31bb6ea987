"""Which case of one run stands against which of another."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from peakbench.comparing.verdicts import Evidence, evidence_of_run
from peakbench.model.result import Case
from peakbench.reporting.rows import Row
from peakbench.reporting.table import Results
from peakbench.storage.records import Record


@dataclass(frozen=True)
class Measured:
    """A row of the table, with what its processes say of its time."""

    row: Row
    evidence: Evidence | None
    """None unless the row is sound."""

    @property
    def records(self) -> list[Record]:
        return self.row.records

    @property
    def case(self) -> Case:
        return self.records[0].result.case

    @property
    def uses_every_cpu(self) -> bool:
        usable = self.records[0].environment["cpu"]["usable_cpus"]
        return self.case.device == "cpu" and self.case.threads == usable


Pair = tuple[Measured | None, Measured | None]


def measured_cases(results: Results) -> list[Measured]:
    """The results are of one run."""
    sound = [row.records if row.sound else [] for row in results.cases]
    return list(map(Measured, results.cases, evidence_of_run(sound)))


def match(old: list[Measured], new: list[Measured]) -> list[Pair]:
    """Every case once: the new run's in its order, then those that only the old one has.

    Machines and GPU indices go by name, unless each side has just one. Thread counts must be
    equal, unless both cases use their whole machine, or were given the same count: an upgrade
    can change how many of those a call uses.
    """
    by_machine = any(len({each.case.machine for each in side}) > 1 for side in (old, new))
    by_gpu = any(len({each.case.gpu for each in side} - {None}) > 1 for side in (old, new))
    ignored = ["threads"] + ["machine"] * (not by_machine) + ["gpu"] * (not by_gpu)

    def place(each: Measured) -> Case:
        return each.case.apart_from(*ignored)

    closest_first: list[Callable[[Measured], Hashable]] = [
        lambda each: (place(each), each.case.threads, each.row.hardware),
        lambda each: (place(each), each.case.threads),
        lambda each: (place(each), "all" if each.uses_every_cpu else each.case.threads),
        lambda each: (place(each), each.row.threads_given),
    ]
    partners: dict[int, int] = {}
    for key in closest_first:
        olds = _unique(old, key, taken=set(partners.values()))
        news = _unique(new, key, taken=set(partners))
        partners |= {index: olds[name] for name, index in news.items() if name in olds}
    taken = set(partners.values())
    return [
        *((old[partners[i]] if i in partners else None, each) for i, each in enumerate(new)),
        *((each, None) for i, each in enumerate(old) if i not in taken),
    ]


def _unique(
    cases: list[Measured], key: Callable[[Measured], Hashable], taken: set[int]
) -> dict[Hashable, int]:
    found = defaultdict(list)
    for index, each in enumerate(cases):
        if index not in taken:
            found[key(each)].append(index)
    return {name: indices[0] for name, indices in found.items() if len(indices) == 1}
