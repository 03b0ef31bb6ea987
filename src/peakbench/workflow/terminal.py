"""Thins Snakemake's terminal log. The jobs print their own progress and their own errors, and
the whole account stays in .snakemake/log."""

import logging
import re

_JOB_FAILURES = ("job_error", "group_error")
_SAID_BETTER = re.compile(
    r"RuleException:\s+CalledProcessError|Exiting because a job execution failed"
    r"|WorkflowError:\s+At least one job did not complete"
    # The Slurm plugin's thoughts on defaults that the workflow has settled.
    r"|No SLURM account given|No account was given|Unable to guess SLURM account|MinJobAge"
)


def quieten() -> None:
    # On a full disk, each line that the log file refuses would bring a traceback.
    logging.raiseExceptions = False
    for handler in logging.getLogger("snakemake.logging").handlers:
        if not isinstance(handler, logging.FileHandler):
            handler.addFilter(_worth_showing)


def _worth_showing(record: logging.LogRecord) -> bool:
    text = str(record.msg)
    if record.levelno < logging.WARNING:
        return text.startswith("Will exit after finishing")  # Its answer to SIGTERM.
    return getattr(record, "event", None) not in _JOB_FAILURES and not _SAID_BETTER.match(text)
