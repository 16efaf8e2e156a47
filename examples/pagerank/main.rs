//! Ranks the nodes of a graph, and prints the top ones.

#[path = "../backend/mod.rs"]
mod backend;
#[path = "../skewed/mod.rs"]
mod skewed;

use clap::Parser;
use flatwork::{Result, eval_on, graph, io::read_edge_list, prelude::*};
use skewed::Shape;
use std::{path::PathBuf, time::Instant};

/// Prints the nodes of a directed graph with the highest PageRank
#[derive(Parser)]
struct Options {
    /// An edge list, plain or compressed; without one, a random graph is made
    file: Option<PathBuf>,
    /// How many edges arrive at each node of the random graph
    #[arg(long, default_value = "power-law", conflicts_with = "file")]
    shape: Shape,
    /// How many nodes to print
    #[arg(long, default_value_t = 10)]
    top: usize,
    #[command(flatten)]
    choice: backend::Choice,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let backend = options.choice.open()?;
    let (neighbors, ids) = match options.file {
        Some(file) => {
            let graph = read_edge_list(file)?;
            graph.skipped.iter().for_each(|line| eprintln!("skipped the header `{line}`"));
            (graph.neighbors, Some(graph.ids))
        }
        None => (random_graph(options.shape)?, None),
    };

    let start = Instant::now();
    let ranking = eval_on(&backend, &neighbors, |g| graph::pagerank(g, lit(0.85), lit(1e-12)).top_k(options.top))?;
    ranking.fetch()?;
    println!("{} nodes and {} edges took {:.2?}", neighbors.len(), neighbors.concat().len(), start.elapsed());

    for (node, rank) in ranking.iter() {
        let id = ids.as_ref().map_or(node.to_string(), |ids| ids.name(node as u32).to_owned());
        println!("{id:>10}  {rank:.7}");
    }
    Ok(())
}

/// Every edge starts at a random node.
fn random_graph(shape: Shape) -> Result<PArray<Vec<u32>>> {
    let mut rng = fastrand::Rng::with_seed(1);
    let arriving = shape.row_lengths(1_000_000, &mut rng);
    let targets = (0..).zip(&arriving).flat_map(|(v, &count)| std::iter::repeat_n(v, count));
    PArray::from_pairs(arriving.len(), targets.map(|v| (rng.usize(..arriving.len()), v)))
}
