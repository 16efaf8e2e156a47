//! `sprs`'s compressed matrices.

use crate::linalg::{AsMatrix, Sparse, SparseExp, SparseView, Vector, is_merged};
use crate::{Error, ErrorKind, Float, Int, PArray, PView, Result, eval};
use flatwork_segmented::{Buffer, Column, Segments};
use sprs::{CsMatBase, CsMatI, CsMatViewI, SpIndex};
use std::ops::Deref;

/// The matrix, read in place if it is in compressed rows. Indices of 64 bits are copied into 32, and compressed columns
/// are copied into rows.
///
/// A `CsMat` is also an [`AsMatrix`], so a model takes it as it is.
///
/// # Errors
/// `Limit` if it has more than 2³² columns.
///
#[doc = example!(
    "use flatwork::linalg::Matrix;",
    "let a = sprs::CsMatI::<f64, u32, usize>::new((2, 3), vec![0, 1, 2], vec![2, 0], vec![4.0, 5.0]);",
    "let a = flatwork::exchange::from_sprs(a.view())?;",
    "assert_eq!(eval((&a, &[1.0, 10.0, 100.0]), |(a, v)| a.times(v))?.to_vec(), [400.0, 5.0]);"
)]
pub fn from_sprs<F: Float, I: SpIndex + Int, P: SpIndex + Int>(
    matrix: CsMatViewI<'_, F, I, P>,
) -> Result<SparseView<'_, F>> {
    let columns = matrix.cols();
    if columns as u64 > 1 << 32 {
        return Err(Error::new(ErrorKind::Limit, format!("{columns} columns are more than a `u32` can number")));
    }
    if matrix.is_csc() {
        let entries = matrix.iter().map(|(&value, (row, column))| (row.index(), (column.index() as u32, value)));
        return Ok(SparseView::new(&PArray::from_pairs(matrix.rows(), entries)?, columns));
    }
    let (offsets, indices, values) = matrix.into_raw_storage();
    let indices = match size_of::<I>() {
        4 => Buffer::from(indices).unsigned(),
        _ => Vec::from_iter(indices.iter().map(|column| column.index() as u32)).into(),
    };
    // A slice of a matrix keeps its offsets, and has only its own entries.
    let (segments, _) = Segments::from_offsets(offsets.into(), usize::MAX)?;
    let entries = Column::Tuples(values.len(), [Column::Scalars(indices), Column::Scalars(values.into())].into());
    Ok(SparseView::new(PView::from_column(Column::rows(segments, entries)), columns))
}

/// The matrix in compressed rows, with indices of the type `I` and offsets of the type `P`.
///
/// It takes over each buffer that has the right type and that nothing else shares. Rows are
/// [merged](crate::linalg::Vector::merged) first, unless their columns already rise, as `sprs` requires.
///
/// # Errors
/// `Shape` for an entry past the columns, and `Arithmetic` if `I` or `P` is too small.
///
#[doc = example!(
    "let a = flatwork::linalg::Sparse { rows: PArray::from([vec![(2, 4.0), (0, 1.0)], vec![]]), columns: 3 };",
    "let a: sprs::CsMat<f64> = flatwork::exchange::into_sprs(a)?;",
    "assert_eq!((a.shape(), a.indices(), a.data()), ((2, 3), &[0, 2][..], &[1.0, 4.0][..]));"
)]
pub fn into_sprs<F: Float, I: SpIndex + Int, P: SpIndex + Int>(
    matrix: impl Into<Sparse<F>>,
) -> Result<CsMatI<F, I, P>> {
    let Sparse { mut rows, columns } = matrix.into();
    let height = rows.len();
    let is_tidy =
        eval((&rows, columns), |(rows, columns)| rows.concat().of_len(columns).is_empty() | rows.all(is_merged))?;
    if !is_tidy {
        rows = eval(rows, |rows| rows.map(Vector::merged))?;
    }
    let (offsets, (indices, values)) = (rows.offsets::<P>()?, rows.concat().unzip());
    drop(rows);
    let indices = eval(indices, |indices| indices.map(|index| index.cast::<I>()))?;
    CsMatI::try_new((height, columns), offsets.into_vec(), indices.into_vec(), values.into_vec())
        .map_err(|(.., cause)| Error::new(ErrorKind::Arithmetic, format!("sprs cannot hold the matrix: {cause}")))
}

impl<F: Float, I: SpIndex + Int, P: SpIndex + Int, Offsets, Indices, Values> AsMatrix<F>
    for CsMatBase<F, I, Offsets, Indices, Values, P>
where
    Offsets: Deref<Target = [P]>,
    Indices: Deref<Target = [I]>,
    Values: Deref<Target = [F]>,
{
    type Staged = SparseExp<F>;

    fn as_matrix(&self) -> Result<SparseView<'_, F>> {
        from_sprs(self.view())
    }
}
