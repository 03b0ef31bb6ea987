// Multiplies split operands on Hopper's tensor units: low x high + high x low + high x high.
//
// A block makes 128x256 of the answer. One thread copies slabs into a ring of STAGES, and two
// groups of 128 threads multiply them.

constexpr int STAGE_BYTES = 3 * SLAB_BYTES;
// The blocks that run together cover a patch this many tiles of A tall, so they share the cache.
constexpr long long PATCH = 16;

#define EIGHT(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3]), \
                 "+f"(d[i + 4]), "+f"(d[i + 5]), "+f"(d[i + 6]), "+f"(d[i + 7])
#define THIRTY_TWO(i) EIGHT(i), EIGHT(i + 8), EIGHT(i + 16), EIGHT(i + 24)
#define ACCUMULATORS THIRTY_TWO(0), THIRTY_TWO(32), THIRTY_TWO(64), THIRTY_TWO(96)

// d += 64x16 at `a` times 16x256 at `b`, both in shared memory.
__device__ __forceinline__ void multiply_add(float (&d)[128], unsigned a, unsigned b) {
    constexpr unsigned long long SWIZZLED = 1ull << 62 | 64ull << 32 | 1ull << 16;
    asm volatile(
        "wgmma.mma_async.sync.aligned.m64n256k16.f32.f16.f16 {"
        "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,"
        "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,"
        "%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,"
        "%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63,"
        "%64,%65,%66,%67,%68,%69,%70,%71,%72,%73,%74,%75,%76,%77,%78,%79,"
        "%80,%81,%82,%83,%84,%85,%86,%87,%88,%89,%90,%91,%92,%93,%94,%95,"
        "%96,%97,%98,%99,%100,%101,%102,%103,%104,%105,%106,%107,%108,%109,%110,%111,"
        "%112,%113,%114,%115,%116,%117,%118,%119,%120,%121,%122,%123,%124,%125,%126,%127"
        "}, %128, %129, 1, 1, 1, 0, 0;"
        : ACCUMULATORS
        : "l"(SWIZZLED | (a & 0x3ffff) >> 4), "l"(SWIZZLED | (b & 0x3ffff) >> 4));
}

__device__ __forceinline__ void wait_for(unsigned barrier, int round) {
    asm volatile(
        "{ .reg .pred done; AGAIN: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;"
        "@!done bra AGAIN; }" ::"r"(barrier), "r"(round & 1) : "memory");
}

__device__ __forceinline__ void release(unsigned barrier) {
    if (threadIdx.x % 32 == 0)
        asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

__device__ __forceinline__ void fetch(unsigned to, const char* slab, unsigned barrier) {
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
        ::"r"(to), "l"(slab), "n"(int(SLAB_BYTES)), "r"(barrier) : "memory");
}

// Tensor units truncate as they add, so their error grows with the size of the sum they hold. This
// moves a sum's leading 16 bits, all there are registers for, to `kept`, and leaves the small rest.
__device__ __forceinline__ void set_aside(float& x, float& y, unsigned& kept) {
    x += __uint_as_float(kept << 16), y += __uint_as_float(kept & 0xffff0000);
    kept = __byte_perm(__float_as_uint(x), __float_as_uint(y), 0x7632);
    x -= __uint_as_float(kept << 16), y -= __uint_as_float(kept & 0xffff0000);
}

extern "C" __global__ void __launch_bounds__(384, 1)
multiply(const char* slabs, const unsigned* tops, float* c) {
    extern __shared__ char memory[];
    const unsigned ring = (unsigned(__cvta_generic_to_shared(memory)) + 1023) & ~1023;
    const unsigned full = ring + STAGES * STAGE_BYTES, empty = full + 8 * STAGES;

    constexpr long long ACROSS = B_TILES / 2;
    const long long batch = blockIdx.x / (A_TILES * ACROSS), at = blockIdx.x % (A_TILES * ACROSS);
    const int top = at / (PATCH * ACROSS) * PATCH, height = min(PATCH, A_TILES - top);
    const int within = at % (PATCH * ACROSS);
    const int down = top + within % height, across = within / height;
    const long long a_tile = batch * A_TILES + down, b_tile = batch * B_TILES + 2 * across;

    // A stage is full once its bytes have arrived, and empty once eight warps have released it.
    if (threadIdx.x < 2 * STAGES) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], %1; fence.mbarrier_init.release.cluster;"
                     ::"r"(full + 8 * threadIdx.x), "r"(threadIdx.x < STAGES ? 1 : 8));
    }
    __syncthreads();

    const int group = __shfl_sync(~0u, threadIdx.x / 128, 0);
    if (group == 2) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
        const char* a = slabs + a_tile * SLABS * SLAB_BYTES;
        const char* b = slabs + B_SLABS + b_tile * SLABS * SLAB_BYTES;
        for (int s = 0; s < SLABS && threadIdx.x == 256; s++, a += SLAB_BYTES, b += SLAB_BYTES) {
            const unsigned to = ring + s % STAGES * STAGE_BYTES, barrier = full + s % STAGES * 8;
            wait_for(empty + s % STAGES * 8, s / STAGES + 1);
            asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                         ::"r"(barrier), "r"(STAGE_BYTES) : "memory");
            fetch(to, a, barrier);
            fetch(to + SLAB_BYTES, b, barrier);
            fetch(to + 2 * SLAB_BYTES, b + SLABS * SLAB_BYTES, barrier);
        }
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 240;");
        float d[128] = {};
        unsigned kept[64] = {};
        // The groups set their sums aside by turns, so that the tensor units stay busy.
        for (int s = 0, stop = PERIOD - group * (PERIOD / 2);; stop += PERIOD) {
            for (const int first = s; s < min(stop, int(SLABS)); s++) {
                const unsigned stage = ring + s % STAGES * STAGE_BYTES;
                const unsigned a = stage + group * (SLAB_BYTES / 2), b = stage + SLAB_BYTES;
                wait_for(full + s % STAGES * 8, s / STAGES);
                asm volatile("wgmma.fence.sync.aligned;" : ACCUMULATORS::"memory");
#pragma unroll
                for (int k = 0; k < 64; k += 32) {
                    multiply_add(d, a + k + 64, b + k);
                    multiply_add(d, a + k, b + k + 64);
                }
                multiply_add(d, a, b);
                multiply_add(d, a + 32, b + 32);
                asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;"
                             ::: "memory");
                if (s > first) release(empty + (s - 1) % STAGES * 8);
            }
            asm volatile("wgmma.wait_group.sync.aligned 0;" : ACCUMULATORS::"memory");
            release(empty + (s - 1) % STAGES * 8);
            if (s == SLABS) break;
#pragma unroll
            for (int i = 0; i < 64; i++) set_aside(d[2 * i], d[2 * i + 1], kept[i]);
        }

#pragma unroll
        for (int i = 0; i < 128; i++)
            d[i] += __uint_as_float(i % 2 ? kept[i / 2] & 0xffff0000 : kept[i / 2] << 16);
        asm volatile("" : ACCUMULATORS::"memory");  // Or early loads would crowd the registers.

        const int row = threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4, column = threadIdx.x % 4 * 2;
#pragma unroll
        for (int i = 0; i < 64; i++) {
            const int r = row + i % 2 * 8, q = column + i / 2 * 8;
            const long long m = down * 128ll + r, n = across * 256ll + q;
            const unsigned* of_b = tops + B_TOPS + b_tile * 128 + q;
            const int undo = -scale_exponent(__ldg(tops + a_tile * 128 + r));
            const float x = ldexpf(d[2 * i], undo - scale_exponent(__ldg(of_b)));
            const float y = ldexpf(d[2 * i + 1], undo - scale_exponent(__ldg(of_b + 1)));
            if (m >= M || n >= N) continue;
            float* to = c + (batch * M + m) * N + n;
            if (N % 2 == 0) *(float2*)to = {x, y};
            else if (to[0] = x; n + 1 < N) to[1] = y;
        }
    }
}
