//! Branches, options, sum types and assertions.

use super::operands::any_scalar;
use super::{Generator, Production, production};
use crate::data::random_type;
use flatwork_lifting::nested::NodeId;
use flatwork_segmented::BinaryOp::*;
use flatwork_segmented::{ScalarType, Type};
use std::cell::OnceCell;

pub(super) const PRODUCTIONS: &[Production] = &[
    production("cond", 14, |g| {
        let ty = OnceCell::new();
        let yes = || {
            let result = g.block(&[], || g.harvest());
            ty.get_or_init(|| g.b.ty(result));
            result
        };
        Some(g.b.cond(g.condition(), yes, || g.block(&[], || g.value_of(ty.get().expect("the first side is made")))))
    }),
    production("cond of variations", 8, |g| {
        let x = g.anything();
        let side = || g.block(&[], || g.variation(x));
        Some(g.b.cond(g.condition(), side, side))
    }),
    production("select", 10, |g| {
        let x = if g.dice.chance(50) { g.array() } else { g.anything() };
        Some(g.b.select(g.condition(), x, g.variation(x)))
    }),
    production("and, or", 2, |g| {
        let (first, second) = (g.condition(), || g.block(&[], || g.condition()));
        Some(if g.dice.chance(50) { g.b.and(first, second) } else { g.b.or(first, second) })
    }),
    production("ensure", 4, |g| {
        let ok = if g.takes_risk() { g.condition() } else { g.b.ne(g.natural(), g.b.literal(11u64)) };
        Some(if g.dice.chance(75) {
            g.b.ensure(ok, "the check failed", g.anything())
        } else {
            g.b.require(g.anything(), ok, flatwork::ErrorKind::Assertion, "the check of {} failed", &[g.natural()])
        })
    }),
    production("division in a branch", 4, |g| {
        let n = g.integer();
        let ty = g.type_of(n);
        let dividend = g.value_of(&ty.into());
        let divide = || g.maybe_in_a_map(|| g.b.binary(Div, dividend, n));
        Some(g.b.then(g.b.ne(n, g.number(ty, 0)), || g.block(&[], divide)))
    }),
    production("invariant work that fails in an empty map", 6, |g| {
        let (b, xs) = (&g.b, g.array());
        let last = || b.binary(Sub, b.len(xs), b.literal(1u64));
        let invariant = || match g.dice.below(5) {
            0 => b.at(xs, b.literal(0)),
            1 => b.at(xs, last()),
            2 => b.binary(Div, b.literal(100u64), b.len(xs)),
            3 => b.slice(xs, b.literal(1u64), b.len(xs)),
            _ => b.range(last()),
        };
        Some(b.map(xs, |x| g.body(&[x, g.maybe_in_a_map(invariant)])))
    }),
    production("some, none", 1, |g| {
        Some(if g.dice.chance(50) { g.b.some(g.anything()) } else { g.b.none(&random_type(g.dice, g.dice.below(3))) })
    }),
    production("unwrap", 2, |g| {
        let option = g.option();
        Some(if g.takes_risk() { g.b.unwrap(option) } else { g.b.then(g.b.is_some(option), || g.b.unwrap(option)) })
    }),
    production("unwrap_or", 2, |g| {
        let option = g.option();
        Some(g.b.unwrap_or(option, g.value_of(&g.b.ty(g.b.field(option, 1)))))
    }),
    production("option_case", 2, |g| {
        let ty = random_type(g.dice, g.dice.below(2));
        let side = |params: &[NodeId]| g.block(params, || g.value_of(&ty));
        Some(g.b.option_case(g.option(), |x| side(&[x]), || side(&[])))
    }),
    production("option_map", 2, |g| Some(g.b.option_map(g.option(), |x| g.block(&[x], || g.harvest())))),
    production("option_and_then", 1, |g| Some(g.b.option_and_then(g.option(), |x| g.block(&[x], || g.option())))),
    production("option_filter", 1, |g| Some(g.b.option_filter(g.option(), |x| g.block(&[x], || g.condition())))),
    production("is_none", 1, |g| Some(g.b.is_none(g.option()))),
    production("variant", 3, |g| Some(g.enumeration())),
    production("an array of variants", 2, |g| Some(g.b.map(g.array(), |x| g.per_element(&[x], || g.enumeration())))),
    production("case", 6, |g| {
        let is_sum = |ty: &Type| matches!(ty.fields(), Some([Type::Scalar(ScalarType::U8), Type::Tuple(_), ..]));
        let (value, ty) = (g.find(is_sum).unwrap_or_else(|| g.enumeration()), g.b.ty(g.anything()));
        Some(g.b.case(value, |_, fields| g.block(&[fields], || g.value_of(&ty))))
    }),
    production("debug", 1, |g| {
        // It is seldom reached, and short, to keep the output of a long run small.
        let shown = if g.dice.chance(30) { g.b.take(g.scalars(any_scalar), g.b.literal(1)) } else { g.key() };
        let is_due = g.b.eq(g.b.binary(Rem, g.b.hash(g.natural()), g.b.literal(8u64)), g.b.literal(0u64));
        (g.map_depth.get() <= 1).then(|| g.b.cond(is_due, || g.b.debug("shown", shown), || shown))
    }),
];

impl Generator<'_> {
    pub(super) fn option(&self) -> NodeId {
        let found = self.find(|ty| matches!(ty.fields(), Some([Type::Scalar(ScalarType::Bool), _])));
        found.unwrap_or_else(|| self.b.get(self.array(), self.size()))
    }

    /// `work()`, or an array of it: the same in each element of a further map.
    fn maybe_in_a_map(&self, work: impl FnOnce() -> NodeId) -> NodeId {
        if self.dice.chance(30) { self.b.map(self.array(), |_| work()) } else { work() }
    }

    /// A value of a new sum type, whose variant depends on the data.
    fn enumeration(&self) -> NodeId {
        let b = &self.b;
        let fields = |_| b.tuple(&(0..self.dice.pick(&[1, 0, 2])).map(|_| self.anything()).collect::<Vec<_>>());
        let variants: Vec<_> = (0..self.dice.pick(&[2, 3, 1, 4])).map(fields).collect();
        let sum = Type::tuple([ScalarType::U8.into()].into_iter().chain(variants.iter().map(|&fields| b.ty(fields))));
        let variant = |index| b.variant(&sum, index, variants[index]);
        (1..variants.len()).fold(variant(0), |earlier, index| b.cond(self.condition(), || variant(index), || earlier))
    }
}
