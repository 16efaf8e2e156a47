//! What the function's own checks prove: that lengths are equal, that a loop covers an array, that a read is safe.

use super::Sweep;
use super::formula::{Form, FormulaId, Var};
use super::term::Binder;
use crate::nested::{NodeId, Op, Program};
use crate::with_stack;
use flatwork_segmented::BinaryOp::*;
use flatwork_segmented::{Reduction, Type};
use std::ops::Range;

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

    /// Whether `index` is `row * stride + column`, for a loop of `scope` that takes `column` over all of that chunk of
    /// `array`. Gives the column.
    pub(super) fn tiles(&mut self, index: FormulaId, array: NodeId, scope: &[Binder]) -> Option<FormulaId> {
        let [start, column] = self.f.operands(index, WrappingAdd)?;
        let ([_, stride], array) = (self.f.operands(start, WrappingMul)?, self.value(array));
        let len = self.f.len(array);
        let left = self.f.binary(WrappingSub, len, start);
        (self.extent_of(column, scope)? == self.f.binary(Min, stride, left)).then_some(column)
    }

    /// Whether `index` is `row * stride + column`, for two loops of `scope` that reshape `array`. Gives those two.
    pub(super) fn fills(&mut self, index: FormulaId, array: NodeId, scope: &[Binder]) -> Option<[FormulaId; 2]> {
        let [start, column] = self.f.operands(index, WrappingAdd)?;
        let [row, stride] = self.f.operands(start, WrappingMul)?;
        let (rows, fits) = self.f.required(self.extent_of(row, scope)?)?;
        let ([total, len], array) = (self.f.operands(fits, Eq)?, self.value(array));
        let width = self.extent_of(column, scope)?;
        (len == self.f.len(array) && self.grid(total, stride)? == [rows, width]).then_some([row, column])
    }

    /// Whether `index` is `i / stride`, for a loop of `scope` that takes each element of `array` that many times.
    pub(super) fn repeats(&mut self, index: FormulaId, array: NodeId, scope: &[Binder]) -> bool {
        let grid = self.f.operands(index, Div).and_then(|[i, stride]| self.grid(self.extent_of(i, scope)?, stride));
        grid.is_some_and(|[rows, _]| self.covers(rows, array))
    }

    /// The rows and the width, if `total` is their checked product and `stride` is `max(width, 1)`.
    fn grid(&mut self, total: FormulaId, stride: FormulaId) -> Option<[FormulaId; 2]> {
        let (product, fits) = self.f.required(total)?;
        let ([rows, width], most) = (self.f.operands(product, WrappingMul)?, self.f.literal(u64::MAX));
        let is_checked = self.f.operands(fits, Le)? == [rows, self.f.binary(Div, most, stride)];
        (is_checked && stride == self.f.at_least_one(width)).then_some([rows, width])
    }

    /// If `index` is that of a loop of `scope`: the length of the loop.
    pub(super) fn extent_of(&self, index: FormulaId, scope: &[Binder]) -> Option<FormulaId> {
        let Form::Var(var) = self.f[self.f.bare(index)].form else { return None };
        scope.iter().find(|binder| binder.var() == Some(var)).map(|binder| binder.formula())
    }

    /// `position`, with the index of a loop in place of what `range`, `indices` or `enumerate` make of it.
    pub(super) fn plain_position(&mut self, position: FormulaId, depth: usize) -> FormulaId {
        let mut id = self.f.bare(position);
        for _ in 0..REACH {
            let (form, args) = (self.f[id].form, self.f[id].args.clone());
            match form {
                Form::Var(_) => return id,
                Form::Apply(Op::Binary(Add | Sub | WrappingAdd | WrappingSub))
                    if self.f[id].ty == Type::SIZE && depth > 0 =>
                {
                    let plain = [0, 1].map(|side| self.plain_position(args[side], depth - 1));
                    return if plain[..] == args[..] { position } else { self.f.remake(id, &plain) };
                }
                _ if let Some(nearer) = self.unfold(id) => id = self.f.bare(nearer),
                _ => break,
            }
        }
        position
    }

    /// A length that equals `len`, and depends on the fewest loops.
    pub(super) fn steadiest_length(&mut self, len: FormulaId) -> FormulaId {
        self.equal_lengths(len).into_iter().min_by_key(|&len| self.f[len].vars.len()).unwrap_or(len)
    }

    /// The same for any integer: a field of a zip depends on none of the loops that only the other fields do.
    pub(super) fn steadiest(&mut self, integer: FormulaId) -> FormulaId {
        let forms: Vec<_> = std::iter::successors(Some(integer), |&id| self.unfold(id)).take(REACH).collect();
        forms.into_iter().min_by_key(|&id| self.f[id].vars.len()).unwrap_or(integer)
    }

    /// An integer that equals `id` and does not mention `var`.
    pub(super) fn without(&mut self, id: FormulaId, var: Var) -> Option<FormulaId> {
        self.without_within(id, var, &mut (0..REACH * REACH))
    }

    fn without_within(&mut self, id: FormulaId, var: Var, reach: &mut Range<usize>) -> Option<FormulaId> {
        if !self.f.mentions(id, &[var]) {
            return Some(id);
        }
        reach.next()?;
        let (form, args) = (self.f[id].form, self.f[id].args.clone());
        let mut rid = |this: &mut Self, id| with_stack(|| this.without_within(id, var, reach));
        match form {
            Form::Apply(Op::SameLength) => args.into_iter().find_map(|len| rid(self, len)),
            Form::Apply(Op::Len) if let Some(array) = self.unfold(args[0]) => {
                let len = self.f.len(array);
                rid(self, len)
            }
            _ if let Some(nearer) = self.unfold(id) => rid(self, nearer),
            Form::Apply(_) | Form::Branch => {
                let args = args.into_iter().map(|arg| rid(self, arg)).collect::<Option<Vec<_>>>()?;
                Some(self.f.remake(id, &args))
            }
            _ => None,
        }
    }

    /// Whether `id` can be computed wherever `scope` holds, be it reached by the function or not.
    pub(super) fn is_safe(&mut self, id: FormulaId, scope: &[Binder]) -> bool {
        self.is_safe_within(id, scope, &mut (0..REACH))
    }

    fn is_safe_within(&mut self, id: FormulaId, scope: &[Binder], reach: &mut Range<usize>) -> bool {
        let home = self.origins.get(&id).and_then(|&node| self.scopes.get(&self.b.node(node).home));
        if self.f[id].node.is_some() || home.is_some_and(|home| home.iter().all(|binder| scope.contains(binder))) {
            return true;
        }
        let (form, args) = (self.f[id].form, self.f[id].args.clone());
        let is_total = match form {
            Form::Var(_) | Form::Apply(Op::Literal(_) | Op::Field(_) | Op::Len | Op::Binary(Max)) => true,
            Form::Apply(Op::At) => self.extent_of(args[1], scope).is_some_and(|extent| {
                let len = self.f.len(args[0]);
                self.equal_lengths(extent).contains(&len)
            }),
            _ => false,
        };
        is_total && reach.next().is_some() && args.iter().all(|&arg| self.is_safe_within(arg, scope, reach))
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
        let (form, mut args) = (self.f[id].form, self.f[id].args.clone());
        match form {
            Form::Apply(Op::Require(_) | Op::Mark(_)) => Some(args[0]),
            Form::Apply(Op::At) if let Form::Map(map) = self.f[args[0]].form => {
                let element = self.value(self.b.result(self.f.maps[&map].body));
                Some(self.f.inside(args[0], element, &args[1..]))
            }
            Form::Apply(Op::At | Op::Field(_)) => {
                args[0] = with_stack(|| self.unfold(args[0]))?;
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
        let conjuncts = self.f.operands(ok, And).unwrap_or([ok; 2]).into_iter();
        let limits = conjuncts.filter_map(|conjunct| self.f.operands(conjunct, Le));
        let limits = limits.filter_map(|[longest, limit]| (limit == width).then_some(longest));
        limits
            .chain([width])
            .filter_map(|longest| self.origins.get(&longest))
            .any(|&longest| self.b.inspect(|program| measured(program, longest) == Some(unwrapped(program, rows))))
    }
}

/// For `max(map(len(rows)) { i -> len(rows[i]) })`, the rows.
fn measured(program: &Program, longest: NodeId) -> Option<NodeId> {
    let lengths = program.operands_of(longest, Op::Reduce(Reduction::Max))?[0];
    program.rows_measured_by(lengths).map(|rows| unwrapped(program, rows))
}

/// `node`, without its marks and checks.
fn unwrapped(program: &Program, mut node: NodeId) -> NodeId {
    while let Op::Mark(_) | Op::Require(_) = program.nodes[node].op {
        node = program.nodes[node].args[0];
    }
    node
}
