//! The greatest singular values of a matrix, and their vectors.
//!
//! [`lanczos`] reduces the matrix to a small one, with the programs of [`basis`]. [`jacobi`] decomposes that on the host,
//! and [`search`] makes sure that no repeated value was missed.

mod basis;
mod jacobi;
mod lanczos;
mod search;

use super::{AsMatrix, Matrix};
use crate::{Backend, Cpu, Error, ErrorKind, Float, PArray, Result, eval_on};
use {jacobi::Triplets, lanczos::Lanczos, search::Search};

/// The options of a truncated singular value decomposition.
///
#[doc = linalg_example!(
    "let a = Dense::new([3.0f64, 0.0, 0.0, -4.0, 0.0, 0.0], 2)?;",
    "let svd = TruncatedSvd { rank: 1, tolerance: 1e-12, ..Default::default() }.fit(&a)?;",
    "assert!((svd.values.as_slice()[0] - 4.0).abs() < 1e-12);",
    "assert_eq!((svd.left.len(), svd.right.len()), (3, 2));"
)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TruncatedSvd {
    /// How many values to find: from 1 to the shorter side of the matrix. The default is 6.
    pub rank: usize,
    /// `‖Aᵀ u − σ v‖` and `‖A v − σ u‖` may be this share of `σ`, and so may the error of `σ`, which is mostly far less.
    /// Rounding adds a few units in the last place of the greatest value. The default is 10⁻⁶.
    pub tolerance: f64,
    /// The most products with the matrix, each with one by its transpose. The default is 100,000.
    pub max_iterations: usize,
}

impl Default for TruncatedSvd {
    fn default() -> Self {
        Self { rank: 6, tolerance: 1e-6, max_iterations: 100_000 }
    }
}

/// `left · diag(values) · rightᵀ` is a matrix of its rank that is nearest to the one that was decomposed.
#[derive(Clone, Debug, PartialEq)]
pub struct Decomposition<F: Float> {
    /// The singular values, greatest first.
    pub values: PArray<F>,
    /// A row for each row of the matrix, and an orthonormal column for each value.
    pub left: PArray<Vec<F>>,
    /// A row for each column of the matrix, and an orthonormal column for each value.
    pub right: PArray<Vec<F>>,
    /// The products with the matrix that it took, each with one by its transpose.
    pub iterations: usize,
}

/// The `rank` greatest singular values and their vectors, with the default [options](TruncatedSvd).
///
#[doc = linalg_example!(
    "let a = Sparse { rows: PArray::from([vec![(2, 5.0f32)], vec![(0, 3.0), (1, 4.0)]]), columns: 3 };",
    "assert!(truncated_svd(&a, 2)?.values.iter().all(|value| (value - 5.0).abs() < 1e-5));"
)]
pub fn truncated_svd<F: Float>(matrix: &impl AsMatrix<F>, rank: usize) -> Result<Decomposition<F>> {
    TruncatedSvd { rank, ..TruncatedSvd::default() }.fit(matrix)
}

/// A basis has at least so many vectors beyond those that are asked for.
const SPARE_VECTORS: usize = 17;

impl TruncatedSvd {
    /// Decomposes a dense or a sparse matrix.
    ///
    /// # Errors
    /// `Assertion` for an option out of its range, `Arithmetic` for a matrix that is not finite, and `NotConverged` after
    /// `max_iterations`.
    pub fn fit<F: Float>(&self, matrix: &impl AsMatrix<F>) -> Result<Decomposition<F>> {
        self.fit_on(&Cpu::new(), matrix)
    }

    /// [`fit`](Self::fit) on another back end.
    pub fn fit_on<F: Float>(&self, backend: &dyn Backend, matrix: &impl AsMatrix<F>) -> Result<Decomposition<F>> {
        let (matrix, rank) = (matrix.as_matrix()?, self.rank);
        self.check(matrix.height(), matrix.columns)?;
        let side = matrix.height().min(matrix.columns);
        let capacity = (rank + rank.max(SPARE_VECTORS)).min(side);
        let mut lanczos = Lanczos::new(backend, &matrix, capacity)?;
        let (triplets, iterations) = self.iterate(&mut lanczos, capacity, side)?;
        let [left, right] = lanczos.vectors(&triplets, rank)?;
        let (values, left, right) =
            eval_on(backend, (&triplets.values[..rank], left, right), |(values, left, right)| {
                (values.map(|value| value.cast::<F>()), left.transpose(), right.transpose())
            })?;
        Ok(Decomposition { values, left, right, iterations })
    }

    fn check(&self, rows: usize, columns: usize) -> Result<()> {
        let (Self { rank, tolerance, .. }, side) = (*self, rows.min(columns));
        let message = if !(1..=side).contains(&rank) {
            format!("`rank` must be at least 1, and at most {side} for a {rows} × {columns} matrix, not {rank}")
        } else if !(0.0..1.0).contains(&tolerance) {
            format!("`tolerance` must be at least 0 and below 1, not {tolerance}")
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Assertion, message))
    }

    /// Steps until the first triplets are the matrix's, and also gives the number of steps.
    fn iterate<F: Float, M: Matrix<F>>(
        &self,
        lanczos: &mut Lanczos<F, M>,
        capacity: usize,
        side: usize,
    ) -> Result<(Triplets, usize)> {
        let (rank, mut search) = (self.rank, None::<Search>);
        let rounding = if size_of::<F>() == 4 { f32::EPSILON.into() } else { f64::EPSILON };
        for iterations in 1..=self.max_iterations {
            lanczos.step()?;
            let ends_search = search.as_mut().is_some_and(|search| search.step(lanczos.projection()));
            if !ends_search && lanczos.len() < capacity {
                continue;
            }
            let triplets = lanczos.triplets();
            let values = &triplets.values[..rank];
            let allowance = |value: f64| self.tolerance * value + 4.0 * rounding * values[0];
            let has_converged = (0..rank).all(|i| lanczos.residual(&triplets, i).abs() <= allowance(values[i]));
            let exceeds = |value: f64, other: f64| value > other + allowance(other);
            let current =
                search.as_ref().filter(|search| !values.iter().zip(&search.values).any(|(&a, &b)| exceeds(a, b)));
            let sought = values.iter().rfind(|&&value| exceeds(value, values[rank - 1]));
            if lanczos.is_exact() || has_converged && (sought.is_none() || current.is_some_and(|search| search.is_over))
            {
                return Ok((triplets, iterations));
            }
            if let (true, None, Some(&sought)) = (has_converged, current, sought) {
                lanczos.start_afresh(&triplets, rank)?;
                search = Some(Search::new(values, sought, side));
            } else if lanczos.len() == capacity {
                let kept = rank + (capacity - rank) / 3;
                lanczos.restart(&triplets, kept)?;
                search.iter_mut().for_each(|search| search.restart(&triplets, kept));
            }
        }
        let message = format!(
            "the singular values had not converged after {} iterations: raise `max_iterations` or `tolerance`",
            self.max_iterations
        );
        Err(Error::new(ErrorKind::NotConverged, message))
    }
}
