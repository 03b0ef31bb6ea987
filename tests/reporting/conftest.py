import pytest
from stored_runs import write_run

from peakbench.reporting.analysis import analyse
from peakbench.reporting.table import load_results


@pytest.fixture
def analysed(tmp_path):
    def of(records, **selection):
        return analyse(load_results([write_run(tmp_path / "trial", records, **selection)]))

    return of


@pytest.fixture
def found(analysed):
    """The findings of one kind."""
    return lambda kind, records: [each for each in analysed(records).findings if each.kind == kind]
