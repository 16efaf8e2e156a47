//! Multiplies a sparse matrix by a vector: shows the plan, checks the result, and times it beside a loop over rows.

#[path = "../backend/mod.rs"]
mod backend;
mod program;
#[path = "../skewed/mod.rs"]
mod skewed;

use clap::Parser;
use flatwork::io::{Matrix, read_matrix_market};
use flatwork::{PArray, Result, compile};
use rayon::prelude::*;
use skewed::Shape;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// Multiplies a sparse matrix by the vector x[i] = 1 + i % 7
#[derive(Parser)]
struct Options {
    /// A Matrix Market file, plain or compressed; without one, a random matrix is made
    file: Option<PathBuf>,
    /// The row lengths of the random matrix
    #[arg(long, default_value = "short", conflicts_with = "file")]
    shape: Shape,
    #[command(flatten)]
    choice: backend::Choice,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let options = Options::parse();
    let backend = options.choice.open()?;
    let a = options.file.map_or_else(|| random_matrix(options.shape), read_matrix_market)?;
    let x = PArray::from_fn(a.columns, |i| (1 + i % 7) as f64);
    println!("A is {} × {}, with {} entries\n", a.rows.len(), a.columns, a.rows.concat().len());

    let spmv = compile(program::spmv)?.on(backend);
    println!("{}", spmv.explain((&a.rows, &x))?);
    let mut y = PArray::default();
    // Reading an element makes the time include the wait for a GPU.
    let nested_time = median_time(|| spmv.run_into((&a.rows, &x), &mut y).map(|()| _ = y.get(0)))?;

    let (offsets, (columns, values)) = (a.rows.offsets::<usize>()?, a.rows.concat().unzip());
    let (offsets, columns, values, x) = (offsets.as_slice(), columns.as_slice(), values.as_slice(), x.as_slice());
    let terms = |ends: &[usize]| {
        let row = ends[0]..ends[1];
        columns[row.clone()].iter().zip(&values[row]).map(|(&j, a)| a * x[j as usize])
    };
    let mut looped = vec![0.0; a.rows.len()];
    let loop_time = median_time(|| {
        let rows = looped.par_iter_mut().zip(offsets.par_windows(2));
        rows.with_min_len(512).for_each(|(y, ends)| *y = terms(ends).sum());
        Ok(())
    })?;

    for (row, ((y, looped), ends)) in y.iter().zip(looped).zip(offsets.windows(2)).enumerate() {
        let rounding = 1e-10 * terms(ends).map(f64::abs).sum::<f64>();
        if (y - looped).abs() > rounding || y.is_nan() != looped.is_nan() {
            return Err(format!("row {row} is {y}, but the loop gives {looped}").into());
        }
    }
    println!("‖A·x‖ = {:.9e}, and every row agrees with the loop", y.iter().fold(0.0, f64::hypot));
    println!("flatwork    {nested_time:>9.2?}");
    println!("rayon loop  {loop_time:>9.2?}  ({:.1}× as long)", loop_time.div_duration_f64(nested_time));
    Ok(())
}

fn random_matrix(shape: Shape) -> Result<Matrix<f64>> {
    let (entries, columns, mut rng) = (1_000_000, 50_000, fastrand::Rng::with_seed(1));
    let lengths = shape.row_lengths(entries, &mut rng);
    let entries = PArray::from_fn(entries, |_| (rng.u32(..columns), rng.f64() - 0.5));
    Ok(Matrix { rows: PArray::from_lengths(lengths, entries)?, columns: columns as usize })
}

fn median_time(mut run: impl FnMut() -> Result<()>) -> Result<Duration> {
    let time = |_| {
        let start = Instant::now();
        run().map(|()| start.elapsed())
    };
    let mut times = (0..31).map(time).collect::<Result<Vec<_>>>()?;
    times.sort();
    Ok(times[times.len() / 2])
}
