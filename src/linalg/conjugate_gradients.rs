//! Solving `A x = b` for a symmetric positive definite `A`, which is known only by its products.

use super::real;
use crate::{ErrorKind, Index, prelude::*, recording::stage};

/// Conjugate gradients between two steps. Put it in a [`while_loop`] for a preconditioner or a stopping rule of your own.
///
#[doc = linalg_example!(
    "let x = eval((&[2.0, 8.0], &[1.0, 1.0]), |(diagonal, b)| {",
    "    let (apply, precondition) = (|v| diagonal * v, |r| r / diagonal);",
    "    CgExp::start(b, precondition).step(apply, precondition).x",
    "})?;",
    "assert_eq!(x.to_vec(), [0.5, 0.125]);"
)]
#[derive(Clone, Debug, PartialEq, Element)]
pub struct Cg<F: Float> {
    /// The solution so far.
    pub x: PArray<F>,
    /// `b - A x`.
    pub residual: PArray<F>,
    /// Where the next step goes.
    pub direction: PArray<F>,
    /// The residual times its preconditioned self.
    pub rho: F,
    /// The steps taken.
    pub rounds: usize,
}

impl<F: Float> CgExp<F> {
    /// The state at `x = 0`. `precondition` applies a cheap guess at the inverse of `A`, and may be `|r| r`.
    #[track_caller]
    pub fn start(b: Arr<F>, precondition: impl Fn(Arr<F>) -> Arr<F>) -> Self {
        let direction = precondition(b);
        Self { x: b.map(|_| real::<F>(0.0)), residual: b, direction, rho: b.dot(direction), rounds: lit(0) }
    }

    /// One step, with one call of `apply`, which multiplies by `A`. The residual must not be zero.
    #[track_caller]
    pub fn step(self, apply: impl Fn(Arr<F>) -> Arr<F>, precondition: impl Fn(Arr<F>) -> Arr<F>) -> Self {
        let image = apply(self.direction);
        let length = self.rho / self.direction.dot(image);
        let residual = self.residual - length * image;
        let preconditioned = precondition(residual);
        let rho = residual.dot(preconditioned);
        let direction = preconditioned + rho / self.rho * self.direction;
        Self { x: self.x + length * self.direction, residual, direction, rho, rounds: self.rounds + 1 }
    }
}

/// The `x` for which `apply(x)` is `b`, to a residual of `tolerance` times the norm of `b`. `apply` must multiply by a
/// symmetric positive definite matrix.
///
/// A NaN, or too large a residual after `max_rounds`, is a [`NotConverged`](ErrorKind::NotConverged) error.
///
#[doc = linalg_example!(
    "let a = Dense::new([4.0f64, 1.0, 1.0, 3.0], 2)?;",
    "let x = eval((&a, &[6.0, 7.0]), |(a, b)| conjugate_gradients(|v| a.times(v), b, 1e-12, 10))?.to_vec();",
    "assert!((x[0] - 1.0).abs() < 1e-9 && (x[1] - 2.0).abs() < 1e-9);"
)]
#[track_caller]
pub fn conjugate_gradients<F: Float>(
    apply: impl Fn(Arr<F>) -> Arr<F>,
    b: Arr<F>,
    tolerance: impl IntoStaged<Element = F>,
    max_rounds: impl Index,
) -> Arr<F> {
    let (goal, max_rounds) = (lit(tolerance).square(), repeat((), max_rounds).len());
    // With `b` of norm 1 its squares neither overflow nor vanish.
    let scale = b.norm();
    let unit = b / select(scale.eq(real::<F>(0.0)), real::<F>(1.0), scale);
    let goes_on = |state: CgExp<F>| state.rho.gt(goal) & state.rounds.lt(max_rounds);
    let last = while_loop(CgExp::start(unit, |r| r), goes_on, |state| state.step(&apply, |r| r));
    let (x, converged) = (scale * last.x, last.rho.le(goal));
    let message = "conjugate gradients did not converge: the relative residual is {} after {} rounds";
    stage(|s| {
        let details = [s.id(last.rho.sqrt()), s.id(last.rounds)];
        s.require(s.id(x), s.id(converged), ErrorKind::NotConverged, message, &details)
    })
}
