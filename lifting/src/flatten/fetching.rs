//! Reads a value of one axis from another, and stores as little as it can to do so.
//!
//! `edges.map(|(v, a)| a * x.at(v)).sum_rows(width)` reads each edge once per feature. An edge's `v` and `a` are loaded
//! again, and the inner map becomes a view of `x`, so nothing of the size of edges times features is ever stored.

use super::arrays::{Array, ArrayId, Elements, MAX_READS, Map, MapId};
use super::scopes::captures;
use super::{Flattener, Lifted, with_stack};
use crate::flat::{AxisId, Op, ROOT, ValueId};
use crate::nested::NodeId;
use std::rc::Rc;

impl Flattener<'_> {
    /// What `value` is for the element of `axis` at `position`. Of an array, only the start and the length move.
    pub(super) fn fetch(&mut self, value: &Lifted, axis: AxisId, position: ValueId) -> Lifted {
        value.map_leaves(&mut |leaf| match *leaf {
            Lifted::Array(array) => Lifted::Array(self.fetch_array(array, axis, position)),
            _ => Lifted::Scalar(self.fetch_scalar(leaf.scalar(), axis, position)),
        })
    }

    /// A scalar that an array is made from. A back end computes it once for all the array's elements, so if it is cheap
    /// and is read in order, it is not stored.
    fn fetch_part(&mut self, x: ValueId, axis: AxisId, position: ValueId) -> ValueId {
        let parent = self.graph[axis].axis;
        if !self.is_from_before_loop(x)
            && let Some(index) = self.graph.rereads(axis, position)
            && let Some(moved) = self.graph.moved(x, parent, &[(axis, index)]).filter(|moved| !moved.is_dear)
        {
            return self.graph.after_all(moved.value, &moved.causes, parent);
        }
        self.fetch_scalar(x, axis, position)
    }

    pub(super) fn fetch_scalar(&mut self, x: ValueId, axis: AxisId, position: ValueId) -> ValueId {
        let graph = &mut self.graph;
        let is_own = |row: ValueId| graph.positioned(row) == Some(axis);
        let is_at_hand = |x: ValueId| graph[x].axis == ROOT || (graph[x].op == Op::Load && is_own(graph[x].args[1]));
        match (graph[x].op, &graph[x].args[..]) {
            _ if graph[x].axis == ROOT => x,
            _ if is_own(x) => position,
            (Op::Length, &[descriptor, row]) if is_own(row) => graph.length(descriptor, position),
            (Op::Start, &[descriptor, row]) if is_own(row) || graph[descriptor].op == Op::Regular => {
                let row = self.fetch_scalar(row, axis, position);
                self.graph.start(descriptor, row)
            }
            (Op::Narrow(ty), &[narrow]) if graph[narrow].ty().width() < ty.width() => {
                let narrow = self.fetch_scalar(narrow, axis, position);
                self.graph.narrow(ty, narrow)
            }
            (Op::After, &[value, cause]) if is_at_hand(value) => {
                let value = self.fetch_scalar(value, axis, position);
                self.graph.after_all(value, &[cause], ROOT)
            }
            _ => {
                let buffer = graph.store(x, axis);
                graph.read(buffer, position)
            }
        }
    }

    fn fetch_array(&mut self, array: ArrayId, axis: AxisId, position: ValueId) -> ArrayId {
        let key = (array, axis, position, self.graph.block);
        if let Some(&moved) = self.arrays.moved.get(&key) {
            return moved;
        }
        let Array { len, elements, mut reads } = self.arrays.arrays[array].clone();
        let elements = with_stack(|| match elements {
            Elements::Window(source, start) => Elements::Window(source, self.fetch_part(start, axis, position)),
            Elements::View(body, captured) => Elements::View(body, self.fetch_captured(&captured, axis, position)),
            Elements::Map(map) if self.arrays.maps[map].context.axis == ROOT => elements,
            Elements::Map(map) => {
                let Map { body, context, .. } = self.arrays.maps[map];
                let is_read_once = context.axis == axis && self.graph.rereads(axis, position).is_some();
                if self.scopes.bodies[body].is_formula() && (is_read_once || !self.is_worth_storing(map)) {
                    let captured = self.captured(map);
                    let captured = self.fetch_captured(&captured, axis, position);
                    let view_reads = self.reads_of_view(body, &captured);
                    if view_reads <= MAX_READS {
                        reads = view_reads;
                        return Elements::View(body, captured);
                    }
                }
                let window = self.force(map);
                let moved = self.fetch_array(window, axis, position);
                self.arrays.arrays[moved].elements.clone()
            }
            Elements::Choice(condition, yes, no) => {
                let condition = self.fetch_scalar(condition, axis, position);
                let [yes, no] = [yes, no].map(|side| self.fetch_array(side, axis, position));
                reads = self.reads_of_choice(yes, no);
                Elements::Choice(condition, yes, no)
            }
        });
        let len = self.fetch_part(len, axis, position);
        let moved = self.add_array(len, elements, reads);
        self.arrays.moved.insert(key, moved);
        moved
    }

    fn fetch_captured(
        &mut self,
        captured: &[(NodeId, Lifted)],
        axis: AxisId,
        position: ValueId,
    ) -> Rc<[(NodeId, Lifted)]> {
        let mut fetch = |leaf: &Lifted| match *leaf {
            Lifted::Array(array) => Lifted::Array(self.fetch_array(array, axis, position)),
            _ => Lifted::Scalar(self.fetch_part(leaf.scalar(), axis, position)),
        };
        captured.iter().map(|(node, value)| (*node, value.map_leaves(&mut fetch))).collect()
    }

    fn captured(&mut self, map: MapId) -> Vec<(NodeId, Lifted)> {
        let Map { body, frame, .. } = self.arrays.maps[map];
        captures(self.nested, body).into_iter().map(|node| (node, self.value(node, frame))).collect()
    }

    /// Whether a map is dear, or reads rows that are as many as its own: storing those at most doubles the memory.
    fn is_worth_storing(&mut self, map: MapId) -> bool {
        let Map { body, context, is_worth_storing, .. } = self.arrays.maps[map];
        let verdict = is_worth_storing.unwrap_or_else(|| {
            let body = &self.scopes.bodies[body];
            !body.is_formula() || !body.is_short() || {
                let captured = self.captured(map);
                with_stack(|| self.has_own_row(&captured, context.axis))
            }
        });
        self.arrays.maps[map].is_worth_storing = Some(verdict);
        verdict
    }

    fn has_own_row(&mut self, captured: &[(NodeId, Lifted)], axis: AxisId) -> bool {
        let leaves = captured.iter().flat_map(|(_, value)| value.leaves());
        leaves.into_iter().any(|leaf| matches!(leaf, Lifted::Array(array) if self.is_own_row(array, axis)))
    }

    /// Whether `array` reads memory that no other element of `axis` shares.
    fn is_own_row(&mut self, array: ArrayId, axis: AxisId) -> bool {
        match self.arrays.arrays[array].elements.clone() {
            Elements::Window(_, mut start) => {
                while let Op::Start | Op::Narrow(_) | Op::After = self.graph[start].op {
                    start = self.graph[start].args[usize::from(self.graph[start].op == Op::Start)];
                }
                self.graph.positioned(start) == Some(axis)
            }
            Elements::View(_, captured) => self.has_own_row(&captured, axis),
            Elements::Map(map) => self.arrays.maps[map].context.axis == axis && self.is_worth_storing(map),
            Elements::Choice(..) => true,
        }
    }
}
