//! Clusters the rows of a file, or generated points, by k-means.

#[path = "../backend/mod.rs"]
mod backend;
#[path = "../blobs/mod.rs"]
mod blobs;
#[path = "../picture/mod.rs"]
mod picture;
mod plot;
#[path = "../progress/mod.rs"]
mod progress;

use clap::Parser;
use flatwork::learn::{self, KMeans};
use flatwork::{Result, approximate::BestEffort, io::read_svmlight, linalg::AsMatrix};
use std::{path::PathBuf, time::Instant};

/// Finds clusters by k-means, and prints their inertia and their sizes
#[derive(Parser)]
struct Options {
    /// An svmlight file, whose labels are ignored. Without one, it generates points in the plane
    file: Option<PathBuf>,
    /// How many points to generate
    #[arg(long, default_value_t = 100_000, conflicts_with = "file")]
    points: usize,
    /// How many to find
    #[arg(long, default_value_t = 12)]
    clusters: usize,
    /// Keeps the best fit from this many starts
    #[arg(long, default_value_t = 4)]
    restarts: usize,
    /// Of the starts, and of the points
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Best effort: stops looking at a row once it has stayed in its cluster for so many rounds
    #[arg(long, value_name = "ROUNDS")]
    patience: Option<u32>,
    /// Draws the clusters in this PNG file
    #[arg(long, value_name = "FILE")]
    picture: Option<PathBuf>,
    /// Writes the model to this file
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    #[command(flatten)]
    choice: backend::Choice,
}

fn main() -> Result<()> {
    let options = Options::parse();
    match &options.file {
        Some(path) => run(&options, &read_svmlight(path)?.features),
        None => run(&options, &blobs::generate((options.points, 2), options.clusters.max(1), 16.0, options.seed)?),
    }
}

fn run(options: &Options, x: &impl AsMatrix<f64>) -> Result<()> {
    let (&Options { clusters, restarts, seed, patience, .. }, backend) = (options, options.choice.open()?);
    let best_effort = patience.map_or(BestEffort::OFF, |patience| BestEffort { patience, revisit: 0 });
    let kmeans = KMeans { clusters, restarts, seed, best_effort, ..KMeans::default() };
    let (bar, start) = (progress::bar(restarts, "starts"), Instant::now());
    let (model, labels) = kmeans.fit_watched(&backend, x, |round| {
        bar.inc(u64::from(round == 1));
        bar.set_message(format!("(round {round})"));
    })?;
    let (time, report) = (start.elapsed(), model.report());
    drop(bar);

    let mut sizes = vec![0; clusters];
    labels.iter().for_each(|label| sizes[label as usize] += 1);
    println!("{} rows took {time:.1?}; the best of {restarts} starts took {} rounds", labels.len(), report.iterations);
    println!("inertia: {:.3}\nsizes: {sizes:?}", report.objective);
    options.picture.as_ref().map_or(Ok(()), |path| plot::draw(path, x, model.centres(), &labels))?;
    options.save.as_ref().map_or(Ok(()), |path| learn::save(path, &model))
}
