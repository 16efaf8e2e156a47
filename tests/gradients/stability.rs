//! The textbook's formulas are safe, and so are their gradients.

use crate::check::{check, check_close};
use crate::differences::{check_twice, numbers, rows};
use flatwork::prelude::*;

type Number = Exp<f32>;

/// `f` and its slope at each point, written for one number and for a whole array.
#[track_caller]
fn check_curve(points: &[f32], f: fn(Number) -> Number, whole: fn(Arr<f32>) -> Arr<f32>, expected: &[[f64; 2]]) {
    check_close(points, |xs| xs.map(|x| value_and_grad(f, x)), expected.as_flattened(), 1e-6);
    check_close(points, |xs| whole(xs).zip(grad(|xs| whole(xs).sum(), xs)), expected.as_flattened(), 1e-6);
}

#[test]
fn near_zero() {
    check_curve(&[1e-20], |x| (1.0 + x).ln(), |xs| (xs + 1.0).map(Exp::ln), &[[1e-20, 1.0]]);
    check_curve(&[1e-20], |x| (1.0 - x).ln(), |xs| (1.0 - xs).map(Exp::ln), &[[-1e-20, -1.0]]);
    check_curve(&[1e-20], |x| x.exp() - 1.0, |xs| xs.map(Exp::exp) - 1.0, &[[1e-20, 1.0]]);
    check_curve(&[1e-20], |x| 1.0 - x.exp(), |xs| 1.0 - xs.map(Exp::exp), &[[-1e-20, -1.0]]);
}

const POINTS: &[f32] = &[-1000.0, -40.0, 0.0, 1000.0];
const TINY: f64 = 4.248_354_255_291_589e-18;
const LN_2: f64 = std::f64::consts::LN_2;

#[test]
fn softplus() {
    let expected = [[0.0, 0.0], [TINY, TINY], [LN_2, 0.5], [1000.0, 1.0]];
    check_curve(POINTS, |x| (1.0 + x.exp()).ln(), |xs| (xs.map(Exp::exp) + 1.0).map(Exp::ln), &expected);
    check_curve(POINTS, |x| x.exp().ln_1p(), |xs| xs.map(Exp::softplus), &expected);
    check(
        &[f32::INFINITY, f32::NEG_INFINITY, f32::NAN],
        |xs| xs.map(|x| (1.0 + x.exp()).ln()),
        vec![f32::INFINITY, 0.0, f32::NAN],
    );
}

#[test]
fn sigmoid() {
    let expected = [[0.0, 0.0], [TINY, TINY], [0.5, 0.25], [1.0, 0.0]];
    check_curve(POINTS, |x| 1.0 / (1.0 + (-x).exp()), |xs| 1.0 / ((-xs).map(Exp::exp) + 1.0), &expected);
}

#[test]
fn the_logarithm_of_a_sigmoid() {
    let expected = [[-1000.0, 1.0], [-40.0, 1.0], [-LN_2, 0.5], [0.0, 0.0]];
    check_curve(POINTS, |x| x.sigmoid().ln(), |xs| xs.map(Exp::sigmoid).map(Exp::ln), &expected);
    let textbook = |xs: Arr<f32>| (1.0 / (1.0 + (-xs).map(Exp::exp))).map(Exp::ln);
    check_curve(POINTS, |x| (1.0 / (1.0 + (-x).exp())).ln(), textbook, &expected);
}

#[test]
fn the_logarithm_of_one_less_a_sigmoid() {
    let expected = [[0.0, 0.0], [-LN_2, -0.5], [-1000.0, -1.0]];
    let whole = |xs: Arr<f32>| (1.0 - xs.map(Exp::sigmoid)).map(Exp::ln);
    check_curve(&[-1000.0, 0.0, 1000.0], |x| (1.0 - 1.0 / (1.0 + (-x).exp())).ln(), whole, &expected);
    let textbook = |xs: Arr<f32>| (1.0 - 1.0 / (1.0 + (-xs).map(Exp::exp))).map(Exp::ln);
    check_curve(&[-1000.0, 0.0, 1000.0], |x| (1.0 - x.sigmoid()).ln(), textbook, &expected);
}

#[test]
fn the_logarithm_of_a_sum_of_exponentials() {
    let far = [vec![1000.0f32, 1000.0], vec![-2000.0, -1000.0]];
    let each = |rows: Arr<Vec<f32>>| rows.map(|row| value_and_grad(|xs| xs.map(Exp::exp).sum().ln(), row));
    check_close(&far, each, &[1000.0 + LN_2, 0.5, 0.5, -1000.0, 0.0, 1.0], 1e-6);
    check_close(&far, |rows| rows.map(|row| row.map(Exp::exp).mean().ln()), &[1000.0, -1000.0 - LN_2], 1e-6);
    let all = |rows| value_and_grad(|rows: Arr<Vec<f32>>| rows.each(Exp::exp).concat().sum().ln(), rows);
    check_close(&far, all, &[1000.0 + LN_2, 0.5, 0.5, 0.0, 0.0], 1e-6);
}

#[test]
fn the_logarithm_of_a_softmax() {
    let textbook = |xs: Arr<f32>| xs.map(Exp::exp) / xs.map(Exp::exp).sum();
    for softmax in [textbook, Arr::softmax] {
        check(&[1000.0, -1000.0], |xs| softmax(xs).map(Exp::ln), vec![0.0, -2000.0]);
        let loss = |logits: Arr<Vec<f32>>| {
            let probabilities = logits.map(softmax);
            array([(0, 1), (1, 1)]).map(|(row, class)| -probabilities.at(row).at(class).ln()).sum()
        };
        let logits = [vec![1000.0, -1000.0], vec![0.0, 500.0]];
        check_close(&logits, |logits| value_and_grad(loss, logits), &[2000.0, 1.0, -1.0, 0.0, 0.0], 1e-6);
    }
}

#[test]
fn a_guard_still_guards() {
    let logs = |xs: Arr<f64>| (1.0 + xs).map(|y| cond(y.gt(0.0), || y.ln(), || 0.0)).sum();
    check(&[-1.0, 0.0], |xs| value_and_grad(logs, xs), (0.0, vec![0.0, 1.0]));
}

#[test]
fn the_stable_forms_have_the_same_derivatives() {
    check_twice(&numbers(1, 9), (), |xs, ()| xs.map(|x| ((x.exp() + (2.0 * x).exp()).ln(), (1.0 - x.sigmoid()).ln())));
    check_twice(&rows(1, &[3, 1, 2]), (), |rows, ()| rows.map(|row| row.softmax().map(Exp::ln)));
}
