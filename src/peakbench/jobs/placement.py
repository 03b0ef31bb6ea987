"""A series as it turns out on the machine that runs it: its device, threads and cases."""

import os
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from peakbench.hardware.cpu import ASSUMED_CACHE_BYTES, usable_cpus
from peakbench.hardware.cuda import DriverError, Gpu, visible_gpus
from peakbench.hardware.device import Device
from peakbench.hardware.environment import describe_environment, speed_variables
from peakbench.hardware.installing import suited
from peakbench.model.choice import chosen
from peakbench.model.library import Library
from peakbench.model.precision import PRECISIONS
from peakbench.model.registry import Registry
from peakbench.model.result import Case, Result
from peakbench.model.series import Series, Step, digest
from peakbench.model.size import AUTO, Size, parse_size
from peakbench.model.variant import Variant
from peakbench.model.work import work_of
from peakbench.model.workload import Workload
from peakbench.workers.messages import CaseName

# Snakemake sets most of these to the job's cores, which is 1 under `--cores 1`.
_THREAD_VARIABLES = (
    "GOTO_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OMP_THREAD_LIMIT",
    "OPENBLAS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
# These would change a case's precision or its thread count behind its label.
_CLEARED = re.compile(
    "CUBLAS_.*EMULAT.*|CUPY_TF32|NVIDIA_TF32_OVERRIDE|TORCH_ALLOW_TF32_CUBLAS_OVERRIDE"
    "|(ONEDNN|DNNL)_DEFAULT_FPMATH_MODE|MKL_BLAS_COMPUTE_MODE|MKL_DOMAIN_NUM_THREADS|OMP_DYNAMIC"
)


@dataclass(frozen=True)
class Pending:
    step: Step
    variant: Variant
    blank: Result
    """Its identity and work, with no outcome yet."""
    serial: bool = False
    size: Size = AUTO
    workload: Workload = field(default_factory=Workload)
    """With the values of its parameters."""
    sustain_s: float = 0.0

    @property
    def case_name(self) -> CaseName:
        case = self.blank.case
        names = case.workload, case.variant, case.precision, case.size, case.parameters
        return CaseName(*names, self.step.files)


class Placement:
    def __init__(self, series: Series, registry: Registry) -> None:
        self.series, self.registry = series, registry
        self.workload = registry.workloads[series.workload]
        self.library = registry.libraries[series.library]
        self.threads = series.threads or usable_cpus()
        self.gpu: Gpu | None = None
        self.driver_error = ""
        if series.gpu is not None:
            try:
                gpus = visible_gpus()
                self.gpu = gpus[series.gpu] if series.gpu < len(gpus) else None
            except DriverError as error:
                self.driver_error = str(error)
        self.environment: dict[str, Any] = describe_environment(self.gpu) | {
            "packages": self.library.versions(),
            "variables": speed_variables(self.library.device),
            "threads": self.threads,
            "builds": {},
            "cleared": sorted(filter(_CLEARED.fullmatch, os.environ)),
        }

    @property
    def device(self) -> Device:
        if self.gpu is None:
            cache_bytes = self.environment["cpu"]["cache_bytes"] or ASSUMED_CACHE_BYTES
            return Device("cpu", self.threads, cache_bytes)
        gpu, memory = self.gpu, self.gpu.memory_bytes // (2 if self.gpu.integrated else 1)
        return Device("gpu", gpu.multiprocessors, gpu.cache_bytes, gpu.capability, memory)

    @property
    def has_rated_peaks(self) -> bool:
        gpu = self.environment["gpu"] or {}
        return bool(gpu.get("rated_tflops") and gpu.get("rated_gbps"))

    @property
    def has_ceilings(self) -> bool:
        return self.workload.ceiling is not None

    @cached_property
    def runs_plugins(self) -> bool:
        registry, series = self.registry, self.series
        return not (
            series.library in registry.built_in_libraries
            and series.workload in registry.built_in_workloads
            and all(variant in registry.built_in_variants for variant in self._variants.values())
        )

    @cached_property
    def known_files(self) -> set[Path]:
        """Code and `inputs`, which count in a case's key and so need no watching as data."""
        code = self.registry.dependencies.with_imports(
            Path(p).resolve() for p in self.series.plugins
        )
        kernels = (path for variant in self._variants.values() for path in variant.kernels)
        inputs = (Path(name) for step in self.series.steps for name in step.files)
        return {path.resolve() for path in (*code, *kernels, *inputs)}

    def pending(self) -> list[Pending]:
        """Without repeats: `auto` may turn out to be a size that was also named."""
        series = self.series
        method = (series.method.budget, series.method.energy and series.gpu is not None)
        self.environment["code"] = {
            name: digest(self.registry.code_digest(series.workload, series.library, found), method)
            for name, found in self._variants.items()
        }
        listed = (self.placed(step) for step in series.steps if self._is_listed(step))
        return list({each.blank.case: each for each in listed}.values())

    def _is_listed(self, step: Step) -> bool:
        worth = self.workload.is_worth_adding(self.device, PRECISIONS[step.precision])
        return not step.search and (worth or not step.implied)

    def worker_variables(self) -> dict[str, str]:
        variables = {name: v for name, v in os.environ.items() if not _CLEARED.fullmatch(name)}
        variables |= dict.fromkeys(_THREAD_VARIABLES, str(self.threads))
        if self.series.gpu is not None:
            # The worker sees this GPU alone, so that every library's device 0 is the right one.
            visible = os.environ.get("CUDA_VISIBLE_DEVICES")
            index = self.series.gpu
            card = visible.split(",")[index] if visible else str(index)
            # Were a card lost during the job, the numbers of those after it would change.
            if self.series.by_uuid and self.gpu and card.strip().isdigit():
                card = self.gpu.uuid
            variables["CUDA_VISIBLE_DEVICES"] = card
        else:
            variables["JAX_PLATFORMS"] = "cpu"  # Or it would also open every GPU.
        return variables

    @cached_property
    def _variants(self) -> dict[str, Variant]:
        series, names = self.series, dict.fromkeys(step.variant for step in self.series.steps)
        return {n: self.registry.variant(series.workload, series.library, n) for n in names}

    def placed(self, step: Step) -> Pending:
        series, precision = self.series, PRECISIONS[step.precision]
        size, variant = parse_size(step.size), self._variants[step.variant]
        workload, _, tuning = chosen(self.workload, variant, step.parameters, step.files)
        # Zeros, say, would give a peak that no real data reaches.
        ceiling = workload.ceiling if size == AUTO and step.parameters == tuning else None
        if size == AUTO:
            size = workload.automatic_size(self.device, precision)
        serial = variant.serial or self.library.is_serial(variant.needs, size)
        case = Case(
            machine=series.machine,
            device=self.library.device,
            workload=series.workload,
            variant=step.variant,
            library=series.library,
            precision=step.precision,
            size=str(size),
            threads=1 if serial else self.threads,
            data=variant.data,
            cache=series.method.cache,
            gpu=series.gpu,
            parameters=step.parameters,
        )
        work = work_of(workload, variant, size, precision, ceiling, tuning)
        sustain_s = 0.0 if step.implied else series.method.sustain
        identity = self._identity() + ([sustain_s] if sustain_s else [])
        key = digest(case, series.repeat, self.environment["code"][step.variant], identity)
        blank = Result(key, case, series.repeat, work, "error")
        return Pending(step, variant, blank, serial, size, workload, sustain_s)

    def _identity(self) -> list[Any]:
        """Models, not serial numbers: a job resumed on a twin node keeps its finished cases."""
        facts, gpu = self.environment, self.environment["gpu"] or {}
        hardware = (facts["cpu"]["model"], gpu.get("name"), gpu.get("driver"))
        card = [gpu.get("uuid")] if self.series.by_uuid else []
        return [hardware, facts["packages"], facts["variables"], self.series.inspection, *card]


def clear_overrides() -> None:
    """For a process that runs a case itself, as a worker would."""
    for name in list(filter(_CLEARED.fullmatch, os.environ)):
        del os.environ[name]


def install_command(library: type[Library]) -> str:
    return suited(library.install)


def missing_reason(library: type[Library]) -> str:
    """Empty if everything it needs is installed."""
    absent = [name for name, version in library.versions().items() if version is None]
    if not absent:
        return ""
    return f"{library.name} needs {' and '.join(absent)}. To install: {install_command(library)}"
