//! The schedule with a vector loop for each row, which wins when rows are long or of equal length.

use super::isa::Target;
use super::monoid::{Monoid, attains};
use super::prefetch::prefetch_ahead;
use super::vector::{Vector, lanes, lanes_mut, to_bits, vectors};
use super::{BLOCK, RowTile};
use fearless_simd::prelude::*;

/// The most lanes in a vector of 32-bit scalars.
const MAX_LEN: usize = 16;

/// Combines the lanes `start..end` of `x` into one coded vector.
#[inline(always)]
fn accumulate<S: Simd, V: Vector<S>>(
    simd: S,
    monoid: impl Monoid<S, V>,
    x: &[V::Element],
    start: usize,
    end: usize,
) -> V {
    let (mut total, mut rest) = (monoid.identity(simd), &x[start..end]);
    macro_rules! next {
        ($vector:literal) => {
            monoid.encode(V::load(simd, rest, $vector * V::LEN))
        };
    }
    while rest.len() >= 4 * V::LEN {
        prefetch_ahead(&rest[..4 * V::LEN]);
        let four = monoid.combine(monoid.combine(next!(0), next!(1)), monoid.combine(next!(2), next!(3)));
        (total, rest) = (monoid.combine(total, four), &rest[4 * V::LEN..]);
    }
    if rest.len() >= 2 * V::LEN {
        prefetch_ahead(&rest[..2 * V::LEN]);
        (total, rest) = (monoid.combine(total, monoid.combine(next!(0), next!(1))), &rest[2 * V::LEN..]);
    }
    if rest.len() >= V::LEN {
        prefetch_ahead(&rest[..V::LEN]);
        (total, rest) = (monoid.combine(total, next!(0)), &rest[V::LEN..]);
    }
    if !rest.is_empty() {
        // The last vector is read from further back, so that it cannot pass the end of `x`.
        let at = end.saturating_sub(V::LEN);
        let live = V::mask(simd, ((1 << rest.len()) - 1) << (end - rest.len() - at));
        total = live.select(monoid.combine(total, monoid.encode(V::load(simd, x, at))), total);
    }
    total
}

/// Combines neighbouring lanes: those of `a` into the low half, and those of `b` into the high half.
#[inline(always)]
fn halve<S: Simd, V: Vector<S>>(monoid: impl Monoid<S, V>, a: V, b: V) -> V {
    let (even, odd) = a.deinterleave(b);
    monoid.combine(even, odd)
}

#[inline(never)]
pub(super) fn reduce_one<S: Target, V: Vector<S>>(monoid: impl Monoid<S, V>, n: usize, x: &[u8]) -> u64 {
    vectorized!(S, simd => {
        let mut total = accumulate(simd, monoid, lanes(x, n), 0, n);
        for _ in 0..V::LEN.ilog2() {
            total = halve(monoid, total, total);
        }
        to_bits(monoid.decode(total)[0])
    })
}

#[inline(never)]
pub(super) fn reduce<S: Target, V: Vector<S>>(monoid: impl Monoid<S, V>, tile: &RowTile, x: &[u8], out: &mut [u8]) {
    let (offsets, x, out) = (tile.offsets(), lanes(x, tile.elements()), lanes_mut(out, tile.rows()));
    vectorized!(S, simd => {
        let mut totals = [monoid.identity(simd); MAX_LEN];
        for first in (0..tile.rows()).step_by(V::LEN) {
            for (total, row) in totals[..V::LEN].iter_mut().zip(offsets[first..].windows(2)) {
                *total = accumulate(simd, monoid, x, row[0] as usize, row[1] as usize);
            }
            // Halving a vector of rows together takes one step a row, where each alone would take several.
            let mut halves = totals;
            for level in (0..V::LEN.ilog2()).rev() {
                for pair in 0..1 << level {
                    halves[pair] = halve(monoid, halves[2 * pair], halves[2 * pair + 1]);
                }
            }
            monoid.decode(halves[0]).store(out, first);
        }
    });
}

/// Writes `f` of each lane of `x`, if there is an `x`, and its row's value.
///
/// A store may run over into the rows that follow, which are written later. One that would pass the padding is moved
/// back and masked.
#[inline(always)]
fn expand_with<S: Simd, V: Vector<S>>(
    simd: S,
    tile: &RowTile,
    x: Option<&[V::Element]>,
    per_row: &[u8],
    out: &mut [u8],
    f: impl Fn(V, V) -> V,
) {
    let (per_row, out) = (lanes::<V::Element>(per_row, tile.rows()), lanes_mut(out, tile.elements()));
    for (row, &value) in tile.offsets().windows(2).zip(per_row) {
        let (mut at, end, value) = (row[0] as usize, row[1] as usize, V::splat(simd, value));
        macro_rules! result {
            ($x:expr, $at:expr) => {
                f(if let Some(x) = $x { V::load(simd, x, $at) } else { value }, value)
            };
        }
        while at + 3 * V::LEN < end && at + 4 * V::LEN <= out.len() {
            let (x, out) = (x.map(|x| &x[at..at + 4 * V::LEN]), &mut out[at..at + 4 * V::LEN]);
            for vector in 0..4 {
                result!(x, vector * V::LEN).store(out, vector * V::LEN);
            }
            at += 4 * V::LEN;
        }
        while at < end {
            let last = out.len() - V::LEN;
            if at <= last {
                result!(x, at).store(out, at);
            } else {
                V::mask(simd, V::ALL << (at - last))
                    .select(result!(x, last), V::load(simd, out, last))
                    .store(out, last);
            }
            at += V::LEN;
        }
    }
}

pub(super) fn expand<S: Target, V: Vector<S>>(tile: &RowTile, per_row: &[u8], out: &mut [u8]) {
    vectorized!(S, simd => expand_with(simd, tile, None, per_row, out, #[inline(always)] |_, value: V| value));
}

pub(super) fn map_with_row<S: Target, V: Vector<S>>(
    tile: &RowTile,
    (x, per_row, out): (&[u8], &[u8], &mut [u8]),
    f: impl Fn(V, V) -> V,
) {
    vectorized!(S, simd => expand_with(simd, tile, Some(lanes(x, tile.elements())), per_row, out, f));
}

/// The position at which the lanes `start..end` of `x` first attain their `extreme`, or zero if there are none.
#[inline(always)]
fn position<S: Simd, V: Vector<S>>(x: &[V::Element], start: usize, end: usize, extreme: V) -> u64 {
    let mut next = start;
    while next < end {
        // What a block holds past the row does no harm, since the row has an earlier candidate.
        let at = next.min(x.len() - BLOCK);
        let (block, mut candidates) = (&x[at..at + BLOCK], 0);
        for lane in vectors::<S, V>() {
            candidates |= attains(V::load(extreme.token(), block, lane), extreme) << lane;
        }
        candidates >>= next - at;
        if candidates != 0 {
            return (next - start) as u64 + u64::from(candidates.trailing_zeros());
        }
        next += BLOCK;
    }
    0
}

pub(super) fn locate_one<S: Target, V: Vector<S>>(n: usize, x: &[u8], extreme: u64) -> u64 {
    vectorized!(S, simd => position(lanes(x, n), 0, n, V::repeat(simd, extreme)))
}

/// Replaces the extreme of each row, in `out`, with the position at which the row first attains it.
pub(super) fn locate<S: Target, V: Vector<S>>(tile: &RowTile, x: &[u8], out: &mut [u8]) {
    let (x, extremes) = (lanes(x, tile.elements()), &mut tile.packed::<V::Element>()[..tile.rows()]);
    extremes.copy_from_slice(&lanes(out, tile.rows())[..tile.rows()]);
    let out = lanes_mut::<u64>(out, tile.rows());
    vectorized!(S, simd => for ((out, row), &extreme) in out.iter_mut().zip(tile.offsets().windows(2)).zip(&*extremes) {
        *out = position(x, row[0] as usize, row[1] as usize, V::splat(simd, extreme));
    });
}
