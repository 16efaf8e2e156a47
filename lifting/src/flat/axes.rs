//! Builds axes, and the positions, reads and stores that follow from them.

use super::graph::SIZE;
use super::{AxisId, Fold, Graph, Kind, Op, ROOT, ValueId};
use flatwork_segmented::{BinaryOp, Reduction, ScalarType};

impl Graph {
    /// The axis with `extent` elements for each element of `parent`.
    pub fn axis(&mut self, parent: AxisId, extent: ValueId) -> AxisId {
        let length = self.unchecked(extent);
        match self[length].args.clone()[..] {
            [descriptor, row] if self[length].op == Op::Length && self.positioned(row) == Some(parent) => {
                let args = [descriptor, row, extent];
                self.add_on(parent, Op::Rows, &args[..if length == extent { 2 } else { 3 }], Kind::Axis)
            }
            [keep] if self.is_count(extent) && self[keep].axis != ROOT => {
                self.add_on(parent, Op::Subset, &[keep], Kind::Axis)
            }
            _ if self[extent].axis != ROOT
                && let Some(width) = self.common_width(parent, extent) =>
            {
                self.add_on(parent, Op::Axis, &[width, extent], Kind::Axis)
            }
            _ => self.add_on(parent, Op::Axis, &[extent], Kind::Axis),
        }
    }

    /// The root value that `extent` is for each element of `parent`, once its checks have passed.
    fn common_width(&mut self, parent: AxisId, extent: ValueId) -> Option<ValueId> {
        match (self[extent].op, &self[extent].args[..]) {
            _ if self[extent].axis == ROOT => Some(extent),
            (Op::After, &[extent, _]) => self.common_width(parent, extent),
            // The width of some rows is zero if there are none, but then there is no element below them either.
            (Op::Select, &[has_rows, width, _]) => {
                let above: Vec<_> = self.path(parent).collect();
                let holds = above.into_iter().any(|axis| {
                    let rows = self.extent(axis);
                    let rows = self.unchecked(rows);
                    self.is_positive(rows) == has_rows
                });
                self.common_width(parent, width).filter(|_| holds)
            }
            _ => None,
        }
    }

    /// If `position` runs again along the row of `axis` that it lies below: the index in that row.
    pub fn rereads(&mut self, axis: AxisId, position: ValueId) -> Option<ValueId> {
        let parent = self[axis].axis;
        let index = match self[position].args[..] {
            _ if parent == ROOT => position,
            [start, index] if self[position].op == Op::Binary(BinaryOp::WrappingAdd) && self[start].axis == parent => {
                Some(index).filter(|_| start == self.first_position(parent, axis))?
            }
            _ => return None,
        };
        let other = Some(self[index].axis).filter(|&other| self[index].op == Op::Index && other != axis)?;
        let (ours, theirs) = (self.extent(axis), self.extent(other));
        (self.unchecked(ours) == self.unchecked(theirs)).then_some(index)
    }

    pub fn extent(&mut self, axis: AxisId) -> ValueId {
        match (self[axis].op, &self[axis].args[..]) {
            (Op::Rows, &[descriptor, row]) => self.length(descriptor, row),
            (Op::Subset | Op::Rounds, &[keep]) => self.cast(ScalarType::U64, keep),
            (Op::Pairs, &[folded]) => {
                let (elements, one) = (self.extent(folded), self.literal(1u64));
                let at_least_one = self.binary(BinaryOp::Max, elements, one);
                self.binary(BinaryOp::WrappingSub, at_least_one, one)
            }
            (_, &[.., extent]) => extent,
            (_, []) => self.literal(1u64),
        }
    }

    pub fn index(&mut self, axis: AxisId) -> ValueId {
        self.add_on(axis, Op::Index, &[axis], SIZE)
    }

    pub fn position(&mut self, axis: AxisId) -> ValueId {
        match self[axis].axis {
            _ if axis == ROOT => self.literal(0u64),
            ROOT => self.index(axis),
            parent => self.derive(Op::Position, axis, |graph| {
                let (descriptor, row) = (graph.descriptor(axis), graph.position(parent));
                graph.add_on(axis, Op::Position, &[axis, descriptor, row], SIZE)
            }),
        }
    }

    /// The number of elements that `axis` has in all.
    pub fn size(&mut self, axis: AxisId) -> ValueId {
        if self[axis].axis == ROOT {
            return self.extent(axis);
        }
        self.derive(Op::Size, axis, |graph| {
            let (descriptor, rows) = (graph.descriptor(axis), graph.size(graph[axis].axis));
            graph.add(Op::Size, &[descriptor, rows], SIZE)
        })
    }

    fn derive(&mut self, op: Op, axis: AxisId, make: impl FnOnce(&mut Self) -> ValueId) -> ValueId {
        let key = (op, axis, self.block);
        let value = self.derived.get(&key).copied().unwrap_or_else(|| make(self));
        self.derived.insert(key, value);
        value
    }

    /// Whether an extent of `axis`, or of an axis above it, waits for a check.
    pub fn is_checked(&self, axis: AxisId) -> bool {
        self.path(axis).any(|axis| self[axis].args.last().is_some_and(|&extent| self[extent].op == Op::After))
    }

    /// Whether `axis` and all above it follow stored descriptors, so that its size is that of data already in memory.
    pub fn is_described(&self, axis: AxisId) -> bool {
        self.path(axis).all(|axis| self[axis].op == Op::Rows || self[axis].axis == ROOT)
    }

    /// Whether `axis` and all above it are regular or follow stored descriptors, so that every kernel knows its positions.
    pub fn has_positions(&self, axis: AxisId) -> bool {
        let is_regular = |axis: AxisId| self[axis].op == Op::Axis && self[self[axis].args[0]].axis == ROOT;
        self.path(axis).all(|axis| self[axis].op == Op::Rows || is_regular(axis))
    }

    /// Whether the host can tell the size of `axis` with no kernel.
    pub fn is_sized(&self, axis: AxisId) -> bool {
        self.path(axis).all(|axis| {
            self[axis].axis == ROOT
                || self[axis].args.iter().all(|&arg| self[arg].axis == ROOT || self.positioned(arg).is_some())
        })
    }

    pub fn descriptor(&mut self, axis: AxisId) -> ValueId {
        let (parent, first) = (self[axis].axis, self[axis].args[0]);
        if self[axis].op == Op::Rows {
            return first;
        }
        if self[first].axis == ROOT {
            return self.regular(first);
        }
        let op = if self[axis].op == Op::Subset { Op::Rank } else { Op::Describe };
        // Summing the extents can overflow, which must not be reported in place of a check that comes first.
        let extents = if self.is_checked(parent) { self.store_anew(first, parent) } else { self.store(first, parent) };
        let rows = self.size(parent);
        self.add(op, &[extents, rows], Kind::Descriptor)
    }

    /// The descriptor that cuts the elements of `axis` into one row for each element of `ancestor`.
    pub fn descriptor_from(&mut self, ancestor: AxisId, axis: AxisId) -> ValueId {
        if ancestor == ROOT {
            let size = self.size(axis);
            return self.regular(size);
        }
        let (parent, inner) = (self[axis].axis, self.descriptor(axis));
        if parent == ancestor {
            return inner;
        }
        let (outer, rows) = (self.descriptor_from(ancestor, parent), self.size(ancestor));
        self.add(Op::Compose, &[outer, inner, rows], Kind::Descriptor)
    }

    pub fn regular(&mut self, width: ValueId) -> ValueId {
        self.add(Op::Regular, &[width], Kind::Descriptor)
    }

    pub fn start(&mut self, descriptor: ValueId, row: ValueId) -> ValueId {
        if self.is_literal(row, 0u64) { row } else { self.add(Op::Start, &[descriptor, row], SIZE) }
    }

    pub fn length(&mut self, descriptor: ValueId, row: ValueId) -> ValueId {
        match self[descriptor].op {
            Op::Regular => self[descriptor].args[0],
            _ => self.add(Op::Length, &[descriptor, row], SIZE),
        }
    }

    /// For each element of `ancestor`, the position of the first element of `axis` below it.
    pub fn first_position(&mut self, ancestor: AxisId, axis: AxisId) -> ValueId {
        if axis == ancestor || ancestor == ROOT {
            return self.position(ancestor);
        }
        let (descriptor, row) = (self.descriptor(axis), self.first_position(ancestor, self[axis].axis));
        self.start(descriptor, row)
    }

    /// `start + index`, in a form that shows when it is an element's own position, or runs along a row.
    pub fn offset(&mut self, start: ValueId, index: ValueId) -> ValueId {
        let axis = self[index].axis;
        let starts_own_row =
            self[start].op == Op::Start && self.positioned(self[start].args[1]) == Some(self[axis].axis);
        let own_row = starts_own_row.then(|| self[start].args[0]);
        match (self[index].op, &self[index].args[..]) {
            (Op::Index, _) if let Some(descriptor) = own_row => {
                return if descriptor == self.descriptor(axis) {
                    self.position(axis)
                } else {
                    self.binary(BinaryOp::WrappingAdd, start, index)
                };
            }
            (Op::Binary(BinaryOp::WrappingSub), &[position, first]) if first == start => return position,
            (Op::Binary(BinaryOp::WrappingAdd), &[shift, inner])
                if self[shift].depth < self[inner].depth || self[inner].op == Op::Index =>
            {
                let start = self.binary(BinaryOp::WrappingAdd, start, shift);
                return self.offset(start, inner);
            }
            _ if self[start].depth >= self[index].depth => {}
            (Op::Binary(op), &[inner, shift]) if self.unshifted(index) == Some(inner) => {
                let start = self.binary(op, start, shift);
                return self.offset(start, inner);
            }
            (Op::Binary(BinaryOp::WrappingSub), &[last, inner]) if self[last].depth < self[inner].depth => {
                let last = self.binary(BinaryOp::WrappingAdd, start, last);
                return self.binary(BinaryOp::WrappingSub, last, inner);
            }
            _ => {}
        }
        self.binary(BinaryOp::WrappingAdd, start, index)
    }

    /// What `x` adds to or takes from, if the other operand is from an axis above.
    pub fn unshifted(&self, x: ValueId) -> Option<ValueId> {
        match (self[x].op, &self[x].args[..]) {
            (Op::Binary(BinaryOp::WrappingAdd | BinaryOp::WrappingSub), &[a, b]) if self[b].depth < self[a].depth => {
                Some(a)
            }
            (Op::Binary(BinaryOp::WrappingAdd), &[a, b]) if self[a].depth < self[b].depth => Some(b),
            _ => None,
        }
    }

    pub fn read(&mut self, buffer: ValueId, position: ValueId) -> ValueId {
        let (kind, axis) = (Kind::Scalar(self[buffer].ty()), self[position].axis);
        match (self[position].op, &self[position].args[..]) {
            _ if self.positioned(position).is_some() => self.add(Op::Load, &[buffer, position], kind),
            (Op::Index, _) => {
                let start = self.literal(0u64);
                self.add_on(axis, Op::ReadRun, &[buffer, start, axis], kind)
            }
            (Op::Binary(BinaryOp::WrappingAdd), &[start, index])
                if self[index].op == Op::Index && self[start].depth < self[index].depth =>
            {
                self.add_on(axis, Op::ReadRun, &[buffer, start, axis], kind)
            }
            _ => {
                // Narrow indices halve the memory that a gather streams.
                let index = self.unnarrowed(position);
                let index = if self[index].ty().width() == 1 { self.narrow(ScalarType::U32, index) } else { index };
                self.add(Op::Read, &[buffer, index], kind)
            }
        }
    }

    /// A buffer that holds `x` at the position of each element of `axis`.
    pub fn store(&mut self, x: ValueId, axis: AxisId) -> ValueId {
        let position = self.position(axis);
        match self[x].args[..] {
            [buffer, loaded] if self[x].op == Op::Load && loaded == position => buffer,
            _ => self.store_anew(x, axis),
        }
    }

    /// `x`, by way of memory if it comes of many passes over `axis`. Each pass repeats the steps of all those before it,
    /// so an unbroken chain would be quadratic. An axis that is not in memory already stays out of it.
    pub fn checkpoint(&mut self, x: ValueId, axis: AxisId) -> ValueId {
        const MAX_PASSES: u32 = 12;
        if self.passes[x] < MAX_PASSES || self[x].axis != axis || !self.loaded.contains(&axis) {
            return x;
        }
        let (buffer, position) = (self.store(x, axis), self.position(axis));
        self.read(buffer, position)
    }

    fn store_anew(&mut self, x: ValueId, axis: AxisId) -> ValueId {
        let (position, size) = (self.position(axis), self.size(axis));
        self.add_on(ROOT, Op::Store, &[axis, x, position, size], Kind::Buffer(self[x].ty()))
    }

    pub fn fold(&mut self, fold: Fold, op: Reduction, axis: AxisId, x: ValueId) -> ValueId {
        if fold == Fold::Reduce && self[axis].op == Op::Subset && self[x].axis != axis && !op.finds_position() {
            let identity = self.literal(op.identity(self[x].ty()));
            return self.keeping(self[axis].args[0], x, identity);
        }
        if fold == Fold::Reduce
            && matches!(op, Reduction::Min | Reduction::Max)
            && let Some(extreme) = self.extreme_of_equals(op, axis, x)
        {
            return extreme;
        }
        let on = if fold == Fold::Reduce { self[axis].axis } else { axis };
        self.add_on(on, Op::Fold(fold, op), &[axis, x], Kind::Scalar(op.result(self[x].ty())))
    }

    /// The least or the greatest `x` of a row, if all are one value that at most waits for checks, as widths do.
    fn extreme_of_equals(&mut self, op: Reduction, axis: AxisId, mut x: ValueId) -> Option<ValueId> {
        let mut causes = Vec::new();
        while self[x].axis == axis && self[x].op == Op::After {
            causes.push(self[x].args[1]);
            x = self[x].args[0];
        }
        // The greatest of a `true` for each is the very reduction that waits for a row.
        if self[x].axis == axis || (self[x].ty(), op) == (ScalarType::Bool, Reduction::Max) {
            return None;
        }
        let extent = self.extent(axis);
        let mut has_elements = self.is_positive(extent);
        if !causes.is_empty() {
            let always = self.literal(true);
            let passed = causes.into_iter().fold(always, |passed, cause| self.after(passed, cause));
            let passed = self.fold(Fold::Reduce, Reduction::Max, axis, passed);
            has_elements = self.add(Op::After, &[has_elements, passed], self[passed].kind);
        }
        let identity = self.literal(op.identity(self[x].ty()));
        Some(self.select(has_elements, x, identity))
    }

    /// Reduces `x` over `axis`, and on over each axis between that and `ancestor`.
    pub fn reduce_to(&mut self, ancestor: AxisId, op: Reduction, mut axis: AxisId, mut x: ValueId) -> ValueId {
        while axis != ancestor {
            (x, axis) = (self.fold(Fold::Reduce, op, axis, x), self[axis].axis);
        }
        x
    }

    /// `x` where `keep` holds, and `otherwise` elsewhere. A count stays one.
    pub fn keeping(&mut self, keep: ValueId, x: ValueId, otherwise: ValueId) -> ValueId {
        if self.is_count(x) && self.is_literal(otherwise, 0u64) {
            let both = self.binary(BinaryOp::And, keep, self[x].args[0]);
            return self.cast(ScalarType::U64, both);
        }
        self.select(keep, x, otherwise)
    }

    /// Whether the sum of `x` over `axis` counts elements that are each visited, and so cannot overflow.
    pub fn is_tally(&self, axis: AxisId, x: ValueId) -> bool {
        match (self[x].op, &self[x].args[..]) {
            (Op::Fold(Fold::Reduce, Reduction::Sum), &[inner, term]) => {
                self[x].axis == axis && self.is_tally(inner, term)
            }
            _ => self.is_count(x),
        }
    }

    /// Whether `x` is 0 or 1, in a type whose range no count can pass.
    pub fn is_count(&self, x: ValueId) -> bool {
        self[x].op == Op::Cast(ScalarType::U64) && self[self[x].args[0]].ty() == ScalarType::Bool
    }
}
