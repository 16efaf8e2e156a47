//! Stochastic gradient descent, and k-means.

use crate::{blobs, table};
use flatwork::approximate::{BestEffort, Relaxed};
use flatwork::{Backend, Result, compile, eval, io::Dataset, learn::KMeans, linalg::Vector, prelude::*};

const RATE: f64 = 0.5;
const STARTS: u64 = 3;

/// Sparse features, and a label of 1 or -1.
type Example = (Vec<(u32, f64)>, f64);

pub fn descend(backend: &dyn Backend, data: &Dataset<f64>, policies: &[Relaxed]) -> Result<()> {
    let examples = eval((&data.features.rows, &data.labels), |(rows, labels)| {
        rows.zip(labels.map(|label| select(label.gt(0.0), 1.0, -1.0))).shuffle(0)
    })?;
    table::print(
        ("Logistic regression, one epoch of stochastic gradient descent", &["mean loss"]),
        policies,
        |relaxed| {
            let epoch = compile(|examples: Arr<Example>| {
                let step = |w: Arr<f64>, (row, y): Of<Example>| row.scale(RATE * y * (-y * row.dot(w)).sigmoid());
                let start = repeat(0.0, data.features.columns);
                relaxed.fold(examples, start, step, |w, steps| steps.concat().scatter_with(w, |a, b| a + b))
            })?;
            let (w, time) = table::time(|| epoch.run_on(backend, &examples))?;
            let loss =
                eval((&examples, &w), |(examples, w)| examples.map(|(row, y)| (-y * row.dot(w)).softplus()).mean())?;
            Ok((format!("{loss:.4}"), time))
        },
    )
}

pub fn cluster(backend: &dyn Backend, policies: &[BestEffort]) -> Result<()> {
    let (x, clusters) = (blobs::generate((10_000, 64), 64, 4.0, 0)?, 64);
    let title = format!("k-means of 10,000 × 64 into {clusters} clusters, from {STARTS} starts in turn");
    table::print((&title, &["mean rounds", "mean inertia"]), policies, |best_effort| {
        let fit = |seed| Ok(KMeans { clusters, seed, best_effort, ..KMeans::default() }.fit_on(backend, &x)?.report());
        let (reports, time) = table::time(|| (0..STARTS).map(fit).collect::<Result<Vec<_>>>())?;
        let rounds = reports.iter().map(|report| report.iterations as f64).sum::<f64>() / STARTS as f64;
        let inertia = reports.iter().map(|report| report.objective).sum::<f64>() / STARTS as f64;
        Ok((format!("{rounds:.0} | {inertia:.0}"), time))
    })
}
