//! Matrix products: cut into blocks that the sizes alone fix, each of which is one call of the `gemm` crate.
//!
//! A product with few blocks and long sums, such as the gradient of a layer's weights, is also cut along its terms. The
//! parts are then added in order.

use super::{Datum, memory::Memory};
use crate::Cpu;
use bytemuck::Pod;
use flatwork_host::{Matrix, Product};
use flatwork_segmented::{Buffer, Result, ScalarType};
use std::ops::{AddAssign, Mul, Range};

/// With fewer rows, a block spends too long on packing the right factor.
const MIN_ROWS: usize = 96;
const MAX_COLUMNS: usize = 512;
/// A product is cut along its terms until it has about this many blocks.
const ENOUGH_BLOCKS: usize = 16;
/// The multiplications that take as long as one lane of a plain primitive, times the grains in a task.
const TERMS_PER_GRAIN: usize = 64;
/// Up to this many multiplications take less time than entering the library does.
const TINY: usize = 256;

trait Float: Pod + Sync + From<f32> + Mul<Output = Self> + AddAssign {}
impl Float for f32 {}
impl Float for f64 {}

/// A part of a product: it is one too, but for the stride of its result.
struct Block {
    product: Product,
    stride: usize,
    /// Whether it goes among the partial sums, and not into the result.
    is_partial: bool,
}

#[derive(Default)]
struct Schedule {
    blocks: Vec<Block>,
    /// The results that have partial sums, and where those are.
    sums: Vec<(Range<usize>, Range<usize>)>,
}

/// Memory of which each block writes its own part.
struct Destination<T>(*mut T, usize);

// SAFETY: no two blocks write the same scalar.
unsafe impl<T: Sync> Sync for Destination<T> {}

pub(super) fn multiply(
    cpu: &Cpu,
    memory: &mut Memory,
    factors: [&Buffer; 2],
    products: &[Product],
    size: usize,
) -> Result<Buffer<'static>> {
    let ty = factors[0].ty();
    let mut result = memory.allocate(ty, size)?;
    let mut schedule = Schedule::default();
    products.iter().for_each(|product| schedule.add(cpu, product));
    let mut partials = memory.allocate(ty, schedule.partials())?;
    let run = if ty == ScalarType::F32 { Schedule::run::<f32> } else { Schedule::run::<f64> };
    run(&schedule, cpu, factors, [&mut result, &mut partials]);
    memory.release(Datum::Buffer(partials));
    Ok(result)
}

impl Schedule {
    fn partials(&self) -> usize {
        self.sums.last().map_or(0, |(_, partials)| partials.end)
    }

    fn add(&mut self, cpu: &Cpu, whole: &Product) {
        let (Product { m, n, k, a, b, start }, task) = (*whole, cpu.grain * TERMS_PER_GRAIN);
        let columns = n.min(MAX_COLUMNS).min(cpu.max_tile);
        let rows = (task / columns.saturating_mul(k.max(16))).max(1).next_multiple_of(MIN_ROWS.min(cpu.max_tile));
        let wanted = ENOUGH_BLOCKS / (m.div_ceil(rows) * n.div_ceil(columns));
        let parts = wanted.min((rows.min(m) * columns).saturating_mul(k) / task).min(4 * k / cpu.max_tile).max(1);
        let (terms, partials) = (k.div_ceil(parts).max(1), self.partials());
        let parts = k.div_ceil(terms).max(1);
        for part in 0..parts {
            let (first, term) = (if part == 0 { start } else { partials + (part - 1) * m * n }, part * terms);
            for (row, column) in (0..m).step_by(rows).flat_map(|row| (0..n).step_by(columns).map(move |c| (row, c))) {
                let (m, n, k, stride) = (rows.min(m - row), columns.min(n - column), terms.min(k - term), n);
                let (a, b) = (from(a, row, term), from(b, term, column));
                let product = Product { m, n, k, a, b, start: first + row * stride + column };
                self.blocks.push(Block { product, stride, is_partial: part > 0 });
            }
        }
        self.sums.extend((parts > 1).then(|| (start..start + m * n, partials..partials + (parts - 1) * m * n)));
    }

    fn run<T: Float>(&self, cpu: &Cpu, factors: [&Buffer; 2], outputs: [&mut Buffer; 2]) {
        // SAFETY: any bits are a float.
        let [result, partials] =
            outputs.map(|out| floats(unsafe { out.bytes_mut() }.expect("nothing shares a new buffer")));
        let destinations = [&mut *result, partials].map(|out: &mut [T]| Destination(out.as_mut_ptr(), out.len()));
        let (mut cuts, mut work) = (vec![0], 0);
        for (index, Block { product, .. }) in self.blocks.iter().enumerate() {
            work += (product.m * product.n).saturating_mul(product.k.max(16)) + 16 * TINY;
            if 2 * work >= cpu.grain * TERMS_PER_GRAIN || index + 1 == self.blocks.len() {
                cuts.push(index + 1);
                work = 0;
            }
        }
        cpu.workers.map(cuts.len() - 1, |task| {
            for block in &self.blocks[cuts[task]..cuts[task + 1]] {
                // SAFETY: the blocks of a schedule do not overlap.
                unsafe { block.run(factors, &destinations[usize::from(block.is_partial)]) }
            }
        });
        for (sums, parts) in &self.sums {
            for part in partials[parts.clone()].chunks(sums.len()) {
                result[sums.clone()].iter_mut().zip(part).for_each(|(sum, &term)| *sum += term);
            }
        }
    }
}

impl Block {
    /// # Safety
    /// Nothing else may use its part of `to` meanwhile.
    unsafe fn run<T: Float>(&self, [left, right]: [&Buffer; 2], to: &Destination<T>) {
        let (Product { m, n, k, a, b, start }, stride) = (self.product, self.stride);
        assert!(start + (m - 1) * stride + n <= to.1 && (k == 0 || (a.fits(m, k, left) && b.fits(k, n, right))));
        let out = to.0.wrapping_add(start);
        let at = |matrix: Matrix, row, column, buffer: &Buffer| {
            buffer.bytes().as_ptr().cast::<T>().wrapping_add(from(matrix, row, column).start)
        };
        if (m * n).saturating_mul(k) <= TINY {
            for (i, j) in (0..m).flat_map(|i| (0..n).map(move |j| (i, j))) {
                let mut sum = T::from(0.0);
                // SAFETY: all three matrices are within their buffers, and the result is the caller's alone.
                unsafe {
                    (0..k).for_each(|term| sum += *at(a, i, term, left) * *at(b, term, j, right));
                    *out.add(i * stride + j) = sum;
                }
            }
            return;
        }
        // A stride is arbitrary where there is only one row or column.
        let step = |stride: usize, count: usize| if count > 1 { stride as isize } else { 1 };
        // SAFETY: as above.
        #[rustfmt::skip]
        let () = unsafe {
            gemm::gemm(
                m, n, k,
                out, 1, stride as isize, false,
                at(a, 0, 0, left), step(a.column_stride, k), step(a.row_stride, m),
                at(b, 0, 0, right), step(b.column_stride, n), step(b.row_stride, k),
                T::from(0.0), T::from(1.0), false, false, false, gemm::Parallelism::None,
            )
        };
    }
}

/// The part of `matrix` from this row and column on.
fn from(matrix: Matrix, row: usize, column: usize) -> Matrix {
    let skipped = row.wrapping_mul(matrix.row_stride).wrapping_add(column.wrapping_mul(matrix.column_stride));
    Matrix { start: matrix.start.wrapping_add(skipped), ..matrix }
}

fn floats<T: Float>(bytes: &mut [u8]) -> &mut [T] {
    // An empty buffer need not be aligned.
    if bytes.is_empty() { &mut [] } else { bytemuck::cast_slice_mut(bytes) }
}
