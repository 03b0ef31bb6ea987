"""A GPU's rated peaks, from its own attributes and its architecture's dense rates."""

from typing import NamedTuple

from peakbench.hardware.cuda import Gpu


class Rates(NamedTuple):
    """Fused multiply-adds a clock a multiprocessor. None where the products differ."""

    fp32: int
    fp64: int
    fp64_tensor: int | None = None
    tf32: int | None = None
    fp16: int | None = None
    fp8: int | None = None


_RATES = {
    "3.5": Rates(192, 64),
    "5.0": Rates(128, 4),
    "5.2": Rates(128, 4),
    "5.3": Rates(128, 4),
    "6.0": Rates(64, 32),
    "6.1": Rates(128, 4),
    "6.2": Rates(128, 4),
    "7.0": Rates(64, 32, fp16=512),
    "7.5": Rates(64, 2),
    "8.0": Rates(64, 32, 64, 512, 1024),
    "8.6": Rates(128, 2),
    "8.7": Rates(128, 2),
    "8.9": Rates(128, 2),
    "9.0": Rates(128, 64, 128, 1024, 2048, 4096),
    "10.0": Rates(128, 64, 64, 2048, 4096, 8192),
    "10.3": Rates(128, 2, None, 2048, 4096, 8192),
    "11.0": Rates(128, 2),
    "12.0": Rates(128, 2),
    "12.1": Rates(128, 2),
}

MMA_PEAKS = {
    "7.5": ("fp16",),
    **dict.fromkeys(("8.0", "8.6", "8.7", "12.0", "12.1"), ("tf32", "fp16")),
    "8.9": ("tf32", "fp16", "fp8"),
}
"""Where the instruction mma.sync drives the tensor units at their full rate. From 9.0 to 11.0 only
newer instructions do, and so it is for fp8 on a GeForce of 12.x."""

# Gigatransfers a second a lane, times the share of them that line coding leaves for data.
_LANE_GBITS = {
    1: 2.5 * 0.8,
    2: 5 * 0.8,
    3: 8 * 128 / 130,
    4: 16 * 128 / 130,
    5: 32 * 128 / 130,
    6: 64 * 242 / 256,
}


def rated_tflops(gpu: Gpu) -> dict[str, dict[str, float]]:
    return tflops_of(gpu.capability, gpu.multiprocessors, gpu.clock_mhz, gpu.single_to_double)


def tflops_of(
    capability: str, multiprocessors: int, clock_mhz: float, single_to_double: int = 0
) -> dict[str, dict[str, float]]:
    """By unit and precision. What is not known is left out, never guessed."""
    rates = _RATES.get(capability)
    if rates is None or not clock_mhz:
        return {}
    fp64 = rates.fp64
    if capability == "3.5" and single_to_double > 3:
        fp64 = 8  # The GeForce cards of this architecture.
    units: dict[str, dict[str, int | None]] = {
        "vector": {"fp32": rates.fp32, "fp64": fp64},
        "matrix": {
            "fp32": rates.fp32,
            "fp64": rates.fp64_tensor or fp64,
            "tf32": rates.tf32,
            "fp16": rates.fp16,
            "fp8": rates.fp8,
        },
    }
    scale = 2 * multiprocessors * clock_mhz / 1e6
    return {
        unit: {precision: rate * scale for precision, rate in by_precision.items() if rate}
        for unit, by_precision in units.items()
    }


def possible_tensor_tflops(capability: str, multiprocessors: int, clock_mhz: float) -> list[float]:
    """The two fp16 peaks that a card may have where its architecture's products differ.

    With sums in fp32, GeForce cards and the L40 have half the rate of the T4, A10 and L4.
    """
    # The Turing chips without tensor units, as in the GTX 1660, have 24 multiprocessors at most.
    has_units = capability != "7.5" or multiprocessors > 24
    if capability not in ("7.5", "8.6", "8.9", "12.0") or not has_units:
        return []
    return [2 * rate * multiprocessors * clock_mhz / 1e6 for rate in (256, 512)]


def rated_gbps(gpu: Gpu) -> float | None:
    # Integrated GPUs misreport their memory clock.
    if gpu.integrated or gpu.capability not in _RATES:
        return None
    return 2 * gpu.memory_clock_mhz * gpu.bus_bits / 8 / 1000 or None


def rated_link_gbps(generation: int | None, lanes: int | None) -> float | None:
    """One direction of the PCIe link."""
    if generation not in _LANE_GBITS or not lanes:
        return None
    return _LANE_GBITS[generation] * lanes / 8
