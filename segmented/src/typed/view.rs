//! Arrays over the caller's buffers.

use super::{Integer, PArray, Stored};
use crate::{Buffer, Column, Error, ErrorKind, Primitive, Result, Segments};
use std::ops::{Bound, RangeBounds};
use std::{fmt, marker::PhantomData};

/// An array over the caller's buffers, with no copy. It is validated once, so build it once.
///
/// ```
/// # use flatwork_segmented::PView;
/// let (offsets, columns, values) = ([0, 2, 3], [0u32, 2, 1], [1.0, 2.0, 3.0]);
/// let matrix = PView::from_offsets(&offsets, PView::from(&columns).zip(&values)?)?;
/// assert_eq!(matrix.to_vec(), [vec![(0, 1.0), (2, 2.0)], vec![(1, 3.0)]]);
/// # Ok::<(), flatwork_segmented::Error>(())
/// ```
pub struct PView<'a, T> {
    pub(super) column: Column<'a>,
    element: PhantomData<fn() -> T>,
}

impl<'a, T> PView<'a, T> {
    /// The caller vouches for the type: reading a column of another type panics.
    #[doc(hidden)]
    pub fn from_column(column: Column<'a>) -> Self {
        Self { column, element: PhantomData }
    }

    /// The same array without its static type.
    pub fn column(&self) -> &Column<'a> {
        &self.column
    }
}

impl<'a, T: Stored> PView<'a, T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.column.len()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.column.is_empty()
    }

    /// Copies of its elements, one at a time.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = T> + DoubleEndedIterator {
        let reader = T::reader(&self.column);
        (0..self.len()).map(move |index| T::read(&reader, index))
    }

    /// A copy of its elements.
    pub fn to_vec(&self) -> Vec<T> {
        T::read_run(&T::reader(&self.column), 0..self.len())
    }

    /// An array that borrows nothing. It is an error if there is no memory for the copy.
    pub fn to_array(&self) -> Result<PArray<T>> {
        self.column.to_owned().map(PArray::from_column)
    }

    /// Some of its elements, in O(1).
    ///
    /// # Panics
    /// Out of bounds, as a slice does.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Self {
        let after = |index: usize| index.checked_add(1).expect("the range is out of bounds");
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&before) => after(before),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => after(last),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len(),
        };
        Self::from_column(self.column.slice(start..end))
    }

    /// Pairs up two arrays in O(1). It is an error if their lengths differ.
    pub fn zip<U: Stored>(self, other: impl Into<PView<'a, U>>) -> Result<PView<'a, (T, U)>> {
        let other = other.into();
        let (ours, theirs) = (self.len(), other.len());
        if ours != theirs {
            return Err(Error::new(ErrorKind::Shape, format!("the lengths differ: {ours} and {theirs}")));
        }
        Ok(PView::from_column(Column::Tuples(ours, [self.column, other.column].into())))
    }
}

impl<'a, T: Stored> PView<'a, Vec<T>> {
    /// Compressed rows: row `i` is `values[offsets[i]..offsets[i + 1]]`. The first offset need not be zero.
    ///
    /// It is an error if there are no offsets, or if they are negative, fall, or pass the end of `values`.
    pub fn from_offsets<I: Integer>(offsets: &'a [I], values: impl Into<PView<'a, T>>) -> Result<Self> {
        Self::cut_at(offsets.into(), values.into())
    }

    /// Rows of `width` values each. It is an error if `width` is zero or does not divide the number of values.
    pub fn regular(values: impl Into<PView<'a, T>>, width: usize) -> Result<Self> {
        let values = values.into();
        let len = values.len();
        if len.checked_rem(width) != Some(0) {
            return Err(Error::new(ErrorKind::Shape, format!("{len} values cannot be cut into rows of {width}")));
        }
        Self::cut(Segments::regular(len / width, width)?, values)
    }

    pub(super) fn cut_at(offsets: Buffer<'a>, values: PView<'a, T>) -> Result<Self> {
        let (segments, covered) = Segments::from_offsets(offsets, values.len())?;
        Self::cut(segments, values.slice(covered))
    }

    pub(super) fn cut(segments: Segments<'a>, values: PView<'a, T>) -> Result<Self> {
        let (total, len) = (segments.total(), values.len());
        if total != len {
            return Err(Error::new(ErrorKind::Shape, format!("the rows hold {total} elements, but there are {len}")));
        }
        Ok(Self::from_column(Column::rows(segments, values.column)))
    }
}

impl<'a, T: Primitive> From<&'a [T]> for PView<'a, T> {
    fn from(values: &'a [T]) -> Self {
        Self::from_column(Column::Scalars(values.into()))
    }
}

impl<'a, T: Primitive> From<&'a Vec<T>> for PView<'a, T> {
    fn from(values: &'a Vec<T>) -> Self {
        values.as_slice().into()
    }
}

impl<'a, T: Primitive, const N: usize> From<&'a [T; N]> for PView<'a, T> {
    fn from(values: &'a [T; N]) -> Self {
        values.as_slice().into()
    }
}

impl<T> From<&PArray<T>> for PView<'_, T> {
    fn from(array: &PArray<T>) -> Self {
        array.0.clone()
    }
}

impl<T> Clone for PView<'_, T> {
    fn clone(&self) -> Self {
        Self::from_column(self.column.clone())
    }
}

impl<T: Stored + fmt::Debug> fmt::Debug for PView<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
