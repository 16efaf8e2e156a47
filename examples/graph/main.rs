//! Runs the graph library on a file.

mod network;

use clap::Parser;
use network::Network;
use std::path::PathBuf;

/// Prints a graph's PageRank, triangles, components, breadth-first search and minimum spanning forest
#[derive(Parser)]
struct Options {
    /// An edge list, or a Matrix Market file with `.mtx` in its name; plain or compressed
    file: PathBuf,
}

fn main() -> flatwork::Result<()> {
    println!("{}", Network::read(&Options::parse().file)?.report()?.join("\n"));
    Ok(())
}
