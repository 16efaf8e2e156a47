//! Lending a host matrix to a program.

use super::{Dense, DenseExp, Matrix, RowOf, Sparse, SparseExp};
use crate::{Arg, Error, ErrorKind, Result, io, prelude::*};
use flatwork_segmented::{Buffer, Column, Segments, Value};
use std::{fmt, ops::RangeBounds};

/// A host matrix, borrowed. A reference to it is the argument for a parameter of the staged type `M`.
pub struct MatrixView<'a, F: Float, M: Matrix<F>> {
    /// Its rows.
    pub rows: PView<'a, RowOf<F, M>>,
    /// The number of columns.
    pub columns: usize,
}

/// A dense matrix in the caller's buffer.
pub type DenseView<'a, F> = MatrixView<'a, F, DenseExp<F>>;

/// A sparse matrix in the caller's buffers.
pub type SparseView<'a, F> = MatrixView<'a, F, SparseExp<F>>;

impl<'a, F: Float, M: Matrix<F>> MatrixView<'a, F, M> {
    /// The matrix of these rows. One that does not fit `columns` is an error of the operation that meets it.
    ///
    #[doc = linalg_example!(
        "let (offsets, columns, values) = ([0, 1, 2], [1u32, 0], [2.0, 3.0]);",
        "let a = SparseView::new(PView::from_offsets(&offsets, PView::from(&columns).zip(&values)?)?, 2);",
        "assert_eq!(eval((&a, &[1.0, 10.0]), |(a, v)| a.times(v))?.to_vec(), [20.0, 3.0]);"
    )]
    pub fn new(rows: impl Into<PView<'a, RowOf<F, M>>>, columns: usize) -> Self {
        Self { rows: rows.into(), columns }
    }

    /// The number of rows.
    pub fn height(&self) -> usize {
        self.rows.len()
    }

    /// How many numbers it stores.
    pub fn stored(&self) -> usize {
        let Column::Rows(parts) = self.rows.column() else { return self.height() };
        parts.1.len()
    }

    /// Some of its rows, in O(1).
    ///
    /// # Panics
    /// Out of bounds, as a slice does.
    pub fn slice(&self, rows: impl RangeBounds<usize>) -> Self {
        Self::new(self.rows.slice(rows), self.columns)
    }
}

impl<F: Float, M: Matrix<F>> Clone for MatrixView<'_, F, M> {
    fn clone(&self) -> Self {
        self.slice(..)
    }
}

/// Shows the shape.
impl<F: Float, M: Matrix<F>> fmt::Debug for MatrixView<'_, F, M> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "MatrixView({} × {})", self.height(), self.columns)
    }
}

#[diagnostic::do_not_recommend]
impl<F: Float, M: Matrix<F>> Arg for &MatrixView<'_, F, M> {
    type Element = M::Element;

    fn value<'a>(self) -> Value<'a>
    where
        Self: 'a,
    {
        Value::Tuple(vec![self.rows.value(), self.columns.value()])
    }
}

/// A matrix on the host, dense or sparse, that a program can read in place. See [the module](super) for an example.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a matrix of `{F}`",
    note = "use `linalg::Dense`, `linalg::Sparse`, `io::Matrix` or `PArray::regular`, or a `MatrixView` of your buffers"
)]
pub trait AsMatrix<F: Float> {
    /// What the program sees.
    type Staged: Matrix<F>;

    /// Lends it. It is an error if it has no shape, as when dense rows differ in length.
    fn as_matrix(&self) -> Result<MatrixView<'_, F, Self::Staged>>;
}

impl<F: Float, M: Matrix<F>> AsMatrix<F> for MatrixView<'_, F, M> {
    type Staged = M;

    fn as_matrix(&self) -> Result<MatrixView<'_, F, M>> {
        Ok(self.clone())
    }
}

macro_rules! rows_and_columns {
    ($($Host:ty => $Staged:ty),*) => {$(
        impl<F: Float> AsMatrix<F> for $Host {
            type Staged = $Staged;

            fn as_matrix(&self) -> Result<MatrixView<'_, F, $Staged>> {
                Ok(MatrixView::new(&self.rows, self.columns))
            }
        }
    )*};
}
rows_and_columns!(Dense<F> => DenseExp<F>, Sparse<F> => SparseExp<F>, io::Matrix<F> => SparseExp<F>);

impl<F: Float> AsMatrix<F> for PView<'_, Vec<F>> {
    type Staged = DenseExp<F>;

    fn as_matrix(&self) -> Result<DenseView<'_, F>> {
        with_width(self.clone())
    }
}

impl<F: Float> AsMatrix<F> for PArray<Vec<F>> {
    type Staged = DenseExp<F>;

    fn as_matrix(&self) -> Result<DenseView<'_, F>> {
        with_width(self.into())
    }
}

/// The matrix of equally long rows. Any offsets are dropped, as regular rows are faster.
pub(super) fn with_width<F: Float>(rows: PView<'_, Vec<F>>) -> Result<DenseView<'_, F>> {
    let Column::Rows(parts) = rows.column() else { unreachable!("the elements are rows") };
    let width = common_width(&parts.0)?;
    let regular = Column::rows(Segments::regular(rows.len(), width)?, parts.1.clone());
    Ok(MatrixView::new(PView::from_column(regular), width))
}

/// The length of every row, which is zero if offsets cut none; an error if they differ.
pub(crate) fn common_width(segments: &Segments) -> Result<usize> {
    if let Some(width) = segments.width() {
        return Ok(width);
    }
    segments.buffer().map_or(Ok(()), Buffer::fetch)?;
    let offsets = segments.offsets();
    let mut lengths = (0..segments.rows()).map(|row| offsets.span(row..row + 1).len());
    let width = lengths.next().unwrap_or(0);
    match lengths.find(|&length| length != width) {
        Some(other) => Err(Error::new(ErrorKind::Shape, format!("the rows are not equally long: {width} and {other}"))),
        None => Ok(width),
    }
}
