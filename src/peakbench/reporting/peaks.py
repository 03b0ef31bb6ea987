"""The peak that each row is held against: configured, else rated, else measured."""

from collections import defaultdict
from typing import Any

Row = dict[str, Any]


class Ceilings:
    """The best measured rates, by hardware, precision and thread count."""

    def __init__(self, rows: list[Row]) -> None:
        self._best: dict[tuple[Any, ...], dict[int, float]] = defaultdict(dict)
        for row in rows:
            if row["ceiling"] and row["status"] == "ok":
                rate = row["tflops" if row["ceiling"] == "compute" else "gbps"]
                by_threads = self._best[_hardware(row), row["ceiling"], row["precision"]]
                by_threads[row["threads"]] = max(rate, by_threads.get(row["threads"], 0))

    def of(self, row: Row, ceiling: str, precision: str) -> tuple[float | None, int | None]:
        """At the fewest measured threads that cover the row's, and that count.

        So a serial library in a run on all CPUs is held against the whole machine.
        """
        by_threads = self._best.get((_hardware(row), ceiling, precision), {})
        threads = min((count for count in by_threads if count >= row["threads"]), default=None)
        return (None, None) if threads is None else (by_threads[threads], threads)


def peak_columns(row: Row, gpu: dict[str, Any], machine: dict[str, Any], ceilings: Ceilings) -> Row:
    """`gpu` is the record's description of its GPU, if any; `machine` is from the settings."""
    precision, configured = row["precision"], machine.get("peaks", {}).get(row["device"], {})
    # Bandwidth is the same in any precision, and the reduced ones are given fp32's ceilings.
    measured_tflops, _ = ceilings.of(row, "compute", precision)
    measured_gbps, threads = ceilings.of(
        row, "bandwidth", "fp64" if precision == "fp64" else "fp32"
    )

    rates = configured.get("tflops", {})
    rated = gpu.get("rated_tflops", {})
    configured_tflops = rates.get(precision)
    if row["unit"] == "matrix" and precision == "fp64":
        # A vector figure must not stand in for tensor units that are known to be faster.
        tensor = rated.get("matrix", {}).get("fp64", 0) > rated.get("vector", {}).get("fp64", 0)
        configured_tflops = rates.get("fp64_tensor", None if tensor else configured_tflops)
    rated_tflops = rated.get(row["unit"], {}).get(precision)
    tflops, tflops_source = _first(configured_tflops, rated_tflops, measured_tflops)

    configured_gbps, rated_gbps = configured.get("gbps"), gpu.get("rated_gbps")
    if row["link_bytes"]:
        # The link carries both directions at once, so the busier one sets the least time.
        duplex = row["bytes"] / row["link_bytes"]
        configured_gbps, rated_gbps = (
            link and link * duplex
            for link in (configured.get("link_gbps"), gpu.get("rated_link_gbps"))
        )
        measured_gbps = None
    gbps, gbps_source = _first(configured_gbps, rated_gbps, measured_gbps)

    return {
        "peak_tflops": tflops,
        "peak_gbps": gbps,
        "percent_flops": _percent(row["tflops"], tflops),
        "percent_bandwidth": _percent(row["gbps"], gbps),
        "peak_tflops_source": tflops_source,
        "peak_gbps_source": gbps_source,
        "peak_threads": threads if row["device"] == "cpu" else None,
        "rated_tflops": rated_tflops,
        "rated_gbps": rated_gbps,
        "measured_tflops": measured_tflops,
        "measured_gbps": measured_gbps,
    }


def _hardware(row: Row) -> tuple[Any, ...]:
    return row["machine"], row["device"], row["gpu"], row["hardware"]


def _first(*peaks: float | None) -> tuple[float | None, str | None]:
    for peak, source in zip(peaks, ("configured", "rated", "measured"), strict=True):
        if peak:
            return peak, source
    return None, None


def _percent(rate: float | None, peak: float | None) -> float | None:
    # Divided first, or a ceiling could come out a hair above itself.
    return None if rate is None or peak is None else 100 * (rate / peak)
