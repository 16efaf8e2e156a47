//! The flat schedule, whose cost does not depend on how the lanes are cut into rows.
//!
//! Everything is built on a segmented scan. Step `k` of it combines each lane with the one `2^k` before, unless a row
//! starts in between, so after it each lane holds a window of `2^(k+1)` lanes. Once the window is a whole vector, the
//! last step combines it with the finished vector before. Only that one operation waits for the previous iteration.
//!
//! A reduction keeps the lanes at which rows end. That *packs* one value for each row that is not empty.
//!
//! ```text
//! rows    [1 2 3] [] [4] [5 6]
//! scan     1 3 6      4   5 11
//! packed   6 4 11
//! result   6 0 4 11
//! ```

use super::flags::{BLOCKS, Flags, STEPS};
use super::generate::lane_numbers;
use super::isa::Target;
use super::map::blocks_mut;
use super::monoid::{Monoid, attains};
use super::prefetch::Ahead;
use super::tile::Packed;
use super::vector::{GROUP, Vector, lanes, vectors};
use super::{BLOCK, MAX_TILE, RowTile};
use fearless_simd::prelude::*;

/// The lanes that a scan takes, in order.
pub(super) trait Source<V> {
    fn blocks(&self) -> usize;

    /// The vector at the lane `at` of `block`.
    fn load(&self, block: usize, at: usize) -> V;

    /// Is called while that vector is scanned, to begin on later lanes.
    fn meanwhile(&mut self, block: usize, at: usize);
}

struct Stored<'a, S, T>(S, &'a [[T; BLOCK]], Ahead);

impl<'a, S, T: bytemuck::Pod> Stored<'a, S, T> {
    #[inline(always)]
    fn new(simd: S, x: &'a [u8], n: usize) -> Self {
        Self(simd, lanes(x, n).as_chunks().0, Ahead::far(x))
    }
}

impl<S: Simd, V: Vector<S>> Source<V> for Stored<'_, S, V::Element> {
    #[inline(always)]
    fn blocks(&self) -> usize {
        self.1.len()
    }

    #[inline(always)]
    fn load(&self, block: usize, at: usize) -> V {
        V::load(self.0, &self.1[block], at)
    }

    #[inline(always)]
    fn meanwhile(&mut self, block: usize, at: usize) {
        if at == 0 {
            self.2.of(&self.1[block]);
        }
    }
}

/// Gives `emit` each vector of the coded inclusive scan, with its block and its first lane in that.
#[inline(always)]
fn scan_with<S: Simd, V: Vector<S>>(
    simd: S,
    monoid: impl Monoid<S, V>,
    flags: &Flags,
    x: &mut impl Source<V>,
    mut emit: impl FnMut(usize, usize, V),
) {
    assert!(x.blocks() <= BLOCKS);
    let mut last_windows = [monoid.identity(simd); STEPS];
    let mut scanned = monoid.identity(simd);
    for block in 0..x.blocks() {
        // Several vectors take each step together, because the steps of one are a long chain.
        for group in 0..BLOCK / (GROUP * V::LEN) {
            let at = |vector: usize| (group * GROUP + vector) * V::LEN;
            let mut windows = [scanned; GROUP];
            for (vector, window) in windows.iter_mut().enumerate() {
                *window = monoid.encode(x.load(block, at(vector)));
            }
            macro_rules! steps {
                ($($step:literal)*) => {$(x.meanwhile(block, at($step)); if const { 1 << $step < V::LEN } {
                    let mut earlier = windows;
                    for earlier in &mut earlier {
                        *earlier = earlier.after::<{ 1 << $step }>(std::mem::replace(&mut last_windows[$step], *earlier));
                    }
                    for (vector, window) in windows.iter_mut().enumerate() {
                        *window = V::blend(&flags.joins[$step][block], at(vector), monoid.combine(*window, earlier[vector]), *window);
                    }
                })*};
            }
            const { assert!(GROUP == 4, "each step lets the source work on one vector") };
            steps!(0 1 2 3);
            for (vector, window) in windows.into_iter().enumerate() {
                scanned = V::blend(
                    &flags.joins[V::LEN.ilog2() as usize][block],
                    at(vector),
                    monoid.combine(window, scanned),
                    window,
                );
                emit(block, at(vector), scanned);
            }
        }
    }
}

/// Appends the lanes of `x` whose bits are set in `keep`.
#[inline(always)]
fn pack<S: Simd, V: Vector<S>>(x: V, keep: u64, packed: &mut Packed<V::Element>, count: &mut usize) {
    x.squeeze(keep).store(packed, within_tile(*count));
    *count += keep.count_ones() as usize;
}

/// No count of rows passes the tile. Saying so is cheaper than the check of the bounds that it removes.
#[inline(always)]
fn within_tile(count: usize) -> usize {
    count % (2 * MAX_TILE)
}

/// Gives `emit` the packed values of each vector of rows, with the mask of those that have one, and its first row.
#[inline(always)]
fn unpack<S: Simd, V: Vector<S>>(
    simd: S,
    occupied: &[u64],
    packed: &Packed<V::Element>,
    mut emit: impl FnMut(usize, V::Mask, V),
) {
    let mut count = 0;
    for (block, occupied) in occupied.iter().enumerate() {
        for at in vectors::<S, V>() {
            let occupied = V::bits(occupied, at);
            emit(
                block * BLOCK + at,
                V::mask(simd, occupied),
                V::load(simd, packed, within_tile(count)).stretch(occupied),
            );
            count += occupied.count_ones() as usize;
        }
    }
}

/// Gives `emit` each vector of lanes, holding the values of their rows, with its block and its first lane in that.
#[inline(always)]
fn expand_with<S: Simd, V: Vector<S>>(
    simd: S,
    tile: &RowTile,
    flags: &Flags,
    per_row: &[u8],
    mut emit: impl FnMut(usize, usize, V),
) {
    let (packed, mut count) = (&mut *tile.packed(), 0);
    for (per_row, occupied) in lanes(per_row, tile.rows()).as_chunks::<BLOCK>().0.iter().zip(&flags.occupied) {
        for at in vectors::<S, V>() {
            pack(V::load(simd, per_row, at), V::bits(occupied, at), packed, &mut count);
        }
    }
    let mut row = 0;
    for (block, ends) in flags.ends[..tile.elements().div_ceil(BLOCK)].iter().enumerate() {
        for at in vectors::<S, V>() {
            let ends = V::bits(ends, at);
            emit(block, at, V::load(simd, packed, within_tile(row)).stretch(ends));
            row += ends.count_ones() as usize;
        }
    }
}

#[inline(never)]
pub(super) fn scan<S: Target, V: Vector<S>>(
    monoid: impl Monoid<S, V>,
    flags: &Flags,
    n: usize,
    x: &[u8],
    out: &mut [u8],
) {
    let out = blocks_mut(out, n);
    vectorized!(S, simd => scan_with(simd, monoid, flags, &mut Stored::new(simd, x, n), #[inline(always)] |block, at, scanned| {
        monoid.decode(scanned).store(&mut out[block], at);
    }));
}

#[inline(never)]
pub(super) fn reduce<S: Target, V: Vector<S>>(monoid: impl Monoid<S, V>, tile: &RowTile, x: &[u8], out: &mut [u8]) {
    vectorized!(S, simd => reduce_from(simd, monoid, tile, &mut Stored::new(simd, x, tile.elements()), out));
}

#[inline(always)]
pub(super) fn reduce_from<S: Target, V: Vector<S>>(
    simd: S,
    monoid: impl Monoid<S, V>,
    tile: &RowTile,
    x: &mut impl Source<V>,
    out: &mut [u8],
) {
    let (flags, packed, out) = (&*tile.flags::<S>(), &mut *tile.packed(), blocks_mut(out, tile.rows()));
    let mut count = 0;
    scan_with(
        simd,
        monoid,
        flags,
        x,
        #[inline(always)]
        |block, at, scanned| {
            pack(scanned, V::bits(&flags.ends[block], at), packed, &mut count);
        },
    );
    unpack::<S, V>(
        simd,
        &flags.occupied[..out.len()],
        packed,
        #[inline(always)]
        |row, occupied, results| {
            monoid.decode(occupied.select(results, monoid.identity(simd))).store(&mut out[row / BLOCK], row % BLOCK);
        },
    );
}

pub(super) fn expand<S: Target, V: Vector<S>>(tile: &RowTile, per_row: &[u8], out: &mut [u8]) {
    let (flags, out) = (&*tile.flags::<S>(), blocks_mut(out, tile.elements()));
    vectorized!(S, simd => expand_with(simd, tile, flags, per_row, #[inline(always)] |block, at, values: V| {
        values.store(&mut out[block], at);
    }));
}

pub(super) fn map_with_row<S: Target, V: Vector<S>>(
    tile: &RowTile,
    (x, per_row, out): (&[u8], &[u8], &mut [u8]),
    f: impl Fn(V, V) -> V,
) {
    let (flags, n) = (&*tile.flags::<S>(), tile.elements());
    let (x, out) = (lanes(x, n).as_chunks::<BLOCK>().0, blocks_mut(out, n));
    vectorized!(S, simd => expand_with(simd, tile, flags, per_row, #[inline(always)] |block, at, values| {
        f(V::load(simd, &x[block], at), values).store(&mut out[block], at);
    }));
}

/// Replaces the extreme of each row, in `out`, with the position at which the row first attains it.
pub(super) fn locate<S: Target, V: Vector<S>>(tile: &RowTile, x: &[u8], out: &mut [u8]) {
    let (flags, x) = (&*tile.flags::<S>(), lanes(x, tile.elements()).as_chunks::<BLOCK>().0);
    let (mut candidates, extremes) = ([0; BLOCKS], &*out);
    let candidates = &mut candidates[..x.len()];
    let found = &mut *candidates;
    vectorized!(S, simd => {
        let mut word = 0;
        expand_with(simd, tile, flags, extremes, #[inline(always)] |block, at, extremes: V| {
            word = if at == 0 { 0 } else { word } | attains(V::load(simd, &x[block], at), extremes) << at;
            if at + V::LEN == BLOCK {
                found[block] = word;
            }
        });
    });
    first_in_each_row::<S>(tile, flags, candidates, out);
}

/// Writes the position in each row of its first candidate. Every row that is not empty has one.
#[inline(never)]
fn first_in_each_row<S: Target>(tile: &RowTile, flags: &Flags, candidates: &[u64], out: &mut [u8]) {
    let (packed, offsets, out) = (&mut *tile.packed(), tile.padded_offsets(), blocks_mut::<u64>(out, tile.rows()));
    vectorized!(S, simd => {
        let (mut count, mut borrow, mut numbers) = (0, false, lane_numbers::<S, S::u32s>(simd));
        for (&candidates, joins) in candidates.iter().zip(&flags.joins[0]) {
            // Subtracting the bit at which a row starts borrows from its first candidate, and so clears it.
            let others;
            (others, borrow) = candidates.borrowing_sub(!joins, borrow);
            for at in vectors::<S, S::u32s>() {
                pack(numbers, (candidates & !others) >> at & S::u32s::ALL, packed, &mut count);
                numbers += S::u32s::LEN as u32;
            }
        }
        unpack::<S, S::u32s>(simd, &flags.occupied[..out.len()], packed, #[inline(always)] |row, occupied, firsts| {
            let positions = occupied.select(firsts - S::u32s::load(simd, offsets, row), S::u32s::splat(simd, 0));
            let (low, high) = positions.widen();
            low.store(&mut out[row / BLOCK], row % BLOCK);
            high.store(&mut out[row / BLOCK], row % BLOCK + S::u64s::LEN);
        });
    });
}

pub(super) fn index_in_row<S: Target>(tile: &RowTile, out: &mut [u8]) {
    let (flags, out) = (&*tile.flags::<S>(), blocks_mut::<u64>(out, tile.elements()));
    let starts = bytemuck::cast_slice(tile.padded_offsets());
    vectorized!(S, simd => expand_with(simd, tile, flags, starts, #[inline(always)] |block, at, starts: S::u32s| {
        let (low, high) = (lane_numbers::<S, S::u32s>(simd) + (block * BLOCK + at) as u32 - starts).widen();
        low.store(&mut out[block], at);
        high.store(&mut out[block], at + S::u64s::LEN);
    }));
}
