//! The ways in which a running program can fail. Every back end words them through [`Fault::error`].

use crate::Site;
use flatwork_segmented::{BinaryOp, Error, ErrorKind, Reduction, ScalarType, ScalarValue, UnaryOp};

/// A cause of failure. Each names the values that its message needs, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fault {
    /// The operand.
    Unary(UnaryOp),
    /// Both operands.
    Binary(BinaryOp),
    /// The operand.
    Cast(ScalarType),
    /// No values: a sum, product, prefix sum or scattered sum does not fit this type.
    Total(Reduction, ScalarType),
    /// The index and the length.
    Index,
    /// Both lengths.
    Lengths,
    /// Any values: each replaces the next `{}` of the message. With none, the message stays as it is.
    Stated(ErrorKind, &'static str),
}

impl Fault {
    /// That of a check that always passes, and is there for the failures of what its condition uses. Its value is safe to
    /// use before those are known.
    pub(crate) const ALONGSIDE: Self = Self::Stated(ErrorKind::Assertion, "the function is not computed");

    /// The error that a user sees.
    #[cold]
    pub fn error(self, values: &[ScalarValue], site: Site) -> Error {
        let (kind, message) = match (self, values) {
            (Self::Unary(op), [x]) => (ErrorKind::Arithmetic, format!("{}({x}) overflows {}", name(op), x.ty())),
            (Self::Binary(op), &[a, b]) => (ErrorKind::Arithmetic, binary_message(op, a, b)),
            (Self::Cast(ty), [x]) => (ErrorKind::Arithmetic, format!("cannot cast {x} to {ty}")),
            (Self::Total(op, ty), []) => (ErrorKind::Arithmetic, format!("the {} overflows {ty}", name(op))),
            (Self::Index, [i, len]) => (ErrorKind::OutOfBounds, format!("index {i} is out of bounds for length {len}")),
            (Self::Lengths, [a, b]) => (ErrorKind::Shape, format!("the lengths differ: {a} and {b}")),
            (Self::Stated(kind, message), _) => {
                (kind, values.iter().fold(message.to_owned(), |text, value| text.replacen("{}", &value.to_string(), 1)))
            }
            _ => unreachable!("{self:?} does not take {} values", values.len()),
        };
        Error::new(kind, message).at(site)
    }
}

fn binary_message(op: BinaryOp, a: ScalarValue, b: ScalarValue) -> String {
    let symbol = match op {
        BinaryOp::Add => "+",
        BinaryOp::Sub => "-",
        BinaryOp::Mul => "*",
        BinaryOp::Div => "/",
        BinaryOp::Rem => "%",
        BinaryOp::Shl => "<<",
        BinaryOp::Shr => ">>",
        _ => unreachable!("{op:?} cannot fail"),
    };
    match op {
        BinaryOp::Div | BinaryOp::Rem if b.bits() == 0 => format!("{a} {symbol} 0 divides by zero"),
        _ => format!("{a} {symbol} {b} overflows {}", a.ty()),
    }
}

/// How an operation is spelled in messages and listings.
pub(crate) fn name(op: impl std::fmt::Debug) -> String {
    format!("{op:?}").to_lowercase()
}
