//! Filters, sorts, searches, groups and scatters.

use super::operands::{any_scalar, innermost, is_number};
use super::{Generator, Production, production};
use flatwork_lifting::nested::NodeId;
use flatwork_segmented::BinaryOp::Max;
use flatwork_segmented::{ScalarType, Type};

pub(super) const PRODUCTIONS: &[Production] = &[
    production("filter", 16, |g| Some(g.b.filter(g.array(), |x| g.body_of(Type::BOOL, &[x])))),
    production("filter_map", 3, |g| Some(g.b.filter_map(g.array(), |x| g.per_element(&[x], || g.option())))),
    production("partition", 4, |g| Some(g.b.partition(g.array(), |x| g.body_of(Type::BOOL, &[x])))),
    production("sort", 6, |g| Some(g.b.sort(g.ordered()))),
    production("argsort", 4, |g| Some(g.b.argsort(g.ordered()))),
    production("sort_by_key", 3, |g| Some(g.b.sort_by_key(g.array(), |x| g.key_of(x)))),
    production("top_k", 2, |g| Some(g.b.top_k(g.ordered(), g.size()))),
    production("top_k_by_key", 1, |g| Some(g.b.top_k_by_key(g.array(), g.size(), |x| g.key_of(x)))),
    production("unique", 2, |g| Some(g.b.unique(g.ordered()))),
    production("runs", 3, |g| Some(g.b.runs(g.array(), |x| g.key_of(x)))),
    production("search_sorted, binary_search", 4, |g| {
        let xs = g.b.sort(g.ordered());
        let search = || {
            let x = g.value_of(&g.element_of(xs));
            if g.dice.chance(50) { g.b.search_sorted(xs, x) } else { g.b.binary_search(xs, x) }
        };
        Some(if g.dice.chance(50) { g.b.map(g.array(), |x| g.per_element(&[x], search)) } else { search() })
    }),
    production("shuffle", 2, |g| Some(g.b.shuffle(g.array(), g.natural()))),
    production("group_by", 3, |g| {
        let n = g.places();
        Some(g.b.group_by(g.array(), n, |x| g.per_element(&[x], || g.index_below(n))))
    }),
    production("group", 2, |g| {
        let n = g.places();
        Some(g.b.group(g.placed(g.array(), n), n))
    }),
    production("scatter", 8, |g| {
        let base = if g.dice.chance(50) { g.scalars(any_scalar) } else { g.array() };
        let values = if g.dice.chance(50) { g.variation(base) } else { g.mapped_to(g.element_of(base), g.array()) };
        Some(g.b.scatter(g.placed(values, g.b.len(base)), base))
    }),
    production("scatter_with", 3, |g| {
        // The base and the values are parts of one array, which can be regrouped in any way.
        let ((xs, operator), cut) = (g.operands_and_operator(), g.places());
        let base = g.b.take(xs, cut);
        Some(g.b.scatter_with(g.placed(g.b.skip(xs, cut), g.b.len(base)), base, |a, b| operator.combine(g, a, b)))
    }),
    production("scatter_reduce", 3, |g| {
        let ((xs, operator), n) = (g.operands_and_operator(), g.places());
        Some(g.b.scatter_reduce(g.placed(xs, n), n, operator.identity(g), |a, b| operator.combine(g, a, b)))
    }),
    production("scatter_add", 8, |g| {
        let n = g.places();
        Some(g.b.scatter_add(g.placed(g.summands(g.scalars(is_number)), n), n))
    }),
    production("sum_by_key", 2, |g| {
        let rows = g.find_array(|row| row.element().is_some() && is_integers(row)).filter(|_| g.dice.chance(50));
        let values = rows.map_or_else(|| g.summands(g.scalars(is_number)), |rows| g.regular(rows).0);
        Some(g.b.sum_by_key(g.placed(values, g.places())))
    }),
];

fn is_integers(ty: &Type) -> bool {
    innermost(ty).is_some_and(ScalarType::is_int)
}

impl Generator<'_> {
    /// A scalar, or a tuple of them.
    pub(super) fn key(&self) -> NodeId {
        let scalar = || self.scalar(any_scalar);
        if self.dice.chance(25) { self.b.tuple(&[scalar(), scalar()]) } else { scalar() }
    }

    fn key_of(&self, element: NodeId) -> NodeId {
        self.per_element(&[element], || self.key())
    }

    /// A `u64` that is a fair length for an array, and probably not zero.
    pub(super) fn places(&self) -> NodeId {
        let n = self.b.cast(self.b.relu(self.size()), ScalarType::U64);
        if self.takes_risk() { n } else { self.b.binary(Max, n, self.b.literal(1u64)) }
    }

    /// Each of `values` with an index that is probably below the `u64` `limit`.
    fn placed(&self, values: NodeId, limit: NodeId) -> NodeId {
        let pair = |entry| self.b.tuple(&[self.index_below(limit), self.b.field(entry, 1)]);
        self.b.map(self.b.enumerate(values), |entry| self.per_element(&[entry], || pair(entry)))
    }
}
