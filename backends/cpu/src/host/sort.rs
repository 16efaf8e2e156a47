//! Sorts within rows, on all threads. A task takes a run of whole rows, but a *long* row is shared among them all.

mod long;
#[cfg(test)]
mod tests;

use super::{Datum, memory::Memory};
use crate::{Cpu, kernel::Target};
use flatwork_segmented::sort::Keys;
use flatwork_segmented::{Buffer, Offsets, Result, ScalarType};
use smallvec::SmallVec;
use std::ops::Range;

const MAX_TASKS: usize = 1024;
/// A row is long from this length, where counting its keys begins to pay, if it is also half of a thread's share.
const LEAST_LONG: usize = 512;

/// Each row sorted, or the positions within the row that sort it. Ascending, stable, NaN last, -0.0 equal to 0.0.
pub(super) fn rows(
    cpu: &Cpu,
    memory: &mut Memory,
    keys: &Buffer,
    rows: Offsets,
    positions: bool,
) -> Result<Buffer<'static>> {
    if keys.ty().width() == 1 {
        return rows_of_bytes(cpu, memory, keys, rows, positions);
    }
    let mut out = memory.allocate(if positions { ScalarType::U64 } else { keys.ty() }, keys.len())?;
    if keys.is_empty() {
        return Ok(out);
    }
    let (total, ty, keys) = (keys.len(), out.ty(), Keys::new(cpu.isa, keys));
    let target = Target::of_buffer(&mut out);
    let sort_short = |short: Range<usize>| {
        let span = rows.span(short.clone());
        // SAFETY: each task has its own rows.
        keys.sort_rows(rows, short, positions, unsafe { target.lanes(span.start, span.len()) });
    };
    let least_long = LEAST_LONG.min(cpu.grain);
    if total < least_long && rows.rows() < cpu.grain {
        sort_short(0..rows.rows());
        return Ok(out);
    }

    let (long, short) = schedule(cpu, rows, least_long.max(total / (2 * cpu.workers.count())));
    cpu.workers.map(short.len(), |task| sort_short(short[task].clone()));
    for span in long {
        // SAFETY: no task is running.
        let out = unsafe { target.lanes(span.start, span.len()) };
        let row = long::Row { cpu, keys: keys.slice(span.clone()), len: span.len() };
        if positions { row.positions(memory, out) } else { row.sample_sort(memory, None, ty, out) }?;
    }
    Ok(out)
}

type Ranges = SmallVec<[Range<usize>; 4]>;

/// The elements of each row that has at least `least_long`, and all other rows in runs of about equal work.
fn schedule(cpu: &Cpu, rows: Offsets, least_long: usize) -> (Ranges, Ranges) {
    let work = |row: usize| row + rows.start(row);
    let tasks = (work(rows.rows()) / cpu.grain).clamp(1, MAX_TASKS);
    let share = work(rows.rows()).div_ceil(tasks);
    let (mut long, mut short, mut first) = (Ranges::new(), Ranges::new(), 0);
    while first < rows.rows() {
        // A run ends with the row that fills it, so only that one can be long.
        let is_full = |end| work(end) - work(first) >= share || rows.span(first..end).len() >= least_long;
        let (mut last, mut beyond) = (first, rows.rows());
        while last + 1 < beyond {
            let middle = last.midpoint(beyond);
            if is_full(middle) { beyond = middle } else { last = middle }
        }
        let span = rows.span(last..beyond);
        let run = first..if span.len() >= least_long { last } else { beyond };
        long.extend((run.end == last).then_some(span));
        match short.last_mut() {
            Some(before) if before.end == first && work(run.end) - work(before.start) <= share => before.end = run.end,
            _ => short.extend(Some(run).filter(|run| !run.is_empty())),
        }
        first = beyond;
    }
    (long, short)
}

/// Bytes are sorted as `u32`.
fn rows_of_bytes(
    cpu: &Cpu,
    memory: &mut Memory,
    keys: &Buffer,
    offsets: Offsets,
    positions: bool,
) -> Result<Buffer<'static>> {
    let wide = convert(cpu, memory, keys, ScalarType::U32, |byte: u8| u32::from(byte))?;
    let sorted = rows(cpu, memory, &wide, offsets, positions)?;
    memory.release(Datum::Buffer(wide));
    if positions {
        return Ok(sorted);
    }
    let narrow = convert(cpu, memory, &sorted, keys.ty(), |word: u32| word as u8);
    memory.release(Datum::Buffer(sorted));
    narrow
}

fn convert<A: bytemuck::Pod + Sync, B: bytemuck::Pod>(
    cpu: &Cpu,
    memory: &mut Memory,
    from: &Buffer,
    ty: ScalarType,
    convert: impl Fn(A) -> B + Sync,
) -> Result<Buffer<'static>> {
    let (from, mut out) = (bytemuck::cast_slice::<_, A>(from.bytes()), memory.allocate(ty, from.len())?);
    let (target, parts) = (Target::of_buffer(&mut out), cpu.parts(from.len()));
    cpu.workers.map(parts.count, |task| {
        let part = parts.range(task);
        // SAFETY: each task has its own part.
        let out = bytemuck::cast_slice_mut(unsafe { target.lanes(part.start, part.len()) });
        out.iter_mut().zip(&from[part]).for_each(|(out, &x)| *out = convert(x));
    });
    Ok(out)
}
