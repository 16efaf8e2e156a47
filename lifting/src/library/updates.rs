//! Arithmetic on the gradient of a table of which some rows are read. It stays those rows for as long as it is only
//! scaled, and adding it to the table is a scatter, which can work in place.

use crate::nested::{Builder, Mark, NodeId, Op, Program, RegionId};
use flatwork_segmented::BinaryOp::*;
use flatwork_segmented::{Type, UnaryOp};

/// How deep a formula is searched.
const REACH: u32 = 8;

/// The operands of a [`Mark::Rows`].
struct Rows {
    table: NodeId,
    indices: NodeId,
    rows: NodeId,
}

impl Builder {
    /// `dense`, which is `f` of each scalar of `x`. If `x` is some rows, and `f` scales them, it is those rows too.
    pub(super) fn scale_rows(&self, dense: NodeId, x: NodeId, f: &mut dyn FnMut(NodeId) -> NodeId) -> NodeId {
        let Some(Rows { table, indices, rows }) = self.some_rows(x) else { return dense };
        let probe = self.probe(rows, &mut |_, g| f(g));
        if !self.inspect(|program| scales(program, program.regions[probe].result, probe, REACH)) {
            return dense;
        }
        self.draft(|| self.apply(Op::Mark(Mark::Rows), &[dense, table, indices, self.each(rows, f)]))
    }

    /// `f` of the corresponding scalars of a table and of some rows for it, if that leaves the other rows as they are.
    pub(super) fn update_rows(
        &self,
        table: NodeId,
        change: NodeId,
        f: &mut dyn FnMut(NodeId, NodeId) -> NodeId,
    ) -> Option<NodeId> {
        let Rows { indices, rows, .. } =
            self.some_rows(change).filter(|rows| self.source(rows.table) == self.source(table))?;
        let probe = self.probe(rows, f);
        self.inspect(|program| {
            let (old, new) = (program.regions[probe].params[0], &program.nodes[program.regions[probe].result]);
            match (new.op, &new.args[..]) {
                (Op::Binary(Add | Sub), &[first, step]) | (Op::Binary(Add), &[step, first]) if first == old => {
                    scales(program, step, probe, REACH).then_some(())
                }
                _ => None,
            }
        })?;
        let starts = self.prefix_sum(self.map(table, |row| self.len(row)));
        let pairs = self.concat(self.generate(self.len(indices), |k| {
            let index = self.read(indices, k);
            let (start, old, change) = (self.read(starts, index), self.read(table, index), self.read(rows, k));
            self.generate(self.len(change), |j| {
                self.tuple(&[self.binary(WrappingAdd, start, j), f(self.read(old, j), self.read(change, j))])
            })
        }));
        let updated = self.apply(Op::Scatter, &[pairs, self.concat(table)]);
        Some(
            self.generate(self.len(table), |v| {
                self.window(updated, self.read(starts, v), self.len(self.read(table, v)))
            }),
        )
    }

    fn some_rows(&self, x: NodeId) -> Option<Rows> {
        let node = self.node(self.inspect(|program| through_tuples(program, x)));
        let (Op::Mark(Mark::Rows), &[_, table, indices, rows]) = (node.op, &node.args[..]) else { return None };
        Some(Rows { table, indices, rows })
    }

    /// A region that applies `f` to two scalars of `rows`, only to be looked at.
    fn probe(&self, rows: NodeId, f: &mut dyn FnMut(NodeId, NodeId) -> NodeId) -> RegionId {
        let scalar = self.ty(rows).element().and_then(Type::element).expect("they are rows").clone();
        self.draft(|| self.region(&[scalar.clone(), scalar], |params| f(params[0], params[1])))
    }

    /// The node that `x` is a part of, and the fields that lead to it, last first.
    fn source(&self, mut x: NodeId) -> (NodeId, Vec<u32>) {
        let mut fields = Vec::new();
        loop {
            let node = self.node(x);
            x = match node.op {
                Op::Mark(_) => node.args[0],
                Op::Tuple if let Some(field) = fields.pop() => node.args[field as usize],
                Op::Field(field) => {
                    fields.push(field);
                    node.args[0]
                }
                _ => return (x, fields),
            };
        }
    }
}

/// `x`, or what was put in the field that it is taken from.
fn through_tuples(program: &Program, x: NodeId) -> NodeId {
    let Op::Field(field) = program.nodes[x].op else { return x };
    let tuple = &program.nodes[through_tuples(program, program.nodes[x].args[0])];
    if tuple.op == Op::Tuple { crate::with_stack(|| through_tuples(program, tuple.args[field as usize])) } else { x }
}

/// Whether `x` is the last parameter of `probe`, times something that depends on no parameter.
fn scales(program: &Program, x: NodeId, probe: RegionId, reach: u32) -> bool {
    let Some(reach) = reach.checked_sub(1) else { return false };
    let (scaled, constant) = (|x| scales(program, x, probe, reach), |x| is_constant(program, x, probe, reach));
    match (program.nodes[x].op, &program.nodes[x].args[..]) {
        (Op::Unary(UnaryOp::Neg), &[x]) => scaled(x),
        (Op::Binary(Mul | Div), &[x, factor]) | (Op::Binary(Mul), &[factor, x]) if constant(factor) => scaled(x),
        _ => x == program.regions[probe].params[1],
    }
}

fn is_constant(program: &Program, x: NodeId, probe: RegionId, reach: u32) -> bool {
    let node = &program.nodes[x];
    let is_plain = reach > 0 && node.op != Op::Param && node.regions.is_empty();
    node.home != probe || is_plain && node.args.iter().all(|&arg| is_constant(program, arg, probe, reach - 1))
}
