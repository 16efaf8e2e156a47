//! Cutting a [`PArray`] into rows, and joining them again.

use super::{Integer, PArray, PView, Stored, position, reorder::permute, room_for, zeros};
use crate::{Column, Error, ErrorKind, Result, Segments};

impl<T: Stored> PArray<T> {
    /// Cuts into rows as long as those of `like`, sharing its descriptor. It is an error if the totals differ.
    ///
    /// ```
    /// # use flatwork_segmented::PArray;
    /// let like = PArray::from([vec![true], vec![false, false]]);
    /// assert_eq!(PArray::from([1, 2, 3]).unconcat(&like)?.to_vec(), [vec![1], vec![2, 3]]);
    /// # Ok::<(), flatwork_segmented::Error>(())
    /// ```
    pub fn unconcat<U: Stored>(&self, like: &PArray<Vec<U>>) -> Result<PArray<Vec<T>>> {
        PView::cut(like.parts().0.clone(), self.0.clone()).map(PArray)
    }
}

impl<T: Stored> PArray<Vec<T>> {
    /// Compressed rows: row `i` is `values[offsets[i]..offsets[i + 1]]`. The first offset need not be zero.
    ///
    /// It is an error if there are no offsets, or if they are negative, fall, or pass the end of `values`.
    ///
    /// ```
    /// # use flatwork_segmented::PArray;
    /// let rows = PArray::from_offsets([1, 2, 4], [99, 1, 2, 3])?;
    /// assert_eq!(rows.to_vec(), [vec![1], vec![2, 3]]);
    /// # Ok::<(), flatwork_segmented::Error>(())
    /// ```
    pub fn from_offsets<I: Integer>(offsets: impl Into<PArray<I>>, values: impl Into<PArray<T>>) -> Result<Self> {
        PView::cut_at(offsets.into().into_buffer(), values.into().0).map(Self)
    }

    /// Rows of the given lengths. It is an error if one is negative, or if they do not add up to the number of values.
    ///
    /// ```
    /// # use flatwork_segmented::PArray;
    /// assert_eq!(PArray::from_lengths([2, 0], [5, 6])?.to_vec(), [vec![5, 6], vec![]]);
    /// # Ok::<(), flatwork_segmented::Error>(())
    /// ```
    pub fn from_lengths<I: Integer>(lengths: impl Into<PArray<I>>, values: impl Into<PArray<T>>) -> Result<Self> {
        let lengths = lengths.into();
        let lengths = lengths.as_slice();
        if let Some(row) = lengths.iter().position(|&length| length < I::default()) {
            return Err(Error::new(
                ErrorKind::Shape,
                format!("the length of row {row}, {}, is negative", lengths[row]),
            ));
        }
        let segments = Segments::from_lengths(lengths.iter().map(|&length| length.try_into().unwrap_or(0)))?;
        PView::cut(segments, values.into().0).map(Self)
    }

    /// Row `i` holds the values paired with `i`, in their order: coordinate form to compressed rows.
    ///
    /// It is an error if an index is outside `0..rows`, or if there is no memory for that many rows.
    ///
    /// ```
    /// # use flatwork_segmented::PArray;
    /// let rows = PArray::from_pairs(3, [(2, 0.5), (0, 1.5), (2, 2.5)])?;
    /// assert_eq!(rows.to_vec(), [vec![1.5], vec![], vec![0.5, 2.5]]);
    /// # Ok::<(), flatwork_segmented::Error>(())
    /// ```
    pub fn from_pairs<I: Integer>(rows: usize, pairs: impl IntoIterator<Item = (I, T)>) -> Result<Self> {
        let (pairs, mut lengths) = (pairs.into_iter(), zeros::<usize>(rows)?);
        let (mut owners, mut values) = Default::default();
        usize::reserve(&mut owners, pairs.size_hint().0);
        T::reserve(&mut values, pairs.size_hint().0);
        for (index, value) in pairs {
            let refuse = || Error::new(ErrorKind::OutOfBounds, format!("row {index} is out of bounds for {rows} rows"));
            owners.push(position(index, rows).ok_or_else(refuse)?);
            T::write(&value, &mut values);
        }
        owners.iter().for_each(|&row| lengths[row] += 1);
        let (segments, mut values) = (Segments::from_lengths(lengths.iter().copied())?, T::finish(values));
        if !owners.is_sorted() {
            values = permute(&values, &sorted_positions(owners, lengths))?;
        }
        Ok(Self::from_column(Column::rows(segments, values)))
    }

    /// Rows of `width` values each. It is an error if `width` is zero or does not divide the number of values.
    ///
    /// ```
    /// # use flatwork_segmented::PArray;
    /// assert_eq!(PArray::regular([1, 2, 3, 4], 2)?.to_vec(), [[1, 2], [3, 4]]);
    /// # Ok::<(), flatwork_segmented::Error>(())
    /// ```
    pub fn regular(values: impl Into<PArray<T>>, width: usize) -> Result<Self> {
        PView::regular(values.into().0, width).map(Self)
    }

    /// The elements of all rows, in O(1).
    ///
    /// ```
    /// # use flatwork_segmented::PArray;
    /// assert_eq!(PArray::from([vec![1], vec![2, 3]]).concat().as_slice(), [1, 2, 3]);
    /// ```
    pub fn concat(&self) -> PArray<T> {
        PArray::from_column(self.parts().1.clone())
    }

    /// The offsets of the rows, from zero; with [`concat`](Self::concat), the way back to compressed rows.
    ///
    /// It is an error if `I` cannot hold the number of elements.
    ///
    /// ```
    /// # use flatwork_segmented::PArray;
    /// assert_eq!(PArray::from([vec![1], vec![2, 3]]).offsets::<u32>()?.as_slice(), [0, 1, 3]);
    /// # Ok::<(), flatwork_segmented::Error>(())
    /// ```
    pub fn offsets<I: Integer>(&self) -> Result<PArray<I>> {
        let segments = &self.parts().0;
        if let Some(buffer) = segments.buffer().filter(|buffer| buffer.ty() == I::TYPE && buffer.get(0).bits() == 0) {
            return Ok(PArray::from_column(Column::Scalars(buffer.clone())));
        }
        let (offsets, total) = (segments.offsets(), segments.total());
        let refuse = |_| Error::new(ErrorKind::Arithmetic, format!("the offset {total} does not fit {}", I::TYPE));
        let mut starts = room_for(self.len().saturating_add(1))?;
        for row in 0..=self.len() {
            starts.push(I::try_from(offsets.start(row)).map_err(refuse)?);
        }
        Ok(starts.into())
    }

    fn parts(&self) -> &(Segments<'static>, Column<'static>) {
        let Column::Rows(parts) = self.column() else { panic!("the column does not hold rows") };
        parts
    }
}

/// Where a stable sort puts each key, given how often each occurs.
fn sorted_positions(mut keys: Vec<usize>, counts: Vec<usize>) -> Vec<usize> {
    let (mut next, mut total) = (counts, 0);
    for slot in &mut next {
        total += std::mem::replace(slot, total);
    }
    for key in &mut keys {
        let slot = &mut next[*key];
        (*key, *slot) = (*slot, *slot + 1);
    }
    keys
}
