//! From Arrow to columns.
//!
//! Arrow slices a list by its offsets alone, and lets anything lie under a null. So the walk carries the range of each
//! array that is in use, and which of those elements are *shown*, with no null above them.

use super::{Fields, Outline, in_field, match_fields, mismatch, scalar_type, unfit};
use crate::Result;
use arrow_array::types::*;
use arrow_array::{Array, ArrowPrimitiveType, OffsetSizeTrait, StructArray, cast::AsArray};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use arrow_schema::DataType;
use flatwork_segmented::{Buffer, Column, Primitive, ScalarType, Segments};
use std::ops::Range;

/// The type that takes `array` as it is, with an `Option` only where it shows a null.
pub fn outline_of(array: &dyn Array) -> Result<Outline> {
    Part::whole(array).outline()
}

/// The column of the type `outline`, which borrows the numbers and the offsets of `array`.
pub fn import<'a>(array: &'a dyn Array, outline: &Outline) -> Result<Column<'a>> {
    Part::whole(array).column(outline)
}

/// Some elements of an array.
struct Part<'a> {
    array: &'a dyn Array,
    range: Range<usize>,
    /// A bit for each of them. `None` if all are shown, or if there is no null below for it to matter to.
    shown: Option<BooleanBuffer>,
}

impl<'a> Part<'a> {
    fn whole(array: &'a dyn Array) -> Self {
        Self { array, range: 0..array.len(), shown: None }
    }

    fn outline(&self) -> Result<Outline> {
        let payload = if let Some(scalars) = self.scalars() {
            Outline::Scalar(scalars.ty())
        } else if let Some((_, elements)) = self.rows()? {
            Outline::List(Box::new(elements.outline()?))
        } else if let Some(array) = self.array.as_struct_opt() {
            let field = |(position, name)| match self.field(array, position).outline() {
                Ok(outline) => Ok((name, outline)),
                Err(error) => Err(in_field(name, &error)),
            };
            Outline::record(array.column_names().into_iter().enumerate().map(field).collect::<Result<Vec<_>>>()?)
        } else {
            return Err(unfit(format!("Arrow's {} is not a number, a list or a struct", self.array.data_type())));
        };
        Ok(if self.first_null().is_some() { Outline::Option(Box::new(payload)) } else { payload })
    }

    fn column(&self, outline: &Outline) -> Result<Column<'a>> {
        let len = self.range.len();
        if let Outline::Option(payload) = outline {
            let present = self.valid().map_or_else(|| vec![true; len], |valid| valid.iter().collect());
            return Ok(Column::Tuples(len, [Column::Scalars(present.into()), self.payload(payload)?].into()));
        }
        let column = self.payload(outline)?;
        match self.first_null() {
            Some(position) => Err(unfit("a null needs an `Option` to take it".into()).inside(position)),
            None => Ok(column),
        }
    }

    /// The column, whatever the nulls of this level are.
    fn payload(&self, outline: &Outline) -> Result<Column<'a>> {
        match outline {
            Outline::Scalar(ty) if let Some(scalars) = self.scalars().filter(|scalars| scalars.ty() == *ty) => {
                Ok(Column::Scalars(scalars))
            }
            Outline::List(element) if let Some((segments, elements)) = self.rows()? => {
                let column = elements.column(element).map_err(|error| {
                    let [position, inner @ ..] = error.row() else { return error };
                    let offsets = segments.offsets();
                    let row = (0..offsets.rows()).take_while(|&row| offsets.start(row + 1) <= *position).count();
                    let place = [&[row, position - offsets.start(row)], inner].concat();
                    error.in_row(place)
                })?;
                Ok(Column::rows(segments, column))
            }
            Outline::Struct(fields) if let Some(array) = self.array.as_struct_opt() => {
                self.fields(array, fields, &mut match_fields(fields, array.fields())?.into_iter())
            }
            _ => Err(mismatch(self.array.data_type(), outline)),
        }
    }

    fn fields(
        &self,
        array: &'a StructArray,
        fields: &Fields,
        positions: &mut impl Iterator<Item = usize>,
    ) -> Result<Column<'a>> {
        match fields {
            Fields::One(_, outline) => {
                let position = positions.next().expect("each field was matched");
                let column = self.field(array, position).column(outline);
                column.map_err(|error| in_field(array.fields()[position].name(), &error))
            }
            Fields::Group(group) => {
                let columns = group.iter().map(|fields| self.fields(array, fields, positions));
                Ok(Column::Tuples(self.range.len(), columns.collect::<Result<_>>()?))
            }
        }
    }

    fn field(&self, array: &'a StructArray, position: usize) -> Self {
        Self { array: array.column(position), range: self.range.clone(), shown: self.shown_below() }
    }

    /// Its scalars, if it holds any. Bits and the integers that flatwork lacks are widened into a copy.
    fn scalars(&self) -> Option<Buffer<'a>> {
        let ty = ScalarType::ALL.into_iter().find(|&ty| scalar_type(ty) == *self.array.data_type());
        Some(match (ty, self.array.data_type()) {
            (Some(ScalarType::Bool), _) => Vec::from_iter(&self.in_range(self.array.as_boolean().values())).into(),
            (Some(ScalarType::U8), _) => self.values::<UInt8Type>().into(),
            (Some(ScalarType::I32), _) => self.values::<Int32Type>().into(),
            (Some(ScalarType::U32), _) => self.values::<UInt32Type>().into(),
            (Some(ScalarType::I64), _) => self.values::<Int64Type>().into(),
            (Some(ScalarType::U64), _) => self.values::<UInt64Type>().into(),
            (Some(ScalarType::F32), _) => self.values::<Float32Type>().into(),
            (Some(ScalarType::F64), _) => self.values::<Float64Type>().into(),
            (None, DataType::Int8) => self.widened::<Int8Type, i32>(),
            (None, DataType::Int16) => self.widened::<Int16Type, i32>(),
            (None, DataType::UInt16) => self.widened::<UInt16Type, u32>(),
            (None, _) => return None,
        })
    }

    fn values<T: ArrowPrimitiveType>(&self) -> &'a [T::Native] {
        &self.array.as_primitive::<T>().values()[self.range.clone()]
    }

    fn widened<T: ArrowPrimitiveType, Wide: Primitive + From<T::Native>>(&self) -> Buffer<'a> {
        Vec::from_iter(self.values::<T>().iter().map(|&x| Wide::from(x))).into()
    }

    /// The descriptor and the elements that it covers, if it holds lists.
    fn rows(&self) -> Result<Option<(Segments<'a>, Self)>> {
        let (segments, array, range) = match self.array.data_type() {
            DataType::List(_) => self.ragged::<i32>()?,
            DataType::LargeList(_) => self.ragged::<i64>()?,
            &DataType::FixedSizeList(_, width) => {
                let (width, elements) = (width as usize, self.array.as_fixed_size_list().values());
                let range = self.range.start * width..self.range.end * width;
                (Segments::regular(self.range.len(), width)?, &**elements, range)
            }
            _ => return Ok(None),
        };
        let may_show_nulls = array.null_count() > 0 || array.data_type().is_nested();
        let shown = self.shown_below().filter(|_| may_show_nulls).map(|rows| {
            let (mut bits, offsets) = (BooleanBufferBuilder::new(range.len()), segments.offsets());
            rows.iter().enumerate().for_each(|(row, shown)| bits.append_n(offsets.span(row..row + 1).len(), shown));
            bits.finish()
        });
        Ok(Some((segments, Self { array, range, shown })))
    }

    fn ragged<O: OffsetSizeTrait + Primitive>(&self) -> Result<(Segments<'a>, &'a dyn Array, Range<usize>)> {
        let lists = self.array.as_list::<O>();
        let offsets = &lists.value_offsets()[self.range.start..=self.range.end];
        let (segments, covered) = Segments::from_offsets(offsets.into(), lists.values().len())?;
        Ok((segments, lists.values(), covered))
    }

    fn in_range(&self, bits: &BooleanBuffer) -> BooleanBuffer {
        bits.slice(self.range.start, self.range.len())
    }

    /// Which elements are not null, unless none is.
    fn valid(&self) -> Option<BooleanBuffer> {
        self.array.nulls().filter(|nulls| nulls.null_count() > 0).map(|nulls| self.in_range(nulls.inner()))
    }

    /// Which elements show what is in them.
    fn shown_below(&self) -> Option<BooleanBuffer> {
        match (self.shown.clone(), self.valid()) {
            (Some(shown), Some(valid)) => Some(&shown & &valid),
            (shown, valid) => shown.or(valid),
        }
    }

    /// The first null that is shown.
    fn first_null(&self) -> Option<usize> {
        let nulls = !&self.valid()?;
        self.shown.as_ref().map_or(nulls.clone(), |shown| shown & &nulls).set_indices().next()
    }
}
