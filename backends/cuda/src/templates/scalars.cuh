// The scalar operations that C++ does not spell as flatwork means them. Each is defined for all operands; where one
// can fail, a predicate beside it tells.

template <class T> constexpr bool IS_SIGNED = T(-1) < T(0);
// Wide enough that C++ does not promote it to `int`, whose overflow is undefined.
template <class T> using Unsigned = Either<sizeof(T) == 8, u64, u32>;
template <class T> constexpr T MOST = T(~0ull >> (64 - 8 * sizeof(T) + IS_SIGNED<T>));
template <class T> constexpr T LEAST = IS_SIGNED<T> ? T(-MOST<T> - 1) : T(0);

template <class T> INLINE T wrapping_add(T a, T b) { return T(Unsigned<T>(a) + Unsigned<T>(b)); }
template <class T> INLINE T wrapping_sub(T a, T b) { return T(Unsigned<T>(a) - Unsigned<T>(b)); }
template <class T> INLINE T wrapping_mul(T a, T b) { return T(Unsigned<T>(a) * Unsigned<T>(b)); }
template <class T> INLINE T wrapping_neg(T x) { return wrapping_sub(T(0), x); }
template <class T> INLINE T wrapping_abs(T x) { return x < T(0) ? wrapping_neg(x) : x; }

template <class T> INLINE bool add_fits(T a, T b) { return (wrapping_add(a, b) < a) == (b < T(0)); }
template <class T> INLINE bool sub_fits(T a, T b) { return (a < wrapping_sub(a, b)) == (b < T(0)); }
template <class T> INLINE bool neg_fits(T x) { return sub_fits(T(0), x); }
template <class T> INLINE bool abs_fits(T x) { return x != LEAST<T>; }

template <class T> INLINE bool mul_fits(T a, T b) {
    T low = wrapping_mul(a, b);
    if constexpr (sizeof(T) < 8) return Either<IS_SIGNED<T>, i64, u64>(a) * b == low;
    else if constexpr (IS_SIGNED<T>) return __mul64hi(a, b) == low >> 63;
    else return __umul64hi(a, b) == 0;
}

template <class T> INLINE bool div_fits(T a, T b) { return b != 0 && !(IS_SIGNED<T> && a == LEAST<T> && b == T(-1)); }
template <class T> INLINE T quotient(T a, T b) { return T(a / (div_fits(a, b) ? b : T(1))); }
template <class T> INLINE T residue(T a, T b) { return T(a % (div_fits(a, b) ? b : T(1))); }

template <class T> INLINE bool shift_fits(T, T amount) { return u64(amount) < 8 * sizeof(T); }
template <class T> INLINE T shift_left(T x, T amount) { return T(Unsigned<T>(x) << (amount & (8 * sizeof(T) - 1))); }
template <class T> INLINE T shift_right(T x, T amount) { return T(x >> (amount & (8 * sizeof(T) - 1))); }

// Whether `later` replaces `best` in a search for the first extreme. The first NaN beats all.
template <class T> INLINE bool is_new_min(T best, T later) { return !(later >= best) && best == best; }
template <class T> INLINE bool is_new_max(T best, T later) { return !(later <= best) && best == best; }
template <class T> INLINE T minimum(T a, T b) { return is_new_min(a, b) ? b : a; }
template <class T> INLINE T maximum(T a, T b) { return is_new_max(a, b) ? b : a; }

template <class T> INLINE bool is_within(T x, i64 least, u64 most) {
    return x < T(0) ? i64(x) >= least : u64(x) <= most;
}

// Whether a float, without its fraction, is in `least..beyond`. Those are powers of two or zero, and so exact.
template <class F> INLINE bool is_between(F x, F least, F beyond) { return (x >= least || x > least - 1) && x < beyond; }

template <class T> INLINE bool is_index(T index, u64 len) { return !(index < T(0)) && u64(index) < len; }

// Stored scalars. A `bool` is stored as a `u8`.
template <class T> struct Buffer {
    // Readable even if there are none.
    const T* data;
    u64 len;

    // Zero outside the buffer. A negative position converts to one that is past the end of any.
    INLINE T operator[](u64 position) const { return position < len ? __ldg(data + position) : T(0); }

    // The same, by a plain load with no branch, which the compiler can share between the lanes of a wide pass.
    INLINE T shareable(u64 position) const {
        T x = data[position < len ? position : 0];
        return position < len ? x : T(0);
    }
};

// Divides by a number that the host knows, with a multiplication.
struct Divisor {
    u64 value;
    // `(2^64 - 1) / value`, which gives a quotient that is at most one too small.
    u64 inverse;

    INLINE u64 divide(u64 n) const {
        u64 low = __umul64hi(n, inverse);
        return low + (n - low * value >= value);
    }
};
