//! Operations whose rounding differs between back ends. They come last, where no comparison can depend on them.

use super::Generator;
use flatwork_lifting::nested::NodeId;
use flatwork_segmented::UnaryOp::*;
use flatwork_segmented::{BinaryOp, ScalarType, ScalarValue, Type};

/// How the floats of a result may differ from the reference's.
#[derive(Clone, Copy, PartialEq)]
pub enum Approximation {
    None,
    /// By a small part of their size.
    Relative,
    /// They are logarithms of what has a small relative error, so near zero by a small amount.
    Logarithm,
}

impl Generator<'_> {
    /// `result`, or sometimes something like it with an inexact operation on each float.
    pub(super) fn maybe_inexact(&self, result: NodeId) -> (NodeId, Approximation) {
        let approximation = match self.dice.below(20) {
            ..15 => return (result, Approximation::None),
            15 => Approximation::Logarithm,
            _ => Approximation::Relative,
        };
        (self.approximate(result, approximation), approximation)
    }

    fn approximate(&self, x: NodeId, approximation: Approximation) -> NodeId {
        let b = &self.b;
        match b.ty(x) {
            Type::Scalar(_) => self.inexact_function(self.as_float(x)),
            Type::Tuple(fields) => {
                let field = |index| self.approximate(b.field(x, index), approximation);
                b.tuple(&(0..fields.len()).map(field).collect::<Vec<_>>())
            }
            Type::Array(element) if element.scalar().is_some() && self.dice.chance(60) => {
                self.inexact_on_row(b.map(x, |x| self.as_float(x)), approximation)
            }
            Type::Array(_) => b.map(x, |element| self.approximate(element, approximation)),
        }
    }

    fn as_float(&self, x: NodeId) -> NodeId {
        let is_float = self.type_of(x).is_float();
        if is_float { x } else { self.b.cast(x, self.scalar_type(ScalarType::is_float)) }
    }

    fn inexact_function(&self, x: NodeId) -> NodeId {
        let b = &self.b;
        let number = |value| b.literal(ScalarValue::from_float(self.type_of(x), value));
        let x = if self.dice.chance(50) { b.binary(BinaryOp::Div, x, number(3.0)) } else { x };
        match self.dice.below(12) {
            9 => b.sigmoid(x),
            10 => b.softplus(x),
            11 => {
                let exponent = number(self.dice.pick(&[2.0, 0.5, -1.0, 0.0, 1.7]));
                b.binary(BinaryOp::Pow, self.with_positive_zero(x), exponent)
            }
            op => b.unary([Exp, Ln, Sqrt, ExpM1, Ln1p, Tanh, Erf, Sin, Cos][op], x),
        }
    }

    fn inexact_on_row(&self, xs: NodeId, approximation: Approximation) -> NodeId {
        let b = &self.b;
        match (approximation, self.dice.below(6)) {
            (Approximation::Logarithm, ..3) => b.logsumexp(xs),
            (Approximation::Logarithm, _) => b.log_softmax(xs),
            (_, 0) => b.mean(self.summands(xs)),
            (_, 1) => b.mean_or(self.summands(xs), self.value_of(&self.element_of(xs))),
            (_, 2) => b.norm(xs),
            (_, 3) if self.dice.chance(50) => {
                let (rows, width) = self.regular(b.chunks(self.summands(xs), self.places()));
                b.mean_rows(rows, width)
            }
            (_, 4) if self.dice.chance(50) => {
                let (rows, width) = self.regular(b.chunks(xs, self.places()));
                b.concat(b.softmax_rows(rows, width))
            }
            _ => b.softmax(xs),
        }
    }
}
