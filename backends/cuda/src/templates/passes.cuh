// What all passes share, and the simplest of them.
//
// The generator describes a pass by a struct, with
//   `Params`          a `Launch` and whatever its functions read,
//   `body(at, outer)` the work for an element, as a function that gives a `Fold<false>`. In a wide pass, what is the same
//                     for all elements of the row `at` is done beforehand,
//   `combine(a, b)`   the operator on two folds, of which `a` is the earlier,
//   `widen(fold)`     which makes a `Fold<true>`, for carries: sums in `f64`, and positions in all their 64 bits,
//   `finish(total)`   the work for the result: per row after a reduction, and per element after a scan.
// Those that can fail clear `ok`. Only their `CAREFUL` forms record why, so that the others have no branches.

struct Launch {
    Status status;
    Rows rows;
    u64 row_count, size;
    // The steps of the merge path in a tile, and the number of tiles.
    u64 tile, tiles;
    // The tiles that every block takes, and the blocks that take one more.
    u64 share, longer;
    // Regular rows have no stored cuts, but the steps that each takes.
    const Cut* cuts;
    Divisor row_steps;
    // In a wide pass, the lanes, and the threads that share them.
    Divisor lanes, team;
    void* carries;
    u64 phase;

    INLINE Cut cut(u64 number) const {
        if (rows.kind != Rows::REGULAR) return cuts[number];
        u64 steps = lesser(number * tile, row_count + size), row = row_steps.divide(steps);
        return {row, steps - row};
    }
};

// An element. Only some passes know its row and its index there.
struct At {
    // It is an item of a tile, or else padding that has the place of the last.
    u64 first;
    u32 item, len;
    u64 row, index;
    // False if the work is a repeat, which prints nothing.
    bool is_real;

    static INLINE At only(u64 position, u64 row = 0, u64 index = 0) { return {position, 0, 1, row, index, true}; }

    INLINE bool exists() const { return item < len; }
    INLINE u64 position() const { return first + lesser(item, len - 1); }

    // The items of a tile share the 64-bit arithmetic of these two.
    template <class T> INLINE T load(const Buffer<T>& buffer) const {
        u32 stored = lesser(u64(len), buffer.len - lesser(first, buffer.len));
        return item < stored ? __ldg(buffer.data + first + item) : T(0);
    }

    template <class T, class U> INLINE void store(T* target, U x) const {
        if (exists()) (target + first)[item] = x;
    }
};

template <class Pass> using ParamsOf = typename Pass::Params;
template <class Pass> using Near = typename Pass::template Fold<false>;
template <class Pass> using Far = typename Pass::template Fold<true>;

// A loop must hear of a failure while it runs, so a pass that has one is careful from the start.
template <class Pass> constexpr bool LOOKS_TWICE = Pass::CAN_FAIL && !Pass::HAS_LOOPS;

template <class Pass> COLD void explain_element(const ParamsOf<Pass>& p, At at) {
    bool ok = true;
    at.is_real = false;
    Pass::template body<true>(p, at, p.launch.lanes.divide(at.row))(at, ok);
}

template <class Pass> COLD void explain_finish(const ParamsOf<Pass>& p, At at, Far<Pass> total, bool is_empty) {
    bool ok = true;
    at.is_real = false;
    Pass::template finish<true>(p, at, total, is_empty, ok);
}

template <class Pass> INLINE void finish(const ParamsOf<Pass>& p, At at, const Far<Pass>& total, bool is_empty) {
    bool ok = true;
    Pass::template finish<Pass::HAS_LOOPS>(p, at, total, is_empty, ok);
    if constexpr (LOOKS_TWICE<Pass>)
        if (!ok) explain_finish<Pass>(p, at, total, is_empty);
}

template <class Pass, class Fold> INLINE Fold combine(const ParamsOf<Pass>& p, At at, const Fold& a, const Fold& b) {
    bool ok = true;
    return Pass::template combine<true>(p, at, a, b, ok);
}

// Hands `take` the elements `first`, `first + STRIDE` and so on, up to `COUNT` of them, that are below `len`, in each lane.
// `locate` tells where each is. A short body runs on padding too: with no branch between the items, all their loads are
// in flight together.
template <class Pass, u32 COUNT, u32 STRIDE, u32 LANES, class Body, class Locate, class Take>
INLINE void evaluate(const ParamsOf<Pass>& p, const Body (&bodies)[LANES], u32 first, u32 len, Locate locate, Take take) {
    constexpr u32 BATCH = Pass::UNROLLS ? COUNT : 1;
#pragma unroll 1
    for (u32 done = 0; done < COUNT && first < len; done += BATCH, first += BATCH * STRIDE) {
        Near<Pass> folds[BATCH * LANES];
        bool all_ok = true;
#pragma unroll
        for (u32 k = 0; k < BATCH * LANES; k++) {
            At at = locate(first + k / LANES * STRIDE, k % LANES);
            bool ok = true;
            folds[k] = bodies[k % LANES](at, ok);
            all_ok &= ok || !at.exists();
        }
        if constexpr (LOOKS_TWICE<Pass>)
            if (!all_ok) {
#pragma unroll 1
                for (u32 k = 0; k < BATCH * LANES; k++) {
                    At at = locate(first + k / LANES * STRIDE, k % LANES);
                    if (at.exists()) explain_element<Pass>(p, at);
                }
            }
#pragma unroll
        for (u32 k = 0; k < BATCH * LANES; k++)
            if (first + k / LANES * STRIDE < len) take(first + k / LANES * STRIDE, k % LANES, folds[k]);
    }
}

template <class Pass> INLINE auto body(const ParamsOf<Pass>& p, At at = {}, u64 outer = 0) {
    return Pass::template body<Pass::HAS_LOOPS>(p, at, outer);
}

// The thread's share of a tile of `len` elements.
template <class Pass, class Locate, class Take>
INLINE void evaluate_tile(const ParamsOf<Pass>& p, u32 len, Locate locate, Take take) {
    const decltype(body<Pass>(p)) only[] = {body<Pass>(p)};
    evaluate<Pass, Pass::ITEMS, Pass::THREADS>(
        p, only, threadIdx.x, len, [&](u32 item, u32) { return locate(item); },
        [&](u32 item, u32, const Near<Pass>& fold) { take(item, fold); });
}

// A pass that folds nothing, and whose elements need not be told their rows.
template <class Pass> INLINE void each(const ParamsOf<Pass>& p) {
    constexpr u64 TILE = Pass::THREADS * Pass::ITEMS;
    for (u64 start = blockIdx.x * TILE; start < p.launch.size; start += gridDim.x * TILE) {
        u32 len = lesser(TILE, p.launch.size - start);
        auto locate = [&](u32 item) { return At{start, item, len, 0, 0, true}; };
        evaluate_tile<Pass>(p, len, locate, [](u32, Near<Pass>) {});
    }
}
