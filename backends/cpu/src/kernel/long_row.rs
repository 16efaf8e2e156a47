//! Runs a row that fits no tile: a piece at a time, in tasks, with carries from each to the next.

use super::code::{Folding, Instruction, Nest, Stage, Step};
use super::cuts::Cuts;
use super::fold::Partial;
use super::{Frame, Launch, Scalars, Span, Tile};
use flatwork_segmented::{Error, Result};
use smallvec::{SmallVec, smallvec};
use std::ops::Range;

type Partials = SmallVec<[Partial; 2]>;

impl<'a> Launch<'a> {
    /// Runs one stage on the `len` elements of the row in the first lane of `row`, and gives its reductions.
    pub(super) fn long_row(
        &self,
        nest: &'a Nest,
        stage: &'a Stage,
        row: &Frame,
        position: usize,
        len: usize,
    ) -> Result<SmallVec<[Scalars; 2]>> {
        if self.runs_only_below(stage, row, Tile { len, position, span: Span::Piece(0), room: 0 }) {
            return Ok(SmallVec::new());
        }
        let cuts = self.cuts(len, |elements| self.work(&nest.effort, position, elements));
        let totals = if cuts.count == 1 {
            self.pieces(nest, (&stage.steps, &stage.reductions), row, position, 0..len, &mut Partials::new())?
        } else {
            self.in_tasks(nest, stage, row, position, cuts)?
        };
        let mut reduced = SmallVec::new();
        for (reduction, total) in stage.reductions.iter().zip(totals) {
            reduced.push(reduction.finish(&nest.elements, total));
        }
        Ok(reduced)
    }

    /// If the elements of a row only run a nest that ignores them, runs that on all of them at once, however many they are.
    fn runs_only_below(&self, stage: &'a Stage, row: &Frame, elements: Tile) -> bool {
        let [Step { instruction: Instruction::Nest(inner), .. }] = &stage.steps[..] else { return false };
        let applies = inner.ignores_rows && stage.reductions.is_empty() && !self.is_subset(inner.extent);
        // With no step before the nest, its extent is in no register.
        let has_run = applies
            && self
                .boundaries(inner.extent, row, elements, &mut Vec::new())
                .is_ok_and(|boundaries| self.as_one_row(inner, &boundaries, elements.len));
        self.count(if has_run { elements.len } else { 0 });
        has_run
    }

    fn in_tasks(
        &self,
        nest: &'a Nest,
        stage: &'a Stage,
        row: &Frame,
        position: usize,
        cuts: Cuts<impl Fn(usize) -> usize + Sync>,
    ) -> Result<Partials> {
        let workers = cuts.workers(&self.cpu.workers);
        let run = |steps, reductions, carries: &mut Partials, task| {
            self.pieces(nest, (steps, reductions), row, position, cuts.range(task), carries)
        };

        // A task can scan only once it knows the total of those before it, which takes a pass of its own.
        let scans = stage.steps.iter().enumerate().filter_map(|(index, step)| Some((index, step.scan()?)));
        let mut carries = Vec::new();
        let carries_of = |carries: &[Partials], task: usize| carries.get(task).cloned().unwrap_or_default();
        for (index, scan) in scans {
            carries.resize(cuts.count, Partials::new());
            let totals = workers.try_map(cuts.count - 1, |task| {
                let mut carries = carries_of(&carries, task);
                run(&stage.steps[..=index], &[], &mut carries, task).map(|_| carries.pop().unwrap_or_default())
            })?;
            let mut before = Partial::new();
            carries[0].push(before.clone());
            for (carries, total) in carries[1..].iter_mut().zip(totals) {
                self.absorb(scan, &mut before, total, row)?;
                carries.push(before.clone());
            }
        }

        let partials = workers
            .try_map(cuts.count, |task| run(&stage.steps, &stage.reductions, &mut carries_of(&carries, task), task))?;
        let mut totals: Partials = smallvec![Partial::new(); stage.reductions.len()];
        for partials in partials {
            for ((reduction, total), partial) in stage.reductions.iter().zip(&mut totals).zip(partials) {
                self.absorb(reduction, total, partial, row)?;
            }
        }
        Ok(totals)
    }

    /// Runs the elements of a row whose indices are in `range`, and gives their part of each reduction.
    /// `carries` gains an empty one for each scan that it lacks.
    fn pieces(
        &self,
        nest: &'a Nest,
        (steps, reductions): (&'a [Step], &'a [Folding]),
        row: &Frame,
        position: usize,
        range: Range<usize>,
        carries: &mut Partials,
    ) -> Result<Partials> {
        let (mut elements, mut partials) = (Frame::new(&nest.elements), Partials::new());
        reductions.iter().for_each(|_| partials.push(Partial::new()));
        steps.iter().filter_map(Step::scan).skip(carries.len()).for_each(|_| carries.push(Partial::new()));
        let max_len = nest.tile.min(self.cpu.max_tile);
        for index in range.clone().step_by(max_len) {
            self.interrupt.poll()?;
            let tile = |len| Tile {
                len,
                position: position.wrapping_add(index),
                span: Span::Piece(index),
                room: range.end - index,
            };
            let mut attempt = |len, carries: &mut [Partial]| {
                let (mut carries, mut unused) = (carries.iter_mut(), Partial::new());
                steps.iter().try_for_each(|step| {
                    let carry = step.scan().and_then(|_| carries.next()).unwrap_or(&mut unused);
                    self.step(&step.instruction, &mut elements, row, tile(len), carry)
                })
            };
            let (len, before) = (max_len.min(range.end - index), carries.to_vec());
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

impl Step {
    fn scan(&self) -> Option<&Folding> {
        if let Instruction::Scan(scan) = &self.instruction { Some(scan) } else { None }
    }
}
