//! Every number of a nested value at once.

use crate::recording::stage;
use crate::{Arr, Exp, IntoStaged, Num, Numeric, Staged};

/// Every number of a nested array or tuple at once: activations and optimisers are written with this.
pub trait Tensor<S: Num>: Staged<Element: Numeric<Scalar = S>> {
    /// The same shape, with `f` of each number.
    ///
    #[doc = example!(
        "assert_eq!(eval(&[vec![1], vec![2, 3]], |rows| rows.each(|x| x * x))?.to_vec(), [vec![1], vec![4, 9]]);"
    )]
    #[track_caller]
    fn each<U: IntoStaged<Element = S>>(self, f: impl Fn(Exp<S>) -> U) -> Self {
        stage(|s| s.each(s.id(self), &mut s.function(f)))
    }

    /// The same shape, with `f` of corresponding numbers; an error if the shapes differ.
    ///
    #[doc = example!("assert_eq!(eval(((1, 8), (5, 2)), |(a, b)| a.zip_each(b, |a, b| a.max(b)))?, (5, 8));")]
    #[track_caller]
    fn zip_each<U: IntoStaged<Element = S>>(self, other: Self, f: impl Fn(Exp<S>, Exp<S>) -> U) -> Self {
        stage(|s| s.zip_each(s.id(self), s.id(other), &mut s.operator(f)))
    }

    /// All its numbers, in the order in which the value is written.
    ///
    #[doc = example!("assert_eq!(eval((1, &[(2, 3), (4, 5)]), |x| x.flatten())?.to_vec(), [1, 2, 3, 4, 5]);")]
    #[track_caller]
    fn flatten(self) -> Arr<S> {
        stage(|s| s.flatten(s.id(self)))
    }
}

impl<S: Num, X: Staged<Element: Numeric<Scalar = S>>> Tensor<S> for X {}
