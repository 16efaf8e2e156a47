//! Comparison of scalars, and of tuples of them in lexicographic order.

use crate::nested::{Args, Builder, NodeId};
use flatwork_segmented::BinaryOp::{self, *};
use flatwork_segmented::{Reduction, Type};

/// The end of the order that a search is for. NaN lies beyond both.
#[derive(Clone, Copy)]
pub(super) enum End {
    Least,
    Greatest,
}

impl End {
    pub(super) fn pick<T>(self, least: T, greatest: T) -> T {
        match self {
            Self::Least => least,
            Self::Greatest => greatest,
        }
    }

    pub(super) fn reduction(self) -> Reduction {
        self.pick(Reduction::Min, Reduction::Max)
    }
}

impl Builder {
    /// `a == b`.
    pub fn eq(&self, a: NodeId, b: NodeId) -> NodeId {
        self.combine_leaves(a, b, Eq, And).unwrap_or_else(|| self.literal(true))
    }

    /// `a != b`.
    pub fn ne(&self, a: NodeId, b: NodeId) -> NodeId {
        self.combine_leaves(a, b, Ne, Or).unwrap_or_else(|| self.literal(false))
    }

    /// `a < b`.
    pub fn lt(&self, a: NodeId, b: NodeId) -> NodeId {
        self.precedes(a, b, Lt)
    }

    /// `a <= b`.
    pub fn le(&self, a: NodeId, b: NodeId) -> NodeId {
        self.precedes(a, b, Le)
    }

    /// `a > b`.
    pub fn gt(&self, a: NodeId, b: NodeId) -> NodeId {
        self.lt(b, a)
    }

    /// `a >= b`.
    pub fn ge(&self, a: NodeId, b: NodeId) -> NodeId {
        self.le(b, a)
    }

    /// The lesser of two, and `a` if they are equal. NaN counts as the least.
    pub fn minimum(&self, a: NodeId, b: NodeId) -> NodeId {
        self.nearer(End::Least, a, b)
    }

    /// The greater of two, and `a` if they are equal. NaN counts as the greatest.
    pub fn maximum(&self, a: NodeId, b: NodeId) -> NodeId {
        self.nearer(End::Greatest, a, b)
    }

    /// Whichever is nearer to `end`; `a` in a tie.
    pub(super) fn nearer(&self, end: End, a: NodeId, b: NodeId) -> NodeId {
        if self.ty(a).scalar().is_some() {
            return self.binary(end.pick(Min, Max), a, b);
        }
        let b_wins = self.leaf_pairs(a, b).into_iter().rfold(self.literal(false), |wins_later, (a, b)| {
            let mut wins = self.binary(Lt, end.pick(b, a), end.pick(a, b));
            if self.scalar_type(a).is_float() {
                wins = self.select(self.is_nan(b), self.not(self.is_nan(a)), wins);
            }
            self.select(self.ties(a, b), wins_later, wins)
        });
        self.select(b_wins, b, a)
    }

    /// The value of type `ty` that is farthest from `end`: the identity of [`Builder::nearer`].
    pub(super) fn farthest(&self, end: End, ty: &Type) -> NodeId {
        match ty {
            Type::Scalar(ty) => self.literal(end.reduction().identity(*ty)),
            Type::Tuple(fields) => self.tuple(&fields.iter().map(|field| self.farthest(end, field)).collect::<Args>()),
            Type::Array(_) => self.reject(self.blank(ty), "a scalar or a tuple"),
        }
    }

    /// `a == b`, but NaN equals NaN.
    pub(super) fn ties(&self, a: NodeId, b: NodeId) -> NodeId {
        let ties = self.leaf_pairs(a, b).into_iter().map(|(a, b)| {
            let equal = self.binary(Eq, a, b);
            if self.scalar_type(a).is_float() { self.select(self.is_nan(b), self.is_nan(a), equal) } else { equal }
        });
        ties.reduce(|all, next| self.binary(And, all, next)).unwrap_or_else(|| self.literal(true))
    }

    /// `a < b`, but NaN comes after every number.
    pub(super) fn sorts_before(&self, a: NodeId, b: NodeId) -> NodeId {
        let verdicts = self.leaf_pairs(a, b).into_iter().rfold(None, |later, (a, b)| {
            let mut before = self.binary(Lt, a, b);
            if self.scalar_type(a).is_float() {
                before = self.select(self.is_nan(b), self.not(self.is_nan(a)), before);
            }
            Some(later.map_or(before, |later| self.select(self.ties(a, b), later, before)))
        });
        verdicts.unwrap_or_else(|| self.literal(false))
    }

    /// The first scalars that differ decide; the last are compared by `last`.
    fn precedes(&self, a: NodeId, b: NodeId, last: BinaryOp) -> NodeId {
        let mut pairs = self.leaf_pairs(a, b);
        let Some((a, b)) = pairs.pop() else { return self.literal(last == Le) };
        pairs.into_iter().rfold(self.binary(last, a, b), |later, (a, b)| {
            self.select(self.binary(Eq, a, b), later, self.binary(Lt, a, b))
        })
    }

    fn combine_leaves(&self, a: NodeId, b: NodeId, compare: BinaryOp, combine: BinaryOp) -> Option<NodeId> {
        let answers = self.leaf_pairs(a, b).into_iter().map(|(a, b)| self.binary(compare, a, b));
        answers.reduce(|all, next| self.binary(combine, all, next))
    }

    /// The corresponding parts of two values, with tuples taken apart to any depth.
    pub(crate) fn leaf_pairs(&self, a: NodeId, b: NodeId) -> Vec<(NodeId, NodeId)> {
        let ty = self.ty(a);
        if ty != self.ty(b) {
            self.reject(b, &ty.to_string());
        }
        self.leaves(a).into_iter().zip(self.leaves(b)).collect()
    }
}
