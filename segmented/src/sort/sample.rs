//! The steps by which threads share one long row.

use super::word::Word;
use super::{Keys, packing::Packing, quick};
use crate::simd::isa::Target;
use bytemuck::cast_slice_mut;
use std::ops::Range;

/// The keys that are sampled for each bucket.
const OVERSAMPLING: usize = 32;

/// A row whose words are divided into *buckets*, each of which holds greater words than the one before.
///
/// Each chunk of the row is [dealt](Self::deal) into a piece for each bucket. The pieces of a bucket are put together
/// and [sorted](Self::sort_bucket). Last, the whole row is [finished](Self::finish).
#[derive(Debug)]
pub struct SampleSort<'a> {
    keys: Keys<'a>,
    packing: Option<Packing<'a>>,
    /// The least word of each bucket but the first.
    splitters: Vec<i64>,
}

/// What became of a chunk.
#[derive(Debug)]
pub struct Dealt {
    /// Where each piece starts, and the last one ends, counted from the start of the row.
    bounds: Vec<usize>,
    is_lossy: bool,
}

impl Dealt {
    /// Where its words for `bucket` are.
    pub fn piece(&self, bucket: usize) -> Range<usize> {
        self.bounds[bucket]..self.bounds[bucket + 1]
    }
}

impl<'a> SampleSort<'a> {
    /// Sorts the values of some keys, or, given their [extremes](Keys::extremes), their positions as `u64`.
    pub fn new(keys: Keys<'a>, extremes: Option<(i64, i64)>, buckets: usize) -> Self {
        let packing = extremes.map(|extremes| Packing::new(keys, extremes));
        let draw = |index: usize| {
            // Steps of the golden ratio are spread evenly, and fall in with no period of the keys.
            let fraction = index.wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let position = ((fraction as u128 * keys.len() as u128) >> 64) as usize;
            let rank = keys.rank(position);
            packing.map_or(rank, |packing| packing.cut_near(packing.word(rank, position)))
        };
        let mut sample: Vec<_> = (0..if buckets > 1 { buckets * OVERSAMPLING } else { 0 }).map(draw).collect();
        with_target!(keys.isa, S => quick::sort::<S, i64>(&mut sample));
        Self { keys, packing, splitters: sample.into_iter().step_by(OVERSAMPLING).skip(1).collect() }
    }

    fn width(&self) -> usize {
        if self.packing.is_some() { 8 } else { self.keys.width }
    }

    /// Writes the words of a chunk, and tells whether they have lost what only [`Keys::restore`] brings back.
    pub(super) fn encode(&self, chunk: Range<usize>, words: &mut [u8]) -> bool {
        let Some(packing) = self.packing else { return self.keys.slice(chunk).encode(words) };
        packing.pack(chunk, cast_slice_mut(words));
        false
    }

    /// Writes the words of the keys in `chunk`, in the order of their buckets.
    pub fn deal(&self, chunk: Range<usize>, words: &mut [u8]) -> Dealt {
        let (is_lossy, mut bounds) = (self.encode(chunk.clone(), words), vec![chunk.start]);
        with_word!(self.width(), W => with_target!(self.keys.isa, S => {
            split::<S, W>(cast_slice_mut(words), &self.splitters, &mut bounds);
        }));
        Dealt { bounds, is_lossy }
    }

    /// Turns the words of a bucket into its part of the result.
    pub fn sort_bucket(&self, words: &mut [u8]) {
        with_word!(self.width(), W => with_target!(self.keys.isa, S => quick::sort::<S, W>(cast_slice_mut(words))));
        let Some(packing) = self.packing else { return self.keys.decode(words) };
        let words = cast_slice_mut(words);
        if packing.has_ties(words) {
            packing.break_ties(words);
        }
        packing.unpack(words);
    }

    /// Gives zeros their signs back, and NaNs their bits.
    pub fn finish(&self, chunks: &[Dealt], sorted: &mut [u8]) {
        if chunks.iter().any(|chunk| chunk.is_lossy) {
            self.keys.restore(sorted);
        }
    }
}

/// Partitions by every splitter, and appends the end of each piece to `bounds`.
fn split<S: Target, W: Word>(words: &mut [W], splitters: &[i64], bounds: &mut Vec<usize>) {
    let (lower, [middle, upper @ ..]) = splitters.split_at(splitters.len() / 2) else {
        return bounds.push(bounds[bounds.len() - 1] + words.len());
    };
    let below = if words.is_sorted() {
        words.partition_point(|word| word.widen() < *middle)
    } else {
        quick::partition(S::proof(), words, W::wrap(*middle))
    };
    split::<S, W>(&mut words[..below], lower, bounds);
    split::<S, W>(&mut words[below..], upper, bounds);
}
