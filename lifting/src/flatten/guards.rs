//! Guards: how work that can fail or loop is kept to the elements that would have reached it.
//!
//! The flat IR has no guards of its own. Where a guard is false, an operation gets an operand on which it cannot fail,
//! a check passes, and an axis has no elements.

use super::scopes::divides_safely;
use super::{Context, Flattener, FrameId, Lifted};
use crate::Fault;
use crate::flat::{self, AxisId, Kind, ROOT, ValueId};
use crate::nested::{NodeId, Op};
use flatwork_segmented::{BinaryOp, Reduction, UnaryOp};

impl Flattener<'_> {
    /// The outermost context that has all that `node` depends on, guarded by whether `frame` is reached from there.
    pub(super) fn hoist(&mut self, node: NodeId, frame: FrameId) -> Context {
        let (level, mut home) = (self.scopes.structure.level(node), &self.frames[frame]);
        let staged = home.context;
        // Which pairs or rounds there will be is not known outside them, and so neither is whether a branch is taken.
        if staged.guard.is_some_and(|guard| self.graph[self.graph[guard].axis].op.is_inline_axis()) {
            return staged;
        }
        // Elements that have left their axis are below no part of it any more, only below the root.
        let mut detached = None;
        while self.scopes.structure.depth(home.region) > level || home.owner.is_some() {
            detached = detached.or(home.owner.map(|_| home.context.axis));
            home = &self.frames[home.parent.expect("only a frame that needs no context stands alone")];
        }
        let axis = detached.filter(|_| home.context.axis != ROOT).unwrap_or(home.context.axis);
        let guard = self.reached(axis, staged).filter(|&guard| !self.graph.is_literal(guard, true));
        Context { axis, guard, ..staged }
    }

    /// For each element of `ancestor`, whether `context` has an element below it.
    fn reached(&mut self, ancestor: AxisId, context: Context) -> Option<ValueId> {
        let Context { mut axis, mut guard, .. } = context;
        if ancestor == ROOT
            && axis != ROOT
            && guard.is_none()
            && self.graph.is_described(axis)
            && !self.graph.is_checked(axis)
        {
            let size = self.graph.size(axis);
            return Some(self.graph.is_positive(size));
        }
        while axis != ancestor {
            guard = Some(match guard {
                Some(guard) if self.graph[guard].axis == axis => {
                    let by_length = self.holds_in_row(guard, axis);
                    by_length.unwrap_or_else(|| self.graph.fold(flat::Fold::Reduce, Reduction::Max, axis, guard))
                }
                _ => self.and_not_empty(guard, axis),
            });
            axis = self.graph[axis].axis;
        }
        guard
    }

    pub(super) fn and_not_empty(&mut self, guard: Option<ValueId>, axis: AxisId) -> ValueId {
        let extent = self.graph.extent(axis);
        let not_empty = self.graph.is_positive(extent);
        self.and(guard, not_empty)
    }

    pub(super) fn and(&mut self, guard: Option<ValueId>, condition: ValueId) -> ValueId {
        guard.map_or(condition, |guard| self.graph.binary(BinaryOp::And, guard, condition))
    }

    /// The guard of an operation on `operands`. It lands on their axis, which may be above its context's.
    fn guard_of(&mut self, context: Context, operands: &[ValueId]) -> Option<ValueId> {
        let Context { mut axis, mut guard, .. } = context;
        while self.graph.deepest_axis(operands) != axis
            && guard.is_none_or(|guard| self.graph[guard].axis != axis)
            && axis != ROOT
        {
            (guard, axis) = (Some(self.and_not_empty(guard, axis)), self.graph[axis].axis);
        }
        guard
    }

    /// `x` where the guard holds, and `harmless` elsewhere.
    pub(super) fn mask(&mut self, guard: Option<ValueId>, x: ValueId, harmless: i128) -> ValueId {
        let Some(guard) = guard else { return x };
        let harmless = self.graph.number(self.graph[x].ty(), harmless);
        self.graph.keeping(guard, x, harmless)
    }

    pub(super) fn arithmetic(&mut self, node: NodeId, frame: FrameId, args: &[Lifted]) -> ValueId {
        let (op, first, mut last) = (self.nested.nodes[node].op, args[0].scalar(), args[args.len() - 1].scalar());
        let ty = self.graph[first].ty();
        let can_fail = match op {
            // A divisor that was fetched from another axis may be junk.
            _ if divides_safely(self.nested, &self.nested.nodes[node]) => {
                last = self.graph.at_least_one(last);
                false
            }
            Op::Unary(op) => op.can_fail(ty),
            Op::Binary(op) => op.can_fail(ty) && !self.is_safe_divisor_or_shift(op, last),
            Op::Cast(to) => ty.cast_can_fail(to),
            _ => unreachable!("{op:?} is not arithmetic"),
        };
        if can_fail {
            let context = self.hoist(node, frame);
            if op == Op::Binary(BinaryOp::Sub) && self.stays_natural(context.guard, first, last) {
                return self.graph.binary(BinaryOp::WrappingSub, first, last);
            }
            let guard = self.guard_of(context, &[first, last]);
            last = self.mask(guard, last, matches!(op, Op::Binary(BinaryOp::Div | BinaryOp::Rem)).into());
        }
        match op {
            Op::Unary(op) => self.graph.unary(op, last),
            Op::Binary(op) => self.graph.binary(op, first, last),
            _ => self.graph.cast(self.nested.nodes[node].ty.scalar().expect("a cast gives a scalar"), last),
        }
    }

    fn is_safe_divisor_or_shift(&self, op: BinaryOp, amount: ValueId) -> bool {
        let flat::Op::Literal(amount) = self.graph[amount].op else { return false };
        match op {
            BinaryOp::Div | BinaryOp::Rem => amount.as_int() > 0,
            BinaryOp::Shl | BinaryOp::Shr => (0..8 * amount.ty().width() as i128).contains(&amount.as_int()),
            _ => false,
        }
    }

    pub(super) fn check(&mut self, context: Context, fault: Fault, mut ok: ValueId, details: &[ValueId]) -> ValueId {
        if let Some(guard) = self.guard_of(context, &[&[ok], details].concat()) {
            let skipped = self.graph.unary(UnaryOp::Not, guard);
            ok = self.graph.binary(BinaryOp::Or, ok, skipped);
        }
        self.graph.check(fault, ok, details)
    }

    pub(super) fn print(&mut self, context: Context, label: &'static str, scalars: &[ValueId]) -> ValueId {
        let wanted = context.guard.unwrap_or_else(|| self.graph.literal(true));
        self.graph.add_on(context.axis, flat::Op::Print(label), &[&[wanted], scalars].concat(), Kind::Checked)
    }

    /// `index`, once it is known to be below `len`.
    pub(super) fn bounds(&mut self, context: Context, index: ValueId, len: ValueId) -> ValueId {
        let guard = self.guard_of(context, &[index, len]);
        if let Some(index) =
            self.bounds_of_row(context, guard, index, len).or_else(|| self.bounds_of_tail(context, index, len))
        {
            return index;
        }
        // As it was before it was narrowed, the index of an inner map still shows which reads run along it.
        let plain = self.graph.unnarrowed(index);
        let index = if self.graph[plain].op == flat::Op::Index && self.graph[plain].depth > 1 { plain } else { index };
        let args = [self.mask(guard, index, 0), self.mask(guard, len, 1)];
        let check = self.graph.add(flat::Op::Bounds, &args, Kind::Checked);
        self.graph.after(args[0], check)
    }

    /// Three maps deep, as the terms of a product are, checks all the indices of a row at once.
    fn bounds_of_row(
        &mut self,
        context: Context,
        guard: Option<ValueId>,
        index: ValueId,
        len: ValueId,
    ) -> Option<ValueId> {
        let index = self.graph.unnarrowed(index);
        let axis = self.graph[index].axis;
        let is_shared = |x: ValueId| self.graph[x].depth < self.graph[index].depth;
        let is_deep = self.graph[context.axis].depth >= 2 && self.lengths.may_merge();
        if !is_deep || self.graph[index].op != flat::Op::Index || !is_shared(len) || !guard.is_none_or(is_shared) {
            return None;
        }
        let extent = self.graph.extent(axis);
        let fits = self.graph.binary(BinaryOp::Le, extent, len);
        let check =
            self.check(Context { axis: self.graph[axis].axis, guard, ..context }, Fault::Index, fits, &[len, len]);
        self.graph.program.merges_axes = true;
        Some(self.graph.after(index, check))
    }
}
