//! Filters and sorts by hand, on rayon.

use crate::rows::Rows;
use crate::{Real, by_hand::per_element, filling};
use flatwork_bench_bridge::{Job, Request, Result};
use rayon::prelude::*;

/// A sort of fewer numbers than this is not shared.
const SERIAL_BELOW: usize = 4096;

/// The positive numbers of each row. Tasks count theirs first; a single task need not.
///
/// With `COUNTS`, a loop that vectorises finds each row's length and one loop moves the numbers of all rows.
pub fn filter<F: Real, const COUNTS: bool>(request: &Request) -> Result<Job> {
    let values = Rows::<F>::new(request, "values")?;
    let cuts = values.cuts(request);
    let elements = move |task: &[usize]| &values.elements()[values.start(task[0])..values.start(task[1])];
    let positives = |xs: &[F]| xs.iter().map(|&x| u32::from(x > F::zero())).sum::<u32>();
    let keep = |xs: &[F], out: &mut [F], count: &mut usize| {
        for &x in xs {
            // Writing every number spares a branch that cannot be predicted.
            if let Some(out) = out.get_mut(*count) {
                *out = x;
            }
            *count += usize::from(x > F::zero());
        }
    };
    let fill = move |(task, before, ends, kept): (&[usize], u32, &mut [u32], &mut [F])| {
        let mut count = 0;
        for (end, row) in ends.iter_mut().zip(values.iter(task[0]..task[1])) {
            if COUNTS {
                count += positives(row) as usize
            } else {
                keep(row, kept, &mut count)
            }
            *end = before + count as u32;
        }
        if COUNTS {
            keep(elements(task), kept, &mut 0);
        }
    };
    let run = move |(ends, kept): &mut (Vec<u32>, Vec<F>)| {
        if cuts.len() == 2 {
            fill((&cuts, 0, ends, kept));
            return Ok(());
        }
        let counts: Vec<u32> = cuts.par_windows(2).map(|task| positives(elements(task))).collect();
        let (mut ends, mut kept, mut before, mut tasks) = (&mut ends[..], &mut kept[..], 0, Vec::new());
        for (task, count) in cuts.windows(2).zip(counts) {
            let parts = ends.split_off_mut(..task[1] - task[0]).zip(kept.split_off_mut(..count as usize));
            tasks.extend(parts.map(|(ends, kept)| (task, before, ends, kept)));
            before += count;
        }
        tasks.into_par_iter().for_each(fill);
        Ok(())
    };
    Ok(Job::new((vec![0; values.count()], vec![F::nan(); values.elements().len()]), run, |(ends, kept)| {
        let lengths = ends.iter().zip([&0].into_iter().chain(ends)).map(|(end, start)| f64::from(end - start));
        lengths.chain(kept[..ends.last().map_or(0, |&end| end as usize)].iter().map(|&x| x.into())).collect()
    }))
}

pub fn sort<F: Real>(request: &Request) -> Result<Job> {
    let parallel = request.asks_for("parallel");
    per_element(request, move |row: &[F], out| {
        out.copy_from_slice(row);
        if parallel && row.len() >= 16 * SERIAL_BELOW {
            out.par_sort_unstable_by(F::total_cmp);
        } else {
            out.sort_unstable_by(F::total_cmp);
        }
    })
}

/// The example's recursion: down to single numbers, with new arrays at each level. Nothing is copied on the way back.
pub fn quicksort<F: Real>(request: &Request) -> Result<Job> {
    fn sort<F: Real>(xs: &[F], out: &mut [F], serial_below: usize) {
        if xs.len() <= 1 {
            return out.copy_from_slice(xs);
        }
        let pivot = xs[xs.len() / 2];
        let (less, rest): (Vec<F>, Vec<F>) = xs.iter().partition(|&&x| x < pivot);
        let (greater, equal): (Vec<F>, Vec<F>) = rest.iter().partition(|&&x| x > pivot);
        let (low, out) = out.split_at_mut(less.len());
        let (middle, high) = out.split_at_mut(equal.len());
        middle.copy_from_slice(&equal);
        let (mut below, mut above) = (|| sort(&less, low, serial_below), || sort(&greater, high, serial_below));
        if xs.len() < serial_below {
            (below(), above())
        } else {
            rayon::join(below, above)
        };
    }
    let values = request.array::<F>("values")?;
    let serial_below = if request.asks_for("parallel") { SERIAL_BELOW } else { usize::MAX };
    Ok(filling(values.len(), move |out| {
        sort(values, out, serial_below);
        Ok(())
    }))
}
