//! Reductions and scans, and what is built from them.

use crate::recording::stage;
use crate::{Arr, Element, Exp, Float, IntoStaged, Num, Of, Opt, Ordered};

impl<T: Element> Arr<T> {
    /// Whether some element passes `test`. Every element is tested.
    ///
    #[doc = example!("assert!(eval(&[1, -2], |xs| xs.any(|x| x.lt(0)))?);")]
    #[track_caller]
    pub fn any(self, test: impl Fn(Of<T>) -> Exp<bool>) -> Exp<bool> {
        stage(|s| s.any(s.id(self), s.function(test)))
    }

    /// Whether no element fails `test`. Every element is tested.
    ///
    #[doc = example!("assert!(!eval(&[1, -2], |xs| xs.all(|x| x.lt(0)))?);")]
    #[track_caller]
    pub fn all(self, test: impl Fn(Of<T>) -> Exp<bool>) -> Exp<bool> {
        stage(|s| s.all(s.id(self), s.function(test)))
    }

    /// How many elements pass `test`.
    ///
    #[doc = example!("assert_eq!(eval(&[1, -2, -3], |xs| xs.count(|x| x.lt(0)))?, 2);")]
    #[track_caller]
    pub fn count(self, test: impl Fn(Of<T>) -> Exp<bool>) -> Exp<usize> {
        stage(|s| s.count(s.id(self), s.function(test)))
    }

    /// The first element that passes `test`. Every element is tested.
    ///
    #[doc = example!("assert_eq!(eval(&[1, -2, -3], |xs| xs.find(|x| x.lt(0)))?, Some(-2));")]
    #[track_caller]
    pub fn find(self, test: impl Fn(Of<T>) -> Exp<bool>) -> Opt<T> {
        stage(|s| s.find(s.id(self), s.function(test)))
    }

    /// The element at the [`argmin`](Self::argmin) of the keys: the first of equals.
    ///
    #[doc = example!("assert_eq!(eval(&[3, -1, 1], |xs| xs.min_by_key(|x| x.abs()))?, Some(-1));")]
    #[track_caller]
    pub fn min_by_key<K: IntoStaged<Element: Ordered>>(self, key: impl Fn(Of<T>) -> K) -> Opt<T> {
        stage(|s| s.min_by_key(s.id(self), s.function(key)))
    }

    /// The element at the [`argmax`](Self::argmax) of the keys: the first of equals.
    ///
    #[doc = example!("assert_eq!(eval(&[1, -3, 3], |xs| xs.max_by_key(|x| x.abs()))?, Some(-3));")]
    #[track_caller]
    pub fn max_by_key<K: IntoStaged<Element: Ordered>>(self, key: impl Fn(Of<T>) -> K) -> Opt<T> {
        stage(|s| s.max_by_key(s.id(self), s.function(key)))
    }

    /// Combines the elements in order. `op` must be associative with a two-sided `identity`, and need not commute.
    ///
    #[doc = example!(
        "let last_nonzero = eval(&[4, 0, 5, 0], |xs| xs.reduce(0, |a, b| select(b.eq(0), a, b)))?;",
        "assert_eq!(last_nonzero, 5);"
    )]
    #[track_caller]
    pub fn reduce<U: IntoStaged<Element = T>>(
        self,
        identity: impl IntoStaged<Element = T>,
        op: impl Fn(Of<T>, Of<T>) -> U,
    ) -> Of<T> {
        stage(|s| s.reduce(s.id(self), s.id(identity), s.operator(op)))
    }

    /// For each element, the [`reduce`](Self::reduce) of those before it.
    ///
    #[doc = example!("assert_eq!(eval(&[2, 3, 4], |xs| xs.scan(1, |a, b| a * b))?.to_vec(), [1, 2, 6]);")]
    #[track_caller]
    pub fn scan<U: IntoStaged<Element = T>>(
        self,
        identity: impl IntoStaged<Element = T>,
        op: impl Fn(Of<T>, Of<T>) -> U,
    ) -> Self {
        stage(|s| s.scan(s.id(self), s.id(identity), s.operator(op)))
    }

    /// For each element, the [`reduce`](Self::reduce) of those up to and including it.
    ///
    #[doc = example!("assert_eq!(eval(&[2, 3, 4], |xs| xs.scan_inclusive(|a, b| a * b))?.to_vec(), [2, 6, 24]);")]
    #[track_caller]
    pub fn scan_inclusive<U: IntoStaged<Element = T>>(self, op: impl Fn(Of<T>, Of<T>) -> U) -> Self {
        stage(|s| s.scan_inclusive(s.id(self), s.operator(op)))
    }
}

impl<T: Ordered> Arr<T> {
    /// The least element, where NaN counts as the least; +∞ or the type's maximum if there is none.
    ///
    #[doc = example!("assert_eq!(eval(&[(2, 0), (1, 9), (1, 5)], |xs| xs.min())?, (1, 5));")]
    #[track_caller]
    pub fn min(self) -> Of<T> {
        stage(|s| s.min(s.id(self)))
    }

    /// The greatest element, where NaN counts as the greatest; −∞ or the type's minimum if there is none.
    ///
    #[doc = example!("assert_eq!(eval(&[-3, -1], |xs| xs.max())?, -1);")]
    #[track_caller]
    pub fn max(self) -> Of<T> {
        stage(|s| s.max(s.id(self)))
    }

    /// As [`min`](Self::min). `default` stands in for an empty array and takes no part otherwise.
    ///
    #[doc = example!("assert_eq!(eval(&[vec![5], vec![]], |rows| rows.map(|row| row.min_or(0)))?.to_vec(), [5, 0]);")]
    #[track_caller]
    pub fn min_or(self, default: impl IntoStaged<Element = T>) -> Of<T> {
        stage(|s| s.min_or(s.id(self), s.id(default)))
    }

    /// As [`max`](Self::max). `default` stands in for an empty array and takes no part otherwise.
    ///
    #[doc = example!("assert_eq!(eval(&[vec![-5], vec![]], |rows| rows.map(|row| row.max_or(0)))?.to_vec(), [-5, 0]);")]
    #[track_caller]
    pub fn max_or(self, default: impl IntoStaged<Element = T>) -> Of<T> {
        stage(|s| s.max_or(s.id(self), s.id(default)))
    }

    /// The position of the first NaN, or else of the first least element; `None` if there is no element.
    ///
    #[doc = example!("assert_eq!(eval(&[3, 1, 1], |xs| xs.argmin())?, Some(1));")]
    #[track_caller]
    pub fn argmin(self) -> Opt<usize> {
        stage(|s| s.argmin(s.id(self)))
    }

    /// The position of the first NaN, or else of the first greatest element; `None` if there is no element.
    ///
    #[doc = example!("assert_eq!(eval(&[1, 3, 3], |xs| xs.argmax())?, Some(1));")]
    #[track_caller]
    pub fn argmax(self) -> Opt<usize> {
        stage(|s| s.argmax(s.id(self)))
    }
}

impl<T: Num> Arr<T> {
    /// The sum. Of integers it is an error only if the true result does not fit; floats may be regrouped.
    ///
    #[doc = example!("assert_eq!(eval(&[i32::MAX, 1, -2], |xs| xs.sum())?, i32::MAX - 1);")]
    #[track_caller]
    pub fn sum(self) -> Exp<T> {
        stage(|s| s.sum(s.id(self)))
    }

    /// The product. Of integers it is an error only if the true result does not fit; floats may be regrouped.
    ///
    #[doc = example!("assert_eq!(eval(&[2, 3, 4], |xs| xs.product())?, 24);")]
    #[track_caller]
    pub fn product(self) -> Exp<T> {
        stage(|s| s.product(s.id(self)))
    }

    /// The sum of the products of corresponding elements; an error if the lengths differ.
    ///
    #[doc = example!("assert_eq!(eval((&[1, 2], &[10, 20]), |(xs, ys)| xs.dot(ys))?, 50);")]
    #[track_caller]
    pub fn dot(self, other: Self) -> Exp<T> {
        stage(|s| s.dot(s.id(self), s.id(other)))
    }

    /// For each element, the sum of those before it. Of integers it is an error only if one of those does not fit.
    ///
    #[doc = example!("assert_eq!(eval(&[2, 3, 4], |xs| xs.prefix_sum())?.to_vec(), [0, 2, 5]);")]
    #[track_caller]
    pub fn prefix_sum(self) -> Self {
        stage(|s| s.prefix_sum(s.id(self)))
    }
}

impl<T: Float> Arr<T> {
    /// The mean; NaN if there is no element.
    ///
    #[doc = example!("assert_eq!(eval(&[1.0, 2.0], |xs| xs.mean())?, 1.5);")]
    #[track_caller]
    pub fn mean(self) -> Exp<T> {
        stage(|s| s.mean(s.id(self)))
    }

    /// The mean; `default` if there is no element.
    ///
    #[doc = example!("assert_eq!(eval(&[1.0, 2.0], |xs| xs.take(0).mean_or(9.0))?, 9.0);")]
    #[track_caller]
    pub fn mean_or(self, default: impl IntoStaged<Element = T>) -> Exp<T> {
        stage(|s| s.mean_or(s.id(self), s.id(default)))
    }

    /// The Euclidean length, right even where the squares would overflow or underflow.
    ///
    #[doc = example!("assert_eq!(eval(&[3.0, 4.0], |xs| xs.norm())?, 5.0);")]
    #[track_caller]
    pub fn norm(self) -> Exp<T> {
        stage(|s| s.norm(s.id(self)))
    }

    /// `ln(sum(exp(x)))`, with no overflow on the way; −∞ if there is no element.
    ///
    #[doc = example!("assert_eq!(eval(&[5000.0, -5000.0], |xs| xs.logsumexp())?, 5000.0);")]
    #[track_caller]
    pub fn logsumexp(self) -> Exp<T> {
        stage(|s| s.logsumexp(s.id(self)))
    }

    /// `exp(x) / sum(exp(x))`, with no overflow on the way; zeros if every element is −∞.
    ///
    #[doc = example!("assert_eq!(eval(&[-20000.0, -20000.0], |xs| xs.softmax())?.to_vec(), [0.5, 0.5]);")]
    #[track_caller]
    pub fn softmax(self) -> Self {
        stage(|s| s.softmax(s.id(self)))
    }

    /// The logarithm of [`softmax`](Self::softmax), with no underflow on the way.
    ///
    #[doc = example!("assert_eq!(eval(&[5000.0, 0.0], |xs| xs.log_softmax())?.to_vec(), [0.0, -5000.0]);")]
    #[track_caller]
    pub fn log_softmax(self) -> Self {
        stage(|s| s.log_softmax(s.id(self)))
    }
}
