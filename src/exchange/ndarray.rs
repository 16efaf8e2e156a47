//! `ndarray`'s arrays. Each axis after the first is a level of regular rows.

use crate::linalg::{AsMatrix, DenseExp, DenseView, view::common_width};
use crate::{Element, Error, ErrorKind, Float, PArray, PView, Result, Scalar};
use flatwork_segmented::{Buffer, Column, Segments};
use ndarray::{Array, ArrayBase, ArrayView, AsArray, Data, Dimension, Ix1, Ix2, Ix3, Ix4, Ix5, Ix6, ShapeError};

/// A scalar inside some `Vec`s: an element of an array with one axis more than that.
pub trait Nest: Element {
    /// That scalar.
    type Scalar: Scalar;
    /// The axes of the array.
    type Dim: Dimension;
}

impl<S: Scalar> Nest for S {
    type Scalar = S;
    type Dim = Ix1;
}

impl<T: Nest> Nest for Vec<T> {
    type Scalar = T::Scalar;
    type Dim = <T::Dim as Dimension>::Larger;
}

/// A number of axes that is known to the compiler, and is at least one.
pub trait Rank: Dimension {
    /// An element of an array of `S` that has so many.
    type Element<S: Scalar>: Element;
}

impl Rank for Ix1 {
    type Element<S: Scalar> = S;
}

macro_rules! ranks {
    ($($Rank:ty)*) => {$(
        impl Rank for $Rank {
            type Element<S: Scalar> = Vec<<Self::Smaller as Rank>::Element<S>>;
        }
    )*};
}
ranks!(Ix2 Ix3 Ix4 Ix5 Ix6);

/// The elements along the first axis of a view or of a borrowed array. They are read in place if they lie in the standard
/// order with no gaps, and are otherwise copied.
///
/// # Errors
/// `Limit` if there is no memory for the copy.
///
#[doc = example!(
    "let a = ndarray::array![[1, 2], [3, 4]];",
    "assert_eq!(eval(&flatwork::exchange::from_ndarray(&a)?, |rows| rows.map(Arr::sum))?.to_vec(), [3, 7]);"
)]
pub fn from_ndarray<'a, S: Scalar, D: Rank>(array: impl AsArray<'a, S, D>) -> Result<PView<'a, D::Element<S>>> {
    let array: ArrayView<'a, S, D> = array.into();
    let scalars = match array.to_slice() {
        Some(scalars) => Buffer::from(scalars),
        None => {
            let mut copy = Buffer::zeroed(S::TYPE, array.len())?.into_vec();
            copy.clear();
            array.iter().for_each(|&x| copy.push(x));
            copy.into()
        }
    };
    let cut = |elements, axis: usize| {
        let rows = array.shape()[..axis].iter().product();
        Ok(Column::rows(Segments::regular(rows, array.shape()[axis])?, elements))
    };
    (1..array.ndim()).rev().try_fold(Column::Scalars(scalars), cut).map(PView::from_column)
}

/// The same numbers, with no copy.
///
/// # Errors
/// `Shape` if the rows of a level differ in length.
///
#[doc = example!(
    "let rows = PArray::from([vec![1, 2], vec![3, 4]]);",
    "assert_eq!(flatwork::exchange::view_as_ndarray(&rows)?.t(), ndarray::array![[1, 3], [2, 4]]);"
)]
pub fn view_as_ndarray<T: Nest>(array: &PArray<T>) -> Result<ArrayView<'_, T::Scalar, T::Dim>> {
    let (shape, scalars) = shape_and_scalars::<T>(array)?;
    ArrayView::from_shape(shape, scalars.as_slice()).map_err(too_large)
}

/// As [`view_as_ndarray`], but owned. It takes over the buffer if nothing else shares it, and otherwise copies.
///
#[doc = example!("assert_eq!(flatwork::exchange::into_ndarray(PArray::from([1, 2]))?, ndarray::array![1, 2]);")]
pub fn into_ndarray<T: Nest>(array: PArray<T>) -> Result<Array<T::Scalar, T::Dim>> {
    let (shape, scalars) = shape_and_scalars::<T>(&array).map(|(shape, scalars)| (shape, scalars.clone()))?;
    drop(array);
    Array::from_shape_vec(shape, scalars.into_vec()).map_err(too_large)
}

fn shape_and_scalars<T: Nest>(array: &PArray<T>) -> Result<(T::Dim, &Buffer<'static>)> {
    let (mut lengths, mut column) = (vec![array.len()], array.fetch()?.column());
    while let Column::Rows(rows) = column {
        lengths.push(common_width(&rows.0)?);
        column = &rows.1;
    }
    let Column::Scalars(scalars) = column else { unreachable!("a nest ends in scalars") };
    let mut shape = T::Dim::zeros(lengths.len());
    lengths.into_iter().enumerate().for_each(|(axis, length)| shape[axis] = length);
    Ok((shape, scalars))
}

fn too_large(error: ShapeError) -> Error {
    Error::new(ErrorKind::Limit, format!("ndarray cannot hold the shape: {error}"))
}

impl<F: Float, S: Data<Elem = F>> AsMatrix<F> for ArrayBase<S, Ix2> {
    type Staged = DenseExp<F>;

    fn as_matrix(&self) -> Result<DenseView<'_, F>> {
        Ok(DenseView::new(from_ndarray(self)?, self.ncols()))
    }
}
