//! Orders the values of one kernel into loops within loops.
//!
//! On each axis, a value's *level* is the longest chain of reductions from the axes below that it waits for. Each level
//! runs its own values and then one loop per child axis. Loops over one child that follow each other become the stages
//! of one nest, so that the back end can run them all on a few rows while those are in cache.

use super::{KernelKey, sharing::Sharing};
use crate::flat::{AxisId, Kind, Op, Program, ROOT, ValueId};
use crate::plan::{Extent, Kernel, Nest, Stage, Step};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::collections::BTreeMap;

struct Scheduler<'a> {
    flat: &'a Program,
    sharing: &'a Sharing,
    key: KernelKey,
    /// The axes whose extents are stored already, since the kernel needs their positions.
    descriptors: FxHashMap<AxisId, ValueId>,
}

pub(super) fn kernel(flat: &Program, sharing: &Sharing, key: KernelKey, wanted: &[ValueId]) -> Kernel {
    let mut scheduler = Scheduler { flat, sharing, key, descriptors: FxHashMap::default() };
    let positions = scheduler.cone(key.axis, wanted).into_iter().filter(|&id| flat[id].op == Op::Position);
    let described = positions.map(|id| (flat[id].args[0], flat[id].args[1]));
    scheduler.descriptors =
        described.filter(|&(_, descriptor)| matches!(flat[descriptor].op, Op::Describe | Op::Rank)).collect();

    let mut nest = scheduler.nest(key.axis, wanted);
    nest.results = wanted.iter().copied().filter(|&id| flat[id].op.reduces()).collect();
    Kernel { nest, stores: wanted.iter().copied().filter(|&id| flat[id].op == Op::Store).collect() }
}

impl Scheduler<'_> {
    /// What this kernel needs before it can have `id`, leaving out what the host provides.
    fn needs(&self, id: ValueId) -> SmallVec<[ValueId; 4]> {
        let value = &self.flat[id];
        let is_loaded = self.sharing.is_elsewhere(id, self.key) || self.descriptors.contains_key(&id);
        let operands = value.operands().filter(|&operand| !is_loaded || operand == value.axis);
        let is_done =
            |operand: ValueId| self.flat[operand].kind == Kind::Checked && self.sharing.is_elsewhere(operand, self.key);
        operands.filter(|&operand| self.flat[operand].axis != ROOT && !is_done(operand)).collect()
    }

    /// `wanted`, and all that it needs on `axis` or below, in order.
    fn cone(&self, axis: AxisId, wanted: &[ValueId]) -> Vec<ValueId> {
        let (mut seen, mut pending): (FxHashSet<_>, _) = (wanted.iter().copied().collect(), wanted.to_vec());
        while let Some(id) = pending.pop() {
            let inside = self.needs(id).into_iter().filter(|&need| self.flat.is_within(self.flat[need].axis, axis));
            pending.extend(inside.filter(|&need| seen.insert(need)));
        }
        let mut cone: Vec<_> = seen.into_iter().collect();
        cone.sort_unstable();
        cone
    }

    fn nest(&self, axis: AxisId, wanted: &[ValueId]) -> Nest {
        let first = self.flat[axis].args[0];
        let extent = match self.descriptors.get(&axis) {
            Some(&descriptor) => Extent::Described(descriptor),
            None if self.flat[axis].op == Op::Rows => Extent::Described(first),
            None if self.flat[axis].op == Op::Subset => Extent::Subset(first),
            None if self.flat[first].axis == ROOT => Extent::Uniform(first),
            None => Extent::Computed(first),
        };
        Nest { axis, extent, stages: vec![self.stage(axis, wanted)], results: Vec::new() }
    }

    /// One pass over `axis` that computes `wanted`.
    fn stage(&self, axis: AxisId, wanted: &[ValueId]) -> Stage {
        #[derive(Default)]
        struct Level {
            own: Vec<ValueId>,
            below: BTreeMap<AxisId, Vec<ValueId>>,
        }
        let flat = self.flat;
        let (mut levels, mut ready_at) = (Vec::<Level>::new(), FxHashMap::<ValueId, usize>::default());
        let mut sinks = Vec::new();
        for id in self.cone(axis, wanted) {
            let value = &flat[id];
            let level = self.needs(id).iter().filter_map(|need| ready_at.get(need)).max().copied().unwrap_or(0);
            let is_loaded = self.sharing.is_elsewhere(id, self.key);
            let child = flat.child_towards(axis, if is_loaded { value.axis } else { value.computed_on() });
            ready_at.insert(id, level + usize::from(child.is_some() && value.axis == axis));
            levels.resize_with(levels.len().max(level + 1), Level::default);
            match child {
                _ if value.kind == Kind::Axis => {}
                None if value.axis == axis => levels[level].own.push(id),
                None => sinks.push(id),
                Some(child) if value.axis == axis || wanted.binary_search(&id).is_ok() => {
                    levels[level].below.entry(child).or_default().push(id);
                }
                Some(_) => {}
            }
        }

        let mut steps = Vec::new();
        let mut levels = levels.into_iter().peekable();
        while let Some(Level { own, below }) = levels.next() {
            // A child that this level shares with the one before goes first, and with the next, last, to make one nest.
            let last = steps.last().and_then(|step| if let Step::Nest(nest) = step { Some(nest.axis) } else { None });
            let mut goes_on = |child: &AxisId| levels.peek().is_some_and(|next| next.below.contains_key(child));
            let mut below = Vec::from_iter(below);
            below.sort_by_key(|(child, _)| (Some(*child) != last, goes_on(child)));
            steps.extend(own.into_iter().map(|id| self.step(id)));
            for (child, wanted) in below {
                match self.open_nest(&mut steps, child) {
                    Some(nest) => nest.stages.push(self.stage(child, &wanted)),
                    None => steps.push(Step::Nest(self.nest(child, &wanted))),
                }
            }
        }
        let mut stage = Stage { steps, sinks, then: Vec::new() };
        self.name_results(&mut stage);
        stage
    }

    fn step(&self, value: ValueId) -> Step {
        match self.sharing.buffer(value).filter(|_| self.sharing.is_elsewhere(value, self.key)) {
            Some(buffer) => Step::Reload { value, buffer },
            None => Step::Compute(value),
        }
    }

    /// The last nest, if it is over `axis` and can take in the steps since: none of them looks across rows.
    fn open_nest<'s>(&self, steps: &'s mut Vec<Step>, axis: AxisId) -> Option<&'s mut Nest> {
        let per_row = |step: &Step| match *step {
            Step::Compute(id) if !self.flat[id].op.scans() => Some(id),
            _ => None,
        };
        let last = steps.iter().rposition(|step| per_row(step).is_none())?;
        if !matches!(&steps[last], Step::Nest(nest) if nest.axis == axis) {
            return None;
        }
        let since: Vec<_> = steps.drain(last + 1..).filter_map(|step| per_row(&step)).collect();
        let Step::Nest(nest) = &mut steps[last] else { return None };
        nest.stages.last_mut()?.then = since;
        Some(nest)
    }

    /// Tells each nest of the stage which of its values are used after it.
    fn name_results(&self, stage: &mut Stage) {
        let mut used_later: FxHashSet<_> =
            stage.sinks.iter().flat_map(|&id| self.flat[id].args.iter().copied()).collect();
        for step in stage.steps.iter_mut().rev() {
            if let Step::Nest(nest) = step {
                let per_row = nest.stages.iter().flat_map(|stage| stage.sinks.iter().chain(&stage.then));
                nest.results = per_row
                    .copied()
                    .filter(|id| used_later.contains(id) && self.flat[*id].kind != Kind::Checked)
                    .collect();
            }
            step.for_each_use(self.flat, &mut |id| _ = used_later.insert(id));
        }
    }
}
