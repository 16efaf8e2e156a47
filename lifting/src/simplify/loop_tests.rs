//! Loops whose tests hold loops whose tests hold loops.
//!
//! The flattener writes a test twice: before the loop, and at the end of its round. So that a nest of them does not
//! double at each level, the outer tests move into the rounds.
//!
//! ```text
//! while(s) { test } { step }
//!   =>  while((true, s)) { (on, _) -> on } { (_, s) -> on = test(s); (on, cond(on, step(s), s)) }.1
//! ```

use super::{Copier, structure::Structure};
use crate::nested::{Node, NodeId, Op};
use rustc_hash::FxHashSet;

/// The loops that have a loop two tests deep.
pub(super) fn too_deep(structure: &Structure) -> FxHashSet<NodeId> {
    let nodes = &structure.program.nodes;
    let tests_around = |id: NodeId| {
        let inner = [id].into_iter().chain(structure.around(id));
        inner.zip(structure.around(id)).filter_map(|(inner, outer)| {
            (nodes[outer].op == Op::While && nodes[outer].regions[0] == nodes[inner].home).then_some(outer)
        })
    };
    nodes.iter().filter(|(_, node)| node.op == Op::While).flat_map(|(id, _)| tests_around(id).skip(1)).collect()
}

impl Copier<'_> {
    /// What the loop `node` gives from the copied state `init`.
    pub(super) fn test_in_round(&mut self, node: &Node, init: NodeId) -> NodeId {
        let b = self.target.builder;
        let round = |progress| {
            let state = b.field(progress, 1);
            let goes_on = self.call(node.regions[0], &[state]);
            b.tuple(&[goes_on, b.cond(goes_on, || self.call(node.regions[1], &[state]), || state)])
        };
        b.field(b.while_loop(b.tuple(&[b.literal(true), init]), |progress| b.field(progress, 0), round), 1)
    }
}
