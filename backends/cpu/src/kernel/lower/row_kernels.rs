//! Finds the nests that work on rows of features, which one primitive can run with its vectors along the features.
//!
//! - A *dot* is a nest that only sums the products of two runs. Those of a row's lanes, if they follow each other as the
//!   heads of an edge do, are taken as *groups* of one longer run.
//! - A count of [`members`] searches one run for each number of another.
//! - A *repeat* reads a run at its index divided by a root value, so that each head's number meets all its features.
//! - A *combination* is a nest over edges, inside one over features, that reads a run of a table along the features.
//!   It runs with the loops exchanged: what does not depend on the feature is computed once for each edge.
//!
//! The ordinary nest stays beside each, to run where that does not apply, and to find any error.

mod members;
#[cfg(test)]
mod tests;

use super::{Lowering, estimates};
use crate::kernel::code::{
    Combination, Dots, Extent, Factor, Formula, Instruction, Leaf, Nest, Reg, Repeat, RowKernel, RowShortcut, Run,
    Scale, Stage, Start, Step, Term,
};
use flatwork_lifting::flat::{AxisId, Fold, Kind, Op, Program, ROOT, ValueId};
use flatwork_lifting::plan;
use flatwork_segmented::{BinaryOp, Reduction, ScalarType};
use rustc_hash::FxHashSet;

/// Keeps lowering linear.
const MAX_STEPS: usize = 256;

/// The steps of a nest over edges, by whether they depend on the feature.
struct Body {
    features: AxisId,
    edges: AxisId,
    per_edge: Vec<ValueId>,
    per_feature: Vec<ValueId>,
    /// The descriptor and the position of the row, if the edges are just that row of an input.
    row: Option<[ValueId; 2]>,
}

impl Lowering<'_> {
    /// Lowers a nest inside `level`, as a row kernel if it is one.
    pub(super) fn nest_or_row_kernel(&mut self, planned: &plan::Nest, level: usize) {
        let (seen, results) = (self.seen.len(), &planned.results);
        let as_nest = |this: &mut Self| this.inner_nest(planned, level);
        let by_lane =
            |this: &mut Self| match this.dots(planned, level, false).or_else(|| this.combinations(planned, level)) {
                Some(shortcut) => this.row_kernel(level, shortcut, results, seen, as_nest),
                None => as_nest(this),
            };
        match self.dots(planned, level, true).or_else(|| self.members(planned, level)) {
            Some(shortcut) => self.row_kernel(level, shortcut, results, seen, by_lane),
            None => by_lane(self),
        }
    }

    /// Computes a value, by a row kernel if it reads a run and repeats each scalar.
    pub(super) fn compute_or_repeat(&mut self, level: usize, id: ValueId) {
        let (flat, axis, seen) = (self.flat, self.levels[level].axis, self.seen.len());
        let Some((start, Some(times))) = along(flat, id, axis).filter(|&(start, _)| flat[start].axis != axis) else {
            return self.compute(level, id);
        };
        let (start, once) = (self.outer(level, start), self.levels[level].lifetimes.add(flat[id].ty()));
        let shortcut = RowShortcut::Repeat(Repeat { buffer: flat[id].args[0], start, times, once });
        self.row_kernel(level, shortcut, &[id], seen, |this| this.compute(level, id));
    }

    /// Emits a shortcut to `results`, beside the steps that `long_way` emits. `seen` values were computed before either.
    fn row_kernel(
        &mut self,
        level: usize,
        shortcut: RowShortcut,
        results: &[ValueId],
        seen: usize,
        long_way: impl FnOnce(&mut Self),
    ) {
        let before = &self.levels[level];
        let (start, now, current) = (before.steps.len(), before.lifetimes.now(), before.current.clone());
        let known: FxHashSet<_> = before.values.keys().copied().collect();
        long_way(self);

        // What only the long way computes may never be there.
        let level = &mut self.levels[level];
        level.current.retain(|id| current.contains(id) || results.contains(id));
        level.values.retain(|id, _| known.contains(id) || results.contains(id));
        let outs: Vec<_> = results.iter().map(|result| level.values[result][0]).collect();
        // A shortcut that fails may have written them already.
        outs.iter().for_each(|&out| level.lifetimes.written_at(out, now));
        level.lifetimes.advance(shortcut.inputs().into_iter().chain(outs.iter().copied()));
        let steps = level.steps.split_off(start);
        let is_repeat = self.seen.len() == seen && steps.last().is_some_and(|last| last.is_repeat);
        let instructions = steps.into_iter().map(|step| step.instruction).collect();
        let kernel = RowKernel { shortcut, outs, instructions };
        level.steps.push(Step { instruction: Instruction::RowKernel(Box::new(kernel)), is_repeat });
    }

    /// The values that a nest computes and those that it gives, if it is one plain pass whose every sink is a result.
    fn plain_pass<'p>(&self, nest: &'p plan::Nest) -> Option<(Vec<ValueId>, &'p [ValueId])> {
        let [stage] = &nest.stages[..] else { return None };
        let computed = |step: &plan::Step| if let plan::Step::Compute(id) = *step { Some(id) } else { None };
        let is_plain = stage.then.is_empty()
            && !stage.sinks.is_empty()
            && stage.sinks == nest.results
            && stage.steps.len() <= MAX_STEPS;
        Some((stage.steps.iter().map(computed).collect::<Option<_>>().filter(|_| is_plain)?, &stage.sinks))
    }

    fn dots(&mut self, nest: &plan::Nest, level: usize, is_grouped: bool) -> Option<RowShortcut> {
        let (flat, (steps, sums)) = (self.flat, self.plain_pass(nest)?);
        let (plan::Extent::Uniform(width) | plan::Extent::Computed(width)) = nest.extent else { return None };
        let is_run = |read: ValueId| {
            let is_regular = matches!(nest.extent, plan::Extent::Uniform(_));
            flat[read].axis == nest.axis && (flat[read].op == Op::ReadRun || flat[read].op == Op::Load && is_regular)
        };
        let product = |&sum: &ValueId| {
            let is_sum = flat[sum].op == Op::Fold(Fold::Reduce, Reduction::Sum) && flat[sum].ty() == flat[sums[0]].ty();
            let term = flat.unchecked(*flat[sum].args.get(1).filter(|_| is_sum)?);
            let reads = flat.operands_of(term, BinaryOp::Mul)?.map(|factor| flat.unchecked(factor));
            reads.into_iter().all(is_run).then_some((term, reads))
        };
        let products = sums.iter().map(product).collect::<Option<Vec<_>>>()?;
        let is_part = |id: &ValueId| {
            products.iter().any(|(term, reads)| id == term || reads.contains(id))
                || matches!(flat[*id].op, Op::Index | Op::Position | Op::After)
        };
        let f = self.isa.dot_runs(flat[sums[0]].ty()).filter(|_| steps.iter().all(is_part))?;
        let axis = self.levels[level].axis;
        let in_row = |read: ValueId| (flat[read].op == Op::ReadRun).then(|| strided(flat, flat[read].args[1], axis))?;
        if is_grouped && !products.iter().flat_map(|(_, reads)| reads).all(|&read| in_row(read).is_some()) {
            return None;
        }
        let mut factor = |read: ValueId| {
            let start = match in_row(read).filter(|_| is_grouped) {
                Some((row, stride)) => Start::InRow { row: row.map(|row| self.outer(level, row)), stride },
                None if flat[read].op == Op::Load => Start::Own,
                None => Start::Lane(self.operand(level, flat[read].args[1])),
            };
            Factor { buffer: flat[read].args[0], start }
        };
        let factors = products.iter().map(|(_, reads)| reads.map(&mut factor)).collect();
        let (width, extent) = (self.operand(level, width), self.extent(nest.extent, level));
        Some(RowShortcut::Dots(Dots { f, factors, width, extent, is_grouped }))
    }

    fn combinations(&mut self, nest: &plan::Nest, level: usize) -> Option<RowShortcut> {
        let (flat, (steps, sinks)) = (self.flat, self.plain_pass(nest)?);
        let (plan::Extent::Uniform(extent) | plan::Extent::Computed(extent)) = nest.extent else { return None };
        let features = self.levels[level].axis;
        let combiner = |&sink: &ValueId| match flat[sink].op {
            Op::Fold(Fold::Reduce, op) => Some((sink, op, self.isa.combine_runs(op, flat[sink].ty())?)),
            _ => None,
        };
        let combiners = sinks.iter().map(combiner).collect::<Option<Vec<_>>>()?;
        let row = <[_; 2]>::try_from(&flat[extent].args[..]).ok().filter(|&[descriptor, row]| {
            let is_own = flat.positioned(row) == Some(flat[features].axis);
            flat[extent].op == Op::Length && flat[descriptor].op == Op::Given && is_own
        });
        let mut body = Body { features, edges: nest.axis, per_edge: Vec::new(), per_feature: Vec::new(), row };
        for id in steps {
            let varies =
                inputs(flat, id).any(|input| flat[input].axis == features || body.per_feature.contains(&input));
            let is_lanewise = !matches!(flat[id].op, Op::Print(_) | Op::Iterate | Op::Position) && !flat[id].op.scans();
            if !is_lanewise || (varies && flat[id].op == Op::ReadRun) {
                return None;
            }
            if varies { &mut body.per_feature } else { &mut body.per_edge }.push(id);
        }
        let is_subset = flat[features].op == Op::Subset;
        if flat[extent].axis == features
            || is_subset
            || !body.per_feature.iter().any(|&id| self.run_of(id, &body).is_some())
        {
            return None;
        }
        let combinations = combiners.into_iter().map(|(sink, op, f)| {
            let (edges, term) = self.edges(nest.extent, &body, sink, level);
            let rows = self.levels[level].above;
            let positions = body.row.map(|[_, row]| self.operand(rows, row));
            self.levels[rows].lifetimes.advance(positions);
            Combination { f, op, ty: flat[sink].ty(), edges, positions, term }
        });
        Some(RowShortcut::Combinations(combinations.collect()))
    }

    fn is_per_edge(&self, x: ValueId, body: &Body) -> bool {
        self.flat[x].axis != body.features && !body.per_feature.contains(&x)
    }

    /// If `read` is at the feature's index past some start for each edge: that start.
    fn run_of(&self, read: ValueId, body: &Body) -> Option<ValueId> {
        self.repeated_run_of(read, body).and_then(|(start, times)| times.is_none().then_some(start))
    }

    /// The same, and the root value that divides the index, if one does.
    fn repeated_run_of(&self, read: ValueId, body: &Body) -> Option<(ValueId, Option<ValueId>)> {
        along(self.flat, read, body.features).filter(|&(start, _)| self.is_per_edge(start, body))
    }

    /// The nest that computes, for each edge of the rows above `level`, what the term of `sink` needs.
    fn edges(&mut self, extent: plan::Extent, body: &Body, sink: ValueId, level: usize) -> (Nest, Term) {
        let (flat, parent) = (self.flat, self.levels[level].above);
        let rows = self.push_level(self.levels[parent].axis, parent, true);
        let edges = self.push_level(body.edges, rows, false);
        let extent =
            self.extent(body.row.map_or(extent, |[descriptor, _]| plan::Extent::Described(descriptor)), parent);
        for &id in body.per_edge.iter().filter(|&&id| flat[id].fault(flat).is_some()) {
            self.compute_per_edge(id, body, edges);
        }
        let term = flat[sink].args[1];
        let term = self.scaled_run(sink, body, edges).unwrap_or_else(|| self.formula(term, body, level, edges));
        self.levels[edges].lifetimes.advance(term.edge_inputs());

        let (mut edges, rows) = (self.pop_level(), self.pop_level());
        let sources = rows.imports.iter().map(|&(from, _)| from);
        self.levels[parent].lifetimes.advance(sources.chain(if let Extent::Computed(reg) = extent {
            Some(reg)
        } else {
            None
        }));
        let stages = vec![Stage { steps: std::mem::take(&mut edges.steps), reductions: Vec::new(), then: Vec::new() }];
        let (elements, effort) = (edges.lifetimes.allocate(), estimates::effort(flat, &stages));
        let (tile, imports, rows) = (estimates::tile_size(&elements, &stages), rows.imports, rows.lifetimes.allocate());
        let (exports, streams, ignores_rows) = Default::default();
        (Nest { extent, tile, rows, elements, imports, exports, stages, effort, streams, ignores_rows }, term)
    }

    /// Computes `x` and what it needs, unless that is done. So the starts of regular rows are never computed.
    fn compute_per_edge(&mut self, x: ValueId, body: &Body, edges: usize) {
        if body.per_edge.contains(&x) && !self.levels[edges].current.contains(&x) {
            let (flat, args) = (self.flat, &self.flat[x].args);
            if flat[x].op == Op::ReadRun
                && flat[args[1]].op == Op::Start
                && body.row.is_some_and(|row| flat[args[1]].args[..] == row)
            {
                return self.load(edges, x, args[0]);
            }
            if let Some([start, index]) = flat.operands_of(x, BinaryOp::WrappingAdd)
                && (flat[start].op, flat[index].op, flat[index].axis) == (Op::Start, Op::Index, body.edges)
                && body.row.is_some_and(|row| flat[start].args[..] == row)
            {
                return self.emit(edges, x, &[], |out| Instruction::Position { out: out[0] });
            }
            inputs(flat, x).for_each(|input| self.compute_per_edge(input, body, edges));
            self.compute(edges, x);
        }
    }

    fn per_edge(&mut self, x: ValueId, body: &Body, edges: usize) -> Reg {
        self.compute_per_edge(x, body, edges);
        self.operand(edges, x)
    }

    /// The run that `read` reads from `start`. In regular rows it is found from the row's number.
    fn run(&mut self, read: ValueId, start: ValueId, body: &Body, edges: usize) -> Run {
        let (flat, plain) = (self.flat, self.flat.unchecked(start));
        let (mut index, rows) = match flat[plain].args[..] {
            [rows, row] if flat[plain].op == Op::Start && flat[rows].op == Op::Regular => (row, Some(rows)),
            _ => (start, None),
        };
        let widened = flat.unchecked(index);
        if matches!(flat[widened].op, Op::Narrow(_)) && flat[flat[widened].args[0]].ty() == ScalarType::U32 {
            index = flat[widened].args[0];
        }
        Run { buffer: flat[read].args[0], indices: self.per_edge(index, body, edges), rows }
    }

    /// The term as a run, or a run times a scale, if nothing else depends on the feature but bounds.
    fn scaled_run(&mut self, sink: ValueId, body: &Body, edges: usize) -> Option<Term> {
        let (flat, term) = (self.flat, self.flat.unchecked(self.flat[sink].args[1]));
        let is_sum = flat[sink].op == Op::Fold(Fold::Reduce, Reduction::Sum);
        let scales = |&[read, scale]: &[ValueId; 2]| {
            self.run_of(read, body).is_some()
                && (self.is_per_edge(scale, body) || is_sum && self.repeated_run_of(scale, body).is_some())
        };
        let (read, scale) = match flat.operands_of(term, BinaryOp::Mul).map(|sides| sides.map(|x| flat.unchecked(x))) {
            Some([a, b]) => [[a, b], [b, a]].into_iter().find(scales).map(|[read, scale]| (read, Some(scale)))?,
            None => (term, None),
        };
        let mut lengths = Vec::new();
        for &id in body.per_feature.iter().filter(|&&id| flat[id].fault(flat).is_some()) {
            let &[index, len] = &flat[id].args[..] else { return None };
            (flat[id].op == Op::Bounds && is_index(flat, index, body.features) && self.is_per_edge(len, body))
                .then(|| lengths.push(len))?;
        }
        let run = self.run(read, self.run_of(read, body)?, body, edges);
        let scale = scale.map_or(Scale::None, |scale| match self.repeated_run_of(scale, body) {
            Some((start, times)) => Scale::Run(self.run(scale, start, body, edges), times),
            None => Scale::Edge(self.per_edge(scale, body, edges)),
        });
        let lengths = lengths.into_iter().map(|len| self.per_edge(len, body, edges)).collect();
        Some(Term::Scaled { run, scale, lengths })
    }

    /// The term, and all that can fail, as steps on a tile of edges times features.
    fn formula(&mut self, term: ValueId, body: &Body, features: usize, edges: usize) -> Term {
        let flat = self.flat;
        let mut needed: FxHashSet<_> =
            body.per_feature.iter().copied().filter(|&id| flat[id].fault(flat).is_some()).collect();
        needed.insert(term);
        for &id in body.per_feature.iter().rev() {
            if needed.contains(&id) && self.run_of(id, body).is_none() {
                needed.extend(inputs(flat, id));
            }
        }
        let mut needed = Vec::from_iter(needed);
        needed.sort_unstable();

        let (lanes, mut leaves) = (self.push_level(body.edges, edges, false), Vec::new());
        for id in needed.into_iter().filter(|&id| flat[id].axis != ROOT) {
            let leaf = match self.run_of(id, body) {
                Some(start) => Leaf::Run(self.run(id, start, body, edges)),
                None if flat[id].axis == body.features => Leaf::Feature(self.operand(features, id)),
                None if self.is_per_edge(id, body) => Leaf::Edge(self.per_edge(id, body, edges)),
                None => {
                    self.compute(lanes, id);
                    continue;
                }
            };
            let reg = self.levels[lanes].lifetimes.add_preset(flat[id].ty());
            self.alias(lanes, id, reg);
            leaves.push((leaf, reg));
        }
        let result = self.operand(lanes, term);
        let mut lanes = self.pop_level();
        lanes.lifetimes.advance([result]);
        Term::Formula(Formula { registers: lanes.lifetimes.allocate(), leaves, steps: lanes.steps, result })
    }
}

/// If `read` is at the index of `axis` past some start: that start, and the root value that divides the index, if one
/// does. That is at least one.
fn along(flat: &Program, read: ValueId, axis: AxisId) -> Option<(ValueId, Option<ValueId>)> {
    let position = *flat[read].args.get(1).filter(|_| flat[read].op == Op::Read)?;
    let [start, index] = flat.operands_of(position, BinaryOp::WrappingAdd)?;
    let (index, times) = match flat.operands_of(index, BinaryOp::Div) {
        Some([divided, times]) if flat[times].axis == ROOT && flat[index].fault(flat).is_none() => {
            (divided, Some(times))
        }
        _ => (index, None),
    };
    is_index(flat, index, axis).then_some((start, times))
}

/// If `x` is the index of `axis` times a root value, past a start that may be left out: that start and that value.
fn strided(flat: &Program, x: ValueId, axis: AxisId) -> Option<(Option<ValueId>, ValueId)> {
    let (start, x) = match flat.operands_of(flat.unchecked(x), BinaryOp::WrappingAdd) {
        Some([start, x]) if flat[start].axis != axis => (Some(start), flat.unchecked(x)),
        _ => (None, flat.unchecked(x)),
    };
    let (index, stride) = match (flat[x].op, &flat[x].args[..]) {
        (Op::Binary(BinaryOp::WrappingMul), &[index, stride]) => (index, stride),
        (Op::Start, &[rows, index]) if flat[rows].op == Op::Regular => (index, flat[rows].args[0]),
        _ => return None,
    };
    (is_index(flat, index, axis) && flat[stride].axis == ROOT).then_some((start, stride))
}

fn is_index(flat: &Program, x: ValueId, axis: AxisId) -> bool {
    let x = &flat[flat.unchecked(x)];
    x.op == Op::Index && x.axis == axis
}

/// The scalars that a value is computed from.
fn inputs(flat: &Program, id: ValueId) -> impl Iterator<Item = ValueId> {
    let args = if flat[id].op == Op::After { &flat[id].args[..1] } else { &flat[id].args[..] };
    args.iter().copied().filter(|&arg| matches!(flat[arg].kind, Kind::Scalar(_)))
}

impl Step {
    pub(super) fn combinations(&self) -> &[Combination] {
        match &self.instruction {
            Instruction::RowKernel(kernel) if let RowShortcut::Combinations(all) = &kernel.shortcut => all,
            _ => &[],
        }
    }
}

impl RowShortcut {
    /// The registers that it reads of its own level.
    fn inputs(&self) -> Vec<Reg> {
        match self {
            Self::Dots(dots) => {
                let of_lane = |factor: &Factor| if let Start::Lane(reg) = factor.start { Some(reg) } else { None };
                dots.factors.iter().flatten().filter_map(of_lane).chain([dots.width]).collect()
            }
            Self::Members(members) => members.registers().into(),
            Self::Repeat(repeat) => vec![repeat.once],
            Self::Combinations(all) => all.iter().flat_map(|combination| combination.term.features()).collect(),
        }
    }
}

impl Term {
    fn leaves(&self) -> &[(Leaf, Reg)] {
        if let Self::Formula(formula) = self { &formula.leaves } else { &[] }
    }

    /// The registers that it reads of the features.
    pub(in crate::kernel) fn features(&self) -> impl Iterator<Item = Reg> {
        self.leaves().iter().filter_map(|(leaf, _)| if let Leaf::Feature(reg) = *leaf { Some(reg) } else { None })
    }

    /// The registers that it reads of the edges.
    fn edge_inputs(&self) -> Vec<Reg> {
        if let Self::Scaled { run, scale, lengths } = self {
            let scale = match *scale {
                Scale::None => None,
                Scale::Edge(reg) | Scale::Run(Run { indices: reg, .. }, _) => Some(reg),
            };
            return [&[run.indices], scale.as_slice(), lengths].concat();
        }
        let of_edge = |(leaf, _): &(Leaf, Reg)| match *leaf {
            Leaf::Run(Run { indices: reg, .. }) | Leaf::Edge(reg) => Some(reg),
            Leaf::Feature(_) => None,
        };
        self.leaves().iter().filter_map(of_edge).collect()
    }
}
