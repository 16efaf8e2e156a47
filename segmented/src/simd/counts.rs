//! Reductions of `bool`s. How many of a row's are true is a difference of two ranks, however long the row is.

use super::flags::BLOCKS;
use super::isa::Target;
use super::map::truths;
use super::ranks::rank_offsets;
use super::vector::{lanes, lanes_mut};
use super::{BLOCK, Isa, RowTile, RowsFn};
use bytemuck::Pod;

impl Isa {
    /// Counts the true lanes of each row of a tile, as `u64`.
    pub fn count_rows(self) -> RowsFn {
        with_target!(self, S => |tile, x, out| of_counts::<S, u64>(tile, x, out, #[inline(always)] |count, _| count.into()))
    }

    /// Counts the true ones of `n` lanes.
    pub fn count_one(self) -> fn(n: usize, x: &[u8]) -> u64 {
        with_target!(self, S => count_one::<S>)
    }
}

pub(super) fn count_one<S: Target>(n: usize, x: &[u8]) -> u64 {
    let (whole, rest) = (&x[..n].as_chunks::<BLOCK>().0, &lanes::<u8>(x, n).as_chunks::<BLOCK>().0[n / BLOCK..]);
    vectorized!(S, simd => {
        let mut count = 0;
        for block in *whole {
            count += truths(simd, block).count_ones();
        }
        for block in rest {
            count += (truths(simd, block) & !(u64::MAX << (n % BLOCK))).count_ones();
        }
        count.into()
    })
}

/// Writes for each row `f` of the number of its true lanes, and of its length.
#[inline(never)]
pub(super) fn of_counts<S: Target, T: Pod>(tile: &RowTile, x: &[u8], out: &mut [u8], f: impl Fn(u32, u32) -> T) {
    let (ranks, offsets, out) = (&mut *tile.packed::<u32>(), tile.padded_offsets(), lanes_mut(out, tile.rows()));
    rank_rows::<S>(lanes(x, tile.elements()), offsets, ranks);
    vectorized!(S, _ => {
        let (counts, lengths) = (ranks.iter().zip(&ranks[1..]), offsets.iter().zip(&offsets[1..]));
        for (out, ((before, after), (start, end))) in out.iter_mut().zip(counts.zip(lengths)) {
            *out = f(after - before, end - start);
        }
    });
}

#[inline(never)]
fn rank_rows<S: Target>(x: &[u8], offsets: &[u32], ranks: &mut [u32]) {
    // A vector of words can be read from any of them.
    let (mut words, mut before) = ([0; BLOCKS + 8], [0; BLOCKS + 8]);
    let (bits, counts) = (&mut words, &mut before);
    vectorized!(S, simd => for (index, block) in x.as_chunks::<BLOCK>().0.iter().enumerate().take(BLOCKS) {
        bits[index] = truths(simd, block);
        counts[index + 1] = counts[index] + bits[index].count_ones() as usize;
    });
    rank_offsets::<S>(&words, &before, (offsets, 0), &mut ranks[..offsets.len()]);
}
