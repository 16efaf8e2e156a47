//! Tiles of whole rows: where they end, and which schedule suits them.

use super::flat::Flags;
use super::isa::Target;
use super::vector::prefetch_ahead;
use super::{BLOCK, Isa, MAX_TILE, padded};
use crate::{Offsets, Segments};
use std::cell::{Ref, RefCell, RefMut};
use std::ops::Range;

/// A run of whole rows, and the scratch space of the primitives that work on it. Make one and cut it again and again.
pub struct RowTile {
    rows: usize,
    pub(super) schedule: Schedule,
    /// From zero. The last is repeated, so that the rows that pad the last block are empty.
    offsets: Box<Aligned<[u32; MAX_TILE + BLOCK]>>,
    /// Made by the first primitive that needs them.
    flags: RefCell<Box<Flags>>,
    packed: RefCell<Box<Aligned<[u64; MAX_TILE + 2 * BLOCK]>>>,
}

#[repr(align(64))]
pub(super) struct Aligned<T>(pub T);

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
            offsets: Box::new(Aligned([0; _])),
            flags: RefCell::new(Box::new(Flags::ONE_ROW)),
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

    /// [`cut`](Self::cut) on the offsets of a descriptor.
    pub fn cut_segments(&mut self, isa: Isa, segments: &Segments, rows: Range<usize>, max_elements: usize) -> usize {
        self.cut(isa, segments.offsets(), rows, max_elements)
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

    pub(super) fn flags<S: Target>(&self) -> Ref<'_, Flags> {
        if !self.flags.borrow().fresh {
            self.flags.borrow_mut().describe::<S>(self);
        }
        Ref::map(self.flags.borrow(), |flags| &**flags)
    }

    /// Room for a value for each row that is not empty.
    pub(super) fn packed<T: bytemuck::Pod>(&self) -> RefMut<'_, [T]> {
        RefMut::map(self.packed.borrow_mut(), |packed| bytemuck::cast_slice_mut(&mut packed.0))
    }

    fn cut_for<S: Target>(&mut self, offsets: Offsets, rows: Range<usize>, max_elements: usize) {
        self.flags.get_mut().fresh = false;
        vectorized!(S, _ => {
            let local = &mut self.offsets.0;
            self.rows = match offsets {
                Offsets::Regular { width, .. } => {
                    let rows = rows.len().min(max_elements.checked_div(width).unwrap_or(MAX_TILE));
                    for (row, offset) in local[..=rows].iter_mut().enumerate() {
                        *offset = (row as u32).wrapping_mul(width as u32);
                    }
                    rows
                }
                Offsets::U32(offsets) => load(&offsets[rows.start..=rows.end], max_elements, local),
                Offsets::U64(offsets) => load(&offsets[rows.start..=rows.end], max_elements, local),
            };
            let elements = local[self.rows];
            local[self.rows..][..BLOCK].fill(elements);
            self.schedule = Schedule::of(self.offsets());
        });
    }
}

/// Copies the offsets of the rows that fit, less the first, and counts those rows.
#[inline(always)]
fn load<T: Copy + Into<u64>>(offsets: &[T], max_elements: usize, local: &mut [u32]) -> usize {
    let first = offsets[0].into();
    let limit = first.saturating_add(max_elements as u64);
    // A search by halves would wait for memory at each step. This walk is a stream.
    let mut rows = 0;
    while let Some(block) = offsets.get(rows..=rows + BLOCK)
        && block[BLOCK].into() <= limit
    {
        prefetch_ahead(&block[..BLOCK]);
        rows += BLOCK;
    }
    rows += offsets[rows + 1..offsets.len().min(rows + BLOCK)].partition_point(|&end| end.into() <= limit);
    for (local, &offset) in local.iter_mut().zip(&offsets[..=rows]) {
        *local = (offset.into() as u32).wrapping_sub(first as u32);
    }
    rows
}

impl Schedule {
    /// Compares rough costs, in units of what the flat schedule spends on one lane.
    #[inline(always)]
    fn of(offsets: &[u32]) -> Self {
        const ROW: usize = 16;
        /// A row that is unlike the one before makes the processor mispredict the end of its loop.
        const SURPRISE: usize = 64;
        let rows = offsets.len() - 1;
        let Some(spare) = (offsets[rows] as usize).checked_sub(rows * ROW) else { return Self::Flat };
        let mut surprises = 0u32;
        for row in 1..rows {
            let (before, start, end) = (offsets[row - 1], offsets[row], offsets[row + 1]);
            surprises += u32::from(end.wrapping_sub(start) != start.wrapping_sub(before));
        }
        if surprises as usize * SURPRISE <= spare { Self::ByRow } else { Self::Flat }
    }
}
