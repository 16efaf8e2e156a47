//! Distances from rows to centres.
//!
//! Those to all centres are one matrix product. With `m` an origin among the data, and `d = c - m`,
//!
//! ```text
//! ‖x - c‖² = ‖x - m‖² + x · (-2d) + d · (d + 2m)
//!            norm       score
//! ```
//!
//! Data far from zero then loses no more digits than it has lost already, and sparse rows stay sparse.

use crate::linalg::{Matrix, Vector, is_merged, real};
use crate::prelude::*;

/// A product makes about this many numbers at a time, so that they stay in cache.
const BLOCK: usize = 1 << 20;

/// Some centres, laid out for the product.
#[derive(Clone, Element)]
pub struct Table<F: Float> {
    /// A row for each column of the data.
    weights: PArray<Vec<F>>,
    offsets: PArray<F>,
}

impl<F: Float> TableExp<F> {
    pub fn new((centres, origin): (Arr<Vec<F>>, Arr<F>)) -> Self {
        let two = real::<F>(2.0);
        let weights = origin.enumerate().map(|(j, m)| centres.map(|centre| two * (m - centre.at(j))));
        Self { weights, offsets: centres.map(|centre| (centre - origin).dot(centre + origin)) }
    }

    /// The number of centres.
    pub fn len(self) -> Exp<usize> {
        self.offsets.len()
    }

    /// Each row's squared distance to each centre, less its norm.
    pub fn scores(self, x: impl Matrix<F>) -> Arr<Vec<F>> {
        x.times_dense(self.weights).map(|products| products + self.offsets)
    }

    /// `base`, with `f(position, scores)` for each of these rows. It takes memory for a block of scores, not for all.
    pub fn scatter_scores<M: Matrix<F>, T: Element>(
        self,
        (x, positions): (M, Arr<usize>),
        base: Arr<T>,
        f: impl Fn(Exp<usize>, Arr<F>) -> Of<T>,
    ) -> Arr<T> {
        let block = (BLOCK / (self.len() + if M::IS_SPARSE { lit(0) } else { x.columns() })).max(256);
        positions.chunks(block).fold(base, |results, block| {
            let scores = self.scores(M::from_rows(x.rows().gather(block), x.columns()));
            block.zip(scores).map(|(i, scores)| (i, f(i, scores))).scatter(results)
        })
    }
}

/// The distance, from a norm and a score.
pub fn distance<F: Float>(norm: Exp<F>, score: Exp<F>) -> Exp<F> {
    (norm + score).max(real::<F>(0.0)).sqrt()
}

/// The first centre with the least score.
pub fn nearest<F: Float>(scores: Arr<F>) -> Exp<u32> {
    scores.argmin().unwrap_or(0).cast()
}

/// Each row's squared distance to `origin`.
pub fn norms<F: Float, M: Matrix<F>>(x: M, origin: Arr<F>) -> Arr<F> {
    with_merged_rows(x, |x| x.rows().map(|row| squared_distance::<F, M>(row, origin, origin.dot(origin))))
}

/// Each row's squared distance to the centre that its label names.
pub fn residuals<F: Float, M: Matrix<F>>(x: M, centres: Arr<Vec<F>>, labels: Arr<u32>) -> Arr<F> {
    let squares = centres.map(|centre| centre.dot(centre));
    let residual = |(row, label)| squared_distance::<F, M>(row, centres.at(label), squares.at(label));
    with_merged_rows(x, |x| x.rows().zip(labels).map(residual))
}

/// `f` of the same matrix with no column twice in a row. Most are so already, and are spared the sort.
fn with_merged_rows<F: Float, M: Matrix<F>>(x: M, f: impl Fn(M) -> Arr<F>) -> Arr<F> {
    if !M::IS_SPARSE {
        return f(x);
    }
    let are_merged = x.rows().all(|row| is_merged(row.entries()));
    cond(are_merged, || f(x), || f(M::from_rows(x.rows().map(Vector::merged), x.columns())))
}

/// `row` is merged, and `square` is the squared length of `centre`.
fn squared_distance<F: Float, M: Matrix<F>>(row: M::Row, centre: Arr<F>, square: Exp<F>) -> Exp<F> {
    if !M::IS_SPARSE {
        return (row.values() - centre).map(Exp::square).sum();
    }
    let stored = row.entries().map(|(j, a)| (a, centre.at(j)));
    let unstored = square - stored.map(|(_, c)| c.square()).sum();
    stored.map(|(a, c)| (a - c).square()).sum() + unstored.max(real::<F>(0.0))
}
