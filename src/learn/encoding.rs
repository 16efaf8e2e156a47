//! Values of any type as little-endian bytes. The type is not written: the reader knows it.
//!
//! An array is its length and its column. A column of tuples is a column for each field; one of rows is their shape,
//! and the column of their elements.

use crate::io::bytes::{numbers, unaligned};
use crate::{Error, ErrorKind, Result};
use flatwork_segmented::{Column, ScalarType, ScalarValue, Segments, Type, Value};

/// Stands where regular rows have their width, and is followed by the length of each row.
const RAGGED: usize = usize::MAX;

#[derive(Default)]
pub(super) struct Encoder(pub Vec<u8>);

impl Encoder {
    pub fn size(&mut self, size: usize) {
        self.0.extend((size as u64).to_le_bytes());
    }

    pub fn text(&mut self, text: &str) {
        self.size(text.len());
        self.0.extend(text.as_bytes());
    }

    pub fn value(&mut self, value: &Value) -> Result<()> {
        match value {
            Value::Scalar(scalar) => self.0.extend(&scalar.bits().to_le_bytes()[..scalar.ty().width()]),
            Value::Tuple(fields) => fields.iter().try_for_each(|field| self.value(field))?,
            Value::Array(column) => {
                column.fetch()?;
                self.size(column.len());
                self.column(column);
            }
        }
        Ok(())
    }

    fn column(&mut self, column: &Column) {
        match column {
            Column::Scalars(numbers) => self.0.extend(numbers.bytes()),
            Column::Tuples(_, fields) => fields.iter().for_each(|field| self.column(field)),
            Column::Rows(rows) => {
                let (segments, elements) = &**rows;
                self.size(segments.width().unwrap_or(RAGGED));
                if segments.width().is_none() {
                    let offsets = segments.offsets();
                    (0..segments.rows()).for_each(|row| self.size(offsets.span(row..row + 1).len()));
                }
                self.column(elements);
            }
        }
    }
}

/// The bytes that are still to be read. Memory is only ever taken for bytes that are there.
pub(super) struct Decoder<'a>(pub &'a [u8]);

impl<'a> Decoder<'a> {
    fn take(&mut self, count: usize, width: usize) -> Result<&'a [u8]> {
        count.checked_mul(width).and_then(|len| self.0.split_off(..len)).ok_or_else(oversized)
    }

    pub fn size(&mut self) -> Result<usize> {
        Ok(self.scalar(ScalarType::U64)?.get())
    }

    pub fn text(&mut self) -> Result<&'a str> {
        let len = self.size()?;
        str::from_utf8(self.take(len, 1)?).map_err(|_| damaged("a name in it is not text"))
    }

    pub fn scalar(&mut self, ty: ScalarType) -> Result<ScalarValue> {
        let mut bytes = [0; 8];
        bytes[..ty.width()].copy_from_slice(self.take(1, ty.width())?);
        Ok(ScalarValue::from_bits(ty, u64::from_le_bytes(bytes)))
    }

    pub fn value(&mut self, ty: &Type) -> Result<Value<'static>> {
        Ok(match ty {
            Type::Scalar(ty) => Value::Scalar(self.scalar(*ty)?),
            Type::Tuple(fields) => Value::Tuple(fields.iter().map(|field| self.value(field)).collect::<Result<_>>()?),
            Type::Array(element) => {
                let len = self.size()?;
                Value::Array(self.column(element, len)?)
            }
        })
    }

    fn column(&mut self, ty: &Type, len: usize) -> Result<Column<'static>> {
        Ok(match ty {
            Type::Scalar(ty) => Column::Scalars(numbers(*ty, self.take(len, ty.width())?)),
            Type::Tuple(fields) => {
                Column::Tuples(len, fields.iter().map(|field| self.column(field, len)).collect::<Result<_>>()?)
            }
            Type::Array(element) => {
                let segments = match self.size()? {
                    RAGGED => Segments::from_lengths(unaligned(self.take(len, size_of::<usize>())?)),
                    width => Segments::regular(len, width),
                };
                let segments = segments.map_err(|_| oversized())?;
                let elements = self.column(element, segments.total())?;
                Column::rows(segments, elements)
            }
        })
    }
}

fn oversized() -> Error {
    damaged("a size in it is larger than the file")
}

pub(super) fn damaged(cause: &str) -> Error {
    Error::new(ErrorKind::Parse, format!("the model is damaged: {cause}"))
}
