//! Runs a [`Combination`], with its loops exchanged: over tiles of edges, whose runs one primitive reduces.

use super::{common_length, in_order, indices, sizes};
use crate::host::start_of;
use crate::kernel::code::{Combination, Formula, Instruction, Leaf, Nest, Reg, RowShortcut, Run, Scale, Term};
use crate::kernel::cuts::{Boundaries, ROW_EFFORT};
use crate::kernel::fold::Partial;
use crate::kernel::frame::{with_row_tile, with_scratch};
use crate::kernel::nest::import;
use crate::kernel::{Frame, Launch, Span, Target, Tile};
use flatwork_segmented::simd::{Indices, MAX_TILE, RowTile, Runs, Scales};
use flatwork_segmented::{Offsets, Reduction, ScalarType};
use std::ops::Range;

/// The features that a primitive on runs does in the time of one lane of a plain one.
const FEATURES_PER_LANE: usize = 2;

/// The same features of some rows.
#[derive(Clone, Copy)]
struct Features<'f, 'r, 'a> {
    rows: &'f Frame<'r>,
    count: usize,
    first: usize,
    width: usize,
    /// What has been computed for each feature of each row.
    lanes: Option<&'f Frame<'a>>,
}

/// A thread's place among the edges of a combination.
struct Cursor<'c, 'r, 'a> {
    combination: &'a Combination,
    features: Features<'c, 'r, 'a>,
    boundaries: &'c Boundaries<'c>,
    rows: Frame<'c>,
    edges: Frame<'a>,
}

impl<'a> Launch<'a> {
    /// Fills `out` for a tile of features.
    pub(super) fn combination(
        &self,
        combination: &'a Combination,
        out: Reg,
        frame: &mut Frame<'a>,
        rows: &Frame,
        tile: Tile,
    ) -> Option<()> {
        let (count, first, width) = match tile.span {
            Span::Rows(tile) => (tile.rows(), 0, common_length(tile)?),
            Span::Piece(first) => (1, first, tile.len),
            _ => return None,
        };
        combination.term.features().for_each(|reg| frame.make_dense(self.cpu.isa, reg, tile.len));
        frame.write(out, |lanes, out| {
            let features = Features { rows, count, first, width, lanes: Some(lanes) };
            self.combine(combination, features, &Target::new(out, combination.ty.width()), 0)
        })
    }

    /// Runs a nest that only stores a combination, on all its `count` rows at once and straight into the buffer.
    pub(in crate::kernel) fn combine_in_place(
        &self,
        nest: &'a Nest,
        parent: &Frame,
        boundaries: &Boundaries,
        count: usize,
    ) -> Option<()> {
        let ([stage], &Boundaries::Local(Offsets::Regular { width, .. }, position)) = (&nest.stages[..], boundaries)
        else {
            return None;
        };
        let [first, second] = &stage.steps[..] else { return None };
        let (Instruction::RowKernel(kernel), &Instruction::Store { x, target }) =
            (&first.instruction, &second.instruction)
        else {
            return None;
        };
        let RowShortcut::Combinations(all) = &kernel.shortcut else { return None };
        let is_alone = kernel.outs == [x] && stage.reductions.is_empty() && stage.then.is_empty();
        if !is_alone || !(1..=nest.tile.min(self.cpu.max_tile)).contains(&width) {
            return None;
        }
        let mut rows = Frame::new(&nest.rows);
        import(nest, parent, &mut rows, 0);
        self.combine(
            &all[0],
            Features { rows: &rows, count, first: 0, width, lanes: None },
            &self.targets[target],
            position,
        )?;
        self.count(count * width);
        Some(())
    }

    /// Writes the features of each row to `out`, from `position` on.
    fn combine(
        &self,
        combination: &'a Combination,
        features: Features<'_, '_, 'a>,
        out: &Target,
        position: usize,
    ) -> Option<()> {
        let (nest, Features { count, width, .. }, mut offsets) = (&combination.edges, features, Vec::new());
        let position_of = |rows: Reg| sizes(features.rows, rows, 1)[0];
        let all =
            Tile { position: combination.positions.map_or(0, position_of), ..Tile::unplaced(count, Span::Piece(0)) };
        let boundaries = self.boundaries(nest.extent, features.rows, all, &mut offsets).ok()?;
        let per_edge = combination.effort(width);
        let cuts = self
            .cuts(count, |rows| (rows * ROW_EFFORT).saturating_add(boundaries.len(0..rows).saturating_mul(per_edge)));
        let outcome = cuts.workers(&self.cpu.workers).try_map(cuts.count, |task| {
            let range = cuts.range(task);
            // SAFETY: each task has rows of its own.
            let out = unsafe { out.lanes(position + range.start * width, range.len() * width) };
            let mut cursor = Cursor::new(combination, features, &boundaries);
            with_row_tile(|tile| self.combine_rows(&mut cursor, tile, range, out)).ok_or(())
        });
        outcome.ok().map(|_| self.count(boundaries.len(0..count).saturating_mul(width)))
    }

    /// The most edges to take at once.
    fn edges_in_tile(&self, cursor: &Cursor) -> usize {
        let most = cursor.combination.edges.tile.min(self.cpu.max_tile);
        match cursor.combination.term {
            Term::Scaled { .. } => most,
            Term::Formula(_) => most.min(self.cpu.max_tile / cursor.features.width).max(1),
        }
    }

    fn combine_rows(
        &self,
        cursor: &mut Cursor<'_, '_, 'a>,
        tile: &mut RowTile,
        mut rows: Range<usize>,
        mut out: &mut [u8],
    ) -> Option<()> {
        let (most, row_bytes) = (self.edges_in_tile(cursor), cursor.features.width * cursor.combination.ty.width());
        while !rows.is_empty() {
            let count = cursor.boundaries.cut(self.cpu.isa, tile, rows.clone(), most);
            let done = out.split_off_mut(..count.max(1) * row_bytes)?;
            if count == 0 {
                self.combine_long_row(cursor, rows.start, done)?;
            } else {
                self.combine_tile_of_edges(cursor, rows.start, Span::Rows(tile), tile.offsets(), done)?;
            }
            rows.start += count.max(1);
        }
        Some(())
    }

    /// Takes the edges of one row in tasks and pieces, with a carry in `f64` for each feature.
    fn combine_long_row(&self, cursor: &Cursor<'_, '_, 'a>, row: usize, out: &mut [u8]) -> Option<()> {
        let Cursor { combination, features, boundaries, .. } = *cursor;
        let (most, width, per_edge) = (self.edges_in_tile(cursor), features.width, combination.effort(features.width));
        let cuts = self.cuts(boundaries.len(row..row + 1), |edges| edges.saturating_mul(per_edge));
        let identity = || vec![combination.op.identity(ScalarType::F64).as_float(); width];
        let outcome = cuts.workers(&self.cpu.workers).try_map(cuts.count, |task| {
            let (mut cursor, edges, mut totals) =
                (Cursor::new(combination, features, boundaries), cuts.range(task), identity());
            for first in edges.clone().step_by(most) {
                let offsets = [0, most.min(edges.end - first) as u32];
                with_scratch(|piece| {
                    self.combine_tile_of_edges(&mut cursor, row, Span::Piece(first), &offsets, piece).ok_or(())?;
                    match combination.ty {
                        ScalarType::F32 => absorb::<f32>(combination.op, &mut totals, bytemuck::cast_slice(piece)),
                        _ => absorb::<f64>(combination.op, &mut totals, bytemuck::cast_slice(piece)),
                    }
                    Ok::<_, ()>(())
                })?;
            }
            Ok::<_, ()>(totals)
        });
        let mut totals = identity();
        outcome.ok()?.iter().for_each(|part| absorb(combination.op, &mut totals, part));
        match combination.ty {
            ScalarType::F32 => {
                bytemuck::cast_slice_mut(out).iter_mut().zip(totals).for_each(|(out, x): (&mut f32, _)| *out = x as f32)
            }
            _ => out.copy_from_slice(bytemuck::cast_slice(&totals)),
        }
        Some(())
    }

    /// Combines the edges that `offsets` cut into rows, the first of which is `row`.
    fn combine_tile_of_edges(
        &self,
        cursor: &mut Cursor<'_, '_, 'a>,
        row: usize,
        span: Span,
        offsets: &[u32],
        out: &mut [u8],
    ) -> Option<()> {
        let (Combination { f, edges: nest, term, .. }, Features { first, width, .. }) =
            (cursor.combination, cursor.features);
        let position = cursor.boundaries.start(row) + if let Span::Piece(skipped) = span { skipped } else { 0 };
        let tile = Tile { position, ..Tile::unplaced(offsets[offsets.len() - 1] as usize, span) };
        if tile.len == 0 {
            return f(
                offsets,
                Runs { table: &[], indices: in_order(0), stride: 0, shift: 0 },
                Scales::None,
                width,
                out,
            );
        }
        import(nest, cursor.features.rows, &mut cursor.rows, row);
        for step in &nest.stages[0].steps {
            self.step(&step.instruction, &mut cursor.edges, &cursor.rows, tile, &mut Partial::new()).ok()?;
        }
        match term {
            Term::Scaled { run, scale, lengths } => {
                let fits = |&len: &Reg| sizes(&cursor.edges, len, tile.len).iter().all(|&len| first + width <= len);
                lengths.iter().all(fits).then_some(())?;
                cursor.edges.make_dense(self.cpu.isa, run.indices, tile.len);
                let scales = match *scale {
                    Scale::None => Scales::None,
                    Scale::Edge(scale) => Scales::Lanes(cursor.edges.lanes(scale)),
                    Scale::Run(run, times) => {
                        cursor.edges.make_dense(self.cpu.isa, run.indices, tile.len);
                        let runs = Runs { shift: 0, ..self.runs(&run, cursor, tile.len) };
                        Scales::Repeated { runs, times: times.map_or(1, |times| self.data[times].size()), first }
                    }
                };
                f(offsets, self.runs(run, cursor, tile.len), scales, width, out)
            }
            Term::Formula(formula) => {
                let mut lanes = Frame::new(&formula.registers);
                with_row_tile(|spread| {
                    spread.cut(self.cpu.isa, Offsets::Regular { rows: tile.len, width }, 0..tile.len, MAX_TILE);
                    self.evaluate(formula, cursor, (row, offsets), spread, &mut lanes)
                })?;
                let table = lanes.bytes(formula.result);
                f(
                    offsets,
                    Runs { table, indices: in_order(tile.len), stride: width, shift: 0 },
                    Scales::None,
                    width,
                    out,
                )
            }
        }
    }

    /// Computes a formula on `tile`, which has a row of features for each edge.
    fn evaluate(
        &self,
        formula: &Formula,
        cursor: &mut Cursor,
        (row, offsets): (usize, &[u32]),
        tile: &RowTile,
        lanes: &mut Frame,
    ) -> Option<()> {
        let (isa, edges) = (self.cpu.isa, tile.rows());
        for &(leaf, to) in &formula.leaves {
            let size = lanes.width(to);
            match leaf {
                Leaf::Run(run) => {
                    cursor.edges.make_dense(isa, run.indices, edges);
                    lanes.write(to, |_, out| isa.copy_runs()(tile, self.runs(&run, cursor, edges), size, out));
                }
                Leaf::Edge(from) if cursor.edges.lanes(from).uniform => {
                    lanes.set_uniform(isa, to, cursor.edges.get(from, 0))
                }
                Leaf::Edge(from) => lanes.write(to, |_, out| isa.expand(size)(tile, cursor.edges.bytes(from), out)),
                Leaf::Feature(from) => with_scratch(|owners| {
                    let owners: &mut [u32] = bytemuck::cast_slice_mut(owners);
                    for (bounds, row) in offsets.windows(2).zip(row as u32..) {
                        owners[bounds[0] as usize..bounds[1] as usize].fill(row);
                    }
                    let table = cursor.features.lanes.expect("steps that compute for features come first").bytes(from);
                    let runs = Runs {
                        table,
                        indices: Indices::Narrow(&owners[..edges]),
                        stride: cursor.features.width,
                        shift: 0,
                    };
                    lanes.write(to, |_, out| isa.copy_runs()(tile, runs, size, out));
                }),
            }
        }
        let all = Tile::unplaced(tile.elements(), Span::Piece(0));
        formula.steps.iter().try_for_each(|step| self.lane_step(&step.instruction, lanes, None, all)).ok()?;
        lanes.make_dense(isa, formula.result, all.len);
        Some(())
    }

    fn runs<'r>(&'r self, run: &Run, cursor: &'r Cursor, edges: usize) -> Runs<'r> {
        let stride = run.rows.map_or(1, |rows| start_of(self.cpu.isa, self.data[rows].descriptor(), 1));
        let (table, indices) = (self.data[run.buffer].buffer().bytes(), indices(&cursor.edges, run.indices, edges));
        Runs { table, indices, stride, shift: cursor.features.first }
    }
}

impl<'c, 'r, 'a: 'c> Cursor<'c, 'r, 'a> {
    fn new(combination: &'a Combination, features: Features<'c, 'r, 'a>, boundaries: &'c Boundaries<'c>) -> Self {
        let (rows, edges) = (Frame::new(&combination.edges.rows), Frame::new(&combination.edges.elements));
        Self { combination, features, boundaries, rows, edges }
    }
}

impl Combination {
    /// The work of one edge.
    pub(in crate::kernel) fn effort(&self, width: usize) -> usize {
        let steps =
            if let Term::Formula(formula) = &self.term { formula.steps.len() + formula.leaves.len() } else { 0 };
        self.edges.effort.own + ROW_EFFORT + width.div_ceil(FEATURES_PER_LANE) + width * steps
    }
}

/// Extends each total by the part that goes with it.
fn absorb<T: Copy + Into<f64>>(op: Reduction, totals: &mut [f64], parts: &[T]) {
    let pairs = totals.iter_mut().zip(parts).map(|(total, &part)| (total, part.into()));
    match op {
        Reduction::Sum => pairs.for_each(|(total, part)| *total += part),
        Reduction::Product => pairs.for_each(|(total, part)| *total *= part),
        _ => {
            let wins =
                |part: f64, total: f64| part.is_nan() || if op == Reduction::Min { part < total } else { part > total };
            pairs.filter(|(total, part)| wins(*part, **total)).for_each(|(total, part)| *total = part);
        }
    }
}
