// A pass over the elements of ragged rows, which may reduce or scan each row.
//
// The merge path of rows and elements is cut into equal tiles, and each block takes a run of them, so the work is even
// whatever the rows are like. In a tile, the rows set a bit at their first elements. Neighbouring threads compute
// neighbouring elements, so that loads coalesce. Then each thread scans a run of them in shared memory, restarting at
// the bits, and a row's total is what its last element has. A row that goes on is carried to the block's next tile.
// The last block to finish joins the rows that span blocks, in their order. A scan is launched twice: first for those
// carries, and then from them.

enum class Folding { NONE, REDUCE, INCLUSIVE, EXCLUSIVE };

// The phases of a scan. Any other pass has only the second.
constexpr u64 FIND_CARRIES = 1, FINISH = 0;

// Each thread has some items, and `total` is the fold of those since its last head. Gives the fold from the last head
// before its items up to them. `join(is_own, a, b)` is told whether `b` ends with this thread's items.
template <u32 THREADS, class Fold, class Join> INLINE Fold fold_before(Fold total, bool has_head, bool is_open, Join join) {
    __shared__ Fold warp_totals[THREADS / WARP];
    __shared__ bool warp_has_head[THREADS / WARP];
    u32 lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    u32 heads = __ballot_sync(ALL_LANES, has_head);
    u32 reach = __clz((heads | 1) << (WARP - 1 - lane));
#pragma unroll
    for (u32 distance = 1; distance < WARP; distance *= 2) {
        Fold earlier = shuffle_up(total, distance);
        if (distance <= reach) total = join(true, earlier, total);
    }
    if (lane == WARP - 1) warp_totals[warp] = total, warp_has_head[warp] = heads != 0;
    Fold before = shuffle_up(total, 1);
    __syncthreads();
    if (is_open && (heads & ((1u << lane) - 1)) == 0) {
        u32 other = warp - 1;
        before = lane == 0 ? warp_totals[other] : join(false, warp_totals[other], before);
        while (!warp_has_head[other]) before = join(false, warp_totals[--other], before);
    }
    return before;
}

// What a block leaves of the rows that it shares with others.
template <class Pass> struct Carry {
    // Its part of a row that began earlier and ends in it, or for a scan all of that row before it.
    Far<Pass> head;
    // Its part of the row that goes on.
    Far<Pass> tail;
    // Where it starts, and its last element.
    Cut start;
    u64 last;
    // Whether its first row began earlier, whether any row ends in it, and whether `head` has elements.
    bool is_open, ends_a_row, has_head;
};

// Run by the last block: finishes the rows that span blocks, or for a scan gives each block its carry.
template <class Pass> COLD void join_blocks(const ParamsOf<Pass>& p) {
    Carry<Pass>* carries = (Carry<Pass>*)p.launch.carries;
    u32 each = (gridDim.x + Pass::THREADS - 1) / Pass::THREADS;
    u32 first = lesser(threadIdx.x * each, gridDim.x), beyond = lesser(first + each, gridDim.x);
    auto end_of = [&](u32 block) { return At::only(carries[block].last, carries[block].start.row); };
    auto start_of = [&](u32 block) { return At::only(carries[block].start.position - 1, carries[block].start.row); };
    auto extend = [&](Far<Pass>& total, u32 block) {
        Carry<Pass> carry = carries[block];
        bool restarts = carry.ends_a_row || !carry.is_open;
        total = restarts ? carry.tail : combine<Pass>(p, end_of(block), total, carry.tail);
        return restarts;
    };

    Far<Pass> total{};
    bool has_head = true, is_open = first < beyond && carries[first].is_open;
    if (first < beyond) total = carries[first].tail, has_head = carries[first].ends_a_row || !is_open;
    for (u32 block = first + 1; block < beyond; block++) has_head |= extend(total, block);
    total = fold_before<Pass::THREADS>(total, has_head, is_open, [&](bool is_own, Far<Pass> a, Far<Pass> b) {
        return combine<Pass>(p, is_own ? end_of(beyond - 1) : start_of(first), a, b);
    });
    for (u32 block = first; block < beyond; block++) {
        Carry<Pass>& carry = carries[block];
        if constexpr (Pass::FOLDING != Folding::REDUCE) carry.head = total;
        else if (carry.is_open && carry.ends_a_row) {
            At last = At::only(p.launch.rows.start(carry.start.row + 1) - 1, carry.start.row);
            Far<Pass> whole = carry.has_head ? combine<Pass>(p, last, total, carry.head) : total;
            finish<Pass>(p, At::only(carry.start.row), whole, false);
        }
        if (block + 1 < beyond) extend(total, block);
    }
}

// Where the rows of a tile are. Its rows are numbered from its first, and all but the last of them end in it.
template <class Pass> struct Tile {
    static constexpr u32 THREADS = Pass::THREADS, SIZE = THREADS * Pass::ITEMS, WORDS = SIZE / WARP;
    // The rows whose offsets a thread has in flight at once.
    static constexpr u32 BATCH = Pass::ITEMS < 4 ? Pass::ITEMS : 4;

    struct Shared {
        // A bit for each element that is its row's first here. Tiles take turns, so that one set can be cleared.
        u32 heads[2][WORDS + 1];
        u16 ends[SIZE + 1];
        // The row of each head, and that of each word's first element.
        u16 owners[Pass::NEEDS_ROW ? SIZE : 1], word_owners[WORDS];
    };

    Shared& shared;
    u32* heads;
    Cut from;
    u32 ended, len;
    // The offsets of a batch of rows.
    u32 starts[BATCH], stops[BATCH];

    static INLINE bool has_plain_offsets(const Launch& launch) {
        return !Pass::IS_REGULAR && launch.rows.kind == Rows::OFFSETS_32 && launch.row_count <= launch.rows.count;
    }

    INLINE u32 origin(const Launch& launch) const { return u32(from.position + launch.rows.extra); }

    // Starts to load a batch, so that other work can hide the wait.
    INLINE void fetch(const Launch& launch, u32 first) {
        if (!has_plain_offsets(launch)) return;
        const u32* offsets = (const u32*)launch.rows.data + from.row + first;
#pragma unroll
        for (u32 k = 0; k < BATCH; k++) {
            u32 row = first + k * THREADS;
            starts[k] = 0 < row && row <= ended ? __ldg(offsets + k * THREADS) : origin(launch);
            stops[k] = row < ended ? __ldg(offsets + k * THREADS + 1) : origin(launch) + len;
        }
    }

    INLINE void mark(u32 row, u32 start, u32 stop) {
        shared.ends[row] = stop;
        if (start == stop) return;
        atomicOr(&heads[start / WARP], 1u << start % WARP);
        if constexpr (Pass::NEEDS_ROW) {
            shared.owners[start] = row;
#pragma unroll 1
            for (u32 word = start / WARP + 1; word * WARP < stop && ended > 0; word++) shared.word_owners[word] = row;
        }
    }

    // Fills `shared`, once the first batch has been fetched.
    INLINE void mark_all(const Launch& launch) {
        if (!has_plain_offsets(launch)) {
            auto offset = [&](u64 row) { return Pass::IS_REGULAR ? row * launch.rows.extra : launch.rows.start(row); };
#pragma unroll 1
            for (u32 row = threadIdx.x; row <= ended; row += THREADS) {
                u32 start = row > 0 ? offset(from.row + row) - from.position : 0;
                mark(row, start, row < ended ? offset(from.row + row + 1) - from.position : len);
            }
            return;
        }
        for (u32 first = threadIdx.x; first <= ended;) {
#pragma unroll
            for (u32 k = 0; k < BATCH; k++)
                if (first + k * THREADS <= ended)
                    mark(first + k * THREADS, starts[k] - origin(launch), stops[k] - origin(launch));
            first += BATCH * THREADS;
            if (first <= ended) fetch(launch, first);
        }
    }

    INLINE u32 start(u32 row) const { return row == 0 ? 0 : shared.ends[row - 1]; }

    INLINE At locate(u32 item, bool is_real) const {
        u32 row = 0;
        if constexpr (Pass::NEEDS_ROW) {
            u32 word = item / WARP, earlier = heads[word] << (WARP - 1 - item % WARP);
            const u16* owner = earlier ? &shared.owners[item - __clz(earlier)] : &shared.word_owners[word];
            // The first row of a tile is one of the axis, which the last need not be.
            row = ended > 0 && item < len ? *owner : 0;
        }
        return {from.position, item, len, from.row + row, 0, is_real};
    }

    // Replaces each value by the fold of its row, from the start of the tile up to it.
    INLINE void scan(const ParamsOf<Pass>& p, Near<Pass>* values, bool is_real) const {
        constexpr u32 ITEMS = Pass::ITEMS;
        u32 first = threadIdx.x * ITEMS, count = lesser(ITEMS, len - lesser(first, len));
        // Padding counts as heads, so that no operator meets it.
        u32 is_head = __funnelshift_r(heads[first / WARP], heads[first / WARP + 1], first % WARP) | ~0u << count;
        auto join = [&](u32 k, Near<Pass> a, Near<Pass> b) { return combine<Pass>(p, locate(first + k, is_real), a, b); };

        Near<Pass> own[ITEMS];
#pragma unroll
        for (u32 k = 0; k < ITEMS; k++) own[k] = values[first + k];
        Near<Pass> total = own[0];
#pragma unroll
        for (u32 k = 1; k < ITEMS; k++) total = is_head >> k & 1 ? own[k] : join(k, total, own[k]);
        bool has_head = (is_head & ((1u << ITEMS) - 1)) != 0;
        total = fold_before<THREADS>(total, has_head, !(is_head & 1), [&](bool is_own, Near<Pass> a, Near<Pass> b) {
            return join(is_own ? ITEMS - 1 : 0, a, b);
        });
#pragma unroll
        for (u32 k = 0; k < ITEMS; k++) values[first + k] = total = is_head >> k & 1 ? own[k] : join(k, total, own[k]);
    }
};

template <class Pass> INLINE void segmented(const ParamsOf<Pass>& p) {
    constexpr u32 THREADS = Pass::THREADS, WORDS = Tile<Pass>::WORDS;
    constexpr bool FOLDS = Pass::FOLDING != Folding::NONE, REDUCES = Pass::FOLDING == Folding::REDUCE;
    static_assert(Pass::ITEMS < WARP, "a thread clears one word of heads, and has its own in one");
    __shared__ typename Tile<Pass>::Shared shared;
    // `ITEMS` is odd, so the threads' runs fall in different banks.
    __shared__ Near<Pass> values[FOLDS ? Tile<Pass>::SIZE : 1];
    // The fold of the open row before each of two tiles, which take turns.
    __shared__ Far<Pass> carried[2];

    const Launch& launch = p.launch;
    u64 number = blockIdx.x * launch.share + lesser(u64(blockIdx.x), launch.longer);
    u64 beyond = number + launch.share + (blockIdx.x < launch.longer);
    Cut from = launch.cut(number), to = launch.cut(number + 1);
    Carry<Pass>* mine = (Carry<Pass>*)launch.carries + blockIdx.x;
    bool is_real = launch.phase == FINISH, shares_rows = FOLDS && gridDim.x > 1 && (REDUCES || !is_real);
    bool has_carry = false, has_ended = false;
    if constexpr (FOLDS && !REDUCES) {
        has_carry = is_real && blockIdx.x > 0 && mine->is_open;
        if (has_carry && threadIdx.x == 0) carried[0] = mine->head;
    }
    // Only the first thread knows this, or needs to.
    bool is_open = shares_rows && threadIdx.x == 0 && launch.rows.start(from.row) < from.position;
    if (shares_rows && threadIdx.x == 0) mine->start = from;
    if (threadIdx.x <= WORDS) shared.heads[0][threadIdx.x] = 0;

    u32 turn = 0;
    for (; number < beyond; number++, turn ^= 1) {
        Cut next = launch.cut(lesser(number + 2, beyond));
        u32 ended = to.row - from.row, len = to.position - from.position;
        Tile<Pass> tile{shared, shared.heads[turn], from, ended, len};
        auto locate = [&](u32 item) { return tile.locate(item, is_real); };
        auto compute = [&] {
            evaluate_tile<Pass>(p, len, locate, [&](u32 item, Near<Pass> fold) {
                if constexpr (FOLDS) values[item] = fold;
            });
        };

        tile.fetch(launch, threadIdx.x);
        __syncthreads();
        if (threadIdx.x <= WORDS) shared.heads[turn ^ 1][threadIdx.x] = 0;
        if constexpr (!Pass::NEEDS_ROW) compute();
        tile.mark_all(launch);
        __syncthreads();
        if constexpr (Pass::NEEDS_ROW) compute();

        if constexpr (FOLDS) {
            if constexpr (Pass::NEEDS_ROW) __syncthreads();
            tile.scan(p, values, is_real);
            __syncthreads();
            // The fold of a row up to `stop`, unless that is none of its elements.
            auto fold_to = [&](u32 row, u32 start, u32 stop, Far<Pass>& total) {
                bool is_carried = row == 0 && has_carry;
                if (start < stop) total = Pass::widen(values[stop - 1], from.position);
                if (is_carried) total = start < stop ? combine<Pass>(p, locate(stop - 1), carried[turn], total) : carried[turn];
                return start < stop || is_carried;
            };
            if constexpr (REDUCES) {
#pragma unroll 1
                for (u32 row = threadIdx.x; row < ended; row += THREADS) {
                    Far<Pass> total{};
                    bool has_terms = fold_to(row, tile.start(row), shared.ends[row], total);
                    if (row == 0 && is_open && !has_ended) mine->head = total, mine->has_head = has_terms;
                    else finish<Pass>(p, At{from.row, row, ended, 0, 0, true}, total, !has_terms);
                }
            } else if (is_real) {
                for (u32 item = threadIdx.x; item < len; item += THREADS) {
                    bool is_head = tile.heads[item / WARP] >> item % WARP & 1;
                    u32 stop = item + (Pass::FOLDING == Folding::INCLUSIVE);
                    Far<Pass> total{};
                    bool has_terms = fold_to(item >= shared.ends[0], is_head ? item : 0, stop, total);
                    finish<Pass>(p, locate(item), total, !has_terms);
                }
            }
            u32 tail = tile.start(ended);
            if (threadIdx.x == 0) fold_to(ended, tail, len, carried[turn ^ 1]);
            has_carry = tail < len, has_ended |= ended > 0;
        }
        from = to, to = next;
    }

    if constexpr (FOLDS) {
        if (!shares_rows) return;
        if (threadIdx.x == 0) {
            mine->tail = has_carry ? carried[turn] : Far<Pass>{};
            mine->last = from.position - 1, mine->is_open = is_open, mine->ends_a_row = has_ended;
        }
        if (is_last_block((u32*)&launch.status.words->arrivals)) join_blocks<Pass>(p);
    }
}
