//! Finds `keys.count(|key| set.binary_search(key).is_some())`, where both are stored `u32`s.
//!
//! It follows the library's `binary_search` step by step, and looks each step up among the nest's.

use super::Lowering;
use crate::kernel::code::{Members, RowShortcut, Slice};
use flatwork_lifting::flat::{Fold, Kind, Op, Program, ValueId};
use flatwork_lifting::plan;
use flatwork_segmented::BinaryOp::{self, *};
use flatwork_segmented::{Reduction, ScalarType, ScalarValue};

impl Lowering<'_> {
    pub(super) fn members(&mut self, nest: &plan::Nest, level: usize) -> Option<RowShortcut> {
        let (flat, (steps, &[sum])) = (self.flat, self.plain_pass(nest)?) else { return None };
        let (plan::Extent::Uniform(count) | plan::Extent::Computed(count)) = nest.extent else { return None };
        let only = |op| {
            let mut found = steps.iter().copied().filter(|&id| flat[id].op == op);
            found.next().filter(|_| found.next().is_none())
        };
        let (key, search) = (only(Op::ReadRun)?, only(Op::Iterate)?);
        let steps = Steps { flat, all: steps.iter().copied().chain(flat.operator_of(search)).chain([sum]).collect() };
        // The loop's last result is a shift by one, which cannot fail.
        let is_idle = |&id: &ValueId| {
            let acts = flat[id].kind == Kind::Checked || flat[id].fault(flat).is_some() || flat[id].op.has_operator();
            !acts || id == search || Some(&id) == flat[search].args.last()
        };
        (flat[key].ty() == ScalarType::U32 && steps.all.iter().all(is_idle)).then_some(())?;
        let (set, is_found) = steps.binary_search(search, key)?;
        let one = steps.find(Op::Cast(ScalarType::U64), &[is_found])?;
        (steps.find(Op::Fold(Fold::Reduce, Reduction::Sum), &[nest.axis, one])? == sum).then_some(())?;
        set.iter().all(|&part| flat[part].depth < flat[key].depth).then_some(())?;

        let [keys, set] = [[flat[key].args[0], flat[key].args[1], count], set].map(|[buffer, start, len]| Slice {
            buffer,
            start: self.operand(level, start),
            len: self.operand(level, len),
        });
        Some(RowShortcut::Members(Members { keys, set }))
    }
}

struct Steps<'a> {
    flat: &'a Program,
    all: Vec<ValueId>,
}

impl Steps<'_> {
    /// If `search` looks for `key`: the buffer, the start and the length of the set, and whether the key is there.
    fn binary_search(&self, search: ValueId, key: ValueId) -> Option<([ValueId; 3], ValueId)> {
        let flat = self.flat;
        let &[enter, rounds, enters, zero, len, again, next_low, half] = &flat[search].args[..] else { return None };
        let (low, span) = (self.find(Op::Operand(1), &[rounds])?, self.find(Op::Operand(2), &[rounds])?);
        let [probe, _] = flat.operands_of(flat.unchecked(*flat[next_low].args.first()?), Lt)?;
        let probe = &flat[flat.unchecked(probe)];
        let &[buffer, position] = &probe.args[..] else { return None };
        // A round probes the key before the middle, and flattening takes that one from the start.
        let [before, _] = flat.operands_of(flat.unchecked(position), WrappingAdd)?;
        let [start, one] = flat.operands_of(flat.unchecked(before), WrappingSub)?;
        let at = |start, index| self.find(Op::Read, &[buffer, self.binary(WrappingAdd, start, index)?]);

        let middle = self.binary(WrappingAdd, low, self.binary(WrappingSub, span, half)?)?;
        let lies_beyond = self.binary(Lt, at(before, middle)?, key)?;
        let is_search = enter == enters
            && flat[one].op == Op::Literal(1u64.into())
            && flat[zero].op == Op::Literal(0u64.into())
            && self.is(flat.unchecked(enter), Op::Binary(Ne), &[len, zero])
            && self.is(half, Op::Binary(Shr), &[span, one])
            && self.is(again, Op::Binary(Ne), &[half, zero])
            && self.is(next_low, Op::Select, &[lies_beyond, middle, low]);

        let position = self.find(Op::Pick(1), &[search]).filter(|_| is_search)?;
        let (within, ties) = (self.binary(Lt, position, len)?, self.binary(Eq, at(start, position)?, key)?);
        Some(([buffer, start, len], self.find(Op::Select, &[within, ties, self.literal(false)?])?))
    }

    /// Whether `x` applies `op` to `args`, whatever they wait for.
    fn is(&self, x: ValueId, op: Op, args: &[ValueId]) -> bool {
        let plain = |&arg: &ValueId| self.flat.unchecked(arg);
        self.flat[x].op == op && self.flat[x].args.iter().map(plain).eq(args.iter().map(plain))
    }

    fn find(&self, op: Op, args: &[ValueId]) -> Option<ValueId> {
        self.all.iter().copied().find(|&x| self.is(x, op, args))
    }

    fn binary(&self, op: BinaryOp, a: ValueId, b: ValueId) -> Option<ValueId> {
        self.find(Op::Binary(op), &[a, b])
    }

    fn literal(&self, value: impl Into<ScalarValue>) -> Option<ValueId> {
        let op = Op::Literal(value.into());
        self.all.iter().flat_map(|&x| &self.flat[x].args).copied().find(|&arg| self.flat[arg].op == op)
    }
}
