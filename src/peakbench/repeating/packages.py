"""The exact versions of the installed packages that a run rests on."""

import ast
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from peakbench.errors import UserError, quoted
from peakbench.model.library import Library
from peakbench.model.plugins import syntax_nodes

# It is on no index, where a stranger could take the name.
_OURS = "peakbench"


class Wanted(NamedTuple):
    """What to install, in this order."""

    exact: list[str]
    """Without what they need, which is among them."""
    ours: list[str]
    """What peakbench needs besides."""
    further: list[str]


def pinned(used: Iterable[str]) -> dict[str, str]:
    """Those of `used` that are installed, peakbench's own needs, and all that they need."""
    names = {canonicalize_name(name) for name in used}
    # Our extras know what else a library takes, such as the toolkit that comes with CuPy.
    queue = [each for each in _needs(_OURS) if canonicalize_name(each.name) in names]
    queue += map(Requirement, (_OURS, *names))
    found: dict[str, str] = {}
    seen: set[tuple[str, str]] = set()
    while queue:
        requirement = queue.pop()
        name = canonicalize_name(requirement.name)
        for extra in ("", *requirement.extras):
            if (name, extra) not in seen:
                seen.add((name, extra))
                with suppress(metadata.PackageNotFoundError):
                    found[name] = metadata.version(name)
                queue += (each for each in _needs(name) if _applies(each, extra))
    return {name: found[name] for name in sorted(found) if name != _OURS}


def wanted_packages(exact: Iterable[str], further: Iterable[str]) -> Wanted:
    """One of `further` takes the place of any earlier one of its name."""
    pins, others = _by_name(exact), _by_name(further)
    ours = _by_name(str(each) for each in _needs(_OURS) if _applies(each, ""))
    return Wanted(
        exact=[line for name, line in pins.items() if name not in others],
        ours=[line for name, line in ours.items() if name not in pins | others],
        further=list(others.values()),
    )


def needed_by(libraries: Iterable[type[Library]]) -> set[str]:
    """Every distribution that may serve them, alternatives included."""
    return {name for each in libraries for needed in each.packages for name in needed.split("|")}


def imported_by(files: Iterable[Path]) -> set[str]:
    """The distributions that these Python files import, inside functions too."""
    modules = {name.partition(".")[0] for path in files for name in _imports(path)}
    modules -= {_OURS, *sys.stdlib_module_names}
    providers = metadata.packages_distributions() if modules else {}
    return {name for module in modules for name in providers.get(module, ())}


def _by_name(lines: Iterable[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for line in lines:
        try:
            requirement = Requirement(line)
        except InvalidRequirement:
            raise UserError(f"{quoted(line)} is not a package, such as numpy==2.3.5.") from None
        found[canonicalize_name(requirement.name)] = str(requirement)
    if _OURS in found:
        raise UserError("a repeat runs the peakbench that starts it: install the one you want.")
    return found


def _imports(path: Path) -> Iterator[str]:
    for node in syntax_nodes(path):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module


def _needs(name: str) -> Iterator[Requirement]:
    with suppress(metadata.PackageNotFoundError):
        for line in metadata.requires(name) or ():
            with suppress(InvalidRequirement):
                yield Requirement(line)


def _applies(requirement: Requirement, extra: str) -> bool:
    return requirement.marker is None or requirement.marker.evaluate({"extra": extra})
