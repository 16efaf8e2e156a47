// Sorts short rows in shared memory. A block takes the rows that end in its tile of the merge path, or one piece of a
// long row.
//
// A row's *class* is the logarithm of the number of lanes that hold it. The block lists its rows by class, and a warp
// sorts as many rows of one class at a time as it has lanes for, so each row pays for a network of its own size. A row
// that is too much for a warp is listed as several *runs*, which are then merged.

// The most steps in a tile, and the most elements in a short row. A tile's first row may begin before the tile does.
constexpr u32 TILE = 2048;
constexpr u32 RUN = WARP * ITEMS;
constexpr u32 WHOLE_WARP = 5;

// A gap after each row of banks keeps lanes that are `ITEMS` apart out of each other's way.
constexpr u32 PER_BANK_ROW = 128 / sizeof(Rank);
constexpr u32 CELLS = 2 * TILE + 2 * TILE / PER_BANK_ROW;
INLINE u32 cell(u32 position) { return position + position / PER_BANK_ROW; }

// A row in a tile, and one of its runs.
struct Run {
    u32 bits;

    static INLINE Run of(u32 row_start, u32 row_length, u32 number) {
        return {row_start << 20 | number << 12 | row_length};
    }
    INLINE u32 row_start() const { return bits >> 20; }
    INLINE u32 row_length() const { return bits & 0xfff; }
    // Where it begins in the row.
    INLINE u32 offset() const { return (bits >> 12 & 0xff) * RUN; }
};

struct Tile {
    Rank ranks[CELLS];
    // Where each element came from: in its row if that is the outcome, and otherwise in the tile.
    u16 numbers[POSITIONS || IS_FLOAT ? CELLS : 1];
    // A list for each class. A row of class 0 takes at least 3 steps, one of class 1 at least 10, and so on.
    Run runs[TILE / 4 + TILE / 3 + 1];
    u32 listed[WHOLE_WARP + 1];
    // The length of the longest row that has several runs.
    u32 longest;

    INLINE Run* list(u32 size_class) { return runs + (TILE / 4 >> size_class & ~31u); }

    INLINE void enlist(u32 start, u32 length) {
        if (length < 2) return;
        u32 size_class = lesser<u32>(32 - __clz((length - 1) / ITEMS), WHOLE_WARP), count = (length + RUN - 1) / RUN;
        Run* place = list(size_class) + atomicAdd(&listed[size_class], count);
#pragma unroll 1
        for (u32 number = 0; number < count; number++) place[number] = Run::of(start, length, number);
        if (count > 1) atomicMax(&longest, length);
    }

    INLINE void get(u32 position, Bare& item) const { item = {ranks[cell(position)]}; }
    INLINE void get(u32 position, Numbered& item) const { item = {ranks[cell(position)], numbers[cell(position)]}; }
    INLINE void set(u32 position, Bare item) { ranks[cell(position)] = item.rank; }
    INLINE void set(u32 position, Numbered item) {
        ranks[cell(position)] = item.rank;
        numbers[cell(position)] = item.number;
    }

    template <class Item> INLINE void compare(u32 early, u32 late) {
        Item a, b;
        get(early, a), get(late, b);
        order(a, b);
        set(early, a), set(late, b);
    }
};

INLINE void renumber(Bare&, u32) {}
INLINE void renumber(Numbered& item, u32 number) { item.number = number; }

// Passes a lane's items, which begin at `offset` in the row of `run`, through a network.
template <class Item, class Network> INLINE void in_registers(Tile& tile, Run run, u32 offset, Network network) {
    Item x[ITEMS];
    u32 first = run.row_start() + offset;
    i32 count = (i32)run.row_length() - (i32)offset;
#pragma unroll
    for (i32 k = 0; k < (i32)ITEMS; k++) {
        x[k].rank = LAST_RANK;
        renumber(x[k], ~0u);
        if (k < count) tile.get(first + k, x[k]);
    }
    network(x);
#pragma unroll
    for (i32 k = 0; k < (i32)ITEMS; k++) {
        if (k < count) tile.set(first + k, x[k]);
    }
}

template <class Item> INLINE void sort_runs(Tile& tile) {
    // The warps take turns, the costliest class first.
    u32 turn = threadIdx.x / WARP, lane = threadIdx.x % WARP;
#pragma unroll 1
    for (u32 size_class = WHOLE_WARP + 1; size_class-- > 0;) {
        u32 lanes = 1 << size_class, listed = tile.listed[size_class], turns = (listed * lanes + WARP - 1) / WARP;
        for (; turn < turns; turn += WARPS) {
            u32 index = (turn * WARP + lane) >> size_class;
            Run run = index < listed ? tile.list(size_class)[index] : Run{};
            u32 offset = run.offset() + (lane & (lanes - 1)) * ITEMS;
            in_registers<Item>(tile, run, offset, [&](Item(&x)[ITEMS]) {
#pragma unroll
                for (u32 k = 0; k < ITEMS; k++) renumber(x[k], (POSITIONS ? 0 : run.row_start()) + offset + k);
                sort_in_lanes(x, lanes);
            });
        }
        turn -= turns;
    }
}

// Goes on with the network where it spans warps: comparators a run or more apart work in shared memory.
template <class Item> INLINE void merge_runs(Tile& tile) {
    const Run* runs = tile.list(WHOLE_WARP);
    u32 listed = tile.listed[WHOLE_WARP], warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    for (u32 half = RUN; half < tile.longest; half *= 2) {
        for (u32 apart = half; apart >= RUN; apart /= 2) {
            __syncthreads();
            for (u32 index = warp; index < listed; index += WARPS) {
                Run run = runs[index];
                if (run.row_length() <= half) continue;
                // Two runs face each other, and each takes half of their comparators.
                u32 facing = apart == half ? 2 * half - 1 : apart;
                bool is_later = run.offset() & apart;
                u32 first = run.offset() + (is_later && apart < half ? RUN / 2 : 0) + lane;
#pragma unroll
                for (u32 k = 0; k < ITEMS / 2; k++) {
                    u32 own = first + k * WARP, early = lesser(own, own ^ facing), late = greater(own, own ^ facing);
                    if (late < run.row_length()) tile.compare<Item>(run.row_start() + early, run.row_start() + late);
                }
            }
        }
        __syncthreads();
        for (u32 index = warp; index < listed; index += WARPS) {
            Run run = runs[index];
            if (run.row_length() <= half) continue;
            u32 offset = run.offset() + lane * ITEMS;
            in_registers<Item>(tile, run, offset, [](Item(&x)[ITEMS]) { finish_merge(x, WARP); });
        }
    }
}

template <class Item> INLINE void sort_tile(Tile& tile) {
    sort_runs<Item>(tile);
    merge_runs<Item>(tile);
    __syncthreads();
}

// Tells whether this thread met a key that its rank may not give back: a negative zero or a NaN.
INLINE bool load(Tile& tile, const Key* keys, u32 length) {
    bool is_lossy = false;
    for (u32 first = threadIdx.x; first < length; first += ITEMS * THREADS) {
        Key loaded[ITEMS];
#pragma unroll
        for (u32 k = 0; k < ITEMS; k++) {
            loaded[k] = first + k * THREADS < length ? __ldg(keys + first + k * THREADS) : 0;
        }
#pragma unroll
        for (u32 k = 0; k < ITEMS; k++) {
            u32 position = first + k * THREADS;
            if (position >= length) break;
            tile.ranks[cell(position)] = rank_of(loaded[k]);
            if (POSITIONS) tile.numbers[cell(position)] = 0;
            is_lossy |= IS_FLOAT && (loaded[k] != loaded[k] || to_bits(loaded[k]) == SIGN);
        }
    }
    return is_lossy;
}

template <class T, class FromCell> INLINE void store(T* to, u32 length, FromCell from_cell) {
#pragma unroll 4
    for (u32 position = threadIdx.x; position < length; position += THREADS) to[position] = from_cell(cell(position));
}

struct Tiles {
    const Key* keys;
    Outcome* outcomes;
    Rows rows;
    u64 row_count;
    // The most elements in a short row. No tile has more steps.
    u64 short_length;
    // Null if the rows are regular.
    const Cut* cuts;
    u64 regular_rows_per_tile;
    // The first blocks take one each, and leave it in the temporaries.
    Pieces pieces;
    Rank* packed_ranks;
    Outcome* packed_outcomes;
};

KERNEL(sort_tiles, THREADS, Tiles) {
    __shared__ Tile tile;
    if (threadIdx.x <= WHOLE_WARP) tile.listed[threadIdx.x] = 0;
    if (threadIdx.x == 0) tile.longest = 0;
    __syncthreads();

    u64 start, offset_in_row = 0;
    u32 length;
    Outcome* outcomes;
    Rank* ranks = nullptr;
    if (blockIdx.x < p.pieces.count) {
        Piece piece = p.pieces[blockIdx.x];
        offset_in_row = p.pieces.offset(piece);
        start = piece.row_start + offset_in_row;
        length = p.pieces.length(piece);
        outcomes = p.packed_outcomes + piece.packed_start + offset_in_row;
        ranks = p.packed_ranks + piece.packed_start + offset_in_row;
        if (threadIdx.x == 0) tile.enlist(0, length);
    } else {
        u64 index = blockIdx.x - p.pieces.count;
        u64 first = p.cuts ? p.cuts[index].row : index * p.regular_rows_per_tile;
        u64 end = p.cuts ? p.cuts[index + 1].row : lesser(first + p.regular_rows_per_tile, p.row_count);
        if (first == end) return;
        start = p.rows.start(first);
        u64 second_start = p.rows.start(first + 1), stop = p.rows.start(end);
        if (second_start - start > p.short_length) first++, start = second_start;
        length = stop - start;
        outcomes = p.outcomes + start;
        for (u64 row = first + threadIdx.x; row < end; row += THREADS) {
            u64 row_start = p.rows.start(row);
            tile.enlist(row_start - start, p.rows.start(row + 1) - row_start);
        }
    }

    const Key* keys = p.keys + start;
    bool is_lossy = __syncthreads_or(load(tile, keys, length));
    if (POSITIONS) {
        sort_tile<Numbered>(tile);
    } else if (IS_FLOAT && is_lossy) {
        // A row of one element is never listed, and so never numbered.
        for (u32 at = threadIdx.x; at < length; at += THREADS) tile.numbers[cell(at)] = at;
        __syncthreads();
        sort_tile<Numbered>(tile);
    } else {
        sort_tile<Bare>(tile);
    }

    if (ranks) store(ranks, length, [&](u32 at) { return tile.ranks[at]; });
    if (POSITIONS) {
        store(outcomes, length, [&](u32 at) { return offset_in_row + tile.numbers[at]; });
    } else if (IS_FLOAT && is_lossy) {
        store(outcomes, length, [&](u32 at) { return keys[tile.numbers[at]]; });
    } else {
        store(outcomes, length, [&](u32 at) { return key_of(tile.ranks[at]); });
    }
}
