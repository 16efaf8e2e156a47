//! Takes the softmax of every row of a ragged array: shows the plan and the first rows, and checks the rows' sums.

#[path = "../backend/mod.rs"]
mod backend;
mod program;
#[path = "../skewed/mod.rs"]
mod skewed;

use clap::Parser;
use flatwork::{PArray, Result, compile, io::read_matrix_market};
use skewed::Shape;
use std::{path::PathBuf, time::Instant};

const SHOWN: usize = 5;

/// Takes the softmax of the stored values in each row of a sparse matrix
#[derive(Parser)]
struct Options {
    /// A Matrix Market file, plain or compressed; without one, random rows are made
    file: Option<PathBuf>,
    /// The lengths of the random rows
    #[arg(long, default_value = "short", conflicts_with = "file")]
    shape: Shape,
    #[command(flatten)]
    choice: backend::Choice,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let backend = options.choice.open()?;
    let scores = options.file.map_or_else(|| random_scores(options.shape), read_scores)?;

    let softmax = compile(program::softmax)?.on(backend);
    println!("{}", softmax.explain(&scores)?);
    let start = Instant::now();
    let weights = softmax.run(&scores)?;
    weights.fetch()?;
    println!("{} scores in {} rows took {:.2?}", scores.concat().len(), scores.len(), start.elapsed());

    for (scores, weights) in scores.iter().zip(weights.iter()).take(SHOWN) {
        println!("{} → {}", abridged(&scores), abridged(&weights));
    }
    let sums = weights.iter().filter(|row| !row.is_empty()).map(|row| row.into_iter().map(f64::from).sum::<f64>());
    let worst = sums.map(|sum| (sum - 1.0).abs()).max_by(f64::total_cmp).unwrap_or(0.0);
    println!("the weights of a row differ from a sum of 1 by at most {worst:.1e}");
    Ok(())
}

fn read_scores(file: PathBuf) -> Result<PArray<Vec<f32>>> {
    let rows = read_matrix_market(file)?.rows;
    let (_, values) = rows.concat().unzip();
    PArray::from_offsets(rows.offsets::<usize>()?, values)
}

fn random_scores(shape: Shape) -> Result<PArray<Vec<f32>>> {
    let (scores, mut rng) = (1_000_000, fastrand::Rng::with_seed(1));
    PArray::from_lengths(shape.row_lengths(scores, &mut rng), PArray::from_fn(scores, |_| 8.0 * rng.f32() - 4.0))
}

fn abridged(row: &[f32]) -> String {
    if row.len() > SHOWN {
        format!("{:.3?} and {} more", &row[..SHOWN], row.len() - SHOWN)
    } else {
        format!("{row:.3?}")
    }
}
