//! Maps of which only a part is read: one element, or a slice. The body moves to the reader, and the rest is never made.
//!
//! ```text
//! ys = map(n) { i -> f(i) }
//! map(m) { j -> ys[start + j] }    =>    map(m) { j -> f(start + j) }
//! ```
//!
//! The map must have no other use, so each body is still copied once, and no element is computed twice.

use super::{Copier, structure::Structure};
use crate::nested::{MAX_DEPTH, NodeId, Op, Program};
use flatwork_segmented::BinaryOp;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

/// How a map is inlined at the node that reads it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Inlining {
    Plain,
    /// In a branch that is always taken. So the element still needs the position and the length, and if one of them
    /// fails, the body does not run.
    Guarded,
}

/// The maps to inline.
pub(super) fn partly_read(structure: &Structure) -> FxHashMap<NodeId, Inlining> {
    let Program { nodes, regions, .. } = structure.program;
    let (mut uses, mut readers, mut heights) = (nodes.map(|_| 0usize), nodes.map(|_| None), regions.map(|_| 0));
    regions.iter().for_each(|(_, region)| uses[region.result] += 1);
    for (id, node) in nodes.iter() {
        node.args.iter().for_each(|&arg| uses[arg] += 1);
        if node.op == Op::At {
            readers[node.args[0]] = Some(id);
        }
        node.regions.iter().for_each(|&inner| heights[node.home] = heights[node.home].max(heights[inner] + 1));
    }

    // Readers come first, so the depth at which each will stand is known.
    let (mut found, mut depths) = (FxHashMap::default(), regions.map(|_| 0));
    for (id, node) in nodes.iter().rev() {
        node.regions.iter().for_each(|&inner| depths[inner] = depths[node.home] + 1);
        if let (Op::Map, 1, Some(read)) = (node.op, uses[id], readers[id])
            && depths[nodes[read].home] + heights[node.regions[0]] < MAX_DEPTH
            && let Some(inlining) = one_element(structure, id, read).or_else(|| slice(structure, id, read))
        {
            depths[node.regions[0]] = depths[nodes[read].home] + usize::from(inlining == Inlining::Guarded);
            found.insert(id, inlining);
        }
    }
    found
}

/// Where `read` takes the same element however often it runs for one `map`.
fn one_element(structure: &Structure, map: NodeId, read: NodeId) -> Option<Inlining> {
    let (program, nodes) = (structure.program, &structure.program.nodes);
    let (len, index, body) = (nodes[map].args[0], nodes[read].args[1], &program.regions[nodes[map].regions[0]]);
    let mut between = structure.around(read).take_while(|&outer| Some(outer) != structure.owner(nodes[map].home));
    let runs_once = structure.level(index) <= structure.level(map)
        && between.all(|outer| matches!(nodes[outer].op, Op::Map | Op::Cond));
    let waits = |&id: &NodeId| {
        structure.varies_with(id, nodes[id].home) || matches!(nodes[id].op, Op::Tuple | Op::Field(_) | Op::Len)
    };
    if needs(program, index, len) && needs(program, body.result, body.params[0]) && body.nodes.iter().all(waits) {
        return runs_once.then_some(Inlining::Plain);
    }
    // A branch might copy the arrays that it gives.
    (runs_once && !nodes[read].ty.holds_array()).then_some(Inlining::Guarded)
}

/// Where `read` is at `start + position` in a map beside `map`, whose own length already checks the start and the end.
fn slice(structure: &Structure, map: NodeId, read: NodeId) -> Option<Inlining> {
    let (program, nodes) = (structure.program, &structure.program.nodes);
    let (body, index) = (nodes[read].home, nodes[read].args[1]);
    let reader = structure.owner(body).filter(|&reader| nodes[reader].op == Op::Map)?;
    let (position, len, part) = (program.regions[body].params[0], nodes[map].args[0], nodes[reader].args[0]);
    let is_slice = match (nodes[index].op, &nodes[index].args[..]) {
        (Op::Binary(BinaryOp::WrappingAdd), &[start, offset]) => {
            offset == position && nodes[start].home != body && needs(program, part, start)
        }
        // A reader of every element is for the flattener to fuse.
        _ => index == position && part != len && nodes[part].op != Op::SameLength,
    };
    let runs_once = nodes[reader].home == nodes[map].home && structure.level(reader) <= structure.level(map);
    // The reader may be inlined too, on the grounds that this read needs its position.
    let uses_position = structure.varies_with(program.regions[nodes[map].regions[0]].result, nodes[map].regions[0]);
    (is_slice && runs_once && uses_position && needs(program, part, len)).then_some(Inlining::Plain)
}

/// Whether it is plain that `value` fails if the scalar `operand` does.
fn needs(program: &Program, value: NodeId, operand: NodeId) -> bool {
    /// Keeps the pass linear.
    const REACH: usize = 64;
    let mut found: SmallVec<[NodeId; 16]> = smallvec![value];
    for next in 0..REACH {
        let Some(node) = found.get(next).map(|&id| &program.nodes[id]) else { break };
        found.extend_from_slice(match node.op {
            Op::Unary(_) | Op::Binary(_) | Op::Cast(_) | Op::Narrow(_) | Op::Bits | Op::Field(_) => &node.args,
            Op::Bounds | Op::SameLength | Op::Len | Op::At | Op::Kept => &node.args,
            Op::Require(_) => &node.args[..2],
            _ => &[],
        });
    }
    found.contains(&operand) || matches!(program.nodes[operand].op, Op::Literal(_) | Op::Input(_))
}

impl Copier<'_> {
    /// The element of the old `map` at the new `position`.
    pub(super) fn inline_element(&mut self, map: NodeId, position: NodeId) -> NodeId {
        let (b, node) = (self.target.builder, &self.source.nodes[map]);
        if self.changes.inlined[&map] == Inlining::Plain {
            return self.call(node.regions[0], &[position]);
        }
        let within = self.target.apply(Op::Binary(BinaryOp::Lt), &[position, self.copy_of(node.args[0])]);
        let ty = node.ty.element().expect("a map gives an array");
        b.cond(within, || self.call(node.regions[0], &[position]), || b.blank(ty))
    }
}
