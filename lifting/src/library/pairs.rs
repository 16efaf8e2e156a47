//! Grouping and scattering: operations on (index, value) pairs. An index may have any integer type.

use crate::nested::{Args, Builder, NodeId, Op};
use flatwork_segmented::{BinaryOp, Reduction, ScalarType, Type};

impl Builder {
    /// `n` rows, each with the elements whose key is its number, in order; an error if a key is outside `0..n`.
    pub fn group_by(&self, xs: NodeId, n: NodeId, key: impl FnOnce(NodeId) -> NodeId) -> NodeId {
        self.group_at(self.map(xs, key), xs, n)
    }

    /// `n` rows, each with the values paired with its number, in order; an error if an index is outside `0..n`.
    pub fn group(&self, pairs: NodeId, n: NodeId) -> NodeId {
        self.group_at(self.column(pairs, 0), self.column(pairs, 1), n)
    }

    /// `base`, with each value put at its index, where the last wins; an error if an index is out of bounds.
    pub fn scatter(&self, pairs: NodeId, base: NodeId) -> NodeId {
        self.overwrite(base, self.checked(self.column(pairs, 0), self.len(base)), self.column(pairs, 1))
    }

    /// As [`Builder::scatter`], but the associative `op` combines what is at an index with its values, in order.
    pub fn scatter_with(&self, pairs: NodeId, base: NodeId, op: impl FnOnce(NodeId, NodeId) -> NodeId) -> NodeId {
        let indices = self.checked(self.column(pairs, 0), self.len(base));
        let updates = self.map_groups(self.place(indices, self.column(pairs, 1)), |position, values| {
            let old = self.repeat(self.read(base, position), self.literal(1u64));
            self.reduce_nonempty(self.append(old, values), op)
        });
        self.overwrite(base, self.column(updates, 0), self.column(updates, 1))
    }

    /// The [`Builder::reduce`] of each row of [`Builder::group`].
    pub fn scatter_reduce(
        &self,
        pairs: NodeId,
        n: NodeId,
        identity: NodeId,
        op: impl FnOnce(NodeId, NodeId) -> NodeId,
    ) -> NodeId {
        let mut plain = None;
        let sorting = self.map(self.group(pairs, n), |values| {
            self.reduce(values, identity, |a, b| {
                let combined = op(a, b);
                plain = self.as_binary(combined, [a, b]);
                combined
            })
        });
        // Where the order of the numbers makes no difference, they need no sort.
        let (op, unordered) = match plain.filter(|_| self.ty(identity) != Type::BOOL) {
            Some(op @ BinaryOp::Add) => (op, Op::ScatterAdd),
            Some(op @ BinaryOp::Min) => (op, Op::ScatterExtreme(Reduction::Min)),
            Some(op @ BinaryOp::Max) => (op, Op::ScatterExtreme(Reduction::Max)),
            _ => return sorting,
        };
        self.map(self.scatter_numbers(unordered, pairs, n), |total| self.binary(op, total, identity))
    }

    /// The `n` sums of the numbers paired with each index; an error if an index is outside `0..n`.
    pub fn scatter_add(&self, pairs: NodeId, n: NodeId) -> NodeId {
        self.scatter_numbers(Op::ScatterAdd, pairs, n)
    }

    /// Each index once, in ascending order, with the sum of its values; an error if their shapes differ.
    pub fn sum_by_key(&self, pairs: NodeId) -> NodeId {
        self.map_groups(pairs, |_, values| self.sum_each(values))
    }

    fn scatter_numbers(&self, op: Op, pairs: NodeId, n: NodeId) -> NodeId {
        let len = self.size(n);
        let placed = self.map(pairs, |pair| {
            let [index, number] = self.fields(pair);
            self.tuple(&[self.apply(Op::Bounds, &[index, len]), number])
        });
        self.apply(op, &[placed, len])
    }

    /// The operation that `x` applies to `a` and `b`, in either order.
    fn as_binary(&self, x: NodeId, [a, b]: [NodeId; 2]) -> Option<BinaryOp> {
        let node = self.node(x);
        let Op::Binary(op) = node.op else { return None };
        (node.args[..] == [a, b] || node.args[..] == [b, a]).then_some(op)
    }

    /// Each index once, in ascending order, with `f` of it and its values.
    fn map_groups(&self, pairs: NodeId, f: impl FnOnce(NodeId, NodeId) -> NodeId) -> NodeId {
        let index_of = |pair| self.field(pair, 0);
        self.map(self.runs(self.sort_by_key(pairs, index_of), index_of), |run| {
            let index = index_of(self.read(run, self.literal(0u64)));
            self.tuple(&[index, f(index, self.column(run, 1))])
        })
    }

    fn group_at(&self, indices: NodeId, values: NodeId, n: NodeId) -> NodeId {
        let rows = self.size(n);
        let indices = self.checked(indices, rows);
        let ones = self.repeat(self.literal(1u64), self.len(indices));
        let counts = self.apply(Op::ScatterAdd, &[self.place(indices, ones), rows]);
        self.split_by_lengths(self.permute(values, self.argsort(indices)), counts)
    }

    /// `base`, with `values` put at `indices`, which are as many and known to be in bounds.
    fn overwrite(&self, base: NodeId, indices: NodeId, values: NodeId) -> NodeId {
        let (element, len) = (self.element_type(base), self.len(base));
        match &element {
            _ if element != self.element_type(values) => self.reject(values, &self.ty(base).to_string()),
            Type::Scalar(_) => self.apply(Op::Scatter, &[self.place(indices, values), base]),
            Type::Tuple(fields) if !element.holds_array() => {
                let column = |index| self.overwrite(self.column(base, index), indices, self.column(values, index));
                let columns: Args = (0..fields.len()).map(column).collect();
                self.generate(len, |i| self.tuple(&columns.iter().map(|&xs| self.read(xs, i)).collect::<Args>()))
            }
            // Rows differ in size, so none can take the place of another: scatter where each one comes from.
            _ => {
                let untouched = self.literal(u64::MAX);
                let sources = self.overwrite(self.repeat(untouched, len), indices, self.range(self.len(values)));
                self.generate(len, |i| {
                    let source = self.read(sources, i);
                    self.cond(self.eq(source, untouched), || self.read(base, i), || self.read(values, source))
                })
            }
        }
    }

    /// The same indices; an error if one is outside `0..len`. They keep their type, as narrow keys sort faster.
    fn checked(&self, indices: NodeId, len: NodeId) -> NodeId {
        self.map(indices, |index| self.narrow(self.apply(Op::Bounds, &[index, len]), self.scalar_type(index)))
    }

    /// The (position, value) pairs of checked indices and as many values.
    fn place(&self, indices: NodeId, values: NodeId) -> NodeId {
        self.generate(self.len(indices), |i| {
            self.tuple(&[self.narrow(self.read(indices, i), ScalarType::U64), self.read(values, i)])
        })
    }
}
