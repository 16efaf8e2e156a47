//! Moves a program's inputs into the root values, and its result out of them.

use super::columns::assemble;
use super::{Datum, Descriptor, Host};
use flatwork_lifting::flat::{Columns, Op, Packed};
use flatwork_segmented::{Column, Result, Value};

impl<'a> Host<'a> {
    pub(super) fn bind(&mut self, packed: &Packed, input: &Value<'a>) {
        match (packed, input) {
            (Packed::Scalar(id), Value::Scalar(scalar)) => self.data[*id] = Datum::Scalar(*scalar),
            (Packed::Tuple(parts), Value::Tuple(fields)) => {
                parts.iter().zip(fields).for_each(|(part, field)| self.bind(part, field))
            }
            (Packed::Array(len, columns), Value::Array(column)) => {
                self.data[*len] = Datum::Scalar(column.len().into());
                self.bind_column(columns, column);
            }
            _ => panic!("an input is not of the program's type"),
        }
    }

    fn bind_column(&mut self, columns: &Columns, column: &Column<'a>) {
        match (columns, column) {
            (Columns::Scalars(id), Column::Scalars(buffer)) => self.data[*id] = Datum::Buffer(buffer.clone()),
            (Columns::Tuples(parts), Column::Tuples(_, fields)) => {
                parts.iter().zip(fields.iter()).for_each(|(part, field)| self.bind_column(part, field));
            }
            (Columns::Rows(id, elements), Column::Rows(rows)) => {
                let descriptor = &self.code.plan.flat[*id];
                match rows.0.width().filter(|_| descriptor.op == Op::Regular) {
                    Some(width) => self.data[descriptor.args[0]] = Datum::Scalar(width.into()),
                    None => self.data[*id] = Datum::Descriptor(Descriptor::Ragged(rows.0.clone())),
                }
                self.bind_column(elements, &rows.1);
            }
            _ => panic!("an input is not of the program's type"),
        }
    }

    pub(super) fn extract(&mut self, packed: &Packed) -> Result<Value<'static>> {
        Ok(match packed {
            Packed::Scalar(id) => Value::Scalar(self.data[*id].scalar()),
            Packed::Tuple(fields) => {
                Value::Tuple(fields.iter().map(|field| self.extract(field)).collect::<Result<_>>()?)
            }
            Packed::Array(_, shape) => {
                let parts = packed.parts().into_iter().map(|id| self.data[id].clone());
                let column = assemble(shape, &mut { parts })?;
                Value::Array(column.to_owned_with(&mut |borrowed| self.copy(borrowed.ty(), &[borrowed]))?)
            }
        })
    }
}
