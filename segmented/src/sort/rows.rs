//! Sorts whole rows, a tile at a time, so that the words stay in the first-level cache from encoding to decoding.

use super::network::{CLASSES, Run, sort_runs};
use super::word::{Word, is_wide, lanes};
use super::{Keys, packing::Packing, quick};
use crate::Offsets;
use crate::simd::isa::Target;
use bytemuck::cast_slice_mut;
use std::ops::Range;

const TILE_ROWS: usize = 256;
/// A longer row is a tile by itself.
const TILE_KEYS: usize = 4096;

impl Keys<'_> {
    /// Writes to `out` the sorted keys of each of `rows`, or else the `u64` positions within the row that sort them.
    ///
    /// # Panics
    /// If the rows pass the end of the keys, or `out` is not aligned and of their size.
    pub fn sort_rows(self, offsets: Offsets, mut rows: Range<usize>, positions: bool, mut out: &mut [u8]) {
        let width = if positions { 8 } else { self.width };
        assert_eq!(out.len(), offsets.span(rows.clone()).len() * width);
        let mut bounds = [0; TILE_ROWS + 1];
        while !rows.is_empty() {
            let bounds = cut_tile(offsets, rows.clone(), &mut bounds);
            let tile = rows.start..rows.start + (bounds.len() - 1).max(1);
            let keys = self.slice(offsets.span(tile.clone()));
            let words = out.split_off_mut(..keys.len() * width).expect("the size was checked");
            match (bounds, positions) {
                ([_], _) => keys.sort_row(positions, words),
                (_, false) => keys.tile_values(bounds, words),
                (_, true) => keys.tile_positions(bounds, cast_slice_mut(words)),
            }
            rows.start = tile.end;
        }
    }

    fn sort_row(self, positions: bool, out: &mut [u8]) {
        let sort = super::SampleSort::new(self, positions.then(|| self.extremes()), 1);
        let is_lossy = sort.encode(0..self.len(), out);
        sort.sort_bucket(out);
        if is_lossy {
            self.restore(out);
        }
    }

    fn tile_values(self, bounds: &[u16], out: &mut [u8]) {
        let is_lossy = self.encode(out);
        with_word!(self.width, W => with_target!(self.isa, S => sort_tile::<S, W>(bounds, cast_slice_mut(out))));
        self.decode(out);
        if is_lossy {
            spans(bounds).for_each(|row| {
                self.slice(row.clone()).restore(&mut out[row.start * self.width..row.end * self.width]);
            });
        }
    }

    fn tile_positions(self, bounds: &[u16], out: &mut [i64]) {
        let packing = Packing::new(self, self.extremes());
        packing.pack(0..out.len(), out);
        with_target!(self.isa, S => sort_tile::<S, i64>(bounds, out));
        if packing.has_ties(out) {
            spans(bounds).for_each(|row| packing.break_ties(&mut out[row]));
        }
        packing.unpack(out);
        if bounds.len() > 2 {
            count_from_row_starts(bounds, out);
        }
    }
}

/// The boundaries, counted from the first, of as many of `rows` as fit a tile. That may be none.
fn cut_tile<'a>(offsets: Offsets, rows: Range<usize>, bounds: &'a mut [u16; TILE_ROWS + 1]) -> &'a [u16] {
    fn narrow<T: Copy + Into<u64>>(offsets: &[T], bounds: &mut [u16]) -> usize {
        let from_first = |offset: &T| (*offset).into() - offsets[0].into();
        let fitting = offsets.partition_point(|offset| from_first(offset) <= TILE_KEYS as u64);
        bounds.iter_mut().zip(&offsets[..fitting]).for_each(|(bound, offset)| *bound = from_first(offset) as u16);
        fitting
    }
    let most = rows.len().min(TILE_ROWS);
    let count = match offsets {
        Offsets::U32(offsets) => narrow(&offsets[rows.start..][..=most], bounds),
        Offsets::U64(offsets) => narrow(&offsets[rows.start..][..=most], bounds),
        Offsets::Regular { width, .. } => {
            let count = most.min(TILE_KEYS / width.max(1)) + 1;
            bounds[..count].iter_mut().enumerate().for_each(|(row, bound)| *bound = (row * width) as u16);
            count
        }
    };
    &bounds[..count]
}

fn spans(bounds: &[u16]) -> impl Iterator<Item = Range<usize>> {
    bounds.array_windows().map(|&[start, end]| start.into()..end.into())
}

/// Lists the rows by class first, so that which network comes next is never mispredicted.
fn sort_tile<S: Target, W: Word>(bounds: &[u16], words: &mut [W]) {
    if const { !is_wide::<S>() } || words.len() < 16 {
        return spans(bounds).for_each(|row| words[row].sort_unstable());
    }
    let simd = S::proof();
    simd.vectorize(
        #[inline(always)]
        move || {
            let (mut rest, mut len) = ([Run::default(); TILE_ROWS], 0);
            for &[start, end] in bounds.array_windows() {
                rest[len % TILE_ROWS] = Run { start, len: end - start };
                len += usize::from(end - start > 1);
            }
            let mut chosen = [Run::default(); TILE_ROWS];
            for network in 0..CLASSES {
                let (mut taken, mut left) = (0, 0);
                for index in 0..len {
                    let run = rest[index % TILE_ROWS];
                    (chosen[taken % TILE_ROWS], rest[left % TILE_ROWS]) = (run, run);
                    let fits = usize::from(usize::from(run.len) <= lanes::<S, W>() << network);
                    (taken, left) = (taken + fits, left + 1 - fits);
                }
                if taken > 0 {
                    sort_runs(simd, network, &chosen[..taken], words);
                }
                len = left;
            }
            for run in &rest[..len] {
                quick::sort::<S, W>(&mut words[run.start.into()..][..run.len.into()]);
            }
        },
    );
}

/// Turns positions within the tile into positions within their rows, with no branch on a row's length.
fn count_from_row_starts(bounds: &[u16], positions: &mut [i64]) {
    let (mut starts, mut start) = ([0; TILE_KEYS + 1], 0);
    bounds.iter().for_each(|&bound| starts[usize::from(bound)] = bound);
    for (position, &bound) in positions.iter_mut().zip(&starts) {
        start = start.max(bound);
        *position -= i64::from(start);
    }
}
