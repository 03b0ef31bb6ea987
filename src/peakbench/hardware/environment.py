"""The hardware and software behind a record, with nothing private in it."""

import getpass
import os
import platform
import re
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_info

from peakbench.hardware import rated
from peakbench.hardware.cpu import describe_cpu
from peakbench.hardware.cuda import Gpu, cuda_version
from peakbench.hardware.nvml import Sensors
from peakbench.version import __version__

# A list of names, never a pattern, so that no secret can match.
_SPEED_VARIABLES = {
    "cpu": (
        "GOMP_CPU_AFFINITY",
        "JULIA_EXCLUSIVE",
        "JULIA_THREAD_SLEEP_THRESHOLD",
        "KMP_AFFINITY",
        "MKL_CBWR",
        "MKL_ENABLE_INSTRUCTIONS",
        "NPY_DISABLE_CPU_FEATURES",
        "NUMBA_CPU_NAME",
        "NUMBA_THREADING_LAYER",
        "NUMPY_MADVISE_HUGEPAGE",
        "OMP_PLACES",
        "OMP_PROC_BIND",
        "OMP_WAIT_POLICY",
        "OPENBLAS_CORETYPE",
        "XLA_FLAGS",
    ),
    "gpu": (
        "CUBLAS_WORKSPACE_CONFIG",
        "CUDA_LAUNCH_BLOCKING",
        "CUDA_MODULE_LOADING",
        "CUPY_ACCELERATORS",
        "CUPY_GPU_MEMORY_LIMIT",
        "PYTORCH_CUDA_ALLOC_CONF",
        "XLA_FLAGS",
    ),
}


def node_name() -> str:
    # Slurm's name comes first: several of its nodes can share a host name.
    return os.environ.get("SLURMD_NODENAME") or platform.node()


def speed_variables(device: str) -> dict[str, str]:
    """The user's environment variables that change this device's speed."""
    return {
        name: scrub(os.environ[name]) for name in _SPEED_VARIABLES[device] if name in os.environ
    }


def describe_environment(gpu: Gpu | None) -> dict[str, Any]:
    return {
        "node": node_name(),
        "cpu": describe_cpu(),
        "gpu": None if gpu is None else _describe_gpu(gpu),
        "system": f"{platform.system()} {platform.release()}",
        "python": platform.python_version(),
        "peakbench": __version__,
    }


def loaded_blas() -> list[dict[str, Any]]:
    return [pool for pool in threadpool_info() if pool["user_api"] == "blas"]


def scrub(text: str) -> str:
    """Take the working folder, the home folder and the user's name out of any paths."""
    for folder, stand_in in ((Path.cwd(), "."), (Path.home(), "~")):
        if folder != folder.parent:
            text = re.sub(rf"{re.escape(str(folder))}(?![\w-])", stand_in, text)
    with suppress(ImportError, KeyError, OSError):
        text = re.sub(rf"(?<=[/\\]){re.escape(getpass.getuser())}\b", "USER", text)
    return text


def _describe_gpu(gpu: Gpu) -> dict[str, Any]:
    sensors = Sensors(gpu)
    facts, c2c_gbps = (
        asdict(gpu) | sensors.describe(),
        None if gpu.integrated else sensors.c2c_gbps(),
    )
    link = "NVLink-C2C" if c2c_gbps else None if gpu.integrated or gpu.coherent else "PCIe"
    if link != "PCIe":  # NVML still shows a PCIe link, but the data does not go by it.
        facts |= dict.fromkeys(("link_generation", "link_lanes", "current_link_lanes"))
    pcie_gbps = rated.rated_link_gbps(facts["link_generation"], facts["link_lanes"])
    return facts | {
        "cuda": ".".join(map(str, cuda_version() or ())),
        "rated_tflops": rated.rated_tflops(gpu),
        "rated_gbps": rated.rated_gbps(gpu),
        "link": link,
        "rated_link_gbps": c2c_gbps or pcie_gbps,
    }
