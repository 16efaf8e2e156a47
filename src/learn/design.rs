//! The design matrix of a linear model, prepared for many products from either side.

use super::features::not_finite;
use super::steps::Steps;
use crate::linalg::{Matrix, MatrixView, RowOf, Vector, epsilon, real};
use crate::{Arg, Result, prelude::*};

/// A matrix, and the moments of its columns. A sparse one is kept by columns too: a product with those is twice as fast
/// as one that scatters, so that soon pays for itself.
pub(super) struct Design<'a, F: Float, M: Matrix<F>> {
    x: MatrixView<'a, F, M>,
    transposed: MatrixView<'a, F, M>,
    moments: PArray<(F, F)>,
}

/// A [`Design`] in a program: the matrix, its transpose if it is sparse, and each column's mean and spread.
pub(super) type Parts<F, M> = (M, M, Arr<(F, F)>);

impl<'a, F: Float, M: Matrix<F>> Design<'a, F, M> {
    /// It is an error if a feature is not finite. Where a row has a column twice, that column's spread is an estimate.
    #[track_caller]
    pub fn new(steps: &Steps, x: MatrixView<'a, F, M>) -> Result<Self> {
        Self::with_columns(steps, x, |x| x.transpose().rows())
    }

    /// The same, more slowly, with exact spreads.
    #[track_caller]
    pub fn exact(steps: &Steps, x: MatrixView<'a, F, M>) -> Result<Self> {
        Self::with_columns(steps, x, |x| x.transpose().rows().map(Vector::merged))
    }

    #[track_caller]
    fn with_columns(steps: &Steps, x: MatrixView<'a, F, M>, columns: fn(M) -> Arr<RowOf<F, M>>) -> Result<Self> {
        let columns = if M::IS_SPARSE { steps.run(&x, columns)? } else { PArray::default() };
        let transposed = MatrixView::new(&columns, x.height());
        let (moments, finite) = steps.run((&x, &transposed), |(x, transposed): (M, M)| {
            let (columns, n) = (if M::IS_SPARSE { transposed } else { x.transpose() }, x.height().cast::<F>());
            let moments = columns.rows().map(|column| mean_and_spread(column.values(), n));
            (moments, moments.all(|(mean, spread)| (spread + n * mean.square()).is_finite()))
        })?;
        if finite { Ok(Self { x, transposed, moments }) } else { Err(not_finite(steps.backend, &x)) }
    }

    /// The argument that becomes [`Parts`].
    pub fn parts(&self) -> impl Arg<Element = <Parts<F, M> as IntoStaged>::Element> {
        (&self.x, &self.transposed, &self.moments)
    }
}

pub(super) fn transpose_times<F: Float, M: Matrix<F>>((x, transposed, _): Parts<F, M>, y: Arr<F>) -> Arr<F> {
    if M::IS_SPARSE { transposed.times(y) } else { x.transpose_times(y) }
}

/// Of `values` and as many zeros as make `n`. The *spread* is the sum of the squared distances from the mean, and is
/// exactly zero if only rounding varies them.
fn mean_and_spread<F: Float>(values: Arr<F>, n: Exp<F>) -> (Exp<F>, Exp<F>) {
    let mean = values.sum() / n;
    let spread = (values - mean).map(Exp::square).sum() + (n - values.len().cast()) * mean.square();
    let noise = n * (real::<F>(64.0 * epsilon::<F>()) * mean).square();
    (mean, select(spread.le(noise), real::<F>(0.0), spread))
}

/// A matrix less the mean of each column, which is never built, so that a sparse one stays sparse.
///
/// A model with an intercept is the same on centred columns, and far easier to solve for.
#[derive(Clone, Copy)]
pub(super) struct Centred<F: Float, M> {
    design: Parts<F, M>,
    means: Option<Arr<F>>,
    /// Each column's sum of squares.
    pub squares: Arr<F>,
}

impl<F: Float, M: Matrix<F>> Centred<F, M> {
    /// Without `centre`, the columns stay as they are.
    pub fn new(design @ (x, _, moments): Parts<F, M>, centre: bool) -> Self {
        let ((means, spreads), n) = (moments.unzip(), x.height().cast::<F>());
        let squares = if centre { spreads } else { spreads + n * means * means };
        Self { design, means: centre.then_some(means), squares }
    }

    /// What centring takes from each row's product with `w`.
    pub fn offset(self, w: Arr<F>) -> Exp<F> {
        self.means.map_or(real::<F>(0.0), |means| means.dot(w))
    }

    pub fn times(self, w: Arr<F>) -> Arr<F> {
        self.design.0.times(w) - self.offset(w)
    }

    pub fn transpose_times(self, y: Arr<F>) -> Arr<F> {
        let products = transpose_times(self.design, y);
        self.means.map_or(products, |means| products - y.sum() * means)
    }
}
