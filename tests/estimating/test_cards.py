from dataclasses import replace
from pathlib import Path

import pytest
from stored_runs import GPU, record, write_run

from peakbench.builtin.workloads.operation import ANSWERING, REPEATED, REPEATS
from peakbench.errors import UserError
from peakbench.estimating.cards import PROFILES, card, cards, profile_in
from peakbench.estimating.profile import TRANSFORMS, Curve, ProfilePoint
from peakbench.estimating.sheets import SHEETS
from peakbench.estimating.step import CardStep, one_pass
from peakbench.hardware.rated import tflops_of

SHIPPED = sorted(path.stem for path in PROFILES.glob("*.json"))


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("RTX 4090", "rtx4090"),
        ("4090", "rtx4090"),
        ("NVIDIA GeForce RTX 5090", "rtx5090"),
        ("NVIDIA-A100", "a100"),
        ("NVIDIA A100-SXM4-40GB", "a100-40gb"),
        ("Tesla V100-PCIE-16GB", "v100-16gb"),
        ("NVIDIA H100 80GB HBM3", "h100"),
        ("h100_pcie", "h100-pcie"),
        ("L4", "l4"),
        ("l40S", "l40s"),
        ("a10", "a10"),
    ],
)
def test_names_are_taken_as_people_type_them(typed, name):
    assert card(typed).sheet.name == name


@pytest.mark.parametrize(
    ("typed", "nearest"), [("RTX 3090 Ti", "rtx3090"), ("l40", "l40s"), ("H100 NVL", "h100")]
)
def test_another_card_is_refused_with_the_nearest_names(typed, nearest):
    with pytest.raises(UserError, match=f"nearest names are {nearest}"):
        card(typed)


def test_each_listed_name_gives_its_own_card_once():
    names = [sheet.name for sheet in SHEETS]
    found = cards([*names, "H100"])
    assert [each.sheet.name for each in found] == names
    assert sorted(each.sheet.name for each in found if each.source == "measured") == SHIPPED


@pytest.mark.parametrize(
    ("name", "fp32", "fp64"), [("a100", 19.5, 9.75), ("rtx4090", 82.6, 1.29), ("l40s", 91.6, 1.43)]
)
def test_a_sheet_gives_the_published_peaks(name, fp32, fp64):
    sheet = card(name).sheet
    peaks = tflops_of(sheet.capability, sheet.multiprocessors, sheet.clock_mhz)["vector"]
    assert peaks == pytest.approx({"fp32": fp32, "fp64": fp64}, rel=0.01)


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_profile_has_every_call_of_the_study(name):
    assert card(name).profile.curves.keys() == {*ANSWERING, *REPEATED, *TRANSFORMS, "gemm"}


def test_a_curve_meets_its_points_and_goes_on_at_the_last_rate():
    points = [(8, 2e-6), (100, 20e-6), (1000, 502e-6)]
    curve = Curve([ProfilePoint("add", False, (n, n), 1e-5, seconds) for n, seconds in points])
    for n, seconds in [*points, (10_000, 0.05)]:
        assert curve.at((n, n), False) == pytest.approx((1e-5, seconds), rel=0.01)
    assert curve.at((10_000, 10_000), True)[1] == pytest.approx(0.025, rel=0.01)


def test_a_scaled_card_is_held_to_its_own_memory_and_units():
    assert card("t4").cost(one_pass(3.2e9))[1::2] == (pytest.approx(0.011, rel=0.05), "memory")
    product = CardStep(
        "gemm", ("gemm",), (8192, 8192, 8192, 1), bytes=24 * 8192**2, flops=2 * 8192**3
    )
    double, single = (card("rtx4090").cost(replace(product, is_single=s)) for s in (False, True))
    assert (double.device_s, double.bound) == (
        pytest.approx(2 * 8192**3 / 1.29e12, rel=0.2),
        "fp64",
    )
    assert single.device_s < double.device_s / 30


def measured(call, time_s, device_s, **others):
    stated = {"parameters": f"call={call}" if call != "scalar" else "", "size": "8x8"}
    place = {"device": "gpu", "workload": "operation", "variant": "call", "precision": "fp64"}
    work = {"flops": None, "bytes": 1024, "family": f"{REPEATS} times" if call in REPEATED else ""}
    times = {"device_s": device_s, "enqueue_s": device_s and time_s}
    return record(time_s, **place | stated | work | times | others)


def test_a_folder_gives_the_time_of_one_call(tmp_path):
    rows = [
        measured("scalar", 10e-6, 1e-6),
        measured("view", 10e-6 + REPEATS * 2e-6, 1e-6),
        measured("mask", 50e-6, None),
        measured("add", 1e-6, 1e-6, status="wrong"),
    ]
    profile = profile_in(write_run(tmp_path, rows))
    found = {call: (each.least_host_s, each.waits) for call, each in profile.curves.items()}
    view = pytest.approx(2e-6)
    assert found == {"scalar": (10e-6, False), "view": (view, False), "mask": (50e-6, True)}
    assert (profile.sheet.title, profile.sheet.gbps) == ("Test GPU", 3000)


def test_a_folder_that_is_no_whole_profile_is_refused(tmp_path):
    other = {"environment": {"gpu": GPU | {"name": "Other GPU"}}, "machine": "other"}
    one = measured("scalar", 1e-5, 1e-6)
    for name, rows, message in (
        ("default", [record(device="gpu")], "holds no card's profile"),
        ("begun", [one], "lacks cases of add"),
        ("mixed", [one, measured("scalar", 1e-5, 1e-6, **other)], "Other GPU and Test GPU"),
    ):
        with pytest.raises(UserError, match=message):
            card(str(write_run(tmp_path / name, rows)))
    with pytest.raises(UserError, match="not a result folder"):
        card(tmp_path)


def test_the_shipped_profile_is_that_of_the_recorded_study():
    recorded = card(Path(__file__).parents[2] / "reports/recorded/card")
    assert (recorded.sheet.title, recorded.source) == ("NVIDIA H100 80GB HBM3", "measured")
    for call, curve in card("h100").profile.curves.items():
        assert recorded.profile.curves[call].least_host_s == pytest.approx(
            curve.least_host_s, rel=1e-3
        )
