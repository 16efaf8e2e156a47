//! A sparse matrix as rows of (column, value) pairs.

use super::number;
use super::rows::{Rows, zeros};
use crate::{Error, ErrorKind, Num, PArray, Result};
use flatwork_segmented::Stored;
use std::iter;

/// A sparse matrix. As a reader gives it, rows are sorted by column, duplicates are added and symmetry is expanded.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix<T: Num> {
    /// The (column, value) pairs of each row. Columns count from 0.
    pub rows: PArray<Vec<(u32, T)>>,
    /// The number of columns, which the rows alone do not tell.
    pub columns: usize,
}

impl<T: Num> Matrix<T> {
    pub(super) fn new(rows: Rows<T>, columns: usize) -> Result<Self> {
        let entries = PArray::from(rows.columns).zip(&PArray::from(rows.values))?;
        Ok(Self { rows: PArray::from_lengths(rows.lengths, entries)?, columns })
    }

    /// The same rows with `columns` columns, less the entries past them. This fits a test set to its training set.
    ///
    /// ```
    /// # use flatwork::io::Matrix;
    /// let test = Matrix { rows: vec![vec![(0, 1.5), (4, 2.0)], vec![(3, 1.0)]].into(), columns: 5 };
    /// assert_eq!(test.with_columns(3).rows.to_vec(), [vec![(0, 1.5)], vec![]]);
    /// ```
    pub fn with_columns(self, columns: usize) -> Self {
        let (indices, values) = self.rows.concat().unzip();
        let fits = |column: u32| (column as usize) < columns;
        if indices.as_slice().iter().all(|&column| fits(column)) {
            return Self { rows: self.rows, columns };
        }
        let (mut entries, mut kept) = (iter::zip(indices.as_slice(), values.as_slice()), Rows::default());
        for length in row_lengths(&self.rows) {
            let start = kept.columns.len();
            for (&column, &value) in entries.by_ref().take(length).filter(|entry| fits(*entry.0)) {
                kept.columns.push(column);
                kept.values.push(value);
            }
            kept.lengths.push(kept.columns.len() - start);
        }
        Self::new(kept, columns).expect("the lengths were counted from the entries")
    }

    /// Rows of `columns` values each, with zeros where there is no entry. Duplicate entries add.
    ///
    /// # Errors
    /// `Limit` if the result is too large for memory, `OutOfBounds` for an entry past `columns`, and `Arithmetic` if a
    /// sum of duplicates overflows.
    ///
    /// ```
    /// # use flatwork::io::Matrix;
    /// let matrix = Matrix { rows: vec![vec![(1, 7)], vec![]].into(), columns: 2 };
    /// assert_eq!(matrix.to_dense()?.to_vec(), [[0, 7], [0, 0]]);
    /// # Ok::<(), flatwork::Error>(())
    /// ```
    pub fn to_dense(&self) -> Result<PArray<Vec<T>>> {
        let (rows, width) = (self.rows.len(), self.columns);
        let too_large =
            || Error::new(ErrorKind::Limit, format!("not enough memory for a dense {rows} × {width} matrix"));
        let mut dense = rows.checked_mul(width).and_then(|len| zeros::<T>(len).ok()).ok_or_else(too_large)?;
        let (indices, values) = self.rows.concat().unzip();
        let mut entries = iter::zip(indices.as_slice(), values.as_slice());
        for (row, length) in row_lengths(&self.rows).enumerate() {
            for (&column, &value) in entries.by_ref().take(length) {
                let fail = |kind, cause| Error::new(kind, format!("column {column} {cause}")).inside(row);
                let cell = dense[row * width..][..width]
                    .get_mut(column as usize)
                    .ok_or_else(|| fail(ErrorKind::OutOfBounds, format!("is out of bounds for {width} columns")))?;
                *cell = number::add(*cell, value)
                    .ok_or_else(|| fail(ErrorKind::Arithmetic, format!("adds up to more than {} holds", T::TYPE)))?;
            }
        }
        match width {
            0 => PArray::from_lengths(vec![0u32; rows], dense),
            _ => PArray::regular(dense, width),
        }
    }
}

pub(super) fn row_lengths<T: Stored>(rows: &PArray<Vec<T>>) -> impl Iterator<Item = usize> + use<T> {
    let offsets = rows.offsets::<usize>().expect("an offset fits usize").into_vec();
    (0..rows.len()).map(move |row| offsets[row + 1] - offsets[row])
}
