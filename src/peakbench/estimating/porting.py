"""Says which of a profile's calls CuPy would make for an array operation."""

from collections.abc import Callable

from peakbench.estimating import elementwise, routines
from peakbench.estimating.other_calls import iterated
from peakbench.estimating.step import ROUGH, CardStep, step_like, step_over, transfer
from peakbench.watching.operands import elements_in
from peakbench.watching.operations import ArrayWork


def steps_of(work: ArrayWork) -> list[CardStep] | None:
    """None if there is no model of it. Plain Python has no steps."""
    try:
        steps = _FAMILIES[work.family](work)
    except (ArithmeticError, LookupError, TypeError, ValueError):  # As for an empty matrix.
        return None
    if steps is None or work.kind not in ("index", "store", "store_update"):
        return steps
    # Python must fetch a slice's ends from the card. An index that is there needs a gather.
    key = work.given[1] if type(work.given[1]) is tuple else (work.given[1],)
    fetched = sum(elements_in(each) for each in key if type(each) is slice)
    views = 0 if work.family == "gather" else 1 + (work.kind == "store_update")
    host = "view" if any(type(each) is slice for each in key) else "element"
    if elements_in(key) > fetched:
        host = "take"
    return [*steps, CardStep(host, count=views), CardStep("wait", count=fetched)]


def _allocation(work: ArrayWork) -> list[CardStep]:
    if work.name != "zeros":
        return [CardStep("empty")]
    size = sum(each.bytes for each in work.made)
    return [step_over("zeros", size / 8, bytes=size)]


def _scalar(work: ArrayWork) -> list[CardStep]:
    """A number from an array stays on the card, as an array of its own."""
    if work.name == "item":
        return [CardStep("wait", count=elements_in(work.given))]
    is_numpys = work.kind == "call" and work.name != "absolute"
    return [CardStep("elements")] if elements_in(work.given) or is_numpys else []


def _element(work: ArrayWork) -> list[CardStep]:
    if work.kind == "store":
        return [CardStep("store" if elements_in(work.given[2]) else "fill")]
    return [CardStep("update")] if work.kind == "store_update" else []


def _python_loop(work: ArrayWork) -> list[CardStep] | None:
    hosts = (
        ("element", "elements") if work.name == "builtins.sum" else ("element", "elements", "wait")
    )
    count = iterated(work)
    return [CardStep(host, count=count) for host in hosts] if count else None


_FAMILIES: dict[str, Callable[[ArrayWork], list[CardStep] | None]] = {
    "elementwise": elementwise.arithmetic,
    "function": elementwise.arithmetic,
    "copy": elementwise.copy,
    "reduction": routines.reduction,
    "product": routines.product,
    "fft": routines.fft,
    "linalg": routines.linalg,
    "gather": elementwise.gather,
    "sort": routines.sort,
    "random": routines.random,
    "fill": elementwise.fill,
    "allocation": _allocation,
    "scalar": _scalar,
    "element": _element,
    "other": _python_loop,
    "view": lambda work: [] if work.kind == "index" else [CardStep("reshape")],
    "sparse": lambda work: [step_like(work, "sparse", work.flops / 10, doubt=ROUGH)],
    "transfer": lambda work: [transfer(work.name, work.bytes)],
    "wait": lambda _: [CardStep("wait")],
}
