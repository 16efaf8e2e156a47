//! The whole decomposition of a small square matrix, by plane rotations from both sides.

use std::ops::{Index, IndexMut};

/// A small square matrix, row after row.
#[derive(Clone)]
pub struct Square {
    order: usize,
    numbers: Vec<f64>,
}

/// `Σ values[i] · left[i] right[i]ᵀ`, with the greatest value first. The rows of `left` and `right` are orthonormal.
pub struct Triplets {
    pub values: Vec<f64>,
    pub left: Square,
    pub right: Square,
}

impl Square {
    pub fn from_fn(order: usize, number: impl Fn(usize, usize) -> f64) -> Self {
        Self { order, numbers: (0..order * order).map(|at| number(at / order, at % order)).collect() }
    }

    pub fn decompose(self) -> Triplets {
        /// They converge quadratically, and take about ten.
        const MOST_SWEEPS: usize = 60;
        let (n, scale) = (self.order, self.numbers.iter().fold(f64::MIN_POSITIVE, |most, x| x.abs().max(most)));
        let identity = Self::from_fn(n, |i, j| f64::from(i == j));
        let (mut a, mut left, mut right) = (Self::from_fn(n, |i, j| self[i][j] / scale), identity.clone(), identity);
        for _ in 0..MOST_SWEEPS {
            let mut is_diagonal = true;
            for (p, q) in (0..n).flat_map(|p| (p + 1..n).map(move |q| (p, q))) {
                if a[p][q].abs().max(a[q][p].abs()) > f64::EPSILON {
                    let (of_rows, of_columns) = diagonalise([[a[p][p], a[p][q]], [a[q][p], a[q][q]]]);
                    a.rotate_rows(p, q, of_rows);
                    a.numbers.chunks_exact_mut(n).for_each(|row| (row[p], row[q]) = of_columns.apply(row[p], row[q]));
                    left.rotate_rows(p, q, of_rows);
                    right.rotate_rows(p, q, of_columns);
                    is_diagonal = false;
                }
            }
            if is_diagonal {
                break;
            }
        }
        let mut order = Vec::from_iter(0..n);
        order.sort_by(|&i, &j| a[j][j].abs().total_cmp(&a[i][i].abs()));
        Triplets {
            values: order.iter().map(|&i| scale * a[i][i].abs()).collect(),
            left: Self::from_fn(n, |i, j| a[order[i]][order[i]].signum() * left[order[i]][j]),
            right: Self::from_fn(n, |i, j| right[order[i]][j]),
        }
    }

    fn rotate_rows(&mut self, p: usize, q: usize, rotation: Rotation) {
        let (above, below) = self.numbers.split_at_mut(q * self.order);
        let pairs = above[p * self.order..][..self.order].iter_mut().zip(below);
        pairs.for_each(|(x, y)| (*x, *y) = rotation.apply(*x, *y));
    }
}

impl Index<usize> for Square {
    type Output = [f64];

    fn index(&self, row: usize) -> &[f64] {
        &self.numbers[row * self.order..][..self.order]
    }
}

impl IndexMut<usize> for Square {
    fn index_mut(&mut self, row: usize) -> &mut [f64] {
        &mut self.numbers[row * self.order..][..self.order]
    }
}

#[derive(Clone, Copy)]
struct Rotation {
    cos: f64,
    sin: f64,
}

impl Rotation {
    /// By the angle of the point (`x`, `y`), whose squares do not overflow.
    fn towards(x: f64, y: f64) -> Self {
        let radius = (x * x + y * y).sqrt();
        if radius < f64::MIN_POSITIVE.sqrt() {
            Self { cos: 1.0, sin: 0.0 }
        } else {
            Self { cos: x / radius, sin: y / radius }
        }
    }

    fn apply(self, x: f64, y: f64) -> (f64, f64) {
        (self.cos * x + self.sin * y, self.cos * y - self.sin * x)
    }
}

/// The rotations of its rows and of its columns that make a 2 × 2 matrix diagonal.
fn diagonalise([[a, b], [c, d]]: [[f64; 2]; 2]) -> (Rotation, Rotation) {
    let to_symmetric = Rotation::towards(a + d, c - b);
    let ((a, _), (b, d)) = (to_symmetric.apply(a, c), to_symmetric.apply(b, d));
    // The smaller of the two angles, without which the sweeps need not converge.
    let half_gap = (a - d) / 2.0;
    let of_columns = Rotation::towards(half_gap.abs() + (half_gap * half_gap + b * b).sqrt(), half_gap.signum() * b);
    let (cos, sin) = to_symmetric.apply(of_columns.cos, -of_columns.sin);
    (Rotation { cos, sin: -sin }, of_columns)
}
