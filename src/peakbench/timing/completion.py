"""Finishes, inside the clock, a result that its call only promises."""

from collections.abc import Callable
from concurrent.futures import Future
from operator import methodcaller
from typing import Any

Finisher = Callable[[Any], Any]

# An array that hands out its memory has been computed, or is waited for with its device.
_MEMORY = ("__array_interface__", "__cuda_array_interface__", "__dlpack__")


def waiter_for(result: Any) -> Finisher | None:
    """What waits for a result like this one, if its work goes on after the call returns."""
    if isinstance(result, Future):
        return Future.result
    if hasattr(result, "block_until_ready"):
        return methodcaller("block_until_ready")
    if isinstance(result, tuple | list) and result and all(map(waiter_for, result)):
        waiters: list[Any] = list(map(waiter_for, result))
        return lambda parts: [wait(part) for wait, part in zip(waiters, parts, strict=False)]
    return None


def may_be_lazy(result: Any) -> bool:
    """Whether it is an array that may be computed only when it is read, as Dask's are."""
    return hasattr(result, "shape") and not any(hasattr(result, name) for name in _MEMORY)


def finishing(call: Callable[[], Any], finish: Finisher | None) -> Callable[[], Any]:
    return call if finish is None else lambda: finish(call())
