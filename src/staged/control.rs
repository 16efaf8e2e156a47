//! Branches, assertions, printing, loops and recursion.

use crate::recording::stage;
use crate::{Arr, Element, Exp, Index, IntoStaged, Numeric, Of, Opt, Staged, Stored};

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

/// `value`, after writing `label` and its scalars on a line of the standard error stream.
///
/// An array shows there as its length. Each of its elements has an earlier line, which starts with its position in each
/// array around it. Printing may be skipped if the result is never used, and only [`Reference`](crate::Reference)
/// promises one line per evaluation, in order.
///
#[doc = example!("assert_eq!(eval(&[3, 4], |xs| xs.map(|x| debug(\"square\", x * x)).sum())?, 25);")]
#[track_caller]
pub fn debug<X: Staged>(label: &'static str, value: X) -> X {
    stage(|s| s.debug(label, s.id(value)))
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

/// Applies a recursive function to `arg`. `body` gets the function itself, and its argument.
///
/// Guard the recursive calls with [`cond`], or make them in a map that ends up empty. Calls nested more than a million
/// deep are a [`Limit`](crate::ErrorKind::Limit) error. Give `body` a return type if it calls a method on the result of
/// a recursive call.
///
#[doc = example!(
    "let factorial = eval(5u64, |n| fix(n, |factorial, n| cond(n.eq(0), || 1, || n * factorial(n - 1))))?;",
    "assert_eq!(factorial, 120);"
)]
#[track_caller]
pub fn fix<A: Element, R: Staged>(
    arg: impl IntoStaged<Element = A>,
    body: impl Fn(&dyn Fn(Of<A>) -> R, Of<A>) -> R,
) -> R {
    stage(|s| {
        s.fix(s.id(arg), &R::Element::ty(), |recurse, arg| {
            s.id(body(&|arg| s.handle(recurse(s.id(arg))), s.handle(arg)))
        })
    })
}

impl<T: Element> Arr<T> {
    /// Applies `step` to the state and each element in turn. `range(n).fold(..)` is the counted loop.
    ///
    /// It is sequential. [`reduce`](Self::reduce) is parallel, but needs an associative operator.
    ///
    #[doc = example!("assert_eq!(eval(&[1, 2, 3], |digits| digits.fold(0, |n, digit| n * 10 + digit))?, 123);")]
    #[track_caller]
    pub fn fold<S: Element, U: IntoStaged<Element = S>>(
        self,
        init: impl IntoStaged<Element = S>,
        step: impl Fn(Of<S>, Of<T>) -> U,
    ) -> Of<S> {
        stage(|s| s.fold(s.id(self), s.id(init), s.operator(step)))
    }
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
