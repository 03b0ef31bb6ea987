"""Keeps the threads of a pool out of each other's way, and out of the next contender's.

A BLAS or OpenMP pool spins for up to 0.2 s after its call, in case another follows. That helps
whoever uses the same pool, and takes CPUs from anyone else.
"""

import os
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from time import perf_counter, sleep

from peakbench.hardware.cpu import allowed_cpus

_THREADS = "/proc/self/task"
_CPU_FIELD = 36  # Of a thread's `stat`, counted from its state.
# Intel's OpenMP spins longest. A thread that outlasts this never rests, and is not awaited again.
_LONGEST_SPIN_S = 0.3
_POLL_S = 0.001
# Looking at every thread can take milliseconds, so a pool is learnt in its owner's first turns.
_TURNS_TO_LEARN = 4


def running_threads(among: Iterable[str] | None = None) -> set[str]:
    """The ids of this process's other threads that are on a CPU, or waiting for one."""
    return set(_cpus_of_running(among)) - {str(threading.get_native_id())}


def spread_threads() -> None:
    """Moves running threads that share a CPU to free ones.

    Beside a busy neighbour the scheduler may leave two threads of a pool on one CPU, where each
    spins out its time slice waiting for the other. A product then takes sixty times as long.
    """
    cpus, caller = _cpus_of_running(None), str(threading.get_native_id())
    free, taken = {*allowed_cpus()} - {*cpus.values()}, set()
    for name in sorted(cpus, key=lambda name: name != caller):
        if cpus[name] in taken and free:
            move_thread(int(name), free.pop())
        taken.add(cpus[name])


def move_thread(thread: int, cpu: int) -> None:
    """If it may run there. It is not left pinned, as the threads that it starts would be too."""
    with suppress(OSError, AttributeError):  # Only Linux lets a thread be placed.
        if cpu in (allowed := os.sched_getaffinity(thread)):
            os.sched_setaffinity(thread, {cpu})
            os.sched_setaffinity(thread, allowed)


def _threads() -> list[str]:
    return os.listdir(_THREADS) if os.path.isdir(_THREADS) else []


def _cpus_of_running(among: Iterable[str] | None) -> dict[str, int]:
    found = {}
    for name in _threads() if among is None else among:
        with suppress(OSError):  # It has ended.
            fields = Path(f"{_THREADS}/{name}/stat").read_bytes().rpartition(b")")[2].split()
            if fields[:1] == [b"R"]:
                found[name] = int(fields[_CPU_FIELD])
    return found


class Pools:
    def __init__(
        self,
        running: Callable[[Iterable[str] | None], set[str]] = running_threads,
        clock: Callable[[], float] = perf_counter,
        wait: Callable[[float], None] = sleep,
        turns_to_learn: float = _TURNS_TO_LEARN,
    ) -> None:
        self._running, self._clock, self._wait = running, clock, wait
        self._turns_to_learn = turns_to_learn
        self._left_spinning: dict[Hashable, set[str]] = defaultdict(set)
        self._turns: Counter[Hashable] = Counter()
        self._restless: set[str] = set()

    @contextmanager
    def turn_of(self, owner: Hashable) -> Iterator[None]:
        """The threads that run when it ends are taken to be the owner's."""
        self.make_way_for(owner)
        yield
        if self._is_learning(owner):
            self._left_spinning[owner] |= self._running(None)
        self._turns[owner] += 1

    def make_way_for(self, owner: Hashable) -> None:
        """Waits until the threads that only others use have gone to sleep."""
        learning = self._is_learning(owner)
        known = self._running(None) if learning else set().union(*self._left_spinning.values())
        foreign = known - self._left_spinning[owner] - self._restless
        deadline = self._clock() + _LONGEST_SPIN_S
        while (foreign := self._running(foreign)) and self._clock() < deadline:
            self._wait(_POLL_S)
        self._restless |= foreign

    def _is_learning(self, owner: Hashable) -> bool:
        return self._turns[owner] < self._turns_to_learn
