"""FFTW through pyFFTW: aligned, planned and threaded."""

from collections.abc import Callable

from peakbench import Library
from peakbench.model.arrays import Array
from peakbench.model.precision import FULL_PRECISIONS


class Pyfftw(Library):
    name = "pyfftw"
    packages = ("pyfftw", "numpy")
    install = "pip install pyfftw"
    offers = dict.fromkeys(("plan",), FULL_PRECISIONS)

    def __init__(self, threads: int) -> None:
        import pyfftw

        super().__init__(threads)
        self.pyfftw = pyfftw

    def granted_threads(self) -> int:
        return self.threads if self.pyfftw._threading_type else 1

    def builds(self) -> dict[str, str]:
        return {"fftw": self.pyfftw.fftw_version, "threading": str(self.pyfftw._threading_type)}

    def reset(self) -> None:
        self.pyfftw.forget_wisdom()

    def plan(
        self,
        kind: str,
        source: Array,
        target: Array,
        axes: tuple[int, ...],
        effort: str = "MEASURE",
    ) -> Callable[[], object]:
        """The plan is unscaled, and `irfft` destroys its source."""
        direction = "FFTW_BACKWARD" if kind.startswith("i") else "FFTW_FORWARD"
        flags = [f"FFTW_{effort}", *(["FFTW_DESTROY_INPUT"] if kind == "irfft" else [])]

        def make(*more_flags: str) -> Callable[[], object]:
            all_flags = (*flags, *more_flags)
            plan = self.pyfftw.FFTW(source, target, axes, direction, all_flags, self.threads)
            return plan.execute

        if effort == "ESTIMATE":
            return make()
        try:
            return make("FFTW_WISDOM_ONLY")
        except RuntimeError:
            # Without wisdom the planner runs trials, which overwrite both arrays.
            saved = source.copy(), target.copy()
            execute = make()
            source[...], target[...] = saved
            return execute
