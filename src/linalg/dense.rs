//! Vectors and matrices that store every number.

use super::{Matrix, Vector, matrix::right_factor, require_equal};
use crate::{Result, prelude::*, recording::stage};

/// A matrix that stores every number.
#[derive(Clone, Debug, PartialEq, Element)]
pub struct Dense<F: Float> {
    /// Rows of `columns` numbers each. They are fastest if they are [regular](PArray::regular).
    pub rows: PArray<Vec<F>>,
    /// The number of columns, which no rows would not tell.
    pub columns: usize,
}

impl<F: Float> Dense<F> {
    /// The matrix of `values`, row after row. It is an error if `columns` is zero or does not divide their number.
    ///
    #[doc = linalg_example!("assert_eq!(Dense::new([1.0, 2.0, 3.0, 4.0], 2)?.rows.to_vec(), [[1.0, 2.0], [3.0, 4.0]]);")]
    pub fn new(values: impl Into<PArray<F>>, columns: usize) -> Result<Self> {
        Ok(Self { rows: PArray::regular(values, columns)?, columns })
    }
}

impl<F: Float> Vector<F> for Arr<F> {
    fn entries(self) -> Arr<(u32, F)> {
        self.indices().zip(self)
    }

    fn values(self) -> Self {
        self
    }

    fn map_entries(self, f: impl Fn(Exp<u32>, Exp<F>) -> Exp<F>) -> Self {
        self.entries().map(|(j, a)| f(j, a))
    }

    fn merged(self) -> Self {
        self
    }

    fn of_len(self, len: Exp<usize>) -> Self {
        require_equal([self.len(), len], "the vector has {} numbers, and needs {}", self)
    }

    fn truncated(self, len: Exp<usize>) -> Self {
        self.take(len)
    }

    fn to_dense(self, len: Exp<usize>) -> Self {
        self.of_len(len)
    }

    fn dot(self, other: impl Vector<F>) -> Exp<F> {
        other.dot_dense(self)
    }

    fn dot_dense(self, other: Self) -> Exp<F> {
        other.dot(self)
    }

    fn dot_sparse(self, other: Arr<(u32, F)>) -> Exp<F> {
        other.dot_dense(self)
    }

    fn plus(self, other: Self) -> Self {
        self + other
    }

    fn scale(self, factor: Exp<F>) -> Self {
        factor * self
    }
}

impl<F: Float> Matrix<F> for DenseExp<F> {
    type Row = Arr<F>;
    const IS_SPARSE: bool = false;

    fn from_rows(rows: Arr<Vec<F>>, columns: Exp<usize>) -> Self {
        Self { rows, columns }
    }

    fn rows(self) -> Arr<Vec<F>> {
        self.rows
    }

    fn columns(self) -> Exp<usize> {
        self.columns
    }

    fn transpose_times(self, y: Arr<F>) -> Arr<F> {
        self.transpose().times(y)
    }

    fn times_dense(self, b: Arr<Vec<F>>) -> Arr<Vec<F>> {
        self.rows.matmul(right_factor(self.columns, b))
    }

    fn matmul(self, other: Self) -> Self {
        let columns = Self { rows: right_factor(self.columns, other.rows), ..other }.transpose();
        Self { rows: self.rows.map(|row| columns.rows.map(|column| row.dot(column))), columns: other.columns }
    }

    fn transpose(self) -> Self {
        // `Arr::transpose` gives nothing where there are no rows, and here there are to be `columns` empty ones.
        Self { rows: stage(|s| s.columns_of(s.id(self.rows), s.id(self.columns))), columns: self.height() }
    }
}
