//! Operands of a given kind: found in scope if possible, and otherwise made from what is there.

use super::Generator;
use crate::data;
use flatwork_lifting::nested::NodeId;
use flatwork_segmented::BinaryOp::*;
use flatwork_segmented::{ScalarType, ScalarValue, Type};

pub(super) fn any_scalar(_: ScalarType) -> bool {
    true
}

pub(super) fn is_number(ty: ScalarType) -> bool {
    ty != ScalarType::Bool
}

/// The scalar type that is innermost in arrays of arrays.
pub(super) fn innermost(ty: &Type) -> Option<ScalarType> {
    ty.element().map_or(ty.scalar(), innermost)
}

impl Generator<'_> {
    pub(super) fn type_of(&self, scalar: NodeId) -> ScalarType {
        self.b.ty(scalar).scalar().expect("it is a scalar")
    }

    pub(super) fn element_of(&self, array: NodeId) -> Type {
        self.b.ty(array).element().expect("it is an array").clone()
    }

    pub(super) fn number(&self, ty: ScalarType, n: i128) -> NodeId {
        self.b.literal(ScalarValue::from_int(ty, n))
    }

    pub(super) fn literal(&self, ty: ScalarType) -> NodeId {
        self.b.literal(data::scalar(self.dice, ty, self.settings.floats, self.dice.chance(8)))
    }

    pub(super) fn scalar_type(&self, wanted: impl Fn(ScalarType) -> bool) -> ScalarType {
        self.dice.pick(&ScalarType::ALL.into_iter().filter(|&ty| wanted(ty)).collect::<Vec<_>>())
    }

    pub(super) fn anything(&self) -> NodeId {
        self.find(|_| true).unwrap_or_else(|| self.b.tuple(&[]))
    }

    /// A scalar of a `wanted` type.
    pub(super) fn scalar(&self, wanted: impl Fn(ScalarType) -> bool) -> NodeId {
        let found = if self.dice.chance(20) { None } else { self.find(|ty| ty.scalar().is_some_and(&wanted)) };
        found.unwrap_or_else(|| self.value_of(&self.scalar_type(wanted).into()))
    }

    pub(super) fn integer(&self) -> NodeId {
        self.scalar(ScalarType::is_int)
    }

    pub(super) fn condition(&self) -> NodeId {
        self.value_of(&Type::BOOL)
    }

    pub(super) fn array(&self) -> NodeId {
        self.find(|ty| ty.element().is_some()).unwrap_or_else(|| self.b.range(self.size()))
    }

    /// An array in scope whose element type is `wanted`.
    pub(super) fn find_array(&self, wanted: impl Fn(&Type) -> bool) -> Option<NodeId> {
        self.find(|ty| ty.element().is_some_and(&wanted))
    }

    /// An array of scalars of a `wanted` type.
    pub(super) fn scalars(&self, wanted: impl Fn(ScalarType) -> bool) -> NodeId {
        let found = if self.dice.chance(30) { None } else { self.find_array(|ty| ty.scalar().is_some_and(&wanted)) };
        found.unwrap_or_else(|| self.mapped_to(self.scalar_type(wanted), self.array()))
    }

    /// An array of arrays.
    pub(super) fn rows(&self) -> NodeId {
        let found = self.find_array(|element| element.element().is_some());
        found.unwrap_or_else(|| self.b.map(self.array(), |x| self.per_element(&[x], || self.array())))
    }

    pub(super) fn mapped_to(&self, element: impl Into<Type>, xs: NodeId) -> NodeId {
        self.b.map(xs, |x| self.body_of(element, &[x]))
    }

    /// An array that is probably as long as `xs`.
    pub(super) fn as_long_as(&self, xs: NodeId) -> NodeId {
        match self.dice.below(10) {
            0 => xs,
            1..4 => self.b.map(xs, |x| self.body(&[x])),
            4 => self.b.generate(self.b.len(xs), |i| self.body(&[i])),
            _ => self.array(),
        }
    }

    /// A `u64` that depends on the data.
    pub(super) fn natural(&self) -> NodeId {
        let n = self.integer();
        let (min, max) = self.type_of(n).int_range().expect("it is an integer");
        self.b.cast(if min < 0 { self.b.binary(And, n, self.number(self.type_of(n), max)) } else { n }, ScalarType::U64)
    }

    /// An integer that is probably in `0..limit`, for a `u64` `limit`.
    pub(super) fn index_below(&self, limit: NodeId) -> NodeId {
        let b = &self.b;
        if self.takes_risk() {
            return self.integer();
        }
        let index = b.binary(Rem, self.natural(), b.binary(Max, limit, b.literal(1u64)));
        b.cast(index, self.scalar_type(|ty| ty.is_int() && ty != ScalarType::U8))
    }

    /// An integer that is probably a fair length for an array.
    pub(super) fn size(&self) -> NodeId {
        match self.dice.below(5) {
            0 => self.b.literal(self.dice.below(5)),
            1 if let Some(xs) = self.find(|ty| ty.element().is_some()) => self.b.len(xs),
            _ => self.index_below(self.b.literal(self.dice.pick(&[3u64, 2, 5, 8]))),
        }
    }

    /// A value of exactly the type `ty`.
    pub(super) fn value_of(&self, ty: &Type) -> NodeId {
        if !self.dice.chance(if *ty == Type::BOOL { 60 } else { 35 })
            && let Some(found) = self.find(|other| other == ty)
        {
            return found;
        }
        match ty {
            Type::Scalar(ty) if !self.dice.chance(88) => self.literal(*ty),
            Type::Scalar(ty) => self.convert(self.summary(self.anything()), *ty),
            Type::Tuple(fields) => self.b.tuple(&fields.iter().map(|field| self.value_of(field)).collect::<Vec<_>>()),
            Type::Array(_) if !self.dice.chance(95) => self.b.blank(ty),
            Type::Array(element) => self.mapped_to((**element).clone(), self.array()),
        }
    }

    /// A value of the type of `x` that depends on it, and may have another shape.
    pub(super) fn variation(&self, x: NodeId) -> NodeId {
        let b = &self.b;
        match (b.ty(x), self.dice.below(11)) {
            (_, 0) => x,
            (ty, 1) => self.value_of(&ty),
            (Type::Scalar(ty), _) => self.mix(x, self.value_of(&ty.into())),
            (Type::Tuple(fields), _) => {
                b.tuple(&(0..fields.len()).map(|index| self.variation(b.field(x, index))).collect::<Vec<_>>())
            }
            (_, 2) => b.skip(x, b.literal(1)),
            (_, 3) => b.take(x, self.size()),
            (_, 4) => b.flat_map(x, |x| self.per_element(&[x], || b.repeat(x, self.index_below(b.literal(3u64))))),
            (_, 5) => b.filter(x, |x| self.body_of(Type::BOOL, &[x])),
            (_, 6) => b.push(x, self.value_of(&self.element_of(x))),
            _ => b.map(x, |x| self.per_element(&[x], || self.variation(x))),
        }
    }

    /// A scalar that depends on `x`.
    pub(super) fn summary(&self, x: NodeId) -> NodeId {
        let b = &self.b;
        match b.ty(x) {
            Type::Scalar(_) => x,
            Type::Tuple(fields) if fields.is_empty() => self.literal(ScalarType::I32),
            Type::Tuple(fields) => self.summary(b.field(x, self.dice.below(fields.len()))),
            Type::Array(_) if !self.dice.chance(75) => b.len(x),
            Type::Array(element) if element.scalar().is_some() => self.digest(x),
            Type::Array(_) => self.digest(b.map(x, |element| self.summary(element))),
        }
    }
}
