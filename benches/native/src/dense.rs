//! Rows of features. Their width is a constant, so that sums stay in registers.

use crate::Real;
use flatwork_bench_bridge::{Request, Result};

pub const FEATURES: usize = 64;

pub type Row<F> = [F; FEATURES];

pub fn feature_rows<F: Real>(request: &Request, name: &str) -> Result<&'static [Row<F>]> {
    Ok(request.array::<F>(name)?.as_chunks().0)
}

#[inline(always)]
pub fn add_scaled<F: Real>(sums: &mut [F], factor: F, terms: &[F]) {
    sums.iter_mut().zip(terms).for_each(|(sum, &term)| *sum = factor.mul_add(term, *sum));
}

/// A matrix that lies in a slice.
#[derive(Clone, Copy)]
pub struct Matrix<'a, F> {
    numbers: &'a [F],
    shape: [usize; 2],
    strides: [usize; 2],
}

impl<'a, F: Real> Matrix<'a, F> {
    pub fn new(numbers: &'a [F], width: usize) -> Self {
        Self { numbers, shape: [numbers.len() / width, width], strides: [width, 1] }
    }

    pub fn of_rows(rows: &'a [Row<F>]) -> Self {
        Self::new(rows.as_flattened(), FEATURES)
    }

    pub fn transposed(mut self) -> Self {
        self.shape.reverse();
        self.strides.reverse();
        self
    }

    /// `out = factor · self · right`, on this thread, by the library that flatwork uses too.
    pub fn multiply(self, right: Self, factor: F, out: &mut [F]) {
        let ([m, k], [_, n]) = (self.shape, right.shape);
        assert_eq!((k, out.len()), (right.shape[0], m * n));
        let ([a_row, a_column], [b_row, b_column]) =
            (self.strides.map(|s| s as isize), right.strides.map(|s| s as isize));
        // SAFETY: each of the three slices holds its whole matrix.
        #[rustfmt::skip]
        let () = unsafe {
            gemm::gemm(
                m, n, k,
                out.as_mut_ptr(), 1, n as isize, false,
                self.numbers.as_ptr(), a_column, a_row,
                right.numbers.as_ptr(), b_column, b_row,
                F::zero(), factor, false, false, false, gemm::Parallelism::None,
            )
        };
    }
}
