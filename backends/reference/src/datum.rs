//! Values as the interpreter holds them: an array is a list of its elements, and any part may be poison.

use crate::memory::Lease;
use flatwork_segmented::{Column, ScalarValue, Type, Value};
use std::{cell::OnceCell, rc::Rc};

/// A value that is cheap to clone.
#[derive(Clone)]
pub(crate) enum Datum<'a> {
    Scalar(ScalarValue),
    /// Behind a thin pointer, which keeps a datum at 16 bytes.
    Tuple(Rc<Vec<Datum<'a>>>),
    Array(Rc<Array<'a>>),
    /// A value of any type that failed, or was computed from one that did.
    Poison,
}

pub(crate) enum Array<'a> {
    /// Part of an input, read in place.
    Given(Column<'a>),
    Computed {
        elements: Vec<Datum<'a>>,
        weight: OnceCell<u64>,
        _lease: Lease,
    },
}

impl<'a> Datum<'a> {
    pub fn tuple(fields: impl Iterator<Item = Self>) -> Self {
        Self::Tuple(Rc::new(fields.collect()))
    }

    /// The scalar, or `None` for poison.
    pub fn scalar(&self) -> Option<ScalarValue> {
        if let Self::Scalar(x) = self { Some(*x) } else { None }
    }

    /// The length or position, or `None` for poison.
    pub fn size(&self) -> Option<usize> {
        self.scalar().map(ScalarValue::get)
    }

    /// The condition, or `None` for poison.
    pub fn truth(&self) -> Option<bool> {
        self.scalar().map(ScalarValue::get)
    }

    /// The array, or `None` for poison.
    pub fn array(&self) -> Option<Rc<Array<'a>>> {
        if let Self::Array(array) = self { Some(array.clone()) } else { None }
    }

    pub fn field(&self, index: usize) -> Self {
        if let Self::Tuple(fields) = self { fields[index].clone() } else { Self::Poison }
    }

    /// The number of elements in its arrays, at every depth.
    pub fn weight(&self) -> u64 {
        let total = |parts: &[Self]| parts.iter().map(Self::weight).fold(0, u64::saturating_add);
        match self {
            Self::Scalar(_) | Self::Poison => 0,
            Self::Tuple(fields) => total(fields),
            Self::Array(array) => (array.len() as u64).saturating_add(match &**array {
                Array::Given(column) => inner_weight(column),
                Array::Computed { elements, weight, .. } => *weight.get_or_init(|| total(elements)),
            }),
        }
    }

    /// About how many bytes a datum of type `ty` takes, without the elements of its arrays.
    pub fn footprint(ty: &Type) -> usize {
        const HEAP_BLOCK: usize = 96;
        size_of::<Self>()
            + match ty {
                Type::Scalar(_) => 0,
                Type::Tuple(fields) => HEAP_BLOCK + fields.iter().map(Self::footprint).sum::<usize>(),
                Type::Array(_) => HEAP_BLOCK,
            }
    }
}

fn inner_weight(column: &Column) -> u64 {
    match column {
        Column::Scalars(_) => 0,
        Column::Tuples(_, fields) => fields.iter().map(inner_weight).fold(0, u64::saturating_add),
        Column::Rows(rows) => inner_weight(&rows.1).saturating_add(rows.1.len() as u64),
    }
}

impl<'a> From<Value<'a>> for Datum<'a> {
    fn from(value: Value<'a>) -> Self {
        match value {
            Value::Scalar(x) => Self::Scalar(x),
            Value::Tuple(fields) => Self::tuple(fields.into_iter().map(Self::from)),
            Value::Array(column) => Array::Given(column).into(),
        }
    }
}

impl<'a> From<Array<'a>> for Datum<'a> {
    fn from(array: Array<'a>) -> Self {
        Self::Array(Rc::new(array))
    }
}

impl From<Option<ScalarValue>> for Datum<'_> {
    fn from(x: Option<ScalarValue>) -> Self {
        x.map_or(Self::Poison, Self::Scalar)
    }
}

impl<'a> Array<'a> {
    pub fn len(&self) -> usize {
        match self {
            Self::Given(column) => column.len(),
            Self::Computed { elements, .. } => elements.len(),
        }
    }

    pub fn get(&self, position: usize) -> Datum<'a> {
        match self {
            Self::Given(column) => column.get(position).into(),
            Self::Computed { elements, .. } => elements[position].clone(),
        }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Datum<'a>> + Clone {
        (0..self.len()).map(|position| self.get(position))
    }
}
