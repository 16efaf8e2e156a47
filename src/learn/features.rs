//! Rows of features as the linear models need them: checked, and perhaps centred.

use super::invalid;
use crate::linalg::{Matrix, MatrixView, Vector, real};
use crate::{Backend, Error, ErrorKind, Result, eval_on, prelude::*};
use flatwork_segmented::{ScalarType, ScalarValue};

/// A matrix less the mean of each column, which is never built, so that a sparse one stays sparse.
///
/// A model with an intercept is the same on centred columns, and far easier to solve for.
#[derive(Clone, Copy)]
pub(super) struct Centred<F: Float, M> {
    x: M,
    means: Option<Arr<F>>,
}

impl<F: Float, M: Matrix<F>> Centred<F, M> {
    /// Without `centre`, the columns stay as they are.
    pub fn new(x: M, centre: bool) -> Self {
        Self { x, means: centre.then(|| column_sums(x) / x.height().cast::<F>()) }
    }

    /// Each column's sum of squares, which is exactly zero if only rounding varies it.
    pub fn squares(self) -> Arr<F> {
        let x = M::from_rows(self.x.rows().map(Vector::merged), self.x.columns());
        let Some(means) = self.means else { return column_sums(x.map_entries(|_, a| a.square())) };
        let (n, noise) = (x.height().cast::<F>(), real::<F>(64.0 * epsilon::<F>()));
        let stored = column_sums(x.map_entries(|j, a| (a - means.at(j)).square()));
        let squares = stored + (n - column_sums(x.map_entries(|_, _| real::<F>(1.0)))) * means * means;
        squares
            .zip_each(means, |squares, mean| select(squares.gt(n * (noise * mean).square()), squares, real::<F>(0.0)))
    }

    /// Roughly the same, from the [`column_squares`] before centring, with no pass over the matrix.
    pub fn estimate_squares(self, uncentred: Arr<F>) -> Arr<F> {
        let (n, noise) = (self.x.height().cast::<F>(), real::<F>(epsilon::<F>()));
        let centre = |squares: Exp<F>, mean: Exp<F>| (squares - n * mean.square()).max(noise * squares);
        self.means.map_or(uncentred, |means| uncentred.zip_each(means, centre))
    }

    /// What centring takes from each row's product with `w`.
    pub fn offset(self, w: Arr<F>) -> Exp<F> {
        self.means.map_or(real::<F>(0.0), |means| means.dot(w))
    }

    pub fn times(self, w: Arr<F>) -> Arr<F> {
        let products = self.x.times(w);
        self.means.map_or(products, |_| products - self.offset(w))
    }

    pub fn transpose_times(self, y: Arr<F>) -> Arr<F> {
        let products = self.x.transpose_times(y);
        self.means.map_or(products, |means| products - y.sum() * means)
    }
}

pub(super) fn column_sums<F: Float>(x: impl Matrix<F>) -> Arr<F> {
    x.transpose_times(repeat(real::<F>(1.0), x.height()))
}

/// Each column's sum of squares. It is an error unless they are all finite, which shows that the features are.
#[track_caller]
pub(super) fn column_squares<F: Float, M: Matrix<F>>(backend: &dyn Backend, x: &MatrixView<F, M>) -> Result<PArray<F>> {
    let (squares, finite) = eval_on(backend, x, |x| {
        let squares = column_sums(x.map_entries(|_, a| a.square()));
        (squares, squares.all(Exp::is_finite))
    })?;
    if finite { Ok(squares) } else { Err(not_finite(backend, x)) }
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

/// An error unless there are rows, and as many `what` as rows.
pub(super) fn require_one_per_row(rows: usize, count: usize, what: &str) -> Result<()> {
    match rows {
        _ if rows != count => Err(Error::new(ErrorKind::Shape, format!("there are {rows} rows, but {count} {what}"))),
        0 => Err(invalid("there are no rows to learn from")),
        _ => Ok(()),
    }
}

/// The distance from 1 to the next number of `F`.
pub(super) fn epsilon<F: Float>() -> f64 {
    if F::TYPE == ScalarType::F32 { f32::EPSILON.into() } else { f64::EPSILON }
}

pub(super) fn is_finite(number: impl Scalar) -> bool {
    ScalarValue::from(number).as_float().is_finite()
}
