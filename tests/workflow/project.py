"""A working folder with two tiny plug-in workloads, in which the real workflow is run."""

import csv
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from workflow.forked import Forked

ROOT = Path(__file__).parents[2]
SNAKEMAKE = [sys.executable, "-m", "snakemake", "--snakefile", str(ROOT / "Snakefile")]
PEAKBENCH = [sys.executable, "-m", "peakbench", "run"]
PATIENCE_S = 240

# Files in the working folder steer a case: hold-SIZE stops it, and so on.
PLUGIN = """
import os, time
from pathlib import Path
from peakbench import Workload, variant

class Tiny(Workload):
    name = "NAME"

    def reference(self, size, inputs):
        return -inputs[0].astype("float64")

@variant("NAME", "plain", library="numpy")
def plain(task):
    with open("calls.txt", "a") as calls:
        print(f"NAME:{task.size}", os.getpid(), time.time(), file=calls)
    while Path(f"hold-{task.size}").exists():
        time.sleep(0.05)
    if Path(f"fail-{task.size}").exists():
        raise OSError(f"cannot read {Path.home()}/data or {Path.cwd()}/data")
    sign = 1 if Path(f"spoil-{task.size}").exists() else -1
    task.note = os.environ.get("TINY_NOTE", "")
    return lambda: sign * task.inputs[0]
"""
# A GPU library that computes on the host, for the fake driver. A row's note is its worker's card.
ON_FAKE_GPUS = """
from pathlib import Path
from peakbench import Library, Workload, variant
from peakbench.hardware.cuda import visible_gpus
from peakbench.timing import timer

class Pretend(Library):
    name, device = "pretend", "gpu"

    def __init__(self, threads):
        super().__init__(threads)
        timer.add_device_time = lambda *_: None

class Card(Workload):
    name = "card"

    def reference(self, size, inputs):
        return -inputs[0].astype("float64")

@variant("card", "plain", library="pretend")
def plain(task):
    (gpu,) = visible_gpus()
    task.note = gpu.uuid
    sign = 1 if Path(f"spoil-{gpu.uuid}").exists() else -1
    return lambda: sign * task.inputs[0]
"""
SETTINGS = """
plugins: [one.py, two.py]
workloads: [one, two]
libraries: numpy
sizes: [8, 16]
precisions: fp32
budget: 0.01
"""


class Project:
    def __init__(self, base, name="work"):
        self.folder, self.packages, self.temporary = base / name, base / "packages", base / "tmp"
        for folder in (self.folder, self.packages, self.temporary):
            folder.mkdir(exist_ok=True)
        for workload in ("one", "two"):
            self.write(f"{workload}.py", PLUGIN.replace("NAME", workload))
        self.write("tiny.yaml", SETTINGS)
        paths = (Path(__file__).with_name("site"), self.packages, ROOT / "src")
        self.variables = os.environ | {
            "PYTHONPATH": os.pathsep.join(map(str, paths)),
            "TMPDIR": str(self.temporary),
            "CUDA_VISIBLE_DEVICES": "",
            "PYTHONDONTWRITEBYTECODE": "",
        }
        self.prefix = []
        self._started, self._calls_seen = [], 0

    def write(self, name, text=""):
        (self.folder / name).write_text(text, encoding="utf-8")

    def plug_in_gpus(self, cards):
        """`cards` is as site/fake_cuda.py reads it. Gives the settings that measure them."""
        self.write("card.py", ON_FAKE_GPUS)
        self.write("cards.txt", cards)
        self.variables["FAKE_GPUS"] = str(self.folder / "cards.txt")
        return "plugins=card.py", "workloads=card", "libraries=pretend", "sizes=8", "evidence=false"

    def remove(self, name):
        (self.folder / name).unlink()

    def install(self, package, version):
        folder = self.packages / f"{package}.dist-info"
        folder.mkdir(exist_ok=True)
        (folder / "METADATA").write_text(f"Name: {package}\nVersion: {version}\n")

    def start(self, *words, command=PEAKBENCH, config="tiny.yaml"):
        """The process gets a session of its own, as a terminal's job gets a group."""
        output = self.temporary / f"output-{len(self._started)}.txt"
        line = [*self.prefix, *command, "--configfile", config, *words]
        with output.open("w") as file:
            if command is PEAKBENCH and not self.prefix:
                process = Forked(line, self.folder, self.variables, output)
            else:
                process = subprocess.Popen(
                    line,
                    cwd=self.folder,
                    env=self.variables,
                    stdout=file,
                    stderr=subprocess.STDOUT,
                    start_new_session=True,
                )
        process.said = output.read_text
        self._started.append(process)
        return process

    def run(self, *words, status=0, **how):
        return finish(self.start(*words, **how), status)

    def calls(self):
        """The case, process id and time of every preparation so far."""
        path = self.folder / "calls.txt"
        lines = path.read_text().splitlines() if path.exists() else []
        return [(case, int(pid), float(at)) for case, pid, at in map(str.split, lines)]

    def measured(self):
        """The cases that were started since this was last asked."""
        calls = self.calls()
        fresh, self._calls_seen = calls[self._calls_seen :], len(calls)
        return [case for case, _ in dict.fromkeys(call[:2] for call in fresh)]

    def wait_for_case(self, case):
        wait_until(lambda: case in [call[0] for call in self.calls()[self._calls_seen :]])

    def rows(self, run="default"):
        with (self.folder / "results" / run / "results.csv").open(encoding="utf-8") as file:
            return list(csv.DictReader(file))

    def column(self, name, run="default"):
        return {f"{row['workload']}:{row['size']}": row[name] for row in self.rows(run)}

    def record_files(self, pattern="*"):
        return sorted(self.folder.glob(f"results/*/records/*/{pattern}.json.gz"))

    def processes(self):
        """Whatever still runs in the working folder, and so was started by this project."""
        everything = psutil.process_iter(["cwd"])
        return [process for process in everything if process.info["cwd"] == str(self.folder)]

    def close(self):
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        for process in self._started:
            process.wait()


def finish(process, status=0):
    """What it printed, which must hold no traceback."""
    process.wait(PATIENCE_S)
    said = process.said()
    assert process.returncode == status, said
    assert "Traceback" not in said, said
    return said


def wait_until(condition, seconds=PATIENCE_S / 2):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
