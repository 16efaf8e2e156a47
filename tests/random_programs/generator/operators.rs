//! Users' operators. Each is associative with a two-sided identity, and most do not commute.

use super::operands::any_scalar;
use super::{EXACT, Generator};
use crate::case::Floats;
use flatwork_lifting::nested::NodeId;
use flatwork_segmented::BinaryOp::{self, *};
use flatwork_segmented::{Reduction, ScalarType, Type};

pub(super) enum Operator {
    /// One operation, which a compiler may know, with its operands swapped or not.
    Primitive(BinaryOp, ScalarType, bool),
    /// The first operand that differs from this value, which may come from outside.
    FirstOtherThan(NodeId),
    LastOtherThan(NodeId),
    /// `a + b - z`, wrapping, for this `z` from outside.
    SumAround(NodeId),
    /// The greater of two integers, chosen by a branch.
    BranchingMax(ScalarType),
    /// The composition of maps `x * scale + shift`, wrapping.
    Affine(ScalarType),
    /// On `(bool, T)`: starts again at each flag.
    Segmented(Box<Self>),
    Fieldwise(Vec<Self>),
    /// The greater of two, as a reduction of the array of both.
    MaxOfBoth(ScalarType),
    /// A wrapping sum, by a loop that adds the last two bits of the right operand one at a time.
    SumByRounds(ScalarType),
    /// [`Operator::SumAround`] the greatest of this array, which each side of a branch finds for itself.
    SumAroundInBranch(NodeId),
    /// Joins arrays of this element type.
    Append(Type),
    /// The longer of two arrays of this element type, or the first.
    Longer(Type),
}

impl Generator<'_> {
    /// An array, and an operator that gives the same on it however it is grouped.
    pub(super) fn operands_and_operator(&self) -> (NodeId, Operator) {
        let int = Type::from(self.scalar_type(ScalarType::is_int));
        let xs = match self.dice.below(8) {
            ..4 => self.scalars(any_scalar),
            4 => self.mapped_to(Type::tuple([int.clone(), int]), self.array()),
            5 => self.mapped_to(Type::tuple([Type::BOOL, self.scalar_type(any_scalar).into()]), self.array()),
            6 => self.find_array(Type::holds_array).unwrap_or_else(|| self.array()),
            _ => self.array(),
        };
        let mut operator = self.operator(&self.element_of(xs));
        // Simplifying regroups an operator that loops, and must keep every bit even of rough floats.
        if self.settings.floats == Floats::Rough && operator.loops() {
            operator.avoid_sums();
        }
        self.for_each(xs, |x, len| operator.assume_regroupable(self, x, len));
        (xs, operator)
    }

    fn operator(&self, ty: &Type) -> Operator {
        match ty {
            Type::Scalar(ty) => self.scalar_operator(*ty),
            Type::Tuple(fields) => match &fields[..] {
                [Type::Scalar(a), Type::Scalar(b)] if a == b && a.is_int() && self.dice.chance(80) => {
                    Operator::Affine(*a)
                }
                [Type::Scalar(ScalarType::Bool), rest] if self.dice.chance(80) => {
                    Operator::Segmented(Box::new(self.operator(rest)))
                }
                _ => Operator::Fieldwise(fields.iter().map(|field| self.operator(field)).collect()),
            },
            Type::Array(element) if self.dice.chance(50) => Operator::Append((**element).clone()),
            Type::Array(element) => Operator::Longer((**element).clone()),
        }
    }

    fn scalar_operator(&self, ty: ScalarType) -> Operator {
        // A float from outside could be NaN, which differs from itself.
        let marker =
            || if ty.is_float() || !self.dice.chance(50) { self.number(ty, 0) } else { self.value_of(&ty.into()) };
        match self.dice.below(14) {
            6 | 7 => Operator::FirstOtherThan(marker()),
            8 => Operator::LastOtherThan(marker()),
            9 if ty.is_int() => Operator::SumAround(self.value_of(&ty.into())),
            10 if ty.is_int() => Operator::BranchingMax(ty),
            11 => Operator::MaxOfBoth(ty),
            12 if ty.is_int() => Operator::SumByRounds(ty),
            13 if ty.is_int() => Operator::SumAroundInBranch(self.mapped_to(ty, self.array())),
            _ => {
                let ops = [Max, Add, Add, Min, WrappingAdd, WrappingMul, And, Or, Xor];
                let ops: Vec<_> = ops.into_iter().filter(|op| op.takes(ty)).collect();
                Operator::Primitive(self.dice.pick(&ops), ty, self.dice.chance(25))
            }
        }
    }
}

impl Operator {
    pub(super) fn identity(&self, g: &Generator) -> NodeId {
        let b = &g.b;
        match *self {
            Self::Primitive(Min, ty, _) => b.literal(Reduction::Min.identity(ty)),
            Self::Primitive(Max, ty, _) | Self::BranchingMax(ty) | Self::MaxOfBoth(ty) => {
                b.literal(Reduction::Max.identity(ty))
            }
            Self::Primitive(WrappingMul, ty, _) => g.number(ty, 1),
            Self::Primitive(And, ty, _) => g.number(ty, !0),
            Self::Primitive(_, ty, _) | Self::SumByRounds(ty) => g.number(ty, 0),
            Self::SumAroundInBranch(zs) => b.max(zs),
            Self::FirstOtherThan(z) | Self::LastOtherThan(z) | Self::SumAround(z) => z,
            Self::Affine(ty) => b.tuple(&[g.number(ty, 1), g.number(ty, 0)]),
            Self::Segmented(ref inner) => b.tuple(&[b.literal(false), inner.identity(g)]),
            Self::Fieldwise(ref fields) => b.tuple(&fields.iter().map(|field| field.identity(g)).collect::<Vec<_>>()),
            Self::Append(ref element) | Self::Longer(ref element) => b.empty(element),
        }
    }

    pub(super) fn combine(&self, g: &Generator, x: NodeId, y: NodeId) -> NodeId {
        let b = &g.b;
        let halves = || [(x, 0), (x, 1), (y, 0), (y, 1)].map(|(pair, index)| b.field(pair, index));
        let both = || b.generate(b.literal(2u64), |i| b.select(b.eq(i, b.literal(0u64)), x, y));
        match *self {
            Self::Primitive(op, _, false) => b.binary(op, x, y),
            Self::Primitive(op, _, true) => b.binary(op, y, x),
            Self::FirstOtherThan(z) => b.select(b.ne(x, z), x, y),
            Self::LastOtherThan(z) => b.select(b.ne(y, z), y, x),
            Self::SumAround(z) => b.binary(WrappingSub, b.binary(WrappingAdd, x, y), z),
            Self::BranchingMax(_) => b.cond(b.lt(x, y), || y, || x),
            Self::Affine(_) => {
                let [scale, shift, next_scale, next_shift] = halves();
                let scaled = |n| b.binary(WrappingMul, n, next_scale);
                b.tuple(&[scaled(scale), b.binary(WrappingAdd, scaled(shift), next_shift)])
            }
            Self::Segmented(ref inner) => {
                let [started, left, starts, right] = halves();
                b.tuple(&[b.binary(Or, started, starts), b.select(starts, right, inner.combine(g, left, right))])
            }
            Self::Fieldwise(ref fields) => {
                let combine = |(index, field): (usize, &Self)| field.combine(g, b.field(x, index), b.field(y, index));
                b.tuple(&fields.iter().enumerate().map(combine).collect::<Vec<_>>())
            }
            Self::MaxOfBoth(_) => b.max(both()),
            Self::SumByRounds(ty) => {
                let rounds = b.binary(And, y, g.number(ty, 3));
                let rest = b.binary(WrappingAdd, x, b.binary(Xor, y, rounds));
                b.fold(b.range(rounds), rest, |sum, _| b.binary(WrappingAdd, sum, g.number(ty, 1)))
            }
            Self::SumAroundInBranch(zs) => {
                let side = || Self::SumAround(b.max(zs)).combine(g, x, y);
                b.cond(b.lt(x, y), side, side)
            }
            Self::Append(_) => b.concat(both()),
            Self::Longer(_) => b.select(b.lt(b.len(x), b.len(y)), y, x),
        }
    }

    fn loops(&self) -> bool {
        match self {
            Self::Segmented(inner) => inner.loops(),
            Self::Fieldwise(fields) => fields.iter().any(Self::loops),
            Self::MaxOfBoth(_) | Self::SumByRounds(_) | Self::SumAroundInBranch(_) => true,
            _ => matches!(self, Self::Append(_) | Self::Longer(_)),
        }
    }

    fn avoid_sums(&mut self) {
        match self {
            Self::Primitive(op @ Add, ..) => *op = Max,
            Self::Segmented(inner) => inner.avoid_sums(),
            Self::Fieldwise(fields) => fields.iter_mut().for_each(Self::avoid_sums),
            _ => {}
        }
    }

    /// Assumes that no grouping of `len` elements such as `x` rounds or overflows.
    fn assume_regroupable(&self, g: &Generator, x: NodeId, len: NodeId) {
        let b = &g.b;
        match self {
            Self::Primitive(Add, ty, _) => {
                let total = ty.int_range().map_or(EXACT, |(_, max)| EXACT.min(max as f64));
                g.assume_small(x, b.binary(Div, b.literal(total), len));
            }
            Self::Segmented(inner) => inner.assume_regroupable(g, b.field(x, 1), len),
            Self::Fieldwise(fields) => {
                fields
                    .iter()
                    .enumerate()
                    .for_each(|(index, field)| field.assume_regroupable(g, b.field(x, index), len));
            }
            _ => {}
        }
    }
}
