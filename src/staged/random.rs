//! Hashes and counter-based random numbers, which have the same bits on every back end.

use crate::recording::stage;
use crate::{Arr, Element, Exp, Float, IntoStaged, Ordered};

/// Mixes a scalar or tuple; `hash((seed, row))` is a fresh seed. It is not cryptographic.
///
/// Equal integers hash alike whatever their types, as do −0 and 0, and all NaNs.
///
#[doc = example!("assert!(eval(7u64, |seed| hash((seed, 1)).ne(hash((seed, 2))))?);")]
#[track_caller]
pub fn hash(key: impl IntoStaged<Element: Ordered>) -> Exp<u64> {
    stage(|s| s.hash(s.id(key)))
}

/// Uniform in [0, 1), and a pure function of its arguments: equal arguments in two rows give equal numbers.
///
#[doc = example!(
    "let mean = eval(7, |seed| range(10_000).map(|i| random::<f64>(seed, i)).mean())?;",
    "assert!((mean - 0.5).abs() < 0.01);"
)]
#[track_caller]
pub fn random<F: Float>(seed: impl IntoStaged<Element = u64>, i: impl IntoStaged<Element: Ordered>) -> Exp<F> {
    stage(|s| s.random(s.id(seed), s.id(i), F::TYPE))
}

/// As [`random`], but normal, with mean 0 and variance 1.
///
#[doc = example!(
    "let variance = eval(7, |seed| range(10_000).map(|i| random_normal::<f64>(seed, i).square()).mean())?;",
    "assert!((variance - 1.0).abs() < 0.05);"
)]
#[track_caller]
pub fn random_normal<F: Float>(seed: impl IntoStaged<Element = u64>, i: impl IntoStaged<Element: Ordered>) -> Exp<F> {
    stage(|s| s.random_normal(s.id(seed), s.id(i), F::TYPE))
}

impl<T: Element> Arr<T> {
    /// The elements in a random order, which depends on `seed` and `len` alone. To give each row an order of its own,
    /// give it the seed `hash((seed, row))`.
    ///
    #[doc = example!("assert_eq!(eval(&[7, 8, 9], |xs| xs.shuffle(1).sort())?.to_vec(), [7, 8, 9]);")]
    #[track_caller]
    pub fn shuffle(self, seed: impl IntoStaged<Element = u64>) -> Self {
        stage(|s| s.shuffle(s.id(self), s.id(seed)))
    }
}
