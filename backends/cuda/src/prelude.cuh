// What every module starts with: the scalar types, descriptors, and what threads do together.

typedef unsigned char u8;
typedef unsigned short u16;
typedef int i32;
typedef unsigned int u32;
typedef long long i64;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;

#define INLINE __device__ __forceinline__
#define COLD __device__ __noinline__

// Opens a kernel, whose one parameter is `p`. The host reads the size of its blocks from the launch bounds.
#ifndef KERNEL
#define KERNEL(name, threads, Params) \
    extern "C" __global__ void __launch_bounds__(threads) name(const __grid_constant__ Params p)
// The same, with few enough registers that `blocks` of it fit a multiprocessor.
#define FITTED_KERNEL(name, threads, blocks, Params) \
    extern "C" __global__ void __launch_bounds__(threads, blocks) name(const __grid_constant__ Params p)
#endif

constexpr u32 WARP = 32;
constexpr u32 ALL_LANES = 0xffffffffu;

template <bool CONDITION, class Yes, class No> struct Choice { typedef Yes Type; };
template <class Yes, class No> struct Choice<false, Yes, No> { typedef No Type; };
template <bool CONDITION, class Yes, class No> using Either = typename Choice<CONDITION, Yes, No>::Type;

template <class T> INLINE T from_bits(u64 bits) {
    T x;
    memcpy(&x, &bits, sizeof(T));
    return x;
}

template <class T> INLINE u64 to_bits(T x) {
    u64 bits = 0;
    memcpy(&bits, &x, sizeof(T));
    return bits;
}

template <class T> INLINE T lesser(T a, T b) { return b < a ? b : a; }
template <class T> INLINE T greater(T a, T b) { return a < b ? b : a; }

// A descriptor. It answers for any row: those past its end are empty.
struct Rows {
    enum Kind : u64 { REGULAR, OFFSETS_32, OFFSETS_64, SUBSET };

    Kind kind;
    // The `count + 1` offsets; for a subset, a bit per row in 64-bit words.
    const void* data;
    // The number of rows. A subset has a word even for the row of this number.
    u64 count;
    // The width; the first offset; for a subset, the address of the number of bits that are set before each word.
    u64 extra;

    INLINE u64 rank(u64 row) const {
        row = lesser(row, count);
        u64 earlier = __ldg((const u64*)data + row / 64) & ((1ull << row % 64) - 1);
        return __ldg((const u64*)extra + row / 64) + __popcll(earlier);
    }

    INLINE bool has(u64 row) const { return __ldg((const u64*)data + lesser(row, count) / 64) >> row % 64 & (row < count); }

    INLINE u64 start(u64 row) const {
        if (kind == OFFSETS_32) return __ldg((const u32*)data + lesser(row, count)) - (u32)extra;
        if (kind == REGULAR) return row * extra;
        if (kind == OFFSETS_64) return __ldg((const u64*)data + lesser(row, count)) - extra;
        return rank(row);
    }

    INLINE u64 length(u64 row) const {
        return kind == REGULAR ? extra : row < count ? start(row + 1) - start(row) : 0;
    }
};

// A point on the merge path, which takes a step for each element and another for the end of each row.
// Cut `t` of `ceil((rows + elements) / tile) + 1` comes after `min(t * tile, rows + elements)` steps.
struct alignas(16) Cut {
    // The number of rows that have ended.
    u64 row;
    // The number of elements that have been taken.
    u64 position;
};

// Moves any plain value between lanes, a word at a time.
template <class T, class Move> INLINE T by_words(const T& x, Move move) {
    u32 words[(sizeof(T) + 3) / 4] = {};
    memcpy(words, &x, sizeof(T));
#pragma unroll
    for (u32 k = 0; k < sizeof(words) / 4; k++) words[k] = move(words[k]);
    T moved;
    memcpy(&moved, words, sizeof(T));
    return moved;
}

template <class T> INLINE T shuffle_up(const T& x, u32 lanes) {
    return by_words(x, [=](u32 word) { return __shfl_up_sync(ALL_LANES, word, lanes); });
}

// The sum of `x` over this lane and those before it.
template <class T> INLINE T sum_through_lane(T x) {
#pragma unroll
    for (u32 apart = 1; apart < WARP; apart *= 2) {
        T earlier = shuffle_up(x, apart);
        if (threadIdx.x % WARP >= apart) x += earlier;
    }
    return x;
}

// Has one thread of the grid visit each number below `count`.
template <class Visit> INLINE void share_among_grid(u64 count, Visit visit) {
    for (u64 k = u64(blockIdx.x) * blockDim.x + threadIdx.x; k < count; k += u64(gridDim.x) * blockDim.x) visit(k);
}

// Whether this block is the last of its grid to get here. It then sees all that the others wrote before they did.
// The counter is zero before the launch, and again after it.
INLINE bool is_last_block(u32* arrivals) {
    __threadfence();
    __syncthreads();
    bool is_last = threadIdx.x == 0 && atomicAdd(arrivals, 1u) == gridDim.x - 1;
    if (is_last) *arrivals = 0;
    is_last = __syncthreads_or(is_last);
    if (is_last) __threadfence();
    return is_last;
}
