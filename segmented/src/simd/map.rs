//! The loops of the lane-by-lane primitives, and the two that work on conditions.

use super::isa::Target;
use super::vector::{Vector, lanes, lanes_mut, vectors};
use super::{BLOCK, Isa, Lanes, MapFn};
use bytemuck::Pod;
use fearless_simd::prelude::*;

impl Isa {
    /// Takes a `bool` and two operands of `width` bytes, and picks the first of them where it is true.
    pub fn select(self, width: usize) -> MapFn {
        with_target!(self, S => match width {
            1 => select::<S, <S as Simd>::u8s>,
            4 => select::<S, <S as Simd>::u32s>,
            8 => select::<S, <S as Simd>::u64s>,
            _ => panic!("no scalar has {width} bytes"),
        })
    }

    /// Takes a `bool`, and fails where it is false. Writes nothing.
    pub fn first_false(self) -> MapFn {
        with_target!(self, S => first_false::<S>)
    }
}

/// The blocks of an operand. A uniform one masks every block number to zero, so one loop serves both kinds.
#[derive(Clone, Copy)]
pub(super) struct Operand<'a, T> {
    blocks: &'a [[T; BLOCK]],
    mask: usize,
}

impl<'a, T: Pod> Operand<'a, T> {
    #[inline]
    pub fn new(arg: Lanes<'a>, n: usize) -> Self {
        let (n, mask) = if arg.uniform { (BLOCK, 0) } else { (n, usize::MAX) };
        Self { blocks: lanes(arg.bytes, n).as_chunks().0, mask }
    }

    #[inline(always)]
    pub fn block(self, block: usize) -> &'a [T; BLOCK] {
        &self.blocks[block & self.mask]
    }

    #[inline(always)]
    pub fn lane(self, lane: usize) -> T {
        self.block(lane / BLOCK)[lane % BLOCK]
    }
}

#[inline]
pub(super) fn blocks_mut<T: Pod>(out: &mut [u8], n: usize) -> &mut [[T; BLOCK]] {
    lanes_mut(out, n).as_chunks_mut().0
}

/// The lane of the lowest bit of `failures`, unless it is padding.
#[inline(always)]
pub(super) fn first_failure(n: usize, block: usize, failures: u64) -> Option<usize> {
    Some(block * BLOCK + failures.trailing_zeros() as usize).filter(|&lane| lane < n)
}

/// Applies `f`, which also gives a bit for each lane that fails, to the first and last of `args`.
#[inline(always)]
pub(super) fn vector_map<S: Simd, V: Vector<S>>(
    simd: S,
    (n, args, out): (usize, &[Lanes], &mut [u8]),
    f: impl Fn(V, V) -> (V, u64),
) -> Option<usize> {
    let (a, b) = (Operand::new(args[0], n), Operand::new(args[args.len() - 1], n));
    for (block, out) in blocks_mut(out, n).iter_mut().enumerate() {
        let (a, b, mut failures) = (a.block(block), b.block(block), 0);
        for at in vectors::<S, V>() {
            let (result, failed) = f(V::load(simd, a, at), V::load(simd, b, at));
            result.store(out, at);
            failures |= failed << at;
        }
        if failures != 0 {
            return first_failure(n, block, failures);
        }
    }
    None
}

/// Applies `f` to two operands, and writes its mask as `bool`s.
#[inline(always)]
pub(super) fn vector_test<S: Simd, V: Vector<S>>(
    simd: S,
    (n, args, out): (usize, &[Lanes], &mut [u8]),
    f: impl Fn(V, V) -> V::Mask,
) -> Option<usize> {
    let (a, b) = (Operand::new(args[0], n), Operand::new(args[1], n));
    for (block, out) in blocks_mut(out, n).iter_mut().enumerate() {
        let (a, b, mut truths) = (a.block(block), b.block(block), 0);
        for at in vectors::<S, V>() {
            truths |= f(V::load(simd, a, at), V::load(simd, b, at)).to_bitmask() << at;
        }
        for at in vectors::<S, S::u8s>() {
            S::u8s::mask(simd, truths >> at).select(S::u8s::splat(simd, 1), S::u8s::splat(simd, 0)).store(out, at);
        }
    }
    None
}

/// Applies `f` to the first and last of `args`, one lane at a time.
#[inline(always)]
pub(super) fn scalar_map<T: Pod>(
    (n, args, out): (usize, &[Lanes], &mut [u8]),
    f: impl Fn(T, T) -> Option<T>,
) -> Option<usize> {
    let (a, b) = (Operand::new(args[0], n), Operand::new(args[args.len() - 1], n));
    for (lane, out) in lanes_mut(out, n)[..n].iter_mut().enumerate() {
        let Some(result) = f(a.lane(lane), b.lane(lane)) else { return Some(lane) };
        *out = result;
    }
    None
}

/// A bit for each byte that is not zero.
#[inline(always)]
pub(super) fn truths<S: Simd>(simd: S, block: &[u8; BLOCK]) -> u64 {
    let mut zeros = 0;
    for at in vectors::<S, S::u8s>() {
        zeros |= S::u8s::load(simd, block, at).simd_eq(0).to_bitmask() << at;
    }
    !zeros
}

fn select<S: Target, V: Vector<S>>(n: usize, args: &[Lanes], out: &mut [u8]) -> Option<usize> {
    let (condition, yes, no) = (Operand::new(args[0], n), Operand::new(args[1], n), Operand::new(args[2], n));
    vectorized!(S, simd => for (block, out) in blocks_mut(out, n).iter_mut().enumerate() {
        let (truths, yes, no) = (truths(simd, condition.block(block)), yes.block(block), no.block(block));
        for at in vectors::<S, V>() {
            V::mask(simd, truths >> at).select(V::load(simd, yes, at), V::load(simd, no, at)).store(out, at);
        }
    });
    None
}

fn first_false<S: Target>(n: usize, args: &[Lanes], _: &mut [u8]) -> Option<usize> {
    let condition = Operand::new(args[0], n);
    vectorized!(S, simd => {
        for block in 0..n.div_ceil(BLOCK) {
            let failures = !truths(simd, condition.block(block));
            if failures != 0 {
                return first_failure(n, block, failures);
            }
        }
        None
    })
}
