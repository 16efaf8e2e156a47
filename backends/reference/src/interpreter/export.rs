//! Turns the interpreter's result into columns. Each function gives `None` if it meets poison.
//!
//! A value such as `()` holds nothing, so it needs nothing: poison there is ignored.

use super::Interpreter;
use crate::datum::{Array, Datum};
use flatwork_lifting::Site;
use flatwork_segmented::{Buffer, Column, Primitive, Result, ScalarType, Segments, Type, Value};

impl<'a> Interpreter<'_, 'a> {
    pub(super) fn export(&mut self, datum: &Datum<'a>, ty: &Type, site: Site) -> Result<Option<Value<'static>>> {
        Ok(match ty {
            Type::Scalar(_) => datum.scalar().map(Value::Scalar),
            Type::Tuple(fields) => {
                let fields = fields.iter().enumerate().map(|(index, ty)| self.export(&datum.field(index), ty, site));
                fields.collect::<Result<Option<_>>>()?.map(Value::Tuple)
            }
            Type::Array(element) => self.column(datum, element, site)?.map(Value::Array),
        })
    }

    fn column(&mut self, array: &Datum<'a>, element: &Type, site: Site) -> Result<Option<Column<'static>>> {
        let Some(array) = array.array() else { return Ok(None) };
        if let Array::Given(column) = &*array {
            return column.to_owned().map(Some);
        }
        Ok(match element {
            Type::Scalar(ty) => buffer(&array, *ty).map(Column::Scalars),
            Type::Tuple(fields) => {
                let columns = fields.iter().enumerate().map(|(index, ty)| {
                    let field = self.tabulate(array.len(), ty, site, |_, at| Ok(array.get(at).field(index)))?;
                    self.column(&field, ty, site)
                });
                columns.collect::<Result<Option<_>>>()?.map(|columns| Column::Tuples(array.len(), columns))
            }
            Type::Array(inner) => {
                let elements = self.concat(&array, inner, site)?;
                let Some(elements) = self.column(&elements, inner, site)? else { return Ok(None) };
                let lengths = array.iter().map(|row| row.array().expect("the rows were concatenated").len());
                Some(Column::rows(Segments::from_lengths(lengths)?, elements))
            }
        })
    }
}

fn buffer(array: &Array, ty: ScalarType) -> Option<Buffer<'static>> {
    fn of<T: Primitive>(array: &Array) -> Option<Buffer<'static>> {
        array.iter().map(|x| Some(x.scalar()?.get())).collect::<Option<Vec<T>>>().map(Buffer::from)
    }
    match ty {
        ScalarType::Bool => of::<bool>(array),
        ScalarType::U8 => of::<u8>(array),
        ScalarType::I32 => of::<i32>(array),
        ScalarType::U32 => of::<u32>(array),
        ScalarType::I64 => of::<i64>(array),
        ScalarType::U64 => of::<u64>(array),
        ScalarType::F32 => of::<f32>(array),
        ScalarType::F64 => of::<f64>(array),
    }
}
