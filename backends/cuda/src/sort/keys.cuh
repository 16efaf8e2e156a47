// Keys, their ranks, and the pieces of long rows. The host defines `Key`, `POSITIONS` and `Index` before this.

// An unsigned integer that compares as its key does. Both zeros share one, and every NaN has the greatest.
using Rank = Either<sizeof(Key) == 8, u64, u32>;
// What the sort gives for each element.
using Outcome = Either<POSITIONS, u64, Key>;

constexpr u32 THREADS = 256;
constexpr u32 WARPS = THREADS / WARP;
constexpr bool IS_FLOAT = Key(0.5) != Key(0);
constexpr bool IS_SIGNED = Key(-1) < Key(1);
constexpr u32 TOP_BIT = 8 * sizeof(Rank) - 1;
constexpr Rank SIGN = Rank(1) << TOP_BIT;
constexpr Rank LAST_RANK = ~Rank(0);

INLINE Rank rank_of(Key key) {
    if (!IS_FLOAT) return to_bits(key) ^ (IS_SIGNED ? SIGN : 0);
    // Adding zero clears the sign of a zero.
    Rank bits = to_bits(key + Key(0));
    return key != key ? LAST_RANK : bits ^ (-(bits >> TOP_BIT) | SIGN);
}

// One of the keys that have a rank.
INLINE Key key_of(Rank rank) {
    return from_bits<Key>(rank ^ (IS_FLOAT ? -(~rank >> TOP_BIT) | SIGN : IS_SIGNED ? SIGN : 0));
}

// A block's share of a long row.
struct alignas(16) Piece {
    u64 row_start;
    u64 row_length;
    // Where the row starts in a temporary, which holds the long rows alone.
    u64 packed_start;
    // The number of the row's pieces that come before this one.
    u64 number;
};

// The pieces of all long rows. Those of one row are consecutive.
struct Pieces {
    // Null if the rows are regular.
    const Piece* table;
    u64 count;
    // The length of every piece but the last of its row.
    u64 size;
    // Of regular rows: their length, and the number of pieces in each.
    u64 width;
    u64 per_row;

    INLINE Piece operator[](u32 index) const {
        if (table) return table[index];
        u32 row = index / (u32)per_row;
        return {row * width, width, row * width, index - row * per_row};
    }

    INLINE u64 offset(const Piece& piece) const { return piece.number * size; }
    INLINE u32 length(const Piece& piece) const { return lesser(size, piece.row_length - offset(piece)); }
};
