//! Scalars, with and without their static type.

use std::fmt;

/// The type of a scalar. `usize` is `U64`, and a `bool` is one byte that holds 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each variant is the Rust type of its name")]
pub enum ScalarType {
    Bool,
    U8,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

impl ScalarType {
    /// Every scalar type.
    pub const ALL: [Self; 8] = [Self::Bool, Self::U8, Self::I32, Self::U32, Self::I64, Self::U64, Self::F32, Self::F64];

    /// The size in bytes, which is also the alignment.
    #[inline]
    pub const fn width(self) -> usize {
        match self {
            Self::Bool | Self::U8 => 1,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    /// Whether it is `f32` or `f64`.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Whether it is an integer; `bool` is not.
    #[inline]
    pub const fn is_int(self) -> bool {
        !matches!(self, Self::Bool | Self::F32 | Self::F64)
    }

    /// The least and greatest value of an integer type or `bool`.
    #[inline]
    pub const fn int_range(self) -> Option<(i128, i128)> {
        Some(match self {
            Self::Bool => (0, 1),
            Self::U8 => (0, u8::MAX as i128),
            Self::I32 => (i32::MIN as i128, i32::MAX as i128),
            Self::U32 => (0, u32::MAX as i128),
            Self::I64 => (i64::MIN as i128, i64::MAX as i128),
            Self::U64 => (0, u64::MAX as i128),
            Self::F32 | Self::F64 => return None,
        })
    }

    /// Whether a cast to `target` can meet a value that it cannot hold.
    pub fn cast_can_fail(self, target: Self) -> bool {
        match (self.int_range(), target.int_range()) {
            (_, None) => false,
            (None, Some(_)) => true,
            (Some((low, high)), Some((min, max))) => low < min || high > max,
        }
    }
}

impl fmt::Display for ScalarType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(["bool", "u8", "i32", "u32", "i64", "u64", "f32", "f64"][*self as usize])
    }
}

/// One scalar of any type. Equality is of the bits, so a NaN equals itself.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ScalarValue {
    ty: ScalarType,
    bits: u64,
}

impl ScalarValue {
    /// The scalar whose bytes are the low bytes of `bits`.
    #[inline]
    pub fn from_bits(ty: ScalarType, bits: u64) -> Self {
        let kept = if ty == ScalarType::Bool { 1 } else { u64::MAX >> (64 - 8 * ty.width()) };
        Self { ty, bits: bits & kept }
    }

    /// `n` in the type `ty`: wrapped to an integer, or rounded to a float.
    #[inline]
    pub fn from_int(ty: ScalarType, n: i128) -> Self {
        if ty.is_float() { Self::from_float(ty, n as f64) } else { Self::from_bits(ty, n as u64) }
    }

    /// `x` in the type `ty`: rounded to a float, or truncated and clamped to an integer.
    #[inline]
    pub fn from_float(ty: ScalarType, x: f64) -> Self {
        match ty.int_range() {
            Some((min, max)) => Self::from_int(ty, (x as i128).clamp(min, max)),
            None if ty == ScalarType::F32 => (x as f32).into(),
            None => x.into(),
        }
    }

    /// Its type.
    #[inline]
    pub fn ty(self) -> ScalarType {
        self.ty
    }

    /// Its bytes, extended with zeros.
    #[inline]
    pub fn bits(self) -> u64 {
        self.bits
    }

    /// The exact value of an integer or `bool`; a float is truncated.
    #[inline]
    pub fn as_int(self) -> i128 {
        match self.ty {
            ScalarType::I32 => (self.bits as i32).into(),
            ScalarType::I64 => (self.bits as i64).into(),
            ScalarType::F32 | ScalarType::F64 => self.as_float() as i128,
            _ => self.bits.into(),
        }
    }

    /// The exact value of a float; an integer is rounded.
    #[inline]
    pub fn as_float(self) -> f64 {
        match self.ty {
            ScalarType::F32 => f32::from_bits(self.bits as u32).into(),
            ScalarType::F64 => f64::from_bits(self.bits),
            _ => self.as_int() as f64,
        }
    }

    /// The scalar with its static type.
    ///
    /// # Panics
    /// If it has another type.
    #[inline]
    pub fn get<T: Primitive>(self) -> T {
        assert_eq!(self.ty, T::TYPE);
        bytemuck::checked::pod_read_unaligned(&self.bits.to_le_bytes()[..size_of::<T>()])
    }
}

impl<T: Primitive> From<T> for ScalarValue {
    #[inline]
    fn from(x: T) -> Self {
        let mut bytes = [0; 8];
        bytes[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&x));
        Self { ty: T::TYPE, bits: u64::from_le_bytes(bytes) }
    }
}

impl fmt::Display for ScalarValue {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.ty {
            ScalarType::Bool => write!(f, "{}", self.get::<bool>()),
            ScalarType::F32 => write!(f, "{:?}", self.get::<f32>()),
            ScalarType::F64 => write!(f, "{:?}", self.get::<f64>()),
            _ => write!(f, "{}", self.as_int()),
        }
    }
}

impl fmt::Debug for ScalarValue {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{self}_{}", self.ty)
    }
}

mod sealed {
    pub trait Sealed: bytemuck::NoUninit + bytemuck::CheckedBitPattern {}
}

/// A Rust type that a flat buffer can hold.
pub trait Primitive: sealed::Sealed + Default + PartialOrd + fmt::Debug + Send + Sync {
    /// The same type at run time.
    const TYPE: ScalarType;
}

macro_rules! primitives {
    ($($rust:ty => $ty:ident),*) => {$(
        impl sealed::Sealed for $rust {}
        impl Primitive for $rust {
            const TYPE: ScalarType = ScalarType::$ty;
        }
    )*};
}
primitives!(bool => Bool, u8 => U8, i32 => I32, u32 => U32, i64 => I64, u64 => U64, usize => U64, f32 => F32, f64 => F64);
