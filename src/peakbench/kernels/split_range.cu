// Sums what splitting would drop, beside what rounding costs anyway. A "row" runs along K: it is
// a row of A or a column of B. Each thread sums PIECE values of one row, or of one k.
//
// Two fp16 halves keep 22 bits of a value, but nothing under FLOOR of the largest in its row.
constexpr double ROUNDING = 0x1p-22, FLOOR = 0x1p-39;

// From a value's bits, since CuPy's compiler would read a subnormal number as 0.
__device__ double size_of(unsigned bits) {
    union { unsigned bits; float value; } size = {bits & 0x7fffffff};
    return size.bits < 1 << 23 ? size.bits * 0x1p-149 : size.value;
}

__device__ double lost_of(double size, unsigned top) {
    return size < FLOOR * size_of(top) ? size : FLOOR * size_of(top);
}

// A thread's matrix, the index that it keeps, and the span of the index that it sums over.
struct Piece {
    long long batch, kept, first, last;

    __device__ Piece(long long batches, long long kept_extent, long long summed_extent) {
        const long long at = blockIdx.x * BLOCK + threadIdx.x, line = at / kept_extent;
        batch = line % batches, kept = at % kept_extent, first = line / batches * PIECE;
        last = first + PIECE < summed_extent ? first + PIECE : summed_extent;
    }
};

#define OPERAND const unsigned* x, long long batches, long long rows, long long depth, \
                long long row_step, long long k_step, unsigned* tops
#define VALUE(row, k) x[p.batch * rows * depth + (row) * row_step + (k) * k_step]

extern "C" __global__ void find_tops(OPERAND) {
    const Piece p(batches, rows, depth);
    unsigned top = 0;
    for (long long k = p.first; k < p.last; ++k)
        if (const unsigned bits = VALUE(p.kept, k) & 0x7fffffff; bits > top) top = bits;
    atomicMax(tops + p.batch * rows + p.kept, top);
}

// For each k: the sum of its values' sizes, and of what is lost of them.
extern "C" __global__ void weigh(OPERAND, double* weights) {
    const Piece p(batches, depth, rows);
    double sizes = 0, lost = 0;
    for (long long row = p.first; row < p.last; ++row) {
        const double size = size_of(VALUE(row, p.kept));
        sizes += size, lost += lost_of(size, tops[p.batch * rows + row]);
    }
    atomicAdd(weights + 2 * (p.batch * depth + p.kept), sizes);
    atomicAdd(weights + 2 * (p.batch * depth + p.kept) + 1, lost);
}

// For each row, with the other operand's weights: rounding's share of its sums, less all losses.
// It is NaN or negative if a value is not finite.
extern "C" __global__ void find_margins(OPERAND, const double* weights, double* margins) {
    const Piece p(batches, rows, depth);
    double margin = 0;
    for (long long k = p.first; k < p.last; ++k) {
        const double size = size_of(VALUE(p.kept, k)), *other = weights + 2 * (p.batch * depth + k);
        const double lost = lost_of(size, tops[p.batch * rows + p.kept]);
        margin += size * (ROUNDING * other[0] - other[1]) - lost * other[0];
    }
    atomicAdd(margins + p.batch * rows + p.kept, margin);
}
