//! Where rows begin, how much work they are, and where that work is cut into tasks.

use super::code::{Extent, Shape};
use super::{Frame, Launch, Tile};
use crate::host::{Descriptor, lengths_differ, too_many_elements};
use flatwork_segmented::simd::{Isa, Mask, RowTile};
use flatwork_segmented::{Offsets, Result, Segments};
use std::ops::Range;

/// The elements that a row is taken to have when only running it would tell.
const GUESSED_LENGTH: usize = 4;

/// The same, for the rounds of a loop.
const GUESSED_ROUNDS: usize = 32;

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
    pub count: usize,
    len: usize,
    total: usize,
    /// The work of `0..i`.
    work: W,
}

impl<W: Fn(usize) -> usize> Cuts<W> {
    pub fn range(&self, index: usize) -> Range<usize> {
        self.boundary(index)..self.boundary(index + 1)
    }

    fn boundary(&self, index: usize) -> usize {
        if index == 0 || index == self.count {
            return if index == 0 { 0 } else { self.len };
        }
        let (wanted, mut low, mut high) = (self.total / self.count * index, 0, self.len);
        if self.total == self.len {
            return wanted;
        }
        while low < high {
            let middle = low + (high - low) / 2;
            if (self.work)(middle) < wanted { low = middle + 1 } else { high = middle }
        }
        low
    }
}

impl<'a> Launch<'a> {
    /// The rows of a nest under `tile` and the position of their first element, if each has one element or none.
    pub(super) fn subset(&self, extent: Extent, parent: &mut Frame, tile: Tile) -> Option<(Mask, usize)> {
        match extent {
            Extent::Subset(keep) => {
                parent.make_dense(self.cpu.isa, keep, tile.len);
                Some((Mask::from_bools(self.cpu.isa, tile.len, parent.bytes(keep)), 0))
            }
            Extent::Described(descriptor) if let Descriptor::Subset(ranks) = self.data[descriptor].descriptor() => {
                Some((
                    Mask::from_bits(self.cpu.isa, tile.len, ranks.words.as_slice(), tile.position),
                    ranks.start(tile.position),
                ))
            }
            _ => None,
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

    /// The work of `len` elements from `position`, with all that the nests in `inner` do below them.
    pub(super) fn work(&self, inner: &[Shape], position: usize, len: usize) -> usize {
        inner.iter().fold(len, |work, shape| {
            let regular = |width: usize| (position.wrapping_mul(width), len.saturating_mul(width));
            let (position, len) = match shape.extent {
                None => regular(GUESSED_ROUNDS),
                Some(Extent::Subset(_)) => regular(1),
                Some(Extent::Uniform(width)) => regular(self.data[width].size()),
                Some(Extent::Computed(_)) => regular(GUESSED_LENGTH),
                Some(Extent::Described(descriptor)) => match self.data[descriptor].descriptor() {
                    Descriptor::Regular(width) => regular(*width),
                    ragged => {
                        (ragged.start(position), ragged.start(position.saturating_add(len)) - ragged.start(position))
                    }
                },
            };
            work.saturating_add(self.work(&shape.inner, position, len))
        })
    }

    /// Cuts finely enough to balance many cores, and no finer: each cut costs a search.
    pub(super) fn cuts<W: Fn(usize) -> usize>(&self, len: usize, work: W) -> Cuts<W> {
        let total = work(len);
        let grains = total / self.cpu.grain;
        let count = grains.min((grains / 32).clamp(256, 1 << 14)).min(len).max(1);
        Cuts { count, len, total, work }
    }
}
