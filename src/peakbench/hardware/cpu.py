"""The host: its processors, caches and memory, as far as this process may use them."""

import os
import platform
import re
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import psutil

from peakbench.hardware import cgroups

SYSTEM_CPUS = Path("/sys/devices/system/cpu")
# Where the system does not tell, guess high: too small a guess would measure the cache.
ASSUMED_CACHE_BYTES = 64 * 2**20


def allowed_cpus() -> list[int]:
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def usable_cpus() -> int:
    """What `threads=all` means. A quota is rounded down, since more threads would be stalled."""
    allowed, quota = len(allowed_cpus()), cgroups.cpu_quota()
    return allowed if quota is None else max(1, min(allowed, int(quota)))


def last_cache_bytes() -> int | None:
    """Summed over the distinct last-level caches of the allowed CPUs."""
    caches: dict[tuple[int, str], int] = {}
    for cpu in allowed_cpus():
        for folder in SYSTEM_CPUS.glob(f"cpu{cpu}/cache/index*"):
            try:
                level, sharers, size = (
                    (folder / name).read_text().strip()
                    for name in ("level", "shared_cpu_list", "size")
                )
                caches[int(level), sharers] = int(size.removesuffix("K")) * 1024
            except (OSError, ValueError):
                continue
    last = max((level for level, _ in caches), default=0)
    return sum(size for (level, _), size in caches.items() if level == last) or None


def free_memory() -> int:
    available, limited = psutil.virtual_memory().available, cgroups.free_memory()
    return available if limited is None else min(available, limited)


def out_of_memory_kills() -> int:
    """How many processes the kernel has killed for memory since it booted."""
    return int(_field("/proc/vmstat", "oom_kill") or 0)


def describe_cpu() -> dict[str, Any]:
    return {
        "model": _model(),
        "architecture": platform.machine(),
        "logical_cpus": os.cpu_count(),
        "usable_cpus": usable_cpus(),
        "cache_bytes": last_cache_bytes(),
        "memory_bytes": psutil.virtual_memory().total,
    }


def is_wsl(kernel: str = "") -> bool:
    """Whether this is Linux under Windows, or the kernel of that release is."""
    return "microsoft" in (kernel or platform.release()).lower()


def multiplies_bfloat16() -> bool:
    flags = _field("/proc/cpuinfo", "(?:flags|Features)") or ""
    return not {"avx512_bf16", "amx_bf16", "bf16"}.isdisjoint(flags.split())


@cache
def _model() -> str:
    """On Arm the kernel gives only the numbers of the maker and the part, which lscpu can name."""
    if name := _field("/proc/cpuinfo", "model name"):
        return name
    with suppress(OSError, subprocess.SubprocessError):
        english = os.environ | {"LC_ALL": "C"}
        listing = subprocess.check_output(["lscpu"], text=True, env=english, timeout=10)
        # One for each kind of core, and a dash for a part that it does not know.
        if names := re.findall(r"^ *Model name: +(\w.*)$", listing, re.MULTILINE):
            return " + ".join(dict.fromkeys(names))
    maker, part = (_field("/proc/cpuinfo", f"CPU {key}") for key in ("implementer", "part"))
    if part:
        return f"{platform.machine()} (implementer {maker}, part {part})"
    return platform.processor() or platform.machine()


def _field(path: str, name: str) -> str | None:
    try:
        found = re.search(rf"^{name}[\s:]+(.+)$", Path(path).read_text(), re.MULTILINE)
    except OSError:
        return None
    return found[1].strip() if found else None
