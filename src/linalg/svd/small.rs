//! The whole decomposition of a small matrix, by plane rotations: first to a bidiagonal, then by shifted QR steps.

use std::ops::{Index, IndexMut};

/// A small matrix, row after row.
pub struct Small {
    columns: usize,
    numbers: Vec<f64>,
}

/// What is wanted of the singular triplets of a square matrix, the greatest value first.
pub struct Triplets {
    pub values: Vec<f64>,
    /// The product of each left vector with the column that follows the square.
    pub residuals: Vec<f64>,
    /// The right vectors, as rows, if they were asked for.
    pub vectors: Small,
}

impl Small {
    pub fn from_fn(rows: usize, columns: usize, number: impl Fn(usize, usize) -> f64) -> Self {
        let mut numbers = Vec::with_capacity(rows * columns);
        (0..rows).for_each(|i| numbers.extend((0..columns).map(|j| number(i, j))));
        Self { columns, numbers }
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The triplets of its first `n` rows and columns. Without the vectors, a bidiagonal takes only n² steps.
    pub fn triplets(&self, n: usize, with_vectors: bool) -> Triplets {
        let scale = (0..n).flat_map(|i| &self[i][..n]).fold(f64::MIN_POSITIVE, |most, x| x.abs().max(most));
        let mut sides = Sides {
            left: Self::from_fn(n, 1, |i, _| self[i][n]),
            right: Self::from_fn(n, if with_vectors { n } else { 0 }, |i, j| f64::from(i == j)),
        };
        let mut bidiagonal = Bidiagonal::of(Self::from_fn(n, n, |i, j| self[i][j] / scale), &mut sides);
        bidiagonal.diagonalise(&mut sides);
        let (values, mut order) = (bidiagonal.diagonal, Vec::from_iter(0..n));
        order.sort_by(|&i, &j| values[j].abs().total_cmp(&values[i].abs()));
        Triplets {
            values: order.iter().map(|&i| scale * values[i].abs()).collect(),
            residuals: order.iter().map(|&i| values[i].signum() * sides.left[i][0]).collect(),
            vectors: Self::from_fn(n, sides.right.columns, |i, j| sides.right[order[i]][j]),
        }
    }

    fn rotate_rows(&mut self, p: usize, q: usize, rotation: Rotation) {
        let rows = [p, q].map(|row| row * self.columns..(row + 1) * self.columns);
        let [xs, ys] = self.numbers.get_disjoint_mut(rows).expect("the rows differ");
        xs.iter_mut().zip(ys).for_each(|(x, y)| (*x, *y) = rotation.apply(*x, *y));
    }
}

impl Index<usize> for Small {
    type Output = [f64];

    fn index(&self, row: usize) -> &[f64] {
        &self.numbers[row * self.columns..][..self.columns]
    }
}

impl IndexMut<usize> for Small {
    fn index_mut(&mut self, row: usize) -> &mut [f64] {
        &mut self.numbers[row * self.columns..][..self.columns]
    }
}

/// Their rows turn with the rows of the matrix, and with its columns.
struct Sides {
    left: Small,
    right: Small,
}

/// Its numbers are at most about 1, so one below `f64::EPSILON` is rounding.
struct Bidiagonal {
    diagonal: Vec<f64>,
    above: Vec<f64>,
}

impl Bidiagonal {
    fn of(mut a: Small, sides: &mut Sides) -> Self {
        let n = a.columns;
        for k in 0..n {
            for i in k + 1..n {
                if a[i][k] != 0.0 {
                    let (rotation, _) = Rotation::zeroing(a[k][k], a[i][k]);
                    a.rotate_rows(k, i, rotation);
                    sides.left.rotate_rows(k, i, rotation);
                }
            }
            for j in k + 2..n {
                if a[k][j] != 0.0 {
                    let (rotation, _) = Rotation::zeroing(a[k][k + 1], a[k][j]);
                    let rows = a.numbers.chunks_exact_mut(n).skip(k);
                    rows.for_each(|row| (row[k + 1], row[j]) = rotation.apply(row[k + 1], row[j]));
                    sides.right.rotate_rows(k + 1, j, rotation);
                }
            }
        }
        Self { diagonal: (0..n).map(|i| a[i][i]).collect(), above: (1..n).map(|i| a[i - 1][i]).collect() }
    }

    /// Works on the last block that is not diagonal yet. A value takes about two steps.
    fn diagonalise(&mut self, sides: &mut Sides) {
        let is_zero = |x: &f64| x.abs() <= f64::EPSILON;
        while let Some(last) = self.above.iter().rposition(|x| !is_zero(x)).map(|before| before + 1) {
            self.above.truncate(last);
            let first = self.above.iter().rposition(is_zero).map_or(0, |before| before + 1);
            match self.diagonal[first..last].iter().rposition(is_zero) {
                Some(row) => self.clear_row(first + row, last, sides),
                None => self.step(first, last, sides),
            }
        }
    }

    /// Splits the block at a row whose diagonal is zero, by chasing its other number out to the right.
    fn clear_row(&mut self, row: usize, last: usize, sides: &mut Sides) {
        let mut bulge = std::mem::take(&mut self.above[row]);
        for i in row + 1..=last {
            let rotation;
            (rotation, self.diagonal[i]) = Rotation::zeroing(self.diagonal[i], bulge);
            sides.left.rotate_rows(i, row, rotation);
            if i < last {
                (self.above[i], bulge) = rotation.apply(self.above[i], 0.0);
            }
        }
    }

    /// One step of Golub and Kahan's, with Wilkinson's shift.
    fn step(&mut self, first: usize, last: usize, sides: &mut Sides) {
        let Self { diagonal: d, above: e } = self;
        let before = if last - 1 > first { e[last - 2] } else { 0.0 };
        let (a, b, c) =
            (d[last - 1].powi(2) + before.powi(2), d[last - 1] * e[last - 1], d[last].powi(2) + e[last - 1].powi(2));
        let half_gap = (a - c) / 2.0;
        let shift = c - b * b / (half_gap + half_gap.signum() * (half_gap * half_gap + b * b).sqrt());

        let (mut kept, mut bulge) = (d[first] * d[first] - shift, d[first] * e[first]);
        for k in first..last {
            let (of_columns, length) = Rotation::zeroing(kept, bulge);
            if k > first {
                e[k - 1] = length;
            }
            (d[k], e[k]) = of_columns.apply(d[k], e[k]);
            (bulge, d[k + 1]) = of_columns.apply(0.0, d[k + 1]);
            sides.right.rotate_rows(k, k + 1, of_columns);

            let of_rows;
            (of_rows, d[k]) = Rotation::zeroing(d[k], bulge);
            (e[k], d[k + 1]) = of_rows.apply(e[k], d[k + 1]);
            sides.left.rotate_rows(k, k + 1, of_rows);
            if k + 1 < last {
                (kept, (bulge, e[k + 1])) = (e[k], of_rows.apply(0.0, e[k + 1]));
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Rotation {
    cos: f64,
    sin: f64,
}

impl Rotation {
    /// The rotation that takes (`x`, `y`) to (`length`, 0), and that length.
    fn zeroing(x: f64, y: f64) -> (Self, f64) {
        let square = x * x + y * y;
        let length = if square.is_normal() { square.sqrt() } else { x.hypot(y) };
        (
            if length.is_normal() { Self { cos: x / length, sin: y / length } } else { Self { cos: 1.0, sin: 0.0 } },
            length,
        )
    }

    fn apply(self, x: f64, y: f64) -> (f64, f64) {
        (self.cos * x + self.sin * y, self.cos * y - self.sin * x)
    }
}
