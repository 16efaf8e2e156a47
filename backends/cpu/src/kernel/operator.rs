//! Folds with a user's operator, which runs on tiles of adjacent pairs: in order, and never across rows or on padding.
//!
//! A reduction is a tree that leaves each row's result in its first lane, and a scan is Brent and Kung's two sweeps.
//! Each level of either is one tile of pairs `(lane - distance, lane)`, from all the rows at once.

use super::code::{Combiner, Folding, Operator, Reg};
use super::fold::Partial;
use super::frame::with_scratch;
use super::{Failure, Frame, Launch, Span, Tile};
use flatwork_lifting::flat::Fold;
use flatwork_segmented::simd::{RowTile, padded};
use flatwork_segmented::{Result, ScalarType, ScalarValue};

/// The columns of one tile, while they are combined.
struct Tree<'t, 'f, 'r> {
    operator: &'t Operator,
    work: &'t [Reg],
    columns: &'t mut Frame<'f>,
    rows: &'t Frame<'r>,
    pairs: Frame<'t>,
    /// The row of each lane, if the operator reads anything of its row.
    owners: Vec<u32>,
}

impl Launch<'_> {
    /// Folds the inputs into the operator's work registers.
    pub(super) fn combine_tile(
        &self,
        folding: &Folding,
        columns: &mut Frame,
        rows: &Frame,
        span: Span,
        len: usize,
    ) -> Result<(), Failure> {
        let Combiner::Custom(operator, work) = &folding.combiner else {
            unreachable!("built-in folds have primitives")
        };
        for (&input, &work) in folding.inputs.iter().zip(work) {
            columns.copy(input, work, len);
        }
        let (mut indices, mut owners): (Vec<u32>, _) = ((0..len as u32).collect(), Vec::new());
        if let Span::Rows(tile) = span {
            with_scratch(|wide| {
                self.cpu.isa.index_in_row()(tile, wide);
                indices
                    .iter_mut()
                    .zip(bytemuck::cast_slice::<_, u64>(wide))
                    .for_each(|(index, &wide)| *index = wide as u32);
            });
            if operator.captures().next().is_some() {
                tile.offsets()[1..].iter().zip(0..).for_each(|(&end, row)| owners.resize(end as usize, row));
            }
        }
        let mut tree = Tree { operator, work, columns, rows, pairs: Frame::new(&operator.registers), owners };
        let index = |lane: u32| indices[lane as usize];

        let (mut lanes, mut distance) = ((0..len as u32).collect::<Vec<_>>(), 1);
        if folding.fold == Fold::Reduce {
            split_off(&mut lanes, |lane| index(lane) == 0);
            while !lanes.is_empty() {
                self.combine_pairs(
                    &mut tree,
                    split_off(&mut lanes, |lane| index(lane) & distance != 0),
                    distance,
                    true,
                )?;
                distance *= 2;
            }
            return Ok(());
        }
        let mut second_sweep = Vec::new();
        while !lanes.is_empty() {
            let mut finished = split_off(&mut lanes, |lane| (index(lane) + 1) & distance != 0);
            split_off(&mut finished, |lane| index(lane) < distance);
            second_sweep.push((finished, distance));
            self.combine_pairs(&mut tree, lanes.clone(), distance, false)?;
            distance *= 2;
        }
        second_sweep
            .into_iter()
            .rev()
            .try_for_each(|(lanes, distance)| self.combine_pairs(&mut tree, lanes, distance, false))
    }

    /// Combines each of `right` with the lane `distance` before it, into one of the two.
    fn combine_pairs(
        &self,
        tree: &mut Tree,
        mut right: Vec<u32>,
        distance: u32,
        into_left: bool,
    ) -> Result<(), Failure> {
        let (isa, operator, count) = (self.cpu.isa, tree.operator, right.len());
        if count == 0 {
            return Ok(());
        }
        right.resize(padded(count), distance);
        let left: Vec<_> = right.iter().map(|lane| lane - distance).collect();
        let sources = [&left, &right].into_iter().flat_map(|lanes| tree.work.iter().map(move |&work| (work, lanes)));
        for ((work, lanes), &operand) in sources.zip(&operator.operands) {
            let gather = isa.gather(tree.columns.width(work), ScalarType::U32);
            tree.pairs
                .write(operand, |_, out| gather(count, bytemuck::cast_slice(lanes), tree.columns.bytes(work), out));
        }
        let owners: Vec<_> = if tree.owners.is_empty() {
            Vec::new()
        } else {
            right.iter().map(|&lane| tree.owners[lane as usize]).collect()
        };
        let span = if owners.is_empty() { Span::Piece(0) } else { Span::Picked(&owners) };
        self.apply(operator, &mut tree.pairs, tree.rows, Tile::unplaced(count, span))
            .map_err(|Failure { lane, error }| Failure { lane: right[lane] as usize, error })?;

        let lanes = &(if into_left { left } else { right })[..count];
        for (&result, &work) in operator.results.iter().zip(tree.work) {
            let (results, width) = (tree.pairs.bytes(result), tree.pairs.width(result));
            tree.columns.write(work, |_, out| scatter(width, results, lanes.iter().copied().enumerate(), out));
        }
        Ok(())
    }

    fn apply(&self, operator: &Operator, pairs: &mut Frame, rows: &Frame, tile: Tile) -> Result<(), Failure> {
        operator.steps.iter().try_for_each(|step| self.lane_step(&step.instruction, pairs, Some(rows), tile))?;
        operator.results.iter().for_each(|&result| pairs.make_dense(self.cpu.isa, result, tile.len));
        Ok(())
    }

    pub(super) fn combine_scalars(
        &self,
        operator: &Operator,
        left: &[ScalarValue],
        right: &[ScalarValue],
        row: &Frame,
    ) -> Result<Partial> {
        let mut pair = Frame::new(&operator.registers);
        operator
            .operands
            .iter()
            .zip(left.iter().chain(right))
            .for_each(|(&operand, &x)| pair.set_uniform(self.cpu.isa, operand, x));
        self.apply(operator, &mut pair, row, Tile::unplaced(1, Span::Piece(0))).map_err(|failure| failure.error)?;
        Ok(operator.results.iter().map(|&result| pair.get(result, 0)).collect())
    }

    /// Writes each lane of the work registers to `outs`, combined with `carry` on its left if there is one.
    pub(super) fn prepend(
        &self,
        (operator, work): (&Operator, &[Reg]),
        carry: &[ScalarValue],
        frame: &mut Frame,
        row: &Frame,
        len: usize,
        outs: &[Reg],
    ) -> Result<(), Failure> {
        let copy = |from: &[u8], width: usize, out: &mut [u8]| out[..len * width].copy_from_slice(&from[..len * width]);
        if carry.is_empty() {
            for (&work, &out) in work.iter().zip(outs) {
                frame.copy(work, out, len);
            }
            return Ok(());
        }
        let (mut pairs, (left, right)) = (Frame::new(&operator.registers), operator.operands.split_at(carry.len()));
        left.iter().zip(carry).for_each(|(&operand, &x)| pairs.set_uniform(self.cpu.isa, operand, x));
        for (&operand, &work) in right.iter().zip(work) {
            pairs.write(operand, |_, out| copy(frame.bytes(work), frame.width(work), out));
        }
        self.apply(operator, &mut pairs, row, Tile::unplaced(len, Span::Piece(0)))?;
        for (&result, &out) in operator.results.iter().zip(outs) {
            frame.write(out, |_, out| copy(pairs.bytes(result), pairs.width(result), out));
        }
        Ok(())
    }

    /// The first lane of each row, or zero for an empty one.
    pub(super) fn first_of_rows(&self, lanes: &[u8], width: usize, tile: &RowTile, out: &mut [u8]) {
        with_scratch(|firsts| {
            let first = |row: &[u32]| if row[0] < row[1] { row[0] } else { u32::MAX };
            bytemuck::cast_slice_mut(firsts)
                .iter_mut()
                .zip(tile.offsets().windows(2))
                .for_each(|(out, row): (&mut u32, _)| *out = first(row));
            self.cpu.isa.gather(width, ScalarType::U32)(tile.rows(), firsts, lanes, out);
        });
    }
}

/// Removes and gives the lanes that pass `test`, keeping the order of both parts, without a branch per lane.
fn split_off(lanes: &mut Vec<u32>, test: impl Fn(u32) -> bool) -> Vec<u32> {
    let (mut passed, mut count) = (vec![0; lanes.len()], 0);
    for index in 0..lanes.len() {
        let lane = lanes[index];
        (passed[count], lanes[index - count]) = (lane, lane);
        count += usize::from(test(lane));
    }
    lanes.truncate(lanes.len() - count);
    passed.truncate(count);
    passed
}

/// Moves lanes of `width` bytes, each from its number in `lanes` to its number in `out`.
pub(super) fn scatter(width: usize, lanes: &[u8], moves: impl Iterator<Item = (usize, u32)>, out: &mut [u8]) {
    fn of<const WIDTH: usize>(lanes: &[u8], moves: impl Iterator<Item = (usize, u32)>, out: &mut [u8]) {
        let (lanes, out) = (lanes.as_chunks::<WIDTH>().0, out.as_chunks_mut().0);
        moves.for_each(|(from, to)| out[to as usize] = lanes[from]);
    }
    match width {
        1 => of::<1>(lanes, moves, out),
        4 => of::<4>(lanes, moves, out),
        _ => of::<8>(lanes, moves, out),
    }
}
