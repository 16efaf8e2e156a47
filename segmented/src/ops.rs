//! The scalar operations and built-in reductions, and the types that each takes.
//!
//! They mean what Rust's operations of the same names mean with overflow checks on, but for the differences noted.

use crate::{ScalarType, ScalarValue};

/// An operation whose result has the type of its one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each variant is the Rust operation of its name")]
pub enum UnaryOp {
    Neg,
    Abs,
    Not,
    Sqrt,
    Exp,
    ExpM1,
    Ln,
    Ln1p,
    Tanh,
    Erf,
    Sin,
    Cos,
    Floor,
    Ceil,
    /// Halves round away from zero.
    Round,
}

impl UnaryOp {
    /// Whether it is defined on `ty`.
    pub fn takes(self, ty: ScalarType) -> bool {
        match self {
            Self::Neg | Self::Abs => ty != ScalarType::Bool,
            Self::Not => !ty.is_float(),
            _ => ty.is_float(),
        }
    }

    /// Whether some operand of type `ty` makes it overflow. Zero never does.
    pub fn can_fail(self, ty: ScalarType) -> bool {
        match self {
            Self::Neg => ty.is_int(),
            Self::Abs => matches!(ty, ScalarType::I32 | ScalarType::I64),
            _ => false,
        }
    }
}

/// An operation on two operands of one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each variant is the Rust operation of its name")]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    WrappingAdd,
    WrappingSub,
    WrappingMul,
    /// NaN if either operand is.
    Min,
    /// NaN if either operand is.
    Max,
    Pow,
    And,
    Or,
    Xor,
    /// Fails if the amount is negative or not below the number of bits, as does `Shr`.
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
}

impl BinaryOp {
    /// Whether it is defined on `ty`.
    pub fn takes(self, ty: ScalarType) -> bool {
        match self {
            Self::Add | Self::Sub | Self::Mul | Self::Div | Self::Rem => ty != ScalarType::Bool,
            Self::WrappingAdd | Self::WrappingSub | Self::WrappingMul | Self::Shl | Self::Shr => ty.is_int(),
            Self::Pow => ty.is_float(),
            Self::And | Self::Or | Self::Xor => !ty.is_float(),
            Self::Min | Self::Max | Self::Eq | Self::Ne | Self::Lt | Self::Le => true,
        }
    }

    /// The type of its result on operands of type `ty`.
    pub fn result(self, ty: ScalarType) -> ScalarType {
        if matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le) { ScalarType::Bool } else { ty }
    }

    /// Whether some operands of type `ty` make it fail.
    pub fn can_fail(self, ty: ScalarType) -> bool {
        ty.is_int() && matches!(self, Self::Add | Self::Sub | Self::Mul | Self::Div | Self::Rem | Self::Shl | Self::Shr)
    }
}

/// A built-in way to combine the scalars of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduction {
    /// The sum.
    Sum,
    /// The product.
    Product,
    /// The least, or NaN if there is one. On `bool`, whether all are true.
    Min,
    /// The greatest, or NaN if there is one. On `bool`, whether any is true.
    Max,
    /// The position of the first NaN, or else of the first least element; 0 for an empty row.
    ArgMin,
    /// The position of the first NaN, or else of the first greatest element; 0 for an empty row.
    ArgMax,
}

impl Reduction {
    /// Whether it is defined on `ty`.
    pub fn takes(self, ty: ScalarType) -> bool {
        ty != ScalarType::Bool || !matches!(self, Self::Sum | Self::Product)
    }

    /// Whether its result is a position in the row.
    pub fn finds_position(self) -> bool {
        matches!(self, Self::ArgMin | Self::ArgMax)
    }

    /// The type of its result on elements of type `ty`.
    pub fn result(self, ty: ScalarType) -> ScalarType {
        if self.finds_position() { ScalarType::U64 } else { ty }
    }

    /// Its result on an empty row of `ty`.
    pub fn identity(self, ty: ScalarType) -> ScalarValue {
        let identity = match self {
            Self::Sum | Self::ArgMin | Self::ArgMax => 0.0,
            Self::Product => 1.0,
            Self::Min => f64::INFINITY,
            Self::Max => f64::NEG_INFINITY,
        };
        ScalarValue::from_float(self.result(ty), identity)
    }
}
