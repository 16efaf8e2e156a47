//! The [`leaves`](super::leaves) of a loop's state, or of a function's argument, that need not be carried along.
//!
//! What is carried is copied for each element and each call. So a leaf that never changes is captured instead, one that
//! is only narrowed becomes a [`Window`], and one that nothing needs is dropped.

use super::leaves::{Handover, Leaves, all, arrays, handovers, needed_leaves, origin, width};
use super::{Copier, structure::Structure, windows::Window};
use crate::Fault;
use crate::nested::{Node, NodeId, Op, RegionId};
use flatwork_segmented::ErrorKind;
use rustc_hash::FxHashMap;

/// What a loop or a function goes on carrying.
#[derive(Clone, Copy)]
pub(super) struct Trim {
    /// The old parameter of the step or of the body.
    param: NodeId,
    carried: Leaves,
    /// Those of the carried leaves that are windows.
    windows: Leaves,
    /// Whether some leaf that is needed, but not carried, may be taken from the loop's result.
    passes_through: bool,
}

impl Trim {
    /// The carried leaves, each with its field of the new tuple and whether it is a window.
    fn fields(self) -> impl Iterator<Item = (usize, Op, bool)> {
        let leaves = (0..Leaves::BITS as usize).filter(move |leaf| self.carried >> leaf & 1 == 1);
        leaves.zip(0..).map(move |(leaf, field)| (leaf, Op::Field(field), self.windows >> leaf & 1 == 1))
    }
}

/// The loops and functions that carry more than they must, by the region of the step or of the body.
pub(super) fn overloaded(structure: &Structure) -> FxHashMap<RegionId, Trim> {
    let (program, nodes) = (structure.program, &structure.program.nodes);
    // The leaves that change, and those that become something other than a window.
    let mut changes = FxHashMap::<(NodeId, NodeId), (Leaves, Leaves)>::default();
    for Handover { owner, param, value } in handovers(structure) {
        let (changed, replaced) = changes.entry((owner, param)).or_default();
        for leaf in 0..width(&nodes[param].ty) {
            let is_same = [param, nodes[owner].args[0]].map(|old| origin(program, (old, leaf)));
            *changed |= Leaves::from(!is_same.contains(&origin(program, (value, leaf)))) << leaf;
            let is_cut = value == nodes[owner].args[0] || Window::of(program, (value, leaf), (param, leaf)).is_some();
            *replaced |= Leaves::from(!is_cut) << leaf;
        }
    }
    if changes.is_empty() {
        return FxHashMap::default();
    }
    let needed = needed_leaves(structure);
    let trim = |((owner, param), (changed, replaced)): ((NodeId, NodeId), (Leaves, Leaves))| {
        let (is_loop, ty) = (nodes[owner].op == Op::While, &nodes[param].ty);
        let needed = needed[if is_loop { owner } else { param }];
        let (carried, passes_through) = (changed & needed, is_loop && needed & !changed != 0);
        let windows = carried & !replaced & arrays(ty);
        (carried != all(width(ty)) || windows != 0)
            .then_some((nodes[param].home, Trim { param, carried, windows, passes_through }))
    };
    changes.into_iter().filter_map(trim).collect()
}

impl Copier<'_> {
    /// The old loop `node`, from the new state `start`.
    ///
    /// What passes through must still fail if the loop does. So it waits for a flag that is carried in its place.
    pub(super) fn trim_loop(&mut self, node: &Node, start: NodeId, trim: Trim) -> NodeId {
        let b = self.target.builder;
        let (mut leaves, first) = (self.target.leaves(start), self.first(start, trim));
        let [test, step] = [0, 1].map(|side| {
            b.region(&[b.ty(first)], |carried| {
                let state = self.restore(carried[0], &leaves, trim);
                let result = self.call(node.regions[side], &[state]);
                if side == 0 {
                    result
                } else {
                    self.next(self.source.regions[node.regions[1]].result, carried[0], trim)
                }
            })
        });
        let end = self.target.apply_with(Op::While, &[first], &[test, step]);
        if trim.passes_through {
            let ended = self.target.apply(Op::Field(trim.carried.count_ones()), &[end]);
            let wait = Op::Require(Fault::Stated(ErrorKind::Assertion, "the loop has not ended"));
            for (leaf, _) in leaves.iter_mut().zip(0..).filter(|(_, leaf)| trim.carried >> leaf & 1 == 0) {
                *leaf = self.target.apply(wait, &[*leaf, ended]);
            }
        }
        self.restore(end, &leaves, trim)
    }

    /// The old function `node`, called on the new `argument`.
    pub(super) fn trim_function(&mut self, node: &Node, argument: NodeId, trim: Trim) -> NodeId {
        let b = self.target.builder;
        let (leaves, first) = (self.target.leaves(argument), self.first(argument, trim));
        let body = b.region(&[node.ty.clone(), b.ty(first)], |params| {
            let argument = self.restore(params[1], &leaves, trim);
            self.call(node.regions[0], &[params[0], argument])
        });
        self.target.apply_with(Op::Fix, &[first], &[body])
    }

    /// The old call `node`, of the new function `itself`.
    pub(super) fn trim_call(&mut self, node: &Node, itself: NodeId, trim: Trim) -> NodeId {
        let carried = self.target.builder.inspect(|program| program.regions[program.nodes[itself].home].params[1]);
        let argument = self.next(node.args[1], carried, trim);
        self.target.apply(Op::Recurse, &[itself, argument])
    }

    /// What is carried at first, of the new `value`.
    fn first(&mut self, value: NodeId, trim: Trim) -> NodeId {
        let leaves = self.target.leaves(value);
        self.pack(&leaves, trim, |this, leaf, _| this.full_bounds(leaves[leaf]))
    }

    /// What is carried after `carried`, of the old `value`.
    fn next(&mut self, value: NodeId, carried: NodeId, trim: Trim) -> NodeId {
        let leaves = self.target.leaves(self.copy_of(value));
        self.pack(&leaves, trim, |this, leaf, field| {
            let whole = this.target.apply(field, &[carried]);
            match Window::of(this.source, (value, leaf as u32), (trim.param, leaf as u32)) {
                Some(window) => this.bounds_of(&window, whole),
                // The first value, handed over again.
                None => this.full_bounds(leaves[leaf]),
            }
        })
    }

    fn pack(&mut self, leaves: &[NodeId], trim: Trim, bounds: impl Fn(&mut Self, usize, Op) -> NodeId) -> NodeId {
        let flag = trim.passes_through.then(|| self.target.builder.literal(true));
        let field = |(leaf, field, is_window)| if is_window { bounds(self, leaf, field) } else { leaves[leaf] };
        let fields: Vec<_> = trim.fields().map(field).chain(flag).collect();
        self.target.apply(Op::Tuple, &fields)
    }

    /// The whole value, from what is carried and the leaves that it had at `first`.
    fn restore(&mut self, carried: NodeId, first: &[NodeId], trim: Trim) -> NodeId {
        let mut leaves = first.to_vec();
        for (leaf, field, is_window) in trim.fields() {
            let field = self.target.apply(field, &[carried]);
            leaves[leaf] = if is_window { self.cut(first[leaf], field) } else { field };
        }
        self.target.assemble(&self.source.nodes[trim.param].ty, &mut leaves.into_iter())
    }
}
