//! Runs one program on every back end, and compares each outcome with what is expected.

use flatwork::prelude::*;
use flatwork::{Arg, Backend, Cpu, Error, ErrorKind, HostOf, Isa, OfArg, Reference, Result, compile};
use std::fmt::Debug;

/// The GPU, if `FLATWORK_CUDA` says that there is one.
#[cfg(feature = "cuda")]
fn gpu() -> Option<flatwork::Cuda> {
    std::env::var_os("FLATWORK_CUDA").map(|_| flatwork::Cuda::new(0).unwrap())
}

/// Every back end as users run it.
pub fn plain_backends() -> Vec<(String, Box<dyn Backend>)> {
    let mut backends: Vec<(String, Box<dyn Backend>)> = vec![("reference".into(), Box::new(Reference))];
    for isa in Isa::available() {
        backends.push((isa.name().into(), Box::new(Cpu::new().isa(isa))));
    }
    #[cfg(feature = "cuda")]
    backends.extend(gpu().map(|cuda| ("cuda".into(), Box::new(cuda) as _)));
    backends
}

/// Those, and the same with tiny tiles and cuts on several threads.
pub fn backends() -> Vec<(String, Box<dyn Backend>)> {
    let mut backends = plain_backends();
    for isa in Isa::available() {
        backends.push((format!("{}, stressed", isa.name()), Box::new(Cpu::with_threads(3).isa(isa).stressed(16, 8))));
    }
    #[cfg(feature = "cuda")]
    backends.extend(gpu().map(|cuda| ("cuda, stressed".into(), Box::new(cuda.stressed()) as _)));
    backends
}

/// What each back end makes of `program` on `input`.
#[track_caller]
pub fn outcomes<A: Arg + Clone, R: IntoStaged>(
    input: A,
    program: impl Fn(OfArg<A>) -> R,
) -> Vec<(String, Result<HostOf<R::Element>>)> {
    let program = compile::<fn(OfArg<A>) -> R, _>(program).unwrap();
    backends().into_iter().map(|(name, backend)| (name, program.run_on(&*backend, input.clone()))).collect()
}

/// The result is exactly `expected`. They are compared as printed, so NaN equals NaN.
#[track_caller]
pub fn check<A: Arg + Clone, R: IntoStaged>(input: A, program: impl Fn(OfArg<A>) -> R, expected: R::Element)
where
    R::Element: Debug,
    HostOf<R::Element>: Debug,
{
    for (backend, outcome) in outcomes(input, program) {
        assert_eq!(format!("{outcome:?}"), format!("Ok({expected:?})"), "on {backend}");
    }
}

/// Each number of the result is within the relative error `tolerance` of the one in `expected`.
#[track_caller]
pub fn check_close<A: Arg + Clone, F: Float + Into<f64>, R: Tensor<F>>(
    input: A,
    program: impl Fn(OfArg<A>) -> R,
    expected: &[f64],
    tolerance: f64,
) {
    for (backend, outcome) in outcomes(input, |input| program(input).flatten()) {
        let actual: Vec<f64> = outcome.unwrap().iter().map(Into::into).collect();
        let is_close = |(a, e): (&f64, &f64)| a == e || (a / e - 1.0).abs() <= tolerance;
        let agree = actual.len() == expected.len() && actual.iter().zip(expected).all(is_close);
        assert!(agree, "on {backend}: {actual:?} is not {expected:?}");
    }
}

/// The run fails with this kind and message, and names a line of the calling file. Gives each back end's error.
#[track_caller]
pub fn check_error<A: Arg + Clone, R: IntoStaged>(
    input: A,
    program: impl Fn(OfArg<A>) -> R,
    kind: ErrorKind,
    message: &str,
) -> Vec<Error> {
    let mut errors = Vec::new();
    for (backend, outcome) in outcomes(input, program) {
        let Err(error) = outcome else { panic!("on {backend}: there is no error") };
        assert_eq!((error.kind(), error.message()), (kind, message), "on {backend}");
        let file = error.location().map(|location| location.file());
        assert_eq!(file, Some(std::panic::Location::caller().file()), "on {backend}");
        errors.push(error);
    }
    errors
}

/// Rows of whole numbers in `0..bound`: many empty, most short, and a few long.
pub fn skewed_rows(rows: usize, bound: u32) -> Vec<Vec<u32>> {
    let mut state = 0x9e37_79b9_7f4a_7c15_u64;
    let mut next = move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as u32
    };
    (0..rows).map(|_| (0..(200 / (1 + next() % 60)).saturating_sub(4)).map(|_| next() % bound).collect()).collect()
}

/// `rows` with `f` of each element.
pub fn each<T: Copy, U>(rows: &[Vec<T>], f: impl Fn(T) -> U) -> Vec<Vec<U>> {
    rows.iter().map(|row| row.iter().map(|&x| f(x)).collect()).collect()
}
