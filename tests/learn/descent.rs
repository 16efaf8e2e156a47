//! Gradient descent.

use crate::check::plain_backends;
use crate::tables::{Table, assert_close};
use flatwork::learn::{Descent, Logistic, Minibatches};
use flatwork::{ErrorKind, Result, eval, prelude::*};

type Point = (f64, f64);

fn squared_error((a, b): Of<Point>, points: Arr<Point>) -> Exp<f64> {
    points.map(|(x, y)| (a * x + b - y).square()).mean()
}

fn line() -> PArray<Point> {
    PArray::from_fn(21, |i| (i as f64 / 10.0 - 1.0, 0.3 * i as f64))
}

#[test]
fn descent_and_until_converged_find_what_newton_does() -> Result<()> {
    let table = Table::new(30, 2, 2);
    let newton =
        Logistic { intercept: false, tolerance: 0.0, ..Logistic::default() }.fit(&table.dense(), &table.labels)?;
    let examples =
        table.sparse().rows.zip(&table.labels.iter().map(|&label| 2.0 * f64::from(label) - 1.0).collect())?;
    let loss = |w: Arr<f64>, examples: Arr<(Vec<(u32, f64)>, f64)>| {
        let margins = examples.map(|(row, y)| y * row.map(|(j, a)| a * w.at(j)).sum());
        0.5 * w.dot(w) + margins.map(|margin| (1.0 + (-margin).exp()).ln()).sum()
    };
    let (w, report) =
        Descent { rate: 0.005, tolerance: 1e-7, ..Descent::default() }.minimize(&[0.0; 2], &examples, loss)?;
    assert_close(w.as_slice(), newton.weights().concat().as_slice(), 1e-6);
    assert_close(&[report.objective], &[newton.report().objective], 1e-12);

    let fixed_point = eval((&[0.0; 2], &examples), |(w, examples)| {
        until_converged(w, 1e-9, 10_000, |w| w - 0.005 * grad(|w| loss(w, examples), w))
    })?;
    assert_close(fixed_point.as_slice(), w.as_slice(), 1e-6);
    Ok(())
}

#[test]
fn each_step_has_its_rate() -> Result<()> {
    let descent = Descent { rate: 0.25, decay: 1.0, max_iterations: 2, must_converge: false, ..Descent::default() };
    let (x, report) = descent.minimize(8.0, (), |x, ()| x * x)?;
    assert_eq!((x, report.iterations, report.objective, report.converged), (3.0, 2, 9.0, false));
    Ok(())
}

#[test]
fn a_pass_meets_each_example_once() -> Result<()> {
    let descent = Descent { rate: 1.0, max_iterations: 2, must_converge: false, ..Descent::default() };
    let tally = |counts: Arr<f32>, batch: Arr<u32>| -counts.gather(batch).sum();
    for size in [1, 3, usize::MAX] {
        let (counts, _) = Minibatches { descent, size, seed: 1 }.minimize(&[0.0; 7], Vec::from_iter(0..7), tally)?;
        assert_eq!(counts.to_vec(), [2.0; 7]);
    }
    Ok(())
}

#[test]
fn minibatches_fit_a_line_by_a_path_that_the_seed_fixes() -> Result<()> {
    let with_seed = |seed| Minibatches { size: 4, seed, ..Minibatches::default() };
    for (_, backend) in plain_backends() {
        let ((a, b), report) = with_seed(0).minimize_on(&*backend, (0.0, 0.0), &line(), squared_error)?;
        assert_close(&[a, b], &[3.0, 3.0], 1e-4);
        assert!(report.iterations < 40);
    }
    let end = |seed| with_seed(seed).minimize((0.0, 0.0), &line(), squared_error).unwrap().0;
    assert!(end(1) == end(1) && end(1) != end(2));
    Ok(())
}

#[test]
fn a_descent_that_fails_says_why() {
    let failure = |descent: Descent, points: PArray<Point>| {
        let error = descent.minimize((0.0, 0.0), &points, squared_error).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NotConverged);
        error.message().to_owned()
    };
    let lenient = Descent { must_converge: false, ..Descent::default() };
    assert!(failure(Descent { max_iterations: 3, ..Descent::default() }, line()).contains("at iteration 3"));
    assert!(failure(Descent { rate: 10.0, ..lenient }, line()).contains("the loss is inf"));
    assert!(failure(lenient, [(f64::NAN, 1.0)].into()).starts_with("at iteration 0 the loss is NaN"));
}
