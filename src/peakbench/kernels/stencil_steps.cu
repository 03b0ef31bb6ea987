// STEPS steps of u += k * laplace(u) in one pass over an NZ x NY x NX array; without HEAT, the
// Laplacian itself. A 2-D array has NY = 1, and a 1-D array NZ = 1 too.
//
// A block streams along z through one tile. A thread owns ROWS x LANES cells of each plane, and
// keeps the last few planes of every time level in registers: a plane that is read lets the first
// level advance, whose result lets the second advance, and so on. Neighbours in x come by shuffles
// and those in y through shared memory. Each step spoils RADIUS cells at the tile's rim, so tiles
// overlap by a halo, and blocks never wait for each other.
constexpr int RZ = NZ > 1 ? RADIUS : 0, RY = NY > 1 ? RADIUS : 0, WINDOW = 2 * RZ + 1;
constexpr int THREADS = WIDTH * HEIGHT, TILE_X = WIDTH * LANES, TILE_Y = HEIGHT * ROWS;
constexpr int HALO_Y = STEPS * RY, HALO_Z = STEPS * RZ, AXES = 1 + (NY > 1) + (NZ > 1);
constexpr int PIECES = LANES / PIECE;

// A piece is what one access to memory moves: 16 bytes, if the rows' length keeps them aligned.
struct alignas(PIECE * sizeof(real)) Piece { real lane[PIECE]; };
struct alignas(16) Row { real lane[LANES]; };
struct Patch { Row row[ROWS]; };
struct Shared {
    Row incoming[AHEAD][ROWS][THREADS];
    Row rims[2][STEPS][RY ? 2 * RY : 1][THREADS];  // Twice, so that a plane needs one barrier.
};
extern __shared__ Shared shared[];

__device__ long long wrapped(long long i, long long extent) { return (i % extent + extent) % extent; }

__device__ bool on_edge(long long i, long long extent) {
    return !PERIODIC && extent > 1 && (i < RADIUS || i >= extent - RADIUS);
}

// Whether the tile at `origin` writes its cell `i`. A fixed edge spoils nothing, so has no halo.
__device__ bool writes(long long origin, int i, int tile, int halo, long long extent) {
    const bool first = !PERIODIC && origin == 0, last = !PERIODIC && origin + tile >= extent;
    return (first || i >= halo) && (last || i < tile - halo) && origin + i < extent;
}

// Since Ampere, a copy to shared memory can run in the background and take no registers.
__device__ void start_copy(Piece* to, const real* from) {
#if __CUDA_ARCH__ >= 800
    const unsigned address = __cvta_generic_to_shared(to);
    if (sizeof(Piece) == 16)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from) : "memory");
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(address), "l"(from), "n"(sizeof(Piece)) : "memory");
#else
    *to = *(const Piece*)from;
#endif
}

// Ends one plane's copies, and waits until at most `Pending` planes are on their way.
template <int Pending> __device__ void await_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group; cp.async.wait_group %0;" ::"n"(Pending) : "memory");
#endif
}

// The Laplacian's weight for cells `d` away.
__device__ constexpr real weight(int d) {
    if (RADIUS == 1) return d ? 1 : -2 * AXES;
    return d == 2 ? -1. / 12 : d ? 4. / 3 : -2.5 * AXES;
}

// One step of the middle plane. Cells on a fixed edge have a `k` of zero.
__device__ __forceinline__ Patch advance(const Patch (&planes)[WINDOW], int oldest,
                                         const Row (*rims)[THREADS], const Patch& k) {
    const Patch& here = planes[(oldest + RZ) % WINDOW];
    const int above = (threadIdx.x + THREADS - WIDTH) % THREADS, below = (threadIdx.x + WIDTH) % THREADS;
    Row rows[ROWS + 2 * RY];
#pragma unroll
    for (int y = 0; y < ROWS + 2 * RY; ++y)
        rows[y] = y < RY ? rims[RY + y][above] : y < ROWS + RY ? here.row[y - RY] : rims[y - ROWS - RY][below];
    Patch next;
#pragma unroll
    for (int y = 0; y < ROWS; ++y) {
        const real* own = here.row[y].lane;
        real line[LANES + 2 * RADIUS];
#pragma unroll
        for (int x = -RADIUS; x < LANES + RADIUS; ++x)
            line[x + RADIUS] = x < 0 ? __shfl_up_sync(~0u, own[x + LANES], 1)
                             : x < LANES ? own[x] : __shfl_down_sync(~0u, own[x - LANES], 1);
#pragma unroll
        for (int x = 0; x < LANES; ++x) {
            real sum;
#pragma unroll
            for (int d = 1; d <= RADIUS; ++d) {
                real ring = line[x + RADIUS - d] + line[x + RADIUS + d];
                if (RY) ring += rows[y + RY - d].lane[x] + rows[y + RY + d].lane[x];
                if (RZ) ring += planes[(oldest + RZ + WINDOW - d) % WINDOW].row[y].lane[x];
                if (RZ) ring += planes[(oldest + RZ + d) % WINDOW].row[y].lane[x];
                sum = d == 1 ? weight(1) * ring + weight(0) * own[x] : sum + weight(d) * ring;
            }
            next.row[y].lane[x] = (HEAT ? own[x] : 0) + k.row[y].lane[x] * sum;
        }
    }
    return next;
}

extern "C" __global__ void __launch_bounds__(THREADS, 1)
steps(const real* __restrict__ b, real* __restrict__ a, real k, int depth) {
    const long long x0 = blockIdx.x % (unsigned)ACROSS * (TILE_X - 2 * HALO_X) - PERIODIC * HALO_X;
    const long long y0 = blockIdx.x / (unsigned)ACROSS % (unsigned)DOWN * (TILE_Y - 2LL * HALO_Y) - PERIODIC * HALO_Y;
    const long long z0 = blockIdx.x / (unsigned)(ACROSS * DOWN) * (long long)depth;
    depth = min((long long)depth, NZ - z0);
    const int column = threadIdx.x % WIDTH, top = threadIdx.x / WIDTH * ROWS;
    // In memory a row's threads take pieces in turn, so that their accesses coalesce.
    const auto piece = [&](int slot, int y, int p) {
        return (Piece*)&shared->incoming[slot][y][threadIdx.x - column] + p * WIDTH + column;
    };
    long long xs[PIECES], ys[ROWS];
    bool writes_x[PIECES], writes_y[ROWS];
    Patch ks;
#pragma unroll
    for (int p = 0; p < PIECES; ++p) {
        xs[p] = wrapped(x0 + (p * WIDTH + column) * PIECE, NX);
        writes_x[p] = writes(x0, (p * WIDTH + column) * PIECE, TILE_X, HALO_X, NX);
    }
#pragma unroll
    for (int y = 0; y < ROWS; ++y) {
        ys[y] = wrapped(y0 + top + y, NY) * NX;
        writes_y[y] = writes(y0, top + y, TILE_Y, HALO_Y, NY);
#pragma unroll
        for (int x = 0; x < LANES; ++x)
            ks.row[y].lane[x] = on_edge(y0 + top + y, NY) || on_edge(x0 + column * LANES + x, NX) ? 0 : k;
    }

    const int count = depth + 2 * HALO_Z;
    long long source = wrapped(z0 - HALO_Z, NZ) * NY * NX, target = (z0 - 2 * HALO_Z) * NY * NX;
    const auto fetch = [&](int n) {
#pragma unroll
        for (int i = 0; i < ROWS * PIECES; ++i)
            if (n < count)
                start_copy(piece(n % (unsigned)AHEAD, i / PIECES, i % PIECES), b + source + (ys[i / PIECES] + xs[i % PIECES]));
        source = source == (NZ - 1) * NY * NX ? 0 : source + NY * NX;
        await_copies<AHEAD - 1>();
    };
#pragma unroll
    for (int n = 0; n < AHEAD - 1; ++n) fetch(n);

    // Counted from the first plane read, the planes from `low` to `high` are off the edge.
    const int low = max(RZ + HALO_Z - z0, -1LL * HALO_Z), high = min(NZ - RZ + HALO_Z - z0, 2LL * count);
    Patch levels[STEPS][WINDOW] = {};
    const auto rotate = [&](int start, bool near_edge) __attribute__((always_inline)) {
        // Unrolled, so that the planes' roles rotate and their values stay where they are.
#pragma unroll
        for (int turn = 0; turn < WINDOW; ++turn) {
            const int n = start + turn, slot = n % (unsigned)AHEAD;
            fetch(n + AHEAD - 1);
            if (RY) __syncthreads(); else if (PIECES > 1) __syncwarp();
            Patch plane;
#pragma unroll
            for (int y = 0; y < ROWS; ++y) plane.row[y] = shared->incoming[slot][y][threadIdx.x];
#pragma unroll
            for (int t = 0; t < STEPS; ++t) {
                const int z = n - (t + 1) * RZ;
                levels[t][turn] = plane;
                plane = advance(levels[t], turn + 1, shared->rims[n & 1][t], ks);
                if (near_edge && (z < low || z >= high))
                    plane = HEAT ? levels[t][(turn + 1 + RZ) % WINDOW] : Patch{};
#pragma unroll
                for (int y = 0; y < 2 * RY; ++y)
                    shared->rims[~n & 1][t][y][threadIdx.x] =
                        levels[t][(turn + 2 + RZ) % WINDOW].row[y < RY ? y : ROWS - 2 * RY + y];
            }
            if (PIECES > 1) {
#pragma unroll
                for (int y = 0; y < ROWS; ++y) shared->incoming[slot][y][threadIdx.x] = plane.row[y];
                __syncwarp();
            }
#pragma unroll
            for (int i = 0; i < ROWS * PIECES; ++i) {
                const int y = i / PIECES, p = i % PIECES;
                const Piece value = PIECES > 1 ? *piece(slot, y, p) : *(Piece*)&plane.row[y];
                if (n >= 2 * HALO_Z && n < count && writes_y[y] && writes_x[p])
                    *(Piece*)(a + target + (ys[y] + xs[p])) = value;
            }
            target += NY * NX;
        }
    };
    // The loop's body is compiled twice, so that most planes are spared the test for an edge.
    for (int start = 0; start < count; start += WINDOW) {
        if (PERIODIC || !RZ || (start - HALO_Z >= low && start + RZ < high)) rotate(start, false);
        else rotate(start, true);
    }
}
