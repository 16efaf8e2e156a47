//! Tiles of whole rows: where they end, and which schedule suits them.

use super::flags::{Ends, Flags, Marks};
use super::generate::lane_numbers;
use super::isa::Target;
use super::prefetch::prefetch_ahead;
use super::vector::{Vector, vectors};
use super::{BLOCK, Isa, MAX_TILE, padded};
use crate::{Offsets, Segments};
use fearless_simd::prelude::*;
use std::cell::{Cell, Ref, RefCell, RefMut};
use std::ops::Range;

/// A run of whole rows, and the scratch space of the primitives that work on it. Make one and cut it again and again.
pub struct RowTile {
    rows: usize,
    /// For expanding.
    pub(super) schedule: Schedule,
    /// The lanes of a row that a reduction takes at once, unless the flat schedule is cheaper.
    pub(super) window: Option<usize>,
    /// From zero. The last is repeated, so that the rows that pad the last block are empty.
    offsets: Box<Aligned<[u32; MAX_TILE + BLOCK]>>,
    /// With a window of less than a block: the length of each row, and the rows that do not fit theirs.
    lengths: Box<Aligned<[u8; MAX_TILE]>>,
    misfits: Box<[u32; MAX_TILE + BLOCK]>,
    misfit_count: usize,
    /// Made by the first primitive that needs them.
    flags: RefCell<Box<Flags>>,
    flags_are_stale: Cell<bool>,
    marks: RefCell<Box<Aligned<Marks>>>,
    packed: RefCell<Box<Aligned<Packed<u64>>>>,
}

/// Room for a value for each row that is not empty.
pub(super) type Packed<T> = [T; 2 * MAX_TILE + BLOCK];

/// What it costs when the processor mispredicts the end of a row, in units of what the flat schedule spends on a lane.
const SURPRISE: usize = 72;

#[repr(align(64))]
struct Aligned<T>(T);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Schedule {
    /// One loop over all lanes, steered by flags: see [`super::flat`].
    Flat,
    /// A loop for each row: see [`super::by_row`].
    ByRow,
}

impl Default for RowTile {
    fn default() -> Self {
        Self {
            rows: 0,
            schedule: Schedule::ByRow,
            window: None,
            offsets: Box::new(Aligned([0; _])),
            lengths: Box::new(Aligned([0; _])),
            misfits: Box::new([0; _]),
            misfit_count: 0,
            flags: RefCell::new(Box::new(Flags::ONE_ROW)),
            flags_are_stale: Cell::new(true),
            marks: RefCell::new(Box::new(Aligned([0; _]))),
            packed: RefCell::new(Box::new(Aligned([0; _]))),
        }
    }
}

impl RowTile {
    /// Loads the longest run from the start of `rows` that has at most `max_elements` elements and [`MAX_TILE`] rows.
    /// Returns how many rows that is: zero if the first alone is too long.
    ///
    /// # Panics
    /// If `rows` is out of bounds, or `max_elements` is more than [`MAX_TILE`].
    pub fn cut(&mut self, isa: Isa, offsets: Offsets, rows: Range<usize>, max_elements: usize) -> usize {
        assert!(max_elements <= MAX_TILE && rows.start <= rows.end && rows.end <= offsets.rows());
        let rows = rows.start..rows.start + rows.len().min(MAX_TILE);
        with_target!(isa, S => self.cut_for::<S>(offsets, rows, max_elements));
        self.rows
    }

    /// [`cut`](Self::cut) on the offsets of a descriptor, which is faster once the descriptor has had several passes.
    pub fn cut_segments(&mut self, isa: Isa, segments: &Segments, rows: Range<usize>, max_elements: usize) -> usize {
        let (offsets, first) = (segments.offsets(), rows.start);
        self.cut(isa, offsets, rows, max_elements);
        // Rows that suit a window are few, and may need no flags at all.
        if self.window.is_none()
            && let Some((bits, start)) = segments.row_ends().and_then(|ends| ends.get(offsets, first, self.elements()))
        {
            with_target!(isa, S => self.flags.borrow_mut().describe::<S>(self, Ends::Cached { bits, start }));
            self.flags_are_stale.set(false);
        }
        self.rows
    }

    /// The number of rows.
    #[inline]
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of elements in all rows.
    #[inline]
    pub fn elements(&self) -> usize {
        self.offsets.0[self.rows] as usize
    }

    /// One more offset than there are rows, from zero.
    #[inline]
    pub fn offsets(&self) -> &[u32] {
        &self.offsets.0[..=self.rows]
    }

    /// The offsets of whole blocks of rows.
    #[inline]
    pub(super) fn padded_offsets(&self) -> &[u32] {
        &self.offsets.0[..=padded(self.rows)]
    }

    /// The first lane of a row, and the one after its last.
    #[inline]
    pub(super) fn span(&self, row: u32) -> (usize, usize) {
        (self.offsets.0[row as usize] as usize, self.offsets.0[row as usize + 1] as usize)
    }

    #[inline]
    pub(super) fn lengths(&self) -> &[u8] {
        &self.lengths.0
    }

    #[inline]
    pub(super) fn misfits(&self) -> &[u32] {
        &self.misfits[..self.misfit_count]
    }

    pub(super) fn flags<S: Target>(&self) -> Ref<'_, Flags> {
        if self.flags_are_stale.replace(false) {
            self.flags.borrow_mut().describe::<S>(self, Ends::Marked(&mut self.marks.borrow_mut().0));
        }
        Ref::map(self.flags.borrow(), |flags| &**flags)
    }

    pub(super) fn packed<T: bytemuck::Pod>(&self) -> RefMut<'_, Packed<T>> {
        RefMut::map(self.packed.borrow_mut(), |packed| {
            bytemuck::cast_slice_mut(&mut packed.0).first_chunk_mut().expect("no scalar is wider than a `u64`")
        })
    }

    fn cut_for<S: Target>(&mut self, offsets: Offsets, rows: Range<usize>, max_elements: usize) {
        self.flags_are_stale.set(true);
        vectorized!(S, simd => {
            let (local, limit) = (&mut self.offsets.0, max_elements as u32);
            self.rows = match offsets {
                Offsets::Regular { width, .. } => {
                    let rows = rows.len().min(max_elements.checked_div(width).unwrap_or(MAX_TILE));
                    for at in (0..=rows).step_by(S::u32s::LEN) {
                        ((lane_numbers::<S, S::u32s>(simd) + at as u32) * width as u32).store(local, at);
                    }
                    rows
                }
                Offsets::U32(offsets) => load(simd, &offsets[rows.start..=rows.end], limit, local, #[inline(always)] |lanes, first| {
                    S::u32s::load(simd, lanes, 0) - first
                }),
                Offsets::U64(offsets) => load(simd, &offsets[rows.start..=rows.end], limit, local, #[inline(always)] |lanes, first| {
                    let low = S::u64s::load(simd, lanes, 0) - first;
                    low.saturating_narrow(S::u64s::load(simd, lanes, S::u64s::LEN) - first)
                }),
            };
            let elements = local[self.rows];
            local[self.rows..][..BLOCK].fill(elements);
            (self.schedule, self.window) = (self.cheaper_schedule(simd), self.cheapest_window(simd));
            if let Some(window) = self.window.filter(|&window| window < BLOCK) {
                self.fit(simd, window);
            }
        });
    }

    /// Compares rough costs, in units of what the flat schedule spends on one lane. A row costs about a vector.
    #[inline(always)]
    fn cheaper_schedule<S: Simd>(&self, simd: S) -> Schedule {
        let Some(spare) = self.elements().checked_sub(self.rows * S::u32s::LEN) else { return Schedule::Flat };
        let (offsets, mut before, mut surprises) = (self.padded_offsets(), S::u32s::splat(simd, 0), 0);
        for at in (0..self.rows).step_by(S::u32s::LEN) {
            let lengths = S::u32s::load(simd, offsets, at + 1) - S::u32s::load(simd, offsets, at);
            surprises += lengths.simd_ne(lengths.after::<1>(before)).to_bitmask().count_ones() as usize;
            before = lengths;
        }
        // The first row, and the padding after the last, would count whatever the lengths are.
        if surprises.saturating_sub(2) * SURPRISE <= spare { Schedule::ByRow } else { Schedule::Flat }
    }

    /// Finds the lengths and the misfits.
    #[inline(always)]
    fn fit<S: Simd>(&mut self, simd: S, window: usize) {
        let (offsets, last_start) = (&self.offsets.0, (padded(self.elements()) - window) as u32);
        let mut count = 0;
        for at in (0..self.rows).step_by(S::u32s::LEN) {
            let starts = S::u32s::load(simd, offsets, at);
            let lengths = S::u32s::load(simd, offsets, at + 1) - starts;
            let misfits =
                (lengths.simd_gt(window as u32) | starts.simd_gt(last_start) & lengths.simd_gt(0)).to_bitmask();
            (lane_numbers::<S, S::u32s>(simd) + at as u32).squeeze(misfits).store(&mut *self.misfits, count);
            count += misfits.count_ones() as usize;
            // Those of misfits may wrap, since they do not matter.
            let bytes = &mut self.lengths.0[at..at + S::u32s::LEN];
            bytes.iter_mut().zip(lengths.as_slice()).for_each(|(byte, &length)| *byte = length as u8);
        }
        self.misfit_count = count;
    }

    /// In the same units. Every row pays for a whole window, and one that is longer for a loop too.
    #[inline(always)]
    fn cheapest_window<S: Simd>(&self, simd: S) -> Option<usize> {
        const WINDOWS: [usize; 3] = [16, 32, 64];
        let (per_row, per_misfit) = (|window: usize| 4 + window * 3 / 16, 16 + S::u32s::LEN);
        let flat = self.elements() * 7 / 8 + 2 * self.rows;
        if self.rows * per_row(WINDOWS[0]) >= flat {
            return None;
        }
        let (offsets, mut longer) = (self.padded_offsets(), [0; WINDOWS.len()]);
        for at in (0..self.rows).step_by(S::u32s::LEN) {
            let lengths = S::u32s::load(simd, offsets, at + 1) - S::u32s::load(simd, offsets, at);
            for (longer, window) in longer.iter_mut().zip(WINDOWS) {
                *longer += lengths.simd_gt(window as u32).to_bitmask().count_ones() as usize;
            }
        }
        let costs = WINDOWS
            .into_iter()
            .zip(longer)
            .map(|(window, longer)| (self.rows * per_row(window) + longer * per_misfit, window));
        costs.min().filter(|&(cost, _)| cost < flat).map(|(_, window)| window)
    }
}

/// Copies the offsets that are within `limit` of the first, less that, and counts their rows.
/// `relative` does the subtraction for a vector's worth.
#[inline(always)]
fn load<S: Simd, T: Copy + Into<u64>>(
    simd: S,
    offsets: &[T],
    limit: u32,
    local: &mut [u32],
    relative: impl Fn(&[T], T) -> S::u32s,
) -> usize {
    // A search by halves would wait for memory at each step, where this walk streams.
    let (first, (blocks, rest), mut count) = (offsets[0], offsets.as_chunks::<BLOCK>(), 0);
    for (block, local) in blocks.iter().zip(local.as_chunks_mut::<BLOCK>().0) {
        prefetch_ahead(block);
        let mut within = 0;
        for at in vectors::<S, S::u32s>() {
            let offsets = relative(&block[at..], first);
            offsets.store(local, at);
            within |= offsets.simd_le(S::u32s::splat(simd, limit)).to_bitmask() << at;
        }
        if within != u64::MAX {
            return count + within.trailing_ones() as usize - 1;
        }
        count += BLOCK;
    }
    for offset in rest.iter().map(|&offset| offset.into() - first.into()).take_while(|&end| end <= limit.into()) {
        local[count] = offset as u32;
        count += 1;
    }
    count - 1
}
