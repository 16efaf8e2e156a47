//! The methods of staged scalars, and comparison of staged tuples.

use crate::recording::stage;
use crate::{Exp, Float, Int, IntoStaged, Num, Ordered, Scalar, Staged};
use flatwork_segmented::{BinaryOp, UnaryOp};

/// Defines methods from rows of the form `name -> Result = builder_method(operation), example input => output;`.
macro_rules! unary_methods {
    ($($(#[$doc:meta])* $name:ident -> $Out:ty = $method:ident($($op:expr)?), $x:expr => $y:expr;)*) => {$(
        $(#[$doc])*
        ///
        #[doc = example!(concat!(
            "assert_eq!(eval(", stringify!($x), ", |x| x.", stringify!($name), "())?, ", stringify!($y), ");"
        ))]
        #[track_caller]
        pub fn $name(self) -> $Out {
            stage(|s| s.$method($($op,)? s.id(self)))
        }
    )*};
}

/// As `unary_methods`, for methods that take a second operand of the same type.
macro_rules! binary_methods {
    ($T:ty; $(
        $(#[$doc:meta])* $vis:vis $name:ident -> $Out:ty = $method:ident($($op:expr)?), $a:expr, $b:expr => $y:expr;
    )*) => {$(
        $(#[$doc])*
        ///
        #[doc = example!(concat!(
            "assert_eq!(eval(", stringify!($a), ", |x| x.", stringify!($name), "(", stringify!($b), "))?, ",
            stringify!($y), ");"
        ))]
        #[track_caller]
        $vis fn $name(self, rhs: impl IntoStaged<Element = $T>) -> $Out {
            stage(|s| s.$method($($op,)? s.id(self), s.id(rhs)))
        }
    )*};
}

impl<T: Scalar> Exp<T> {
    binary_methods! { T;
        /// `==`, which Rust cannot stage. NaN equals nothing.
        pub eq -> Exp<bool> = eq(), 2, 2 => true;
        /// `!=`.
        pub ne -> Exp<bool> = ne(), 2, 2 => false;
        /// `<`.
        pub lt -> Exp<bool> = lt(), 2, 2 => false;
        /// `<=`.
        pub le -> Exp<bool> = le(), 2, 2 => true;
        /// `>`.
        pub gt -> Exp<bool> = gt(), 3, 2 => true;
        /// `>=`.
        pub ge -> Exp<bool> = ge(), 1, 2 => false;
        /// The lesser; NaN if either is.
        pub min -> Self = minimum(), 3, 2 => 2;
        /// The greater; NaN if either is.
        pub max -> Self = maximum(), 3, 2 => 3;
    }

    /// The same number in another type; an error if an integer type cannot hold it.
    /// `true` is 1, and floats round towards zero.
    ///
    #[doc = example!("assert_eq!(eval(-2.7, |x| x.cast::<i32>())?, -2);")]
    #[track_caller]
    pub fn cast<U: Num>(self) -> Exp<U> {
        stage(|s| s.cast(s.id(self), U::TYPE))
    }
}

impl<T: Num> Exp<T> {
    unary_methods! {
        /// The absolute value; an error for the minimum of a signed integer type.
        abs -> Self = unary(UnaryOp::Abs), -3 => 3;
        /// As in Rust: -1, 0 or 1 for an integer; -1, 1 or NaN for a float, by the sign of a zero too.
        signum -> Self = signum(), -3 => -1;
        /// `x * x`.
        square -> Self = square(), -3 => 9;
    }

    /// The nearest value in `low..=high`; NaN stays NaN. It is an error unless `low <= high`.
    ///
    #[doc = example!("assert_eq!(eval(12, |x| x.clamp(0, 9))?, 9);")]
    #[track_caller]
    pub fn clamp(self, low: impl IntoStaged<Element = T>, high: impl IntoStaged<Element = T>) -> Self {
        stage(|s| s.clamp(s.id(self), s.id(low), s.id(high)))
    }
}

impl<T: Int> Exp<T> {
    binary_methods! { T;
        /// `+`, wrapping where that overflows.
        pub wrapping_add -> Self = binary(BinaryOp::WrappingAdd), 250u8, 10 => 4;
        /// `-`, wrapping where that overflows.
        pub wrapping_sub -> Self = binary(BinaryOp::WrappingSub), 0u8, 1 => 255;
        /// `*`, wrapping where that overflows.
        pub wrapping_mul -> Self = binary(BinaryOp::WrappingMul), 130u8, 2 => 4;
        /// `/`, rounded towards +∞.
        pub div_ceil -> Self = div_ceil(), 7, 2 => 4;
    }
}

impl<T: Float> Exp<T> {
    unary_methods! {
        /// The square root; NaN below zero.
        sqrt -> Self = unary(UnaryOp::Sqrt), 9.0 => 3.0;
        /// eˣ.
        exp -> Self = unary(UnaryOp::Exp), 0.0 => 1.0;
        /// The natural logarithm; NaN below zero.
        ln -> Self = unary(UnaryOp::Ln), 1.0 => 0.0;
        /// `ln(1 + x)`, accurate near zero.
        ln_1p -> Self = unary(UnaryOp::Ln1p), 1e-30 => 1e-30;
        /// `exp(x) - 1`, accurate near zero.
        exp_m1 -> Self = unary(UnaryOp::ExpM1), 1e-30 => 1e-30;
        /// The hyperbolic tangent.
        tanh -> Self = unary(UnaryOp::Tanh), 100.0 => 1.0;
        /// `1 / (1 + exp(-x))`, with no overflow on the way.
        sigmoid -> Self = sigmoid(), 0.0 => 0.5;
        /// `ln(1 + exp(x))`, with no overflow on the way.
        softplus -> Self = softplus(), 5000.0 => 5000.0;
        /// `max(x, 0)`.
        relu -> Self = relu(), -2.0 => 0.0;
        /// The error function.
        erf -> Self = unary(UnaryOp::Erf), 100.0 => 1.0;
        /// The sine of radians.
        sin -> Self = unary(UnaryOp::Sin), 0.0 => 0.0;
        /// The cosine of radians.
        cos -> Self = unary(UnaryOp::Cos), 0.0 => 1.0;
        /// Rounds towards −∞.
        floor -> Self = unary(UnaryOp::Floor), -2.5 => -3.0;
        /// Rounds towards +∞.
        ceil -> Self = unary(UnaryOp::Ceil), -2.5 => -2.0;
        /// Rounds to the nearest whole number, and halves away from zero.
        round -> Self = unary(UnaryOp::Round), 2.5 => 3.0;
        /// Whether it is NaN.
        is_nan -> Exp<bool> = is_nan(), f32::NAN => true;
        /// Whether it is neither infinite nor NaN.
        is_finite -> Exp<bool> = is_finite(), f32::INFINITY => false;
    }

    binary_methods! { T;
        /// Raises it to a power.
        pub powf -> Self = binary(BinaryOp::Pow), 2.0, 3.0 => 8.0;
    }
}

/// Lexicographic comparison of staged tuples: the first fields that differ decide.
pub trait Compare: Staged<Element: Ordered> {
    binary_methods! { Self::Element;
        /// `==`.
        eq -> Exp<bool> = eq(), (1, 2), (1, 2) => true;
        /// `!=`.
        ne -> Exp<bool> = ne(), (1, 2), (1, 3) => true;
        /// `<`.
        lt -> Exp<bool> = lt(), (1, 9), (2, 0) => true;
        /// `<=`.
        le -> Exp<bool> = le(), (1, 2), (1, 2) => true;
        /// `>`.
        gt -> Exp<bool> = gt(), (1, 3), (1, 2) => true;
        /// `>=`.
        ge -> Exp<bool> = ge(), (1, 9), (2, 0) => false;
        /// The lesser, where NaN counts as the least; the first of equals.
        min -> Self = minimum(), (1, 9), (2, 0) => (1, 9);
        /// The greater, where NaN counts as the greatest; the first of equals.
        max -> Self = maximum(), (1, 9), (2, 0) => (2, 0);
    }
}

impl<S: Staged<Element: Ordered>> Compare for S {}
