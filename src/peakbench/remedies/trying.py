"""Chooses what to try on a recorded program, and has a worker try each in turn."""

import os
import pickle
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

from peakbench.remedies.choice import Remedy, RemedyChoice
from peakbench.remedies.edits import span_of
from peakbench.remedies.messages import Tried, Try
from peakbench.remedies.rewrites import REWRITES
from peakbench.remedies.site import NotAssuredError, Site
from peakbench.watching.samples import SampledRegions, assigned_in
from peakbench.watching.statements import Statement
from peakbench.workers.driver import WorkerProcess
from peakbench.workers.messages import Failure

TRIAL_LIMIT_S, WHOLE_LIMIT_S = 60, 600
# Of the time that the remedies so far have left.
_HOT_SHARE = 0.02
# A line's time has the probes' cost taken out, but never far too much.
_MOST_UNDERSTATED = 1.25
_THREADED_BYTES, _SPINNING_S = 2**16, 0.1
_WORKER = (sys.executable, "-P", "-m", "peakbench.remedies.trial")


class Trials:
    """Statements come first, then loops from the outside in."""

    def __init__(
        self, texts: Mapping[str, str], samples: SampledRegions, seconds: Mapping[Statement, float]
    ) -> None:
        """`seconds` is each statement's time, without what a GPU's first call spent compiling."""
        self._texts, self._samples, self._seconds = texts, samples, seconds
        self._worker: WorkerProcess | None = None
        self._deadline = monotonic() + WHOLE_LIMIT_S
        self.remedies: list[Remedy] = []

    def run(self) -> list[Remedy]:
        """Ctrl-C ends the trying, and keeps what has been found."""
        try:
            for site, name, statements in self._candidates():
                if not self._is_worth_trying(statements):
                    continue
                may_thread = self._may_thread(self._time_of(statements) / site.region.runs)
                self.remedies.append(last := self._remedy(site, name, statements, may_thread))
                if last.is_parallel and not last.is_offered:
                    self.remedies.append(self._remedy(site, name, statements, may_thread=False))
        except KeyboardInterrupt:
            print("peakbench: no more remedies are tried.", file=sys.stderr)
        finally:
            if self._worker:
                self._worker.close()
        return self.remedies

    def _candidates(self) -> Iterator[tuple[Site, str, list[Statement]]]:
        sites = (Site(self._texts[each.file], each) for each in self._samples.regions)
        found = {site: self._statements_of(site) for site in sites}
        for site in sorted(
            found, key=lambda e: (e.is_loop, -self._time_of(found[e]), len(e.around))
        ):
            for name, rewrite in REWRITES.items():
                if found[site] and site.is_loop == rewrite.ON_LOOPS and rewrite.suits(found[site]):
                    yield site, name, found[site]

    def _statements_of(self, site: Site) -> list[Statement]:
        own = [each for each in self._seconds if each.file == site.region.file]
        if site.is_loop:
            spans = [(e.lineno, e.end_lineno or 0) for e in (site.node, *site.functions.values())]
            return [each for each in own if any(a <= each.line <= b for a, b in spans)]
        start = site.text[slice(*span_of(site.text, site.node))].partition("\n")[0].strip()
        return [e for e in own if e.line == site.region.line and e.code.startswith(start)][:1]

    def _may_thread(self, run_s: float) -> bool:
        """BLAS's threads spin for a while after a product, and would hold up another pool's."""
        works = (totals.example for each in self._seconds for totals in each.working)
        sizes = (each.bytes for each in works if each.family in ("product", "linalg"))
        has_blas = max(sizes, default=0) > _THREADED_BYTES
        return self._samples.is_alone and (not has_blas or run_s > _SPINNING_S)

    def _is_worth_trying(self, statements: list[Statement]) -> bool:
        choice = RemedyChoice(self.remedies)
        # A graph of a whole loop that is not repaid leaves room for one of a loop within it.
        settled = (e for e in choice.remedies if e.is_loop and (e.name != "graph" or e.is_repaid))
        if any({*statements} <= each.statements for each in settled):
            return False
        left_s = choice.program_s(sum(self._seconds.values())) - choice.saved_s
        return self._time_of(statements) >= _HOT_SHARE * left_s

    def _remedy(
        self, site: Site, name: str, statements: list[Statement], may_thread: bool
    ) -> Remedy:
        region, lines_s = site.region, self._time_of(statements)
        offered = (each for each in self.remedies if each.is_offered and not each.is_loop)
        parts = [e for e in offered if name == "graph" and e.statements <= {*statements}]
        edits = tuple(each.edit for each in RemedyChoice(parts).remedies)
        site = Site(site.text, region, edits, may_thread)
        site.take_other_name_than({each.edit.name for each in self.remedies if each.is_offered})
        tried = self._tried(site, name, lines_s / region.runs)
        before_s = lines_s
        if site.is_loop and tried.run_s:
            # Probes slow small operations, so the race's time is truer if all runs are alike.
            is_shared = any(site.text.count(f"{each}(") > 2 for each in site.functions)
            if is_shared or not region.varying - assigned_in(site.node):
                before_s = min(tried.run_s * region.runs, _MOST_UNDERSTATED * lines_s)
            lines_s = min(lines_s, before_s) if is_shared else lines_s
        return Remedy(
            region.file, region.line, name, tried, frozenset(statements), lines_s, before_s, edits
        )

    def _tried(self, site: Site, name: str, run_s: float) -> Tried:
        try:
            if not site.sample:
                raise NotAssuredError(site.region.lack)
            site.check_repeatable()
        except NotAssuredError as error:
            return Tried("skipped", str(error))
        if monotonic() > self._deadline:
            return Tried("timeout", f"the {WHOLE_LIMIT_S} s for all remedies were over")
        place = f"{Path(site.region.file).name}:{site.region.line}"
        print(f"peakbench: trying `{name}` on {place}", file=sys.stderr, flush=True)
        if not self._worker or self._worker.has_ended():
            with open(os.devnull, "wb") as log:
                self._worker = WorkerProcess(dict(os.environ), log, _WORKER)
        with TemporaryDirectory() as folder:
            try:
                with (file := Path(folder, "site")).open("wb") as stream:
                    pickle.dump(site, stream)
            except OSError as error:
                return Tried("error", f"its values could not be handed to the worker: {error}")
            answer = self._worker.ask(Try(name, str(file), run_s), TRIAL_LIMIT_S)
        if isinstance(answer, Failure):
            self._worker.close()  # Its GPU may be unusable now.
            return Tried(answer.status, answer.reason)
        return answer

    def _time_of(self, statements: list[Statement]) -> float:
        return sum(self._seconds[each] for each in statements)
