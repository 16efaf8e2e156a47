//! Arrays and values without their static type.

use crate::buffer::or_panic;
use crate::{Buffer, Result, ScalarValue, Segments, Type};
use std::{ops::Range, sync::Arc};

/// An array of any element type, as a tree of flat buffers and descriptors. It is cheap to clone.
#[derive(Clone, Debug)]
pub enum Column<'a> {
    /// An array of scalars.
    Scalars(Buffer<'a>),
    /// An array of tuples: its length, and one column of that length per field.
    Tuples(usize, Arc<[Column<'a>]>),
    /// An array of arrays: the descriptor, and exactly the elements that it covers.
    Rows(Arc<(Segments<'a>, Column<'a>)>),
}

/// An argument or a result of a program.
#[derive(Clone, Debug)]
pub enum Value<'a> {
    /// One scalar.
    Scalar(ScalarValue),
    /// A tuple.
    Tuple(Vec<Value<'a>>),
    /// An array.
    Array(Column<'a>),
}

impl<'a> Column<'a> {
    /// No elements of type `element`.
    pub fn empty(element: &Type) -> Self {
        match element {
            Type::Scalar(ty) => Self::Scalars(Buffer::empty(*ty)),
            Type::Tuple(fields) => Self::Tuples(0, fields.iter().map(Self::empty).collect()),
            Type::Array(inner) => Self::rows(Segments::regular(0, 0).expect("zero fits"), Self::empty(inner)),
        }
    }

    /// `elements` cut into rows.
    ///
    /// # Panics
    /// If the descriptor covers another number of elements.
    pub fn rows(segments: Segments<'a>, elements: Self) -> Self {
        assert_eq!(segments.total(), elements.len());
        Self::Rows(Arc::new((segments, elements)))
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        match self {
            Self::Scalars(buffer) => buffer.len(),
            Self::Tuples(len, _) => *len,
            Self::Rows(rows) => rows.0.rows(),
        }
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Some of its elements, sharing its buffers.
    ///
    /// # Panics
    /// Out of bounds.
    pub fn slice(&self, range: Range<usize>) -> Self {
        or_panic(self.try_slice(range))
    }

    /// [`slice`](Self::slice), with an error if a device cannot be read. It reads at most two offsets of each descriptor.
    pub fn try_slice(&self, range: Range<usize>) -> Result<Self> {
        assert!(
            range.start <= range.end && range.end <= self.len(),
            "{range:?} is out of bounds for length {}",
            self.len()
        );
        Ok(match self {
            Self::Scalars(buffer) => Self::Scalars(buffer.slice(range)),
            Self::Tuples(_, fields) => Self::Tuples(
                range.len(),
                fields.iter().map(|field| field.try_slice(range.clone())).collect::<Result<_>>()?,
            ),
            Self::Rows(rows) => {
                let (segments, elements) = rows.0.cut(range)?;
                Self::rows(segments, rows.1.try_slice(elements)?)
            }
        })
    }

    /// The element at `index`. An array among it shares this column's buffers.
    ///
    /// # Panics
    /// Out of bounds.
    pub fn get(&self, index: usize) -> Value<'a> {
        assert!(index < self.len(), "index {index} is out of bounds for length {}", self.len());
        match self {
            Self::Scalars(buffer) => Value::Scalar(buffer.get(index)),
            Self::Tuples(_, fields) => Value::Tuple(fields.iter().map(|field| field.get(index)).collect()),
            Self::Rows(rows) => {
                Value::Array(rows.1.slice(or_panic(rows.0.start(index))..or_panic(rows.0.start(index + 1))))
            }
        }
    }

    /// Brings all its buffers [to the host](Buffer::fetch).
    pub fn fetch(&self) -> Result<()> {
        match self {
            Self::Scalars(buffer) => buffer.fetch(),
            Self::Tuples(_, fields) => fields.iter().try_for_each(Self::fetch),
            Self::Rows(rows) => rows.0.buffer().map_or(Ok(()), Buffer::fetch).and_then(|()| rows.1.fetch()),
        }
    }

    /// A column that borrows nothing: what is owned is shared, and what is borrowed is copied.
    pub fn to_owned(&self) -> Result<Column<'static>> {
        self.to_owned_with(&mut |borrowed| borrowed.clone().into_owned())
    }

    /// [`to_owned`](Self::to_owned), where `copy` makes the copies.
    pub fn to_owned_with(&self, copy: &mut dyn FnMut(&Buffer) -> Result<Buffer<'static>>) -> Result<Column<'static>> {
        let mut own = |buffer: &Buffer| if buffer.is_owned() { buffer.clone().into_owned() } else { copy(buffer) };
        Ok(match self {
            Self::Scalars(buffer) => Column::Scalars(own(buffer)?),
            Self::Tuples(len, fields) => {
                Column::Tuples(*len, fields.iter().map(|field| field.to_owned_with(copy)).collect::<Result<_>>()?)
            }
            Self::Rows(rows) => Column::rows(rows.0.moved(own)?, rows.1.to_owned_with(copy)?),
        })
    }
}
