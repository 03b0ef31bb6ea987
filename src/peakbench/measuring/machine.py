"""Measures every series that one machine is due, one case at a time."""

from collections.abc import Mapping, Sequence
from typing import BinaryIO, TextIO

from peakbench.measuring.placement import Placement
from peakbench.measuring.progress import Progress
from peakbench.measuring.supervisor import Supervisor
from peakbench.model.registry import Registry
from peakbench.storage.receipts import Order, Receipt


def measure_machine(
    orders: Sequence[Order], conditions: Mapping[str, str], log: BinaryIO, terminal: TextIO
) -> list[Receipt]:
    """A receipt for each order. A case that has a record is not measured again.

    `conditions`, such as a shared allocation, change speed as environment variables do, so no
    record stands for one made under others.
    """
    receipts = []
    for order in orders:
        progress = Progress(order, order.label, terminal)
        placement = Placement(order.series, Registry(order.series.plugins))
        placement.environment["variables"] |= conditions
        receipts.append(Supervisor(order, placement, log, progress.add).run())
        progress.finish()
    return receipts
