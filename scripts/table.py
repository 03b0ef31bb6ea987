"""usage: table.py PLAN CSV FAULTS"""

import sys
from pathlib import Path

from peakbench.errors import exit_on_user_error
from peakbench.workflow.tabulation import tabulate

with exit_on_user_error():
    tabulate(*map(Path, sys.argv[1:]))
