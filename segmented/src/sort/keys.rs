//! Keys, and their ranks.

use super::word::Word;
use crate::simd::Isa;
use crate::{Buffer, ScalarType};
use bytemuck::{cast_slice, cast_slice_mut};
use std::hint::select_unpredictable;
use std::ops::Range;

/// Scalars of 32 or 64 bits that are to be sorted.
#[derive(Clone, Copy, Debug)]
pub struct Keys<'a> {
    pub(super) isa: Isa,
    pub(super) order: Order,
    pub(super) width: usize,
    bytes: &'a [u8],
}

/// How the bits of a key compare, as masks, so that one loop with no branch serves every type of a width.
#[derive(Clone, Copy, Debug)]
pub(super) struct Order {
    /// All ones for a float, or else zero.
    float: i64,
    /// All ones for an unsigned integer, or else zero.
    unsigned: i64,
}

impl Order {
    pub fn is_float(self) -> bool {
        self.float != 0
    }

    /// Both zeros have the rank 0, and every NaN the greatest.
    #[inline(always)]
    pub fn rank<W: Word>(self, bits: W) -> W {
        select_unpredictable(bits & (W::MAX & W::wrap(self.float)) > W::INFINITY, W::MAX, self.mirror(bits))
    }

    /// Takes bits to their rank, and a rank back to bits. A negative float's rank is its magnitude, negated.
    #[inline(always)]
    pub fn mirror<W: Word>(self, word: W) -> W {
        let negative = (word >> (8 * size_of::<W>() - 1)) & W::wrap(self.float);
        (word ^ (negative & W::MAX)).minus(negative) ^ (W::MIN & W::wrap(self.unsigned))
    }
}

impl<'a> Keys<'a> {
    /// The scalars of a buffer.
    ///
    /// # Panics
    /// If they are single bytes.
    pub fn new(isa: Isa, keys: &'a Buffer) -> Self {
        let order = match keys.ty() {
            ScalarType::I32 | ScalarType::I64 => Order { float: 0, unsigned: 0 },
            ScalarType::U32 | ScalarType::U64 => Order { float: 0, unsigned: -1 },
            ScalarType::F32 | ScalarType::F64 => Order { float: -1, unsigned: 0 },
            ScalarType::Bool | ScalarType::U8 => panic!("bytes must be widened to be sorted"),
        };
        Self { isa, order, width: keys.ty().width(), bytes: keys.bytes() }
    }

    /// Some of them.
    #[inline]
    pub fn slice(self, range: Range<usize>) -> Self {
        Self { bytes: &self.bytes[range.start * self.width..range.end * self.width], ..self }
    }

    pub(super) fn len(self) -> usize {
        self.bytes.len() / self.width
    }

    #[inline(always)]
    pub(super) fn bits<W: Word>(self) -> &'a [W] {
        cast_slice(self.bytes)
    }

    pub(super) fn rank(self, position: usize) -> i64 {
        with_word!(self.width, W => self.order.rank(self.bits::<W>()[position]).widen())
    }

    /// The least rank and the greatest. A rank is an integer that compares as its key does.
    pub fn extremes(self) -> (i64, i64) {
        with_word!(self.width, W => with_target!(self.isa, S => vectorized!(S, _ => {
            let (mut least, mut greatest) = (W::MAX, W::MIN);
            for &bits in self.bits::<W>() {
                let rank = self.order.rank(bits);
                (least, greatest) = (least.min(rank), greatest.max(rank));
            }
            (least.widen(), greatest.widen())
        })))
    }

    /// Writes the ranks, and tells whether they have lost a zero's sign or a NaN's bits.
    pub(super) fn encode(self, words: &mut [u8]) -> bool {
        with_word!(self.width, W => with_target!(self.isa, S => vectorized!(S, _ => {
            let mut lost = 0;
            for (word, &bits) in cast_slice_mut(words).iter_mut().zip(self.bits::<W>()) {
                *word = self.order.rank(bits);
                lost |= self.order.mirror(*word) ^ bits;
            }
            lost != 0
        })))
    }

    /// Turns ranks back into keys.
    pub(super) fn decode(self, words: &mut [u8]) {
        with_word!(self.width, W => with_target!(self.isa, S => vectorized!(S, _ => {
            for word in cast_slice_mut::<_, W>(words) {
                *word = self.order.mirror(*word);
            }
        })))
    }

    /// Puts the zeros and NaNs of these floats, in their own order, where `sorted` has the decoded ones.
    pub(super) fn restore(self, sorted: &mut [u8]) {
        with_word!(self.width, W => {
            let sorted: &mut [W] = cast_slice_mut(sorted);
            for shared in [0, W::MAX] {
                let first = sorted.partition_point(|&bits| self.order.rank(bits) < shared);
                if sorted.get(first) == Some(&shared) {
                    let originals = self.bits::<W>().iter().filter(|&&bits| self.order.rank(bits) == shared);
                    sorted[first..].iter_mut().zip(originals).for_each(|(slot, &bits)| *slot = bits);
                }
            }
        })
    }
}
