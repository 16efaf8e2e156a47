//! Operations on every scalar of a value, through arrays and tuples of any depth.

use crate::nested::{Args, Builder, NodeId};
use flatwork_segmented::{BinaryOp, Type};

impl Builder {
    /// `x` with `f` applied to each scalar. `f` is called for each scalar in the type of `x`, in order.
    pub fn each(&self, x: NodeId, f: &mut dyn FnMut(NodeId) -> NodeId) -> NodeId {
        match self.ty(x) {
            Type::Scalar(_) => f(x),
            Type::Tuple(fields) => {
                self.tuple(&(0..fields.len()).map(|index| self.each(self.field(x, index), f)).collect::<Args>())
            }
            Type::Array(_) => self.scale_rows(self.map(x, |element| self.each(element, f)), x, f),
        }
    }

    /// `f` of the corresponding scalars of two values of one type; an error if their shapes differ.
    pub fn zip_each(&self, a: NodeId, b: NodeId, f: &mut dyn FnMut(NodeId, NodeId) -> NodeId) -> NodeId {
        match self.ty(a) {
            ty if ty != self.ty(b) => self.reject(b, &ty.to_string()),
            Type::Scalar(_) => f(a, b),
            Type::Tuple(fields) => {
                let field = |index| self.zip_each(self.field(a, index), self.field(b, index), f);
                self.tuple(&(0..fields.len()).map(field).collect::<Args>())
            }
            Type::Array(_) if let Some(updated) = self.update_rows(a, b, f) => updated,
            Type::Array(_) => self.zip_with(a, b, |a, b| self.zip_each(a, b, f)),
        }
    }

    /// `a op b`, scalar by scalar. An operand that is one scalar meets every scalar of the other.
    pub fn elementwise(&self, op: BinaryOp, a: NodeId, b: NodeId) -> NodeId {
        match (self.ty(a), self.ty(b)) {
            (_, Type::Scalar(_)) => self.each(a, &mut |a| self.binary(op, a, b)),
            (Type::Scalar(_), _) => self.each(b, &mut |b| self.binary(op, a, b)),
            _ => self.zip_each(a, b, &mut |a, b| self.binary(op, a, b)),
        }
    }

    /// The array of all the scalars of `x`, which have one type, in the order in which `x` is written.
    pub fn flatten(&self, x: NodeId) -> NodeId {
        match self.ty(x) {
            Type::Scalar(_) => self.repeat(x, self.literal(1u64)),
            Type::Tuple(fields) => {
                let parts: Args = (0..fields.len()).map(|index| self.flatten(self.field(x, index))).collect();
                let Some(&first) = parts.first() else { return self.reject(x, "numbers") };
                self.concat(self.array(&self.ty(first), &parts))
            }
            Type::Array(element) => match *element {
                Type::Scalar(_) => x,
                Type::Tuple(_) => self.flat_map(x, |element| self.flatten(element)),
                Type::Array(_) => self.flatten(self.concat(x)),
            },
        }
    }
}
