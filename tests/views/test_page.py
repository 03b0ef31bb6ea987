"""The page in real Chromium."""

import csv
import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import altair as alt
import numpy as np
import pytest
from browser import PHONE, accessibility_faults, chromium, visit  # noqa: F401
from stored_runs import record, write_run

from peakbench.analysis.table import load_results
from peakbench.model.evidence import Activity, Evidence
from peakbench.storage.records import write_record_file
from peakbench.storage.selection import Selection, write_selection
from peakbench.views.bundle import chart_scripts
from peakbench.views.page import render_page
from peakbench.views.report import write_report

ROOT = Path(__file__).parents[2]
RECORDED = sorted(path.parent for path in ROOT.glob("reports/recorded/*/run.json"))
HOSTILE = "</script><b>x<!--'\"{{7*7}}"
# Each figure's plots, as the number of data marks that lie inside each one's frame.
MARKS = """() => [...document.querySelectorAll("figure:not([hidden]) .plot")].map((plot) => {
  const frame = plot.getBoundingClientRect();
  const marks = [...plot.querySelectorAll(
    ".role-mark:is(.mark-symbol, .mark-rect):not(.key_marks) path")];
  const inside = marks.map((mark) => mark.getBoundingClientRect()).filter((box) =>
    box.width > 0 && box.left >= frame.left && box.right <= frame.right + 1 &&
    box.top >= frame.top && box.bottom <= frame.bottom);
  return [plot.closest("figure").id, inside.length, marks.length];
})"""

DEAD_LINKS = """links => links.map(a => a.hash.slice(1).split("&").at(-1))
  .filter(part => !part.includes("=") && !document.getElementById(part))"""
POINTS = ".mark-symbol:not(.key_marks) path"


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
    page.evaluate("new Promise(done => setTimeout(done, 30))")  # For a toggle or a new address.
    page.wait_for_selector("body[aria-busy=false]", state="attached", timeout=120_000)


def unfold(page, selector="details"):
    page.eval_on_selector_all(selector, "all => all.forEach(each => each.open = true)")
    settle(page)


def choose(page, **values):
    for name, value in values.items():
        page.select_option(f"#choose-{name}", value)
    settle(page)


def chosen(page):
    return [page.input_value(f"#choose-{name}") for name in ("workload", "size", "precision")]


def downloaded(page, selector):
    with page.expect_download() as download:
        page.locator(selector).first.click()
    return Path(download.value.path()).read_text(encoding="utf-8")


def assert_sound(seen):
    unfold(seen.page)
    plots = seen.page.evaluate(MARKS)
    assert plots
    assert [plot for plot in plots if not 0 < plot[1] == plot[2]] == []
    assert seen.errors == []
    assert [url for url in seen.requests if not url.startswith("file:")] == []
    assert seen.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    labels = seen.page.locator("figure:not([hidden]) svg text").all_text_contents()
    assert [label for label in labels if label.endswith("…")] == []
    assert seen.page.eval_on_selector_all("a[href^='#']", DEAD_LINKS) == []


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


@pytest.fixture(scope="module")
def default(tmp_path_factory):
    """The recorded default run's page."""
    write_report([ROOT / "reports/recorded/default"], out := tmp_path_factory.mktemp("default"))
    return out / "index.html"


@pytest.mark.parametrize("folder", RECORDED, ids=lambda folder: folder.name)
def test_a_recorded_run_draws_its_charts_on_a_phone(opened, folder, tmp_path):
    seen = opened(folder, viewport=PHONE, color_scheme="dark")
    assert len(seen.page.inner_text("main").split()) < 1500
    assert_sound(seen)
    assert (tmp_path / "out/index.html").stat().st_size <= 3_000_000
    if folder.name == "stencil":  # Its question is about array syntax.
        assert "CuPy with array slices" in seen.page.text_content(".lead-chart figure:visible")


def test_a_gpu_case_without_a_cause_points_to_the_counters(opened):
    page = opened(ROOT / "reports/recorded/heat").page
    assert "With profile=true" in page.inner_text("main")


def test_by_keyboard_from_the_first_screen_to_a_shared_address(visit, default):  # noqa: F811
    page = visit(default, permissions=["clipboard-read", "clipboard-write"]).page
    settle(page)
    for part in ("#said h2", "#best", ".lead-chart figure:visible svg"):
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] <= 800
    page.focus("#choose-workload")
    page.keyboard.type("Lap")
    for key in ("Tab", "Tab", "ArrowDown"):
        page.keyboard.press(key)
    workload, size, precision = chosen(page)
    assert (workload, precision) == ("laplace", "fp64")
    assert page.url.endswith(f"#workload=laplace&size={size}&precision=fp64")
    verdict = page.inner_text("#said")
    page.reload()
    assert page.inner_text("#said") == verdict
    page.locator("#alternatives .block button", has_text="Copy").nth(1).press("Enter")
    page.wait_for_selector("text=Copied")
    assert page.evaluate("navigator.clipboard.readText()").endswith("answer = run()\n")
    assert "cp.RawKernel" in page.evaluate("navigator.clipboard.readText()")
    unfold(page)
    assert accessibility_faults(page) == []
    page.go_back()
    settle(page)
    assert chosen(page)[::2] == ["laplace", "fp32"]


def test_by_touch_in_the_dark_a_product_is_held_to_the_tensor_peak(visit, default):  # noqa: F811
    seen = visit(default, viewport=PHONE, color_scheme="dark", has_touch=True)
    page = seen.page
    page.tap("#overview summary")
    page.tap("#overview .scope button")
    page.locator("#overview tr", has_text="fp64").first.locator("a").tap()
    settle(page)
    assert chosen(page)[::2] == ["gemm", "fp64"]
    assert "of the rated fp64 tensor peak of 66.9 TFLOPS" in page.inner_text("#best")
    assert "GPU fp64 tensor peak, 66.9 TFLOPS rated" in page.text_content("#rate-gemm")
    page.locator(f"#ways-gemm {POINTS}").first.tap()
    assert "tensor peak" in page.inner_text("#ways-gemm .tapped")
    assert (accessibility_faults(page), seen.errors) == ([], [])


@pytest.fixture(scope="module")
def shared_tab(chromium, default):  # noqa: F811
    """The default page, loaded once. Its address starts with two slashes, as a server's may."""
    page = chromium.new_page()
    page.route("**/*", lambda route: route.fulfill(path=default))
    page.goto("http://localhost//reports/index.html")
    yield page
    page.close()


@pytest.fixture
def at(shared_tab):
    """Takes the shared tab to a choice, with every part folded."""
    errors = []
    shared_tab.on("pageerror", on_error := lambda error: errors.append(str(error)))

    def go(workload, size, precision, library=""):
        shared_tab.eval_on_selector_all("details", "all => all.forEach(each => each.open = false)")
        choice = f"workload={workload}&size={size}&precision={precision}&library={library}"
        shared_tab.evaluate(f"location.hash = '{choice}'")
        settle(shared_tab)
        return shared_tab

    yield go
    shared_tab.remove_listener("pageerror", on_error)
    assert errors == []


@pytest.mark.parametrize("size", ["4096", "64"])
def test_every_part_follows_the_precision(at, size):
    page = at("gemm", size, "fp64")
    unfold(page, "details:not(#method)")
    # The table of peaks says that it covers the whole run, and a menu lists what it could show.
    shown = page.eval_on_selector_all(
        "#said, #warnings, #overview, #notes, #unmeasured, #table, .only, figure :checked",
        "all => all.filter(each => !each.closest('figure')?.hidden).map(each => each.innerText)",
    )
    assert [text for text in shown if "fp32" in text] == []
    assert page.is_visible("#error") == (size == "64")
    assert "matrix product, 2048, fp64" in page.inner_text("#warnings")
    page.click("#unmeasured .scope button")
    assert "whole run" in page.inner_text("#unmeasured .scope")
    assert "fp32" in page.inner_text("#unmeasured table")


def test_a_choice_that_the_run_lacks_is_said(at):
    page = at("fft", "200x200", "fp64", "scipy")
    assert page.inner_text("#unmet") == ""
    choose(page, workload="gemm")
    assert page.inner_text("#unmet").startswith(
        "This run has no case of Matrix product, fp64, SciPy"
    )
    assert page.url.startswith("http://localhost//reports/index.html#workload=gemm&")
    page = at("gemm", "8192", "fp16")
    assert page.inner_text("#unmet").endswith("8192x8192 by 8192x8192, fp32 instead.")
    assert "fp32" in page.inner_text("#said h2")


def test_details_leave_the_choice_and_the_table_alone(at):
    page = at("gemm", "2048", "fp64", "cupy")
    unfold(page, "#cases, #notes")
    page.fill("#search", "2048|4096")
    rows = downloaded(page, "#download")
    page.click("#warnings .caveats summary")
    page.click("#notes .scope button")
    page.click("#notes a:text-is('details')")
    settle(page)
    assert (downloaded(page, "#download"), len(rows.splitlines())) == (rows, 3)
    assert page.input_value("#choose-library") == "cupy"
    assert "NumPy" in page.inner_text("#unmeasured table")
    page.fill("#search", "")


def test_what_to_write_instead_of_one_library_is_faster(at):
    page = at("laplace", "2048x2048", "fp32", "numpy")
    assert page.inner_text("#instead h2") == "What to write instead"
    assert page.locator("#alternatives .block span").all_inner_texts() == [
        "NumPy with array slices: 30.6 ms",
        "Numba with a parallel loop: 256 µs",
    ]
    assert (
        at("laplace", "2048x2048", "fp32", "numba").inner_text("#instead h2") == "The fastest code"
    )


def test_a_winner_in_the_cache_gets_one_statement(at):
    page = at("fft", "1000x1000", "fp32", "cupy")
    assert "24% of the rated memory peak" in page.inner_text("#best")
    assert "does not bound" not in page.inner_text("#best")
    assert "4.24× as long as the memory's peak allows" in page.inner_text("#explanation")
    page = at("laplace", "2048x2048", "fp32", "numba")
    statement = "It is faster than the memory's peak allows, since it runs in cache."
    assert statement in page.inner_text("#best")
    assert page.inner_text("#explanation p >> nth=0") == statement


def test_an_unclear_ratio_is_stated_drawn_hollow_and_explained_once(at):
    page = at("irfft", "4000x4000", "fp32")
    assert "the GPU is 1.78× as fast as the CPU (unclear)" in page.inner_text("#said")
    assert page.inner_text("main").count("repeats=3") == 1
    points = page.locator(f"#speedup-irfft {POINTS}").all()
    assert [float(points[n].get_attribute("fill-opacity")) for n in (0, -1)] == [1, 0.1]
    assert "repeats=3" not in at("diff_y", "256x65536", "fp64").inner_text("#answer")


def test_the_samples_are_one_click_away_and_counted_in_whole_numbers(opened):
    page = opened([record(samples=[0.99e-3, 1e-3, 1e-3, 1.01e-3])]).page
    page.click("#best a:text-is('Samples')")
    settle(page)
    assert page.evaluate("document.activeElement.id") == "samples"
    counts = page.locator("#samples .plot >> nth=0").locator(".role-axis-label").last
    assert list(filter(None, counts.locator("text").all_text_contents())) == ["0", "1", "2"]


def test_a_run_whose_cases_all_failed_says_so_and_what_to_do(opened, tmp_path):
    cases = [
        record(status="error", variant="mine", size="1", reason="no such file"),
        record(status="error", variant="yours", size="2", reason="no licence"),
        record(status="timeout"),
        record(workload="copy", ceiling="bandwidth"),
    ]
    seen = opened(write_run(tmp_path / "trial", cases, given={"run": "trial", "sizes": "1"}))
    page = seen.page
    assert page.inner_text("h1").startswith("No case has a result")
    assert page.locator("#answer").count() == 0
    assert "For NumPy mine at 1: no such file" in page.inner_text(".caveats")
    assert page.inner_text("#unmeasured pre") == "peakbench run run=trial sizes=1 retry=true"
    steps = page.locator("#unmeasured .next").all_inner_texts()
    assert ["timeout=" in step for step in steps] == [False, False, True]
    assert page.text_content("#method pre") == "peakbench run run=trial-again sizes=1"
    unfold(page)
    assert seen.errors == []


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
    page = seen.page
    assert "On the CPU, NumPy with a reused output takes" in page.inner_text("#said")
    assert "on a machine with an NVIDIA GPU" in page.inner_text("#next-step")
    script = downloaded(page, "text=Download a script")
    ran = subprocess.run([sys.executable, "-I", "-c", script], capture_output=True, text=True)
    assert ran.stdout.startswith("NumPy with a reused output: "), ran.stderr


def test_a_merged_run_opens_on_its_gpu(visit, tmp_path):  # noqa: F811
    notices = ["No GPU was found on local, so only the CPU was measured."]
    folders = [
        write_run(tmp_path / "laptop", [record()], notices=notices),
        write_run(tmp_path / "server", [record(), record(1e-4, device="gpu")]),
    ]
    write_report(folders, tmp_path / "out")
    page = visit(tmp_path / "out/index.html").page
    assert "the GPU is 10.0× as fast" in page.inner_text("#said")
    assert "No GPU" not in page.inner_text("main")
    assert "laptop: No GPU was found" in page.text_content("#notes")
    choose(page, machine="laptop: local")
    assert "On server: local, the Test GPU takes 100 µs" in page.inner_text("#said")


def test_one_case_shows_no_empty_chart(opened):
    seen = opened([record()])
    assert_sound(seen)
    drawn = [plot[0] for plot in seen.page.evaluate(MARKS)]
    assert drawn == ["ways-gemm", "samples", "samples", "parts-gemm"]
    assert "has no evidence" in seen.page.inner_text("#explanation")
    assert not seen.page.is_visible("#sizes")


def test_a_run_with_no_figure_lists_its_cases(opened):
    seen = opened([record(status="wrong", reason="off by one")])
    assert "off by one" in seen.page.inner_text("#unmeasured")
    assert "wrong answer" in seen.page.inner_text(".caveats .alarm >> nth=0")
    assert seen.page.inner_text("h1") == "No case was measured, so there are no figures."
    assert column(seen.page, "Status") == ["wrong"]
    assert (seen.page.locator("figure").count(), seen.errors) == (0, [])


def test_everything_follows_the_library(opened):
    seen = opened(matrix())
    page, points = seen.page, seen.page.locator(f"#rate-gemm {POINTS}")
    unfold(page)
    assert (points.count(), page.is_visible("#machines svg")) == (6, True)
    choose(page, machine="far", precision="fp64", library="cupy")
    assert [point.get_attribute("fill") for point in points.all()] == ["#D55E00"] * 3
    assert page.inner_text("#rate-gemm .only") == "far · fp64 · square"
    assert page.inner_text("#said").split("\n") == [
        "far, Matrix product, 200x200 by 200x200, fp64, CuPy:",
        "On the GPU, CuPy with a reused output takes 400 µs.",
    ]
    page.eval_on_selector_all(
        ".choices, #method, #instead", "all => all.forEach(each => each.hidden = true)"
    )
    assert "numpy" not in page.inner_text("main").lower()
    assert column(page, "Time") == ["8.00 µs", "60.0 µs", "400 µs"]
    rows = list(csv.DictReader(downloaded(page, "#download").splitlines()))
    assert [(r["machine"], r["library"], r["precision"], r["size"]) for r in rows] == [
        ("far", "cupy", "fp64", size) for size in ("4", "30", "200")
    ]
    assert_sound(seen)


def test_a_share_of_the_peak_is_that_of_the_point_shown(opened):
    cases = [record(1e-4, device="gpu"), record(4e-4, device="gpu", library="torch-cuda")]
    page = opened(cases).page
    unfold(page, "#hardware")
    assert "40% of compute peak" in page.text_content("#percent")
    choose(page, library="torch-cuda")
    assert "10% of compute peak" in page.text_content("#percent")


def test_links_clicks_and_tooltips_lead_to_their_case(opened, tmp_path):
    trips = [
        replace(each, result=replace(each.result, timing=each.result.timing | {"roundtrip_s": 0.1}))
        if each.result.case.device == "gpu"
        else each
        for each in matrix()
    ]
    page = opened(trips).page
    findings = json.loads((tmp_path / "out/findings.json").read_text())["findings"]
    wanted = ("crossover", "far", "fp64")
    link = next(f["chart"] for f in findings if (f["kind"], f["machine"], f["precision"]) == wanted)
    page.goto(f"{(tmp_path / 'out').as_uri()}/{link}")
    settle(page)
    assert page.inner_text("#speedup-gemm .only") == "far · fp64 · square"
    assert page.evaluate("document.activeElement.id") == "speedup-gemm"

    points = page.locator(f"#speedup-gemm {POINTS}")
    points.last.hover()
    tooltip = page.inner_text("#vg-tooltip-element")
    assert "0.0800×: 100 ms with transfers, against 8.00 ms" in tooltip
    assert "400 µs" not in tooltip
    signs = page.locator("#speedup-gemm .key_marks path").all()
    assert page.locator("#speedup-gemm text").all_text_contents()[-1] == "with transfers"
    fills = [each.get_attribute("fill") for each in (*signs, points.first, points.last)]
    assert fills[0] == fills[2] != fills[1] == fills[3]
    points.first.click()
    settle(page)
    assert chosen(page) == ["gemm", "4", "fp64"]
    assert page.inner_text("#choose-case option:checked").startswith("GPU: CuPy")

    choose(page, library="numpy")
    page.evaluate(f"location.hash = '{link.partition('?')[2].replace('#', '&')}'")
    settle(page)
    assert page.is_visible("#speedup-gemm svg")


def test_close_sizes_have_a_tick_each(opened):
    sizes = ["64", "1000", "1009", "1024", "4096"]
    page = opened([record(size=n, elements=int(n) ** 2) for n in sizes], viewport=PHONE).page
    labels = page.locator("#rate-gemm .role-axis-label text")
    shown = labels.evaluate_all(
        "all => all.filter(t => t.getAttribute('opacity') > 0).map(t => t.textContent)"
    )
    assert set(sizes) <= set(shown)
    places = [point.bounding_box()["x"] for point in page.locator(f"#rate-gemm {POINTS}").all()]
    assert min(np.diff(places)) > 14


def test_the_explanation_has_its_factors_a_timeline_and_a_command(opened):
    kernels = [Activity("kernel", HOSTILE, n * 1e-4, 1e-4, (9000,), (256,)) for n in range(6)]
    work = {"device": "gpu", "workload": "laplace", "flops": None, "bytes": 2**28, "unit": "vector"}
    work["environment"] = {"code": {}}
    slow = record(6e-4, variant="slices", evidence=Evidence(activities=tuple(kernels)), **work)
    fast = record(1e-4, variant="tuned", evidence=Evidence(activities=(kernels[0],)), **work)
    page = opened([slow, fast]).page
    page.select_option("#choose-case", index=1)
    assert "6.71× as long as the memory's peak" in page.inner_text("#explanation")
    factors = [float(text[:-1]) for text in page.locator(".causes b").all_inner_texts()]
    assert np.prod(factors) == pytest.approx(6.71, rel=0.06)
    assert page.inner_text(".causes .tag >> nth=0") in ("counted", "inferred")
    assert page.locator(".timeline li span").all_inner_texts() == [HOSTILE] * 6
    assert "peakbench replay cupy laplace slices fp32 1000" in page.text_content("#explanation pre")
    assert accessibility_faults(page) == []
    page.click("text=See that case")
    settle(page)
    assert page.locator(".timeline li").count() == 1


def test_the_table_sorts_by_value_and_searches(opened):
    cases = [record(time, variant=f"v{n}") for n, time in enumerate((2e-3, 9e-6, 1.0))]
    page = opened([record(status="timeout"), *cases]).page
    page.click("#cases summary")
    page.click("#table th:has-text('Time') button")
    assert column(page, "Time") == ["9.00 µs", "2.00 ms", "1.00 s", ""]
    page.click("#table th:has-text('Time') button")
    assert column(page, "Time") == ["1.00 s", "2.00 ms", "9.00 µs", ""]
    page.fill("#search", "gemm V1")
    page.click("#table td a")
    settle(page)
    assert column(page, "Variant") == ["v1"]
    assert "v1" in page.inner_text("#choose-case option:checked")


def test_a_caveat_leads_to_its_cases(opened):
    flags = ([], ["drift"], ["two_peaks"])
    page = opened([record(variant=f"v{n}", flags=each) for n, each in enumerate(flags)]).page
    page.click("#notes summary")
    page.click(".caveats summary")
    assert [each[-2:] for each in page.locator(".caveats a").all_inner_texts()] == ["v1", "v2"]
    page.click(".caveats a >> nth=1")
    settle(page)
    assert "v2" in page.inner_text("#choose-case option:checked")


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
    page.locator(f"[id^=rate] {POINTS}").first.hover()
    assert HOSTILE in page.inner_text("#vg-tooltip-element")
    assert [text for text in page.locator("b").all_inner_texts() if text.startswith("x")] == []
    unfold(page, "#cases")
    page.check("#every")
    variants = [
        row["variant"] for row in csv.DictReader(downloaded(page, "#download").splitlines())
    ]
    assert variants == [HOSTILE, "'=1+1", HOSTILE, "'=1+1", "preallocated"]


def test_the_answer_and_the_findings_read_without_scripts(opened):
    page = opened(matrix(), java_script_enabled=False).page
    assert "the GPU is 20.0× as fast as the CPU" in page.inner_text("#said")
    assert page.locator(".findings:visible").count() == 4
    assert page.locator("figure:visible, select:visible").count() == 0


def test_dark_mode_is_for_the_screen_and_print_has_the_findings(opened):
    page = opened(matrix(), color_scheme="dark").page
    ink = "getComputedStyle(document.querySelector('.plot text')).fill"
    assert page.evaluate(ink) == "rgb(228, 232, 237)"
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate(ink) == "rgb(27, 32, 39)"
    assert page.locator(".findings dl:visible").count() == 1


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
