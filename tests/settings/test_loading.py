import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from peakbench.errors import UserError
from peakbench.settings.loading import load_settings, load_settings_here, workflow_folder

CONFIG = workflow_folder() / "config"
KEYS = ["gpu", "run", "sizes", "threads", "precisions", "machines", "timeout", "parts", "repeats"]


def load(*words, files=()):
    return load_settings(CONFIG, files, words)


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        *[(f"precisions={name}", "precisions=fp32") for name in ("FP32", "float32", "single")],
        *[(f"gpu={word}", "gpu=none") for word in ("false", "False", "None", "off")],
        ("libraries=CuPy", "libraries=[cupy]"),
        ("Sizes=1000 X 1000, 1e4,", "sizes=[1000x1000, 10000]"),
        ("sizes=64x8,128x8", "sizes=[64x8, 128x8]"),
        ("gpu=[0,1]", "gpu=0,1"),
        ("threads=ALL,1,1", "threads=all,1"),
        ("timeout=30s", "timeout=30"),
    ],
)
def test_input_as_typed_gives_what_the_clean_form_gives(typed, clean):
    assert load(typed).chosen == load(clean).chosen


def test_values_that_snakemake_would_retype_keep_their_meaning():
    assert (load("gpu=0").gpus, load("gpu=False").gpus, load("gpu=0,1").gpus) == ((0,), (), (0, 1))
    assert load("run=007").run == "007"
    assert [str(size) for size in load("sizes=256,512").parts[0].sizes["*"]] == ["256", "512"]


@pytest.mark.parametrize(
    ("word", "message"),
    [
        *[(f"sizes={text}", "ambiguous") for text in ("1,000", "[1,000]", "65,536", "2,500x64")],
        ("size=10", "Did you mean 'sizes'"),
        ("precisions=fp23", "Did you mean 'fp32'"),
        ("study=stencils", "Did you mean 'stencil'"),
        ("cache=cool", "Did you mean 'cold'"),
        ("gpu=-1", "not a device"),
        ("sizes=", "empty"),
        ("repeats=0", "whole number"),
        ("repeats=101", "at most 100"),
        ("timeout=nan", "positive number"),
        ("fft", "key=value"),
        *[
            (f"run={name}", "cannot name")
            for name in ("../x", "/tmp/x", "a;b", "$(id)", "..", "-r")
        ],
        ("machines=a/b", "cannot name"),
    ],
)
def test_a_mistake_is_named_in_a_few_lines(word, message):
    with pytest.raises(UserError, match=message) as caught:
        load(word)
    assert len(str(caught.value).splitlines()) <= 3


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("my config.yaml", "run: été\r\ngpu: no\r\nsizes: 8×8\r\n"),
        ("c.json", '{\r\n\t"run": "été", "gpu": false, "sizes": ["8x8"]}'),
    ],
)
def test_files_as_editors_save_them(tmp_path, name, text, encoding):
    (tmp_path / name).write_bytes(text.encode(encoding))
    assert load(files=[tmp_path / name]).chosen == load("run=été", "gpu=none", "sizes=8x8").chosen


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gpu: 0\ngpu: 1", "twice"),
        ("- a", "mapping"),
        ("gpu: [0", "not valid YAML"),
        ("#" * 300_000, "256 KiB"),
        ("a: " + "[" * 5000, "nest"),
        ("a: " + "[" * 30 + "]" * 30, "nested"),
        (
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(9)),
            "values",
        ),
        (
            f"a: &a {{{','.join(f'k{n}: 1' for n in range(2000))}}}\nb: {{<<: [{'*a,' * 2000}]}}",
            "values",
        ),
        (f"sizes: &a {'9, ' * 9000}\nparts: [{'{sizes: *a},' * 100}]", "values"),
        ("".join(f"k{n}: 1\n" for n in (*range(3000), 2999)), "'k2999' is given twice"),
        (
            "machines:\n  a: &a {partition: p, cpus: 1, nodes: 'n[1-999]'}\n"
            + "".join(f"  m{n}: *a\n" for n in range(9)),
            "5000 machines",
        ),
    ],
    ids=[
        "twice",
        "list",
        "broken",
        "long",
        "deep",
        "closed and deep",
        "aliases",
        "merges",
        "aliased text",
        "late",
        "nodes",
    ],
)
def test_a_bad_file_is_named(tmp_path, text, message):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(UserError, match=rf"c\.yaml: .*{message}"):
        load(files=[tmp_path / "c.yaml"])


@pytest.mark.parametrize(
    ("name", "text"),
    [("c.yaml", ""), ("c.json", "null"), ("c.json", '{"run": null}'), ("c.yaml", "question: ~")],
)
def test_nothing_and_null_leave_the_defaults(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert load(files=[tmp_path / name]).chosen == {}


def test_a_null_gpu_is_none_and_a_null_account_is_not_an_account():
    assert load("machines={a: {partition: p, cpus: 1, account: null}}").machines == (
        load("machines={a: {partition: p, cpus: 1}}").machines
    )
    assert load_settings_here(CONFIG, [], [], {"gpu": None}).gpus == ()


def test_a_question_is_text_whatever_it_holds():
    assert load("question=[draft] Is a: b?").question == "[draft] Is a: b?"
    assert load("question=caf\udce9").given["question"] == "caf?"


def test_the_command_line_overrides_a_file_and_sizes_go_by_workload(tmp_path):
    (tmp_path / "c.yaml").write_text("repeats: 2\ntimeout: 9\nsizes: {gemm: 12}")
    settings = load("repeats=3", files=[tmp_path / "c.yaml"])
    assert (settings.repeats, settings.method.timeout) == (3, 9)
    (part,) = settings.parts
    assert ([str(size) for size in part.sizes["gemm"]], part.large_sizes["gemm"]) == (["12"], ())
    assert part.sizes["fft"] == load().parts[0].sizes["fft"]


def test_a_study_names_the_run_and_workloads_pick_among_its_parts():
    settings = load("study=FFT", "workloads=convolve")
    assert settings.run == "fft"
    assert [part.workloads for part in settings.parts] == [("convolve",)]


nested = st.recursive(
    st.text(max_size=8) | st.integers() | st.booleans() | st.none(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=2)
    ),
    max_leaves=5,
)


@given(st.sampled_from(KEYS), st.text(max_size=12) | nested.map(json.dumps))
def test_any_value_is_accepted_or_refused_without_a_traceback(key, value):
    try:
        settings = load(f"{key}={value}")
    except UserError:
        return
    assert key in settings.chosen
    for name in (settings.run, *(machine.name for machine in settings.machines)):
        assert name[0] not in ".-"
        assert not set(name) & set("/\\ ;$`'\"\n")
