//! The AVX2 and AVX-512 instructions that `fearless_simd` lacks, or reaches by a slower way.
//!
//! A vector carries the token of its instruction set, so a native width of 64 bytes proves that the processor has
//! AVX-512, and one of 32 that it has AVX2. Every `unsafe` call of an intrinsic here rests on a match of that width.

use super::vector::Vector;
use fearless_simd::prelude::*;
use std::arch::x86_64::*;
use std::mem::transmute_copy;

/// A vector as the type that an intrinsic takes.
#[inline(always)]
fn register<S: Simd, R: Copy>(x: impl Vector<S>) -> R {
    assert_eq!(size_of_val(&x), size_of::<R>());
    // SAFETY: the sizes are equal, and this module asks only for SIMD registers, which may hold any bits.
    unsafe { transmute_copy(&x) }
}

/// The result of an intrinsic as a vector.
#[inline(always)]
fn vector<S: Simd, V: Vector<S>, R: Copy>(_: S, x: R) -> V {
    assert_eq!(size_of::<V>(), size_of::<R>());
    // SAFETY: the sizes are equal, a vector may hold any bits, and the caller has the token that it carries.
    unsafe { transmute_copy(&x) }
}

/// The words of `x` at `indices`.
#[inline(always)]
pub(super) fn permute<S: Simd>(x: S::u32s, indices: S::u32s) -> S::u32s {
    // SAFETY: the width proves the instruction set.
    unsafe {
        match const { S::u8s::LEN } {
            64 => vector(x.token(), _mm512_permutexvar_epi32(register(indices), register(x))),
            32 => vector(x.token(), _mm256_permutevar8x32_epi32(register(x), register(indices))),
            _ => unreachable!(),
        }
    }
}

/// [`Vector::blend`] for AVX2, whose blend reads only sign bits: one shift makes the mask.
#[inline(always)]
pub(super) fn blend<S: Simd, V: Vector<S>>(bits: u32, at: usize, yes: V, no: V) -> V {
    assert_eq!(S::u8s::LEN, 32);
    let simd = yes.token();
    let signs = S::u32s::splat(simd, bits) << S::u32s::from_fn(simd, |word| (31 - at - word * 4 / V::WIDTH) as u32);
    // SAFETY: the width proves the instruction set.
    vector(simd, unsafe { _mm256_blendv_ps(register(no), register(yes), register(signs)) })
}

/// [`Vector::after`] for AVX-512.
#[inline(always)]
pub(super) fn after<S: Simd, V: Vector<S>, const BY: usize>(x: V, before: V) -> V {
    /// Given the intrinsic, LLVM picks for floats a permute that overwrites an operand, and must copy that first.
    #[inline]
    #[target_feature(enable = "avx512f")]
    fn align<const BY: usize, const WORDS: usize>(x: __m512i, before: __m512i) -> __m512i {
        let result;
        // SAFETY: the instruction reads and writes only these registers.
        unsafe {
            std::arch::asm!(
                "valignd {}, {}, {}, {}",
                lateout(zmm_reg) result, in(zmm_reg) x, in(zmm_reg) before, const 16 - BY * WORDS,
                options(pure, nomem, nostack, preserves_flags),
            );
        }
        result
    }
    // SAFETY: the width proves the instruction set.
    unsafe {
        match const { (S::u8s::LEN, V::WIDTH) } {
            (64, 4) => vector(x.token(), align::<BY, 1>(register(x), register(before))),
            (64, 8) => vector(x.token(), align::<BY, 2>(register(x), register(before))),
            _ => unreachable!(),
        }
    }
}
