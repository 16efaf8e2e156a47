//! Rust's operators, on scalars and on whole arrays.
//!
//! Two arrays must have one shape. A scalar meets every number of an array, at any depth.

use crate::recording::stage;
use crate::{Arr, Bits, Exp, Int, Num, Numeric};
use flatwork_segmented::{BinaryOp, UnaryOp};
use std::ops;

macro_rules! operator {
    ([$($generics:tt)*] $Trait:ident $method:ident $op:ident: $Left:ty, $Right:ty => $Out:ty) => {
        impl<$($generics)*> ops::$Trait<$Right> for $Left {
            type Output = $Out;

            #[track_caller]
            fn $method(self, rhs: $Right) -> $Out {
                stage(|s| s.elementwise(BinaryOp::$op, s.id(self), s.id(rhs)))
            }
        }
    };
}

/// The orphan rule allows no impl for every `T` on the left, so each type has its own.
macro_rules! literal_on_the_left {
    ($Trait:ident $method:ident $op:ident [$($Literal:ty)*]) => {$(
        operator!([] $Trait $method $op: $Literal, Exp<$Literal> => Exp<$Literal>);
        operator!([T: Numeric<Scalar = $Literal>] $Trait $method $op: $Literal, Arr<T> => Arr<T>);
    )*};
}

macro_rules! assignment {
    ($Handle:ident $Trait:ident $method:ident $Assign:ident $assign:ident) => {
        impl<T, R> ops::$Assign<R> for $Handle<T>
        where
            Self: ops::$Trait<R, Output = Self>,
        {
            #[track_caller]
            fn $assign(&mut self, rhs: R) {
                *self = ops::$Trait::$method(*self, rhs);
            }
        }
    };
}

macro_rules! operators {
    ($Class:ident $literals:tt: $($op:ident = $Trait:ident $method:ident $Assign:ident $assign:ident,)*) => {$(
        operator!([T: $Class] $Trait $method $op: Exp<T>, Exp<T> => Exp<T>);
        operator!([T: $Class] $Trait $method $op: Exp<T>, T => Exp<T>);
        operator!([T: Numeric<Scalar: $Class>] $Trait $method $op: Arr<T>, Arr<T> => Arr<T>);
        operator!([S: $Class, T: Numeric<Scalar = S>] $Trait $method $op: Arr<T>, Exp<S> => Arr<T>);
        operator!([S: $Class, T: Numeric<Scalar = S>] $Trait $method $op: Arr<T>, S => Arr<T>);
        operator!([S: $Class, T: Numeric<Scalar = S>] $Trait $method $op: Exp<S>, Arr<T> => Arr<T>);
        literal_on_the_left!($Trait $method $op $literals);
        assignment!(Exp $Trait $method $Assign $assign);
        assignment!(Arr $Trait $method $Assign $assign);
    )*};
}

operators! { Num [u8 i32 u32 i64 u64 usize f32 f64]:
    Add = Add add AddAssign add_assign,
    Sub = Sub sub SubAssign sub_assign,
    Mul = Mul mul MulAssign mul_assign,
    Div = Div div DivAssign div_assign,
    Rem = Rem rem RemAssign rem_assign,
}

operators! { Bits [bool u8 i32 u32 i64 u64 usize]:
    And = BitAnd bitand BitAndAssign bitand_assign,
    Or = BitOr bitor BitOrAssign bitor_assign,
    Xor = BitXor bitxor BitXorAssign bitxor_assign,
}

operators! { Int [u8 i32 u32 i64 u64 usize]:
    Shl = Shl shl ShlAssign shl_assign,
    Shr = Shr shr ShrAssign shr_assign,
}

macro_rules! prefix {
    ($Trait:ident $method:ident for $Handle:ident<T: $Class:ident>) => {
        impl<T: $Class> ops::$Trait for $Handle<T> {
            type Output = Self;

            #[track_caller]
            fn $method(self) -> Self {
                stage(|s| s.each(s.id(self), &mut |x| s.unary(UnaryOp::$Trait, x)))
            }
        }
    };
}
prefix!(Neg neg for Exp<T: Num>);
prefix!(Neg neg for Arr<T: Numeric>);
prefix!(Not not for Exp<T: Bits>);
