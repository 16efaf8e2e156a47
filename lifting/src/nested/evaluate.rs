//! What the scalar operations mean, in plain Rust. `None` is a failure.
//!
//! Integers are computed exactly in `i128` and then checked against their type. `f32` is computed in `f64` and rounded
//! once, which for `+ - * / sqrt` gives the same bits as computing in `f32`.

use flatwork_segmented::{BinaryOp, ScalarType, ScalarValue, UnaryOp};
use std::cmp::Ordering;

/// The integer `n` in the type `ty`, if it fits.
#[inline]
pub fn fit(ty: ScalarType, n: i128) -> Option<ScalarValue> {
    let (min, max) = ty.int_range()?;
    (min..=max).contains(&n).then(|| ScalarValue::from_int(ty, n))
}

/// [`Op::Unary`](super::Op::Unary), on a type that `op` takes.
#[inline]
pub fn unary(op: UnaryOp, x: ScalarValue) -> Option<ScalarValue> {
    let ty = x.ty();
    if ty.is_float() {
        return Some(ScalarValue::from_float(ty, float_unary(op, x.as_float())));
    }
    match op {
        UnaryOp::Neg => fit(ty, -x.as_int()),
        UnaryOp::Abs => fit(ty, x.as_int().abs()),
        UnaryOp::Not => Some(ScalarValue::from_bits(ty, !x.bits())),
        _ => unreachable!("{op:?} does not take {ty}"),
    }
}

/// [`Op::Binary`](super::Op::Binary), on two scalars of a type that `op` takes.
#[inline]
pub fn binary(op: BinaryOp, a: ScalarValue, b: ScalarValue) -> Option<ScalarValue> {
    use Ordering::{Equal, Greater, Less};
    let ty = a.ty();
    Some(match op {
        BinaryOp::Eq => (compare(a, b) == Some(Equal)).into(),
        BinaryOp::Ne => (compare(a, b) != Some(Equal)).into(),
        BinaryOp::Lt => (compare(a, b) == Some(Less)).into(),
        BinaryOp::Le => matches!(compare(a, b), Some(Less | Equal)).into(),
        BinaryOp::Min if beats(b, a, Less) => b,
        BinaryOp::Max if beats(b, a, Greater) => b,
        BinaryOp::Min | BinaryOp::Max => a,
        _ if ty.is_float() => ScalarValue::from_float(ty, float_binary(op, a.as_float(), b.as_float())),
        _ => int_binary(op, ty, a.as_int(), b.as_int())?,
    })
}

/// [`Op::Cast`](super::Op::Cast); also [`Op::Narrow`](super::Op::Narrow), which promises not to fail.
#[inline]
pub fn cast(x: ScalarValue, to: ScalarType) -> Option<ScalarValue> {
    match to {
        // Through `f64`, a 64-bit integer would be rounded twice.
        ScalarType::F32 if !x.ty().is_float() => Some((x.as_int() as f32).into()),
        ScalarType::F32 | ScalarType::F64 => Some(ScalarValue::from_float(to, x.as_float())),
        _ if is_nan(x) => None,
        _ => fit(to, x.as_int()),
    }
}

/// [`Op::Bits`](super::Op::Bits).
#[inline]
pub fn bits(x: ScalarValue) -> ScalarValue {
    ScalarValue::from_bits(if x.ty() == ScalarType::F32 { ScalarType::U32 } else { ScalarType::U64 }, x.bits())
}

/// The order of [`Op::Sort`](super::Op::Sort).
#[inline]
pub fn sort_order(a: ScalarValue, b: ScalarValue) -> Ordering {
    compare(a, b).unwrap_or_else(|| is_nan(a).cmp(&is_nan(b)))
}

/// [`Op::Bounds`](super::Op::Bounds).
#[inline]
pub fn bounds(index: ScalarValue, len: ScalarValue) -> Option<ScalarValue> {
    (0..len.as_int()).contains(&index.as_int()).then(|| ScalarValue::from_int(ScalarType::U64, index.as_int()))
}

/// [`Op::Print`](super::Op::Print).
pub fn print(label: &str, scalars: impl Iterator<Item = ScalarValue>) {
    eprintln!("{label}: {}", scalars.map(|x| x.to_string()).collect::<Vec<_>>().join(", "));
}

/// Whether `later` replaces `best` in a search for the first extreme on the given `side`. The first NaN beats all.
#[inline]
pub fn beats(later: ScalarValue, best: ScalarValue, side: Ordering) -> bool {
    compare(later, best).map_or_else(|| !is_nan(best), |order| order == side)
}

#[inline]
fn compare(a: ScalarValue, b: ScalarValue) -> Option<Ordering> {
    if a.ty().is_float() { a.as_float().partial_cmp(&b.as_float()) } else { Some(a.as_int().cmp(&b.as_int())) }
}

#[inline]
fn is_nan(x: ScalarValue) -> bool {
    x.ty().is_float() && x.as_float().is_nan()
}

#[inline]
fn float_unary(op: UnaryOp, x: f64) -> f64 {
    match op {
        UnaryOp::Neg => -x,
        UnaryOp::Abs => x.abs(),
        UnaryOp::Sqrt => x.sqrt(),
        UnaryOp::Exp => x.exp(),
        UnaryOp::ExpM1 => x.exp_m1(),
        UnaryOp::Ln => x.ln(),
        UnaryOp::Ln1p => x.ln_1p(),
        UnaryOp::Tanh => x.tanh(),
        UnaryOp::Erf => libm::erf(x),
        UnaryOp::Sin => x.sin(),
        UnaryOp::Cos => x.cos(),
        UnaryOp::Floor => x.floor(),
        UnaryOp::Ceil => x.ceil(),
        UnaryOp::Round => x.round(),
        UnaryOp::Not => unreachable!("{op:?} does not take floats"),
    }
}

#[inline]
fn float_binary(op: BinaryOp, a: f64, b: f64) -> f64 {
    match op {
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Mul => a * b,
        BinaryOp::Div => a / b,
        BinaryOp::Rem => a % b,
        BinaryOp::Pow => a.powf(b),
        _ => unreachable!("{op:?} is not float arithmetic"),
    }
}

#[inline]
fn int_binary(op: BinaryOp, ty: ScalarType, a: i128, b: i128) -> Option<ScalarValue> {
    let wrap = |n| Some(ScalarValue::from_int(ty, n));
    let quotient = || fit(ty, a.checked_div(b)?);
    let amount = || (0..8 * ty.width() as i128).contains(&b).then_some(b);
    match op {
        BinaryOp::Add => fit(ty, a + b),
        BinaryOp::Sub => fit(ty, a - b),
        BinaryOp::Mul => fit(ty, a.checked_mul(b)?),
        BinaryOp::Div => quotient(),
        BinaryOp::Rem => quotient().and_then(|_| wrap(a % b)),
        BinaryOp::WrappingAdd => wrap(a + b),
        BinaryOp::WrappingSub => wrap(a - b),
        BinaryOp::WrappingMul => wrap(a.wrapping_mul(b)),
        BinaryOp::And => wrap(a & b),
        BinaryOp::Or => wrap(a | b),
        BinaryOp::Xor => wrap(a ^ b),
        BinaryOp::Shl => wrap(a << amount()?),
        BinaryOp::Shr => wrap(a >> amount()?),
        _ => unreachable!("{op:?} is not integer arithmetic"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    macro_rules! agrees_with_rust {
        ($($ty:ty),*) => {$(
            let edges = [<$ty>::MIN, <$ty>::MIN + 1, !0, 0, 1, 2, 7, 8, 31, 32, 63, 64, <$ty>::MAX - 1, <$ty>::MAX];
            for (a, b) in edges.into_iter().flat_map(|a| edges.map(|b| (a, b))) {
                let amount = u32::try_from(i128::from(b)).ok();
                for (op, expected) in [
                    (BinaryOp::Add, a.checked_add(b)),
                    (BinaryOp::Sub, a.checked_sub(b)),
                    (BinaryOp::Mul, a.checked_mul(b)),
                    (BinaryOp::Div, a.checked_div(b)),
                    (BinaryOp::Rem, a.checked_rem(b)),
                    (BinaryOp::WrappingMul, Some(a.wrapping_mul(b))),
                    (BinaryOp::WrappingSub, Some(a.wrapping_sub(b))),
                    (BinaryOp::Min, Some(a.min(b))),
                    (BinaryOp::Xor, Some(a ^ b)),
                    (BinaryOp::Shl, amount.and_then(|amount| a.checked_shl(amount))),
                    (BinaryOp::Shr, amount.and_then(|amount| a.checked_shr(amount))),
                ] {
                    assert_eq!(binary(op, a.into(), b.into()), expected.map(Into::into), "{op:?} {a} {b}");
                }
                assert_eq!(unary(UnaryOp::Neg, a.into()), a.checked_neg().map(Into::into));
            }
        )*};
    }

    #[test]
    fn integer_arithmetic_is_rusts() {
        agrees_with_rust!(u8, i32, u32, i64, u64);
    }

    #[test]
    fn casts_truncate_and_refuse_what_does_not_fit() {
        assert_eq!(cast((-0.9f32).into(), ScalarType::U8), Some(0u8.into()));
        assert_eq!(cast(255.9f64.into(), ScalarType::U8), Some(255u8.into()));
        for x in [256.0, -1.0, f64::NAN, f64::INFINITY] {
            assert_eq!(cast(x.into(), ScalarType::U8), None);
        }
        assert_eq!(cast((u64::MAX as f32).into(), ScalarType::U64), None);
        let just_past_a_tie = (1u64 << 60) + (1 << 36) + 1;
        assert_eq!(cast(just_past_a_tie.into(), ScalarType::F32), Some((just_past_a_tie as f32).into()));
    }

    #[test]
    fn min_and_max_return_nan() {
        let (nan, one) = (f32::NAN.into(), 1f32.into());
        for op in [BinaryOp::Min, BinaryOp::Max] {
            assert_eq!([binary(op, nan, one), binary(op, one, nan)], [Some(nan); 2]);
        }
    }
}
