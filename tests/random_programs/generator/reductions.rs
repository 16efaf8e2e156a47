//! Reductions and scans.

use super::operands::{any_scalar, is_number};
use super::{EXACT, Generator, Production, production};
use flatwork_lifting::nested::NodeId;
use flatwork_segmented::BinaryOp::*;
use flatwork_segmented::{ScalarType, Type, UnaryOp};

pub(super) const PRODUCTIONS: &[Production] = &[
    production("sum", 16, |g| Some(g.b.sum(g.summands(g.scalars(is_number))))),
    production("prefix_sum", 8, |g| Some(g.b.prefix_sum(g.summands(g.scalars(is_number))))),
    production("product", 4, |g| Some(g.b.product(g.factors(g.scalars(is_number))))),
    production("dot", 2, |g| {
        let xs = g.scalars(is_number);
        let ys = g.mapped_to(g.element_of(xs), g.as_long_as(xs));
        for factors in [xs, ys] {
            g.assume_floats_small(factors, |len| g.b.unary(UnaryOp::Sqrt, g.b.binary(Div, g.b.literal(EXACT), len)));
        }
        Some(g.b.dot(xs, ys))
    }),
    production("min", 4, |g| Some(g.b.min(g.ordered()))),
    production("max", 4, |g| Some(g.b.max(g.ordered()))),
    production("argmin", 4, |g| Some(g.b.argmin(g.ordered()))),
    production("argmax", 4, |g| Some(g.b.argmax(g.ordered()))),
    production("min_or, max_or", 3, |g| {
        let xs = g.ordered();
        let default = g.value_of(&g.element_of(xs));
        Some(if g.dice.chance(50) { g.b.min_or(xs, default) } else { g.b.max_or(xs, default) })
    }),
    production("min_by_key, max_by_key", 3, |g| {
        let (xs, key) = (g.array(), |x| g.per_element(&[x], || g.scalar(any_scalar)));
        Some(if g.dice.chance(50) { g.b.min_by_key(xs, key) } else { g.b.max_by_key(xs, key) })
    }),
    production("any", 1, |g| Some(g.b.any(g.array(), |x| g.body_of(Type::BOOL, &[x])))),
    production("all", 1, |g| Some(g.b.all(g.array(), |x| g.body_of(Type::BOOL, &[x])))),
    production("count", 2, |g| Some(g.b.count(g.array(), |x| g.body_of(Type::BOOL, &[x])))),
    production("find", 2, |g| Some(g.b.find(g.array(), |x| g.body_of(Type::BOOL, &[x])))),
    production("reduce", 10, |g| {
        let (xs, operator) = g.operands_and_operator();
        Some(g.b.reduce(xs, operator.identity(g), |a, b| operator.combine(g, a, b)))
    }),
    production("scan", 6, |g| {
        let (xs, operator) = g.operands_and_operator();
        Some(g.b.scan(xs, operator.identity(g), |a, b| operator.combine(g, a, b)))
    }),
    production("scan_inclusive", 6, |g| {
        let (xs, operator) = g.operands_and_operator();
        Some(g.b.scan_inclusive(xs, |a, b| operator.combine(g, a, b)))
    }),
    production("sum_rows", 2, |g| {
        let (rows, width) = g.regular(g.b.map(g.array(), |x| g.per_element(&[x], || g.scalars(is_number))));
        g.assume_floats_small(g.b.concat(rows), |len| g.b.binary(Div, g.b.literal(EXACT), len));
        Some(g.b.sum_rows(rows, width))
    }),
    production("reduce_rows", 2, |g| {
        let (xs, operator) = g.operands_and_operator();
        let (rows, width) = g.regular(g.b.chunks(xs, g.places()));
        Some(g.b.reduce_rows(rows, width, operator.identity(g), |a, b| operator.combine(g, a, b)))
    }),
];

impl Generator<'_> {
    /// An array of scalars, or of tuples of them.
    pub(super) fn ordered(&self) -> NodeId {
        let tuples = self.dice.chance(25).then(|| self.find_array(|element| !element.holds_array()));
        tuples.flatten().unwrap_or_else(|| self.scalars(any_scalar))
    }

    /// Numbers like `xs` whose sum is the same in any order.
    pub(super) fn summands(&self, xs: NodeId) -> NodeId {
        let b = &self.b;
        let xs = match self.element_of(xs).scalar() {
            Some(ScalarType::U8) if !self.takes_risk() => b.map(xs, |x| b.binary(And, x, b.literal(1u8))),
            _ if self.dice.chance(15) => b.map(xs, |x| self.last_digit(x)),
            _ => xs,
        };
        self.assume_floats_small(xs, |len| b.binary(Div, b.literal(EXACT), len));
        xs
    }

    /// Numbers like `xs` whose product is the same in any order.
    fn factors(&self, xs: NodeId) -> NodeId {
        let b = &self.b;

        let xs = if self.dice.chance(50) { b.map(xs, |x| b.signum(self.with_positive_zero(x))) } else { xs };
        self.assume_floats_small(xs, |len| b.binary(Pow, b.literal(EXACT), b.binary(Div, b.literal(1.0), len)));
        xs
    }

    /// If `xs` holds floats, assumes that each is within the `limit` for its length. Both are `f64`.
    fn assume_floats_small(&self, xs: NodeId, limit: impl FnOnce(NodeId) -> NodeId) {
        if self.element_of(xs).scalar().is_some_and(ScalarType::is_float) {
            self.for_each(xs, |x, len| self.assume_small(x, limit(len)));
        }
    }

    /// Makes assumptions about each element, given the length as an `f64`.
    pub(super) fn for_each(&self, xs: NodeId, assume: impl FnOnce(NodeId, NodeId)) {
        self.b.map(xs, |x| {
            assume(x, self.b.cast(self.b.len(xs), ScalarType::F64));
            x
        });
    }

    /// A scalar that depends on an array of scalars, and seldom fails or lies at the edge of its type.
    pub(super) fn digest(&self, xs: NodeId) -> NodeId {
        let (b, ty) = (&self.b, self.element_of(xs).scalar().expect("the elements are scalars"));
        match self.dice.below(4) {
            0 | 1 if is_number(ty) => b.sum(self.summands(xs)),
            2 => b.field(b.argmin(xs), 1),
            _ => b.max_or(xs, self.literal(ty)),
        }
    }
}
