//! Copies the elements of a column in another order, a buffer at a time.

use super::{room_for, zeros};
use crate::{Buffer, Column, Error, ErrorKind, Primitive, Result, ScalarType, Segments};
use std::ops::Range;

/// Calls a generic function at the scalar type of its first argument, a buffer.
macro_rules! typed {
    ($function:ident($buffer:ident, $($arg:ident),*)) => {
        match $buffer.ty() {
            ScalarType::Bool => $function::<bool>($buffer, $($arg),*),
            ScalarType::U8 => $function::<u8>($buffer, $($arg),*),
            ScalarType::I32 => $function::<i32>($buffer, $($arg),*),
            ScalarType::U32 => $function::<u32>($buffer, $($arg),*),
            ScalarType::I64 => $function::<i64>($buffer, $($arg),*),
            ScalarType::U64 => $function::<u64>($buffer, $($arg),*),
            ScalarType::F32 => $function::<f32>($buffer, $($arg),*),
            ScalarType::F64 => $function::<f64>($buffer, $($arg),*),
        }
    };
}

/// Moves each element of `column` to its destination. Each position must be the destination of one element.
pub(super) fn permute(column: &Column, destinations: &[usize]) -> Result<Column<'static>> {
    Ok(match column {
        Column::Scalars(buffer) => Column::Scalars(typed!(permute_buffer(buffer, destinations))?),
        Column::Tuples(len, fields) => {
            Column::Tuples(*len, fields.iter().map(|field| permute(field, destinations)).collect::<Result<_>>()?)
        }
        Column::Rows(_) => gather(column, &scatter(0..column.len(), destinations)?)?,
    })
}

fn permute_buffer<T: Primitive>(buffer: &Buffer, destinations: &[usize]) -> Result<Buffer<'static>> {
    scatter(buffer.as_slice::<T>().iter().copied(), destinations).map(Buffer::from)
}

fn scatter<T: Primitive>(values: impl Iterator<Item = T>, destinations: &[usize]) -> Result<Vec<T>> {
    let mut moved = zeros(destinations.len())?;
    values.zip(destinations).for_each(|(value, &destination)| moved[destination] = value);
    Ok(moved)
}

/// The elements of `column` at `positions`, which must be in bounds.
pub(super) fn gather(column: &Column, positions: &[usize]) -> Result<Column<'static>> {
    gather_runs(column, positions.iter().map(|&position| position..position + 1))
}

fn gather_runs(column: &Column, runs: impl Iterator<Item = Range<usize>> + Clone) -> Result<Column<'static>> {
    let len = runs.clone().map(|run| run.len()).try_fold(0, usize::checked_add);
    let len = len.ok_or_else(|| Error::new(ErrorKind::Limit, "the result has more than 2^64 elements"))?;
    Ok(match column {
        Column::Scalars(buffer) => Column::Scalars(typed!(copy_runs(buffer, runs, len))?),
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
