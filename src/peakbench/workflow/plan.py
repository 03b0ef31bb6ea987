"""One invocation's matrix. It follows from the settings alone, so a login node can make it."""

from dataclasses import replace
from typing import Any

from peakbench.errors import UserError
from peakbench.estimating.cards import cards
from peakbench.hardware.environment import scrub
from peakbench.model.parameters import texts_in
from peakbench.model.precision import COMPLEX
from peakbench.model.registry import Registry
from peakbench.model.series import EVERY_GPU, Series
from peakbench.model.size import parse_size
from peakbench.repeating.recipe import Recipe, recipe_of
from peakbench.settings.loading import Settings
from peakbench.settings.machines import fan_out
from peakbench.settings.parts import MatrixPart, listed_for
from peakbench.storage.receipts import logs_folder, reports_folder, results_folder, work_folder
from peakbench.storage.selection import Selection
from peakbench.workflow.expected_cases import with_checked_cases
from peakbench.workflow.matrix import expand, with_plugins
from peakbench.workflow.searches import is_search

_OF_ONE_INVOCATION = ("retry", "force", "submit", "wait", "estimate")


class RunPlan:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.registry = settings, Registry(settings.plugins)
        self.cards = cards(settings.estimate)
        machines = tuple(with_checked_cases(each, self.registry) for each in settings.machines)
        self.machines = {machine.name: machine for machine in fan_out(machines)}
        everything = expand(replace(settings, machines=(*self.machines.values(),)), self.registry)
        self.series = [
            each
            for each in everything
            if each.gpu is None or not self.machines[each.machine].cpu_only
        ]
        if not self.series:
            raise UserError("the selection has only GPU libraries, and no machine has a `gpu`.")
        if EVERY_GPU in settings.gpus and all(each.cpu_only for each in machines):
            raise UserError(
                "every GPU is to be measured, and no machine has a `gpu`. Add `gpu: any`."
            )
        self.results, self.reports = results_folder(settings.run), reports_folder(settings.run)
        self.logs, self.work = logs_folder(settings.run), work_folder(settings.run)
        self._named = {(each.machine, each.name): each for each in self.series}
        self._threads_vary = len({each.threads for each in self.series if each.gpu is None}) > 1

    def label(self, machine: str, name: str) -> str:
        """Just enough to tell the series from the others."""
        series = self._named[machine, name]
        words = [f"{series.workload} on {series.library}"]
        if series.gpu is None and self._threads_vary:
            words.append(f"{series.threads or 'all'} thread{'' if series.threads == 1 else 's'}")
        if series.gpu == EVERY_GPU:
            words.append("every GPU")
        elif series.gpu is not None and len(self.settings.gpus) > 1:
            words.append(f"GPU {series.gpu}")
        if self.settings.repeats > 1:
            words.append(f"repeat {series.repeat}")
        return (f"{machine}: " if len(self.machines) > 1 else "") + ", ".join(words)

    def describe(self, machine: str, name: str) -> str:
        steps = self._named[machine, name].steps
        sizes = ", ".join(dict.fromkeys(step.search or step.size for step in steps))
        precisions = ", ".join(dict.fromkeys(step.precision for step in steps))
        columns = [*dict.fromkeys(step.parameters or "defaults" for step in steps)]
        stated = ", ".join(columns[:6]) + (", ..." if len(columns) > 6 else "")
        parameters = "" if columns == ["defaults"] else f"; {stated}"
        return f"{self.label(machine, name)}; {precisions}; {sizes}{parameters}"

    def code_of(self, series: Series) -> list[str]:
        used = {step.variant for step in series.steps}
        return [
            self.registry.code_digest(series.workload, series.library, variant)
            for variant in self.registry.variants_of(series.workload, series.library)
            if variant.name in used
        ]

    def selection(self) -> Selection:
        """Without its keys, which only the jobs can tell."""
        settings = self.settings
        # Machines are described apart, since their accounts and set-up commands are private.
        given = {
            key: value for key, value in settings.given.items() if key not in _OF_ONE_INVOCATION
        }
        if "machines" in given:
            given["machines"] = [machine.name for machine in settings.machines]
        given = _without_private_paths(given)
        if settings.plugins:
            given["plugins"] = [scrub(path) for path in settings.plugins]
        workloads = self.registry.workloads.items()
        own = [name for name, each in workloads if COMPLEX.keys() & {*each.precisions}]
        machines = {name: machine.published(own) for name, machine in self.machines.items()}
        if settings.method.sustain:
            machines = {name: each | {"sustained": True} for name, each in machines.items()}
        searched = sorted({series.workload for series in self.series if is_search(series)})
        return Selection(settings.run, [], settings.question, given, machines, searched=searched)

    def recipe(self) -> Recipe:
        settings, registry = self.settings, self.registry
        parts = tuple(with_plugins(part, settings, registry) for part in settings.parts)
        parts = tuple(map(self._as_measured, parts))
        used = {series.library for series in self.series}
        # Typed out, each library must match a case, and narrowing may have left one without.
        asked = {each.library for each in self.series if not all(s.implied for s in each.steps)}
        named = [name for name in settings.chosen.get("libraries", ()) if name in asked]
        chosen = settings.chosen | {"libraries": named}
        return recipe_of(replace(settings, parts=parts, chosen=chosen), registry, used)

    def _as_measured(self, part: MatrixPart) -> MatrixPart:
        """Typed out, it must mean the same. A study's parameter may have lost its workload, and
        files bring their sizes and precisions only while none are named."""
        steps = {
            name: [step for each in self.series if each.workload == name for step in each.steps]
            for name in (part.workloads if part.parameters else ())
        }
        columns = {step.parameters for each in steps.values() for step in each}
        taken = {name.lower() for column in columns for name in texts_in(column)}
        kept = {name: value for name, value in part.parameters.items() if name in taken}
        part = replace(part, parameters=_without_private_paths(kept))
        if "inputs" not in kept:
            return part
        fed = {name: [step for step in each if step.files] for name, each in steps.items()}
        sizes = {name: (*dict.fromkeys(parse_size(s.size) for s in fed[name]),) for name in fed}
        precisions = (*dict.fromkeys(step.precision for each in fed.values() for step in each),)
        if part.precisions_named or precisions[1:]:  # Named, each would go with every file.
            precisions = part.precisions if part.precisions_named else ()
        sizes |= {
            name: listed_for(part.sizes, name) or () for name in fed if part.names_sizes(name)
        }
        return replace(part, sizes=sizes, large_sizes={}, precisions=precisions)


def _without_private_paths(given: Any, is_path: bool = False) -> Any:
    """The settings with the home and working folders taken out of `inputs`."""
    if isinstance(given, dict):
        return {k: _without_private_paths(v, k.lower() == "inputs") for k, v in given.items()}
    if isinstance(given, list):
        return [_without_private_paths(each, is_path) for each in given]
    return scrub(given) if is_path and isinstance(given, str) else given
