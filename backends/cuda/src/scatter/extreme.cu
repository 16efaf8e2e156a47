// Finds the least or the greatest number at each position, as the greatest of keys that order the numbers.

struct Extreme {
    Positions positions;
    const void* numbers;
    // For each position, and zero at first.
    u64* keys;
    void* results;
    u64 width;
    // The bits to invert in every number, and those to invert as well in a negative one.
    u64 flip, magnitude;
    // The bits of the greatest magnitude that is a number, and of the reduction's identity.
    u64 greatest, identity;

    INLINE u64 sign() const { return 1ull << (8 * width - 1); }
    INLINE u64 invert_negative(u64 bits) const { return bits & sign() ? bits ^ magnitude : bits; }
    // A NaN has the last key, which stands for a NaN in either order.
    INLINE u64 key(u64 bits) const { return (bits & magnitude) > greatest ? 2 * sign() - 1 : invert_negative(bits) ^ flip; }
    INLINE u64 bits(u64 key) const { return invert_negative(key ^ flip); }
};

KERNEL(offer, THREADS, Extreme) {
    share_among_grid(p.positions.count, [&](u64 pair) {
        u64 position = p.positions[pair];
        u64 key = p.key(p.width == 8   ? ((const u64*)p.numbers)[pair]
                        : p.width == 4 ? ((const u32*)p.numbers)[pair]
                                       : ((const u8*)p.numbers)[pair]);
        // Few of a busy position's numbers are the best so far, so looking first saves most of its atomics.
        if (position < p.positions.size && key > *(volatile u64*)(p.keys + position)) atomicMax(p.keys + position, key);
    });
}

KERNEL(decode, THREADS, Extreme) {
    share_among_grid(p.positions.size, [&](u64 position) {
        u64 bits = p.keys[position] > p.key(p.identity) ? p.bits(p.keys[position]) : p.identity;
        if (p.width == 8) ((u64*)p.results)[position] = bits;
        if (p.width == 4) ((u32*)p.results)[position] = bits;
        if (p.width == 1) ((u8*)p.results)[position] = bits;
    });
}
