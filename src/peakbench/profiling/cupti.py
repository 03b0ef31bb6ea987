"""Records the kernels and copies of a call, on any library, with CUPTI's activity interface.

An attached CUPTI slows every launch, even while it records nothing. So it is never attached to a
process that has anything left to time. It also leaves after each trace, since it remembers a
kernel's name past the kernel's life, and gives it to one that cuFFT later loads in its place.
"""

import ctypes
import struct
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_uint32, c_void_p
from dataclasses import replace
from time import perf_counter
from typing import Any

from peakbench.hardware.environment import scrub
from peakbench.hardware.installing import suited
from peakbench.model.evidence import Activity
from peakbench.profiling.activities import folded, short_name
from peakbench.timing.timer import Function

NO_TRACE = "The GPU's kernels could not be listed"
# Values of CUpti_ActivityKind, CUptiResult and CUpti_ActivityFlag.
_COPY, _FILL, _KERNEL, _PEER_COPY = KINDS = 1, 2, 10, 22
_NO_MORE_RECORDS, _OTHER_SUBSCRIBER = 12, 39
_FORCED = 1
# The fields that are read lie at these offsets in every release from 12.0 to 13.5, and the tests
# check them against whichever headers are installed. They cannot be had from NVIDIA at run time:
# - Its bindings, cupti-python, require a CUPTI of their own release, and PyTorch pins another.
# - The headers need a C compiler, do not come with every copy of the library, and say only in
#   comments which of their numbered structs a release writes.
# So a later major release is refused, until those tests have passed with its headers.
_KIND = struct.Struct("I")
_KERNEL_FIELDS = struct.Struct("6x H 8x 2Q 20x 3i 3i 2i 20x P")
_COPY_FIELDS = struct.Struct("4x 3B x 3Q")
RECORD_BYTES = max(_KERNEL_FIELDS.size, _COPY_FIELDS.size)
_DIRECTIONS = {1: "upload", 3: "upload", 2: "download", 4: "download"}
_HOST_MEMORY = {1: "pageable", 2: "pinned"}
# Values of CUPTI_API_VERSION: the first release after 13, and 12.6.
_UNKNOWN_FROM, _DETACHES_FROM = 140000, 24
# A buffer holds some 20,000 records.
_BUFFER_BYTES, _MOST_BUFFERS = 2**22, 16
_MOST_CALLS, _ENOUGH_S = 3, 0.5

_Request = ctypes.CFUNCTYPE(None, POINTER(c_void_p), POINTER(c_size_t), POINTER(c_size_t))
_Complete = ctypes.CFUNCTYPE(None, c_void_p, c_uint32, c_void_p, c_size_t, c_size_t)
_NEVER_CALLED = ctypes.CFUNCTYPE(None)(lambda: None)

Launch = tuple[int, int, Activity]
"""With its start and end, in nanoseconds."""


class TraceError(Exception):
    """Its message ends a sentence for the user."""


def lack_sentence(lack: str, reason: str) -> str:
    return scrub(f"{lack}: {' '.join(reason.split())[:400].rstrip('.')}.")


def load_cupti() -> ctypes.CDLL:
    """The copy that a library such as PyTorch has loaded already, if there is one."""
    try:
        from cuda.pathfinder import load_nvidia_dynamic_lib

        return ctypes.CDLL(load_nvidia_dynamic_lib("cupti").abs_path)
    except Exception as error:
        install = suited("pip install 'cuda-toolkit[cupti]=={cuda}.*' 'cuda-pathfinder>=1.4.1'")
        raise TraceError(
            f"CUPTI could not be loaded ({type(error).__name__}). To install: {install}"
        ) from error


class Tracer:
    """Only an `expendable` process takes a CUPTI so old that it may crash as it leaves."""

    def __init__(self, expendable: bool = False) -> None:
        self._cupti, version = load_cupti(), c_uint32()
        self._ask("GetVersion", byref(version))
        if version.value >= _UNKNOWN_FROM:
            raise TraceError("this CUPTI is newer than CUDA 13, and its records may differ")
        if not expendable and version.value < _DETACHES_FROM:
            raise TraceError("a CUPTI older than CUDA 12.6 cannot safely leave this process again")
        self._buffers: dict[int, ctypes.Array] = {}
        self._free: list[int] = []
        self._filled: list[tuple[int, int]] = []
        self._callbacks = _Request(self._lend), _Complete(self._take_back)
        _TRACERS.append(self)

    def trace(
        self, call: Function, synchronize: Function, before: Function | None = None
    ) -> tuple[Activity, ...]:
        """Of the quickest of a few calls, as the first pays for CUPTI's own preparations."""
        traces: list[list[Activity]] = []
        with self._attached(synchronize):
            deadline = perf_counter() + _ENOUGH_S
            while not traces or (len(traces) < _MOST_CALLS and perf_counter() < deadline):
                if before:
                    before()
                synchronize()
                traces.append(self._recorded(call, synchronize))
        if not all(traces):
            raise TraceError("CUPTI saw no kernel and no copy in a call")
        return folded(min(traces, key=lambda each: max(a.start_s + a.duration_s for a in each)))

    @contextmanager
    def _attached(self, synchronize: Function) -> Iterator[None]:
        # Subscribing is how CUPTI's users keep out of each other's way. No callback is enabled.
        self._ask("Subscribe", byref(subscriber := c_void_p()), _NEVER_CALLED, None)
        try:
            self._ask("ActivityRegisterCallbacks", *self._callbacks)
            yield
        finally:
            with suppress(Exception):  # A device that has faulted is idle too.
                synchronize()
            self._ask("Unsubscribe", subscriber)
            self._ask("Finalize")
            while self._free:
                del self._buffers[self._free.pop()]

    def _recorded(self, call: Function, synchronize: Function) -> list[Activity]:
        found, dropped = self._collected(call, synchronize)
        if dropped:
            raise TraceError(f"CUPTI had no room for {dropped:,} of the call's launches")
        if not all(0 < start <= end for start, end, _ in found):
            raise TraceError("CUPTI could not time some of the call's launches")
        found.sort(key=lambda each: each[0])
        return [
            replace(activity, start_s=(start - found[0][0]) / 1e9, duration_s=(end - start) / 1e9)
            for start, end, activity in found
        ]

    def _collected(self, call: Function, synchronize: Function) -> tuple[list[Launch], int]:
        """With the number for which there was no room."""
        dropped = c_size_t()
        try:
            for kind in KINDS:
                self._ask("ActivityEnable", kind)
            call()
            synchronize()
        finally:
            self._cupti.cuptiActivityFlushAll(_FORCED)
            for kind in KINDS:
                self._cupti.cuptiActivityDisable(kind)
            self._cupti.cuptiActivityGetNumDroppedRecords(None, 0, byref(dropped))
            filled, self._filled = self._filled, []
            self._free += [address for address, _ in filled]
        records = (each for buffer in filled for each in self._records_in(*buffer))
        return launches_in(records, ctypes.string_at), dropped.value

    def _records_in(self, address: int, size: int) -> Iterator[c_void_p]:
        record = c_void_p()
        buffer = c_void_p(address), c_size_t(size), byref(record)
        while size and self._ask("ActivityGetNextRecord", *buffer) != _NO_MORE_RECORDS:
            yield record

    def _lend(self, address: Any, size: Any, most_records: Any) -> None:
        if not self._free and len(self._buffers) < _MOST_BUFFERS:
            buffer = (ctypes.c_uint64 * (_BUFFER_BYTES // 8))()
            self._buffers[ctypes.addressof(buffer)] = buffer
            self._free.append(ctypes.addressof(buffer))
        address[0], size[0] = (self._free.pop(), _BUFFER_BYTES) if self._free else (None, 0)
        most_records[0] = 0

    def _take_back(self, context: int, stream: int, address: int, size: int, used: int) -> None:
        if address:
            self._filled.append((address, used))

    def _ask(self, name: str, *arguments: Any) -> int:
        status, text = getattr(self._cupti, f"cupti{name}")(*arguments), c_char_p()
        if status == _OTHER_SUBSCRIBER:
            raise TraceError("another profiler, such as Nsight or PyTorch's, holds this process")
        if status and (name, status) != ("ActivityGetNextRecord", _NO_MORE_RECORDS):
            self._cupti.cuptiGetResultString(c_int(status), byref(text))
            raise TraceError(f"cupti{name} failed with {(text.value or b'').decode() or status}")
        return status


_TRACERS: list[Tracer] = []
"""CUPTI may call back for as long as the process lives, so no tracer is ever freed."""


def launches_in(records: Iterable[c_void_p], text_at: Callable[[int], bytes]) -> list[Launch]:
    """`text_at` reads a kernel's name, in the process that made the records."""
    found = []
    for record in records:
        (kind,) = _fields(record, _KIND)
        if kind in KINDS:
            found.append(_kernel(record, text_at) if kind == _KERNEL else _copy(record, kind))
    return found


def _kernel(record: c_void_p, text_at: Callable[[int], bytes]) -> Launch:
    registers, start, end, *shape, static, dynamic, name = _fields(record, _KERNEL_FIELDS)
    shown = short_name(text_at(name)) if name else "kernel"
    grid, block = tuple(shape[:3]), tuple(shape[3:])
    return start, end, Activity("kernel", shown, 0, 0, grid, block, registers, static + dynamic)


def _copy(record: c_void_p, kind: int) -> Launch:
    direction, source, target, size, start, end = _fields(record, _COPY_FIELDS)
    what: Any = "fill" if kind == _FILL else _DIRECTIONS.get(direction, "copy")
    name = what
    if what == "upload" and source in _HOST_MEMORY:
        name = f"upload from {_HOST_MEMORY[source]} memory"
    if what == "download" and target in _HOST_MEMORY:
        name = f"download to {_HOST_MEMORY[target]} memory"
    return start, end, Activity(what, name, 0, 0, copied_bytes=size)


def _fields(record: c_void_p, layout: struct.Struct) -> tuple[int, ...]:
    return layout.unpack(ctypes.string_at(record, layout.size))
