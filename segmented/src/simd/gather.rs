//! Indexing: the check of the bounds, and the reads.

use super::isa::Target;
use super::map::{Operand, blocks_mut, first_failure};
use super::vector::{Vector, from_bits, lanes, prefetch_ahead, vectors};
use super::{BLOCK, GatherFn, Isa, Lanes, MapFn};
use crate::ScalarType;
use bytemuck::Pod;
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
        match width {
            1 => gather_of::<u8>(index),
            4 => gather_of::<u32>(index),
            8 => gather_of::<u64>(index),
            _ => panic!("no scalar has {width} bytes"),
        }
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

fn gather_of<T: Pod>(index: ScalarType) -> GatherFn {
    match index {
        ScalarType::I32 => |n, indices, source, out| {
            gather::<T, u32>(n, indices, &source[..source.len().min(size_of::<T>() << 31)], out);
        },
        ScalarType::U32 => gather::<T, u32>,
        ScalarType::I64 | ScalarType::U64 => gather::<T, u64>,
        _ => panic!("a gather does not take indices of {index}"),
    }
}

fn gather<T: Pod, I: Pod + Into<u64>>(n: usize, indices: &[u8], source: &[u8], out: &mut [u8]) {
    let source: &[T] = if source.is_empty() { &[] } else { bytemuck::cast_slice(source) };
    for (out, indices) in blocks_mut::<T>(out, n).iter_mut().zip(lanes::<I>(indices, n).as_chunks::<BLOCK>().0) {
        prefetch_ahead(indices);
        for (out, &index) in out.iter_mut().zip(indices) {
            *out = source.get(index.into() as usize).copied().unwrap_or(T::zeroed());
        }
    }
}
