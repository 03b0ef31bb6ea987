import json

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from stored_runs import record, write_run

from peakbench.cli import main
from peakbench.errors import UserError
from peakbench.views.report import write_report

RUNS = {
    "empty": [],
    "nothing ok": [record(status="wrong", reason="off by 1"), record(status="error", size="2")],
    "one case": [record()],
    "gpu only": [record(device="gpu", device_s=9e-4, enqueue_s=5e-6, roundtrip_s=3e-3)],
    "no flops": [record(flops=None), record(device="gpu", flops=None, error=None)],
    "host to host": [record(device="gpu", data="pinned", link_bytes=8_000_000), record()],
    "only a ceiling": [record(workload="copy", flops=None, ceiling="bandwidth", error=0.0)],
}


@pytest.mark.parametrize("name", RUNS)
def test_any_run_gets_a_page_and_a_summary(tmp_path, name):
    summary = write_report([write_run(tmp_path / "trial", RUNS[name])], tmp_path / "out")
    ok = sum(each.result.status == "ok" for each in RUNS[name])
    assert summary.startswith(f"Run trial: {ok} of {len(RUNS[name])} case")
    assert (tmp_path / "out/summary.txt").read_text() == summary + "\n"
    assert "<title>trial" in (tmp_path / "out/index.html").read_text()


def test_a_damaged_file_is_named_and_the_rest_is_shown(tmp_path):
    folder = write_run(tmp_path / "trial", [record(), record(library="mkl")])
    (damaged,) = folder.glob("records/*/gemm.mkl.*")
    damaged.write_bytes(b"half a file")
    summary = write_report([folder], tmp_path / "out")
    for text in (summary, (tmp_path / "out/index.html").read_text()):
        assert f"{damaged.name} is damaged" in text
        assert "NumPy with a reused output" in text


def test_a_folder_named_twice_is_read_once(tmp_path):
    folder = write_run(tmp_path / "trial", [record()])
    assert "1 of 1 case" in write_report([folder, folder / ".." / "trial"], tmp_path / "out")


def test_two_runs_of_one_name_never_compete(tmp_path):
    folders = [write_run(tmp_path / d / "trial", [record(device=d)]) for d in ("cpu", "gpu")]
    summary = write_report(folders, tmp_path / "out")
    assert "trial (2): local" in summary
    assert "GPU wins" not in summary


def test_the_command_notes_a_shared_allocation_once(tmp_path, capsys):
    folder = write_run(tmp_path / "trial", [record()], machines={"local": {"exclusive": False}})
    assert main(["report", str(folder), "-o", str(tmp_path)]) == 0
    for text in (capsys.readouterr().out, (tmp_path / "index.html").read_text()):
        assert text.count("without an exclusive allocation") == 1


@st.composite
def cases(draw):
    def one_of(*choices):
        return draw(st.sampled_from(choices))

    time_s, n = one_of(1e-7, 1e-5, 1e-3, 1.01e-3, 2e3), one_of(1, 10, 11, 1000)
    workload = one_of("launch", "fft", "transfer")
    device, data = one_of(("cpu", "resident"), ("gpu", "resident"), ("gpu", "pinned"))
    on_gpu = {
        "device_s": one_of(None, 0.0, time_s),
        "roundtrip_s": one_of(None, time_s / 2, 9 * time_s),
        "clock_mhz": one_of(None, 2500.0),
        "power_w": one_of(None, 90.0),
    }
    return record(
        time_s,
        device=device,
        data=data,
        link_bytes=None if data == "resident" else n,
        workload=workload,
        variant=one_of("a-loop-1", "a-loop-2", "b-closed-form-1", "upload"),
        machine=one_of("near", "near", "far"),
        size=one_of(f"{n}", f"{n}k3", f"{n}k9"),
        elements=n,
        largest_prime=one_of(None, 5, 101),
        flops=one_of(None, 1e3 * n),
        bytes=8 * n,
        status=one_of("ok", "ok", "ok", "ok", "timeout"),
        ceiling=one_of(None, None, None, "bandwidth"),
        ordinary=one_of(False, True),
        noise=one_of(0.0, 3.0),
        error=one_of(None, 0.0, 1e-7),
        tolerance=one_of(0.0, 1e-5),
        setup_s=one_of(time_s / 2, 5.0),
        **(on_gpu if device == "gpu" else {}),
    )


# Shrinking a failing run would take minutes.
@settings(max_examples=60, deadline=None, derandomize=True, phases=[Phase.generate])
@given(st.lists(cases(), min_size=8, max_size=30, unique_by=lambda each: each.result.key))
def test_every_finding_of_any_run_links_to_a_chart(tmp_path_factory, records):
    folder = tmp_path_factory.mktemp("run")
    assert len(write_report([write_run(folder, records)], folder).splitlines()) <= 22
    page = (folder / "index.html").read_text()
    for finding in json.loads((folder / "findings.json").read_text())["findings"]:
        assert f'<figure id="{finding["chart"].partition("#")[2]}"' in page


def test_a_hidden_question_is_told_of_and_can_be_reported(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for workload in ("gemm", "fft"):
        write_run(tmp_path / "r", [record(workload=workload)], given={"workloads": workload})

    def report(*words):
        assert main(["report", "r", *words]) == 0
        return " ".join(capsys.readouterr().out.split())

    for text in (report("-o", "out"), (tmp_path / "out/index.html").read_text()):
        assert "interrupted questions left 1 more case" in text
        assert "peakbench report r --all -o OUT" in text
    assert report("--list") == (
        "1 2026-01-01 1 case peakbench run workloads=gemm "
        "current 2026-01-01 1 case peakbench run workloads=fft"
    )
    assert "matrix product, 1000" in report("-o", "out", "--selection", "1")
    assert "2 of 2 cases" in report("-o", "out", "--all")


@pytest.mark.parametrize("name", ["index.html", "summary.txt", "findings.json"])
def test_a_file_of_the_users_is_not_replaced(tmp_path, name):
    (out := tmp_path / "out").mkdir()
    (out / name).write_text("mine")
    with pytest.raises(UserError, match=f"{name} was not written by `peakbench report`"):
        write_report([write_run(tmp_path / "trial", [record()])], out)
    assert [path.read_text() for path in out.iterdir()] == ["mine"]


def test_each_command_replaces_its_own_page_and_no_other(tmp_path):
    run = str(write_run(tmp_path / "trial", [record()]))
    commands = {
        "report": lambda out: ["report", run, "-o", out],
        "publish": lambda out: ["publish", run, "-o", out],
        "compare": lambda out: [
            "compare",
            run,
            run,
            "--allow-untimed",
            "--html",
            f"{out}/index.html",
        ],
    }
    for owner in commands:
        out = str(tmp_path / owner)
        assert [main(commands[owner](out)) for _ in range(2)] == [0, 0]
        for other in commands.keys() - {owner}:
            with pytest.raises(SystemExit, match="2"):
                main(commands[other](out))


def test_a_winner_that_keeps_an_input_constant_says_so(tmp_path):
    ways = [record(1.0, variant="kept", constant=(1,)), record(3.0, ordinary=True)]
    summary = write_report([write_run(tmp_path / "trial", ways)], tmp_path)
    words = "the second input is kept constant, so work on it is outside the clock"
    findings = json.loads((tmp_path / "findings.json").read_text())["findings"]
    assert [f["kind"] for f in findings if f"For NumPy kept, {words}" in f["text"]] == [
        "fastest",
        "gain",
    ]
    assert f'<small class="constant">{words}' in (tmp_path / "index.html").read_text()
    assert "CPU NumPy kept*" in summary
    assert "\n* Keeps an input constant" in summary


@pytest.mark.parametrize(("mib", "words"), [(16, "in cache"), (100, "partly in cache")])
def test_a_case_in_cache_is_given_no_share_of_the_memory_peak(tmp_path, mib, words):
    case = record(mib * 2**20 / 5310e9, device="gpu", bytes=mib * 2**20, flops=None)
    write_report([write_run(tmp_path / "trial", [case])], tmp_path)
    page, _, data = (tmp_path / "index.html").read_text().partition('<script id="data"')
    sentences = [
        f["text"] for f in json.loads((tmp_path / "findings.json").read_text())["findings"]
    ]
    for text in (page, (tmp_path / "summary.txt").read_text(), " ".join(sentences)):
        assert words in text
        assert "177%" not in text
    assert f'"{words}"' in data


def test_a_measured_peak_shows_its_date(tmp_path):
    kept = record(workload="fma", ceiling="compute", measured_at="2025-11-05T00:00:00+00:00")
    write_report([write_run(tmp_path / "trial", [record(), kept])], tmp_path)
    assert "<td>2025-11-05</td>" in (tmp_path / "index.html").read_text()
