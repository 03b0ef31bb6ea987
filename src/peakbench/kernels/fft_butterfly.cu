// Complex numbers, and the short transforms that one thread does in its registers.
#define INLINE __device__ __forceinline__

struct alignas(2 * sizeof(real)) Complex { real x, y; };
INLINE Complex operator+(Complex a, Complex b) { return {a.x + b.x, a.y + b.y}; }
INLINE Complex operator-(Complex a, Complex b) { return {a.x - b.x, a.y - b.y}; }
INLINE Complex operator*(real s, Complex a) { return {s * a.x, s * a.y}; }
INLINE Complex operator*(Complex a, Complex b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }
INLINE Complex conjugate(Complex a) { return {a.x, -a.y}; }
INLINE Complex times_i(Complex a) { return {-a.y, a.x}; }

template <int I> struct Constant { static constexpr int value = I; };
// A loop whose index is a constant, so that arrays stay in registers.
template <int Count, int I = 0, class Body> INLINE void repeat(Body body) {
    if constexpr (I < Count) {
        body(Constant<I>());
        repeat<Count, I + 1>(body);
    }
}
#define FOR(i, count) repeat<count>([&](auto i##_) { constexpr int i = decltype(i##_)::value;
#define END });

// cos(2 pi k / n), for the compiler to work out. Every butterfly repeats its error, so the series
// is that of the sine or the cosine, whichever has the smaller angle, and is summed from its end.
__device__ constexpr double cosine(int k, int n) {
    k = (k % n + n) % n;
    if (2 * k > n) return cosine(n - k, n);
    if (4 * k > n) return -cosine(n - 2 * k, 2 * n);
    const bool as_sine = 8 * k > n;
    const double angle = 3.14159265358979323846 * (as_sine ? n - 4 * k : 4 * k) / (2 * n);
    double rest = 0;
    for (int i = 20 + as_sine; i > 1; i -= 2) rest = (1 - rest) * angle * angle / (i * (i - 1));
    return as_sine ? angle - angle * rest : 1 - rest;
}
template <int K, int R> constexpr real COS = cosine(K, R);
template <int K, int R> constexpr real SIN = cosine(4 * K - R, 4 * R);

// Times exp(-2 pi i K / R).
template <int K, int R> INLINE Complex rotated(Complex a) {
    if constexpr (K == 0) return a;
    else if constexpr (4 * K >= R && 4 * K % R == 0) return rotated<K - R / 4, R>({a.y, -a.x});
    else return a * Complex{COS<K, R>, -SIN<K, R>};
}

__device__ constexpr int least_prime(int r) { return r % 2 == 0 ? 2 : r % 3 == 0 ? 3 : 5; }

// The whole power of its least prime, unless that is all of it.
__device__ constexpr int factor_of(int r) {
    const int prime = least_prime(r);
    int power = 1;
    while (r % (power * prime) == 0) power *= prime;
    return power < r ? power : r > 4 && prime == 2 ? 4 : prime;
}

// The transform of R points in place, for any R with the factors 2, 3 and 5.
template <int R> INLINE void dft(Complex* v) {
    constexpr int A = factor_of(R), B = R / A;
    if constexpr (R == 2) {
        const Complex sum = v[0] + v[1];
        v[1] = v[0] - v[1], v[0] = sum;
    } else if constexpr (R == 3 || R == 5) {
        const Complex first = v[0];
        Complex sums[R / 2], differences[R / 2];
        FOR(j, R / 2)
            sums[j] = v[j + 1] + v[R - 1 - j], differences[j] = v[j + 1] - v[R - 1 - j];
            v[0] = v[0] + sums[j];
        END
        FOR(k, R / 2)
            Complex even = first, odd = SIN<k + 1, R> * differences[0];
            FOR(j, R / 2)
                even = even + COS<(j + 1) * (k + 1), R> * sums[j];
                if (j) odd = odd + SIN<(j + 1) * (k + 1), R> * differences[j];
            END
            v[k + 1] = even - times_i(odd), v[R - 1 - k] = even + times_i(odd);
        END
    } else if constexpr (R > 1) {
        // Factors that share no prime need no rotations, in Good and Thomas's order.
        constexpr bool COPRIME = B % least_prime(A) != 0;
        Complex parts[A][B];
        FOR(b, B)
            Complex column[A];
            FOR(a, A) column[a] = v[(a * B + b * (COPRIME ? A : 1)) % R]; END
            dft<A>(column);
            FOR(a, A) parts[a][b] = rotated<COPRIME ? 0 : a * b, R>(column[a]); END
        END
        FOR(a, A) dft<B>(parts[a]); END
        FOR(k, R) v[k] = parts[k % A][COPRIME ? k % B : k / A]; END
    }
}
