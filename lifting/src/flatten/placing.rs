//! The operations that put elements in new places, and so work on stored buffers: scatters and sorts.

use super::arrays::{ArrayId, Source};
use super::lengths::Opening;
use super::{Context, Flattener, Lifted};
use crate::flat::{AxisId, Columns, Graph, Kind, Op, ValueId};
use flatwork_segmented::{BinaryOp, Reduction, ScalarType};

/// The pairs of a scatter, with their positions stored.
struct Pairs {
    axis: AxisId,
    positions: ValueId,
    count: ValueId,
    scalar: ValueId,
}

impl Flattener<'_> {
    /// The array of `len` elements that `buffer` has at the positions of the opened axis.
    fn stored(&mut self, buffer: ValueId, opening: Opening, len: ValueId) -> ArrayId {
        let start = self.graph.first_position(opening.parent, opening.axis);
        self.window(Source::Stored(Columns::Scalars(buffer)), start, len)
    }

    /// Turns each pair's index in its own row of `targets` into a position among all of them.
    fn pairs(&mut self, context: Context, pairs: ArrayId, targets: Opening) -> Pairs {
        let (Opening { axis, .. }, pair) = self.elements(context, pairs);
        let graph = &mut self.graph;
        let first = graph.first_position(context.axis, targets.axis);
        let position = graph.binary(BinaryOp::WrappingAdd, first, pair.fields()[0].scalar());
        let narrow = Some(graph.unnarrowed(position)).filter(|&narrow| graph[narrow].ty() == ScalarType::U32);
        let positions = graph.store(narrow.unwrap_or(position), axis);
        Pairs { axis, positions, count: graph.size(axis), scalar: pair.fields()[1].scalar() }
    }

    pub(super) fn scatter_reduce(&mut self, context: Context, op: Op, pairs: ArrayId, len: ValueId) -> ArrayId {
        let targets = self.open_child(context, len);
        let pairs = self.pairs(context, pairs, targets);
        let (size, own) = (self.graph.size(targets.axis), self.graph.position(targets.axis));
        let sums = |graph: &mut Graph, x| {
            let numbers = graph.store(x, pairs.axis);
            let sums = graph.add(op, &[pairs.positions, numbers, pairs.count, size], graph[numbers].kind);
            graph.read(sums, own)
        };
        // A count of stored pairs cannot overflow.
        let total = match op != Op::ScatterAdd || self.graph.is_literal(pairs.scalar, 1u64) {
            true => sums(&mut self.graph, pairs.scalar),
            false => self.exact_total(Reduction::Sum, pairs.scalar, sums),
        };
        match self.graph[total].op {
            Op::Load => self.stored(self.graph[total].args[0], targets, len),
            _ => self.gather_up(targets, Lifted::Scalar(total), len),
        }
    }

    pub(super) fn scatter(&mut self, context: Context, pairs: ArrayId, base: ArrayId) -> ArrayId {
        let (targets, old) = self.elements(context, base);
        let pairs = self.pairs(context, pairs, targets);
        let graph = &mut self.graph;
        let (new, old) = (graph.store(pairs.scalar, pairs.axis), graph.store(old.scalar(), targets.axis));
        let size = graph.size(targets.axis);
        let updated = graph.add(Op::Scatter, &[pairs.positions, new, pairs.count, size, old], graph[old].kind);
        self.stored(updated, targets, self.len(base))
    }

    pub(super) fn sort(&mut self, context: Context, op: Op, array: ArrayId) -> ArrayId {
        let (opening, key) = self.elements(context, array);
        let graph = &mut self.graph;
        // Keys that only wait for a check in each round or call can still be sorted once.
        let (mut plain, mut causes) = (graph.unnarrowed(key.scalar()), Vec::new());
        while graph[plain].op == Op::After {
            causes.push(graph[plain].args[1]);
            plain = graph.unnarrowed(graph[plain].args[0]);
        }
        let is_earlier = op == Op::Argsort && graph[plain].block != graph[key.scalar()].block;
        let (key, causes) = if is_earlier { (plain, causes) } else { (key.scalar(), Vec::new()) };
        let keys = graph.store(key, opening.axis);
        let (descriptor, rows) = (graph.descriptor_from(context.axis, opening.axis), graph.size(context.axis));
        let kind = if op == Op::Sort { graph[keys].kind } else { Kind::Buffer(ScalarType::U64) };
        let sorted = graph.add(op, &[keys, descriptor, rows], kind);
        // A key that fails is an error even if the order makes no difference, as among equal elements.
        let block = graph[sorted].block;
        graph.program.blocks[block].effects.push(sorted);
        let start = graph.first_position(opening.parent, opening.axis);
        let start = graph.after_all(start, &causes, context.axis);
        self.window(Source::Stored(Columns::Scalars(sorted)), start, self.len(array))
    }
}
