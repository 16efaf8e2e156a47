//! Tiles of whole rows.

use super::flags::{Flags, Marks};
use super::generate::lane_numbers;
use super::isa::Target;
use super::prefetch::Ahead;
use super::schedule::{Schedule, Windows};
use super::vector::{Vector, vectors};
use super::{BLOCK, Isa, MAX_TILE, padded};
use crate::{Offsets, Segments};
use fearless_simd::prelude::*;
use std::cell::{Cell, Ref, RefCell, RefMut};
use std::ops::Range;

/// A run of whole rows, and the scratch space of the primitives that work on it. Make one and cut it again and again.
pub struct RowTile {
    rows: usize,
    /// From zero. The last is repeated, so that the rows that pad the last block are empty.
    offsets: Box<Aligned<[u32; MAX_TILE + BLOCK]>>,
    /// These three are each worked out by the first primitive that needs them.
    schedule: Cell<Option<Schedule>>,
    windows: RefCell<Box<Windows>>,
    flags: RefCell<Box<Flags>>,
    windows_are_stale: Cell<bool>,
    flags_are_stale: Cell<bool>,
    /// Whether the flags have the ends of the rows already, from a descriptor's cache.
    has_ends: bool,
    marks: RefCell<Box<Aligned<Marks>>>,
    packed: RefCell<Box<Aligned<Packed<u64>>>>,
}

/// Room for a value for each row that is not empty.
pub(super) type Packed<T> = [T; 2 * MAX_TILE + BLOCK];

#[repr(align(64))]
struct Aligned<T>(T);

impl Default for RowTile {
    fn default() -> Self {
        Self {
            rows: 0,
            offsets: Box::new(Aligned([0; _])),
            schedule: Cell::new(None),
            windows: RefCell::new(Box::new(Windows::NONE)),
            flags: RefCell::new(Box::new(Flags::ONE_ROW)),
            windows_are_stale: Cell::new(true),
            flags_are_stale: Cell::new(true),
            has_ends: false,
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
        if let Some((bits, start)) = segments.row_ends().and_then(|ends| ends.get(offsets, first, self.elements())) {
            let (elements, flags) = (self.elements(), self.flags.get_mut());
            with_target!(isa, S => flags.copy_ends::<S>(bits, start, elements));
            self.has_ends = true;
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

    /// The [`span`](Self::span) of each row.
    #[inline]
    pub(super) fn spans(&self) -> impl ExactSizeIterator<Item = (usize, usize)> {
        self.offsets().windows(2).map(|row| (row[0] as usize, row[1] as usize))
    }

    #[inline(never)]
    pub(super) fn schedule<S: Target>(&self) -> Schedule {
        let schedule = self.schedule.get().unwrap_or_else(|| vectorized!(S, simd => Schedule::cheaper(simd, self)));
        self.schedule.set(Some(schedule));
        schedule
    }

    #[inline(never)]
    pub(super) fn windows<S: Target>(&self) -> Ref<'_, Windows> {
        if self.windows_are_stale.replace(false) {
            let windows = &mut **self.windows.borrow_mut();
            vectorized!(S, simd => windows.fit(simd, self));
        }
        Ref::map(self.windows.borrow(), |windows| &**windows)
    }

    #[inline(never)]
    pub(super) fn flags<S: Target>(&self) -> Ref<'_, Flags> {
        if self.flags_are_stale.replace(false) {
            let marks = &mut self.marks.borrow_mut().0;
            self.flags.borrow_mut().describe::<S>(self, (!self.has_ends).then_some(marks));
        }
        Ref::map(self.flags.borrow(), |flags| &**flags)
    }

    pub(super) fn packed<T: bytemuck::Pod>(&self) -> RefMut<'_, Packed<T>> {
        RefMut::map(self.packed.borrow_mut(), |packed| {
            bytemuck::cast_slice_mut(&mut packed.0).first_chunk_mut().expect("no scalar is wider than a `u64`")
        })
    }

    fn cut_for<S: Target>(&mut self, offsets: Offsets, rows: Range<usize>, max_elements: usize) {
        (self.windows_are_stale, self.flags_are_stale) = (true.into(), true.into());
        (self.schedule, self.has_ends) = (None.into(), false);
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
                Offsets::U32(offsets) => load(simd, &offsets[rows.start..], rows.len(), limit, local, #[inline(always)] |lanes, first| {
                    S::u32s::load(simd, lanes, 0) - first
                }),
                Offsets::U64(offsets) => load(simd, &offsets[rows.start..], rows.len(), limit, local, #[inline(always)] |lanes, first| {
                    let low = S::u64s::load(simd, lanes, 0) - first;
                    low.saturating_narrow(S::u64s::load(simd, lanes, S::u64s::LEN) - first)
                }),
            };
            let elements = local[self.rows];
            local[self.rows..][..BLOCK].fill(elements);
        });
    }
}

/// Copies those offsets of the first `rows` that are within `limit` of the first, less that, and counts their rows.
/// `relative` does the subtraction for a vector's worth.
#[inline(always)]
fn load<S: Simd, T: bytemuck::Pod + Into<u64>>(
    simd: S,
    offsets: &[T],
    rows: usize,
    limit: u32,
    local: &mut [u32],
    relative: impl Fn(&[T], T) -> S::u32s,
) -> usize {
    // A search by halves would wait for memory at each step, where this walk streams.
    let (first, (blocks, rest), mut count) = (offsets[0], offsets.as_chunks::<BLOCK>(), 0);
    let ahead = Ahead::far(bytemuck::cast_slice(offsets));
    for (block, local) in blocks.iter().zip(local.as_chunks_mut::<BLOCK>().0) {
        ahead.of(block);
        let mut within = 0;
        for at in vectors::<S, S::u32s>() {
            let offsets = relative(&block[at..], first);
            offsets.store(local, at);
            within |= offsets.simd_le(S::u32s::splat(simd, limit)).to_bitmask() << at;
        }
        if within != u64::MAX || count + BLOCK > rows {
            return rows.min(count + within.trailing_ones() as usize - 1);
        }
        count += BLOCK;
    }
    for offset in rest.iter().map(|&offset| offset.into() - first.into()).take_while(|&end| end <= limit.into()) {
        local[count] = offset as u32;
        count += 1;
    }
    rows.min(count - 1)
}
