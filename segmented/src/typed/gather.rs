//! Copies chosen elements of a column, a buffer at a time.

use super::room_for;
use crate::{Buffer, Column, Error, ErrorKind, Primitive, Result, ScalarType, Segments};
use std::ops::Range;

/// The elements of `column` at `positions`, which must be in bounds.
pub(super) fn gather(column: &Column, positions: &[usize]) -> Result<Column<'static>> {
    gather_runs(column, positions.iter().map(|&position| position..position + 1))
}

fn gather_runs(column: &Column, runs: impl Iterator<Item = Range<usize>> + Clone) -> Result<Column<'static>> {
    let len = runs.clone().map(|run| run.len()).try_fold(0, usize::checked_add);
    let len = len.ok_or_else(|| Error::new(ErrorKind::Limit, "the result has more than 2^64 elements"))?;
    Ok(match column {
        Column::Scalars(buffer) => Column::Scalars(match buffer.ty() {
            ScalarType::Bool => copy_runs::<bool>(buffer, runs, len),
            ScalarType::U8 => copy_runs::<u8>(buffer, runs, len),
            ScalarType::I32 => copy_runs::<i32>(buffer, runs, len),
            ScalarType::U32 => copy_runs::<u32>(buffer, runs, len),
            ScalarType::I64 => copy_runs::<i64>(buffer, runs, len),
            ScalarType::U64 => copy_runs::<u64>(buffer, runs, len),
            ScalarType::F32 => copy_runs::<f32>(buffer, runs, len),
            ScalarType::F64 => copy_runs::<f64>(buffer, runs, len),
        }?),
        Column::Tuples(_, fields) => {
            Column::Tuples(len, fields.iter().map(|field| gather_runs(field, runs.clone())).collect::<Result<_>>()?)
        }
        Column::Rows(rows) => {
            let offsets = rows.0.offsets();
            let segments = match rows.0.width() {
                Some(width) => Segments::regular(len, width)?,
                None => {
                    let mut lengths = room_for(len)?;
                    lengths.extend(runs.clone().flatten().map(|row| offsets.span(row..row + 1).len()));
                    Segments::from_lengths(lengths.iter().copied())?
                }
            };
            let spans: Vec<_> = runs.map(|run| offsets.span(run)).collect();
            Column::rows(segments, gather_runs(&rows.1, spans.iter().cloned())?)
        }
    })
}

fn copy_runs<T: Primitive>(
    buffer: &Buffer,
    runs: impl Iterator<Item = Range<usize>>,
    len: usize,
) -> Result<Buffer<'static>> {
    let (source, mut copy) = (buffer.as_slice::<T>(), room_for(len)?);
    runs.for_each(|run| copy.extend_from_slice(&source[run]));
    Ok(copy.into())
}
