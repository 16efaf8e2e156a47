//! Operations on scalars, and the ways from an integer to a size.

use crate::nested::{Builder, NodeId, Op};
use flatwork_segmented::BinaryOp::{self, *};
use flatwork_segmented::{ErrorKind, ScalarType, UnaryOp};

impl Builder {
    /// A primitive operation on one scalar, in a stable form if the operand calls for one.
    pub fn unary(&self, op: UnaryOp, x: NodeId) -> NodeId {
        self.stable_unary(op, x).unwrap_or_else(|| self.plain(op, x))
    }

    /// A primitive operation on two scalars of one type, in a stable form if the operands call for one.
    pub fn binary(&self, op: BinaryOp, a: NodeId, b: NodeId) -> NodeId {
        self.stable_binary(op, a, b).unwrap_or_else(|| self.apply(Op::Binary(op), &[a, b]))
    }

    /// `x` as a number of type `to`; an error if an integer type cannot hold it.
    pub fn cast(&self, x: NodeId, to: ScalarType) -> NodeId {
        if self.scalar_type(x) == to { x } else { self.apply(Op::Cast(to), &[x]) }
    }

    /// `x * x`.
    pub fn square(&self, x: NodeId) -> NodeId {
        self.binary(Mul, x, x)
    }

    /// As in Rust: -1, 0 or 1 for an integer; -1, 1 or NaN for a float, by the sign of a zero too.
    pub fn signum(&self, x: NodeId) -> NodeId {
        let ty = self.scalar_type(x);
        let [minus_one, zero, one] = [-1.0, 0.0, 1.0].map(|value| self.number(ty, value));
        if !ty.is_float() {
            return self.binary(Min, self.binary(Max, x, minus_one), one);
        }
        // The reciprocal tells -0 from 0.
        let negative = self.lt(self.binary(Min, x, self.binary(Div, one, x)), zero);
        self.select(self.is_nan(x), x, self.select(negative, minus_one, one))
    }

    /// `x` brought into `low..=high`; an error unless `low <= high`.
    pub fn clamp(&self, x: NodeId, low: NodeId, high: NodeId) -> NodeId {
        let low = self.require(low, self.le(low, high), ErrorKind::Arithmetic, "cannot clamp to {}..={}", &[low, high]);
        self.binary(Min, self.binary(Max, x, low), high)
    }

    /// The quotient of two integers, rounded up.
    pub fn div_ceil(&self, a: NodeId, b: NodeId) -> NodeId {
        let (quotient, remainder, zero) = (self.binary(Div, a, b), self.binary(Rem, a, b), self.number_like(a, 0.0));
        let was_rounded_down = self.select(self.lt(b, zero), self.lt(remainder, zero), self.gt(remainder, zero));
        self.binary(WrappingAdd, quotient, self.cast(was_rounded_down, self.scalar_type(a)))
    }

    /// `max(0, x)`. A tie goes to the zero, so the gradient there is zero.
    pub fn relu(&self, x: NodeId) -> NodeId {
        self.binary(Max, self.number_like(x, 0.0), x)
    }

    /// `1 / (1 + exp(-x))`, with no overflow on the way.
    pub fn sigmoid(&self, x: NodeId) -> NodeId {
        let (one, (negative, decay)) = (self.number_like(x, 1.0), self.sign_and_decay(x));
        self.binary(Div, self.select(negative, decay, one), self.binary(Add, one, decay))
    }

    /// `ln(1 + exp(x))`, with no overflow on the way.
    pub fn softplus(&self, x: NodeId) -> NodeId {
        let (negative, decay) = self.sign_and_decay(x);
        self.binary(Add, self.select(negative, self.number_like(x, 0.0), x), self.plain(UnaryOp::Ln1p, decay))
    }

    /// Whether `x < 0`, and `exp(-|x|)`. Sharing one test keeps the two sides consistent at zero.
    fn sign_and_decay(&self, x: NodeId) -> (NodeId, NodeId) {
        let negative = self.lt(x, self.number_like(x, 0.0));
        (negative, self.unary(UnaryOp::Exp, self.select(negative, x, self.unary(UnaryOp::Neg, x))))
    }

    /// Whether a scalar is NaN.
    pub fn is_nan(&self, x: NodeId) -> NodeId {
        self.binary(Ne, x, x)
    }

    /// Whether a float is neither infinite nor NaN.
    pub fn is_finite(&self, x: NodeId) -> NodeId {
        self.lt(self.unary(UnaryOp::Abs, x), self.number_like(x, f64::INFINITY))
    }

    pub(crate) fn not(&self, x: NodeId) -> NodeId {
        self.unary(UnaryOp::Not, x)
    }

    pub(super) fn is_signed(&self, n: NodeId) -> bool {
        matches!(self.scalar_type(n), ScalarType::I32 | ScalarType::I64)
    }

    /// An integer that is known to fit the type `to`.
    pub(crate) fn narrow(&self, n: NodeId, to: ScalarType) -> NodeId {
        if self.scalar_type(n) == to { n } else { self.apply(Op::Narrow(to), &[n]) }
    }

    /// An integer as a size; an error if it is negative.
    pub(super) fn size(&self, n: NodeId) -> NodeId {
        let size = self.size_or_zero(n);
        match self.sign_check(n) {
            Some(ok) => self.require(size, ok, ErrorKind::Shape, "the size {} is negative", &[n]),
            None => size,
        }
    }

    /// An integer as a size; zero if it is negative.
    pub(super) fn size_or_zero(&self, n: NodeId) -> NodeId {
        self.narrow(if self.is_signed(n) { self.relu(n) } else { n }, ScalarType::U64)
    }

    /// Whether `n >= 0`, unless its type says so.
    pub(super) fn sign_check(&self, n: NodeId) -> Option<NodeId> {
        self.is_signed(n).then(|| self.ge(n, self.number_like(n, 0.0)))
    }

    /// `high - low` as a `u64`, which holds it for any integers with `low <= high`.
    pub(super) fn span(&self, low: NodeId, high: NodeId) -> NodeId {
        self.binary(WrappingSub, self.twos_complement(high), self.twos_complement(low))
    }

    /// `n as u64`, for an integer of any type.
    pub(super) fn twos_complement(&self, n: NodeId) -> NodeId {
        match self.sign_check(n) {
            Some(natural) => self.select(natural, self.size_or_zero(n), self.not(self.size_or_zero(self.not(n)))),
            None => self.size_or_zero(n),
        }
    }

    /// The `u64` after `n`.
    pub(crate) fn successor(&self, n: NodeId) -> NodeId {
        self.binary(WrappingAdd, n, self.literal(1u64))
    }

    /// The `u64` before `n`.
    pub(crate) fn predecessor(&self, n: NodeId) -> NodeId {
        self.binary(WrappingSub, n, self.literal(1u64))
    }
}
