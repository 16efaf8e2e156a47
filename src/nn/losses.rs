//! How well rows of scores predict classes.

use super::Dense;
use crate::prelude::*;

/// The mean of `-ln(softmax(row)[class])`; NaN if there are no rows. A class outside its row is an error.
///
#[doc = example!(
    "let loss = flatwork::compile(flatwork::nn::cross_entropy)?;",
    "assert_eq!(loss.run((&[vec![5000.0, 0.0], vec![5000.0, 0.0]], &[0, 1]))?, 2500.0);"
)]
#[track_caller]
pub fn cross_entropy<F: Float>(logits: Dense<F>, classes: Arr<u32>) -> Exp<F> {
    logits.zip(classes).map(|(row, class)| row.logsumexp() - row.at(class)).mean()
}

/// The share of rows whose first greatest score is that of their class; NaN if there are no rows.
///
#[doc = example!(
    "let accuracy = flatwork::compile(flatwork::nn::accuracy)?;",
    "assert_eq!(accuracy.run((&[vec![3.0, 1.0], vec![3.0, 1.0]], &[0, 1]))?, 0.5);"
)]
#[track_caller]
pub fn accuracy<F: Float>(logits: Dense<F>, classes: Arr<u32>) -> Exp<F> {
    logits
        .zip(classes)
        .map(|(row, class)| row.argmax().map_or(false, |best| best.eq(class.cast::<usize>())).cast::<F>())
        .mean()
}
