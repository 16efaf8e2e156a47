//! Proves that a loop covers an array that it reads, from the checks that the function makes.

use super::Sweep;
use super::formula::{Form, FormulaId};
use crate::nested::{NodeId, Op, Program};
use flatwork_segmented::{BinaryOp, Reduction};

/// Looking further than this would make long chains of zips quadratic.
const REACH: usize = 32;

impl Sweep<'_> {
    /// Whether `extent` is at least the length of `array`, unless the function fails.
    pub(super) fn covers(&mut self, extent: FormulaId, array: NodeId) -> bool {
        let value = self.value(array);
        let len = self.f.len(value);
        let (extents, lengths) = (self.equal_lengths(extent), self.equal_lengths(len));
        let node = self.b.inspect(|program| program.nodes[unwrapped(program, array)].clone());
        extents.iter().any(|extent| lengths.contains(extent))
            || node.op == Op::At && extents.into_iter().any(|extent| self.is_width(extent, node.args[0]))
    }

    /// `len`, and some lengths that it was made from and equals.
    fn equal_lengths(&mut self, len: FormulaId) -> Vec<FormulaId> {
        let mut found = vec![len];
        for next in 0..REACH {
            let Some(&len) = found.get(next) else { break };
            let (form, args) = (self.f[len].form, self.f[len].args.clone());
            match form {
                _ if let Some(&definition) = self.definitions.get(&len) => found.push(definition),
                Form::Apply(Op::SameLength) => found.extend(args),
                Form::Apply(Op::Require(_) | Op::Mark(_)) => found.push(args[0]),
                Form::Apply(Op::Len) if let Some(array) = self.unfold(args[0]) => found.push(self.f.len(array)),
                _ => {}
            }
        }
        found
    }

    /// The same value, one step nearer to where it comes from.
    fn unfold(&mut self, id: FormulaId) -> Option<FormulaId> {
        let mut args = self.f[id].args.clone();
        match self.f[id].form {
            Form::Apply(Op::Require(_) | Op::Mark(_)) => Some(args[0]),
            Form::Apply(Op::At) if let Form::Map(_) = self.f[args[0]].form => self.f.element(args[0], args[1]),
            Form::Apply(Op::At | Op::Field(_)) => {
                args[0] = crate::with_stack(|| self.unfold(args[0]))?;
                Some(self.f.remake(id, &args))
            }
            _ => None,
        }
    }

    /// Whether `extent` has passed a check that no element of `rows` is longer.
    fn is_width(&self, extent: FormulaId, rows: NodeId) -> bool {
        let (Form::Apply(Op::Require(_)), &[width, ok, ..]) = (self.f[extent].form, &self.f[extent].args[..]) else {
            return false;
        };
        let conjuncts =
            if self.f[ok].form == Form::Apply(Op::Binary(BinaryOp::And)) { &self.f[ok].args[..] } else { &[ok] };
        let limits = conjuncts.iter().map(|&conjunct| &self.f[conjunct]).filter_map(|conjunct| {
            (conjunct.form == Form::Apply(Op::Binary(BinaryOp::Le)) && conjunct.args[1] == width)
                .then(|| conjunct.args[0])
        });
        limits
            .chain([width])
            .filter_map(|longest| self.reductions.get(&longest))
            .any(|&longest| self.b.inspect(|program| measured(program, longest) == Some(unwrapped(program, rows))))
    }
}

/// For `max(map(len(rows)) { i -> len(rows[i]) })`, the rows.
fn measured(program: &Program, longest: NodeId) -> Option<NodeId> {
    let operands = |node: NodeId, op| (program.nodes[node].op == op).then(|| &program.nodes[node].args);
    let lengths = operands(longest, Op::Reduce(Reduction::Max))?[0];
    let all = operands(operands(lengths, Op::Map)?[0], Op::Len)?[0];
    let body = &program.regions[program.nodes[lengths].regions[0]];
    let read = operands(operands(body.result, Op::Len)?[0], Op::At)?;
    (read[..] == [all, body.params[0]]).then(|| unwrapped(program, all))
}

/// `node`, without its marks and checks.
fn unwrapped(program: &Program, mut node: NodeId) -> NodeId {
    while let Op::Mark(_) | Op::Require(_) = program.nodes[node].op {
        node = program.nodes[node].args[0];
    }
    node
}
