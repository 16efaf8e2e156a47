//! Prints a flat program.

use super::{BlockId, Fold, Kind, Op, Program, ROOT, ValueId};
use crate::{Table, fault::name};
use std::fmt;

/// Prints one value as `id: kind = op(operands)`, with literals in place.
pub(crate) struct Definition<'a>(pub &'a Program, pub ValueId);

impl fmt::Display for Definition<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self(program, id) = *self;
        let value = &program[id];
        match value.kind {
            Kind::Scalar(ty) => write!(f, "{id}: {ty} = ")?,
            Kind::Buffer(ty) => write!(f, "{id}: [{ty}] = ")?,
            _ => write!(f, "{id} = ")?,
        }
        let folded = |fold| match fold {
            Fold::Reduce => "reduce",
            Fold::Inclusive => "scan_inclusive",
            Fold::Exclusive => "scan",
        };
        let op = match value.op {
            Op::Unary(op) => name(op),
            Op::Binary(op) => name(op),
            Op::Cast(_) => "cast".into(),
            Op::Narrow(_) => "narrow".into(),
            Op::Check(_) => "check".into(),
            Op::Operand(index) => format!("operand.{index}"),
            Op::Pick(index) => format!("pick.{index}"),
            Op::Fold(fold, op) => format!("{}.{}", folded(fold), name(op)),
            Op::FoldWith(fold) => folded(fold).into(),
            Op::If(..) => "if".into(),
            Op::Loop(..) => "loop".into(),
            Op::Fix(..) => "fix".into(),
            Op::Recurse(_) => "recurse".into(),
            Op::Print(label) => format!("print {label:?} "),
            op => name(op),
        };
        write!(f, "{op}({})", program.list(&value.args))
    }
}

impl Program {
    pub(crate) fn list(&self, values: &[ValueId]) -> String {
        let show = |&id: &ValueId| if let Op::Literal(x) = self[id].op { x.to_string() } else { id.to_string() };
        values.iter().map(show).collect::<Vec<_>>().join(", ")
    }

    fn print(&self, f: &mut fmt::Formatter, block: BlockId, members: &Table<BlockId, Vec<ValueId>>) -> fmt::Result {
        let indent = "  ".repeat(self.blocks[block].depth as usize);
        for &id in &members[block] {
            write!(f, "{indent}{}", Definition(self, id))?;
            match self[id].axis {
                ROOT => writeln!(f)?,
                axis => writeln!(f, " on {axis}")?,
            }
            for inner in self[id].op.blocks() {
                writeln!(f, "{indent}{inner}:")?;
                self.print(f, inner, members)?;
            }
        }
        writeln!(f, "{indent}give ({})", self.list(&self.blocks[block].results))
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (live, mut members) = (self.live(), self.blocks.map(|_| Vec::new()));
        for (id, value) in self.values.iter().filter(|(id, value)| live[*id] && !matches!(value.op, Op::Literal(_))) {
            members[value.block].push(id);
        }
        self.print(f, BlockId::MAIN, &members)
    }
}
