//! What dense and sparse vectors have in common.

use super::real;
use crate::prelude::*;

/// A staged vector: dense as an `Arr<F>`, or sparse as an `Arr<(u32, F)>` of (index, value) pairs.
///
/// The pairs may come in any order, and those of one index add. A sparse vector does not know its length.
///
/// `Arr<F>` has a `dot` and a `norm` of its own, which Rust prefers where it knows the type. To take the product of such
/// an array with a sparse one, put the sparse one first.
pub trait Vector<F: Float>: Staged {
    /// The stored (index, value) pairs.
    ///
    #[doc = linalg_example!("assert_eq!(eval(&[5.0, 0.0], |v| v.entries())?.to_vec(), [(0, 5.0), (1, 0.0)]);")]
    #[track_caller]
    fn entries(self) -> Arr<(u32, F)>;

    /// The stored values.
    ///
    #[doc = linalg_example!("assert_eq!(eval(&[(7u32, 5.0)], |v| v.values())?.to_vec(), [5.0]);")]
    #[track_caller]
    fn values(self) -> Arr<F>;

    /// The vector with `f(index, value)` for each stored value. Unless `f` is linear, take [`merged`](Self::merged)
    /// first where an index may repeat.
    ///
    #[doc = linalg_example!(
        "let scaled = eval((&[(1u32, 5.0)], &[1.0, 2.0]), |(v, scales)| v.map_entries(|j, a| a * scales.at(j)))?;",
        "assert_eq!(scaled.to_vec(), [(1, 10.0)]);"
    )]
    #[track_caller]
    fn map_entries(self, f: impl Fn(Exp<u32>, Exp<F>) -> Exp<F>) -> Self;

    /// The same vector with each index once, in ascending order. A sparse one takes a sort.
    ///
    #[doc = linalg_example!(
        "assert_eq!(eval(&[(7u32, 1.0), (2, 4.0), (7, 2.0)], |v| v.merged())?.to_vec(), [(2, 4.0), (7, 3.0)]);"
    )]
    #[track_caller]
    fn merged(self) -> Self;

    /// The same vector; an error if it is dense and has another length, or sparse and has an index past `len`.
    ///
    #[doc = linalg_example!("assert!(eval(&[(7u32, 1.0)], |v| v.of_len(lit(7))).is_err());")]
    #[track_caller]
    fn of_len(self, len: Exp<usize>) -> Self;

    /// The vector without its entries at `len` and past it.
    ///
    #[doc = linalg_example!("assert_eq!(eval(&[(7u32, 1.0), (2, 4.0)], |v| v.truncated(lit(7)))?.to_vec(), [(2, 4.0)]);")]
    #[track_caller]
    fn truncated(self, len: Exp<usize>) -> Self;

    /// All its `len` numbers; an error as for [`of_len`](Self::of_len).
    ///
    #[doc = linalg_example!("assert_eq!(eval(&[(1u32, 5.0)], |v| v.to_dense(lit(3)))?.to_vec(), [0.0, 5.0, 0.0]);")]
    #[track_caller]
    fn to_dense(self, len: Exp<usize>) -> Arr<F>;

    /// The pairs of its non-zero stored values.
    ///
    #[doc = linalg_example!("assert_eq!(eval(&[0.0, 5.0], |v| v.to_sparse())?.to_vec(), [(1, 5.0)]);")]
    #[track_caller]
    fn to_sparse(self) -> Arr<(u32, F)> {
        self.entries().filter(|(_, a)| a.ne(real::<F>(0.0)))
    }

    /// The inner product. It is an error if dense vectors differ in length, or if an index of a sparse one is past the
    /// end of a dense one.
    ///
    #[doc = linalg_example!(
        "let (sparse, dense) = ([(0u32, 2.0), (2, 3.0)], [1.0, 10.0, 100.0]);",
        "assert_eq!(eval((&sparse, &dense), |(a, b)| (a.dot(b), a.dot(a)))?, (302.0, 13.0));"
    )]
    #[track_caller]
    fn dot(self, other: impl Vector<F>) -> Exp<F>;

    /// [`dot`](Self::dot), once the other vector is known to be dense.
    #[track_caller]
    fn dot_dense(self, other: Arr<F>) -> Exp<F>;

    /// [`dot`](Self::dot), once the other vector is known to be sparse.
    #[track_caller]
    fn dot_sparse(self, other: Arr<(u32, F)>) -> Exp<F>;

    /// The sum. A sparse one is [`merged`](Self::merged).
    ///
    #[doc = linalg_example!(
        "let sum = eval((&[(4u32, 1.0)], &[(4u32, 2.0), (1, 5.0)]), |(a, b)| a.plus(b))?;",
        "assert_eq!(sum.to_vec(), [(1, 5.0), (4, 3.0)]);"
    )]
    #[track_caller]
    fn plus(self, other: Self) -> Self;

    /// The vector times a number.
    ///
    #[doc = linalg_example!("assert_eq!(eval(&[(4u32, 1.5)], |v| v.scale(lit(2.0)))?.to_vec(), [(4, 3.0)]);")]
    #[track_caller]
    fn scale(self, factor: Exp<F>) -> Self {
        self.map_entries(|_, a| factor * a)
    }

    /// The Euclidean length.
    ///
    #[doc = linalg_example!("assert_eq!(eval(&[(0u32, 3.0), (9, -4.0)], |v| v.norm())?, 5.0);")]
    #[track_caller]
    fn norm(self) -> Exp<F> {
        self.merged().values().norm()
    }

    /// The sum of the squares.
    ///
    #[doc = linalg_example!("assert_eq!(eval(&[(0u32, 3.0), (9, -4.0)], |v| v.squared_norm())?, 25.0);")]
    #[track_caller]
    fn squared_norm(self) -> Exp<F> {
        self.merged().values().map(Exp::square).sum()
    }

    /// The sum of the absolute values.
    ///
    #[doc = linalg_example!("assert_eq!(eval(&[3.0, -4.0], |v| v.norm_1())?, 7.0);")]
    #[track_caller]
    fn norm_1(self) -> Exp<F> {
        self.merged().values().map(Exp::abs).sum()
    }

    /// The greatest absolute value, or zero if there is none.
    ///
    #[doc = linalg_example!("assert_eq!(eval(&[3.0, -4.0], |v| v.norm_max())?, 4.0);")]
    #[track_caller]
    fn norm_max(self) -> Exp<F> {
        self.merged().values().map(Exp::abs).max_or(real::<F>(0.0))
    }
}
