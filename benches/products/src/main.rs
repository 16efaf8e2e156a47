//! Times `Matrix::times` in each pair of representations, beside hand-written loops, and prints a Markdown table.

mod by_hand;

use by_hand::Pairs;
use clap::Parser;
use flatwork::linalg::{Dense, DenseExp, Matrix, SparseExp, Storage, Times, Vector, tune};
use flatwork::{Arg, Result, compile, eval, prelude::*};
use std::time::{Duration, Instant};

/// Times matrix × vector, dense and sparse, in f32
#[derive(Parser)]
struct Options {
    /// The rows and the columns of the matrix
    #[arg(long, default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(1..))]
    side: u32,
    /// The percentages of zeros, in the matrix and in the vector
    #[arg(long, num_args = 1.., default_values_t = [0.0, 50.0, 90.0, 99.0])]
    zeros: Vec<f32>,
    /// Of each contender
    #[arg(long, default_value_t = 11, value_parser = clap::value_parser!(u32).range(1..))]
    samples: u32,
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

const PAIRS: [(Storage, Storage); 4] = {
    use Storage::*;
    [(Dense, Dense), (Dense, Sparse), (Sparse, Dense), (Sparse, Sparse)]
};

/// Writes the product into its argument.
type Contender<'a> = Box<dyn Fn(&mut [f32]) + 'a>;

fn main() -> Result<()> {
    let options = Options::parse();
    let names = PAIRS.map(|(matrix, vector)| format!("{matrix:?} × {vector:?}").to_lowercase());
    println!("Medians in ms on {} threads: flatwork / by hand.\n", rayon::current_num_threads());
    println!("| zeros | {} | the tuner's pick | its time ÷ the best |", names.join(" | "));
    println!("|--:|--:|--:|--:|--:|---|--:|");
    for &zeros in &options.zeros {
        let (times, pick) = race(&options, zeros / 100.0)?;
        let cells = Vec::from_iter((0..4).map(|pair| format!("{:.2} / {:.2}", times[pair], times[4 + pair])));
        let best = times[..4].iter().copied().fold(f64::INFINITY, f64::min);
        println!("| {zeros}% | {} | {} | {:.2} |", cells.join(" | "), names[pick], times[8] / best);
    }
    Ok(())
}

/// The times of flatwork's four, of the four by hand, and of the tuned product; and the pair that the tuner picked.
fn race(options: &Options, zeros: f32) -> Result<(Vec<f64>, usize)> {
    let side = options.side as usize;
    let draw = |count: usize, seed: u64| {
        eval(count, |count| range(count).map(|i| random::<f32>(seed, i)).map(|x| select(x.lt(zeros), 0.0, 1.0 + x)))
    };
    let (a, v) = (Dense::new(draw(side * side, options.seed)?, side)?, draw(side, !options.seed)?);
    let (sparse_a, sparse_v) = eval((&a, &v), |(a, v)| (a.to_sparse(), v.to_sparse()))?;
    let tuned = tune(&Times, &a, v.as_slice())?;
    let pick = PAIRS.iter().position(|&pair| pair == (tuned.trials()[0].matrix, tuned.trials()[0].vector));

    let (numbers, offsets) = (a.rows.concat(), sparse_a.rows.offsets::<usize>()?);
    let (entries, nonzeros) = (sparse_a.rows.concat().unzip(), sparse_v.unzip());
    let [entries, nonzeros] =
        [&entries, &nonzeros].map(|(at, values)| Pairs::new(at.as_slice(), values.as_slice(), side));
    let contenders: [Contender; 9] = [
        times::<DenseExp<f32>, Arr<f32>>(&a, &v)?,
        times::<DenseExp<f32>, Arr<(u32, f32)>>(&a, &sparse_v)?,
        times::<SparseExp<f32>, Arr<f32>>(&sparse_a, &v)?,
        times::<SparseExp<f32>, Arr<(u32, f32)>>(&sparse_a, &sparse_v)?,
        Box::new(|out| by_hand::dense_dense(numbers.as_slice(), v.as_slice(), out)),
        Box::new(|out| by_hand::dense_sparse(numbers.as_slice(), nonzeros, out)),
        Box::new(|out| by_hand::sparse_dense(offsets.as_slice(), entries, v.as_slice(), out)),
        Box::new(|out| by_hand::sparse_sparse(offsets.as_slice(), entries, nonzeros, out)),
        Box::new(|out| out.copy_from_slice(tuned.run(v.as_slice()).expect("it ran before").as_slice())),
    ];

    let (mut expected, mut out) = (vec![0.0; side], vec![0.0; side]);
    contenders[4](&mut expected);
    let mut samples = [const { Vec::new() }; 9];
    for _ in 0..options.samples {
        for (contender, samples) in contenders.iter().zip(&mut samples) {
            samples.push(sample(|| contender(&mut out)));
            assert!(out.iter().zip(&expected).all(|(y, e)| (y - e).abs() <= 1e-4 * e), "the products differ");
            out.fill(f32::NAN);
        }
    }
    let median = |mut samples: Vec<Duration>| {
        samples.sort_unstable();
        1e3 * samples[samples.len() / 2].as_secs_f64()
    };
    Ok((samples.map(median).into(), pick.expect("there are four pairs")))
}

/// The one abstract product, in the representations of its arguments.
fn times<'a, M: Matrix<f32>, V: Vector<f32> + 'a>(
    a: impl Arg<Element = M::Element> + Copy + 'a,
    v: impl Arg<Element = V::Element> + Copy + 'a,
) -> Result<Contender<'a>> {
    let program = compile(|a: M, v: V| a.times(v))?;
    Ok(Box::new(move |out| out.copy_from_slice(program.run((a, v)).expect("the shapes fit").as_slice())))
}

/// The mean time of the calls in 10 ms. One call before them warms the caches and the threads.
fn sample(mut call: impl FnMut()) -> Duration {
    // The other side's threads spin for a while after their work.
    std::thread::sleep(Duration::from_millis(2));
    call();
    let (start, mut calls) = (Instant::now(), 0);
    while start.elapsed() < Duration::from_millis(10) {
        call();
        calls += 1;
    }
    start.elapsed() / calls
}
