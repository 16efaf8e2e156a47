//! Identities of linear algebra, each of which saves making a matrix.
//!
//! An identity looks at a *consumer*, a map or a loop, and at the *producer* that only it reads. It [unfolds](terms) the
//! two into a formula for one element, whatever functions they were written with, and regroups the formula's sums.
//!
//! The formula has none of the program's checks. Each becomes a *condition*, and the old nodes run unless all hold:
//!
//! ```text
//! c = map(n) { i -> map(m) { j -> sum(k: a[i][k] * b[k][j]) } }        if the lengths agree {
//! map(n) { i -> sum(j: c[i][j] * x[j]) }                          =>       t = map { k -> sum(j: b[k][j] * x[j]) }
//!                                                                          map(n) { i -> sum(k: a[i][k] * t[k]) }
//!                                                                      } else { as before }
//! ```
//!
//! So every error is the one that it was. Only rounding, and where a float overflows, can differ.

mod identities;
mod terms;
mod unfold;

pub(super) use identities::{product_times_vector, sum_of_outer_products, sums_of_groups};

use super::{Copier, rules::IDENTITIES};
use crate::Table;
use crate::nested::{MAX_DEPTH, NodeId, Op, Program, structure::Structure};
use rustc_hash::FxHashMap;
use terms::{Term, Terms};

/// A cheaper way to a consumer's value.
pub(super) struct Rewrite {
    terms: Terms,
    /// Whether the result is safe even where a condition fails. Then one traversal tests those and computes it.
    is_guarded: bool,
    /// What the result reads many times, and is to be made first.
    shared: Option<Term>,
    result: Term,
    /// The nodes that only the old way needs, in order.
    replaced: Vec<NodeId>,
    /// One of those that has other uses, and an earlier node that is equal to it.
    stand_in: Option<(NodeId, NodeId)>,
}

impl Rewrite {
    /// The nodes that are not to be copied where they stand, each with any node that takes its place.
    pub fn moved(&self) -> impl Iterator<Item = (NodeId, Option<NodeId>)> {
        self.replaced.iter().map(|&id| (id, self.stand_in.filter(|pair| pair.0 == id).map(|pair| pair.1)))
    }
}

/// What the identities ask about the whole program.
pub(super) struct Survey<'s> {
    structure: &'s Structure<'s>,
    uses: Table<NodeId, usize>,
    /// Whether it depends on an input that is not a constant.
    follows_arguments: Table<NodeId, bool>,
}

/// The rewrite of each consumer that has one. The last `constants` inputs are the same in every run.
pub(super) fn rewrites(structure: &Structure, constants: usize) -> FxHashMap<NodeId, Rewrite> {
    let Program { nodes, regions, inputs } = structure.program;
    let (mut uses, mut follows_arguments) = (nodes.map(|_| 0), Table::<NodeId, bool>::default());
    regions.iter().for_each(|(_, region)| uses[region.result] += 1);
    for (_, node) in nodes.iter() {
        node.args.iter().for_each(|&arg| uses[arg] += 1);
        let mut used = node.args.iter().copied().chain(node.regions.iter().map(|&region| regions[region].result));
        follows_arguments.push(match node.op {
            Op::Input(index) => index as usize + constants < inputs.len(),
            _ => used.any(|id| follows_arguments[id]),
        });
    }
    let survey = Survey { structure, uses, follows_arguments };
    // Inside a map the branch would split the map's axis, which costs more than small matrices save.
    let runs_on_host = |id| {
        let is_shallow = (structure.depth(nodes[id].home) as usize) < MAX_DEPTH / 2;
        is_shallow && structure.around(id).all(|outer| matches!(nodes[outer].op, Op::While | Op::Cond))
    };
    let consumers = nodes.iter().filter(|(id, node)| !node.regions.is_empty() && runs_on_host(*id));
    consumers.filter_map(|(id, _)| Some((id, IDENTITIES.iter().find_map(|identity| identity(&survey, id))?))).collect()
}

impl Survey<'_> {
    /// Whether `producer` stands beside `consumer`, has one use, and is not made once for all runs.
    fn is_made_for(&self, producer: NodeId, consumer: NodeId) -> bool {
        let nodes = &self.structure.program.nodes;
        let is_kept = self.structure.level(producer) == 0 && !self.follows_arguments[producer];
        self.uses[producer] == 1
            && nodes[producer].home == nodes[consumer].home
            && !(is_kept && self.follows_arguments[consumer])
    }
}

impl Copier<'_> {
    /// The new way where its conditions hold, and otherwise the old.
    pub(super) fn rewritten(&mut self, consumer: NodeId, rewrite: &Rewrite) -> NodeId {
        let (b, copies) = (self.target.builder, &self.copies);
        b.set_site(self.source.nodes[consumer].site);
        let mut emitter = rewrite.terms.emitter(b, |old| copies[old].expect("a node comes before its uses"));
        if rewrite.is_guarded {
            emitter.emit(rewrite.result);
        }
        let holds = rewrite.terms.conditions().fold(b.literal(true), |holds, next| b.and(holds, || emitter.emit(next)));
        let new = b.region(&[], |_| {
            if let Some(shared) = rewrite.shared {
                emitter.emit(shared);
            }
            emitter.emit(rewrite.result)
        });
        let old = b.region(&[], |_| {
            let outside = Vec::from_iter(rewrite.replaced.iter().map(|&id| self.copies[id]));
            rewrite.replaced.iter().for_each(|&id| self.copies[id] = Some(self.node(id)));
            let value = self.node(consumer);
            rewrite.replaced.iter().zip(outside).for_each(|(&id, copy)| self.copies[id] = copy);
            value
        });
        b.apply_with(Op::Cond, &[holds], &[new, old])
    }
}
