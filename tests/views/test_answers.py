"""The one answer to each choice, its alternative, and the charts as files."""

import pytest
from stored_runs import record, write_run

from peakbench.cli import main
from peakbench.views.alternatives import alternatives
from peakbench.views.answers import choices
from peakbench.views.figures import files


def at(size, time_s=1e-3, **more):
    return record(time_s, size=str(size), elements=size, **more)


def test_the_answer_is_given_with_and_without_transfers(analysed):
    cases = [at(9, 1e-5), at(9, 2e-5, device="gpu", roundtrip_s=1e-3)]
    cases += [at(99, 1e-2), at(99, 1e-3, device="gpu", roundtrip_s=4e-2)]
    small, large = (each.answers for each in choices(analysed(cases)))
    assert small[""].verdict == "With data already on the GPU, the CPU is 2.00× as fast as the GPU."
    assert [row.device for row in (*small[""].best, *large[""].best)] == [
        "cpu",
        "gpu",
        "gpu",
        "cpu",
    ]
    assert large[""].lines == [
        "With transfers, the CPU is 4.00× as fast as the GPU.",
        "Of the sizes measured, the GPU clearly wins from 99 (not at 9) with data already on the "
        "GPU, and at no size with transfers.",
    ]
    assert large["cupy"].lines == ["With transfers, CuPy with a reused output takes 40.0 ms."]


def test_neither_a_tie_nor_a_wrong_answer_wins(analysed):
    cases = [at(9), at(9, 1.01e-3, device="gpu"), at(9, 1e-6, variant="quick", status="wrong")]
    [choice] = choices(analysed(cases))
    assert "neither the GPU nor the CPU is clearly faster" in choice.answers[""].verdict
    assert choice.answers[""].doubts == ["No result here for NumPy quick (wrong)."]


@pytest.mark.parametrize(("earlier_s", "warned"), [(1e-4, True), (9e-3, False)])
def test_a_faster_library_that_was_skipped_is_said_beside_the_winner(analysed, earlier_s, warned):
    skipped = at(99, library="mkl", status="skipped", cause="too_slow")
    _, choice = choices(analysed([at(9), at(9, earlier_s, library="mkl"), at(99), skipped]))
    [doubt] = choice.answers[""].doubts
    assert doubt.startswith("MKL" if warned else "No result here for MKL")
    assert ("may be the fastest on the CPU: it beat NumPy" in doubt) == warned


def test_an_alternative_shows_only_code_that_runs_and_says_what_is_faster_still(analysed):
    times = {("numpy", "roll"): 8e-3, ("numpy", "slices"): 4e-3, ("numba", "fused-steps"): 1e-3}
    cases = [
        record(time_s, workload="heat", library=library, variant=name, ordinary=name == "roll")
        for (library, name), time_s in times.items()
    ]
    [alternative] = alternatives(analysed(cases).rows)
    assert [row.variant for row in alternative.shown] == ["roll", "slices"]
    assert alternative.text.startswith("Numba with several steps a pass is 8.00× as fast as NumPy")
    assert alternative.text.endswith("NumPy with array slices, is 2.00× as fast.")


def test_a_lead_that_is_unclear_is_still_stated(analysed):
    cases = [at(9, 1e-5), at(9, 1e-4, device="gpu"), at(99, 1.5e-3), at(99, device="gpu")]
    small, large = (each.answers[""] for each in choices(analysed(cases)))
    assert large.verdict.endswith("the GPU is 1.50× as fast as the CPU (unclear).")
    assert small.lines[-1] == (
        "The GPU was 1.50× as fast at 99 with data already on the GPU (unclear)."
    )


@pytest.mark.parametrize(
    ("form", "start"), [("svg", b"<svg"), ("png", b"\x89PNG"), ("pdf", b"%PDF")]
)
def test_each_chart_is_written_as_a_file(tmp_path, form, start):
    run = write_run(tmp_path / "run", [at(9), at(99, 2e-3)] if form == "svg" else [at(9)])
    assert main(["report", str(run), "-o", str(tmp_path / "out"), "--figures", form]) == 0
    written = {path.name: path.read_bytes() for path in (tmp_path / "out/figures").iterdir()}
    assert {f"ways-gemm-fp32-9.{form}", f"parts-gemm-fp32-9.{form}"} <= set(written)
    assert all(content.startswith(start) for content in written.values())
    if form == "svg":
        chart = written["rate-gemm-fp32-square.svg"].decode()
        assert ">Matrix product · fp32 · square<" in chart
        assert ">NumPy with a reused output<" in chart


def test_too_many_charts_are_refused_before_anything_is_written(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(files, "_MOST_FILES", 1)
    run = write_run(tmp_path / "run", [at(9)])
    with pytest.raises(SystemExit, match="2"):
        main(["report", str(run), "-o", str(tmp_path / "out"), "--figures", "svg"])
    assert "make 2 charts" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_cards_that_tie_are_counted_and_a_slow_card_is_not_blamed_on_code(analysed):
    cases = [at(9, 1e-3 + n * 1e-6, device="gpu", gpu=n) for n in range(3)]
    cases.append(at(9, 5e-3, device="gpu", gpu=3, variant="allocating", ordinary=True))
    analysis = analysed(cases)
    assert choices(analysis)[0].answers[""].verdict.endswith("1.00 ms, about as long as 2 others.")
    assert [[row.gpu for row in each.shown] for each in alternatives(analysis.rows)] == [[0]]
