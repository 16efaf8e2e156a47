//! Reductions and scans, and what is built from them.

use super::order::End;
use crate::nested::{Builder, NodeId, Op};
use flatwork_segmented::BinaryOp::*;
use flatwork_segmented::{Reduction, ScalarType, UnaryOp};

impl Builder {
    /// Combines the elements in order. `op` must be associative, with the two-sided identity `identity`.
    pub fn reduce(&self, xs: NodeId, identity: NodeId, op: impl FnOnce(NodeId, NodeId) -> NodeId) -> NodeId {
        self.with_operator(Op::ReduceWith, &[xs, identity], op)
    }

    /// For each element, the reduction of those before it.
    pub fn scan(&self, xs: NodeId, identity: NodeId, op: impl FnOnce(NodeId, NodeId) -> NodeId) -> NodeId {
        self.with_operator(Op::ScanWith, &[xs, identity], op)
    }

    /// For each element, the reduction of those up to and including it.
    pub fn scan_inclusive(&self, xs: NodeId, op: impl FnOnce(NodeId, NodeId) -> NodeId) -> NodeId {
        self.with_operator(Op::ScanWith, &[xs], op)
    }

    /// The sum of an array of numbers.
    pub fn sum(&self, xs: NodeId) -> NodeId {
        self.built_in(Reduction::Sum, xs)
    }

    /// The product of an array of numbers.
    pub fn product(&self, xs: NodeId) -> NodeId {
        self.built_in(Reduction::Product, xs)
    }

    /// The sum of the products of corresponding numbers; an error if the lengths differ.
    pub fn dot(&self, xs: NodeId, ys: NodeId) -> NodeId {
        self.sum(self.zip_with(xs, ys, |x, y| self.binary(Mul, x, y)))
    }

    /// For each number, the sum of those before it.
    pub fn prefix_sum(&self, xs: NodeId) -> NodeId {
        self.apply(Op::PrefixSum, &[xs])
    }

    /// Whether some element passes `test`.
    pub fn any(&self, xs: NodeId, test: impl FnOnce(NodeId) -> NodeId) -> NodeId {
        self.max(self.map(xs, |x| self.condition(test(x))))
    }

    /// Whether every element passes `test`.
    pub fn all(&self, xs: NodeId, test: impl FnOnce(NodeId) -> NodeId) -> NodeId {
        self.min(self.map(xs, |x| self.condition(test(x))))
    }

    /// How many elements pass `test`.
    pub fn count(&self, xs: NodeId, test: impl FnOnce(NodeId) -> NodeId) -> NodeId {
        self.sum(self.map(xs, |x| self.cast(self.condition(test(x)), ScalarType::U64)))
    }

    /// The first element that passes `test`, as an option. Every element is tested.
    pub fn find(&self, xs: NodeId, test: impl FnOnce(NodeId) -> NodeId) -> NodeId {
        let (len, nowhere) = (self.len(xs), self.literal(u64::MAX));
        let first = self.min(self.generate(len, |i| self.select(test(self.read(xs, i)), i, nowhere)));
        self.get(xs, first)
    }

    /// The least scalar or tuple, where NaN counts as the least; the greatest of its type if there is none.
    pub fn min(&self, xs: NodeId) -> NodeId {
        self.extreme(End::Least, xs)
    }

    /// The greatest scalar or tuple, where NaN counts as the greatest; the least of its type if there is none.
    pub fn max(&self, xs: NodeId) -> NodeId {
        self.extreme(End::Greatest, xs)
    }

    /// As [`Builder::min`], but `default` if there is no element.
    pub fn min_or(&self, xs: NodeId, default: NodeId) -> NodeId {
        self.select(self.is_empty(xs), default, self.min(xs))
    }

    /// As [`Builder::max`], but `default` if there is no element.
    pub fn max_or(&self, xs: NodeId, default: NodeId) -> NodeId {
        self.select(self.is_empty(xs), default, self.max(xs))
    }

    /// The position of the first least element, as an option.
    pub fn argmin(&self, xs: NodeId) -> NodeId {
        self.position_of(End::Least, xs)
    }

    /// The position of the first greatest element, as an option.
    pub fn argmax(&self, xs: NodeId) -> NodeId {
        self.position_of(End::Greatest, xs)
    }

    /// The first element with the least key, as an option.
    pub fn min_by_key(&self, xs: NodeId, key: impl FnOnce(NodeId) -> NodeId) -> NodeId {
        self.option_map(self.argmin(self.map(xs, key)), |position| self.at(xs, position))
    }

    /// The first element with the greatest key, as an option.
    pub fn max_by_key(&self, xs: NodeId, key: impl FnOnce(NodeId) -> NodeId) -> NodeId {
        self.option_map(self.argmax(self.map(xs, key)), |position| self.at(xs, position))
    }

    /// The mean of an array of floats; NaN if it is empty.
    pub fn mean(&self, xs: NodeId) -> NodeId {
        let sum = self.sum(xs);
        self.binary(Div, sum, self.cast(self.len(xs), self.scalar_type(sum)))
    }

    /// As [`Builder::mean`], but `default` if there is no element.
    pub fn mean_or(&self, xs: NodeId, default: NodeId) -> NodeId {
        self.select(self.is_empty(xs), default, self.mean(xs))
    }

    /// The Euclidean length of an array of floats, right even where their squares overflow or underflow.
    pub fn norm(&self, xs: NodeId) -> NodeId {
        let sum_of_squares = |adjust: &dyn Fn(NodeId) -> NodeId| self.sum(self.map(xs, |x| self.square(adjust(x))));
        // The root's slope is infinite at zero, which would make the gradient of a row of zeros NaN.
        let root = |x| {
            let is_zero = self.eq(x, self.literal(0.0));
            self.select(
                is_zero,
                self.literal(0.0),
                self.unary(UnaryOp::Sqrt, self.select(is_zero, self.literal(1.0), x)),
            )
        };
        if self.element_type(xs) == ScalarType::F32.into() {
            return self.cast(root(sum_of_squares(&|x| self.cast(x, ScalarType::F64))), ScalarType::F32);
        }
        // There is no wider type, so a sum that is out of range is taken again, scaled by a power of two.
        let plain = sum_of_squares(&|x| x);
        let tiny = self.lt(plain, self.literal(1e-270));
        let rescaled = || {
            let scale = self.select(tiny, self.literal(2f64.powi(600)), self.literal(2f64.powi(-600)));
            self.binary(Div, root(sum_of_squares(&|x| self.binary(Mul, x, scale))), scale)
        };
        self.cond(self.binary(Or, tiny, self.eq(plain, self.literal(f64::INFINITY))), rescaled, || root(plain))
    }

    /// `ln(sum(exp(x)))`, with no overflow on the way.
    pub fn logsumexp(&self, xs: NodeId) -> NodeId {
        let (shift, exps) = self.shifted_exps(xs);
        // A row of -∞ takes the logarithm of one, not of zero, to keep its gradient finite.
        let nothing = self.eq(self.sum(exps), self.number_like(shift, 0.0));
        let shift = self.select(nothing, self.number_like(shift, f64::NEG_INFINITY), shift);
        self.binary(Add, shift, self.plain(UnaryOp::Ln, self.total_or_one(exps)))
    }

    /// `exp(x) / sum(exp(x))`, with no overflow on the way; zeros if every element is -∞.
    pub fn softmax(&self, xs: NodeId) -> NodeId {
        let (_, exps) = self.shifted_exps(xs);
        let share = self.normaliser(exps);
        self.map(exps, |exp| self.binary(Mul, exp, share))
    }

    /// The rows, with the [`Builder::softmax`] of each of `width` columns; an error if a row has another length.
    pub fn softmax_rows(&self, rows: NodeId, width: NodeId) -> NodeId {
        let shifts = self.map_columns(rows, width, |column| self.shift(column));
        let shifted_exp = |x, shift| self.keep(self.unary(UnaryOp::Exp, self.binary(Sub, x, shift)));
        let exps = self.map(rows, |row| self.zip_with(row, shifts, shifted_exp));
        let shares = self.map_columns(exps, width, |column| self.normaliser(column));
        self.map(exps, |row| self.zip_with(row, shares, |exp, share| self.binary(Mul, exp, share)))
    }

    /// The logarithm of [`Builder::softmax`], with no underflow on the way.
    pub fn log_softmax(&self, xs: NodeId) -> NodeId {
        let (shift, exps) = self.shifted_exps(xs);
        let log_total = self.plain(UnaryOp::Ln, self.total_or_one(exps));
        self.map(xs, |x| self.binary(Sub, self.binary(Sub, x, shift), log_total))
    }

    /// The greatest element, or zero if that is not finite.
    fn shift(&self, xs: NodeId) -> NodeId {
        let max = self.stop_gradient(self.max(xs));
        self.select(self.is_finite(max), max, self.number_like(max, 0.0))
    }

    /// The factor that makes the elements add up to one, unless they are zeros.
    fn normaliser(&self, exps: NodeId) -> NodeId {
        let total = self.total_or_one(exps);
        self.binary(Div, self.number_like(total, 1.0), total)
    }

    /// The [shift](Self::shift), and `exp` of each element less that.
    fn shifted_exps(&self, xs: NodeId) -> (NodeId, NodeId) {
        let shift = self.shift(xs);
        (shift, self.map(xs, |x| self.unary(UnaryOp::Exp, self.binary(Sub, x, shift))))
    }

    /// The sum, or one in place of zero: what a row of zeros can be divided by.
    fn total_or_one(&self, exps: NodeId) -> NodeId {
        let total = self.sum(exps);
        self.select(self.eq(total, self.number_like(total, 0.0)), self.number_like(total, 1.0), total)
    }

    /// As [`Builder::reduce`], for an array that has elements and an operator that may have no identity.
    pub(super) fn reduce_nonempty(&self, xs: NodeId, op: impl FnOnce(NodeId, NodeId) -> NodeId) -> NodeId {
        let total = self.reduce(self.map(xs, |x| self.some(x)), self.none(&self.element_type(xs)), |a, b| {
            let ([has_a, a], [has_b, b]) = (self.fields(a), self.fields(b));
            let combined = self.cond(self.binary(And, has_a, has_b), || op(a, b), || self.select(has_a, a, b));
            self.tuple(&[self.binary(Or, has_a, has_b), combined])
        });
        self.field(total, 1)
    }

    fn extreme(&self, end: End, xs: NodeId) -> NodeId {
        let element = self.element_type(xs);
        match element.scalar() {
            Some(_) => self.built_in(end.reduction(), xs),
            None => self.reduce(xs, self.farthest(end, &element), |a, b| self.nearer(end, a, b)),
        }
    }

    fn position_of(&self, end: End, xs: NodeId) -> NodeId {
        let position = if self.element_type(xs).scalar().is_some() {
            self.built_in(end.pick(Reduction::ArgMin, Reduction::ArgMax), xs)
        } else {
            // The position breaks ties, counted from whichever side makes the first of equals win.
            let rank = |i| match end {
                End::Least => i,
                End::Greatest => self.binary(WrappingSub, self.literal(u64::MAX), i),
            };
            let ranked = self.generate(self.len(xs), |i| self.tuple(&[self.read(xs, i), rank(i)]));
            rank(self.field(self.extreme(end, ranked), 1))
        };
        self.tuple(&[self.ne(self.len(xs), self.literal(0u64)), position])
    }

    fn built_in(&self, reduction: Reduction, xs: NodeId) -> NodeId {
        self.apply(Op::Reduce(reduction), &[xs])
    }

    fn with_operator(&self, op: Op, args: &[NodeId], combine: impl FnOnce(NodeId, NodeId) -> NodeId) -> NodeId {
        let element = self.element_type(args[0]);
        let operator = self.region(&[element.clone(), element], |pair| combine(pair[0], pair[1]));
        self.apply_with(op, args, &[operator])
    }

    /// `x`, which must be a `bool`.
    pub(super) fn condition(&self, x: NodeId) -> NodeId {
        if self.scalar_type(x) == ScalarType::Bool { x } else { self.reject(x, "bool") }
    }
}
