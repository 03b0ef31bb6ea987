"""Times any callable, on the CPU or the GPU, by the same clock and the same rule."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cache as memoised
from inspect import signature
from itertools import repeat
from statistics import fmean, median
from time import perf_counter
from typing import Any, Never, Self

from peakbench.hardware.cuda import visible_gpus
from peakbench.hardware.nvml import Sensors
from peakbench.model.variant import SelfTimedCall
from peakbench.timing.completion import Finishing, finishing, is_queued, is_queuing, waiter_for
from peakbench.timing.eviction import cpu_evictor, gpu_evictor
from peakbench.timing.monitors import ENERGY_WINDOW_S, Aside, CpuMonitor, GpuMonitor
from peakbench.timing.sampling import Samples, sample_alone
from peakbench.timing.statistics import drifts, has_two_peaks, spread
from peakbench.timing.stopping import sample_until_known, warm_until_steady

Function = Callable[[], object]
Watch = Callable[[Any, int, float], None]
"""Is given a batch's last answer, its calls and its seconds, outside the clock."""

_ROUND_TRIPS = 9
_ROUND_TRIP_BUDGET_S = 0.05
# Ten of the ticks in which the kernel counts CPU time.
_BUSY_WINDOW_S = 0.1


@dataclass
class Timing:
    """Times are seconds a call. What does not apply, or could not be read, is None."""

    time_s: float
    noise: float
    samples: list[float] = field(repr=False)
    calls: int
    """Calls in each sample."""
    stopped: str
    """`converged` if the median is known to 1%, else `budget`."""
    setup_s: float
    busy_cpus: float
    flags: list[str] = field(default_factory=list)
    """Of `drift`, `two_peaks`, `cpu_load`, `throttled`, `gpu_shared` and `ignores_input`."""
    device_s: float | None = None
    device_method: str | None = None
    enqueue_s: float | None = None
    roundtrip_s: float | None = None
    clock_mhz: float | None = None
    memory_clock_mhz: float | None = None
    power_w: float | None = None
    temperature_c: float | None = None
    utilisation: float | None = None
    throttle_reasons: list[str] = field(default_factory=list)
    energy_j: float | None = None

    @classmethod
    def of(cls, samples: Samples, stopped: str, setup_s: float, busy_cpus: float) -> Self:
        seconds = list(map(float, samples.seconds))
        noise = spread(seconds)
        return cls(samples.time_s, noise, seconds, samples.calls, stopped, setup_s, busy_cpus)


@dataclass(frozen=True)
class Window:
    """How long to sample, and in what state."""

    budget: float
    cache: str = "warm"
    energy: bool = False
    at_least_s: float = 0.0


class Stopwatch:
    """Times batches of back-to-back calls, and keeps the host's share of each."""

    def __init__(
        self,
        call: Function,
        synchronize: Function,
        evict: Function | None = None,
        restore: Function | None = None,
        watch: Watch | None = None,
    ) -> None:
        self._call, self._synchronize = call, synchronize
        self._evict, self._restore, self._watch = evict, restore, watch
        self.enqueue_s: list[float] = []
        self.aside = Aside()
        self.watching_s = 0.0

    def __call__(self, calls: int) -> float:
        call, synchronize = self._call, self._synchronize
        if self._restore is not None:
            with self.aside:
                self._restore()
                synchronize()
        if self._evict is not None:
            self._evict()
            synchronize()
        if isinstance(call, SelfTimedCall):
            return self._show(call.answer, calls, call.seconds_of(calls))
        issue, finish = (call.issue, call.finish) if is_queuing(call) else (call, None)
        start = perf_counter()
        for _ in repeat(None, calls - 1):
            issue()
        answer = issue()
        issued = perf_counter()
        answer = finish(answer) if finish else answer
        synchronize()
        seconds = self._show(answer, calls, perf_counter() - start)
        self.enqueue_s.append((issued - start) / calls)
        # Freeing a large answer is part of the call's cost.
        start = perf_counter()
        del answer
        return seconds + (perf_counter() - start)

    def _show(self, answer: Any, calls: int, seconds: float) -> float:
        if self._watch is not None and answer is not None:
            before_s = self.aside.wall_s
            with self.aside:
                self._watch(answer, calls, seconds)
            self.watching_s += self.aside.wall_s - before_s
        return seconds


def measure(
    fn: Function,
    device: str = "cpu",
    *arguments: Never,
    budget: float = 1.0,
    cache: str = "warm",
    energy: bool = False,
    roundtrip: Function | None = None,
    **others: Never,
) -> Timing:
    """Time `fn()` in steady state; its first call is `setup_s`.

    `budget` bounds the seconds of sampling, though three samples are always taken. On the GPU,
    which needs CuPy whatever `fn` uses, `energy` lengthens the window to give `energy_j`, and
    `roundtrip` is a callable that does the same from and to host arrays.
    """
    _check_callable(fn, device, arguments, others)
    if device not in ("cpu", "gpu"):
        raise ValueError(f"device is 'cpu' or 'gpu', not {device!r}")
    if cache not in ("warm", "cold"):
        raise ValueError(f"cache is 'warm' or 'cold', not {cache!r}")
    if not 0 < budget < float("inf"):
        raise ValueError(f"budget is a positive number of seconds, not {budget!r}")
    synchronize, sensors = _open_gpu() if device == "gpu" else (_nothing, None)
    synchronize()
    start, first = perf_counter(), fn()
    if wait := waiter_for(first):
        wait(first)
    call = finishing(fn, wait, is_queued(first))
    del first
    synchronize()
    setup_s, window = perf_counter() - start, Window(budget, cache, energy)
    timing = steady_timing(call, synchronize, sensors, setup_s, window)
    if roundtrip is not None and sensors is not None:
        timing.roundtrip_s = time_round_trip(Stopwatch(roundtrip, synchronize))
    return timing


def steady_timing(
    call: Function,
    synchronize: Function,
    sensors: Sensors | None,
    setup_s: float,
    window: Window,
    restore: Function | None = None,
    watch: Watch | None = None,
) -> Timing:
    """Time a callable whose first call is behind it. `sensors` is None on the CPU.

    `restore` comes before every call, outside the clock, so calls are then timed singly.
    """
    evictor = gpu_evictor if sensors else cpu_evictor
    with evictor() if window.cache == "cold" else nullcontext() as evict:
        before = _in_turn(restore, evict)
        # With other work in the window, its energy would not be the call's.
        energy = window.energy and sensors is not None and before is None
        stopwatch = Stopwatch(call, synchronize, evict, restore, None if energy else watch)
        samples = Samples(stopwatch, single_calls=bool(before))

        def clock() -> float:
            return perf_counter() - stopwatch.watching_s

        warm_until_steady(samples, window.budget, clock)
        with (
            GpuMonitor(sensors, energy) if sensors else nullcontext() as gpu,
            CpuMonitor(stopwatch.aside) as cpu,
        ):
            at_least_s = ENERGY_WINDOW_S if energy else window.at_least_s
            poll = gpu.poll if gpu else _nothing
            stopped = sample_until_known(samples, window.budget, at_least_s, poll, clock)
        seconds = samples.seconds
        flags = {
            "drift": drifts(seconds),
            "two_peaks": has_two_peaks(seconds),
            "cpu_load": cpu.loaded,
        }
        if evict and not gpu:  # Emptying its cache keeps every CPU busy, whatever the call does.
            cpu = _monitor_alone(Stopwatch(call, synchronize, restore=restore))
        timing = Timing.of(samples, stopped, setup_s, cpu.busy_cpus)
        timing.flags = [flag for flag, raised in flags.items() if raised]
        if gpu:
            add_sensors(timing, gpu)
        if gpu and isinstance(call, SelfTimedCall):
            timing.device_method = "unseen"
        elif gpu:
            add_device_time(timing, call, median(stopwatch.enqueue_s[-len(seconds) :]), before)
        return timing


def add_sensors(timing: Timing, monitor: GpuMonitor) -> None:
    for name, value in monitor.medians().items():
        setattr(timing, name, value)
    timing.throttle_reasons = sorted(monitor.throttle_reasons)
    flags = {"throttled": monitor.throttle_reasons, "gpu_shared": monitor.shared}
    timing.flags += [flag for flag, raised in flags.items() if raised]
    if (watts := monitor.mean_power_w()) is not None:
        timing.energy_j = watts * fmean(timing.samples)


def add_device_time(
    timing: Timing, call: Function, enqueue_s: float, before: Function | None, graphs: bool = True
) -> None:
    """Measure the GPU's own time. `before` precedes each call, and its time is taken off."""
    from peakbench.timing.device_clock import device_time

    timing.device_method = "synchronises"
    if not isinstance(call, Finishing) or (call.queues and not before):
        found = device_time(call, timing.time_s, enqueue_s, before, graphs)
        timing.device_s, timing.device_method = found
    # A call that waits for the device has no time of issuing apart from it.
    timing.enqueue_s = None if timing.device_method == "synchronises" else enqueue_s


def time_round_trip(batch: Stopwatch) -> float:
    def is_done(count: int, elapsed: float) -> bool:
        return count >= _ROUND_TRIPS or elapsed >= _ROUND_TRIP_BUDGET_S

    return median(sample_alone(batch, is_done, clock=perf_counter))


def round_trip_samples(batch: Stopwatch, budget_s: float) -> list[float]:
    """Enough to know their noise, after one that touches the host's pages."""

    def is_done(count: int, elapsed: float) -> bool:
        return count > _ROUND_TRIPS and elapsed >= budget_s

    return sample_alone(batch, is_done, clock=perf_counter)[1:]


def _check_callable(fn: Function, device: Any, arguments: tuple, others: dict[str, Any]) -> None:
    """The usual slips are measure(f, u), measure(f(u)), and measure(f) where f needs arguments."""
    try:
        signature(fn, follow_wrapped=False).bind()
    except TypeError:
        takes_none = False
    except ValueError:  # A compiled function may have no signature.
        takes_none = True
    else:
        takes_none = True
    if arguments or others or not takes_none or not isinstance(device, str):
        raise TypeError(
            "measure takes a function without arguments, and then the device, 'cpu' or 'gpu'. "
            + "".join(f"It has no option `{name}`. " for name in others)
            + "To pass arguments, write measure(lambda: f(u))"
        )


def _in_turn(first: Function | None, second: Function | None) -> Function | None:
    return (lambda: (first(), second())) if first and second else first or second


def _monitor_alone(batch: Stopwatch) -> CpuMonitor:
    with CpuMonitor(batch.aside) as cpu:
        sample_alone(batch, lambda _, elapsed: elapsed >= _BUSY_WINDOW_S, clock=perf_counter)
    return cpu


def _open_gpu() -> tuple[Function, Sensors]:
    if not visible_gpus():
        raise RuntimeError("device='gpu' needs a CUDA device, and this machine shows none")
    from cupy.cuda import runtime

    return runtime.deviceSynchronize, sensors_of(runtime.getDevice())


@memoised
def sensors_of(index: int) -> Sensors:
    return Sensors(visible_gpus()[index])


def _nothing() -> None:
    pass
