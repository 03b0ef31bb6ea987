"""The charts in one workload's section."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from peakbench.analysis import units, words
from peakbench.analysis.cases import SIDES, by_size
from peakbench.analysis.findings.device_pairs import UNORDERED_FAMILY, DevicePair, crossovers
from peakbench.analysis.findings.particulars import (
    SLOW_PRIME,
    block_threads,
    image_size,
    kernel_sweeps,
    kernel_width,
)
from peakbench.analysis.names import library_name
from peakbench.analysis.rows import Row, grouped
from peakbench.views.figures.axes import ChartAxis, log_axis, named_axis, plain, spread, time_label
from peakbench.views.figures.figure import Figure, Labeller, Mark, View, mark
from peakbench.views.figures.peak_lines import copy_levels, level, peak_levels

_MAX_ROWS = 60
_TIME = "Time per call"
_SPREAD = "Sizes that are close together are spread out."
# No built-in library has these.
_MODE_COLOURS = {"resident": "#7F77DD", "pageable": "#B8860B", "pinned": "#5F9EA0"}


class WorkloadFigures:
    def __init__(self, rows: list[Row], leads: set[int]) -> None:
        """The rows are ok and share a workload; `leads` are the cases of the first screen."""
        self._rows, self._leads, self._labeller = rows, leads, Labeller(rows)
        alike = grouped(rows, "place", "subject", "precision").values()
        self._sizes = [group for each in alike for group in by_size(each)]
        self._families = [
            group
            for each in alike
            for family, group in grouped((row for row in each if row.elements), "family").items()
            if family != UNORDERED_FAMILY and len({row.elements for row in group}) > 1
        ]

    def all(self) -> list[Figure]:
        makers = (self._rate, self._speedup, self._kernel, self._block, self._ways, self._parts)
        return [figure for make in makers if (figure := make()).views]

    def _rate(self) -> Figure:
        flops, steps = self._rows[0].by_flops, all(row.updates for row in self._rows)
        views = []
        for rows in self._families:
            x, places = size_axis(rows)
            rates = (
                r.updates_per_s / 1e9 if steps else r.tflops if flops else r.gbps for r in rows
            )
            marks = [
                _noisy(row, places[row.size], rate, **_series(row))
                for row, rate in zip(rows, rates, strict=True)
            ]
            guides = copy_levels(rows, x) if steps else peak_levels(rows, x, flops)
            y = log_axis([*_heights(marks), *(line["y"] for line in guides)])
            views.append(self._view(rows, rows[0].family, marks, x, y, guides))
        levels = "one copy of the largest array a step" if steps else "the peaks"
        caption = (
            f"Higher is faster. Bars show the samples' spread, and level lines {levels}. {_SPREAD}"
        )
        unit = "G cell updates a second" if steps else "TFLOPS" if flops else "GB/s"
        chart = ("curves", "Size", unit)
        return Figure("rate", self._rows[0].workload, "Speed against size", caption, chart, views)

    def _speedup(self) -> Figure:
        views = []
        for rows in self._families:
            found = crossovers(rows)
            compared = [pair.gpu for each in found.values() for pair in each.pairs]
            if len({row.elements for row in compared}) < 2:
                continue
            x, places = size_axis(compared)
            marks = [
                mark(
                    pair.gpu,
                    places[pair.gpu.size],
                    pair.speedup,
                    low=pair.speedup / (noise := 1 + pair.cpu.noise + pair.gpu.times[mode].noise),
                    high=pair.speedup * noise,
                    series=f"with {words.DATA[mode]}",
                    colour=_MODE_COLOURS[mode],
                    value=_pair_text(pair, mode),
                    hollow=True if pair.winner is None else None,
                )
                for mode, each in found.items()
                for pair in each.pairs
            ]
            brackets = [(mode, each.bracket) for mode, each in found.items() if each.bracket]
            bands = [
                {"x": places[low.size], "x2": places[high.size], "colour": _MODE_COLOURS[mode]}
                for mode, (low, high) in brackets
            ]
            y = log_axis([1, *_heights(marks)], lambda tick: f"{plain(tick)}×")
            even = [level(x, 1, "equal", dashed=True, left=True)]
            views.append(self._view(rows, rows[0].family, marks, x, y, even, bands))
        caption = (
            "Above the dashed line the GPU was faster. A hollow point is too close to call. "
            "A shaded band shows between which sizes the curve of its colour takes a clear lead."
        )
        chart = ("curves", "Size", "Speed-up")
        return Figure(
            "speedup",
            self._rows[0].workload,
            "How many times as fast the GPU is",
            caption,
            chart,
            views,
        )

    def _kernel(self) -> Figure:
        views = [
            self._sweep(rows, image_size(rows[0]), kernel_width, _series)
            for rows in kernel_sweeps(self._rows)
        ]
        chart = ("curves", "Kernel width", _TIME)
        title, caption = "Time against kernel width", "One image size. Lower is faster."
        return Figure("kernel", self._rows[0].workload, title, caption, chart, views)

    def _block(self) -> Figure:
        sweeps = ([row for row in rows if block_threads(row)] for rows in self._sizes)
        views = [
            self._sweep(rows, rows[0].size_text, block_threads, _library)
            for rows in sweeps
            if len({block_threads(row) for row in rows}) > 2
        ]
        chart = ("curves", "Threads a block", _TIME)
        title, caption = "Time against launch shape", "The same kernel. Lower is faster."
        return Figure("block", self._rows[0].workload, title, caption, chart, views)

    def _ways(self) -> Figure:
        def marks(row: Row) -> list[Mark]:
            found = []
            for mode, (time_s, noise) in row.times.items():
                if mode == row.data or (row.index, mode) in trips:
                    text, spread = units.seconds(time_s), 1 + noise
                    value = None if mode == row.data else f"{text} with {words.DATA[mode]}"
                    shown: Mark = {"label": _row_label(row, mode), "text": text, "value": value}
                    found += [mark(row, time_s, low=time_s / spread, high=time_s * spread, **shown)]
            return found

        # Round trips are shown for each library's quickest one alone.
        trips = {
            (min(able, key=lambda row: row.times[mode]).index, mode)
            for rows in self._sizes
            for own in grouped((row for row in rows if row.roundtrip_s), "library").values()
            for mode in ("pageable", "pinned")
            if (able := [row for row in own if mode in row.times])
        }
        caption = "Further left is faster. The scale is logarithmic."
        if trips:
            caption += " With transfers, a call copies its input to the GPU and its answer back."
        return self._by_size("ways", "Time for one call", caption, _TIME, marks)

    def _parts(self) -> Figure:
        def marks(row: Row) -> list[Mark]:
            label = _row_label(row, row.data)
            parts = {
                "whole call": row.time_s,
                "device": row.device_s,
                "host": row.enqueue_s,
                "transfers": row.roundtrip_s and row.roundtrip_s - row.time_s,
                "set-up": row.setup_s,
            }
            return [
                mark(row, time, label=label, shape=name, value=units.seconds(time))
                for name, time in parts.items()
                if time and time > 0
            ]

        caption = "Set-up is paid once, and includes the first call."
        if any(row.device == "gpu" for row in self._rows):
            caption += " The host (CPU) and the device (GPU) overlap, so the slower sets the pace."
        return self._by_size("parts", "Where a call's time goes", caption, "Time", marks)

    def _by_size(
        self, kind: str, title: str, caption: str, axis: str, marks: Callable[[Row], list[Mark]]
    ) -> Figure:
        views = []
        for rows in self._sizes:
            ranked = sorted(rows, key=lambda row: (list(SIDES).index(row.side), row.time_s))
            name, prime = rows[0].size_text, rows[0].largest_prime or 0
            if prime >= SLOW_PRIME:
                name += f" (largest prime {prime})"
            if len(ranked) > _MAX_ROWS:
                name += f" (first {_MAX_ROWS} of {len(ranked)})"
            points = [each for row in ranked[:_MAX_ROWS] for each in marks(row)]
            points.sort(key=lambda each: each["x"] if kind == "ways" else 0)
            ends = (each[end] for each in points for end in ("x", "low", "high") if end in each)
            views.append(self._view(rows, name, points, log_axis(ends, time_label)))
        return Figure(kind, self._rows[0].workload, title, caption, ("dots", axis), views)

    def _sweep(
        self,
        rows: list[Row],
        name: str,
        position: Callable[[Row], int],
        series: Callable[[Row], dict[str, str]],
    ) -> View:
        marks = [_noisy(row, position(row), row.time_s, **series(row)) for row in rows]
        x = named_axis({each["x"]: str(each["x"]) for each in marks})
        return self._view(rows, name, marks, x, log_axis(_heights(marks), time_label))

    def _view(self, rows: list[Row], name: str, marks: list[Mark], *drawn: Any) -> View:
        """`drawn` are the view's axes, then any guides and bands."""
        label = self._labeller(rows[0], rows[0].subject.partition(" ")[2], name)
        view = View(label, marks, *drawn)
        return replace(view, lead=any(row.index in self._leads for row in rows))


def size_axis(rows: list[Row]) -> tuple[ChartAxis, dict[str, float]]:
    """With each size's place on it. A family has one kernel, which the ticks leave out."""
    sizes = [group[0] for group in by_size(rows)]
    places = dict(zip((r.size for r in sizes), spread([r.elements for r in sizes]), strict=True))
    names = {
        places[row.size]: (f"{row.extent.batch} of " if row.extent.batch else "")
        + units.size(row.size if row.extent.plain else "x".join(map(str, row.extent.shape)))
        for row in sizes
    }
    return named_axis(names), places


def _pair_text(pair: DevicePair, mode: str) -> str:
    return (
        f"{units.times(pair.speedup)}: {units.seconds(pair.gpu_s)} with {words.DATA[mode]}, "
        f"against {units.seconds(pair.cpu.time_s)} for {pair.cpu.code}"
    )


def _noisy(row: Row, x: float, y: float, **more: str) -> Mark:
    return mark(row, x, y, low=y / (1 + row.noise), high=y * (1 + row.noise), **more)


def _heights(marks: list[Mark]) -> list[float]:
    return [each[end] for each in marks for end in ("low", "high")]


def _series(row: Row) -> dict[str, str]:
    return {"series": row.untuned_code + (", transfers included" if row.link_bytes else "")}


def _library(row: Row) -> dict[str, str]:
    return {"series": library_name(row.library)}


def _row_label(row: Row, mode: str) -> str:
    trip = {"pageable": " + transfers", "pinned": " + pinned transfers"}.get(mode, "")
    return f"{row.device.upper()}{trip}: {row.code}"
