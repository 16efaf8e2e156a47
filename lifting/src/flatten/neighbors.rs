//! Reads beside an element's own index, as stencils, windows and differences make them.
//!
//! By the general rules, `cond(i.eq(0), || 0, || xs.at(i - 1))` is a masked subtraction, a masked check and a gather.
//! But reads are total, so the read is a run along the row whatever the guard, and only its result need wait for a
//! check. And the guard says which indices get there, so one check for the row is enough.

use super::{Context, Flattener, FrameId};
use crate::Fault;
use crate::flat::{self, AxisId, ValueId};
use crate::nested::{NodeId, Op};
use flatwork_segmented::BinaryOp::{self, *};
use flatwork_segmented::{ScalarType, UnaryOp};

/// How many sums and casts may lie between an index and its read.
const MAX_STEPS: usize = 4;

/// The indices in each row for which a guard holds.
#[derive(Clone, Copy)]
enum Part {
    Before(u64),
    From(u64),
}

impl Flattener<'_> {
    /// The index that `position` checks, with no mask, if it is an element's own plus or minus what its row shares.
    pub(super) fn shifted_index(&mut self, position: NodeId, frame: FrameId) -> Option<ValueId> {
        let index = self.nested.operands_of(position, Op::Bounds).filter(|_| !self.frames[frame].in_view)?[0];
        let plain = self.wrapping(index, frame, MAX_STEPS);
        let mut along = plain;
        while let Some(inner) = self.graph.unshifted(along) {
            along = inner;
        }
        (along != plain && self.graph[along].op == flat::Op::Index).then_some(plain)
    }

    /// The integer `node` as a `u64`, wherever it does not fail.
    fn wrapping(&mut self, node: NodeId, frame: FrameId, steps: usize) -> ValueId {
        let nodes = &self.nested.nodes;
        let is_int = |node: NodeId| nodes[node].ty.scalar().is_some_and(ScalarType::is_int);
        match (nodes[node].op, &nodes[node].args[..]) {
            (Op::Binary(op @ (Add | Sub)), &[a, b]) if steps > 0 => {
                let [a, b] = [a, b].map(|side| self.wrapping(side, frame, steps - 1));
                self.graph.binary(if op == Add { WrappingAdd } else { WrappingSub }, a, b)
            }
            (Op::Cast(_), &[x]) if steps > 0 && is_int(x) => self.wrapping(x, frame, steps - 1),
            _ => {
                let x = self.value(node, frame).scalar();
                self.graph.narrow(ScalarType::U64, x)
            }
        }
    }

    /// Whether `a - b` takes from an index no more than the guard leaves of it.
    pub(super) fn stays_natural(&self, guard: Option<ValueId>, a: ValueId, b: ValueId) -> bool {
        let first = self.index_axis(a).and_then(|axis| self.first_index(guard, axis));
        first.zip(self.natural(b)).is_some_and(|(first, back)| back <= first)
    }

    /// `index`, checked for a whole row at once, if it is an element's own less a number, from some element on.
    pub(super) fn bounds_of_tail(&mut self, context: Context, index: ValueId, len: ValueId) -> Option<ValueId> {
        let (own, back) = match self.graph[index].args[..] {
            [own, back] if self.graph[index].op == flat::Op::Binary(WrappingSub) => (own, self.natural(back)?),
            _ => (index, 0),
        };
        let axis = self.index_axis(own).filter(|&axis| axis == context.axis && self.graph[len].axis != axis)?;
        let first = self.first_index(context.guard, axis).filter(|&first| back <= first)?;
        let extent = self.graph.extent(axis);
        if self.is_at_most(extent, len) {
            return Some(self.graph.add(flat::Op::After, &[index, len], self.graph[index].kind));
        }
        // A failure is named by the plan that merges nothing.
        if !self.lengths.may_merge() || context.guard.is_none() {
            return None;
        }
        self.graph.program.merges_axes = true;
        let graph = &mut self.graph;
        let (first, back) = (graph.literal(first), graph.literal(back));
        let (is_idle, end) = (graph.binary(Le, extent, first), graph.binary(WrappingSub, extent, back));
        let fits = graph.binary(Le, end, len);
        let ok = graph.binary(Or, is_idle, fits);
        let check =
            self.check(Context { axis: self.graph[axis].axis, guard: None, ..context }, Fault::Index, ok, &[len, len]);
        Some(self.graph.after(index, check))
    }

    /// For each row of `axis`, whether `guard` holds for one of its elements, if the row's length tells.
    pub(super) fn holds_in_row(&mut self, guard: ValueId, axis: AxisId) -> Option<ValueId> {
        let first = match self.part(guard, axis)? {
            Part::Before(0) => return None,
            Part::Before(_) => 0,
            Part::From(first) => first,
        };
        let (first, extent) = (self.graph.literal(first), self.graph.extent(axis));
        Some(self.graph.binary(Lt, first, extent))
    }

    /// The index from which on `guard` holds, if it holds for just those.
    fn first_index(&self, guard: Option<ValueId>, axis: AxisId) -> Option<u64> {
        match guard.map_or(Some(Part::From(0)), |guard| self.part(guard, axis))? {
            Part::From(first) => Some(first),
            Part::Before(_) => None,
        }
    }

    fn part(&self, guard: ValueId, axis: AxisId) -> Option<Part> {
        let is_index = |x| self.index_axis(x) == Some(axis);
        match (self.graph[guard].op, &self.graph[guard].args[..]) {
            (flat::Op::Unary(UnaryOp::Not), &[inverse]) if self.graph[inverse].op != self.graph[guard].op => {
                Some(match self.part(inverse, axis)? {
                    Part::Before(end) => Part::From(end),
                    Part::From(first) => Part::Before(first),
                })
            }
            (flat::Op::Binary(op), &[a, b]) if is_index(a) => Part::of(op, true, self.natural(b)?),
            (flat::Op::Binary(op), &[a, b]) if is_index(b) => Part::of(op, false, self.natural(a)?),
            _ => None,
        }
    }

    /// The axis that `x` is the index of.
    fn index_axis(&self, x: ValueId) -> Option<AxisId> {
        let index = &self.graph[self.graph.unnarrowed(x)];
        (index.op == flat::Op::Index).then_some(index.axis)
    }

    /// The number that `x` is, if it is a literal integer that is not negative.
    fn natural(&self, x: ValueId) -> Option<u64> {
        let flat::Op::Literal(x) = self.graph[x].op else { return None };
        x.ty().is_int().then(|| x.as_int().try_into().ok())?
    }
}

impl Part {
    /// Where the index and `bound` compare so.
    fn of(op: BinaryOp, index_is_left: bool, bound: u64) -> Option<Self> {
        Some(match (op, index_is_left, bound) {
            (Eq, _, 0) => Self::Before(1),
            (Ne, _, 0) => Self::From(1),
            (Lt, true, _) => Self::Before(bound),
            (Le, true, _) => Self::Before(bound.checked_add(1)?),
            (Lt, false, _) => Self::From(bound.checked_add(1)?),
            (Le, false, _) => Self::From(bound),
            _ => return None,
        })
    }
}
