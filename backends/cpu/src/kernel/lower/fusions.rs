//! Finds the neighbouring steps that one primitive can do, so that what passes between them is never written.

use super::Lowering;
use crate::kernel::code::{Destination, Fusion, Instruction, Outer, Reg, Shortcut, Source, Step};
use flatwork_lifting::flat::{Fold, Op, Program, ROOT, ValueId};
use flatwork_lifting::plan;
use flatwork_segmented::{BinaryOp, Reduction, ScalarType};
use rustc_hash::{FxHashMap, FxHashSet};

/// How many times each value is an operand, an extent or a result. A step that several stages repeat counts once.
pub(super) fn count_uses(flat: &Program, root: &plan::Nest) -> FxHashMap<ValueId, usize> {
    use plan::Extent::*;
    let (mut nests, mut computed, mut used) = (vec![root], FxHashSet::default(), Vec::new());
    while let Some(nest) = nests.pop() {
        let (Uniform(extent) | Described(extent) | Computed(extent) | Subset(extent)) = nest.extent;
        used.extend(nest.results.iter().chain([&extent]));
        for stage in &nest.stages {
            computed.extend(stage.sinks.iter().chain(&stage.then));
            for step in &stage.steps {
                match step {
                    plan::Step::Compute(id) => _ = computed.insert(*id),
                    plan::Step::Reload { .. } => {}
                    plan::Step::Nest(nest) => nests.push(nest),
                }
            }
        }
    }
    let with_operators = computed.into_iter().flat_map(|id| [id].into_iter().chain(flat.operator_of(id)));
    let mut uses = FxHashMap::default();
    for id in with_operators.flat_map(|id| flat[id].args.iter().copied()).chain(used) {
        *uses.entry(id).or_default() += 1;
    }
    uses
}

impl Lowering<'_> {
    /// Lowers some of the first `steps` as one, if it can, and counts them.
    pub(super) fn fuse(&mut self, level: usize, steps: &[plan::Step]) -> Option<usize> {
        let plan::Step::Compute(first) = steps[0] else { return None };
        match self.flat[first].op {
            Op::Binary(op) => {
                self.map_with_row(level, first, op).or_else(|| self.product_sums(level, first)).map(|()| 1)
            }
            Op::Cast(ScalarType::U64)
                if self.summed.contains(&first) && self.flat[self.flat[first].args[0]].ty() == ScalarType::Bool =>
            {
                let x = self.operand(level, self.flat[first].args[0]);
                self.emit_fused(level, Shortcut::Counts { x }, &[x], &[first], None);
                Some(1)
            }
            Op::Bounds | Op::Read => self.gather(level, steps),
            _ => None,
        }
    }

    fn map_with_row(&mut self, level: usize, id: ValueId, op: BinaryOp) -> Option<()> {
        let (flat, axis) = (self.flat, self.levels[level].axis);
        let (mut x, mut per_row) = (flat[id].args[0], flat[id].args[1]);
        if matches!(op, BinaryOp::Add | BinaryOp::Mul) && flat[x].axis != axis {
            (x, per_row) = (per_row, x);
        }
        let applies = flat[x].axis == axis && ![axis, ROOT].contains(&flat[per_row].axis);
        let f = self.isa.expand_with(op, flat[x].ty()).filter(|_| applies)?;
        let x = self.operand(level, x);
        let Outer::Row(row) = self.outer(level, per_row) else { unreachable!("{per_row} is not of the root") };
        self.emit_fused(level, Shortcut::MapWithRow { f, x, row }, &[x], &[id], Some(per_row));
        Some(())
    }

    fn product_sums(&mut self, level: usize, id: ValueId) -> Option<()> {
        let product = &self.flat[id];
        let applies = product.op == Op::Binary(BinaryOp::Mul) && self.summed.contains(&id);
        let f = self.isa.product_sums(product.ty()).filter(|_| applies)?;
        let factors = [0, 1].map(|index| self.operand(level, product.args[index]));
        self.emit_fused(level, Shortcut::ProductSums { f, factors }, &factors, &[id], None);
        Some(())
    }

    /// A read, with the check of its bounds before it, or a product after it, or both.
    fn gather(&mut self, level: usize, steps: &[plan::Step]) -> Option<usize> {
        let flat = self.flat;
        let ids = steps.iter().map_while(|step| if let plan::Step::Compute(id) = *step { Some(id) } else { None });
        // These neither fail nor work on lanes, so they may go first.
        let is_idle = |id: ValueId| matches!(flat[id].op, Op::After | Op::Load);
        let mut acting = ids.clone().filter(|&id| !is_idle(id)).peekable();
        let checked = |index: ValueId| if flat[index].op == Op::After { flat[index].args[0] } else { index };

        let bounds = acting.next_if(|&id| flat[id].op == Op::Bounds && flat[flat[id].args[1]].axis == ROOT);
        let read = acting.next_if(|&id| flat[id].op == Op::Read)?;
        let (index, ty) = (flat[read].args[1], flat[read].ty());
        if bounds.is_some_and(|bounds| flat[bounds].args[0] != checked(index)) {
            return None;
        }
        let product =
            acting.next().filter(|&id| flat[id].args.contains(&read) && self.uses[&read] == 1).and_then(|id| {
                let Op::Binary(op) = flat[id].op else { return None };
                Some((id, self.isa.gather_with(op, ty, flat[index].ty())?))
            });
        let fused: Vec<_> = [bounds, Some(read), product.map(|(id, _)| id)].into_iter().flatten().collect();
        let last = *fused.last().filter(|_| fused.len() > 1 || self.summed.contains(&read))?;
        let count = 1 + ids.clone().position(|id| id == last)?;
        ids.take(count).filter(|&id| is_idle(id)).for_each(|id| self.compute(level, id));

        let (indices, bound) = (self.operand(level, index), bounds.map(|id| flat[id].args[1]));
        let from = Source { buffer: flat[read].args[0], indices, bound };
        let factors = product.map(|(id, _)| self.operand(level, flat[id].args[usize::from(flat[id].args[0] == read)]));
        let sums = self.summed.contains(&last).then(|| self.isa.gathered_sums(ty, flat[index].ty())).flatten();
        let shortcut = match (sums, product.zip(factors)) {
            (Some(f), _) => Shortcut::GatheredSums { f, from, factors },
            (None, Some(((_, f), other))) => Shortcut::GatherWith { f, from, other },
            (None, None) => Shortcut::Gather { f: self.isa.checked_gather(ty.width(), flat[index].ty()), from },
        };
        self.emit_fused(level, shortcut, &[indices, factors.unwrap_or(indices)], &fused, bound);
        Some(count)
    }

    /// Computes `ids`, of which `shortcut` gives the last from `inputs`. It does not expand the value `outer`.
    fn emit_fused(
        &mut self,
        level: usize,
        shortcut: Shortcut,
        inputs: &[Reg],
        ids: &[ValueId],
        outer: Option<ValueId>,
    ) {
        let before = &self.levels[level];
        let start = before.steps.len();
        let (stale, unknown) =
            (outer.filter(|id| !before.current.contains(id)), outer.filter(|id| !before.values.contains_key(id)));
        ids.iter().for_each(|&id| self.compute(level, id));

        let level = &mut self.levels[level];
        // The steps may run after the shortcut has written its result, so they need `outer` to outlast that.
        let expanded = outer.and_then(|id| level.values.get(&id)).map(|regs| regs[0]);
        stale.inspect(|id| _ = level.current.remove(id));
        unknown.inspect(|id| _ = level.values.remove(id));
        let (steps, out) = (level.steps.split_off(start), level.values[&ids[ids.len() - 1]][0]);
        level.lifetimes.advance(inputs.iter().copied().chain([out]).chain(expanded));
        let is_repeat = steps.iter().rev().take(ids.len()).all(|step| step.is_repeat);
        let instructions = steps.into_iter().map(|step| step.instruction).collect();
        let fusion = Fusion { shortcut, out: Destination::Register(out), instructions };
        level.steps.push(Step { instruction: Instruction::Fused(Box::new(fusion)), is_repeat });
    }

    /// Notes the values that `sinks` sum, and that nothing else uses.
    pub(super) fn find_summed(&mut self, sinks: &[ValueId]) {
        for sink in sinks.iter().map(|&id| &self.flat[id]) {
            if sink.op == Op::Fold(Fold::Reduce, Reduction::Sum) {
                let (axis, terms) = (sink.args[0], sink.args[1]);
                self.summed.extend((self.flat[terms].axis == axis && self.uses[&terms] == 1).then_some(terms));
            }
        }
    }

    /// Stores a value. If the step before computes it for this alone, that step writes straight to the buffer.
    pub(super) fn store(&mut self, level: usize, id: ValueId) {
        let value = self.flat[id].args[1];
        let (x, target) =
            (self.operand(level, value), self.stores.binary_search(&id).expect("the kernel lists its stores"));
        self.seen.insert(id);
        self.emit(level, id, &[x], |_| Instruction::Store { x, target });

        let (steps, is_alias) = (&mut self.levels[level].steps, self.flat[value].op == Op::After);
        let [.., producer, Step { is_repeat: false, .. }] = &steps[..] else { return };
        let shortcut = match producer.instruction {
            _ if producer.is_repeat || is_alias || self.uses[&value] > 1 => return,
            Instruction::Map { f, ref args, out, .. } if out == Some(x) => Shortcut::Map { f, args: args.clone() },
            Instruction::Expand { from: Outer::Row(row), out } if out == x => Shortcut::Compress { row },
            Instruction::Fused(ref fusion) if fusion.out == Destination::Register(x) => fusion.shortcut.clone(),
            _ => return,
        };
        let instructions = steps.drain(steps.len() - 2..).map(|step| step.instruction).collect();
        let fusion = Fusion { shortcut, out: Destination::Target(target), instructions };
        steps.push(Step { instruction: Instruction::Fused(Box::new(fusion)), is_repeat: false });
    }
}
