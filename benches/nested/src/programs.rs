//! The workloads, as a user would write them. Three are the examples' own programs.

#[path = "../../../examples/spmv/program.rs"]
mod product;
#[path = "../../../examples/pagerank/program.rs"]
#[expect(dead_code, reason = "the benchmark counts its rounds, and is given the links")]
mod ranking;
#[path = "../../../examples/softmax/program.rs"]
mod weighting;

use flatwork::prelude::*;
use ranking::{Links, even, surf};

pub use {product::spmv, weighting::softmax};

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

pub fn pagerank<F: Float>(links: Links, rounds: Exp<usize>) -> Arr<F> {
    while_loop((even(links), 0), |(_, done)| done.lt(rounds), |(rank, done)| (surf(links, rank), done + 1)).0
}
