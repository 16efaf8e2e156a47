//! First values of parameters. They are pure functions of a seed, so give each tensor its own: `hash((seed, 1))`.

use super::{Dense, real};
use crate::prelude::*;

/// A size of a parameter, staged or literal.
pub trait Size: IntoStaged<Element = usize> + Copy {}

impl<S: IntoStaged<Element = usize> + Copy> Size for S {}

/// A vector of zeros.
///
#[doc = example!("assert_eq!(eval(2, flatwork::nn::init::zeros::<f32>)?.to_vec(), [0.0, 0.0]);")]
#[track_caller]
pub fn zeros<F: Float>(len: impl Size) -> Arr<F> {
    repeat(real::<F>(0.0), lit(len))
}

/// A matrix that is uniform between `-bound` and `bound`.
///
#[doc = example!(
    "let widest = eval(7, |seed| flatwork::nn::init::uniform(30, 40, lit(0.5), seed).concat().map(Exp::abs).max())?;",
    "assert!(0.49 < widest && widest <= 0.5);"
)]
#[track_caller]
pub fn uniform<F: Float>(rows: impl Size, columns: impl Size, bound: Exp<F>, seed: Exp<u64>) -> Dense<F> {
    range(rows).map(|i| range(columns).map(|j| (random::<F>(seed, (i, j)) - real(0.5)) * (bound + bound)))
}

/// A matrix that is normal, with mean 0 and the standard deviation `deviation`.
///
#[doc = example!(
    "let power = eval(7, |seed| flatwork::nn::init::normal(90, 90, lit(3.0), seed).concat().map(Exp::square).mean())?;",
    "assert!(8.5 < power && power < 9.5);"
)]
#[track_caller]
pub fn normal<F: Float>(rows: impl Size, columns: impl Size, deviation: Exp<F>, seed: Exp<u64>) -> Dense<F> {
    range(rows).map(|i| range(columns).map(|j| random_normal::<F>(seed, (i, j)) * deviation))
}

/// Glorot and Bengio's weights: uniform, with the variance `2 / (inputs + outputs)`.
///
#[doc = example!(
    "let power = eval(7, |seed| flatwork::nn::init::glorot::<f32>(150, 50, seed).concat().map(Exp::square).mean())?;",
    "assert!(0.0095 < power && power < 0.0105);"
)]
#[track_caller]
pub fn glorot<F: Float>(inputs: impl Size, outputs: impl Size, seed: Exp<u64>) -> Dense<F> {
    uniform(inputs, outputs, (real::<F>(6.0) / (lit(inputs) + lit(outputs)).cast::<F>()).sqrt(), seed)
}

/// He's weights, for a layer that is followed by `relu`: uniform, with the variance `2 / inputs`.
///
#[doc = example!(
    "let power = eval(7, |seed| flatwork::nn::init::he::<f32>(200, 50, seed).concat().map(Exp::square).mean())?;",
    "assert!(0.0095 < power && power < 0.0105);"
)]
#[track_caller]
pub fn he<F: Float>(inputs: impl Size, outputs: impl Size, seed: Exp<u64>) -> Dense<F> {
    uniform(inputs, outputs, (real::<F>(6.0) / lit(inputs).cast::<F>()).sqrt(), seed)
}
