//! Arrays that own their buffers.

use super::{Integer, Output, PView, Stored, position, reorder::gather};
use crate::{Buffer, Column, Error, ErrorKind, Primitive, Result};
use std::{fmt, ops::RangeBounds};

/// An immutable array that is cheap to clone.
///
/// The element type picks the representation: scalars are one flat buffer, tuples are one array per field, and rows
/// are one flat array with a descriptor. No array holds a pointer per element.
///
/// ```
/// # use flatwork_segmented::PArray;
/// let rows = PArray::from(vec![vec![(0, 1.5), (2, 2.5)], vec![], vec![(1, 3.5)]]);
/// let (columns, values) = rows.concat().unzip();
/// assert_eq!(columns.as_slice(), [0, 2, 1]);
/// assert_eq!(values.unconcat(&rows)?.to_vec(), [vec![1.5, 2.5], vec![], vec![3.5]]);
/// # Ok::<(), flatwork_segmented::Error>(())
/// ```
pub struct PArray<T>(pub(super) PView<'static, T>);

impl<T> PArray<T> {
    /// The caller vouches for the type: reading a column of another type panics.
    #[doc(hidden)]
    pub fn from_column(column: Column<'static>) -> Self {
        Self(PView::from_column(column))
    }

    /// The same array without its static type.
    pub fn column(&self) -> &Column<'static> {
        &self.0.column
    }

    /// As [`PArray::column`], but leaves no other owner of the buffers behind.
    pub fn into_column(self) -> Column<'static> {
        self.0.column
    }
}

impl<T: Stored> PArray<T> {
    /// The array of `f(0), f(1), .., f(len - 1)`.
    ///
    /// ```
    /// # use flatwork_segmented::PArray;
    /// assert_eq!(PArray::from_fn(3, |i| vec![7; i]).to_vec(), [vec![], vec![7], vec![7, 7]]);
    /// ```
    pub fn from_fn(len: usize, f: impl FnMut(usize) -> T) -> Self {
        (0..len).map(f).collect()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The element at `i`, if there is one. A row comes back as a `PArray` that shares this one's buffers.
    ///
    /// ```
    /// # use flatwork_segmented::PArray;
    /// let rows = PArray::from([vec![1], vec![2, 3]]);
    /// assert_eq!(rows.get(1).unwrap().as_slice(), [2, 3]);
    /// assert_eq!(rows.get(2), None);
    /// ```
    pub fn get(&self, i: usize) -> Option<T::Host> {
        (i < self.len()).then(|| Output::from_value(self.column().get(i)))
    }

    /// Brings an array that a GPU has computed to the host, once; the GPU keeps it too. Any other array is left as it is.
    ///
    /// Reading the elements does the same, but has to panic if the download fails. After `fetch`, no read can.
    ///
    /// ```
    /// # use flatwork_segmented::PArray;
    /// assert_eq!(PArray::from([1, 2]).fetch()?.as_slice(), [1, 2]);
    /// # Ok::<(), flatwork_segmented::Error>(())
    /// ```
    pub fn fetch(&self) -> Result<&Self> {
        self.column().fetch().map(|()| self)
    }

    /// Copies of its elements, one at a time.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = T> + DoubleEndedIterator {
        self.0.iter()
    }

    /// A copy of its elements.
    pub fn to_vec(&self) -> Vec<T> {
        self.0.to_vec()
    }

    /// Some of its elements, in O(1).
    ///
    /// ```
    /// # use flatwork_segmented::PArray;
    /// assert_eq!(PArray::from([1, 2, 3]).slice(1..).as_slice(), [2, 3]);
    /// ```
    ///
    /// # Panics
    /// Out of bounds, as a slice does.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Self {
        Self(self.0.slice(range))
    }

    /// Slices of `len` elements; the last may be short.
    ///
    /// ```
    /// # use flatwork_segmented::PArray;
    /// let batches: Vec<_> = PArray::from([1, 2, 3]).batches(2).map(|batch| batch.to_vec()).collect();
    /// assert_eq!(batches, [vec![1, 2], vec![3]]);
    /// ```
    ///
    /// # Panics
    /// If `len` is zero, as [`slice::chunks`] does.
    pub fn batches(&self, len: usize) -> impl Iterator<Item = Self> + Clone + use<T> {
        assert!(len > 0, "a batch must hold at least one element");
        let all = self.clone();
        (0..all.len()).step_by(len).map(move |start| all.slice(start..start.saturating_add(len).min(all.len())))
    }

    /// A copy of the elements at `indices`. It is an error if one is out of bounds.
    ///
    /// ```
    /// # use flatwork_segmented::PArray;
    /// assert_eq!(PArray::from([10, 20, 30]).gather(&[2, 0, 2])?.as_slice(), [30, 10, 30]);
    /// # Ok::<(), flatwork_segmented::Error>(())
    /// ```
    pub fn gather<I: Integer>(&self, indices: &[I]) -> Result<Self> {
        let len = self.len();
        let refuse = |i| Error::new(ErrorKind::OutOfBounds, format!("index {i} is out of bounds for length {len}"));
        let positions = indices.iter().map(|&i| position(i, len).ok_or_else(|| refuse(i)));
        gather(self.column(), &positions.collect::<Result<Vec<_>>>()?).map(Self::from_column)
    }

    /// Pairs up two arrays in O(1). It is an error if their lengths differ.
    ///
    /// ```
    /// # use flatwork_segmented::PArray;
    /// let pairs = PArray::from([1, 2]).zip(&PArray::from([true, false]))?;
    /// assert_eq!(pairs.to_vec(), [(1, true), (2, false)]);
    /// # Ok::<(), flatwork_segmented::Error>(())
    /// ```
    pub fn zip<U: Stored>(&self, other: &PArray<U>) -> Result<PArray<(T, U)>> {
        self.0.clone().zip(other).map(PArray)
    }
}

impl<T: Primitive> PArray<T> {
    /// Its scalars, with no copy.
    pub fn as_slice(&self) -> &[T] {
        T::reader(self.column())
    }

    /// Its scalars, with no copy when nothing else shares the buffer.
    pub fn into_vec(self) -> Vec<T> {
        self.into_buffer().into_vec()
    }

    pub(super) fn into_buffer(self) -> Buffer<'static> {
        let Column::Scalars(buffer) = self.into_column() else { panic!("the column does not hold scalars") };
        buffer
    }
}

macro_rules! unzip {
    ($($T:ident $i:tt),*) => {
        impl<$($T: Stored),*> PArray<($($T,)*)> {
            /// One array per field, in O(1).
            pub fn unzip(&self) -> ($(PArray<$T>,)*) {
                let Column::Tuples(_, fields) = self.column() else { panic!("the column does not hold tuples") };
                ($(PArray::from_column(fields[$i].clone()),)*)
            }
        }
    };
}
crate::for_each_tuple!(unzip);

/// A `Vec` of scalars is taken with no copy.
impl<T: Stored> From<Vec<T>> for PArray<T> {
    fn from(values: Vec<T>) -> Self {
        Self::from_column(T::into_column(values))
    }
}

impl<T: Stored, const N: usize> From<[T; N]> for PArray<T> {
    fn from(values: [T; N]) -> Self {
        Vec::from(values).into()
    }
}

impl<T: Stored> FromIterator<T> for PArray<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let (items, mut writer) = (items.into_iter(), T::Writer::default());
        T::reserve(&mut writer, items.size_hint().0);
        items.for_each(|item| T::write(&item, &mut writer));
        Self::from_column(T::finish(writer))
    }
}

impl<T: Stored> Default for PArray<T> {
    fn default() -> Self {
        Self::from_column(Column::empty(&T::ty()))
    }
}

impl<T> Clone for PArray<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Stored + PartialEq> PartialEq for PArray<T> {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().eq(other.iter())
    }
}

impl<T: Stored + fmt::Debug> fmt::Debug for PArray<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}
