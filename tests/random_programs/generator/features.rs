//! Matrices and rows of features: the nests that become products and row kernels, and their near misses.

use super::operands::is_number;
use super::{Generator, Production, production};
use flatwork_lifting::nested::NodeId;
use flatwork_segmented::BinaryOp::*;
use flatwork_segmented::ScalarType::{self, F32, F64, U64};

pub(super) const PRODUCTIONS: &[Production] = &[
    production("matmul", 2, |g| {
        let (ty, [m, k, n]) = (g.feature_type(), [(); 3].map(|()| g.side()));
        Some(g.b.matmul(g.matrix(ty, m, k), g.matrix(ty, k, n)))
    }),
    production("dots of all pairs", 1, |g| {
        let (ty, [m, k, n]) = (g.feature_type(), [(); 3].map(|()| g.side()));
        let (left, right) = (g.matrix(ty, m, k), g.matrix(ty, n, k));
        Some(g.b.map(left, |x| g.b.map(right, |y| g.b.dot(x, y))))
    }),
    production("sums of products by index", 1, |g| {
        let (b, ty, [m, k, n]) = (&g.b, g.feature_type(), [(); 3].map(|()| g.side()));
        let (left, right) = (g.matrix(ty, m, k), g.matrix(ty, k, n));
        let term = |i, j, k| b.binary(Mul, b.at(b.at(left, i), k), b.at(b.at(right, k), j));
        Some(b.map(b.range(m), |i| b.map(b.range(n), |j| b.sum(b.map(b.range(k), |k| term(i, j, k))))))
    }),
    production("combined rows", 3, |g| {
        let (b, ty, nodes, width) = (&g.b, g.feature_type(), g.side(), g.side());
        let (table, scaling) = (g.matrix(ty, nodes, width), g.dice.below(4));
        let edges = g.edges(ty, nodes);
        // No message is less, so this is an identity of their maximum.
        let least = if matches!(ty.int_range(), Some((0, _))) { 0 } else { -4 };
        let scale = |weight, x| match scaling {
            0 => x,
            1 => b.binary(Mul, weight, x),
            2 => b.binary(Mul, b.binary(Mul, x, weight), weight),
            _ => b.binary(Sub, x, weight),
        };
        Some(b.map(edges, |edges| {
            let (row, weight) = (|edge| b.at(table, b.field(edge, 0)), |edge| b.field(edge, 1));
            let messages = || b.map(edges, |edge| b.map(row(edge), |x| scale(weight(edge), x)));
            match g.dice.below(4) {
                0 => b.reduce_rows(messages(), width, g.number(ty, least), |x, y| b.binary(Max, x, y)),
                1 => b.map(b.range(width), |f| b.sum(b.map(edges, |edge| scale(weight(edge), b.at(row(edge), f))))),
                2 => b.sum_rows(b.reverse(messages()), width),
                _ => b.sum_rows(messages(), width),
            }
        }))
    }),
    production("heads", 2, |g| {
        let (b, ty, nodes) = (&g.b, g.feature_type(), g.side());
        let [heads, outputs] = [(); 2].map(|()| b.literal(g.dice.pick(&[0u64, 1, 2, 3, 4, 8])));
        let width = b.binary(Mul, heads, outputs);
        let (table, edges) = (g.matrix(ty, nodes, width), g.edges(ty, nodes));
        let by_head = |row| b.reshape(row, heads, outputs);
        Some(b.zip_with(g.matrix(ty, b.len(edges), width), edges, |own, edges| {
            let messages = b.map(edges, |edge| {
                let row = b.at(table, b.field(edge, 0));
                let scores = b.zip_with(by_head(own), by_head(row), |own, row| b.dot(own, row));
                b.elementwise(Mul, row, b.repeat_each(scores, outputs))
            });
            b.sum_rows(messages, width)
        }))
    }),
    production("dots of gathered rows", 1, |g| {
        let (b, ty, nodes, width) = (&g.b, g.feature_type(), g.side(), g.side());
        let (table, edges) = (g.matrix(ty, nodes, width), g.edges(ty, nodes));
        let own = g.matrix(ty, b.len(edges), width);
        Some(b.zip_with(own, edges, |own, edges| b.map(edges, |edge| b.dot(own, b.at(table, b.field(edge, 0))))))
    }),
];

impl Generator<'_> {
    fn feature_type(&self) -> ScalarType {
        if self.dice.chance(15) { self.scalar_type(is_number) } else { self.dice.pick(&[F32, F64]) }
    }

    /// A `u64` that is a fair number of rows or columns.
    fn side(&self) -> NodeId {
        match self.dice.below(3) {
            0 => self.b.literal(self.dice.pick(&[1u64, 3, 7, 18])),
            _ => self.b.binary(Min, self.b.cast(self.size(), U64), self.b.literal(20u64)),
        }
    }

    /// A number below 5 that depends on `seed` and on the `u64` `i`. Sums of products of these are exact.
    fn feature(&self, ty: ScalarType, seed: NodeId, i: NodeId) -> NodeId {
        let b = &self.b;
        b.cast(b.binary(Rem, b.binary(WrappingAdd, seed, b.binary(WrappingMul, i, i)), b.literal(5u64)), ty)
    }

    /// Probably `rows` by `columns`, in one of the ways that a matrix can lie in memory.
    fn matrix(&self, ty: ScalarType, rows: NodeId, columns: NodeId) -> NodeId {
        let (b, seed) = (&self.b, self.natural());
        let columns = if self.takes_risk() { self.side() } else { columns };
        let element =
            |i, j| self.feature(ty, seed, b.binary(WrappingAdd, b.binary(WrappingMul, i, b.literal(7u64)), j));
        let plain = |rows, columns| b.generate(rows, |i| b.generate(columns, |j| element(i, j)));
        match self.dice.below(6) {
            0 => {
                let transposed = plain(columns, rows);
                b.generate(rows, |i| b.map(transposed, |column| b.at(column, i)))
            }
            1 => b.reverse(plain(rows, columns)),
            2 => b.skip(plain(b.binary(Add, rows, b.literal(1u64)), columns), b.literal(1)),
            3 => b.split_by_lengths(b.concat(plain(rows, columns)), b.repeat(columns, rows)),
            _ => plain(rows, columns),
        }
    }

    /// Rows of the shape of some in scope, of a weight and a node that is probably below `nodes`.
    fn edges(&self, ty: ScalarType, nodes: NodeId) -> NodeId {
        let (b, seed) = (&self.b, self.natural());
        let keep =
            if self.takes_risk() { b.literal(u64::MAX) } else { b.binary(WrappingMul, nodes, b.literal(1u64 << 20)) };
        b.map(self.rows(), |row| {
            b.generate(b.binary(Min, b.len(row), keep), |i| {
                let node = b.binary(Rem, b.binary(WrappingAdd, seed, i), b.binary(Max, nodes, b.literal(1u64)));
                b.tuple(&[node, self.feature(ty, node, i)])
            })
        })
    }
}
