//! The classes of scalar types, which say what operations each one has.

use flatwork_segmented::{Integer, Primitive};

/// `bool` and the numbers.
pub trait Scalar: Primitive {}

/// `u8`, `i32`, `u32`, `i64`, `u64`, `usize`, `f32` and `f64`.
pub trait Num: Scalar {}

/// The integers and `bool`.
pub trait Bits: Scalar {}

/// `u8`, `i32`, `u32`, `i64`, `u64` and `usize`.
pub trait Int: Num + Bits + Integer {}

/// `f32` and `f64`.
pub trait Float: Num {}

macro_rules! class {
    ($class:ident: $($member:ty)*) => { $(impl $class for $member {})* };
}
class!(Scalar: bool u8 i32 u32 i64 u64 usize f32 f64);
class!(Num: u8 i32 u32 i64 u64 usize f32 f64);
class!(Bits: bool u8 i32 u32 i64 u64 usize);
class!(Int: u8 i32 u32 i64 u64 usize);
class!(Float: f32 f64);
