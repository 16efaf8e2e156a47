//! The greatest singular values of a matrix, and their vectors.
//!
//! [`lanczos`] reduces the matrix to a small one, with the programs of [`basis`]. [`small`] decomposes that on the host,
//! and [`search`] makes sure that no repeated value was missed.

mod basis;
mod lanczos;
mod search;
mod small;

use super::{AsMatrix, Matrix, MatrixView, epsilon};
use crate::{Backend, Cpu, Error, ErrorKind, Float, PArray, Result, steps::Steps};
use {basis::Product, lanczos::Lanczos, search::Search, small::Triplets};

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
#[track_caller]
pub fn truncated_svd<F: Float>(matrix: &impl AsMatrix<F>, rank: usize) -> Result<Decomposition<F>> {
    TruncatedSvd { rank, ..TruncatedSvd::default() }.fit(matrix)
}

/// A basis has at least so many vectors beyond those that are asked for.
const SPARE_VECTORS: usize = 24;
/// A small residual after fewer steps beyond those may be that of a value which is not among the greatest.
const LEAST_STEPS: usize = 8;
/// Between tests of convergence the steps read so many numbers for each of the small matrix, which keeps tests cheap.
const TEST_COST: usize = 500;

/// `a / b`, or zero if `b` is.
fn quotient(a: f64, b: f64) -> f64 {
    if b == 0.0 { 0.0 } else { a / b }
}

impl TruncatedSvd {
    /// Decomposes a dense or a sparse matrix.
    ///
    /// # Errors
    /// `Assertion` for an option out of its range, `Arithmetic` for a matrix that is not finite, and `NotConverged` after
    /// `max_iterations`.
    #[track_caller]
    pub fn fit<F: Float>(&self, matrix: &impl AsMatrix<F>) -> Result<Decomposition<F>> {
        self.fit_on(&Cpu::new(), matrix)
    }

    /// [`fit`](Self::fit) on another back end.
    #[track_caller]
    pub fn fit_on<F: Float, X: AsMatrix<F>>(&self, backend: &dyn Backend, matrix: &X) -> Result<Decomposition<F>> {
        let (matrix, rank) = (matrix.as_matrix()?, self.rank);
        let (height, columns) = (matrix.height(), matrix.columns);
        self.check(height, columns)?;
        let (side, is_wide) = (height.min(columns), height < columns);
        let capacity = (rank + rank.max(SPARE_VECTORS)).min(side);
        let numbers = side.saturating_mul(capacity).saturating_add(matrix.stored());
        let steps = &Steps::new(backend, numbers.saturating_add(height.max(columns).saturating_mul(rank)));

        // Gathering is so much faster than scattering that a few products repay a sparse transpose.
        let transposed = if X::Staged::IS_SPARSE {
            let rows = steps.run(&matrix, |a| a.transpose().rows())?;
            Product { steps, matrix: MatrixView::new(&rows, height), is_transposed: false }
        } else {
            Product { steps, matrix: matrix.clone(), is_transposed: true }
        };
        let plain = Product { steps, matrix, is_transposed: false };
        let (forth, back) = if is_wide { (transposed, plain) } else { (plain, transposed) };
        let mut lanczos = Lanczos::new(forth, back, capacity)?;

        let (triplets, iterations) = self.iterate(&mut lanczos, capacity, side, numbers)?;
        let [u, v] = lanczos.finish(&triplets, rank)?;
        let values = steps.run(&triplets.values[..rank], |values| values.map(|value| value.cast::<F>()))?;
        let (left, right) = if is_wide { (v, u) } else { (u, v) };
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

    /// Steps until the first triplets are the matrix's, and also gives the number of steps. Each step reads about so
    /// many `numbers`.
    fn iterate<F: Float, M: Matrix<F>>(
        &self,
        lanczos: &mut Lanczos<F, M>,
        capacity: usize,
        side: usize,
        numbers: usize,
    ) -> Result<(Triplets, usize)> {
        let (rank, mut search, mut untested) = (self.rank, None::<Search>, 0);
        for iterations in 1..=self.max_iterations {
            lanczos.step()?;
            let ends_search = search.as_mut().is_some_and(|search| search.step(lanczos.projection()));
            let (len, is_searching) = (lanczos.len(), search.as_ref().is_some_and(|search| !search.is_over));
            untested += 1;
            let is_due = !is_searching && len >= rank + LEAST_STEPS && untested * numbers >= TEST_COST * len * len;
            if !(is_due || ends_search && len >= rank || len == capacity) {
                continue;
            }
            untested = 0;
            let triplets = lanczos.projection().triplets(len, len == capacity);
            let values = &triplets.values[..rank];
            let allowance = |value: f64| self.tolerance * value + 4.0 * epsilon::<F>() * values[0];
            let has_converged = (0..rank).all(|i| triplets.residuals[i].abs() <= allowance(values[i]));
            let exceeds = |value: f64, other: f64| value > other + allowance(other);
            let current =
                search.as_ref().filter(|search| !values.iter().zip(&search.values).any(|(&a, &b)| exceeds(a, b)));
            let sought = values.iter().rfind(|&&value| exceeds(value, values[rank - 1]));
            if lanczos.is_exact() || has_converged && (sought.is_none() || current.is_some_and(|search| search.is_over))
            {
                return Ok((lanczos.projection().triplets(len, true), iterations));
            }
            if let (true, None, Some(&sought)) = (has_converged, current, sought) {
                lanczos.start_afresh(&lanczos.projection().triplets(len, true), rank)?;
                search = Some(Search::new(values, sought, side));
            } else if len == capacity {
                // A restart divides each residual by its value, which must not magnify rounding.
                let is_sound = |&i: &usize| triplets.residuals[i].abs() <= 100.0 * triplets.values[i];
                let kept = (0..rank + (capacity - rank) / 3).take_while(is_sound).count();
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
