//! Opens axes, and keeps track of which lengths are known to be equal.

use super::{Context, Flattener};
use crate::Fault;
use crate::flat::{AxisId, BlockId, Op, ROOT, ValueId};
use flatwork_segmented::BinaryOp;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

/// Looking further than this for a proof that two lengths are equal would make long chains of zips quadratic.
const MAX_ORIGINS: usize = 16;

pub(super) struct Lengths {
    /// Root lengths that an early check has proved equal to an older one, within some block.
    unified: FxHashMap<ValueId, SmallVec<[(BlockId, ValueId); 1]>>,
    /// For the result of any other zip, the second of its lengths. The first is its operand.
    zipped: FxHashMap<ValueId, ValueId>,
    /// For the length of a `concat`, the innermost axis of its elements. `None` if axes are not to be merged.
    merged: Option<FxHashMap<(Context, ValueId), AxisId>>,
    /// By their index.
    openings: FxHashMap<ValueId, Opening>,
}

/// The elements of an array of some length, for each element of `parent`.
#[derive(Clone, Copy)]
pub(super) struct Opening {
    pub parent: AxisId,
    /// A child of `parent`, or for a `concat` a deeper descendant.
    pub axis: AxisId,
    /// The length, or zero where the guard is false.
    pub extent: ValueId,
    pub index: ValueId,
}

impl Lengths {
    pub fn new(merge_axes: bool) -> Self {
        let (unified, zipped, openings) = Default::default();
        Self { unified, zipped, merged: merge_axes.then(Default::default), openings }
    }

    pub fn opening(&self, index: ValueId) -> Option<Opening> {
        self.openings.get(&index).copied()
    }

    /// Whether an error need not name its row exactly.
    pub fn may_merge(&self) -> bool {
        self.merged.is_some()
    }

    pub fn merge(&mut self, context: Context, len: ValueId, axis: AxisId) {
        self.merged.iter_mut().for_each(|merged| _ = merged.insert((context, len), axis));
    }
}

impl Flattener<'_> {
    /// Opens `len` elements; those of a `concat` stay on the axes that they came from.
    pub(super) fn open(&mut self, context: Context, len: ValueId) -> Opening {
        let Some(&axis) = self.lengths.merged.as_ref().and_then(|merged| merged.get(&(context, len))) else {
            return self.open_child(context, len);
        };
        self.graph.program.merges_axes = true;
        let (position, first) = (self.graph.position(axis), self.graph.first_position(context.axis, axis));
        let index = self.graph.binary(BinaryOp::WrappingSub, position, first);
        self.record(Opening { parent: context.axis, axis, extent: len, index })
    }

    /// Opens `len` elements on one axis, directly below the context's.
    pub(super) fn open_child(&mut self, context: Context, len: ValueId) -> Opening {
        assert!(!self.graph[context.axis].op.is_inline_axis(), "only what has no loops of its own runs inline");
        let extent = self.extent(context, len);
        let axis = self.graph.axis(context.axis, extent);
        let index = self.graph.index(axis);
        self.record(Opening { parent: context.axis, axis, extent, index })
    }

    fn record(&mut self, opening: Opening) -> Opening {
        self.lengths.openings.insert(opening.index, opening);
        opening
    }

    /// `len` where the guard holds, and zero elsewhere.
    pub(super) fn extent(&mut self, context: Context, len: ValueId) -> ValueId {
        let len = self.representative(len);
        let is_masked = self.lengths.merged.as_ref().is_some_and(|merged| merged.contains_key(&(context, len)));
        let Some(guard) = context.guard.filter(|_| !is_masked) else { return len };
        // A guard that asks only whether these same elements exist needs no mask, but its checks must still come first.
        if let [other, zero] = self.graph[guard].args[..]
            && self.graph[guard].op == Op::Binary(BinaryOp::Ne)
            && self.graph.is_literal(zero, 0u64)
        {
            let other = self.representative(other);
            if let Some((checked, _)) =
                [(len, other), (other, len)].into_iter().find(|&(a, b)| self.origins(a).contains(&(None, b)))
            {
                return checked;
            }
        }
        self.mask(Some(guard), len, 0)
    }

    fn representative(&self, mut len: ValueId) -> ValueId {
        let holds_here = |(block, _): &&(BlockId, ValueId)| self.graph.is_inside(self.graph.block, *block);
        while let Some(&(_, older)) = self.lengths.unified.get(&len).and_then(|all| all.iter().find(holds_here)) {
            len = older;
        }
        len
    }

    /// The length that both are. It `is_chained` if one of them comes of another zip.
    pub(super) fn same_length(
        &mut self,
        context: Context,
        first: ValueId,
        second: ValueId,
        is_chained: bool,
    ) -> ValueId {
        let (a, b) = (self.representative(first), self.representative(second));
        if a == b || self.origins(a).contains(&(None, b)) {
            return a;
        }
        if self.origins(b).contains(&(None, a)) {
            return b;
        }
        let equal = self.graph.binary(BinaryOp::Eq, a, b);
        let check = self.check(context, Fault::Lengths, equal, &[a, b]);
        // A length from before a loop takes what follows from it out of the loop, ahead of the check that unified it.
        // So the wrong one of two zips may fail first, and only the plan that merges nothing names the right one.
        let may_unify = self.lengths.may_merge() || !self.graph.blocks[context.block].repeats;
        self.graph.program.merges_axes |=
            is_chained && self.lengths.may_merge() && self.graph[check].block != context.block;
        if may_unify && context.axis == ROOT && context.guard.is_none() && self.graph.is_early(check) {
            let age = |len: ValueId| (self.graph.blocks[self.graph[len].block].depth, len);
            let (older, newer) = if age(a) < age(b) { (a, b) } else { (b, a) };
            self.lengths.unified.entry(newer).or_default().push((context.block, older));
            return older;
        }
        // The lengths are equal only where the check ran.
        let (a, b) = (self.mask(context.guard, a, 0), self.mask(context.guard, b, 0));
        let len = self.graph.add(Op::After, &[a, check], self.graph[a].kind);
        self.lengths.zipped.insert(len, b);
        len
    }

    /// Lengths that `len` equals once its checks have passed, each with the guard that masks it, if any.
    fn origins(&self, len: ValueId) -> SmallVec<[(Option<ValueId>, ValueId); 4]> {
        let mut origins: SmallVec<[_; 4]> = smallvec![(None::<ValueId>, self.representative(len))];
        let mut next = 0;
        while let Some(&(guard, len)) = origins.get(next).filter(|_| next < MAX_ORIGINS) {
            let value = &self.graph[len];
            match value.args[..] {
                [first, _] if value.op == Op::After => {
                    let equal = [first].into_iter().chain(self.lengths.zipped.get(&len).copied());
                    origins.extend(equal.map(|len| (guard, self.representative(len))));
                }
                [mask, len, zero]
                    if value.op == Op::Select
                        && guard.is_none_or(|outer| outer == mask)
                        && self.graph.is_literal(zero, 0u64) =>
                {
                    origins.push((Some(mask), self.representative(len)));
                }
                _ => {}
            }
            next += 1;
        }
        origins
    }

    pub(super) fn are_equal(&self, a: ValueId, b: ValueId) -> bool {
        let theirs = self.origins(b);
        self.origins(a).iter().any(|origin| theirs.contains(origin))
    }

    /// Whether `a` is `b`, or `b` under a mask.
    pub(super) fn is_at_most(&self, a: ValueId, b: ValueId) -> bool {
        let theirs = self.origins(b);
        self.origins(a).iter().any(|&(guard, len)| theirs.contains(&(guard, len)) || theirs.contains(&(None, len)))
    }
}
