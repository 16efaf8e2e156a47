// The kernels that make descriptors and join buffers.
//
// A scan takes two launches, in which each block has the same share of the items. The first sums each share. In the
// second a block adds up the sums before its own, and scans its share from there.

constexpr u32 THREADS = 256;
constexpr u32 ITEMS_PER_THREAD = 4;
constexpr u32 MOST_PIECES = 32;

struct Offsets {
    void* data;
    u64 width;

    INLINE void set(u64 row, u64 offset) const {
        if (width == 4) ((u32*)data)[row] = (u32)offset;
        else ((u64*)data)[row] = offset;
    }
};

struct Sums {
    u64 before;
    u64 all;
};

// The sum of `x` over the threads before this one, and over the whole block.
INLINE Sums block_sums(u64 x) {
    __shared__ u64 of_warp[THREADS / WARP];
    u32 lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    u64 through = sum_through_lane(x);
    if (lane == WARP - 1) of_warp[warp] = through;
    __syncthreads();
    Sums sums = {through - x, 0};
#pragma unroll
    for (u32 other = 0; other < THREADS / WARP; other++) {
        if (other < warp) sums.before += of_warp[other];
        sums.all += of_warp[other];
    }
    __syncthreads();
    return sums;
}

struct Scan {
    u64 items;
    u64 share;
    // A sum per block.
    u64* sums;
    // On the host: the total, and a word that is set if it overflows.
    u64* report;

    INLINE u64 begin() const { return lesser(blockIdx.x * share, items); }
    INLINE u64 end() const { return lesser(begin() + share, items); }

    // The first launch: `x` is this thread's part of the share.
    INLINE void publish(u64 x) const {
        u64 sum = block_sums(x).all;
        if (threadIdx.x == 0) sums[blockIdx.x] = sum;
    }

    // The second: `write(item, sum)` gets the sums before and through each item.
    template <class Count, class Write> INLINE void finish(Count count, Write write) const {
        u64 carry = 0;
        for (u32 block = threadIdx.x; block < blockIdx.x; block += THREADS) carry += sums[block];
        carry = block_sums(carry).all;
        for (u64 tile = begin(), last = end(); tile < last; tile += THREADS * ITEMS_PER_THREAD) {
            u64 first = tile + threadIdx.x * ITEMS_PER_THREAD, counts[ITEMS_PER_THREAD], own = 0;
#pragma unroll
            for (u32 k = 0; k < ITEMS_PER_THREAD; k++) own += counts[k] = first + k < last ? count(first + k) : 0;
            Sums block = block_sums(own);
            u64 sum = carry + block.before;
#pragma unroll
            for (u32 k = 0; k < ITEMS_PER_THREAD; k++) {
                u64 through = sum + counts[k];
                if (through < sum) report[1] = 1;
                if (first + k < last) write(first + k, Sums{sum, through});
                sum = through;
            }
            carry += block.all;
        }
        if (blockIdx.x == gridDim.x - 1 && threadIdx.x == 0) report[0] = carry;
    }
};

struct Describe {
    Scan scan;
    const u64* lengths;
    Offsets offsets;
};

KERNEL(sum_lengths, THREADS, Describe) {
    u64 sum = 0, end = p.scan.end();
#pragma unroll 4
    for (u64 row = p.scan.begin() + threadIdx.x; row < end; row += THREADS) sum += __ldg(p.lengths + row);
    p.scan.publish(sum);
}

KERNEL(describe, THREADS, Describe) {
    if (blockIdx.x == 0 && threadIdx.x == 0) p.offsets.set(0, 0);
    p.scan.finish([&](u64 row) { return __ldg(p.lengths + row); }, [&](u64 row, Sums sums) { p.offsets.set(row + 1, sums.all); });
}

// Its items are the words.
struct Rank {
    Scan scan;
    const u8* keeps;
    u64 rows;
    u64* words;
    u64* before;
};

// The low bits of four bytes, side by side.
INLINE u32 nibble(u32 bytes) { return (bytes & 0x01010101u) * 0x01020408u >> 24; }

// Each thread turns 16 bytes into a quarter of a word.
KERNEL(pack_keeps, THREADS, Rank) {
    u64 kept = 0, end = 4 * p.scan.end();
    bool is_aligned = (u64)p.keeps % 16 == 0;
#pragma unroll 2
    for (u64 quarter = 4 * p.scan.begin() + threadIdx.x; quarter < end; quarter += THREADS) {
        u64 first = 16 * quarter;
        u32 bits = 0;
        if (is_aligned && first + 16 <= p.rows) {
            uint4 bytes = __ldg((const uint4*)p.keeps + quarter);
            bits = nibble(bytes.x) | nibble(bytes.y) << 4 | nibble(bytes.z) << 8 | nibble(bytes.w) << 12;
        } else {
            for (u32 k = 0; k < 16 && first + k < p.rows; k++) bits |= (p.keeps[first + k] & 1u) << k;
        }
        ((u16*)p.words)[quarter] = (u16)bits;
        kept += __popc(bits);
    }
    p.scan.publish(kept);
}

KERNEL(rank, THREADS, Rank) {
    p.scan.finish([&](u64 word) { return (u64)__popcll(__ldg(p.words + word)); }, [&](u64 word, Sums sums) { p.before[word] = sums.before; });
}

struct Compose {
    Rows outer;
    Rows inner;
    u64 rows;
    Offsets offsets;
};

KERNEL(compose, THREADS, Compose) {
    share_among_grid(p.rows + 1, [&](u64 row) { p.offsets.set(row, p.inner.start(p.outer.start(row))); });
}

// Some pieces of a whole, end to end. They come as parameters, so that nothing is uploaded.
template <class Content> struct Pieces {
    u64 count;
    // Where the last of them ends.
    u64 end;
    struct {
        u64 first;
        Content content;
    } pieces[MOST_PIECES];

    // Calls `f(place, content, place within the piece)` for every place of the whole that they cover.
    template <class F> INLINE void for_each(F f) const {
        share_among_grid(end - pieces[0].first, [&](u64 k) {
            u64 place = pieces[0].first + k;
            u32 piece = 0;
            for (u32 step = MOST_PIECES / 2; step > 0; step /= 2) {
                if (piece + step < count && pieces[piece + step].first <= place) piece += step;
            }
            f(place, pieces[piece].content, place - pieces[piece].first);
        });
    }
};

struct Link {
    Rows rows;
    // The elements of the pieces before it.
    u64 before;
};

struct Chain {
    Offsets offsets;
    Pieces<Link> links;
};

KERNEL(chain, THREADS, Chain) {
    p.links.for_each([&](u64 row, const Link& link, u64 within) {
        if (row == 0) p.offsets.set(0, 0);
        p.offsets.set(row + 1, link.before + link.rows.start(within + 1));
    });
}

struct Join {
    void* whole;
    u64 width;
    Pieces<const void*> pieces;
};

KERNEL(join, THREADS, Join) {
    p.pieces.for_each([&](u64 place, const void* piece, u64 within) {
        if (p.width == 8) ((u64*)p.whole)[place] = ((const u64*)piece)[within];
        else if (p.width == 4) ((u32*)p.whole)[place] = ((const u32*)piece)[within];
        else ((u8*)p.whole)[place] = ((const u8*)piece)[within];
    });
}

struct FindCuts {
    Rows descriptor;
    u64 rows;
    u64 steps;
    u64 tile;
    u64 tiles;
    Cut* cuts;
};

KERNEL(find_cuts, THREADS, FindCuts) {
    share_among_grid(p.tiles + 1, [&](u64 cut) {
        u64 step = cut == p.tiles ? p.steps : cut * p.tile, elements = p.steps - p.rows;
        // The most rows that, with their elements, take no more than so many steps.
        u64 low = step - lesser(step, elements), high = lesser(step, p.rows);
        while (low < high) {
            u64 middle = high - (high - low) / 2;
            if (middle + p.descriptor.start(middle) <= step) low = middle;
            else high = middle - 1;
        }
        p.cuts[cut] = Cut{low, step - low};
    });
}
