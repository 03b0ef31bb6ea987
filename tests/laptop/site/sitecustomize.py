"""Hides, in every Python process, what the system that HIDE_AS names lacks.

Libraries that have a build for each system are imported first, as they would choose it themselves.
"""

import builtins
import errno
import io
import os
import platform
import select
import signal
import subprocess
import sys

import psutil

SYSTEM = os.environ["HIDE_AS"]


def hide(owner, names):
    for name in names.split():
        delattr(owner, name)


def without_linux_files(function):
    def call(path=".", *arguments, **options):
        caller = sys._getframe(1).f_globals["__name__"]
        if str(path).startswith(("/proc/", "/sys/")) and not caller.startswith("psutil"):
            raise FileNotFoundError(errno.ENOENT, "hidden", path)
        return function(path, *arguments, **options)

    return call


class WindowsPopen(subprocess.Popen):
    def __init__(self, *arguments, pass_fds=(), preexec_fn=None, **options):
        assert not pass_fds
        assert not preexec_fn
        super().__init__(*arguments, **options)


platform.system = lambda: SYSTEM
builtins.open = io.open = without_linux_files(io.open)
os.stat, os.listdir, os.scandir = map(without_linux_files, (os.stat, os.listdir, os.scandir))
hide(os, "sched_getaffinity sched_setaffinity")
hide(psutil.Process, "cpu_num cpu_affinity")
sys.modules["snakemake"] = None
if SYSTEM == "Darwin":
    import resource

    hide(resource, "RUSAGE_THREAD")
else:
    import concurrent.futures.thread  # noqa: F401
    import logging  # noqa: F401
    import random  # noqa: F401

    sys.modules.update(dict.fromkeys(["resource", "fcntl", "pwd", "grp", "termios"]))
    hide(os, "register_at_fork fork killpg execv execve pread fchmod O_NOFOLLOW")
    hide(signal, "SIGALRM SIGHUP SIGKILL SIGSTOP SIGCONT setitimer pthread_sigmask")
    hide(select, "select")
    subprocess.Popen = WindowsPopen
