"""A run's built-in cases, estimated on other cards."""

import json
import re
from pathlib import Path
from statistics import median

import pytest
from browser import PHONE, accessibility_faults, chromium, visit  # noqa: F401
from stored_runs import record, write_run
from workflow.project import Project

from peakbench.analysis.cases import case_rows
from peakbench.analysis.table import load_results
from peakbench.cli import main
from peakbench.estimating.cards import card, cards
from peakbench.estimating.case_work import operation_names, operations_of
from peakbench.estimating.cases import estimate_cases
from peakbench.model.precision import PRECISIONS
from peakbench.model.registry import Registry
from peakbench.model.size import parse_size
from peakbench.views.report import write_report

RECORDED = Path(__file__).parents[2] / "reports/recorded/default"


def product(n, time_s=None, precision="fp32", **more):
    """On a CPU of 200 GFLOPS, unless its time is given."""
    work = {"flops": 2 * n**3, "bytes": 3 * n * n * int(precision[2:]) // 8, "elements": n * n}
    return record(time_s or 2 * n**3 / 2e11, size=str(n), precision=precision, **work | more)


def estimated(analysed, records, name="h200"):
    return [own for (own,) in estimate_cases(analysed(records).rows, cards([name]))]


def test_a_card_wins_from_the_size_after_which_it_never_loses(analysed):
    (sizes,) = estimated(analysed, [product(n) for n in (16, 2000, 8000)])
    assert [each.verdict("resident") for each in sizes.estimates] == ["slower", "faster", "faster"]
    assert sizes.wins("resident") == f"from {sizes.estimates[1].case.size_text}"
    assert all(e.times["pageable"].low > e.times["resident"].low for e in sizes.estimates)


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        ({16: 1e-7, 32: 1e-7}, "nowhere"),
        ({16: 1.0, 32: 1e-7}, "at some sizes only"),
        ({16: 1.0, 32: 1.0}, "at every size"),
        ({16: 1.0, 32: 1.0, 200_000: 1e5}, "from 16 to 32"),
        ({200_000: 1e5}, "nowhere (too large)"),
    ],
)
def test_where_it_wins_claims_no_more_than_the_sizes_show(analysed, times, expected):
    (sizes,) = estimated(analysed, [product(*each) for each in times.items()])
    assert sizes.wins("resident") == expected


def test_only_a_sound_time_on_the_cpu_is_held_against_an_estimate(analysed):
    records = [product(500, status="skipped"), product(500, 1e-4, device="gpu")]
    (sizes,) = estimated(analysed, records)
    assert (sizes.wins("resident"), sizes.estimates[0].verdict("resident")) == ("", "")
    assert sizes.estimates[0].times


def test_a_consumer_cards_weak_fp64_shows(analysed):
    records = [product(4000, precision=each) for each in ("fp32", "fp64")]
    single, double = (
        s.estimates[0].times["resident"] for s in estimated(analysed, records, "4090")
    )
    assert double.time_s > 25 * single.time_s


def test_what_no_profile_covers_has_no_estimate(analysed):
    records = [product(64, **each) for each in ({"workload": "mine"}, {"cache": "cold"})]
    assert estimated(analysed, [*records, product(64, precision="fp16")]) == []


@pytest.mark.parametrize(
    ("name", "size", "stated"),
    [
        ("gemm", "30x40x50b7", {}),
        ("fft", "64x32b5", {}),
        ("ifft", "64", {}),
        ("rfft", "64x32", {"axes": (0,)}),
        ("irfft", "16x32x8", {}),
        ("heat", "64x32", {}),
    ],
)
def test_the_operations_do_the_workloads_own_work(analysed, name, size, stated):
    workload, parsed = Registry().workloads[name].with_parameters(**stated), parse_size(size)
    work = {"flops": workload.flops(parsed), "bytes": workload.bytes(parsed, PRECISIONS["fp32"])}
    case = {"workload": name, "size": size, "parameters": "axes=0" if stated else ""}
    (row,) = analysed([record(**case, **work, passes=workload.passes(parsed))]).rows
    ((operation, count),) = operations_of(row)
    assert count * operation.flops == pytest.approx(work["flops"])
    assert sum(each.bytes for each in operation.arrays) == work["bytes"]
    assert operation_names().keys() <= Registry().workloads.keys()


def test_the_estimates_for_an_h200_are_near_what_one_was_measured_to_take():
    rows, misses = case_rows(load_results([RECORDED])), []
    for (sizes,) in estimate_cases(rows, [card("h200")]):
        for each in sizes.estimates:
            case = (each.case.subject, each.case.precision, each.case.size, "gpu")
            alike = [r for r in rows if (r.subject, r.precision, r.size, r.device) == case]
            measured_s = min(row.time_s for row in alike)
            if each.cpu:
                wrong = "slower" if measured_s < each.cpu.time_s else "faster"
                assert each.verdict("resident") != wrong, case
            # This run's FFTs reuse a plan, and so are not the plain calls that are estimated.
            if "fft" not in each.case.workload:
                ratio = each.times["resident"].time_s / measured_s
                misses.append(max(ratio, 1 / ratio))
    assert len(misses) > 20
    assert median(misses) < 1.35


def test_a_stored_folder_is_estimated_apart_from_all_that_was_measured(folder, capsys):
    run = str(write_run(folder / "run", [product(n) for n in (16, 2000)]))
    main(["report", run, "-o", "plain"])
    main(["report", run, "-o", "page", "--estimate", "H200,RTX 4090"])
    assert re.search(r"Estimated, not measured.*\n.*H200 +from 2000", capsys.readouterr().out)
    assert "add estimate=h200,a100" in Path("plain/index.html").read_text()
    assert Path("page/findings.json").read_text() == Path("plain/findings.json").read_text()
    plain, page = (
        json.loads(re.search('id="data".*?>(.*?)</script>', each.read_text())[1])
        for each in sorted(folder.glob("*/index.html"), reverse=True)
    )
    assert all(page[part] == plain[part] for part in ("csv", "columns", "choices"))

    with pytest.raises(SystemExit, match="2"):
        main(["report", run, "-o", "never", "--estimate", "h2000"])
    assert "h200" in capsys.readouterr().err.partition("nearest")[2]
    assert not Path("never").exists()


def test_the_page_follows_the_choice_and_marks_every_estimate(visit, tmp_path):  # noqa: F811
    records = [product(n, precision=p) for n in (16, 2000) for p in ("fp32", "fp64")]
    run = write_run(tmp_path / "run", [*records, product(16, precision="fp16")])
    write_report([run], tmp_path, estimate=["h200", "a100"])
    seen = visit(tmp_path / "index.html", viewport=PHONE)
    seen.page.select_option("#choose-precision", "fp64")
    seen.page.wait_for_selector("#estimate-gemm[data-drawn]")
    shown = seen.page.inner_text("#estimates")
    assert ("fp64: estimated, not measured" in shown, "fp32:" in shown) == (True, False)
    legend = " ".join(seen.page.locator("#estimate-gemm svg text").all_text_contents())
    assert legend.count("estimated") == 4
    assert accessibility_faults(seen.page) == seen.errors == []
    seen.page.select_option("#choose-precision", "fp16")
    assert "There is no estimate for this" in seen.page.inner_text("#estimates")


def test_the_setting_is_checked_first_measures_nothing_again_and_is_not_stored(tmp_path):
    project, words = Project(tmp_path), ("workloads=gemm", "libraries=numpy,cupy", "sizes=8")
    assert "nearest names are h200" in project.run(*words, "estimate=h2000", status=2)
    assert not (project.folder / "results").exists()
    assert "add estimate=h200,a100" in project.run(*words)
    stored = {path: path.read_bytes() for path in project.folder.glob("results/default/*.*")}
    said = project.run(*words, "estimate=4090")
    assert "Nothing needed measuring" in said
    assert re.search(r"Estimated, not measured.*\n.*RTX 4090 +nowhere", said)
    assert {path: path.read_bytes() for path in stored} == stored
