//! Reductions and scans whose operators are too much for a kernel, which combines only scalars and has no inner loop.
//!
//! They become maps over adjacent pairs, in rounds that halve the array. That keeps the order of the operands, and
//! applies the operator at most twice per element.

use super::{Copier, structure::Structure};
use crate::nested::{Builder, Node, NodeId, Op, RegionId};
use flatwork_segmented::BinaryOp::{self, *};
use rustc_hash::FxHashSet;

/// The reductions and scans to expand: those of arrays, and those with a loop that cannot be moved out of the operator.
pub(super) fn too_large(structure: &Structure) -> FxHashSet<NodeId> {
    let nodes = &structure.program.nodes;
    let mut found = FxHashSet::default();
    for (id, node) in nodes.iter().filter(|(_, node)| loops(node.op)) {
        if node.op.has_operator() && nodes[node.args[0]].ty.element().is_some_and(|ty| ty.holds_array()) {
            found.insert(id);
        }
        let mut is_pinned = node.op == Op::Recurse;
        for outer in structure.around(id) {
            is_pinned |= nodes[outer].op == Op::Cond;
            if nodes[outer].op.has_operator() && (is_pinned || structure.varies_with(id, nodes[outer].regions[0])) {
                found.insert(outer);
            }
        }
    }
    found
}

fn loops(op: Op) -> bool {
    use Op::*;
    op.has_operator()
        || matches!(
            op,
            Map | Concat | Reduce(_) | PrefixSum | ScatterAdd | ScatterExtreme(_) | Scatter | Sort | Argsort
        )
        || matches!(op, While | Fix | Recurse)
}

impl Copier<'_> {
    /// What `node`, a reduction or a scan, gives on the copied `args`.
    pub(super) fn expand_operator(&mut self, node: &Node, args: &[NodeId]) -> NodeId {
        let (b, operator, xs) = (self.target.builder, node.regions[0], args[0]);
        let len = self.target.apply(Op::Len, &[xs]);
        let after = |identity, len| {
            b.generate(len, |i| b.cond(with(b, Eq, i, 0), || identity, || read(b, xs, with(b, WrappingSub, i, 1))))
        };
        match (node.op, args.get(1)) {
            (Op::ReduceWith, Some(&identity)) => self.reduce_pairs(after(identity, with(b, Add, len, 1)), operator),
            (_, Some(&identity)) => self.scan_pairs(after(identity, len), operator),
            (_, None) => self.scan_pairs(xs, operator),
        }
    }

    /// The reduction of one or more elements.
    fn reduce_pairs(&mut self, xs: NodeId, operator: RegionId) -> NodeId {
        let b = self.target.builder;
        let halve = |xs| {
            let pairs = with(b, Shr, b.len(xs), 1);
            b.generate(b.binary(WrappingSub, b.len(xs), pairs), |i| {
                let odd_one_out = || read(b, xs, with(b, WrappingMul, i, 2));
                b.cond(b.binary(Lt, i, pairs), || self.combine_pair(xs, i, operator), odd_one_out)
            })
        };
        read(b, b.while_loop(xs, |xs| with(b, Ne, b.len(xs), 1), halve), b.literal(0u64))
    }

    /// The inclusive scan. That of the pairs gives its odd elements, and each even one is a step further.
    fn scan_pairs(&mut self, xs: NodeId, operator: RegionId) -> NodeId {
        let b = self.target.builder;
        let body = b.region(&[b.ty(xs), b.ty(xs)], |params| {
            let (itself, xs, len) = (params[0], params[1], b.len(params[1]));
            let from_pairs = || {
                let pairs = b.generate(with(b, Shr, len, 1), |i| self.combine_pair(xs, i, operator));
                let odd = b.apply(Op::Recurse, &[itself, pairs]);
                b.generate(len, |i| {
                    let latest_odd = || read(b, odd, with(b, Shr, with(b, WrappingSub, i, 1), 1));
                    let is_ready = b.binary(Or, with(b, Eq, i, 0), with(b, Eq, with(b, And, i, 1), 1));
                    let ready = || b.cond(with(b, Eq, i, 0), || read(b, xs, i), latest_odd);
                    b.cond(is_ready, ready, || self.call(operator, &[latest_odd(), read(b, xs, i)]))
                })
            };
            b.cond(with(b, Lt, len, 2), || xs, from_pairs)
        });
        b.apply_with(Op::Fix, &[xs], &[body])
    }

    /// `operator(xs[2 * pair], xs[2 * pair + 1])`.
    fn combine_pair(&mut self, xs: NodeId, pair: NodeId, operator: RegionId) -> NodeId {
        let b = self.target.builder;
        let left = with(b, WrappingMul, pair, 2);
        self.call(operator, &[read(b, xs, left), read(b, xs, with(b, WrappingAdd, left, 1))])
    }
}

fn with(b: &Builder, op: BinaryOp, size: NodeId, constant: u64) -> NodeId {
    b.binary(op, size, b.literal(constant))
}

fn read(b: &Builder, xs: NodeId, position: NodeId) -> NodeId {
    b.apply(Op::At, &[xs, position])
}
