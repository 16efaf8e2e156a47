//! Whole arrays on the host: from the root values that are their parts and back, and joined end to end.

use crate::walk::Host;
use crate::{Datum, Descriptor, Machine, lengths_differ, too_many_elements};
use flatwork_lifting::flat::{Columns, ValueId};
use flatwork_segmented::{Buffer, Column, Result, ScalarType, Segments};
use std::borrow::Borrow;
use std::sync::Arc;

/// The array whose parts come next: its length, and then those of `shape`.
pub(crate) fn assemble<'a>(
    machine: &mut impl Machine,
    shape: &Columns,
    parts: &mut impl Iterator<Item = Datum<'a>>,
) -> Result<Column<'a>> {
    let len = parts.next().unwrap_or_default().size();
    elements(machine, shape, len, &mut |_| parts.next().unwrap_or_default())
}

/// An array of `len` elements, from what `part` gives for each value that `shape` names.
pub(crate) fn elements<'a, D: Borrow<Datum<'a>>>(
    machine: &mut impl Machine,
    shape: &Columns,
    len: usize,
    part: &mut impl FnMut(ValueId) -> D,
) -> Result<Column<'a>> {
    Ok(match shape {
        Columns::Scalars(id) => Column::Scalars(prefix(part(*id).borrow().buffer(), len)?),
        Columns::Tuples(fields) => {
            Column::Tuples(len, fields.iter().map(|field| elements(machine, field, len, part)).collect::<Result<_>>()?)
        }
        Columns::Rows(id, inner) => {
            let segments = segments(machine, part(*id).borrow().descriptor(), len)?;
            let inner = elements(machine, inner, segments.total(), part)?;
            Column::rows(segments, inner)
        }
    })
}

/// The first `rows` rows of `descriptor`.
pub(crate) fn segments<'a>(
    machine: &mut impl Machine,
    descriptor: &Descriptor<'a>,
    rows: usize,
) -> Result<Segments<'a>> {
    match descriptor {
        Descriptor::Regular(width) => Segments::regular(rows, *width),
        Descriptor::Ragged(segments) if rows <= segments.rows() => Ok(segments.cut(0..rows)?.0),
        _ => machine.compose(descriptor, &Descriptor::Regular(1), rows, descriptor.size(rows)?),
    }
}

/// The sum of some numbers of elements.
fn total(mut counts: impl Iterator<Item = usize>) -> Result<usize> {
    counts.try_fold(0, usize::checked_add).ok_or_else(too_many_elements)
}

#[inline]
pub(crate) fn prefix<'a>(buffer: &Buffer<'a>, len: usize) -> Result<Buffer<'a>> {
    if len <= buffer.len() { Ok(buffer.slice(0..len)) } else { Err(lengths_differ(len, buffer.len())) }
}

impl<'a, M: Machine> Host<'a, M> {
    /// The parts of the array that has the elements of all `pieces`. If just one has any, nothing is copied.
    pub fn join(&mut self, shape: &Columns, pieces: &[Column<'a>]) -> Result<Vec<Datum<'a>>> {
        let len = total(pieces.iter().map(Column::len))?;
        let mut parts = vec![Datum::Scalar(len.into())];
        self.join_elements(shape, pieces.iter().collect(), &mut parts)?;
        Ok(parts)
    }

    fn join_elements(
        &mut self,
        shape: &Columns,
        mut pieces: Vec<&Column<'a>>,
        parts: &mut Vec<Datum<'a>>,
    ) -> Result<()> {
        pieces.retain(|piece| !piece.is_empty());
        macro_rules! each {
            ($pattern:pat => $part:expr) => {
                pieces
                    .iter()
                    .map(|piece| if let $pattern = piece { $part } else { unreachable!("the pieces have one type") })
            };
        }
        match shape {
            Columns::Scalars(id) => {
                let buffers: Vec<_> = each!(Column::Scalars(buffer) => buffer).collect();
                let ty = self.script.plan.flat[*id].ty();
                parts.push(Datum::Buffer(if let [only] = buffers[..] {
                    only.clone()
                } else {
                    self.copy(ty, &buffers)?
                }));
            }
            Columns::Tuples(fields) => {
                for (index, field) in fields.iter().enumerate() {
                    self.join_elements(field, each!(Column::Tuples(_, fields) => &fields[index]).collect(), parts)?;
                }
            }
            Columns::Rows(_, inner) => {
                let descriptor = if let [Column::Rows(only)] = pieces[..] {
                    Descriptor::of(&only.0)
                } else {
                    let segments: Vec<_> = each!(Column::Rows(rows) => &rows.0).collect();
                    let rows = total(segments.iter().map(|piece| piece.rows()))?;
                    let elements = total(segments.iter().map(|piece| piece.total()))?;
                    Descriptor::Ragged(self.machine.chain(&segments, rows, elements)?)
                };
                parts.push(Datum::Descriptor(descriptor));
                self.join_elements(inner, each!(Column::Rows(rows) => &rows.1).collect(), parts)?;
            }
        }
        Ok(())
    }

    /// A new buffer with the scalars of all `buffers`.
    pub fn copy(&mut self, ty: ScalarType, buffers: &[&Buffer]) -> Result<Buffer<'static>> {
        self.machine.copy(ty, buffers).inspect(|joined| self.cost.elements += joined.len() as u64)
    }

    pub fn release_columns(&mut self, mut columns: Vec<Column>) {
        while let Some(column) = columns.pop() {
            let datum = match column {
                Column::Scalars(buffer) => Datum::Buffer(buffer),
                Column::Tuples(_, fields) => {
                    columns.extend_from_slice(&fields);
                    continue;
                }
                Column::Rows(rows) => {
                    let (segments, elements) = Arc::unwrap_or_clone(rows);
                    columns.push(elements);
                    Datum::Descriptor(Descriptor::Ragged(segments))
                }
            };
            self.machine.release(datum);
        }
    }
}
