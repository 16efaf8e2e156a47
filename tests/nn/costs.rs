//! What the layers store and visit, by counts.

use flatwork::graph::Graph;
use flatwork::nn::{self, Dense, Dropout, GatExp, LinearExp};
use flatwork::{Result, compile, eval, prelude::*};

fn ring(nodes: u32, degree: u32) -> PArray<Vec<u32>> {
    (0..nodes).map(|u| (0..degree).map(|i| (u + i) % nodes).collect()).collect()
}

#[test]
fn graph_attention_never_stores_a_feature_for_each_edge() -> Result<()> {
    let both_ways = compile(|layer: GatExp<f32>, g: Graph, x: Dense<f32>, seed: Exp<u64>| {
        let loss = |(layer, x): (GatExp<f32>, Dense<f32>)| {
            layer.apply(g, x, Dropout::new(0.5, seed)).concat().map(Exp::square).sum()
        };
        value_and_grad(loss, (layer, x))
    })?;
    let (nodes, heads) = (32, 2);
    let peak = |degree, outputs: usize| -> Result<usize> {
        let layer = eval(1, |seed| GatExp::<f32>::new(4, heads, outputs, seed))?;
        let x = PArray::regular(vec![1.0; 4 * nodes], 4)?;
        Ok(both_ways.measure((layer, ring(nodes as u32, degree), x, 7))?.1.peak_bytes)
    };
    let edges = nodes * 200;
    assert!(peak(200, 128)? < edges * heads * 128 * size_of::<f32>() / 4);
    // An edge costs a few scalars for each head, at any width.
    for outputs in [8, 128] {
        let per_edge = (peak(400, outputs)? - peak(200, outputs)?) / (edges * heads);
        assert!(per_edge <= 48, "{per_edge} bytes at the width {outputs}");
    }
    Ok(())
}

#[test]
fn a_step_on_an_embedding_table_costs_the_rows_that_it_touches() -> Result<()> {
    type Model = (Dense<f32>, LinearExp<f32>);
    let step = compile(|model: Model, bags: Graph, classes: Arr<u32>| {
        let loss = |(table, layer): Model| nn::cross_entropy(layer.apply(nn::embedding_bag(table, bags)), classes);
        nn::sgd(model, grad(loss, model), 0.1)
    })?;
    let measure = |rows: usize| -> Result<_> {
        let model = (PArray::regular(vec![1.0; rows * 8], 8)?, eval(1, |seed| LinearExp::<f32>::new(8, 3, seed))?);
        let ((table, _), cost) = step.measure((model, &[vec![7, 70, 7], vec![], vec![2]], &[0, 1, 2]))?;
        let moved = table.concat().iter().enumerate().filter(|&(_, x)| x != 1.0).map(|(i, _)| i / 8).collect();
        Ok((cost, moved))
    };
    let ((small, _), (large, moved)): ((_, Vec<_>), (_, Vec<_>)) = (measure(100)?, measure(200_000)?);
    assert_eq!(moved, [[2; 8], [7; 8], [70; 8]].concat());
    assert_eq!((large.elements, large.peak_bytes), (small.elements, small.peak_bytes));
    Ok(())
}

#[test]
fn sampling_costs_the_sample() -> Result<()> {
    let sample = compile(|g, targets, seed| nn::sample_subgraph(g, targets, &[4, 4], seed))?;
    for g in [ring(50_000, 10), ring(100, 5000)] {
        let (_, cost) = sample.measure((&g, &[3, 50], 7))?;
        assert!(cost.elements < 5000 && cost.peak_bytes < 10_000, "{cost:?}");
    }
    Ok(())
}
