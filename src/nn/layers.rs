//! Layers that treat each row alone, and activations.

use super::init::{Size, glorot, zeros};
use super::{Dense, real};
use crate::prelude::*;

/// An element of the rows that a layer takes: a number of a dense row, or a (column, value) pair of a sparse one.
pub trait Feature<F: Float>: Element {
    /// `x` times a matrix that has a row for each of its columns.
    fn project(x: Arr<Vec<Self>>, weight: Dense<F>) -> Dense<F>;

    /// The same feature, with `f` of its value.
    fn map_value(feature: Of<Self>, f: impl Fn(Exp<F>) -> Exp<F>) -> Of<Self>;
}

impl<F: Float> Feature<F> for F {
    #[track_caller]
    fn project(x: Dense<F>, weight: Dense<F>) -> Dense<F> {
        x.matmul(weight)
    }

    fn map_value(value: Exp<F>, f: impl Fn(Exp<F>) -> Exp<F>) -> Exp<F> {
        f(value)
    }
}

impl<F: Float> Feature<F> for (u32, F) {
    #[track_caller]
    fn project(x: Arr<Vec<Self>>, weight: Dense<F>) -> Dense<F> {
        x.map(|row| row.map(|(j, a)| a * weight.at(j)).sum_rows(weight.width()))
    }

    fn map_value((column, value): Of<Self>, f: impl Fn(Exp<F>) -> Exp<F>) -> Of<Self> {
        (column, f(value))
    }
}

/// `x · weight + bias`.
#[derive(Clone, Debug, PartialEq, Element)]
pub struct Linear<F: Float> {
    /// inputs × outputs, which is the transpose of PyTorch's.
    pub weight: PArray<Vec<F>>,
    /// One for each output.
    pub bias: PArray<F>,
}

impl<F: Float> LinearExp<F> {
    /// [`glorot`] weights, and no bias yet.
    #[track_caller]
    pub fn new(inputs: impl Size, outputs: impl Size, seed: Exp<u64>) -> Self {
        Self { weight: glorot(inputs, outputs, seed), bias: zeros(outputs) }
    }

    /// A row of outputs for each dense or sparse row of `x`.
    ///
    #[doc = example!(
        "let layer = flatwork::nn::Linear { weight: PArray::regular([1.0, 10.0], 1)?, bias: PArray::from([0.5]) };",
        "let (dense, sparse) = ([vec![2.0, 3.0]], [vec![(1u32, 3.0)]]);",
        "let (a, b) = eval((&layer, &dense, &sparse), |(layer, a, b)| (layer.apply(a), layer.apply(b)))?;",
        "assert_eq!((a.to_vec(), b.to_vec()), (vec![vec![32.5]], vec![vec![30.5]]));"
    )]
    #[track_caller]
    pub fn apply<X: Feature<F>>(self, x: Arr<Vec<X>>) -> Dense<F> {
        X::project(x, self.weight).map(|row| row + self.bias)
    }
}

/// The mean of each bag's rows of `table`; zeros for an empty bag. For a weighted sum, see [`Feature::project`].
///
#[doc = example!(
    "let (table, bags) = ([vec![1.0], vec![4.0]], [vec![0, 1, 1], vec![]]);",
    "assert_eq!(flatwork::compile(flatwork::nn::embedding_bag)?.run((&table, &bags))?.to_vec(), [[3.0], [0.0]]);"
)]
#[track_caller]
pub fn embedding_bag<F: Float>(table: Dense<F>, bags: Arr<Vec<u32>>) -> Dense<F> {
    bags.map(|bag| table.gather(bag).mean_rows(table.width()))
}

/// `x` where it is positive, and otherwise `slope * x`.
///
#[doc = example!("assert_eq!(eval(-2.0, |x| flatwork::nn::leaky_relu(x, 0.25))?, -0.5);")]
#[track_caller]
pub fn leaky_relu<F: Float>(x: Exp<F>, slope: f64) -> Exp<F> {
    select(x.gt(real::<F>(0.0)), x, real::<F>(slope) * x)
}

/// `x` where it is positive, and otherwise `exp(x) - 1`.
///
#[doc = example!("assert_eq!(eval(&[-50.0, 2.0], |xs| xs.map(flatwork::nn::elu))?.to_vec(), [-1.0, 2.0]);")]
#[track_caller]
pub fn elu<F: Float>(x: Exp<F>) -> Exp<F> {
    let zero = real::<F>(0.0);
    select(x.gt(zero), x, x.min(zero).exp_m1())
}
