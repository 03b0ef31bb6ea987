"""What their makers' data sheets say of the cards that can be named."""

import difflib
import re
from dataclasses import dataclass

from peakbench.errors import UserError, quoted

_BRANDS = "(?:nvidia|geforce|tesla|rtx)*"


@dataclass(frozen=True)
class Sheet:
    name: str
    title: str
    capability: str
    multiprocessors: int
    clock_mhz: float
    gbps: float
    memory_gib: float
    cache_mib: float
    link_generation: int
    forms: str = ""
    """The words that may follow the model in its name, as a regular expression."""


# Where a model has several forms, its plain name means the first. The 70 W of a T4 or an L4 do not
# hold their boost clock, so they have the mean of that and their base clock.
SHEETS = (
    Sheet("p100", "P100 16 GB", "6.0", 56, 1303, 732, 16, 4, 3, "pcie|16gb"),
    Sheet("v100", "V100 32 GB", "7.0", 80, 1455, 900, 32, 6, 3, "pcie|sxm2?|32gb"),
    Sheet("v100-16gb", "V100 16 GB", "7.0", 80, 1455, 900, 16, 6, 3, "pcie|sxm2?|16gb"),
    Sheet("t4", "T4", "7.5", 40, 1088, 320, 15, 4, 3, "16gb"),
    Sheet("a10", "A10", "8.6", 72, 1695, 600, 22.5, 6, 4, "24gb"),
    Sheet("a40", "A40", "8.6", 84, 1740, 696, 45, 6, 4, "48gb"),
    Sheet("a100", "A100 80 GB", "8.0", 108, 1410, 2000, 80, 40, 4, "pcie|sxm4?|80gb"),
    Sheet("a100-40gb", "A100 40 GB", "8.0", 108, 1410, 1555, 40, 40, 4, "pcie|sxm4?|40gb"),
    Sheet("l4", "L4", "8.9", 58, 1418, 300, 22.5, 48, 4, "24gb"),
    Sheet("l40s", "L40S", "8.9", 142, 2520, 864, 45, 96, 4, "48gb"),
    Sheet("h100", "H100 SXM", "9.0", 132, 1980, 3352, 80, 50, 5, "sxm5?|80gb|hbm3"),
    Sheet("h100-pcie", "H100 PCIe", "9.0", 114, 1755, 2039, 80, 50, 5, "pcie|80gb"),
    Sheet("h200", "H200", "9.0", 132, 1980, 4814, 140, 60, 5, "sxm5?|141gb"),
    Sheet("rtx3060", "RTX 3060 12 GB", "8.6", 28, 1777, 360, 12, 3, 4, "12gb"),
    Sheet("rtx3090", "RTX 3090", "8.6", 82, 1695, 936, 24, 6, 4, "24gb"),
    Sheet("rtx4070", "RTX 4070", "8.9", 46, 2475, 504, 12, 36, 4, "12gb"),
    Sheet("rtx4090", "RTX 4090", "8.9", 128, 2520, 1008, 24, 72, 4, "24gb"),
    Sheet("rtx5090", "RTX 5090", "12.0", 170, 2407, 1792, 32, 96, 5, "32gb"),
    Sheet("rtxa6000", "RTX A6000", "8.6", 84, 1800, 768, 48, 6, 4, "48gb"),
)


def sheet_named(text: str) -> Sheet | None:
    """Takes a name as people or drivers write it. A `3090 Ti` is another card than a 3090."""
    typed = _squeezed(text)
    for sheet in SHEETS:
        model = sheet.name.partition("-")[0].removeprefix("rtx")
        if re.fullmatch(f"{_BRANDS}{model}(?:{sheet.forms})*", typed):
            return sheet
    return None


def unknown_card(text: str) -> UserError:
    names = [sheet.name for sheet in SHEETS]
    typed = re.sub("nvidia|geforce|tesla", "", _squeezed(text))
    nearest = difflib.get_close_matches(typed, names, cutoff=0.5)
    hint = f" The nearest names are {', '.join(nearest)}." if nearest else ""
    return UserError(
        f"{quoted(text)} is neither a known card nor the result folder of study=card.{hint}\n"
        f"Known: {', '.join(names)}"
    )


def _squeezed(text: str) -> str:
    return re.sub(r"[\s_()-]", "", text[:100].lower())
