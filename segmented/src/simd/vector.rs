//! The few vector operations that the primitives need beyond those of `fearless_simd`.

#[cfg(target_arch = "x86_64")]
use super::x86;
use super::{BLOCK, padded};
use bytemuck::Pod;
use fearless_simd::prelude::*;

/// How many vectors go through a long chain of operations side by side, to hide its latency.
pub(crate) const GROUP: usize = 4;

/// A vector of the native width.
pub(crate) trait Vector<S: Simd>: SimdBase<S, Element: Pod, ByteVector = S::u8s> {
    /// The bytes in a lane.
    const WIDTH: usize = size_of::<Self::Element>();
    /// A bit for each lane.
    const ALL: u64 = u64::MAX >> (64 - Self::LEN);

    #[inline(always)]
    fn load(simd: S, lanes: &[Self::Element], at: usize) -> Self {
        Self::from_slice(simd, &lanes[at..at + Self::LEN])
    }

    #[inline(always)]
    fn store(self, lanes: &mut [Self::Element], at: usize) {
        self.store_slice(&mut lanes[at..at + Self::LEN]);
    }

    /// The low bytes of `bits` in every lane.
    #[inline(always)]
    fn repeat(simd: S, bits: u64) -> Self {
        Self::splat(simd, from_bits(bits))
    }

    /// The mask whose lanes are the low bits of `bits`. Without mask registers, a table is the fastest way to it.
    #[inline(always)]
    fn mask(simd: S, bits: u64) -> Self::Mask {
        if const { S::u8s::LEN == 64 || Self::WIDTH == 1 } {
            return Self::Mask::from_bitmask(simd, bits);
        }
        let table = if Self::WIDTH == 4 { &MASKS_32.0[..] } else { &MASKS_64.0[..] };
        let bytes = &bytemuck::bytes_of(&table[(bits & Self::ALL) as usize])[..S::u8s::LEN];
        Self::Mask::from_vector(Bytes::from_bytes(SimdBase::from_slice(simd, bytes)))
    }

    /// `yes` in the lanes whose bits are set in `word` from bit `at`, and `no` in the others.
    #[inline(always)]
    fn blend(word: &u64, at: usize, yes: Self, no: Self) -> Self {
        #[cfg(target_arch = "x86_64")]
        if const { S::u8s::LEN == 32 } {
            return x86::blend(bytemuck::cast_ref::<_, [u32; 2]>(word)[at / 32], at % 32, yes, no);
        }
        Self::mask(yes.token(), Self::bits(word, at)).select(yes, no)
    }

    /// The bits of `word` for the vector at lane `at` of a block. Loading just those is cheaper than shifting.
    #[inline(always)]
    fn bits(word: &u64, at: usize) -> u64 {
        match Self::LEN {
            16 => bytemuck::cast_ref::<_, [u16; 4]>(word)[at / 16].into(),
            _ => u64::from(bytemuck::cast_ref::<_, [u8; 8]>(word)[at / 8] >> (at % 8)) & Self::ALL,
        }
    }

    /// The lanes whose bits are set in `keep`, and then anything.
    #[inline(always)]
    fn squeeze(self, keep: u64) -> Self {
        let simd = self.token();
        if const { S::u8s::LEN != 32 } {
            // Zeroing the other lanes would make AMD processors wait for the register's last value.
            return self.compress_merge(Self::mask(simd, keep), self);
        }
        let table = if Self::WIDTH == 4 { &SQUEEZES_32.0[..] } else { &SQUEEZES_64.0[..] };
        permute::<S>(self.bitcast(), S::u32s::load(simd, &table[(keep & Self::ALL) as usize], 0)).bitcast()
    }

    /// The lanes whose bits are set in `first`, and then the others in any order.
    #[inline(always)]
    fn split(self, first: u64) -> Self {
        if const { S::u8s::LEN == 32 } {
            // The table leaves no lane out.
            return self.squeeze(first);
        }
        self.compress_merge(Self::mask(self.token(), first), self.squeeze(!first).reverse())
    }

    /// Moves the lanes up by `BY`, and fills the gap with the last lanes of `before`.
    #[inline(always)]
    fn after<const BY: usize>(self, before: Self) -> Self {
        #[cfg(target_arch = "x86_64")]
        if const { S::u8s::LEN == 64 } {
            return x86::after::<S, Self, BY>(self, before);
        }
        // `slide` takes a constant, which cannot be computed from a generic one.
        macro_rules! slide {
            ($($by:literal)*) => {
                match const { Self::LEN.saturating_sub(BY) } {
                    $($by => before.slide::<$by>(self),)*
                    _ => unreachable!("scans move by powers of two"),
                }
            };
        }
        slide!(1 2 3 4 6 7)
    }

    /// Lane `i` of the result is lane `j`, where `j` counts the bits of `steps` below bit `i`.
    #[inline(always)]
    fn stretch(self, steps: u64) -> Self {
        let (simd, words_per_lane) = (self.token(), Self::WIDTH / 4);
        let words = if const { S::u8s::LEN == 64 } {
            let (mut below, mut within) = ([0; 16], [0; 16]);
            for word in 0..16 {
                (below[word], within[word]) = ((1 << (word / words_per_lane)) - 1, (word % words_per_lane) as u32);
            }
            let lanes = (S::u32s::load(simd, &below, 0) & steps as u32).count_ones();
            lanes * words_per_lane as u32 + S::u32s::load(simd, &within, 0)
        } else {
            let table = if Self::WIDTH == 4 { &STRETCHES_32.0[..] } else { &STRETCHES_64.0[..] };
            S::u32s::load(simd, &table[(steps & Self::ALL) as usize], 0)
        };
        permute::<S>(self.bitcast(), words).bitcast()
    }
}

impl<S: Simd, V: SimdBase<S, Element: Pod, ByteVector = S::u8s>> Vector<S> for V {}

/// Eight 32-bit words for each pattern of lane bits.
#[repr(align(64))]
struct Table<const PATTERNS: usize>([[u32; 8]; PATTERNS]);

static MASKS_32: Table<256> = Table::new(Entry::Mask);
static MASKS_64: Table<16> = Table::new(Entry::Mask);
static SQUEEZES_32: Table<256> = Table::new(Entry::Squeeze);
static SQUEEZES_64: Table<16> = Table::new(Entry::Squeeze);
static STRETCHES_32: Table<256> = Table::new(Entry::Stretch);
static STRETCHES_64: Table<16> = Table::new(Entry::Stretch);

#[derive(Clone, Copy)]
enum Entry {
    Mask,
    Squeeze,
    Stretch,
}

impl<const PATTERNS: usize> Table<PATTERNS> {
    const fn new(entry: Entry) -> Self {
        let (mut table, mut at, words_per_lane) = ([[0; 8]; PATTERNS], 0, 8 / PATTERNS.ilog2());
        while at < 8 * PATTERNS {
            let (bits, word) = (at as u32 / 8, at as u32 % 8);
            let lane = word / words_per_lane;
            let packed = (bits % (1 << lane)).count_ones() * words_per_lane + word % words_per_lane;
            match entry {
                Entry::Mask => table[at / 8][at % 8] = (bits >> lane & 1).wrapping_neg(),
                Entry::Squeeze if bits >> lane & 1 == 1 => table[at / 8][packed as usize] = word,
                Entry::Squeeze => {
                    table[at / 8][((bits >> lane).count_ones() * words_per_lane + word) as usize] = word;
                }
                Entry::Stretch => table[at / 8][at % 8] = packed,
            }
            at += 1;
        }
        Self(table)
    }
}

/// The words of `x` at `indices`.
#[inline(always)]
pub(crate) fn permute<S: Simd>(x: S::u32s, indices: S::u32s) -> S::u32s {
    #[cfg(target_arch = "x86_64")]
    if const { S::u8s::LEN > 16 } {
        return x86::permute::<S>(x, indices);
    }
    x.swizzle_dyn((indices * 0x0404_0404 + 0x0302_0100).to_bytes())
}

/// The scalar whose bytes are the low bytes of `bits`.
#[inline(always)]
pub(crate) fn from_bits<T: Pod>(bits: u64) -> T {
    bytemuck::pod_read_unaligned(&bits.to_le_bytes()[..size_of::<T>()])
}

/// The bytes of a scalar, extended with zeros.
#[inline(always)]
pub(super) fn to_bits<T: Pod>(x: T) -> u64 {
    let mut bytes = [0; 8];
    bytes[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&x));
    u64::from_le_bytes(bytes)
}

/// The first `n` lanes and their padding.
#[inline]
pub(super) fn lanes<T: Pod>(bytes: &[u8], n: usize) -> &[T] {
    bytemuck::cast_slice(&bytes[..padded(n) * size_of::<T>()])
}

/// The first `n` lanes and their padding.
#[inline]
pub(super) fn lanes_mut<T: Pod>(bytes: &mut [u8], n: usize) -> &mut [T] {
    bytemuck::cast_slice_mut(&mut bytes[..padded(n) * size_of::<T>()])
}

/// The first lane of each vector in a block.
#[inline(always)]
pub(super) fn vectors<S: Simd, V: Vector<S>>() -> impl Iterator<Item = usize> {
    (0..BLOCK / V::LEN).map(|vector| vector * V::LEN)
}
