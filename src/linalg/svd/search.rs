//! The search for a second copy of a singular value.
//!
//! From one vector, Lanczos's method finds each value once, however often it occurs. So once the triplets have converged
//! it starts afresh, orthogonal to them. If there were another triplet with the value `σ`, its vectors' share in each new
//! basis vector would follow from their share in the first, by the relations that define `B`. That first share is random,
//! and so hardly ever tiny. Once even a tiny one would have grown past 1, there is no such triplet.

use super::small::{Small, Triplets};

/// About the chance that a copy is missed.
const RISK: f64 = 1e-4;

pub struct Search {
    /// The values that had converged before it.
    pub values: Vec<f64>,
    /// The least value whose copy would change them. A copy of a greater one would show sooner.
    sought: f64,
    /// The shares in each `u` and each `v`.
    in_u: Vec<f64>,
    in_v: Vec<f64>,
    /// Whether they have grown past 1.
    pub is_over: bool,
}

impl Search {
    /// It begins with a random vector of `dimension` numbers, which follows the triplets of `values`.
    pub fn new(values: &[f64], sought: f64, dimension: usize) -> Self {
        let in_u = vec![0.0; values.len()];
        let in_v = [&in_u[..], &[RISK / (dimension as f64).sqrt()]].concat();
        Self { values: values.to_vec(), sought, in_u, in_v, is_over: false }
    }

    /// Follows one step, and tells whether that ends the search.
    pub fn step(&mut self, b: &Small) -> bool {
        if self.is_over {
            return false;
        }
        let j = self.in_u.len();
        let known: f64 = self.in_u.iter().enumerate().map(|(i, share)| b[i][j] * share).sum();
        self.in_u.push((self.sought * self.in_v[j] - known) / b[j][j]);
        self.in_v.push((self.sought * self.in_u[j] - b[j][j] * self.in_v[j]) / b[j][j + 1]);
        // Where a step found no new direction the share is not finite, and all that the first vector held has been seen.
        self.is_over = !(-1.0..=1.0).contains(&self.in_v[j + 1]);
        self.is_over
    }

    /// Follows a restart.
    pub fn restart(&mut self, triplets: &Triplets, count: usize) {
        let share = |i| triplets.vectors[i].iter().zip(&self.in_v).map(|(weight, share)| weight * share).sum();
        self.in_v = (0..count).map(share).chain(self.in_v.last().copied()).collect();
        self.in_u = (0..count).map(|i| self.in_v[i] * super::quotient(self.sought, triplets.values[i])).collect();
    }
}
