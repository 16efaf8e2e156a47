// A bitonic network in the registers of a warp. Each lane holds `ITEMS` consecutive items.
//
// A merge begins by comparing one half with the mirror image of the other, so every comparator puts the lesser item
// first. Padding at the end then never moves, and need not be stored.

constexpr u32 ITEMS = 8;

// An item whose ties cannot be told apart.
struct Bare {
    Rank rank;

    INLINE bool operator<(Bare other) const { return rank < other.rank; }
    INLINE Bare across(u32 lanes) const { return {__shfl_xor_sync(ALL_LANES, rank, lanes)}; }
    INLINE Bare with(Bare other, bool is_upper) const {
        return {is_upper ? greater(rank, other.rank) : lesser(rank, other.rank)};
    }
};

// An item whose ties are broken by where they came from, which makes the network stable.
struct Numbered {
    Rank rank;
    u32 number;

    INLINE bool operator<(Numbered other) const {
        if (sizeof(Rank) == 4) return ((u64)rank << 32 | number) < ((u64)other.rank << 32 | other.number);
        return (rank < other.rank) | ((rank == other.rank) & (number < other.number));
    }
    INLINE Numbered across(u32 lanes) const {
        return {__shfl_xor_sync(ALL_LANES, rank, lanes), __shfl_xor_sync(ALL_LANES, number, lanes)};
    }
    INLINE Numbered with(Numbered other, bool is_upper) const {
        bool takes = (other < *this) != is_upper;
        return {takes ? other.rank : rank, takes ? other.number : number};
    }
};

template <class Item> INLINE void order(Item& a, Item& b) {
    Item least = a.with(b, false);
    b = a.with(b, true);
    a = least;
}

// Batcher's 19 comparators.
template <class Item> INLINE void sort_in_lane(Item (&x)[ITEMS]) {
    order(x[0], x[1]), order(x[2], x[3]), order(x[4], x[5]), order(x[6], x[7]);
    order(x[0], x[2]), order(x[1], x[3]), order(x[4], x[6]), order(x[5], x[7]);
    order(x[1], x[2]), order(x[5], x[6]);
    order(x[0], x[4]), order(x[1], x[5]), order(x[2], x[6]), order(x[3], x[7]);
    order(x[2], x[4]), order(x[3], x[5]);
    order(x[1], x[2]), order(x[3], x[4]), order(x[5], x[6]);
}

// Sorts the bitonic sequence that each group of `lanes` lanes holds.
template <class Item> INLINE void finish_merge(Item (&x)[ITEMS], u32 lanes) {
#pragma unroll 1
    for (u32 apart = lanes / 2; apart > 0; apart /= 2) {
#pragma unroll
        for (u32 k = 0; k < ITEMS; k++) x[k] = x[k].with(x[k].across(apart), threadIdx.x & apart);
    }
#pragma unroll
    for (u32 apart = ITEMS / 2; apart > 0; apart /= 2) {
#pragma unroll
        for (u32 k = 0; k < ITEMS; k++) {
            if (!(k & apart)) order(x[k], x[k | apart]);
        }
    }
}

// Sorts what each group of `lanes` lanes holds.
template <class Item> INLINE void sort_in_lanes(Item (&x)[ITEMS], u32 lanes) {
    sort_in_lane(x);
#pragma unroll 1
    for (u32 half = 1; half < lanes; half *= 2) {
#pragma unroll
        for (u32 k = 0; k < ITEMS / 2; k++) {
            Item &early = x[k], &late = x[ITEMS - 1 - k];
            Item facing_early = late.across(2 * half - 1), facing_late = early.across(2 * half - 1);
            early = early.with(facing_early, threadIdx.x & half);
            late = late.with(facing_late, threadIdx.x & half);
        }
        finish_merge(x, half);
    }
}
