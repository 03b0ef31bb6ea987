from dataclasses import replace
from pathlib import Path

import pytest

from peakbench.measuring.placement import Placement
from peakbench.measuring.supervisor import Supervisor
from peakbench.model.registry import Registry
from peakbench.model.series import Method, Series, Step
from peakbench.storage.receipts import Order


@pytest.fixture
def supervise(folder, request):
    """Runs a series in real workers, with the test module's PLUGIN."""
    Path("faults.py").write_text(request.module.PLUGIN)

    def run(*steps, library="numpy", workload="copy", retry=False, **changes):
        method = Method(budget=0.001, timeout=changes.pop("timeout", 60))
        steps = tuple(Step(s, "fp32", "100") if isinstance(s, str) else s for s in steps)
        gpu = 0 if library == "cupy" else None
        series = Series("r", "m", workload, library, gpu, None, 1, steps, method, ("faults.py",))
        series, results = replace(series, **changes), []
        placement = Placement(series, Registry(series.plugins))
        with Path("log").open("ab") as log:
            run.receipt = Supervisor(Order(series, retry, ""), placement, log, results.append).run()
        return results

    return run
