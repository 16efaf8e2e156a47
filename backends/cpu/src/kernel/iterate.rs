//! A loop per lane. Each round runs on the lanes that still go on, packed, so a long loop does not drag the others along.

use super::code::Iteration;
use super::operator::scatter;
use super::{Failure, Frame, Launch, Span, Tile};
use flatwork_segmented::simd::{MAX_TILE, Mask, padded};
use std::sync::LazyLock;

/// This many lanes finish sooner one after another than together.
const FEW_LANES: usize = 8;

static LANE_NUMBERS: LazyLock<Vec<u32>> = LazyLock::new(|| (0..MAX_TILE as u32).collect());

impl Launch<'_> {
    pub(super) fn iterate(&self, iteration: &Iteration, frame: &mut Frame, len: usize) -> Result<(), Failure> {
        let (isa, body) = (self.cpu.isa, &iteration.body);
        for (&input, &out) in iteration.inputs.iter().zip(&iteration.outs) {
            frame.make_dense(isa, input, len);
            frame.copy(input, out, len);
        }
        let (mut round, entering) =
            (Frame::new(&body.registers), Mask::from_bools(isa, len, frame.bytes(iteration.inputs[0])));
        for (&input, &operand) in iteration.inputs.iter().zip(&body.operands).skip(1) {
            round.write(operand, |_, out| isa.compress(frame.width(input))(&entering, frame.bytes(input), out));
        }
        // The lane that each one in the loop came from, and room for the next such list.
        let [mut owners, mut spare] = [(); 2].map(|()| vec![0u32; padded(len)]);
        let compress = |mask: &Mask, from: &[u32], to: &mut [u32]| {
            isa.compress(4)(mask, bytemuck::cast_slice(from), bytemuck::cast_slice_mut(to))
        };
        compress(&entering, &LANE_NUMBERS, &mut owners);

        let (mut active, mut has_moved, mut visited) = (entering.count(), true, 0);
        let few = iteration.alone.as_ref().map_or(0, |_| FEW_LANES.min(self.cpu.max_tile / 8));
        while active > few {
            self.poll()?;
            let tile = Tile::unplaced(active, Span::Picked(&owners));
            for step in body.steps.iter().filter(|step| has_moved || !step.is_repeat) {
                self.lane_step(&step.instruction, &mut round, Some(frame), tile)
                    .map_err(|Failure { lane, error }| Failure { lane: owners[lane] as usize, error })?;
            }
            body.results.iter().for_each(|&result| round.make_dense(isa, result, active));
            let staying = Mask::from_bools(isa, active, round.bytes(body.results[0]));
            has_moved = staying.count() < active;
            let columns = body.results.iter().zip(&body.operands).zip(&iteration.outs).skip(1);
            if has_moved {
                let leaving = staying.inverse();
                compress(&leaving, &LANE_NUMBERS, &mut spare);
                let moves = spare[..leaving.count()].iter().map(|&lane| (lane as usize, owners[lane as usize]));
                for ((&result, &operand), &out) in columns {
                    let width = round.width(result);
                    frame.write(out, |_, out| scatter(width, round.bytes(result), moves.clone(), out));
                    round.write(operand, |round, out| isa.compress(width)(&staying, round.bytes(result), out));
                }
                compress(&staying, &owners, &mut spare);
                std::mem::swap(&mut owners, &mut spare);
            } else {
                columns.for_each(|((&result, &operand), _)| round.copy(result, operand, active));
            }
            (visited, active) = (visited + active, staying.count());
        }
        for (lane, &owner) in owners[..active].iter().enumerate() {
            let steps = iteration.alone.as_ref().expect("otherwise no lane is left");
            let (bits, rounds) = self.finish_alone((steps, body), (&round, lane), (frame, owner as usize))?;
            for (result, &out) in body.results.iter().zip(&iteration.outs).skip(1) {
                let (last, width) = (bits[result.0 as usize].to_le_bytes(), frame.width(out));
                frame.write(out, |_, out| scatter(width, &last, [(0, owner)].into_iter(), out));
            }
            visited += rounds;
        }
        self.count(visited);
        Ok(())
    }
}
