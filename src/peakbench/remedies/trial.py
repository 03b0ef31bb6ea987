"""The worker that makes one rewrite, and races it against the original on a sample."""

import ast
import pickle
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import Any

from peakbench.arrays.host import on_one_thread
from peakbench.arrays.libraries import sharing_the_gpu
from peakbench.calls.arguments import bound, copied
from peakbench.calls.inspection import gpu_waiter
from peakbench.racing.contenders import Contender
from peakbench.racing.contest import Contest, Rules
from peakbench.racing.outcome import RaceOutcome
from peakbench.remedies.edits import IMPORTS, Edit, edited, span_of, statements_of, support_for
from peakbench.remedies.flow import flow_of
from peakbench.remedies.messages import Tried, Try
from peakbench.remedies.rewrites import REWRITES, graph
from peakbench.remedies.site import NotAssuredError, Site
from peakbench.timing.verdict import THRESHOLD
from peakbench.workers.messages import Failure
from peakbench.workers.serving import Channel, describe

_RULES = Rules(THRESHOLD, 1.0, None, check=True, scratch=(), is_experiment=True)
_WIDEST = 1.5
# A race makes some tens of calls, so a longer loop makes only some of its rounds.
_WANTED_RUN_S, _LONGEST_RUN_S = 0.04, 2.0


def tried(site: Site, remedy: str, run_s: float) -> Tried:
    """`run_s` is how long one run of the site took in the program."""
    try:
        edit = REWRITES[remedy].rewritten(site)
        short, share = _shortened(site, run_s) if site.is_loop else (site, 1.0)
        short_edit = edit if short is site else REWRITES[remedy].rewritten(short)
    except NotAssuredError as error:
        return Tried("skipped", str(error))
    loading_s = sum(map(_loading_s, {*edit.imports} - {"cupy"}))
    original, arguments = as_function(short)
    candidate = as_function(short, short_edit)[0]
    _seconds(original, arguments)
    first_s = _seconds(candidate, arguments)
    if not all(e and all(e.values()) for e in candidate.__globals__.get("_GRAPHS", {}).values()):
        return Tried("skipped", graph.NOT_CAPTURED)
    old, new = _raced(original, candidate, arguments)
    if old.status != "ok" or not old.timing:
        return Tried("unchecked", f"for the original, {_gist(old.remarks)}")
    # A race only remarks on another dtype, and on another answer for other values.
    doubts = [each for each in new.remarks if "first function" in each]
    if doubts or not (new.timing and new.judgement) or "ignores_input" in new.timing.flags:
        status = "wrong" if new.status == "ok" else new.status
        return Tried(status, _gist(doubts or new.remarks), new.error)
    setup_s = max(0, first_s - new.timing.time_s) / (share if edit.title == graph.WHOLE_LOOP else 1)
    run_s = old.timing.time_s / share
    return Tried("ok", "", new.error, new.judgement, edit, run_s, setup_s, loading_s)


def _raced(original: Any, candidate: Any, arguments: dict[Any, Any]) -> list[RaceOutcome]:
    """A race ends once its verdict is clear, which may be too soon to state a gain."""
    contenders = [Contender("original", original, None), Contender("remedy", candidate, None)]
    outcomes = Contest(contenders, arguments, _RULES).run()
    judged = outcomes[1].judgement
    is_vague = judged and judged.ratio < 1 and judged.high > _WIDEST * judged.low
    return Contest(contenders, arguments, _RULES).run() if is_vague else outcomes


def as_function(site: Site, edit: Edit | None = None) -> tuple[Any, dict[Any, Any]]:
    """The site's code, or else the edit's, as a function of the values that it reads."""
    inputs, outputs, shared = flow_of(site) if site.is_loop else (site.data_in(site.node), [], [])
    code = edit.code if edit else site.text[slice(*span_of(site.text, site.node))]
    body, edits = statements_of(site, code), [*site.edits, edit] if edit else []
    if not site.is_loop and not isinstance(site.node, ast.Return):
        targets = getattr(site.node, "targets", None) or [site.node.target]
        outputs = [ast.unparse(each) for each in targets if not isinstance(each, ast.Subscript)]
    parameters = ", ".join(map(site.parameter, inputs))
    function: Any = ast.parse(f"def run({parameters}): return {', '.join(outputs)}").body[0]
    function.body[:0] = body
    called = [
        edited(site.text, edits, *span_of(site.text, each)) for each in site.functions.values()
    ]
    parts = [IMPORTS[name] for each in edits for name in each.imports]
    parts += [*support_for(edits).values(), *(each.definitions for each in edits), *called]
    # Annotations and default values may name what the worker does not have.
    tree = ast.parse("\n".join(["from __future__ import annotations", *parts]))
    tree.body.append(function)
    names = {
        site.parameter(p): value
        for p, value in site.values.items()
        if p in shared or not site.is_data(p)
    }
    exec(ast.unparse(site.flattened(tree)), names)
    # These copies have no source to read, and the values no owners.
    names["_is_as_copied"] = names["_is_stored"] = lambda *_: True
    for path in inputs:
        names.setdefault(path.partition(".")[0], None)
    return names["run"], dict(enumerate(site.values[path] for path in inputs))


def _shortened(site: Site, run_s: float) -> tuple[Site, float]:
    """With evenly spread rounds of its loop, and their share of all."""
    loop, every, share = site.node, round(run_s / _WANTED_RUN_S), 1.0
    is_counted = isinstance(loop, ast.For) and not any(type(e) is ast.Break for e in ast.walk(loop))
    if every > 2 and is_counted:
        over = loop.iter.args[0] if site.callee(loop.iter).name == "enumerate" else loop.iter
        rounds = site.evaluated(over)
        first = min(every, len(rounds)) // 2
        share = len(kept := rounds[first::every]) / len(rounds) if len(rounds) else 1
        code = repr(kept) if type(kept) is range else f"({ast.unparse(over)})[{first}::{every}]"
        site = _with_code(site, over, code)
    if run_s * share > _LONGEST_RUN_S:
        raise NotAssuredError("it takes too long to race, and its rounds cannot be thinned out")
    return site, share


def _with_code(site: Site, node: Any, code: str) -> Site:
    """Every statement stays on its line."""
    start, end = span_of(site.text, node)
    code = "(" + code + "\n" * site.text.count("\n", start, end) + ")"
    shift = len(code) - (end - start)
    edits = (
        replace(each, start=each.start + shift, end=each.end + shift)
        if each.start > start
        else each
        for each in site.edits
    )
    text = site.text[:start] + code + site.text[end:]
    return Site(text, site.region, tuple(edits), site.may_thread)


@cache
def _loading_s(library: str) -> float:
    """What a program pays once, which for Numba includes a first compiling."""
    start = perf_counter()
    exec(IMPORTS[library], names := {})  # type: ignore[var-annotated]
    if library == "numba":
        names["numba"].njit(lambda x: x)(0)
    return perf_counter() - start


def _seconds(function: Callable[..., Any], arguments: dict[Any, Any]) -> float:
    call, wait = bound(function, copied(arguments)), gpu_waiter(True)
    wait()
    start = perf_counter()
    call()
    wait()
    return perf_counter() - start


def _gist(remarks: list[str]) -> str:
    """Without the advice on a race's options."""
    return "; ".join(each.split(". ")[0].replace("first function", "original") for each in remarks)


def _answer(request: Try) -> Tried:
    with on_one_thread(), sharing_the_gpu():
        return tried(
            pickle.loads(Path(request.site_file).read_bytes()), request.remedy, request.run_s
        )


if __name__ == "__main__":
    Channel().serve({Try: _answer}, lambda error: Failure("error", describe(error, ())))
