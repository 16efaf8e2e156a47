//! The primitives that know nothing of rows.

use crate::inputs::{Random, Tile, canonical, run};
use flatwork_segmented::ScalarType::{self, *};
use flatwork_segmented::simd::{Isa, Lanes, MapFn};
use flatwork_segmented::{BinaryOp, ScalarValue, UnaryOp};

/// Compares `f` with `expected`, on tiles that mostly do not fail so that late lanes are reached.
fn check(
    name: &str,
    f: impl Fn(Isa) -> MapFn,
    (from, to): (&[ScalarType], ScalarType),
    expected: impl Fn(&[ScalarValue]) -> Option<ScalarValue>,
) {
    let random = &mut Random(1);
    for round in 0..60 {
        let n = random.pick(&[2, 7, 63, 64, 65, 200]);
        let uniform: Vec<_> = from.iter().map(|&ty| (random.below(4) == 0).then(|| random.scalar(ty))).collect();
        let (mut lanes, bad_lane) = (vec![], if round % 2 == 0 { n } else { random.below(n) });
        for lane in 0..n {
            let mut draw = || Vec::from_iter(uniform.iter().zip(from).map(|(x, &ty)| x.unwrap_or(random.scalar(ty))));
            let wanted = (0..30).map(|_| draw()).find(|args| expected(args).is_none() == (lane == bad_lane));
            lanes.push(wanted.unwrap_or_else(draw));
        }
        let column =
            |arg: usize| uniform[arg].map_or_else(|| lanes.iter().map(|lane| lane[arg]).collect(), |x| vec![x]);
        let args: Vec<_> = (0..from.len()).map(column).collect();
        let want: Vec<_> = lanes.iter().map_while(|lane| expected(lane)).collect();
        for isa in Isa::available() {
            let got = run(f(isa), n, &args, to, random);
            for ((got, want), lane) in canonical(&got, true).iter().zip(canonical(&want, true)).zip(&lanes) {
                assert_eq!(*got, want, "{name} of {lane:?} on {isa:?}");
            }
            assert_eq!(got.len(), want.len(), "the first failure of {name} on {isa:?}, in {lanes:?}");
        }
    }
}

fn fitting(ty: ScalarType, n: i128) -> Option<ScalarValue> {
    let (min, max) = ty.int_range()?;
    (min..=max).contains(&n).then(|| ScalarValue::from_int(ty, n))
}

fn unary(op: UnaryOp, x: ScalarValue) -> Option<ScalarValue> {
    let (ty, int, float) = (x.ty(), x.as_int(), x.as_float());
    let result = match op {
        UnaryOp::Not => return Some(ScalarValue::from_int(ty, !int)),
        UnaryOp::Neg if ty.is_int() => return fitting(ty, -int),
        UnaryOp::Abs if ty.is_int() => return fitting(ty, int.abs()),
        UnaryOp::Sin if ty == F32 => (float as f32).sin().into(),
        UnaryOp::Cos if ty == F32 => (float as f32).cos().into(),
        UnaryOp::Erf if ty == F32 => libm::erff(float as f32).into(),
        UnaryOp::Neg => -float,
        UnaryOp::Abs => float.abs(),
        UnaryOp::Sqrt => float.sqrt(),
        UnaryOp::Floor => float.floor(),
        UnaryOp::Ceil => float.ceil(),
        UnaryOp::Round => float.round(),
        UnaryOp::Sin => float.sin(),
        UnaryOp::Cos => float.cos(),
        UnaryOp::Erf => libm::erf(float),
        _ => unreachable!("{op:?} is approximate"),
    };
    Some(ScalarValue::from_float(ty, result))
}

pub fn binary(op: BinaryOp, a: ScalarValue, b: ScalarValue) -> Option<ScalarValue> {
    use BinaryOp::*;
    let (ty, (i, j), (x, y)) = (a.ty(), (a.as_int(), b.as_int()), (a.as_float(), b.as_float()));
    let order = if ty.is_float() { x.partial_cmp(&y) } else { Some(i.cmp(&j)) };
    let (float, wrapped) = (|x| Some(ScalarValue::from_float(ty, x)), |n| Some(ScalarValue::from_int(ty, n)));
    match op {
        Eq => Some(order.is_some_and(|order| order.is_eq()).into()),
        Ne => Some(order.is_none_or(|order| order.is_ne()).into()),
        Lt => Some(order.is_some_and(|order| order.is_lt()).into()),
        Le => Some(order.is_some_and(|order| order.is_le()).into()),
        Min => order.map_or(float(f64::NAN), |order| Some(if order.is_le() { a } else { b })),
        Max => order.map_or(float(f64::NAN), |order| Some(if order.is_ge() { a } else { b })),
        Pow if ty == F32 => Some((x as f32).powf(y as f32).into()),
        Pow => float(x.powf(y)),
        Add if ty.is_float() => float(x + y),
        Sub if ty.is_float() => float(x - y),
        Mul if ty.is_float() => float(x * y),
        Div if ty.is_float() => float(x / y),
        Rem if ty.is_float() => float(x % y),
        Add => fitting(ty, i + j),
        Sub => fitting(ty, i - j),
        Mul => fitting(ty, i.checked_mul(j)?),
        Div => fitting(ty, i.checked_div(j)?),
        Rem => binary(Div, a, b).and_then(|_| wrapped(i % j)),
        WrappingAdd => wrapped(i + j),
        WrappingSub => wrapped(i - j),
        WrappingMul => wrapped(i.wrapping_mul(j)),
        And => wrapped(i & j),
        Or => wrapped(i | j),
        Xor => wrapped(i ^ j),
        Shl | Shr if !(0..8 * ty.width() as i128).contains(&j) => None,
        Shl => wrapped(i << j),
        Shr => wrapped(i >> j),
    }
}

#[test]
fn unary_operations() {
    use UnaryOp::*;
    for op in [Neg, Abs, Not, Sqrt, Floor, Ceil, Round, Sin, Cos, Erf] {
        for ty in ScalarType::ALL.into_iter().filter(|&ty| op.takes(ty)) {
            check(&format!("{op:?}"), |isa| isa.unary(op, ty), (&[ty], ty), |x| unary(op, x[0]));
        }
    }
}

#[test]
fn binary_operations() {
    use BinaryOp::*;
    let arithmetic = [Add, Sub, Mul, Div, Rem, WrappingAdd, WrappingSub, WrappingMul, Min, Max, Pow];
    for op in arithmetic.into_iter().chain([And, Or, Xor, Shl, Shr, Eq, Ne, Lt, Le]) {
        for ty in ScalarType::ALL.into_iter().filter(|&ty| op.takes(ty)) {
            check(&format!("{op:?}"), |isa| isa.binary(op, ty), (&[ty, ty], op.result(ty)), |x| binary(op, x[0], x[1]));
        }
    }
}

#[test]
fn casts() {
    for from in ScalarType::ALL {
        for to in ScalarType::ALL.into_iter().filter(|&to| to != Bool) {
            let cast = |x: &[ScalarValue]| match (from.is_float(), to) {
                (false, F32) => Some((x[0].as_int() as f32).into()),
                (_, F32 | F64) => Some(ScalarValue::from_float(to, x[0].as_float())),
                _ => fitting(to, x[0].as_int()).filter(|_| !x[0].as_float().is_nan()),
            };
            check(&format!("cast to {to}"), |isa| isa.cast(from, to), (&[from], to), cast);
            if from.is_int() && to.is_int() {
                let narrow = |x: &[ScalarValue]| Some(ScalarValue::from_int(to, x[0].as_int()));
                check(&format!("narrow to {to}"), |isa| isa.narrow(from, to), (&[from], to), narrow);
            }
        }
    }
}

#[test]
fn conditions() {
    for ty in [U8, U32, U64] {
        let select = |x: &[ScalarValue]| Some(if x[0].get() { x[1] } else { x[2] });
        check("select", |isa| isa.select(ty.width()), (&[Bool, ty, ty], ty), select);
    }
    check("first_false", Isa::first_false, (&[Bool], U8), |x| x[0].get::<bool>().then_some(0u8.into()));
}

#[test]
fn bounds() {
    for ty in ScalarType::ALL.into_iter().filter(|ty| ty.is_int()) {
        let within = |x: &[ScalarValue]| (0..x[1].as_int()).contains(&x[0].as_int()).then_some(0u8.into());
        check("bounds", |isa| isa.bounds(ty), (&[ty, U64], U8), within);
    }
}

#[test]
fn gathers_give_zero_out_of_range() {
    let random = &mut Random(2);
    for isa in Isa::available() {
        for (ty, index) in [U8, F32, F64].into_iter().flat_map(|ty| [I32, U32, I64, U64].map(|index| (ty, index))) {
            for (n, len, stray) in
                [(0, 3, 2), (5, 0, 2), (64, 1, 2), (200, 30, 2), (1000, 300, 200), (70, 9, usize::MAX)]
            {
                let source = Tile::junk(ty, len, random);
                let draw = |_| match random.below(stray) {
                    0 => random.scalar(index),
                    _ => ScalarValue::from_int(index, random.below(len.max(1)) as i128),
                };
                let indices: Vec<_> = (0..n).map(draw).collect();
                let (tile, mut out) = (Tile::new(index, &indices, random), Tile::junk(ty, n, random));
                let (values, source) = (source.values(len), &source.bytes()[..len * ty.width()]);
                isa.gather(ty.width(), index)(n, tile.bytes(), source, out.bytes_mut());
                let at = |index: &ScalarValue| values.get(usize::try_from(index.as_int()).ok()?).copied();
                let want = Vec::from_iter(indices.iter().map(|i| at(i).unwrap_or(ScalarValue::from_bits(ty, 0))));
                assert_eq!(out.values(n), want, "{isa:?}");

                let (failure, mut out) = (indices.iter().position(|i| at(i).is_none()), Tile::junk(ty, n, random));
                assert_eq!(isa.checked_gather(ty.width(), index)(n, tile.bytes(), source, out.bytes_mut()), failure);
                assert_eq!(out.values(n), want, "{isa:?}");

                if let Some(gather) = isa.gather_with(BinaryOp::Mul, ty, index) {
                    let factors = Tile::junk(ty, n, random);
                    let lanes = Lanes { bytes: factors.bytes(), uniform: false };
                    assert_eq!(gather(n, tile.bytes(), source, lanes, out.bytes_mut()), failure);
                    let products =
                        want.iter().zip(factors.values(n)).map(|(&a, b)| binary(BinaryOp::Mul, a, b).unwrap());
                    assert_eq!(canonical(&out.values(n), true), canonical(&Vec::from_iter(products), true), "{isa:?}");
                }
            }
        }
    }
}

#[test]
fn fills_and_counts() {
    let random = &mut Random(3);
    for isa in Isa::available() {
        for n in [0, 1, 64, 130] {
            for ty in [U8, U32, U64] {
                let (bits, mut out) = (random.bits(), Tile::junk(ty, n, random));
                isa.fill(ty.width())(n, bits, out.bytes_mut());
                assert_eq!(out.values(n), vec![ScalarValue::from_bits(ty, bits); n]);
            }
            let (start, mut out) = (u64::MAX - 130, Tile::junk(U64, n, random));
            isa.iota()(n, start, out.bytes_mut());
            assert_eq!(out.values(n), Vec::from_iter((start..start + n as u64).map(ScalarValue::from)));
        }
    }
}

#[test]
fn instruction_sets_are_found_by_name() {
    assert_eq!(Isa::available()[0], Isa::best());
    assert!(Isa::available().into_iter().all(|isa| Isa::named(isa.name()) == Some(isa)));
    assert_eq!(Isa::named("mmx"), None);
}
