//! Folds with a user's operator, which runs on tiles of adjacent pairs: in order, and never across rows or on padding.
//!
//! A scan combines each lane of odd index in its row with the one before, scans those results in the same way, and puts
//! them back. Each later lane of even index is then one step from the lane before it. A reduction takes that step only
//! at the end of a row. All the rows of a tile go together, and masks move their lanes.
//!
//! ```text
//! rows      [a b  c   d   ] [e f ]
//! pairs     [  ab     cd  ] [  ef]
//! scanned   [  ab     abcd] [  ef]
//! result    [a ab abc abcd] [e ef]
//! ```

use super::code::{Combiner, Folding, Operator, Reg};
use super::fold::Partial;
use super::frame::with_scratch;
use super::{Failure, Frame, Launch, Span, Tile};
use flatwork_lifting::flat::Fold;
use flatwork_segmented::simd::{BLOCK, Isa, MAX_TILE, Mask, RowTile, padded};
use flatwork_segmented::{Result, ScalarType, ScalarValue};

/// What every level of one fold shares.
struct Sweeps<'s, 'r> {
    operator: &'s Operator,
    rows: &'s Frame<'r>,
    only_ends: bool,
}

/// The lanes of one level: whole rows, whose columns are some registers of a frame.
struct Level<'l, 'f> {
    frame: &'l mut Frame<'f>,
    columns: &'l [Reg],
    len: usize,
    /// The row of each lane, if the operator reads anything of its row.
    owners: &'l [u32],
}

impl Launch<'_> {
    /// Scans the inputs into the operator's work registers. For a reduction, only the last lane of each row is right.
    pub(super) fn combine_tile(
        &self,
        folding: &Folding,
        frame: &mut Frame,
        rows: &Frame,
        span: Span,
        len: usize,
    ) -> Result<(), Failure> {
        let Combiner::Custom(operator, columns) = &folding.combiner else {
            unreachable!("built-in folds have primitives")
        };
        for (&input, &column) in folding.inputs.iter().zip(columns) {
            frame.copy(input, column, len);
        }
        let (mut lengths, mut owners) = (vec![len as u32], Vec::new());
        if let Span::Rows(tile) = span {
            lengths = tile.offsets().windows(2).map(|row| row[1] - row[0]).collect();
            if operator.captures().next().is_some() {
                tile.offsets()[1..].iter().zip(0..).for_each(|(&end, row)| owners.resize(end as usize, row));
                owners.resize(padded(len), 0);
            }
        }
        let sweeps = Sweeps { operator, rows, only_ends: folding.fold == Fold::Reduce };
        self.sweep(&sweeps, &mut Level { frame, columns, len, owners: &owners }, &mut lengths)
    }

    /// Scans a level in place. Its rows have these `lengths`, which it uses up.
    fn sweep(&self, sweeps: &Sweeps, level: &mut Level, lengths: &mut Vec<u32>) -> Result<(), Failure> {
        let (isa, operator) = (self.cpu.isa, sweeps.operator);
        let [odd, even] = later_lanes(isa, lengths, level.len, sweeps.only_ends);
        let mut pairs = Frame::new(&operator.registers);
        for (right, is_first_sweep) in [(odd, true), (even, false)] {
            if right.count() == 0 {
                break;
            }
            let in_level = |Failure { lane, error }| Failure { lane: right.kept().nth(lane).unwrap_or(0), error };
            let owners = self.combine_pairs(sweeps, level, &right, &mut pairs).map_err(in_level)?;
            if is_first_sweep {
                let mut next =
                    Level { frame: &mut pairs, columns: &operator.results, len: right.count(), owners: &owners };
                self.sweep(sweeps, &mut next, lengths).map_err(in_level)?;
            }
            for (&result, &column) in operator.results.iter().zip(level.columns) {
                level.frame.write(column, |_, out| isa.spread(pairs.width(result))(&right, pairs.bytes(result), out));
            }
        }
        Ok(())
    }

    /// Applies the operator, in `pairs`, to each lane of `right` and the one before it. Gives their owners.
    fn combine_pairs(
        &self,
        sweeps: &Sweeps,
        level: &Level,
        right: &Mask,
        pairs: &mut Frame,
    ) -> Result<Vec<u32>, Failure> {
        let (isa, left) = (self.cpu.isa, Mask::from_bits(self.cpu.isa, level.len, right.words(), 1));
        let sources =
            [&left, right].into_iter().flat_map(|side| level.columns.iter().map(move |&column| (side, column)));
        for ((side, column), &operand) in sources.zip(&sweeps.operator.operands) {
            pairs
                .write(operand, |_, out| isa.compress(level.frame.width(column))(side, level.frame.bytes(column), out));
        }
        let mut owners = vec![0; level.owners.len()];
        let span = if owners.is_empty() {
            Span::Piece(0)
        } else {
            isa.compress(4)(right, bytemuck::cast_slice(level.owners), bytemuck::cast_slice_mut(&mut owners));
            owners.truncate(padded(right.count()));
            Span::Picked(&owners)
        };
        self.apply(sweeps.operator, pairs, sweeps.rows, Tile::unplaced(right.count(), span))?;
        Ok(owners)
    }

    fn apply(&self, operator: &Operator, pairs: &mut Frame, rows: &Frame, tile: Tile) -> Result<(), Failure> {
        operator.steps.iter().try_for_each(|step| self.lane_step(&step.instruction, pairs, Some(rows), tile))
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

    /// The last lane of each row, or zero for an empty one.
    pub(super) fn last_of_rows(&self, lanes: &[u8], width: usize, tile: &RowTile, out: &mut [u8]) {
        with_scratch(|lasts| {
            let last = |row: &[u32]| if row[0] < row[1] { row[1] - 1 } else { u32::MAX };
            bytemuck::cast_slice_mut(lasts)
                .iter_mut()
                .zip(tile.offsets().windows(2))
                .for_each(|(out, row): (&mut u32, _)| *out = last(row));
            self.cpu.isa.gather(width, ScalarType::U32)(tile.rows(), lasts, lanes, out);
        });
    }
}

/// Of the lanes that do not start a row, those of odd index in it, and those of even index, or if `only_ends` such of
/// them as end it. Leaves in `lengths` those of the rows that the odd ones make.
fn later_lanes(isa: Isa, lengths: &mut Vec<u32>, len: usize, only_ends: bool) -> [Mask; 2] {
    const EVEN: u64 = u64::MAX / 3;
    let (mut starts, mut lane, mut kept) = ([0u64; MAX_TILE / BLOCK + 2], 0, 0);
    starts[0] = 1;
    for row in 0..lengths.len() {
        let length = lengths[row];
        lane += length as usize;
        starts[lane / BLOCK] |= 1 << (lane % BLOCK);
        lengths[kept] = length / 2;
        kept += usize::from(length > 1);
    }
    lengths.truncate(kept);

    let (mut odd, mut even, mut carry) = ([0; MAX_TILE / BLOCK], [0; MAX_TILE / BLOCK], false);
    for block in 0..len.div_ceil(BLOCK) {
        // The carry from the second lane of a row that starts at an even one clears all its later lanes.
        let (later, seeds) = (!starts[block], starts[block] & EVEN);
        let sum;
        (sum, carry) = later.carrying_add(seeds << 1, carry);
        odd[block] = later & (sum ^ !EVEN);
        let ends = starts[block] >> 1 | starts[block + 1] << (BLOCK - 1);
        even[block] = later & !odd[block] & if only_ends { ends } else { u64::MAX };
    }
    [odd, even].map(|words| Mask::from_bits(isa, len, &words, 0))
}
