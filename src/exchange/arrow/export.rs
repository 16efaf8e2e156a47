//! From columns to Arrow.

use super::{Fields, Outline, in_field, match_fields, mismatch, scalar_type, unfit};
use crate::{Error, ErrorKind, Result, linalg::view::common_width};
use arrow_array::types::*;
use arrow_array::{ArrayRef, ArrowPrimitiveType, OffsetSizeTrait};
use arrow_array::{BooleanArray, FixedSizeListArray, GenericListArray, PrimitiveArray, StructArray};
use arrow_buffer::{ArrowNativeType, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow_schema::{ArrowError, DataType, Field, FieldRef};
use flatwork_segmented::{Buffer, Column, ScalarType, Segments};
use std::sync::Arc;

/// The Arrow type that takes `column`, of the type `outline`, with the least copying.
pub fn natural_type(column: &Column, outline: &Outline) -> Result<DataType> {
    Ok(match (outline, column) {
        (Outline::Scalar(ty), _) => scalar_type(*ty),
        (Outline::Option(payload), Column::Tuples(_, parts)) => natural_type(&parts[1], payload)?,
        (Outline::List(element), Column::Rows(rows)) => {
            let (segments, field) = (&rows.0, Arc::new(Field::new_list_field(natural_type(&rows.1, element)?, true)));
            let is_wide = segments.buffer().is_some_and(|offsets| offsets.ty() == ScalarType::U64);
            match segments.width().and_then(|width| i32::try_from(width).ok()) {
                Some(width @ 1..) => DataType::FixedSizeList(field, width),
                _ if is_wide || i32::try_from(segments.total()).is_err() => DataType::LargeList(field),
                _ => DataType::List(field),
            }
        }
        (Outline::Struct(fields), _) => {
            let field = |((name, outline), column)| Ok(Field::new(name, natural_type(column, outline)?, true));
            let fields = fields.listed().into_iter().zip(columns_of(fields, column)).map(field);
            DataType::Struct(fields.collect::<Result<Vec<_>>>()?.into())
        }
        _ => return Err(mismatch(&DataType::Null, outline)),
    })
}

/// The array of `data_type` that shares the buffers of `column`, which has the type `outline`.
pub fn export(column: &Column<'static>, outline: &Outline, data_type: &DataType) -> Result<ArrayRef> {
    column.fetch()?;
    match (outline, column) {
        (Outline::Option(payload), Column::Tuples(_, parts))
            if let [Column::Scalars(present), payloads] = &parts[..] =>
        {
            let nulls = Some(NullBuffer::from(present.as_slice::<bool>())).filter(|nulls| nulls.null_count() > 0);
            with_nulls(payloads, payload, data_type, nulls)
        }
        _ => with_nulls(column, outline, data_type, None),
    }
}

fn with_nulls(
    column: &Column<'static>,
    outline: &Outline,
    data_type: &DataType,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    match (outline, column, data_type) {
        (&Outline::Scalar(ty), Column::Scalars(buffer), _) if scalar_type(ty) == *data_type => {
            Ok(scalars(buffer, nulls))
        }
        (Outline::List(element), Column::Rows(rows), DataType::List(field)) => list::<i32>(rows, element, field, nulls),
        (Outline::List(element), Column::Rows(rows), DataType::LargeList(field)) => {
            list::<i64>(rows, element, field, nulls)
        }
        (Outline::List(element), Column::Rows(rows), &DataType::FixedSizeList(ref field, size)) => {
            let (width, len) = (common_width(&rows.0)?, column.len());
            if len > 0 && usize::try_from(size) != Ok(width) {
                return Err(unfit(format!("rows of {width} do not fit Arrow's {data_type}")));
            }
            let elements = export(&rows.1, element, field.data_type())?;
            checked(FixedSizeListArray::try_new_with_length(field.clone(), size, elements, nulls, len))
        }
        (Outline::Struct(ours), _, DataType::Struct(theirs)) => {
            let (positions, listed, columns) = (match_fields(ours, theirs)?, ours.listed(), columns_of(ours, column));
            let child = |(position, field): (usize, &FieldRef)| {
                let lacking = || unfit(format!("there is nothing for the Arrow field `{}`", field.name()));
                let own = positions.iter().position(|&at| at == position).ok_or_else(lacking)?;
                export(columns[own], listed[own].1, field.data_type()).map_err(|error| in_field(field.name(), &error))
            };
            let children = theirs.iter().enumerate().map(child).collect::<Result<_>>()?;
            checked(StructArray::try_new_with_length(theirs.clone(), children, nulls, column.len()))
        }
        _ => Err(mismatch(data_type, outline)),
    }
}

/// The column of each field, in order.
fn columns_of<'c, 'a>(fields: &Fields, column: &'c Column<'a>) -> Vec<&'c Column<'a>> {
    match (fields, column) {
        (Fields::Group(group), Column::Tuples(_, columns)) => {
            group.iter().zip(columns.iter()).flat_map(|(fields, column)| columns_of(fields, column)).collect()
        }
        _ => vec![column],
    }
}

fn scalars(buffer: &Buffer<'static>, nulls: Option<NullBuffer>) -> ArrayRef {
    fn numbers<T: ArrowPrimitiveType>(buffer: &Buffer<'static>, nulls: Option<NullBuffer>) -> ArrayRef {
        Arc::new(PrimitiveArray::<T>::new(shared(buffer), nulls))
    }
    match buffer.ty() {
        ScalarType::Bool => Arc::new(BooleanArray::new(buffer.as_slice::<bool>().into(), nulls)),
        ScalarType::U8 => numbers::<UInt8Type>(buffer, nulls),
        ScalarType::I32 => numbers::<Int32Type>(buffer, nulls),
        ScalarType::U32 => numbers::<UInt32Type>(buffer, nulls),
        ScalarType::I64 => numbers::<Int64Type>(buffer, nulls),
        ScalarType::U64 => numbers::<UInt64Type>(buffer, nulls),
        ScalarType::F32 => numbers::<Float32Type>(buffer, nulls),
        ScalarType::F64 => numbers::<Float64Type>(buffer, nulls),
    }
}

fn list<O: OffsetSizeTrait>(
    (segments, elements): &(Segments<'static>, Column<'static>),
    element: &Outline,
    field: &FieldRef,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let (total, own) = (segments.total(), segments.offsets());
    if O::from_usize(total).is_none() {
        return Err(Error::new(ErrorKind::Limit, format!("{total} elements are too many for the offsets of the list")));
    }
    let offsets = match segments.buffer() {
        Some(offsets) if offsets.ty().width() == size_of::<O>() && segments.covered().start == 0 => shared(offsets),
        _ => (0..=segments.rows()).map(|row| O::usize_as(own.start(row))).collect(),
    };
    let elements = export(elements, element, field.data_type())?;
    checked(GenericListArray::<O>::try_new(field.clone(), OffsetBuffer::new(offsets), elements, nulls))
}

/// The same memory, which lives until both sides have let go.
fn shared<T: ArrowNativeType>(buffer: &Buffer<'static>) -> ScalarBuffer<T> {
    struct Owner(Buffer<'static>);

    impl AsRef<[u8]> for Owner {
        fn as_ref(&self) -> &[u8] {
            self.0.bytes()
        }
    }

    arrow_buffer::Buffer::from(bytes::Bytes::from_owner(Owner(buffer.clone()))).into()
}

fn checked(array: Result<impl arrow_array::Array + 'static, ArrowError>) -> Result<ArrayRef> {
    array.map(|array| Arc::new(array) as _).map_err(|error| unfit(error.to_string()))
}
