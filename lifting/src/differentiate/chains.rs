//! Loops, and reductions and scans with a user's operator. Each is a *chain* of states, in which a step leads from each
//! to the next. It is differentiated in three parts:
//!
//! 1. the array of the states;
//! 2. the array of their gradients, last to first. Only a loop needs to find these in turn;
//! 3. the steps, as the elements of one map. So what they read from around them costs what it would in any map, and the
//!    gradient of a weight that every round uses is one sum of products.

use super::formula::{FormulaId, Var};
use super::term::{Binder, Reach, Step, Term};
use super::{Sweep, holds_floats};
use crate::nested::{Args, Builder, Mark, Node, NodeId, Op};
use flatwork_segmented::BinaryOp::*;
use std::cell::RefCell;

/// A scan of more floats than this gets its gradients in turn: in parallel, each step is a matrix of that order.
const MAX_ORDER: usize = 6;

/// The step from the state at a position to the next, as a function of that state.
type Link<'a> = &'a mut dyn FnMut(NodeId, NodeId) -> NodeId;

impl Sweep<'_> {
    pub(super) fn chain(&mut self, id: NodeId, node: &Node, scope: &[Binder], gradient: FormulaId) {
        let (b, step) = (self.b, node.regions[node.regions.len() - 1]);
        // An inclusive scan starts from its first item, and takes the next in its first step.
        let skipped = u64::from(node.op == Op::ScanWith && node.args.len() == 1);
        let (states, gradients) = self.states_and_gradients(id, node, scope, gradient, skipped);

        let (count, [zero, one]) = (self.f.len(states), [0u64, 1].map(|n| self.f.literal(n)));
        let (has_first, at_least_one) = (self.f.is_positive(count), self.f.binary(Max, count, one));
        let of_first = self.f.at(gradients, zero);
        let if_any = [scope, &[Binder::Guard(has_first)]].concat();
        for term in self.take_apart(if node.op == Op::ScanWith { &if_any } else { scope }, of_first) {
            let term = if skipped == 1 { term.under(Step::at(zero, Reach::Unknown)) } else { term };
            self.send(node.args[node.args.len() - 1], term);
        }

        let items = node.op.has_operator().then(|| self.value(node.args[0]));
        let steps = match items {
            Some(items) if node.op == Op::ReduceWith => self.f.len(items),
            _ => self.f.binary(WrappingSub, at_least_one, one),
        };
        let (inside, index) = (self.open_loop(scope, step, steps), self.f.var(Var::Of(step)));
        let next = self.f.binary(WrappingAdd, index, one);
        self.values.insert(b.param(step, 0), self.f.at(states, index));
        if let Some(items) = items {
            let position = if skipped == 1 { next } else { index };
            self.values.insert(b.param(step, 1), self.f.at(items, position));
            self.positions.insert(b.param(step, 1), position);
        }
        let of_next = self.f.at(gradients, next);
        self.send_whole(b.result(step), &inside, of_next);
    }

    /// Hands a term of an operator's right operand on to the array of items.
    pub(super) fn item(&mut self, param: NodeId, scope: &[Binder], term: Term) {
        let (items, index) = (self.items[&param], self.positions[&param]);
        let reach = if self.covers(scope[scope.len() - 1].formula(), items) { Reach::All } else { Reach::Unknown };
        self.send(items, term.under(Step::at(index, reach)));
    }

    fn states_and_gradients(
        &mut self,
        id: NodeId,
        node: &Node,
        scope: &[Binder],
        gradient: FormulaId,
        skipped: u64,
    ) -> (FormulaId, FormulaId) {
        let (b, step, first) = (self.b, node.regions[node.regions.len() - 1], self.value(node.args[0]));
        let states = match node.op {
            Op::While => self.compute_with(scope, node, [first], |replay, [first]| {
                let replay = RefCell::new(replay);
                let run = |region, state| replay.borrow_mut().call(region, &[state]);
                b.trace(first, |state| run(node.regions[0], state), |state| run(step, state))
            }),
            Op::ReduceWith => {
                let identity = self.value(node.args[1]);
                self.compute_with(scope, node, [first, identity], |replay, [items, identity]| {
                    b.scan(b.push(items, identity), identity, |left, right| replay.call(step, &[left, right]))
                })
            }
            _ => self.value(id),
        };
        let first = if node.op.has_operator() { first } else { states };
        let gradients =
            self.compute_with(scope, node, [first, states, gradient], |replay, [items, states, d]| match node.op {
                Op::While => b.unwind(states, d, None, &mut |_, state| replay.call(step, &[state])),
                Op::Mark(Mark::Trace) => b.unwind_all(states, d, &mut |_, state| replay.call(step, &[state])),
                Op::ReduceWith => b.unreduce(items, states, d, &mut |left, right| replay.call(step, &[left, right])),
                _ => b.or_blank(b.not(b.is_empty(states)), || {
                    b.unscan(states, d, &mut |position, state| {
                        replay.call(step, &[state, b.read(items, b.binary(WrappingAdd, position, b.literal(skipped)))])
                    })
                }),
            });
        (states, gradients)
    }
}

/// Each of these gives the gradients of all the states.
impl Builder {
    /// In turn, from the gradient of the `last`. Each earlier state may have one of its `own` too.
    fn unwind(&self, states: NodeId, last: NodeId, own: Option<NodeId>, link: Link) -> NodeId {
        let start = self.tuple(&[self.predecessor(self.len(states)), last]);
        let has_earlier = |progress| self.ne(self.field(progress, 0), self.literal(0u64));
        let backwards = self.trace(start, has_earlier, |progress| {
            let position = self.predecessor(self.field(progress, 0));
            let passed = self.through(self.read(states, position), self.field(progress, 1), |x| link(position, x));
            self.tuple(&[position, own.map_or(passed, |own| self.add_floats(passed, self.read(own, position)))])
        });
        self.reverse(self.column(backwards, 1))
    }

    fn unwind_all(&self, states: NodeId, own: NodeId, link: Link) -> NodeId {
        self.unwind(states, self.read(own, self.predecessor(self.len(states))), Some(own), link)
    }

    /// The operator is associative, so one application leads from any state to the result.
    fn unreduce(&self, items: NodeId, states: NodeId, gradient: NodeId, op: Link) -> NodeId {
        let rest = self.reverse(self.scan_inclusive(self.reverse(items), |right, left| op(left, right)));
        let earlier = self.generate(self.len(items), |position| {
            self.through(self.read(states, position), gradient, |state| op(state, self.read(rest, position)))
        });
        self.push(earlier, gradient)
    }

    /// Each gradient is an affine function of the next, and such functions compose in a scan.
    fn unscan(&self, states: NodeId, own: NodeId, link: Link) -> NodeId {
        let last = self.predecessor(self.len(states));
        let (sample, floats) = (self.read(own, last), |value| self.floats(value));
        let order = floats(sample).len();
        if order > MAX_ORDER || self.ty(sample).holds_array() {
            return self.unwind_all(states, own, link);
        }
        // A function is the pair of its columns and its constant.
        let functions = self.generate(self.len(states), |position| {
            let columns = self.or_blank(self.lt(position, last), || {
                let x = self.variable(self.read(states, position));
                let y = link(position, x);
                let column = |chosen| {
                    let unit = self.with_floats(y, |k, float| self.number_like(float, f64::from(k == chosen)));
                    self.tuple(&floats(self.sweep(x, y, unit, None)))
                };
                self.tuple(&(0..order).map(column).collect::<Args>())
            });
            self.tuple(&[columns, self.tuple(&floats(self.read(own, position)))])
        });
        let composed = self.scan_inclusive(self.reverse(functions), |inner, outer| {
            let ([inner_columns, inner_constant], [columns, constant]) = (self.fields(inner), self.fields(outer));
            let column = |k| self.combination(columns, self.field(inner_columns, k));
            let constant = self.add_floats(self.combination(columns, inner_constant), constant);
            self.tuple(&[self.tuple(&(0..order).map(column).collect::<Args>()), constant])
        });
        self.zip_with(states, self.reverse(composed), |state, function| {
            self.with_floats(state, |k, _| self.field(self.field(function, 1), k))
        })
    }

    /// The gradient of `x`, given that of `f(x)`.
    fn through(&self, x: NodeId, gradient: NodeId, f: impl FnOnce(NodeId) -> NodeId) -> NodeId {
        let x = self.variable(x);
        self.sweep(x, f(x), gradient, None)
    }

    /// The sum of the tuples `columns`, each times one of the tuple `weights`.
    fn combination(&self, columns: NodeId, weights: NodeId) -> NodeId {
        let scaled = self.leaves(weights).into_iter().enumerate().map(|(k, weight)| {
            self.with_floats(self.field(columns, k), |_, float| {
                self.binary(Mul, float, self.ty(float).scalar().map_or(weight, |ty| self.cast(weight, ty)))
            })
        });
        scaled.reduce(|total, next| self.add_floats(total, next)).unwrap_or(weights)
    }

    /// `a`, with the floats of `b` added to its own.
    fn add_floats(&self, a: NodeId, b: NodeId) -> NodeId {
        self.zip_each(a, b, &mut |a, b| if holds_floats(&self.ty(a)) { self.binary(Add, a, b) } else { a })
    }

    fn floats(&self, value: NodeId) -> Vec<NodeId> {
        self.leaves(value).into_iter().filter(|&leaf| holds_floats(&self.ty(leaf))).collect()
    }

    /// `value`, which holds no array, with `f` of the number and the value of each float.
    fn with_floats(&self, value: NodeId, f: impl Fn(usize, NodeId) -> NodeId) -> NodeId {
        let mut numbers = 0..;
        self.each(value, &mut |x| if holds_floats(&self.ty(x)) { f(numbers.next().unwrap_or(0), x) } else { x })
    }
}
