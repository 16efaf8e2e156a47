//! Reductions and scans.

use super::arrays::ArrayId;
use super::lengths::Opening;
use super::{Context, Flattener, FrameId, Lifted};
use crate::Fault;
use crate::flat::{AxisId, Fold, Graph, Kind, Op, ValueId};
use crate::nested::{NodeId, RegionId};
use flatwork_segmented::{BinaryOp, Reduction, ScalarType, UnaryOp};

impl Flattener<'_> {
    pub(super) fn reduce(&mut self, context: Context, node: NodeId, op: Reduction, array: ArrayId) -> ValueId {
        if op.finds_position() {
            return self.position_of(context, op, array);
        }
        let (opening, x) = self.elements(context, array);
        if op == Reduction::Sum
            && self.graph[opening.axis].axis == context.axis
            && let Some(element) = self.product(node, opening.axis, x.scalar())
        {
            return element;
        }
        let reduce = |graph: &mut Graph, x| graph.reduce_to(context.axis, op, opening.axis, x);
        match op {
            Reduction::Sum if self.graph.is_tally(opening.axis, x.scalar()) => reduce(&mut self.graph, x.scalar()),
            Reduction::Sum | Reduction::Product => self.exact_total(op, x.scalar(), reduce),
            _ => reduce(&mut self.graph, x.scalar()),
        }
    }

    /// Among the elements of a filter, the position is the number that pass before the first extreme.
    fn position_of(&mut self, context: Context, op: Reduction, array: ArrayId) -> ValueId {
        let (opening, x) = self.elements(context, array);
        let Some((axis, keep)) = self.filtered(opening.parent, opening.axis, &x) else {
            let (opening, x) = self.child_elements(context, array);
            return self.graph.fold(Fold::Reduce, op, opening.axis, x.scalar());
        };
        let (graph, x) = (&mut self.graph, x.scalar());
        let extreme = if op == Reduction::ArgMin { Reduction::Min } else { Reduction::Max };
        let best = graph.reduce_to(context.axis, extreme, opening.axis, x);
        let (is_best, is_nan) = (graph.binary(BinaryOp::Eq, x, best), graph.binary(BinaryOp::Ne, x, x));
        let (wins, index, nowhere) =
            (graph.binary(BinaryOp::Or, is_best, is_nan), graph.index(axis), graph.literal(u64::MAX));
        let candidate = graph.select(wins, index, nowhere);
        let first = graph.reduce_to(context.axis, Reduction::Min, opening.axis, candidate);
        let is_earlier = graph.binary(BinaryOp::Lt, index, first);
        let counts = graph.binary(BinaryOp::And, keep, is_earlier);
        let count = graph.cast(ScalarType::U64, counts);
        graph.fold(Fold::Reduce, Reduction::Sum, axis, count)
    }

    /// If `axis` filters a child of `parent`, and `element` is scalars that the child has: that child, and what it keeps.
    pub(super) fn filtered(&self, parent: AxisId, axis: AxisId, element: &Lifted) -> Option<(AxisId, ValueId)> {
        let (graph, child) = (&self.graph, self.graph[axis].axis);
        let is_above = |leaf: &Lifted| matches!(*leaf, Lifted::Scalar(x) if graph[x].axis != axis);
        let filters = graph[axis].op == Op::Subset && child != parent && graph[child].axis == parent;
        (filters && element.leaves().iter().all(is_above)).then(|| (child, graph[axis].args[0]))
    }

    /// `total(x)`, where `total` wraps, checked so that it fails only if the true result does not fit.
    ///
    /// The same total in `f64` is off by far less than half the integer type's range, and a wrapped one by a whole
    /// multiple of it. So no back end needs wider integers, and the grouping does not matter.
    pub(super) fn exact_total(
        &mut self,
        op: Reduction,
        x: ValueId,
        total: impl Fn(&mut Graph, ValueId) -> ValueId,
    ) -> ValueId {
        let graph = &mut self.graph;
        let ty = graph[x].ty();
        let Some((min, max)) = ty.int_range().filter(|_| !graph.is_count(x) && !graph.is_literal(x, 1u64)) else {
            return total(graph, x);
        };
        let rounded = graph.cast(ScalarType::F64, x);
        let rounded = total(graph, rounded);
        if op == Reduction::Sum && min == 0 && ty.width() <= 4 {
            // These sums only grow, so `f64` is exact until long after they have overflowed.
            let max = graph.literal(max as f64);
            let fits = graph.binary(BinaryOp::Le, rounded, max);
            let check = graph.check(Fault::Total(op, ty), fits, &[]);
            let rounded = graph.after(rounded, check);
            return graph.cast(ty, rounded);
        }
        let wrapped = total(graph, x);
        let (compared, half_range) = (graph.cast(ScalarType::F64, wrapped), graph.literal((max - min) as f64 / 2.0));
        let difference = graph.binary(BinaryOp::Sub, rounded, compared);
        let distance = graph.unary(UnaryOp::Abs, difference);
        // A product of ∞ and 0 is NaN, which passes, and rightly: the true product is 0.
        let overflows = graph.binary(BinaryOp::Lt, half_range, distance);
        let fits = graph.unary(UnaryOp::Not, overflows);
        let check = graph.check(Fault::Total(op, ty), fits, &[]);
        graph.after(wrapped, check)
    }

    pub(super) fn prefix_sum(&mut self, context: Context, array: ArrayId) -> ArrayId {
        let (opening, x) = self.child_elements(context, array);
        let (graph, x) = (&mut self.graph, x.scalar());
        let ty = graph[x].ty();
        let zero = graph.number(ty, 0);
        let sum = if ty.is_float() {
            let (before, is_later) =
                (graph.fold(Fold::Exclusive, Reduction::Sum, opening.axis, x), graph.is_positive(opening.index));
            graph.select(is_later, before, zero)
        } else {
            let (sum, next) = wrapping_sums(graph, opening.axis, x);
            if graph.is_count(x) {
                return self.gather_up(opening, Lifted::Scalar(sum), self.len(array));
            }
            // The first sum to overflow moves against the sign of its term. The row's total is no result, so it may.
            let mut fits = graph.binary(BinaryOp::Le, sum, next);
            if !matches!(ty.int_range(), Some((0, _))) {
                let should_rise = graph.binary(BinaryOp::Le, zero, x);
                fits = graph.binary(BinaryOp::Eq, fits, should_rise);
            }
            let one = graph.literal(1u64);
            let last = graph.binary(BinaryOp::WrappingSub, opening.extent, one);
            let is_last = graph.binary(BinaryOp::Eq, opening.index, last);
            let ok = graph.binary(BinaryOp::Or, fits, is_last);
            let check = graph.check(Fault::Total(Reduction::Sum, ty), ok, &[]);
            graph.after(sum, check)
        };
        self.gather_up(opening, Lifted::Scalar(sum), self.len(array))
    }

    pub(super) fn fold_with(
        &mut self,
        context: Context,
        fold: Fold,
        array: ArrayId,
        identity: Option<&Lifted>,
        operator: (RegionId, FrameId),
    ) -> Lifted {
        let (Fold::Reduce, Some(identity)) = (fold, identity) else {
            let (opening, element) = self.child_elements(context, array);
            let mut scanned = self.fold_axis(context.on(opening.axis), fold, &element, operator);
            if let Some(identity) = identity {
                let has_terms = self.graph.is_positive(opening.index);
                scanned = self.select(has_terms, &scanned, identity);
            }
            return Lifted::Array(self.gather_up(opening, scanned, self.len(array)));
        };
        // Over a `concat`, each level reduces to the one above. The operator then meets identities, and so may run
        // though there is no element at all.
        let (Opening { mut axis, extent, .. }, mut element) = self.elements(context, array);
        let may_fail_idly = self.graph[axis].axis != context.axis && self.scopes.bodies[operator.0].can_fail;
        let guard = may_fail_idly.then(|| self.graph.is_positive(extent));
        while axis != context.axis {
            if self.graph[axis].op != Op::Subset || element.scalars().iter().any(|&x| self.graph[x].axis == axis) {
                element = self.fold_axis(Context { axis, guard, ..context }, fold, &element, operator);
            }
            let has_terms = self.and_not_empty(guard, axis);
            (element, axis) = (self.select(has_terms, &element, identity), self.graph[axis].axis);
        }
        element
    }

    /// Folds `element` over the context's axis.
    fn fold_axis(
        &mut self,
        context: Context,
        fold: Fold,
        element: &Lifted,
        (operator, frame): (RegionId, FrameId),
    ) -> Lifted {
        let (inputs, parent) = (element.scalars(), self.graph[context.axis].axis);
        let pairs = self.graph.add_on(parent, Op::Pairs, &[context.axis], Kind::Axis);
        let operands = self.operands(pairs, &[&inputs[..], &inputs].concat());
        let sides = &mut operands.iter().copied();
        let sides = [element.with_scalars(sides), element.with_scalars(sides)];
        let results = self.run(operator, frame, Context { axis: pairs, ..context }, &sides).scalars();
        let folded = self.fold_columns(fold, [context.axis, pairs], &inputs, &operands, &results);
        element.with_scalars(&mut folded.into_iter())
    }

    /// The operands of an inline axis: one of the type of each of `like`.
    pub(super) fn operands(&mut self, axis: AxisId, like: &[ValueId]) -> Vec<ValueId> {
        let graph = &mut self.graph;
        like.iter().zip(0..).map(|(&x, k)| graph.add_on(axis, Op::Operand(k), &[axis], graph[x].kind)).collect()
    }

    /// Folds with built-in operators if that is what the user's amounts to, column by column.
    fn fold_columns(
        &mut self,
        fold: Fold,
        axes: [AxisId; 2],
        inputs: &[ValueId],
        operands: &[ValueId],
        results: &[ValueId],
    ) -> Vec<ValueId> {
        let graph = &mut self.graph;
        let (left, right) = operands.split_at(inputs.len());
        let builtin = |k: usize| {
            let result = &graph[results[k]];
            let combines_own = result.args[..] == [left[k], right[k]] || result.args[..] == [right[k], left[k]];
            let Op::Binary(op) = result.op else { return None };
            as_reduction(op, result.ty(), fold).filter(|_| combines_own)
        };
        if let Some(builtins) = (0..inputs.len()).map(builtin).collect::<Option<Vec<_>>>() {
            let column = |((op, &x), &result): ((Reduction, &ValueId), &ValueId)| {
                if graph[result].fault(graph).is_none() {
                    return graph.fold(fold, op, axes[0], x);
                }
                // Taking each step again, checked, fails where a loop would.
                let (before, _) = wrapping_sums(graph, axes[0], x);
                let terms = if left.contains(&graph[result].args[0]) { [before, x] } else { [x, before] };
                graph.site = graph[result].site;
                graph.binary(BinaryOp::Add, terms[0], terms[1])
            };
            return builtins.into_iter().zip(inputs).zip(results).map(column).collect();
        }
        let on = if fold == Fold::Reduce { graph[axes[0]].axis } else { axes[0] };
        let several = graph.add_on(on, Op::FoldWith(fold), &[&axes[..], inputs, results].concat(), Kind::Several);
        inputs.iter().enumerate().map(|(k, &x)| graph.pick(several, k, graph[x].kind)).collect()
    }
}

/// For each integer `x`, the sum of those before it in its row, and that with it.
fn wrapping_sums(graph: &mut Graph, axis: AxisId, x: ValueId) -> (ValueId, ValueId) {
    let with = graph.fold(Fold::Inclusive, Reduction::Sum, axis, x);
    (graph.binary(BinaryOp::WrappingSub, with, x), with)
}

fn as_reduction(op: BinaryOp, ty: ScalarType, fold: Fold) -> Option<Reduction> {
    Some(match op {
        BinaryOp::Add if fold == Fold::Inclusive => Reduction::Sum,
        _ if op.can_fail(ty) => return None,
        BinaryOp::Add | BinaryOp::WrappingAdd => Reduction::Sum,
        BinaryOp::Mul | BinaryOp::WrappingMul if fold == Fold::Reduce => Reduction::Product,
        BinaryOp::Min => Reduction::Min,
        BinaryOp::Max => Reduction::Max,
        BinaryOp::And if ty == ScalarType::Bool => Reduction::Min,
        BinaryOp::Or if ty == ScalarType::Bool => Reduction::Max,
        _ => return None,
    })
}
