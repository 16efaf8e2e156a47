//! The schedule with a vector loop for each row, for rows that are long or of like length.

use super::isa::Target;
use super::monoid::{Monoid, attains};
use super::prefetch::Ahead;
use super::vector::{Vector, lanes, lanes_mut, to_bits, vectors};
use super::{BLOCK, RowTile};
use fearless_simd::prelude::*;

/// The word whose lowest `n` bits are set, for any `n` that a byte holds.
pub(super) static LOW_BITS: [u64; 256] = {
    let (mut words, mut n) = ([u64::MAX; _], 0);
    while n < BLOCK {
        words[n] = (1 << n) - 1;
        n += 1;
    }
    words
};

/// Combines the lanes `start..end` of `x` into one coded vector, a block at a time.
///
/// The last block is masked, so all rows that fit one take the same path, whatever their lengths.
#[inline(always)]
pub(super) fn accumulate<S: Simd, V: Vector<S>>(
    simd: S,
    monoid: impl Monoid<S, V>,
    (x, ahead): (&[V::Element], Ahead),
    (mut start, end): (usize, usize),
) -> V {
    let mut total = monoid.identity(simd);
    while end - start > BLOCK {
        let block = &x[start..start + BLOCK];
        ahead.of(block);
        let mut part = monoid.encode(V::load(simd, block, 0));
        for lane in vectors::<S, V>().skip(1) {
            part = monoid.combine(part, monoid.encode(V::load(simd, block, lane)));
        }
        (total, start) = (monoid.combine(total, part), start + BLOCK);
    }
    // It is moved back where it would pass the end of `x`.
    let at = start.min(x.len() - BLOCK);
    let block = &x[at..at + BLOCK];
    let live =
        if at == start { &LOW_BITS[end - start] } else { &LOW_BITS[end - start].wrapping_shl((start - at) as u32) };
    ahead.of(block);
    for lane in vectors::<S, V>() {
        total = V::blend(live, lane, monoid.combine(total, monoid.encode(V::load(simd, block, lane))), total);
    }
    total
}

/// Combines neighbouring lanes: those of `a` into the low half, and those of `b` into the high half.
#[inline(always)]
pub(super) fn halve<S: Simd, V: Vector<S>>(monoid: impl Monoid<S, V>, a: V, b: V) -> V {
    let (even, odd) = a.deinterleave(b);
    monoid.combine(even, odd)
}

/// The bits of the combination of all lanes of a coded vector.
#[inline(always)]
pub(super) fn collapse<S: Simd, V: Vector<S>>(monoid: impl Monoid<S, V>, mut total: V) -> u64 {
    for _ in 0..V::LEN.ilog2() {
        total = halve(monoid, total, total);
    }
    to_bits(monoid.decode(total)[0])
}

#[inline(never)]
pub(super) fn reduce_one<S: Target, V: Vector<S>>(monoid: impl Monoid<S, V>, n: usize, x: &[u8]) -> u64 {
    vectorized!(S, simd => collapse(monoid, accumulate(simd, monoid, (lanes(x, n), Ahead::far(x)), (0, n))))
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
pub(super) fn position<S: Simd, V: Vector<S>>(x: &[V::Element], start: usize, end: usize, extreme: V) -> u64 {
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
    vectorized!(S, simd => position::<S, V>(lanes(x, n), 0, n, V::repeat(simd, extreme)))
}
