//! Numbers from text, and the little arithmetic that readers do on them. Nothing here wraps, truncates or overflows.

use super::text::{malformed, quoted};
use crate::Result;
use flatwork_segmented::{Primitive, ScalarType, ScalarValue};

/// The number at the start of `text` and its length, if it is finite, fits `T`, and is written in the usual way.
#[inline(always)]
pub fn plain_prefix<T: Primitive>(text: &[u8]) -> Option<(T, usize)> {
    if T::TYPE.is_float() {
        return float_prefix(text).filter(|&(value, _)| as_float(value).is_finite());
    }
    match text {
        [b'-', rest @ ..] => digits(rest).and_then(|(n, length)| Some((from_int(-i128::from(n))?, length + 1))),
        _ => digits(text).and_then(|(n, length)| Some((from_int(n.into())?, length))),
    }
}

/// The number that is all of `field`, however it is written. `role` names it in an error.
#[inline(never)]
pub fn parse<T: Primitive>(field: &[u8], role: &str) -> Result<T> {
    let refuse = |cause: &str| Err(malformed(format!("the {role} {} {cause}", quoted(field))));
    let Some(float) = whole_field::<f64>(field) else {
        return match field {
            [] => Err(malformed(format!("the {role} is missing"))),
            _ if field.contains(&b',') => refuse("is not a number: write a decimal point, and no commas"),
            _ => refuse("is not a number"),
        };
    };
    let value = match T::TYPE.is_float() {
        true => whole_field(field).filter(|&value| as_float(value).is_finite() || !starts_numeric(field)),
        false => integer(field).and_then(from_int),
    };
    match value {
        Some(value) => Ok(value),
        None if float.fract().abs() > 0.0 && T::TYPE.is_int() => refuse("is not an integer"),
        None if float < 0.0 && from_int::<T>(-1).is_none() => refuse("is negative"),
        None => refuse(&format!("does not fit {}", T::TYPE)),
    }
}

/// Whether `field` is a number in digits; `nan` and `inf` may as well be names.
pub fn is_numeric(field: &[u8]) -> bool {
    starts_numeric(field) && whole_field::<f64>(field).is_some()
}

/// Whether `field` starts as a number does, whatever follows.
pub fn starts_numeric(field: &[u8]) -> bool {
    field.iter().find(|byte| !b"+-.".contains(byte)).is_some_and(u8::is_ascii_digit)
}

/// The exact value of a whole number in any notation, such as `+7`, `7.0` or `1.5e3`.
pub fn integer(field: &[u8]) -> Option<i128> {
    let text = str::from_utf8(field).ok()?;
    let (mantissa, exponent) = text.split_once(['e', 'E', 'd', 'D']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let unsigned = whole.strip_prefix(['+', '-']).unwrap_or(whole);
    let written = || unsigned.bytes().chain(fraction.bytes());
    if written().next().is_none() || !written().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let zeros = written().rev().take_while(|&byte| byte == b'0').count();
    let scale = i64::from(exponent.parse::<i32>().ok()?) + zeros as i64 - fraction.len() as i64;
    let mut significant = written().take(unsigned.len() + fraction.len() - zeros);
    let magnitude =
        match significant.try_fold(0i128, |n, digit| n.checked_mul(10)?.checked_add((digit - b'0').into()))? {
            0 => 0,
            n => n.checked_mul(10i128.checked_pow(scale.try_into().ok()?)?)?,
        };
    Some(if whole.starts_with('-') { -magnitude } else { magnitude })
}

/// `n`, if `T` holds it.
#[inline(always)]
pub fn from_int<T: Primitive>(n: i128) -> Option<T> {
    match const { T::TYPE.int_range() } {
        Some((min, max)) => (min <= n && n <= max).then(|| ScalarValue::from_bits(T::TYPE, n as u64).get()),
        None => Some(from_float(n as f64)),
    }
}

/// `a + b`, unless it overflows.
pub fn add<T: Primitive>(a: T, b: T) -> Option<T> {
    if T::TYPE.is_int() {
        return from_int(ScalarValue::from(a).as_int() + ScalarValue::from(b).as_int());
    }
    let (a, b) = (as_float(a), as_float(b));
    Some(from_float(a + b)).filter(|&sum| as_float(sum).is_finite() || !a.is_finite() || !b.is_finite())
}

/// `-value`, which a skew-symmetric matrix holds across its diagonal.
#[inline]
pub fn negate<T: Primitive>(value: T) -> Result<T> {
    match T::TYPE.is_float() {
        true => Ok(from_float(-as_float(value))),
        false => from_int(-ScalarValue::from(value).as_int())
            .ok_or_else(|| malformed(format!("the negative of {value:?} does not fit {}", T::TYPE))),
    }
}

#[inline]
pub fn is_whole<T: Primitive>(value: T) -> bool {
    !T::TYPE.is_float() || as_float(value).fract() == 0.0
}

#[inline(always)]
fn as_float<T: Primitive>(value: T) -> f64 {
    let value = ScalarValue::from(value);
    if T::TYPE == ScalarType::F32 { value.get::<f32>().into() } else { value.get() }
}

#[inline(always)]
fn from_float<T: Primitive>(x: f64) -> T {
    if T::TYPE == ScalarType::F32 { ScalarValue::from(x as f32).get() } else { ScalarValue::from(x).get() }
}

/// Rounds straight to `T`: by way of `f64`, an `f32` would be rounded twice.
#[inline(always)]
fn float_prefix<T: Primitive>(text: &[u8]) -> Option<(T, usize)> {
    let (value, length) = match T::TYPE {
        ScalarType::F32 => fast_float2::parse_partial::<f32, _>(text).map(|(x, n)| (ScalarValue::from(x), n)).ok()?,
        _ => fast_float2::parse_partial::<f64, _>(text).map(|(x, n)| (ScalarValue::from(x), n)).ok()?,
    };
    Some((value.get(), length))
}

/// The float that is all of `field`, where Fortran's `1D3` is `1e3`.
fn whole_field<T: Primitive>(field: &[u8]) -> Option<T> {
    let respelt: Vec<u8> = field.iter().map(|&byte| if matches!(byte, b'd' | b'D') { b'e' } else { byte }).collect();
    float_prefix(&respelt).filter(|&(_, length)| length == field.len()).map(|(value, _)| value)
}

/// The value and length of the digits that start `text`, if there are 1 to 19 of them.
#[inline(always)]
fn digits(text: &[u8]) -> Option<(u64, usize)> {
    let (mut value, mut length) = (0, 0);
    if let Some(&word) = text.first_chunk() {
        // Eight bytes at once, because a loop mispredicts at the end of every number.
        const ONES: u64 = 0x0101_0101_0101_0101;
        let word = u64::from_le_bytes(word) ^ (u64::from(b'0') * ONES);
        let above_nine = (word | word.wrapping_add(0x76 * ONES)) & (0x80 * ONES);
        length = above_nine.trailing_zeros() as usize / 8;
        let padded = word.checked_shl(64 - 8 * length as u32)?;
        let pairs = (padded.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
        let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
        value = fours.wrapping_mul(10_000 << 32 | 1) >> 32;
        if length < 8 {
            return Some((value, length));
        }
    }
    while let Some(digit @ b'0'..=b'9') = text.get(length) {
        value = value.wrapping_mul(10).wrapping_add((digit - b'0').into());
        length += 1;
    }
    (1..20).contains(&length).then_some((value, length))
}
