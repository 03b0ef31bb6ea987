"""Show the workloads, variants, libraries, studies and cards, and what is unavailable here."""

import argparse
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping

from peakbench.analysis import units
from peakbench.estimating.cards import card
from peakbench.estimating.sheets import SHEETS
from peakbench.hardware.cuda import DriverError, visible_gpus
from peakbench.hardware.rated import tflops_of
from peakbench.jobs.placement import missing_reason
from peakbench.model.parameters import Parameter
from peakbench.model.registry import Registry
from peakbench.model.workload import FILL, parameters_of
from peakbench.settings.loading import load_settings_here, studies, workflow_folder
from peakbench.settings.sources import read_config

_DATA = ("fill", "inputs")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", nargs="*", metavar="key=value", help="such as plugins=mine.py")


def main(arguments: argparse.Namespace) -> int:
    config = workflow_folder() / "config"
    registry = Registry(load_settings_here(config, [], arguments.words).plugins)
    print(
        "Workloads, their parameters (the default first) and their variants (* runs by default)",
        *_workloads(registry),
        sep="\n",
    )
    print(f"\nTheir data\n  fill={FILL.describe()}\n  inputs=your .npy files, one for each input")
    print("\nLibraries", *_libraries(registry), sep="\n")
    print("\nStudies")
    for name, path in studies(config).items():
        print(f"  {name:<12} {read_config(path)['question']}")
    print("\nCards, for `explain --gpu` and estimate=", *_cards(), sep="\n")
    return 0


def _cards() -> Iterator[str]:
    for each in (card(sheet.name) for sheet in SHEETS):
        sheet = each.sheet
        peaks = tflops_of(sheet.capability, sheet.multiprocessors, sheet.clock_mhz)["vector"]
        rates = f"fp64 at 1/{peaks['fp32'] / peaks['fp64']:.0f} of its fp32 rate"
        memory = f"{sheet.memory_gib:g} GiB at {units.byte_rate(sheet.gbps)}"
        yield f"  {sheet.name:<12} {each.source:<9} {sheet.title}: {memory}, {rates}"


def _workloads(registry: Registry) -> Iterator[str]:
    for name, workload in registry.workloads.items():
        yield f"  {name}: sizes {workload.size_syntax}; {', '.join(workload.precisions)}"
        stated = {key: each for key, each in parameters_of(workload).items() if key not in _DATA}
        yield from _parameters(stated)
        libraries_with: dict[str, list[str]] = defaultdict(list)
        for library, kind in registry.libraries.items():
            variants = registry.variants_of(name, library)
            if names := [f"{v.name}*" if v.is_default_on(kind) else v.name for v in variants]:
                libraries_with[", ".join(names)].append(library)
        for listed, libraries in libraries_with.items():
            text = f"{', '.join(libraries)}: {listed}"
            yield textwrap.fill(
                text, 100, initial_indent=" " * 6, subsequent_indent=" " * 8, break_on_hyphens=False
            )
        for each in registry.variants:
            if name in each.workloads:
                yield from _parameters(each.parameters, f" (of {each.name})")


def _parameters(parameters: Mapping[str, Parameter], owner: str = "") -> Iterator[str]:
    for name, parameter in parameters.items():
        yield f"      {name}={parameter.describe()}{owner}"


def _libraries(registry: Registry) -> Iterator[str]:
    try:
        no_gpu = "" if visible_gpus() else "CUDA shows no GPU here"
    except DriverError as error:
        no_gpu = str(error)
    for name, library in registry.libraries.items():
        reasons = [no_gpu if library.device == "gpu" else "", missing_reason(library)]
        version = next(iter(library.versions().values()), "")
        state = f"unavailable: {'; '.join(filter(None, reasons))}" if any(reasons) else version
        yield f"  {name:<12} {library.device}  {state}"
