// Splits fp32 operands into fp16 halves, laid out as the tensor units read them.
//
// A "row" runs along K: it is a row of A or a column of B. Each is scaled by the power of two that
// puts its largest value just under 2^15. A slab holds 128 rows by 32 values: in each row's 128
// bytes, 32 high halves and then 32 low ones, with the 16-byte pieces in swizzled order.

constexpr long long SLAB_BYTES = 128 * 128, SLABS = (K + 31) / 32, RUNS = (SLABS + RUN - 1) / RUN;

// `top` is the bit pattern of a row's largest magnitude.
__device__ int scale_exponent(unsigned top) { return 141 - max(14, int(top >> 23)); }

// A thread's share of RUN slabs: eight neighbouring values of one row in each.
template <long long ROWS, long long TILES, bool ALONG_K>
struct Share {
    float values[RUN][8];
    long long tile, first_slab;
    int row = threadIdx.x / 4, piece = threadIdx.x % 4;

    __device__ Share(const float* __restrict__ matrices, long long block) {
        // Neighbouring blocks read neighbouring memory.
        long long batch = block / (TILES * RUNS), at = block % (TILES * RUNS);
        long long own_tile = ALONG_K ? at / RUNS : at % TILES, r = own_tile * 128 + row;
        tile = batch * TILES + own_tile;
        first_slab = (ALONG_K ? at % RUNS : at / TILES) * RUN;
        const float* start = matrices + batch * ROWS * K + (ALONG_K ? r * K : r);
#pragma unroll
        for (int s = 0; s < RUN; s++) {
            long long k = (first_slab + s) * 32 + piece * 8;
#pragma unroll
            for (int i = 0; i < 8; i += 4) {
                float* to = values[s] + i;
                if (ALONG_K && K % 4 == 0) {
                    float4 four = {};
                    if (r < ROWS && k + i < K) four = __ldg((const float4*)(start + k + i));
                    to[0] = four.x, to[1] = four.y, to[2] = four.z, to[3] = four.w;
                } else {
#pragma unroll
                    for (int j = 0; j < 4; j++) {
                        bool inside = r < ROWS && k + i + j < K;
                        to[j] = inside ? __ldg(start + (k + i + j) * (ALONG_K ? 1 : ROWS)) : 0;
                    }
                }
            }
        }
    }

    __device__ void raise_top(unsigned* tops) const {
        float top = 0;
#pragma unroll
        for (int i = 0; i < RUN * 8; i++) top = fmaxf(top, fabsf(values[i / 8][i % 8]));
        top = fmaxf(top, __shfl_xor_sync(~0u, top, 1));
        top = fmaxf(top, __shfl_xor_sync(~0u, top, 2));
        if (piece == 0) atomicMax(tops + tile * 128 + row, __float_as_uint(top));
    }

    __device__ void split(const unsigned* tops, char* slabs) const {
        float scale = __int_as_float((127 + scale_exponent(tops[tile * 128 + row])) << 23);
#pragma unroll
        for (int s = 0; s < RUN; s++) {
            if (first_slab + s >= SLABS) break;
            unsigned high[4], low[4];
#pragma unroll
            for (int i = 0; i < 4; i++) {
                asm("{ .reg .f16 p, q; .reg .f32 x, y;"
                    "cvt.rn.f16x2.f32 %0, %3, %2; mov.b32 {p, q}, %0;"
                    "cvt.f32.f16 x, p; cvt.f32.f16 y, q; sub.f32 x, %2, x; sub.f32 y, %3, y;"
                    "cvt.rn.f16x2.f32 %1, y, x; }"
                    : "=&r"(high[i]), "=r"(low[i])
                    : "f"(values[s][2 * i] * scale), "f"(values[s][2 * i + 1] * scale));
            }
            uint4* line = (uint4*)(slabs + (tile * SLABS + first_slab + s) * SLAB_BYTES) + row * 8;
            line[piece ^ (row % 8)] = {high[0], high[1], high[2], high[3]};
            line[(piece + 4) ^ (row % 8)] = {low[0], low[1], low[2], low[3]};
        }
    }
};

using OfA = Share<M, A_TILES, A_ALONG_K>;
using OfB = Share<N, B_TILES, B_ALONG_K>;
constexpr long long A_BLOCKS = BATCH * A_TILES * RUNS;
// B's part of `tops` and of `slabs` follows A's.
constexpr long long B_TOPS = BATCH * A_TILES * 128, B_SLABS = BATCH * A_TILES * SLABS * SLAB_BYTES;

extern "C" __global__ void __launch_bounds__(512)
find_tops(const float* a, const float* b, unsigned* tops) {
    if (blockIdx.x < A_BLOCKS) OfA(a, blockIdx.x).raise_top(tops);
    else OfB(b, blockIdx.x - A_BLOCKS).raise_top(tops + B_TOPS);
}

extern "C" __global__ void __launch_bounds__(512)
split(const float* a, const float* b, const unsigned* tops, char* slabs) {
    long long block = gridDim.x - 1 - blockIdx.x;  // What `find_tops` read last is still in cache.
    if (block < A_BLOCKS) OfA(a, block).split(tops, slabs);
    else OfB(b, block - A_BLOCKS).split(tops + B_TOPS, slabs + B_SLABS);
}
