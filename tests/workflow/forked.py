"""`peakbench run` in a real process of its own, forked from one that has imported Snakemake.

Those imports take a third of a tiny run. Other commands, and any on a cluster, start afresh.
"""

import multiprocessing
import os
import runpy
import sys
import tempfile

_SERVER = multiprocessing.get_context("forkserver")
# Not `workflow.command_line`, which notes the working folder as it is imported.
_SERVER.set_forkserver_preload(
    ["smart_open", "snakemake.cli", "snakemake.report.html_reporter", "peakbench.workflow.messages"]
)


class Forked:
    """It has what the tests use of a `Popen`."""

    def __init__(self, command, folder, variables, output):
        self._process = _SERVER.Process(target=_run, args=(command, folder, variables, output))
        self._process.start()
        self.pid = self._process.pid

    @property
    def returncode(self):
        return self._process.exitcode

    def wait(self, seconds=None):
        self._process.join(seconds)


def _run(command, folder, variables, output):
    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    tempfile.tempdir = None
    with output.open("a") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
    paths = variables["PYTHONPATH"].split(os.pathsep)
    sys.path[:0], sys.orig_argv, sys.argv = paths, command, command[2:]
    runpy.run_path(os.path.join(paths[0], "sitecustomize.py"))
    runpy.run_module("peakbench", run_name="__main__")
