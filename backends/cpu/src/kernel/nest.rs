//! Runs a nest: short rows many to a tile, and long rows a piece at a time.
//!
//! A step stops at its first failing lane, but a later step may fail at an earlier one. So after a failure the lanes
//! before it run again, until they pass. That makes the error the lowest element's, whatever the tiles were.

use super::code::{Folding, Instruction, Nest, Stage, Step};
use super::cuts::{Boundaries, ROW_EFFORT};
use super::fold::Partial;
use super::frame::with_row_tile;
use super::{Failure, Frame, Launch, Scalars, Span, Target, Tile};
use flatwork_segmented::simd::{Lanes, RowTile};
use flatwork_segmented::{Error, Result};
use smallvec::{SmallVec, smallvec};
use std::ops::Range;

type Partials = SmallVec<[Partial; 2]>;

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
    pub(super) fn nest(&self, nest: &'a Nest, parent: &mut Frame<'a>, tile: Tile) -> Result<(), Failure> {
        if let Some((mask, position)) = self.subset(nest.extent, parent, tile) {
            return self.kept_rows(
                nest,
                parent,
                tile.len,
                Tile { len: mask.count(), position, span: Span::Subset(&mask), room: 0 },
            );
        }
        let mut offsets = Vec::new();
        let boundaries =
            self.boundaries(nest.extent, parent, tile, &mut offsets).map_err(|error| Failure { lane: 0, error })?;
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

    fn rows(&self, cursor: &mut Cursor<'_, 'a>, mut range: Range<usize>, targets: &[Target]) -> Result<(), Failure> {
        while !range.is_empty() {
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

    /// Runs `nest` on `count` rows that have one element or none, all at once.
    fn kept_rows(&self, nest: &'a Nest, parent: &mut Frame, count: usize, tile: Tile) -> Result<(), Failure> {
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

    /// Runs one stage on the `len` elements of the row in the first lane of `row`, and gives its reductions.
    pub(super) fn long_row(
        &self,
        nest: &'a Nest,
        stage: &'a Stage,
        row: &Frame,
        position: usize,
        len: usize,
    ) -> Result<SmallVec<[Scalars; 2]>> {
        let cuts = self.cuts(len, |elements| self.work(&nest.effort, position, elements));
        let workers = cuts.workers(&self.cpu.workers);
        let run = |steps, reductions, carries: &mut Partials, task| {
            self.pieces(nest, (steps, reductions), row, position, cuts.range(task), carries)
        };

        // A task can scan only once it knows the total of those before it, which takes a pass of its own.
        let scans = || stage.steps.iter().enumerate().filter_map(|(index, step)| Some((index, step.scan()?)));
        let mut carries =
            if cuts.count > 1 { vec![Partials::new(); scans().next().map_or(0, |_| cuts.count)] } else { Vec::new() };
        let carries_of = |carries: &[Partials], task: usize| carries.get(task).cloned().unwrap_or_default();
        for (index, scan) in scans().filter(|_| cuts.count > 1) {
            let totals = workers.try_map(cuts.count - 1, |task| {
                let mut carries = carries_of(&carries, task);
                carries.push(Partial::new());
                run(&stage.steps[..=index], &[], &mut carries, task).map(|_| carries.pop().unwrap_or_default())
            })?;
            let mut before = Partial::new();
            carries[0].push(before.clone());
            for (carries, total) in carries[1..].iter_mut().zip(totals) {
                self.absorb(scan, &mut before, total, row)?;
                carries.push(before.clone());
            }
        }

        let partials = workers.try_map(cuts.count, |task| {
            let mut carries = carries_of(&carries, task);
            carries.resize(scans().count(), Partial::new());
            run(&stage.steps, &stage.reductions, &mut carries, task)
        })?;
        let mut totals: Partials = smallvec![Partial::new(); stage.reductions.len()];
        for partials in partials {
            for ((reduction, total), partial) in stage.reductions.iter().zip(&mut totals).zip(partials) {
                self.absorb(reduction, total, partial, row)?;
            }
        }
        Ok(stage
            .reductions
            .iter()
            .zip(totals)
            .map(|(reduction, total)| reduction.finish(&nest.elements, total))
            .collect())
    }

    /// Runs the elements of a row whose indices are in `range`, and gives their part of each reduction.
    fn pieces(
        &self,
        nest: &'a Nest,
        (steps, reductions): (&'a [Step], &'a [Folding]),
        row: &Frame,
        position: usize,
        range: Range<usize>,
        carries: &mut Partials,
    ) -> Result<Partials> {
        let (mut elements, mut partials) = (Frame::new(&nest.elements), smallvec![Partial::new(); reductions.len()]);
        let max_len = nest.tile.min(self.cpu.max_tile);
        for index in range.clone().step_by(max_len) {
            let tile = |len| Tile {
                len,
                position: position.wrapping_add(index),
                span: Span::Piece(index),
                room: range.end - index,
            };
            let mut attempt = |len, carries: &mut Partials| {
                let (mut carries, mut unused) = (carries.iter_mut(), Partial::new());
                steps.iter().try_for_each(|step| {
                    let carry = step.scan().and_then(|_| carries.next()).unwrap_or(&mut unused);
                    self.step(&step.instruction, &mut elements, row, tile(len), carry)
                })
            };
            let (len, before) = (max_len.min(range.end - index), carries.clone());
            if let Err(mut failure) = attempt(len, carries) {
                while let Some(Err(earlier)) = (failure.lane > 0).then(|| attempt(failure.lane, &mut before.clone())) {
                    failure = earlier;
                }
                return Err::<Partials, Error>(failure.error.inside(index + failure.lane));
            }
            for (reduction, total) in reductions.iter().zip(&mut partials) {
                let partial = self.reduce_piece(reduction, &mut elements, row, index, len)?;
                self.absorb(reduction, total, partial, row)?;
            }
        }
        self.count(range.len());
        Ok(partials)
    }
}

/// Shows `rows` the parent's registers that they use, from the lane `first` on.
fn import<'n>(nest: &Nest, parent: &'n Frame, rows: &mut Frame<'n>, first: usize) {
    for &(from, to) in &nest.imports {
        let Lanes { bytes, uniform } = parent.lanes(from);
        let skipped = if uniform { 0 } else { first * parent.width(from) };
        rows.borrow(to, Lanes { bytes: &bytes[skipped..], uniform });
    }
}

impl Step {
    fn scan(&self) -> Option<&Folding> {
        if let Instruction::Scan(scan) = &self.instruction { Some(scan) } else { None }
    }
}
