//! Arrays in a state, or in an argument, that only ever become slices of themselves.
//!
//! Such an array is captured once, and its start and length are carried in its place. So a search that halves an array,
//! or a recursion on its tail, copies nothing.

use super::{Copier, state::origin};
use crate::nested::{NodeId, Op, Program, RegionId};
use flatwork_segmented::BinaryOp;

/// Looking through more slices and branches than this could take more than linear time.
const MAX_STEPS: usize = 6;

/// A leaf of a node.
pub(super) type Leaf = (NodeId, u32);

/// Whether `leaf` is `whole`, a slice of it, or a choice between such.
pub(super) fn is_window(program: &Program, leaf: Leaf, whole: Leaf) -> bool {
    is_within(program, leaf, whole, MAX_STEPS)
}

fn is_within(program: &Program, (node, leaf): Leaf, whole: Leaf, steps: usize) -> bool {
    let (id, leaf) = origin(program, node, leaf);
    let node = &program.nodes[id];
    let is_within = |node| steps > 0 && is_within(program, (node, leaf), whole, steps - 1);
    match node.op {
        Op::Select => node.args[1..].iter().copied().all(is_within),
        // The sides are copied a second time, for the start alone.
        Op::Cond => {
            node.regions.iter().all(|&side| !recurses(program, side) && is_within(program.regions[side].result))
        }
        Op::Map => sliced(program, node.regions[0]).is_some_and(|(array, _)| is_within(array)),
        _ => (id, leaf) == whole,
    }
}

fn recurses(program: &Program, region: RegionId) -> bool {
    let mut nodes = program.regions[region].nodes.iter().map(|&node| &program.nodes[node]);
    nodes.any(|node| node.op == Op::Recurse || node.regions.iter().any(|&inner| recurses(program, inner)))
}

/// The array that a map's body reads consecutive elements of, and from where, if not from the first.
fn sliced(program: &Program, body: RegionId) -> Option<(NodeId, Option<NodeId>)> {
    let (position, read) = (program.regions[body].params[0], &program.nodes[program.regions[body].result]);
    let is_outer = |node: NodeId| program.nodes[node].home != body;
    let (Op::At, &[array, index]) = (read.op, &read.args[..]) else { return None };
    let start = match (program.nodes[index].op, &program.nodes[index].args[..]) {
        _ if index == position => None,
        (Op::Binary(BinaryOp::WrappingAdd), &[start, own]) if own == position && is_outer(start) => Some(start),
        _ => return None,
    };
    is_outer(array).then_some((array, start))
}

impl Copier<'_> {
    /// Where an old leaf that [is a window](is_window) starts in the array that was captured.
    pub(super) fn start_of(&mut self, (node, leaf): Leaf) -> NodeId {
        let (source, builder) = (self.source, self.target.builder);
        let (id, leaf) = origin(source, node, leaf);
        let node = &source.nodes[id];
        match node.op {
            Op::Select => {
                let args = [
                    self.copy_of(node.args[0]),
                    self.start_of((node.args[1], leaf)),
                    self.start_of((node.args[2], leaf)),
                ];
                self.target.apply(Op::Select, &args)
            }
            Op::Cond => {
                let sides = [0, 1].map(|side| {
                    builder.region(&[], |_| {
                        self.call(node.regions[side], &[]);
                        self.start_of((source.regions[node.regions[side]].result, leaf))
                    })
                });
                self.target.apply_with(Op::Cond, &[self.copy_of(node.args[0])], &sides)
            }
            Op::Map if let Some((array, shift)) = sliced(source, node.regions[0]) => {
                let start = self.start_of((array, 0));
                shift.map_or(start, |shift| {
                    self.target.apply(Op::Binary(BinaryOp::WrappingAdd), &[start, self.copy_of(shift)])
                })
            }
            _ => self.window_starts[&(id, leaf)],
        }
    }
}
