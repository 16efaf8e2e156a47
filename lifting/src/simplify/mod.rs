//! Simplification: a smaller program with the same meaning.
//!
//! The program is copied, node by node, into a [`Builder`], which shares equal nodes. On the way each node is offered
//! to the [`rules`], whose operands are already simple, so one pass is enough. Then [`prune`] drops what is unused.
//!
//! ```text
//! ys = map(len(xs)) { i -> xs[i] * 1 }                              n = len(xs)
//! map(same_length(len(ys), len(xs))) { j -> ys[j] + xs[j] }    =>   map(n) { j -> x = xs[j]; x + x }
//! ```
//!
//! Larger changes need a look at the whole program, and are made while copying it again: the identities of [`algebra`]
//! are applied, [`operators`] that no kernel can run are expanded, deep [`loop_tests`] move, maps that are partly read
//! are inlined ([`reads`]), and loops and functions shed the [`state`] that they need not carry, and carry slices as
//! [`windows`].
//!
//! Nothing removes a failure that the result needs, and only regrouping a sum or an operator can change a bit of it.
//! Nothing moves out of a region and no whole map is fused: that is for the flattener, which knows about guards.

mod algebra;
mod leaves;
mod loop_tests;
mod operators;
mod reads;
mod rules;
mod state;
#[cfg(test)]
mod tests;
mod windows;

use crate::nested::structure::{self, Structure};
use crate::nested::{Args, Builder, NodeId, Op, Program, RegionId, prune};
use crate::with_stack;
use crate::{Id, Table};
use flatwork_segmented::{ScalarValue, Type};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// One change may make room for the next. This many rounds of those that are optional keep the time linear.
const ROUNDS: usize = 4;

/// A program that means the same and that the flattener can take, in time linear in the graph.
pub fn simplify(program: &Program) -> Program {
    simplify_with_constants(program, 0)
}

/// [`simplify`], where the last `constants` inputs are the same in every run, so that what follows from them is kept.
pub fn simplify_with_constants(program: &Program, constants: usize) -> Program {
    let deep = Changes { expanded: loop_tests::too_deep(&Structure::of(program)), ..Changes::default() };
    let mut program = copy(program, &deep);
    let rewritten = algebra::rewrites(&Structure::of(&program), constants);
    if !rewritten.is_empty() {
        let moved = rewritten.values().flat_map(algebra::Rewrite::moved).collect();
        program = copy(&program, &Changes { rewritten, moved, ..Changes::default() });
        // Now the rules see the new nodes.
        program = copy(&program, &Changes::default());
    }
    for round in 0.. {
        let structure = Structure::of(&program);
        let mut changes = Changes { expanded: operators::too_large(&structure), ..Changes::default() };
        if round < ROUNDS {
            (changes.inlined, changes.trimmed) = (reads::partly_read(&structure), state::overloaded(&structure));
        }
        if changes.expanded.is_empty() && changes.inlined.is_empty() && changes.trimmed.is_empty() {
            break;
        }
        program = copy(&program, &changes);
    }
    program
}

/// The nodes that are not to be copied as they are.
#[derive(Default)]
struct Changes {
    rewritten: FxHashMap<NodeId, algebra::Rewrite>,
    moved: FxHashMap<NodeId, Option<NodeId>>,
    expanded: FxHashSet<NodeId>,
    inlined: FxHashMap<NodeId, reads::Inlining>,
    trimmed: FxHashMap<RegionId, state::Trim>,
}

fn copy(program: &Program, changes: &Changes) -> Program {
    let builder = Builder::for_rewriting();
    let mut copier = Copier {
        source: program,
        changes,
        copies: program.nodes.map(|_| None),
        inputs: program.inputs.iter().map(|ty| builder.input(ty.clone())).collect(),
        target: Rewriter { builder: &builder, lengths: FxHashMap::default(), fallible: Table::default() },
    };
    let result = copier.call(RegionId::ROOT, &[]);
    prune::prune(builder.finish(result).expect("the rules keep a program well typed"))
}

/// Walks the old program.
struct Copier<'a> {
    source: &'a Program,
    changes: &'a Changes,
    /// What each old node has become, the last time that its region was copied.
    copies: Table<NodeId, Option<NodeId>>,
    inputs: Vec<NodeId>,
    target: Rewriter<'a>,
}

impl Copier<'_> {
    fn copy_of(&self, old: NodeId) -> NodeId {
        self.copies[old].expect("a node comes before its uses")
    }

    /// Copies the nodes of `region` into the open one, with `arguments` for its parameters, and gives its result.
    fn call(&mut self, region: RegionId, arguments: &[NodeId]) -> NodeId {
        let (region, changes) = (&self.source.regions[region], self.changes);
        region.params.iter().zip(arguments).for_each(|(&old, &new)| self.copies[old] = Some(new));
        for &old in region.nodes.iter().filter(|old| !changes.inlined.contains_key(old)) {
            if let Some(stand_in) = changes.moved.get(&old) {
                self.copies[old] = stand_in.map(|equal| self.copy_of(equal));
                continue;
            }
            // Each of a chain of inlined maps is copied from inside the next.
            self.copies[old] = Some(with_stack(|| match changes.rewritten.get(&old) {
                Some(rewrite) => self.rewritten(old, rewrite),
                None => self.node(old),
            }));
        }
        self.copy_of(region.result)
    }

    fn node(&mut self, id: NodeId) -> NodeId {
        let node = &self.source.nodes[id];
        self.target.builder.set_site(node.site);
        if node.op == Op::At && self.changes.inlined.contains_key(&node.args[0]) {
            return self.inline_element(node.args[0], self.copy_of(node.args[1]));
        }
        let args: Args = node.args.iter().map(|&arg| self.copy_of(arg)).collect();
        let trim = |region| self.changes.trimmed.get(&region).copied();
        match node.op {
            Op::Input(index) => self.inputs[index as usize],
            // This is not among the rules, because the side must be copied without its region.
            Op::Cond if let Some(condition) = self.target.literal(args[0]) => {
                self.call(node.regions[if condition.get() { 0 } else { 1 }], &[])
            }
            Op::ReduceWith | Op::ScanWith if self.changes.expanded.contains(&id) => self.expand_operator(node, &args),
            Op::While if self.changes.expanded.contains(&id) => self.test_in_round(node, args[0]),
            Op::While if let Some(trim) = trim(node.regions[1]) => self.trim_loop(node, args[0], trim),
            Op::Fix if let Some(trim) = trim(node.regions[0]) => self.trim_function(node, args[0], trim),
            Op::Recurse if let Some(trim) = trim(self.source.nodes[node.args[0]].home) => {
                self.trim_call(node, args[0], trim)
            }
            op => {
                let extent = (op == Op::Map).then(|| args[0]);
                let regions: SmallVec<[_; 2]> = node.regions.iter().map(|&old| self.region(old, extent)).collect();
                self.target.apply_with(op, &args, &regions)
            }
        }
    }

    /// Copies a region. For the body of a map, `extent` is the map's length.
    fn region(&mut self, region: RegionId, extent: Option<NodeId>) -> RegionId {
        let (source, builder) = (self.source, self.target.builder);
        let old_params = &source.regions[region].params;
        let types: SmallVec<[Type; 2]> = old_params.iter().map(|&param| source.nodes[param].ty.clone()).collect();
        builder.region(&types, |params| {
            self.target.lengths.extend(extent.map(|extent| (params[0], extent)));
            self.call(region, params)
        })
    }
}

/// Builds the new program, and knows the facts about it that rules ask for.
struct Rewriter<'a> {
    builder: &'a Builder,
    /// The length of an array where it is known without the array; for the position of a map, the map's length.
    lengths: FxHashMap<NodeId, NodeId>,
    /// For the nodes asked about so far: whether computing it, or anything that it uses, may fail.
    fallible: Table<NodeId, bool>,
}

impl Rewriter<'_> {
    fn apply(&mut self, op: Op, args: &[NodeId]) -> NodeId {
        self.apply_with(op, args, &[])
    }

    fn apply_with(&mut self, op: Op, args: &[NodeId], regions: &[RegionId]) -> NodeId {
        if let Some(simpler) = rules::RULES.iter().find_map(|rule| rule(self, rules::Candidate { op, args, regions })) {
            return simpler;
        }
        let length = match op {
            Op::Map => Some(args[0]),
            Op::ScatterAdd | Op::ScatterExtreme(_) => Some(args[1]),
            Op::Scatter => Some(self.apply(Op::Len, &args[1..])),
            Op::PrefixSum | Op::ScanWith | Op::Sort | Op::Argsort => Some(self.apply(Op::Len, &args[..1])),
            _ => None,
        };
        let node = self.builder.apply_with(op, args, regions);
        if let Some(length) = length {
            self.lengths.entry(node).or_insert(length);
        }
        node
    }

    /// The operation and the operands of a node.
    fn definition(&self, node: NodeId) -> (Op, Args) {
        self.builder.inspect(|program| (program.nodes[node].op, program.nodes[node].args.clone()))
    }

    fn literal(&self, node: NodeId) -> Option<ScalarValue> {
        if let Op::Literal(value) = self.builder.inspect(|program| program.nodes[node].op) { Some(value) } else { None }
    }

    fn may_fail(&mut self, node: NodeId) -> bool {
        let Self { builder, lengths, fallible } = self;
        builder.inspect(|program| {
            for id in (fallible.len()..=node.index()).map(NodeId::new) {
                let node = &program.nodes[id];
                let operand = || node.args.first().map(|&arg| &program.nodes[arg].ty)?.scalar();
                let by_itself = match node.op {
                    Op::Input(_) | Op::Literal(_) | Op::Tuple | Op::Field(_) | Op::Narrow(_) | Op::Select => false,
                    Op::Bits | Op::Kept | Op::Len | Op::At | Op::Concat => false,
                    Op::Param => !lengths.contains_key(&id),
                    Op::Unary(op) => operand().is_some_and(|ty| op.can_fail(ty)),
                    Op::Binary(op) => operand().is_some_and(|ty| op.can_fail(ty)),
                    Op::Cast(to) => operand().is_some_and(|ty| ty.cast_can_fail(to)),
                    _ => true,
                };
                fallible.push(by_itself || node.args.iter().any(|&arg| fallible[arg]));
            }
        });
        fallible[node]
    }
}
