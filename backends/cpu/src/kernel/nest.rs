//! Runs a nest: short rows many to a tile, and long rows a piece at a time.
//!
//! A step stops at its first failing lane, but a later step may fail at an earlier one. So after a failure the lanes
//! before it run again, until they pass. That makes the error the lowest element's, whatever the tiles were.

use super::code::{Nest, Step};
use super::cuts::{Boundaries, ROW_EFFORT};
use super::fold::Partial;
use super::frame::with_row_tile;
use super::{Failure, Frame, Launch, Span, Target, Tile};
use flatwork_segmented::Result;
use flatwork_segmented::simd::{Lanes, RowTile, prefetch_during_exp};
use smallvec::SmallVec;
use std::ops::Range;

/// A thread's place in a nest.
struct Cursor<'n, 'a> {
    nest: &'a Nest,
    boundaries: &'n Boundaries<'n>,
    parent: &'n Frame<'a>,
    rows: Frame<'n>,
    elements: Frame<'a>,
    tile: &'n mut RowTile,
    /// The elements of the rows that fitted a tile.
    visited: usize,
}

impl<'a> Launch<'a> {
    /// Runs `nest` on the rows that are the lanes of `tile`.
    #[inline(never)]
    pub(super) fn nest(&self, nest: &'a Nest, parent: &mut Frame<'a>, tile: Tile) -> Result<(), Failure> {
        if self.is_subset(nest.extent) {
            return self.kept_rows(nest, parent, tile);
        }
        let mut offsets = Vec::new();
        let boundaries =
            self.boundaries(nest.extent, parent, tile, &mut offsets).map_err(|error| Failure { lane: 0, error })?;
        if self.combine_in_place(nest, parent, &boundaries, tile.len).is_some() {
            return Ok(());
        }
        if nest.ignores_rows && self.as_one_row(nest, &boundaries, tile.len) {
            return Ok(());
        }
        let work = |rows: usize| {
            (rows * ROW_EFFORT).saturating_add(self.work(&nest.effort, boundaries.start(0), boundaries.len(0..rows)))
        };
        let cuts = self.cuts(tile.len, work);

        let mut homes: SmallVec<[_; 2]> =
            nest.exports.iter().map(|&(_, to)| (parent.take(to), parent.width(to))).collect();
        let targets: SmallVec<[_; 2]> =
            homes.iter_mut().map(|(home, width)| Target::new(home.bytes_mut(), *width)).collect();
        let outcome = cuts.workers(&self.cpu.workers).try_map(cuts.count, |task| {
            with_row_tile(|tile| {
                let (rows, elements) = (Frame::new(&nest.rows), Frame::new(&nest.elements));
                self.rows(
                    &mut Cursor { nest, boundaries: &boundaries, parent, rows, elements, tile, visited: 0 },
                    cuts.range(task),
                    &targets,
                )
            })
        });
        drop(targets);
        nest.exports.iter().zip(homes).for_each(|(&(_, to), (home, _))| parent.put(to, home));
        outcome.map(drop)
    }

    /// Runs `count` rows of a nest that ignores where they begin. An error is left to the caller, who can tell whose it is.
    pub(super) fn as_one_row(&self, nest: &'a Nest, boundaries: &Boundaries, count: usize) -> bool {
        self.long_row(nest, &nest.stages[0], &Frame::new(&nest.rows), boundaries.start(0), boundaries.len(0..count))
            .is_ok()
    }

    fn rows(&self, cursor: &mut Cursor<'_, 'a>, mut range: Range<usize>, targets: &[Target]) -> Result<(), Failure> {
        while !range.is_empty() {
            self.poll()?;
            let done = self
                .group(cursor, range.clone())
                .map_err(|failure| self.lowest_failure(cursor, range.start, failure))?;
            for (&(from, _), target) in cursor.nest.exports.iter().zip(targets) {
                cursor.rows.make_dense(self.cpu.isa, from, done);
                // SAFETY: each task has rows of its own.
                let out = unsafe { target.lanes(range.start, done) };
                out.copy_from_slice(&cursor.rows.bytes(from)[..out.len()]);
            }
            range.start += done;
        }
        self.count(cursor.visited * cursor.nest.stages.len());
        Ok(())
    }

    /// Runs every stage on the first of `range`'s rows that fit a tile, or on the first alone, and counts them.
    fn group(&self, cursor: &mut Cursor<'_, 'a>, range: Range<usize>) -> Result<usize, Failure> {
        let (nest, first) = (cursor.nest, range.start);
        let count = cursor.boundaries.cut(self.cpu.isa, cursor.tile, range.clone(), nest.tile.min(self.cpu.max_tile));
        let outcome = if count == 0 { self.one_row(cursor, first) } else { self.whole_rows(cursor, range) };
        outcome.map(|()| count.max(1)).map_err(|Failure { lane, error }| Failure { lane: first + lane, error })
    }

    #[cold]
    fn lowest_failure(&self, cursor: &mut Cursor<'_, 'a>, first: usize, mut failure: Failure) -> Failure {
        // A long row has found its lowest element itself.
        if cursor.boundaries.len(failure.lane..failure.lane + 1) > cursor.nest.tile.min(self.cpu.max_tile) {
            return failure;
        }
        while let Some(Err(earlier)) = (first < failure.lane).then(|| self.group(cursor, first..failure.lane)) {
            failure = earlier;
        }
        let alone = self.one_row(cursor, failure.lane).err();
        Failure { error: alone.map_or(failure.error, |alone| alone.error), ..failure }
    }

    /// Runs `nest` on rows that have one element or none, all at once.
    #[inline(never)]
    fn kept_rows(&self, nest: &'a Nest, parent: &mut Frame, tile: Tile) -> Result<(), Failure> {
        let (count, (mask, room)) = (tile.len, &self.subset(nest.extent, parent, tile));
        let tile = Tile { len: mask.count(), position: room.start, span: Span::Subset(mask), room: room.len() };
        let mut homes: SmallVec<[_; 2]> = nest.exports.iter().map(|&(_, to)| parent.take(to)).collect();
        let mut rows = Frame::new(&nest.rows);
        import(nest, parent, &mut rows, 0);
        let outcome = self.stages(nest, &mut rows, &mut Frame::new(&nest.elements), count, tile);
        for (&(from, _), home) in nest.exports.iter().zip(&mut homes).filter(|_| outcome.is_ok()) {
            rows.make_dense(self.cpu.isa, from, count);
            let bytes = count * rows.width(from);
            home.bytes_mut()[..bytes].copy_from_slice(&rows.bytes(from)[..bytes]);
        }
        drop(rows);
        self.count(tile.len * nest.stages.len());
        nest.exports.iter().zip(homes).for_each(|(&(_, to), home)| parent.put(to, home));
        outcome
    }

    fn whole_rows(&self, cursor: &mut Cursor<'_, 'a>, range: Range<usize>) -> Result<(), Failure> {
        import(cursor.nest, cursor.parent, &mut cursor.rows, range.start);
        cursor.visited += cursor.tile.elements();
        let tile = Tile {
            len: cursor.tile.elements(),
            position: cursor.boundaries.start(range.start),
            span: Span::Rows(cursor.tile),
            room: cursor.boundaries.len(range),
        };
        if let Some((buffer, target)) = cursor.nest.streams {
            let input = self.data[buffer].buffer();
            let next = input
                .bytes()
                .as_ptr()
                .wrapping_add(tile.position.wrapping_add(tile.len).wrapping_mul(input.ty().width()));
            prefetch_during_exp([next, self.targets[target].address(tile.position)]);
        }
        self.stages(cursor.nest, &mut cursor.rows, &mut cursor.elements, cursor.tile.rows(), tile)
    }

    /// Runs every stage on `count` rows, all of whose elements are in `tile`.
    fn stages(
        &self,
        nest: &'a Nest,
        rows: &mut Frame,
        elements: &mut Frame<'a>,
        count: usize,
        tile: Tile,
    ) -> Result<(), Failure> {
        let in_row = |Failure { lane, error }| match tile.span {
            Span::Rows(rows) => {
                let row = rows.offsets().partition_point(|&offset| offset as usize <= lane) - 1;
                Failure { lane: row, error: error.inside(lane - rows.offsets()[row] as usize) }
            }
            Span::Subset(mask) => Failure { lane: mask.kept().nth(lane).unwrap_or(0), error: error.inside(0) },
            _ => unreachable!("the tile holds whole rows"),
        };
        for stage in &nest.stages {
            for step in stage.steps.iter().filter(|step| !step.is_repeat && tile.len > 0) {
                self.step(&step.instruction, elements, rows, tile, &mut Partial::new()).map_err(in_row)?;
            }
            for reduction in &stage.reductions {
                match tile.span {
                    Span::Rows(tile) => self.reduce_rows(reduction, elements, rows, tile).map_err(in_row)?,
                    Span::Subset(mask) => self.reduce_subset(reduction, elements, rows, mask),
                    _ => unreachable!("the tile holds whole rows"),
                }
            }
            self.row_steps(&stage.then, rows, count)?;
        }
        Ok(())
    }

    fn one_row(&self, cursor: &mut Cursor<'_, 'a>, row: usize) -> Result<(), Failure> {
        import(cursor.nest, cursor.parent, &mut cursor.rows, row);
        let (position, len) = (cursor.boundaries.start(row), cursor.boundaries.len(row..row + 1));
        for stage in &cursor.nest.stages {
            let reduced = self
                .long_row(cursor.nest, stage, &cursor.rows, position, len)
                .map_err(|error| Failure { lane: 0, error })?;
            for (reduction, scalars) in stage.reductions.iter().zip(reduced) {
                reduction
                    .outs
                    .iter()
                    .zip(scalars)
                    .for_each(|(&out, scalar)| cursor.rows.set_uniform(self.cpu.isa, out, scalar));
            }
            self.row_steps(&stage.then, &mut cursor.rows, 1)?;
        }
        Ok(())
    }

    fn row_steps<'n>(&self, steps: &'a [Step], rows: &mut Frame<'n>, count: usize) -> Result<(), Failure> {
        let tile = Tile::unplaced(count, Span::Piece(0));
        steps.iter().try_for_each(|step| self.lane_step(&step.instruction, rows, None, tile))
    }
}

/// Shows `rows` the parent's registers that they use, from the lane `first` on.
pub(super) fn import<'n>(nest: &Nest, parent: &'n Frame, rows: &mut Frame<'n>, first: usize) {
    for &(from, to) in &nest.imports {
        let Lanes { bytes, uniform } = parent.lanes(from);
        let skipped = if uniform { 0 } else { first * parent.width(from) };
        rows.borrow(to, Lanes { bytes: &bytes[skipped..], uniform });
    }
}
