//! Subsets of a tile's lanes, and the moves between the tile and the lanes that are kept.

use super::flags::{BLOCKS, shift_words};
use super::isa::Target;
use super::vector::{Vector, lanes, lanes_mut, vectors};
use super::{BLOCK, Isa, padded};
use fearless_simd::prelude::*;

/// Which lanes of a tile are kept.
#[derive(Clone, Debug)]
pub struct Mask {
    /// Those past the tile's lanes are zero.
    words: [u64; BLOCKS],
    len: usize,
    count: usize,
}

impl Mask {
    /// The lanes, of `n`, that are true in a padded tile of `bool`.
    pub fn from_bools(isa: Isa, n: usize, bools: &[u8]) -> Self {
        with_target!(isa, S => {
            let blocks = lanes::<u8>(bools, n).as_chunks::<BLOCK>().0;
            vectorized!(S, simd => Self::from_fn(n, #[inline(always)] |block| {
                let mut word = 0;
                for at in vectors::<S, <S as Simd>::u8s>() {
                    word |= <S as Simd>::u8s::load(simd, &blocks[block], at).simd_ne(0).to_bitmask() << at;
                }
                word
            }))
        })
    }

    /// The `n` bits of `words` from the bit `first`. Those past the end are not set.
    pub fn from_bits(isa: Isa, n: usize, words: &[u64], first: usize) -> Self {
        let (rest, count) = (words.get(first / BLOCK..).unwrap_or(&[]), n.div_ceil(BLOCK));
        let (mut near_end, mut shifted);
        let rest = if rest.len() > BLOCKS {
            rest
        } else {
            near_end = [0; BLOCKS + 1];
            near_end[..rest.len()].copy_from_slice(rest);
            &near_end
        };
        shifted = [0; BLOCKS];
        with_target!(isa, S => vectorized!(S, simd => {
            shift_words(simd, rest, first % BLOCK, count, &mut shifted);
            Self::from_fn(n, #[inline(always)] |block| shifted[block])
        }))
    }

    #[inline(always)]
    fn from_fn(n: usize, word: impl Fn(usize) -> u64) -> Self {
        let mut mask = Self { words: [0; _], len: n, count: 0 };
        let words = &mut mask.words[..n.div_ceil(BLOCK)];
        for (block, out) in words.iter_mut().enumerate() {
            *out = word(block);
        }
        words.last_mut().into_iter().for_each(|last| *last &= u64::MAX >> (padded(n) - n));
        mask.count = words.iter().map(|word| word.count_ones() as usize).sum();
        mask
    }

    /// A bit for each lane of the tile.
    #[inline]
    pub fn words(&self) -> &[u64] {
        &self.words[..self.len.div_ceil(BLOCK)]
    }

    /// The number of lanes that are kept.
    #[inline]
    pub fn count(&self) -> usize {
        self.count
    }

    /// The numbers of the lanes that are kept, in order.
    pub fn kept(&self) -> impl Iterator<Item = usize> {
        (0..self.len).filter(|lane| self.words[lane / BLOCK] >> (lane % BLOCK) & 1 == 1)
    }

    /// The other lanes.
    pub fn inverse(&self) -> Self {
        let mut words = self.words.map(|word| !word);
        words[self.len.div_ceil(BLOCK)..].fill(0);
        words.get_mut(self.len / BLOCK).into_iter().for_each(|last| *last &= !(u64::MAX << (self.len % BLOCK)));
        Self { words, len: self.len, count: self.len - self.count }
    }
}

impl Isa {
    /// Moves the kept lanes, of `width` bytes, to the front of `out`, which has room for the whole tile, or else for
    /// the padded kept lanes and a block more.
    pub fn compress(self, width: usize) -> fn(&Mask, x: &[u8], out: &mut [u8]) {
        with_target!(self, S => match width {
            1 => compress_bytes::<S>,
            4 => compress::<S, <S as Simd>::u32s>,
            8 => compress::<S, <S as Simd>::u64s>,
            _ => panic!("no scalar has {width} bytes"),
        })
    }

    /// The reverse of [`compress`](Self::compress). The lanes of `out` that are not kept stay as they are.
    pub fn spread(self, width: usize) -> fn(&Mask, packed: &[u8], out: &mut [u8]) {
        with_target!(self, S => match width {
            1 => spread_bytes::<S>,
            4 => spread::<S, <S as Simd>::u32s>,
            8 => spread::<S, <S as Simd>::u64s>,
            _ => panic!("no scalar has {width} bytes"),
        })
    }
}

fn compress<S: Target, V: Vector<S>>(mask: &Mask, x: &[u8], out: &mut [u8]) {
    let (x, out) = (lanes(x, mask.len).as_chunks::<BLOCK>().0, lanes_mut(out, mask.len.min(mask.count + V::LEN)));
    vectorized!(S, simd => {
        let mut count = 0;
        for (x, word) in x.iter().zip(mask.words()) {
            for at in vectors::<S, V>() {
                let keep = V::bits(word, at);
                V::load(simd, x, at).squeeze(keep).store(out, count);
                count += keep.count_ones() as usize;
            }
        }
    });
}

fn spread<S: Target, V: Vector<S>>(mask: &Mask, packed: &[u8], out: &mut [u8]) {
    let (packed, out) = (lanes(packed, mask.len), lanes_mut(out, mask.len).as_chunks_mut::<BLOCK>().0);
    vectorized!(S, simd => {
        let mut count = 0;
        for (out, word) in out.iter_mut().zip(mask.words()) {
            for at in vectors::<S, V>() {
                let keep = V::bits(word, at);
                V::blend(word, at, V::load(simd, packed, count).stretch(keep), V::load(simd, out, at)).store(out, at);
                count += keep.count_ones() as usize;
            }
        }
    });
}

fn compress_bytes<S: Target>(mask: &Mask, x: &[u8], out: &mut [u8]) {
    let (x, out) = (lanes(x, mask.len), lanes_mut(out, mask.len.min(mask.count + S::u8s::LEN)));
    vectorized!(S, simd => for_each_bytes(simd, mask, #[inline(always)] |at, keep, count| {
        let bytes = S::u8s::load(simd, x, at);
        bytes.compress_merge(keep, bytes).store(out, count);
    }));
}

fn spread_bytes<S: Target>(mask: &Mask, packed: &[u8], out: &mut [u8]) {
    let (packed, out) = (lanes(packed, mask.len), lanes_mut(out, mask.len));
    vectorized!(S, simd => for_each_bytes(simd, mask, #[inline(always)] |at, keep, count| {
        S::u8s::load(simd, packed, count).expand_merge(keep, S::u8s::load(simd, out, at)).store(out, at);
    }));
}

/// Gives `f` the first lane of each vector of bytes, those of its lanes that are kept, and the number kept before it.
#[inline(always)]
fn for_each_bytes<S: Simd>(simd: S, mask: &Mask, mut f: impl FnMut(usize, <S::u8s as SimdBase<S>>::Mask, usize)) {
    let mut count = 0;
    for (block, word) in mask.words().iter().enumerate() {
        for at in vectors::<S, S::u8s>() {
            let keep = word >> at & S::u8s::ALL;
            f(block * BLOCK + at, S::u8s::mask(simd, keep), count);
            count += keep.count_ones() as usize;
        }
    }
}
