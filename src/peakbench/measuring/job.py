"""One job of the workflow: carry out an order, show progress, leave a receipt."""

import argparse
import os
import signal
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from threading import Event, Thread

from peakbench.hardware.cpu import allowed_cpus
from peakbench.hardware.environment import node_name
from peakbench.measuring.machine import measure_machine
from peakbench.moved import moved_names
from peakbench.storage.files import hold_lock
from peakbench.storage.receipts import read_order, write_receipt

__getattr__ = moved_names(__name__)


def run_job(words: list[str]) -> None:
    # As an exception, so that the worker and its children are ended on the way out.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    given = _parser().parse_args(words)
    order = read_order(given.receipt)
    terminal = given.progress.open("a", encoding="utf-8") if given.progress else sys.stdout
    # The second is for clusters that give each job a temporary folder of its own.
    for folder in (tempfile.gettempdir(), ".peakbench"):
        lock = Path(folder, f"peakbench-{node_name()}.lock")
        hold_lock(lock, "Another peakbench is measuring on this machine; waiting.", terminal)
    if given.cpus:
        # Not every Slurm confines a job to the CPUs that it asked for.
        os.sched_setaffinity(0, allowed_cpus()[: given.cpus])
        _shield_workers()
    conditions = {"allocation": "shared" if given.shared else None, "setup": given.setup}
    known = {name: text for name, text in conditions.items() if text}
    with given.log.open("ab") as output:
        (receipt,) = measure_machine([replace(order, label=given.label)], known, output, terminal)
    write_receipt(given.receipt, receipt)


def _shield_workers() -> None:
    """Slurm ends a job by signalling all its processes. A worker that died a moment before its
    supervisor would be recorded as a failed case, so workers inherit the signal blocked."""
    # This thread keeps it unblocked, which lets the handler run.
    Thread(target=Event().wait, daemon=True).start()
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("receipt", type=Path, help="to be written; the order lies beside it")
    parser.add_argument("log", type=Path, help="takes what the libraries print")
    parser.add_argument("--label", required=True, help="starts each progress line")
    parser.add_argument("--progress", type=Path, help="takes those lines, in a cluster job")
    parser.add_argument("--cpus", type=int, help="the CPUs of its allocation")
    parser.add_argument("--shared", action="store_true", help="its allocation is not exclusive")
    parser.add_argument("--setup", help="a digest of its machine's set-up commands")
    return parser
