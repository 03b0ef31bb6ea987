"""Every call of the card study gives its workload's answer."""

import pytest
from built_ins import REGISTRY, opened

from peakbench.builtin.workloads.operation import ANSWERING, REPEATED
from peakbench.calls.variant_call import VariantCall
from peakbench.checking.workload_reference import WorkloadReference
from peakbench.model.precision import PRECISIONS
from peakbench.model.problem import Problem
from peakbench.model.size import parse_size
from peakbench.settings.loading import workflow_folder
from peakbench.settings.sources import read_config


@pytest.mark.parametrize("library", ["numpy", pytest.param("cupy", marks=pytest.mark.gpu)])
def test_each_call_has_the_declared_shape_and_the_right_values(library):
    variant = REGISTRY.variant("operation", library, "call")
    for name in (*ANSWERING, *REPEATED):
        workload = REGISTRY.workloads["operation"].with_parameters(call=name)
        size = parse_size("24x24" if workload.answering.cubes else "16x24")
        call = VariantCall(Problem(workload, size, PRECISIONS["fp64"]), opened(library), variant)
        assert WorkloadReference(call).check(call.start()).fault == "", name


def test_the_study_times_the_launch_of_each():
    tiny = read_config(workflow_folder() / "config/studies/card.yaml")["parts"][0]
    assert sorted(tiny["call"]) == sorted([*ANSWERING, *REPEATED])
