//! The built-in ways to combine scalars.

use flatwork_lifting::nested::evaluate;
use flatwork_segmented::{Reduction, ScalarType, ScalarValue};
use std::cmp::Ordering;

/// A sum, product or extreme so far, wider than its elements.
#[derive(Clone, Copy)]
pub(crate) enum Total {
    /// Exact, but for a product that has saturated far outside every type: only a zero brings that back.
    Int(i128),
    Float(f64),
    Poison,
}

impl Total {
    pub fn identity(op: Reduction, ty: ScalarType) -> Self {
        let identity = op.identity(ty);
        if ty.is_float() { Self::Float(identity.as_float()) } else { Self::Int(identity.as_int()) }
    }

    /// The total with one more element; `None` is poison.
    pub fn with(self, op: Reduction, x: Option<ScalarValue>) -> Self {
        match (self, op, x) {
            (Self::Poison, ..) | (.., None) => Self::Poison,
            (Self::Int(n), Reduction::Product, Some(x)) => Self::Int(n.saturating_mul(x.as_int())),
            (Self::Float(y), Reduction::Product, Some(x)) => Self::Float(y * x.as_float()),
            (Self::Int(n), Reduction::Min, Some(x)) => Self::Int(n.min(x.as_int())),
            (Self::Int(n), Reduction::Max, Some(x)) => Self::Int(n.max(x.as_int())),
            (Self::Float(y), Reduction::Min | Reduction::Max, Some(x)) => {
                let both = [y, x.as_float()].into_iter().map(|number| Some(number.into()));
                extreme(op, ScalarType::F64, both).map_or(Self::Poison, |best| Self::Float(best.as_float()))
            }
            (Self::Int(n), _, Some(x)) => Self::Int(n + x.as_int()),
            (Self::Float(y), _, Some(x)) => Self::Float(y + x.as_float()),
        }
    }
}

/// The `Min`, `Max`, `ArgMin` or `ArgMax` of a row; `None` is poison.
pub(crate) fn extreme(
    op: Reduction,
    ty: ScalarType,
    row: impl Iterator<Item = Option<ScalarValue>>,
) -> Option<ScalarValue> {
    let side = if matches!(op, Reduction::Min | Reduction::ArgMin) { Ordering::Less } else { Ordering::Greater };
    let mut best = None;
    for (position, x) in row.enumerate() {
        let x = x?;
        if best.is_none_or(|(_, best)| evaluate::beats(x, best, side)) {
            best = Some((position, x));
        }
    }
    Some(best.map_or(op.identity(ty), |(position, x)| if op.finds_position() { position.into() } else { x }))
}
