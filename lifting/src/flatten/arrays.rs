//! Arrays during flattening: a length, and a way to get the element at an index.
//!
//! None of them holds elements of its own, so passing one around copies nothing. A map is stored only when something
//! reads it out of order, and then only the scalars that are read.

use super::lengths::Opening;
use super::scopes::captures;
use super::{Context, Flattener, Frame, FrameId, Lifted, with_stack};
use crate::flat::{self, AxisId, BlockId, Columns, Graph, ROOT, ValueId};
use crate::nested::{NodeId, RegionId};
use crate::{Table, ids::ids};
use flatwork_segmented::{BinaryOp, Reduction};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// A view of views whose element would take more reads than this is stored instead.
pub(super) const MAX_READS: usize = 64;

ids! {
    ArrayId "array",
    MapId "map",
}

#[derive(Default)]
pub(super) struct Arrays {
    pub arrays: Table<ArrayId, Array>,
    pub maps: Table<MapId, Map>,
    elements: FxHashMap<(ArrayId, ValueId, BlockId), Lifted>,
    pub moved: FxHashMap<(ArrayId, AxisId, ValueId, BlockId), ArrayId>,
}

#[derive(Clone)]
pub(super) struct Array {
    pub len: ValueId,
    pub elements: Elements,
    /// A bound on the reads that one element takes.
    pub reads: usize,
}

#[derive(Clone)]
pub(super) enum Elements {
    /// Consecutive elements of a source, from a position.
    Window(Source, ValueId),
    /// A map that only arranges what it captures (`zip`, `slice`, `range`), or is a formula, and so can run at any
    /// index, anywhere.
    View(RegionId, Rc<[(NodeId, Lifted)]>),
    /// A map that computes.
    Map(MapId),
    /// One of two arrays, by a condition.
    Choice(ValueId, ArrayId, ArrayId),
}

/// Elements that have positions.
#[derive(Clone)]
pub(super) enum Source {
    Stored(Columns),
    /// A value on an axis, or above it.
    Computed(AxisId, Lifted),
}

#[derive(Clone, Copy)]
pub(super) struct Map {
    pub body: RegionId,
    pub frame: FrameId,
    pub context: Context,
    len: ValueId,
    /// Its elements, once it has run for all of them.
    window: Option<ArrayId>,
    /// Known once it has been read from another axis.
    pub is_worth_storing: Option<bool>,
}

impl Flattener<'_> {
    pub(super) fn add_array(&mut self, len: ValueId, elements: Elements, reads: usize) -> ArrayId {
        self.arrays.arrays.push(Array { len, elements, reads })
    }

    pub(super) fn window(&mut self, source: Source, start: ValueId, len: ValueId) -> ArrayId {
        self.add_array(len, Elements::Window(source, start), 1)
    }

    /// The array of `len` elements that `element` is on the opened axis.
    pub(super) fn gather_up(&mut self, opening: Opening, element: Lifted, len: ValueId) -> ArrayId {
        let start = self.graph.first_position(opening.parent, opening.axis);
        self.window(Source::Computed(opening.axis, element), start, len)
    }

    pub(super) fn len(&self, array: ArrayId) -> ValueId {
        self.arrays.arrays[array].len
    }

    pub(super) fn map(&mut self, node: NodeId, frame: FrameId, len: ValueId) -> ArrayId {
        let body = self.nested.nodes[node].regions[0];
        let Frame { in_view, context, .. } = self.frames[frame];
        if !self.scopes.bodies[body].computes || in_view {
            let captured = captures(self.nested, body).into_iter().map(|node| (node, self.value(node, frame)));
            let captured = captured.collect::<Rc<[_]>>();
            let reads = self.reads_of_view(body, &captured);
            if reads <= MAX_READS || in_view || self.graph[context.axis].op.is_inline_axis() {
                return self.add_array(len, Elements::View(body, captured), reads.min(MAX_READS));
            }
        }
        let context = self.hoist(node, frame);
        let map = self.arrays.maps.push(Map { body, frame, context, len, window: None, is_worth_storing: None });
        self.add_array(len, Elements::Map(map), 1)
    }

    pub(super) fn reads_of_view(&self, body: RegionId, captured: &[(NodeId, Lifted)]) -> usize {
        let arrays =
            captured.iter().flat_map(|(_, value)| value.leaves()).filter(|leaf| matches!(leaf, Lifted::Array(_)));
        let heaviest = arrays.map(|leaf| self.arrays.arrays[leaf.array()].reads).max().unwrap_or(1);
        heaviest * self.scopes.bodies[body].reads.max(1)
    }

    /// Reads at one index are shared, and only a view changes the index.
    pub(super) fn reads_of_choice(&self, yes: ArrayId, no: ArrayId) -> usize {
        let [first, second] = [yes, no].map(|side| &self.arrays.arrays[side]);
        let differ = [first, second].iter().any(|side| matches!(side.elements, Elements::View(..)));
        if differ { (first.reads + second.reads).min(2 * MAX_READS) } else { first.reads.max(second.reads) }
    }

    /// Opens an axis for the elements of `array`, and gives the element on it.
    pub(super) fn elements(&mut self, context: Context, array: ArrayId) -> (Opening, Lifted) {
        let opening = self.open(context, self.len(array));
        (opening, self.at(array, opening.index))
    }

    /// As [`Self::elements`], on an axis directly below the context's.
    pub(super) fn child_elements(&mut self, context: Context, array: ArrayId) -> (Opening, Lifted) {
        let opening = self.open_child(context, self.len(array));
        (opening, self.at(array, opening.index))
    }

    /// The element at `index`. Out of bounds it is junk, and nothing fails.
    pub(super) fn at(&mut self, array: ArrayId, index: ValueId) -> Lifted {
        let key = (array, index, self.graph.block);
        if let Some(element) = self.arrays.elements.get(&key) {
            return element.clone();
        }
        let element = with_stack(|| match self.arrays.arrays[array].elements.clone() {
            Elements::Window(Source::Computed(axis, value), start)
                if let Some(element) = self.search(axis, &value, start, index) =>
            {
                element
            }
            Elements::Window(source, start) => {
                let position = self.graph.offset(start, index);
                self.read(&source, position)
            }
            Elements::View(body, captured) => {
                let frame = self.add_frame(body, None, Context::of_block(self.graph.block), &[Lifted::Scalar(index)]);
                self.values.extend(captured.iter().map(|(node, value)| ((frame, *node), value.clone())));
                self.value(self.nested.regions[body].result, frame)
            }
            Elements::Map(map) => self.map_at(map, index),
            Elements::Choice(condition, yes, no) => {
                let (yes, no) = (self.at(yes, index), self.at(no, index));
                self.select(condition, &yes, &no)
            }
        });
        self.arrays.elements.insert(key, element.clone());
        element
    }

    /// The element at `index`, all of which fails if the index does, even a part that every element shares.
    /// `plain` is the same index without its masks and checks, if the read is better made there.
    pub(super) fn checked_at(&mut self, array: ArrayId, index: ValueId, plain: Option<ValueId>) -> Lifted {
        // Behind its check, an index would no longer show that the read runs along a row.
        let checked = self.graph.unnarrowed(index);
        if let [own, check] = self.graph[checked].args[..]
            && self.graph[checked].op == flat::Op::After
            && let own = self.graph.unnarrowed(own)
            && let Some(plain) =
                plain.or((self.graph[own].op == flat::Op::Index && self.graph[own].depth > 1).then_some(own))
        {
            let element = self.at(array, plain);
            return self.after(&element, check);
        }
        let (element, index) = (self.at(array, index), checked);
        if !self.graph.may_fail[index] || self.lengths.opening(index).is_some() {
            return element;
        }
        let cause = if self.graph[index].op == flat::Op::After { self.graph[index].args[1] } else { index };
        element.map_leaves(&mut |leaf| {
            let x = if let Lifted::Array(array) = *leaf { self.len(array) } else { leaf.scalar() };
            if self.graph.waits_for(x, cause) { leaf.clone() } else { self.after(leaf, cause) }
        })
    }

    /// Runs the body in the reader's loop if that visits each element once; otherwise on an axis of the map's own.
    fn map_at(&mut self, id: MapId, index: ValueId) -> Lifted {
        let Map { body, frame, context, len, window, .. } = self.arrays.maps[id];
        if let Some(opening) = self.lengths.opening(index).filter(|opening| opening.parent == context.axis) {
            let extent = self.in_block(context.block, |this| this.extent(context, len));
            let (cheap, can_fail) = (self.scopes.bodies[body].is_cheap(), self.scopes.bodies[body].can_fail);
            let is_whole =
                window.is_none() && self.graph.block == context.block && self.are_equal(opening.extent, extent);
            if is_whole || cheap && (!can_fail || self.is_at_most(opening.extent, extent)) {
                let inside = Context { axis: opening.axis, guard: None, block: self.graph.block };
                let mut element = self.run(body, frame, inside, &[Lifted::Scalar(index)]);
                if is_whole {
                    element = element.map_leaves(&mut |leaf| match *leaf {
                        Lifted::Scalar(x) => Lifted::Scalar(self.graph.checkpoint(x, opening.axis)),
                        _ => leaf.clone(),
                    });
                    self.arrays.maps[id].window = Some(self.gather_up(opening, element.clone(), len));
                }
                return element;
            }
        }
        let window = self.force(id);
        self.at(window, index)
    }

    pub(super) fn force(&mut self, id: MapId) -> ArrayId {
        let Map { body, frame, context, len, window, .. } = self.arrays.maps[id];
        if let Some(window) = window {
            return window;
        }
        let window = self.in_block(context.block, |this| {
            let opening = this.open(context, len);
            let element = this.run(body, frame, context.on(opening.axis), &[Lifted::Scalar(opening.index)]);
            this.gather_up(opening, element, len)
        });
        self.arrays.maps[id].window = Some(window);
        window
    }

    /// Reads one element of each row by a pass over the row, where storing the rows could take more than the inputs do.
    fn search(&mut self, axis: AxisId, value: &Lifted, start: ValueId, index: ValueId) -> Option<Lifted> {
        let above = self.graph[axis].axis;
        let filter = self.filtered(self.graph[above].axis, axis, value);
        let child = filter.map_or(axis, |(child, _)| child);
        let parent = self.graph[child].axis;
        let is_new = |leaf: &Lifted| matches!(*leaf, Lifted::Scalar(x) if !self.is_from_before_loop(x));
        let is_worthwhile = !self.graph.is_described(axis)
            && self.graph[child].op != flat::Op::Subset
            && value.leaves().iter().all(is_new);
        if !is_worthwhile
            || !self.graph.is_within(parent, self.graph[index].axis)
            || start != self.graph.first_position(parent, axis)
        {
            return None;
        }
        let graph = &mut self.graph;
        let mut number = graph.index(child);
        if filter.is_some() {
            let (passes, one) = (graph.extent(axis), graph.literal(1u64));
            let passed = graph.fold(flat::Fold::Inclusive, Reduction::Sum, child, passes);
            number = graph.binary(BinaryOp::WrappingSub, passed, one);
        }
        let is_wanted = graph.binary(BinaryOp::Eq, number, index);
        Some(value.map_leaves(&mut |leaf| {
            let least = graph.literal(Reduction::Max.identity(graph[leaf.scalar()].ty()));
            let candidate = graph.select(is_wanted, leaf.scalar(), least);
            Lifted::Scalar(graph.reduce_to(parent, Reduction::Max, axis, candidate))
        }))
    }

    fn read(&mut self, source: &Source, position: ValueId) -> Lifted {
        match source {
            Source::Stored(columns) => self.read_columns(columns, position),
            Source::Computed(axis, value) if self.graph.positioned(position) == Some(*axis) => {
                value.map_leaves(&mut |leaf| match *leaf {
                    Lifted::Scalar(x) if self.graph[x].axis == *axis && self.is_from_before_loop(x) => {
                        Lifted::Scalar(self.fetch_scalar(x, *axis, position))
                    }
                    _ => leaf.clone(),
                })
            }
            Source::Computed(axis, value) => self.fetch(value, *axis, position),
        }
    }

    /// Whether `x` was written before a loop that is now being flattened. It is then stored, not computed in each round.
    pub(super) fn is_from_before_loop(&self, x: ValueId) -> bool {
        let blocks = &self.graph.blocks;
        let around = std::iter::successors(Some(self.graph.block), |&block| {
            (block != BlockId::MAIN).then(|| blocks[block].parent)
        });
        let innermost_loop = around.map(|block| &blocks[block]).find(|block| block.repeats);
        innermost_loop.is_some_and(|body| !self.graph.is_inside(self.graph[x].block, body.parent))
    }

    fn read_columns(&mut self, columns: &Columns, position: ValueId) -> Lifted {
        match columns {
            Columns::Scalars(buffer) => Lifted::Scalar(self.graph.read(*buffer, position)),
            Columns::Tuples(fields) => {
                Lifted::Tuple(fields.iter().map(|field| self.read_columns(field, position)).collect())
            }
            Columns::Rows(descriptor, elements) => {
                let (start, len) = (self.graph.start(*descriptor, position), self.graph.length(*descriptor, position));
                Lifted::Array(self.window(Source::Stored((**elements).clone()), start, len))
            }
        }
    }

    pub(super) fn select(&mut self, condition: ValueId, yes: &Lifted, no: &Lifted) -> Lifted {
        match *yes {
            Lifted::Scalar(x) if x == no.scalar() => Lifted::Scalar(self.graph.select_if_distinct(condition, x, x)),
            // Not folded on a literal condition: both sides must be computed, for their errors.
            Lifted::Scalar(yes) => Lifted::Scalar(self.graph.on_lengths(
                flat::Op::Select,
                &[condition, yes, no.scalar()],
                self.graph[yes].kind,
            )),
            Lifted::Tuple(ref fields) => {
                Lifted::Tuple(fields.iter().zip(no.fields()).map(|(yes, no)| self.select(condition, yes, no)).collect())
            }
            Lifted::Array(yes) => {
                let no = no.array();
                let len = self.graph.select_if_distinct(condition, self.len(yes), self.len(no));
                let reads = self.reads_of_choice(yes, no);
                Lifted::Array(self.add_array(len, Elements::Choice(condition, yes, no), reads))
            }
        }
    }

    /// `value`, for use only once `check` has passed.
    pub(super) fn after(&mut self, value: &Lifted, check: ValueId) -> Lifted {
        value.map_leaves(&mut |leaf| match *leaf {
            Lifted::Array(array) => {
                let Array { len, elements, reads } = self.arrays.arrays[array].clone();
                let len = self.graph.after(len, check);
                Lifted::Array(self.add_array(len, elements, reads))
            }
            _ => Lifted::Scalar(self.graph.after(leaf.scalar(), check)),
        })
    }

    /// The prefix sum of `lengths`, if they are those of all the rows of a stored array, whose descriptor has it.
    pub(super) fn row_starts(&mut self, context: Context, lengths: NodeId, frame: FrameId) -> Option<ArrayId> {
        let rows = self.nested.rows_measured_by(lengths).filter(|_| context.axis == ROOT && context.guard.is_none())?;
        let rows = self.value(rows, frame).array();
        let Array { len, elements, .. } = self.arrays.arrays[rows].clone();
        let Elements::Window(Source::Stored(Columns::Rows(descriptor, _)), first) = elements else { return None };
        self.graph.is_literal(first, 0u64).then(|| {
            let opening = self.open_child(context, len);
            let start = self.graph.start(descriptor, opening.index);
            self.gather_up(opening, Lifted::Scalar(start), len)
        })
    }

    pub(super) fn concat(&mut self, context: Context, node: NodeId, rows: ArrayId) -> ArrayId {
        let Array { len, elements, .. } = self.arrays.arrays[rows].clone();
        if let Elements::Window(Source::Stored(Columns::Rows(descriptor, elements)), first) = elements {
            let last = self.graph.binary(BinaryOp::WrappingAdd, first, len);
            let (start, end) = (self.graph.start(descriptor, first), self.graph.start(descriptor, last));
            let len = self.graph.binary(BinaryOp::WrappingSub, end, start);
            return self.window(Source::Stored(*elements), start, len);
        }
        let (outer, row) = self.elements(context, rows);
        let (mut inner, element) = self.elements(context.on(outer.axis), row.array());
        // A subset of a subset is a subset of what that was, unless something is computed in between.
        let is_subset = |axis: AxisId| self.graph[axis].op == flat::Op::Subset;
        let is_above = |x: ValueId| self.graph[x].depth <= self.graph[outer.axis].depth;
        let leaf_is_above = |leaf: &Lifted| matches!(*leaf, Lifted::Scalar(x) if is_above(x));
        if is_subset(outer.axis)
            && is_subset(inner.axis)
            && inner.parent == self.graph[inner.axis].axis
            && is_above(inner.extent)
            && element.leaves().iter().all(leaf_is_above)
        {
            let guard = Some(self.graph[outer.axis].args[0]);
            inner = self.open_child(Context { axis: self.graph[outer.axis].axis, guard, ..context }, inner.extent);
        }
        if self.scopes.is_looked_up[node]
            && let Some(stored) = self.stored_rows(context.axis, inner.axis, &element)
        {
            return stored;
        }
        let len = if context.axis == ROOT && self.graph.is_sized(inner.axis) {
            self.graph.size(inner.axis)
        } else {
            let sum = |graph: &mut Graph, x| graph.reduce_to(context.axis, Reduction::Sum, inner.parent, x);
            let cannot_overflow = self.graph[inner.axis].op == flat::Op::Rows;
            if cannot_overflow {
                sum(&mut self.graph, inner.extent)
            } else {
                self.exact_total(Reduction::Sum, inner.extent, sum)
            }
        };
        // Regular rows of regular rows stay regular.
        let widths = [outer.axis, inner.axis].map(|axis| self.graph[axis].args[0]);
        let is_regular = self.graph[inner.axis].axis == outer.axis
            && self.graph[outer.axis].axis == context.axis
            && self.graph[len].axis != ROOT
            && [outer.axis, inner.axis].iter().all(|&axis| self.graph[axis].op == flat::Op::Axis)
            && widths.iter().all(|&width| self.graph[width].axis == ROOT);
        let len = if is_regular {
            let width = self.graph.binary(BinaryOp::WrappingMul, widths[0], widths[1]);
            self.graph.after(width, len)
        } else {
            len
        };
        self.lengths.merge(context, len, inner.axis);
        self.gather_up(Opening { parent: context.axis, ..inner }, element, len)
    }

    /// The scalars on `axis` as one row for each element of `ancestor`, if storing them takes a descriptor of their own.
    /// That has their number too, and a loop over them then need not pass over all that they were made from.
    fn stored_rows(&mut self, ancestor: AxisId, axis: AxisId, element: &Lifted) -> Option<ArrayId> {
        let innermost = self.graph.descriptor(axis);
        let holds_array = element.leaves().iter().any(|leaf| matches!(leaf, Lifted::Array(_)));
        if holds_array || self.graph[axis].op == flat::Op::Rows || self.graph[innermost].op == flat::Op::Regular {
            return None;
        }
        let (descriptor, own) = (self.graph.descriptor_from(ancestor, axis), self.graph.position(ancestor));
        let (start, len) = (self.graph.start(descriptor, own), self.graph.length(descriptor, own));
        Some(self.window(Source::Computed(axis, element.clone()), start, len))
    }
}
