//! Finds the nests that work on rows of features, which one primitive can run with its vectors along the features.
//!
//! - A *dot* is a nest that only sums the products of two runs.
//! - A *combination* is a nest over edges, inside one over features, that reads a run of a table along the features.
//!   It runs with the loops exchanged: what does not depend on the feature is computed once for each edge.
//!
//! The ordinary nest stays beside each, to run where that does not apply, and to find any error.

#[cfg(test)]
mod tests;

use super::{Lowering, estimates};
use crate::kernel::code::{
    Combination, Dot, Extent, Factor, Formula, Instruction, Leaf, Nest, Reg, RowKernel, RowShortcut, Run, Stage, Step,
    Term,
};
use flatwork_lifting::flat::{AxisId, Fold, Kind, Op, Program, ROOT, ValueId};
use flatwork_lifting::plan;
use flatwork_segmented::{BinaryOp, Reduction};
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
        let seen = self.seen.len();
        let Some(shortcut) = self.dot(planned, level).or_else(|| self.combinations(planned, level)) else {
            return self.inner_nest(planned, level);
        };
        let before = &self.levels[level];
        let (start, current) = (before.steps.len(), before.current.clone());
        let known: FxHashSet<_> = before.values.keys().copied().collect();
        self.inner_nest(planned, level);

        // What only the ordinary nest fetches may never be there.
        let level = &mut self.levels[level];
        level.current.retain(|id| current.contains(id) || planned.results.contains(id));
        level.values.retain(|id, _| known.contains(id) || planned.results.contains(id));
        let outs: Vec<_> = planned.stages[0].sinks.iter().map(|sink| level.values[sink][0]).collect();
        level.lifetimes.advance(shortcut.inputs().into_iter().chain(outs.iter().copied()));
        let steps = level.steps.split_off(start);
        let is_repeat = self.seen.len() == seen && steps.last().is_some_and(|nest| nest.is_repeat);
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

    fn unchecked(&self, mut x: ValueId) -> ValueId {
        while self.flat[x].op == Op::After {
            x = self.flat[x].args[0];
        }
        x
    }

    fn dot(&mut self, nest: &plan::Nest, level: usize) -> Option<RowShortcut> {
        let (flat, (steps, &[sum])) = (self.flat, self.plain_pass(nest)?) else { return None };
        let term = self.unchecked(*flat[sum].args.get(1)?);
        let is_dot =
            flat[sum].op == Op::Fold(Fold::Reduce, Reduction::Sum) && flat[term].op == Op::Binary(BinaryOp::Mul);
        let f = is_dot.then(|| self.isa.dot_runs(flat[sum].ty()))??;
        let reads = [0, 1].map(|side| self.unchecked(flat[term].args[side]));
        let is_run = |read: &ValueId| {
            let is_regular = matches!(nest.extent, plan::Extent::Uniform(_));
            flat[*read].axis == nest.axis && (flat[*read].op == Op::ReadRun || flat[*read].op == Op::Load && is_regular)
        };
        let is_part = |id: &ValueId| {
            *id == term || reads.contains(id) || matches!(flat[*id].op, Op::Index | Op::Position | Op::After)
        };
        if !reads.iter().all(is_run) || !steps.iter().all(is_part) {
            return None;
        }
        let width = match nest.extent {
            plan::Extent::Uniform(width) | plan::Extent::Computed(width) => self.operand(level, width),
            _ => return None,
        };
        let factors = reads.map(|read| {
            let start = (flat[read].op == Op::ReadRun).then(|| self.operand(level, flat[read].args[1]));
            Factor { buffer: flat[read].args[0], start }
        });
        Some(RowShortcut::Dot(Dot { f, factors, width, extent: self.extent(nest.extent, level) }))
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

    /// Whether `x` is the index of the feature.
    fn is_feature(&self, x: ValueId, body: &Body) -> bool {
        let x = &self.flat[self.unchecked(x)];
        x.op == Op::Index && x.axis == body.features
    }

    fn is_per_edge(&self, x: ValueId, body: &Body) -> bool {
        self.flat[x].axis != body.features && !body.per_feature.contains(&x)
    }

    /// If `read` is at the feature's index past some start for each edge: that start.
    fn run_of(&self, read: ValueId, body: &Body) -> Option<ValueId> {
        let position = &self.flat[*self.flat[read].args.get(1).filter(|_| self.flat[read].op == Op::Read)?];
        let &[start, index] = &position.args[..] else { return None };
        let is_run = position.op == Op::Binary(BinaryOp::WrappingAdd) && self.is_feature(index, body);
        (is_run && self.is_per_edge(start, body)).then_some(start)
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
        let term = self.scaled_run(term, body, edges).unwrap_or_else(|| self.formula(term, body, level, edges));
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
            inputs(flat, x).for_each(|input| self.compute_per_edge(input, body, edges));
            self.compute(edges, x);
        }
    }

    fn per_edge(&mut self, x: ValueId, body: &Body, edges: usize) -> Reg {
        self.compute_per_edge(x, body, edges);
        self.operand(edges, x)
    }

    /// The run that `read` reads. In regular rows it is found from the row's number.
    fn run(&mut self, read: ValueId, body: &Body, edges: usize) -> Option<Run> {
        let (flat, start) = (self.flat, self.run_of(read, body)?);
        let (index, rows) = match flat[self.unchecked(start)].args[..] {
            [rows, row] if flat[self.unchecked(start)].op == Op::Start && flat[rows].op == Op::Regular => {
                (row, Some(rows))
            }
            _ => (start, None),
        };
        Some(Run { buffer: flat[read].args[0], indices: self.per_edge(index, body, edges), rows })
    }

    /// The term as a run, or a run times a scalar of the edge, if nothing else depends on the feature but bounds.
    fn scaled_run(&mut self, term: ValueId, body: &Body, edges: usize) -> Option<Term> {
        let (flat, term) = (self.flat, self.unchecked(term));
        let (read, scale) = match flat[term].args[..] {
            [a, b] if flat[term].op == Op::Binary(BinaryOp::Mul) && self.is_per_edge(a, body) => {
                (self.unchecked(b), Some(a))
            }
            [a, b] if flat[term].op == Op::Binary(BinaryOp::Mul) && self.is_per_edge(b, body) => {
                (self.unchecked(a), Some(b))
            }
            _ => (term, None),
        };
        let mut lengths = Vec::new();
        for &id in body.per_feature.iter().filter(|&&id| flat[id].fault(flat).is_some()) {
            let &[index, len] = &flat[id].args[..] else { return None };
            (flat[id].op == Op::Bounds && self.is_feature(index, body) && self.is_per_edge(len, body))
                .then(|| lengths.push(len))?;
        }
        let run = self.run(read, body, edges)?;
        let lengths = lengths.into_iter().map(|len| self.per_edge(len, body, edges)).collect();
        Some(Term::Scaled { run, scale: scale.map(|scale| self.per_edge(scale, body, edges)), lengths })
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
            let leaf = match self.run(id, body, edges) {
                Some(run) => Leaf::Run(run),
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

/// The scalars that a value is computed from.
fn inputs(flat: &Program, id: ValueId) -> impl Iterator<Item = ValueId> {
    let args = if flat[id].op == Op::After { &flat[id].args[..1] } else { &flat[id].args[..] };
    args.iter().copied().filter(|&arg| matches!(flat[arg].kind, Kind::Scalar(_)))
}

impl Step {
    pub(super) fn combines(&self) -> bool {
        matches!(&self.instruction, Instruction::RowKernel(kernel) if matches!(kernel.shortcut, RowShortcut::Combinations(_)))
    }
}

impl RowShortcut {
    /// The registers that it reads of its own level.
    fn inputs(&self) -> Vec<Reg> {
        match self {
            Self::Dot(dot) => dot.factors.iter().filter_map(|factor| factor.start).chain([dot.width]).collect(),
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
            return [&[run.indices], scale.as_slice(), lengths].concat();
        }
        let of_edge = |(leaf, _): &(Leaf, Reg)| match *leaf {
            Leaf::Run(Run { indices: reg, .. }) | Leaf::Edge(reg) => Some(reg),
            Leaf::Feature(_) => None,
        };
        self.leaves().iter().filter_map(of_edge).collect()
    }
}
