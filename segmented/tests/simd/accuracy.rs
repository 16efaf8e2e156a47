//! The error bounds of the vectorised elementary functions.

use crate::inputs::{Random, canonical, run};
use flatwork_segmented::simd::{Isa, MAX_TILE};
use flatwork_segmented::{ScalarType, ScalarValue, UnaryOp};
use std::slice;

const SPECIAL: [f64; 14] =
    [0.0, 1.0, 1e-45, 5e-324, 1e-38, 88.7, 88.8, 103.9, 709.7, 709.8, 745.1, 1e30, f64::INFINITY, f64::NAN];

/// Checks against the standard library's `f64` function, rounded, on every exponent and on the ranges that matter.
fn check(op: UnaryOp, exact: fn(f64) -> f64, ulps: u64) {
    let random = &mut Random(7);
    for ty in [ScalarType::F32, ScalarType::F64] {
        for scale in [0.0, 1e-3, 0.5, 1.0, 2.0, 20.0, 110.0, 750.0].repeat(4) {
            let special = SPECIAL.into_iter().flat_map(|x| [x, -x]).map(|x| ScalarValue::from_float(ty, x));
            let draw = || match scale {
                0.0 => ScalarValue::from_bits(ty, random.bits()),
                _ => ScalarValue::from_float(ty, (2.0 * random.unit() - 1.0) * scale),
            };
            let x: [Vec<_>; 1] = [special.chain(std::iter::repeat_with(draw)).take(MAX_TILE).collect()];
            let want = Vec::from_iter(x[0].iter().map(|x| ScalarValue::from_float(ty, exact(x.as_float()))));
            for isa in Isa::available() {
                let got = run(isa.unary(op, ty), MAX_TILE, &x, ty, random);
                assert_eq!(got.len(), MAX_TILE);
                for ((got, want), x) in canonical(&got, true).iter().zip(canonical(&want, true)).zip(&x[0]) {
                    let must_be_exact = !want.as_float().is_finite()
                        || !x.as_float().is_finite()
                        || x.as_float() == 0.0
                        || x.as_float() == 1.0 && op == UnaryOp::Ln;
                    let allowed = if must_be_exact { 0 } else { ulps };
                    assert!(got.bits().abs_diff(want.bits()) <= allowed, "{op:?} of {x:?}: {got}, not {want}, {isa:?}");
                }
            }
        }
    }
}

#[test]
fn exp() {
    check(UnaryOp::Exp, f64::exp, 2);
}

#[test]
fn exp_does_not_depend_on_the_neighbouring_lanes() {
    let random = &mut Random(8);
    for (ty, limit) in [(ScalarType::F32, 86.6), (ScalarType::F64, 707.7)] {
        let x = Vec::from_iter((0..MAX_TILE).map(|_| ScalarValue::from_float(ty, (2.0 * random.unit() - 1.0) * limit)));
        let among_nans = Vec::from_iter(x.chunks(2).flat_map(|pair| [pair[0], ScalarValue::from_float(ty, f64::NAN)]));
        for isa in Isa::available() {
            let [a, b] =
                [&x, &among_nans].map(|x| run(isa.unary(UnaryOp::Exp, ty), MAX_TILE, slice::from_ref(x), ty, random));
            assert!(a.iter().step_by(2).eq(b.iter().step_by(2)), "{ty} on {isa:?}");
        }
    }
}

#[test]
fn ln() {
    check(UnaryOp::Ln, f64::ln, 2);
}

#[test]
fn exp_m1() {
    check(UnaryOp::ExpM1, f64::exp_m1, 4);
}

#[test]
fn ln_1p() {
    check(UnaryOp::Ln1p, f64::ln_1p, 4);
}

#[test]
fn tanh() {
    check(UnaryOp::Tanh, f64::tanh, 4);
}
