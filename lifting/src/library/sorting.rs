//! Sorting, and what is done with sorted arrays.
//!
//! Keys are scalars or tuples of them. Every sort is stable, NaN comes last and equals NaN, and -0 equals 0.

use crate::nested::{Builder, NodeId, Op};
use flatwork_segmented::BinaryOp::*;

impl Builder {
    /// The elements in ascending order.
    pub fn sort(&self, xs: NodeId) -> NodeId {
        match self.element_type(xs).scalar() {
            Some(_) => self.apply(Op::Sort, &[xs]),
            None => self.permute(xs, self.argsort(xs)),
        }
    }

    /// The elements in ascending order of their keys.
    pub fn sort_by_key(&self, xs: NodeId, key: impl FnOnce(NodeId) -> NodeId) -> NodeId {
        self.permute(xs, self.argsort(self.map(xs, key)))
    }

    /// The positions of the elements, in ascending order of the elements.
    pub fn argsort(&self, keys: NodeId) -> NodeId {
        self.refine(None, keys).unwrap_or_else(|| self.range(self.len(keys)))
    }

    /// At most `k` pairs of a position and its element: the greatest first, and the earliest first among equals.
    pub fn top_k(&self, xs: NodeId, k: NodeId) -> NodeId {
        self.permute(self.enumerate(xs), self.top_positions(xs, k))
    }

    /// At most `k` elements: the greatest key first, and the earliest first among equals.
    pub fn top_k_by_key(&self, xs: NodeId, k: NodeId, key: impl FnOnce(NodeId) -> NodeId) -> NodeId {
        self.permute(xs, self.top_positions(self.map(xs, key), k))
    }

    /// The first of each set of equal elements, in ascending order.
    pub fn unique(&self, xs: NodeId) -> NodeId {
        let sorted = self.sort(xs);
        self.compact(self.len(sorted), |i| [self.starts_run(sorted, i), self.read(sorted, i)])
    }

    /// Cuts into rows wherever the key changes.
    pub fn runs(&self, xs: NodeId, key: impl FnOnce(NodeId) -> NodeId) -> NodeId {
        let (keys, len) = (self.map(xs, key), self.len(xs));
        let starts = self.compact(len, |i| [self.starts_run(keys, i), i]);
        let last = self.predecessor(self.len(starts));
        self.generate(self.len(starts), |run| {
            let start = self.read(starts, run);
            let end = self.cond(self.eq(run, last), || len, || self.read(starts, self.successor(run)));
            self.window(xs, start, self.binary(WrappingSub, end, start))
        })
    }

    /// The first position in a sorted array whose element is not less than `x`, or else its length.
    pub fn search_sorted(&self, xs: NodeId, x: NodeId) -> NodeId {
        let zero = self.literal(0u64);
        // The answer is in `low..=low + span`. The span halves either way, so the rounds depend on the length alone.
        let halve = |state| {
            let [low, span] = self.fields(state);
            let half = self.binary(Shr, span, self.literal(1u64));
            let middle = self.binary(WrappingAdd, low, self.binary(WrappingSub, span, half));
            let lies_beyond = self.sorts_before(self.read(xs, self.predecessor(middle)), x);
            self.tuple(&[self.select(lies_beyond, middle, low), half])
        };
        let undecided = |state| self.ne(self.field(state, 1), zero);
        self.field(self.while_loop(self.tuple(&[zero, self.len(xs)]), undecided, halve), 0)
    }

    /// The first position of `x` in a sorted array, as an option.
    pub fn binary_search(&self, xs: NodeId, x: NodeId) -> NodeId {
        let position = self.search_sorted(xs, x);
        self.tuple(&[self.and(self.lt(position, self.len(xs)), || self.ties(self.read(xs, position), x)), position])
    }

    /// The positions sorted by `keys`, with ties left in the order `ties`. `None` stands for their own order.
    fn refine(&self, ties: Option<NodeId>, keys: NodeId) -> Option<NodeId> {
        if let Some(fields) = self.element_type(keys).fields() {
            return (0..fields.len()).rfold(ties, |ties, index| self.refine(ties, self.column(keys, index)));
        }
        Some(match ties {
            Some(ties) => self.permute(ties, self.apply(Op::Argsort, &[self.permute(keys, ties)])),
            None => self.apply(Op::Argsort, &[keys]),
        })
    }

    fn top_positions(&self, keys: NodeId, k: NodeId) -> NodeId {
        let count = self.binary(Min, self.size_or_zero(k), self.len(keys));
        let contenders = self.contenders(keys, count);
        // Reversing before the sort as well as after it keeps equal keys in order.
        let backwards = self.reverse(contenders);
        let best = self.reverse(self.argsort(self.permute(keys, backwards)));
        self.generate(count, |rank| self.read(backwards, self.read(best, rank)))
    }

    /// In order, some positions among which are those of the `count` greatest keys.
    ///
    /// The greatest keys of `count` parts are as many, so nothing below the least of them can be wanted. Of keys in random
    /// order, that leaves about `count * ln(count)`.
    fn contenders(&self, keys: NodeId, count: NodeId) -> NodeId {
        /// Shorter parts would leave too many to be worth it.
        const LEAST_WIDTH: u64 = 8;
        let (len, zero) = (self.len(keys), self.literal(0u64));
        let mut leading = keys;
        while let Some(fields) = self.element_type(leading).fields() {
            if fields.is_empty() {
                return self.range(len);
            }
            leading = self.column(leading, 0);
        }
        let width = self.binary(Div, len, self.binary(Max, count, self.literal(1u64)));
        let parts = self.select(self.lt(width, self.literal(LEAST_WIDTH)), zero, count);
        let greatest = |part| self.max(self.window(leading, self.binary(WrappingMul, part, width), width));
        // A NaN makes the bar NaN, which nothing is below.
        let bar = self.min(self.generate(parts, greatest));
        self.compact(len, |i| [self.binary(Or, self.eq(parts, zero), self.not(self.lt(self.read(leading, i), bar))), i])
    }

    /// Whether the key at `position` is the first, or differs from the one before.
    fn starts_run(&self, keys: NodeId, position: NodeId) -> NodeId {
        let differs = || self.not(self.ties(self.read(keys, self.predecessor(position)), self.read(keys, position)));
        self.or(self.eq(position, self.literal(0u64)), differs)
    }
}
