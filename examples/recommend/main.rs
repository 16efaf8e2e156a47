//! Compares the recommenders on a table of ratings.

#[path = "../backend/mod.rs"]
mod backend;

use clap::Parser;
use flatwork::io::{Header, Ratings, read_ratings, read_ratings_with};
use flatwork::learn::{self, Biases, Recommender, Report, Svd, SvdPlusPlus};
use flatwork::{Backend, Error, ErrorKind, Result, eval};
use indicatif::ProgressBar;
use std::{path::PathBuf, time::Instant};

/// Holds out every fifth rating, fits three recommenders to the rest, and prints the RMSE of each on those held out
#[derive(Parser)]
struct Options {
    /// A table of users, items and ratings, plain or compressed
    ratings: PathBuf,
    /// Whether the table has a header. Say so if a column of ids mixes numbers and names
    #[arg(long, value_name = "BOOL")]
    header: Option<bool>,
    /// Of each user and each item
    #[arg(long, default_value_t = Svd::default().factors)]
    factors: usize,
    /// The weight of the squared factors
    #[arg(long, default_value_t = Svd::default().penalty)]
    penalty: f64,
    /// Also prints the ten best items that this user has not rated, by SVD++
    #[arg(long, value_name = "ID")]
    user: Option<String>,
    /// Writes the SVD++ model to this file. It knows users and items by the numbers that `read_ratings` gives them
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    #[command(flatten)]
    choice: backend::Choice,
}

/// A fit that reports each round to its argument.
type Fit<'a> = &'a dyn Fn(&dyn Fn(Report)) -> Result<Recommender<f32>>;

fn main() -> Result<()> {
    let Options { ratings, header, factors, penalty, user, save, choice } = Options::parse();
    let (backend, ratings) = match header {
        None => (choice.open()?, read_ratings::<f32>(ratings)?),
        Some(true) => (choice.open()?, read_ratings_with(ratings, Header::Present)?),
        Some(false) => (choice.open()?, read_ratings_with(ratings, Header::Absent)?),
    };
    let (test, train) = eval(&ratings.entries, |entries| {
        let (fifths, rest) = entries.enumerate().partition(|(i, _)| (i % 5).eq(4));
        (fifths.unzip().1, rest.unzip().1)
    })?;
    let (users, items) = (ratings.users.len(), ratings.items.len());
    println!("{users} users and {items} items; {} ratings to learn from, and {} held out", train.len(), test.len());

    let trial = |name: &str, fit: Fit| -> Result<_> {
        let (spinner, start) = (ProgressBar::new_spinner(), Instant::now());
        let model = fit(&|now| {
            spinner.set_message(format!("{name}: round {}, objective {:.1}", now.iterations, now.objective))
        })?;
        let (time, rounds) = (start.elapsed(), model.report().iterations);
        spinner.finish_and_clear();
        println!("{name:<6} RMSE {:.4}, after {rounds} rounds in {time:.1?}", model.rmse_on(&backend, &test)?);
        Ok(model)
    };
    let (svd, plus_plus) =
        (Svd { factors, penalty, ..Svd::default() }, SvdPlusPlus { factors, penalty, ..Default::default() });
    trial("biases", &|watch| Biases::default().fit_watched(&backend, &train, watch))?;
    trial("SVD", &|watch| svd.fit_watched(&backend, &train, watch))?;
    let model = trial("SVD++", &|watch| plus_plus.fit_watched(&backend, &train, watch))?;

    save.map_or(Ok(()), |path| learn::save(path, &model))?;
    user.map_or(Ok(()), |name| recommend(&backend, &model, &ratings, &name))
}

fn recommend(backend: &dyn Backend, model: &Recommender<f32>, ratings: &Ratings<f32>, name: &str) -> Result<()> {
    let unknown = || Error::new(ErrorKind::OutOfBounds, format!("the table has no user `{name}`"));
    let user = ratings.users.index(name).ok_or_else(unknown)?;
    let rated = Vec::from_iter(ratings.entries.iter().filter(|entry| entry.0 == user).map(|entry| entry.1));
    for (item, rating) in model.recommend_on(backend, user, 10, &rated)?.iter() {
        println!("{rating:.2}  {}", ratings.items.name(item));
    }
    Ok(())
}
