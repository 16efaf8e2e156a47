//! What dense and sparse matrices have in common.

use super::{DenseExp, SparseExp, Vector, real, require_equal};
use crate::prelude::*;

/// The element type of a matrix's rows: `Vec<F>` or `Vec<(u32, F)>`.
pub type RowOf<F, M> = <<M as Matrix<F>>::Row as IntoStaged>::Element;

/// A staged matrix that knows its shape: a [`DenseExp`] or a [`SparseExp`].
///
/// Operands whose shapes do not fit are a [`Shape`](crate::ErrorKind::Shape) error.
pub trait Matrix<F: Float>: Staged + 'static {
    /// One of its rows.
    type Row: Vector<F>;

    /// Whether its rows leave out their zeros.
    const IS_SPARSE: bool;

    /// The matrix of these rows, which have `columns` columns.
    ///
    #[doc = linalg_example!(
        "let batch = eval(&Dense::new([1.0, 2.0, 3.0, 4.0], 2)?, |a| DenseExp::from_rows(a.rows().skip(1), a.columns()))?;",
        "assert_eq!(batch.rows.to_vec(), [[3.0, 4.0]]);"
    )]
    fn from_rows(rows: Arr<RowOf<F, Self>>, columns: Exp<usize>) -> Self;

    /// Its rows.
    fn rows(self) -> Arr<RowOf<F, Self>>;

    /// The number of columns.
    fn columns(self) -> Exp<usize>;

    /// The number of rows.
    #[track_caller]
    fn height(self) -> Exp<usize> {
        self.rows().len()
    }

    /// The outer product `u vᵀ`, where `v` has `columns` numbers.
    ///
    #[doc = linalg_example!(
        "let product = eval((&[1.0, 2.0], &[(1, 3.0)]), |(u, v)| SparseExp::outer(u, v, lit(4)))?;",
        "assert_eq!(product.rows.to_vec(), [[(1, 3.0)], [(1, 6.0)]]);"
    )]
    #[track_caller]
    fn outer(u: Arr<F>, v: Self::Row, columns: Exp<usize>) -> Self {
        let v = v.of_len(columns);
        Self::from_rows(u.map(|a| v.scale(a)), columns)
    }

    /// `A v`, for a dense or a sparse vector.
    ///
    #[doc = linalg_example!(
        "let a = Dense::new([1.0, 2.0, 3.0, 4.0], 2)?;",
        "assert_eq!(eval((&a, &[10.0, 1.0]), |(a, v)| a.times(v))?.to_vec(), [12.0, 34.0]);",
        "assert_eq!(eval((&a, &[(1u32, 10.0)]), |(a, v)| a.times(v))?.to_vec(), [20.0, 40.0]);"
    )]
    #[track_caller]
    fn times(self, v: impl Vector<F>) -> Arr<F> {
        let v = v.of_len(self.columns());
        self.rows().map(|row| row.dot(v))
    }

    /// `Aᵀ y`, with no transpose built.
    ///
    #[doc = linalg_example!(
        "let a = Dense::new([1.0, 2.0, 3.0, 4.0], 2)?;",
        "assert_eq!(eval((&a, &[10.0, 1.0]), |(a, y)| a.transpose_times(y))?.to_vec(), [13.0, 24.0]);"
    )]
    #[track_caller]
    fn transpose_times(self, y: Arr<F>) -> Arr<F>;

    /// `A B`, where `B` is rows of one width, as many as `A` has columns.
    ///
    #[doc = linalg_example!(
        "let a = Sparse { rows: PArray::from([vec![(1, 2.0)], vec![]]), columns: 2 };",
        "assert_eq!(eval((&a, &[vec![1.0], vec![5.0]]), |(a, b)| a.times_dense(b))?.to_vec(), [[10.0], [0.0]]);"
    )]
    #[track_caller]
    fn times_dense(self, b: Arr<Vec<F>>) -> Arr<Vec<F>>;

    /// `Aᵀ B`, where `B` is rows of one width, as many as `A` has. A sparse `A` is transposed for it, which in a loop
    /// happens once.
    ///
    #[doc = linalg_example!(
        "let a = Sparse { rows: PArray::from([vec![(1, 2.0)]]), columns: 2 };",
        "assert_eq!(eval((&a, &[vec![5.0]]), |(a, b)| a.transpose_times_dense(b))?.to_vec(), [[0.0], [10.0]]);"
    )]
    #[track_caller]
    fn transpose_times_dense(self, b: Arr<Vec<F>>) -> Arr<Vec<F>> {
        self.transpose().times_dense(b)
    }

    /// The product of two matrices of one kind. The rows of a sparse one are [`merged`](Vector::merged).
    ///
    #[doc = linalg_example!(
        "let a = Sparse { rows: PArray::from([vec![(1, 2.0)], vec![(0, 3.0)]]), columns: 2 };",
        "assert_eq!(eval(&a, |a| a.matmul(a))?.rows.to_vec(), [[(0, 6.0)], [(1, 6.0)]]);"
    )]
    #[track_caller]
    fn matmul(self, other: Self) -> Self;

    /// `Aᵀ`. A dense one is a view. A sparse one takes a sort of its entries, and has its rows in order of column.
    ///
    #[doc = linalg_example!(
        "let a = Sparse { rows: PArray::from([vec![(1, 2.0)]]), columns: 2 };",
        "assert_eq!(eval(&a, |a| a.transpose())?, Sparse { rows: PArray::from([vec![], vec![(0, 2.0)]]), columns: 1 });"
    )]
    #[track_caller]
    fn transpose(self) -> Self;

    /// The sum. The rows of a sparse one are [`merged`](Vector::merged).
    ///
    #[doc = linalg_example!(
        "let a = Sparse { rows: PArray::from([vec![(1, 2.0)], vec![]]), columns: 2 };",
        "assert_eq!(eval(&a, |a| a.plus(a.transpose()))?.rows.to_vec(), [[(1, 2.0)], [(0, 2.0)]]);"
    )]
    #[track_caller]
    fn plus(self, other: Self) -> Self {
        let message = "a matrix of {} columns is added to one of {}";
        let (ours, theirs) = require_equal([other.columns(), self.columns()], message, (self.rows(), other.rows()));
        Self::from_rows(ours.zip(theirs).map(|(a, b)| a.plus(b)), self.columns())
    }

    /// The matrix with `f(column, value)` for each stored value: see [`Vector::map_entries`].
    ///
    #[doc = linalg_example!(
        "let doubled = eval(&Dense::new([1.0, 2.0], 2)?, |a| a.map_entries(|_, a| 2.0 * a))?;",
        "assert_eq!(doubled.rows.to_vec(), [[2.0, 4.0]]);"
    )]
    #[track_caller]
    fn map_entries(self, f: impl Fn(Exp<u32>, Exp<F>) -> Exp<F>) -> Self {
        Self::from_rows(self.rows().map(|row| row.map_entries(&f)), self.columns())
    }

    /// The same matrix, with its zeros stored.
    ///
    #[doc = linalg_example!(
        "let a = Sparse { rows: PArray::from([vec![(1, 2.0)]]), columns: 3 };",
        "assert_eq!(eval(&a, |a| a.to_dense())?.rows.to_vec(), [[0.0, 2.0, 0.0]]);"
    )]
    #[track_caller]
    fn to_dense(self) -> DenseExp<F> {
        DenseExp::from_rows(self.rows().map(|row| row.to_dense(self.columns())), self.columns())
    }

    /// The same matrix, with no zeros stored.
    ///
    #[doc = linalg_example!(
        "assert_eq!(eval(&Dense::new([0.0, 2.0], 2)?, |a| a.to_sparse())?.rows.to_vec(), [[(1, 2.0)]]);"
    )]
    #[track_caller]
    fn to_sparse(self) -> SparseExp<F> {
        SparseExp::from_rows(self.rows().map(Vector::to_sparse), self.columns())
    }

    /// The root of the sum of the squares.
    ///
    #[doc = linalg_example!("assert_eq!(eval(&Dense::new([3.0, -4.0], 1)?, |a| a.frobenius_norm())?, 5.0);")]
    #[track_caller]
    fn frobenius_norm(self) -> Exp<F> {
        self.rows().map(Vector::norm).norm()
    }

    /// The greatest sum of the absolute values of a column.
    ///
    #[doc = linalg_example!("assert_eq!(eval(&Dense::new([3.0, -4.0], 1)?, |a| a.norm_1())?, 7.0);")]
    #[track_caller]
    fn norm_1(self) -> Exp<F> {
        let sizes = Self::from_rows(self.rows().map(Vector::merged), self.columns()).map_entries(|_, a| a.abs());
        sizes.transpose_times(repeat(real::<F>(1.0), self.height())).norm_max()
    }

    /// The greatest sum of the absolute values of a row.
    ///
    #[doc = linalg_example!("assert_eq!(eval(&Dense::new([3.0, -4.0], 1)?, |a| a.norm_infinity())?, 4.0);")]
    #[track_caller]
    fn norm_infinity(self) -> Exp<F> {
        self.rows().map(Vector::norm_1).norm_max()
    }
}

/// `right`, or an error unless it has a row for each of `columns`.
#[track_caller]
pub(super) fn right_factor<T: Element>(columns: Exp<usize>, right: Arr<T>) -> Arr<T> {
    require_equal([columns, right.len()], "a matrix of {} columns is multiplied by one of {} rows", right)
}
