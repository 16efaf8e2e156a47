//! Operators and methods of scalars, and comparison of tuples.

use crate::check::{check, check_close, check_error};
use flatwork::{ErrorKind::Arithmetic, prelude::*};

#[test]
fn operators_mean_what_rusts_do() {
    check((-7, 2), |(a, b)| (a + b, a - b, a * b, a / b, a % b, -a), (-5, -9, -14, -3, -1, 7));
    check((12u8, 2), |(a, b)| (a & 6, a | b, a ^ 5, !a, a << b, a >> b), (4, 14, 9, 243, 48, 3));
    check((true, false), |(a, b)| (a & b, a | b, a ^ true, !b), (false, true, false, true));
    check(7.5f32, |x| (x % 2.0, 15.0 / x, x / 0.0), (1.5, 2.0, f32::INFINITY));
}

#[test]
fn compound_assignment_rebinds_the_handle() {
    let program = |(mut xs, mut k): (Arr<i32>, Exp<i32>)| {
        k <<= 1;
        xs -= k;
        xs *= xs;
        xs
    };
    check((&[1, 9], 2), program, vec![9, 25]);
}

#[test]
fn negation_and_shifts_are_checked() {
    check_error(i32::MIN, |x| x.abs(), Arithmetic, "abs(-2147483648) overflows i32");
    check_error(&[0u32, 1], |xs| -xs, Arithmetic, "neg(1) overflows u32");
    check_error(1u32, |x| x << 32, Arithmetic, "1 << 32 overflows u32");
}

#[test]
fn signum_is_rusts() {
    let floats = [-2.0, -0.0, 0.0, 1e-45, f32::NEG_INFINITY, f32::INFINITY, f32::NAN];
    check(&floats, |xs| xs.map(Exp::signum), floats.map(f32::signum).to_vec());
    check(&[i64::MIN, 0, 5], |xs| xs.map(Exp::signum), vec![-1, 0, 1]);
    check(&[0u8, 200], |xs| xs.map(Exp::signum), vec![0, 1]);
}

#[test]
fn div_ceil_rounds_up_for_either_sign() {
    let pairs = [(7, 2), (-7, 2), (7, -2), (-7, -2), (6, -2), (i32::MAX, 2)];
    check(&pairs, |pairs| pairs.map(|(a, b)| a.div_ceil(b)), vec![4, -3, -3, 4, -3, 1 << 30]);
    check(u8::MAX, |x| x.div_ceil(2), 128);
}

#[test]
fn clamp_keeps_nan_and_refuses_crossed_bounds() {
    check(&[-5.0, 0.5, 5.0, f64::NAN], |xs| xs.map(|x| x.clamp(0.0, 1.0)), vec![0.0, 0.5, 1.0, f64::NAN]);
    check_error(3, |x| x.clamp(2, 1), Arithmetic, "cannot clamp to 2..=1");
}

#[test]
fn elementary_functions_agree_with_the_standard_library() {
    let x = 0.75f64;
    let expected = [x.sqrt(), x.exp(), x.ln(), x.ln_1p(), x.exp_m1(), x.tanh(), x.sin(), x.cos()];
    check_close(
        x,
        |x| (x.sqrt(), x.exp(), x.ln(), x.ln_1p(), x.exp_m1(), x.tanh(), x.sin(), x.cos()),
        &expected,
        1e-14,
    );
    check_close(x, |x| (x.erf(), x.powf(2.5)), &[0.711_155_633_653_515_1, x.powf(2.5)], 1e-14);
}

#[test]
fn sigmoid_and_softplus_are_accurate_at_both_ends() {
    let (xs, tiny) = ([-5000.0f32, -80.0, 0.0, 80.0, 5000.0], (-80f64).exp());
    check_close(&xs, |xs| xs.map(Exp::sigmoid), &[0.0, tiny, 0.5, 1.0, 1.0], 1e-6);
    check_close(&xs, |xs| xs.map(Exp::softplus), &[0.0, tiny, 2f64.ln(), 80.0, 5000.0], 1e-6);
}

#[test]
fn tuples_compare_as_rusts_do() {
    let floats = [0.0, 1.0, f32::NAN];
    let tuples: Vec<_> =
        floats.iter().flat_map(|&a| floats.map(|b| [(a, (b, false)), (a, (b, true))])).flatten().collect();
    let pairs: Vec<_> = tuples.iter().flat_map(|&a| tuples.iter().map(move |&b| (a, b))).collect();
    let expected = pairs.iter().map(|(a, b)| (a == b, a != b, a < b, a <= b, a > b, a >= b)).collect();
    check(&pairs, |pairs| pairs.map(|(a, b)| (a.eq(b), a.ne(b), a.lt(b), a.le(b), a.gt(b), a.ge(b))), expected);
}

#[test]
fn units_are_equal() {
    check((), |unit| (unit.eq(unit), unit.ne(unit), unit.lt(unit), unit.le(unit)), (true, false, false, true));
}

#[test]
fn the_first_of_equal_tuples_is_both_extremes() {
    check(((-0.0, 1), (0.0, 1)), |(a, b)| (a.min(b), a.max(b)), ((-0.0, 1), (-0.0, 1)));
}
