//! The workloads, as a user would write them. Two are the examples' own programs.

#[path = "../../../examples/spmv/program.rs"]
mod product;
#[path = "../../../examples/classics/sorting.rs"]
#[expect(dead_code, reason = "only quicksort is timed")]
mod sorting;
#[path = "../../../examples/softmax/program.rs"]
mod weighting;

use flatwork::graph::{self, Graph};
use flatwork::prelude::*;

pub use {product::spmv, sorting::quicksort, weighting::softmax};

pub fn sum<F: Float>(rows: Arr<Vec<F>>) -> Arr<F> {
    rows.map(|row| row.sum())
}

pub fn argmax<F: Float>(rows: Arr<Vec<F>>) -> Arr<Option<usize>> {
    rows.map(|row| row.argmax())
}

pub fn standardise<F: Float>(rows: Arr<Vec<F>>) -> Arr<Vec<F>> {
    rows.map(|row| {
        let centred = row - row.mean();
        let variance = centred.map(Exp::square).mean();
        centred / (variance + lit(1e-5).cast()).sqrt()
    })
}

/// A sparse matrix times a row of features for each of its columns.
pub fn spmm<F: Float>(m: Arr<Vec<(u32, F)>>, x: Arr<Vec<F>>) -> Arr<Vec<F>> {
    m.map(|row| row.map(|(j, a)| a * x.at(j)).sum_rows(x.width()))
}

pub fn pagerank<F: Float>((sources, degrees): (Graph, Arr<u32>), rounds: Exp<usize>) -> Arr<F> {
    let even = repeat((1.0 / sources.len().cast::<f64>()).cast(), sources.len());
    range(rounds).fold(even, |rank, _| graph::pagerank_step(sources, degrees, lit(0.85).cast(), rank))
}

pub fn filter<F: Float>(rows: Arr<Vec<F>>) -> Arr<Vec<F>> {
    rows.map(|row| row.filter(|x| x.gt(lit(0).cast::<F>())))
}

pub fn sort<F: Float>(rows: Arr<Vec<F>>) -> Arr<Vec<F>> {
    rows.map(|row| row.sort())
}

/// The count is the only element, since every workload fills an array.
pub fn triangles(neighbours: Arr<Vec<u32>>) -> Arr<usize> {
    array([flatwork::graph::triangles(neighbours)])
}
