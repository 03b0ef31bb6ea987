"""The workflow on a real Slurm without accounting: nodes cpu1, gpu1 and gpu2, with fake GPUs."""

import json
import os
import re
import signal
import subprocess
import time

from workflow.project import PLUGIN, ROOT, SETTINGS, SNAKEMAKE, finish, wait_until

QUICK = ("--slurm-init-seconds-before-status-checks", "1")
SUBMIT = ("--profile", "profiles/slurm", *QUICK)

# CUDA shows a device on gpu1 alone. The library is not installed, so its rows are skipped, but
# they still say where they ran.
FAKE_GPU = """
from peakbench import Library
from peakbench.hardware.cuda import Gpu
from peakbench.measuring import placement

class Absent(Library):
    name, device, packages = "absent", "gpu", ("absent",)

def visible_gpus():
    if os.environ["SLURMD_NODENAME"] != "gpu1":
        return []
    given = os.environ["CUDA_VISIBLE_DEVICES"]
    return [Gpu("Fake", f"GPU-{given}", "", "8.0", 100, 1000, 1000, 4000, 1, 2**30, False, 2)]

placement.visible_gpus = visible_gpus
"""
TWO_PARTITIONS = """
machines:
  plain:
    partition: cpu
    cpus: 1
    memory: 3G
    time: 7m
    exclusive: false
    account: private-account
    setup: ["export TINY_NOTE='set up'", "PRIVATE=hush-hush", "cd /"]
  fast: {partition: gpu, gpu: fake, nodes: "gpu[1-2]", cpus: 2, memory: 4000M, time: "00:09:00"}
"""


def slurm(cluster, *command):
    done = subprocess.run([*cluster.prefix, *command], capture_output=True, text=True, check=True)
    return done.stdout


def allocations(cluster):
    lines = slurm(cluster, "scontrol", "-o", "show", "job").splitlines()
    return [dict(re.findall(r"(\S+?)=(\S*)", line)) for line in lines if line.startswith("JobId")]


def test_two_partitions_and_a_node_list(cluster):
    cluster.write("two.py", PLUGIN.replace("NAME", "two").replace("numpy", "absent") + FAKE_GPU)
    cluster.write("tiny.yaml", SETTINGS + TWO_PARTITIONS)
    words = (*SUBMIT, "libraries=numpy,absent", "sizes=8", 'question=Who\'s "$slow"?')
    cluster.write("hold-8")
    process = cluster.start(*words)
    wait_until(lambda: len(cluster.calls()) == 3 or process.poll() is not None)
    assert len(cluster.calls()) == 3, process.said()  # So the three nodes work at the same time.
    cluster.remove("hold-8")
    said = finish(process, 1)

    fields = ("Partition", "NodeList", "TresPerNode", "CPUs/Task", "MinMemoryNode", "TimeLimit")
    received = {
        (*(job.get(field, "").replace("gres/", "gres:") for field in fields), job["OverSubscribe"])
        for job in allocations(cluster)
    }
    assert len(allocations(cluster)) == 3
    assert received == {
        ("cpu", "cpu1", "", "1", "3G", "00:07:00", "OK"),
        ("gpu", "gpu1", "gres:gpu:fake:1", "2", "4000M", "00:09:00", "NO"),
        ("gpu", "gpu2", "gres:gpu:fake:1", "2", "4000M", "00:09:00", "NO"),
    }

    rows = {(row["machine"], row["device"]): row for row in cluster.rows()}
    assert {place: (row["node"], row["status"]) for place, row in rows.items()} == {
        ("plain", "cpu"): ("cpu1", "ok"),
        ("fast.gpu1", "cpu"): ("gpu1", "ok"),
        ("fast.gpu2", "cpu"): ("gpu2", "ok"),
        ("fast.gpu1", "gpu"): ("gpu1", "skipped"),
        ("fast.gpu2", "gpu"): ("gpu2", "error"),
    }
    assert (rows["plain", "cpu"]["threads"], rows["plain", "cpu"]["note"]) == ("1", "set up")
    found = rows["fast.gpu1", "gpu"]
    assert (found["hardware"], found["gpu_uuid"]) == ("Fake", "GPU-0")
    assert float(found["peak_gbps"]) == 1000
    assert "should have GPU 0" in rows["fast.gpu2", "gpu"]["reason"]
    assert re.search(r"\] fast\.gpu2: one on numpy +1 ok", said)

    assert "plain ran without an exclusive allocation" in said
    stored = (cluster.folder / "results/default/run.json").read_text()
    assert "hush-hush" not in stored
    assert "private-account" not in stored
    assert [job["Account"] for job in allocations(cluster)].count("private-account") == 1
    assert json.loads(stored)["machines"]["plain"]["exclusive"] is False

    assert "on numpy" not in cluster.run(*words, "-n")
    assert "Nothing needed measuring" in cluster.run(*words, status=1)
    assert len(allocations(cluster)) == 3


def test_a_cancelled_job_is_resumed_and_a_forced_one_starts_over(cluster):
    cluster.write(
        "tiny.yaml", SETTINGS + "machines: {plain: {partition: cpu, cpus: 1, memory: 3G}}"
    )
    words = ("--profile", str(ROOT / "profiles/slurm"), *QUICK)
    cluster.write("hold-16")
    process = cluster.start(*words, command=SNAKEMAKE)
    cluster.wait_for_case("one:16")
    [job] = allocations(cluster)
    # Slurm's signal may reach the worker first, which must not make the case an error.
    os.kill(cluster.calls()[-1][1], signal.SIGTERM)
    time.sleep(1)
    slurm(cluster, "scancel", job["JobId"])
    said = finish(process, 1)
    assert "CANCELLED" in said
    assert "the same command carries on" in said
    assert len(said.splitlines()) <= 10, said
    wait_until(lambda: not cluster.processes())
    assert cluster.measured() == ["one:8", "one:16"]

    cluster.remove("hold-16")
    cluster.run(*words, command=SNAKEMAKE)
    assert cluster.measured() == ["one:16", "two:8", "two:16"]
    first = cluster.column("measured_at")

    cluster.run(*SUBMIT, "--forceall", "workloads=two", "sizes=8,32")
    assert cluster.measured() == ["two:8", "two:32"]
    assert cluster.column("measured_at")["two:8"] > first["two:8"]
    assert [job["TimeLimit"] for job in allocations(cluster)] == ["01:00:00"] * 3


def test_a_preempted_job_ends_the_run(cluster):
    cluster.write("hold-8")
    process = cluster.start(*SUBMIT, "machines={plain: {partition: cpu, cpus: 1, memory: 3G}}")
    cluster.wait_for_case("one:8")
    slurm(cluster, "sbatch", "-p", "urgent", "--exclusive", "-o", "/dev/null", "--wrap", "true")
    assert "plain: job 1 was pre-empted" in finish(process, 1)


def test_a_refused_submission_and_a_failed_set_up_give_their_reasons(cluster):
    lost = "lost: {partition: nowhere, cpus: 1}"
    broken = "broken: {partition: cpu, cpus: 1, memory: 3G, setup: [modul load x, echo]}"
    said = cluster.run(*SUBMIT, f"machines={{{lost}, {broken}}}", status=1)
    assert "modul: command not found" in said
    assert cluster.measured() == []
    assert "invalid partition specified: nowhere" in said
    assert len(said.splitlines()) <= 10, said


def test_a_machine_must_be_described_to_be_submitted(cluster):
    assert "'local' has no partition" in cluster.run(*SUBMIT, status=2)
    assert allocations(cluster) == []
