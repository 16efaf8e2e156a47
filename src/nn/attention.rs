//! Scaled dot-product attention within one sequence. Map it over sequences or heads: none is padded.

use super::{Dense, real};
use crate::prelude::*;

/// For each query, the mean of the values, weighted by the softmax of its scaled products with their keys.
///
#[doc = example!(
    "let batch = [vec![vec![1.0], vec![1.0]], vec![], vec![vec![5.0]]];",
    "let mixed = eval(&batch, |batch| batch.map(|x| flatwork::nn::attention(x, x, 2.0 * x)))?;",
    "assert_eq!(mixed.concat().to_vec(), [[2.0], [2.0], [10.0]]);"
)]
#[track_caller]
pub fn attention<F: Float>(queries: Dense<F>, keys: Dense<F>, values: Dense<F>) -> Dense<F> {
    queries.map(|query| weights(query, keys)).matmul(values)
}

/// [`attention`] in which a token sees only itself and those before it. All three must be equally long.
///
#[doc = example!(
    "let mixed = eval(&[vec![2.0], vec![4.0]], |x| flatwork::nn::causal_attention(0.0 * x, x, x))?;",
    "assert_eq!(mixed.to_vec(), [[2.0], [3.0]]);"
)]
#[track_caller]
pub fn causal_attention<F: Float>(queries: Dense<F>, keys: Dense<F>, values: Dense<F>) -> Dense<F> {
    zip((queries, keys, values)).enumerate().map(|(t, (query, ..))| {
        let seen = weights(query, keys.take(t + 1)).zip(values.take(t + 1));
        seen.map(|(weight, value)| weight * value).sum_rows(values.width())
    })
}

fn weights<F: Float>(query: Arr<F>, keys: Dense<F>) -> Arr<F> {
    let scale = real::<F>(1.0) / query.len().cast::<F>().sqrt();
    (keys.map(|key| query.dot(key)) * scale).softmax()
}
