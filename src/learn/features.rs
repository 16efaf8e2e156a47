//! What every estimator asks of its features.

use super::invalid;
use crate::linalg::{Matrix, MatrixView, Vector, real};
use crate::{Backend, Error, ErrorKind, Result, eval_on, prelude::*};
use flatwork_segmented::ScalarValue;

/// The entries, the rows and the columns: what a pass over `x` reads and makes.
pub(super) fn size<F: Float, M: Matrix<F>>(x: &MatrixView<F, M>) -> usize {
    x.stored().saturating_add(x.height()).saturating_add(x.columns)
}

pub(super) fn column_sums<F: Float>(x: impl Matrix<F>) -> Arr<F> {
    x.transpose_times(repeat(real::<F>(1.0), x.height()))
}

/// The error of a result from `x` that is not finite.
#[track_caller]
pub(super) fn not_finite<F: Float, M: Matrix<F>>(backend: &dyn Backend, x: &MatrixView<F, M>) -> Error {
    let overflow = || Error::new(ErrorKind::Arithmetic, format!("the features are too large for {}", F::TYPE));
    require_all(backend, x, "finite", Exp::is_finite).err().unwrap_or_else(overflow)
}

/// An error that names the first feature that does not pass `test`, and so is not `what`.
#[track_caller]
pub(super) fn require_all<F: Float, M: Matrix<F>>(
    backend: &dyn Backend,
    x: &MatrixView<F, M>,
    what: &str,
    test: impl Fn(Exp<F>) -> Exp<bool>,
) -> Result<()> {
    let first = eval_on(backend, x, |x| {
        let faulty = x.rows().enumerate().find(|(_, row)| !row.values().all(&test));
        faulty.map(|(i, row)| (i, row.entries().find(|(_, a)| !test(a)).unwrap()))
    })?;
    first.map_or(Ok(()), |(row, (column, value))| {
        Err(invalid(format!("features must be {what}, but column {column} is {value:?}")).inside(row))
    })
}

/// An error if `x` is dense, and its rows have another width than a model of so many `columns`.
pub(super) fn require_columns<F: Float, M: Matrix<F>>(x: &MatrixView<F, M>, columns: usize) -> Result<()> {
    if M::IS_SPARSE || x.columns == columns || x.height() == 0 {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Shape, format!("the model has {columns} columns, but the rows have {}", x.columns)))
}

/// An error unless there are rows, and as many `what` as rows.
pub(super) fn require_one_per_row(rows: usize, count: usize, what: &str) -> Result<()> {
    match rows {
        _ if rows != count => Err(Error::new(ErrorKind::Shape, format!("there are {rows} rows, but {count} {what}"))),
        0 => Err(invalid("there are no rows to learn from")),
        _ => Ok(()),
    }
}

pub(super) fn is_finite(number: impl Scalar) -> bool {
    ScalarValue::from(number).as_float().is_finite()
}

/// An error unless all these numbers of a model are finite.
pub(super) fn require_finite_parts(numbers: impl IntoIterator<Item: Scalar>) -> Result<()> {
    let faulty = numbers.into_iter().find(|&number| !is_finite(number));
    faulty.map_or(Ok(()), |number| Err(invalid(format!("its numbers must be finite, but one is {number:?}"))))
}
