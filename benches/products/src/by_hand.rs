//! The four products as loops on rayon, each compiled for the best instruction set that the machine has.

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

/// A sum is kept in so many parts, which lets the compiler vectorise it.
const LANES: usize = 16;
const ROWS_PER_TASK: usize = 32;

/// Indices that are known to be below a bound, with their values.
#[derive(Clone, Copy)]
pub struct Pairs<'a> {
    indices: &'a [u32],
    values: &'a [f32],
    bound: usize,
}

impl<'a> Pairs<'a> {
    pub fn new(indices: &'a [u32], values: &'a [f32], bound: usize) -> Self {
        assert!(indices.iter().all(|&index| (index as usize) < bound));
        Self { indices, values, bound }
    }

    #[inline(always)]
    fn dot(self, dense: &[f32]) -> f32 {
        assert!(self.bound <= dense.len());
        // SAFETY: every index is below the bound.
        sum(self.indices, self.values, |index, value| value * unsafe { dense.get_unchecked(index as usize) })
    }
}

pub fn dense_dense(a: &[f32], v: &[f32], out: &mut [f32]) {
    per_row(
        out,
        #[inline(always)]
        |i| sum(&a[i * v.len()..][..v.len()], v, |a, x| a * x),
    );
}

pub fn dense_sparse(a: &[f32], v: Pairs, out: &mut [f32]) {
    per_row(
        out,
        #[inline(always)]
        |i| v.dot(&a[i * v.bound..][..v.bound]),
    );
}

pub fn sparse_dense(offsets: &[usize], a: Pairs, v: &[f32], out: &mut [f32]) {
    per_row(
        out,
        #[inline(always)]
        |i| {
            let row = offsets[i]..offsets[i + 1];
            Pairs { indices: &a.indices[row.clone()], values: &a.values[row], ..a }.dot(v)
        },
    );
}

/// The vector is spread out once, which spares a merge with every row.
pub fn sparse_sparse(offsets: &[usize], a: Pairs, v: Pairs, out: &mut [f32]) {
    let mut spread = vec![0.0; v.bound];
    v.indices.iter().zip(v.values).for_each(|(&index, value)| spread[index as usize] += value);
    sparse_dense(offsets, a, &spread, out);
}

fn per_row(out: &mut [f32], row: impl Fn(usize) -> f32 + Sync) {
    let level = Level::new();
    out.par_chunks_mut(ROWS_PER_TASK).enumerate().for_each(|(task, out)| {
        dispatch!(level, _ => {
            for (i, y) in out.iter_mut().enumerate() {
                *y = row(task * ROWS_PER_TASK + i);
            }
        });
    });
}

#[inline(always)]
fn sum<A: Copy>(a: &[A], b: &[f32], term: impl Fn(A, f32) -> f32) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut parts = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            parts[lane] += term(a[lane], b[lane]);
        }
    }
    parts.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b)).sum::<f32>()
}
