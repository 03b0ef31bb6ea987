// The passes over memory. Each reads COUNT lines, transforms them, and writes them elsewhere.

// One axis of an array in tiles: their length, and the steps between and within them.
template <unsigned Tile, unsigned Outer, unsigned Inner> struct Axis {
    static constexpr int TILE = Tile;
    static INLINE unsigned offset(unsigned i) { return i / Tile * Outer + i % Tile * Inner; }
};

template <class Across, class Along> struct Layout {
    // Whole tiles of `step` are added last, so that they become constants in the instruction.
    template <class T> static INLINE T& at(T* array, unsigned line, unsigned j, int step) {
        const int whole = step / Along::TILE * Along::TILE;
        T* start = array + (Across::offset(line) + Along::offset(j + step - whole));
        return start[Along::offset(whole)];
    }
};
typedef SOURCE_LAYOUT Source;
typedef TARGET_LAYOUT Target;

constexpr int FIRST = RADICES[0], LAST = RADICES[STAGES - 1];
// A block of real rows has twice as many, since two make one complex line.
template <int Rows = 1> INLINE unsigned own_line() {
    return blockIdx.x * (Rows * LINES) + threadIdx.x % LINES;
}
// Lines past the end read the last one, and write nothing.
template <int Rows = 1> INLINE bool exists(unsigned line) {
    return COUNT % (Rows * LINES) == 0 || line < COUNT;
}
template <int Rows = 1> INLINE unsigned readable(unsigned line) {
    return exists<Rows>(line) ? line : COUNT - 1;
}

// The inverse is the conjugate of the conjugate's transform.
template <bool Inverse> INLINE void load(Complex* v, const Complex* source) {
    each_point<FIRST>(v, [&](Complex& point, unsigned j, int step) {
        point = Source::at(source, readable(own_line()), j, step);
        if (Inverse) point = conjugate(point);
    });
}

template <bool Inverse, int Radix> INLINE void store(Complex* v, Complex* target) {
    if (!exists(own_line())) return;
    each_point<Radix>(v, [&](Complex& point, unsigned j, int step) {
        Target::at(target, own_line(), j, step) = SCALE * (Inverse ? conjugate(point) : point);
    });
}

template <class T> INLINE void forward(const T* source, T* target, const T* twiddles, const T*) {
    Complex v[POINTS];
    load<false>(v, source);
    transform<0>(v, twiddles);
    store<false, LAST>(v, target);
}

template <class T> INLINE void inverse(const T* source, T* target, const T* twiddles, const T*) {
    Complex v[POINTS];
    load<true>(v, source);
    transform<0>(v, twiddles);
    store<true, LAST>(v, target);
}

// The way back takes the radices in reverse, so it starts with the points that each thread has.
// `h` has each block's lines together.
template <class T> INLINE void filter(const T* source, T* target, const T* twiddles, const T* h) {
    Complex v[POINTS];
    load<false>(v, source);
    transform<0>(v, twiddles);
    const Complex* own = h + blockIdx.x * (N * LINES) + threadIdx.x % LINES;
    each_point<LAST>(v, [&](Complex& point, unsigned j, int step) {
        point = conjugate(point * (own + j * LINES)[step * LINES]);
    });
    transform<STAGES, 1, TABLE>(v, twiddles);
    store<true, FIRST>(v, target);
}

// Two real rows are one line's real and imaginary parts. It writes twice their half spectra.
template <class T>
INLINE void from_real(const real* source, T* target, const T* twiddles, const T*) {
    Complex v[POINTS];
    const unsigned row = own_line<2>(), other = row + LINES;
    each_point<FIRST>(v, [&](Complex& point, unsigned j, int step) {
        point.x = Source::at(source, readable<2>(row), j, step);
        point.y = Source::at(source, readable<2>(other), j, step);
    });
    transform<0>(v, twiddles);
    __syncthreads();
    each_point<LAST>(v, [&](Complex& point, unsigned j, int step) {
        (shared_line() + j * LINES)[step * LINES] = point;
    });
    __syncthreads();
    FOR(turn, N / 2 / THREADS + 1)
        constexpr int step = turn * THREADS;
        const unsigned j = threadIdx.x / LINES, k = j + step;
        if (step + THREADS <= N / 2 || k <= N / 2) {
            const Complex here = shared_line()[k * LINES];
            const Complex mirrored = conjugate(shared_line()[(k ? N - k : 0) * LINES]);
            if (exists<2>(row)) Target::at(target, row, j, step) = here + mirrored;
            if (exists<2>(other)) Target::at(target, other, j, step) = times_i(mirrored - here);
        }
    END
}

template <class T> INLINE void to_real(const T* source, real* target, const T* twiddles, const T*) {
    Complex v[POINTS];
    const unsigned row = own_line<2>(), other = row + LINES;
    each_point<FIRST>(v, [&](Complex& point, unsigned j, int step) {
        // The tests on `step` alone are the compiler's, and spare most points the others.
        constexpr int SPAN = N / FIRST;
        const bool has_middle = step <= N / 2 && step + SPAN > N / 2;
        const bool is_upper = has_middle ? j + step > N / 2 : step > N / 2;
        const auto read = [&](unsigned line) {
            if (is_upper) return conjugate(Source::at(source, line, SPAN - j, N - SPAN - step));
            Complex value = Source::at(source, line, j, step);
            // As in NumPy, the frequencies that are their own mirrors count as real.
            if ((step == 0 && j == 0) || (has_middle && 2 * (j + step) == N)) value.y = 0;
            return value;
        };
        point = conjugate(read(readable<2>(row)) + times_i(read(readable<2>(other))));
    });
    transform<0>(v, twiddles);
    each_point<LAST>(v, [&](Complex& point, unsigned j, int step) {
        if (exists<2>(row)) Target::at(target, row, j, step) = point.x;
        if (exists<2>(other)) Target::at(target, other, j, step) = -point.y;
    });
}

extern "C" __global__ void __launch_bounds__(THREADS * LINES, BLOCKS) KERNEL(
    const Input* __restrict__ source,
    Output* __restrict__ target,
    const Complex* __restrict__ twiddles,
    const Complex* __restrict__ h
) {
    PASS(source, target, twiddles, h);
}
