//! Branches, options, assertions and loops.

use super::operands::{innermost, is_number};
use super::{Generator, Production, production};
use crate::data::random_type;
use flatwork_lifting::nested::NodeId;
use flatwork_segmented::BinaryOp::*;
use flatwork_segmented::{ScalarType, Type, UnaryOp};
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
        Some(g.b.ensure(ok, "the check failed", g.anything()))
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
    production("while_loop", 12, |g| g.may_loop().then(|| g.bounded_loop())),
    production("until_converged", 3, |g| {
        let b = &g.b;
        let start = g.find(|ty| g.may_loop() && innermost(ty).is_some_and(is_number))?;
        let ty = innermost(&b.ty(start))?;
        let mut halve = |x| {
            let half = b.binary(Div, x, g.number(ty, 2));
            if ty.is_float() { b.unary(UnaryOp::Floor, half) } else { half }
        };
        let (tolerance, rounds) = (g.number(ty, g.dice.below(2) as i128), if g.takes_risk() { 2 } else { 12 });
        Some(b.until_converged(start, tolerance, b.literal(rounds), |state| b.each(state, &mut halve)))
    }),
];

impl Generator<'_> {
    fn option(&self) -> NodeId {
        let found = self.find(|ty| matches!(ty.fields(), Some([Type::Scalar(ScalarType::Bool), _])));
        found.unwrap_or_else(|| self.b.get(self.array(), self.size()))
    }

    /// `work()`, or an array of it: the same in each element of a further map.
    fn maybe_in_a_map(&self, work: impl FnOnce() -> NodeId) -> NodeId {
        if self.dice.chance(30) { self.b.map(self.array(), |_| work()) } else { work() }
    }

    fn may_loop(&self) -> bool {
        self.settings.loops_in_maps || self.map_depth.get() == 0
    }

    /// A loop of a few rounds, which its state may end sooner.
    fn bounded_loop(&self) -> NodeId {
        let b = &self.b;
        let rounds = match self.dice.below(3) {
            0 => b.binary(Rem, self.natural(), b.literal(5u64)),
            _ => b.literal(1 + self.dice.below(3)),
        };
        let start = match self.dice.below(4) {
            0 => self.anything(),
            1 => b.tuple(&[self.array(), self.anything()]),
            _ => self.array(),
        };
        let parts = |state| [0, 1].map(|index| b.field(state, index));
        let test = |state| {
            let in_time = b.lt(b.field(state, 0), rounds);
            if self.dice.chance(30) {
                b.and(in_time, || self.block(&parts(state), || self.condition()))
            } else {
                in_time
            }
        };
        let step = |state| {
            let [round, value] = parts(state);
            b.tuple(&[b.binary(Add, round, b.literal(1u64)), self.block(&[round, value], || self.variation(value))])
        };
        let end = b.while_loop(b.tuple(&[b.literal(0u64), start]), test, step);
        if self.dice.chance(25) { end } else { b.field(end, 1) }
    }
}
