//! Random input types, and skewed inputs in every layout.

use crate::{case::Floats, dice::Dice};
use flatwork_segmented::{Buffer, Column, Primitive, ScalarType, ScalarValue, Segments, Type, Value};

/// The types of a program's inputs. The first is an array.
pub fn input_types(dice: &Dice) -> Vec<Type> {
    let depth = || dice.pick(&[1, 2, 2, 2, 1, 3, 2, 4, 3]);
    let mut types = vec![random_type(dice, depth())];
    while types.len() < 4 && dice.chance(60) {
        types.push(match dice.below(4) {
            0 => random_type(dice, 0),
            1 => dice.pick(&types),
            _ => random_type(dice, depth()),
        });
    }
    types
}

/// A type with arrays `depth` deep.
pub fn random_type(dice: &Dice, depth: usize) -> Type {
    fn maybe_in_tuple(dice: &Dice, ty: Type, depth: usize) -> Type {
        match dice.below(20) {
            ..14 => ty,
            14 => Type::tuple([Type::BOOL, ty]),
            15 => Type::tuple([ty.clone(), ty]),
            16 => Type::tuple([ty, Type::tuple([]), scalar_type(dice).into()]),
            _ => Type::tuple([random_type(dice, dice.below(depth + 1)), ty]),
        }
    }
    let leaf = if dice.chance(3) { Type::tuple([]) } else { scalar_type(dice).into() };
    (0..depth).fold(leaf, |element, depth| maybe_in_tuple(dice, element, depth).array())
}

pub fn scalar_type(dice: &Dice) -> ScalarType {
    use ScalarType::*;
    dice.pick(&[I32, F32, U32, U64, F64, I64, U8, Bool, F32])
}

/// A small whole number, or for [`Floats::Rough`] a fraction. One that is `wild` is more often at an edge of its type.
pub fn scalar(dice: &Dice, ty: ScalarType, floats: Floats, wild: bool) -> ScalarValue {
    if wild && dice.chance(25) {
        return match ty.int_range() {
            Some((min, max)) => ScalarValue::from_int(ty, dice.pick(&[max, min, max / 2 + 1, max / 3, min + 1])),
            None => ScalarValue::from_float(ty, dice.pick(&[f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0])),
        };
    }
    match (ty, floats) {
        (ScalarType::F32 | ScalarType::F64, Floats::Rough) => {
            ScalarValue::from_float(ty, (dice.below(20_000) as f64 - 7000.0) / 1301.0)
        }
        (ScalarType::Bool | ScalarType::U8 | ScalarType::U32 | ScalarType::U64, _) => {
            ScalarValue::from_int(ty, dice.below(8) as i128)
        }
        _ => ScalarValue::from_int(ty, dice.pick(&[0, 1, 2, 3, 4, 5, 7, -1, -2, -3])),
    }
}

/// Inputs of the given types, with at most about `scale` elements at each level. Most agree in shape.
pub fn inputs(dice: &Dice, types: &[Type], scale: usize, floats: Floats) -> Vec<Value<'static>> {
    let scale = 1 + (scale >> dice.pick(&[6, 4, 3, 2, 2, 1, 1, 1, 0, 0, 0, 0]));
    let mut maker = Maker { dice, floats, scale, outer_len: None, cuts: Vec::new() };
    types.iter().map(|ty| maker.value(ty)).collect()
}

struct Maker<'a> {
    dice: &'a Dice,
    floats: Floats,
    scale: usize,
    outer_len: Option<usize>,
    /// The descriptors so far, each with its level.
    cuts: Vec<(usize, Segments<'static>)>,
}

impl Maker<'_> {
    fn value(&mut self, ty: &Type) -> Value<'static> {
        let dice = self.dice;
        match ty {
            Type::Scalar(ty) => Value::Scalar(scalar(dice, *ty, self.floats, dice.chance(10))),
            Type::Tuple(fields) => Value::Tuple(fields.iter().map(|field| self.value(field)).collect()),
            Type::Array(element) => {
                let fresh = || if dice.chance(96) { 1 + dice.below(self.scale) } else { 0 };
                let len = self.outer_len.filter(|_| !dice.chance(25)).unwrap_or_else(fresh);
                self.outer_len.get_or_insert(len);
                Value::Array(self.column(element, len, 0))
            }
        }
    }

    fn column(&mut self, element: &Type, len: usize, level: usize) -> Column<'static> {
        match element {
            Type::Scalar(ty) => Column::Scalars(self.buffer(*ty, len)),
            Type::Tuple(fields) => Column::Tuples(len, fields.iter().map(|ty| self.column(ty, len, level)).collect()),
            Type::Array(inner) => {
                let segments = self.segments(len, level);
                let elements = self.column(inner, segments.total(), level + 1);
                Column::rows(segments, elements)
            }
        }
    }

    /// Scalars that may start anywhere in their allocation.
    fn buffer(&self, ty: ScalarType, len: usize) -> Buffer<'static> {
        fn of<T: Primitive>(scalars: impl Iterator<Item = ScalarValue>) -> Buffer<'static> {
            scalars.map(ScalarValue::get).collect::<Vec<T>>().into()
        }
        // The scalars have dice of their own, so that a shorter buffer does not disturb the rolls after it.
        let (skipped, wild) = (self.dice.pick(&[0, 0, 1, 3]), self.dice.chance(8));
        let dice = Dice::seeded(self.dice.below(1 << 30) as u64);
        let scalars = (0..skipped + len).map(|_| scalar(&dice, ty, self.floats, wild));
        let whole = match ty {
            ScalarType::Bool => of::<bool>(scalars),
            ScalarType::U8 => of::<u8>(scalars),
            ScalarType::I32 => of::<i32>(scalars),
            ScalarType::U32 => of::<u32>(scalars),
            ScalarType::I64 => of::<i64>(scalars),
            ScalarType::U64 => of::<u64>(scalars),
            ScalarType::F32 => of::<f32>(scalars),
            ScalarType::F64 => of::<f64>(scalars),
        };
        whole.slice(skipped..skipped + len)
    }

    /// A descriptor that is shared with an earlier one, equal to it, nearly equal, or new.
    fn segments(&mut self, rows: usize, level: usize) -> Segments<'static> {
        let earlier = self.cuts.iter().find(|(at, cut)| *at == level && cut.rows() == rows).map(|(_, cut)| cut);
        let lengths_of = |cut: &Segments| (0..rows).map(|row| cut.offsets().span(row..row + 1).len()).collect();
        let lengths: Vec<_> = match (earlier, self.dice.below(20)) {
            (Some(cut), ..9) => return cut.clone(),
            (Some(cut), ..16) => lengths_of(cut),
            (Some(cut), 16) if rows > 0 => {
                let mut lengths: Vec<_> = lengths_of(cut);
                lengths.swap(self.dice.below(rows), rows - 1);
                lengths
            }
            _ => self.lengths(rows),
        };
        let segments = self.lay_out(&lengths);
        self.cuts.push((level, segments.clone()));
        segments
    }

    fn lengths(&self, rows: usize) -> Vec<usize> {
        let (profile, knob) = (self.dice.below(8), self.dice.below(1 << 16));
        let dice = Dice::seeded(knob as u64);
        let mean = (3 * self.scale / rows.max(1)).max(1);
        let giant = dice.pick(&[0, rows.saturating_sub(1), knob % rows.max(1)]);
        let (run, phase) = (1 + knob % (rows / 2 + 1), dice.below(2));
        let length = |row: usize| match profile {
            0 => knob % (mean + 2),
            1 => dice.below(4),
            2 => 1 + dice.below(mean + 1),
            3 if (row / run) % 2 == phase => 0,
            3 => 1 + dice.below(2 * mean),
            4 | 5 if row == giant => self.scale + dice.below(3 * self.scale),
            4 => 0,
            5 => 1 + dice.below(2),
            6 if row == 0 || row + 1 == rows => 0,
            _ => (4 * mean) >> dice.below(8),
        };
        (0..rows).map(length).collect()
    }

    fn lay_out(&self, lengths: &[usize]) -> Segments<'static> {
        let width = lengths.first().copied().unwrap_or(2);
        if lengths.iter().all(|&length| length == width) && self.dice.chance(75) {
            return Segments::regular(lengths.len(), width).expect("the rows are few");
        }
        let wide = self.dice.chance(35);
        let mut offsets = vec![self.dice.pick(&[0, 0, 5, if wide { 1 << 33 } else { 1 << 31 }])];
        lengths.iter().for_each(|length| offsets.push(offsets[offsets.len() - 1] + length));
        let buffer = if wide { offsets.into() } else { offsets.iter().map(|&n| n as u32).collect::<Vec<_>>().into() };
        Segments::from_offsets(buffer, usize::MAX).expect("the offsets rise").0
    }
}
