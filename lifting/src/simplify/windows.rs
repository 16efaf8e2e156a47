//! Arrays that a loop or a function only ever narrows, as a binary search does. Each is a *window* on the array that it
//! was at first, so the pair of a start and a length is carried in its place.

use super::Copier;
use super::leaves::origin;
use crate::nested::{NodeId, Op, Program, RegionId};
use flatwork_segmented::BinaryOp::WrappingAdd;

/// How many slices and choices a window may be made of, one inside another.
const REACH: u32 = 6;

/// How an array is cut from another.
pub(super) enum Window {
    Whole,
    Slice {
        of: Box<Self>,
        start: Option<NodeId>,
        len: NodeId,
    },
    /// By a condition, between windows that are known outside any branch.
    Select(NodeId, Box<[Self; 2]>),
    /// By this `Cond`, whose sides run again for the window alone.
    Branch(NodeId, Box<[Self; 2]>),
}

impl Window {
    /// How one leaf of a node is cut from the leaf `whole`, if it is.
    pub fn of(program: &Program, leaf: (NodeId, u32), whole: (NodeId, u32)) -> Option<Self> {
        Self::within(program, leaf, whole, REACH)
    }

    fn within(program: &Program, leaf: (NodeId, u32), whole: (NodeId, u32), reach: u32) -> Option<Self> {
        let (id, leaf) = origin(program, leaf);
        if (id, leaf) == whole {
            return Some(Self::Whole);
        }
        let (node, reach) = (&program.nodes[id], reach.checked_sub(1)?);
        let part = |node| Self::within(program, (node, leaf), whole, reach);
        match node.op {
            Op::Map => {
                let (array, start) = as_slice(program, id)?;
                Some(Self::Slice { of: part(array)?.into(), start, len: node.args[0] })
            }
            Op::Select => Some(Self::Select(node.args[0], [part(node.args[1])?, part(node.args[2])?].into())),
            Op::Cond => match [0, 1].map(|side| part(program.regions[node.regions[side]].result)) {
                [Some(Self::Whole), Some(Self::Whole)] => {
                    Some(Self::Select(node.args[0], [Self::Whole, Self::Whole].into()))
                }
                [Some(yes), Some(no)] if node.regions.iter().all(|&side| may_run_twice(program, side)) => {
                    Some(Self::Branch(id, [yes, no].into()))
                }
                _ => None,
            },
            _ => None,
        }
    }
}

/// For `map(len) { i -> array[start + i] }`, the array and the start.
fn as_slice(program: &Program, map: NodeId) -> Option<(NodeId, Option<NodeId>)> {
    let (nodes, body) = (&program.nodes, program.nodes[map].regions[0]);
    let (position, element) = (program.regions[body].params[0], &nodes[program.regions[body].result]);
    let (Op::At, &[array, index]) = (element.op, &element.args[..]) else { return None };
    let start = match (nodes[index].op, &nodes[index].args[..]) {
        (Op::Binary(WrappingAdd), &[start, offset]) if offset == position && nodes[start].home != body => Some(start),
        _ if index == position => None,
        _ => return None,
    };
    (nodes[array].home != body).then_some((array, start))
}

/// Running a call twice would double the work at every level.
fn may_run_twice(program: &Program, region: RegionId) -> bool {
    program.regions[region].nodes.iter().map(|&id| &program.nodes[id]).all(|node| {
        !matches!(node.op, Op::Recurse | Op::Print(_))
            && node.regions.iter().all(|&inner| may_run_twice(program, inner))
    })
}

impl Copier<'_> {
    /// The start and the length of `window`, given those of the whole.
    pub(super) fn bounds_of(&mut self, window: &Window, whole: NodeId) -> NodeId {
        match *window {
            Window::Whole => whole,
            Window::Slice { ref of, start, len } => {
                let outer = self.bounds_of(of, whole);
                let mut first = self.target.apply(Op::Field(0), &[outer]);
                if let Some(start) = start {
                    first = self.target.apply(Op::Binary(WrappingAdd), &[first, self.copy_of(start)]);
                }
                self.target.apply(Op::Tuple, &[first, self.copy_of(len)])
            }
            Window::Select(condition, ref sides) => {
                let [yes, no] = sides.each_ref().map(|side| self.bounds_of(side, whole));
                self.target.apply(Op::Select, &[self.copy_of(condition), yes, no])
            }
            Window::Branch(cond, ref sides) => {
                let (b, cond) = (self.target.builder, &self.source.nodes[cond]);
                let regions = [0, 1].map(|side| {
                    b.region(&[], |_| {
                        self.call(cond.regions[side], &[]);
                        self.bounds_of(&sides[side], whole)
                    })
                });
                self.target.apply_with(Op::Cond, &[self.copy_of(cond.args[0])], &regions)
            }
        }
    }

    /// The start and the length of all of `array`.
    pub(super) fn full_bounds(&mut self, array: NodeId) -> NodeId {
        let len = self.target.apply(Op::Len, &[array]);
        self.target.apply(Op::Tuple, &[self.target.builder.literal(0u64), len])
    }

    /// The elements of `array` within a start and a length.
    pub(super) fn cut(&mut self, array: NodeId, bounds: NodeId) -> NodeId {
        let (b, [start, len]) =
            (self.target.builder, [0, 1].map(|field| self.target.apply(Op::Field(field), &[bounds])));
        let window = b.generate(len, |i| b.apply(Op::At, &[array, b.binary(WrappingAdd, start, i)]));
        self.target.lengths.insert(window, len);
        window
    }
}
