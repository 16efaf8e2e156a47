//! Textbook algorithms of nested data parallelism, each checked against plain Rust.

#[path = "../backend/mod.rs"]
mod backend;
mod gravity;
mod hull;
mod sieve;
mod sorting;

use clap::Parser;
use flatwork::{Result, compile};
use std::time::Instant;

/// Runs quicksort, k-th smallest, quickhull, the sieve of primes and Barnes-Hut on random data, and checks the results
#[derive(Parser)]
struct Options {
    /// How many numbers or points
    #[arg(long, default_value_t = 1_000_000, value_parser = clap::value_parser!(u32).range(2..))]
    size: u32,
    /// How many bodies; the check takes every pair of them
    #[arg(long, default_value_t = 5000, value_parser = clap::value_parser!(u32).range(2..))]
    bodies: u32,
    #[command(flatten)]
    choice: backend::Choice,
}

fn main() -> Result<()> {
    let Options { size, bodies, choice } = Options::parse();
    let backend = choice.open()?;
    let mut rng = fastrand::Rng::with_seed(1);

    let numbers: Vec<u32> = (0..size).map(|_| rng.u32(..)).collect();
    let mut expected = numbers.clone();
    expected.sort_unstable();
    let sorted = timed("quicksort", || compile(sorting::quicksort)?.run_on(&backend, &numbers))?;
    assert!(sorted.as_slice() == expected);
    println!("{size} numbers, from {} to {}", expected[0], expected[expected.len() - 1]);

    let median =
        timed("k-th smallest", || compile(sorting::kth_smallest)?.run_on(&backend, (&numbers, numbers.len() / 2)))?;
    assert_eq!(median, expected[numbers.len() / 2]);
    println!("their median is {median}");

    let points: Vec<_> = (0..size).map(|_| (rng.f64(), rng.f64())).collect();
    let corners = timed("quickhull", || compile(hull::quickhull)?.run_on(&backend, &points))?;
    assert_eq!(corners.to_vec(), hull::monotone_chain(points));
    println!("{size} points have a hull of {} corners", corners.len());

    let primes = timed("sieve", || compile(sieve::primes)?.run_on(&backend, u64::from(size)))?;
    assert!(primes.as_slice() == sieve::trial_division(size.into()));
    println!("{} primes are below {size}", primes.len());

    let bodies: Vec<_> = (0..bodies).map(|_| (rng.f64(), rng.f64(), 1.0 + rng.f64())).collect();
    let accelerations = timed("Barnes-Hut", || compile(gravity::barnes_hut)?.run_on(&backend, (&bodies, 0.4)))?;
    let error = gravity::relative_error(&accelerations.to_vec(), &gravity::all_pairs(&bodies));
    assert!(error < 0.02, "the error is {error}");
    println!("the forces on {} bodies are within {:.2}% of exact", bodies.len(), 100.0 * error);
    Ok(())
}

/// Starts a line with how long `run` takes.
fn timed<T>(name: &str, run: impl FnOnce() -> Result<T>) -> Result<T> {
    let start = Instant::now();
    run().inspect(|_| print!("{name:<14}{:>10.2?}  ", start.elapsed()))
}
