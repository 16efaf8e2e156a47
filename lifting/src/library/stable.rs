//! Stabilising rewrites: the textbook's formula is recorded as one that does not overflow or cancel on the way.
//!
//! They are made while staging, so a gradient is that of the stable form, and every back end means the same by it.
//!
//! | written | recorded |
//! |---|---|
//! | `ln(1 + x)`, `exp(x) - 1` | `ln_1p(x)`, `exp_m1(x)` |
//! | `1 / (1 + exp(x))` | `sigmoid(-x)` |
//! | `ln` of sums, products and quotients of `exp`s | the same in logarithms, with `logsumexp` for a sum |
//! | `ln(1 - a / (a + b))`, for such `a` and `b` | `ln(b / (a + b))`, in logarithms |
//!
//! The operand may be an element of an array. Then what is wanted of it is made beside that array, for all its elements.

use crate::nested::{Builder, NodeId, Op, replay::Replay};
use flatwork_segmented::BinaryOp::{self, *};
use flatwork_segmented::{Reduction, UnaryOp};
use std::cell::Cell;

/// How many nodes a rewrite looks at, which keeps staging linear.
const REACH: u32 = 128;

/// What is wanted of a float `y`.
#[derive(Clone, Copy)]
enum Goal {
    /// `x`, where `y = exp(x)`.
    Exponent,
    /// `x`, where `y = 1 + x`.
    Excess,
    /// `ln(y)`, where `y` is built from `exp`s and positive constants.
    Log,
    /// `ln(1 - y)`, where `y` is one such part of a sum of two, divided by the sum.
    LogOfRest,
}

/// A step from a value towards the float.
#[derive(Clone, Copy)]
enum Step {
    Field(u32),
    Element,
}

impl Builder {
    /// `op(x)` in a stable form, if it has one.
    pub(super) fn stable_unary(&self, op: UnaryOp, x: NodeId) -> Option<NodeId> {
        match op {
            UnaryOp::Ln => {
                self.seek(Goal::Log, x).or_else(|| Some(self.plain(UnaryOp::Ln1p, self.seek(Goal::Excess, x)?)))
            }
            UnaryOp::Ln1p => self.seek(Goal::Log, x).map(|log| self.softplus(log)),
            _ => None,
        }
    }

    /// `a op b` in a stable form, if it has one.
    pub(super) fn stable_binary(&self, op: BinaryOp, a: NodeId, b: NodeId) -> Option<NodeId> {
        let less_one = |y| Some(self.plain(UnaryOp::ExpM1, self.seek(Goal::Exponent, y)?));
        match (op, self.float_literal(a), self.float_literal(b)) {
            (_, None, None) => None,
            _ if self.ty(a) != self.ty(b) => None,
            (Sub, _, Some(1.0)) | (Add, _, Some(-1.0)) => less_one(a),
            (Add, Some(-1.0), _) => less_one(b),
            (Sub, Some(1.0), _) => less_one(b).map(|x| self.apply(Op::Binary(Sub), &[self.number_like(x, 0.0), x])),
            (Div, Some(1.0), _) => {
                let exponent = self.seek(Goal::Exponent, self.seek(Goal::Excess, b)?)?;
                Some(self.sigmoid(self.plain(UnaryOp::Neg, exponent)))
            }
            _ => None,
        }
    }

    /// `op(x)`, just as it is written.
    pub(super) fn plain(&self, op: UnaryOp, x: NodeId) -> NodeId {
        self.apply(Op::Unary(op), &[x])
    }

    fn seek(&self, goal: Goal, y: NodeId) -> Option<NodeId> {
        if self.has_failed() || !self.is_visible(y) || !self.ty(y).scalar()?.is_float() {
            return None;
        }
        let search = Search { b: self, reach: Cell::new(REACH), met_exp: Cell::new(false) };
        let found = self.draft(|| search.find(goal, y, &[]));
        found.filter(|_| search.met_exp.get() || matches!(goal, Goal::Excess))
    }

    fn float_literal(&self, x: NodeId) -> Option<f64> {
        let Op::Literal(value) = self.inspect(|program| program.nodes[x].op) else { return None };
        value.ty().is_float().then(|| value.as_float())
    }

    /// `ln(exp(a) + exp(b))`.
    fn log_add(&self, a: NodeId, b: NodeId) -> NodeId {
        let rises = self.lt(a, b);
        let (high, low) = (self.select(rises, b, a), self.select(rises, a, b));
        // Beside an infinity the other term counts for nothing, and their difference may be NaN.
        let is_infinite = self.eq(self.plain(UnaryOp::Abs, high), self.number_like(a, f64::INFINITY));
        let is_alone = self.binary(And, is_infinite, self.not(self.is_nan(low)));
        let gap = self.select(is_alone, self.number_like(a, f64::NEG_INFINITY), self.binary(Sub, low, high));
        self.binary(Add, high, self.plain(UnaryOp::Ln1p, self.plain(UnaryOp::Exp, gap)))
    }
}

struct Search<'b> {
    b: &'b Builder,
    reach: Cell<u32>,
    met_exp: Cell<bool>,
}

impl Search<'_> {
    /// The goal for the floats that `path` leads to from `id`, in arrays as they are, made in the region of `id`.
    fn find(&self, goal: Goal, id: NodeId, path: &[Step]) -> Option<NodeId> {
        self.reach.set(self.reach.get().checked_sub(1)?);
        let (b, node) = (self.b, self.b.node(id));
        let within = |step, whole| self.find(goal, whole, &[&[step], path].concat());
        b.outside(node.home, || match (node.op, &node.args[..], path) {
            (Op::Field(field), &[tuple], _) => within(Step::Field(field), tuple),
            (Op::At, &[array, position], _) => Some(b.read(within(Step::Element, array)?, position)),
            (Op::Tuple, fields, [Step::Field(field), rest @ ..]) => self.find(goal, fields[*field as usize], rest),
            (Op::Map, &[len], [Step::Element, rest @ ..]) => {
                let (body, mut found) = (node.regions[0], None);
                let array = b.generate(len, |position| {
                    found = self.find(goal, Replay::of(b, &[body]).call(body, &[position]), rest);
                    found.unwrap_or(position)
                });
                found.and(Some(array))
            }
            (Op::Concat, &[rows], _) => Some(b.concat(within(Step::Element, rows)?)),
            (Op::Select, &[condition, yes, no], _) => {
                Some(b.select(condition, self.find(goal, yes, path)?, self.find(goal, no, path)?))
            }
            (op, args, []) => self.of_arithmetic(goal, id, op, args),
            _ => None,
        })
    }

    fn of_arithmetic(&self, goal: Goal, y: NodeId, op: Op, args: &[NodeId]) -> Option<NodeId> {
        let (b, log) = (self.b, |x| self.find(Goal::Log, x, &[]));
        let is_one = |x| b.float_literal(x) == Some(1.0);
        let binary = |op, x, y| b.apply(Op::Binary(op), &[x, y]);
        Some(match (goal, op, args) {
            (Goal::Exponent | Goal::Log, Op::Unary(UnaryOp::Exp), &[x]) => {
                self.met_exp.set(true);
                x
            }
            (Goal::Excess, Op::Binary(Add), &[one, x] | &[x, one]) if is_one(one) => x,
            (Goal::Excess, Op::Binary(Sub), &[one, x]) if is_one(one) => b.plain(UnaryOp::Neg, x),
            (Goal::Log, Op::Literal(_), _) => b.number_like(y, b.float_literal(y).filter(|&y| y > 0.0)?.ln()),
            // The count that a mean divides by.
            (Goal::Log, Op::Cast(_), &[n]) if b.ty(n).scalar()?.int_range()?.0 == 0 => b.plain(UnaryOp::Ln, y),
            (Goal::Log, Op::Binary(Mul), &[x, y]) => binary(Add, log(x)?, log(y)?),
            (Goal::Log, Op::Binary(Div), &[x, y]) => binary(Sub, log(x)?, log(y)?),
            (Goal::Log, Op::Binary(Add), &[x, y]) => b.log_add(log(x)?, log(y)?),
            (Goal::Log, Op::Binary(Sub), &[one, part]) if is_one(one) => self.find(Goal::LogOfRest, part, &[])?,
            (Goal::Log, Op::Reduce(Reduction::Sum), &[terms]) => {
                b.logsumexp(self.find(Goal::Log, terms, &[Step::Element])?)
            }
            (Goal::LogOfRest, Op::Binary(Div), &[part, total]) => {
                binary(Sub, log(self.rest(part, total)?)?, log(total)?)
            }
            _ => return None,
        })
    }

    /// Where `part` is one of the two terms of `total`, or a choice between them: the other.
    fn rest(&self, part: NodeId, total: NodeId) -> Option<NodeId> {
        if self.b.float_literal(part) == Some(1.0) {
            return self.find(Goal::Excess, total, &[]);
        }
        let (choice, sum) = (self.b.node(part), self.b.node(total));
        let (Op::Binary(Add), &[first, second]) = (sum.op, &sum.args[..]) else { return None };
        let other =
            |term| [(first, second), (second, first)].into_iter().find(|pair| pair.0 == term).map(|pair| pair.1);
        match choice.op {
            Op::Select => Some(self.b.select(choice.args[0], other(choice.args[1])?, other(choice.args[2])?)),
            _ => other(part),
        }
    }
}
