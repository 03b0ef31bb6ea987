"""What the worker for remedies is asked, and what it answers."""

from dataclasses import dataclass

from peakbench.model.result import Status
from peakbench.remedies.edits import Edit
from peakbench.timing.verdict import Judgement
from peakbench.workers.messages import Message, Request


@dataclass(frozen=True)
class Tried(Message):
    status: Status
    reason: str = ""
    error: float | None = None
    judgement: Judgement | None = None
    edit: Edit | None = None
    run_s: float = 0
    """What one run of the original takes, with no probes in it."""
    setup_s: float = 0
    loading_s: float = 0
    """What loading its libraries takes, which all remedies share."""


@dataclass(frozen=True)
class Try(Request[Tried]):
    """Make a rewrite of a pickled site, and race it."""

    remedy: str
    site_file: str
    run_s: float
