"""A worker of each version, both alive. One runs at a time, and the other is stopped by a signal,
so that no thread of its library spins on."""

from collections.abc import Mapping
from functools import partial
from time import monotonic
from typing import cast

import psutil

from peakbench.timing.paired import Interrupted, Rounds
from peakbench.timing.sampling import Samples
from peakbench.timing.turns import size_turns, take_block, take_counted
from peakbench.workers.driver import WorkerProcess, first_to_answer
from peakbench.workers.messages import (
    AnswerT,
    Failure,
    Finished,
    Proceed,
    Request,
    Turn,
    Waiting,
)

# A side hangs if it takes this long, and so many times what the other took or it did before.
HANG_S, _HANG_FACTOR = 8, 30


class EndedError(Exception):
    """A trial ended in the middle of its turns."""


class Pair:
    _fewest_rounds = 1

    def __init__(self, timeout: float | None) -> None:
        """Without a `timeout` from the user, a side is held to the other's pace."""
        self._timeout = timeout
        self._workers: dict[int, WorkerProcess] = {}
        self._ended: dict[int, Finished] = {}
        """How each side's trial of the current case has ended."""

    def close(self) -> None:
        for worker in self._workers.values():
            worker.close()

    def _race(
        self, requests: Mapping[int, Request], timeout: float, seconds: float, patience: float
    ) -> list[Rounds]:
        """Takes each side's trial to its end. Gives one block, or none if a side had no turns."""
        start, blocks = monotonic(), []
        ready = self._prepare(requests, timeout)
        limit_s = self._limit_s(monotonic() - start, timeout)
        if len(ready) == 2:
            # CPUs differ in speed from moment to moment, so both sides start their turns on one.
            cpu = psutil.Process().cpu_num() if hasattr(psutil.Process, "cpu_num") else 0
            batches = [partial(self._turn, side, cpu, limit_s) for side in (0, 1)]
            contenders = [Samples(batches[n], ready[n].single_calls) for n in (0, 1)]
            if counts := [each.turns for each in ready.values() if each.turns]:
                blocks.append(take_counted(contenders, min(counts)))
            else:
                size_turns(contenders)
                taken = take_block(contenders, seconds, patience, fewest=self._fewest_rounds)
                blocks.append(taken[1])
        limit_s = max(limit_s, self._limit_s((monotonic() - start) / 2, timeout))
        for n in ready.keys() - self._ended.keys():
            self._ended[n] = cast(Finished, self._ask(n, Proceed(), limit_s))
        return blocks

    def _turn(self, n: int, cpu: int, limit_s: float, calls: int) -> float:
        answer = self._ask(n, Turn(calls, cpu), limit_s)
        if isinstance(answer, Finished):
            self._ended[n] = answer
            raise EndedError
        return Interrupted(answer.seconds) if answer.interrupted else answer.seconds

    def _limit_s(self, usual_s: float, timeout: float) -> float:
        return self._timeout or min(timeout, round(max(HANG_S, _HANG_FACTOR * usual_s)))

    def _ask(self, n: int, request: Request[AnswerT], timeout: float) -> AnswerT | Failure:
        answer = self._workers[n].ask(request, timeout)
        self._workers[n].pause()
        return answer

    def _prepare(self, requests: Mapping[int, Request], timeout: float) -> dict[int, Waiting]:
        """Gives the sides that are ready for their turns. They prepare at the same time."""
        start, busy, ready = monotonic(), {self._workers[n]: n for n in requests}, {}
        for worker, n in busy.items():
            worker.send(requests[n])
        while busy:
            worker = first_to_answer(busy, timeout) or next(iter(busy))
            n, answer = busy.pop(worker), worker.receive(timeout)
            worker.pause()
            if isinstance(answer, Waiting):
                ready[n], timeout = answer, self._limit_s(monotonic() - start, timeout)
            elif answer.status == "timeout":
                reason = f"{answer.reason}. If it is only slow to prepare, set `timeout`"
                self._ended[n] = Failure("timeout", reason)
            else:
                self._ended[n] = answer
        return ready
