// Sorts long rows a byte of the rank at a time, the lowest first. In each pass one launch counts the digits of every
// piece, and another moves the elements. A byte that is the same throughout each row is skipped.

constexpr u32 DIGITS = 256;
static_assert(DIGITS == THREADS, "a thread keeps the counts of one digit");
// The counts of each whole *group* of this many pieces of a row are also summed, so that no scan is needed.
constexpr u32 GROUP = 32;

constexpr u32 STAGED_BYTES = sizeof(Key) + (POSITIONS ? sizeof(Index) : 0);
constexpr u32 ITEMS = STAGED_BYTES <= 8 ? 16 : STAGED_BYTES <= 12 ? 12 : 8;
constexpr u32 TILE = ITEMS * THREADS;

struct Pass {
    Pieces pieces;
    u64 byte;
    const Key* keys;
    // The result, which until the last pass is also the even side of what it is made from.
    Outcome* outcomes;
    // The elements go back and forth between two sides, so as to end on the even one.
    Key* odd_keys;
    Key* even_keys;
    Index* odd_indices;
    // For each piece, the count of each digit.
    u32* counts;
    // The same for each group. Zero before the pass.
    u64* group_counts;
    // The bits in which a row's ranks differ. Zero before the first count, which finds them.
    u64* varying;

    // A bit for each byte that needs a pass. There is always one.
    INLINE u32 needed() const {
        u64 bits = *varying;
        u32 bytes = bits == 0;
#pragma unroll
        for (u32 k = 0; k < sizeof(Key); k++) bytes |= (u32)((bits >> 8 * k & 0xff) != 0) << k;
        return bytes;
    }

    INLINE bool is_first(u32 needed) const { return (needed & ((1u << byte) - 1)) == 0; }
    INLINE u32 passes_after(u32 needed) const { return __popc(needed >> byte >> 1); }
    INLINE u32 digit(Key key) const { return rank_of(key) >> 8 * (u32)byte & 0xff; }

    INLINE Key* key_side(const Piece& piece, u32 side) const {
        if (side % 2) return odd_keys + piece.packed_start;
        return POSITIONS ? even_keys + piece.packed_start : (Key*)(outcomes + piece.row_start);
    }

    INLINE Index* index_side(const Piece& piece, u32 side) const {
        return side % 2 ? odd_indices + piece.packed_start : (Index*)(outcomes + piece.row_start);
    }

    // The keys of a piece as the passes before this one have left them.
    INLINE const Key* source(const Piece& piece, u32 needed) const {
        const Key* row = is_first(needed) ? keys + piece.row_start : key_side(piece, passes_after(needed) + 1);
        return row + pieces.offset(piece);
    }

    // The number of pieces in the same row.
    INLINE u32 piece_count(const Piece& piece) const { return (piece.row_length - 1) / pieces.size + 1; }
};

KERNEL(count_digits, THREADS, Pass) {
    __shared__ u32 counts[DIGITS];
    __shared__ u64 varying;
    u32 needed = p.byte == 0 ? 1 : p.needed();
    if (!(needed >> p.byte & 1)) return;
    counts[threadIdx.x] = 0;
    if (threadIdx.x == 0) varying = 0;
    __syncthreads();

    Piece piece = p.pieces[blockIdx.x];
    const Key* keys = p.source(piece, needed);
    u32 length = p.pieces.length(piece);
    Rank model = rank_of(p.keys[piece.row_start]), differing = 0;
    auto tally = [&](Key key) {
        atomicAdd(&counts[p.digit(key)], 1u);
        differing |= rank_of(key) ^ model;
    };
    u32 at = threadIdx.x;
    for (; at + (ITEMS - 1) * THREADS < length; at += TILE) {
        Key loaded[ITEMS];
#pragma unroll
        for (u32 k = 0; k < ITEMS; k++) loaded[k] = __ldg(keys + at + k * THREADS);
#pragma unroll
        for (u32 k = 0; k < ITEMS; k++) tally(loaded[k]);
    }
#pragma unroll 4
    for (; at < length; at += THREADS) tally(__ldg(keys + at));
    if (p.byte == 0) {
        for (u32 apart = 1; apart < WARP; apart *= 2) differing |= __shfl_xor_sync(ALL_LANES, differing, apart);
        if (threadIdx.x % WARP == 0) atomicOr(&varying, (u64)differing);
    }
    __syncthreads();

    if (threadIdx.x == 0 && varying) atomicOr(p.varying, varying);
    u32 count = counts[threadIdx.x];
    p.counts[(u64)blockIdx.x * DIGITS + threadIdx.x] = count;
    if (piece.number / GROUP < p.piece_count(piece) / GROUP) {
        u64 group = (blockIdx.x - piece.number % GROUP) / GROUP;
        atomicAdd(p.group_counts + group * DIGITS + threadIdx.x, (u64)count);
    }
}

// The sum of `x` over the threads before this one. A barrier must come before `totals` is used again.
template <class T> INLINE T sum_before(T x, T (&totals)[WARPS]) {
    u32 lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    T sum = sum_through_lane(x);
    if (lane == WARP - 1) totals[warp] = sum;
    __syncthreads();
#pragma unroll
    for (u32 k = 0; k < WARPS - 1; k++) sum += k < warp ? totals[k] : 0;
    return sum - x;
}

// The sum of this thread's column of a table of counts, over some of its rows.
template <class T> INLINE u64 column_sum(const T* table, u32 first, u32 count) {
    const T* column = table + (u64)first * DIGITS + threadIdx.x;
    u64 sum = 0;
#pragma unroll 8
    for (u32 row = 0; row < count; row++) sum += __ldg(column + row * DIGITS);
    return sum;
}

// Where in its row the first element of this block's piece goes that has this thread's digit.
INLINE u64 first_place(const Pass& p, const Piece& piece) {
    __shared__ u64 totals[WARPS];
    u32 number = piece.number, first = blockIdx.x - number, count = p.piece_count(piece);
    u32 group = number / GROUP, groups = count / GROUP;
    u64 in_earlier_groups = column_sum(p.group_counts, first / GROUP, group);
    u64 in_own_group = column_sum(p.counts, first + group * GROUP, number % GROUP);
    u64 in_row = in_earlier_groups + column_sum(p.group_counts, first / GROUP + group, groups - group) +
                 column_sum(p.counts, first + groups * GROUP, count % GROUP);
    return sum_before(in_row, totals) + in_earlier_groups + in_own_group;
}

// The lanes that have the same digit as this one. `__match_any_sync` is slow where most digits differ.
INLINE u32 lanes_with(u32 digit) {
    // Each lane works out who has its own number as their low half, and as their high half.
    u32 halves[2] = {ALL_LANES, ALL_LANES};
#pragma unroll
    for (u32 bit = 0; bit < 8; bit++) {
        halves[bit / 4] &= __ballot_sync(ALL_LANES, (digit & 1 << bit) == 0) ^ -(threadIdx.x >> bit % 4 & 1);
    }
    return __shfl_sync(ALL_LANES, halves[0], digit % WARP) & __shfl_sync(ALL_LANES, halves[1], digit / 16);
}

template <class Visit> INLINE void for_each_staged(u32 count, Visit visit) {
#pragma unroll 4
    for (u32 at = threadIdx.x; at < count; at += THREADS) visit(at);
}

// A tile at a time, puts the elements in order of their digits in shared memory, so that they leave it in runs.
KERNEL(move_by_digit, THREADS, Pass) {
    __shared__ Key staged_keys[TILE];
    __shared__ Index staged_indices[POSITIONS ? TILE : 1];
    // For each warp and digit: first a count, and then where those elements are staged.
    __shared__ u32 tallies[WARPS][DIGITS];
    // For each digit, what to add to a position in the stage to get the place in the row.
    __shared__ Index shifts[DIGITS];
    __shared__ u32 totals[WARPS];

    u32 needed = p.needed();
    if (!(needed >> p.byte & 1)) return;
    Piece piece = p.pieces[blockIdx.x];
    u32 side = p.passes_after(needed), length = p.pieces.length(piece);
    u32 lane = threadIdx.x % WARP, warp = threadIdx.x / WARP, own = warp * WARP * ITEMS + lane;
    const Key* keys = p.source(piece, needed);
    Index offset = p.pieces.offset(piece), place = first_place(p, piece);

    for (u32 done = 0; done < length; done += TILE) {
        u32 count = lesser(TILE, length - done);
        bool has_items = own - lane < count;
#pragma unroll
        for (u32 k = 0; k < DIGITS / WARP; k++) tallies[warp][k * WARP + lane] = 0;
        __syncwarp();

        // Padding has the last digit and comes last, so it is staged after every element.
        Key held[ITEMS];
        // The digit, and above it the number of the warp's earlier elements that have the same.
        u32 tickets[ITEMS];
        if (has_items) {
            const Key* from = keys + done + own;
#pragma unroll
            for (u32 k = 0; k < ITEMS; k++) {
                held[k] = own + k * WARP < count ? __ldg(from + k * WARP) : key_of(LAST_RANK);
            }
#pragma unroll
            for (u32 k = 0; k < ITEMS; k++) {
                u32 digit = p.digit(held[k]), peers = lanes_with(digit);
                u32 earlier = tallies[warp][digit] + __popc(peers & ((1u << lane) - 1));
                __syncwarp();
                if (peers >> lane == 1) tallies[warp][digit] = earlier + 1;
                __syncwarp();
                tickets[k] = earlier * DIGITS + digit;
            }
        }
        __syncthreads();

        u32 in_tile = 0;
#pragma unroll
        for (u32 k = 0; k < WARPS; k++) in_tile += tallies[k][threadIdx.x];
        u32 staged = sum_before(in_tile, totals);
        shifts[threadIdx.x] = place - staged;
        place += in_tile;
#pragma unroll
        for (u32 k = 0; k < WARPS; k++) {
            u32 tally = tallies[k][threadIdx.x];
            tallies[k][threadIdx.x] = staged;
            staged += tally;
        }
        __syncthreads();

        if (has_items) {
#pragma unroll
            for (u32 k = 0; k < ITEMS; k++) {
                tickets[k] = tallies[warp][tickets[k] % DIGITS] + tickets[k] / DIGITS;
                staged_keys[tickets[k]] = held[k];
            }
            if (POSITIONS) {
                Index first = offset + done + own, indices[ITEMS];
                const Index* from = p.index_side(piece, side + 1) + first;
                u32 moved = p.is_first(needed) ? 0 : count;
#pragma unroll
                for (u32 k = 0; k < ITEMS; k++) {
                    indices[k] = own + k * WARP < moved ? __ldg(from + k * WARP) : first + k * WARP;
                }
#pragma unroll
                for (u32 k = 0; k < ITEMS; k++) staged_indices[tickets[k]] = indices[k];
            }
        }
        __syncthreads();

        Key* moved_keys = p.key_side(piece, side);
        Index* moved_indices = p.index_side(piece, side);
        Outcome* outcomes = p.outcomes + piece.row_start;
        auto place_of = [&](u32 at) -> Index { return shifts[p.digit(staged_keys[at])] + at; };
        if (POSITIONS && side == 0) {
            for_each_staged(count, [&](u32 at) { outcomes[place_of(at)] = staged_indices[at]; });
        } else {
            for_each_staged(count, [&](u32 at) {
                Index to = place_of(at);
                moved_keys[to] = staged_keys[at];
                if (POSITIONS) moved_indices[to] = staged_indices[at];
            });
        }
    }
}
