// A reduction of rows of features: each row of a descriptor stands for `lanes` rows of equal length.
//
// Neighbouring threads take neighbouring lanes, so that they read a row of features together, and each walks one tile
// of the merge path by itself. The parts of rows that span tiles are joined by later launches, through a tree, so that
// a giant row takes no longer than others.

// The tiles, or the nodes, under a node of the tree.
constexpr u32 FAN_BITS = 5;
// The phases: the walk, then each level of the tree by its number, and then the rows that span tiles.
constexpr u64 WALK = 0, JOIN = ~0ull;

// The position that an element would have if each lane's row were stored in turn.
static COLD u64 wide_position(const Launch& launch, At at) {
    u64 row = launch.lanes.divide(at.row), lane = at.row - row * launch.lanes.value;
    return launch.rows.start(row) * launch.lanes.value + lane * launch.rows.length(row) + at.index;
}

template <class Pass> struct Wide {
    const ParamsOf<Pass>& p;
    u64 lane;

    INLINE u64 in_lane(u64 row) const { return row * p.launch.lanes.value + lane; }

    // A tile's part of a row that began earlier and ends in it.
    INLINE Far<Pass>& head(u64 tile) const { return ((Far<Pass>*)p.launch.carries)[in_lane(tile)]; }

    // At level 0, a tile's part of the row that goes on. Above that, the fold of tiles that lie within one row.
    INLINE Far<Pass>& tail(u32 level, u64 node) const {
        u64 tiles = p.launch.tiles, tree = 2 * tiles + (tiles >> FAN_BITS - 1);
        return head((level == 0 ? tiles : tree - (tiles >> level * FAN_BITS - 1)) + node);
    }

    INLINE Far<Pass> join(u64 row, u64 stop, const Far<Pass>& a, const Far<Pass>& b) const {
        return combine<Pass>(p, At::only(stop - 1, in_lane(row), stop - 1 - p.launch.rows.start(row)), a, b);
    }

    INLINE void gather(u32 level, u64 node) const {
        u32 shift = level * FAN_BITS;
        Cut from = p.launch.cut(node << shift), to = p.launch.cut(node + 1 << shift);
        if (from.row != to.row) return;
        const Far<Pass>* children = &tail(level - 1, node << FAN_BITS);
        Far<Pass> total = *children;
#pragma unroll 8
        for (u32 child = 1; child < 1 << FAN_BITS; child++)
            total = join(from.row, to.position, total, children[child * p.launch.lanes.value]);
        tail(level, node) = total;
    }

    INLINE void close(u64 tile) const {
        const Launch& launch = p.launch;
        Cut from = launch.cut(tile);
        u64 start = launch.rows.start(from.row), stop = launch.rows.start(from.row + 1);
        if (start == from.position || launch.cut(tile + 1).row == from.row) return;
        u64 next = (from.row + start) / launch.tile;
        Far<Pass> total = tail(0, next++);
        while (next < tile) {
            // The largest node that starts here and ends in time.
            u32 level = lesser(__ffsll(next) - 1, 63 - __clzll(tile - next)) / FAN_BITS;
            total = join(from.row, from.position, total, tail(level, next >> level * FAN_BITS));
            next += 1ull << level * FAN_BITS;
        }
        if (from.position < stop) total = join(from.row, stop, total, head(tile));
        finish<Pass>(p, At::only(in_lane(from.row)), total, false);
    }
};

template <u32... K> struct Numbers {};
template <u32 COUNT> using UpTo = Either<COUNT == 1, Numbers<0>, Either<COUNT == 2, Numbers<0, 1>, Numbers<0, 1, 2, 3>>>;

// Walks a tile in several lanes, which then share the work that does not depend on the lane.
template <class Pass, u32... K> INLINE void walk(const ParamsOf<Pass>& p, u64 tile, u64 first_lane, Numbers<K...>) {
    const Launch& launch = p.launch;
    auto is_lane = [&](u32 k) { return k == 0 || first_lane + k * launch.team.value < launch.lanes.value; };
    auto own = [&](u32 k) { return Wide<Pass>{p, first_lane + (is_lane(k) ? k * launch.team.value : 0)}; };
    Cut from = launch.cut(tile), to = launch.cut(tile + 1);
    u64 start = launch.rows.start(from.row);
    for (u64 row = from.row; row <= to.row && row < launch.row_count; row++) {
        u64 first = greater(start, from.position), stop = lesser(launch.rows.start(row + 1), to.position);
        u32 len = stop - first;
        auto locate = [&](u32 item, u32 k) {
            return At{first, item, len, own(k).in_lane(row), first - start + lesser(item, len - 1), is_lane(k)};
        };
        const decltype(body<Pass>(p)) bodies[] = {body<Pass>(p, locate(0, K), row)...};
        Near<Pass> folds[Pass::LANES] = {};
        for (u32 item = 0; item < len; item += Pass::ITEMS)
            evaluate<Pass, Pass::ITEMS, 1>(p, bodies, item, len, locate, [&](u32 item, u32 k, Near<Pass> term) {
                folds[k] = item == 0 ? term : combine<Pass>(p, locate(item, k), folds[k], term);
            });
#pragma unroll
        for (u32 k = 0; k < Pass::LANES; k++) {
            Far<Pass> total = Pass::widen(folds[k], first);
            if (!is_lane(k)) break;
            if (row == to.row) own(k).tail(0, tile) = total;
            else if (start < from.position) own(k).head(tile) = total;
            else finish<Pass>(p, At::only(own(k).in_lane(row)), total, len == 0);
        }
        start = stop;
    }
}

template <class Pass> INLINE void wide(const ParamsOf<Pass>& p) {
    const Launch& launch = p.launch;
    u64 items = launch.phase == JOIN ? launch.tiles : launch.tiles >> launch.phase * FAN_BITS;
    const Divisor& team = launch.phase == WALK ? launch.team : launch.lanes;
    u64 thread = u64(blockIdx.x) * Pass::THREADS + threadIdx.x, item = team.divide(thread), lane = thread - item * team.value;
    if (item >= items) return;
    if (launch.phase == WALK) walk<Pass>(p, item, lane, UpTo<Pass::LANES>{});
    else if (launch.phase == JOIN) Wide<Pass>{p, lane}.close(item);
    else Wide<Pass>{p, lane}.gather(launch.phase, item);
}
