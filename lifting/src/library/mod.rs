//! The composite operations of the language, as methods of [`Builder`] over the primitives of [`Op`].
//!
//! They are untyped, so that every front end shares one definition. Like the builder's own methods they never fail or
//! panic: an operand of the wrong type is a mistake that [`Builder::finish`] reports.
//!
//! A map whose body only rearranges (tuples, reads, selects, arithmetic that cannot fail) is a *view*, which the
//! flattener never stores. So operations such as `slice` check their arguments once, on the length of their result,
//! and keep the body free of anything that can fail.

mod arrays;
mod control;
mod debug;
mod filters;
mod options;
mod order;
mod pairs;
mod random;
mod reductions;
mod rows;
mod scalars;
mod sorting;
mod stable;
mod tensors;
#[cfg(test)]
mod tests;
mod updates;
mod variants;

use crate::Fault;
use crate::nested::{Args, Builder, NodeId, Op};
use flatwork_segmented::{Error, ErrorKind, ScalarType, ScalarValue, Type};

impl Builder {
    /// The tuple of `fields`.
    pub fn tuple(&self, fields: &[NodeId]) -> NodeId {
        self.apply(Op::Tuple, fields)
    }

    /// One field of a tuple.
    pub fn field(&self, tuple: NodeId, index: usize) -> NodeId {
        self.apply(Op::Field(index.try_into().unwrap_or(u32::MAX)), &[tuple])
    }

    /// Zero, `false`, an empty array, or a tuple of those.
    pub fn blank(&self, ty: &Type) -> NodeId {
        match ty {
            Type::Scalar(ty) => self.number(*ty, 0.0),
            Type::Tuple(fields) => self.tuple(&fields.iter().map(|field| self.blank(field)).collect::<Args>()),
            Type::Array(element) => self.empty(element),
        }
    }

    /// The first `N` fields of a tuple.
    pub(crate) fn fields<const N: usize>(&self, tuple: NodeId) -> [NodeId; N] {
        std::array::from_fn(|index| self.field(tuple, index))
    }

    /// The parts of a value, with tuples taken apart to any depth.
    pub(crate) fn leaves(&self, x: NodeId) -> Vec<NodeId> {
        let Type::Tuple(fields) = self.ty(x) else { return vec![x] };
        (0..fields.len()).flat_map(|index| self.leaves(self.field(x, index))).collect()
    }

    /// `value` in the type `ty`; an infinity is the nearer end of an integer type's range.
    pub(crate) fn number(&self, ty: ScalarType, value: f64) -> NodeId {
        self.literal(ScalarValue::from_float(ty, value))
    }

    /// `value` in the type of the scalar `like`.
    pub(crate) fn number_like(&self, like: NodeId, value: f64) -> NodeId {
        self.number(self.scalar_type(like), value)
    }

    /// `value`, or an error where `ok` is false. Each of `details` replaces the next `{}` of the message.
    pub fn require(
        &self,
        value: NodeId,
        ok: NodeId,
        kind: ErrorKind,
        message: &'static str,
        details: &[NodeId],
    ) -> NodeId {
        self.apply(Op::Require(Fault::Stated(kind, message)), &[&[value, ok], details].concat())
    }

    /// Records that `node` is not what an operation takes, and gives a placeholder.
    pub(crate) fn reject(&self, node: NodeId, expected: &str) -> NodeId {
        self.fail(Error::new(ErrorKind::Staging, format!("expected {expected}, found {}", self.ty(node))))
    }

    /// The type of a scalar. Anything else is a mistake, after which any type will do.
    fn scalar_type(&self, x: NodeId) -> ScalarType {
        self.ty(x).scalar().unwrap_or_else(|| {
            self.reject(x, "a scalar");
            ScalarType::U64
        })
    }

    /// The element type of an array. Anything else is a mistake, after which any type will do.
    fn element_type(&self, xs: NodeId) -> Type {
        self.ty(xs).element().cloned().unwrap_or_else(|| self.ty(self.reject(xs, "an array")))
    }
}
