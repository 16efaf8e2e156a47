// Lists the long rows of a descriptor, in no particular order.

constexpr u32 THREADS = 256;

struct Survey {
    Rows rows;
    u64 row_count;
    u64 short_length;
    // The number of long rows, which is zero before the launch, and then the start and the length of each.
    u64* found;
};

KERNEL(find_long_rows, THREADS, Survey) {
    share_among_grid(p.row_count, [&](u64 row) {
        u64 length = p.rows.length(row);
        if (length <= p.short_length) return;
        u64* entry = p.found + 1 + 2 * atomicAdd(p.found, 1ull);
        entry[0] = p.rows.start(row);
        entry[1] = length;
    });
}
