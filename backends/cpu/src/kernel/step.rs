//! Runs one instruction on one tile.

use super::code::{Instruction, Outer, Reg};
use super::fold::Partial;
use super::frame::with_scratch;
use super::{Failure, Frame, Launch, Span, Tile};
use crate::host::{Descriptor, look_up};
use flatwork_lifting::flat::ValueId;
use flatwork_lifting::nested::evaluate::print;
use flatwork_segmented::simd::{Indices, Lanes, Mask, RowTile, Runs, copy_run};
use flatwork_segmented::{Buffer, ScalarType, ScalarValue};

/// Runs of this many elements on average are copied row by row, and shorter ones are gathered.
const LONG_RUN: usize = 3;

impl<'a> Launch<'a> {
    /// Runs an instruction on elements. `carry` is a scan's result on the pieces of the row before this one.
    #[inline(always)]
    pub(super) fn step(
        &self,
        instruction: &'a Instruction,
        frame: &mut Frame<'a>,
        rows: &Frame,
        tile: Tile,
        carry: &mut Partial,
    ) -> Result<(), Failure> {
        // Most instructions are of these kinds, and cost so little that a call would show.
        match *instruction {
            Instruction::Map { .. } => return self.lane_step(instruction, frame, Some(rows), tile),
            Instruction::Load { buffer, out } => {
                self.read_from(self.data[buffer].buffer(), tile.position, tile.len, out, frame)
            }
            Instruction::Fused(ref fusion) => return self.fused(fusion, frame, rows, tile),
            _ => return self.rarer_step(instruction, frame, rows, tile, carry),
        }
        Ok(())
    }

    #[inline(never)]
    fn rarer_step(
        &self,
        instruction: &'a Instruction,
        frame: &mut Frame<'a>,
        rows: &Frame,
        tile: Tile,
        carry: &mut Partial,
    ) -> Result<(), Failure> {
        let isa = self.cpu.isa;
        match *instruction {
            Instruction::Index { out } => frame.write(out, |_, out| match tile.span {
                Span::Rows(rows) => isa.index_in_row()(rows, out),
                Span::Subset(_) => isa.fill(8)(tile.len, 0, out),
                Span::Piece(index) => isa.iota()(tile.len, index as u64, out),
                Span::Picked(_) => unreachable!("inline axes have no index"),
            }),
            Instruction::Position { out } => frame.write(out, |_, out| isa.iota()(tile.len, tile.position as u64, out)),
            Instruction::ReadRun { buffer, start, out } => {
                self.read_run(self.data[buffer].buffer(), start, out, frame, rows, tile)
            }
            Instruction::Store { x, target } if self.targets[target].is_bits => {
                frame.make_dense(isa, x, tile.len);
                let mask = Mask::from_bools(isa, tile.len, frame.bytes(x));
                self.targets[target].set_bits(tile.position..tile.position + tile.len, mask.words());
            }
            Instruction::Store { x, target } => {
                frame.make_dense(isa, x, tile.len);
                // SAFETY: each element has one position, and belongs to one task.
                let out = unsafe { self.targets[target].lanes(tile.position, tile.len) };
                out.copy_from_slice(&frame.bytes(x)[..out.len()]);
            }
            Instruction::Scan(ref scan) => return self.scan(scan, frame, rows, tile, carry),
            Instruction::RowKernel(ref kernel) => return self.row_kernel(kernel, frame, rows, tile),
            Instruction::Nest(ref nest) => return self.nest(nest, frame, tile),
            _ => return self.rarer_lane_step(instruction, frame, Some(rows), tile),
        }
        Ok(())
    }

    /// Runs an instruction that treats each lane on its own, as rows and operators need too.
    #[inline(always)]
    pub(super) fn lane_step(
        &self,
        instruction: &Instruction,
        frame: &mut Frame,
        rows: Option<&Frame>,
        tile: Tile,
    ) -> Result<(), Failure> {
        let Instruction::Map { f, ref args, out, value, ref details } = *instruction else {
            return self.rarer_lane_step(instruction, frame, rows, tile);
        };
        let mut home = out.map(|out| (out, frame.take(out)));
        let failed = frame.apply(f, tile.len, args, home.as_mut().map_or(&mut [], |(_, home)| home.bytes_mut()));
        home.into_iter().for_each(|(out, home)| frame.put(out, home));
        failed.map_or(Ok(()), |lane| Err(self.failure(value, details, |reg| frame.get(reg, lane), lane)))
    }

    #[inline(never)]
    fn rarer_lane_step(
        &self,
        instruction: &Instruction,
        frame: &mut Frame,
        rows: Option<&Frame>,
        tile: Tile,
    ) -> Result<(), Failure> {
        let isa = self.cpu.isa;
        match *instruction {
            Instruction::Expand { from: Outer::Root(value), out } => {
                frame.set_uniform(isa, out, self.data[value].scalar())
            }
            Instruction::Expand { from: Outer::Row(from), out } => {
                let rows = rows.expect("rows import what they need");
                let (Lanes { bytes, uniform }, width) = (rows.lanes(from), rows.width(from));
                match tile.span {
                    Span::Rows(tile) if !uniform => frame.write(out, |_, out| isa.expand(width)(tile, bytes, out)),
                    Span::Subset(mask) if !uniform => frame.write(out, |_, out| isa.compress(width)(mask, bytes, out)),
                    Span::Picked(owners) if !uniform => {
                        frame.write(out, |_, out| {
                            isa.gather(width, ScalarType::U32)(tile.len, bytemuck::cast_slice(owners), bytes, out)
                        });
                    }
                    _ => frame.set_uniform(isa, out, rows.get(from, 0)),
                }
            }
            Instruction::Boundary { descriptor, row, is_length, out } => {
                self.boundary(self.data[descriptor].descriptor(), row, is_length, out, frame, tile);
            }
            Instruction::Gather { f, buffer, indices, out } => {
                frame.make_dense(isa, indices, tile.len);
                frame.write(out, |frame, out| {
                    f(tile.len, frame.bytes(indices), self.data[buffer].buffer().bytes(), out)
                });
            }
            Instruction::Iterate(ref iteration) => return self.iterate(iteration, frame, tile.len),
            Instruction::Print { label, wanted, ref scalars } => {
                for lane in (0..tile.len).filter(|&lane| frame.get(wanted, lane).get()) {
                    print(label, scalars.iter().map(|&scalar| frame.get(scalar, lane)));
                }
            }
            _ => unreachable!("only elements have neighbours"),
        }
        Ok(())
    }

    #[cold]
    pub(super) fn failure(
        &self,
        value: ValueId,
        details: &[Reg],
        get: impl Fn(Reg) -> ScalarValue,
        lane: usize,
    ) -> Failure {
        let (fault, _) = self.flat[value].fault(self.flat).expect("only what can fail does");
        let details: Vec<_> = details.iter().map(|&detail| get(detail)).collect();
        Failure { lane, error: fault.error(&details, self.flat[value].site) }
    }

    fn boundary(
        &self,
        descriptor: &Descriptor,
        row: Option<Reg>,
        is_length: bool,
        out: Reg,
        frame: &mut Frame,
        tile: Tile,
    ) {
        let isa = self.cpu.isa;
        if let (None, Descriptor::Ragged(segments)) = (row, descriptor)
            && tile.position + tile.len <= segments.rows()
        {
            let f = if is_length { isa.lengths() } else { isa.starts() };
            return frame.write(out, |_, out| f(segments.offsets(), tile.position..tile.position + tile.len, out));
        }
        row.inspect(|&row| frame.make_dense(isa, row, tile.len));
        frame.write(out, |frame, out| {
            let out: &mut [usize] = bytemuck::cast_slice_mut(&mut out[..8 * tile.len]);
            match row {
                Some(row) => out.copy_from_slice(bytemuck::cast_slice(&frame.bytes(row)[..8 * tile.len])),
                None => out.iter_mut().zip(0..).for_each(|(out, lane)| *out = tile.position.wrapping_add(lane)),
            }
            look_up(isa, descriptor, out, is_length);
        });
    }

    pub(super) fn read_run(
        &self,
        buffer: &'a Buffer,
        start: Outer,
        out: Reg,
        frame: &mut Frame<'a>,
        rows: &Frame,
        tile: Tile,
    ) {
        let (shared, per_row): (usize, &[usize]) = match (start, tile.span) {
            (Outer::Root(start), _) => (self.data[start].size(), &[]),
            (Outer::Row(start), Span::Rows(tile)) if !rows.lanes(start).uniform => {
                (0, bytemuck::cast_slice(&rows.bytes(start)[..8 * tile.rows()]))
            }
            (Outer::Row(start), Span::Subset(mask)) if !rows.lanes(start).uniform => {
                return with_scratch(|positions| {
                    self.cpu.isa.compress(8)(mask, rows.bytes(start), positions);
                    let gather = self.cpu.isa.gather(buffer.ty().width(), ScalarType::U64);
                    frame.write(out, |_, out| gather(tile.len, positions, buffer.bytes(), out));
                });
            }
            (Outer::Row(start), _) => (rows.get(start, 0).bits() as usize, &[]),
        };
        match tile.span {
            Span::Rows(rows) if per_row.is_empty() => {
                self.read_runs(buffer, std::iter::repeat(shared), rows, out, frame)
            }
            Span::Rows(rows) => self.read_runs(buffer, per_row.iter().copied(), rows, out, frame),
            Span::Subset(_) => {
                let scalar =
                    if shared < buffer.len() { buffer.get(shared) } else { ScalarValue::from_bits(buffer.ty(), 0) };
                frame.set_uniform(self.cpu.isa, out, scalar);
            }
            Span::Piece(index) => self.read_from(buffer, shared.wrapping_add(index), tile.len, out, frame),
            Span::Picked(_) => unreachable!("inline axes have no index"),
        }
    }

    /// Reads `len` lanes from `start`, which may have wrapped to just below zero.
    #[inline]
    fn read_from(&self, buffer: &'a Buffer, start: usize, len: usize, out: Reg, frame: &mut Frame<'a>) {
        if start.checked_add(len).is_some() && !self.cpu.may_see_change(buffer) {
            frame.load(out, buffer, start, len);
        } else {
            let size = buffer.ty().width();
            frame.write(out, |_, out| copy_run(buffer.bytes(), size, start, &mut out[..len * size]));
        }
    }

    fn read_runs(
        &self,
        buffer: &'a Buffer,
        starts: impl Iterator<Item = usize> + Clone,
        rows: &RowTile,
        out: Reg,
        frame: &mut Frame<'a>,
    ) {
        let (isa, width, len) = (self.cpu.isa, buffer.ty().width(), rows.elements());
        // What a lane's number lacks to be the position that it reads.
        let shifts = starts
            .clone()
            .zip(&rows.offsets()[..rows.rows()])
            .map(|(start, &offset)| start.wrapping_sub(offset as usize));
        let first = shifts.clone().next().unwrap_or(0);
        if shifts.clone().fold(0, |differences, shift| differences | (shift ^ first)) == 0 {
            return self.read_from(buffer, first, len, out, frame);
        }
        frame.write(out, |_, out| {
            if len >= LONG_RUN * rows.rows() {
                return with_scratch(|indices| {
                    let indices = &mut bytemuck::cast_slice_mut(indices)[..rows.rows()];
                    indices.iter_mut().zip(starts).for_each(|(index, start)| *index = start as u64);
                    let indices = Indices::Wide(indices);
                    isa.copy_runs()(rows, Runs { table: buffer.bytes(), indices, stride: 1, shift: 0 }, width, out);
                });
            }
            with_scratch(|positions| {
                with_scratch(|per_row| {
                    bytemuck::cast_slice_mut(per_row)
                        .iter_mut()
                        .zip(shifts)
                        .for_each(|(out, shift): (&mut usize, _)| *out = shift);
                    isa.expand(8)(rows, per_row, positions);
                });
                let lanes: &mut [usize] = bytemuck::cast_slice_mut(&mut positions[..8 * len]);
                lanes.iter_mut().zip(0..).for_each(|(position, lane)| *position = position.wrapping_add(lane));
                isa.gather(width, ScalarType::U64)(len, positions, buffer.bytes(), out);
            });
        });
    }
}
