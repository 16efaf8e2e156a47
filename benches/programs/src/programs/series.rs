//! Time series.

use crate::inputs::{Inputs, between};
use crate::race::{Times, race};
use flatwork::{compile, prelude::*};
use rayon::prelude::*;

/// The exponential moving average of each sensor's readings.
pub fn smoothing(inputs: &mut Inputs) -> Times {
    const ALPHA: f32 = 0.1;
    let readings = inputs.ragged(60_000, 40.0, |rng| between(rng, 10.0, 30.0));

    let program = compile(|readings: Arr<Vec<f32>>| {
        readings.map(|row| {
            let steps = row.map(|x| (lit(1.0 - ALPHA), ALPHA * x));
            steps.scan_inclusive(|(a, b), (c, d)| (a * c, b * c + d)).map(|(_, level)| level)
        })
    })?;

    let smooth = |row: &Vec<f32>| {
        let mut level = 0.0;
        let step = |x: &f32| {
            level = level * (1.0 - ALPHA) + ALPHA * x;
            level
        };
        row.iter().map(step).collect()
    };
    let array = PArray::from(readings.clone());
    race(|| program.run(&array), || readings.par_iter().map(smooth).collect())
}

/// The furthest that each account has been below its earlier peak, in cents.
pub fn drawdown(inputs: &mut Inputs) -> Times {
    let payments = inputs.ragged(100_000, 30.0, |rng| rng.i64(-10_000..10_000));

    let program = compile(|payments: Arr<Vec<i64>>| {
        payments.map(|row| {
            let balances = row.prefix_sum() + row;
            let peaks = balances.scan_inclusive(|a, b| a.max(b));
            (peaks - balances).max_or(0)
        })
    })?;

    let worst = |row: &Vec<i64>| {
        let (mut balance, mut peak, mut worst) = (0, i64::MIN, 0);
        for payment in row {
            balance += payment;
            peak = peak.max(balance);
            worst = worst.max(peak - balance);
        }
        worst
    };
    let array = PArray::from(payments.clone());
    race(|| program.run(&array), || payments.par_iter().map(worst).collect())
}
