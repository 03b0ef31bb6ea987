"""A workload's inputs and right answer at one size and precision, and the same for other inputs."""

from collections.abc import Hashable
from contextlib import suppress
from itertools import count

import numpy as np

from peakbench.measuring.check import Check, rows_of
from peakbench.model.arrays import map_rows, random_array, spec_of
from peakbench.model.plugins import defined_at
from peakbench.model.precision import Precision
from peakbench.model.size import Size
from peakbench.model.variant import Variant
from peakbench.model.workload import Reference, Workload

Inputs = tuple[np.ndarray, ...]

# Clear of the streams that the inputs themselves are drawn from.
_FIRST_OTHER_STREAM = 1000


class Problem:
    """The variants of a workload share it."""

    def __init__(self, workload: Workload, size: Size, precision: Precision) -> None:
        self.workload, self.size, self.precision = workload, size, precision
        self.inputs = tuple(workload.generate(size, precision))
        self.reference = workload.reference(size, self.inputs)
        self._output = workload.output(size, precision).shape
        self.passed: dict[Hashable, Check] = {}
        """The answers that have passed `reference`, by fingerprint."""
        self._streams = count(_FIRST_OTHER_STREAM)
        if not callable(self.reference):
            probed = workload.probe(size, np.zeros((1, *self._output[1:])))
            shape = (self._output[0], *probed.shape[1:])
            # Any other would be broadcast, and hold the wrong elements against each other.
            if getattr(self.reference, "shape", None) != shape:
                line = defined_at(workload.reference)
                raise TypeError(f"{line}: `reference` must return an array of shape {shape}")

    def reference_for(self, variant: Variant, inputs: Inputs | None = None) -> Reference:
        if inputs is None and variant.reference is None:
            return self.reference
        return (variant.reference or self.workload.reference)(self.size, inputs or self.inputs)

    def changed(self, variant: Variant, index: int) -> tuple[Inputs, Reference] | None:
        """The inputs with other values in one, and their answer. None if no valid ones are found.

        Inputs that a workload makes itself may have to be positive, symmetric or sorted, so only
        changes that tend to keep such rules are tried, and the reference must accept them.
        """

        def with_values(values: np.ndarray) -> tuple[Inputs, Reference]:
            inputs = (*self.inputs[:index], values, *self.inputs[index + 1 :])
            return inputs, self.reference_for(variant, inputs)

        if self._is_random:
            return with_values(self.new_values(index))
        for change in (_halved, _redrawn):
            with suppress(Exception), np.errstate(all="ignore"):
                inputs, reference = with_values(change(self.inputs[index]))
                if self._differ(self.reference_for(variant), reference):
                    return inputs, reference
        return None

    def new_values(self, index: int) -> np.ndarray:
        """For one input, such as no call has seen."""
        given, stream = self.inputs[index], next(self._streams)
        if self._is_random:
            return random_array(spec_of(given), stream)
        return _halved(given, stream - _FIRST_OTHER_STREAM + 2)

    @property
    def _is_random(self) -> bool:
        return type(self.workload).generate is Workload.generate

    def _differ(self, one: Reference, other: Reference) -> bool:
        def squares(rows: slice) -> tuple[float, float]:
            old, new = rows_of(one)(rows), rows_of(other)(rows)
            return (abs(new - old) ** 2).sum(), (abs(old) ** 2).sum()

        change, scale = np.sum(map_rows(squares, self._output), axis=0)
        return bool(np.isfinite(change) and change > 1e-4 * scale)


def _halved(values: np.ndarray, times: int = 1) -> np.ndarray:
    """Exact, and so keeps signs, order and symmetry. Whole numbers are left as they are."""
    return values * 0.5**times if values.dtype.kind in "fc" else values


def _redrawn(values: np.ndarray) -> np.ndarray:
    """Rows drawn from its own, so that indices stay in range. Sorted offsets are left alone."""
    if values.ndim == 1 and values.dtype.kind in "iu" and (values[:-1] <= values[1:]).all():
        return values
    return values[np.random.default_rng(0).integers(len(values), size=len(values))]
