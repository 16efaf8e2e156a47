//! Sorts one long row on all threads.

use super::{Datum, Memory};
use crate::{Cpu, kernel::Target, workers::Parts};
use bytemuck::cast_slice_mut;
use flatwork_segmented::sort::{Keys, SampleSort};
use flatwork_segmented::{Offsets, Result, ScalarType};
use std::{ops::Range, sync::atomic::AtomicU64};

/// A sample sort cuts each of `n` chunks into `n` pieces, which should be at least about this long.
const PIECE: usize = 2048;
/// With more counters than this, a counting sort misses the cache so often that comparing is faster.
const MAX_COUNTERS: usize = 1 << 20;

pub(super) struct Row<'a> {
    pub cpu: &'a Cpu,
    pub keys: Keys<'a>,
    pub len: usize,
}

impl Row<'_> {
    /// How many threads it can keep busy.
    fn threads(&self) -> usize {
        (self.len / self.cpu.grain).clamp(1, self.cpu.workers.count())
    }

    /// Counting does less for each key than comparing, and its threads write to the same cache lines.
    fn counting_threads(&self) -> usize {
        (self.len / self.cpu.grain / 4).clamp(1, self.threads())
    }

    /// One of `count` nearly equal parts of the row.
    fn chunk(&self, index: usize, count: usize) -> Range<usize> {
        Parts { count, len: self.len }.range(index)
    }

    pub fn positions(&self, memory: &mut Memory, out: &mut [u8]) -> Result<()> {
        let chunks = self.threads();
        let extremes = |chunk| self.keys.slice(self.chunk(chunk, chunks)).extremes();
        let extremes = self.cpu.workers.map(chunks, extremes).into_iter();
        let (least, greatest) = extremes.fold((i64::MAX, i64::MIN), |a, b| (a.0.min(b.0), a.1.max(b.1)));
        let spread = greatest.abs_diff(least) as usize;
        // One thread sums the counters of all chunks, which must take no longer than a chunk does.
        let chunks = self.counting_threads();
        let is_narrow = spread < MAX_COUNTERS.min(self.len / chunks / chunks);
        if is_narrow && self.keys.are_integers() && u32::try_from(self.len).is_ok() {
            self.counting_sort(memory, least, spread + 1, out)
        } else {
            self.sample_sort(memory, Some((least, greatest)), ScalarType::U64, out)
        }
    }

    /// The positions of keys whose ranks are among the `ranks` from `least`. Each chunk has its own counters.
    fn counting_sort(&self, memory: &mut Memory, least: i64, ranks: usize, out: &mut [u8]) -> Result<()> {
        // A cache line between the chunks' counters keeps threads from contending for it.
        let (chunks, pitch) = (self.counting_threads(), ranks + 32);
        let mut buffer = memory.allocate(ScalarType::U32, chunks * pitch)?;
        let counters = Target::of_buffer(&mut buffer);
        let in_chunks = |task: &(dyn Fn(usize, Keys, &mut [u32]) + Sync)| {
            self.cpu.workers.map(chunks, |chunk| {
                let span = self.chunk(chunk, chunks);
                // SAFETY: each chunk has its own counters.
                let counters = unsafe { counters.lanes(chunk * pitch, ranks) };
                task(span.start, self.keys.slice(span), cast_slice_mut(counters));
            })
        };
        in_chunks(&|_, keys, counts| keys.count(least, counts));

        // SAFETY: no task is running.
        let (counts, mut before) = (cast_slice_mut::<_, u32>(unsafe { counters.lanes(0, chunks * pitch) }), 0);
        for rank in 0..ranks {
            for chunk in 0..chunks {
                before += std::mem::replace(&mut counts[chunk * pitch + rank], before);
            }
        }

        let out: &mut [u64] = cast_slice_mut(out);
        // SAFETY: the atomics are laid out as the integers are on a 64-bit target, and take over their unique borrow.
        let out = unsafe { &*(std::ptr::from_mut(out) as *const [AtomicU64]) };
        in_chunks(&|first, keys, next_slots| keys.place(least, first, next_slots, out));
        memory.release(Datum::Buffer(buffer));
        Ok(())
    }

    /// Writes values, or positions if it is given the keys' extremes, as scalars of type `ty`.
    pub fn sample_sort(
        &self,
        memory: &mut Memory,
        extremes: Option<(i64, i64)>,
        ty: ScalarType,
        out: &mut [u8],
    ) -> Result<()> {
        if self.threads() == 1 {
            self.keys.sort_rows(Offsets::Regular { rows: 1, width: self.len }, 0..1, extremes.is_some(), out);
            return Ok(());
        }
        let buckets = (self.len / PIECE).isqrt().max(4 * self.threads());
        let (sort, width) = (SampleSort::new(self.keys, extremes, buckets), ty.width());
        let mut scratch = memory.allocate(ty, self.len)?;
        let target = Target::of_buffer(&mut scratch);
        let chunks = self.cpu.workers.map(buckets, |chunk| {
            let span = self.chunk(chunk, buckets);
            // SAFETY: each chunk has its own words.
            sort.deal(span.clone(), unsafe { target.lanes(span.start, span.len()) })
        });

        let (dealt, target) = (scratch.bytes(), Target::new(out, width));
        self.cpu.workers.map(buckets, |bucket| {
            let before: usize = chunks.iter().map(|chunk| chunk.piece(bucket).start - chunk.piece(0).start).sum();
            let pieces = chunks.iter().map(|chunk| chunk.piece(bucket));
            // SAFETY: each bucket starts where the one before it ends.
            let (words, mut filled) =
                (unsafe { target.lanes(before, pieces.clone().map(|piece| piece.len()).sum()) }, 0);
            for piece in pieces.map(|piece| &dealt[piece.start * width..piece.end * width]) {
                words[filled..][..piece.len()].copy_from_slice(piece);
                filled += piece.len();
            }
            sort.sort_bucket(words);
        });
        sort.finish(&chunks, out);
        memory.release(Datum::Buffer(scratch));
        Ok(())
    }
}
