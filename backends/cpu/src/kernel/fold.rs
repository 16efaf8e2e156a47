//! Reductions and scans on tiles, and the carries between the pieces of a long row.

use super::code::{Combiner, Folding, Registers};
use super::frame::with_scratch;
use super::{Failure, Frame, Launch, Scalars, Span, Tile};
use flatwork_lifting::flat::Fold;
use flatwork_lifting::nested::evaluate;
use flatwork_segmented::simd::{BLOCK, Lanes, Mask, RowTile};
use flatwork_segmented::{BinaryOp, Reduction, Result, ScalarType, ScalarValue};
use std::cmp::Ordering;

/// The fold of some elements of a row, or nothing if there are none yet.
///
/// A sum of `f32` is carried in `f64`, and a search for a position as the best element and its index.
pub(super) type Partial = Scalars;

fn operation(op: Reduction, ty: ScalarType) -> BinaryOp {
    match op {
        Reduction::Sum if ty.is_float() => BinaryOp::Add,
        Reduction::Sum => BinaryOp::WrappingAdd,
        Reduction::Product if ty.is_float() => BinaryOp::Mul,
        Reduction::Product => BinaryOp::WrappingMul,
        Reduction::Min | Reduction::ArgMin => BinaryOp::Min,
        Reduction::Max | Reduction::ArgMax => BinaryOp::Max,
    }
}

fn carried(op: Reduction, x: ScalarValue) -> Partial {
    [if op == Reduction::Sum && x.ty() == ScalarType::F32 { x.as_float().into() } else { x }].into_iter().collect()
}

fn rounded(carry: ScalarValue, ty: ScalarType) -> ScalarValue {
    if carry.ty() == ty { carry } else { ScalarValue::from_float(ty, carry.as_float()) }
}

impl Folding {
    /// The result of a reduction, from the fold of its whole row.
    pub(super) fn finish(&self, elements: &Registers, total: Partial) -> Scalars {
        let mut types = self.inputs.iter().map(|input| elements.types[input.0 as usize]);
        match (&self.combiner, total.last()) {
            (Combiner::Custom(..), Some(_)) => total,
            (Combiner::Custom(..), None) => types.map(|ty| ScalarValue::from_bits(ty, 0)).collect(),
            (Combiner::Builtin { op, .. }, last) => {
                types.by_ref().map(|ty| last.map_or(op.identity(ty), |&last| rounded(last, op.result(ty)))).collect()
            }
        }
    }
}

impl Launch<'_> {
    /// Extends `total` by the elements that follow it.
    pub(super) fn absorb(&self, folding: &Folding, total: &mut Partial, later: Partial, row: &Frame) -> Result<()> {
        if total.is_empty() || later.is_empty() {
            total.extend(later);
            return Ok(());
        }
        match folding.combiner {
            Combiner::Custom(ref operator, _) => *total = self.combine_scalars(operator, total, &later, row)?,
            Combiner::Builtin { op, .. } if op.finds_position() => {
                if evaluate::beats(
                    later[0],
                    total[0],
                    if op == Reduction::ArgMax { Ordering::Greater } else { Ordering::Less },
                ) {
                    *total = later;
                }
            }
            Combiner::Builtin { op, .. } => {
                total[0] =
                    evaluate::binary(operation(op, later[0].ty()), total[0], later[0]).expect("built-in folds wrap");
            }
        }
        Ok(())
    }

    pub(super) fn reduce_rows(
        &self,
        reduction: &Folding,
        elements: &mut Frame,
        rows: &mut Frame,
        tile: &RowTile,
    ) -> Result<(), Failure> {
        if tile.elements() > 0 && elements.is_summed(reduction.inputs[0]) {
            elements.hand_over(reduction.inputs[0], rows, reduction.outs[0]);
            return Ok(());
        }
        // That every element has passed a check is the greatest of a `true` for each.
        if let Combiner::Builtin { op: Reduction::Max, .. } = reduction.combiner
            && elements.lanes(reduction.inputs[0]).uniform
            && elements.get(reduction.inputs[0], 0) == true.into()
        {
            let bounds = tile.offsets().iter().zip(&tile.offsets()[1..]);
            rows.write(reduction.outs[0], |_, out| {
                out.iter_mut().zip(bounds).for_each(|(out, (start, end))| *out = (start != end).into())
            });
            return Ok(());
        }
        reduction.inputs.iter().for_each(|&input| elements.make_dense(self.cpu.isa, input, tile.elements()));
        match reduction.combiner {
            Combiner::Builtin { rows: f, .. } => {
                rows.write(reduction.outs[0], |_, out| f(tile, elements.bytes(reduction.inputs[0]), out))
            }
            Combiner::Custom(_, ref work) => {
                self.combine_tile(reduction, elements, rows, Span::Rows(tile), tile.elements())?;
                for (&work, &out) in work.iter().zip(&reduction.outs) {
                    rows.write(out, |_, out| self.last_of_rows(elements.bytes(work), elements.width(work), tile, out));
                }
            }
        }
        Ok(())
    }

    /// Reduces rows of one element or none, which combines nothing.
    pub(super) fn reduce_subset(&self, reduction: &Folding, elements: &mut Frame, rows: &mut Frame, mask: &Mask) {
        let isa = self.cpu.isa;
        for (&input, &out) in reduction.inputs.iter().zip(&reduction.outs) {
            elements.make_dense(isa, input, mask.count());
            let ty = elements.get(input, 0).ty();
            let filler = match reduction.combiner {
                Combiner::Builtin { op, .. } if op.finds_position() => {
                    return rows.set_uniform(isa, out, op.identity(ty));
                }
                Combiner::Builtin { op, .. } => op.identity(ty).bits(),
                Combiner::Custom(..) => 0,
            };
            with_scratch(|packed| {
                // The input may be borrowed, and then has padding only for its own lanes.
                let bytes = mask.count() * ty.width();
                packed[..bytes].copy_from_slice(&elements.bytes(input)[..bytes]);
                rows.write(out, |_, out| {
                    isa.fill(ty.width())(mask.words().len() * BLOCK, filler, out);
                    isa.spread(ty.width())(mask, packed, out);
                });
            });
        }
    }

    /// The fold of `len` elements of a row, from the one with this `index`.
    pub(super) fn reduce_piece(
        &self,
        reduction: &Folding,
        elements: &mut Frame,
        row: &Frame,
        index: usize,
        len: usize,
    ) -> Result<Partial> {
        reduction.inputs.iter().for_each(|&input| elements.make_dense(self.cpu.isa, input, len));
        match reduction.combiner {
            Combiner::Builtin { op, .. } => {
                let input = reduction.inputs[0];
                let first = elements.get(input, 0);
                if elements.is_summed(input) {
                    return Ok(carried(op, first));
                }
                let ty = first.ty();
                let bits = self.cpu.isa.reduce_one(op, ty)(len, elements.bytes(input));
                Ok(match bits as usize {
                    lane if op.finds_position() => [elements.get(input, lane), (index + lane).into()].into(),
                    _ => carried(op, ScalarValue::from_bits(ty, bits)),
                })
            }
            Combiner::Custom(_, ref work) => {
                self.combine_tile(reduction, elements, row, Span::Piece(index), len)
                    .map_err(|failure| failure.error)?;
                Ok(work.iter().map(|&work| elements.get(work, len - 1)).collect())
            }
        }
    }

    /// Scans a tile. In a piece of a row, it starts from `carry` and adds to it.
    pub(super) fn scan(
        &self,
        scan: &Folding,
        frame: &mut Frame,
        rows: &Frame,
        tile: Tile,
        carry: &mut Partial,
    ) -> Result<(), Failure> {
        let (isa, len) = (self.cpu.isa, tile.len);
        scan.inputs.iter().for_each(|&input| frame.make_dense(isa, input, len));
        if let Span::Subset(_) = tile.span {
            scan.inputs.iter().zip(&scan.outs).for_each(|(&input, &out)| frame.copy(input, out, len));
            return Ok(());
        }
        let total = match (&scan.combiner, tile.span) {
            (Combiner::Builtin { rows: f, .. }, Span::Rows(tile)) => {
                frame.write(scan.outs[0], |frame, out| f(tile, frame.bytes(scan.inputs[0]), out));
                Partial::new()
            }
            (&Combiner::Builtin { op, .. }, _) => self.scan_piece(op, scan, frame, len, carry.first().copied()),
            (Combiner::Custom(operator, work), _) => {
                self.combine_tile(scan, frame, rows, tile.span, len)?;
                let total = work.iter().map(|&work| frame.get(work, len - 1)).collect();
                self.prepend((operator, work), carry, frame, rows, len, &scan.outs)?;
                total
            }
        };
        if scan.fold == Fold::Exclusive {
            for (column, &out) in scan.outs.iter().enumerate() {
                let ty = frame.get(out, 0).ty();
                let (first, width) = (carry.get(column).map_or(0, |&carry| rounded(carry, ty).bits()), ty.width());
                frame.write(out, |_, out| {
                    out.copy_within(..(len - 1) * width, width);
                    out[..width].copy_from_slice(&first.to_le_bytes()[..width]);
                });
            }
        }
        self.absorb(scan, carry, total, rows).map_err(|error| Failure { lane: len - 1, error })
    }

    /// Scans a piece after `carry`, and gives the fold of the piece alone.
    fn scan_piece(
        &self,
        op: Reduction,
        scan: &Folding,
        frame: &mut Frame,
        len: usize,
        carry: Option<ScalarValue>,
    ) -> Partial {
        let (isa, input) = (self.cpu.isa, scan.inputs[0]);
        let ty = frame.get(input, 0).ty();
        frame.write(scan.outs[0], |frame, out| isa.scan_one(op, ty)(len, frame.bytes(input), out));
        let total = carried(op, frame.get(scan.outs[0], len - 1));
        if let Some(carry) = carry {
            let mut before = [0u64; BLOCK];
            isa.fill(ty.width())(BLOCK, rounded(carry, ty).bits(), bytemuck::cast_slice_mut(&mut before));
            frame.write(scan.outs[0], |_, out| {
                with_scratch(|local| {
                    local[..len * ty.width()].copy_from_slice(&out[..len * ty.width()]);
                    let args = [
                        Lanes { bytes: bytemuck::cast_slice(&before), uniform: true },
                        Lanes { bytes: local, uniform: false },
                    ];
                    isa.binary(operation(op, ty), ty)(len, &args, out);
                });
            });
        }
        total
    }
}
