//! Reverse-mode differentiation.

use crate::recording::{stage, stage_for};
use crate::{Exp, Float, IntoStaged, Staged};
use std::panic::Location;

/// The gradient of `f` at `at`, which may be any nesting of arrays, tuples, structs and enums.
///
/// It has the type and the shape of `at`. Integers and tags are copied from `at`, so a sparse row keeps its indices.
/// It fails wherever `f` does. A gradient that would pass through [`fix`](crate::fix) is an error of `compile`.
///
#[doc = example!(
    "let slopes = eval(&[1.0, 2.0], |xs| grad(|xs| xs.dot(xs), xs))?;",
    "assert_eq!(slopes.to_vec(), [2.0, 4.0]);"
)]
#[track_caller]
pub fn grad<X: Staged, F: Float>(f: impl Fn(X) -> Exp<F>, at: X) -> X {
    value_and_grad(f, at).1
}

/// `f(at)`, and the [`grad`] there.
///
#[doc = example!("assert_eq!(eval((3.0, 4.0), |at| value_and_grad(|(x, y)| x * x * y, at))?, (36.0, (24.0, 9.0)));")]
#[track_caller]
pub fn value_and_grad<X: Staged, F: Float>(f: impl Fn(X) -> Exp<F>, at: X) -> (Exp<F>, X) {
    stage(|s| s.tuple(&<[_; 2]>::from(s.value_and_grad(s.function(f), s.id(at)))))
}

/// `f(at)`, and the function that takes a gradient of that value to the gradient of `at`.
///
/// The function may be called many times, and inside a map. It is an error to give it another shape than the value's.
///
#[doc = example!(
    "let weighted = eval((&[1.0, 2.0], &[10.0, 100.0]), |(xs, weights)| {",
    "    let (_squares, back) = vjp(|xs| xs * xs, xs);",
    "    back(weights)",
    "})?;",
    "assert_eq!(weighted.to_vec(), [20.0, 400.0]);"
)]
#[track_caller]
pub fn vjp<X: Staged, Y: Staged>(f: impl Fn(X) -> Y, at: X) -> (Y, impl Fn(Y) -> X) {
    let site = Location::caller();
    // The handle of a tuple is those of its fields, so the variable is kept apart from it.
    let x = stage_for(site, |s| s.variable(s.id(at)));
    let y = f(X::from_node(x));
    (y, move |dy| X::from_node(stage_for(site, |s| s.pull_back(s.resolve(x), s.id(y), s.id(dy)))))
}

/// `x`, which counts as a constant in every gradient.
///
#[doc = example!("assert_eq!(eval(3.0, |x| grad(|x| x * stop_gradient(x), x))?, 3.0);")]
#[track_caller]
pub fn stop_gradient<X: Staged>(x: X) -> X {
    stage(|s| s.stop_gradient(s.id(x)))
}

/// `f(x)`, with a gradient of your own: `rule` gets that value and its gradient, and gives the gradient of `x`.
///
/// `f` may do what no gradient can pass through. A value that it captures, beside `x`, gets its ordinary gradient. It
/// is an error if `rule` gives another shape than that of `x`.
///
#[doc = example!(
    "// Rounds, but lets the gradient straight through.",
    "let round = |x| custom_gradient(x, Exp::round, |_y, dy| dy);",
    "assert_eq!(eval(2.7, |x| value_and_grad(|x| round(x).square(), x))?, (9.0, 6.0));"
)]
#[track_caller]
pub fn custom_gradient<X: Staged, Y: Staged, U: IntoStaged<Element = X::Element>>(
    x: X,
    f: impl Fn(X) -> Y,
    rule: impl Fn(Y, Y) -> U,
) -> Y {
    stage(|s| s.custom_gradient(s.id(x), s.function(f), s.operator(rule)))
}
