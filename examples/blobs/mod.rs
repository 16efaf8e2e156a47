//! Points to cluster.

use flatwork::{Result, eval, prelude::*};

/// Rows that are normal around `count` centres, which are `apart` deviations from each other on average.
pub fn generate((rows, columns): (usize, usize), count: usize, apart: f64, seed: u64) -> Result<PArray<Vec<f64>>> {
    let spread = apart / (2.0 * columns as f64).sqrt();
    eval((rows, columns, count), |(rows, columns, count)| {
        let centre = |i: Exp<usize>, j| spread * random_normal::<f64>(hash(seed), (i % count, j));
        range(rows).map(|i| range(columns).map(|j| centre(i, j) + random_normal::<f64>(seed, (i, j))))
    })
}
