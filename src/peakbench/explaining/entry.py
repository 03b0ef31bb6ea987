"""`peakbench.explain`: one call of a function, line by line."""

import linecache
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from peakbench.analysis import units
from peakbench.arrays.nested import arrays_in
from peakbench.errors import quoted
from peakbench.estimating.cards import cards
from peakbench.explaining.result import Explained
from peakbench.remedies.faster import faster
from peakbench.watching.calls import CallWatcher
from peakbench.watching.probes import discount_timing, highest_memory_bytes
from peakbench.watching.samples import Sampler
from peakbench.watching.sources import show_plain_code
from peakbench.watching.statements import Recording
from peakbench.watching.unseen import Unseen


def explain(
    function: Callable[..., Any],
    args: Any = (),
    kwargs: Mapping[str, Any] | None = None,
    gpu: Iterable[str | Path] | str | Path = (),
    remedies: bool = False,
) -> Explained:
    """Call `function(*args, **kwargs)` once, and say where its time goes and why.

    It gets the arguments themselves, and no copies. Anything but a tuple or a list is one
    argument. After Ctrl-C, the result covers what ran. `gpu` names the cards to estimate it on,
    or result folders of `study=card`.

    With `remedies`, rewrites of its hot lines are then tried on copies of what those met. The
    result's `.faster` is the function with the ones that were right and faster, or else None.
    """
    if not callable(function):
        raise TypeError(f"`explain` takes a function, not {quoted(function)}")
    positional = args if type(args) in (tuple, list) else (args,)
    chosen = cards([gpu] if isinstance(gpu, str | Path) else gpu)
    sampler = Sampler() if remedies else None
    watcher = CallWatcher(sampler)
    try:
        recording = record(function, positional, kwargs or {}, watcher)
    finally:
        samples = sampler and sampler.finish()
    explained = Explained(recording, chosen)
    if samples and (edits := explained.try_remedies(samples).best.edits()):
        explained.faster = faster(function, [*watcher.plain], watcher.texts, edits)
    return explained


def record(
    function: Callable[..., Any],
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    watcher: CallWatcher | None = None,
) -> Recording:
    """Call it once, and keep what its lines did."""
    call, watcher, answer = partial(function, *args, **kwargs), watcher or CallWatcher(), None
    name, unseen, notes = getattr(function, "__name__", type(function).__name__), Unseen(), []
    held_bytes = highest_memory_bytes()
    show_plain_code()
    try:
        answer = watcher.run(call, follow_gpu=True)
    except KeyboardInterrupt:
        notes.append("It was interrupted, so this covers only what ran.")
    except Exception:
        print(Explained(_recording(watcher, function, name, [])), file=sys.stderr)
        raise
    if watcher.unread:
        names = units.listed(f"`{each}`" for each in watcher.unread)
        notes.append(f"The source of {names} cannot be read, so it has no lines of its own.")
    recording = _recording(watcher, function, name, notes + unseen.notes())
    crossing = _array_bytes((*args, *kwargs.values())), _array_bytes((answer,))
    held_bytes += watcher.sampler.held_bytes if watcher.sampler else 0
    return replace(
        recording, grown_bytes=max(0, highest_memory_bytes() - held_bytes), crossing=crossing
    )


def _array_bytes(values: tuple[Any, ...]) -> int:
    return sum(each.nbytes for each in arrays_in(values) if isinstance(each, np.ndarray))


def _recording(watcher: CallWatcher, function: Any, name: str, notes: list[str]) -> Recording:
    whole, *statements = watcher.statements
    if name == "<lambda>" or not statements:  # The call itself is then the only line for its time.
        code = getattr(function, "__code__", None)
        whole.file, whole.line = (code.co_filename, code.co_firstlineno) if code else (name, 1)
        whole.code = linecache.getline(whole.file, whole.line).strip() or f"{name}(...)"
        statements.append(whole)
    discount_timing(statements)
    return Recording(f"`{name}`", statements, watcher.texts, tuple(notes))
