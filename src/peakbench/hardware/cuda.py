"""The GPUs as CUDA numbers them.

This asks the driver itself, because it must tell "no GPU" from "a GPU that CuPy cannot use",
and NVML ignores CUDA_VISIBLE_DEVICES. It makes no context, and needs only the standard library.
"""

import ctypes
import os
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

_NO_DEVICE = 100
_STUB_LIBRARY = 34
# Values of CUdevice_attribute.
_CLOCK_KHZ, _MULTIPROCESSORS, _INTEGRATED = 13, 16, 18
_MEMORY_CLOCK_KHZ, _BUS_BITS, _L2_BYTES = 36, 37, 38
_MAJOR, _MINOR, _SINGLE_TO_DOUBLE, _HOST_PAGE_TABLES = 75, 76, 87, 100


class DriverError(Exception):
    """There is a CUDA driver, but it does not work."""


@dataclass(frozen=True)
class Gpu:
    name: str
    uuid: str
    pci_id: str
    capability: str
    multiprocessors: int
    clock_mhz: float
    memory_clock_mhz: float
    bus_bits: int
    cache_bytes: int
    memory_bytes: int
    integrated: bool
    single_to_double: int
    """The FP32 rate over the FP64 rate, as the driver states it."""
    coherent: bool = False
    """Whether it reads the host's own page tables, which no GPU does over PCIe."""


def cuda_version() -> tuple[int, int] | None:
    """The newest CUDA that the driver supports."""
    driver, version = _load_driver(), ctypes.c_int()
    if driver is None or driver.cuDriverGetVersion(ctypes.byref(version)):
        return None
    return version.value // 1000, version.value % 1000 // 10


def visible_gpus() -> list[Gpu]:
    driver = _load_driver()
    if driver is None or (status := driver.cuInit(0)) in (_NO_DEVICE, _STUB_LIBRARY):
        return []
    _check(status)
    count = ctypes.c_int()
    _check(driver.cuDeviceGetCount(ctypes.byref(count)))
    return [_describe(driver, index) for index in range(count.value)]


def gpus_in_use() -> dict[int, Callable[[], None]]:
    """The GPUs that any library has opened in this process, each with what waits for all its work.

    It opens none itself, and does not initialise the driver.
    """
    driver, count = _load_driver(), ctypes.c_int()
    found: dict[int, Callable[[], None]] = {}
    if driver is None or driver.cuDeviceGetCount(ctypes.byref(count)):
        return {}
    for index in range(count.value):
        device, flags, active = ctypes.c_int(), ctypes.c_uint(), ctypes.c_int()
        _check(driver.cuDeviceGet(ctypes.byref(device), index))
        _check(driver.cuDevicePrimaryCtxGetState(device, ctypes.byref(flags), ctypes.byref(active)))
        context = ctypes.c_void_p()
        # After a kernel's fault this fails, and there is nothing left to wait for.
        if active and not driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), device):
            driver.cuDevicePrimaryCtxRelease_v2(device)
            found[index] = partial(_synchronize, driver, context)
    return found


def toolkit_major() -> int | None:
    """The CUDA release, 12 or 13, whose builds of CuPy suit this machine; None without a GPU."""
    try:
        gpus, version = visible_gpus(), cuda_version()
    except DriverError:
        return None
    if not gpus or version is None or version[0] < 12:
        return None
    # CUDA 13 compiles for nothing older than Turing, though its driver still runs such cards.
    return 13 if version[0] >= 13 and all(float(gpu.capability) >= 7.5 for gpu in gpus) else 12


def _describe(driver: ctypes.CDLL, index: int) -> Gpu:
    device, memory = ctypes.c_int(), ctypes.c_size_t()
    name, pci_id, identifier = (ctypes.create_string_buffer(size) for size in (256, 32, 16))
    _check(driver.cuDeviceGet(ctypes.byref(device), index))
    _check(driver.cuDeviceGetName(name, len(name), device))
    _check(driver.cuDeviceGetPCIBusId(pci_id, len(pci_id), device))
    _check(driver.cuDeviceGetUuid(identifier, device))
    _check(driver.cuDeviceTotalMem_v2(ctypes.byref(memory), device))

    def attribute(number: int) -> int:
        value = ctypes.c_int()
        _check(driver.cuDeviceGetAttribute(ctypes.byref(value), number, device))
        return value.value

    return Gpu(
        name=name.value.decode(),
        uuid=f"GPU-{uuid.UUID(bytes=identifier.raw)}",
        pci_id=pci_id.value.decode(),
        capability=f"{attribute(_MAJOR)}.{attribute(_MINOR)}",
        multiprocessors=attribute(_MULTIPROCESSORS),
        clock_mhz=attribute(_CLOCK_KHZ) / 1000,
        memory_clock_mhz=attribute(_MEMORY_CLOCK_KHZ) / 1000,
        bus_bits=attribute(_BUS_BITS),
        cache_bytes=attribute(_L2_BYTES),
        memory_bytes=memory.value,
        integrated=bool(attribute(_INTEGRATED)),
        single_to_double=attribute(_SINGLE_TO_DOUBLE),
        coherent=bool(attribute(_HOST_PAGE_TABLES)),
    )


def _synchronize(driver: ctypes.CDLL, context: ctypes.c_void_p) -> None:
    _check(driver.cuCtxPushCurrent_v2(context))
    try:
        _check(driver.cuCtxSynchronize())
    finally:
        driver.cuCtxPopCurrent_v2(ctypes.byref(ctypes.c_void_p()))


def _load_driver() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return None


def _check(status: int) -> None:
    if status:
        raise DriverError(f"the CUDA driver answers with error {status}")
