// Overlap-save convolution in one kernel, so the image is read once and the answer written once.
//
// A block takes two neighbouring TILE x TILE patches as the real and imaginary parts of one
// complex tile (the kernel is real, so they never mix). In shared memory it transforms the tile,
// multiplies by the kernel's spectrum, and transforms back. Each axis takes two steps, of
// COARSE and FINE points, which leave frequency c + COARSE * f at position c * FINE + f;
// `spectrum` comes in that order, transposed and already scaled.
constexpr int FINE = 8, COARSE = TILE / FINE, VALID = TILE - K + 1;
constexpr int PITCH = TILE + 1;  // Odd, so that columns spread over the banks.
constexpr int FORWARD = -1, INVERSE = 1;

__device__ float2 times(float2 a, float2 b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }

template <int Sign> __device__ float2 turned(float2 a, int sixteenths) {
    constexpr float c = 0.92387953251f, s = 0.38268343237f, h = 0.70710678119f;
    if (sixteenths >= 4) a = {-Sign * a.y, Sign * a.x};
    if (sixteenths % 4 == 1) return times(a, {c, Sign * s});
    if (sixteenths % 4 == 2) return times(a, {h, Sign * h});
    if (sixteenths % 4 == 3) return times(a, {s, Sign * c});
    return a;
}

template <int Sign, int N> __device__ __forceinline__ void transform(float2 (&v)[N]) {
    if constexpr (N > 1) {
        float2 even[N / 2], odd[N / 2];
#pragma unroll
        for (int k = 0; k < N / 2; ++k) even[k] = v[2 * k], odd[k] = v[2 * k + 1];
        transform<Sign>(even);
        transform<Sign>(odd);
#pragma unroll
        for (int k = 0; k < N / 2; ++k) {
            const float2 t = turned<Sign>(odd[k], k * 16 / N);
            v[k] = {even[k].x + t.x, even[k].y + t.y};
            v[k + N / 2] = {even[k].x - t.x, even[k].y - t.y};
        }
    }
}

// One step along one axis: for every line and group, N points go through `work`. Neighbouring
// threads take neighbouring lines.
template <int N, class Read, class Work, class Write>
__device__ __forceinline__ void step(Read read, Work work, Write write) {
    const int line = threadIdx.x % TILE;
#pragma unroll
    for (int round = 0; round < TILE / N * TILE / THREADS; ++round) {
        const int group = threadIdx.x / TILE + round * (THREADS / TILE);
        const auto position = [=](int k) { return Work::fine ? group * FINE + k : k * FINE + group; };
        float2 v[N];
#pragma unroll
        for (int k = 0; k < N; ++k) v[k] = read(line, position(k));
        work(v, line, group);
#pragma unroll
        for (int k = 0; k < N; ++k) write(line, position(k), v[k]);
    }
    __syncthreads();
}

template <int Sign> struct Coarse {
    static constexpr bool fine = false;
    const float2* roots;
    __device__ void operator()(float2 (&v)[COARSE], int, int group) const {
        if (Sign == FORWARD) transform<Sign>(v);
#pragma unroll
        for (int k = 1; k < COARSE; ++k) v[k] = times(v[k], {roots[k * group].x, Sign * roots[k * group].y});
        if (Sign == INVERSE) transform<Sign>(v);
    }
};

template <int Sign> struct Fine {
    static constexpr bool fine = true;
    __device__ void operator()(float2 (&v)[FINE], int, int) const { transform<Sign>(v); }
};

struct Filter {
    static constexpr bool fine = true;
    const float2* __restrict__ spectrum;
    __device__ void operator()(float2 (&v)[FINE], int line, int group) const {
        transform<FORWARD>(v);
#pragma unroll
        for (int k = 0; k < FINE; ++k) v[k] = times(v[k], spectrum[(group * FINE + k) * TILE + line]);
        transform<INVERSE>(v);
    }
};

extern "C" __global__ void __launch_bounds__(THREADS)
convolve(const float* __restrict__ image, const float2* __restrict__ spectrum,
         float* __restrict__ out, int height, int width) {
    extern __shared__ float2 tile[];
    __shared__ float2 roots[TILE];
    if (threadIdx.x < TILE) sincospif(2.0f * threadIdx.x / TILE, &roots[threadIdx.x].y, &roots[threadIdx.x].x);
    __syncthreads();

    const int out_height = height + K - 1, out_width = width + K - 1;
    const int across = (out_width + 2 * VALID - 1) / (2 * VALID);
    const int top = blockIdx.x / across * VALID - (K - 1), left = blockIdx.x % across * 2 * VALID - (K - 1);

    const auto pixel = [&](int y, int x) {
        return (unsigned)y < height && (unsigned)x < width ? image[(long long)y * width + x] : 0.0f;
    };
    const auto load = [&](int x, int y) { return float2{pixel(top + y, left + x), pixel(top + y, left + VALID + x)}; };
    const auto store = [&](int x, int y, float2 value) {
        if (x < K - 1 || y < K - 1 || top + y >= out_height) return;
        float* row = out + (long long)(top + y) * out_width;
        if (left + x < out_width) row[left + x] = value.x;
        if (left + VALID + x < out_width) row[left + VALID + x] = value.y;
    };
    const auto from_column = [&](int x, int y) { return tile[y * PITCH + x]; };
    const auto to_column = [&](int x, int y, float2 value) { tile[y * PITCH + x] = value; };
    const auto from_row = [&](int y, int x) { return tile[y * PITCH + x]; };
    const auto to_row = [&](int y, int x, float2 value) { tile[y * PITCH + x] = value; };

    step<COARSE>(load, Coarse<FORWARD>{roots}, to_column);
    step<FINE>(from_column, Fine<FORWARD>{}, to_column);
    step<COARSE>(from_row, Coarse<FORWARD>{roots}, to_row);
    step<FINE>(from_row, Filter{spectrum}, to_row);
    step<COARSE>(from_row, Coarse<INVERSE>{roots}, to_row);
    step<FINE>(from_column, Fine<INVERSE>{}, to_column);
    step<COARSE>(from_column, Coarse<INVERSE>{roots}, store);
}
