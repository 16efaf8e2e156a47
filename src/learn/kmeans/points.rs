//! The rows that are clustered, with what every round needs to know of them.

use super::distances::norms;
use crate::learn::features::{column_sums, not_finite, size};
use crate::learn::steps::Steps;
use crate::linalg::{Matrix, MatrixView, Vector, real};
use crate::{Backend, Result, prelude::*};

pub struct Points<'a, F: Float, M: Matrix<F>> {
    pub steps: Steps<'a>,
    pub x: MatrixView<'a, F, M>,
    /// The mean.
    pub origin: PArray<F>,
    /// Each row's squared distance to the origin.
    pub norms: PArray<F>,
    /// Of a column, on average.
    pub variance: f64,
    /// Whether the rows are dense, and so far from zero for their spread that plain sums of them would lose it.
    pub is_far_from_zero: bool,
}

impl<'a, F: Float, M: Matrix<F>> Points<'a, F, M> {
    /// It is an error unless the features, and any squared distance between rows, are finite.
    #[track_caller]
    pub fn new(backend: &'a dyn Backend, x: MatrixView<'a, F, M>, clusters: usize) -> Result<Self> {
        let steps = Steps::new(backend, work(&x, clusters));
        let origin = steps.run(&x, |x| column_sums(x) / x.height().cast::<F>())?;
        let (norms, spread, offset, is_finite) = steps.run((&x, &origin), |(x, origin)| {
            let (norms, offset) = (norms(x, origin), origin.squared_norm());
            let bound = real::<F>(8.0) * (norms.sum() + offset);
            (norms, norms.mean().cast::<f64>(), offset.cast::<f64>(), bound.is_finite())
        })?;
        if !is_finite {
            return Err(not_finite(backend, &x));
        }
        let is_far_from_zero = !M::IS_SPARSE && offset > 1e3 * spread;
        Ok(Self { variance: spread / x.columns as f64, is_far_from_zero, steps, x, origin, norms })
    }
}

/// About how many numbers are read and made in assigning the rows of `x` to centres.
pub fn work<F: Float, M: Matrix<F>>(x: &MatrixView<F, M>, clusters: usize) -> usize {
    size(x).saturating_add(x.height().saturating_add(x.columns).saturating_mul(clusters))
}
