//! Prints the greatest singular values of a matrix.

#[path = "../backend/mod.rs"]
mod backend;
mod input;

use clap::Parser;
use flatwork::linalg::TruncatedSvd;
use indicatif::ProgressBar;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// Prints the greatest singular values of a sparse matrix
#[derive(Parser)]
struct Options {
    /// A Matrix Market file with `.mtx` in its name, or a table of users, items and ratings; plain or compressed
    file: PathBuf,
    /// How many values to print, if the matrix has so many
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    top: u32,
    /// The most relative error of a value
    #[arg(long, default_value_t = TruncatedSvd::default().tolerance)]
    tolerance: f64,
    #[command(flatten)]
    choice: backend::Choice,
}

fn main() -> flatwork::Result<()> {
    let Options { file, top, tolerance, choice } = Options::parse();
    let backend = choice.open()?;
    let progress = ProgressBar::new_spinner().with_message("reading");
    progress.enable_steady_tick(Duration::from_millis(100));
    let matrix = input::read(&file)?;
    let (rows, columns, entries) = (matrix.rows.len(), matrix.columns, matrix.rows.concat().len());

    progress.set_message("decomposing");
    let (rank, start) = (rows.min(columns).min(top as usize), Instant::now());
    let svd = TruncatedSvd { rank, tolerance, ..Default::default() }.fit_on(&backend, &matrix)?;
    progress.finish_and_clear();

    println!(
        "{rows} × {columns} with {entries} entries took {} iterations and {:.2?}",
        svd.iterations,
        start.elapsed()
    );
    svd.values.iter().for_each(|value| println!("{value:.8e}"));
    Ok(())
}
