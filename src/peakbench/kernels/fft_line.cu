// The FFT of a line of N points, by THREADS threads that hold POINTS each. A block has LINES such
// lines, and neighbouring threads have neighbouring lines. Between the stages, one for each of
// RADICES, the threads trade points through shared memory in Stockham's order.
extern __shared__ Complex shared[];
INLINE Complex* shared_line() { return shared + threadIdx.x % LINES; }

// Calls body(first, j) for the thread's butterflies. Number j has the R points from `first` on.
template <int R, class Body> INLINE void each_butterfly(Body body) {
    FOR(turn, (N / R + THREADS - 1) / THREADS)
        const unsigned j = threadIdx.x / LINES + turn * THREADS;
        if ((turn + 1) * THREADS <= N / R || j < N / R) body(Constant<turn * R>(), j);
    END
}

// Calls body(point, j, step) for the thread's points, whose places in the line are j + step.
// They lie so before a stage of radix R, and after it if it is the last.
template <int R, class Body> INLINE void each_point(Complex* v, Body body) {
    each_butterfly<R>([&](auto first, unsigned j) {
        FOR(r, R) body(v[decltype(first)::value + r], j, r * (N / R)); END
    });
}

// Done is the product of the earlier radices. `twiddles` has a table of R x Done for each stage.
template <int Stage, int Done = 1, int Table = 0>
INLINE void transform(Complex* v, const Complex* __restrict__ twiddles) {
    constexpr int R = RADICES[Stage], RUN = Done * R, GAP = GAPS[Stage];
    each_butterfly<R>([&](auto first, unsigned j) {
        Complex* points = v + decltype(first)::value;
        const Complex* own = twiddles + Table + j % Done;
        // Few are read, and each of the rest is one product, which costs little accuracy.
        FOR(r, R)
            if constexpr (Done > 1 && r > 0) {
                constexpr int low = r % 4, high = r - low;
                const Complex w = low && high ? own[low * Done] * own[high * Done] : own[r * Done];
                points[r] = points[r] * w;
            }
        END
        dft<R>(points);
    });
    if constexpr (RUN < N) {
        if (Stage > 0) __syncthreads();
        each_butterfly<R>([&](auto first, unsigned j) {
            Complex* to = shared_line() + (j / Done * (RUN + GAP) + j % Done) * LINES;
            FOR(r, R) to[r * Done * LINES] = v[decltype(first)::value + r]; END
        });
        __syncthreads();
        each_point<RADICES[Stage + 1]>(v, [](Complex& point, unsigned j, int step) {
            const Complex* from = shared_line() + (j + j / RUN * GAP) * LINES;
            point = from[(step + step / RUN * GAP) * LINES];
        });
        transform<Stage + 1, RUN, Table + RUN>(v, twiddles);
    }
}
