//! The ways into a program and out of it, each beside a baseline that does the same work in the cheapest way.

use crate::inputs::Inputs;
use crate::race::{Contest, Times, check, time};
use flatwork::{compile, prelude::*};
use std::thread;

type Rows = Vec<Vec<f32>>;

pub const ALL: &[(&str, Contest)] = &[
    ("`from` rows of numbers; `concat` of the `Vec`s", |inputs| building(numbers(inputs))),
    ("`from` rows of pairs; `concat` of the `Vec`s", |inputs| building(pairs(inputs))),
    ("`to_vec` of rows of numbers; `clone` of the `Vec`s", |inputs| reading(numbers(inputs))),
    ("`to_vec` of rows of pairs; `clone` of the `Vec`s", |inputs| reading(pairs(inputs))),
    ("a fresh descriptor; one that has been used", |inputs| fresh_descriptor(numbers(inputs))),
    ("fresh minibatches of 256 rows; ones that have been used", fresh_minibatches),
    ("`run`; `run_into`", allocating),
    ("large calls from 8 threads; from one", |inputs| callers(inputs, 20_000)),
    ("small calls from 8 threads; from one", |inputs| callers(inputs, 20)),
];

fn numbers(inputs: &mut Inputs) -> Rows {
    inputs.ragged(200_000, 10.0, |rng| rng.f32())
}

fn pairs(inputs: &mut Inputs) -> Vec<Vec<(u32, f32)>> {
    inputs.ragged(200_000, 10.0, |rng| (rng.u32(..), rng.f32()))
}

fn centre() -> flatwork::Result<Program<Rows, Rows>> {
    compile(|rows: Arr<Vec<f32>>| rows.map(|row| row - row.mean()))
}

fn building<T: Element>(rows: Vec<Vec<T>>) -> Times {
    Ok(time(|| flatwork::Arg::value(&rows), || rows.concat()))
}

fn reading<T: Element>(rows: Vec<Vec<T>>) -> Times {
    let array = PArray::from(rows.clone());
    Ok(time(|| array.to_vec(), || rows.clone()))
}

/// Building the view validates its offsets, which counts.
fn fresh_descriptor(rows: Rows) -> Times {
    let (program, used) = (centre()?, PArray::from(rows));
    let (offsets, values) = (used.offsets::<u32>()?.to_vec(), used.concat());
    let fresh = || program.run(&PView::from_offsets(&offsets, &values)?);
    check(&fresh()?.to_vec(), &program.run(&used)?.to_vec())?;
    Ok(time(fresh, || program.run(&used)))
}

fn fresh_minibatches(inputs: &mut Inputs) -> Times {
    let (program, rows) = (centre()?, PArray::from(numbers(inputs)));
    let used = Vec::from_iter(rows.batches(256).map(|batch| PArray::from(batch.to_vec())));
    let run = |batch: &PArray<Vec<f32>>| program.run(batch).map(drop);
    rows.batches(256).try_for_each(|batch| run(&batch))?;
    Ok(time(|| rows.batches(256).try_for_each(|batch| run(&batch)), || used.iter().try_for_each(run)))
}

fn allocating(inputs: &mut Inputs) -> Times {
    let (program, rows, mut out) = (centre()?, PArray::from(numbers(inputs)), PArray::default());
    program.run_into(&rows, &mut out)?;
    check(&program.run(&rows)?.to_vec(), &out.to_vec())?;
    Ok(time(|| program.run(&rows), || program.run_into(&rows, &mut out)))
}

/// The same calls, on batches of `rows` rows, shared among threads or not. There are enough to hide the threads' start.
fn callers(inputs: &mut Inputs, rows: usize) -> Times {
    let (program, all) = (centre()?, numbers(inputs));
    let batches = all.chunks(rows).map(|batch| PArray::from(batch.to_vec()));
    let batches = Vec::from_iter(batches.cycle().take(all.len().div_ceil(rows).max(160)));
    let run = |batches: &[PArray<Vec<f32>>]| batches.iter().try_for_each(|batch| program.run(batch).map(drop));
    run(&batches)?;
    let shared = || {
        thread::scope(|scope| {
            for share in batches.chunks(batches.len().div_ceil(8)) {
                scope.spawn(|| run(share).expect("it ran on one thread"));
            }
        })
    };
    Ok(time(shared, || run(&batches)))
}
