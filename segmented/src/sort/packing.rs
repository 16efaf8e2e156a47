//! Packs a key's rank above its position, so that an unstable sort of the words is a stable sort of the positions.

use super::{Keys, word::Word};
use std::ops::Range;

/// The layout of the words for some keys. Where 63 bits are too few, the rank gives up its lowest.
#[derive(Clone, Copy, Debug)]
pub(super) struct Packing<'a> {
    keys: Keys<'a>,
    least: i64,
    position_bits: u32,
    dropped_bits: u32,
}

impl<'a> Packing<'a> {
    pub fn new(keys: Keys<'a>, (least, greatest): (i64, i64)) -> Self {
        let bits = |n: u64| u64::BITS - n.leading_zeros();
        let position_bits = bits(keys.len() as u64);
        let dropped_bits = (bits(greatest.abs_diff(least)) + position_bits).saturating_sub(63);
        Self { keys, least, position_bits, dropped_bits }
    }

    #[inline(always)]
    pub fn word(self, rank: i64, position: usize) -> i64 {
        (rank.wrapping_sub(self.least) as u64 >> self.dropped_bits << self.position_bits | position as u64) as i64
    }

    #[inline(always)]
    fn position(self, word: i64) -> i64 {
        word & !(-1 << self.position_bits)
    }

    /// A place near `word` to cut the words at, which parts none that [`Packing::break_ties`] must compare.
    pub fn cut_near(self, word: i64) -> i64 {
        if self.dropped_bits == 0 { word } else { word - self.position(word) }
    }

    /// Writes the words of the keys at `positions`.
    pub fn pack(self, positions: Range<usize>, words: &mut [i64]) {
        let keys = self.keys.slice(positions.clone());
        with_word!(keys.width, W => with_target!(keys.isa, S => vectorized!(S, _ => {
            for (index, (word, &bits)) in words.iter_mut().zip(keys.bits::<W>()).enumerate() {
                *word = self.word(keys.order.rank(bits).widen(), positions.start + index);
            }
        })))
    }

    /// Whether some neighbours may differ only in the bits that were dropped.
    pub fn has_ties(self, words: &[i64]) -> bool {
        self.dropped_bits > 0 && words.array_windows().fold(false, |any, &[a, b]| any | self.are_tied(a, b))
    }

    #[inline(always)]
    fn are_tied(self, a: i64, b: i64) -> bool {
        (a ^ b) >> self.position_bits == 0
    }

    /// Orders sorted words by the bits that were dropped.
    pub fn break_ties(self, words: &mut [i64]) {
        for tied in words.chunk_by_mut(|&a, &b| self.are_tied(a, b)).filter(|tied| tied.len() > 1) {
            tied.sort_unstable_by_key(|&word| (self.keys.rank(self.position(word) as usize), word));
        }
    }

    /// Leaves only the positions.
    pub fn unpack(self, words: &mut [i64]) {
        words.iter_mut().for_each(|word| *word = self.position(*word));
    }
}
