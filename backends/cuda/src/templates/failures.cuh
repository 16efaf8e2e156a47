// Records the failure that running a kernel's loops in order would meet first, whichever thread meets it when.
//
// Each loop has a word with the least `(position, step)` at which something in it failed, where a step is an operation
// or an inner loop. The host follows those from the outermost loop down to one operation, whose own words then hold
// the row and the operands. All words start as ones and are only ever lowered, so nothing needs a lock.

// A word has a position above a step, or above a quarter of a detail.
constexpr u32 LOW_BITS = 16;

// The rounds that a loop makes between asking whether it is moot.
constexpr u32 PATIENCE = 256;

struct Status {
    struct Words {
        // The number of the first kernel that failed.
        u64 failed;
        u64 arrivals;
        u64 logged;
    };

    Words* words;
    // The words of the loops and the operations.
    u64* slots;
    // In the host's memory: set on any failure.
    volatile u64* alarm;
    // The number of this kernel.
    u64 serial;
    // The lines that the kernel prints, and the room for them in words.
    u64* log;
    u64 log_room;

    INLINE u64 failed() const { return *(volatile u64*)&words->failed; }
};

struct Loop {
    Rows rows;
    // Each row of `rows` stands for this many rows of the loop.
    u64 lanes;
    u64 slot;
    // Where the loop around it is in the table, or `OUTERMOST`, and which of its steps this one is.
    u64 parent, step;

    static constexpr u64 OUTERMOST = ~0ull;

    // Replaces a position by that of its row, and gives its index there.
    INLINE u64 climb(u64& position) const {
        u64 row = 0, element = position / lanes;
        if (rows.kind == Rows::REGULAR) row = element / rows.extra;
        else
            for (u64 bit = 1ull << 48; bit /= 2;) row |= rows.start(row | bit) <= element ? bit : 0;
        u64 within = position - rows.start(row) * lanes, length = rows.length(row);
        position = row * lanes + within / length;
        return within % length;
    }
};

// A step of one element of a loop.
struct Moment {
    const Loop* table;
    u64 loop, position, step;

    INLINE u64 key() const { return position << LOW_BITS | step; }
    INLINE bool is_in_loop() const { return loop != Loop::OUTERMOST; }

    INLINE u64 climb() {
        const Loop& left = table[loop];
        loop = left.parent, step = left.step;
        return left.climb(position);
    }
};

static COLD bool follows_a_failure(const Status& status, Moment moment) {
    if (status.failed() < status.serial) return true;
    for (; moment.is_in_loop(); moment.climb())
        if (*(volatile u64*)&status.slots[moment.table[moment.loop].slot] < moment.key()) return true;
    return false;
}

// Whether a run in order would have stopped before this. The values may then be junk, and must not size or loop.
INLINE bool is_moot(const Status& status, Moment moment) {
    return status.failed() <= status.serial && follows_a_failure(status, moment);
}

// The operation's words, from `slot` on, get its position, its operands, and its index in each loop from the inside out.
static COLD void fail(const Status& status, Moment moment, u64 slot, const u64* operands, u32 count) {
    u64 position = moment.position;
    u64* word = status.slots + slot;
    if (is_moot(status, moment) || atomicMin(word++, position) <= position) return;
    auto record = [&](u64 detail) {
        for (u32 shift = 0; shift < 64; shift += LOW_BITS) atomicMin(word++, position << LOW_BITS | u16(detail >> shift));
    };
    for (u32 k = 0; k < count; k++) record(operands[k]);
    while (moment.is_in_loop()) {
        atomicMin(&status.slots[moment.table[moment.loop].slot], moment.key());
        record(moment.climb());
    }
    atomicMin(&status.words->failed, status.serial);
    *status.alarm = 1;
    __threadfence();
}

static COLD void print(const Status& status, const u64* line, u32 count) {
    u64 start = atomicAdd(&status.words->logged, u64(count));
    for (u32 k = 0; k < count && start + k < status.log_room; k++) status.log[start + k] = line[k];
}
