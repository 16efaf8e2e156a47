//! Keeping some of the elements.

use crate::nested::{Builder, NodeId};
use flatwork_segmented::ScalarType;

impl Builder {
    /// The elements that pass `keep`, in order.
    pub fn filter(&self, xs: NodeId, keep: impl FnOnce(NodeId) -> NodeId) -> NodeId {
        self.filter_map(xs, |x| self.tuple(&[keep(x), x]))
    }

    /// The payloads of the options that `f` gives, in order.
    pub fn filter_map(&self, xs: NodeId, f: impl FnOnce(NodeId) -> NodeId) -> NodeId {
        self.compact(self.len(xs), |i| self.fields(f(self.read(xs, i))))
    }

    /// The pair of the elements that pass `test` and those that fail it, each in order.
    pub fn partition(&self, xs: NodeId, test: impl FnOnce(NodeId) -> NodeId) -> NodeId {
        let passes = self.map(xs, test);
        let passed = self.compact(self.len(xs), |i| [self.read(passes, i), self.read(xs, i)]);
        let failed = self.compact(self.len(xs), |i| [self.not(self.read(passes, i)), self.read(xs, i)]);
        self.tuple(&[passed, failed])
    }

    /// `candidate` gives, for each position below `len`, whether to keep an element, and the element.
    ///
    /// The flattener knows this form, rows of no element or one put end to end, and fuses it with its consumer.
    pub(super) fn compact(&self, len: NodeId, candidate: impl FnOnce(NodeId) -> [NodeId; 2]) -> NodeId {
        self.concat(self.generate(len, |i| {
            let [keep, element] = candidate(i);
            self.generate(self.cast(self.condition(keep), ScalarType::U64), |_| element)
        }))
    }
}
