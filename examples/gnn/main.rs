//! Trains a graph neural network to classify papers.

#[path = "../backend/mod.rs"]
mod backend;
mod citations;
mod models;
mod plot;
mod training;

use citations::Citations;
use clap::{Parser, value_parser};
use flatwork::nn::{self, Gat, Gcn};
use flatwork::{Error, ErrorKind, Result};
use indicatif::{ProgressBar, ProgressStyle};
use models::{Classifier, TwoLayers};
use std::{fs, path::PathBuf};

/// Trains a two-layer network on a citation graph such as Cora, and prints its accuracy on the test nodes
#[derive(Parser)]
struct Options {
    /// Holds NAME.svm (a class and words for each paper), NAME.edges (links between its rows, counted from 0) and
    /// NAME.split (train, valid, test or none for each paper)
    folder: PathBuf,
    /// The kind of layer
    #[arg(long, default_value = "gcn")]
    model: Model,
    /// [default: 200 for gcn, 500 for gat]
    #[arg(long, value_parser = value_parser!(u64).range(1..=1_000_000))]
    epochs: Option<u64>,
    /// Of the first run
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Trains this many times, each with the next seed
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u64).range(1..))]
    runs: u64,
    /// Draws the last run's losses in this SVG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Writes the last run's parameters to this safetensors file
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    #[command(flatten)]
    choice: backend::Choice,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Model {
    /// Graph convolution, with 16 hidden features
    Gcn,
    /// Graph attention, with 8 heads of 8 features
    Gat,
}

fn main() -> Result<()> {
    let options = Options::parse();
    match options.model {
        Model::Gcn => run::<TwoLayers<Gcn<f32>>>(&options),
        Model::Gat => run::<TwoLayers<Gat<f32>>>(&options),
    }
}

fn run<P: Classifier<f32>>(options: &Options) -> Result<()> {
    let (backend, data) = (options.choice.open()?, Citations::read(&options.folder)?);
    let (epochs, mut total) = (options.epochs.unwrap_or(P::EPOCHS), 0.0);
    let style = ProgressStyle::with_template("{bar:30} epoch {pos}/{len}, {msg}").expect("the template is valid");
    for run in 0..options.runs {
        let (seed, bar) = (options.seed.wrapping_add(run), ProgressBar::new(epochs).with_style(style.clone()));
        let trained = training::train::<P>(&backend, &data, (seed, epochs), |epoch| {
            let (loss, accuracy) = (epoch.train_loss, 100.0 * epoch.valid_accuracy);
            bar.set_message(format!("loss {loss:.3}, validation accuracy {accuracy:.1}%"));
            bar.inc(1);
        })?;
        bar.finish_and_clear();

        let mut times: Vec<_> = trained.history.iter().map(|epoch| epoch.time).collect();
        times.sort();
        let (accuracy, median) = (100.0 * trained.test_accuracy, times[times.len() / 2]);
        println!("seed {seed}: test accuracy {accuracy:.1}%, {median:.2?} per epoch with its validation");
        total += accuracy;

        if let Some(path) = &options.plot {
            fs::write(path, plot::losses(&trained.history))
                .map_err(|cause| Error::new(ErrorKind::Io, format!("{}: {cause}", path.display())))?;
        }
        if let Some(path) = &options.save {
            nn::save(path, trained.parameters)?;
        }
    }
    if options.runs > 1 {
        println!("mean test accuracy {:.2}%", total / options.runs as f32);
    }
    Ok(())
}
