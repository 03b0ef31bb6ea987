"""usage: table.py DRAFT CSV"""

import sys
from pathlib import Path

from peakbench.errors import exit_on_user_error
from peakbench.workflow.tabulation import tabulate

with exit_on_user_error():
    tabulate(Path(sys.argv[1]), Path(sys.argv[2]))
