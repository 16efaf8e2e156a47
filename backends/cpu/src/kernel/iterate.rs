//! A loop per lane. Each round runs on the lanes that still go on, packed, so a long loop does not drag the others along.
//!
//! Where few leave, the last lanes take their places. So most rounds cost their steps alone.

use super::code::{Instruction, Iteration, Reg};
use super::{Failure, Frame, Launch, Span, Tile};
use flatwork_segmented::simd::{BLOCK, Isa, MAX_TILE, Mask, padded};
use std::sync::LazyLock;

/// This many lanes finish sooner as scalars than as a tile.
const FEW_LANES: usize = 12;

/// Moving one lane costs about as much as packing this many.
const MOVE_COST: usize = 12;

static LANE_NUMBERS: LazyLock<Vec<u32>> = LazyLock::new(|| (0..MAX_TILE as u32).collect());

/// The lanes that are still in a loop.
struct Lanes {
    /// The lane of the tile that each came from.
    owners: Vec<u32>,
    /// The registers that last from round to round, and one that does not.
    carried: Vec<Reg>,
    spare: Reg,
    /// Room for lists of lanes.
    leaving: Vec<u32>,
    filling: Vec<u32>,
}

impl Launch<'_> {
    pub(super) fn iterate(&self, iteration: &Iteration, frame: &mut Frame, len: usize) -> Result<(), Failure> {
        let (isa, body) = (self.cpu.isa, &iteration.body);
        iteration.inputs.iter().for_each(|&input| frame.make_dense(isa, input, len));
        iteration.outs.iter().for_each(|&(column, out)| frame.copy(iteration.inputs[column], out, len));
        let entering = Mask::from_bools(isa, len, frame.bytes(iteration.inputs[0]));
        let (mut round, mut active, mut visited) = (Frame::new(&body.registers), entering.count(), 0);

        let (mut carried, mut owners) = (body.operands[1..].to_vec(), vec![0u32; padded(len)]);
        compress(isa, &entering, &LANE_NUMBERS, &mut owners);
        for (&input, &operand) in iteration.inputs[1..].iter().zip(&carried) {
            round.write(operand, |_, out| isa.compress(frame.width(input))(&entering, frame.bytes(input), out));
        }
        for step in &body.steps {
            if let Instruction::Expand { out, .. } = step.instruction {
                let tile = Tile::unplaced(active, Span::Subset(&entering));
                self.lane_step(&step.instruction, &mut round, Some(frame), tile)?;
                carried.extend((!round.lanes(out).uniform).then_some(out));
            }
        }

        let few = iteration.alone.as_ref().map_or(0, |_| FEW_LANES.min(self.cpu.max_tile / 4));
        let mut lanes =
            Lanes { owners, carried, spare: body.results[0], leaving: vec![0; padded(len)], filling: Vec::new() };
        while active > few {
            self.poll()?;
            let staying = self
                .round(iteration, &mut round, active)
                .map_err(|Failure { lane, error }| Failure { lane: lanes.owners[lane] as usize, error })?;
            if staying.count() < active {
                let left = lanes.leaving(isa, &staying);
                for &(column, out) in &iteration.outs {
                    let state = body.operands[column];
                    frame.write(out, |_, out| {
                        move_lanes(round.width(state), Some(round.bytes(state)), left.clone(), out)
                    });
                }
                drop(left);
                lanes.close_gaps(isa, &mut round, &staying, active);
            }
            (visited, active) = (visited + active, staying.count());
        }
        if let Some(steps) = iteration.alone.as_ref().filter(|_| active > 0) {
            visited += self.finish_as_scalars(iteration, steps, &round, &lanes.owners[..active], frame)?;
        }
        self.count(visited);
        Ok(())
    }

    /// Takes `active` lanes to their next state, and tells which go on from there.
    fn round(&self, Iteration { body, .. }: &Iteration, round: &mut Frame, active: usize) -> Result<Mask, Failure> {
        for step in body.steps.iter().filter(|step| !matches!(step.instruction, Instruction::Expand { .. })) {
            self.lane_step(&step.instruction, round, None, Tile::unplaced(active, Span::Piece(0)))?;
        }
        body.results.iter().zip(&body.operands).skip(1).for_each(|(&next, &state)| exchange(round, next, state));
        Ok(Mask::from_bools(self.cpu.isa, active, round.bytes(body.results[0])))
    }
}

fn exchange(frame: &mut Frame, a: Reg, b: Reg) {
    let (first, second) = (frame.take(a), frame.take(b));
    frame.put(a, second);
    frame.put(b, first);
}

impl Lanes {
    /// Each lane that does not stay, with its owner.
    fn leaving(&mut self, isa: Isa, staying: &Mask) -> impl Iterator<Item = (u32, u32)> + Clone {
        let leaving = staying.inverse();
        compress(isa, &leaving, &LANE_NUMBERS, &mut self.leaving);
        self.leaving[..leaving.count()].iter().map(|&lane| (lane, self.owners[lane as usize]))
    }

    /// Packs those of the `active` lanes that stay, once the others have [left](Self::leaving).
    fn close_gaps(&mut self, isa: Isa, round: &mut Frame, staying: &Mask, active: usize) {
        if (active - staying.count()) * MOVE_COST > active {
            for &reg in &self.carried {
                round.write(self.spare, |round, out| isa.compress(round.width(reg))(staying, round.bytes(reg), out));
                exchange(round, self.spare, reg);
            }
            compress(isa, staying, &self.owners, &mut self.leaving);
            return std::mem::swap(&mut self.owners, &mut self.leaving);
        }
        let stays = |lane: &u32| staying.words()[*lane as usize / BLOCK] >> (*lane as usize % BLOCK) & 1 == 1;
        self.filling.clear();
        self.filling.extend((staying.count() as u32..active as u32).filter(stays));
        let moves = self.filling.iter().copied().zip(self.leaving.iter().copied());
        for &reg in &self.carried {
            round.write(reg, |round, lanes| move_lanes(round.width(reg), None, moves.clone(), lanes));
        }
        move_lanes(4, None, moves, bytemuck::cast_slice_mut(&mut self.owners));
    }
}

fn compress(isa: Isa, mask: &Mask, numbers: &[u32], out: &mut [u32]) {
    isa.compress(4)(mask, bytemuck::cast_slice(numbers), bytemuck::cast_slice_mut(out));
}

/// Moves lanes of `width` bytes, each from its number in `source`, or else in `out`, to its number in `out`.
pub(super) fn move_lanes(width: usize, source: Option<&[u8]>, moves: impl Iterator<Item = (u32, u32)>, out: &mut [u8]) {
    fn of<const WIDTH: usize>(source: Option<&[u8]>, moves: impl Iterator<Item = (u32, u32)>, out: &mut [u8]) {
        let out = out.as_chunks_mut::<WIDTH>().0;
        match source {
            Some(source) => moves.for_each(|(from, to)| out[to as usize] = source.as_chunks().0[from as usize]),
            None => moves.for_each(|(from, to)| out[to as usize] = out[from as usize]),
        }
    }
    match width {
        1 => of::<1>(source, moves, out),
        4 => of::<4>(source, moves, out),
        _ => of::<8>(source, moves, out),
    }
}
