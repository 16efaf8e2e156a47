//! Dropout, with no state: what is dropped is a pure function of a seed and a key.

use super::{Feature, real};
use crate::prelude::*;

/// Zeroes each number with some probability, and scales the rest so that the mean stays.
///
/// Equal seeds drop the same positions. So make one per step, and [`fork`](Self::fork) it for each use in the model.
///
#[doc = example!(
    "let kept = eval(7, |seed| flatwork::nn::Dropout::new(0.5, seed).apply(repeat(repeat(3.0, 10), 10)).concat())?;",
    "assert!(kept.iter().all(|x| x == 0.0 || x == 6.0));"
)]
#[derive(Clone, Copy)]
pub struct Dropout(Option<(f64, Exp<u64>)>);

impl Dropout {
    /// Keeps everything, at no cost: for evaluation.
    pub const OFF: Self = Self(None);

    /// `rate` is the probability of dropping a number. It is an error unless that is in `0.0..1.0`.
    #[track_caller]
    pub fn new(rate: f64, seed: Exp<u64>) -> Self {
        let seed = ensure(lit((0.0..1.0).contains(&rate)), "the dropout rate is not at least 0 and below 1", seed);
        Self((rate != 0.0).then_some((rate, seed)))
    }

    /// The same rate, with choices that are independent of those of any other key.
    #[track_caller]
    pub fn fork(self, key: impl IntoStaged<Element: Ordered>) -> Self {
        Self(self.0.map(|(rate, seed)| (rate, hash((seed, key)))))
    }

    /// Drops from dense rows, or from the values of sparse ones.
    #[track_caller]
    pub fn apply<F: Float, X: Feature<F>>(self, rows: Arr<Vec<X>>) -> Arr<Vec<X>> {
        if self.0.is_none() {
            return rows;
        }
        rows.enumerate().map(|(i, row)| self.fork(i).apply_to_row(row))
    }

    /// Drops from one row.
    #[track_caller]
    pub fn apply_to_row<F: Float, X: Feature<F>>(self, row: Arr<X>) -> Arr<X> {
        let Some((rate, seed)) = self.0 else { return row };
        // The draw is an `f32` for either type, so that both drop the same positions.
        let factor = |j| select(random::<f32>(seed, j).lt(rate as f32), real::<F>(0.0), real::<F>(1.0 / (1.0 - rate)));
        row.enumerate().map(|(j, feature)| X::map_value(feature, |value| value * factor(j)))
    }
}
