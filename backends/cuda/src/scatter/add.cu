// Sums numbers by position with integer atomics, whose order makes no difference.
//
// Floats become integers first. One launch finds the greatest exponent at each position. The next writes each number
// as two fixed-point *limbs* below that exponent, which leave room for the carries of all pairs, and sums those. The
// last rounds each sum back to a float. What the limbs drop is less than what adding in `f64` may lose.

constexpr u32 SLOTS = 1024;
constexpr u32 PAIRS_AT_ONCE = 4;
// The exponent field of an infinity or a NaN in an `f64`.
constexpr u32 NOT_FINITE = 0x7ff;

struct Add {
    Positions positions;
    const void* numbers;
    // For each position, and zero at first: the sum or its upper limb, the lower limb, and the exponent field.
    void* sums;
    u64* lower_sums;
    u32* exponents;
    u64 limb_bits;
    void* rounded;
};

// Each of these is a block's partial result for one position. `take` adds a term to it, and `send` to the total.

struct Sum32 {
    using Term = u32;
    u32 sum;

    template <class T> static INLINE Term term(const Add&, u64, T x) { return x; }
    static INLINE void send(const Add& p, u64 position, Term x) { atomicAdd((u32*)p.sums + position, x); }
    INLINE void take(Term x) { atomicAdd(&sum, x); }
    INLINE Term total() const { return sum; }
};

struct Sum64 {
    using Term = u64;
    u32 low, high;

    static INLINE Term term(const Add&, u64, u64 x) { return x; }
    static INLINE void send(const Add& p, u64 position, Term x) { atomicAdd((u64*)p.sums + position, x); }
    // Shared memory has no 64-bit adder, and a loop of compare-and-swap crawls where many lanes meet.
    INLINE void take(Term x) {
        u32 below = x, above = x >> 32;
        if (below) above += atomicAdd(&low, below) > ~below;
        if (above) atomicAdd(&high, above);
    }
    INLINE Term total() const { return (u64)high << 32 | low; }
};

struct Exponent {
    using Term = u32;
    u32 greatest;

    static INLINE Term term(const Add&, u64, f64 x) { return __double_as_longlong(x) >> 52 & NOT_FINITE; }
    static INLINE void send(const Add& p, u64 position, Term x) { atomicMax(p.exponents + position, x); }
    INLINE void take(Term x) { atomicMax(&greatest, x); }
    INLINE Term total() const { return greatest; }
};

// The power of two that a unit of the upper limb stands for.
INLINE i32 unit(const Add& p, u32 exponent) { return (i32)exponent - 1022 - (i32)p.limb_bits; }

// Where a number is not finite, the limbs count the infinities of each sign instead, and a NaN counts as both.
struct Limbs {
    struct Term {
        i64 upper, lower;
    };
    Sum64 upper, lower;

    static INLINE Term term(const Add& p, u64 position, f64 x) {
        u32 exponent = __ldg(p.exponents + position);
        if (exponent == NOT_FINITE) {
            bool counts = Exponent::term(p, position, x) == NOT_FINITE;
            return {counts && !(x < 0), counts && !(x > 0)};
        }
        f64 scaled = ldexp(x, -unit(p, exponent)), whole = trunc(scaled);
        return {(i64)whole, (i64)rint((scaled - whole) * (f64)(1ll << p.limb_bits))};
    }
    static INLINE void send(const Add& p, u64 position, Term x) {
        if (x.upper) Sum64::send(p, position, x.upper);
        if (x.lower) atomicAdd(p.lower_sums + position, (u64)x.lower);
    }
    INLINE void take(Term x) { upper.take(x.upper), lower.take(x.lower); }
    INLINE Term total() const { return {(i64)upper.total(), (i64)lower.total()}; }
};

// The first position to ask for a slot in shared memory keeps it, and sends one total in the end. So a position that
// many pairs have, and which is therefore likely to ask early, costs one global atomic for each block.
template <class Partial, class Number> INLINE void accumulate(const Add& p) {
    constexpr u64 VACANT = ~0ull;
    __shared__ u64 owners[SLOTS];
    __shared__ Partial partials[SLOTS];
    for (u32 slot = threadIdx.x; slot < SLOTS; slot += THREADS) owners[slot] = VACANT, partials[slot] = {};
    __syncthreads();

    constexpr u64 TILE = PAIRS_AT_ONCE * THREADS;
    for (u64 first = blockIdx.x * TILE + threadIdx.x; first < p.positions.count; first += gridDim.x * TILE) {
        u64 positions[PAIRS_AT_ONCE];
        Number numbers[PAIRS_AT_ONCE];
        typename Partial::Term terms[PAIRS_AT_ONCE];
#pragma unroll
        for (u32 k = 0; k < PAIRS_AT_ONCE; k++) {
            positions[k] = p.positions[first + k * THREADS];
            numbers[k] = __ldg((const Number*)p.numbers + lesser(first + k * THREADS, p.positions.count - 1));
        }
#pragma unroll
        for (u32 k = 0; k < PAIRS_AT_ONCE; k++) {
            terms[k] = Partial::term(p, lesser(positions[k], p.positions.size - 1), numbers[k]);
        }
#pragma unroll
        for (u32 k = 0; k < PAIRS_AT_ONCE; k++) {
            u64 position = positions[k];
            if (position >= p.positions.size) continue;
            // Neighbours never compete for a slot, and positions that compete in one block seldom do in another.
            u32 slot = (position + (scramble(position / SLOTS ^ (u64)blockIdx.x << 32) >> 48)) % SLOTS;
            u64 owner = *(volatile u64*)&owners[slot];
            if (owner == VACANT) owner = atomicCAS(&owners[slot], VACANT, position);
            if (owner == VACANT || owner == position) {
                partials[slot].take(terms[k]);
            } else {
                Partial::send(p, position, terms[k]);
            }
        }
    }
    __syncthreads();

    for (u32 slot = threadIdx.x; slot < SLOTS; slot += THREADS) {
        if (owners[slot] != VACANT) Partial::send(p, owners[slot], partials[slot].total());
    }
}

template <class Float> INLINE void round_sums(const Add& p) {
    share_among_grid(p.positions.size, [&](u64 position) {
        i64 upper = ((const i64*)p.sums)[position], lower = p.lower_sums[position], one = 1ll << p.limb_bits;
        u32 exponent = p.exponents[position];
        f64 infinity = __longlong_as_double((i64)NOT_FINITE << 52);
        // Carrying first leaves a lower limb that an `f64` holds exactly.
        f64 scaled = (f64)(upper + (lower >> p.limb_bits)) + ldexp((f64)(lower & (one - 1)), -(i32)p.limb_bits);
        f64 not_finite = (upper ? infinity : 0) - (lower ? infinity : 0);
        ((Float*)p.rounded)[position] = exponent == NOT_FINITE ? not_finite : ldexp(scaled, unit(p, exponent));
    });
}

KERNEL(sum_u8, THREADS, Add) { accumulate<Sum32, u8>(p); }
KERNEL(sum_u32, THREADS, Add) { accumulate<Sum32, u32>(p); }
KERNEL(sum_u64, THREADS, Add) { accumulate<Sum64, u64>(p); }
KERNEL(exponents_f32, THREADS, Add) { accumulate<Exponent, f32>(p); }
KERNEL(exponents_f64, THREADS, Add) { accumulate<Exponent, f64>(p); }
KERNEL(sum_f32, THREADS, Add) { accumulate<Limbs, f32>(p); }
KERNEL(sum_f64, THREADS, Add) { accumulate<Limbs, f64>(p); }
KERNEL(round_f32, THREADS, Add) { round_sums<f32>(p); }
KERNEL(round_f64, THREADS, Add) { round_sums<f64>(p); }

KERNEL(round_u8, THREADS, Add) {
    share_among_grid(p.positions.size, [&](u64 at) { ((u8*)p.rounded)[at] = ((const u32*)p.sums)[at]; });
}
