//! The schedule with a vector loop for each row, which wins when rows are long or of like length.

use super::isa::Target;
use super::monoid::{Monoid, attains};
use super::prefetch::prefetch_ahead;
use super::vector::{Vector, lanes, lanes_mut, to_bits, vectors};
use super::{BLOCK, RowTile};
use fearless_simd::prelude::*;

/// The most lanes in a vector of 32-bit scalars.
const MAX_LEN: usize = 16;

/// The word whose lowest `n` bits are set.
static LOW_BITS: [u64; BLOCK + 1] = {
    let (mut words, mut n) = ([u64::MAX; _], 0);
    while n < BLOCK {
        words[n] = (1 << n) - 1;
        n += 1;
    }
    words
};

/// Combines the lanes `start..end` of `x` into one coded vector, `WINDOW` lanes at a time.
///
/// The last window is masked, so all rows that fit one take the same path, whatever their lengths.
#[inline(always)]
fn accumulate<S: Simd, V: Vector<S>, const WINDOW: usize>(
    simd: S,
    monoid: impl Monoid<S, V>,
    x: &[V::Element],
    mut start: usize,
    end: usize,
) -> V {
    let mut total = monoid.identity(simd);
    while end - start > WINDOW {
        let window = &x[start..start + WINDOW];
        prefetch_ahead(window);
        let mut part = monoid.encode(V::load(simd, window, 0));
        for vector in 1..WINDOW / V::LEN {
            part = monoid.combine(part, monoid.encode(V::load(simd, window, vector * V::LEN)));
        }
        (total, start) = (monoid.combine(total, part), start + WINDOW);
    }
    // It is moved back where it would pass the end of `x`.
    let at = start.min(x.len() - WINDOW);
    let (window, live) = (&x[at..at + WINDOW], LOW_BITS[end - start].wrapping_shl((start - at) as u32));
    prefetch_ahead(window);
    for lane in vectors::<S, V>().take(WINDOW / V::LEN) {
        total = V::blend(&live, lane, monoid.combine(total, monoid.encode(V::load(simd, window, lane))), total);
    }
    total
}

/// Combines neighbouring lanes: those of `a` into the low half, and those of `b` into the high half.
#[inline(always)]
pub(super) fn halve<S: Simd, V: Vector<S>>(monoid: impl Monoid<S, V>, a: V, b: V) -> V {
    let (even, odd) = a.deinterleave(b);
    monoid.combine(even, odd)
}

#[inline(never)]
pub(super) fn reduce_one<S: Target, V: Vector<S>>(monoid: impl Monoid<S, V>, n: usize, x: &[u8]) -> u64 {
    vectorized!(S, simd => {
        let mut total = accumulate::<S, V, BLOCK>(simd, monoid, lanes(x, n), 0, n);
        for _ in 0..V::LEN.ilog2() {
            total = halve(monoid, total, total);
        }
        to_bits(monoid.decode(total)[0])
    })
}

#[inline(never)]
pub(super) fn reduce<S: Target, V: Vector<S>, const WINDOW: usize>(
    monoid: impl Monoid<S, V>,
    tile: &RowTile,
    x: &[u8],
    out: &mut [u8],
) {
    let (offsets, x, out) = (tile.offsets(), lanes(x, tile.elements()), lanes_mut(out, tile.rows()));
    vectorized!(S, simd => {
        assert!(x.len() >= WINDOW);
        let mut totals = [monoid.identity(simd); MAX_LEN];
        for first in (0..tile.rows()).step_by(V::LEN) {
            for (total, row) in totals[..V::LEN].iter_mut().zip(offsets[first..].windows(2)) {
                *total = accumulate::<S, V, WINDOW>(simd, monoid, x, row[0] as usize, row[1] as usize);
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
fn position<S: Simd, V: Vector<S>, const WINDOW: usize>(x: &[V::Element], start: usize, end: usize, extreme: V) -> u64 {
    let mut next = start;
    while next < end {
        // What a window holds past the row does no harm, since the row has an earlier candidate.
        let at = next.min(x.len() - WINDOW);
        let (window, mut candidates) = (&x[at..at + WINDOW], 0);
        for lane in vectors::<S, V>().take(WINDOW / V::LEN) {
            candidates |= attains(V::load(extreme.token(), window, lane), extreme) << lane;
        }
        candidates >>= next - at;
        if candidates != 0 {
            return (next - start) as u64 + u64::from(candidates.trailing_zeros());
        }
        next += WINDOW;
    }
    0
}

pub(super) fn locate_one<S: Target, V: Vector<S>>(n: usize, x: &[u8], extreme: u64) -> u64 {
    vectorized!(S, simd => position::<S, V, BLOCK>(lanes(x, n), 0, n, V::repeat(simd, extreme)))
}

/// Replaces the extreme of each row, in `out`, with the position at which the row first attains it.
pub(super) fn locate<S: Target, V: Vector<S>, const WINDOW: usize>(tile: &RowTile, x: &[u8], out: &mut [u8]) {
    let (x, extremes) = (lanes(x, tile.elements()), &mut tile.packed::<V::Element>()[..tile.rows()]);
    extremes.copy_from_slice(&lanes(out, tile.rows())[..tile.rows()]);
    let out = lanes_mut::<u64>(out, tile.rows());
    vectorized!(S, simd => for ((out, row), &extreme) in out.iter_mut().zip(tile.offsets().windows(2)).zip(&*extremes) {
        *out = position::<S, V, WINDOW>(x, row[0] as usize, row[1] as usize, V::splat(simd, extreme));
    });
}
