//! Compares a gradient with finite differences.

use crate::check::backends;
use flatwork::prelude::*;
use flatwork::{Arg, OfArg, Reference, compile};

/// The same numbers on every call, between 0.5 and 1.5 in size and of either sign.
pub fn numbers(seed: u64, count: usize) -> Vec<f64> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| (0.5 + rng.f64()) * if rng.bool() { 1.0 } else { -1.0 }).collect()
}

/// Rows of such numbers.
pub fn rows(seed: u64, lengths: &[usize]) -> Vec<Vec<f64>> {
    lengths.iter().zip(100 * seed..).map(|(&len, seed)| numbers(seed, len)).collect()
}

/// The same, with a regular layout.
pub fn matrix(seed: u64, height: usize, width: usize) -> PArray<Vec<f64>> {
    PArray::regular(numbers(seed, height * width), width).unwrap()
}

/// A sum of all the numbers of `y`, to which each matters in its own way.
pub fn mix(y: impl Tensor<f64>) -> Exp<f64> {
    y.flatten().enumerate().map(|(i, y)| (0.5 * y + i.cast::<f64>()).sin()).sum()
}

/// Along several directions, the gradient of `f` with respect to `at` gives the slope that central differences do.
#[track_caller]
pub fn check_gradient<A, D, Y>(at: A, data: D, f: impl Fn(OfArg<A>, OfArg<D>) -> Y)
where
    A: Arg<Element: Numeric<Scalar = f64>> + Clone,
    D: Arg + Clone,
    Y: Tensor<f64>,
{
    const STEP: f64 = 1e-6;
    let direction = |x: OfArg<A>, seed| x.each(|x| random::<f64>(seed, x) - 0.5);
    let difference = compile(|x: OfArg<A>, data: OfArg<D>, seed: Exp<u64>| {
        let moved = |by: f64| mix(f(x.zip_each(direction(x, seed), |x, d| x + by * d), data));
        (moved(STEP) - moved(-STEP)) / (2.0 * STEP)
    });
    let slope = compile(|x: OfArg<A>, data: OfArg<D>, seed: Exp<u64>| {
        grad(|x| mix(f(x, data)), x).zip_each(direction(x, seed), |g, d| g * d).flatten().sum()
    });
    let (difference, slope) = (difference.unwrap(), slope.unwrap());
    for seed in 0..2u64 {
        let expected = difference.run_on(&Reference, (at.clone(), data.clone(), seed)).unwrap();
        assert!(expected.abs() > 1e-4, "the function is flat");
        for (name, backend) in backends() {
            let actual = slope.run_on(&*backend, (at.clone(), data.clone(), seed)).unwrap();
            assert!((actual - expected).abs() < 1e-6 * (1.0 + expected.abs()), "on {name}: {actual} is not {expected}");
        }
    }
}

/// The gradient is right, and so is the gradient of that.
#[track_caller]
pub fn check_twice<A, D, Y>(at: A, data: D, f: impl Fn(OfArg<A>, OfArg<D>) -> Y)
where
    A: Arg<Element: Numeric<Scalar = f64>> + Clone,
    D: Arg + Clone,
    Y: Tensor<f64>,
{
    check_gradient(at.clone(), data.clone(), &f);
    check_gradient(at, data, |x, data| grad(|x| mix(f(x, data)), x));
}
