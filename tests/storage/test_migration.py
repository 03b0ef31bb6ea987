import pytest

from peakbench.storage.migration import migrated


@pytest.mark.parametrize(
    ("workload", "variant", "declared"),
    [
        ("launch", "a-loop-256", {"computes": "a-loop", "block_threads": 256}),
        ("launch", "b-closed-form-each", {"computes": "b-closed-form"}),
        ("launch", "c-unused-loop", {"computes": "c-unused-loop"}),
        ("transfer", "upload-pinned", {"computes": "upload"}),
        ("convolve", "kept-spectrum", {"constant": [1]}),
        ("convolve", "overlap-save", {"constant": [1]}),
        ("convolve", "fused-tiles", {"constant": [1]}),
        ("convolve", "direct", {}),
        ("gemm", "a-loop-256", {}),
    ],
)
def test_format_1_gets_what_its_names_said(workload, variant, declared):
    result = migrated({"case": {"workload": workload, "variant": variant}, "work": {}})
    assert {name: value for name, value in result["work"].items() if value} == declared
    assert result["case"]["parameters"] == ""


def test_what_a_variant_declared_stays():
    case = {"workload": "convolve", "variant": "kept-spectrum"}
    assert migrated({"case": case, "work": {"constant": []}})["work"]["constant"] == []
