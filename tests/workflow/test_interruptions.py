"""Runs that are cut short, or meet another, with real processes and real signals."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import pytest
from workflow.project import finish, wait_until

from peakbench.storage.records import read_latest

EVERYTHING = dict.fromkeys(["one:8", "one:16", "two:8", "two:16"], "ok")


@pytest.mark.parametrize(
    ("send", "number", "status"),
    [
        pytest.param(os.killpg, signal.SIGINT, 1, id="ctrl-c"),
        pytest.param(os.kill, signal.SIGKILL, -signal.SIGKILL, id="kill-snakemake"),
        pytest.param(os.killpg, signal.SIGKILL, -signal.SIGKILL, id="kill-group"),
    ],
)
def test_the_same_command_carries_on_after_a_signal(project, send, number, status):
    project.write("hold-16")
    process = project.start()
    project.wait_for_case("one:16")
    assert len(project.processes()) >= 3
    send(process.pid, number)
    said = finish(process, status)
    if number == signal.SIGINT:
        assert "the same command carries on" in said
        assert len(said.splitlines()) <= 5, said
    wait_until(lambda: not project.processes(), seconds=20)
    assert project.measured() == ["one:8", "one:16"]

    project.remove("hold-16")
    project.run()
    assert project.measured() == ["one:16", "two:8", "two:16"]
    assert project.column("status") == EVERYTHING


def test_a_forced_run_that_is_killed_loses_nothing_and_resumes_without_the_force(project):
    project.run("workloads=one")
    first, _ = project.column("measured_at"), project.measured()
    project.write("hold-16")
    process = project.start("workloads=one", "force=true")
    project.wait_for_case("one:16")
    os.killpg(process.pid, signal.SIGKILL)
    wait_until(lambda: not project.processes(), seconds=20)
    stored = read_latest(project.record_files())[0].values()
    assert first["one:16"] in {record.result.measured_at for record in stored}
    assert project.measured() == ["one:8", "one:16"]

    project.remove("hold-16")
    project.run("workloads=one")
    assert project.measured() == ["one:16"]
    assert all(first[case] < at for case, at in project.column("measured_at").items())


def test_the_same_command_carries_on_after_a_full_disk(project):
    # A process holds a private mount of 2 MB on results/, and the runs join it.
    (project.folder / "results").mkdir()
    script = f"mount -t tmpfs -o size=2m tmpfs {project.folder}/results && echo && exec cat"
    if not shutil.which("unshare"):
        pytest.skip("needs unshare")
    with subprocess.Popen(
        ["unshare", "-m", "sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        if not holder.stdout.readline():
            pytest.skip("needs the right to mount")
        inside = Path(f"/proc/{holder.pid}/root{project.folder}")
        project.prefix = ["nsenter", "-m", "-t", str(holder.pid), f"--wd={inside}"]
        project.write("hold-16")
        process = project.start()
        project.wait_for_case("one:16")
        with pytest.raises(OSError, match="No space"):
            (inside / "results/filler").write_bytes(bytes(3 * 2**20))
        project.remove("hold-16")
        said = finish(process, 1)
        assert "No space left on device" in said
        assert len(said.splitlines()) <= 8, said
        assert not project.processes()
        project.measured()

        (inside / "results/filler").unlink()
        project.run()
        assert project.measured() == ["one:16", "two:8", "two:16"]
        assert (inside / "results/default/results.csv").read_text().count(",ok,") == 4


@pytest.mark.parametrize(
    ("run", "waiting", "measured"),
    [
        ("default", "Another run is writing to results/default", ["one:32"]),
        ("other", "Another peakbench is measuring", ["one:16", "one:32"]),
    ],
)
def test_two_runs_at_once_take_turns(project, run, waiting, measured):
    project.write("hold-16")
    first = project.start("workloads=one")
    project.wait_for_case("one:16")
    threads = {thread.id for thread in psutil.Process(first.pid).threads()}
    second = project.start("workloads=one", "sizes=16,32", f"run={run}")
    wait_until(lambda: waiting in second.said())
    assert project.measured() == ["one:8", "one:16"]
    # No timer of Snakemake's has fired beside the case meanwhile.
    assert {thread.id for thread in psutil.Process(first.pid).threads()} <= threads
    project.remove("hold-16")
    finish(first)
    finish(second)
    assert project.measured() == measured
    assert project.column("status", run) == {"one:16": "ok", "one:32": "ok"}
    if run != "default":
        assert project.column("status") == {"one:8": "ok", "one:16": "ok"}
