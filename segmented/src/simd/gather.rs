//! Indexing: the check of the bounds, and the reads. Those are plain loads, which beat the gather instructions.

use super::isa::Target;
use super::map::{Operand, blocks_mut, first_failure};
use super::prefetch::Ahead;
use super::vector::{Vector, from_bits, lanes, vectors};
use super::{BLOCK, CheckedGatherFn, GatherFn, GatherWithFn, Isa, Lanes, MapFn};
use crate::{BinaryOp, ScalarType};
use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;

impl Isa {
    /// Takes an integer of type `index` and a `u64` length, and fails unless `0 <= index < length`. Writes nothing.
    pub fn bounds(self, index: ScalarType) -> MapFn {
        with_target!(self, S => match index {
            ScalarType::U8 => |n, args, _| bounds::<S, <S as Simd>::u8s>(n, args, 1 << 8),
            ScalarType::I32 => |n, args, _| bounds::<S, <S as Simd>::u32s>(n, args, 1 << 31),
            ScalarType::U32 => |n, args, _| bounds::<S, <S as Simd>::u32s>(n, args, 1 << 32),
            ScalarType::I64 => |n, args, _| bounds::<S, <S as Simd>::u64s>(n, args, 1 << 63),
            ScalarType::U64 => |n, args, _| bounds::<S, <S as Simd>::u64s>(n, args, u64::MAX),
            _ => panic!("{index} is not an index"),
        })
    }

    /// Reads scalars of `width` bytes at indices of 32 or 64 bits. An index that is out of range gives zero.
    pub fn gather(self, width: usize, index: ScalarType) -> GatherFn {
        with_target!(self, S => gathers::<S>(width, index).total)
    }

    /// [`gather`](Self::gather) fused with [`bounds`](Self::bounds) on the length of the source. It writes every lane.
    pub fn checked_gather(self, width: usize, index: ScalarType) -> CheckedGatherFn {
        with_target!(self, S => gathers::<S>(width, index).checked)
    }

    /// [`checked_gather`](Self::checked_gather) fused with a [`binary`](Self::binary) operation, so that both operands
    /// stream from memory while it waits for the source. There is one only for `Mul` of floats.
    pub fn gather_with(self, op: BinaryOp, ty: ScalarType, index: ScalarType) -> Option<GatherWithFn> {
        with_target!(self, S => match (op, ty) {
            (BinaryOp::Mul, ScalarType::F32) => Some(products::<S, <S as Simd>::f32s>(index)),
            (BinaryOp::Mul, ScalarType::F64) => Some(products::<S, <S as Simd>::f64s>(index)),
            _ => None,
        })
    }
}

/// Indices are read without their sign, so the negative ones are those from `reach` up.
#[inline(never)]
fn bounds<S: Target, V: Vector<S, Element: Into<u64>>>(n: usize, args: &[Lanes], reach: u64) -> Option<usize> {
    let (indices, lengths) = (Operand::<V::Element>::new(args[0], n), Operand::<u64>::new(args[1], n));
    let last = if args[1].uniform { lengths.lane(0).min(reach).checked_sub(1) } else { None };
    vectorized!(S, simd => {
        for block in 0..n.div_ceil(BLOCK) {
            let (indices, lengths) = (indices.block(block), lengths.block(block));
            let mut suspect = false;
            if let Some(last) = last {
                let mut greatest = V::repeat(simd, 0);
                for at in vectors::<S, V>() {
                    greatest = greatest.max(V::load(simd, indices, at));
                }
                suspect = greatest.simd_gt(from_bits::<V::Element>(last)).any_true();
            } else {
                for lane in 0..BLOCK {
                    suspect |= indices[lane].into() >= lengths[lane].min(reach);
                }
            }
            if suspect {
                return first_failure(n, block, out_of_bounds(indices, lengths, reach));
            }
        }
        None
    })
}

#[cold]
fn out_of_bounds<I: Copy + Into<u64>>(indices: &[I; BLOCK], lengths: &[u64; BLOCK], reach: u64) -> u64 {
    (0..BLOCK).fold(0, |bits, lane| bits | u64::from(indices[lane].into() >= lengths[lane].min(reach)) << lane)
}

struct Gathers {
    total: GatherFn,
    checked: CheckedGatherFn,
}

/// Calls `$make!` with the unsigned vector of `$index`, and the most scalars that such an index reaches.
macro_rules! with_index {
    ($index:expr, $make:ident) => {
        match $index {
            ScalarType::I32 => $make!(S::u32s, 1 << 31),
            ScalarType::U32 => $make!(S::u32s, usize::MAX),
            ScalarType::I64 | ScalarType::U64 => $make!(S::u64s, usize::MAX),
            other => panic!("a gather does not take indices of {other}"),
        }
    };
}
pub(super) use with_index;

fn gathers<S: Target>(width: usize, index: ScalarType) -> Gathers {
    fn of<S: Target, V: Vector<S>>(index: ScalarType) -> Gathers {
        macro_rules! make {
            ($I:ty, $reach:expr) => {
                Gathers {
                    total: |n, indices, source, out| _ = gather::<S, V, $I>(n, indices, reached(source, $reach), out),
                    checked: |n, indices, source, out| gather::<S, V, $I>(n, indices, reached(source, $reach), out),
                }
            };
        }
        with_index!(index, make)
    }
    // Floats load straight into vector registers, and keep their bits.
    match width {
        1 => of::<S, S::u8s>(index),
        4 => of::<S, S::f32s>(index),
        8 => of::<S, S::f64s>(index),
        _ => panic!("no scalar has {width} bytes"),
    }
}

fn products<S: Target, V: Vector<S>>(index: ScalarType) -> GatherWithFn {
    macro_rules! make {
        ($I:ty, $reach:expr) => {
            |n, indices, source, factors, out| product::<S, V, $I>(n, indices, reached(source, $reach), factors, out)
        };
    }
    with_index!(index, make)
}

pub(super) fn reached<T: Pod>(source: &[u8], reach: usize) -> &[T] {
    // An empty source need not be aligned.
    let source: &[T] = if source.is_empty() { &[] } else { bytemuck::cast_slice(source) };
    &source[..source.len().min(reach)]
}

#[inline(never)]
fn gather<S: Target, V: Vector<S>, I: Vector<S, Element: Into<u64>>>(
    n: usize,
    indices: &[u8],
    source: &[V::Element],
    out: &mut [u8],
) -> Option<usize> {
    vectorized!(S, simd => gather_map::<S, V, I>(simd, (n, indices, source, out), #[inline(always)] |_, _, x| x))
}

#[inline(never)]
fn product<S: Target, V: Vector<S>, I: Vector<S, Element: Into<u64>>>(
    n: usize,
    indices: &[u8],
    source: &[V::Element],
    factors: Lanes,
    out: &mut [u8],
) -> Option<usize> {
    let (ahead, factors) = (Ahead::near(factors.bytes), Operand::new(factors, n));
    vectorized!(S, simd => gather_map::<S, V, I>(simd, (n, indices, source, out), #[inline(always)] |block, at, x| {
        let factors = &factors.block(block)[at..at + V::LEN];
        ahead.of(factors);
        x * V::load(simd, factors, 0)
    }))
}

/// Writes `f` of each gathered vector, which it gives with its block and its first lane in that.
#[inline(always)]
fn gather_map<S: Simd, V: Vector<S>, I: Vector<S, Element: Into<u64>>>(
    simd: S,
    (n, indices, source, out): (usize, &[u8], &[V::Element], &mut [u8]),
    f: impl Fn(usize, usize, V) -> V,
) -> Option<usize> {
    let ahead = Ahead::near(indices);
    let (indices, mut failure) = (lanes::<I::Element>(indices, n).as_chunks::<BLOCK>().0, None);
    let last = last_index::<_, I::Element>(source);
    for (block, (out, indices)) in blocks_mut(out, n).iter_mut().zip(indices).enumerate() {
        ahead.of(indices);
        if last.is_some_and(
            #[inline(always)]
            |last| none_past(indices, I::splat(simd, last)),
        ) {
            for at in vectors::<S, V>() {
                // SAFETY: no index of the block is past the last.
                let values = unsafe { read_unchecked(simd, source, &indices[at..at + V::LEN]) };
                f(block, at, values).store(out, at);
            }
        } else {
            let failures = read_or_zero(source, indices, out);
            for at in vectors::<S, V>() {
                f(block, at, V::load(simd, out, at)).store(out, at);
            }
            failure = failure.or(first_failure(n, block, failures).filter(|_| failures != 0));
        }
    }
    failure
}

#[inline(always)]
pub(super) fn none_past<S: Simd, I: Vector<S>>(indices: &[I::Element; BLOCK], last: I) -> bool {
    let mut greatest = I::repeat(last.token(), 0);
    for at in vectors::<S, I>() {
        greatest = greatest.max(I::load(last.token(), indices, at));
    }
    greatest.simd_le(last).all_true()
}

/// The greatest index into `source` that an `I` can hold.
#[inline(always)]
pub(super) fn last_index<T, I: Pod>(source: &[T]) -> Option<I> {
    let reach = u64::MAX >> (64 - 8 * size_of::<I>());
    (source.len() as u64).checked_sub(1).map(|last| from_bits(last.min(reach)))
}

/// `source` at a vector's worth of `indices`. The reads are volatile, or LLVM would make gathers of them.
///
/// # Safety
/// They must all be in range.
#[inline(always)]
pub(super) unsafe fn read_unchecked<S: Simd, V: Vector<S>, I: Pod>(simd: S, source: &[V::Element], indices: &[I]) -> V {
    #[derive(Clone, Copy)]
    #[repr(C, packed)]
    struct Word(u64);

    let (mut values, per_word, bits) = ([V::Element::zeroed(); BLOCK], 8 / size_of::<I>(), 8 * size_of::<I>());
    for (indices, values) in indices.chunks_exact(per_word).zip(values[..V::LEN].chunks_exact_mut(per_word)) {
        // SAFETY: the indices fill a word.
        let Word(word) = unsafe { indices.as_ptr().cast::<Word>().read_volatile() };
        for (part, value) in values.iter_mut().enumerate() {
            // SAFETY: the caller's promise.
            let read = unsafe {
                source.as_ptr().add((word >> (part * bits) & u64::MAX >> (64 - bits)) as usize).read_volatile()
            };
            if V::WIDTH == 1 {
                // SAFETY: it is a reference. Bytes go through memory faster than they are inserted into a vector.
                unsafe { std::ptr::write_volatile(value, read) };
            } else {
                *value = read;
            }
        }
    }
    V::load(simd, &values, 0)
}

/// Reads `source` at `indices`, or zero where they are out of range, and gives a bit for each of those.
#[inline(never)]
fn read_or_zero<T: Pod, I: Copy + Into<u64>>(source: &[T], indices: &[I; BLOCK], out: &mut [T; BLOCK]) -> u64 {
    let (zero, mut failures) = (T::zeroed(), 0);
    for (out, &index) in out.iter_mut().zip(indices).rev() {
        let (index, len) = (index.into() as usize, source.len());
        let nearest = source.get(index.min(len.wrapping_sub(1))).unwrap_or(&zero);
        *out = *std::hint::select_unpredictable(index < len, nearest, &zero);
        failures = 2 * failures + u64::from(index >= len);
    }
    failures
}
