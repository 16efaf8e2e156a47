//! Reverse-mode differentiation. It runs while a program is staged, and adds ordinary nodes to it.
//!
//! Each node stands in a *scope*: the loops and branches around it. Its value there is a [`formula`] of the loops'
//! indices. Arithmetic is computed again wherever it is needed; what takes a loop is put in a *table*, a nest of maps
//! over the scope, which the flattener fuses back into its readers or stores as it sees fit ([`forward`]).
//!
//! The gradient of a node is a list of [`term`]s, each of which says "for all these indices, add this number at that
//! place in the node". The sweep visits the nodes last first, and hands each one's terms on to its operands
//! ([`rules`], [`scalars`], and [`chains`] for what is sequential). A read only lengthens the place:
//!
//! ```text
//! y = sum(map(n) { i -> a[i] * x[c[i]] })      for i < n: add a[i] * dy at x[c[i]]
//! ```
//!
//! So no array is made for a gradient until some operation needs it by position. Then each term is [`transpose`]d, to
//! say for each element what it is given: by a map, a sum, a scatter, or a gather over the transposed index.

mod chains;
mod emit;
mod facts;
mod formula;
mod forward;
mod readers;
mod result;
mod rules;
mod scalars;
mod term;
mod trace;
mod transpose;

use crate::nested::{Builder, Mark, NodeId, Op, RegionId};
use crate::{Id, Site};
use flatwork_segmented::{BinaryOp, ErrorKind, Type};
use formula::{FormulaId, Formulas};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use term::{Scope, Term};

impl Builder {
    /// The float `f(at)`, and its gradient, which has the type and the shape of `at`.
    pub fn value_and_grad(&self, f: impl FnOnce(NodeId) -> NodeId, at: NodeId) -> (NodeId, NodeId) {
        let x = self.variable(at);
        let y = f(x);
        match self.ty(y).scalar() {
            Some(ty) if ty.is_float() => (y, self.pull_back(x, y, self.number(ty, 1.0))),
            _ => (self.reject(y, "a float"), at),
        }
    }

    /// `at`, as a new value with respect to which [`Builder::pull_back`] can differentiate.
    pub fn variable(&self, at: NodeId) -> NodeId {
        let serial = self.inspect(|program| program.nodes.next_id().0);
        self.apply(Op::Mark(Mark::Variable(serial)), &[at])
    }

    /// The gradient of the [`Builder::variable`] `x`, given the gradient `dy` of `y`. What is no float is copied from
    /// `x`. It is an error if `y` fails, or if `dy` has another shape.
    pub fn pull_back(&self, x: NodeId, y: NodeId, dy: NodeId) -> NodeId {
        // The sweep takes the checks of the function for granted, and leaves some out.
        self.sweep(x, y, dy, Some(self.witness(y, dy)))
    }

    /// `x`, through which no gradient passes.
    pub fn stop_gradient(&self, x: NodeId) -> NodeId {
        self.apply(Op::Mark(Mark::Stop), &[x])
    }

    /// `y = f(x)`, where the gradient of `x` is `rule(y, dy)`; an error if that has another shape than `x`.
    pub fn custom_gradient(
        &self,
        x: NodeId,
        f: impl Fn(NodeId) -> NodeId,
        rule: impl FnOnce(NodeId, NodeId) -> NodeId,
    ) -> NodeId {
        let y = f(self.stop_gradient(x));
        // What `f` captures gets its gradient through this copy. That depends on `x` itself, as a second gradient needs.
        let function = self.region(&[self.ty(x)], |params| f(params[0]));
        let rule = self.region(&[self.ty(y), self.ty(y)], |params| {
            let dx = rule(params[0], params[1]);
            let fits = self.witness(x, dx);
            self.each(dx, &mut |number| self.after(fits, number))
        });
        self.apply_with(Op::Mark(Mark::Rule), &[y, x], &[function, rule])
    }

    /// The gradient of `x`. With no `witness`, `y` must be known not to fail, and `dy` to have its shape.
    fn sweep(&self, x: NodeId, y: NodeId, dy: NodeId, witness: Option<NodeId>) -> NodeId {
        // Using the variable reports it if it has left its closure.
        self.stop_gradient(x);
        self.draft(|| if self.has_failed() { x } else { Sweep::new(self, x, y).run(y, dy, witness) })
    }

    /// `true`, once every scalar of `a` is computed, and `b` is known to have the same shape.
    fn witness(&self, a: NodeId, b: NodeId) -> NodeId {
        let computed = |x| self.not(self.binary(BinaryOp::Lt, x, x));
        let parts = self.leaf_pairs(a, b).into_iter().map(|(a, b)| match self.ty(a) {
            // With no zip, the scalars stay in the loop that makes them.
            Type::Array(element) if element.scalar().is_some() => {
                let len = self.apply(Op::SameLength, &[self.len(a), self.len(b)]);
                self.binary(BinaryOp::And, computed(len), self.min(self.map(a, computed)))
            }
            Type::Array(_) => self.min(self.zip_with(a, b, |a, b| self.witness(a, b))),
            _ => computed(a),
        });
        parts.reduce(|all, next| self.binary(BinaryOp::And, all, next)).unwrap_or_else(|| self.literal(true))
    }

    fn after(&self, witness: NodeId, value: NodeId) -> NodeId {
        self.require(value, witness, ErrorKind::Assertion, "the shapes are not checked", &[])
    }
}

/// One backward pass. It adds its nodes to the region that is open.
struct Sweep<'b> {
    b: &'b Builder,
    f: Formulas<'b>,
    x: NodeId,
    /// The nodes that hold floats and depend on `x`.
    active: FxHashSet<NodeId>,
    /// For the right operand of a user's operator: the array of which it is an element.
    items: FxHashMap<NodeId, NodeId>,
    /// And its position there.
    positions: FxHashMap<NodeId, FormulaId>,
    /// The terms of the nodes that are still to be visited.
    pending: BTreeMap<NodeId, Vec<Term>>,
    values: FxHashMap<NodeId, FormulaId>,
    /// The scope inside each region that has been entered.
    scopes: FxHashMap<RegionId, Scope>,
    /// The closed regions whose parameters a node depends on.
    varies: FxHashMap<NodeId, smallvec::SmallVec<[RegionId; 4]>>,
    /// The formula that each table of a long formula holds.
    definitions: FxHashMap<FormulaId, FormulaId>,
    /// The first node that was found to have each value.
    origins: FxHashMap<FormulaId, NodeId>,
    /// The tables of gradients that are [kept](Op::Kept).
    kept: Vec<FormulaId>,
    site: Site,
}

impl<'b> Sweep<'b> {
    fn new(b: &'b Builder, x: NodeId, y: NodeId) -> Self {
        let (mut active, mut items) = (FxHashSet::default(), FxHashMap::default());
        b.inspect(|program| {
            let later = || (x.index()..=y.index()).map(NodeId::new).map(|id| (id, &program.nodes[id]));
            let operators = later().filter(|(_, node)| node.op.has_operator());
            items.extend(operators.map(|(_, node)| (program.regions[node.regions[0]].params[1], node.args[0])));
            for (id, node) in later().filter(|(_, node)| holds_floats(&node.ty)) {
                let results = node.regions.iter().map(|&region| program.regions[region].result);
                let mut used = node.args.iter().copied().chain(results).chain(items.get(&id).copied());
                if id == x || node.op != Op::Mark(Mark::Stop) && used.any(|used| active.contains(&used)) {
                    active.insert(id);
                }
            }
        });
        let (positions, pending, values, scopes, varies, definitions, origins, kept) = Default::default();
        let (f, site) = (Formulas::new(b), b.site());
        Self { b, f, x, active, items, positions, pending, values, scopes, varies, definitions, origins, kept, site }
    }

    fn run(mut self, y: NodeId, dy: NodeId, witness: Option<NodeId>) -> NodeId {
        let seed = self.value(dy);
        self.send_whole(y, &[], seed);
        while let Some(last) = self.pending.last_entry().filter(|last| *last.key() != self.x && !self.b.has_failed()) {
            let (node, terms) = last.remove_entry();
            self.visit(node, terms);
        }
        self.b.set_site(self.site);
        let terms = self.pending.remove(&self.x).unwrap_or_default();
        self.result(self.x, terms, witness)
    }

    fn send(&mut self, node: NodeId, term: Term) {
        if self.active.contains(&node) {
            self.pending.entry(node).or_default().push(term);
        }
    }
}

fn holds_floats(ty: &Type) -> bool {
    match ty {
        Type::Scalar(ty) => ty.is_float(),
        Type::Tuple(fields) => fields.iter().any(holds_floats),
        Type::Array(element) => holds_floats(element),
    }
}
