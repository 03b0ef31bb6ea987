"""usage: report.py [CARD ...] RUN_JSON PAGE DIGEST"""

import sys
from pathlib import Path

from peakbench.errors import exit_on_user_error
from peakbench.storage.files import write_whole
from peakbench.views.report import write_report
from peakbench.workflow.output_digest import outputs_digest

with exit_on_user_error():
    selection, page, digest = map(Path, sys.argv[-3:])
    write_report([selection.parent], page.parent, estimate=sys.argv[1:-3])
    write_whole(digest, outputs_digest(selection.parent, page.parent))
