"""A job's order and its receipt: the two small files between the workflow and a supervisor."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from peakbench.model.series import Series
from peakbench.storage.files import write_whole


@dataclass(frozen=True)
class Order:
    series: Series
    retry: bool
    position: str
    """Its place in the run, such as `3/20`."""
    label: str = ""
    """Starts its progress lines."""
    force: bool = False
    """Whether to measure again the cases that have a record."""


@dataclass(frozen=True)
class Receipt:
    keys: list[str]
    measured: int = 0
    notices: list[str] = field(default_factory=list)


def results_folder(run: str) -> Path:
    return Path("results", run)


def write_order(receipt: Path, order: Order) -> None:
    write_whole(receipt.with_suffix(".order"), json.dumps(asdict(order)))


def read_order(receipt: Path) -> Order:
    data = json.loads(receipt.with_suffix(".order").read_bytes())
    return Order(**data | {"series": Series.from_dict(data["series"])})


def write_receipt(path: Path, receipt: Receipt) -> None:
    write_whole(path, json.dumps(asdict(receipt)))


def read_receipt(path: Path) -> Receipt | None:
    try:
        return Receipt(**json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return None
