//! Reductions and scans.

use super::arrays::ArrayId;
use super::{Context, Flattener, FrameId, Lifted};
use crate::Fault;
use crate::flat::{AxisId, Fold, Graph, Kind, Op, ValueId};
use crate::nested::RegionId;
use flatwork_segmented::{BinaryOp, Reduction, ScalarType, UnaryOp};

impl Flattener<'_> {
    pub(super) fn reduce(&mut self, context: Context, op: Reduction, array: ArrayId) -> ValueId {
        let (opening, x) =
            if op.finds_position() { self.child_elements(context, array) } else { self.elements(context, array) };
        let reduce = |graph: &mut Graph, x| graph.reduce_to(context.axis, op, opening.axis, x);
        match op {
            Reduction::Sum if self.graph.is_tally(opening.axis, x.scalar()) => reduce(&mut self.graph, x.scalar()),
            Reduction::Sum | Reduction::Product => self.exact_total(op, x.scalar(), reduce),
            _ => reduce(&mut self.graph, x.scalar()),
        }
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
        let Some((min, max)) = ty.int_range().filter(|_| !graph.is_count(x)) else { return total(graph, x) };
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
        let (zero, is_later) = (graph.number(ty, 0), graph.is_positive(opening.index));
        let before = graph.fold(Fold::Exclusive, Reduction::Sum, opening.axis, x);
        let mut sum = graph.select(is_later, before, zero);
        if ty.is_int() && !graph.is_count(x) {
            // The first sum to overflow moves against the sign of its term. The row's total is no result, so it may.
            let next = graph.binary(BinaryOp::WrappingAdd, sum, x);
            let (rose, should_rise) = (graph.binary(BinaryOp::Le, sum, next), graph.binary(BinaryOp::Le, zero, x));
            let one = graph.literal(1u64);
            let last = graph.binary(BinaryOp::WrappingSub, opening.extent, one);
            let (fits, is_last) =
                (graph.binary(BinaryOp::Eq, rose, should_rise), graph.binary(BinaryOp::Eq, opening.index, last));
            let ok = graph.binary(BinaryOp::Or, fits, is_last);
            let check = graph.check(Fault::Total(Reduction::Sum, ty), ok, &[]);
            sum = graph.after(sum, check);
        }
        self.gather_up(opening, Lifted::Scalar(sum), self.len(array))
    }

    pub(super) fn fold_with(
        &mut self,
        context: Context,
        fold: Fold,
        array: ArrayId,
        identity: Option<&Lifted>,
        (operator, frame): (RegionId, FrameId),
    ) -> Lifted {
        let (opening, element) = self.child_elements(context, array);
        let inputs = element.scalars();
        let pairs = self.graph.add_on(context.axis, Op::Pairs, &[opening.axis], Kind::Axis);
        let operands = self.operands(pairs, &[&inputs[..], &inputs].concat());
        let sides = &mut operands.iter().copied();
        let sides = [element.with_scalars(sides), element.with_scalars(sides)];
        let combined = self.run(operator, frame, context.on(pairs), &sides);
        let results = combined.scalars();

        let folded = self.fold_columns(fold, [opening.axis, pairs], &inputs, &operands, &results);
        let mut folded = element.with_scalars(&mut folded.into_iter());
        if let Some(identity) = identity {
            let has_terms = self.graph.is_positive(if fold == Fold::Reduce { opening.extent } else { opening.index });
            folded = self.select(has_terms, &folded, identity);
        }
        if fold == Fold::Reduce { folded } else { Lifted::Array(self.gather_up(opening, folded, self.len(array))) }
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
            as_reduction(op, result.ty())
                .filter(|&op| combines_own && (fold == Fold::Reduce || op != Reduction::Product))
        };
        if let Some(builtins) = (0..inputs.len()).map(builtin).collect::<Option<Vec<_>>>() {
            return builtins.into_iter().zip(inputs).map(|(op, &x)| graph.fold(fold, op, axes[0], x)).collect();
        }
        let on = if fold == Fold::Reduce { graph[axes[0]].axis } else { axes[0] };
        let several = graph.add_on(on, Op::FoldWith(fold), &[&axes[..], inputs, results].concat(), Kind::Several);
        inputs.iter().enumerate().map(|(k, &x)| graph.pick(several, k, graph[x].kind)).collect()
    }
}

fn as_reduction(op: BinaryOp, ty: ScalarType) -> Option<Reduction> {
    Some(match op {
        _ if op.can_fail(ty) => return None,
        BinaryOp::Add | BinaryOp::WrappingAdd => Reduction::Sum,
        BinaryOp::Mul | BinaryOp::WrappingMul => Reduction::Product,
        BinaryOp::Min => Reduction::Min,
        BinaryOp::Max => Reduction::Max,
        BinaryOp::And if ty == ScalarType::Bool => Reduction::Min,
        BinaryOp::Or if ty == ScalarType::Bool => Reduction::Max,
        _ => return None,
    })
}
