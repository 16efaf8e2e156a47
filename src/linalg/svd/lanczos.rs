//! Golub–Kahan bidiagonalisation, with thick restarts.
//!
//! After `j` steps there are orthonormal `u₀..uⱼ₋₁` and `v₀..vⱼ`, and a small upper triangular `B`, with
//!
//! ```text
//! A vᵢ = Σₗ B[l][i] uₗ        Aᵀ uᵢ = Σₗ B[i][l] vₗ        for i < j
//! ```
//!
//! The triplets of `B`'s first `j` columns give those of `A` approximately, and its next column gives their residuals. A
//! restart keeps the best of them, which makes those columns diagonal. If `A` is wide, it is `Aᵀ` that is called `A`
//! here, so that the `v`s run out first.

use super::basis::Basis;
use super::jacobi::{Square, Triplets};
use crate::linalg::{Matrix, MatrixView};
use crate::{Backend, Float, PArray, Result};

pub struct Lanczos<'a, F: Float, M: Matrix<F>> {
    u: Basis<'a, F, M>,
    v: Basis<'a, F, M>,
    b: Square,
    is_wide: bool,
}

impl<'a, F: Float, M: Matrix<F>> Lanczos<'a, F, M> {
    /// Ready for `capacity` steps, which are at most as many as the shorter side of the matrix.
    pub fn new(backend: &'a dyn Backend, matrix: &'a MatrixView<'a, F, M>, capacity: usize) -> Result<Self> {
        let left = Basis::new(backend, matrix, (capacity + 1, matrix.height()), |a, x| a.times(x))?;
        let right = Basis::new(backend, matrix, (capacity + 1, matrix.columns), |a, x| a.transpose_times(x))?;
        let is_wide = matrix.height() < matrix.columns;
        let (u, mut v) = if is_wide { (right, left) } else { (left, right) };
        v.extend_at_random()?;
        Ok(Self { u, v, b: Square::from_fn(capacity + 1, |_, _| 0.0), is_wide })
    }

    /// The number of steps since the start, counting each triplet that a restart kept as one.
    pub fn len(&self) -> usize {
        self.u.len()
    }

    /// Whether the triplets are all that the matrix has.
    pub fn is_exact(&self) -> bool {
        self.v.is_complete() && self.v.len() == self.len()
    }

    /// `B`, in its first [`len`](Self::len) rows and one column more.
    pub fn projection(&self) -> &Square {
        &self.b
    }

    pub fn step(&mut self) -> Result<()> {
        let j = self.len();
        self.b[j][j] = self.u.extend(self.v.last(), j.checked_sub(1).map_or(0.0, |before| self.b[before][j]))?;
        if !self.v.is_complete() {
            self.b[j][j + 1] = self.v.extend(self.u.last(), self.b[j][j])?;
        }
        Ok(())
    }

    /// The triplets of `B`.
    pub fn triplets(&self) -> Triplets {
        Square::from_fn(self.len(), |i, j| self.b[i][j]).decompose()
    }

    /// How far `Aᵀ u` is from `σ v` for one of the triplets, with a sign.
    pub fn residual(&self, triplets: &Triplets, index: usize) -> f64 {
        triplets.left[index].iter().enumerate().map(|(i, weight)| weight * self.b[i][self.len()]).sum()
    }

    /// Keeps the first `count` triplets, and goes on from their residual.
    pub fn restart(&mut self, triplets: &Triplets, count: usize) -> Result<()> {
        self.b = Square::from_fn(self.b[0].len(), |i, j| match i < count {
            true if j == i => triplets.values[i],
            true if j == count => self.residual(triplets, i),
            _ => 0.0,
        });
        self.u.rotate(&triplets.left, count)?;
        self.v.rotate(&triplets.right, count)
    }

    /// Keeps the first `count` triplets as if they were exact, and goes on from a random vector.
    pub fn start_afresh(&mut self, triplets: &Triplets, count: usize) -> Result<()> {
        self.restart(triplets, count)?;
        (0..count).for_each(|i| self.b[i][count] = 0.0);
        self.v.truncate(count);
        self.v.extend_at_random()
    }

    /// The left and the right vectors of the first `count` triplets, as rows.
    pub fn vectors(&self, triplets: &Triplets, count: usize) -> Result<[PArray<Vec<F>>; 2]> {
        let (u, v) = (self.u.combined(&triplets.left, count)?, self.v.combined(&triplets.right, count)?);
        Ok(if self.is_wide { [v, u] } else { [u, v] })
    }
}
