//! Making, reading and reshaping arrays.

use super::operands::innermost;
use super::{Generator, Production, production};
use flatwork_lifting::nested::NodeId;
use flatwork_segmented::BinaryOp::*;
use flatwork_segmented::ScalarType::{self, U64};

pub(super) const PRODUCTIONS: &[Production] = &[
    production("map", 45, |g| Some(g.b.map(g.array(), |x| g.body(&[x])))),
    production("map over rows", 30, |g| {
        Some(g.b.map(g.find_array(|element| element.holds_array())?, |row| g.body(&[row])))
    }),
    production("map over indices", 5, |g| {
        let xs = g.array();
        let indices = if g.dice.chance(50) { g.b.indices(xs) } else { g.b.range(g.b.len(xs)) };
        Some(g.b.map(indices, |i| g.body(&[g.b.at(xs, i), i])))
    }),
    production("flat_map", 6, |g| Some(g.b.flat_map(g.array(), |x| g.per_element(&[x], || g.array())))),
    production("range", 5, |g| Some(g.b.range(g.convert(g.size(), g.scalar_type(ScalarType::is_int))))),
    production("range_by", 2, |g| {
        let start = g.last_digit(g.integer());
        let ty = g.type_of(start);
        let [end, step] = [(); 2].map(|()| g.last_digit(g.value_of(&ty.into())));
        Some(g.b.range_by(start, end, if g.takes_risk() { step } else { g.b.binary(Max, step, g.number(ty, 1)) }))
    }),
    production("repeat", 4, |g| Some(g.b.repeat(g.anything(), g.size()))),
    production("len", 3, |g| Some(g.b.len(g.array()))),
    production("at", 12, |g| {
        let xs = g.array();
        let at = || g.b.at(xs, g.index_below(g.b.len(xs)));
        let or_else = || g.block(&[], || g.value_of(&g.element_of(xs)));
        Some(if g.dice.chance(50) { g.b.cond(g.b.is_empty(xs), or_else, at) } else { at() })
    }),
    production("get", 4, |g| Some(g.b.get(g.array(), g.integer()))),
    production("gather", 6, |g| {
        let xs = g.array();
        let made = |over| g.b.map(over, |x| g.per_element(&[x], || g.index_below(g.b.len(xs))));
        let indices = match g.dice.below(3) {
            0 => made(xs),
            1 => made(g.array()),
            _ => g.scalars(ScalarType::is_int),
        };
        Some(g.b.gather(xs, indices))
    }),
    production("slice", 6, |g| {
        let xs = g.array();
        let up_to = |last| g.index_below(g.b.binary(Add, last, g.b.literal(1u64)));
        let end = up_to(g.b.len(xs));
        Some(g.b.slice(xs, up_to(g.b.cast(g.b.relu(end), U64)), end))
    }),
    production("take", 2, |g| Some(g.b.take(g.array(), g.size()))),
    production("skip", 2, |g| Some(g.b.skip(g.array(), g.size()))),
    production("zip", 5, |g| {
        let xs = g.array();
        let others = (0..g.dice.pick(&[1, 1, 2])).map(|_| g.as_long_as(xs));
        Some(g.b.zip(&[xs].into_iter().chain(others).collect::<Vec<_>>()))
    }),
    production("zip_with", 12, |g| {
        let xs = g.array();
        Some(g.b.zip_with(xs, g.as_long_as(xs), |x, y| g.body(&[x, y])))
    }),
    production("zip row by row", 5, |g| {
        let rows = g.rows();
        let others = g.find_array(|element| element.element().is_some())?;
        let zip = |xs, ys| g.b.zip_with(xs, ys, |x, y| g.body(&[x, y]));
        Some(g.b.zip_with(rows, others, |xs, ys| g.body(&[g.per_element(&[xs, ys], || zip(xs, ys))])))
    }),
    production("unzip", 2, |g| Some(g.b.unzip(g.find_array(|element| element.fields().is_some())?))),
    production("enumerate", 4, |g| Some(g.b.enumerate(g.array()))),
    production("concat", 6, |g| Some(g.b.concat(g.rows()))),
    production("unconcat", 4, |g| {
        let rows = g.rows();
        let flat = if g.takes_risk() { g.array() } else { g.b.map(g.b.concat(rows), |x| g.body(&[x])) };
        Some(g.b.unconcat(flat, rows))
    }),
    production("split_by_lengths", 2, |g| {
        let lengths = g.b.map(g.array(), |x| g.per_element(&[x], || g.index_below(g.b.literal(4u64))));
        Some(g.b.split_by_lengths(if g.takes_risk() { g.array() } else { g.elements_for(lengths) }, lengths))
    }),
    production("array", 3, |g| {
        let first = g.anything();
        let items = [first].into_iter().chain((0..g.dice.below(4)).map(|_| g.variation(first))).collect::<Vec<_>>();
        Some(g.b.array(&g.b.ty(first), if g.dice.chance(5) { &[] } else { &items }))
    }),
    production("append", 5, |g| {
        let xs = g.array();
        Some(g.b.append(xs, g.variation(xs)))
    }),
    production("push", 2, |g| {
        let xs = g.array();
        Some(g.b.push(xs, g.value_of(&g.element_of(xs))))
    }),
    production("reverse", 3, |g| Some(g.b.reverse(g.array()))),
    production("chunks", 3, |g| Some(g.b.chunks(g.array(), g.places()))),
    production("reshape", 2, |g| {
        let (b, xs, width) = (&g.b, g.array(), g.places());
        let rows = b.binary(Div, b.len(xs), b.binary(Max, width, b.literal(1u64)));
        Some(b.reshape(if g.takes_risk() { xs } else { b.take(xs, b.binary(Mul, rows, width)) }, rows, width))
    }),
    production("repeat_each", 2, |g| Some(g.b.repeat_each(g.array(), g.size()))),
    production("width", 1, |g| Some(g.b.width(g.regular(g.rows()).0))),
    production("transpose", 3, |g| Some(g.b.transpose(g.regular(g.rows()).0))),
    production("columns_of", 1, |g| {
        let (rows, width) = g.regular(g.rows());
        Some(g.b.columns_of(rows, width))
    }),
    production("flatten", 2, |g| {
        let xs = g.find(|ty| innermost(ty).is_some())?;
        Some(g.b.flatten(if g.dice.chance(50) { g.b.tuple(&[xs, g.variation(xs)]) } else { xs }))
    }),
];

impl Generator<'_> {
    /// Rows like `rows` that are probably equally long, and that length.
    pub(super) fn regular(&self, rows: NodeId) -> (NodeId, NodeId) {
        let b = &self.b;
        let shortest = b.min_or(b.map(rows, |row| b.len(row)), b.literal(2u64));
        match self.dice.below(2) {
            _ if self.takes_risk() => (rows, shortest),
            0 => (b.map(rows, |row| b.take(row, shortest)), shortest),
            _ => {
                let width = b.literal(1 + self.dice.below(3));
                (b.map(b.filter(rows, |row| b.le(width, b.len(row))), |row| b.take(row, width)), width)
            }
        }
    }

    /// An array with as many elements as rows of these `lengths` hold.
    fn elements_for(&self, lengths: NodeId) -> NodeId {
        self.b.map(self.b.range(self.b.sum(lengths)), |i| self.body(&[i]))
    }
}
