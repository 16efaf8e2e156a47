//! Which schedule suits a tile. Costs are rough, in units of what the flat schedule spends on one lane.

use super::generate::lane_numbers;
use super::vector::Vector;
use super::{BLOCK, MAX_TILE, RowTile, padded};
use fearless_simd::prelude::*;

/// What it costs when the processor mispredicts the end of a row.
const SURPRISE: usize = 72;

/// How rows are expanded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Schedule {
    /// One loop over all lanes, steered by flags: see [`super::flat`].
    Flat,
    /// A loop for each row: see [`super::by_row`].
    ByRow,
}

impl Schedule {
    /// A row costs about a vector.
    #[inline(always)]
    pub fn cheaper<S: Simd>(simd: S, tile: &RowTile) -> Self {
        let Some(spare) = tile.elements().checked_sub(tile.rows() * S::u32s::LEN) else { return Self::Flat };
        let (mut before, mut surprises) = (S::u32s::splat(simd, 0), 0);
        for at in (0..tile.rows()).step_by(S::u32s::LEN) {
            let (_, lengths) = starts_and_lengths(simd, tile, at);
            surprises += lengths.simd_ne(lengths.after::<1>(before)).to_bitmask().count_ones() as usize;
            before = lengths;
        }
        // The first row, and the padding after the last, would count whatever the lengths are.
        if surprises.saturating_sub(2) * SURPRISE <= spare { Self::ByRow } else { Self::Flat }
    }
}

/// How rows are reduced: see [`super::windows`].
#[repr(C, align(64))]
pub(super) struct Windows {
    /// With a window of less than a block: the length of each row, and the rows that do not fit theirs.
    lengths: [u8; MAX_TILE],
    misfits: [u32; MAX_TILE + BLOCK],
    misfit_count: usize,
    /// The lanes of a row that a reduction takes at once, unless the flat schedule is cheaper.
    pub width: Option<usize>,
}

impl Windows {
    pub const NONE: Self = Self { lengths: [0; _], misfits: [0; _], misfit_count: 0, width: None };

    #[inline]
    pub fn lengths(&self) -> &[u8] {
        &self.lengths
    }

    #[inline]
    pub fn misfits(&self) -> &[u32] {
        &self.misfits[..self.misfit_count]
    }

    #[inline(always)]
    pub fn fit<S: Simd>(&mut self, simd: S, tile: &RowTile) {
        self.width = cheapest_window(simd, tile);
        let Some(window) = self.width.filter(|&window| window < BLOCK) else { return };
        let (last_start, mut count) = ((padded(tile.elements()) - window) as u32, 0);
        for at in (0..tile.rows()).step_by(S::u32s::LEN) {
            let (starts, lengths) = starts_and_lengths(simd, tile, at);
            let misfits =
                (lengths.simd_gt(window as u32) | starts.simd_gt(last_start) & lengths.simd_gt(0)).to_bitmask();
            (lane_numbers::<S, S::u32s>(simd) + at as u32).squeeze(misfits).store(&mut self.misfits, count);
            count += misfits.count_ones() as usize;
            // Those of misfits may wrap, since they do not matter.
            let bytes = &mut self.lengths[at..at + S::u32s::LEN];
            bytes.iter_mut().zip(lengths.as_slice()).for_each(|(byte, &length)| *byte = length as u8);
        }
        self.misfit_count = count;
    }
}

/// Every row pays for a whole window, and one that is longer for a loop too.
#[inline(always)]
fn cheapest_window<S: Simd>(simd: S, tile: &RowTile) -> Option<usize> {
    const WINDOWS: [usize; 3] = [16, 32, 64];
    let (per_row, per_misfit) = (|window: usize| 4 + window * 3 / 16, 16 + S::u32s::LEN);
    let flat = tile.elements() * 7 / 8 + 2 * tile.rows();
    if tile.rows() * per_row(WINDOWS[0]) >= flat {
        return None;
    }
    let mut longer = [0; WINDOWS.len()];
    for at in (0..tile.rows()).step_by(S::u32s::LEN) {
        let (_, lengths) = starts_and_lengths(simd, tile, at);
        for (longer, window) in longer.iter_mut().zip(WINDOWS) {
            *longer += lengths.simd_gt(window as u32).to_bitmask().count_ones() as usize;
        }
    }
    let costs = WINDOWS
        .into_iter()
        .zip(longer)
        .map(|(window, longer)| (tile.rows() * per_row(window) + longer * per_misfit, window));
    costs.min().filter(|&(cost, _)| cost < flat).map(|(_, window)| window)
}

#[inline(always)]
fn starts_and_lengths<S: Simd>(simd: S, tile: &RowTile, first: usize) -> (S::u32s, S::u32s) {
    let starts = S::u32s::load(simd, tile.padded_offsets(), first);
    (starts, S::u32s::load(simd, tile.padded_offsets(), first + 1) - starts)
}
