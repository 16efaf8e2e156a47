//! Long programs, as Rust's own loops unroll them.

use crate::race::Outcome;
use flatwork::{compile, prelude::*};
use std::time::Instant;

type Rows = Arr<Vec<f32>>;

/// A program that repeats one link.
pub struct Chain {
    /// About how many operations the user writes for a link.
    operations: usize,
    program: fn(Rows, usize) -> Rows,
}

pub const ALL: &[(&str, Chain)] = &[
    ("arithmetic on each number", Chain { operations: 2, program: arithmetic }),
    ("arithmetic on whole arrays", Chain { operations: 2, program: whole_arrays }),
    ("reductions of each row", Chain { operations: 4, program: reductions }),
    ("`select` between nested arrays", Chain { operations: 4, program: selections }),
    ("sorts and scans", Chain { operations: 4, program: sorts_and_scans }),
    ("one loop after another", Chain { operations: 5, program: loops }),
    ("the gradient of arithmetic", Chain { operations: 2, program: gradient }),
];

impl Chain {
    /// The milliseconds to compile it and run it for the first time, on a few numbers.
    pub fn time(&self, operations: usize) -> Outcome<f64> {
        let began = Instant::now();
        compile(|rows| (self.program)(rows, operations / self.operations))?.run(&[vec![0.5, 0.25], vec![1.0]])?;
        Ok(began.elapsed().as_secs_f64() * 1e3)
    }
}

fn arithmetic(rows: Rows, links: usize) -> Rows {
    rows.each(|x| (0..links).fold(x, |y, _| y * x + 0.5))
}

fn whole_arrays(rows: Rows, links: usize) -> Rows {
    (0..links).fold(rows, |ys, _| ys * rows + 0.5)
}

fn reductions(rows: Rows, links: usize) -> Rows {
    rows.map(|row| (0..links).fold(row, |ys, _| ys / (ys.sum() + 1.0) + row))
}

fn selections(rows: Rows, links: usize) -> Rows {
    let n = rows.len();
    (0..links).fold(rows, |ys, link| select((n % (link + 1)).eq(0), ys, ys + 1.0))
}

fn sorts_and_scans(rows: Rows, links: usize) -> Rows {
    (0..links).fold(rows, |ys, _| ys.map(|row| 0.5 * row.sort().prefix_sum()))
}

fn loops(rows: Rows, links: usize) -> Rows {
    rows.each(|x| (0..links).fold(x, |y, _| while_loop(y + 1.0, |z| z.gt(1.0), |z| 0.5 * z)))
}

fn gradient(rows: Rows, links: usize) -> Rows {
    grad(|rows| arithmetic(rows, links).concat().sum(), rows)
}
