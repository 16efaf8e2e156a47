//! Whole arrays on the host: from the root values that are their parts and back, and joined end to end.

use super::{Datum, Descriptor, Host, lengths_differ};
use crate::kernel::Target;
use flatwork_lifting::flat::Columns;
use flatwork_segmented::{Buffer, Column, Result, ScalarType};

/// The array whose parts come next: its length, and then those of `shape`.
pub(super) fn assemble<'a>(shape: &Columns, parts: &mut impl Iterator<Item = Datum<'a>>) -> Result<Column<'a>> {
    let len = parts.next().unwrap_or_default().size();
    elements(shape, len, parts)
}

fn elements<'a>(shape: &Columns, len: usize, parts: &mut impl Iterator<Item = Datum<'a>>) -> Result<Column<'a>> {
    Ok(match shape {
        Columns::Scalars(_) => Column::Scalars(prefix(parts.next().unwrap_or_default().buffer(), len)?),
        Columns::Tuples(fields) => {
            Column::Tuples(len, fields.iter().map(|field| elements(field, len, parts)).collect::<Result<_>>()?)
        }
        Columns::Rows(_, inner) => {
            let segments = parts.next().unwrap_or_default().descriptor().segments(len)?;
            let inner = elements(inner, segments.total(), parts)?;
            Column::rows(segments, inner)
        }
    })
}

pub(super) fn prefix<'a>(buffer: &Buffer<'a>, len: usize) -> Result<Buffer<'a>> {
    if len <= buffer.len() { Ok(buffer.slice(0..len)) } else { Err(lengths_differ(len, buffer.len())) }
}

impl<'a> Host<'a> {
    /// The parts of the array that has the elements of all `pieces`. If just one has any, nothing is copied.
    pub(super) fn join(&mut self, shape: &Columns, pieces: &[Column<'a>]) -> Result<Vec<Datum<'a>>> {
        let len = pieces
            .iter()
            .try_fold(0, |len: usize, piece| len.checked_add(piece.len()))
            .ok_or_else(super::too_many_elements)?;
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
                let ty = self.code.plan.flat[*id].ty();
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
                    only.0.width().map_or_else(|| Descriptor::Ragged(only.0.clone()), Descriptor::Regular)
                } else {
                    self.chain(&each!(Column::Rows(rows) => rows.0.offsets()).collect::<Vec<_>>())?
                };
                parts.push(Datum::Descriptor(descriptor));
                self.join_elements(inner, each!(Column::Rows(rows) => &rows.1).collect(), parts)?;
            }
        }
        Ok(())
    }

    /// A new buffer with the scalars of all `buffers`.
    pub(super) fn copy(&mut self, ty: ScalarType, buffers: &[&Buffer]) -> Result<Buffer<'static>> {
        let mut joined = self.memory.allocate(ty, buffers.iter().map(|buffer| buffer.len()).sum())?;
        self.cost.elements += joined.len() as u64;
        let (target, mut start) = (Target::of_buffer(&mut joined), 0);
        for buffer in buffers {
            let parts = self.cpu.parts(buffer.len());
            self.cpu.workers.map(parts.count, |part| {
                let range = parts.range(part);
                // SAFETY: each task has a range of its own.
                let out = unsafe { target.lanes(start + range.start, range.len()) };
                out.copy_from_slice(&buffer.bytes()[range.start * ty.width()..][..out.len()]);
            });
            start += buffer.len();
        }
        Ok(joined)
    }
}
