//! Logs of clicks, requests and states.

use crate::inputs::{Inputs, rising, several, zipf};
use crate::race::{Times, race};
use flatwork::{compile, prelude::*};
use rayon::prelude::*;

/// Each user's visits, as start, duration and clicks. A pause of half an hour ends a visit.
pub fn visits(inputs: &mut Inputs) -> Times {
    const PAUSE: u32 = 1800;
    let clicks = inputs.rows(80_000, 20.0, |rng, n| rising(rng, n, |rng| zipf(rng, 6000)));

    let program = compile(|clicks: Arr<Vec<u32>>| {
        clicks.map(|times| {
            let pauses = times.indices().map(|i| i.gt(0).and(|| (times.at(i) - times.at(i - 1)).gt(PAUSE)));
            let numbers = pauses.map(|pause| pause.cast::<u32>()).scan_inclusive(|a, b| a + b);
            times.zip(numbers).runs(|(_, number)| number).map(|visit| {
                let (first, last) = (visit.at(0).0, visit.at(visit.len() - 1).0);
                (first, last - first, visit.len())
            })
        })
    })?;

    let cut = |times: &Vec<u32>| {
        let visits = times.chunk_by(|a, b| b - a <= PAUSE);
        visits.map(|visit| (visit[0], visit[visit.len() - 1] - visit[0], visit.len())).collect()
    };
    let array = PArray::from(clicks.clone());
    race(|| program.run(&array), || clicks.par_iter().map(cut).collect())
}

/// How many of each client's requests a token bucket refuses.
pub fn rate_limit(inputs: &mut Inputs) -> Times {
    const BURST: f32 = 5.0;
    const RATE: f32 = 1.0 / 128.0;
    let requests = inputs.rows(100_000, 20.0, |rng, n| rising(rng, n, |rng| zipf(rng, 600)));

    let program = compile(|requests: Arr<Vec<u32>>| {
        requests.map(|times| {
            let (_, _, refused) = times.fold((BURST, 0u32, 0u32), |(tokens, before, refused), now| {
                let tokens = (tokens + RATE * (now - before).cast::<f32>()).min(BURST);
                select(tokens.ge(1.0), (tokens - 1.0, now, refused), (tokens, now, refused + 1))
            });
            refused
        })
    })?;

    let refused = |times: &Vec<u32>| {
        let (mut tokens, mut before, mut refused) = (BURST, 0, 0);
        for &now in times {
            tokens = (tokens + RATE * (now - before) as f32).min(BURST);
            before = now;
            if tokens >= 1.0 { tokens -= 1.0 } else { refused += 1 }
        }
        refused
    };
    let array = PArray::from(requests.clone());
    race(|| program.run(&array), || requests.par_iter().map(refused).collect())
}

/// The median, the 90th and the 99th percentile of each endpoint's latencies.
pub fn quantiles(inputs: &mut Inputs) -> Times {
    let latencies = inputs.rows(20_000, 40.0, |rng, n| several(rng, n + 1, |rng| -20.0 * (1.0 - rng.f32()).ln()));

    let program = compile(|latencies: Arr<Vec<f32>>| {
        latencies.map(|row| {
            let sorted = row.sort();
            let percentile = |p: usize| sorted.at((row.len() - 1) * p / 100);
            (percentile(50), percentile(90), percentile(99))
        })
    })?;

    let percentiles = |sorted: &mut Vec<f32>, row: &Vec<f32>| {
        sorted.clone_from(row);
        sorted.sort_unstable_by(f32::total_cmp);
        let percentile = |p: usize| sorted[(row.len() - 1) * p / 100];
        (percentile(50), percentile(90), percentile(99))
    };
    let array = PArray::from(latencies.clone());
    race(|| program.run(&array), || latencies.par_iter().map_init(Vec::new, percentiles).collect())
}

/// The states that each device went through, with how many samples each lasted.
pub fn run_lengths(inputs: &mut Inputs) -> Times {
    let states = inputs.rows(40_000, 50.0, |rng, n| {
        let changes = rising(rng, n, |rng| u32::from(rng.u8(..6) == 0) * rng.u32(1..5));
        Vec::from_iter(changes.into_iter().map(|state| (state % 5) as u8))
    });

    let program = compile(|states: Arr<Vec<u8>>| {
        states.map(|row| row.runs(|state| state).map(|run| (run.at(0), run.len().cast::<u32>())))
    })?;

    let encode = |row: &Vec<u8>| row.chunk_by(|a, b| a == b).map(|run| (run[0], run.len() as u32)).collect();
    let array = PArray::from(states.clone());
    race(|| program.run(&array), || states.par_iter().map(encode).collect())
}
