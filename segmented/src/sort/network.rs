//! Bitonic sorting networks in vector registers. They take no branch that depends on a word.
//!
//! In `N` vectors, the network puts word `i` in lane `i / N` of vector `i % N`. Near neighbours, which it compares most
//! often, then lie in the same lane and need no shuffle. A transposition at the end restores the order of memory.

use super::word::{Word, lane_numbers, lanes, splice};
use crate::simd::vector::{GROUP, Vector, permute};
use fearless_simd::prelude::*;

/// The most vectors in a network.
pub(super) const MAX_VECTORS: usize = 16;
/// There is a network, and a *class* of runs, for each power of two.
pub(super) const CLASSES: usize = MAX_VECTORS.ilog2() as usize + 1;

/// Some consecutive words.
#[derive(Clone, Copy, Default)]
pub(super) struct Run {
    pub start: u16,
    pub len: u16,
}

type Network<S, W> = fn(S, &[Run], &mut [W]);

/// The smallest network that holds `len` words, of which there is at least one.
#[inline(always)]
pub(super) fn class<S: Simd, W: Word>(len: usize) -> usize {
    (2 * ((len - 1) / lanes::<S, W>()) + 1).ilog2() as usize
}

/// Sorts each of `runs`, which are in ascending order and all of one class.
#[inline(always)]
pub(super) fn sort_runs<S: Simd, W: Word>(simd: S, class: usize, runs: &[Run], words: &mut [W]) {
    let networks: [Network<S, W>; CLASSES] =
        [short_runs, long_runs::<S, W, 2>, long_runs::<S, W, 4>, long_runs::<S, W, 8>, long_runs::<S, W, 16>];
    networks[class](simd, runs, words);
}

/// Runs of at most one vector. The words that follow a run in its vector are written back as they were.
#[inline(never)]
fn short_runs<S: Simd, W: Word>(simd: S, runs: &[Run], words: &mut [W]) {
    const BATCH: usize = 8 * GROUP;
    simd.vectorize(
        #[inline(always)]
        move || {
            let inside = runs.iter().rposition(|run| usize::from(run.start) + lanes::<S, W>() <= words.len());
            let (inside, at_the_end) = runs.split_at(inside.map_or(0, |last| last + 1));
            let padding = <W::Lanes<S>>::splat(simd, W::MAX);
            let mut sorted = [[padding; GROUP]; BATCH / GROUP];
            // A load that overlaps an earlier store waits for it, so a whole batch is loaded before any is stored.
            for batch in inside.chunks(BATCH) {
                for (sorted, group) in sorted.iter_mut().zip(batch.chunks(GROUP)) {
                    let (mut loaded, mut x) = ([(padding, 0); GROUP], [padding; GROUP]);
                    for index in 0..GROUP {
                        let run = group[index.min(group.len() - 1)];
                        loaded[index] = (Vector::load(simd, words, run.start.into()), run.len.into());
                        x[index] = splice::<S, W>(loaded[index].0, loaded[index].1, padding);
                    }
                    for (index, x) in sort::<S, W, GROUP, false>(x).iter().enumerate() {
                        sorted[index] = splice::<S, W>(*x, loaded[index].1, loaded[index].0);
                    }
                }
                for (sorted, run) in sorted.as_flattened().iter().zip(batch) {
                    sorted.store(words, run.start.into());
                }
            }
            for run in at_the_end {
                words[run.start.into()..][..run.len.into()].sort_unstable();
            }
        },
    );
}

/// Runs of more than `N / 2` vectors. A vector that would pass the end of its run is moved back to end with it.
#[inline(never)]
fn long_runs<S: Simd, W: Word, const N: usize>(simd: S, runs: &[Run], words: &mut [W]) {
    simd.vectorize(
        #[inline(always)]
        move || {
            let (lanes, padding) = (lanes::<S, W>(), <W::Lanes<S>>::splat(simd, W::MAX));
            let mut staged = [[W::ZERO; 16]; N];
            let staged = staged.as_flattened_mut();
            for run in runs {
                let run = &mut words[run.start.into()..][..run.len.into()];
                assert!(N / 2 * lanes < run.len() && run.len() <= N * lanes);
                let (last, mut x) = (run.len() - lanes, [padding; N]);
                for index in 0..N / 2 {
                    let (whole, wanted) = (index * lanes, (N / 2 + index) * lanes);
                    let at = wanted.min(last);
                    x[index] = Vector::load(simd, run, whole);
                    x[N / 2 + index] = splice::<S, W>(padding, wanted - at, Vector::load(simd, run, at));
                }
                let x = sort::<S, W, N, true>(x);
                for (index, x) in x.iter().enumerate() {
                    x.store(staged, index * lanes);
                }
                for index in 0..N / 2 {
                    x[index].store(run, index * lanes);
                    x[N / 2 + index].store(run, ((N / 2 + index) * lanes).min(last));
                }
                <W::Lanes<S>>::load(simd, staged, last).store(run, last);
            }
        },
    );
}

/// Sorts the vectors as one run if they are `JOINED`, or else each by itself.
///
/// Each step is spelled out, since a compiler that declined to unroll a loop of them would leave the vectors in memory.
#[inline(always)]
fn sort<S: Simd, W: Word, const N: usize, const JOINED: bool>(mut x: [W::Lanes<S>; N]) -> [W::Lanes<S>; N] {
    macro_rules! between_vectors {
        ($($xor:literal)*) => {$(
            if const { JOINED && $xor < N } {
                between_vectors::<S, W, N, $xor>(&mut x);
            }
        )*};
    }
    macro_rules! merges {
        ($([$mirror:literal $($half:literal)*])*) => {
            $(if const { $mirror < N } {
                between_vectors!($mirror $($half)*);
            })*
            $(if const { $mirror < lanes::<S, W>() } {
                between_lanes::<S, W, N, $mirror, JOINED>(&mut x);
                $(between_lanes::<S, W, N, $half, false>(&mut x);)*
                between_vectors!(8 4 2 1);
            })*
        };
    }
    merges!([1] [3 1] [7 2 1] [15 4 2 1]);
    for _ in 0..if JOINED { N.ilog2() } else { 0 } {
        let before = x;
        for index in 0..N / 2 {
            (x[2 * index], x[2 * index + 1]) = before[index].interleave(before[N / 2 + index]);
        }
    }
    x
}

/// Orders each vector with the one whose index differs in the bits of `XOR`.
#[inline(always)]
fn between_vectors<S: Simd, W: Word, const N: usize, const XOR: usize>(x: &mut [W::Lanes<S>; N]) {
    for low in 0..N {
        let high = low ^ XOR;
        if low < high {
            (x[low], x[high]) = (x[low].min(x[high]), x[low].max(x[high]));
        }
    }
}

/// Orders each lane with the one whose number differs in the bits of `XOR`: in the same vector, or, in the step that
/// `MIRRORS` and so opens a merge, in the vector as far from the other end.
#[inline(always)]
fn between_lanes<S: Simd, W: Word, const N: usize, const XOR: usize, const MIRRORS: bool>(x: &mut [W::Lanes<S>; N]) {
    let is_low = (lane_numbers::<S, W>(x[0].token()) & W::wrap(1 << XOR.ilog2())).simd_eq(W::ZERO);
    if const { MIRRORS } {
        for index in 0..N / 2 {
            let (a, b) = (x[index], exchange::<S, W, XOR>(x[N - 1 - index]));
            let (min, max) = (a.min(b), a.max(b));
            (x[index], x[N - 1 - index]) = (is_low.select(min, max), exchange::<S, W, XOR>(is_low.select(max, min)));
        }
    } else {
        for x in x {
            let other = exchange::<S, W, XOR>(*x);
            *x = is_low.select(x.min(other), x.max(other));
        }
    }
}

#[inline(always)]
fn exchange<S: Simd, W: Word, const XOR: usize>(x: W::Lanes<S>) -> W::Lanes<S> {
    let partners = lane_numbers::<S, i32>(x.token()) ^ (XOR * size_of::<W>() / 4) as i32;
    permute::<S>(x.bitcast(), partners.bitcast()).bitcast()
}
