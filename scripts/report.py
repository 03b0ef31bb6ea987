"""usage: report.py RUN_JSON PAGE"""

import sys
from pathlib import Path

from peakbench.comparing.cluster_notes import cluster_notes
from peakbench.errors import exit_on_user_error
from peakbench.reporting.report import write_report

with exit_on_user_error():
    write_report([Path(sys.argv[1]).parent], Path(sys.argv[2]).parent, cluster_notes)
