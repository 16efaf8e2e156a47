//! Counts the bits that are set before a position, from a count for each word.

use super::isa::Target;
use super::vector::{Vector, permute};
use super::{BLOCK, Isa};
use fearless_simd::prelude::*;

impl Isa {
    /// Adds the number of bits that are set in `words` to `total`. As far as `before` reaches, it gets that sum for the
    /// words before each.
    pub fn count_bits(self, words: &[u64], mut total: usize, before: &mut [usize]) -> usize {
        let (first, rest) = words.split_at(before.len().min(words.len()));
        with_target!(self, S => vectorized!(S, _ => {
            for (before, word) in before.iter_mut().zip(first) {
                *before = total;
                total += word.count_ones() as usize;
            }
            rest.iter().fold(total, |total, word| total + word.count_ones() as usize)
        }))
    }

    /// Replaces each position by the number of bits that are set before it, given the counts of
    /// [`count_bits`](Self::count_bits). The last word must be zero, and stands for all after it.
    pub fn rank_bits(self, words: &[u64], before: &[usize], positions: &mut [usize]) {
        with_target!(self, S => vectorized!(S, _ => for position in positions {
            *position = rank(words, before, *position);
        }))
    }

    /// [`rank_bits`](Self::rank_bits) of positions that never fall: those of `offsets`, less `first`.
    pub fn rank_offsets(self, words: &[u64], before: &[usize], (offsets, first): (&[u32], u32), out: &mut [u32]) {
        with_target!(self, S => rank_offsets::<S>(words, before, (offsets, first), out))
    }
}

#[inline(always)]
fn rank(words: &[u64], before: &[usize], position: usize) -> usize {
    let word = (position / BLOCK).min(words.len().min(before.len()).checked_sub(1).expect("there is a last word"));
    before[word] + (words[word] & !(u64::MAX << (position % BLOCK))).count_ones() as usize
}

/// Where rows are short, the words of a whole vector of offsets are in one vector too, and need no gather.
pub(super) fn rank_offsets<S: Target>(
    words: &[u64],
    before: &[usize],
    (offsets, first): (&[u32], u32),
    out: &mut [u32],
) {
    let (halves, counts): (&[u32], &[u32]) = (bytemuck::cast_slice(words), bytemuck::cast_slice(before));
    vectorized!(S, simd => for (offsets, out) in offsets.chunks(S::u32s::LEN).zip(out.chunks_mut(S::u32s::LEN)) {
        let start = (offsets[0] - first) / 64 * 64;
        let (at, span) = (start as usize / 32, offsets[offsets.len() - 1] - first - start);
        if offsets.len() < S::u32s::LEN || span as usize >= 32 * S::u32s::LEN || at + S::u32s::LEN > halves.len() {
            for (out, offset) in out.iter_mut().zip(offsets) {
                *out = rank(words, before, (offset - first) as usize) as u32;
            }
            continue;
        }
        let (bits, halves) = (S::u32s::load(simd, offsets, 0) - (first + start), S::u32s::load(simd, halves, at));
        let (own, low) = (bits >> 5, bits >> 6 << 1);
        let in_own = permute::<S>(halves, own) & !(S::u32s::splat(simd, u32::MAX) << (bits & 31));
        let in_low = own.simd_eq(low).select(S::u32s::splat(simd, 0), permute::<S>(halves, low));
        (permute::<S>(S::u32s::load(simd, counts, at), low) + in_low.count_ones() + in_own.count_ones()).store(out, 0);
    });
}
