//! Greedy k-means++: each centre is the best of a few rows, drawn in proportion to their squared distance from the
//! centres so far.

use super::distances::TableExp;
use super::points::Points;
use crate::linalg::{Matrix, Vector, real};
use crate::{Result, prelude::*};

pub fn seed<F: Float, M: Matrix<F>>(
    points: &Points<F, M>,
    clusters: usize,
    seed: (u64, usize),
) -> Result<PArray<Vec<F>>> {
    let Points { steps, x, origin, norms, .. } = points;
    let mut closest = steps.run(x.height(), |n| repeat(real::<F>(f64::INFINITY), n))?;
    let mut chosen = Vec::with_capacity(clusters);
    for round in 0..clusters {
        let trials = if round == 0 { 1 } else { 2 + (clusters as f64).ln() as usize };
        let (candidates, rows) = steps.run((x, &closest, trials, (seed, round)), |(x, closest, trials, key)| {
            let candidates = draw(closest, trials, hash(key));
            (candidates, dense_rows(x, candidates))
        })?;
        let table = steps.run((rows, origin), TableExp::new)?;
        let (best, closer) = steps.run((x, norms, table, closest), choose)?;
        chosen.extend(candidates.get(best));
        closest = closer;
    }
    steps.run((x, chosen), |(x, chosen)| dense_rows(x, chosen))
}

/// Positions, in proportion to their weights. Infinite weights count as equal.
fn draw<F: Float>(weights: Arr<F>, count: Exp<usize>, seed: Exp<u64>) -> Arr<usize> {
    let weights = weights.map(|weight| select(weight.is_finite(), weight.cast::<f64>(), 1.0));
    let (starts, total) = (weights.prefix_sum(), weights.sum());
    range(count).map(|trial| starts.search_sorted(total * random::<f64>(seed, trial)).max(1) - 1)
}

fn dense_rows<F: Float>(x: impl Matrix<F>, positions: Arr<usize>) -> Arr<Vec<F>> {
    x.rows().gather(positions).map(|row| row.to_dense(x.columns()))
}

/// The candidate that leaves the least inertia, and each row's least squared distance once it is a centre.
fn choose<F: Float>(
    (x, norms, candidates, closest): (impl Matrix<F>, Arr<F>, TableExp<F>, Arr<F>),
) -> (Exp<usize>, Arr<F>) {
    let closer = candidates.scores(x).transpose().map(|scores| {
        zip((scores, norms, closest)).map(|(score, norm, closest)| (norm + score).max(real::<F>(0.0)).min(closest))
    });
    let best = closer.map(Arr::sum).argmin().unwrap_or(0);
    (best, closer.at(best))
}
