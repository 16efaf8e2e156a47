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
//! No rule changes a bit of a result, and none removes a failure that the result needs. Nothing moves out of a region
//! and no map is fused: that is for the flattener, which knows about guards.

mod prune;
mod rules;
#[cfg(test)]
mod tests;

use crate::nested::{Args, Builder, Node, NodeId, Op, Program, RegionId};
use crate::{Id, Table};
use flatwork_segmented::{ScalarValue, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Folds constants, applies the rewrite rules, shares equal nodes and removes dead ones, in time linear in the graph.
pub fn simplify(program: &Program) -> Program {
    let builder = Builder::default();
    let mut copy = Copier {
        source: program,
        copies: program.nodes.map(|_| None),
        inputs: program.inputs.iter().map(|ty| builder.input(ty.clone())).collect(),
        target: Rewriter { builder: &builder, lengths: FxHashMap::default(), fallible: Table::default() },
    };
    let result = copy.inline(RegionId::ROOT);
    prune::prune(builder.finish(result).expect("the rules keep a program well typed"))
}

/// Walks the old program.
struct Copier<'a> {
    source: &'a Program,
    /// What each old node has become.
    copies: Table<NodeId, Option<NodeId>>,
    inputs: Vec<NodeId>,
    target: Rewriter<'a>,
}

impl Copier<'_> {
    fn copy_of(&self, old: NodeId) -> NodeId {
        self.copies[old].expect("a node comes before its uses")
    }

    /// Copies the nodes of `region` into the open one, and gives its result.
    fn inline(&mut self, region: RegionId) -> NodeId {
        let region = &self.source.regions[region];
        for &old in &region.nodes {
            self.copies[old] = Some(self.node(&self.source.nodes[old]));
        }
        self.copy_of(region.result)
    }

    fn node(&mut self, node: &Node) -> NodeId {
        let args: Args = node.args.iter().map(|&arg| self.copy_of(arg)).collect();
        self.target.builder.set_site(node.site);
        match node.op {
            Op::Input(index) => self.inputs[index as usize],
            // This is not among the rules, because the side must be copied without its region.
            Op::Cond if let Some(condition) = self.target.literal(args[0]) => {
                self.inline(node.regions[if condition.get() { 0 } else { 1 }])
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
            for (&old, &new) in old_params.iter().zip(params) {
                self.copies[old] = Some(new);
                self.target.lengths.extend(extent.map(|extent| (new, extent)));
            }
            self.inline(region)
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
            Op::ScatterAdd => Some(args[1]),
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
                    Op::Bits | Op::Len | Op::At | Op::Concat => false,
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
