"""The cards that can be asked about: measured by `study=card`, or scaled from one that was."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import msgspec

from peakbench.analysis import units
from peakbench.errors import UserError
from peakbench.estimating.profile import Curve, ProfilePoint, points_of
from peakbench.estimating.sheets import SHEETS, Sheet, sheet_named, unknown_card
from peakbench.estimating.step import CUBIC, CardStep
from peakbench.hardware.rated import rated_link_gbps, tflops_of

PROFILES = Path(__file__).with_name("profiles")
_REFERENCE = next(sheet for sheet in SHEETS if sheet.name == "h100")
# The shares of their rated peaks that cards reach.
_OF_BANDWIDTH, _OF_FLOPS, _OF_LINK = 0.9, 0.9, 0.75
# A kernel that reaches this share of a peak has work for every multiprocessor.
_BUSY_SHARE = 0.1
# The share of its time that a kernel at the memory's peak would take with faster memory.
_WITHOUT_MEMORY = 0.75
_START_S = 1e-6
# How many times over these move their arrays, or whole sectors for single elements.
_PASSES = {"sort": 8, "sort_rows": 16, "take": 2, "put": 2, "norm": 5, "inner": 2}
TRANSFERS = ("upload", "download")


@dataclass(frozen=True)
class Profile:
    sheet: Sheet
    points: tuple[ProfilePoint, ...]

    @cached_property
    def curves(self) -> dict[str, Curve]:
        calls = {each.call for each in self.points}
        return {call: Curve([each for each in self.points if each.call == call]) for call in calls}


class Cost(NamedTuple):
    """Of one step."""

    host_s: float
    """On the host that the profile was measured on."""
    device_s: float
    waits: bool
    bound: str
    """What sets `device_s`: `memory`, `fp32`, `fp64`, `transfers` or `latency`."""


@dataclass(frozen=True)
class Card:
    sheet: Sheet
    profile: Profile

    @property
    def source(self) -> str:
        return "measured" if self.sheet == self.profile.sheet else "scaled"

    @property
    def memory_bytes(self) -> int:
        return round(self.sheet.memory_gib * 2**30)

    def host_pace(self, reading_s: float) -> float:
        """How many times as long a launch takes on a host with that reading as on the profile's."""
        return reading_s / self.profile.curves["host"].least_host_s

    def cost(self, step: CardStep) -> Cost:
        curves = self.profile.curves
        launch, times = curves[step.host], [self._device_s(step, each) for each in step.kernels]
        host_s = launch.least_host_s
        if step.host in step.kernels:
            host_s = launch.at(step.shape, step.is_single)[0]
        elif step.host == "wait":  # It was measured after a launch, for which it had to wait.
            host_s -= curves["elements"].least_host_s
        device_s, bound = max(times, default=(0.0, "latency"))
        return Cost(host_s, device_s, launch.waits, bound)

    def _device_s(self, step: CardStep, kernel: str) -> tuple[float, str]:
        """The measured time at this card's pace, unless its memory or its units need longer."""
        curve, measured_on = self.profile.curves[kernel], self.profile.sheet
        measured_s = curve.at(step.shape, step.is_single)[1]
        if kernel in TRANSFERS:
            link_gbps = rated_link_gbps(self.sheet.link_generation, 16) or math.inf
            return max(measured_s, step.bytes / (_OF_LINK * 1e9 * link_gbps)), "transfers"
        needs, had = _needs(self.sheet, step, kernel), _needs(measured_on, step, kernel)
        # A kernel that leaves most multiprocessors idle loses nothing on a card with fewer.
        busy = min(1, max(had.values()) / measured_s / _BUSY_SHARE)
        fewer = measured_on.multiprocessors / self.sheet.multiprocessors
        paced_s = measured_s * fewer**busy * measured_on.clock_mhz / self.sheet.clock_mhz
        if self.source == "scaled" and had["memory"] > _OF_BANDWIDTH * measured_s:
            paced_s *= _WITHOUT_MEMORY
        bound = max(needs, key=needs.__getitem__)
        if step.bytes < self.sheet.cache_mib * 2**20 / 2:
            needs["memory"] = 0
        needed_s = max(needs.values()) + min(curve.least_device_s, _START_S)
        if needed_s > paced_s:
            return needed_s, max(needs, key=needs.__getitem__)
        return paced_s, bound if busy == 1 else "latency"


def card(name: str | Path) -> Card:
    """By its name, or from a result folder of `study=card`. It raises a UserError for any other."""
    if isinstance(name, str) and (sheet := sheet_named(name)):
        is_shipped = (PROFILES / f"{sheet.name}.json").exists()
        return Card(sheet, _shipped(sheet if is_shipped else _REFERENCE))
    if not str(name) or not (folder := Path(name).expanduser()).is_dir():
        raise unknown_card(str(name))
    profile = profile_in(folder)
    _check_whole(profile, folder)
    return Card(profile.sheet, profile)


def cards(names: Iterable[str | Path]) -> list[Card]:
    """Each once. A text may name several, with commas between them."""
    listed = (
        name.split(",") if isinstance(name, str) and not os.path.isdir(name) else [name]
        for name in names
    )
    return list({each.sheet: each for each in map(card, chain(*listed))}.values())


def profile_in(folder: Path) -> Profile:
    from peakbench.analysis.table import load_results

    rows = [r for r in load_results([folder]).cases if r.library == "cupy" and r.sound]
    if not any(row.workload == "operation" for row in rows):
        raise UserError(f"{folder} holds no card's profile. `peakbench run study=card` makes one.")
    if len(kinds := {str(row.hardware) for row in rows}) > 1:
        raise UserError(
            f"{folder} holds several cards: {units.listed(sorted(kinds))}. "
            "Measure each in a run of its own."
        )
    gpu = rows[0].records[0].environment["gpu"]
    sheet = Sheet(
        name=f"./{folder}" if sheet_named(str(folder)) else str(folder),
        title=units.printable(gpu["name"]),
        capability=gpu["capability"],
        multiprocessors=gpu["multiprocessors"],
        clock_mhz=gpu["clock_mhz"] or 1,
        gbps=gpu["rated_gbps"] or max(row.gbps for row in rows),
        memory_gib=gpu["memory_bytes"] / 2**30,
        cache_mib=gpu["cache_bytes"] / 2**20,
        link_generation=gpu["link_generation"] or 0,
    )
    return Profile(sheet, tuple(points_of(rows)))


@cache
def _shipped(sheet: Sheet) -> Profile:
    text = (PROFILES / f"{sheet.name}.json").read_bytes()
    return Profile(sheet, msgspec.json.decode(text, type=tuple[ProfilePoint, ...]))


def _check_whole(profile: Profile, folder: Path) -> None:
    """Without a call's smallest and largest cases, its other sizes cannot be told."""
    curves, wanted = profile.curves, _shipped(_REFERENCE).curves
    if lacking := sorted(c for c in wanted if c not in curves or not curves[c].covers(wanted[c])):
        raise UserError(
            f"the profile in {folder} lacks cases of {units.listed(lacking)}. "
            "Finish it with `peakbench run study=card retry=true`."
        )


def _needs(sheet: Sheet, step: CardStep, kernel: str) -> dict[str, float]:
    """The least time for its arithmetic, and for its bytes."""
    precision = "fp32" if step.is_single else "fp64"
    unit = "matrix" if kernel in CUBIC else "vector"
    rated = tflops_of(sheet.capability, sheet.multiprocessors, sheet.clock_mhz)
    tflops = rated[unit][precision] if rated else math.inf
    return {
        precision: step.flops / (_OF_FLOPS * 1e12 * tflops),
        "memory": step.bytes * _PASSES.get(kernel, 1) / (_OF_BANDWIDTH * 1e9 * sheet.gbps),
    }
