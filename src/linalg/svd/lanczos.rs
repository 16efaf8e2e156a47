//! Golub–Kahan bidiagonalisation, with thick restarts.
//!
//! After `j` steps there are orthonormal `u₀..uⱼ₋₁` and `v₀..vⱼ`, and a small upper triangular `B`, with
//!
//! ```text
//! A vᵢ = Σₗ B[l][i] uₗ        Aᵀ uᵢ = Σₗ B[i][l] vₗ        for i < j
//! ```
//!
//! The triplets of `B`'s first `j` columns are nearly those of `A`, and its next column gives their residuals. A restart
//! keeps the best of them, which makes those columns diagonal.
//!
//! `B` is accurate as long as the `v`s are kept orthogonal, even if the `u`s drift. So only the last `u` is held, and `A`
//! is the matrix or its transpose, whichever has the shorter `v`s.

use super::basis::{Basis, Product};
use super::small::{Small, Triplets};
use crate::linalg::{Matrix, real};
use crate::{Float, PArray, Result, repeat};

pub struct Lanczos<'a, F: Float, M: Matrix<F>> {
    /// By `A`, and by `Aᵀ`.
    forth: Product<'a, F, M>,
    back: Product<'a, F, M>,
    u: PArray<F>,
    v: Basis<'a, F>,
    b: Small,
    len: usize,
    /// What to multiply in place of the last `v`, after a restart.
    corrected: Option<PArray<F>>,
}

impl<'a, F: Float, M: Matrix<F>> Lanczos<'a, F, M> {
    /// Ready for `capacity` steps, which are at most as many as a `v` is long.
    pub fn new(forth: Product<'a, F, M>, back: Product<'a, F, M>, capacity: usize) -> Result<Self> {
        let mut v = Basis::new(forth.steps, capacity + 1, back.dimension())?;
        v.extend_at_random()?;
        let u = forth.steps.run(forth.dimension(), |len| repeat(real::<F>(0.0), len))?;
        u.fetch()?;
        Ok(Self { forth, back, u, v, b: Small::from_fn(capacity, capacity + 1, |_, _| 0.0), len: 0, corrected: None })
    }

    /// The number of steps since the start, counting each triplet that a restart kept as one.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether the triplets are all that the matrix has.
    pub fn is_exact(&self) -> bool {
        self.len == self.back.dimension()
    }

    /// `B`, in its first [`len`](Self::len) rows and one column more.
    pub fn projection(&self) -> &Small {
        &self.b
    }

    pub fn step(&mut self) -> Result<()> {
        let j = self.len;
        (self.b[j][j], self.u) = match self.corrected.take() {
            Some(x) => self.forth.polar(x.as_slice(), 0.0, self.u.as_slice())?,
            None => {
                let known = j.checked_sub(1).map_or(0.0, |before| self.b[before][j]);
                self.forth.polar(self.v.vector(j), known, self.u.as_slice())?
            }
        };
        if !self.v.is_complete() {
            self.b[j][j + 1] = self.v.extend(self.back.of(self.u.as_slice(), self.b[j][j], self.v.vector(j))?)?;
        }
        self.len += 1;
        Ok(())
    }

    /// Keeps the first `count` triplets, and goes on from their residual.
    pub fn restart(&mut self, triplets: &Triplets, count: usize) -> Result<()> {
        let Triplets { values, residuals, .. } = triplets;
        self.keep(triplets, count)?;
        (0..count).for_each(|i| self.b[i][count] = residuals[i]);
        // The next product is to lose its share of each `uᵢ`, which is `A vᵢ / σᵢ`.
        let weight = |_, i| if i == count { 1.0 } else { -super::quotient(residuals[i], values[i]) };
        self.corrected = Some(self.v.combined(&Small::from_fn(1, count + 1, weight), 1)?);
        Ok(())
    }

    /// Keeps the first `count` triplets as if they were exact, and goes on from a random vector.
    pub fn start_afresh(&mut self, triplets: &Triplets, count: usize) -> Result<()> {
        self.keep(triplets, count)?;
        self.v.truncate(count);
        self.v.extend_at_random()
    }

    fn keep(&mut self, triplets: &Triplets, count: usize) -> Result<()> {
        let diagonal = |i, j| if i == j && i < count { triplets.values[i] } else { 0.0 };
        (self.b, self.len) = (Small::from_fn(self.b.columns() - 1, self.b.columns(), diagonal), count);
        self.v.rotate(&triplets.vectors, count)
    }

    /// The `u`s and the `v`s of the first `count` triplets, as columns.
    pub fn finish(mut self, triplets: &Triplets, count: usize) -> Result<[PArray<Vec<F>>; 2]> {
        self.keep(triplets, count)?;
        let mut u = Basis::new(self.forth.steps, count, self.forth.dimension())?;
        for i in 0..count {
            u.extend(self.forth.of(self.v.vector(i), 0.0, self.u.as_slice())?)?;
        }
        Ok([u.columns(count)?, self.v.columns(count)?])
    }
}
