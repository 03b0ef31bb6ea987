// cuFFT with a kept plan, called from C++. To build and run it, see cufft_plugin.py.
#include <cufft.h>

#include <peakbench.hpp>

static void check(cufftResult status) {
    if (status == CUFFT_ALLOC_FAILED) throw std::bad_alloc();
    if (status != CUFFT_SUCCESS) throw std::runtime_error("cuFFT's error " + std::to_string(status));
}

struct Plan {
    cufftHandle handle;
    Plan(int rows, int columns) { check(cufftPlan2d(&handle, rows, columns, CUFFT_C2C)); }
    ~Plan() { cufftDestroy(handle); }
};

PEAKBENCH_VARIANT(planned, task) {
    cufftComplex* x = task.inputs[0].data<cufftComplex>();
    cufftComplex* out = task.out.data<cufftComplex>();
    auto plan = std::make_shared<Plan>(task.out.shape[0], task.out.shape[1]);
    return [=] { check(cufftExecC2C(plan->handle, x, out, CUFFT_FORWARD)); };
}
