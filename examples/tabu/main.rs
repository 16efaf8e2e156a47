//! Cuts a graph in two so that heavy edges cross, by many tabu searches at once.

#[path = "../backend/mod.rs"]
mod backend;
#[path = "../picture/mod.rs"]
mod picture;
#[path = "../progress/mod.rs"]
mod progress;
mod search;

use clap::{Parser, value_parser};
use flatwork::{Error, ErrorKind, Result, compile, eval, eval_on, io::read_edge_list, prelude::*};
use search::{Search, SearchExp, Weighted};
use std::path::{Path, PathBuf};
use std::time::Instant;

/// Searches for the maximum cut of an undirected graph
#[derive(Parser)]
struct Options {
    /// An edge list, with or without weights; without one, a random graph of 800 nodes is made
    file: Option<PathBuf>,
    /// How many searches to run side by side
    #[arg(long, default_value_t = 16, value_parser = value_parser!(u64).range(1..))]
    searches: u64,
    /// How many nodes each one moves
    #[arg(long, default_value_t = 10_000, value_parser = value_parser!(u32).range(1..=1_000_000_000))]
    steps: u32,
    /// Draws how each search's cut (grey) and the record (red) rise, in this PNG file
    #[arg(long, value_name = "FILE")]
    picture: Option<PathBuf>,
    #[command(flatten)]
    choice: backend::Choice,
}

fn main() -> Result<()> {
    let Options { file, searches, steps, picture, choice } = Options::parse();
    let (backend, g) = (choice.open()?, file.as_deref().map_or_else(random_graph, read)?);
    if g.is_empty() {
        return Err(Error::new(ErrorKind::Shape, "the graph has no nodes"));
    }
    let mut searches = eval_on(&backend, (&g, searches), |(g, n)| range(n).map(|seed| SearchExp::start(g, seed)))?;

    let (start, bar, advance) = (Instant::now(), progress::bar(steps as usize, "steps"), compile(search::advance)?);
    let survey = compile(|searches: Arr<Search>| (searches.map(|s| s.cut), searches.map(|s| s.best_cut).max()))?;
    let (stride, mut history) = (steps.div_ceil(200), Vec::new());
    for first in (0..steps).step_by(stride as usize) {
        searches = advance.run_on(&backend, (&g, searches, first, steps.min(first + stride)))?;
        let (cuts, record) = survey.run_on(&backend, &searches)?;
        bar.set_message(format!("(record {record})"));
        bar.inc(stride.into());
        history.push((cuts.to_vec(), record));
    }
    drop(bar);
    println!("{} searches of {steps} steps took {:.2?}", searches.len(), start.elapsed());

    let (cut, total, on_one_side) = eval_on(&backend, (&g, &searches), |(g, searches)| {
        let sides = searches.max_by_key(|search| search.best_cut).unwrap().best_sides;
        (search::cut(g, sides), g.concat().unzip().1.sum() / 2.0, sides.count(|side| side.gt(0.0)))
    })?;
    println!("the best cut weighs {cut} of {total}, and parts {on_one_side} nodes from {}", g.len() - on_one_side);
    picture.map_or(Ok(()), |path| draw(&path, &history))
}

fn undirected(edges: Arr<(u32, u32, f64)>, nodes: Exp<usize>) -> Weighted {
    edges
        .filter(|(u, v, _)| u.ne(v))
        .flat_map(|(u, v, weight)| array([(u, (v, weight)), (v, (u, weight))]))
        .group(nodes)
}

/// Each line is an edge, which weighs 1 if the file has no weights.
fn read(path: &Path) -> Result<PArray<Vec<(u32, f64)>>> {
    let list = read_edge_list(path)?;
    let weights = list.weights.map_or_else(|| vec![1.0; list.neighbors.concat().len()].into(), |rows| rows.concat());
    eval((&list.neighbors, &weights), |(g, weights)| {
        let (sources, targets) = flatwork::graph::edges(g).unzip();
        undirected(
            zip((sources, targets, weights.map(|w| ensure(w.is_finite(), "a weight is not finite", w)))),
            g.len(),
        )
    })
}

fn random_graph() -> Result<PArray<Vec<(u32, f64)>>> {
    let end = |edge, which: u8| (hash((edge, which)) % 800).cast::<u32>();
    eval(20_000u32, |edges| undirected(range(edges).map(|edge| (end(edge, 0), end(edge, 1), 1.0)), lit(800)))
}

/// Time runs to the right. The height spans from the least cut after the first tenth of the steps to the record.
fn draw(path: &Path, history: &[(Vec<f64>, f64)]) -> Result<()> {
    const HEIGHT: usize = 100;
    const DOT: usize = 4;
    let settled = history[history.len() / 10..].iter().flat_map(|(cuts, _)| cuts);
    let (low, high) = (settled.copied().fold(f64::INFINITY, f64::min), history[history.len() - 1].1);
    let row_of = |cut: f64| 2 + ((high - cut) / (high - low) * (HEIGHT - 4) as f64) as usize;
    picture::save(path, (DOT * HEIGHT, DOT * history.len()), |row, column| match &history[column / DOT] {
        &(_, record) if row_of(record) == row / DOT => [214, 39, 40],
        (cuts, _) if cuts.iter().any(|&cut| row_of(cut) == row / DOT) => [170; 3],
        _ => [255; 3],
    })
}
