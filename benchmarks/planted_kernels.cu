// All take rows of n elements, with one thread an element.
extern "C" __global__ void relax(const float* old, const float* goal, float* out, int n, int rows) {
    const int column = blockIdx.x * blockDim.x + threadIdx.x;
    const int row = blockIdx.y * blockDim.y + threadIdx.y, i = row * n + column;
    if (column < n && row < rows) out[i] = old[i] + 0.25f * (goal[i] - old[i]);
}

template <typename Real> __device__ void packet(const float* x, float* out, int n, int rows) {
    const int column = blockIdx.x * blockDim.x + threadIdx.x;
    const int row = blockIdx.y * blockDim.y + threadIdx.y, i = row * n + column;
    if (column >= n || row >= rows) return;
    const Real r = x[i];
    out[i] = exp(-r * r) * cos(r) + atan(r) * erf(r);
}

extern "C" __global__ void doubles(const float* x, float* out, int n, int rows) {
    packet<double>(x, out, n, rows);
}

extern "C" __global__ void floats(const float* x, float* out, int n, int rows) {
    packet<float>(x, out, n, rows);
}
