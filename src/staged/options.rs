//! Optional values. A closure runs only for the payloads that are there.

use crate::recording::stage;
use crate::{Element, Exp, IntoStaged, Of, Opt};

/// `Some(x)`.
///
#[doc = example!("assert_eq!(eval(7, some)?, Some(7));")]
#[track_caller]
pub fn some<X: IntoStaged>(x: X) -> Opt<X::Element> {
    stage(|s| s.some(s.id(x)))
}

/// `None`.
///
#[doc = example!("assert_eq!(eval(7, |x| select(x.lt(0), some(x), none()))?, None);")]
#[track_caller]
pub fn none<T: Element>() -> Opt<T> {
    stage(|s| s.none(&T::ty()))
}

impl<T: Element> Opt<T> {
    /// Whether it is `Some`.
    ///
    #[doc = example!("assert!(eval(Some(7), |x| x.is_some())?);")]
    #[track_caller]
    pub fn is_some(self) -> Exp<bool> {
        stage(|s| s.is_some(s.id(self)))
    }

    /// Whether it is `None`.
    ///
    #[doc = example!("assert!(!eval(Some(7), |x| x.is_none())?);")]
    #[track_caller]
    pub fn is_none(self) -> Exp<bool> {
        stage(|s| s.is_none(s.id(self)))
    }

    /// The payload. `None` is an error at the caller's line.
    ///
    #[doc = example!("assert_eq!(eval(&[1, 3], |xs| xs.argmax().unwrap())?, 1);")]
    #[track_caller]
    pub fn unwrap(self) -> Of<T> {
        stage(|s| s.unwrap(s.id(self)))
    }

    /// The payload, or else `default`.
    ///
    #[doc = example!("assert_eq!(eval(&[1, 3], |xs| xs.get(2).unwrap_or(-1))?, -1);")]
    #[track_caller]
    pub fn unwrap_or(self, default: impl IntoStaged<Element = T>) -> Of<T> {
        stage(|s| s.unwrap_or(s.id(self), s.id(default)))
    }

    /// `Some` of `f` of the payload, or else `None`.
    ///
    #[doc = example!(
        "assert_eq!(eval(&[Some(2), None], |xs| xs.map(|x| x.map(|x| 8 / x)))?.to_vec(), [Some(4), None]);"
    )]
    #[track_caller]
    pub fn map<U: IntoStaged>(self, f: impl Fn(Of<T>) -> U) -> Opt<U::Element> {
        stage(|s| s.option_map(s.id(self), s.function(f)))
    }

    /// `f` of the payload, or else `default`.
    ///
    #[doc = example!(
        "assert_eq!(eval(&[Some(2), None], |xs| xs.map(|x| x.map_or(-1, |x| 8 / x)))?.to_vec(), [4, -1]);"
    )]
    #[track_caller]
    pub fn map_or<U: IntoStaged>(
        self,
        default: impl IntoStaged<Element = U::Element>,
        f: impl Fn(Of<T>) -> U,
    ) -> Of<U::Element> {
        stage(|s| s.option_case(s.id(self), s.function(f), || s.id(default)))
    }

    /// The option that `f` gives for the payload, or else `None`.
    ///
    #[doc = example!("assert_eq!(eval(&[1, 9], |xs| xs.get(0).and_then(|i| xs.get(i)))?, Some(9));")]
    #[track_caller]
    pub fn and_then<U: Element>(self, f: impl Fn(Of<T>) -> Opt<U>) -> Opt<U> {
        stage(|s| s.option_and_then(s.id(self), s.function(f)))
    }

    /// Itself if its payload passes `keep`, or else `None`.
    ///
    #[doc = example!("assert_eq!(eval(Some(7), |x| x.filter(|x| x.lt(5)))?, None);")]
    #[track_caller]
    pub fn filter(self, keep: impl Fn(Of<T>) -> Exp<bool>) -> Self {
        stage(|s| s.option_filter(s.id(self), s.function(keep)))
    }

    /// Stages `f` once for `Some` and once for `None`, so that `f` can be an ordinary `match`.
    ///
    #[doc = example!(
        "let describe = |x: Opt<i32>| x.case(|x| match x { Some(x) => x + 1, None => lit(0) });",
        "assert_eq!(eval(&[Some(7), None], |xs| xs.map(describe))?.to_vec(), [8, 0]);"
    )]
    #[track_caller]
    pub fn case<U: IntoStaged>(self, f: impl Fn(Option<Of<T>>) -> U) -> Of<U::Element> {
        stage(|s| s.option_case(s.id(self), s.function(|payload| f(Some(payload))), s.thunk(|| f(None))))
    }
}
