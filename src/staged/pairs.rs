//! Grouping and scattering.

use crate::recording::stage;
use crate::{Arr, Element, Index, Int, IntoStaged, Num, Numeric, Of};

impl<T: Element> Arr<T> {
    /// `n` rows: row `i` holds the elements whose key is `i`, in order. A key outside `0..n` is an error.
    ///
    #[doc = example!(
        "let by_remainder = eval(&[5, 3, 2], |xs| xs.group_by(3, |x| x % 3))?;",
        "assert_eq!(by_remainder.to_vec(), [vec![3], vec![], vec![5, 2]]);"
    )]
    #[track_caller]
    pub fn group_by<K: Index>(self, n: impl Index, key: impl Fn(Of<T>) -> K) -> Arr<Vec<T>> {
        stage(|s| s.group_by(s.id(self), s.id(n), s.function(key)))
    }
}

/// Operations on (index, value) pairs.
impl<I: Int, V: Element> Arr<(I, V)> {
    /// `n` rows: row `i` holds the values whose index is `i`, in order. An index outside `0..n` is an error.
    ///
    #[doc = example!(
        "let rows = eval(&[(2, 7), (0, 1), (2, 5)], |pairs| pairs.group(3))?;",
        "assert_eq!(rows.to_vec(), [vec![1], vec![], vec![7, 5]]);"
    )]
    #[track_caller]
    pub fn group(self, n: impl Index) -> Arr<Vec<V>> {
        stage(|s| s.group(s.id(self), s.id(n)))
    }

    /// `base`, with each value put at its index. Of equal indices the last wins, and one out of bounds is an error.
    ///
    /// Outside any map, work follows the number of pairs, not the length of `base`, when `base` has no later use and
    /// the values hold no arrays.
    ///
    #[doc = example!(
        "assert_eq!(eval(&[(2, 7), (0, 1), (2, 5)], |pairs| pairs.scatter(repeat(0, 3)))?.to_vec(), [1, 0, 5]);"
    )]
    #[track_caller]
    pub fn scatter(self, base: Arr<V>) -> Arr<V> {
        stage(|s| s.scatter(s.id(self), s.id(base)))
    }

    /// As [`scatter`](Self::scatter), but combines what is at an index with its values, in order. `op` must be
    /// associative, and need not commute or have an identity.
    ///
    #[doc = example!(
        "let lowered = eval(&[(2, 5), (0, 8), (2, 7)], |pairs| pairs.scatter_with(repeat(6, 3), |a, b| a.min(b)))?;",
        "assert_eq!(lowered.to_vec(), [6, 6, 5]);"
    )]
    #[track_caller]
    pub fn scatter_with<U: IntoStaged<Element = V>>(self, base: Arr<V>, op: impl Fn(Of<V>, Of<V>) -> U) -> Arr<V> {
        stage(|s| s.scatter_with(s.id(self), s.id(base), s.operator(op)))
    }

    /// The [`reduce`](Arr::reduce) of each row of [`group`](Self::group), so `op` need not commute.
    ///
    #[doc = example!(
        "let products = eval(&[(2, 5), (0, 8), (2, 7)], |pairs| pairs.scatter_reduce(3, 1, |a, b| a * b))?;",
        "assert_eq!(products.to_vec(), [8, 1, 35]);"
    )]
    #[track_caller]
    pub fn scatter_reduce<U: IntoStaged<Element = V>>(
        self,
        n: impl Index,
        identity: impl IntoStaged<Element = V>,
        op: impl Fn(Of<V>, Of<V>) -> U,
    ) -> Arr<V> {
        stage(|s| s.scatter_reduce(s.id(self), s.id(n), s.id(identity), s.operator(op)))
    }

    /// `n` sums: element `i` adds the values whose index is `i`. An index outside `0..n` is an error.
    ///
    #[doc = example!(
        "assert_eq!(eval(&[(2, 5), (0, 1), (2, 7)], |pairs| pairs.scatter_add(3))?.to_vec(), [1, 0, 12]);"
    )]
    #[track_caller]
    pub fn scatter_add(self, n: impl Index) -> Arr<V>
    where
        V: Num,
    {
        stage(|s| s.scatter_add(s.id(self), s.id(n)))
    }

    /// Sorted by index, with the values of equal indices added; an error if their shapes differ. Work does not depend
    /// on how large the indices are, and they may be negative.
    ///
    #[doc = example!(
        "assert_eq!(eval(&[(900, 5), (0, 1), (900, 7)], |pairs| pairs.sum_by_key())?.to_vec(), [(0, 1), (900, 12)]);"
    )]
    #[track_caller]
    pub fn sum_by_key(self) -> Self
    where
        V: Numeric,
    {
        stage(|s| s.sum_by_key(s.id(self)))
    }
}
