//! Builds a flat program: shares equal values, and gives each its axis, block and phase.

use super::{Args, AxisId, Block, BlockId, Kind, Op, Program, ROOT, Value, ValueId};
use crate::{Fault, Site, Table};
use flatwork_segmented::{BinaryOp, ScalarType, ScalarValue, UnaryOp};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

pub(crate) const SIZE: Kind = Kind::Scalar(ScalarType::U64);

/// More phases than any program has between two recursive calls.
const PHASES_PER_CALL: u64 = 1 << 32;

pub(crate) struct Graph {
    pub program: Program,
    /// The block that new values are for.
    pub block: BlockId,
    /// The user's line that new values come from.
    pub site: Site,
    /// The last phase of each block so far.
    last_phase: Table<BlockId, u64>,
    /// Whether each value comes of something that can fail, other than the extent of its axis.
    pub may_fail: Table<ValueId, bool>,
    /// For each value, the longest chain of reductions between it and memory.
    pub(super) passes: Table<ValueId, u32>,
    /// The axes that some buffer has a scalar for each element of.
    pub(super) loaded: FxHashSet<AxisId>,
    /// The counts of blocks that run only if they have elements.
    pub positive: FxHashSet<ValueId>,
    /// The position, size and descriptor of each axis, which each need those of its parent several times.
    pub(super) derived: FxHashMap<(Op, AxisId, BlockId), ValueId>,
    known: FxHashMap<(Op, Args, Kind, AxisId), SmallVec<[ValueId; 1]>>,
}

impl std::ops::Deref for Graph {
    type Target = Program;

    fn deref(&self) -> &Program {
        &self.program
    }
}

impl Graph {
    pub fn new(site: Site) -> Self {
        let (program, last_phase, may_fail, passes, loaded, positive, derived, known) = Default::default();
        let block = BlockId::MAIN;
        let mut graph = Self { program, block, site, last_phase, may_fail, passes, loaded, positive, derived, known };
        graph.add_block(BlockId::MAIN, false);
        graph.push(Op::Given, &[], Kind::Axis, ROOT, BlockId::MAIN);
        graph
    }

    pub fn add_block(&mut self, parent: BlockId, repeats: bool) -> BlockId {
        let depth = if self.blocks.is_empty() { 0 } else { self.blocks[parent].depth + 1 };
        self.last_phase.push(0);
        let (params, effects, results, takes, gives) = Default::default();
        self.program.blocks.push(Block { parent, depth, repeats, params, effects, results, takes, gives })
    }

    /// A new parameter of the current block.
    pub fn given(&mut self, kind: Kind) -> ValueId {
        self.given_to(self.block, kind)
    }

    pub fn given_to(&mut self, block: BlockId, kind: Kind) -> ValueId {
        let given = self.push(Op::Given, &[], kind, ROOT, block);
        self.program.blocks[block].params.push(given);
        given
    }

    /// A branch, a loop or a function, whose blocks are complete, or a recursive call.
    pub fn control(&mut self, op: Op, args: &[ValueId]) -> ValueId {
        let last = self.last_phase[self.block];
        let control = self.push(op, args, Kind::Several, ROOT, self.block);
        let phase = match op {
            // Calls wait for each other until all those that do not need another's result are due.
            Op::Recurse(_) => (self[control].phase / PHASES_PER_CALL + 1) * PHASES_PER_CALL,
            // The blocks may have used anything so far.
            _ => last + 1,
        };
        (self.program.values[control].phase, self.last_phase[self.block]) = (phase, phase.max(last));
        control
    }

    /// The value of `op`, on the deepest axis of its operands.
    pub fn add(&mut self, op: Op, args: &[ValueId], kind: Kind) -> ValueId {
        self.add_on(self.deepest_axis(args), op, args, kind)
    }

    pub fn deepest_axis(&self, values: &[ValueId]) -> AxisId {
        values.iter().map(|&value| &self[value]).max_by_key(|value| value.depth).map_or(ROOT, |value| value.axis)
    }

    pub fn add_on(&mut self, axis: AxisId, op: Op, args: &[ValueId], kind: Kind) -> ValueId {
        let block = self.block_for(axis, op, args);
        let key = (op, Args::from(args), kind, axis);
        let visible = |id: &&ValueId| self.is_inside(block, self[**id].block);
        if let Some(&known) = self.known.get(&key).and_then(|ids| ids.iter().rev().find(visible)) {
            return known;
        }
        let id = self.push(op, args, kind, axis, block);
        self.known.entry(key).or_default().push(id);
        if kind == Kind::Checked {
            self.program.blocks[block].effects.push(id);
        }
        id
    }

    /// Work stays in its branch, and leaves a loop's body if no round changes it. What is free goes as far out as it can.
    fn block_for(&self, axis: AxisId, op: Op, args: &[ValueId]) -> BlockId {
        let outermost = match op {
            Op::Literal(_) | Op::Axis | Op::Rows | Op::Subset | Op::Index | Op::Position | Op::Regular => BlockId::MAIN,
            _ if self.blocks[self.block].repeats => self.blocks[self.block].parent,
            _ => self.block,
        };
        let used = args.iter().chain([&axis]).map(|&arg| self[arg].block);
        used.chain([outermost]).max_by_key(|&block| self.blocks[block].depth).unwrap_or(outermost)
    }

    fn push(&mut self, op: Op, args: &[ValueId], kind: Kind, axis: AxisId, block: BlockId) -> ValueId {
        let used = args.iter().chain((axis != ROOT).then_some(&axis)).map(|&arg| &self[arg]);
        let ready = used.filter(|arg| arg.block == block).map(|arg| arg.phase).max().unwrap_or(0);
        let phase = ready + u64::from(op == Op::Store || (op.reduces() && axis == ROOT));
        self.last_phase[block] = self.last_phase[block].max(phase);
        let depth = if axis == ROOT { 0 } else { self[axis].depth + 1 };
        let value = Value { op, args: args.into(), kind, axis, depth, block, phase, site: self.site };
        let inherits = kind != Kind::Axis && op != Op::Position && args.iter().any(|&arg| self.may_fail[arg]);
        self.may_fail.push(inherits || op.blocks().next().is_some() || value.fault(self).is_some());
        let is_stored = matches!(kind, Kind::Buffer(_) | Kind::Descriptor | Kind::Axis) || op.blocks().next().is_some();
        let passes = args.iter().map(|&arg| self.passes[arg]).max().filter(|_| !is_stored);
        self.passes.push(passes.unwrap_or(0) + u32::from(op.reduces()));
        self.loaded.extend((op == Op::Load).then_some(axis));
        self.program.values.push(value)
    }

    /// Whether `x` plainly comes after all of `cause` that can fail.
    pub fn waits_for(&self, x: ValueId, cause: ValueId) -> bool {
        /// Keeps flattening linear.
        const REACH: usize = 32;
        let mut found: SmallVec<[ValueId; 16]> = smallvec![x];
        for next in 0..REACH {
            let Some(&id) = found.get(next) else { break };
            found.extend(self[id].args.iter().copied().filter(|&arg| self.may_fail[arg]));
        }
        // A sum of offsets may have been regrouped, and cannot fail itself.
        let is_offset = matches!(self[cause].op, Op::Binary(BinaryOp::WrappingAdd | BinaryOp::WrappingSub));
        found.contains(&cause)
            || is_offset && self[cause].args.iter().all(|arg| !self.may_fail[*arg] || found.contains(arg))
    }

    /// Whether the host has `value` before any kernel of the current block runs.
    pub fn is_early(&self, value: ValueId) -> bool {
        self[value].axis == ROOT && (self[value].phase == 0 || self[value].block != self.block)
    }

    pub fn literal(&mut self, value: impl Into<ScalarValue>) -> ValueId {
        let value = value.into();
        self.add(Op::Literal(value), &[], Kind::Scalar(value.ty()))
    }

    pub fn number(&mut self, ty: ScalarType, n: i128) -> ValueId {
        self.literal(ScalarValue::from_int(ty, n))
    }

    pub fn is_literal(&self, value: ValueId, literal: impl Into<ScalarValue>) -> bool {
        self[value].op == Op::Literal(literal.into())
    }

    pub fn unary(&mut self, op: UnaryOp, x: ValueId) -> ValueId {
        self.on_lengths(Op::Unary(op), &[x], self[x].kind)
    }

    pub fn binary(&mut self, op: BinaryOp, a: ValueId, b: ValueId) -> ValueId {
        match op {
            BinaryOp::WrappingAdd if self.is_literal(a, 0u64) => b,
            BinaryOp::WrappingAdd | BinaryOp::WrappingSub if self.is_literal(b, 0u64) => a,
            BinaryOp::WrappingMul if self.is_literal(a, 0u64) => a,
            BinaryOp::WrappingMul if self.is_literal(a, 1u64) => b,
            // No vector unit divides integers.
            BinaryOp::Div | BinaryOp::Rem
                if let Op::Literal(divisor) = self[b].op
                    && matches!(divisor.ty().int_range(), Some((0, _)))
                    && divisor.bits().is_power_of_two() =>
            {
                let (op, amount) = match op {
                    BinaryOp::Div => (BinaryOp::Shr, divisor.bits().ilog2().into()),
                    _ => (BinaryOp::And, divisor.as_int() - 1),
                };
                let amount = self.number(divisor.ty(), amount);
                self.binary(op, a, amount)
            }
            BinaryOp::And | BinaryOp::Or if a == b => a,
            BinaryOp::And if self.is_literal(a, true) => b,
            BinaryOp::And if self.is_literal(b, true) => a,
            BinaryOp::WrappingAdd if let Some(whole) = self.undivided(a, b) => whole,
            // This is how a gradient waits for a number, which then need not be computed.
            BinaryOp::Lt if a == b && self[a].axis != ROOT => {
                let never = self.literal(false);
                self.add(Op::After, &[never, a], self[never].kind)
            }
            _ => self.on_lengths(Op::Binary(op), &[a, b], Kind::Scalar(op.result(self[a].ty()))),
        }
    }

    /// `x`, if the two are `x / n * n` and `x % n`.
    fn undivided(&self, start: ValueId, column: ValueId) -> Option<ValueId> {
        let ([row, stride], parts) =
            (self.operands_of(start, BinaryOp::WrappingMul)?, self.operands_of(column, BinaryOp::Rem)?);
        let is_whole = self.operands_of(row, BinaryOp::Div)? == parts && parts[1] == stride;
        (is_whole && self.is_at_least_one(stride)).then_some(parts[0])
    }

    /// `max(x, 1)`, by which no division fails.
    pub fn at_least_one(&mut self, x: ValueId) -> ValueId {
        let one = self.literal(1u64);
        if self.is_at_least_one(x) { x } else { self.add(Op::Binary(BinaryOp::Max), &[x, one], SIZE) }
    }

    pub fn cast(&mut self, to: ScalarType, x: ValueId) -> ValueId {
        if self[x].ty() == to { x } else { self.add(Op::Cast(to), &[x], Kind::Scalar(to)) }
    }

    /// `x`, which fits `to` wherever it matters.
    pub fn narrow(&mut self, to: ScalarType, x: ValueId) -> ValueId {
        let x = self.unnarrowed(x);
        if self[x].ty() == to { x } else { self.add(Op::Narrow(to), &[x], Kind::Scalar(to)) }
    }

    pub fn unnarrowed(&self, x: ValueId) -> ValueId {
        if let Op::Narrow(_) = self[x].op { self[x].args[0] } else { x }
    }

    pub fn select(&mut self, condition: ValueId, yes: ValueId, no: ValueId) -> ValueId {
        match () {
            () if self.is_literal(condition, true) => yes,
            () if self.is_literal(condition, false) => no,
            () => self.add(Op::Select, &[condition, yes, no], self[yes].kind),
        }
    }

    /// As [`Self::select`], but what both sides have stays recognisable. So arrays of one length share an axis.
    pub fn select_if_distinct(&mut self, condition: ValueId, yes: ValueId, no: ValueId) -> ValueId {
        match () {
            () if yes != no => self.select(condition, yes, no),
            () if !self.may_fail[condition] => yes,
            () if self[condition].axis == ROOT => {
                let block = self[condition].block;
                self.program.blocks[block].effects.push(condition);
                yes
            }
            () => self.add(Op::After, &[yes, condition], self[yes].kind),
        }
    }

    pub fn is_positive(&mut self, size: ValueId) -> ValueId {
        if self.is_count(size) {
            return self[size].args[0];
        }
        if self.positive.contains(&size) {
            return self.literal(true);
        }
        let zero = self.literal(0u64);
        self.binary(BinaryOp::Ne, size, zero)
    }

    pub fn check(&mut self, fault: Fault, ok: ValueId, details: &[ValueId]) -> ValueId {
        self.add(Op::Check(fault), &[&[ok], details].concat(), Kind::Checked)
    }

    /// `x`, for use only once `check` has passed.
    pub fn after(&mut self, x: ValueId, check: ValueId) -> ValueId {
        // An early check runs before every kernel, except one that was moved out of the loop that checks.
        let block = self[check].block;
        let comes_first = self[check].axis == ROOT && self[check].phase == 0;
        if comes_first && (!self.blocks[block].repeats || self[x].block == block) {
            return x;
        }
        self.add(Op::After, &[x, check], self[x].kind)
    }

    pub fn pick(&mut self, several: ValueId, index: usize, kind: Kind) -> ValueId {
        self.add(Op::Pick(index as u32), &[several], kind)
    }
}
