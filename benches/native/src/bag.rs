//! An embedding bag, forward and backward, by hand.

use crate::dense::{FEATURES, add_scaled, feature_rows};
use crate::rows::{Rows, cut_by_thread, in_tasks};
use crate::{Real, filling};
use flatwork_bench_bridge::{Job, Request, Result};

/// Going back, each thread reads all the bags, and adds to its own part of the table.
pub fn prepare<F: Real>(request: &Request) -> Result<Job> {
    let (table, dy) = (feature_rows::<F>(request, "table")?, feature_rows::<F>(request, "dy")?);
    let bags = Rows::indices(request, "columns", table.len())?;
    let (bag_cuts, table_cuts) = (bags.cuts(request), cut_by_thread(table.len(), request));
    let share = |bag: &[u32]| F::of(bag.len().max(1) as f64).recip();
    Ok(filling((bags.count() + table.len()) * FEATURES, move |out: &mut [F]| {
        let (y, gradient) = out.as_chunks_mut::<FEATURES>().0.split_at_mut(bags.count());
        in_tasks(&bag_cuts, y, &|bag| bag, &|own, y| {
            for (y, bag) in y.iter_mut().zip(bags.iter(own)) {
                let (mut mean, share) = ([F::zero(); FEATURES], share(bag));
                bag.iter().for_each(|&j| add_scaled(&mut mean, share, &table[j as usize]));
                *y = mean;
            }
            0.0
        });
        in_tasks(&table_cuts, gradient, &|row| row, &|own, gradient| {
            gradient.as_flattened_mut().fill(F::zero());
            for (bag, dy) in bags.iter(0..bags.count()).zip(dy) {
                let dy = dy.map(|dy| dy * share(bag));
                for &j in bag {
                    if let Some(sums) = gradient.get_mut((j as usize).wrapping_sub(own.start)) {
                        add_scaled(sums, F::one(), &dy);
                    }
                }
            }
            0.0
        });
        Ok(())
    }))
}
