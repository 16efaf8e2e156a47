//! Sorting, and what is done with sorted arrays.

use crate::recording::stage;
use crate::{Arr, Element, Exp, Index, IntoStaged, Of, Opt, Ordered};

impl<T: Ordered> Arr<T> {
    /// The elements in ascending order. It is stable, NaN comes last, and −0 equals 0.
    ///
    #[doc = example!("assert_eq!(eval(&[(2, 0), (1, 9), (1, 5)], |xs| xs.sort())?.to_vec(), [(1, 5), (1, 9), (2, 0)]);")]
    #[track_caller]
    pub fn sort(self) -> Self {
        stage(|s| s.sort(s.id(self)))
    }

    /// The position that each element of the [`sort`](Self::sort) comes from.
    ///
    #[doc = example!("assert_eq!(eval(&[9, 7, 8, 7], |xs| xs.argsort())?.to_vec(), [1, 3, 2, 0]);")]
    #[track_caller]
    pub fn argsort(self) -> Arr<usize> {
        stage(|s| s.argsort(s.id(self)))
    }

    /// At most `k` (position, element) pairs, ordered as by [`top_k_by_key`](Self::top_k_by_key).
    ///
    #[doc = example!("assert_eq!(eval(&[7, 9, 8, 9], |xs| xs.top_k(3))?.to_vec(), [(1, 9), (3, 9), (2, 8)]);")]
    #[track_caller]
    pub fn top_k(self, k: impl Index) -> Arr<(usize, T)> {
        stage(|s| s.top_k(s.id(self), s.id(k)))
    }

    /// The [`sort`](Self::sort), without repeats. One NaN stands for all.
    ///
    #[doc = example!("assert_eq!(eval(&[9, 7, 9, 7], |xs| xs.unique())?.to_vec(), [7, 9]);")]
    #[track_caller]
    pub fn unique(self) -> Self {
        stage(|s| s.unique(s.id(self)))
    }

    /// The first position whose element does not [`sort`](Self::sort) before `x`, or else `len`. If the array is not
    /// sorted, it is some position in `0..=len`.
    ///
    #[doc = example!("assert_eq!(eval(&[5, 7, 7], |xs| (xs.search_sorted(7), xs.search_sorted(8)))?, (1, 3));")]
    #[track_caller]
    pub fn search_sorted(self, x: impl IntoStaged<Element = T>) -> Exp<usize> {
        stage(|s| s.search_sorted(s.id(self), s.id(x)))
    }

    /// The first position of `x` in a sorted array. If the array is not sorted, `x` may be missed.
    ///
    #[doc = example!("assert_eq!(eval(&[5, 7, 7], |xs| (xs.binary_search(7), xs.binary_search(6)))?, (Some(1), None));")]
    #[track_caller]
    pub fn binary_search(self, x: impl IntoStaged<Element = T>) -> Opt<usize> {
        stage(|s| s.binary_search(s.id(self), s.id(x)))
    }
}

impl<T: Element> Arr<T> {
    /// The elements in the order in which their keys [`sort`](Self::sort). It is stable, and computes each key once.
    ///
    #[doc = example!("assert_eq!(eval(&[3, 1, -2, -1], |xs| xs.sort_by_key(|x| x.abs()))?.to_vec(), [1, -1, -2, 3]);")]
    #[track_caller]
    pub fn sort_by_key<K: IntoStaged<Element: Ordered>>(self, key: impl Fn(Of<T>) -> K) -> Self {
        stage(|s| s.sort_by_key(s.id(self), s.function(key)))
    }

    /// At most `k` elements: the largest key first, and the earliest first among equals. NaN counts as the largest key,
    /// and a negative `k` as 0.
    ///
    #[doc = example!("assert_eq!(eval(&[1, -3, 2, 3], |xs| xs.top_k_by_key(2, |x| x.abs()))?.to_vec(), [-3, 3]);")]
    #[track_caller]
    pub fn top_k_by_key<K: IntoStaged<Element: Ordered>>(self, k: impl Index, key: impl Fn(Of<T>) -> K) -> Self {
        stage(|s| s.top_k_by_key(s.id(self), s.id(k), s.function(key)))
    }

    /// Cuts wherever the key changes, so that no row is empty. NaN after NaN is no change.
    ///
    #[doc = example!(
        "let runs = eval(&[1, 2, -3, 4], |xs| xs.runs(|x| x.gt(0)))?;",
        "assert_eq!(runs.to_vec(), [vec![1, 2], vec![-3], vec![4]]);"
    )]
    #[track_caller]
    pub fn runs<K: IntoStaged<Element: Ordered>>(self, key: impl Fn(Of<T>) -> K) -> Arr<Vec<T>> {
        stage(|s| s.runs(s.id(self), s.function(key)))
    }
}
