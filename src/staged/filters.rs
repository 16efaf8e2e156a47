//! Keeping some of the elements.

use crate::recording::stage;
use crate::{Arr, Element, Exp, Of, Opt};

impl<T: Element> Arr<T> {
    /// The elements that pass `keep`, in order.
    ///
    #[doc = example!("assert_eq!(eval(&[3, -1, 2], |xs| xs.filter(|x| x.gt(0)))?.to_vec(), [3, 2]);")]
    #[track_caller]
    pub fn filter(self, keep: impl Fn(Of<T>) -> Exp<bool>) -> Self {
        stage(|s| s.filter(s.id(self), s.function(keep)))
    }

    /// What `f` gives where it is `Some`, in order.
    ///
    #[doc = example!(
        "let seconds = eval(&[vec![1, 2], vec![3], vec![4, 5]], |rows| rows.filter_map(|row| row.get(1)))?;",
        "assert_eq!(seconds.to_vec(), [2, 5]);"
    )]
    #[track_caller]
    pub fn filter_map<U: Element>(self, f: impl Fn(Of<T>) -> Opt<U>) -> Arr<U> {
        stage(|s| s.filter_map(s.id(self), s.function(f)))
    }

    /// The elements that pass `test`, then those that fail it, each in order.
    ///
    #[doc = example!(
        "let (positive, others) = eval(&[3, -1, 2], |xs| xs.partition(|x| x.gt(0)))?;",
        "assert_eq!((positive.to_vec(), others.to_vec()), (vec![3, 2], vec![-1]));"
    )]
    #[track_caller]
    pub fn partition(self, test: impl Fn(Of<T>) -> Exp<bool>) -> (Self, Self) {
        stage(|s| s.partition(s.id(self), s.function(test)))
    }
}
