//! Programs at the limits of a CUDA kernel, and past them.

use crate::{agree, devices};
use flatwork::prelude::*;
use flatwork::{ErrorKind, compile};

fn four<X>(part: impl Fn(u64) -> X) -> (X, X, X, X) {
    (part(0), part(1), part(2), part(3))
}

fn rows() -> Vec<Vec<u64>> {
    [3, 0, 700, 1].map(|len| (0..len).map(|i| i * i % 5).collect()).into()
}

#[test]
fn the_widest_folds_fit_in_shared_memory() {
    let sixteen = |x: Exp<u64>| four(|i| four(|j| x * (4 * i + j + 1)));
    for (name, cuda) in devices() {
        agree(&cuda, name, &rows(), |rows| {
            rows.map(|row| row.map(sixteen).scan_inclusive(|a, b| select(b.0.0.gt(0), b, a)))
        });
        agree(&cuda, name, &rows(), |rows| {
            let widest = |x: Exp<u64>| four(|k| sixteen(x * (100 * k + 1)));
            rows.map(|row| row.map(widest).reduce(widest(lit(0)), |a, b| select(b.0.0.0.gt(0), b, a)))
        });
    }
}

#[test]
fn a_wider_fold_is_refused() {
    let wider = |x: Exp<u64>| (x, four(|i| four(|j| four(|k| x * (16 * i + 4 * j + k + 2)))));
    let program = compile(|xs: Arr<u64>| xs.map(wider).scan_inclusive(|a, b| select(b.0.gt(0), b, a))).unwrap();
    for (_, cuda) in devices() {
        assert_eq!(program.run_on(&cuda, &vec![1, 2]).err().map(|error| error.kind()), Some(ErrorKind::Limit));
    }
}

#[test]
fn many_reductions_of_one_row_agree() {
    let totals =
        |row: Arr<u64>| four(|i| four(|j| (row.map(|x| x ^ (4 * i + j)).argmax(), row.map(|x| x << i | j).sum())));
    devices().iter().for_each(|(name, cuda)| agree(cuda, name, &rows(), |rows| rows.map(totals)));
}

#[test]
fn a_long_chain_compiles() {
    let chain = |xs: Arr<u32>| xs.map(|x| (0..2500).fold(x, |y, k| y.wrapping_mul(y) ^ k)).max();
    devices().iter().take(1).for_each(|(name, cuda)| agree(cuda, name, &vec![3u32, 4, 5], chain));
}

#[test]
fn a_kernel_with_too_many_parameters_is_refused() {
    let program =
        compile(|(xs, k): (Arr<u32>, Exp<u32>)| xs.map(|x| (1..4200).fold(x, |y, i| y.wrapping_mul(y) ^ (k ^ i))));
    for (_, cuda) in devices().iter().take(1) {
        assert_eq!(program.as_ref().unwrap().run_on(cuda, (&vec![1], 7)).unwrap_err().kind(), ErrorKind::Limit);
    }
}
