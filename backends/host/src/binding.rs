//! Moves a program's inputs into the root values, and its result out of them.

use crate::columns::elements;
use crate::walk::Host;
use crate::{Datum, Descriptor, Machine};
use flatwork_lifting::flat::{Columns, Op, Packed};
use flatwork_segmented::{Column, Result, Value};

impl<'a, M: Machine> Host<'a, M> {
    pub fn bind(&mut self, packed: &Packed, input: &Value<'a>) -> Result<()> {
        match (packed, input) {
            (Packed::Scalar(id), Value::Scalar(scalar)) => self.data[*id] = Datum::Scalar(*scalar),
            (Packed::Tuple(parts), Value::Tuple(fields)) => {
                parts.iter().zip(fields).try_for_each(|(part, field)| self.bind(part, field))?
            }
            (Packed::Array(len, columns), Value::Array(column)) => {
                self.data[*len] = Datum::Scalar(column.len().into());
                self.bind_column(columns, column)?;
            }
            _ => panic!("an input is not of the program's type"),
        }
        Ok(())
    }

    fn bind_column(&mut self, columns: &Columns, column: &Column<'a>) -> Result<()> {
        match (columns, column) {
            (Columns::Scalars(id), Column::Scalars(buffer)) => {
                self.data[*id] = Datum::Buffer(buffer.clone());
                self.machine.admit(buffer)
            }
            (Columns::Tuples(parts), Column::Tuples(_, fields)) => {
                parts.iter().zip(fields.iter()).try_for_each(|(part, field)| self.bind_column(part, field))
            }
            (Columns::Rows(id, elements), Column::Rows(rows)) => {
                let descriptor = &self.script.plan.flat[*id];
                match rows.0.width().filter(|_| descriptor.op == Op::Regular) {
                    Some(width) => self.data[descriptor.args[0]] = Datum::Scalar(width.into()),
                    None => self.data[*id] = Datum::Descriptor(Descriptor::Ragged(rows.0.clone())),
                }
                rows.0.buffer().map_or(Ok(()), |offsets| self.machine.admit(offsets))?;
                self.bind_column(elements, &rows.1)
            }
            _ => panic!("an input is not of the program's type"),
        }
    }

    pub fn extract(&mut self, packed: &Packed) -> Result<Value<'static>> {
        Ok(match packed {
            Packed::Scalar(id) => Value::Scalar(self.data[*id].scalar()),
            Packed::Tuple(fields) => {
                Value::Tuple(fields.iter().map(|field| self.extract(field)).collect::<Result<_>>()?)
            }
            Packed::Array(len, shape) => {
                let column = elements(&mut self.machine, shape, self.data[*len].size(), &mut |id| &self.data[id])?;
                Value::Array(column.to_owned_with(&mut |borrowed| self.copy(borrowed.ty(), &[borrowed]))?)
            }
        })
    }
}
