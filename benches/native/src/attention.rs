//! Attention within sequences, by hand: a block of queries at a time, so that its scores stay in cache.

use crate::by_hand::{softmax, sum};
use crate::dense::{FEATURES, Matrix, Row, add_scaled, feature_rows};
use crate::rows::parts;
use crate::{Real, filling};
use flatwork_bench_bridge::{Job, Request, Result};
use rayon::prelude::*;

const BLOCK: usize = 128;
/// A shorter sequence is not worth a call of the matrix library.
const LEAST_FOR_PRODUCTS: usize = 8;

pub fn prepare<F: Real, const LANES: bool>(request: &Request) -> Result<Job> {
    let [q, k, v] = [feature_rows::<F>(request, "q")?, feature_rows(request, "k")?, feature_rows(request, "v")?];
    let sequences = request.array::<u32>("offsets")?.windows(2).map(|ends| ends[0] as usize..ends[1] as usize);
    let blocks = sequences.flat_map(|tokens| tokens.clone().step_by(BLOCK).map(move |first| (first, tokens.clone())));
    let (mut cuts, seen): (Vec<_>, Vec<_>) = blocks.unzip();
    cuts.push(q.len());
    let least_per_task = if request.asks_for("parallel") { 1 } else { usize::MAX };
    Ok(filling(q.len() * FEATURES, move |out: &mut [F]| {
        let blocks = parts(&cuts, out.as_chunks_mut().0, |token| token).into_par_iter().zip(&seen);
        blocks.with_min_len(least_per_task).for_each_init(Vec::new, |scratch, ((own, out), seen)| {
            attend::<F, LANES>(&q[own], &k[seen.clone()], &v[seen.clone()], scratch, out);
        });
        Ok(())
    }))
}

fn attend<F: Real, const LANES: bool>(
    q: &[Row<F>],
    k: &[Row<F>],
    v: &[Row<F>],
    scratch: &mut Vec<F>,
    out: &mut [Row<F>],
) {
    let (pairs, scale) = (q.len() * k.len(), F::of(FEATURES as f64).sqrt().recip());
    scratch.resize(scratch.len().max(2 * pairs), F::zero());
    let (scores, weights) = scratch[..2 * pairs].split_at_mut(pairs);
    if k.len() >= LEAST_FOR_PRODUCTS {
        Matrix::of_rows(q).multiply(Matrix::of_rows(k).transposed(), scale, scores);
        scores.chunks(k.len()).zip(weights.chunks_mut(k.len())).for_each(|(row, out)| softmax::<F, LANES>(row, out));
        return Matrix::new(weights, k.len()).multiply(Matrix::of_rows(v), F::one(), out.as_flattened_mut());
    }
    let (scores, weights) = (&mut scores[..k.len()], &mut weights[..k.len()]);
    for (q, out) in q.iter().zip(out) {
        scores.iter_mut().zip(k).for_each(|(score, k)| *score = scale * sum::<F, true, _, _>(q, k, F::mul));
        softmax::<F, LANES>(scores, weights);
        let mut mixed = [F::zero(); FEATURES];
        weights.iter().zip(v).for_each(|(&weight, v)| add_scaled(&mut mixed, weight, v));
        *out = mixed;
    }
}
