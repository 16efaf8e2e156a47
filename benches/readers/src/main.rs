//! Reads one file once for each line of standard input, and prints the seconds, the entries and their sum.

use flatwork::io::{self, Header, Matrix};
use std::{env, error::Error, time::Instant};

fn timed<R>(read: impl Fn() -> flatwork::Result<R>, digest: impl Fn(R) -> (usize, f64)) -> Result<(), Box<dyn Error>> {
    for request in std::io::stdin().lines() {
        request?;
        let start = Instant::now();
        let result = read()?;
        let seconds = start.elapsed().as_secs_f64();
        let (entries, sum) = digest(result);
        println!("{seconds} {entries} {sum}");
    }
    Ok(())
}

fn matrix_digest(matrix: Matrix<f64>) -> (usize, f64) {
    let (_, values) = matrix.rows.concat().unzip();
    (values.len(), values.as_slice().iter().map(|value| value.abs()).sum())
}

/// Sums the targets as the file writes them; a name counts as its length.
fn graph_digest(graph: io::Graph) -> (usize, f64) {
    let names = (0..graph.ids.len() as u32).map(|node| graph.ids.name(node));
    let values: Vec<f64> = names.map(|name| name.parse().unwrap_or(name.len() as f64)).collect();
    let targets = graph.neighbors.concat();
    (targets.len(), targets.as_slice().iter().map(|&target| values[target as usize]).sum())
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["matrix", path] => timed(|| io::read_matrix_market(path), matrix_digest),
        ["svmlight", path] => timed(|| io::read_svmlight(path), |data| matrix_digest(data.features)),
        ["edges", path] => timed(|| io::read_edge_list(path), graph_digest),
        ["names", path] => timed(|| io::read_edge_list_with(path, Header::Absent), graph_digest),
        _ => Err("usage: flatwork-bench-readers matrix|svmlight|edges|names FILE".into()),
    }
}
