//! Branches, assertions, loops and recursion.

use crate::nested::{Builder, NodeId, Op, RegionId};
use flatwork_segmented::BinaryOp::*;
use flatwork_segmented::{ErrorKind, Type, UnaryOp};

impl Builder {
    /// One of two values of any one type, both already computed.
    pub fn select(&self, condition: NodeId, yes: NodeId, no: NodeId) -> NodeId {
        self.apply(Op::Select, &[condition, yes, no])
    }

    /// `yes()` or `no()`. Only the side that is taken runs.
    pub fn cond(&self, condition: NodeId, yes: impl FnOnce() -> NodeId, no: impl FnOnce() -> NodeId) -> NodeId {
        self.apply_with(Op::Cond, &[condition], &[self.branch(yes), self.branch(no)])
    }

    /// `a && b()`.
    pub fn and(&self, a: NodeId, b: impl FnOnce() -> NodeId) -> NodeId {
        self.cond(a, b, || self.literal(false))
    }

    /// `a || b()`.
    pub fn or(&self, a: NodeId, b: impl FnOnce() -> NodeId) -> NodeId {
        self.cond(a, || self.literal(true), b)
    }

    /// `value`, or an error with `message` where `condition` is false.
    pub fn ensure(&self, condition: NodeId, message: &'static str, value: NodeId) -> NodeId {
        self.require(value, condition, ErrorKind::Assertion, message, &[])
    }

    /// Applies `step` to the state for as long as it passes `test`.
    pub fn while_loop(
        &self,
        init: NodeId,
        test: impl FnOnce(NodeId) -> NodeId,
        step: impl FnOnce(NodeId) -> NodeId,
    ) -> NodeId {
        let state = [self.ty(init)];
        let regions = [self.region(&state, |state| test(state[0])), self.region(&state, |state| step(state[0]))];
        self.apply_with(Op::While, &[init], &regions)
    }

    /// Applies `step` to the state and each element in turn.
    pub fn fold(&self, xs: NodeId, init: NodeId, step: impl FnOnce(NodeId, NodeId) -> NodeId) -> NodeId {
        let len = self.len(xs);
        let advance = |progress| {
            let [state, position] = self.fields(progress);
            self.tuple(&[step(state, self.read(xs, position)), self.successor(position)])
        };
        let unfinished = |progress| self.lt(self.field(progress, 1), len);
        self.field(self.while_loop(self.tuple(&[init, self.literal(0u64)]), unfinished, advance), 0)
    }

    /// Applies a recursive function, whose result has the type `result`. `body` gets the function and its argument.
    pub fn fix(
        &self,
        argument: NodeId,
        result: &Type,
        body: impl FnOnce(&dyn Fn(NodeId) -> NodeId, NodeId) -> NodeId,
    ) -> NodeId {
        let function = self.region(&[result.clone(), self.ty(argument)], |params| {
            body(&|argument| self.apply(Op::Recurse, &[params[0], argument]), params[1])
        });
        self.apply_with(Op::Fix, &[argument], &[function])
    }

    /// Repeats `step` until no number of the state moves by more than `tolerance`.
    ///
    /// It is an error if the state holds NaN or changes shape, or if it still moves in round `max_rounds`.
    pub fn until_converged(
        &self,
        init: NodeId,
        tolerance: NodeId,
        max_rounds: NodeId,
        step: impl FnOnce(NodeId) -> NodeId,
    ) -> NodeId {
        let (max_rounds, no_rounds) = (self.size(max_rounds), self.literal(0u64));
        let still_moves = |state| {
            let [_, rounds, change] = self.fields(state);
            let stop =
                |value, ok, message| self.require(value, ok, ErrorKind::NotConverged, message, &[rounds, change]);
            let settled = self.binary(And, self.ne(rounds, no_rounds), self.le(change, tolerance));
            let moves = stop(self.not(settled), self.not(self.is_nan(change)), "the iteration met NaN in round {}");
            let in_time = self.binary(Or, self.not(moves), self.lt(rounds, max_rounds));
            stop(moves, in_time, "no convergence in {} rounds: the last change was {}")
        };
        let advance = |state| {
            let [old, rounds] = self.fields(state);
            let new = step(old);
            self.tuple(&[new, self.successor(rounds), self.largest_change(old, new)])
        };
        let start = self.tuple(&[init, no_rounds, self.number_like(tolerance, f64::INFINITY)]);
        self.field(self.while_loop(start, still_moves, advance), 0)
    }

    /// `f()` where `condition` holds, and a blank value of its type elsewhere.
    pub(crate) fn or_blank(&self, condition: NodeId, f: impl FnOnce() -> NodeId) -> NodeId {
        let yes = self.branch(f);
        let ty = self.ty(self.inspect(|program| program.regions[yes].result));
        self.apply_with(Op::Cond, &[condition], &[yes, self.branch(|| self.blank(&ty))])
    }

    fn branch(&self, side: impl FnOnce() -> NodeId) -> RegionId {
        self.region(&[], |_| side())
    }

    /// The greatest distance between corresponding numbers, or NaN if there is one.
    fn largest_change(&self, old: NodeId, new: NodeId) -> NodeId {
        let changes = self.leaf_pairs(old, new).into_iter().map(|(old, new)| match self.ty(old) {
            Type::Array(_) => self.max(self.zip_with(old, new, |old, new| self.largest_change(old, new))),
            _ => self.distance(old, new),
        });
        changes.reduce(|a, b| self.maximum(a, b)).unwrap_or_else(|| self.reject(old, "numbers"))
    }

    /// `|a - b|`: zero between equal infinities, and at most the greatest value of an integer type.
    fn distance(&self, a: NodeId, b: NodeId) -> NodeId {
        if self.scalar_type(a).is_float() {
            return self.select(
                self.eq(a, b),
                self.number_like(a, 0.0),
                self.unary(UnaryOp::Abs, self.binary(Sub, a, b)),
            );
        }
        let wrapped = self.binary(WrappingSub, self.maximum(a, b), self.minimum(a, b));
        self.sign_check(wrapped).map_or(wrapped, |fits| self.select(fits, wrapped, self.number_like(a, f64::INFINITY)))
    }
}
