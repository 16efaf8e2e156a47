// Merges the sorted runs of long rows, `WAYS` at a time. A thread finds the place of one element by a binary search in
// each of the other runs. That is more work than a radix sort, but takes far fewer launches.

constexpr u32 WAYS = 8;

// The number of elements in the other runs of a group that go before one of `rank` in the run `own`.
// The searches go in step, so that their loads overlap.
template <u32 OTHERS> INLINE u32 count_before(const Rank* group, u32 length, u32 run, u32 own, Rank rank) {
    if constexpr (OTHERS > 0) {
        if (length <= OTHERS * run) return count_before<OTHERS - 1>(group, length, run, own, rank);
        u32 at[OTHERS], end[OTHERS], count = 0;
        Rank most[OTHERS];
#pragma unroll
        for (u32 k = 0; k < OTHERS; k++) {
            // Ties go before it only if their run does.
            bool is_later = k >= own;
            at[k] = (k + is_later) * run;
            end[k] = is_later && rank == 0 ? at[k] : lesser(at[k] + run, length);
            most[k] = rank - is_later;
            count -= at[k];
        }
        for (u32 step = run; step > 0; step /= 2) {
            Rank probed[OTHERS];
#pragma unroll
            for (u32 k = 0; k < OTHERS; k++) probed[k] = __ldg(group + (lesser(at[k] + step, end[k]) - 1));
#pragma unroll
            for (u32 k = 0; k < OTHERS; k++) at[k] = probed[k] <= most[k] ? lesser(at[k] + step, end[k]) : at[k];
        }
#pragma unroll
        for (u32 k = 0; k < OTHERS; k++) count += at[k];
        return count;
    } else {
        return 0;
    }
}

struct Merge {
    Pieces pieces;
    u64 blocks_per_piece;
    // The length of the sorted runs: a power of two.
    u64 run;
    const Rank* ranks;
    const Outcome* outcomes;
    // Where a row goes if it needs another pass, and where it goes if not.
    Rank* merged_ranks;
    Outcome* merged_outcomes;
    Outcome* sorted;
};

KERNEL(merge_pieces, THREADS, Merge) {
    u32 blocks = p.blocks_per_piece, run = p.run, within = blockIdx.x % blocks * THREADS + threadIdx.x;
    Piece piece = p.pieces[blockIdx.x / blocks];
    if (within >= p.pieces.length(piece)) return;

    u64 offset = p.pieces.offset(piece) + within, group = offset & ~(WAYS * p.run - 1);
    Rank rank = p.ranks[piece.packed_start + offset];
    Outcome outcome = p.outcomes[piece.packed_start + offset];
    u32 length = lesser(WAYS * p.run, piece.row_length - group), own = (u32)(offset - group) / run;
    u32 before = count_before<WAYS - 1>(p.ranks + piece.packed_start + group, length, run, own, rank);
    u64 place = group + (offset & (run - 1)) + before;
    if (piece.row_length <= WAYS * p.run) {
        p.sorted[piece.row_start + place] = outcome;
    } else {
        p.merged_ranks[piece.packed_start + place] = rank;
        p.merged_outcomes[piece.packed_start + place] = outcome;
    }
}
