//! Runs the graph library on a file.

#[path = "../backend/mod.rs"]
mod backend;
mod network;

use clap::Parser;
use network::Network;
use std::path::PathBuf;

/// Prints a graph's PageRank, triangles, components, breadth-first search and minimum spanning forest
#[derive(Parser)]
struct Options {
    /// An edge list, or a Matrix Market file with `.mtx` in its name; plain or compressed
    file: PathBuf,
    #[command(flatten)]
    choice: backend::Choice,
}

fn main() -> flatwork::Result<()> {
    let Options { file, choice } = Options::parse();
    let backend = choice.open()?;
    println!("{}", Network::read(&file)?.report(&backend)?.join("\n"));
    Ok(())
}
