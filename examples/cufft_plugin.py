"""cuFFT called from C++, beside CuPy's call of the same plan. In this folder:

    nvcc -O2 -I"$(python -m peakbench.include)" cufft.cu -lcufft -o cufft
    peakbench run plugins=cufft_plugin.py workloads=fft libraries=cuda-cpp,cupy \\
        sizes=200x200,4000x4000 precisions=fp32
"""

from pathlib import Path

from peakbench import Call, ProgramLibrary, Task, variant


class CudaCpp(ProgramLibrary):
    name = "cuda-cpp"
    device = "gpu"
    command = (Path(__file__).with_name("cufft"),)


@variant(
    "fft",
    "planned",
    library="cuda-cpp",
    precisions=("fp32",),
    accepts=lambda size: len(size.shape) == 2 and not size.batch,
    only={"axes": ("all",), "norm": ("backward",)},
    kernels=[Path(__file__).with_name("cufft.cu")],
)
def planned(task: Task) -> Call:
    return task.library.prepare(task, "planned")
