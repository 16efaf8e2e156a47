//! Operations on rows that are equally long.

use crate::recording::stage;
use crate::{Arr, Element, Exp, Float, Index, IntoStaged, Num, Of};

impl<T: Element> Arr<T> {
    /// Cuts into `rows` rows of `width` elements, with no copy. It is an error unless those are all that there are.
    ///
    #[doc = example!("assert_eq!(eval(&[1, 2, 3, 4], |xs| xs.reshape(2, 2))?.to_vec(), [[1, 2], [3, 4]]);")]
    #[track_caller]
    pub fn reshape(self, rows: impl Index, width: impl Index) -> Arr<Vec<T>> {
        stage(|s| s.reshape(s.id(self), s.id(rows), s.id(width)))
    }

    /// Each element `times` times over, with no copy. So a number for each head meets each of the head's features.
    ///
    #[doc = example!("assert_eq!(eval(&[1, 2], |xs| xs.repeat_each(3))?.to_vec(), [1, 1, 1, 2, 2, 2]);")]
    #[track_caller]
    pub fn repeat_each(self, times: impl Index) -> Self {
        stage(|s| s.repeat_each(s.id(self), s.id(times)))
    }
}

impl<T: Element> Arr<Vec<T>> {
    /// The common length of the rows: an error if they differ, and 0 if there are none.
    ///
    #[doc = example!("assert_eq!(eval(&[vec![1, 2, 3], vec![4, 5, 6]], |rows| rows.width())?, 3);")]
    #[track_caller]
    pub fn width(self) -> Exp<usize> {
        stage(|s| s.width(s.id(self)))
    }

    /// The columns, as rows, with no copy; an error unless the rows are equally long. Empty rows have no columns, so
    /// transposing them twice does not give them back.
    ///
    #[doc = example!("assert_eq!(eval(&[vec![1, 2], vec![3, 4]], |m| m.transpose())?.to_vec(), [[1, 3], [2, 4]]);")]
    #[track_caller]
    pub fn transpose(self) -> Self {
        stage(|s| s.transpose(s.id(self)))
    }

    /// The [`reduce`](Arr::reduce) of each of `width` columns: with no rows, `width` identities. A row of another
    /// length is an error.
    ///
    #[doc = example!(
        "let highest = eval(&[vec![1, 9], vec![3, 4]], |rows| rows.reduce_rows(2, i32::MIN, |a, b| a.max(b)))?;",
        "assert_eq!(highest.to_vec(), [3, 9]);"
    )]
    #[track_caller]
    pub fn reduce_rows<U: IntoStaged<Element = T>>(
        self,
        width: impl Index,
        identity: impl IntoStaged<Element = T>,
        op: impl Fn(Of<T>, Of<T>) -> U,
    ) -> Arr<T> {
        stage(|s| s.reduce_rows(s.id(self), s.id(width), s.id(identity), s.operator(op)))
    }
}

impl<T: Num> Arr<Vec<T>> {
    /// The [`sum`](Arr::sum) of each of `width` columns. A row of another length is an error.
    ///
    #[doc = example!("assert_eq!(eval(&[vec![1, 2], vec![3, 4]], |rows| rows.sum_rows(2))?.to_vec(), [4, 6]);")]
    #[track_caller]
    pub fn sum_rows(self, width: impl Index) -> Arr<T> {
        stage(|s| s.sum_rows(s.id(self), s.id(width)))
    }

    /// The mean of each of `width` columns, or zeros if there are no rows. A row of another length is an error.
    ///
    #[doc = example!("assert_eq!(eval(&[vec![1.0], vec![2.0]], |rows| rows.mean_rows(1))?.to_vec(), [1.5]);")]
    #[track_caller]
    pub fn mean_rows(self, width: impl Index) -> Arr<T>
    where
        T: Float,
    {
        stage(|s| s.mean_rows(s.id(self), s.id(width)))
    }

    /// The rows, with the [`softmax`](Arr::softmax) of each of `width` columns. A row of another length is an error.
    ///
    #[doc = example!(
        "let weights = eval(&[vec![3.0, 0.0], vec![3.0, -1e9]], |rows| rows.softmax_rows(2))?;",
        "assert_eq!(weights.to_vec(), [[0.5, 1.0], [0.5, 0.0]]);"
    )]
    #[track_caller]
    pub fn softmax_rows(self, width: impl Index) -> Self
    where
        T: Float,
    {
        stage(|s| s.softmax_rows(s.id(self), s.id(width)))
    }

    /// The matrix product. It is an error unless the rows of `other` are equally long, and each row of `self` has a
    /// number for each of them.
    ///
    #[doc = example!(
        "let product = eval((&[vec![1, 2], vec![3, 4]], &[vec![10], vec![1]]), |(a, b)| a.matmul(b))?;",
        "assert_eq!(product.to_vec(), [[12], [34]]);"
    )]
    #[track_caller]
    pub fn matmul(self, other: Self) -> Self {
        stage(|s| s.matmul(s.id(self), s.id(other)))
    }
}
