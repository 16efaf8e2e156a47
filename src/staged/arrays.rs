//! Reading, reshaping and mapping arrays.

use crate::recording::{Node, stage};
use crate::{Arr, Element, Exp, Index, Int, IntoStaged, Of, Opt};
use flatwork_segmented::for_each_tuple;

impl<T: Element> Arr<T> {
    /// The number of elements.
    ///
    #[doc = example!("assert_eq!(eval(&[7, 8], |xs| xs.len())?, 2);")]
    #[track_caller]
    pub fn len(self) -> Exp<usize> {
        stage(|s| s.len(s.id(self)))
    }

    /// Whether it has no elements.
    ///
    #[doc = example!("assert!(!eval(&[7, 8], |xs| xs.is_empty())?);")]
    #[track_caller]
    pub fn is_empty(self) -> Exp<bool> {
        stage(|s| s.is_empty(s.id(self)))
    }

    /// `0..len` as `u32`, the type of node ids and columns; an error past its range. `enumerate` gives `usize`.
    ///
    #[doc = example!("assert_eq!(eval(&[7, 8], |xs| xs.indices())?.to_vec(), [0, 1]);")]
    #[track_caller]
    pub fn indices(self) -> Arr<u32> {
        stage(|s| s.indices(s.id(self)))
    }

    /// The element at `i`; an error out of bounds. A row is not copied.
    ///
    #[doc = example!("assert_eq!(eval(&[7, 8], |xs| xs.at(1))?, 8);")]
    #[track_caller]
    pub fn at(self, i: impl Index) -> Of<T> {
        stage(|s| s.at(s.id(self), s.id(i)))
    }

    /// The element at `i`, or `None` out of bounds.
    ///
    #[doc = example!("assert_eq!(eval(&[7, 8], |xs| (xs.get(1), xs.get(-1)))?, (Some(8), None));")]
    #[track_caller]
    pub fn get(self, i: impl Index) -> Opt<T> {
        stage(|s| s.get(s.id(self), s.id(i)))
    }

    /// The elements in `start..end`, with no copy; an error unless `0 <= start <= end <= len`.
    ///
    #[doc = example!("assert_eq!(eval(&[6, 7, 8, 9], |xs| xs.slice(1, 3))?.to_vec(), [7, 8]);")]
    #[track_caller]
    pub fn slice(self, start: impl Index, end: impl Index) -> Self {
        stage(|s| s.slice(s.id(self), s.id(start), s.id(end)))
    }

    /// The first `n` elements, or all if there are fewer. A negative `n` counts as 0.
    ///
    #[doc = example!("assert_eq!(eval(&[7, 8, 9], |xs| xs.take(2).take(5))?.to_vec(), [7, 8]);")]
    #[track_caller]
    pub fn take(self, n: impl Index) -> Self {
        stage(|s| s.take(s.id(self), s.id(n)))
    }

    /// All but the first `n` elements, or none if there are fewer. A negative `n` counts as 0.
    ///
    #[doc = example!("assert_eq!(eval(&[7, 8, 9], |xs| xs.skip(2))?.to_vec(), [9]);")]
    #[track_caller]
    pub fn skip(self, n: impl Index) -> Self {
        stage(|s| s.skip(s.id(self), s.id(n)))
    }

    /// Pairs up two arrays; an error if their lengths differ. [`zip`] takes more.
    ///
    #[doc = example!("assert_eq!(eval(&[7, 8], |xs| xs.zip(-xs))?.to_vec(), [(7, -7), (8, -8)]);")]
    #[track_caller]
    pub fn zip<U: Element>(self, other: Arr<U>) -> Arr<(T, U)> {
        stage(|s| s.zip(&[s.id(self), s.id(other)]))
    }

    /// Each element with its position.
    ///
    #[doc = example!("assert_eq!(eval(&[7, 8], |xs| xs.enumerate())?.to_vec(), [(0, 7), (1, 8)]);")]
    #[track_caller]
    pub fn enumerate(self) -> Arr<(usize, T)> {
        stage(|s| s.enumerate(s.id(self)))
    }

    /// Cuts into rows as long as those of `like`; an error if the totals differ.
    ///
    #[doc = example!(
        "let running = eval(&[vec![1], vec![2, 3]], |rows| rows.concat().prefix_sum().unconcat(rows))?;",
        "assert_eq!(running.to_vec(), [vec![0], vec![1, 3]]);"
    )]
    #[track_caller]
    pub fn unconcat<U: Element>(self, like: Arr<Vec<U>>) -> Arr<Vec<T>> {
        stage(|s| s.unconcat(s.id(self), s.id(like)))
    }

    /// Cuts into rows of the given lengths; an error if one is negative or if they do not add up to `len`.
    ///
    #[doc = example!(
        "let rows = eval((&[7, 8, 9], &[1, 0, 2]), |(xs, lengths)| xs.split_by_lengths(lengths))?;",
        "assert_eq!(rows.to_vec(), [vec![7], vec![], vec![8, 9]]);"
    )]
    #[track_caller]
    pub fn split_by_lengths<I: Int>(self, lengths: Arr<I>) -> Arr<Vec<T>> {
        stage(|s| s.split_by_lengths(s.id(self), s.id(lengths)))
    }

    /// Cuts into rows of `width` elements, of which the last may be short; an error unless `width` is positive.
    ///
    #[doc = example!("assert_eq!(eval(&[7, 8, 9], |xs| xs.chunks(2))?.to_vec(), [vec![7, 8], vec![9]]);")]
    #[track_caller]
    pub fn chunks(self, width: impl Index) -> Arr<Vec<T>> {
        stage(|s| s.chunks(s.id(self), s.id(width)))
    }

    /// These elements, then those of `other`.
    ///
    #[doc = example!("assert_eq!(eval(&[7, 8], |xs| xs.append(-xs))?.to_vec(), [7, 8, -7, -8]);")]
    #[track_caller]
    pub fn append(self, other: Self) -> Self {
        stage(|s| s.append(s.id(self), s.id(other)))
    }

    /// These elements, then `last`.
    ///
    #[doc = example!("assert_eq!(eval(&[7, 8], |xs| xs.push(xs.sum()))?.to_vec(), [7, 8, 15]);")]
    #[track_caller]
    pub fn push(self, last: impl IntoStaged<Element = T>) -> Self {
        stage(|s| s.push(s.id(self), s.id(last)))
    }

    /// The elements, last first.
    ///
    #[doc = example!("assert_eq!(eval(&[7, 8, 9], |xs| xs.reverse())?.to_vec(), [9, 8, 7]);")]
    #[track_caller]
    pub fn reverse(self) -> Self {
        stage(|s| s.reverse(s.id(self)))
    }

    /// `f` of each element, in parallel. `f` may use any operation, and any handle from around it.
    ///
    #[doc = example!(
        "assert_eq!(eval(&[1, 2, 5], |xs| xs.map(|x| xs.map(|y| (x - y).abs()).sum()))?.to_vec(), [5, 4, 7]);"
    )]
    #[track_caller]
    pub fn map<U: IntoStaged>(self, f: impl Fn(Of<T>) -> U) -> Arr<U::Element> {
        stage(|s| s.map(s.id(self), s.function(f)))
    }

    /// The arrays that `f` gives, end to end.
    ///
    #[doc = example!("assert_eq!(eval(&[2, 0, 3], |ns| ns.flat_map(range))?.to_vec(), [0, 1, 0, 1, 2]);")]
    #[track_caller]
    pub fn flat_map<U: Element>(self, f: impl Fn(Of<T>) -> Arr<U>) -> Arr<U> {
        stage(|s| s.flat_map(s.id(self), s.function(f)))
    }

    /// The elements at `indices`; an error if one is out of bounds.
    ///
    #[doc = example!(
        "assert_eq!(eval((&[7, 8], &[1, 1, 0]), |(xs, indices)| xs.gather(indices))?.to_vec(), [8, 8, 7]);"
    )]
    #[track_caller]
    pub fn gather<I: Int>(self, indices: Arr<I>) -> Self {
        stage(|s| s.gather(s.id(self), s.id(indices)))
    }
}

impl<T: Element> Arr<Vec<T>> {
    /// The elements of all rows.
    ///
    #[doc = example!("assert_eq!(eval(&[vec![1], vec![], vec![2, 3]], |rows| rows.concat())?.to_vec(), [1, 2, 3]);")]
    #[track_caller]
    pub fn concat(self) -> Arr<T> {
        stage(|s| s.concat(s.id(self)))
    }
}

/// A tuple of arrays.
pub trait Zip {
    /// The tuple of their element types.
    type Element: Element;

    #[doc(hidden)]
    fn nodes(self) -> Vec<Node>;
}

/// The array of tuples of a tuple of arrays; an error if their lengths differ.
///
#[doc = example!("assert_eq!(eval(&[1, 2], |xs| zip((xs, -xs, xs * xs)))?.to_vec(), [(1, -1, 1), (2, -2, 4)]);")]
#[track_caller]
pub fn zip<Z: Zip>(arrays: Z) -> Arr<Z::Element> {
    stage(|s| s.zip(&s.resolve_all(&arrays.nodes())))
}

macro_rules! zip_tuple {
    ($($T:ident $i:tt),*) => {
        impl<$($T: Element),*> Zip for ($(Arr<$T>,)*) {
            type Element = ($($T,)*);

            fn nodes(self) -> Vec<Node> {
                vec![$(self.$i.node()),*]
            }
        }

        impl<$($T: Element),*> Arr<($($T,)*)> {
            /// One array per field, with no copy: the inverse of [`zip`].
            #[track_caller]
            pub fn unzip(self) -> ($(Arr<$T>,)*) {
                stage(|s| s.unzip(s.id(self)))
            }
        }
    };
}
for_each_tuple!(zip_tuple);
