//! The unary and binary operations.

use super::elementary::{self, Float};
use super::isa::Target;
use super::map::{Operand, blocks_mut, scalar_map, vector_map, vector_test};
use super::prefetch::{prefetch_past, take_deferred};
use super::vector::{GROUP, Vector};
use super::{Isa, Lanes, MapFn};
use crate::{BinaryOp, ScalarType, UnaryOp};
use bytemuck::Pod;
use fearless_simd::prelude::*;

impl Isa {
    /// `op` on one operand of type `ty`.
    ///
    /// `Exp` and `Ln` are within 2 units in the last place of the true result, and `ExpM1`, `Ln1p` and `Tanh` within 4.
    pub fn unary(self, op: UnaryOp, ty: ScalarType) -> MapFn {
        assert!(op.takes(ty), "{op:?} does not take {ty}");
        with_target!(self, S => unary::<S>(op, ty))
    }

    /// `op` on two operands of type `ty`.
    pub fn binary(self, op: BinaryOp, ty: ScalarType) -> MapFn {
        assert!(op.takes(ty), "{op:?} does not take {ty}");
        with_target!(self, S => binary::<S>(op, ty))
    }
}

/// The [`MapFn`] of an expression on vectors of type `$V`, with the mask of the lanes where it fails.
macro_rules! vector {
    ($V:ty, |$a:ident| $($rest:tt)*) => { vector!($V, |$a, _unused| $($rest)*) };
    ($V:ty, |$a:ident, $b:ident| $result:expr $(, fails: $fails:expr)?) => {
        |n, args, out| vectorized!(S, simd => vector_map(
            simd,
            (n, args, out),
            #[inline(always)]
            |$a: $V, $b: $V| ($result, 0 $(| $fails.to_bitmask())?),
        ))
    };
}

/// The [`MapFn`] of a comparison of vectors of type `$V`.
macro_rules! comparison {
    ($V:ty, $test:ident) => {
        |n, args, out| vectorized!(S, simd => vector_test(simd, (n, args, out), #[inline(always)] |a: $V, b| a.$test(b)))
    };
}

fn unary<S: Target>(op: UnaryOp, ty: ScalarType) -> MapFn {
    match (op, ty) {
        (_, ScalarType::F32) => float_unary::<S, S::f32s>(op),
        (_, ScalarType::F64) => float_unary::<S, S::f64s>(op),
        (_, ScalarType::Bool) => vector!(S::u8s, |a| a ^ 1),
        (UnaryOp::Neg | UnaryOp::Abs, ScalarType::I32) => signed_unary::<S, S::i32s>(op),
        (UnaryOp::Neg | UnaryOp::Abs, ScalarType::I64) => signed_unary::<S, S::i64s>(op),
        (_, ScalarType::U8) => unsigned_unary::<S, S::u8s>(op),
        (_, ScalarType::I32 | ScalarType::U32) => unsigned_unary::<S, S::u32s>(op),
        (_, ScalarType::I64 | ScalarType::U64) => unsigned_unary::<S, S::u64s>(op),
    }
}

fn signed_unary<S: Target, V: Vector<S> + SimdInt<S>>(op: UnaryOp) -> MapFn {
    match op {
        UnaryOp::Neg => vector!(V, |a| zero(a) - a, fails: a.simd_eq(sign_bit(a))),
        _ => vector!(V, |a| negate_where(is_negative(a), a), fails: a.simd_eq(sign_bit(a))),
    }
}

fn unsigned_unary<S: Target, V: Vector<S> + SimdInt<S>>(op: UnaryOp) -> MapFn {
    match op {
        UnaryOp::Neg => vector!(V, |a| a, fails: a.simd_ne(zero(a))),
        UnaryOp::Abs => vector!(V, |a| a),
        _ => vector!(V, |a| !a),
    }
}

fn float_unary<S: Target, V: Vector<S> + SimdFloat<S, Element: Float>>(op: UnaryOp) -> MapFn {
    match op {
        UnaryOp::Neg => vector!(V, |a| -a),
        UnaryOp::Abs => vector!(V, |a| a.abs()),
        UnaryOp::Sqrt => vector!(V, |a| a.sqrt()),
        UnaryOp::Floor => vector!(V, |a| a.floor()),
        UnaryOp::Ceil => vector!(V, |a| a.ceil()),
        UnaryOp::Round => vector!(V, |a| a.round()),
        UnaryOp::Exp => exp::<S, V>,
        UnaryOp::ExpM1 => vector!(V, |a| elementary::exp_m1(a)),
        UnaryOp::Ln => vector!(V, |a| elementary::ln(a)),
        UnaryOp::Ln1p => vector!(V, |a| elementary::ln_1p(a)),
        UnaryOp::Tanh => vector!(V, |a| elementary::tanh(a)),
        _ => scalar_unary::<V::Element>(op),
    }
}

fn exp<S: Target, V: Vector<S> + SimdFloat<S, Element: Float>>(
    n: usize,
    args: &[Lanes],
    out: &mut [u8],
) -> Option<usize> {
    let (x, deferred) = (Operand::new(args[0], n), take_deferred(args[0].bytes));
    vectorized!(S, simd => for (block, out) in blocks_mut(out, n).iter_mut().enumerate() {
        for (x, out) in x.block(block).chunks_exact(GROUP * V::LEN).zip(out.chunks_exact_mut(GROUP * V::LEN)) {
            for distance in deferred { prefetch_past(x, distance); }
            let mut group = [V::repeat(simd, 0); GROUP];
            for (vector, lanes) in group.iter_mut().enumerate() {
                *lanes = V::load(simd, x, vector * V::LEN);
            }
            for (vector, results) in elementary::exp(group).into_iter().enumerate() {
                results.store(out, vector * V::LEN);
            }
        }
    });
    None
}

fn scalar_unary<T: Float>(op: UnaryOp) -> MapFn {
    match op {
        UnaryOp::Erf => |n, args, out| scalar_map((n, args, out), |a, _| Some(T::ERF(a))),
        UnaryOp::Sin => |n, args, out| scalar_map((n, args, out), |a, _| Some(T::SIN(a))),
        UnaryOp::Cos => |n, args, out| scalar_map((n, args, out), |a, _| Some(T::COS(a))),
        _ => unreachable!("{op:?} is vectorised"),
    }
}

fn binary<S: Target>(op: BinaryOp, ty: ScalarType) -> MapFn {
    match ty {
        ScalarType::Bool | ScalarType::U8 => int_binary::<S, S::u8s, S::u8s>(op),
        ScalarType::I32 => int_binary::<S, S::i32s, S::u32s>(op),
        ScalarType::U32 => int_binary::<S, S::u32s, S::u32s>(op),
        ScalarType::I64 => int_binary::<S, S::i64s, S::u64s>(op),
        ScalarType::U64 => int_binary::<S, S::u64s, S::u64s>(op),
        ScalarType::F32 => float_binary::<S, S::f32s>(op),
        ScalarType::F64 => float_binary::<S, S::f64s>(op),
    }
}

fn float_binary<S: Target, V: Vector<S> + SimdFloat<S, Element: Float>>(op: BinaryOp) -> MapFn {
    match op {
        BinaryOp::Add => vector!(V, |a, b| a + b),
        BinaryOp::Sub => vector!(V, |a, b| a - b),
        BinaryOp::Mul => vector!(V, |a, b| a * b),
        BinaryOp::Div => vector!(V, |a, b| a / b),
        BinaryOp::Min => vector!(V, |a, b| (a.is_nan() | a.simd_le(b)).select(a, b)),
        BinaryOp::Max => vector!(V, |a, b| (a.is_nan() | a.simd_ge(b)).select(a, b)),
        BinaryOp::Eq => comparison!(V, simd_eq),
        BinaryOp::Ne => comparison!(V, simd_ne),
        BinaryOp::Lt => comparison!(V, simd_lt),
        BinaryOp::Le => comparison!(V, simd_le),
        _ => scalar_float_binary::<V::Element>(op),
    }
}

fn scalar_float_binary<T: Float>(op: BinaryOp) -> MapFn {
    match op {
        BinaryOp::Rem => |n, args, out| scalar_map((n, args, out), |a: T, b| Some(a % b)),
        BinaryOp::Pow => |n, args, out| scalar_map((n, args, out), |a, b| Some(T::POW(a, b))),
        _ => unreachable!("{op:?} is vectorised"),
    }
}

/// `U` is `V` without its sign.
fn int_binary<S: Target, V, U>(op: BinaryOp) -> MapFn
where
    V: Vector<S> + SimdInt<S, Element: Int>,
    U: Vector<S> + SimdInt<S, Mask = V::Mask>,
{
    match op {
        // Adding a negative number must lower the result, and adding any other must not.
        BinaryOp::Add => vector!(V, |a, b| a + b, fails: ((a + b).simd_lt(a) ^ is_negative(b))),
        BinaryOp::Sub => vector!(V, |a, b| a - b, fails: ((a - b).simd_gt(a) ^ is_negative(b))),
        BinaryOp::Mul => |n, args, out| {
            let of_small_factors: MapFn = vector!(V, |a, b| a * b, fails: (is_large(a) | is_large(b)));
            of_small_factors(n, args, out).and_then(|_| scalar_int_binary::<V::Element>(BinaryOp::Mul)(n, args, out))
        },
        BinaryOp::Div if const { V::WIDTH == 4 } => vector!(V, |a, b| quotient(a, b), fails: cannot_divide(a, b)),
        BinaryOp::Rem if const { V::WIDTH == 4 } => {
            vector!(V, |a, b| a - quotient(a, b) * b, fails: cannot_divide(a, b))
        }
        BinaryOp::Div | BinaryOp::Rem => scalar_int_binary::<V::Element>(op),
        BinaryOp::Min => vector!(V, |a, b| a.min(b)),
        BinaryOp::Max => vector!(V, |a, b| a.max(b)),
        BinaryOp::Shr => vector!(V, |a, b| a >> (b & last_bit(b)), fails: (b & last_bit(b)).simd_ne(b)),
        BinaryOp::Lt => comparison!(V, simd_lt),
        BinaryOp::Le => comparison!(V, simd_le),
        _ => signless_binary::<S, U>(op),
    }
}

fn signless_binary<S: Target, V: Vector<S> + SimdInt<S>>(op: BinaryOp) -> MapFn {
    match op {
        BinaryOp::WrappingAdd => vector!(V, |a, b| a + b),
        BinaryOp::WrappingSub => vector!(V, |a, b| a - b),
        BinaryOp::WrappingMul => vector!(V, |a, b| a * b),
        BinaryOp::And => vector!(V, |a, b| a & b),
        BinaryOp::Or => vector!(V, |a, b| a | b),
        BinaryOp::Xor => vector!(V, |a, b| a ^ b),
        BinaryOp::Shl => vector!(V, |a, b| a << (b & last_bit(b)), fails: (b & last_bit(b)).simd_ne(b)),
        BinaryOp::Eq => comparison!(V, simd_eq),
        BinaryOp::Ne => comparison!(V, simd_ne),
        _ => unreachable!("{op:?} depends on the sign"),
    }
}

fn scalar_int_binary<T: Int>(op: BinaryOp) -> MapFn {
    match op {
        BinaryOp::Mul => |n, args, out| scalar_map((n, args, out), T::MUL),
        BinaryOp::Div => |n, args, out| scalar_map((n, args, out), T::DIV),
        BinaryOp::Rem => |n, args, out| scalar_map((n, args, out), T::REM),
        _ => unreachable!("{op:?} is vectorised"),
    }
}

#[inline(always)]
fn zero<S: Simd, V: Vector<S>>(like: V) -> V {
    V::repeat(like.token(), 0)
}

#[inline(always)]
fn sign_bit<S: Simd, V: Vector<S>>(like: V) -> V {
    V::repeat(like.token(), 1 << (8 * V::WIDTH - 1))
}

/// The greatest amount by which a lane may be shifted.
#[inline(always)]
fn last_bit<S: Simd, V: Vector<S>>(like: V) -> V {
    V::repeat(like.token(), 8 * V::WIDTH as u64 - 1)
}

/// Whether a lane needs more than half its bits. The product of two that do not cannot overflow.
#[inline(always)]
fn is_large<S: Simd, V: Vector<S> + SimdInt<S>>(x: V) -> V::Mask {
    let half = 4 * V::WIDTH as u32;
    ((x << half) >> half).simd_ne(x)
}

#[inline(always)]
fn is_negative<S: Simd, V: Vector<S>>(x: V) -> V::Mask {
    x.simd_lt(zero(x))
}

#[inline(always)]
fn negate_where<S: Simd, V: Vector<S>>(mask: V::Mask, x: V) -> V {
    mask.select(zero(x) - x, x)
}

#[inline(always)]
fn cannot_divide<S: Simd, V: Vector<S>>(a: V, b: V) -> V::Mask {
    b.simd_eq(zero(b)) | (is_negative(b) & b.simd_eq(V::repeat(b.token(), u64::MAX)) & a.simd_eq(sign_bit(a)))
}

/// Divides 32-bit integers as `f64`s, which have the precision never to round a quotient up to the next integer.
#[inline(always)]
fn quotient<S: Simd, V: Vector<S>>(a: V, b: V) -> V {
    let (a_low, a_high) = negate_where(is_negative(a), a).bitcast::<S::u32s>().widen();
    let (b_low, b_high) = negate_where(is_negative(b), b).bitcast::<S::u32s>().widen();
    let magnitude = small_quotient::<S>(a_low, b_low).narrow(small_quotient::<S>(a_high, b_high));
    negate_where(is_negative(a) ^ is_negative(b), magnitude.bitcast())
}

/// Only the low 32 bits of the result count. A small integer added to 2^52 is the low bits of the sum.
#[inline(always)]
fn small_quotient<S: Simd>(a: S::u64s, b: S::u64s) -> S::u64s {
    let shift = (1u64 << 52) as f64;
    let (a, b) = (S::f64s::from_bits(a | shift.to_bits()) - shift, S::f64s::from_bits(b | shift.to_bits()) - shift);
    ((a / b).floor() + shift).to_bits()
}

/// The checked operations that have no vector form.
trait Int: Pod {
    const MUL: fn(Self, Self) -> Option<Self>;
    const DIV: fn(Self, Self) -> Option<Self>;
    const REM: fn(Self, Self) -> Option<Self>;
}

macro_rules! ints {
    ($($int:ty),*) => {$(
        impl Int for $int {
            const MUL: fn(Self, Self) -> Option<Self> = Self::checked_mul;
            const DIV: fn(Self, Self) -> Option<Self> = Self::checked_div;
            const REM: fn(Self, Self) -> Option<Self> = Self::checked_rem;
        }
    )*};
}
ints!(u8, i32, u32, i64, u64);
