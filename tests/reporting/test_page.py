"""The page in real Chromium."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import altair as alt
import pytest
from browser import PHONE, chromium, visit  # noqa: F401
from stored_runs import record, write_run

from peakbench.reporting.bundle import chart_scripts
from peakbench.reporting.page import render_page
from peakbench.reporting.report import write_report
from peakbench.reporting.table import load_results
from peakbench.storage.records import write_record_file
from peakbench.storage.selection import Selection, write_selection

ROOT = Path(__file__).parents[2]
RECORDED = sorted(path.parent for path in ROOT.glob("reports/recorded/*/run.json"))
HOSTILE = "</script><b>x<!--'\"{{7*7}}"
# Each figure's plots, as the number of data marks that lie inside each one's frame.
MARKS = """() => [...document.querySelectorAll("figure:not([hidden]) .plot")].map((plot) => {
  const frame = plot.getBoundingClientRect();
  const marks = [...plot.querySelectorAll(".role-mark:is(.mark-symbol, .mark-rect) path")];
  const inside = marks.map((mark) => mark.getBoundingClientRect()).filter((box) =>
    box.width > 0 && box.left >= frame.left && box.right <= frame.right + 1 &&
    box.top >= frame.top && box.bottom <= frame.bottom);
  return [plot.closest("figure").id, inside.length, marks.length];
})"""


@pytest.fixture
def opened(visit, tmp_path):  # noqa: F811
    def open_report(source, **options):
        folder = source if isinstance(source, Path) else write_run(tmp_path / "trial", source)
        write_report([folder], tmp_path / "out")
        seen = visit(tmp_path / "out/index.html", **options)
        if options.get("java_script_enabled", True):
            settle(seen.page)
        return seen

    return open_report


def settle(page):
    page.wait_for_selector("body[aria-busy=false]", state="attached", timeout=120_000)


def assert_sound(seen):
    plots = seen.page.evaluate(MARKS)
    assert plots
    assert [plot for plot in plots if not 0 < plot[1] == plot[2]] == []
    assert seen.errors == []
    assert [url for url in seen.requests if not url.startswith("file:")] == []
    assert seen.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    dead = "links => links.filter(a => !document.getElementById(a.hash.slice(1))).map(a => a.hash)"
    assert seen.page.eval_on_selector_all("a[href^='#']", dead) == []


def matrix():
    return [
        record(
            n * (1e-6 if device == "gpu" else n * 1e-7) * (1 + (machine == "far")),
            machine=machine,
            device=device,
            precision=precision,
            size=str(n),
            elements=n * n,
            flops=2 * n**3,
        )
        for machine in ("near", "far")
        for device in ("cpu", "gpu")
        for precision in ("fp32", "fp64")
        for n in (4, 30, 200)
    ]


def column(page, heading):
    headings = page.locator("#table th").all_inner_texts()
    return page.locator(f"#table td:nth-child({headings.index(heading) + 1})").all_inner_texts()


@pytest.mark.parametrize("folder", RECORDED, ids=lambda folder: folder.name)
def test_a_recorded_run_draws_every_chart_on_a_phone(opened, folder, tmp_path):
    assert_sound(opened(folder, viewport=PHONE, color_scheme="dark"))
    assert (tmp_path / "out/index.html").stat().st_size <= 3_000_000


def test_a_live_cpu_run_draws_every_chart(visit, tmp_path):  # noqa: F811
    settings = "gpu=none workloads=gemm libraries=numpy sizes=8,64 precisions=fp32 budget=0.01"
    subprocess.run(
        [sys.executable, "-m", "peakbench", "run", *settings.split()],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        check=True,
        capture_output=True,
    )
    seen = visit(tmp_path / "reports/default/index.html")
    settle(seen.page)
    assert_sound(seen)
    assert "numpy preallocated" in seen.page.inner_text(".answers")
    assert seen.page.locator("#rate-gemm, #roofline").count() == 2
    assert "GPU" not in seen.page.inner_text("main")


def test_one_case_shows_no_empty_chart(opened):
    seen = opened([record()])
    assert_sound(seen)
    assert [plot[0] for plot in seen.page.evaluate(MARKS)] == [
        "ways-gemm",
        "parts-gemm",
        "samples",
        "samples",
    ]


def test_a_run_with_no_figure_lists_its_cases(opened):
    seen = opened([record(status="wrong", reason="off by one")])
    assert "off by one" in seen.page.inner_text("#unmeasured")
    assert column(seen.page, "Status") == ["wrong"]
    assert (seen.page.locator("figure").count(), seen.errors) == (0, [])


def test_filters_reach_the_answers_the_charts_and_the_table(opened):
    seen = opened(matrix())
    page, points = seen.page, seen.page.locator("#rate-gemm .mark-symbol path")
    assert (points.count(), page.locator(".answers tbody tr:visible").count()) == (6, 4)
    assert page.is_visible("#machines svg")
    for name, value in (("place", "far"), ("precision", "fp64"), ("library", "cupy")):
        page.select_option(f"#filter-{name}", value)
    settle(page)
    assert [point.get_attribute("fill") for point in points.all()] == ["#D55E00"] * 3
    assert page.inner_text("#rate-gemm .only") == "far · fp64 · square"
    assert page.locator(".findings[open]:visible summary").all_inner_texts() == [
        "far, gemm in fp64"
    ]
    assert page.locator(".answers tbody tr:visible").count() == 1
    assert column(page, "Time") == ["8.00 µs", "60.0 µs", "400 µs"]
    assert_sound(seen)


def test_links_clicks_and_tooltips_lead_to_their_case(opened):
    page = opened(matrix()).page
    block = page.locator(".findings[data-place=far][data-precision=fp64]")
    block.locator("summary").click()
    block.locator("a[href='#speedup-gemm']").click()
    assert page.inner_text("#speedup-gemm option:checked") == "far · fp64 · square"
    settle(page)
    point = page.locator("#speedup-gemm .mark-symbol path").last
    point.hover()
    assert "20.0× numpy preallocated" in page.inner_text("#vg-tooltip-element")
    assert "400 µs" in page.inner_text("#vg-tooltip-element")
    point.click()
    assert page.inner_text("#samples option:checked").startswith("far · gemm · 200 · fp64 · cupy")


def test_the_table_sorts_by_value_and_searches(opened):
    cases = [record(time, variant=f"v{n}") for n, time in enumerate((2e-3, 9e-6, 1.0))]
    page = opened([record(status="timeout"), *cases]).page
    page.click("#table th:has-text('Time') button")
    assert column(page, "Time") == ["9.00 µs", "2.00 ms", "1.00 s", ""]
    page.click("#table th:has-text('Time') button")
    assert column(page, "Time") == ["1.00 s", "2.00 ms", "9.00 µs", ""]
    page.fill("#search", "gemm V1")
    page.click("#table td")
    assert column(page, "Variant") == ["v1"]
    assert "v1" in page.inner_text("#samples option:checked")


def test_a_caveat_leads_to_its_cases(opened):
    flags = ([], ["drift"], ["two_peaks"])
    page = opened([record(variant=f"v{n}", flags=each) for n, each in enumerate(flags)]).page
    page.click(".caveats a")
    assert column(page, "Variant") == ["v1", "v2"]


def test_names_stay_text_and_cells_stay_values(opened, tmp_path):
    names = dict.fromkeys(("machine", "workload", "note", "family"), HOSTILE)
    cases = [
        record(time, size=f"{n}{HOSTILE}", elements=n, **names | way)
        for n in (1, 2)
        for time, way in (
            (1.0, {"variant": HOSTILE, "library": HOSTILE}),
            (2.0, {"variant": "=1+1", "library": "__proto__", "ordinary": True}),
        )
    ]
    cases.append(record(status="error", reason=HOSTILE))
    # Written here, since `write_run` would put these names in its files' paths.
    for number, case in enumerate(cases):
        write_record_file(tmp_path / f"run/records/any/{number}.json.gz", [case])
    keys = [case.result.key for case in cases]
    selection = Selection(HOSTILE, keys, HOSTILE, given={"run": HOSTILE}, notices=[HOSTILE])
    write_selection(tmp_path / "run", selection)
    seen = opened(tmp_path / "run")
    page = seen.page
    assert_sound(seen)
    assert page.inner_text("h1") == HOSTILE
    page.locator("[id^=rate] .mark-symbol path").first.hover()
    assert HOSTILE in page.inner_text("#vg-tooltip-element")
    assert [text for text in page.locator("b").all_inner_texts() if text.startswith("x")] == []
    with page.expect_download() as download:
        page.click("#download")
    with open(download.value.path(), encoding="utf-8") as file:
        variants = [row["variant"] for row in csv.DictReader(file)]
    assert variants == [HOSTILE, "'=1+1", HOSTILE, "'=1+1", "preallocated"]


def test_the_findings_read_without_scripts(opened):
    page = opened(matrix(), java_script_enabled=False).page
    assert "the GPU takes a lasting lead between 4 and 30" in page.inner_text("main")
    assert page.locator("figure:visible, select:visible").count() == 0


def test_dark_mode_is_for_the_screen_and_print_has_every_finding(opened):
    page = opened(matrix(), color_scheme="dark").page
    ink = "getComputedStyle(document.querySelector('.plot text')).fill"
    assert page.evaluate(ink) == "rgb(228, 232, 237)"
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate(ink) == "rgb(27, 32, 39)"
    assert page.locator(".findings dl:visible").count() == 4


def test_a_page_can_share_the_chart_library(visit, tmp_path):  # noqa: F811
    results = load_results([write_run(tmp_path / "run", [record()])])
    (tmp_path / "charts.js").write_text(chart_scripts(), encoding="utf-8")
    (tmp_path / "index.html").write_text(render_page(results, "charts.js"), encoding="utf-8")
    seen = visit(tmp_path / "index.html")
    settle(seen.page)
    assert_sound(seen)
    assert (tmp_path / "index.html").stat().st_size < 100_000


def test_the_specifications_are_valid_vega_lite(tmp_path):
    page = render_page(load_results([write_run(tmp_path / "run", matrix())]), "charts.js")
    data = json.loads(page.partition('type="application/json">')[2].partition("</script>")[0])
    assert len(data["specs"]) > 5
    for spec in data["specs"] + data["sampleSpecs"]:
        (alt.LayerChart if "layer" in spec else alt.Chart).validate(spec)
