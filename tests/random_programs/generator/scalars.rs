//! Arithmetic, comparisons, casts and tuples.

use super::operands::{any_scalar, innermost, is_number};
use super::{EXACT, Generator, Production, production};
use crate::coverage::BINARY_OPS;
use flatwork_lifting::nested::NodeId;
use flatwork_segmented::BinaryOp::{self, *};
use flatwork_segmented::{ScalarType, UnaryOp};

pub(super) const PRODUCTIONS: &[Production] = &[
    production("binary", 45, |g| {
        let a = g.scalar(any_scalar);
        Some(g.arithmetic(g.binary_op(g.type_of(a)), a, g.like(a)))
    }),
    production("unary", 10, |g| Some(g.exact_unary(g.scalar(any_scalar)))),
    production("round", 4, |g| {
        let x = g.scalar(ScalarType::is_float);
        let fraction =
            if g.dice.chance(30) { g.b.unary(UnaryOp::Sqrt, x) } else { g.b.binary(Div, x, g.number(g.type_of(x), 4)) };
        Some(g.b.unary(g.dice.pick(&[UnaryOp::Floor, UnaryOp::Ceil, UnaryOp::Round]), fraction))
    }),
    production("cast", 6, |g| Some(g.convert(g.scalar(any_scalar), g.scalar_type(is_number)))),
    production("signum", 1, |g| Some(g.b.signum(g.with_positive_zero(g.scalar(is_number))))),
    production("relu", 1, |g| Some(g.b.relu(g.scalar(is_number)))),
    production("square", 1, |g| Some(g.b.square(g.last_digit(g.integer())))),
    production("hash", 2, |g| Some(g.b.hash(g.key()))),
    production("random, random_normal", 3, |g| {
        let (seed, key, ty) = (g.natural(), g.key(), g.scalar_type(ScalarType::is_float));
        let x = if g.dice.chance(30) { g.b.random_normal(seed, key, ty) } else { g.b.random(seed, key, ty) };
        Some(if g.dice.chance(50) { g.b.unary(UnaryOp::Floor, g.b.binary(Mul, x, g.number(ty, 8))) } else { x })
    }),
    production("zip_each", 1, |g| {
        let x = g.anything();
        let y = if g.takes_risk() { g.variation(x) } else { g.b.each(x, &mut |x| g.like(x)) };
        Some(g.b.zip_each(x, y, &mut |x, y| g.mix(x, y)))
    }),
    production("is_finite", 1, |g| Some(g.b.is_finite(g.scalar(ScalarType::is_float)))),
    production("clamp", 1, |g| {
        let x = g.scalar(is_number);
        let (low, high) = (g.like(x), g.like(x));
        let high = if g.takes_risk() { high } else { g.b.maximum(low, high) };
        Some(g.b.clamp(x, g.with_positive_zero(low), g.with_positive_zero(high)))
    }),
    production("div_ceil", 1, |g| {
        let a = g.integer();
        Some(g.b.div_ceil(a, g.divisor(g.like(a))))
    }),
    production("compare tuples", 2, |g| {
        let a = g.find(|ty| !ty.holds_array())?;
        let (b, c) = (&g.b, g.variation(a));
        Some(match g.dice.below(6) {
            0 => b.eq(a, c),
            1 => b.ne(a, c),
            2 => b.gt(a, c),
            3 => b.ge(a, c),
            4 => b.minimum(a, c),
            _ => b.maximum(a, c),
        })
    }),
    production("tuple", 4, |g| {
        Some(g.b.tuple(&(0..g.dice.pick(&[2, 0, 2, 3, 1])).map(|_| g.anything()).collect::<Vec<_>>()))
    }),
    production("elementwise", 5, |g| {
        let xs = g.find_array(|element| innermost(element).is_some_and(is_number))?;
        let ty = innermost(&g.b.ty(xs))?;
        let other = match g.dice.below(3) {
            0 => g.value_of(&ty.into()),
            1 => g.b.each(xs, &mut |x| g.per_element(&[x], || g.like(x))),
            _ => g.find(|other| *other == g.b.ty(xs))?,
        };
        Some(g.b.elementwise(g.dice.pick(&[Add, Max, Min, Lt]), xs, other))
    }),
];

impl Generator<'_> {
    /// Another value of the type of `x`.
    fn like(&self, x: NodeId) -> NodeId {
        self.value_of(&self.b.ty(x))
    }

    fn binary_op(&self, ty: ScalarType) -> BinaryOp {
        let ops = BINARY_OPS.iter().chain(&[Add, Mul]).copied().filter(|&op| op.takes(ty) && op != Pow);
        self.dice.pick(&ops.collect::<Vec<_>>())
    }

    /// A scalar of the type of `a` that depends on both.
    pub(super) fn mix(&self, a: NodeId, b: NodeId) -> NodeId {
        let ty = self.type_of(a);
        let op = self.binary_op(ty);
        self.arithmetic(if op.result(ty) == ty { op } else { Add }, a, self.convert(b, ty))
    }

    /// `a op b`, with the operands usually changed so that it does not fail.
    fn arithmetic(&self, op: BinaryOp, x: NodeId, y: NodeId) -> NodeId {
        let (b, ty) = (&self.b, self.type_of(x));
        let (x, y) = match op {
            Mul if ty.is_float() => {
                [x, y].into_iter().for_each(|factor| self.assume_small(factor, b.literal(EXACT.sqrt())));
                (x, y)
            }
            Div if ty.is_float() => {
                let quotient = b.binary(Div, x, self.with_positive_zero(y));
                return if self.dice.chance(75) { b.unary(UnaryOp::Floor, quotient) } else { quotient };
            }
            Div | Rem if ty.is_int() => (x, self.divisor(y)),
            _ if !op.can_fail(ty) || self.takes_risk() => (x, y),
            Shl | Shr => (x, b.binary(And, y, self.number(ty, 8 * ty.width() as i128 - 1))),
            Sub if ty.int_range().is_some_and(|(min, _)| min == 0) => (b.binary(Max, x, y), y),
            _ if self.dice.chance(40) => (self.last_digit(x), self.last_digit(y)),
            _ => (x, y),
        };
        b.binary(op, x, y)
    }

    fn exact_unary(&self, x: NodeId) -> NodeId {
        let ty = self.type_of(x);
        let ops: Vec<_> = [UnaryOp::Abs, UnaryOp::Not, UnaryOp::Neg].into_iter().filter(|op| op.takes(ty)).collect();
        let op = self.dice.pick(&ops);
        let needs_zero = op == UnaryOp::Neg && ty.int_range().is_some_and(|(min, _)| min == 0) && !self.takes_risk();
        self.b.unary(op, if needs_zero { self.b.binary(And, x, self.number(ty, 64)) } else { x })
    }

    /// `x` as a scalar of type `to`, usually in a way that does not fail.
    pub(super) fn convert(&self, x: NodeId, to: ScalarType) -> NodeId {
        let (b, from) = (&self.b, self.type_of(x));
        if to == ScalarType::Bool && from != to {
            return b.binary(self.dice.pick(&[Lt, Ne, Le, Eq]), x, self.number(from, self.dice.below(5) as i128));
        }
        if from == to || !from.cast_can_fail(to) || self.takes_risk() {
            return b.cast(x, to);
        }
        if from.is_int() {
            return b.cast(b.binary(And, x, self.number(from, 15)), to);
        }
        let size = b.unary(UnaryOp::Abs, x);
        b.cast(b.select(b.lt(size, self.number(from, 100)), size, self.number(from, 1)), to)
    }

    fn divisor(&self, n: NodeId) -> NodeId {
        if self.takes_risk() { n } else { self.b.binary(Or, n, self.number(self.type_of(n), 1)) }
    }

    pub(super) fn last_digit(&self, x: NodeId) -> NodeId {
        self.b.binary(Rem, x, self.number(self.type_of(x), 10))
    }

    /// `x + 0`, for where the sign of a zero would show. Back ends may differ in that sign after a sum or a `max`.
    pub(super) fn with_positive_zero(&self, x: NodeId) -> NodeId {
        self.b.binary(Add, x, self.number(self.type_of(x), 0))
    }
}
