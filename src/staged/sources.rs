//! Values that come from no array.

use crate::recording::stage;
use crate::{Arg, Arr, Element, Index, Int, IntoStaged, Of, OfArg};
use flatwork_segmented::Stored;

/// The handle of a literal. Operations take literals as they are, so it is needed only where Rust wants one type
/// (`match` arms, calls), and as `lit(0.5).cast()` in generic code.
///
#[doc = example!("assert_eq!(eval(3, |x| lit(2).max(x))?, 3);")]
#[track_caller]
pub fn lit<X: IntoStaged>(x: X) -> Of<X::Element> {
    stage(|s| s.id(x))
}

/// Host data that the program keeps. A [`PArray`](crate::PArray) is shared, and borrowed data is copied.
///
/// What depends only on constants is computed in the first run on each back end, and kept.
///
#[doc = example!("assert_eq!(eval(1, |i| constant(&[10, 20]).at(i))?, 20);")]
#[track_caller]
pub fn constant<A: Arg>(data: A) -> OfArg<A> {
    stage(|s| s.constant(A::Element::ty(), data.value()))
}

/// An array with no elements.
///
#[doc = example!("assert_eq!(eval((), |()| empty::<f32>().len())?, 0);")]
#[track_caller]
pub fn empty<T: Element>() -> Arr<T> {
    stage(|s| s.empty(&T::ty()))
}

/// `0..n`, in the integer type of `n`; empty if `n` is negative.
///
#[doc = example!("assert_eq!(eval(3, range)?.to_vec(), [0, 1, 2]);")]
#[track_caller]
pub fn range<I: Int>(n: impl IntoStaged<Element = I>) -> Arr<I> {
    stage(|s| s.range(s.id(n)))
}

/// `(start..end).step_by(step)`; empty when `start >= end`. It is an error unless `step` is positive.
///
#[doc = example!("assert_eq!(eval(6, |end| range_by(-2, end, 3))?.to_vec(), [-2, 1, 4]);")]
#[track_caller]
pub fn range_by<I: Int>(
    start: impl IntoStaged<Element = I>,
    end: impl IntoStaged<Element = I>,
    step: impl IntoStaged<Element = I>,
) -> Arr<I> {
    stage(|s| s.range_by(s.id(start), s.id(end), s.id(step)))
}

/// `n` times `x`. It is an error if `n` is negative.
///
#[doc = example!("assert_eq!(eval(&[1, 2], |row| repeat(row, 2))?.to_vec(), [[1, 2], [1, 2]]);")]
#[track_caller]
pub fn repeat<X: IntoStaged>(x: X, n: impl Index) -> Arr<X::Element> {
    stage(|s| s.repeat(s.id(x), s.id(n)))
}

/// The array of a few items. Reading an element takes a step for each item, so a table is better as a [`constant`].
///
#[doc = example!("assert_eq!(eval(3, |x| array([x, -x, lit(0)]))?.to_vec(), [3, -3, 0]);")]
#[track_caller]
pub fn array<X: IntoStaged>(items: impl IntoIterator<Item = X>) -> Arr<X::Element> {
    let items: Vec<_> = items.into_iter().map(X::node).collect();
    stage(|s| s.array(&X::Element::ty(), &s.resolve_all(&items)))
}
