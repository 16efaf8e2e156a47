//! Measures what relaxed dependencies and best effort gain and lose.

#[path = "../backend/mod.rs"]
mod backend;
#[path = "../blobs/mod.rs"]
mod blobs;
mod communities;
mod learning;
mod ranking;
mod table;

use clap::Parser;
use flatwork::approximate::{BestEffort, Relaxed};
use flatwork::{Result, io};
use std::path::PathBuf;

/// Prints the time and the error of five iterative programs, exact and under several policies, as Markdown tables
#[derive(Parser)]
struct Options {
    /// An edge list, for PageRank and label propagation
    graph: PathBuf,
    /// An svmlight file, for logistic regression
    examples: PathBuf,
    #[command(flatten)]
    choice: backend::Choice,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let relaxed = [0.0, 0.001, 0.01, 0.1, 1.0].map(|share| Relaxed { share });
    let efforts = [(0, 1), (8, 4), (4, 8), (8, 0), (2, 0)].map(|(patience, revisit)| BestEffort { patience, revisit });
    let (backend, examples) = (options.choice.open()?, io::read_svmlight(&options.examples)?);
    let graph = io::read_edge_list(&options.graph)?;
    let web = ranking::Web::new(&graph.neighbors)?;

    web.sweep(&backend, &relaxed)?;
    learning::descend(&backend, &examples, &relaxed)?;
    communities::propagate(&backend, &graph.undirected().neighbors, &efforts)?;
    web.settle(&backend, &efforts)?;
    learning::cluster(&backend, &efforts)
}
