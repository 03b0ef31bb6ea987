"""Thins Snakemake's account on the terminal, for `--logger peakbench`.

The jobs print their own progress and errors, and the whole account stays in .snakemake/log.
"""

import logging
import re
import sys

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

_SAID_BETTER = re.compile(
    r"RuleException:\s+CalledProcessError|Exiting because a job execution failed"
    r"|WorkflowError:\s+At least one job did not complete|Cannot restore|Restored previous"
    # The Slurm plugin's thoughts on defaults that the workflow has settled.
    r"|No SLURM account given|No account was given|Unable to guess SLURM account|MinJobAge"
    r"|Failed to retrieve jobstep reason"
)


class LogHandler(LogHandlerBase):
    writes_to_stream = True
    writes_to_file = has_filter = has_formatter = needs_rulegraph = False

    def __post_init__(self) -> None:
        # On a full disk, each line that the log file refuses would bring a traceback.
        logging.raiseExceptions = False
        self._running = False

    def emit(self, record: logging.LogRecord) -> None:
        if text := self._text(record):
            print(text, file=sys.stdout if self.common_settings.stdout else sys.stderr, flush=True)

    def _text(self, record: logging.LogRecord) -> str:
        settings, details, text = self.common_settings, vars(record), record.getMessage()
        self._running |= details.get("event") == LogEvent.WORKFLOW_STARTED
        if details.get("event") == LogEvent.JOB_ERROR and details["rule_msg"]:
            from peakbench.workflow.failures import explain_failure

            return explain_failure(details["rule_msg"], details["log"])
        if settings.dryrun or settings.verbose or settings.printshellcmds:
            shown = not text.startswith("Would remove temporary")
        elif record.levelno < logging.WARNING:
            # The first is its answer to SIGTERM. Before a run, it answers flags such as --list.
            shown = text.startswith("Will exit after finishing") or not (
                self._running or text.startswith("Assuming unrestricted")
            )
        else:
            shown = details.get("event") != LogEvent.JOB_ERROR and not _SAID_BETTER.match(text)
        return self.format(record) if shown else ""
