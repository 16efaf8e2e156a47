//! The operators of reductions and scans.

use super::vector::Vector;
use crate::{Reduction, ScalarType};
use fearless_simd::prelude::*;

/// An associative and commutative operator on vectors `V`. It may work on a coding of the lanes.
pub(super) trait Monoid<S: Simd, V: Vector<S>>: Copy {
    /// The coded identity.
    fn identity(self, simd: S) -> V;

    fn combine(self, a: V, b: V) -> V;

    #[inline(always)]
    fn encode(self, x: V) -> V {
        x
    }

    #[inline(always)]
    fn decode(self, x: V) -> V {
        x
    }
}

#[derive(Clone, Copy)]
pub(super) struct Sum;

impl<S: Simd, V: Vector<S>> Monoid<S, V> for Sum {
    #[inline(always)]
    fn identity(self, simd: S) -> V {
        V::repeat(simd, 0)
    }

    #[inline(always)]
    fn combine(self, a: V, b: V) -> V {
        a + b
    }
}

#[derive(Clone, Copy)]
pub(super) struct Product;

impl<S: Simd, V: Vector<S>> Monoid<S, V> for Product {
    #[inline(always)]
    fn identity(self, simd: S) -> V {
        V::splat(simd, true.into())
    }

    #[inline(always)]
    fn combine(self, a: V, b: V) -> V {
        a * b
    }
}

/// The minimum or maximum of any type, as the maximum of signed integer keys.
///
/// One instance thus serves every type of a width, and NaN propagates at no cost per step: it has the greatest keys.
#[derive(Clone, Copy)]
pub(super) struct Extreme {
    /// The bits to invert in a negative lane, since floats have a sign and a magnitude.
    magnitude: u64,
    /// The bits to invert in every lane: the sign of an unsigned type, and all of them for a minimum.
    flip: u64,
    /// The number of NaNs of one sign. Subtracting it wraps those at the bottom round to the top.
    nans: u64,
}

impl Extreme {
    pub const fn new(reduction: Reduction, ty: ScalarType) -> Self {
        let sign = 1 << (8 * ty.width() - 1);
        let reverse = if matches!(reduction, Reduction::Min) { u64::MAX } else { 0 };
        match ty {
            ScalarType::F32 => Self { magnitude: sign - 1, flip: reverse, nans: (1 << 23) - 1 },
            ScalarType::F64 => Self { magnitude: sign - 1, flip: reverse, nans: (1 << 52) - 1 },
            ScalarType::I32 | ScalarType::I64 => Self { magnitude: 0, flip: reverse, nans: 0 },
            _ => Self { magnitude: 0, flip: reverse ^ sign, nans: 0 },
        }
    }

    #[inline(always)]
    fn invert_negatives<S: Simd, V: Vector<S> + SimdInt<S>>(self, x: V) -> V {
        x ^ ((x >> (8 * V::WIDTH as u32 - 1)) & V::repeat(x.token(), self.magnitude))
    }
}

impl<S: Simd, V: Vector<S> + SimdInt<S, Signed = V>> Monoid<S, V> for Extreme {
    #[inline(always)]
    fn identity(self, simd: S) -> V {
        V::repeat(simd, 1 << (8 * V::WIDTH - 1))
    }

    #[inline(always)]
    fn combine(self, a: V, b: V) -> V {
        a.max(b)
    }

    #[inline(always)]
    fn encode(self, x: V) -> V {
        (self.invert_negatives(x) ^ V::repeat(x.token(), self.flip)) - V::repeat(x.token(), self.nans)
    }

    #[inline(always)]
    fn decode(self, key: V) -> V {
        self.invert_negatives((key + V::repeat(key.token(), self.nans)) ^ V::repeat(key.token(), self.flip))
    }
}

/// A bit for each lane of `x` that an arg-reduction may pick, given the extreme of its row.
#[inline(always)]
pub(super) fn attains<S: Simd, V: Vector<S>>(x: V, extreme: V) -> u64 {
    (x.simd_eq(extreme) | x.simd_ne(x)).to_bitmask()
}
