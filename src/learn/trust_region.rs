//! Newton's method in a trust region, for a convex function that is never negative.
//!
//! Each iteration models the function as a quadratic, and minimises that roughly, by conjugate gradients, within the
//! radius where it is trusted (Steihaug 1983; Lin, Weng and Keerthi 2008). The Hessian is only ever multiplied by vectors.
//! If the function then falls as the model said, the radius grows; if not, it shrinks.

use super::features::epsilon;
use crate::linalg::{Cg, CgExp, real};
use crate::prelude::*;

/// A function of `w` by way of some linear images of it, which are dear, and so are kept.
pub(super) trait Objective<F: Float> {
    fn images(&self, w: Arr<F>) -> Arr<F>;

    /// In `f64`, since the difference of two values must show.
    fn value(&self, at: Point<F>) -> Exp<f64>;

    fn quadratic(&self, at: Point<F>) -> Quadratic<F, impl Fn(Point<F>) -> Arr<F>, impl Fn(Arr<F>) -> Arr<F>>;
}

/// A vector, and its images.
pub(super) type Point<F> = (Arr<F>, Arr<F>);

/// A function's model around a point.
pub(super) struct Quadratic<F, H, P> {
    pub gradient: Arr<F>,
    pub hessian_times: H,
    /// The inverse of a positive definite matrix that resembles the Hessian. That matrix also measures the radius.
    pub precondition: P,
}

#[derive(Clone, Element)]
pub(super) struct Newton<F: Float> {
    pub w: PArray<F>,
    images: PArray<F>,
    pub value: f64,
    radius: F,
    pub iterations: usize,
    pub converged: bool,
}

/// Starts from `w`, and stops after a whole Newton step that was to gain less than the share `tolerance` of the value.
pub(super) fn minimise<F: Float>(
    f: &impl Objective<F>,
    (w, images): Point<F>,
    tolerance: Exp<f64>,
    max_iterations: Exp<usize>,
) -> NewtonExp<F> {
    let value = f.value((w, images));
    // No step can gain more than the value, so few need to go further than this.
    let radius = (10.0 * value.sqrt()).cast::<F>();
    let start = NewtonExp::<F> { w, images, value, radius, iterations: lit(0), converged: lit(false) };
    let goes_on = |now: NewtonExp<F>| !now.converged & now.iterations.lt(max_iterations);
    while_loop(start, goes_on, |now| {
        let step = within(f, (now.w, now.images), now.radius);
        let along = |t: Exp<F>| (now.w + t * step.cg.x, now.images + t * step.images);
        let line = |t| f.value(along(t));
        let (whole, slope) = value_and_grad(line, real::<F>(1.0));
        // Far from the least point, Newton's steps fall short. One more of them, along the line, takes no product.
        let t =
            (real::<F>(1.0) - slope / grad(|t| grad(line, t), real::<F>(1.0))).clamp(real::<F>(0.25), real::<F>(4.0));
        let (t, value) = select(line(t).lt(whole), (t, line(t)), (real::<F>(1.0), whole));

        let (gain, promise) = (now.value - whole, step.gain.cast::<f64>());
        let grown = select(gain.gt(0.75 * promise), now.radius.max(real::<F>(4.0) * step.lengths.0.sqrt()), now.radius);
        let radius = select(gain.ge(0.25 * promise), grown, real::<F>(0.25) * step.lengths.0.sqrt());
        let negligible = tolerance.max(epsilon::<F>()) * now.value;
        // A gain that rounding would hide ends it even at the edge, since a smaller radius cannot help.
        let converged = promise.le(select(step.at_edge, epsilon::<F>() * now.value, negligible));
        // The gain of a last step may be lost in rounding, while its effect on `w` is not.
        let accept = (now.value - value).gt(select(converged, -negligible, 0.0));
        let ((w, images), value) = select(accept, (along(t), value), ((now.w, now.images), now.value));
        NewtonExp::<F> { w, images, value, radius, iterations: now.iterations + 1, converged }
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
    gain: F,
    at_edge: bool,
    done: bool,
}

/// In exact arithmetic there are no more rounds than unknowns. Rounding may call for more, but not without end.
const MAX_ROUNDS_PER_UNKNOWN: usize = 10;

/// The share of its residual that a step may leave. An exact step costs more than the next iteration would.
const RESIDUAL: f64 = 0.35;

/// Goes towards the least point of the model of `f`, until it is near enough or meets the edge.
fn within<F: Float>(f: &impl Objective<F>, at: Point<F>, radius: Exp<F>) -> StepExp<F> {
    let model = f.quadratic(at);
    let (zero, half) = (real::<F>(0.0), real::<F>(0.5));
    let first = CgExp::start(-model.gradient, &model.precondition);
    let max_rounds = MAX_ROUNDS_PER_UNKNOWN * model.gradient.len();
    let (lengths, done) = ((zero, zero, first.rho), first.rho.le(zero));

    let advance = |StepExp::<F> { cg, images, lengths: (xx, xd, dd), gain, .. }| {
        let moved = f.images(cg.direction);
        let product = (model.hessian_times)((cg.direction, moved));
        let curvature = cg.direction.dot(product);
        let to_edge = ((xd * xd + dd * (radius * radius - xx).max(zero)).sqrt() - xd) / dd;
        let at_edge = !(to_edge * curvature).gt(cg.rho);
        let t = select(at_edge, to_edge, cg.rho / curvature);

        let next = CgExp { x: cg.x + t * cg.direction, ..cg.step(|_| product, &model.precondition) };
        let beta = next.rho / cg.rho;
        let lengths = (xx + t * (xd + xd + t * dd), beta * (xd + t * dd), next.rho + beta * beta * dd);
        let more = t * (cg.rho - half * t * curvature);
        let done = at_edge | next.rho.le(real::<F>(RESIDUAL * RESIDUAL) * first.rho) | next.rounds.ge(max_rounds);
        StepExp::<F> { cg: next, images: images + t * moved, lengths, gain: gain + more, at_edge, done }
    };
    while_loop(
        StepExp::<F> { cg: first, images: at.1.map(|_| zero), lengths, gain: zero, at_edge: lit(false), done },
        |step| !step.done,
        advance,
    )
}
