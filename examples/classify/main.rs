//! Fits a classifier to one svmlight file, and tests it on another.

#[path = "../backend/mod.rs"]
mod backend;
mod experiment;

use clap::Parser;
use experiment::Experiment;
use flatwork::{Result, io::read_svmlight, learn};
use indicatif::ProgressBar;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// Fits a classifier, and prints its objective and how many rows of the test set it gets right
#[derive(Parser)]
struct Options {
    /// An svmlight file, plain or compressed, with any number of classes
    train: PathBuf,
    /// Another
    test: PathBuf,
    #[command(flatten)]
    experiment: Experiment,
    /// Writes the model to this file
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    #[command(flatten)]
    choice: backend::Choice,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let backend = options.choice.open()?;
    let spinner = ProgressBar::new_spinner().with_message("reading");
    spinner.enable_steady_tick(Duration::from_millis(100));
    let (train, test) = (read_svmlight(&options.train)?, read_svmlight(&options.test)?);

    spinner.set_message("fitting");
    let start = Instant::now();
    let model = options.experiment.fit(&backend, &train)?;
    let (time, report) = (start.elapsed(), model.report());
    spinner.finish_and_clear();

    let (rows, classes) = (train.labels.len(), model.classes().len());
    println!("{rows} rows of {classes} classes took {} iterations and {time:.2?}", report.iterations);
    println!("objective: {:.5}", report.objective);
    println!("correct: {} of {}", experiment::correct(&backend, &model, &test)?, test.labels.len());
    options.save.map_or(Ok(()), |path| learn::save(path, &model))
}
