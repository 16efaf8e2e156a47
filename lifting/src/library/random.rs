//! Hashes and counter-based random numbers.
//!
//! They have the same bits on every back end. Back ends may differ in `ln` and `sin`, and in whether they fuse a
//! product with a sum, so neither function is used here, and no rounded product is ever added to anything.

use crate::nested::{Builder, NodeId, Op};
use flatwork_segmented::BinaryOp::*;
use flatwork_segmented::{ScalarType, UnaryOp};
use std::f64::consts::{FRAC_PI_2, LOG2_E};

/// The increment of SplitMix64, and the shifts and multipliers of its finaliser.
const GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;
const ROUNDS: [(u64, u64); 2] = [(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb)];
const LAST_SHIFT: u64 = 31;

/// Words that set the two draws behind a normal number apart from those that a user's keys give.
const RADIUS_AND_ANGLE: [u64; 2] = [u64::from_be_bytes(*b"  radius"), u64::from_be_bytes(*b"   angle")];

/// Enough levels of a continued fraction for `f64`, in `tan` up to π/4 and in `atanh` up to 1/3.
const LEVELS: u32 = 10;

impl Builder {
    /// Mixes a scalar or a tuple of them into a `u64`. Keys that sort as equal give equal hashes.
    pub fn hash(&self, key: NodeId) -> NodeId {
        self.leaves(key).into_iter().fold(self.literal(0u64), |state, x| self.absorb(state, self.word(x)))
    }

    /// A float of type `ty`, uniform in [0, 1), that is a pure function of the `u64` `seed` and of `key`.
    pub fn random(&self, seed: NodeId, key: NodeId, ty: ScalarType) -> NodeId {
        self.fraction(self.draw(seed, key), ty)
    }

    /// As [`Builder::random`], but normal, with mean 0 and variance 1.
    pub fn random_normal(&self, seed: NodeId, key: NodeId, ty: ScalarType) -> NodeId {
        // Box and Muller's `sqrt(-2 ln u) sin φ`, where `sin φ = 2 / (t + 1 / t)` for `t = tan(φ / 2)`.
        let [u, v] = RADIUS_AND_ANGLE.map(|word| {
            let bits = self.absorb(self.draw(seed, key), self.literal(word));
            // An odd last digit keeps it from 0 and from 1/2.
            self.fraction(self.binary(Or, bits, self.literal(1u64 << (64 - f64::MANTISSA_DIGITS))), ScalarType::F64)
        });
        let half_angle = self.binary(Mul, self.binary(Sub, v, self.literal(0.5)), self.literal(FRAC_PI_2));
        let t = self.continued_fraction(half_angle, |_| 1);
        let twice_radius = self.binary(Mul, self.literal(4.0), self.unary(UnaryOp::Sqrt, self.minus_half_ln(u)));
        let normal = self.binary(Div, twice_radius, self.binary(Add, t, self.binary(Div, self.literal(1.0), t)));
        self.float(self.cast(normal, ty))
    }

    /// The elements in a random order that is a pure function of the `u64` `seed` and of their number.
    pub fn shuffle(&self, xs: NodeId, seed: NodeId) -> NodeId {
        self.permute(xs, self.argsort(self.generate(self.len(xs), |i| self.draw(seed, i))))
    }

    fn draw(&self, seed: NodeId, key: NodeId) -> NodeId {
        let seed = if self.scalar_type(seed) == ScalarType::U64 { seed } else { self.reject(seed, "u64") };
        self.hash(self.tuple(&[seed, key]))
    }

    /// Output number `word` of SplitMix64, from `state`.
    fn absorb(&self, state: NodeId, word: NodeId) -> NodeId {
        let fold_down = |x, shift: u64| self.binary(Xor, x, self.binary(Shr, x, self.literal(shift)));
        let step = self.binary(WrappingMul, self.successor(word), self.literal(GAMMA));
        let mixed = ROUNDS.into_iter().fold(self.binary(WrappingAdd, state, step), |x, (shift, multiplier)| {
            self.binary(WrappingMul, fold_down(x, shift), self.literal(multiplier))
        });
        fold_down(mixed, LAST_SHIFT)
    }

    /// A scalar as a `u64`, with one value for both zeros and one for every NaN.
    fn word(&self, x: NodeId) -> NodeId {
        match self.scalar_type(x) {
            ScalarType::Bool => self.cast(x, ScalarType::U64),
            ty if ty.is_float() => {
                let bits = self.narrow(self.apply(Op::Bits, &[x]), ScalarType::U64);
                let bits = self.select(self.eq(x, self.number(ty, 0.0)), self.literal(0u64), bits);
                self.select(self.is_nan(x), self.literal(u64::MAX), bits)
            }
            _ => self.twos_complement(x),
        }
    }

    /// As many leading bits as the float type `ty` holds, behind the binary point. It is exact.
    fn fraction(&self, bits: NodeId, ty: ScalarType) -> NodeId {
        let (digits, integer) = match ty {
            ScalarType::F32 => (f32::MANTISSA_DIGITS, ScalarType::I32),
            _ => (f64::MANTISSA_DIGITS, ScalarType::I64),
        };
        let leading = self.narrow(self.binary(Shr, bits, self.literal(u64::from(64 - digits))), integer);
        self.binary(Mul, self.float(self.cast(leading, ty)), self.number(ty, 1.0 / (1u64 << digits) as f64))
    }

    /// `-ln(u) / 2`, for a normal `f64` below 1.
    fn minus_half_ln(&self, u: NodeId) -> NodeId {
        // With `u = m / 2^e` and `m` in [1/2, 1), it is `e ln(2) / 2 + atanh((1 - m) / (1 + m))`.
        let (bits, one) = (self.apply(Op::Bits, &[u]), self.literal(1.0));
        let e = self.binary(WrappingSub, self.literal(1022u64), self.binary(Shr, bits, self.literal(52u64)));
        let digits = self.binary(Or, self.binary(Shl, bits, self.literal(11u64)), self.literal(1u64 << 63));
        let m = self.fraction(digits, ScalarType::F64);
        let ratio = self.binary(Div, self.binary(Sub, one, m), self.binary(Add, one, m));
        let halvings = self.binary(Div, self.cast(e, ScalarType::F64), self.literal(2.0 * LOG2_E));
        self.binary(Add, halvings, self.continued_fraction(ratio, |k| k * k))
    }

    /// `x / (1 - a(1) x² / (3 - a(2) x² / (5 - ...)))`: `tan x` for `a(k) = 1`, and `atanh x` for `a(k) = k²`.
    fn continued_fraction(&self, x: NodeId, a: fn(u32) -> u32) -> NodeId {
        let number = |n: u32| self.literal(f64::from(n));
        let denominator = (1..=LEVELS).rfold(number(2 * LEVELS + 1), |below, k| {
            let numerator = self.binary(Mul, number(a(k)), self.square(x));
            self.binary(Sub, number(2 * k - 1), self.binary(Div, numerator, below))
        });
        self.binary(Div, x, denominator)
    }

    /// `x`, which must be a float.
    fn float(&self, x: NodeId) -> NodeId {
        if self.scalar_type(x).is_float() { x } else { self.reject(x, "a float") }
    }
}
