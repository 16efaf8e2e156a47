#[path = "../../../examples/belief/propagation.rs"]
mod propagation;

use crate::tables::assert_close;
use flatwork::{PArray, Result, eval, graph, prelude::*};
use propagation::FieldExp;

const NODES: usize = 6;

/// The beliefs after 100 rounds, and the marginals by a sum over all 3⁶ choices of states.
fn beliefs_and_marginals(edges: &[(u32, u32)], agreement: f32) -> Result<[Vec<f64>; 2]> {
    let evidence = Vec::from_iter((0..3 * NODES).map(|i| (i * i % 7) as f32 / 3.0));
    let (beliefs, change) = eval((edges, PArray::regular(evidence.clone(), 3)?), |(edges, evidence)| {
        let field = FieldExp::new(graph::undirected(graph::from_edges(edges, lit(NODES))), evidence, lit(agreement));
        let (messages, change) = range(100).fold((field.silence(), 1.0), |(messages, _), _| field.round(messages));
        (field.beliefs(messages), change)
    })?;
    assert!(change < 1e-5);

    let mut weights = [0.0; 3 * NODES];
    for choice in 0..3usize.pow(NODES as u32) {
        let state = |node: u32| choice / 3usize.pow(node) % 3;
        let chosen = (0..NODES).map(|node| 3 * node + state(node as u32));
        let agreeing = edges.iter().filter(|&&(u, v)| state(u) == state(v)).count() as f32;
        let weight = f64::from(chosen.clone().map(|at| evidence[at]).sum::<f32>() + agreement * agreeing).exp();
        chosen.for_each(|at| weights[at] += weight);
    }
    let total: f64 = weights[..3].iter().sum();
    Ok([beliefs.concat().iter().map(f64::from).collect(), weights.map(|weight| weight / total).into()])
}

#[test]
fn beliefs_are_exact_on_a_forest() -> Result<()> {
    for agreement in [1.5, -1.0] {
        let [beliefs, marginals] = beliefs_and_marginals(&[(0, 1), (2, 1), (1, 3), (4, 3)], agreement)?;
        assert_close(&beliefs, &marginals, 1e-5);
    }
    Ok(())
}

#[test]
fn beliefs_are_near_on_a_graph_with_loops() -> Result<()> {
    let [beliefs, marginals] = beliefs_and_marginals(&[(0, 1), (1, 2), (2, 3), (3, 0), (3, 4), (4, 5), (5, 2)], 0.7)?;
    assert_close(&beliefs, &marginals, 0.005);
    Ok(())
}
