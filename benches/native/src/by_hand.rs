//! Hand-fused loops over rows, on rayon.
//!
//! The compiler may not regroup float sums, so a plain loop is scalar. With `LANES`, a long row is folded into sixteen
//! partial results, which it does vectorise. Which is faster depends on the shape, so both compete.

use crate::rows::{Rows, in_tasks};
use crate::{DAMPING, Real, attention, bag, filling, gat, gcn, logistic, reordering, triangles};
use flatwork_bench_bridge::{Job, Request, Result};
use std::{array::from_fn, ops::Range};

const WIDTH: usize = 16;
/// Long sums carry in `f64` between blocks of this many terms; otherwise a giant row's would stop growing.
const BLOCK: usize = 4096;
const EPSILON: f64 = 1e-5;

pub fn prepare<F: Real, const LANES: bool>(request: &Request) -> Result<Job> {
    match request.workload() {
        "sum" => row_sum::<F, LANES>(request),
        "argmax" => row_argmax::<F, LANES>(request),
        "spmv" => spmv::<F, LANES>(request),
        "spmm" if request.width("x")? == 16 => spmm::<F, 16>(request),
        "spmm" if request.width("x")? == 128 => spmm::<F, 128>(request),
        "softmax" => per_element(request, softmax::<F, LANES>),
        "standardise" => per_element(request, standardise::<F, LANES>),
        "pagerank" => pagerank::<F, LANES>(request),
        "filter" => reordering::filter::<F, LANES>(request),
        "sort" => reordering::sort::<F>(request),
        "quicksort" => reordering::quicksort::<F>(request),
        "triangles" => triangles::prepare(request),
        "logistic" => logistic::prepare::<F, LANES>(request),
        "bag" => bag::prepare::<F>(request),
        "gat" => gat::prepare::<F>(request),
        "gcn_epoch" => gcn::prepare::<F>(request),
        "attention" => attention::prepare::<F, LANES>(request),
        _ => request.unknown(),
    }
}

fn row_sum<F: Real, const LANES: bool>(request: &Request) -> Result<Job> {
    let values = Rows::<F>::new(request, "values")?;
    let cuts = values.cuts(request);
    Ok(filling(values.count(), move |out| {
        per_row(&cuts, out, |rows| values.iter(rows).map(|row| sum::<F, LANES, _, _>(row, row, |x, _| x)))
    }))
}

/// The position of each row's first maximum, or -1.
fn row_argmax<F: Real, const LANES: bool>(request: &Request) -> Result<Job> {
    let argmax = |row: &[F]| {
        if LANES && row.len() >= WIDTH {
            let top = max::<F, LANES>(row);
            let holds_top = |chunk: &[F; WIDTH]| chunk.iter().fold(false, |found, &x| found | (x == top));
            let skipped = WIDTH * row.as_chunks().0.iter().take_while(|chunk| !holds_top(chunk)).count();
            return row[skipped..].iter().position(|&x| x == top).map_or(-1, |i| (skipped + i) as i64);
        }
        let higher = |best: (i64, F), (i, &x): (i64, &F)| if x > best.1 { (i, x) } else { best };
        (0..).zip(row).fold((-1, F::neg_infinity()), higher).0
    };
    let values = Rows::<F>::new(request, "values")?;
    let cuts = values.cuts(request);
    let run = move |out: &mut Vec<i64>| per_row(&cuts, out, |rows| values.iter(rows).map(argmax));
    Ok(Job::new(vec![0; values.count()], run, |out| out.iter().map(|&i| i as f64).collect()))
}

fn spmv<F: Real, const LANES: bool>(request: &Request) -> Result<Job> {
    let x = request.array::<F>("x")?;
    let (columns, values) = (Rows::indices(request, "columns", x.len())?, Rows::<F>::new(request, "values")?);
    let cuts = values.cuts(request);
    // SAFETY: `Rows::indices` checked every column against the length of `x`.
    let product = move |j: u32, a: F| a * unsafe { *x.get_unchecked(j as usize) };
    Ok(filling(values.count(), move |out| {
        per_row(&cuts, out, |rows| {
            let entries = columns.iter(rows.clone()).zip(values.iter(rows));
            entries.map(move |(columns, values)| sum::<F, LANES, _, _>(columns, values, product))
        })
    }))
}

/// The width is a constant, so that a row's sums stay in registers.
fn spmm<F: Real, const FEATURES: usize>(request: &Request) -> Result<Job> {
    let (x, _) = request.array::<F>("x")?.as_chunks::<FEATURES>();
    let (columns, values) = (Rows::indices(request, "columns", x.len())?, Rows::<F>::new(request, "values")?);
    let cuts = values.cuts(request);
    let product = move |(columns, values): (&[u32], &[F])| {
        let mut sums = [F::zero(); FEATURES];
        for (&j, &a) in columns.iter().zip(values) {
            // SAFETY: `Rows::indices` checked every column against the length of `x`.
            let features = unsafe { x.get_unchecked(j as usize) };
            sums.iter_mut().zip(features).for_each(|(sum, &feature)| *sum = a.mul_add(feature, *sum));
        }
        sums
    };
    Ok(filling(values.count() * FEATURES, move |out| {
        per_row(&cuts, out.as_chunks_mut().0, |rows| columns.iter(rows.clone()).zip(values.iter(rows)).map(product))
    }))
}

#[inline(always)]
pub fn softmax<F: Real, const LANES: bool>(row: &[F], out: &mut [F]) {
    let (top, mut total) = (max::<F, LANES>(row), 0.0);
    for (y, &x) in out.iter_mut().zip(row) {
        *y = (x - top).exp();
        total += (*y).into();
    }
    let scale = F::of(total).recip();
    out.iter_mut().for_each(|y| *y *= scale);
}

#[inline(always)]
fn standardise<F: Real, const LANES: bool>(row: &[F], out: &mut [F]) {
    let n = F::of(row.len() as f64);
    let mean = sum::<F, LANES, _, _>(row, row, |x, _| x) / n;
    let variance = sum::<F, LANES, _, _>(row, row, |x, _| (x - mean) * (x - mean)) / n;
    let scale = (variance + F::of(EPSILON)).sqrt().recip();
    out.iter_mut().zip(row).for_each(|(y, &x)| *y = (x - mean) * scale);
}

/// One pass a round: each node's new rank is at once divided among its edges, or added to the dangling rank.
fn pagerank<F: Real, const LANES: bool>(request: &Request) -> Result<Job> {
    let degrees = request.array::<u32>("degrees")?;
    let sources = Rows::indices(request, "sources", degrees.len())?;
    let (cuts, rounds, n) = (sources.cuts(request), request.rounds, degrees.len() as f64);
    let share_out = move |rank: F, degree: u32| rank / F::of(degree.max(1).into());

    let round = move |cuts: &[usize], shares: &[F], dangling: f64, next: &mut [F], is_last: bool| {
        assert_eq!(shares.len(), degrees.len());
        let base = F::of((1.0 - DAMPING + DAMPING * dangling) / n);
        // SAFETY: `Rows::indices` checked every source against the number of nodes.
        let share = move |u: u32, _| unsafe { *shares.get_unchecked(u as usize) };
        in_tasks(cuts, next, &|row| row, &|rows, next| {
            let mut dangling = 0.0;
            for ((next, &degree), us) in next.iter_mut().zip(&degrees[rows.clone()]).zip(sources.iter(rows)) {
                let rank = base + F::of(DAMPING) * sum::<F, LANES, _, _>(us, us, share);
                dangling += f64::from(degree == 0) * rank.into();
                *next = if is_last { rank } else { share_out(rank, degree) };
            }
            dangling
        })
    };

    let mut spare = vec![F::zero(); degrees.len()];
    Ok(filling(degrees.len(), move |out: &mut [F]| {
        let (mut shares, mut next) = (&mut *out, &mut *spare);
        if rounds % 2 == 1 {
            (shares, next) = (next, shares);
        }
        let mut dangling = in_tasks(&cuts, shares, &|row| row, &|rows, shares| {
            let degrees = &degrees[rows];
            shares.iter_mut().zip(degrees).for_each(|(share, &degree)| *share = share_out(F::of(1.0 / n), degree));
            degrees.iter().filter(|&&degree| degree == 0).count() as f64 / n
        });
        for left in (0..rounds).rev() {
            dangling = round(&cuts, shares, dangling, next, left == 0);
            (shares, next) = (next, shares);
        }
        Ok(())
    }))
}

/// Stores one of `results` for each row.
fn per_row<T: Send, Results: Iterator<Item = T>>(
    cuts: &[usize],
    out: &mut [T],
    results: impl Fn(Range<usize>) -> Results + Sync,
) -> Result<()> {
    in_tasks(cuts, out, &|row| row, &|rows, out| {
        out.iter_mut().zip(results(rows)).for_each(|(y, result)| *y = result);
        0.0
    });
    Ok(())
}

/// A job in which `fill` makes a row of the result from each row of values that is not empty.
pub fn per_element<F: Real>(request: &Request, fill: impl Fn(&[F], &mut [F]) + Sync + 'static) -> Result<Job> {
    let values = Rows::<F>::new(request, "values")?;
    let cuts = values.cuts(request);
    Ok(filling(values.elements().len(), move |out| {
        in_tasks(&cuts, out, &|row| values.start(row), &|rows, mut out| {
            for row in values.iter(rows).filter(|row| !row.is_empty()) {
                let (filled, rest) = out.split_at_mut(row.len());
                fill(row, filled);
                out = rest;
            }
            0.0
        });
        Ok(())
    }))
}

/// The sum of `term` over two equally long slices.
#[inline(always)]
pub fn sum<F: Real, const LANES: bool, A: Copy, B: Copy>(a: &[A], b: &[B], term: impl Fn(A, B) -> F + Copy) -> F {
    if LANES && a.len() > BLOCK {
        let blocks = a.chunks(BLOCK).zip(b.chunks(BLOCK));
        return F::of(blocks.map(|(a, b)| fold::<F, LANES, _, _>(a, b, term, F::zero(), F::add).into()).sum());
    }
    fold::<F, LANES, _, _>(a, b, term, F::zero(), F::add)
}

#[inline(always)]
pub fn max<F: Real, const LANES: bool>(row: &[F]) -> F {
    fold::<F, LANES, _, _>(row, row, |x, _| x, F::neg_infinity(), |a, b| if a > b { a } else { b })
}

#[inline(always)]
fn fold<F: Real, const LANES: bool, A: Copy, B: Copy>(
    mut a: &[A],
    mut b: &[B],
    term: impl Fn(A, B) -> F,
    identity: F,
    op: impl Fn(F, F) -> F,
) -> F {
    let mut result = identity;
    if LANES && a.len() >= WIDTH {
        let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<WIDTH>(), b.as_chunks::<WIDTH>());
        let mut lanes = [identity; WIDTH];
        for (a, b) in a_chunks.iter().zip(b_chunks) {
            lanes = from_fn(|i| op(lanes[i], term(a[i], b[i])));
        }
        let eight: [F; 8] = from_fn(|i| op(lanes[i], lanes[i + 8]));
        let four: [F; 4] = from_fn(|i| op(eight[i], eight[i + 4]));
        (result, a, b) = (op(op(four[0], four[2]), op(four[1], four[3])), a_rest, b_rest);
    }
    a.iter().zip(b).fold(result, |result, (&a, &b)| op(result, term(a, b)))
}
