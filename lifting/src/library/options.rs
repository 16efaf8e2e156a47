//! Options. One is the tuple `(bool, T)`, and the payload of `None` is any valid value.

use crate::nested::{Builder, NodeId};
use flatwork_segmented::{ErrorKind, Type};

impl Builder {
    /// `Some(x)`.
    pub fn some(&self, x: NodeId) -> NodeId {
        self.tuple(&[self.literal(true), x])
    }

    /// `None`, with a payload of type `ty`.
    pub fn none(&self, ty: &Type) -> NodeId {
        self.tuple(&[self.literal(false), self.blank(ty)])
    }

    /// `Some(f())` where `condition` holds. Elsewhere it is `None`, and `f` does not run.
    pub fn then(&self, condition: NodeId, f: impl FnOnce() -> NodeId) -> NodeId {
        self.tuple(&[condition, self.or_blank(condition, f)])
    }

    /// Whether an option is `Some`.
    pub fn is_some(&self, option: NodeId) -> NodeId {
        self.field(option, 0)
    }

    /// Whether an option is `None`.
    pub fn is_none(&self, option: NodeId) -> NodeId {
        self.not(self.is_some(option))
    }

    /// The payload; an error for `None`.
    pub fn unwrap(&self, option: NodeId) -> NodeId {
        let [present, payload] = self.fields(option);
        self.require(payload, present, ErrorKind::Assertion, "called `unwrap` on `None`", &[])
    }

    /// The payload, or `default` for `None`.
    pub fn unwrap_or(&self, option: NodeId, default: NodeId) -> NodeId {
        let [present, payload] = self.fields(option);
        self.select(present, payload, default)
    }

    /// `some(payload)` or `none()`. Only the one that applies runs.
    pub fn option_case(
        &self,
        option: NodeId,
        some: impl FnOnce(NodeId) -> NodeId,
        none: impl FnOnce() -> NodeId,
    ) -> NodeId {
        let [present, payload] = self.fields(option);
        self.cond(present, || some(payload), none)
    }

    /// The option of `f` of the payload.
    pub fn option_map(&self, option: NodeId, f: impl FnOnce(NodeId) -> NodeId) -> NodeId {
        let [present, payload] = self.fields(option);
        self.then(present, || f(payload))
    }

    /// The option that `f` gives for the payload, or `None`.
    pub fn option_and_then(&self, option: NodeId, f: impl FnOnce(NodeId) -> NodeId) -> NodeId {
        let [present, payload] = self.fields(option);
        self.or_blank(present, || f(payload))
    }

    /// The option itself if its payload passes `keep`, or else `None`.
    pub fn option_filter(&self, option: NodeId, keep: impl FnOnce(NodeId) -> NodeId) -> NodeId {
        let [present, payload] = self.fields(option);
        self.tuple(&[self.and(present, || keep(payload)), payload])
    }
}
