//! The primitives that make lanes from no other lanes.

use super::Isa;
use super::isa::Target;
use super::map::blocks_mut;
use super::vector::{Vector, from_bits, lanes_mut, vectors};
use crate::Offsets;
use fearless_simd::prelude::*;
use std::ops::Range;

impl Isa {
    /// Writes the low `width` bytes of `bits` to `n` lanes.
    pub fn fill(self, width: usize) -> fn(n: usize, bits: u64, out: &mut [u8]) {
        with_target!(self, S => match width {
            1 => fill::<S, <S as Simd>::u8s>,
            4 => fill::<S, <S as Simd>::u32s>,
            8 => fill::<S, <S as Simd>::u64s>,
            _ => panic!("no scalar has {width} bytes"),
        })
    }

    /// Counts from `start` in `n` lanes of `u64`.
    pub fn iota(self) -> fn(n: usize, start: u64, out: &mut [u8]) {
        with_target!(self, S => |n, start, out| progression::<S>(n, start, 1, out))
    }

    /// The length of each of `rows`, as `u64`.
    pub fn lengths(self) -> fn(Offsets, rows: Range<usize>, out: &mut [u8]) {
        with_target!(self, S => |offsets, rows, out| match offsets {
            Offsets::Regular { width, .. } => progression::<S>(rows.len(), width as u64, 0, out),
            Offsets::U32(offsets) => lengths::<S, _>(&offsets[rows.start..=rows.end], out),
            Offsets::U64(offsets) => lengths::<S, _>(&offsets[rows.start..=rows.end], out),
        })
    }

    /// The [start](Offsets::start) of each of `rows`, as `u64`.
    pub fn starts(self) -> fn(Offsets, rows: Range<usize>, out: &mut [u8]) {
        with_target!(self, S => |offsets, rows, out| match offsets {
            Offsets::Regular { width, .. } => {
                progression::<S>(rows.len(), (rows.start * width) as u64, width as u64, out);
            }
            Offsets::U32(offsets) => starts::<S, _>(offsets[0], &offsets[rows], out),
            Offsets::U64(offsets) => starts::<S, _>(offsets[0], &offsets[rows], out),
        })
    }
}

fn fill<S: Target, V: Vector<S>>(n: usize, bits: u64, out: &mut [u8]) {
    vectorized!(S, simd => for out in blocks_mut(out, n) {
        for at in vectors::<S, V>() {
            V::repeat(simd, bits).store(out, at);
        }
    });
}

/// Each lane's own number.
#[inline(always)]
pub(super) fn lane_numbers<S: Simd, V: Vector<S>>(simd: S) -> V {
    V::from_fn(simd, |lane| from_bits(lane as u64))
}

fn progression<S: Target>(n: usize, start: u64, step: u64, out: &mut [u8]) {
    vectorized!(S, simd => {
        let mut next = lane_numbers::<S, S::u64s>(simd) * step + start;
        for out in blocks_mut(out, n) {
            for at in vectors::<S, S::u64s>() {
                next.store(out, at);
                next += step.wrapping_mul(S::u64s::LEN as u64);
            }
        }
    });
}

fn lengths<S: Target, T: Copy + Into<u64>>(offsets: &[T], out: &mut [u8]) {
    let out = lanes_mut::<u64>(out, offsets.len() - 1);
    vectorized!(S, _ => for ((out, &start), &end) in out.iter_mut().zip(offsets).zip(&offsets[1..]) {
        *out = end.into().wrapping_sub(start.into());
    });
}

fn starts<S: Target, T: Copy + Into<u64>>(first: T, offsets: &[T], out: &mut [u8]) {
    let out = lanes_mut::<u64>(out, offsets.len());
    vectorized!(S, _ => for (out, &start) in out.iter_mut().zip(offsets) {
        *out = start.into().wrapping_sub(first.into());
    });
}
