//! The schedule that reduces each row from one masked *window* of lanes, with no branch. It wins unless rows are very short.
//!
//! Every row is first taken to fit its window. The few *misfits*, which are too long or too near the end of the tile, are
//! then done again, each by a loop.

use super::by_row::{LOW_BITS, accumulate, halve, position};
use super::isa::Target;
use super::monoid::{Monoid, attains};
use super::prefetch::Ahead;
use super::schedule::Windows;
use super::vector::{Vector, lanes, lanes_mut, vectors};
use super::{BLOCK, RowTile};
use fearless_simd::prelude::*;

/// The most lanes in a vector of 32-bit scalars.
const MAX_LEN: usize = 16;

/// The lanes of a row's window, and a word with a bit for each of them that is the row's.
#[inline(always)]
fn window<T, const WINDOW: usize>(x: &[T], start: u32, length: u8) -> (&[T], &'static u64) {
    let at = (start as usize).min(x.len() - WINDOW);
    (&x[at..at + WINDOW], &LOW_BITS[usize::from(length)])
}

/// A vector with the total of each of the vectors that `row` gives. Halving them together takes one step a row, where each
/// alone would take several.
#[inline(always)]
fn totals<S: Simd, V: Vector<S>>(monoid: impl Monoid<S, V>, row: impl Fn(usize) -> V) -> V {
    // Depth first, and spelled out, so that the partial results stay in registers.
    macro_rules! tree {
        ($first:expr;) => { row($first) };
        ($first:expr; $half:literal $($rest:literal)*) => {
            if const { V::LEN > $half } {
                halve(monoid, tree!($first; $($rest)*), tree!($first + $half; $($rest)*))
            } else {
                tree!($first; $($rest)*)
            }
        };
    }
    monoid.decode(tree!(0; 8 4 2 1))
}

#[inline(never)]
pub(super) fn reduce<S: Target, V: Vector<S>, const WINDOW: usize>(
    monoid: impl Monoid<S, V>,
    (tile, windows): (&RowTile, &Windows),
    x: &[u8],
    out: &mut [u8],
) {
    let (ahead, x, results) = (Ahead::far(x), lanes(x, tile.elements()), lanes_mut(out, tile.rows()));
    vectorized!(S, simd => {
        assert!(x.len() >= WINDOW);
        for first in (0..tile.rows()).step_by(V::LEN) {
            let (starts, lengths) = (&tile.padded_offsets()[first..][..V::LEN], &windows.lengths()[first..][..V::LEN]);
            totals(monoid, #[inline(always)] |row| {
                let (window, live) = window::<_, WINDOW>(x, starts[row], lengths[row]);
                ahead.of(window);
                let mut total = V::blend(live, 0, monoid.encode(V::load(simd, window, 0)), monoid.identity(simd));
                for lane in vectors::<S, V>().take(WINDOW / V::LEN).skip(1) {
                    total = V::blend(live, lane, monoid.combine(total, monoid.encode(V::load(simd, window, lane))), total);
                }
                total
            })
            .store(results, first);
        }
    });
    if !windows.misfits().is_empty() {
        reduce_misfits(monoid, (tile, windows.misfits()), (x, ahead), lanes_mut(out, tile.rows()));
    }
}

/// Gives `emit` the totals of `rows`, a vector at a time, each with the number of those before it. `partial` combines the
/// lanes of a row into one coded vector.
#[inline(always)]
pub(super) fn loop_over<S: Simd, V: Vector<S>>(
    simd: S,
    monoid: impl Monoid<S, V>,
    mut rows: impl ExactSizeIterator<Item = (usize, usize)>,
    mut partial: impl FnMut((usize, usize)) -> V,
    mut emit: impl FnMut(usize, V),
) {
    let mut parts = [monoid.identity(simd); MAX_LEN];
    for first in (0..rows.len()).step_by(V::LEN) {
        for (part, row) in parts[..V::LEN].iter_mut().zip(&mut rows) {
            *part = partial(row);
        }
        emit(
            first,
            totals(
                monoid,
                #[inline(always)]
                |row| parts[row],
            ),
        );
    }
}

#[inline(never)]
fn reduce_misfits<S: Target, V: Vector<S>>(
    monoid: impl Monoid<S, V>,
    (tile, rows): (&RowTile, &[u32]),
    x: (&[V::Element], Ahead),
    out: &mut [V::Element],
) {
    let spans = rows.iter().map(|&row| tile.span(row));
    vectorized!(S, simd => loop_over(simd, monoid, spans, #[inline(always)] |row| accumulate(simd, monoid, x, row), #[inline(always)] |first, totals: V| {
        rows[first..].iter().zip(totals.as_slice()).for_each(|(&row, &total)| out[row as usize] = total);
    }));
}

/// For rows that would need a window as wide as a block: a loop is as fast, and has no misfits.
#[inline(never)]
pub(super) fn reduce_long<S: Target, V: Vector<S>>(
    monoid: impl Monoid<S, V>,
    tile: &RowTile,
    x: &[u8],
    out: &mut [u8],
) {
    let (x, out) = ((lanes(x, tile.elements()), Ahead::far(x)), lanes_mut(out, tile.rows()));
    vectorized!(S, simd => loop_over(simd, monoid, tile.spans(), #[inline(always)] |row| accumulate(simd, monoid, x, row), #[inline(always)] |first, totals: V| {
        totals.store(out, first);
    }));
}

/// Replaces the extreme of each row, in `out`, with the position at which the row first attains it.
pub(super) fn locate<S: Target, V: Vector<S>, const WINDOW: usize>(
    (tile, windows): (&RowTile, &Windows),
    x: &[u8],
    out: &mut [u8],
) {
    let (x, extremes) = (lanes(x, tile.elements()), &mut tile.packed::<V::Element>()[..tile.rows()]);
    extremes.copy_from_slice(&lanes(out, tile.rows())[..tile.rows()]);
    let out = lanes_mut::<u64>(out, tile.rows());
    vectorized!(S, simd => {
        assert!(x.len() >= WINDOW);
        if WINDOW == BLOCK {
            for ((out, row), &extreme) in out.iter_mut().zip(tile.offsets().windows(2)).zip(&*extremes) {
                *out = position::<S, V>(x, row[0] as usize, row[1] as usize, V::splat(simd, extreme));
            }
            return;
        }
        for (((out, &start), &length), &extreme) in out.iter_mut().zip(tile.offsets()).zip(windows.lengths()).zip(&*extremes) {
            let ((window, live), mut candidates) = (window::<_, WINDOW>(x, start, length), 0);
            for lane in vectors::<S, V>().take(WINDOW / V::LEN) {
                candidates |= attains(V::load(simd, window, lane), V::splat(simd, extreme)) << lane;
            }
            // An empty row has none, which gives zero.
            *out = u64::from((candidates & live).trailing_zeros()) % BLOCK as u64;
        }
        for &row in windows.misfits() {
            let (start, end) = tile.span(row);
            out[row as usize] = position::<S, V>(x, start, end, V::splat(simd, extremes[row as usize]));
        }
    });
}
