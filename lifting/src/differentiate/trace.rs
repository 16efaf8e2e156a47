//! The array of all the states of a loop.
//!
//! A loop stores its state in each round, so to push each state on one array would take quadratic time. Instead the
//! rounds run in blocks that double in size, each made of two halves. Of `n` states, each is copied `log n` times.

use crate::nested::{Builder, Mark, NodeId, Op, replay::Replay};
use flatwork_segmented::BinaryOp::*;
use flatwork_segmented::Type;

/// The number of states that are pushed one at a time.
const SHORT_BLOCK: u64 = 8;

impl Builder {
    /// `first`, and each state that `step` gives while the one before passes `test`.
    pub(super) fn trace(
        &self,
        first: NodeId,
        mut test: impl FnMut(NodeId) -> NodeId,
        step: impl FnOnce(NodeId) -> NodeId,
    ) -> NodeId {
        let step = self.region(&[self.ty(first)], |state| step(state[0]));
        // A run is the states that have been left, the current one, and whether that passes the test.
        let start = self.tuple(&[self.empty(&self.ty(first)), first, test(first)]);
        let mut advance = |run| {
            let [left, state] = self.fields(run);
            let next = Replay::of(self, &[step]).call(step, &[state]);
            self.tuple(&[self.push(left, state), next, test(next)])
        };
        let goes_on = |progress| self.field(self.field(progress, 0), 2);
        let end = self.while_loop(self.tuple(&[start, self.literal(SHORT_BLOCK)]), goes_on, |progress| {
            let [run, size] = self.fields(progress);
            let longer = self.extend_run(run, |state| self.block(state, size, &self.ty(start), &mut advance));
            self.tuple(&[longer, self.binary(WrappingAdd, size, size)])
        });
        let [left, last] = self.fields(self.field(end, 0));
        self.apply_with(Op::Mark(Mark::Trace), &[self.push(left, last), first], &[step])
    }

    /// The run of at most `size` rounds from `state`, which passes the test.
    fn block(&self, state: NodeId, size: NodeId, run: &Type, advance: impl FnOnce(NodeId) -> NodeId) -> NodeId {
        self.fix(self.tuple(&[state, size]), run, |block, argument| {
            let [state, size] = self.fields(argument);
            let one_by_one = || {
                let goes_on = |run| self.binary(And, self.field(run, 2), self.lt(self.len(self.field(run, 0)), size));
                self.while_loop(self.tuple(&[self.empty(&self.ty(state)), state, self.literal(true)]), goes_on, advance)
            };
            let in_halves = || {
                let half = |state| block(self.tuple(&[state, self.binary(Shr, size, self.literal(1u64))]));
                let first = half(state);
                self.cond(self.field(first, 2), || self.extend_run(first, half), || first)
            };
            self.cond(self.le(size, self.literal(SHORT_BLOCK)), one_by_one, in_halves)
        })
    }

    /// `run`, and then the run that `more` gives from where that ends.
    fn extend_run(&self, run: NodeId, more: impl FnOnce(NodeId) -> NodeId) -> NodeId {
        let [left, state, goes_on] = self.fields(more(self.field(run, 1)));
        self.tuple(&[self.append(self.field(run, 0), left), state, goes_on])
    }
}
