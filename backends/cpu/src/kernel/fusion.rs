//! Runs a [`Fusion`]: by its shortcut if that works, and otherwise the long way, which also finds any error.

use super::code::{Destination, Fusion, Shortcut, Source};
use super::fold::Partial;
use super::{Failure, Frame, Launch, Span, Tile};
use flatwork_segmented::simd::{BLOCK, Lanes, RowTile, Terms, padded};

impl<'a> Launch<'a> {
    #[inline(never)]
    pub(super) fn fused(
        &self,
        fusion: &'a Fusion,
        frame: &mut Frame<'a>,
        rows: &Frame,
        tile: Tile,
    ) -> Result<(), Failure> {
        let take_shortcut = |frame: &Frame, out: &mut [u8]| self.shortcut(&fusion.shortcut, frame, rows, tile, out);
        let done = match fusion.out {
            Destination::Register(out) => frame.write(out, take_shortcut),
            Destination::Target(target) if tile.room < padded(tile.len) || self.targets[target].is_bits => None,
            Destination::Target(target) => {
                // SAFETY: the tile's room belongs to this task.
                take_shortcut(frame, unsafe {
                    self.targets[target].lanes(tile.position, tile.room.min(padded(tile.len) + BLOCK))
                })
            }
        };
        if done.is_some() {
            if let Some(out) = fusion.sums() {
                frame.mark_summed(out);
            }
            return Ok(());
        }
        fusion
            .instructions
            .iter()
            .try_for_each(|instruction| self.step(instruction, frame, rows, tile, &mut Partial::new()))
    }

    #[inline]
    fn shortcut(&self, shortcut: &Shortcut, frame: &Frame, rows: &Frame, tile: Tile, out: &mut [u8]) -> Option<()> {
        let failure = match *shortcut {
            Shortcut::Map { f, ref args } => frame.apply(f, tile.len, args, out),
            Shortcut::MapWithRow { f, x, row } => {
                let Span::Rows(tile) = tile.span else { return None };
                f(tile, dense(frame.lanes(x))?, dense(rows.lanes(row))?, out);
                None
            }
            Shortcut::Gather { f, from } => {
                f(tile.len, dense(frame.lanes(from.indices))?, self.within_bound(from), out)
            }
            Shortcut::GatherWith { f, from, other } => {
                f(tile.len, dense(frame.lanes(from.indices))?, self.within_bound(from), frame.lanes(other), out)
            }
            Shortcut::Compress { row } => {
                let Span::Subset(mask) = tile.span else { return None };
                let out = out.get_mut(..(padded(tile.len) + BLOCK) * rows.width(row))?;
                self.cpu.isa.compress(rows.width(row))(mask, dense(rows.lanes(row))?, out);
                None
            }
            Shortcut::ProductSums { f, factors: [a, b] } => {
                let factors = [dense(frame.lanes(a))?, dense(frame.lanes(b))?];
                return sums(tile, out, |rows, out| (f.rows)(rows, factors, out), |n| Some((f.one)(n, factors)));
            }
            Shortcut::Counts { x } => {
                let (isa, x) = (self.cpu.isa, dense(frame.lanes(x))?);
                let of_rows = |rows: &RowTile, out: &mut [u8]| {
                    isa.count_rows()(rows, x, out);
                    Some(())
                };
                return sums(tile, out, of_rows, |n| Some(isa.count_one()(n, x)));
            }
            Shortcut::GatheredSums { f, from, factors } => {
                let (indices, factors) = (dense(frame.lanes(from.indices))?, factors.map(|reg| frame.lanes(reg)));
                let terms = Terms { indices, source: self.within_bound(from), factors };
                return sums(tile, out, |rows, out| (f.rows)(rows, terms, out), |n| (f.one)(n, terms));
            }
        };
        failure.is_none().then_some(())
    }

    fn within_bound(&self, Source { buffer, bound, .. }: Source) -> &[u8] {
        let buffer = self.data[buffer].buffer();
        let len = bound.map_or(buffer.len(), |bound| buffer.len().min(self.data[bound].size()));
        &buffer.bytes()[..len * buffer.ty().width()]
    }
}

/// Writes the sum of each row of a tile, or the bits of the sum of a piece.
fn sums(
    tile: Tile,
    out: &mut [u8],
    of_rows: impl FnOnce(&RowTile, &mut [u8]) -> Option<()>,
    of_piece: impl FnOnce(usize) -> Option<u64>,
) -> Option<()> {
    match tile.span {
        Span::Rows(rows) => of_rows(rows, out),
        Span::Piece(_) => of_piece(tile.len).map(|bits| out[..8].copy_from_slice(&bits.to_le_bytes())),
        Span::Subset(_) | Span::Picked(_) => None,
    }
}

fn dense(lanes: Lanes<'_>) -> Option<&[u8]> {
    (!lanes.uniform).then_some(lanes.bytes)
}
