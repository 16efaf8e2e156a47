//! The shape of a tile as bits, which steer the [flat schedule](super::flat).

use super::isa::Target;
use super::map::truths;
use super::prefetch::prefetch_past;
use super::vector::{Vector, vectors};
use super::{BLOCK, MAX_TILE, RowTile};
use fearless_simd::prelude::*;

pub(super) const BLOCKS: usize = MAX_TILE / BLOCK;
/// The steps of a scan over the longest vector.
pub(super) const STEPS: usize = 5;

/// A word of bits for each block. Those of the padding lanes are arbitrary.
#[repr(align(64))]
pub(super) struct Flags {
    /// For each step `k`, the lanes that are in the same row as the lane `2^k` before.
    pub joins: [[u64; BLOCKS]; STEPS],
    /// The lanes at which a row ends.
    pub ends: [u64; BLOCKS],
    /// The rows that are not empty.
    pub occupied: [u64; BLOCKS],
}

/// A block for leading empty rows to mark, then a byte for each lane, which is zero between uses.
/// Any `u16` is within its bounds, so no index is checked.
pub(super) type Marks = [u8; BLOCK + (1 << 16)];

impl Flags {
    /// Enough for a scan of one row.
    pub const ONE_ROW: Self = Self { joins: [[u64::MAX; _]; _], ends: [0; _], occupied: [0; _] };

    /// With `marks` it finds the ends of the rows; without, they have been [copied](Self::copy_ends).
    pub fn describe<S: Target>(&mut self, tile: &RowTile, marks: Option<&mut Marks>) {
        let (offsets, blocks) = (tile.padded_offsets(), tile.elements().div_ceil(BLOCK));
        vectorized!(S, simd => {
            if let Some(marks) = marks {
                self.mark_ends(simd, offsets, blocks, marks);
            }
            self.find_occupied(simd, offsets);
            self.find_joins(simd, blocks);
        });
    }

    #[inline(always)]
    fn mark_ends<S: Simd>(&mut self, simd: S, offsets: &[u32], blocks: usize, marks: &mut Marks) {
        // Setting a byte needs no read, so unlike setting a bit it does not wait for the row before.
        for ends in offsets[1..].as_chunks::<BLOCK>().0 {
            for &end in ends {
                marks[BLOCK - 1 + usize::from(end as u16)] = 1;
            }
        }
        for (marks, ends) in marks.as_chunks_mut().0[1..=blocks].iter_mut().zip(&mut self.ends) {
            *ends = truths(simd, marks);
            *marks = [0; BLOCK];
        }
    }

    /// Takes the ends of the rows from `len` of a [descriptor's bits](super::row_ends), from bit `start`.
    pub fn copy_ends<S: Target>(&mut self, bits: &[u64], start: usize, len: usize) {
        let (bits, blocks) = (&bits[start / BLOCK..], len.div_ceil(BLOCK));
        vectorized!(S, simd => shift_words(simd, bits, start % BLOCK, blocks, &mut self.ends));
        prefetch_past(&bits[..blocks], size_of_val(&bits[..blocks]) + BLOCK);
    }

    #[inline(always)]
    fn find_occupied<S: Simd>(&mut self, simd: S, offsets: &[u32]) {
        for (block, occupied) in self.occupied[..offsets.len() / BLOCK].iter_mut().enumerate() {
            let (offsets, mut empty) = (&offsets[block * BLOCK..][..=BLOCK], 0);
            for at in vectors::<S, S::u32s>() {
                let (starts, ends) = (S::u32s::load(simd, offsets, at), S::u32s::load(simd, offsets, at + 1));
                empty |= starts.simd_eq(ends).to_bitmask() << at;
            }
            *occupied = !empty;
        }
    }

    /// The bits of all blocks are one long number, which each step shifts.
    #[inline(always)]
    fn find_joins<S: Simd>(&mut self, simd: S, blocks: usize) {
        let mut before = [S::u64s::splat(simd, 0); STEPS];
        for block in (0..blocks).step_by(S::u64s::LEN) {
            let mut joins = !S::u64s::load(simd, &self.ends, block);
            for (step, before) in before.iter_mut().enumerate() {
                let by = (1u32 << step).div_ceil(2);
                let carried = joins.after::<1>(std::mem::replace(before, joins));
                let earlier = joins << by | carried >> (u64::BITS - by);
                joins = if step == 0 { earlier } else { joins & earlier };
                joins.store(&mut self.joins[step], block);
            }
        }
    }
}

/// Writes `count` words of the bits of `words` that follow the first `skipped`. It reads and writes whole vectors.
#[inline(always)]
pub(super) fn shift_words<S: Simd>(simd: S, words: &[u64], skipped: usize, count: usize, out: &mut [u64; BLOCKS]) {
    for at in (0..count).step_by(S::u64s::LEN) {
        let (low, high) = (S::u64s::load(simd, words, at), S::u64s::load(simd, words, at + 1));
        (low >> skipped as u32 | (high << 1) << (BLOCK - 1 - skipped) as u32).store(out, at);
    }
}
