//! Loops and recursion. Each has *fuel*, a count that the data may set and that ends it after a few rounds or calls.

use super::operands::{innermost, is_number};
use super::{Generator, Production, production};
use flatwork_lifting::nested::{NodeId, Op};
use flatwork_segmented::BinaryOp::*;
use flatwork_segmented::{ScalarType, Type, UnaryOp};

pub(super) const PRODUCTIONS: &[Production] = &[
    production("while_loop", 12, |g| Some(g.bounded_loop(g.state()))),
    production("a loop per element", 6, |g| Some(g.b.map(g.array(), |x| g.per_element(&[x], || g.bounded_loop(x))))),
    production("fold", 6, |g| {
        let xs = if g.dice.chance(70) { g.b.take(g.array(), g.size()) } else { g.array() };
        Some(g.b.fold(xs, g.state(), |state, x| g.block(&[state, x], || g.variation(state))))
    }),
    production("until_converged", 3, |g| {
        let b = &g.b;
        let start = g.find(|ty| innermost(ty).is_some_and(is_number))?;
        let ty = innermost(&b.ty(start))?;
        let mut halve = |x| {
            let half = b.binary(Div, x, g.number(ty, 2));
            if ty.is_float() { b.unary(UnaryOp::Floor, half) } else { half }
        };
        let (tolerance, rounds) = (g.number(ty, g.dice.below(2) as i128), if g.takes_risk() { 2 } else { 12 });
        Some(b.until_converged(start, tolerance, b.literal(rounds), |state| b.each(state, &mut halve)))
    }),
    production("one call", 2, |g| Some(g.recursion(|f| g.variation(g.call(f, f.value))))),
    production("independent calls", 2, |g| Some(g.recursion(|f| g.merge(g.call(f, f.value), g.call(f, f.value))))),
    production("dependent calls", 2, |g| {
        Some(g.recursion(|f| {
            let first = g.call(f, f.value);
            g.call(f, g.influence(f.value, first))
        }))
    }),
    production("calls in different branches", 2, |g| {
        Some(g.recursion(|f| {
            let side = || g.block(&[], || g.variation(g.call(f, f.value)));
            g.b.cond(g.condition(), side, side)
        }))
    }),
    production("calls through a map", 3, |g| {
        Some(g.recursion(|f| {
            let few = g.b.take(g.array(), g.b.literal(g.dice.pick(&[2, 3])));
            g.merge_all(g.b.map(few, |x| g.per_element(&[x], || g.call(f, g.influence(f.value, x)))))
        }))
    }),
    production("calls in a loop", 1, |g| {
        Some(g.recursion(|f| {
            let step = |state, round| g.merge(state, g.call(f, g.influence(f.value, round)));
            g.b.fold(g.b.range(g.fuel(2)), g.value_of(&g.b.ty(f.itself)), step)
        }))
    }),
    production("an inner function that calls the outer", 1, |g| {
        Some(g.recursion(|outer| {
            let both = |inner: Function| g.merge(g.call(inner, inner.value), g.call(outer, inner.value));
            g.recursion_on(outer.value, &g.b.ty(outer.itself), both)
        }))
    }),
    production("a call from anywhere", 25, |g| {
        let functions = g.functions.borrow().clone();
        let f = (!functions.is_empty()).then(|| g.dice.pick(&functions))?;
        Some(g.call(f, f.value))
    }),
    production("divide and conquer", 3, |g| {
        let (b, xs) = (&g.b, g.array());
        let result = g.result_type(xs);
        Some(b.fix(xs, &result, |recurse, xs| {
            let conquer = || {
                let half = b.binary(Shr, b.len(xs), b.literal(1u64));
                let parts = [b.take(xs, half), b.skip(xs, half)];
                match g.dice.chance(50) {
                    true => g.merge_all(b.map(b.array(&b.ty(xs), &parts), recurse)),
                    false => g.merge(recurse(parts[0]), recurse(parts[1])),
                }
            };
            let is_small = b.le(b.len(xs), b.literal(g.dice.pick(&[1u64, 3, 20])));
            b.cond(is_small, || g.block(&[xs], || g.value_of(&result)), conquer)
        }))
    }),
];

/// A function of `(fuel, value)`, seen from a part of its body that has fuel to call it.
#[derive(Clone, Copy)]
pub(super) struct Function {
    itself: NodeId,
    fuel: NodeId,
    value: NodeId,
}

impl Generator<'_> {
    /// A `u64` of at most `most`.
    fn fuel(&self, most: u64) -> NodeId {
        match self.dice.chance(50) {
            true => self.b.binary(Rem, self.natural(), self.b.literal(most + 1)),
            false => self.b.literal(1 + self.dice.below(most as usize)),
        }
    }

    fn state(&self) -> NodeId {
        match self.dice.below(5) {
            0 | 1 => self.anything(),
            2 => self.b.tuple(&[self.array(), self.anything()]),
            _ => self.array(),
        }
    }

    /// A loop of a few rounds, which its state may end sooner.
    fn bounded_loop(&self, start: NodeId) -> NodeId {
        let (b, rounds) = (&self.b, self.fuel(4));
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

    fn result_type(&self, argument: NodeId) -> Type {
        self.b.ty(if self.dice.chance(50) { argument } else { self.anything() })
    }

    /// A call, or one per element, of a new function whose result is `step` for as long as it has fuel.
    fn recursion(&self, step: impl FnOnce(Function) -> NodeId) -> NodeId {
        let apply = || {
            let start = self.state();
            self.recursion_on(start, &self.result_type(start), step)
        };
        if self.dice.chance(30) { self.b.map(self.array(), |x| self.per_element(&[x], apply)) } else { apply() }
    }

    fn recursion_on(&self, start: NodeId, result: &Type, step: impl FnOnce(Function) -> NodeId) -> NodeId {
        let b = &self.b;
        b.fix(b.tuple(&[self.fuel(3), start]), result, |_, argument| {
            let itself = b.inspect(|program| program.regions[program.nodes[argument].home].params[0]);
            let [fuel, value] = [0, 1].map(|index| b.field(argument, index));
            let go_on = || {
                let function = Function { itself, fuel, value };
                self.functions.borrow_mut().push(function);
                let result = self.block(&[], || step(function));
                self.functions.borrow_mut().pop();
                result
            };
            let stop = || self.block(&[], || self.value_of(result));
            self.block(&[fuel, value], || b.cond(b.eq(fuel, b.literal(0u64)), stop, go_on))
        })
    }

    /// Calls `function` on something like `value`.
    fn call(&self, function: Function, value: NodeId) -> NodeId {
        let fuel = self.b.binary(Sub, function.fuel, self.b.literal(1u64));
        self.b.apply(Op::Recurse, &[function.itself, self.b.tuple(&[fuel, self.variation(value)])])
    }

    /// A value of the type of `x` that depends on `other`, of any type.
    fn influence(&self, x: NodeId, other: NodeId) -> NodeId {
        match self.b.ty(x) {
            ty if ty == self.b.ty(other) => other,
            Type::Scalar(_) => self.mix(x, self.summary(other)),
            _ => self.b.select(self.convert(self.summary(other), ScalarType::Bool), x, self.variation(x)),
        }
    }

    /// A value that depends on two of its type.
    fn merge(&self, x: NodeId, y: NodeId) -> NodeId {
        let b = &self.b;
        match b.ty(x) {
            Type::Scalar(_) => self.mix(x, y),
            Type::Tuple(fields) => {
                let merged = (0..fields.len()).map(|index| self.merge(b.field(x, index), b.field(y, index)));
                b.tuple(&merged.collect::<Vec<_>>())
            }
            Type::Array(_) if self.dice.chance(30) => b.select(b.lt(b.len(x), b.len(y)), y, x),
            Type::Array(_) => b.append(x, y),
        }
    }

    /// A value that depends on an array of its type.
    fn merge_all(&self, xs: NodeId) -> NodeId {
        match self.element_of(xs) {
            Type::Scalar(ty) => self.convert(self.digest(xs), ty),
            Type::Array(_) => self.b.concat(xs),
            ty => self.b.fold(xs, self.b.blank(&ty), |x, y| self.merge(x, y)),
        }
    }
}
