//! Runs a [`RowKernel`]: by its shortcut if that works, and otherwise the long way, which also finds any error.

mod combination;
mod members;

use super::code::{Dots, Factor, Outer, Reg, Repeat, RowKernel, RowShortcut, Start};
use super::fold::Partial;
use super::frame::with_row_tile;
use super::{Failure, Frame, Launch, Span, Tile};
use flatwork_segmented::Offsets;
use flatwork_segmented::simd::{Indices, MAX_TILE, RowTile, Runs};

impl<'a> Launch<'a> {
    pub(super) fn row_kernel(
        &self,
        kernel: &'a RowKernel,
        frame: &mut Frame<'a>,
        rows: &Frame,
        tile: Tile,
    ) -> Result<(), Failure> {
        let done = kernel.outs.iter().enumerate().try_for_each(|(index, &out)| match &kernel.shortcut {
            RowShortcut::Dots(dots) => self.dot(dots, dots.factors[index], out, frame, rows, tile),
            RowShortcut::Combinations(all) => self.combination(&all[index], out, frame, rows, tile),
            RowShortcut::Members(members) => self.members(members, out, frame, tile.len),
            RowShortcut::Repeat(repeat) => self.repeat(repeat, out, frame, rows, tile),
        });
        if done.is_some() {
            return Ok(());
        }
        kernel
            .instructions
            .iter()
            .try_for_each(|instruction| self.step(instruction, frame, rows, tile, &mut Partial::new()))
    }

    fn dot(
        &self,
        dots: &Dots,
        factors: [Factor; 2],
        out: Reg,
        frame: &mut Frame,
        rows: &Frame,
        tile: Tile,
    ) -> Option<()> {
        let widths = sizes(frame, dots.width, tile.len);
        let width = widths[0];
        if width > self.cpu.max_tile || widths.iter().any(|&other| other != width) {
            return None;
        }
        let (count, groups) = match tile.span {
            _ if !dots.is_grouped => (tile.len, 1),
            Span::Rows(tile) => (tile.rows(), common_length(tile)?),
            _ => return None,
        };
        frame.write(out, |frame, out| {
            let shared = |start| (in_order(count), 0, start);
            let [left, right] = factors.map(|Factor { buffer, start }| {
                let (indices, stride, shift) = match start {
                    Start::Own => (in_order(count), width, tile.position.wrapping_mul(width)),
                    Start::Lane(starts) => starting_at(frame, starts, count),
                    Start::InRow { stride, .. } if self.data[stride].size() != width => return None,
                    Start::InRow { row: None, .. } => shared(0),
                    Start::InRow { row: Some(Outer::Root(start)), .. } => shared(self.data[start].size()),
                    Start::InRow { row: Some(Outer::Row(starts)), .. } => starting_at(rows, starts, count),
                };
                Some(Runs { table: self.data[buffer].buffer().bytes(), indices, stride, shift })
            });
            (dots.f)([left?, right?], groups, width, out)
        })?;
        self.count(tile.len * width);
        Some(())
    }

    /// Reads the runs as short rows, and then expands each scalar as if it were a row.
    fn repeat(&self, repeat: &Repeat, out: Reg, frame: &mut Frame<'a>, rows: &Frame, tile: Tile) -> Option<()> {
        let (Span::Rows(whole), isa, times) = (tile.span, self.cpu.isa, self.data[repeat.times].size()) else {
            return None;
        };
        let (count, width) = (whole.rows(), common_length(whole).filter(|width| width % times == 0)? / times);
        with_row_tile(|short| {
            short.cut(isa, Offsets::Regular { rows: count, width }, 0..count, MAX_TILE);
            let (buffer, len) = (self.data[repeat.buffer].buffer(), count * width);
            self.read_run(buffer, repeat.start, repeat.once, frame, rows, Tile::unplaced(len, Span::Rows(short)));
            short.cut(isa, Offsets::Regular { rows: len, width: times }, 0..len, MAX_TILE);
            frame.write(out, |frame, out| isa.expand(buffer.ty().width())(short, frame.bytes(repeat.once), out));
        });
        Some(())
    }
}

/// `0..count`: the indices of runs that follow each other.
fn in_order(count: usize) -> Indices<'static> {
    static NUMBERS: [u32; MAX_TILE] = {
        let (mut numbers, mut number) = ([0; MAX_TILE], 0);
        while number < MAX_TILE {
            numbers[number] = number as u32;
            number += 1;
        }
        numbers
    };
    Indices::Narrow(&NUMBERS[..count])
}

/// The indices, the stride and the shift of `count` runs whose starts are in a register.
fn starting_at<'f>(frame: &'f Frame, starts: Reg, count: usize) -> (Indices<'f>, usize, usize) {
    if frame.lanes(starts).uniform {
        return (in_order(count), 0, sizes(frame, starts, 1)[0]);
    }
    (indices(frame, starts, count), 1, 0)
}

/// The `u32`s or `u64`s in `len` lanes of a dense register.
fn indices<'f>(frame: &'f Frame, reg: Reg, len: usize) -> Indices<'f> {
    match (frame.width(reg), &frame.bytes(reg)[..frame.width(reg) * len]) {
        (4, bytes) => Indices::Narrow(bytemuck::cast_slice(bytes)),
        (_, bytes) => Indices::Wide(bytemuck::cast_slice(bytes)),
    }
}

/// The `u64`s in `len` lanes of a register, or the one that stands for them all.
fn sizes<'f>(frame: &'f Frame, reg: Reg, len: usize) -> &'f [usize] {
    let lanes = frame.lanes(reg);
    bytemuck::cast_slice(&lanes.bytes[..8 * if lanes.uniform { 1 } else { len }])
}

fn common_length(tile: &RowTile) -> Option<usize> {
    let (offsets, width) = (tile.offsets(), tile.offsets()[1]);
    let differences = offsets.iter().zip(&offsets[1..]).fold(0, |bits, (start, end)| bits | ((end - start) ^ width));
    (differences == 0).then_some(width as usize)
}
