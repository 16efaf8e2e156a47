// What the scatters share.

constexpr u32 THREADS = 256;

// The positions of the pairs. Any of them may be out of range, if the kernel that stored them failed.
struct Positions {
    const void* data;
    u64 is_wide;
    u64 count;
    // The number of places that they point into.
    u64 size;

    // Past the last pair, it is out of range.
    INLINE u64 operator[](u64 pair) const {
        return pair >= count ? size : is_wide ? __ldg((const u64*)data + pair) : __ldg((const u32*)data + pair);
    }
};

// Only the high bits of the result are well mixed.
INLINE u64 scramble(u64 x) {
    x *= 0x9e3779b97f4a7c15ull;
    return (x ^ x >> 32) * 0x9e3779b97f4a7c15ull;
}
