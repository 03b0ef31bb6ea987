"""Runs a program as `python` would, with probes in the user's files, and has it reported on."""

import ast
import atexit
import importlib.util
import json
import os
import pickle
import runpy
import signal
import sys
from contextlib import suppress
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from subprocess import PIPE, Popen, call
from types import CodeType, TracebackType
from typing import Any

from peakbench.watching.probes import LOCAL, discount_timing, highest_memory_bytes
from peakbench.watching.samples import Sampler
from peakbench.watching.sources import OUR_FOLDER, Source, is_installed, show_plain_code
from peakbench.watching.statements import Recording
from peakbench.watching.unseen import Unseen

# Reporting needs libraries that the program may have set up in its own way, or hidden.
_REPORT = [sys.executable, "-P", "-m", "peakbench.explaining.reporting"]


class _Loader(SourceFileLoader):
    """Neither reads nor writes a file of bytecode."""

    source: Source

    def get_code(self, fullname: str) -> CodeType:
        return self.source.code


class _Finder:
    """Gives probes to the modules in a folder, and to the packages that are named."""

    def __init__(self, folder: str, packages: list[str], sampler: Sampler | None) -> None:
        self.sampler = sampler
        self._folder, self._packages = Path(folder), tuple(f"{name}." for name in packages)
        self.sources: list[Source] = []

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        others = (each for each in sys.meta_path if each is not self and hasattr(each, "find_spec"))
        spec = next(filter(None, (each.find_spec(name, path, target) for each in others)), None)
        if not (spec and spec.origin and type(spec.loader) is SourceFileLoader):
            return spec
        is_beside = Path(spec.origin).is_relative_to(self._folder) and not is_installed(spec.origin)
        is_wanted = is_beside or f"{name}.".startswith(self._packages)
        if is_wanted and not name.startswith("peakbench.") and (source := self.read(spec.origin)):
            spec.loader = loader = _Loader(name, spec.origin)
            loader.source = source
        return spec

    def read(self, file: str) -> Source | None:
        """None if it cannot be read or compiled, which Python is left to say."""
        with suppress(OSError, SyntaxError, ValueError):
            text = importlib.util.decode_source(Path(file).read_bytes())
            self.sources.append(Source(file, text, ast.parse(text, file), 0, self.sampler))
            return self.sources[-1]
        return None


def main() -> None:
    """The command line holds our options as JSON, then the program and its arguments."""
    options, target = json.loads(sys.argv[1]), sys.argv[2]
    folder = os.getcwd() if options["module"] else os.path.dirname(os.path.realpath(target))
    finder = _Finder(folder, options["include"], Sampler() if options["remedies"] else None)
    names = vars(sys.modules["__main__"])
    sys.argv[:] = sys.argv[2:]
    sys.orig_argv[1:] = ["-m", *sys.argv] if options["module"] else sys.argv
    if not sys.flags.safe_path:
        sys.path.insert(0, folder)
        _forget_modules_hidden_by(folder)
    sys.meta_path.insert(0, finder)
    show_plain_code()
    LOCAL.thread.follows_gpu = True
    before = Unseen(), highest_memory_bytes(), os.getpid(), os.getcwd(), dict(os.environ)
    atexit.register(_report, finder, options, sys.orig_argv[1:], *before)
    try:
        exec(_module(target, names) if options["module"] else _script(target, finder, names), names)
    except BaseException as error:
        if not isinstance(error, SystemExit) or error.code:
            options["failed"] = True
        _hide_our_frames()
        raise


def _script(path: str, finder: _Finder, names: dict[str, Any]) -> CodeType:
    file = os.path.join(os.getcwd(), path)
    if not (source := finder.read(file)):
        sys.exit(call([sys.executable, *sys.argv]))  # For Python's own message.
    names.update(__file__=file, __cached__=None, __loader__=SourceFileLoader("__main__", file))
    return source.code


def _module(name: str, names: dict[str, Any]) -> CodeType:
    spec: Any = None
    sys.argv[0] = "-m"
    with suppress(ModuleNotFoundError):
        spec = importlib.util.find_spec(name)
        if spec and spec.submodule_search_locations is not None:
            spec = importlib.util.find_spec(f"{name}.__main__")
    if spec is None:
        try:
            runpy.run_module(name)
        except ImportError as error:
            sys.exit(f"{sys.executable}: {error}")
    sys.argv[0] = spec.origin
    names.update(__file__=spec.origin, __cached__=spec.cached, __loader__=spec.loader)
    names.update(__package__=spec.parent, __spec__=spec)
    return spec.loader.get_code(spec.name)


def _forget_modules_hidden_by(folder: str) -> None:
    """The program's own `random.py` must be found, though we have loaded Python's."""
    names = list(sys.modules)
    for name in set(names[names.index("site") + 1 :]) - set(sys.builtin_module_names):
        path = Path(folder, name.partition(".")[0])
        if path.name != "peakbench" and any(
            each.exists() for each in (path.with_suffix(".py"), path / "__init__.py")
        ):
            del sys.modules[name]


def _hide_our_frames() -> None:
    """From the traceback that Python is about to print."""
    hook = sys.excepthook

    def without_ours(kind: Any, error: BaseException, traceback: TracebackType | None) -> None:
        frames, sys.excepthook = [], hook
        while traceback := traceback and traceback.tb_next:
            frames.append(traceback)
        ours = [each.tb_frame.f_code.co_filename.startswith(OUR_FOLDER) for each in frames]
        while ours and ours[0]:
            del ours[0], frames[0]
        # Ctrl-C may arrive inside a probe.
        for each in reversed(frames[: ours.index(True)] if any(ours) else frames):
            traceback = TracebackType(traceback, each.tb_frame, each.tb_lasti, each.tb_lineno)
        hook(kind, error.with_traceback(traceback), traceback)

    sys.excepthook = without_ours


def _report(
    finder: _Finder,
    options: dict[str, Any],
    words: list[str],
    unseen: Unseen,
    held_bytes: int,
    process: int,
    folder: str,
    variables: dict[str, str],
) -> None:
    """It runs last of all, when the program's threads and exit handlers are done."""
    if os.getpid() != process:
        return
    LOCAL.thread.stop()
    ran = [each for source in finder.sources for each in source.statements if each.calls]
    discount_timing(ran)
    texts = {source.file: source.text for source in finder.sources}
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):
            stream.flush()
    if ran:
        notes, command = tuple(unseen.notes()), [*_REPORT, json.dumps(options)]
        if options.get("failed"):
            notes = ("It ended with an error or Ctrl-C, so all this covers only what ran.", *notes)
        held_bytes += finder.sampler.held_bytes if finder.sampler else 0
        grown_bytes = max(0, highest_memory_bytes() - held_bytes)
        recording = Recording(" ".join(words), ran, texts, notes, grown_bytes)
        if samples := finder.sampler and finder.sampler.finish():
            signal.signal(signal.SIGINT, lambda *_: None)  # The report then ends its trials itself.
        with (
            suppress(KeyboardInterrupt, BrokenPipeError),
            Popen(command, stdin=PIPE, stdout=2, cwd=folder, env=variables) as report,
        ):
            pickle.dump((recording, samples), report.stdin)  # type: ignore[arg-type]
    elif texts == {} and sys.modules["__main__"].__spec__:
        print("peakbench: none of your code ran. Name its package with --include.", file=sys.stderr)
