//! Makes random well-typed programs.
//!
//! A program grows forwards. Each *step* applies a [`Production`] to operands from the [`scope`], which holds all the
//! values around it, and adds the result there. The bodies of maps, branches and loops take steps of their own.
//!
//! To cover a new operation, add a line to the `PRODUCTIONS` of the module that it belongs to.
//!
//! Floats may be regrouped and fused, so a production *assumes* that its operands are such that this changes nothing.
//! An assumption is a check whose result is unused: the reference runs it, and a case that breaks it is thrown away.
//! Simplifying removes it, so no other back end sees it.

mod arrays;
mod control;
mod features;
mod inexact;
mod loops;
mod operands;
mod operators;
mod ordering;
mod reductions;
mod scalars;
mod scope;

pub use inexact::Approximation;

use crate::{case::Floats, dice::Dice};
use flatwork_lifting::Fault;
use flatwork_lifting::nested::{Builder, NodeId, Op, Program};
use flatwork_segmented::{BinaryOp, Error, ErrorKind, ScalarType, Type, UnaryOp};
use scope::Scope;
use std::cell::{Cell, RefCell};

/// Steps are taken inside at most this many maps.
const MAX_MAP_DEPTH: usize = 4;
const BROKEN_ASSUMPTION: &str = "an assumption of the generator does not hold";

#[derive(Clone, Copy)]
pub struct Settings {
    pub steps: usize,
    pub floats: Floats,
    /// Whether to often leave out what keeps an operation from failing.
    pub reckless: bool,
}

/// One way to make a value.
pub struct Production {
    pub name: &'static str,
    weight: usize,
    /// Gives `None` where it does not apply.
    make: fn(&Generator) -> Option<NodeId>,
}

const fn production(name: &'static str, weight: usize, make: fn(&Generator) -> Option<NodeId>) -> Production {
    Production { name, weight, make }
}

pub fn productions() -> impl Iterator<Item = &'static Production> + Clone {
    [
        scalars::PRODUCTIONS,
        arrays::PRODUCTIONS,
        reductions::PRODUCTIONS,
        features::PRODUCTIONS,
        ordering::PRODUCTIONS,
        control::PRODUCTIONS,
        loops::PRODUCTIONS,
    ]
    .into_iter()
    .flatten()
}

/// A program with the given inputs, the productions that made it, and how exact its result is. `None` if it
/// nests more deeply than a program may.
pub fn program(
    dice: &Dice,
    inputs: &[Type],
    settings: Settings,
) -> Option<(Program, Vec<&'static str>, Approximation)> {
    let g = Generator {
        b: Builder::default(),
        dice,
        settings,
        scope: RefCell::default(),
        steps_left: Cell::new(settings.steps),
        map_depth: Cell::new(0),
        functions: RefCell::default(),
        applied: RefCell::default(),
    };
    inputs.iter().for_each(|ty| g.offer(g.b.input(ty.clone())));
    g.scope.borrow_mut().open();
    g.take_steps(98);
    let (result, approximation) = g.maybe_inexact(g.harvest());
    let program = match g.b.finish(result) {
        Err(error) if error.kind() == ErrorKind::Limit => return None,
        program => program.expect("a generated program is well typed"),
    };
    Some((program, g.applied.into_inner(), approximation))
}

pub fn is_broken_assumption(failure: &Error) -> bool {
    failure.message() == BROKEN_ASSUMPTION
}

/// Its methods take `&self`, as the builder's do, so that closures can nest.
struct Generator<'a> {
    b: Builder,
    dice: &'a Dice,
    settings: Settings,
    scope: RefCell<Scope>,
    steps_left: Cell<usize>,
    map_depth: Cell<usize>,
    /// Those that a step may call.
    functions: RefCell<Vec<loops::Function>>,
    applied: RefCell<Vec<&'static str>>,
}

impl Generator<'_> {
    /// Takes steps, each with a chance of `percent`, until the first that it does not take.
    fn take_steps(&self, percent: usize) {
        let may_step = || self.steps_left.get() > 0 && self.map_depth.get() <= MAX_MAP_DEPTH;
        while may_step() && self.dice.span(|| self.dice.chance(percent).then(|| self.step()).is_some()) {}
    }

    fn step(&self) {
        self.steps_left.update(|steps| steps - 1);
        let production = self.dice.weighted(productions().map(|production| (production.weight, production)));
        let production = production.expect("there are productions");
        if let Some(value) = (production.make)(self) {
            self.applied.borrow_mut().push(production.name);
            self.offer(value);
        }
    }

    /// Fills a region: takes some steps with `params` in scope, and then gives the `result`.
    fn block(&self, params: &[NodeId], result: impl FnOnce() -> NodeId) -> NodeId {
        let outer = self.scope.borrow_mut().open();
        params.iter().for_each(|&param| self.offer(param));
        self.take_steps(62);
        let result = result();
        self.scope.borrow_mut().close(outer);
        result
    }

    /// [`Generator::block`], for a region in a new map.
    fn per_element(&self, params: &[NodeId], result: impl FnOnce() -> NodeId) -> NodeId {
        self.map_depth.update(|depth| depth + 1);
        let result = self.block(params, result);
        self.map_depth.update(|depth| depth - 1);
        result
    }

    /// The body of a map, of any type.
    fn body(&self, params: &[NodeId]) -> NodeId {
        self.per_element(params, || self.harvest())
    }

    /// The body of a map, of the type `ty`.
    fn body_of(&self, ty: impl Into<Type>, params: &[NodeId]) -> NodeId {
        self.per_element(params, || self.value_of(&ty.into()))
    }

    /// Whether to leave out what would keep an operation from failing.
    fn takes_risk(&self) -> bool {
        self.dice.chance(if self.settings.reckless { 35 } else { 8 })
    }

    /// Assumes that the number `x` is not finite, or is whole and at most the `f64` `limit` in size.
    fn assume_small(&self, x: NodeId, limit: NodeId) {
        if self.settings.floats == Floats::Exact {
            let b = &self.b;
            let x = b.unary(UnaryOp::Abs, b.cast(x, ScalarType::F64));
            let small = b.binary(BinaryOp::And, b.eq(b.unary(UnaryOp::Floor, x), x), b.le(x, limit));
            // Only for finite `x` is `x - x` zero.
            let ok = b.binary(BinaryOp::Or, small, b.is_nan(b.binary(BinaryOp::Sub, x, x)));
            b.apply(Op::Require(Fault::Stated(ErrorKind::Limit, BROKEN_ASSUMPTION)), &[ok, ok]);
        }
    }
}

/// Whole numbers up to this size, and their differences, are exact in every float type.
const EXACT: f64 = (1 << 23) as f64;
