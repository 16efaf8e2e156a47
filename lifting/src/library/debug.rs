//! Printing from inside a program.

use crate::nested::{Builder, NodeId, Op};

impl Builder {
    /// `value`, after writing `label` and its scalars on a line of the standard error stream.
    ///
    /// An array shows there as its length. Each of its elements has an earlier line, which starts with its position in
    /// each array around it.
    pub fn debug(&self, label: &'static str, value: NodeId) -> NodeId {
        self.print(label, &[], value, value)
    }

    /// `result`, after the lines for `shown`, which stands at `positions`.
    fn print(&self, label: &'static str, positions: &[NodeId], shown: NodeId, result: NodeId) -> NodeId {
        let scalars = self.leaves(shown).into_iter().map(|leaf| match self.ty(leaf).scalar() {
            Some(_) => leaf,
            // The length is the count of the elements' lines, so that this line needs them all.
            None => self.sum(self.generate(self.len(leaf), |i| {
                self.print(label, &[positions, &[i]].concat(), self.read(leaf, i), self.literal(1u64))
            })),
        });
        let args: Vec<_> = [result].into_iter().chain(positions.iter().copied()).chain(scalars).collect();
        self.apply(Op::Print(label), &args)
    }
}
