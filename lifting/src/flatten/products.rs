//! Finds the sums that are matrix products, and hands them to [`Op::MatMul`].
//!
//! Take three axes `i`, `j` and `k`, one inside another, whose extents depend only on the axis above them, the *batch*.
//! The sum over `k` of `a * b` is a product if `a` does not depend on `j`, nor `b` on `i`. A factor that is read at a
//! position linear in the indices is a matrix where it lies. Any other is stored first.

use super::Flattener;
use crate::flat::{AxisId, Graph, Kind, Moved, Op, ROOT, ValueId};
use crate::nested::NodeId;
use flatwork_segmented::BinaryOp::{Mul, WrappingAdd, WrappingMul};
use flatwork_segmented::ScalarType;
use rustc_hash::FxHashSet;

/// A product stores its result. That of all pairs of rows may be far larger than they are, and may be only reduced.
#[derive(Default)]
pub(super) struct Products {
    /// The sums that are to stay in their loops.
    pub declined: FxHashSet<NodeId>,
    /// The products of all pairs, with the axis of each one's result.
    of_pairs: Vec<(NodeId, AxisId)>,
}

impl Products {
    /// The products of all pairs whose axis would not be stored but for them.
    pub fn unwanted(&self, graph: &Graph) -> Vec<NodeId> {
        if self.of_pairs.is_empty() {
            return Vec::new();
        }
        let live = graph.live();
        let filled = graph.values.iter().filter(|(id, _)| live[*id]).filter_map(|(_, value)| match value.op {
            Op::Store => Some(value.args[0]),
            _ => None,
        });
        let stored: FxHashSet<_> = filled.flat_map(|axis| graph.path(axis)).collect();
        self.of_pairs.iter().filter(|(_, axis)| live[*axis] && !stored.contains(axis)).map(|&(sum, _)| sum).collect()
    }
}

/// One of the three axes, with an extent that depends only on the batch.
#[derive(Clone, Copy)]
struct Dimension {
    axis: AxisId,
    extent: ValueId,
}

/// Scalars at `start + row * strides[0] + column * strides[1]` of a buffer.
struct Matrix {
    buffer: ValueId,
    start: ValueId,
    strides: [ValueId; 2],
    /// Whether the terms of a sum are next to each other.
    runs: bool,
}

/// Looks at one sum.
struct Finder<'a> {
    graph: &'a mut Graph,
    batch: AxisId,
    /// What the sum waited for.
    causes: Vec<ValueId>,
}

impl Flattener<'_> {
    /// The sum of `term` over the axis `k`, if that is an element of a matrix product.
    pub(super) fn product(&mut self, sum: NodeId, k: AxisId, term: ValueId) -> Option<ValueId> {
        let graph = &mut self.graph;
        let j = graph[k].axis;
        let i = graph[j].axis;
        let &[a, b] = &graph[term].args[..] else { return None };
        let is_product = i != ROOT && graph[term].op == Op::Binary(Mul) && graph[term].ty().is_float();
        if !is_product || [a, b].iter().any(|&factor| graph[factor].axis != k) || self.products.declined.contains(&sum)
        {
            return None;
        }
        let batch = graph[i].axis;
        let (product, is_of_pairs) = [(a, b), (b, a)]
            .into_iter()
            .find_map(|factors| Finder { graph, batch, causes: Vec::new() }.product([i, j, k], factors))?;
        self.products.of_pairs.extend(is_of_pairs.then_some((sum, j)));
        let position = graph.position(j);
        Some(graph.read(product, position))
    }
}

impl Finder<'_> {
    /// The product, and whether it is of all pairs of rows.
    fn product(&mut self, [i, j, k]: [AxisId; 3], (a, b): (ValueId, ValueId)) -> Option<(ValueId, bool)> {
        let [rows, columns, terms] = [self.dimension(i)?, self.dimension(j)?, self.dimension(k)?];
        let (a, b) = (self.matrix(a, [rows, terms])?, self.matrix(b, [terms, columns])?);
        // Checking each term would take as long as the loops do.
        if self.causes.iter().any(|&cause| self.graph[cause].axis == k) {
            return None;
        }
        let (graph, batch) = (&mut *self.graph, self.batch);
        let checked = graph.after_all(rows.extent, &self.causes, batch);
        let mut args = vec![a.buffer, b.buffer, graph.size(batch)];
        let figures = [[checked, columns.extent, terms.extent], a.figures(), b.figures()].concat();
        args.extend(figures.into_iter().map(|x| if graph[x].axis == ROOT { x } else { graph.store(x, batch) }));
        Some((graph.add(Op::MatMul, &args, Kind::Buffer(graph[a.buffer].ty())), a.runs && b.runs))
    }

    /// `x` at other indices, if it depends on no other axis below the batch.
    fn moved(&mut self, x: ValueId, indices: &[(AxisId, ValueId)]) -> Option<Moved> {
        self.graph.moved(x, self.batch, indices).inspect(|moved| self.causes.extend(&moved.causes))
    }

    fn dimension(&mut self, axis: AxisId) -> Option<Dimension> {
        let extent = Some(self.graph.extent(axis)).filter(|_| self.graph[axis].op != Op::Subset)?;
        Some(Dimension { axis, extent: self.moved(extent, &[])?.value })
    }

    fn matrix(&mut self, factor: ValueId, dimensions: [Dimension; 2]) -> Option<Matrix> {
        let zero = self.graph.literal(0u64);
        let Moved { value: first, reads, runs, .. } =
            self.moved(factor, &dimensions.map(|dimension| (dimension.axis, zero)))?;
        let read = self.graph.unchecked(factor);
        if let Some(position) = self.position_read(read)
            && let [Some(down), Some(across)] = dimensions.map(|dimension| self.stride(position, dimension.axis))
            && let Some(start) = self.position_read(first)
        {
            return Some(Matrix { buffer: self.graph[read].args[0], start, strides: [down, across], runs });
        }
        // Rows that each batch gathers would take more memory than the table that they come from.
        (self.batch == ROOT || reads == 1).then(|| self.store(factor, dimensions, runs))?
    }

    fn position_read(&mut self, read: ValueId) -> Option<ValueId> {
        match (self.graph[read].op, &self.graph[read].args[..]) {
            (Op::Load | Op::Read, &[_, position]) => Some(self.graph.narrow(ScalarType::U64, position)),
            (Op::ReadRun, &[_, start, axis]) => {
                let index = self.graph.index(axis);
                Some(self.graph.binary(WrappingAdd, start, index))
            }
            _ => None,
        }
    }

    /// Stores a factor, with the dimension along which it runs innermost.
    fn store(&mut self, factor: ValueId, [rows, columns]: [Dimension; 2], runs: bool) -> Option<Matrix> {
        let is_transposed = runs == (self.graph[factor].axis == rows.axis);
        let (outer, inner) = if is_transposed { (columns, rows) } else { (rows, columns) };
        let lines = self.graph.axis(self.batch, outer.extent);
        let axis = self.graph.axis(lines, inner.extent);
        let indices = [(outer.axis, self.graph.index(lines)), (inner.axis, self.graph.index(axis))];
        let scalar = self.moved(factor, &indices)?.value;
        let (buffer, one) = (self.graph.store(scalar, axis), self.graph.literal(1u64));
        let strides = if is_transposed { [one, inner.extent] } else { [inner.extent, one] };
        Some(Matrix { buffer, start: self.graph.first_position(self.batch, axis), strides, runs })
    }

    /// How much `x` grows with each step along `axis`, if that depends only on the batch.
    fn stride(&mut self, x: ValueId, along: AxisId) -> Option<ValueId> {
        let (op, args) = (self.graph[x].op, self.graph[x].args.clone());
        match (op, &args[..]) {
            _ if !self.graph.is_within(self.graph[x].axis, along) => Some(self.graph.literal(0u64)),
            (Op::Index, &[axis]) => Some(self.graph.literal(u64::from(axis == along))),
            (Op::After | Op::Narrow(_), &[x, ..]) => self.stride(x, along),
            (Op::Position, &[axis, descriptor, row]) => {
                let (start, index) = (self.graph.start(descriptor, row), self.graph.index(axis));
                self.stride_of_sum([start, index], along)
            }
            (Op::Binary(WrappingAdd), &[a, b]) => self.stride_of_sum([a, b], along),
            (Op::Binary(WrappingMul), &[x, factor]) => {
                let (stride, factor) = (self.stride(x, along)?, self.moved(factor, &[])?.value);
                Some(self.graph.binary(WrappingMul, stride, factor))
            }
            (Op::Start, &[descriptor, row]) => {
                let (stride, width) = (self.stride(row, along)?, self.common_length(descriptor, row)?);
                Some(self.graph.binary(WrappingMul, stride, width))
            }
            _ => None,
        }
    }

    fn stride_of_sum(&mut self, [a, b]: [ValueId; 2], along: AxisId) -> Option<ValueId> {
        let (a, b) = (self.stride(a, along)?, self.stride(b, along)?);
        Some(self.graph.binary(WrappingAdd, a, b))
    }

    /// The length of `row`, if all the rows of its batch have that.
    fn common_length(&mut self, descriptor: ValueId, row: ValueId) -> Option<ValueId> {
        let source = *self.graph[descriptor].args.first()?;
        match (self.graph[descriptor].op, self.graph[source].op, &self.graph[source].args.clone()[..]) {
            (Op::Regular, ..) => Some(source),
            (Op::Describe, Op::Store, &[rows, length, ..]) if self.graph[rows].axis == self.batch => {
                let sibling = self.graph.positioned(row).filter(|&axis| self.graph[axis].axis == self.batch);
                let is_own = match sibling {
                    Some(sibling) => self.graph.descriptor(sibling) == self.graph.descriptor(rows),
                    None => self.graph.rereads(rows, row).is_some(),
                };
                Some(self.moved(length, &[]).filter(|_| is_own)?.value)
            }
            _ => None,
        }
    }
}

impl Matrix {
    fn figures(&self) -> [ValueId; 3] {
        [self.start, self.strides[0], self.strides[1]]
    }
}
