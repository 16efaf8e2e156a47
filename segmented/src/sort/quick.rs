//! A quicksort that partitions whole vectors in place, down to runs that fit a network.

use super::network::{MAX_VECTORS, Run, class, sort_runs};
use super::word::{Word, is_wide, lanes};
use crate::simd::isa::Target;
use crate::simd::vector::Vector;
use fearless_simd::prelude::*;
use std::hint::select_unpredictable;

/// How many vectors a partition reads from one end before it chooses an end again.
const STRIDE: usize = MAX_VECTORS / 2;

pub(super) fn sort<S: Target, W: Word>(words: &mut [W]) {
    if const { !is_wide::<S>() } {
        words.sort_unstable();
    } else if !words.is_sorted() {
        sort_within(S::proof(), 2 * words.len().ilog2(), words);
    }
}

/// After `depth` partitions the pivots are taken to be hostile, and a sort with a guarantee takes over.
fn sort_within<S: Simd, W: Word>(simd: S, mut depth: u32, mut words: &mut [W]) {
    while words.len() > MAX_VECTORS * lanes::<S, W>() {
        if depth == 0 {
            return words.sort_unstable();
        }
        depth -= 1;
        let pivot = pivot(words);
        let mut below = partition(simd, words, pivot);
        if below > 0 {
            sort_within(simd, depth, &mut words[..below]);
        } else if pivot == W::MAX {
            return;
        } else {
            // The pivot is the least word, so all its copies are done with once they are in front.
            below = partition(simd, words, W::wrap(pivot.widen() + 1));
        }
        words = &mut words[below..];
    }
    if words.len() > 1 {
        sort_runs(simd, class::<S, W>(words.len()), &[Run { start: 0, len: words.len() as u16 }], words);
    }
}

/// A median of medians of three, from more words the more there are.
fn pivot<W: Word>(words: &[W]) -> W {
    let median = |[a, b, c]: [W; 3]| a.min(b).max(a.max(b).min(c));
    let (third, ninth) = (words.len() / 3, words.len() / 9);
    if words.len() > 2048 {
        let part = third.min(words.len() / 16 + 1024);
        return median([0, 1, 2].map(|index| pivot(&words[index * third + (third - part) / 2..][..part])));
    }
    median([0, 1, 2].map(|index| median([0, 1, 2].map(|step| words[index * third + step * ninth + ninth / 2]))))
}

/// Moves the words that are less than `pivot` to the front, and counts them.
#[inline(never)]
pub(super) fn partition<S: Simd, W: Word>(simd: S, words: &mut [W], pivot: W) -> usize {
    if const { is_wide::<S>() } && words.len() >= 2 * STRIDE * lanes::<S, W>() {
        return simd.vectorize(
            #[inline(always)]
            move || partition_vectors(simd, words, pivot),
        );
    }
    let mut below = 0;
    for index in 0..words.len() {
        let is_below = words[index] < pivot;
        words.swap(below, index);
        below += usize::from(is_below);
    }
    below
}

/// Setting a stride aside at each end leaves room to write there. Reading from the end with less room keeps it so.
#[inline(always)]
fn partition_vectors<S: Simd, W: Word>(simd: S, words: &mut [W], pivot: W) -> usize {
    let (lanes, len) = (lanes::<S, W>(), words.len());
    let (stride, pivot) = (STRIDE * lanes, <W::Lanes<S>>::splat(simd, pivot));
    let (mut waiting, last) = (load_stride(simd, words, 0), load_stride(simd, words, len - stride));
    let (mut unread, mut ends) = (stride..len - stride, Ends { words, low: 0, high: len });

    ends.put_first::<S>(Vector::load(simd, ends.words, unread.start), len % lanes, pivot);
    unread.start += len % lanes;
    for _ in 0..len % stride / lanes {
        ends.put::<S>(Vector::load(simd, ends.words, unread.start), pivot);
        unread.start += lanes;
    }
    while !unread.is_empty() {
        let from_low = unread.start - ends.low <= stride;
        let at = select_unpredictable(from_low, unread.start, unread.end - stride);
        unread = select_unpredictable(from_low, at + stride..unread.end, unread.start..at);
        // Each stride waits a round, so that the next choice of an end need not wait for this load.
        for x in std::mem::replace(&mut waiting, load_stride(simd, ends.words, at)) {
            ends.put::<S>(x, pivot);
        }
    }
    for &x in [waiting, last].as_flattened() {
        ends.put::<S>(x, pivot);
    }
    ends.low
}

#[inline(always)]
fn load_stride<S: Simd, W: Word>(simd: S, words: &[W], at: usize) -> [W::Lanes<S>; STRIDE] {
    let (words, mut x) = (&words[at..][..STRIDE * lanes::<S, W>()], [<W::Lanes<S>>::splat(simd, W::ZERO); STRIDE]);
    for (index, x) in x.iter_mut().enumerate() {
        *x = Vector::load(simd, words, index * lanes::<S, W>());
    }
    x
}

/// The words before `low` are less than the pivot, and those from `high` are not.
struct Ends<'a, W> {
    words: &'a mut [W],
    low: usize,
    high: usize,
}

impl<W: Word> Ends<'_, W> {
    /// Writes the whole vector at both ends. What does not belong at an end is overwritten later.
    #[inline(always)]
    fn put<S: Simd>(&mut self, x: W::Lanes<S>, pivot: W::Lanes<S>) {
        let below = x.simd_lt(pivot).to_bitmask();
        let (x, count) = (x.split(below), below.count_ones() as usize);
        self.high -= lanes::<S, W>();
        x.store(self.words, self.low);
        x.store(self.words, self.high);
        (self.low, self.high) = (self.low + count, self.high + count);
    }

    /// Puts only the first `len` lanes.
    #[inline(always)]
    fn put_first<S: Simd>(&mut self, x: W::Lanes<S>, len: usize, pivot: W::Lanes<S>) {
        let (below, live) = (x.simd_lt(pivot).to_bitmask(), (1 << len) - 1);
        let count = (below & live).count_ones() as usize;
        x.split(below & live).store(self.words, self.low);
        x.split(below | !live).store(self.words, self.high - lanes::<S, W>());
        (self.low, self.high) = (self.low + count, self.high - (len - count));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::Isa;

    #[test]
    fn words_are_sorted_even_if_the_depth_runs_out() {
        for (isa, depth) in Isa::available().into_iter().flat_map(|isa| [(isa, 0), (isa, 2)]) {
            let mut words: Vec<i32> = (0..5000).map(|index| index * 37 % 5000).collect();
            with_target!(isa, S => sort_within(S::proof(), depth, &mut words));
            assert!(words.into_iter().eq(0..5000));
        }
    }
}
