//! Lowers a planned kernel to primitives and registers.
//!
//! A nest has two levels: its rows and their elements. A value that a level lacks is fetched from the one above when it
//! is first needed: the rows *import* it from the parent's elements, and the elements *expand* it from the rows.

mod estimates;
mod fusions;
mod liveness;
mod row_kernels;

use super::code::{
    Combiner, Extent, Folding, Instruction, Iteration, Kernel, Nest, Operator, Outer, Reg, Regs, RowShortcut, Stage,
    Step,
};
use super::registers::Lifetimes;
use super::scalar_loop::ScalarLoop;
use flatwork_lifting::flat::{AxisId, Fold, Kind, Op, Program, ROOT, ValueId};
use flatwork_lifting::plan;
use flatwork_segmented::simd::{Isa, MapFn};
use flatwork_segmented::{BinaryOp, ScalarType};
use rustc_hash::{FxHashMap, FxHashSet};

struct Lowering<'a> {
    flat: &'a Program,
    isa: Isa,
    stores: &'a [ValueId],
    levels: Vec<Level>,
    /// Every value that some step computes.
    seen: FxHashSet<ValueId>,
    /// How many times the kernel's values take each as an operand.
    uses: FxHashMap<ValueId, usize>,
    /// The values of which only the sums are wanted.
    summed: FxHashSet<ValueId>,
    /// The results that are used of each value that has several.
    picked: FxHashMap<ValueId, Vec<usize>>,
    /// The values that are computed only on demand, each with the longest chain of such that ends in it.
    deferred: FxHashMap<ValueId, usize>,
}

struct Level {
    axis: AxisId,
    /// For the rows of a nest, the level of the parent's elements; for any other, the level of the rows.
    above: usize,
    is_rows: bool,
    lifetimes: Lifetimes,
    values: FxHashMap<ValueId, Regs>,
    /// Those of `values` that the current stage has computed.
    current: FxHashSet<ValueId>,
    steps: Vec<Step>,
    imports: Vec<(Reg, Reg)>,
}

impl Kernel {
    pub fn lower(flat: &Program, kernel: &plan::Kernel, isa: Isa) -> Self {
        let nest = liveness::without_unread(flat, &kernel.nest);
        let (uses, mut picked) = (fusions::count_uses(flat, &nest), FxHashMap::<_, Vec<_>>::default());
        for value in uses.keys().map(|&id| &flat[id]) {
            if let Op::Pick(index) = value.op {
                picked.entry(value.args[0]).or_default().push(index as usize);
            }
        }
        let (levels, seen, summed, deferred) = Default::default();
        let mut lowering = Lowering { flat, isa, stores: &kernel.stores, levels, seen, summed, deferred, uses, picked };
        let root = lowering.push_level(ROOT, 0, false);
        Self(lowering.nest(&nest, root))
    }
}

impl Lowering<'_> {
    fn push_level(&mut self, axis: AxisId, above: usize, is_rows: bool) -> usize {
        let (lifetimes, values, current, steps, imports) = Default::default();
        self.levels.push(Level { axis, above, is_rows, lifetimes, values, current, steps, imports });
        self.levels.len() - 1
    }

    fn pop_level(&mut self) -> Level {
        self.levels.pop().expect("each level is popped once")
    }

    /// The registers of `value` in `level`: the same ones in every stage. Also tells whether it had them already.
    fn define(&mut self, level: usize, value: ValueId) -> (Regs, bool) {
        let (flat, level) = (self.flat, &mut self.levels[level]);
        let is_repeat = level.values.contains_key(&value);
        level.current.insert(value);
        let regs = level.values.entry(value).or_insert_with(|| match flat[value].kind {
            Kind::Scalar(ty) => [level.lifetimes.add(ty)].into_iter().collect(),
            Kind::Several => {
                flat[value].fold_operands().0.iter().map(|&input| level.lifetimes.add(flat[input].ty())).collect()
            }
            _ => Regs::new(),
        });
        (regs.clone(), is_repeat)
    }

    /// Adds the instruction that computes `value` from `used`. `make` gets the registers of the result.
    fn emit(&mut self, level: usize, value: ValueId, used: &[Reg], make: impl FnOnce(&Regs) -> Instruction) {
        let (outs, is_repeat) = self.define(level, value);
        let level = &mut self.levels[level];
        level.steps.push(Step { instruction: make(&outs), is_repeat });
        level.lifetimes.advance(used.iter().chain(&outs).copied());
    }

    fn operand(&mut self, level: usize, value: ValueId) -> Reg {
        self.operands(level, value)[0]
    }

    fn operands(&mut self, level: usize, value: ValueId) -> Regs {
        let Level { axis, above, is_rows, ref current, .. } = self.levels[level];
        if current.contains(&value) {
        } else if is_rows && self.flat[value].axis != ROOT {
            let sources = self.operands(above, value);
            let types: Vec<_> = sources.iter().map(|&source| self.levels[above].lifetimes.ty(source)).collect();
            let rows = &mut self.levels[level];
            let regs: Regs = types.into_iter().map(|ty| rows.lifetimes.add_preset(ty)).collect();
            rows.imports.extend(sources.into_iter().zip(regs.clone()));
            rows.values.insert(value, regs);
            rows.current.insert(value);
        } else if self.flat[value].axis == axis && self.deferred.contains_key(&value) {
            self.compute(level, value);
        } else if self.flat[value].axis == axis && axis != ROOT {
            // These two are made only on demand: most are there for loads and stores, which know their own place.
            let op = self.flat[value].op;
            self.emit(level, value, &[], |out| match op {
                Op::Index => Instruction::Index { out: out[0] },
                Op::Position => Instruction::Position { out: out[0] },
                _ => unreachable!("{value} is used before it is computed"),
            });
        } else {
            // The rows need not import a root value for the checks that it waits for.
            let plain = self.flat.unchecked(value);
            let from = self.outer(level, if self.flat[plain].axis == ROOT { plain } else { value });
            self.emit(level, value, &[], |out| Instruction::Expand { from, out: out[0] });
        }
        self.levels[level].values[&value].clone()
    }

    fn outer(&mut self, level: usize, value: ValueId) -> Outer {
        if self.flat[value].axis == ROOT {
            return Outer::Root(value);
        }
        let rows = self.levels[level].above;
        let reg = self.operand(rows, value);
        self.levels[rows].lifetimes.advance([reg]);
        Outer::Row(reg)
    }

    fn alias(&mut self, level: usize, value: ValueId, reg: Reg) {
        self.levels[level].values.insert(value, [reg].into_iter().collect());
        self.levels[level].current.insert(value);
    }

    /// Leaves the arithmetic of positions to the first step that needs it, which a row kernel may not. Tells if it does.
    fn defers(&mut self, id: ValueId) -> bool {
        /// Keeps the recursion shallow.
        const MAX_CHAIN: usize = 8;
        let value = &self.flat[id];
        let arranges = match value.op {
            Op::Binary(BinaryOp::WrappingAdd | BinaryOp::WrappingMul | BinaryOp::Div) => {
                value.fault(self.flat).is_none()
            }
            op => matches!(op, Op::Narrow(_) | Op::Start | Op::Length | Op::After),
        };
        let chain = 1 + value.args.iter().filter_map(|arg| self.deferred.get(arg)).max().unwrap_or(&0);
        let defers = arranges && value.kind == Kind::Scalar(ScalarType::U64) && chain <= MAX_CHAIN;
        self.deferred.extend(defers.then_some((id, chain)));
        defers
    }

    fn compute(&mut self, level: usize, id: ValueId) {
        let (flat, isa) = (self.flat, self.isa);
        let value = &flat[id];
        let (args, ty) = (&value.args, |index: usize| flat[value.args[index]].ty());
        self.seen.insert(id);
        let f = match value.op {
            Op::Unary(op) => isa.unary(op, ty(0)),
            Op::Binary(op) => isa.binary(op, ty(0)),
            Op::Cast(to) => isa.cast(ty(0), to),
            Op::Narrow(to) => isa.narrow(ty(0), to),
            Op::Bits => copy(isa, ty(0)),
            Op::Select => isa.select(ty(1).width()),
            Op::Check(_) => isa.first_false(),
            Op::Bounds => isa.bounds(ty(0)),
            _ => return self.arrange(level, id),
        };
        let regs: Regs = args.iter().map(|&arg| self.operand(level, arg)).collect();
        let (operands, details) = if let Op::Check(_) = value.op { regs.split_at(1) } else { (&regs[..], &regs[..]) };
        self.emit(level, id, &regs, |out| Instruction::Map {
            f,
            args: operands.into(),
            out: out.first().copied(),
            value: id,
            details: details.into(),
        });
    }

    /// The operations that are not element-wise.
    fn arrange(&mut self, level: usize, id: ValueId) {
        let (flat, isa) = (self.flat, self.isa);
        let (value, args) = (&flat[id], &flat[id].args);
        match value.op {
            Op::Index | Op::Position => {}
            Op::After => {
                let reg = self.operand(level, args[0]);
                self.alias(level, id, reg);
            }
            Op::Pick(index) => {
                let reg = self.operands(level, args[0])[index as usize];
                self.alias(level, id, reg);
            }
            Op::Start | Op::Length => {
                let is_own = flat.positioned(args[1]) == Some(value.axis) && !self.levels[level].is_rows;
                let row = (!is_own).then(|| self.operand(level, args[1]));
                let (descriptor, is_length) = (args[0], value.op == Op::Length);
                self.emit(level, id, row.as_slice(), |out| Instruction::Boundary {
                    descriptor,
                    row,
                    is_length,
                    out: out[0],
                });
            }
            Op::Load => self.load(level, id, args[0]),
            Op::ReadRun => {
                let start = self.outer(level, args[1]);
                self.emit(level, id, &[], |out| Instruction::ReadRun { buffer: args[0], start, out: out[0] });
            }
            Op::Read => {
                let (indices, f) = (self.operand(level, args[1]), isa.gather(value.ty().width(), flat[args[1]].ty()));
                self.emit(level, id, &[indices], |out| Instruction::Gather {
                    f,
                    buffer: args[0],
                    indices,
                    out: out[0],
                });
            }
            Op::Print(label) => {
                let regs: Regs = args.iter().map(|&arg| self.operand(level, arg)).collect();
                self.emit(level, id, &regs, |_| Instruction::Print {
                    label,
                    wanted: regs[0],
                    scalars: regs[1..].into(),
                });
            }
            Op::Iterate => {
                let inputs: Regs = value.fold_operands().0.iter().map(|&input| self.operand(level, input)).collect();
                let body = self.operator(id, level);
                let used: Regs = inputs.iter().copied().chain(body.captures()).collect();
                let picked = self.picked.get(&id).cloned().unwrap_or_default();
                self.emit(level, id, &used, |outs| {
                    Instruction::Iterate(Box::new(Iteration {
                        inputs,
                        outs: picked.into_iter().map(|column| (column, outs[column])).collect(),
                        alone: ScalarLoop::new(flat, &body),
                        body,
                    }))
                });
            }
            Op::Fold(..) | Op::FoldWith(_) => {
                let (mut scan, used) = self.folding(level, id);
                self.emit(level, id, &used, |outs| {
                    scan.outs = outs.clone();
                    Instruction::Scan(Box::new(scan))
                });
            }
            op => unreachable!("a kernel does not compute {op:?}"),
        }
    }

    fn load(&mut self, level: usize, id: ValueId, buffer: ValueId) {
        self.emit(level, id, &[], |out| Instruction::Load { buffer, out: out[0] });
    }

    /// A fold without its `outs`, and the registers of `level` that it uses.
    fn folding(&mut self, level: usize, id: ValueId) -> (Folding, Regs) {
        let (flat, value) = (self.flat, &self.flat[id]);
        let outs = Regs::new();
        if let Op::Fold(fold, op) = value.op {
            let ty = flat[value.args[1]].ty();
            let rows = if fold == Fold::Reduce { self.isa.reduce_rows(op, ty) } else { self.isa.scan_rows(op, ty) };
            let inputs = self.operands(level, value.args[1]);
            return (Folding { fold, inputs: inputs.clone(), outs, combiner: Combiner::Builtin { op, rows } }, inputs);
        }
        let Op::FoldWith(fold) = value.op else { unreachable!("{id} is not a fold") };
        let columns = value.fold_operands().0;
        let inputs: Regs = columns.iter().map(|&column| self.operand(level, column)).collect();
        let work: Regs = columns.iter().map(|&column| self.levels[level].lifetimes.add(flat[column].ty())).collect();

        let operator = self.operator(id, self.levels[level].above);
        let used = inputs.iter().chain(&work).copied().collect();
        (Folding { fold, inputs, outs, combiner: Combiner::Custom(operator, work) }, used)
    }

    /// The operator or the loop body of `id`, which finds outer values in the level `above`.
    fn operator(&mut self, id: ValueId, above: usize) -> Operator {
        let (flat, value) = (self.flat, &self.flat[id]);
        let ((columns, results), is_loop) = (value.fold_operands(), value.op == Op::Iterate);
        let level = self.push_level(value.args[1], above, false);
        let sides = columns.iter().chain(if is_loop { &[] } else { columns });
        let operands: Regs = sides.map(|&column| self.levels[level].lifetimes.add_preset(flat[column].ty())).collect();
        for step in flat.operator_of(id) {
            match flat[step].op {
                Op::Operand(index) => self.alias(level, step, operands[index as usize]),
                _ => self.compute(level, step),
            }
        }
        let mut results: Regs = results.iter().map(|&result| self.operand(level, result)).collect();
        let Level { mut lifetimes, mut steps, .. } = self.pop_level();
        let expanded = steps.iter().filter_map(|step| match step.instruction {
            Instruction::Expand { out, .. } => Some(out),
            _ => None,
        });
        let given: Vec<_> = operands.iter().copied().chain(expanded).collect();
        for column in 0..results.len() {
            let (ty, from) = (lifetimes.ty(results[column]), results[column]);
            if given.contains(&from) || results[..column].contains(&from) {
                results[column] = lifetimes.add(ty);
                let (args, out) = ([from].into_iter().collect(), Some(results[column]));
                let instruction =
                    Instruction::Map { f: copy(self.isa, ty), args, out, value: id, details: Regs::new() };
                steps.push(Step { instruction, is_repeat: false });
                lifetimes.advance([from, results[column]]);
            }
        }
        if is_loop {
            given.into_iter().for_each(|reg| lifetimes.pin(reg));
        }
        lifetimes.advance(results.iter().copied());
        Operator { registers: lifetimes.allocate(), operands, steps, results }
    }

    fn extent(&mut self, extent: plan::Extent, parent: usize) -> Extent {
        match extent {
            plan::Extent::Uniform(extent) => Extent::Uniform(extent),
            plan::Extent::Described(descriptor) => Extent::Described(descriptor),
            plan::Extent::Computed(extent) => Extent::Computed(self.operand(parent, extent)),
            plan::Extent::Subset(keep) => Extent::Subset(self.operand(parent, keep)),
        }
    }

    fn nest(&mut self, nest: &plan::Nest, parent: usize) -> Nest {
        let extent = self.extent(nest.extent, parent);
        let rows = self.push_level(self.levels[parent].axis, parent, true);
        let elements = self.push_level(nest.axis, rows, false);
        let stages: Vec<_> = nest.stages.iter().map(|stage| self.stage(stage, rows, elements)).collect();
        let (elements, mut rows) = (self.pop_level().lifetimes.allocate(), self.pop_level());

        let mut exports = Vec::new();
        for &result in &nest.results {
            exports.extend(rows.values[&result].iter().copied().zip(self.define(parent, result).0));
        }
        rows.lifetimes.advance(exports.iter().map(|&(from, _)| from));
        let (tile, effort) = (estimates::tile_size(&elements, &stages), estimates::effort(self.flat, &stages));
        let ignores_rows = rows.imports.is_empty() && matches!(&stages[..], [stage] if stage.ignores_rows());
        let streams = estimates::streams(self.flat, &stages);
        Nest {
            extent,
            tile,
            streams,
            ignores_rows,
            rows: rows.lifetimes.allocate(),
            elements,
            imports: rows.imports,
            exports,
            stages,
            effort,
        }
    }

    fn inner_nest(&mut self, planned: &plan::Nest, level: usize) {
        let had_results = planned.results.iter().all(|result| self.levels[level].values.contains_key(result));
        let seen = self.seen.len();
        let nest = self.nest(planned, level);
        let extent = if let Extent::Computed(reg) | Extent::Subset(reg) = nest.extent { Some(reg) } else { None };
        let touched =
            nest.imports.iter().map(|&(from, _)| from).chain(nest.exports.iter().map(|&(_, to)| to)).chain(extent);
        self.levels[level].lifetimes.advance(touched);
        let is_repeat = had_results && self.seen.len() == seen;
        self.levels[level].steps.push(Step { instruction: Instruction::Nest(Box::new(nest)), is_repeat });
    }

    fn stage(&mut self, stage: &plan::Stage, rows: usize, elements: usize) -> Stage {
        self.levels[elements].current.clear();
        self.find_summed(&stage.sinks);
        let mut steps = &stage.steps[..];
        while let Some(step) = steps.first() {
            if let Some(fused) = self.fuse(elements, steps) {
                steps = &steps[fused..];
                continue;
            }
            match step {
                plan::Step::Compute(id) if self.defers(*id) => {}
                plan::Step::Compute(id) => self.compute_or_repeat(elements, *id),
                plan::Step::Reload { value, buffer } => self.load(elements, *value, *buffer),
                plan::Step::Nest(nest) => self.nest_or_row_kernel(nest, elements),
            }
            steps = &steps[1..];
        }
        let (mut stores, reductions): (Vec<ValueId>, Vec<_>) =
            stage.sinks.iter().partition(|&&id| self.flat[id].op == Op::Store);
        // Only the last step can write in place, so the latest value is stored first.
        stores.sort_by_key(|&id| std::cmp::Reverse(self.flat[id].args[1]));
        stores.into_iter().for_each(|id| self.store(elements, id));
        // The reductions run after all the steps, so their registers must outlast any step that a later one adds.
        let (mut foldings, used): (Vec<_>, Vec<_>) = reductions.iter().map(|&id| self.folding(elements, id)).unzip();
        self.levels[elements].lifetimes.advance(used.into_iter().flatten());
        let captured: Vec<_> = foldings.iter().flat_map(Folding::captures).collect();
        for (folding, id) in foldings.iter_mut().zip(reductions) {
            folding.outs = self.define(rows, id).0;
            self.seen.insert(id);
        }
        self.levels[rows].lifetimes.advance(foldings.iter().flat_map(|folding| folding.outs.clone()).chain(captured));
        stage.then.iter().for_each(|&id| self.compute(rows, id));
        let [steps, then] = [elements, rows].map(|level| std::mem::take(&mut self.levels[level].steps));
        Stage { steps, reductions: foldings, then }
    }
}

impl Stage {
    fn ignores_rows(&self) -> bool {
        self.reductions.is_empty()
            && self.then.is_empty()
            && !self.steps.iter().any(|step| step.instruction.sees_rows())
    }
}

impl Instruction {
    fn sees_rows(&self) -> bool {
        match self {
            Self::Index { .. } | Self::ReadRun { .. } | Self::Scan(_) => true,
            Self::RowKernel(kernel) => {
                matches!(kernel.shortcut, RowShortcut::Combinations(_))
                    || kernel.instructions.iter().any(Self::sees_rows)
            }
            _ => false,
        }
    }
}

impl Folding {
    fn captures(&self) -> impl Iterator<Item = Reg> {
        (if let Combiner::Custom(operator, _) = &self.combiner { Some(operator) } else { None })
            .into_iter()
            .flat_map(Operator::captures)
    }
}

impl Operator {
    /// The registers that it reads of the level above.
    pub(super) fn captures(&self) -> impl Iterator<Item = Reg> {
        self.steps.iter().filter_map(|step| match step.instruction {
            Instruction::Expand { from: Outer::Row(reg), .. } => Some(reg),
            _ => None,
        })
    }
}

/// Copies lanes of `ty`, bit for bit.
fn copy(isa: Isa, ty: ScalarType) -> MapFn {
    let unsigned = [ScalarType::U8, ScalarType::U32, ScalarType::U64][ty.width() / 4];
    isa.narrow(unsigned, unsigned)
}
