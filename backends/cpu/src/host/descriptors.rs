//! Builds descriptors: from stored lengths, from stored `bool`s, and from other descriptors.

use super::{Descriptor, Host};
use crate::{kernel::Target, workers::Parts};
use flatwork_segmented::simd::{BLOCK, Isa, MAX_TILE, Mask, padded};
use flatwork_segmented::{Buffer, Offsets, Result, ScalarType, Segments};
use std::sync::Arc;

/// The descriptor of a subset: a bit per row, and for each word of those the number of bits that are set before it.
pub(crate) struct Ranks {
    isa: Isa,
    /// They end with a word of zeros.
    pub words: Buffer<'static>,
    pub before: Buffer<'static>,
}

impl Ranks {
    /// The number of rows before `row` that have an element.
    #[inline]
    pub fn start(&self, row: usize) -> usize {
        let mut rows = [row];
        self.look_up(&mut rows);
        rows[0]
    }

    /// Replaces each row number by its [start](Self::start).
    pub fn look_up(&self, rows: &mut [usize]) {
        self.isa.rank_bits(self.words.as_slice(), self.before.as_slice(), rows);
    }
}

/// About how many scalars could be copied in the time that a descriptor takes for a row.
const ROW_COST: usize = 16;

impl<'a> Host<'a> {
    fn row_parts(&self, rows: usize) -> Parts {
        Parts { len: rows, ..self.cpu.parts(rows.saturating_mul(ROW_COST)) }
    }

    pub(super) fn describe(&mut self, lengths: &[usize]) -> Result<Descriptor<'a>> {
        let parts = self.row_parts(lengths.len());
        let sum = |part| lengths[parts.range(part)].iter().map(|&length| length as u128).sum::<u128>();
        let (mut starts, mut total) = (self.cpu.workers.map(parts.count, sum), 0);
        for start in &mut starts {
            total += std::mem::replace(start, total);
        }
        let total = usize::try_from(total).map_err(|_| super::too_many_elements())?;
        self.ragged(lengths.len(), total, |part| {
            let mut end = starts[part] as usize;
            move |first, ends: &mut [usize]| {
                for (out, length) in ends.iter_mut().zip(&lengths[first..]) {
                    end += length;
                    *out = end;
                }
            }
        })
    }

    pub(super) fn compose(&mut self, outer: &Descriptor, inner: &Descriptor, rows: usize) -> Result<Descriptor<'a>> {
        let total = inner.size(outer.size(rows)?)?;
        if let (Descriptor::Regular(outer), Descriptor::Regular(inner)) = (outer, inner) {
            return Ok(Descriptor::Regular(outer.saturating_mul(*inner)));
        }
        self.ragged(rows, total, |_| {
            |first, ends: &mut [usize]| {
                match outer {
                    Descriptor::Ragged(outer)
                        if let Offsets::U32(offsets) = outer.offsets()
                            && rows < offsets.len() =>
                    {
                        ends.iter_mut()
                            .zip(&offsets[first + 1..])
                            .for_each(|(end, offset)| *end = (offset - offsets[0]) as usize);
                    }
                    _ => {
                        ends.iter_mut().zip(first + 1..).for_each(|(end, row)| *end = row);
                        outer.look_up(ends, false);
                    }
                }
                inner.look_up(ends, false);
            }
        })
    }

    /// The rows of all `pieces`, end to end.
    pub(super) fn chain(&mut self, pieces: &[Offsets]) -> Result<Descriptor<'a>> {
        let (mut starts, mut rows, mut total) = (Vec::with_capacity(pieces.len()), 0usize, 0usize);
        for piece in pieces {
            starts.push((rows, total));
            let sums = rows.checked_add(piece.rows()).zip(total.checked_add(piece.total()));
            (rows, total) = sums.ok_or_else(super::too_many_elements)?;
        }
        self.ragged(rows, total, |_| {
            |first, ends: &mut [usize]| {
                let from = starts.partition_point(|&(row, _)| row <= first) - 1;
                let all_ends = pieces[from..].iter().zip(&starts[from..]).flat_map(|(piece, &(row, start))| {
                    (first.saturating_sub(row)..piece.rows()).map(move |row| start + piece.start(row + 1))
                });
                ends.iter_mut().zip(all_ends).for_each(|(out, end)| *out = end);
            }
        })
    }

    /// `rows` rows, whose ends each part's writer gives a few at a time, in order, from the row with a given number.
    fn ragged<W: FnMut(usize, &mut [usize])>(
        &mut self,
        rows: usize,
        total: usize,
        writer: impl Fn(usize) -> W + Sync,
    ) -> Result<Descriptor<'a>> {
        const BATCH: usize = 256;
        let ty = if u32::try_from(total).is_ok() { ScalarType::U32 } else { ScalarType::U64 };
        let (mut offsets, parts) = (self.memory.allocate(ty, rows.saturating_add(1))?, self.row_parts(rows));
        let target = Target::of_buffer(&mut offsets);
        // SAFETY: no task has started.
        unsafe { target.lanes(0, 1) }.fill(0);
        self.cpu.workers.map(parts.count, |part| {
            let (range, mut write, mut ends) = (parts.range(part), writer(part), [0; BATCH]);
            for first in range.clone().step_by(BATCH) {
                let ends = &mut ends[..BATCH.min(range.end - first)];
                write(first, ends);
                // SAFETY: each task has rows of its own.
                let out = unsafe { target.lanes(first + 1, ends.len()) };
                match ty {
                    ScalarType::U32 => bytemuck::cast_slice_mut(out)
                        .iter_mut()
                        .zip(ends)
                        .for_each(|(out, end): (&mut u32, _)| *out = *end as u32),
                    _ => out.copy_from_slice(bytemuck::cast_slice(ends)),
                }
            }
        });
        Ok(Descriptor::Ragged(Segments::from_offsets(offsets, total)?.0))
    }

    pub(super) fn rank(&mut self, keeps: &[u8]) -> Result<Descriptor<'a>> {
        let count = keeps.len().div_ceil(BLOCK);
        let (mut words, mut before) =
            (self.memory.allocate(ScalarType::U64, count + 1)?, self.memory.allocate(ScalarType::U64, count + 1)?);
        let (target, parts) = (Target::of_buffer(&mut words), self.row_parts(count));
        // SAFETY: no task has started.
        unsafe { target.lanes(count, 1) }.fill(0);
        self.cpu.workers.map(parts.count, |part| {
            let range = parts.range(part);
            let bools = &keeps[range.start * BLOCK..keeps.len().min(range.end * BLOCK)];
            for (bools, first) in bools.chunks(MAX_TILE).zip(range.step_by(MAX_TILE / BLOCK)) {
                let mask = if bools.len() == padded(bools.len()) {
                    Mask::from_bools(self.cpu.isa, bools.len(), bools)
                } else {
                    let mut whole = [0; MAX_TILE];
                    whole[..bools.len()].copy_from_slice(bools);
                    Mask::from_bools(self.cpu.isa, bools.len(), &whole)
                };
                // SAFETY: each task has words of its own.
                unsafe { target.lanes(first, mask.words().len()) }.copy_from_slice(bytemuck::cast_slice(mask.words()));
            }
        });
        let (isa, target) = (self.cpu.isa, Target::of_buffer(&mut before));
        // SAFETY: no other thread has it.
        isa.count_bits(words.as_slice(), bytemuck::cast_slice_mut(unsafe { target.lanes(0, count + 1) }));
        Ok(Descriptor::Subset(Arc::new(Ranks { isa, words, before })))
    }
}
