//! Layers that pass messages. Row `u` of their graph holds the nodes that `u` hears from.

use super::init::{Size, glorot, zeros};
use super::{Dense, Dropout, Feature, embedding_bag, leaky_relu, real};
use crate::graph::Graph;
use crate::prelude::*;

/// The graph with exactly one edge from each node to itself, last in its row.
///
#[doc = example!(
    "assert_eq!(eval(&[vec![0, 1], vec![]], flatwork::nn::with_self_loops)?.to_vec(), [vec![1, 0], vec![1]]);"
)]
#[track_caller]
pub fn with_self_loops(g: Graph) -> Graph {
    g.indices().zip(g).map(|(u, vs)| vs.filter(|v| v.ne(u)).push(u))
}

/// Kipf and Welling's graph convolution.
#[derive(Clone, Debug, PartialEq, Element)]
pub struct Gcn<F: Float> {
    /// inputs × outputs.
    pub weight: PArray<Vec<F>>,
    /// One for each output.
    pub bias: PArray<F>,
}

impl<F: Float> GcnExp<F> {
    /// [`glorot`] weights, and no bias yet.
    #[track_caller]
    pub fn new(inputs: impl Size, outputs: impl Size, seed: Exp<u64>) -> Self {
        Self { weight: glorot(inputs, outputs, seed), bias: zeros(outputs) }
    }

    /// Sums each node's projected neighbours, each divided by the roots of both rows' lengths. A node whose row is
    /// empty sends nothing. It adds no edges, so for the paper's layer pass a graph [`with_self_loops`].
    ///
    #[doc = example!(
        "let layer = flatwork::nn::Gcn { weight: PArray::regular([2.0], 1)?, bias: PArray::from([0.5]) };",
        "let (g, x) = ([vec![0, 1, 1, 1], vec![1]], [vec![4.0], vec![1.0]]);",
        "assert_eq!(eval((&layer, &g, &x), |(layer, g, x)| layer.apply(g, x))?.to_vec(), [[5.5], [2.5]]);"
    )]
    #[track_caller]
    pub fn apply<X: Feature<F>>(self, g: Graph, x: Arr<Vec<X>>) -> Dense<F> {
        let h = X::project(x, self.weight);
        let scale = g.map(|vs| select(vs.is_empty(), real::<F>(0.0), real::<F>(1.0) / vs.len().cast::<F>().sqrt()));
        let sent = scale.zip(h).map(|(scale, h)| scale * h);
        g.zip(scale).map(|(vs, scale)| scale * sent.gather(vs).sum_rows(self.bias.len()) + self.bias)
    }
}

/// Hamilton, Ying and Leskovec's GraphSAGE, which averages the neighbours.
#[derive(Clone, Debug, PartialEq, Element)]
pub struct Sage<F: Float> {
    /// inputs × outputs, for the node itself.
    pub own: PArray<Vec<F>>,
    /// inputs × outputs, for the mean of its neighbours.
    pub neighbors: PArray<Vec<F>>,
    /// One for each output.
    pub bias: PArray<F>,
}

impl<F: Float> SageExp<F> {
    /// [`glorot`] weights, and no bias yet.
    #[track_caller]
    pub fn new(inputs: impl Size, outputs: impl Size, seed: Exp<u64>) -> Self {
        let [own, neighbors] = [0, 1].map(|part| glorot(inputs, outputs, hash((seed, part))));
        Self { own, neighbors, bias: zeros(outputs) }
    }

    /// Each node's projection, plus that of the mean of its neighbours if it has any.
    ///
    #[doc = example!(
        "let (own, neighbors) = (PArray::regular([10.0], 1)?, PArray::regular([1.0], 1)?);",
        "let layer = flatwork::nn::Sage { own, neighbors, bias: PArray::from([0.0]) };",
        "let (g, x) = ([vec![0, 1], vec![]], [vec![4.0], vec![2.0]]);",
        "assert_eq!(eval((&layer, &g, &x), |(layer, g, x)| layer.apply(g, x))?.to_vec(), [[43.0], [20.0]]);"
    )]
    #[track_caller]
    pub fn apply<X: Feature<F>>(self, g: Graph, x: Arr<Vec<X>>) -> Dense<F> {
        let heard = embedding_bag(X::project(x, self.neighbors), g);
        (X::project(x, self.own) + heard).map(|row| self.bias + row)
    }
}

/// The graph attention of Veličković and others, with the heads' outputs side by side.
#[derive(Clone, Debug, PartialEq, Element)]
pub struct Gat<F: Float> {
    /// inputs × (heads · outputs).
    pub weight: PArray<Vec<F>>,
    /// heads × outputs: scores the node that an edge arrives at.
    pub receiver: PArray<Vec<F>>,
    /// heads × outputs: scores the node that it comes from.
    pub sender: PArray<Vec<F>>,
    /// heads · outputs.
    pub bias: PArray<F>,
}

impl<F: Float> GatExp<F> {
    /// [`glorot`] weights, and no bias yet. Each head has `outputs` features.
    #[track_caller]
    pub fn new(inputs: impl Size, heads: impl Size, outputs: impl Size, seed: Exp<u64>) -> Self {
        let width = lit(heads) * lit(outputs);
        let [receiver, sender] = [1, 2].map(|part| glorot(heads, outputs, hash((seed, part))));
        Self { weight: glorot(inputs, width, hash((seed, 0))), receiver, sender, bias: zeros(width) }
    }

    /// Each head weights a node's projected neighbours by the softmax of their scores, to which `dropout` applies. It
    /// adds no edges, so for the paper's layer pass a graph [`with_self_loops`].
    ///
    #[doc = example!(
        "use flatwork::nn::{Dropout, GatExp};",
        "let (g, x) = ([vec![0, 1], vec![1]], [vec![4.0], vec![1.0]]);",
        "let y = eval((&g, &x, 7), |(g, x, seed)| GatExp::<f32>::new(1, 4, 8, seed).apply(g, x, Dropout::OFF))?;",
        "assert_eq!((y.len(), y.concat().len()), (2, 64));"
    )]
    #[track_caller]
    pub fn apply<X: Feature<F>>(self, g: Graph, x: Arr<Vec<X>>, dropout: Dropout) -> Dense<F> {
        let (heads, outputs) = (self.sender.len(), self.sender.width());
        let h = X::project(x, self.weight);
        let [receiving, sending] = [self.receiver, self.sender]
            .map(Arr::concat)
            .map(|by| h.map(|h| by.zip(h).reshape(heads, outputs).map(|head| head.map(|(by, h)| by * h).sum())));
        // A `zip` would check this too, but then what the gradient needs of a constant graph would not be constant.
        let bias =
            ensure(g.len().eq(x.len()), "the graph and the features differ in their numbers of nodes", self.bias);
        g.enumerate().map(|(u, vs)| {
            let receiving = receiving.at(u);
            let scores = vs.map(|v| (receiving + sending.at(v)).map(|score| leaky_relu(score, 0.2)));
            let weights = dropout.fork(u).apply(scores.softmax_rows(heads));
            bias + vs.zip(weights).map(|(v, weights)| h.at(v) * weights.repeat_each(outputs)).sum_rows(bias.len())
        })
    }
}
