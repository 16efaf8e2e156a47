//! Newton's method in a trust region, for a strongly convex function that is never negative.
//!
//! Each iteration models the function as a quadratic, and minimises that roughly, by conjugate gradients, within the
//! radius where it is trusted (Steihaug 1983; Lin, Weng and Keerthi 2008). The Hessian is only ever multiplied by vectors.
//! If the function then falls as the model said, the radius grows; if not, it shrinks.
//!
//! It stops when the gradient shows that little is left to gain. A small step would not show that: where columns are
//! nearly dependent, a rough step can miss almost all of the gain.

use crate::linalg::{Cg, CgExp, epsilon, real};
use crate::prelude::*;

/// A vector, and its images.
pub(super) type Point<F> = (Arr<F>, Arr<F>);

/// A function of a vector by way of some linear images of it, which are dear, and so are kept.
pub(super) trait Objective<F: Float> {
    fn images(&self, w: Arr<F>) -> Arr<F>;

    /// In `f64`, since the difference of two values must show.
    fn value(&self, at: Point<F>) -> Exp<f64>;

    /// The gradient, and the *curvatures*: the second derivative by each image, which stands for the Hessian.
    fn derivatives(&self, at: Point<F>) -> (Arr<F>, Arr<F>);

    fn hessian_times(&self, curvatures: Arr<F>, v: Point<F>) -> Arr<F>;

    /// Solves with a positive definite matrix that resembles the Hessian. That matrix also measures the radius.
    fn precondition(&self, curvatures: Arr<F>, residual: Arr<F>) -> Arr<F>;

    /// The most that the function can fall from a point with this gradient.
    fn left_to_gain(&self, curvatures: Arr<F>, gradient: Arr<F>) -> Exp<f64>;
}

#[derive(Clone, Element)]
pub(super) struct Newton<F: Float> {
    pub point: (PArray<F>, PArray<F>),
    pub value: f64,
    gradient: PArray<F>,
    curvatures: PArray<F>,
    radius: F,
    pub iterations: usize,
    pub converged: bool,
}

/// Goes on from `start` until the share `tolerance` of the value is left to gain, or rounding would hide a step's gain.
pub(super) fn minimise<F: Float>(
    f: &impl Objective<F>,
    start: Point<F>,
    tolerance: Exp<f64>,
    max_iterations: Exp<usize>,
) -> NewtonExp<F> {
    let arrive = |point, value: Exp<f64>, radius, iterations, is_stuck: Exp<bool>| {
        let (gradient, curvatures) = f.derivatives(point);
        let converged = is_stuck | f.left_to_gain(curvatures, gradient).le(tolerance * value);
        NewtonExp::<F> { point, value, gradient, curvatures, radius, iterations, converged }
    };
    // No step can gain more than the value, so few need to go further than this.
    let radius = (10.0 * f.value(start).sqrt()).cast::<F>();
    let goes_on = |now: NewtonExp<F>| !now.converged & now.iterations.lt(max_iterations);
    while_loop(arrive(start, f.value(start), radius, lit(0), lit(false)), goes_on, |now| {
        let (one, noise) = (real::<F>(1.0), epsilon::<F>() * now.value);
        let step = within_radius(f, now, 0.25 * tolerance * now.value, noise);
        let along = |t: Exp<F>| (now.point.0 + t * step.cg.x, now.point.1 + t * step.images);
        let line = |t| f.value(along(t));

        // Far from the least point, Newton's steps are too short or too long. One more, along the line, takes no product.
        let (whole, slope) = value_and_grad(line, one);
        let t = (one - slope / grad(|t| grad(line, t), one)).clamp(real::<F>(0.0), real::<F>(4.0));
        let (t, value) = select(line(t).lt(whole - noise), (t, line(t)), (one, whole));

        // The gain of a last step may be lost in rounding, while its effect on the point is not.
        let (gain, length, is_stuck) = (now.value - whole, step.lengths.0.sqrt(), step.promise.le(noise));
        let accept = value.lt(select(is_stuck, now.value + 16.0 * noise, now.value));
        let grown = select(gain.gt(0.75 * step.promise), now.radius.max(real::<F>(4.0) * length), now.radius);
        let shrunk = select(accept, real::<F>(0.5) * now.radius, real::<F>(0.25) * length);
        let radius = select(gain.ge(0.25 * step.promise), grown, shrunk);
        let (point, value) = select(accept, (along(t), value), (now.point, now.value));
        arrive(point, value, radius, now.iterations + 1, is_stuck)
    })
}

#[derive(Clone, Element)]
struct Step<F: Float> {
    cg: Cg<F>,
    /// Of `cg.x`.
    images: PArray<F>,
    /// `x · x`, `x · direction` and `direction · direction`, in the preconditioner's measure.
    lengths: (F, F, F),
    /// How far the model falls.
    promise: f64,
    done: bool,
}

/// In exact arithmetic there are no more rounds than unknowns. Rounding may call for more, but not without end.
const MAX_ROUNDS_PER_UNKNOWN: usize = 10;

/// The share of its residual that a step may leave. An exact step costs more than the next iteration would.
const RESIDUAL: f64 = 0.35;

/// Goes towards the least point of the model, until it meets the edge, leaves less than `enough` to gain, or is near.
/// A step that promises no more than `noise` ends the search, so that one is exact.
fn within_radius<F: Float>(f: &impl Objective<F>, at: NewtonExp<F>, enough: Exp<f64>, noise: Exp<f64>) -> StepExp<F> {
    let (zero, precondition) = (real::<F>(0.0), |residual| f.precondition(at.curvatures, residual));
    let first = CgExp::start(-at.gradient, precondition);
    let (images, lengths) = (at.curvatures.map(|_| zero), (zero, zero, first.rho));
    let start = StepExp::<F> { cg: first, images, lengths, promise: lit(0.0), done: first.rho.le(zero) };

    let advance = |StepExp::<F> { cg, images, lengths: (xx, xd, dd), promise, .. }| {
        let moved = f.images(cg.direction);
        let product = f.hessian_times(at.curvatures, (cg.direction, moved));
        let curvature = cg.direction.dot(product);
        let to_edge = ((xd * xd + dd * (at.radius.square() - xx).max(zero)).sqrt() - xd) / dd;
        let at_edge = !(to_edge * curvature).gt(cg.rho);
        let t = select(at_edge, to_edge, cg.rho / curvature);

        let next = CgExp { x: cg.x + t * cg.direction, ..cg.step(|_| product, precondition) };
        let beta = next.rho / cg.rho;
        let lengths = (xx + t * (xd + xd + t * dd), beta * (xd + t * dd), next.rho + beta * beta * dd);
        let promise = promise + (t * (cg.rho - real::<F>(0.5) * t * curvature)).cast::<f64>();
        let share = select(promise.le(noise), epsilon::<F>(), RESIDUAL * RESIDUAL).cast::<F>();
        let is_near = next.rho.le(share * first.rho) | f.left_to_gain(at.curvatures, next.residual).le(enough);
        let done = at_edge | is_near | next.rounds.ge(MAX_ROUNDS_PER_UNKNOWN * at.gradient.len());
        StepExp::<F> { cg: next, images: images + t * moved, lengths, promise, done }
    };
    while_loop(start, |step| !step.done, advance)
}
