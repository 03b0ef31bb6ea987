"""Spectral filters. All but the ordinary form prepare their own copy of h."""

from functools import partial

from peakbench import Task, kernels, variant
from peakbench.arrays.host import Array, spec_of
from peakbench.builtin.variants.fft import FFT_KERNELS, check_one_plane
from peakbench.model.variant import Call

_FILTERS = ("filter", "rfilter")


@variant(_FILTERS, "call", needs="transform", ordinary=True, temporaries=5)
def ordinary_call(task: Task) -> Call:
    (x, h), axes = task.inputs, task.workload.axes(task.size)
    forward, inverse = map(task.library.transform, task.workload.kinds)
    lengths = task.size.shape if task.workload.real else None
    return lambda: inverse(forward(x, None, axes) * h, lengths, axes)


@variant(_FILTERS, "planned", needs="plan", constant=(1,), temporaries=4)
def planned(task: Task) -> Call:
    """Both plans are kept, the product is made in place, and h carries the scaling."""
    library, (x, h), out = task.library, task.inputs, task.out
    (there, back), axes = task.workload.kinds, task.workload.axes(task.size)
    spectrum = library.empty(spec_of(h)) if task.workload.real else out
    forward = library.plan(there, x, spectrum, axes)
    inverse = library.plan(back, spectrum, out, axes)
    scaled, multiply = h / task.size.elements, library.xp.multiply

    def call() -> Array:
        forward()
        multiply(spectrum, scaled, out=spectrum)
        inverse()
        return out

    return call


@variant(_FILTERS, "fused", library="cupy", constant=(1,), temporaries=3, kernels=FFT_KERNELS)
def fused(task: Task) -> Call:
    """The columns are transformed, multiplied and transformed back in one pass over memory."""
    check_one_plane(task)
    x, h = task.inputs
    if task.workload.real:
        return partial(kernels.real_spectral_filter(h, x.shape), x, task.out)
    return partial(kernels.spectral_filter(h), x, task.out)
