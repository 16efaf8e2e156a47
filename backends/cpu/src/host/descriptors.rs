//! Builds descriptors: from stored lengths, from stored `bool`s, and from other descriptors.

use super::{Descriptor, Run, too_many_elements};
use crate::{Cpu, kernel::Target, workers::Parts};
use flatwork_host::{Ranks, offset_type};
use flatwork_segmented::simd::{BLOCK, Isa, MAX_TILE, Mask, padded};
use flatwork_segmented::{Buffer, Offsets, Result, ScalarType, Segments};

/// About how many scalars could be copied in the time that a descriptor takes for a row.
const ROW_COST: usize = 16;
/// The same for a row of a filter.
const RANK_COST: usize = 2;

/// Replaces each row number by the row's length, or else by its start.
pub(crate) fn look_up(isa: Isa, descriptor: &Descriptor, rows: &mut [usize], is_length: bool) {
    fn ragged<T: Copy + Into<u64>>(offsets: &[T], rows: &mut [usize], is_length: bool) {
        let offset = |row: usize| offsets[row.min(offsets.len() - 1)].into() as usize;
        if is_length {
            rows.iter_mut().for_each(|row| *row = offset(row.saturating_add(1)) - offset(*row));
        } else {
            rows.iter_mut().for_each(|row| *row = offset(*row) - offset(0));
        }
    }
    match descriptor {
        Descriptor::Regular(width) if is_length => rows.fill(*width),
        Descriptor::Regular(width) => rows.iter_mut().for_each(|row| *row = row.wrapping_mul(*width)),
        Descriptor::Ragged(segments) => match segments.offsets() {
            Offsets::U32(offsets) => ragged(offsets, rows, is_length),
            Offsets::U64(offsets) => ragged(offsets, rows, is_length),
            Offsets::Regular { .. } => unreachable!("a ragged descriptor has offsets"),
        },
        Descriptor::Subset(ranks) if is_length => {
            let words: &[u64] = ranks.words.as_slice();
            let bit = |row: usize| words.get(row / BLOCK).map_or(0, |word| word >> (row % BLOCK) & 1);
            rows.iter_mut().for_each(|row| *row = bit(*row) as usize);
        }
        Descriptor::Subset(ranks) => isa.rank_bits(ranks.words.as_slice(), ranks.before.as_slice(), rows),
    }
}

/// The number of elements before `row`.
#[inline]
pub(crate) fn start_of(isa: Isa, descriptor: &Descriptor, row: usize) -> usize {
    let mut rows = [row];
    match descriptor {
        Descriptor::Ragged(segments) => return segments.offsets().start(row.min(segments.rows())),
        _ => look_up(isa, descriptor, &mut rows, false),
    }
    rows[0]
}

fn row_parts(cpu: &Cpu, rows: usize) -> Parts {
    Parts { len: rows, ..cpu.parts(rows.saturating_mul(ROW_COST)) }
}

pub(super) fn describe(run: &mut Run, lengths: &[usize]) -> Result<Segments<'static>> {
    let parts = row_parts(run.cpu, lengths.len());
    let sum = |part| lengths[parts.range(part)].iter().map(|&length| length as u128).sum::<u128>();
    let (mut starts, mut total) = (run.cpu.workers.for_job(parts.count).map(parts.count, sum), 0);
    for start in &mut starts {
        total += std::mem::replace(start, total);
    }
    let total = usize::try_from(total).map_err(|_| too_many_elements())?;
    ragged(run, lengths.len(), total, |part| {
        let mut end = starts[part] as usize;
        move |first, ends: &mut [usize]| {
            for (out, length) in ends.iter_mut().zip(&lengths[first..]) {
                end += length;
                *out = end;
            }
        }
    })
}

pub(super) fn compose(
    run: &mut Run,
    outer: &Descriptor,
    inner: &Descriptor,
    rows: usize,
    total: usize,
) -> Result<Segments<'static>> {
    let isa = run.cpu.isa;
    let narrow = match outer {
        Descriptor::Ragged(outer) if let Offsets::U32(offsets) = outer.offsets() => offsets.get(..=rows),
        _ => None,
    };
    if let (Some(offsets), Descriptor::Subset(ranks)) = (narrow, inner) {
        let parts = Parts { len: rows, ..run.cpu.parts(rows.saturating_mul(RANK_COST)) };
        return from_ends(run, parts, total, |part, ends| {
            let offsets = (&offsets[1..][parts.range(part)], offsets[0]);
            isa.rank_offsets(ranks.words.as_slice(), ranks.before.as_slice(), offsets, bytemuck::cast_slice_mut(ends));
        });
    }
    ragged(run, rows, total, |_| {
        |first, ends: &mut [usize]| {
            if let Some(offsets) = narrow {
                ends.iter_mut()
                    .zip(&offsets[first + 1..])
                    .for_each(|(end, offset)| *end = (offset - offsets[0]) as usize);
            } else {
                ends.iter_mut().zip(first + 1..).for_each(|(end, row)| *end = row);
                look_up(isa, outer, ends, false);
            }
            look_up(isa, inner, ends, false);
        }
    })
}

/// The rows of all `pieces`, end to end.
pub(super) fn chain(run: &mut Run, pieces: &[&Segments], rows: usize, total: usize) -> Result<Segments<'static>> {
    let (mut starts, mut next) = (Vec::with_capacity(pieces.len()), (0, 0));
    for piece in pieces {
        starts.push(next);
        next = (next.0 + piece.rows(), next.1 + piece.total());
    }
    ragged(run, rows, total, |_| {
        |first, ends: &mut [usize]| {
            let from = starts.partition_point(|&(row, _)| row <= first) - 1;
            let all_ends = pieces[from..].iter().zip(&starts[from..]).flat_map(|(piece, &(row, start))| {
                let piece = piece.offsets();
                (first.saturating_sub(row)..piece.rows()).map(move |row| start + piece.start(row + 1))
            });
            ends.iter_mut().zip(all_ends).for_each(|(out, end)| *out = end);
        }
    })
}

/// `rows` rows, whose ends each part's writer gives a few at a time, in order, from the row with a given number.
fn ragged<W: FnMut(usize, &mut [usize])>(
    run: &mut Run,
    rows: usize,
    total: usize,
    writer: impl Fn(usize) -> W + Sync,
) -> Result<Segments<'static>> {
    const BATCH: usize = 256;
    let (ty, parts) = (offset_type(total), row_parts(run.cpu, rows));
    from_ends(run, parts, total, |part, out| {
        let (mut write, mut ends) = (writer(part), [0; BATCH]);
        for (first, out) in parts.range(part).step_by(BATCH).zip(out.chunks_mut(BATCH * ty.width())) {
            let ends = &mut ends[..out.len() / ty.width()];
            write(first, ends);
            match ty {
                ScalarType::U32 => bytemuck::cast_slice_mut(out)
                    .iter_mut()
                    .zip(ends)
                    .for_each(|(out, end): (&mut u32, _)| *out = *end as u32),
                _ => out.copy_from_slice(bytemuck::cast_slice(ends)),
            }
        }
    })
}

/// The rows of `parts`. For each part, `write` gives their ends as offsets of the type that suits `total`.
fn from_ends(
    run: &mut Run,
    parts: Parts,
    total: usize,
    write: impl Fn(usize, &mut [u8]) + Sync,
) -> Result<Segments<'static>> {
    let mut offsets = run.memory.allocate(offset_type(total), parts.len.saturating_add(1))?;
    let target = Target::of_buffer(&mut offsets);
    // SAFETY: no task has started.
    unsafe { target.lanes(0, 1) }.fill(0);
    run.cpu.workers.for_job(parts.count).map(parts.count, |part| {
        let range = parts.range(part);
        // SAFETY: each task has rows of its own.
        write(part, unsafe { target.lanes(range.start + 1, range.len()) });
    });
    // SAFETY: every writer gives ends that never fall, and the last is `total`.
    Ok(unsafe { Segments::from_offsets_unchecked(offsets, total) })
}

pub(super) fn rank(run: &mut Run, keeps: &[u8]) -> Result<Ranks> {
    let (mut words, parts) = (bits(run, keeps.len())?, run.cpu.parts(keeps.len()));
    let target = Target::of_buffer(&mut words).in_bits(true);
    run.cpu.workers.for_job(parts.count).map(parts.count, |part| {
        let range = parts.range(part);
        for (bools, first) in keeps[range.clone()].chunks(MAX_TILE).zip(range.step_by(MAX_TILE)) {
            let mask = if bools.len() == padded(bools.len()) {
                Mask::from_bools(run.cpu.isa, bools.len(), bools)
            } else {
                let mut whole = [0; MAX_TILE];
                whole[..bools.len()].copy_from_slice(bools);
                Mask::from_bools(run.cpu.isa, bools.len(), &whole)
            };
            target.set_bits(first..first + bools.len(), mask.words());
        }
    });
    count_bits(run, words, keeps.len())
}

/// Words for a bit for each of `rows`, which are still to be set. The bits after those are zero, and fill a word at least.
pub(super) fn bits(run: &mut Run, rows: usize) -> Result<Buffer<'static>> {
    let count = rows.div_ceil(BLOCK) + 1;
    let mut words = run.memory.allocate(ScalarType::U64, count)?;
    let target = Target::of_buffer(&mut words);
    // SAFETY: no other thread has it.
    unsafe { target.lanes(rows / BLOCK, count - rows / BLOCK) }.fill(0);
    Ok(words)
}

/// The subset whose [`bits`] have been set.
pub(super) fn count_bits(run: &mut Run, words: Buffer<'static>, rows: usize) -> Result<Ranks> {
    let (isa, bits) = (run.cpu.isa, words.as_slice::<u64>());
    let (mut before, parts) = (run.memory.allocate(ScalarType::U64, bits.len())?, run.cpu.parts(bits.len()));
    let (workers, target) = (run.cpu.workers.for_job(parts.count), Target::of_buffer(&mut before));
    let totals = workers.map(parts.count - 1, |part| isa.count_bits(&bits[parts.range(part)], 0, &mut []));
    workers.map(parts.count, |part| {
        let range = parts.range(part);
        // SAFETY: each task has words of its own.
        let before = unsafe { target.lanes(range.start, range.len()) };
        isa.count_bits(&bits[range], totals[..part].iter().sum(), bytemuck::cast_slice_mut(before));
    });
    let total = before.as_slice::<usize>()[bits.len() - 1];
    Ok(Ranks { words, before, rows, total })
}
