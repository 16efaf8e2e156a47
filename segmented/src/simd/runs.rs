//! Primitives on *runs*: rows of features, which lie whole in a table and are picked from it in any order.
//!
//! Their vectors lie along the run, and what they accumulate stays in registers. They ask for the runs that come next
//! well ahead, since no processor foresees those. A table needs no padding.

use super::addresses::{Room, SMALL_TABLE, prefetch_run, runs_ahead};
use super::by_row::halve;
use super::isa::Target;
use super::monoid::Sum;
use super::prefetch::CACHE_LINE;
use super::vector::{Vector, lanes_mut};
use super::{Isa, RowTile};
use crate::ScalarType;
use fearless_simd::prelude::*;
use std::slice::ChunksExactMut;

/// Runs of a table. The one for each index starts at `index * stride + shift`.
#[derive(Clone, Copy, Debug)]
pub struct Runs<'a> {
    /// The scalars.
    pub table: &'a [u8],
    /// One for each run.
    pub indices: Indices<'a>,
    /// The scalars from one index to the next.
    pub stride: usize,
    /// The scalars before index zero.
    pub shift: usize,
}

/// The indices of [`Runs`].
#[derive(Clone, Copy, Debug)]
pub enum Indices<'a> {
    /// Of 32 bits.
    Narrow(&'a [u32]),
    /// Of 64.
    Wide(&'a [u64]),
}

impl Indices<'_> {
    pub(super) fn len(self) -> usize {
        match self {
            Self::Narrow(indices) => indices.len(),
            Self::Wide(indices) => indices.len(),
        }
    }
}

/// Cuts each pair of runs into `groups` of `width`, and writes the dot product of each group, in padded lanes. It fails
/// if a run is not within its table, or if several groups that are narrower than a vector do not fill vectors exactly.
pub type DotFn = fn(runs: [Runs; 2], groups: usize, width: usize, out: &mut [u8]) -> Option<()>;
/// Fills each row of a tile from its run, whose scalars have `size` bytes, with zeros for those outside the table.
/// Positions wrap.
pub type CopyFn = fn(tile: &RowTile, runs: Runs, size: usize, out: &mut [u8]);

impl Isa {
    /// Gathers two runs and takes their dot product. There is one only for floats.
    pub fn dot_runs(self, ty: ScalarType) -> Option<DotFn> {
        with_target!(self, S => match ty {
            ScalarType::F32 => Some(dot::<S, <S as Simd>::f32s>),
            ScalarType::F64 => Some(dot::<S, <S as Simd>::f64s>),
            _ => None,
        })
    }

    /// Gathers runs.
    pub fn copy_runs(self) -> CopyFn {
        with_target!(self, S => copy::<S>)
    }
}

/// Takes the runs in *parts*, each of which gives a vector of products: a group, or a vector that holds several.
#[inline(never)]
fn dot<S: Target, V: Vector<S> + SimdFloat<S>>(
    runs: [Runs; 2],
    groups: usize,
    width: usize,
    out: &mut [u8],
) -> Option<()> {
    let (left, right, n, len) = (&mut Room::new(), &mut Room::new(), runs[0].indices.len(), groups.checked_mul(width)?);
    assert_eq!(n, runs[1].indices.len());
    let (parts, span, halvings) = match width {
        _ if groups == 1 || width >= V::LEN => (groups, width, V::LEN.ilog2()),
        _ if width.is_power_of_two() && len % V::LEN == 0 => (len / V::LEN, V::LEN, width.ilog2()),
        _ => return None,
    };
    let (left, right) = (left.find::<S>(runs[0], len, V::LEN)?, right.find::<S>(runs[1], len, V::LEN)?);
    let out = lanes_mut(out, n * groups);
    vectorized!(S, simd => {
        // The last vector ends with the part, or else is the only one. It leaves out the lanes that are not new.
        let (reach, zero) = (span.max(V::LEN), V::repeat(simd, 0));
        let (last, whole) = (reach - V::LEN, (reach - 1) / V::LEN);
        let is_new = V::mask(simd, (V::ALL << (whole * V::LEN - last)) & !(u64::MAX << span.min(V::LEN)));
        left.prefetch_first(0, left.reach());
        right.prefetch_first(0, right.reach());
        let (mut products, mut filled, mut out) = ([zero; BATCH], 0, out.chunks_exact_mut(V::LEN));
        for run in 0..n {
            // SAFETY: each side has `n` runs.
            let (a, b) = unsafe {
                left.prefetch(run, 0, left.reach());
                right.prefetch(run, 0, right.reach());
                (left.run(run), right.run(run))
            };
            macro_rules! product {
                ($start:expr, $whole:expr) => {
                    // SAFETY: no vector starts after the last of its part, and the last part ends within the reach.
                    unsafe {
                        let mut sum = is_new.select(a.load::<S, V>(simd, $start + last) * b.load::<S, V>(simd, $start + last), zero);
                        for at in (0..$whole).map(|vector| $start + vector * V::LEN) {
                            sum = a.load::<S, V>(simd, at).mul_add(b.load::<S, V>(simd, at), sum);
                        }
                        sum
                    }
                };
            }
            // Four vectors at a time spare most of the bookkeeping.
            if whole == 0 && parts % 4 == 0 {
                for first in (0..parts).step_by(4) {
                    for part in 0..4 {
                        products[(filled + part) % BATCH] = product!((first + part) * span, 0);
                    }
                    filled = write_if_full(&mut products, filled + 4, halvings, &mut out);
                }
                continue;
            }
            for part in 0..parts {
                products[filled % BATCH] = product!(part * span, whole);
                filled = write_if_full(&mut products, filled + 1, halvings, &mut out);
            }
        }
        write_sums(&mut products, filled, halvings, &mut out);
        Some(())
    })
}

/// How many vectors of products are summed at once.
const BATCH: usize = 64;

/// [`write_sums`] if the batch is full. Gives the number of vectors that are left in it.
#[inline(always)]
fn write_if_full<S: Simd, V: Vector<S>>(
    vectors: &mut [V; BATCH],
    count: usize,
    halvings: u32,
    out: &mut ChunksExactMut<V::Element>,
) -> usize {
    if count == BATCH {
        write_sums(vectors, BATCH, halvings, out);
    }
    count % BATCH
}

/// Writes the sum of each `2^halvings` lanes of `count` vectors.
#[inline(always)]
fn write_sums<S: Simd, V: Vector<S>>(
    vectors: &mut [V; BATCH],
    mut count: usize,
    halvings: u32,
    out: &mut ChunksExactMut<V::Element>,
) {
    for _ in 0..halvings {
        count = count.min(BATCH).div_ceil(2);
        for pair in 0..count {
            vectors[pair] = halve(Sum, vectors[2 * pair], vectors[2 * pair + 1]);
        }
    }
    for (sums, out) in vectors[..count].iter().zip(out) {
        sums.store(out, 0);
    }
}

#[inline(never)]
fn copy<S: Target>(tile: &RowTile, runs: Runs, size: usize, out: &mut [u8]) {
    match runs.indices {
        Indices::Narrow(indices) => copy_at::<S, _>(tile, runs, indices, size, out),
        Indices::Wide(indices) => copy_at::<S, _>(tile, runs, indices, size, out),
    }
}

/// A run is copied in whole pieces, and runs over into the next, which is written later.
#[inline(always)]
fn copy_at<S: Target, I: Copy + Into<u64>>(tile: &RowTile, runs: Runs, indices: &[I], size: usize, out: &mut [u8]) {
    /// Half a cache line, so that the usual short runs touch no other.
    const SHORT: usize = 32;
    let (Runs { table, stride, shift, .. }, offsets) = (runs, tile.offsets());
    let (scalars, mean) = (table.len() / size, (tile.elements() * size / tile.rows().max(1)).min(16 * CACHE_LINE));
    let start = move |index: I| (index.into() as usize).wrapping_mul(stride).wrapping_add(shift);
    vectorized!(S, simd => {
        let longest = offsets.iter().zip(&offsets[1..]).fold(0, |longest, (start, end)| longest.max(end.wrapping_sub(*start)));
        // These are so few instructions each that the processor looks far enough ahead by itself.
        if longest as usize * size <= SHORT
            && tile.elements() * size + SHORT <= out.len()
            && let Some(spare) = table.len().checked_sub(SHORT).and_then(|last| (last / size).checked_sub(shift))
        {
            let (last, step) = (spare.checked_div(stride).unwrap_or(usize::MAX), stride.wrapping_mul(size));
            for (row, (&offset, &index)) in offsets[..tile.rows()].iter().zip(indices).enumerate() {
                let to = offset as usize * size;
                if index.into() as usize <= last {
                    let from = index.into() as usize * step + shift * size;
                    // SAFETY: the piece of the last index ends within the table. No row has a negative length, so none
                    // starts after the tile's end.
                    unsafe { out.get_unchecked_mut(to..to + SHORT).copy_from_slice(table.get_unchecked(from..from + SHORT)) };
                } else {
                    copy_run(table, size, start(index), &mut out[to..offsets[row + 1] as usize * size]);
                }
            }
            return;
        }
        let prefetch = move |index| prefetch_run(table.as_ptr().wrapping_add(start(index).wrapping_mul(size)), mean);
        let (first, later) = if table.len() > SMALL_TABLE {
            indices.split_at(runs_ahead(mean).min(indices.len()))
        } else {
            Default::default()
        };
        first.iter().copied().for_each(prefetch);
        for (row, (bounds, &index)) in offsets.windows(2).zip(indices).enumerate() {
            if let Some(&index) = later.get(row) {
                prefetch(index);
            }
            let (out, len) = (&mut out[bounds[0] as usize * size..], (bounds[1] - bounds[0]) as usize * size);
            let reach = len.next_multiple_of(S::u8s::LEN);
            match table[start(index).min(scalars) * size..].get(..reach).zip(out.get_mut(..reach)) {
                Some((run, out)) => {
                    for (run, out) in run.chunks_exact(S::u8s::LEN).zip(out.chunks_exact_mut(S::u8s::LEN)) {
                        // Without this, LLVM would call `memcpy`, which is slower on so few bytes.
                        std::hint::black_box(());
                        S::u8s::load(simd, run, 0).store(out, 0);
                    }
                }
                None => copy_run(table, size, start(index), &mut out[..len]),
            }
        }
    });
}

/// Copies scalars of `size` bytes from `start` on, with zeros for those outside the table. Positions wrap.
#[inline(never)]
pub fn copy_run(table: &[u8], size: usize, start: usize, out: &mut [u8]) {
    let (missing, source) = match start.checked_mul(size).and_then(|start| table.get(start..)) {
        Some(rest) => (0, rest),
        None => (start.wrapping_neg().saturating_mul(size).min(out.len()), table),
    };
    let (before, out) = out.split_at_mut(missing);
    let (copied, after) = out.split_at_mut(out.len().min(source.len()));
    copied.copy_from_slice(&source[..copied.len()]);
    before.fill(0);
    after.fill(0);
}
