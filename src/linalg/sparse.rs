//! Vectors and matrices that store (index, value) pairs.

use super::{Matrix, Vector, matrix::right_factor, real, require_shape};
use crate::{io, prelude::*};

/// A matrix in compressed rows.
#[derive(Clone, Debug, PartialEq, Element)]
pub struct Sparse<F: Float> {
    /// The (column, value) pairs of each row, in any order. Those of one column add.
    pub rows: PArray<Vec<(u32, F)>>,
    /// The number of columns, which the rows alone do not tell.
    pub columns: usize,
}

impl<F: Float> From<io::Matrix<F>> for Sparse<F> {
    fn from(io::Matrix { rows, columns }: io::Matrix<F>) -> Self {
        Self { rows, columns }
    }
}

impl<F: Float> From<Sparse<F>> for io::Matrix<F> {
    fn from(Sparse { rows, columns }: Sparse<F>) -> Self {
        Self { rows, columns }
    }
}

/// A sparse vector is looked up in a table, and not searched, if that takes at most so many numbers for each pair.
const TABLE_PER_PAIR: usize = 256;

/// One more than the greatest index.
#[track_caller]
fn span<F: Float>(v: Arr<(u32, F)>) -> Exp<usize> {
    v.map(|(j, _)| j.cast::<usize>() + 1).max()
}

/// Whether its indices ascend already, so that [`Vector::merged`] would change nothing.
pub(crate) fn is_merged<F: Float>(v: Arr<(u32, F)>) -> Exp<bool> {
    let indices = v.unzip().0;
    indices.take(v.len().max(1) - 1).zip(indices.skip(1)).all(|(j, next)| j.lt(next))
}

impl<F: Float> Vector<F> for Arr<(u32, F)> {
    fn entries(self) -> Self {
        self
    }

    fn values(self) -> Arr<F> {
        self.unzip().1
    }

    fn map_entries(self, f: impl Fn(Exp<u32>, Exp<F>) -> Exp<F>) -> Self {
        self.map(|(j, a)| (j, f(j, a)))
    }

    fn merged(self) -> Self {
        self.sum_by_key()
    }

    fn of_len(self, len: Exp<usize>) -> Self {
        let span = span(self);
        require_shape(span.le(len), "the sparse vector spans {} numbers, and may have {}", [span, len], self)
    }

    fn truncated(self, len: Exp<usize>) -> Self {
        self.filter(|(j, _)| j.cast::<usize>().lt(len))
    }

    fn to_dense(self, len: Exp<usize>) -> Arr<F> {
        self.scatter_add(len)
    }

    fn dot(self, other: impl Vector<F>) -> Exp<F> {
        other.dot_sparse(self)
    }

    fn dot_dense(self, other: Arr<F>) -> Exp<F> {
        self.map(|(j, a)| a * other.at(j)).sum()
    }

    /// What is made of `self` is made once for all the rows of a matrix.
    fn dot_sparse(self, other: Self) -> Exp<F> {
        let span = span(self);
        let by_table = || {
            // Its last number is a zero, for all the indices past the span.
            let (table, last) = (self.to_dense(span + 1), span.min(u32::MAX as usize).cast::<u32>());
            other.map(|(j, a)| a * table.at(j.min(last))).sum()
        };
        let by_search = || {
            let (indices, values) = self.merged().unzip();
            other.map(|(j, a)| a * indices.binary_search(j).map_or(real::<F>(0.0), |at| values.at(at))).sum()
        };
        cond((span / TABLE_PER_PAIR).le(self.len()), by_table, by_search)
    }

    fn plus(self, other: Self) -> Self {
        self.append(other).merged()
    }
}

impl<F: Float> Matrix<F> for SparseExp<F> {
    type Row = Arr<(u32, F)>;
    const IS_SPARSE: bool = true;

    fn from_rows(rows: Arr<Vec<(u32, F)>>, columns: Exp<usize>) -> Self {
        Self { rows, columns }
    }

    fn rows(self) -> Arr<Vec<(u32, F)>> {
        self.rows
    }

    fn columns(self) -> Exp<usize> {
        self.columns
    }

    fn transpose_times(self, y: Arr<F>) -> Arr<F> {
        self.rows.zip(y.of_len(self.height())).flat_map(|(row, y)| row.scale(y)).to_dense(self.columns)
    }

    fn times_dense(self, b: Arr<Vec<F>>) -> Arr<Vec<F>> {
        let b = right_factor(self.columns, b);
        self.rows.map(|row| row.map(|(j, a)| a * b.at(j)).sum_rows(b.width()))
    }

    fn matmul(self, other: Self) -> Self {
        let b = right_factor(self.columns, other.rows);
        Self { rows: self.rows.map(|row| row.flat_map(|(k, a)| b.at(k).scale(a)).merged()), columns: other.columns }
    }

    fn transpose(self) -> Self {
        let entries = self.rows.indices().zip(self.rows).flat_map(|(i, row)| row.map(|(j, a)| (j, (i, a))));
        Self { rows: entries.group(self.columns), columns: self.height() }
    }
}
