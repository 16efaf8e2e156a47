//! Arrow arrays. A list is rows, a struct is a struct or a tuple, and a null is `None`.

mod export;
mod import;

use crate::{Element, Error, ErrorKind, PArray, PView, Result};
use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, Fields as ArrowFields};
use flatwork_segmented::ScalarType;
use {crate::outline::Fields, crate::outline::Outline};

/// The conversions without static types, for other front ends. None of it is stable.
pub mod untyped {
    pub use super::export::{export, natural_type};
    pub use super::import::{import, outline_of};
}

/// The elements of an Arrow array, which may be a slice. Its numbers and offsets are read in place.
///
/// A derived struct takes the fields of its names, and a tuple takes all of them in order.
///
/// # Errors
/// `Shape` if the array does not hold `T`, or has a null where `T` has no `Option`.
///
#[doc = example!(
    "use arrow_array::{ListArray, types::Float32Type};",
    "let lists = ListArray::from_iter_primitive::<Float32Type, _, _>([Some([Some(1.0), Some(2.0)]), None]);",
    "let rows = flatwork::exchange::from_arrow::<Option<Vec<f32>>>(&lists)?;",
    "assert_eq!(eval(&rows, |rows| rows.map(|row| row.map_or(0.0, Arr::sum)))?.to_vec(), [3.0, 0.0]);"
)]
pub fn from_arrow<T: Element>(array: &dyn Array) -> Result<PView<'_, T>> {
    import::import(array, &T::outline()).map(PView::from_column)
}

/// An Arrow array that shares the numbers and offsets of `array`.
///
/// Regular rows become a `FixedSizeList`, and others a `List`, or a `LargeList` if their offsets have 64 bits. Every field
/// is nullable. For a type that does not depend on the layout, use [`to_arrow_as`].
///
/// # Errors
/// `Shape` for an enum, and for an `Option` of an `Option`.
///
#[doc = example!(
    "let lists = flatwork::exchange::to_arrow(&PArray::from([Some(vec![1.0f32]), None]))?;",
    "assert_eq!((lists.data_type().to_string(), lists.null_count()), (\"List(Float32)\".into(), 1));"
)]
pub fn to_arrow<T: Element>(array: &PArray<T>) -> Result<ArrayRef> {
    to_arrow_as(array, &export::natural_type(array.column(), &T::outline())?)
}

/// As [`to_arrow`], with the kinds of list, the names and the nullability that `data_type` has.
///
/// # Errors
/// `Shape` if the elements do not fit `data_type`. Numbers are never converted.
///
#[doc = example!(
    "use arrow_schema::DataType;",
    "let large = DataType::new_large_list(DataType::Int32, false);",
    "assert_eq!(flatwork::exchange::to_arrow_as(&PArray::regular([1, 2, 3, 4], 2)?, &large)?.data_type(), &large);"
)]
pub fn to_arrow_as<T: Element>(array: &PArray<T>, data_type: &DataType) -> Result<ArrayRef> {
    export::export(array.column(), &T::outline(), data_type)
}

/// Arrow's type for a scalar.
fn scalar_type(ty: ScalarType) -> DataType {
    match ty {
        ScalarType::Bool => DataType::Boolean,
        ScalarType::U8 => DataType::UInt8,
        ScalarType::I32 => DataType::Int32,
        ScalarType::U32 => DataType::UInt32,
        ScalarType::I64 => DataType::Int64,
        ScalarType::U64 => DataType::UInt64,
        ScalarType::F32 => DataType::Float32,
        ScalarType::F64 => DataType::Float64,
    }
}

/// For each of our fields, its position among Arrow's: by name, or for a tuple in order.
fn match_fields(ours: &Fields, theirs: &ArrowFields) -> Result<Vec<usize>> {
    let ours = ours.listed();
    if ours.iter().enumerate().all(|(position, (name, _))| *name == position.to_string()) {
        let differ = || unfit(format!("the Arrow struct has {} fields, and the tuple {}", theirs.len(), ours.len()));
        return (ours.len() == theirs.len()).then(|| (0..ours.len()).collect()).ok_or_else(differ);
    }
    let find = |name: &str| match Vec::from_iter((0..theirs.len()).filter(|&at| theirs[at].name() == name))[..] {
        [position] => Ok(position),
        [] => Err(unfit(format!("the Arrow struct has no field `{name}`"))),
        _ => Err(unfit(format!("the Arrow struct has several fields named `{name}`"))),
    };
    ours.iter().map(|(name, _)| find(name)).collect()
}

fn mismatch(data_type: &DataType, outline: &Outline) -> Error {
    unfit(match outline {
        Outline::Enum(_) => "an enum has no Arrow form".into(),
        Outline::Option(_) => "an `Option` of an `Option` has no Arrow form".into(),
        _ => format!("Arrow's {data_type} does not match {}", outline.ty()),
    })
}

fn unfit(message: String) -> Error {
    Error::new(ErrorKind::Shape, message)
}

/// Names the field that an error is in.
fn in_field(name: &str, error: &Error) -> Error {
    Error::new(error.kind(), format!("field `{name}`: {}", error.message())).in_row(error.row().to_vec())
}
