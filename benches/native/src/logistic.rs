//! The logistic loss and its gradient, by hand.

use crate::by_hand::sum;
use crate::rows::{Rows, cut_by_thread, in_tasks};
use crate::{Real, filling};
use flatwork_bench_bridge::{Job, Request, Result};
use std::ops::Range;

/// The gradient is gathered along a matrix that is transposed beforehand, or else scattered while each row is in
/// cache, into a copy for each thread.
pub fn prepare<F: Real, const LANES: bool>(request: &Request) -> Result<Job> {
    let (w, labels) = (request.array::<F>("w")?, request.array::<F>("labels")?);
    let (columns, values) = (Rows::indices(request, "columns", w.len())?, Rows::<F>::new(request, "values")?);
    let examples =
        move |rows: Range<usize>| columns.iter(rows.clone()).zip(values.iter(rows.clone())).zip(&labels[rows]);
    let loss_and_slope = move |columns: &[u32], values: &[F], y: F| -> (f64, F) {
        // SAFETY: `Rows::indices` checked every column against the length of `w`.
        let product = sum::<F, LANES, _, _>(columns, values, |j, a| a * unsafe { *w.get_unchecked(j as usize) });
        let small = (-product.abs()).exp();
        ((small.ln_1p() + (-y * product).max(F::zero())).into(), slope(y, product, small))
    };

    if request.asks_for("transposed") {
        let transposed = columns.transpose(w.len(), |row, position| (row, values.elements()[position]));
        let (row_cuts, column_cuts, mut slopes) = (columns.cuts(request), transposed.cuts(request), labels.to_vec());
        return Ok(filling(1 + w.len(), move |out: &mut [F]| {
            let loss = in_tasks(&row_cuts, &mut slopes, &|row| row, &|rows, slopes| {
                let mut total = 0.0;
                for (((columns, values), &y), out) in examples(rows).zip(slopes) {
                    let (loss, slope) = loss_and_slope(columns, values, y);
                    (total, *out) = (total + loss, slope);
                }
                total
            });
            // SAFETY: an entry's row is one of the matrix's, and there is a slope for each.
            let term = |(row, a): (u32, F), _| a * unsafe { *slopes.get_unchecked(row as usize) };
            in_tasks(&column_cuts, &mut out[1..], &|column| column, &|own, gradient| {
                for ((out, entries), &w) in gradient.iter_mut().zip(transposed.iter(own.clone())).zip(&w[own]) {
                    *out = w + sum::<F, LANES, _, _>(entries, entries, term);
                }
                0.0
            });
            out[0] = F::of(loss + penalty(w));
            Ok(())
        }));
    }

    let shares = cut_by_thread(columns.count() + columns.elements().len(), request);
    let work_before: Vec<usize> = (0..columns.count()).map(|row| row + columns.start(row)).collect();
    let cuts: Vec<usize> = shares.iter().map(|&share| work_before.partition_point(|&work| work < share)).collect();
    let (tasks, mut copies) = (Vec::from_iter(0..cuts.len()), vec![w.to_vec(); cuts.len() - 1]);
    Ok(filling(1 + w.len(), move |out: &mut [F]| {
        let loss = in_tasks(&tasks, &mut copies, &|task| task, &|task, copy| {
            let (gradient, mut total) = (&mut copy[0], 0.0);
            gradient.fill(F::zero());
            for ((columns, values), &y) in examples(cuts[task.start]..cuts[task.end]) {
                let (loss, slope) = loss_and_slope(columns, values, y);
                total += loss;
                for (&j, &a) in columns.iter().zip(values) {
                    // SAFETY: it is as long as `w`.
                    *unsafe { gradient.get_unchecked_mut(j as usize) } += a * slope;
                }
            }
            total
        });
        out[0] = F::of(loss + penalty(w));
        out[1..].copy_from_slice(w);
        copies.iter().for_each(|copy| out[1..].iter_mut().zip(copy).for_each(|(sum, &part)| *sum += part));
        Ok(())
    }))
}

/// The derivative of an example's loss by its `product`, where `small` is `exp(-|product|)`.
#[inline(always)]
pub fn slope<F: Real>(label: F, product: F, small: F) -> F {
    -label * if label * product < F::zero() { F::one() } else { small } / (F::one() + small)
}

pub fn penalty<F: Real>(w: &[F]) -> f64 {
    0.5 * sum::<F, true, _, _>(w, w, |a, b| a * b).into()
}
