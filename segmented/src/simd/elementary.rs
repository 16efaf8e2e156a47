//! Exponentials and logarithms of vectors, over the whole range of `f32` and `f64`.

use super::vector::{GROUP, Vector, from_bits};
use bytemuck::Pod;
use fearless_simd::prelude::*;
use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

/// What differs between `f32` and `f64`.
pub(super) trait Float: Pod + SimdFloatElement<Bits: Pod> {
    /// The bits of the fraction.
    const FRACTION: u32;
    /// The bias of the exponent.
    const BIAS: u32;
    /// `exp` is zero below the first and infinite above the second.
    const EXP_RANGE: (f64, f64);
    /// ln 2 as a sum, whose first term is short enough that its product with any exponent is exact.
    const LN_2: (f64, f64);
    /// The terms of the series that reach the last place.
    const EXP_TERMS: usize;
    const LN_TERMS: usize;

    const ERF: fn(Self) -> Self;
    const SIN: fn(Self) -> Self;
    const COS: fn(Self) -> Self;
    const POW: fn(Self, Self) -> Self;

    fn of(x: f64) -> Self;
}

impl Float for f32 {
    const FRACTION: u32 = 23;
    const BIAS: u32 = 127;
    const EXP_RANGE: (f64, f64) = (-105.0, 89.0);
    const LN_2: (f64, f64) = (355.0 / 512.0, std::f64::consts::LN_2 - 355.0 / 512.0);
    const EXP_TERMS: usize = 7;
    const LN_TERMS: usize = 4;

    const ERF: fn(Self) -> Self = libm::erff;
    const SIN: fn(Self) -> Self = Self::sin;
    const COS: fn(Self) -> Self = Self::cos;
    const POW: fn(Self, Self) -> Self = Self::powf;

    #[inline(always)]
    fn of(x: f64) -> Self {
        x as f32
    }
}

impl Float for f64 {
    const FRACTION: u32 = 52;
    const BIAS: u32 = 1023;
    const EXP_RANGE: (f64, f64) = (-746.0, 710.0);
    const LN_2: (f64, f64) = (2_977_044_471.0 / 4_294_967_296.0, 1.908_214_929_270_587_7e-10);
    const EXP_TERMS: usize = 13;
    const LN_TERMS: usize = 10;

    const ERF: fn(Self) -> Self = libm::erf;
    const SIN: fn(Self) -> Self = Self::sin;
    const COS: fn(Self) -> Self = Self::cos;
    const POW: fn(Self, Self) -> Self = Self::powf;

    #[inline(always)]
    fn of(x: f64) -> Self {
        x
    }
}

/// A vector of floats.
pub(super) trait Floats<S: Simd>: Vector<S> + SimdFloat<S, Element: Float> {
    /// Adding this rounds a small number to an integer, and leaves that in the low bits.
    const ROUNDER: f64 = (3u64 << (Self::Element::FRACTION - 1)) as f64;

    #[inline(always)]
    fn constant(self, x: f64) -> Self {
        Self::splat(self.token(), Float::of(x))
    }

    /// Keeps NaN, which `clamp` need not.
    #[inline(always)]
    fn limit(self, (low, high): (f64, f64)) -> Self {
        let (low, high) = (self.constant(low), self.constant(high));
        let raised = self.simd_lt(low).select(low, self);
        raised.simd_gt(high).select(high, raised)
    }

    /// The polynomial with these coefficients, the constant first.
    #[inline(always)]
    fn polynomial(self, coefficients: &[f64]) -> Self {
        let last = coefficients.len() - 1;
        let mut sum = self.constant(coefficients[last]);
        for power in (0..last).rev() {
            sum = sum.mul_add(self, self.constant(coefficients[power]));
        }
        sum
    }

    /// 2 to the nearest integer, which must be a normal exponent.
    #[inline(always)]
    fn power_of_two(self) -> Self {
        let biased = self + self.constant(Self::ROUNDER + f64::from(Self::Element::BIAS));
        Self::from_bits(biased.to_bits() << Self::Element::FRACTION)
    }
}

impl<S: Simd, V: Vector<S> + SimdFloat<S, Element: Float>> Floats<S> for V {}

/// 1 / k!
const EXP_SERIES: [f64; 14] = {
    let (mut series, mut factorial, mut k) = ([1.0; 14], 1.0, 1);
    while k < series.len() {
        factorial *= k as f64;
        series[k] = 1.0 / factorial;
        k += 1;
    }
    series
};

/// 2 / (2k + 3), from ln((1 + s) / (1 - s)) = 2s + 2s³/3 + 2s⁵/5 + ...
const LN_SERIES: [f64; 10] = {
    let (mut series, mut k) = ([0.0; 10], 0);
    while k < series.len() {
        series[k] = 2.0 / (2 * k + 3) as f64;
        k += 1;
    }
    series
};

/// The integer `n` and the small `r` for which x = n ln 2 + r.
#[inline(always)]
fn split_by_ln_2<S: Simd, V: Floats<S>>(x: V) -> (V, V) {
    let (n, (high, low)) = (nearest_power(x) - x.constant(V::ROUNDER), V::Element::LN_2);
    (n, n.mul_add(x.constant(-low), n.mul_add(x.constant(-high), x)))
}

/// The `n` of [`split_by_ln_2`], in the low bits.
#[inline(always)]
fn nearest_power<S: Simd, V: Floats<S>>(x: V) -> V {
    x.mul_add(x.constant(LOG2_E), x.constant(V::ROUNDER))
}

/// The vectors take each step together, because the steps of one are a long chain.
#[inline(always)]
pub(super) fn exp<S: Simd, V: Floats<S>>(mut x: [V; GROUP]) -> [V; GROUP] {
    let mut normal = V::Mask::splat(x[0].token(), true);
    for x in x {
        normal &= x.abs().simd_lt(x.constant(f64::from(V::Element::BIAS - 2) / LOG2_E));
    }
    if !normal.all_true() {
        for x in &mut x {
            *x = exp_of_any(*x);
        }
        return x;
    }
    let (mut r, mut sums) = (x, [x[0].constant(EXP_SERIES[V::Element::EXP_TERMS]); GROUP]);
    for r in &mut r {
        *r = split_by_ln_2(*r).1;
    }
    for power in (0..V::Element::EXP_TERMS).rev() {
        for vector in 0..GROUP {
            sums[vector] = sums[vector].mul_add(r[vector], r[vector].constant(EXP_SERIES[power]));
        }
    }
    for vector in 0..GROUP {
        x[vector] = V::from_bits(sums[vector].to_bits() + (nearest_power(x[vector]).to_bits() << V::Element::FRACTION));
    }
    x
}

/// Gives the same bits as [`exp`] where the result is normal, and scales in two steps where it is not.
#[inline(always)]
fn exp_of_any<S: Simd, V: Floats<S>>(x: V) -> V {
    let (n, r) = split_by_ln_2(x.limit(V::Element::EXP_RANGE));
    let half = n.mul_add(x.constant(0.5), x.constant(V::ROUNDER)) - x.constant(V::ROUNDER);
    r.polynomial(&EXP_SERIES[..=V::Element::EXP_TERMS]) * half.power_of_two() * (n - half).power_of_two()
}

#[inline(always)]
pub(super) fn exp_m1<S: Simd, V: Floats<S>>(x: V) -> V {
    // Below -40 the result rounds to -1.
    let (n, r) = split_by_ln_2(x.limit((-40.0, V::Element::EXP_RANGE.1)));
    let of_r = (r * r).mul_add(r.polynomial(&EXP_SERIES[2..=V::Element::EXP_TERMS]), r);
    // 2ⁿ of_r + (2ⁿ - 1), in halves because 2ⁿ may overflow where the result does not.
    let half = (n - x.constant(1.0)).power_of_two();
    let result = half.mul_add(of_r, half - x.constant(0.5)) * x.constant(2.0);
    x.abs().simd_lt(x.constant(1e-20)).select(x, result)
}

#[inline(always)]
pub(super) fn tanh<S: Simd, V: Floats<S>>(x: V) -> V {
    let t = exp_m1(x.abs() * x.constant(-2.0));
    (t / (t + x.constant(2.0))).copysign(x)
}

#[inline(always)]
pub(super) fn ln<S: Simd, V: Floats<S>>(x: V) -> V {
    let (fraction, bias, zero, one) = (V::Element::FRACTION, V::Element::BIAS, x.constant(0.0), x.constant(1.0));
    let subnormal = x.simd_lt(V::repeat(x.token(), 1 << fraction));
    let normal = subnormal.select(x * x.constant((1u64 << fraction) as f64), x);

    // normal = 2ⁿ (1 + f), with 1 + f between √½ and √2.
    let least = x.constant(FRAC_1_SQRT_2).to_bits();
    let shifted = normal.to_bits() + (one.to_bits() - least);
    let f = V::from_bits((shifted & V::Bits::splat(x.token(), from_bits((1 << fraction) - 1))) + least) - one;
    let n = V::from_bits((shifted >> fraction) | x.constant(V::ROUNDER).to_bits());
    let n = n - x.constant(V::ROUNDER + f64::from(bias)) - subnormal.select(x.constant(fraction.into()), zero);

    // 1 + f = (1 + s) / (1 - s), and 2s = f - sf, which keeps the leading term exact.
    let s = f / (f + x.constant(2.0));
    let rest = s * ((s * s).mul_add((s * s).polynomial(&LN_SERIES[..V::Element::LN_TERMS]), -f));
    let (high, low) = V::Element::LN_2;
    let result = n.mul_add(x.constant(high), f + n.mul_add(x.constant(low), rest));

    let result = x.simd_lt(x.constant(f64::INFINITY)).select(result, x);
    let result = x.simd_lt(zero).select(x.constant(f64::NAN), result);
    x.simd_eq(zero).select(x.constant(f64::NEG_INFINITY), result)
}

#[inline(always)]
pub(super) fn ln_1p<S: Simd, V: Floats<S>>(x: V) -> V {
    let (sum, zero) = (x + x.constant(1.0), x.constant(0.0));
    // The first-order term for what the sum rounded away. It is NaN where the logarithm is infinite.
    let lost = (x - (sum - x.constant(1.0))) / sum;
    x.simd_eq(zero).select(x, ln(sum) + lost.is_nan().select(zero, lost))
}
