"""What Snakemake was asked to do. It tells a Snakefile only `config`, so this reads its flags."""

import argparse
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import yaml
from platformdirs import site_config_path, user_config_path

# The default profile imports this module before --directory changes the folder.
_STARTED_IN = Path.cwd()
_PREVIEWS = (
    "-n --dry-run --dryrun --dag --rulegraph --filegraph --d3dag --summary -S --detailed-summary "
    "-D --list -l --list-rules --list-target-rules --lint --unlock --report"
)


@dataclass(frozen=True)
class CommandLine:
    words: list[str]
    """Those after --config."""
    files: list[Path]
    forceall: bool
    forcerun: list[str]
    touch: bool
    preview: bool
    """Whether no job will run."""
    spawned: bool
    """Whether another Snakemake started this one for a job, as on a node."""
    submits: bool
    from_api: bool = False
    """Whether a script runs the workflow, so that there is no command line."""

    @classmethod
    def read(cls) -> Self:
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        for flags in ("--config -C", "--configfile --configfiles", "--forcerun -R", _PREVIEWS):
            parser.add_argument(*flags.split(), nargs="*")
        for flags in ("--profile", "--executor -e"):
            parser.add_argument(*flags.split(), nargs="?", action="append", default=[])
        for flags in ("--forceall --forceal --forcea -F", "--touch -t", "--target-jobs"):
            parser.add_argument(*flags.split(), nargs="?", const=True)
        # A script that uses Snakemake's API has flags of its own.
        ours = re.search(r"(^|/)snakemake(/__main__\.py)?$", sys.argv[0])
        words = [each for word in sys.argv[1:] if ours for each in _apart(word)]
        given, _ = parser.parse_known_args(words)
        profiles = given.profile or [ours and os.environ.get("SNAKEMAKE_PROFILE")]
        executors = [*map(_executor_of, filter(None, profiles)), *given.executor]
        executor = next(filter(None, reversed(executors)), "local")
        return cls(
            words=given.config or [],
            files=[_STARTED_IN / name for name in given.configfile or ()],
            forceall=bool(given.forceall),
            forcerun=given.forcerun or [],
            touch=bool(given.touch) or executor == "touch",
            preview=given.dry_run is not None or executor == "dryrun",
            spawned=bool(given.target_jobs),
            submits=executor not in ("local", "dryrun", "touch"),
            from_api=not ours,
        )


def _apart(word: str) -> list[str]:
    """Switches that are written together, as in -npF."""
    switches = word[1:].partition("c")[0].partition("j")[0]
    together = word.startswith("-") and switches and set(switches) <= set("nFfkpt")
    return [f"-{letter}" for letter in switches] if together else [word]


def _executor_of(profile: str) -> str | None:
    for base in (_STARTED_IN, user_config_path("snakemake"), site_config_path("snakemake")):
        path = base / profile
        for file in filter(Path.is_file, (path, *path.glob("profile.*"), *path.glob("config.*"))):
            return (yaml.load(file.read_bytes(), yaml.BaseLoader) or {}).get("executor")
    return None
