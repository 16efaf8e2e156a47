//! The two integers that are sorted.

use crate::simd::vector::{Vector, from_bits};
use bytemuck::Pod;
use fearless_simd::{SimdIntElement, prelude::*};

/// Signed, because AVX2 compares no other 64-bit integers.
pub(super) trait Word: SimdIntElement + Pod + Into<i64> {
    type Lanes<S: Simd>: Vector<S> + SimdInt<S, Element = Self>;
    const ZERO: Self;
    const MIN: Self;
    const MAX: Self;
    /// The bits of infinity in the float of this width.
    const INFINITY: Self;

    /// Wrapping subtraction.
    fn minus(self, other: Self) -> Self;

    #[inline(always)]
    fn widen(self) -> i64 {
        self.into()
    }

    /// The low bits of `wide`.
    #[inline(always)]
    fn wrap(wide: i64) -> Self {
        from_bits(wide as u64)
    }
}

macro_rules! words {
    ($($word:ident $lanes:ident $float:ident),*) => {$(
        impl Word for $word {
            type Lanes<S: Simd> = S::$lanes;
            const ZERO: Self = 0;
            const MIN: Self = $word::MIN;
            const MAX: Self = $word::MAX;
            const INFINITY: Self = $float::INFINITY.to_bits() as Self;

            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }
        }
    )*};
}
words!(i32 i32s f32, i64 i64s f64);

/// The words in a vector.
pub(super) const fn lanes<S: Simd, W: Word>() -> usize {
    <W::Lanes<S>>::LEN
}

/// Whether vectors are wide enough to sort with. If not, the standard library sorts the words.
pub(super) const fn is_wide<S: Simd>() -> bool {
    S::u8s::LEN > 16
}

/// The number of each lane.
#[inline(always)]
pub(super) fn lane_numbers<S: Simd, W: Word>(simd: S) -> W::Lanes<S> {
    SimdBase::from_fn(
        simd,
        #[inline(always)]
        |lane| W::wrap(lane as i64),
    )
}

/// The first `count` lanes of `low`, and the others of `high`.
#[inline(always)]
pub(super) fn splice<S: Simd, W: Word>(low: W::Lanes<S>, count: usize, high: W::Lanes<S>) -> W::Lanes<S> {
    let simd = low.token();
    lane_numbers::<S, W>(simd).simd_lt(<W::Lanes<S>>::repeat(simd, count as u64)).select(low, high)
}
