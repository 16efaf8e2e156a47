//! Where rows begin, how much work they are, and where that work is cut into tasks.

use super::code::{Effort, Extent};
use super::{Frame, Launch, Tile};
use crate::host::{Descriptor, lengths_differ, start_of, too_many_elements};
use crate::workers::Workers;
use flatwork_segmented::simd::{Isa, Mask, RowTile};
use flatwork_segmented::{Offsets, Result, Segments};
use std::ops::Range;

/// The elements that a row is taken to have when only running it would tell.
const GUESSED_LENGTH: usize = 4;

/// The work that a row takes to find and to finish, whatever its length.
pub(super) const ROW_EFFORT: usize = 16;

/// The least work, in grains, that gains from a second core even if the two share no cache.
const WORTH_SHARING: usize = 6;

/// The boundaries of the rows that are the lanes of one tile.
pub(super) enum Boundaries<'a> {
    /// Rows of a descriptor, from the row with this number.
    Stored(&'a Segments<'a>, usize),
    /// Rows of their own, whose first element has this position.
    Local(Offsets<'a>, usize),
}

impl Boundaries<'_> {
    /// The position of the first element of `row`.
    #[inline]
    pub fn start(&self, row: usize) -> usize {
        match *self {
            Self::Stored(segments, first) => segments.offsets().start(first + row),
            Self::Local(offsets, position) => position.wrapping_add(offsets.start(row)),
        }
    }

    /// The number of elements in `rows`.
    #[inline]
    pub fn len(&self, rows: Range<usize>) -> usize {
        self.start(rows.end).wrapping_sub(self.start(rows.start))
    }

    /// Loads as many of `rows` as fit into `tile`, and counts them.
    #[inline]
    pub fn cut(&self, isa: Isa, tile: &mut RowTile, rows: Range<usize>, max_elements: usize) -> usize {
        match *self {
            Self::Stored(segments, first) => {
                tile.cut_segments(isa, segments, first + rows.start..first + rows.end, max_elements)
            }
            Self::Local(offsets, _) => tile.cut(isa, offsets, rows, max_elements),
        }
    }
}

/// `0..len`, in ranges of about equal work.
pub(super) struct Cuts<W> {
    /// A power of two.
    pub count: usize,
    /// How many there would be if the job were the whole kernel.
    wanted: usize,
    len: usize,
    total: usize,
    /// The work of `0..i`.
    work: W,
}

impl<W: Fn(usize) -> usize> Cuts<W> {
    pub fn range(&self, index: usize) -> Range<usize> {
        self.boundary(index)..self.boundary(index + 1)
    }

    /// The work of a range.
    pub fn share(&self) -> usize {
        (self.total >> self.count.ilog2()).max(1)
    }

    pub fn workers<'w>(&self, workers: &'w Workers) -> &'w Workers {
        if self.count > 1 { workers.for_job(self.wanted) } else { workers }
    }

    fn boundary(&self, index: usize) -> usize {
        if index == 0 || index == self.count {
            return if index == 0 { 0 } else { self.len };
        }
        let (wanted, mut low, mut high) = (self.share() * index, 0, self.len);
        while low < high {
            let middle = low + (high - low) / 2;
            match (self.work)(middle) {
                work if work.abs_diff(wanted) <= self.share() / 16 => return middle,
                work if work < wanted => low = middle + 1,
                _ => high = middle,
            }
        }
        low
    }
}

impl<'a> Launch<'a> {
    /// The rows of a nest under `tile`, each of which has one element or none, and the positions that this thread has
    /// still to store, from that of their first element on.
    pub(super) fn subset(&self, extent: Extent, parent: &mut Frame, tile: Tile) -> (Mask, Range<usize>) {
        let isa = self.cpu.isa;
        match extent {
            Extent::Subset(keep) => {
                parent.make_dense(isa, keep, tile.len);
                (Mask::from_bools(isa, tile.len, parent.bytes(keep)), 0..0)
            }
            Extent::Described(descriptor)
                if let subset @ Descriptor::Subset(ranks) = self.data[descriptor].descriptor() =>
            {
                let [start, end] = [0, tile.room].map(|lane| start_of(isa, subset, tile.position.saturating_add(lane)));
                (Mask::from_bits(isa, tile.len, ranks.words.as_slice(), tile.position), start..end)
            }
            _ => unreachable!("its rows have boundaries"),
        }
    }

    pub(super) fn is_subset(&self, extent: Extent) -> bool {
        match extent {
            Extent::Described(descriptor) => matches!(self.data[descriptor].descriptor(), Descriptor::Subset(_)),
            _ => matches!(extent, Extent::Subset(_)),
        }
    }

    /// The rows of any other nest under `tile`. Computed ones are summed into `offsets`.
    pub(super) fn boundaries<'b>(
        &self,
        extent: Extent,
        parent: &Frame,
        tile: Tile,
        offsets: &'b mut Vec<u64>,
    ) -> Result<Boundaries<'b>>
    where
        'a: 'b,
    {
        let width = match extent {
            Extent::Uniform(width) => self.data[width].size(),
            Extent::Described(descriptor) => match self.data[descriptor].descriptor() {
                Descriptor::Regular(width) => *width,
                Descriptor::Ragged(rows) if tile.position + tile.len <= rows.rows() => {
                    return Ok(Boundaries::Stored(rows, tile.position));
                }
                Descriptor::Ragged(rows) => return Err(lengths_differ(tile.position + tile.len, rows.rows())),
                Descriptor::Subset(_) => unreachable!("a subset has a mask"),
            },
            Extent::Subset(_) => unreachable!("a subset has a mask"),
            Extent::Computed(reg) if parent.lanes(reg).uniform => parent.get(reg, 0).bits() as usize,
            Extent::Computed(reg) => {
                let lengths: &[u64] = bytemuck::cast_slice(&parent.bytes(reg)[..8 * tile.len]);
                let mut total = 0u128;
                offsets.reserve(tile.len + 1);
                offsets.push(0);
                offsets.extend(lengths.iter().map(|&length| {
                    total += u128::from(length);
                    total as u64
                }));
                u64::try_from(total).map_err(|_| too_many_elements())?;
                return Ok(Boundaries::Local(Offsets::U64(offsets), 0));
            }
        };
        tile.len.checked_mul(width).ok_or_else(too_many_elements)?;
        Ok(Boundaries::Local(Offsets::Regular { rows: tile.len, width }, tile.position.wrapping_mul(width)))
    }

    /// The work of `len` elements from `position`, with all that the nests inside do below them.
    pub(super) fn work(&self, effort: &Effort, position: usize, len: usize) -> usize {
        effort.inner.iter().fold(len.saturating_mul(effort.own), |work, (extent, effort)| {
            let regular = |width: usize| (position.wrapping_mul(width), len.saturating_mul(width));
            let (position, len) = match *extent {
                Extent::Subset(_) => regular(1),
                Extent::Uniform(width) => regular(self.data[width].size()),
                Extent::Computed(_) => regular(GUESSED_LENGTH),
                Extent::Described(descriptor) => match self.data[descriptor].descriptor() {
                    Descriptor::Regular(width) => regular(*width),
                    ragged => {
                        let start = start_of(self.cpu.isa, ragged, position);
                        (start, start_of(self.cpu.isa, ragged, position.saturating_add(len)) - start)
                    }
                },
            };
            work.saturating_add(self.work(effort, position, len))
        })
    }

    /// More work gets both more tasks, to balance many cores, and larger ones, since each has a cost of its own.
    pub(super) fn cuts<W: Fn(usize) -> usize>(&self, len: usize, work: W) -> Cuts<W> {
        let total = work(len);
        if total / WORTH_SHARING < self.cpu.grain || total / 2 < self.share {
            return Cuts { count: 1, wanted: 1, len, total, work };
        }
        let wanted = 1 << ((2 * (total / 2 / self.cpu.grain).ilog2() + 1) / 3).min(14);
        let count = 1 << (total / self.share).min(len).clamp(1, wanted).ilog2();
        Cuts { count, wanted, len, total, work }
    }
}
