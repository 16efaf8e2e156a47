// Writes the scalar of the last pair for each position. One launch finds those pairs, and another writes.
//
// A *claim* is one more than the number of a pair, or zero for none. They are kept in a table that has a slot for each
// position or, where that would be much more than the pairs, in a hash table that is at most half full.

struct Replace {
    Positions positions;
    void* claims;
    u64 slots;
    const void* scalars;
    void* base;
    u64 scalar_bytes;

    INLINE bool is_hashed() const { return slots < positions.size; }
};

template <class Claim> INLINE void claim(const Replace& p) {
    Claim* claims = (Claim*)p.claims;
    // The last pairs go first, so that most of those that lose find out without an atomic.
    share_among_grid(p.positions.count, [&](u64 from_the_end) {
        Claim own = p.positions.count - from_the_end;
        u64 position = p.positions[own - 1];
        if (position >= p.positions.size || position == p.positions[own]) return;
        u64 slot = p.is_hashed() ? __umul64hi(scramble(position), p.slots) : position;
        Claim held = __ldcg(claims + slot);
        while (p.is_hashed()) {
            if (held == 0) held = atomicCAS(claims + slot, (Claim)0, own);
            if (held == 0) return;
            if (p.positions[held - 1] == position) break;
            slot = slot + 1 == p.slots ? 0 : slot + 1;
            held = __ldcg(claims + slot);
        }
        if (held < own) atomicMax(claims + slot, own);
    });
}

template <class Claim> INLINE void grant(const Replace& p) {
    share_among_grid(p.slots, [&](u64 slot) {
        Claim held = ((const Claim*)p.claims)[slot];
        if (held == 0) return;
        u64 pair = held - 1, position = p.is_hashed() ? p.positions[pair] : slot;
        if (p.scalar_bytes == 1) ((u8*)p.base)[position] = ((const u8*)p.scalars)[pair];
        if (p.scalar_bytes == 4) ((u32*)p.base)[position] = ((const u32*)p.scalars)[pair];
        if (p.scalar_bytes == 8) ((u64*)p.base)[position] = ((const u64*)p.scalars)[pair];
    });
}

KERNEL(claim_u32, THREADS, Replace) { claim<u32>(p); }
KERNEL(claim_u64, THREADS, Replace) { claim<u64>(p); }
KERNEL(grant_u32, THREADS, Replace) { grant<u32>(p); }
KERNEL(grant_u64, THREADS, Replace) { grant<u64>(p); }
