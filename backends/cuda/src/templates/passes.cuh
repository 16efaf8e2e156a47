// What all passes share, and the simplest of them.
//
// The generator describes a pass by a struct, with
//   `Params`          a `Launch` and whatever its functions read,
//   `element(at)`     the work for one element, which gives a `Fold<false>`,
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
    // Regular rows have no stored cuts, but the steps that each takes.
    const Cut* cuts;
    Divisor row_steps;
    Divisor lanes;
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
    u64 position, row, index;
    // False if the work is a repeat, which prints nothing.
    bool is_real;
};

template <class Pass> using ParamsOf = typename Pass::Params;
template <class Pass> using Near = typename Pass::template Fold<false>;
template <class Pass> using Far = typename Pass::template Fold<true>;

// A loop must hear of a failure while it runs, so a pass that has one is careful from the start.
template <class Pass> constexpr bool LOOKS_TWICE = Pass::CAN_FAIL && !Pass::HAS_LOOPS;

template <class Pass> COLD void explain_element(const ParamsOf<Pass>& p, At at) {
    bool ok = true;
    at.is_real = false;
    Pass::template element<true>(p, at, ok);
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

// Hands `take` the elements `first`, `first + STRIDE` and so on, up to `COUNT` of them, that are below `len`.
// `locate` tells where each is. A short body runs on the last element again in place of those that are missing: with
// no branch between them, all their loads are in flight together.
template <class Pass, u32 COUNT, u32 STRIDE, class Locate, class Take>
INLINE void evaluate(const ParamsOf<Pass>& p, u32 first, u32 len, Locate locate, Take take) {
    if (first >= len) return;
    bool all_ok = true;
    auto one = [&](u32 item) {
        At at = locate(lesser(item, len - 1));
        bool ok = true;
        at.is_real &= item < len;
        auto fold = Pass::template element<Pass::HAS_LOOPS>(p, at, ok);
        all_ok &= ok;
        return fold;
    };
    if constexpr (Pass::UNROLLS) {
        Near<Pass> folds[COUNT];
#pragma unroll
        for (u32 k = 0; k < COUNT; k++) folds[k] = one(first + k * STRIDE);
        if constexpr (LOOKS_TWICE<Pass>)
            if (!all_ok) {
#pragma unroll 1
                for (u32 k = 0; k < COUNT; k++) explain_element<Pass>(p, locate(lesser(first + k * STRIDE, len - 1)));
            }
#pragma unroll
        for (u32 k = 0; k < COUNT; k++)
            if (first + k * STRIDE < len) take(first + k * STRIDE, folds[k]);
    } else {
#pragma unroll 1
        for (u32 item = first; item < lesser(len, first + COUNT * STRIDE); item += STRIDE) {
            auto fold = one(item);
            if constexpr (LOOKS_TWICE<Pass>)
                if (!all_ok) explain_element<Pass>(p, locate(item));
            take(item, fold);
        }
    }
}

// A pass that folds nothing, and whose elements need not be told their rows.
template <class Pass> INLINE void each(const ParamsOf<Pass>& p) {
    constexpr u64 TILE = Pass::THREADS * Pass::ITEMS;
    for (u64 start = blockIdx.x * TILE; start < p.launch.size; start += gridDim.x * TILE) {
        auto locate = [&](u32 item) { return At{start + item, 0, 0, true}; };
        u32 len = lesser(TILE, p.launch.size - start);
        evaluate<Pass, Pass::ITEMS, Pass::THREADS>(p, threadIdx.x, len, locate, [](u32, Near<Pass>) {});
    }
}
