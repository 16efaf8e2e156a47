//! Element types at run time.

use crate::ScalarType;
use std::{fmt, sync::Arc};

/// The type of an element. Unit is the empty tuple, and `Option<T>` is `(bool, T)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// A number or a `bool`.
    Scalar(ScalarType),
    /// Fields, side by side.
    Tuple(Arc<[Type]>),
    /// Any number of elements.
    Array(Arc<Type>),
}

impl Type {
    /// The type of conditions.
    pub const BOOL: Self = Self::Scalar(ScalarType::Bool);
    /// The type of lengths and positions.
    pub const SIZE: Self = Self::Scalar(ScalarType::U64);

    /// The tuple of `fields`.
    pub fn tuple(fields: impl IntoIterator<Item = Type>) -> Self {
        Self::Tuple(fields.into_iter().collect())
    }

    /// An array of this type.
    pub fn array(self) -> Self {
        Self::Array(Arc::new(self))
    }

    /// The scalar type, if it is one.
    pub fn scalar(&self) -> Option<ScalarType> {
        if let Self::Scalar(ty) = self { Some(*ty) } else { None }
    }

    /// The fields, if it is a tuple.
    pub fn fields(&self) -> Option<&[Type]> {
        if let Self::Tuple(fields) = self { Some(fields) } else { None }
    }

    /// The element type, if it is an array.
    pub fn element(&self) -> Option<&Type> {
        if let Self::Array(element) = self { Some(element) } else { None }
    }

    /// Whether there is an array anywhere in it.
    pub fn holds_array(&self) -> bool {
        match self {
            Self::Scalar(_) => false,
            Self::Tuple(fields) => fields.iter().any(Self::holds_array),
            Self::Array(_) => true,
        }
    }
}

impl From<ScalarType> for Type {
    fn from(ty: ScalarType) -> Self {
        Self::Scalar(ty)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Scalar(ty) => write!(f, "{ty}"),
            Self::Tuple(fields) => write!(f, "({})", fields.iter().map(Self::to_string).collect::<Vec<_>>().join(", ")),
            Self::Array(element) => write!(f, "[{element}]"),
        }
    }
}
