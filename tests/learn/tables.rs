//! Small data sets, in both representations, and the plain arithmetic that fits are checked with.

use flatwork::PArray;
use flatwork::linalg::{Dense, Sparse};

pub struct Table {
    pub rows: Vec<Vec<f64>>,
    pub labels: Vec<u32>,
}

impl Table {
    /// Overlapping classes of counts. Every seventh row is empty, and the columns differ in scale.
    pub fn new(height: usize, columns: usize, classes: u32) -> Self {
        let mut rng = fastrand::Rng::with_seed(7);
        let labels: Vec<u32> = (0..height as u32).map(|i| i * i / 3 % classes).collect();
        let mut count = |i: usize, j: usize| match i % 7 == 6 || rng.bool() {
            true => 0.0,
            false => f64::from(rng.u32(..if j as u32 % classes == labels[i] { 9 } else { 4 })) * (1 + j * j) as f64,
        };
        Self { rows: (0..height).map(|i| (0..columns).map(|j| count(i, j)).collect()).collect(), labels }
    }

    pub fn dense(&self) -> Dense<f64> {
        Dense::new(self.rows.concat(), self.rows[0].len()).unwrap()
    }

    pub fn sparse(&self) -> Sparse<f64> {
        let entries = |row: &Vec<f64>| (0..).zip(row.clone()).filter(|&(_, a)| a != 0.0).collect::<Vec<_>>();
        Sparse { rows: self.rows.iter().map(entries).collect::<PArray<_>>(), columns: self.rows[0].len() }
    }

    pub fn narrow(&self) -> Dense<f32> {
        Dense::new(PArray::from_iter(self.rows.iter().flatten().map(|&a| a as f32)), self.rows[0].len()).unwrap()
    }

    /// `Σ factor(i) × row i`.
    pub fn combine(&self, factor: impl Fn(usize) -> f64) -> Vec<f64> {
        (0..self.rows[0].len()).map(|j| self.rows.iter().enumerate().map(|(i, row)| factor(i) * row[j]).sum()).collect()
    }
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[track_caller]
pub fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64) {
    let is_close = |(a, e): (&f64, &f64)| (a - e).abs() <= tolerance * e.abs().max(1.0);
    assert!(
        actual.len() == expected.len() && actual.iter().zip(expected).all(is_close),
        "{actual:?} is not {expected:?}"
    );
}
