//! Branches, assertions and loops.

use crate::recording::stage;
use crate::{Element, Exp, Index, IntoStaged, Numeric, Of, Opt, Staged};

/// `if c { yes() } else { no() }`. The side that is not taken raises no error.
///
#[doc = example!("assert_eq!(eval(&[2, 0], |xs| xs.map(|x| cond(x.eq(0), || -1, || 8 / x)))?.to_vec(), [4, -1]);")]
#[track_caller]
pub fn cond<A: IntoStaged, B: IntoStaged<Element = A::Element>>(
    c: Exp<bool>,
    yes: impl Fn() -> A,
    no: impl Fn() -> B,
) -> Of<A::Element> {
    stage(|s| s.cond(s.id(c), s.thunk(yes), s.thunk(no)))
}

/// One of two values. Both are computed, so an error on either side counts; [`cond`] is the guard.
///
#[doc = example!("assert_eq!(eval(&[2, -3], |xs| xs.map(|x| select(x.lt(0), 0, x)))?.to_vec(), [2, 0]);")]
#[track_caller]
pub fn select<T: Element>(c: Exp<bool>, yes: impl IntoStaged<Element = T>, no: impl IntoStaged<Element = T>) -> Of<T> {
    stage(|s| s.select(s.id(c), s.id(yes), s.id(no)))
}

/// `value`, or an error with `message` where `c` is false. The check may be skipped if the result is never used.
///
#[doc = example!(
    "let error = eval(-1, |x| ensure(x.ge(0), \"the age is negative\", x)).unwrap_err();",
    "assert_eq!(error.message(), \"the age is negative\");"
)]
#[track_caller]
pub fn ensure<X: Staged>(c: Exp<bool>, message: &'static str, value: X) -> X {
    stage(|s| s.ensure(s.id(c), message, s.id(value)))
}

/// Applies `step` to the state for as long as it passes `test`. Arrays in it may change length from round to round.
///
#[doc = example!("assert_eq!(eval(100, |n| while_loop(1, |power| power.lt(n), |power| 2 * power))?, 128);")]
#[track_caller]
pub fn while_loop<S: Element, U: IntoStaged<Element = S>>(
    init: impl IntoStaged<Element = S>,
    test: impl Fn(Of<S>) -> Exp<bool>,
    step: impl Fn(Of<S>) -> U,
) -> Of<S> {
    stage(|s| s.while_loop(s.id(init), s.function(test), s.function(step)))
}

/// Repeats `step` until no number moves by more than `tolerance`, and gives the last state.
///
/// A NaN, or still moving in round `max_rounds`, is a [`NotConverged`](crate::ErrorKind::NotConverged) error. A step
/// that changes the length of an array is a [`Shape`](crate::ErrorKind::Shape) error.
///
#[doc = example!(
    "let root = eval(9.0, |a| until_converged(a, 1e-12, 100, |x| (x + a / x) / 2.0))?;",
    "assert_eq!(root, 3.0);"
)]
#[track_caller]
pub fn until_converged<S: Numeric, U: IntoStaged<Element = S>>(
    init: impl IntoStaged<Element = S>,
    tolerance: impl IntoStaged<Element = S::Scalar>,
    max_rounds: impl Index,
    step: impl Fn(Of<S>) -> U,
) -> Of<S> {
    stage(|s| s.until_converged(s.id(init), s.id(tolerance), s.id(max_rounds), s.function(step)))
}

impl Exp<bool> {
    /// `&&`. Unlike `&`, it guards its right side from errors.
    ///
    #[doc = example!("assert!(!eval(0u32, |x| x.ne(0).and(|| (8 / x).gt(1)))?);")]
    #[track_caller]
    pub fn and(self, rhs: impl Fn() -> Self) -> Self {
        stage(|s| s.and(s.id(self), s.thunk(rhs)))
    }

    /// `||`. Unlike `|`, it guards its right side from errors.
    ///
    #[doc = example!("assert!(eval(0u32, |x| x.eq(0).or(|| (8 / x).gt(1)))?);")]
    #[track_caller]
    pub fn or(self, rhs: impl Fn() -> Self) -> Self {
        stage(|s| s.or(s.id(self), s.thunk(rhs)))
    }

    /// `Some(f())` where it is true. Elsewhere it is `None`, and `f` raises no error.
    ///
    #[doc = example!("assert_eq!(eval(&[2, 0], |xs| xs.map(|x| x.ne(0).then(|| 8 / x)))?.to_vec(), [Some(4), None]);")]
    #[track_caller]
    pub fn then<U: IntoStaged>(self, f: impl Fn() -> U) -> Opt<U::Element> {
        stage(|s| s.then(s.id(self), s.thunk(f)))
    }
}
