//! The batches of a matrix product, as plain numbers that are known to lie within their buffers.

use crate::walk::Host;
use crate::{Datum, Machine, too_many_elements};
use flatwork_lifting::flat::ValueId;
use flatwork_segmented::{Buffer, Result};

/// One batch: an `m` by `k` matrix times a `k` by `n` one. If `k` is zero, so is every element of the result.
#[derive(Clone, Copy, Debug)]
pub struct Product {
    /// The rows of the result, at least one.
    pub m: usize,
    /// Its columns, at least one.
    pub n: usize,
    /// The terms of each of its elements.
    pub k: usize,
    /// The left factor.
    pub a: Matrix,
    /// The right factor.
    pub b: Matrix,
    /// The position of the result, which is stored row by row.
    pub start: usize,
}

/// Where a matrix lies in a buffer. A stride may be anything, zero too.
#[derive(Clone, Copy, Debug)]
pub struct Matrix {
    /// The position of its first element.
    pub start: usize,
    /// The distance from an element to the one below it.
    pub row_stride: usize,
    /// The distance from an element to the next in its row.
    pub column_stride: usize,
}

impl Matrix {
    /// Whether `rows` by `columns` elements of it, at least one, lie within `buffer`.
    pub fn fits(&self, rows: usize, columns: usize, buffer: &Buffer) -> bool {
        let reach = |count: usize, stride: usize| count.checked_sub(1)?.checked_mul(stride);
        let last =
            || self.start.checked_add(reach(rows, self.row_stride)?)?.checked_add(reach(columns, self.column_stride)?);
        last().is_some_and(|last| last < buffer.len())
    }
}

impl<'a, M: Machine> Host<'a, M> {
    /// Computes `Op::MatMul`.
    pub fn multiply(&mut self, args: &[ValueId]) -> Result<Buffer<'static>> {
        if args[3..].iter().any(|&figure| matches!(self.data[figure], Datum::Buffer(_))) {
            self.settle()?;
        }
        let (a, b, batches) = (self.data[args[0]].buffer(), self.data[args[1]].buffer(), self.data[args[2]].size());
        let figure = |index: usize, batch: usize| match &self.data[args[index]] {
            Datum::Buffer(each) => each.fetch().map(|()| each.as_slice::<usize>().get(batch).copied().unwrap_or(0)),
            shared => Ok(shared.size()),
        };
        let (mut products, mut size) = (Vec::new(), 0usize);
        for batch in 0..batches {
            let matrix = |first: usize| -> Result<_> {
                let (row_stride, column_stride) = (figure(first + 1, batch)?, figure(first + 2, batch)?);
                Ok(Matrix { start: figure(first, batch)?, row_stride, column_stride })
            };
            let (m, n, k, left, right) =
                (figure(3, batch)?, figure(4, batch)?, figure(5, batch)?, matrix(6)?, matrix(9)?);
            let k = if left.fits(m, k, a) && right.fits(k, n, b) { k } else { 0 };
            let len = m.checked_mul(n).ok_or_else(too_many_elements)?;
            products.extend((len > 0).then_some(Product { m, n, k, a: left, b: right, start: size }));
            size = size.checked_add(len).ok_or_else(too_many_elements)?;
            self.cost.elements = self.cost.elements.saturating_add(len.saturating_mul(k.max(1)) as u64);
        }
        self.machine.multiply(a, b, &products, size)
    }
}
