//! Sums of gathered terms, which are never stored.
//!
//! A gather waits for its loads, and a sum is all arithmetic. In one loop, the sum costs little more than nothing.

use super::flat::{self, Source};
use super::gather::{last_index, none_past, reached, read_unchecked, with_index};
use super::isa::Target;
use super::map::Operand;
use super::monoid::Sum;
use super::prefetch::Ahead;
use super::product_sums::{sum_all, sum_by_row};
use super::schedule::Schedule;
use super::vector::{Vector, lanes, vectors};
use super::{BLOCK, Isa, Lanes, RowTile, padded};
use crate::ScalarType;
use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use std::hint::black_box;

/// For each lane, `source` at its index, times its factor if there are any.
#[derive(Clone, Copy)]
pub struct Terms<'a> {
    /// The padded indices.
    pub indices: &'a [u8],
    /// It needs no padding.
    pub source: &'a [u8],
    /// What each is multiplied by.
    pub factors: Option<Lanes<'a>>,
}

/// Both give `None` if an index is out of range.
#[derive(Clone, Copy)]
pub struct GatheredSums {
    /// Writes the sum of each row of a tile.
    pub rows: fn(&RowTile, Terms, out: &mut [u8]) -> Option<()>,
    /// The bits of the sum of `n` lanes.
    pub one: fn(n: usize, Terms) -> Option<u64>,
}

impl Isa {
    /// [`gather_with`](Self::gather_with) fused with a sum. There is one only for floats.
    pub fn gathered_sums(self, ty: ScalarType, index: ScalarType) -> Option<GatheredSums> {
        with_target!(self, S => match ty {
            ScalarType::F32 => Some(sums::<S, <S as Simd>::f32s>(index)),
            ScalarType::F64 => Some(sums::<S, <S as Simd>::f64s>(index)),
            _ => None,
        })
    }
}

fn sums<S: Target, V: Vector<S>>(index: ScalarType) -> GatheredSums {
    macro_rules! make {
        ($I:ty, $reach:expr) => {
            GatheredSums {
                rows: |tile, terms, out| sum_rows::<S, V, $I>(tile, terms, $reach, out),
                one: |n, terms| sum_one::<S, V, $I>(n, terms, $reach),
            }
        };
    }
    with_index!(index, make)
}

#[inline(never)]
fn sum_rows<S: Target, V: Vector<S>, I: Vector<S, Element: Into<u64>>>(
    tile: &RowTile,
    terms: Terms,
    reach: usize,
    out: &mut [u8],
) -> Option<()> {
    // The loads hide the flat schedule only in part, so long rows gain from a loop even where their ends are mispredicted.
    let is_flat = 2 * tile.elements() < 5 * V::LEN * tile.rows() && tile.schedule::<S>() == Schedule::Flat;
    vectorized!(S, simd => {
        let spare = &Spare::new(tile.elements(), terms);
        let mut reader = Reader::<S, V, I>::new(simd, tile.elements(), terms, reach, spare)?;
        if is_flat {
            let first = &mut [Zeroable::zeroed(); BLOCK];
            reader.open(0);
            for at in vectors::<S, V>() {
                reader.read(at).store(first, at);
            }
            flat::reduce_from(simd, Sum, tile, &mut Pipeline(&mut reader, first), out);
        } else {
            sum_by_row(simd, tile, #[inline(always)] |lane| reader.next(lane), out);
        }
        reader.is_in_range.then_some(())
    })
}

#[inline(never)]
fn sum_one<S: Target, V: Vector<S>, I: Vector<S, Element: Into<u64>>>(
    n: usize,
    terms: Terms,
    reach: usize,
) -> Option<u64> {
    vectorized!(S, simd => {
        let spare = &Spare::new(n, terms);
        let mut reader = Reader::<S, V, I>::new(simd, n, terms, reach, spare)?;
        let sum = sum_all(simd, n, #[inline(always)] |lane| reader.next(lane));
        reader.is_in_range.then_some(sum)
    })
}

/// Blocks that stand in for those of the terms.
struct Spare<T, I> {
    /// The last block of indices, with zeros for its padding.
    tail: [I; BLOCK],
    ones: [T; BLOCK],
}

impl<T: Pod + From<bool>, I: Pod> Spare<T, I> {
    #[inline(always)]
    fn new(n: usize, terms: Terms) -> Self {
        let mut tail = lanes(terms.indices, n).last_chunk().copied().unwrap_or([I::zeroed(); BLOCK]);
        let live = (n + BLOCK - padded(n)) as u32;
        for (lane, index) in (0..).zip(&mut tail) {
            *index = if lane < live { *index } else { I::zeroed() };
        }
        Self { tail, ones: [true.into(); BLOCK] }
    }
}

/// Reads the terms a block at a time. It calls nothing, so that the sums stay in registers.
struct Reader<'a, S: Simd, V: Vector<S>, I: Vector<S>> {
    /// All but the last block.
    indices: &'a [[I::Element; BLOCK]],
    tail: &'a [I::Element; BLOCK],
    factors: Operand<'a, V::Element>,
    source: &'a [V::Element],
    last: I,
    ahead: Ahead,
    /// The indices of the open block, none of which is past the last, and its factors.
    open: (&'a [I::Element; BLOCK], &'a [V::Element; BLOCK]),
    is_in_range: bool,
}

impl<'a, S: Simd, V: Vector<S>, I: Vector<S, Element: Into<u64>>> Reader<'a, S, V, I> {
    #[inline(always)]
    fn new(
        simd: S,
        n: usize,
        terms: Terms<'a>,
        reach: usize,
        spare: &'a Spare<V::Element, I::Element>,
    ) -> Option<Self> {
        static ZEROS: [u64; BLOCK] = [0; _];
        let spare = black_box(spare);
        let ones = Lanes { bytes: bytemuck::cast_slice(&spare.ones), uniform: true };
        let source = reached(terms.source, reach);
        Some(Self {
            indices: lanes(terms.indices, n).as_chunks().0.split_last()?.1,
            tail: &spare.tail,
            factors: Operand::new(terms.factors.unwrap_or(ones), n),
            source,
            last: I::splat(simd, last_index(source)?),
            ahead: Ahead::near(terms.indices),
            open: (bytemuck::cast_slice(&ZEROS).first_chunk()?, &spare.ones),
            is_in_range: true,
        })
    }

    /// If an index in the block is out of range, the block before it stays open.
    #[inline(always)]
    fn open(&mut self, block: usize) {
        // Were it to see where a block comes from, LLVM would choose again for each index.
        let (indices, factors) = (black_box(self.indices.get(block).unwrap_or(self.tail)), self.factors.block(block));
        if self.ahead.is_wanted() {
            self.ahead.of(indices);
            self.ahead.of(factors);
        }
        if none_past(indices, self.last) {
            self.open = (indices, factors);
        } else {
            std::hint::cold_path();
            self.is_in_range = false;
        }
        self.open.0 = black_box(self.open.0);
    }

    /// The terms from the lane `at` of the open block.
    #[inline(always)]
    fn read(&self, at: usize) -> V {
        let (simd, (indices, factors)) = (self.last.token(), self.open);
        // SAFETY: no index of the open block is past the last.
        let values: V = unsafe { read_unchecked(simd, self.source, &indices[at..at + V::LEN]) };
        values * V::load(simd, factors, at)
    }

    /// The terms from `lane`, which follow those of the last call.
    #[inline(always)]
    fn next(&mut self, lane: usize) -> V {
        if lane.is_multiple_of(BLOCK) {
            self.open(lane / BLOCK);
        }
        self.read(lane % BLOCK / V::LEN * V::LEN)
    }
}

/// Gathers each block while the one before it is scanned, so that neither waits for the other.
struct Pipeline<'p, 'a, S: Simd, V: Vector<S>, I: Vector<S>>(&'p mut Reader<'a, S, V, I>, &'p mut [V::Element; BLOCK]);

impl<S: Simd, V: Vector<S>, I: Vector<S, Element: Into<u64>>> Source<V> for Pipeline<'_, '_, S, V, I> {
    #[inline(always)]
    fn blocks(&self) -> usize {
        self.0.indices.len() + 1
    }

    #[inline(always)]
    fn load(&self, _: usize, at: usize) -> V {
        V::load(self.0.last.token(), self.1, at)
    }

    #[inline(always)]
    fn meanwhile(&mut self, block: usize, at: usize) {
        if block < self.0.indices.len() {
            if at == 0 {
                self.0.open(block + 1);
            }
            self.0.read(at).store(self.1, at);
        }
    }
}
