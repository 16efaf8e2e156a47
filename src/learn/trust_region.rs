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
    fn value(&self, w: Arr<F>, images: Arr<F>) -> Exp<f64>;

    fn quadratic(&self, w: Arr<F>, images: Arr<F>) -> Quadratic<F, impl Linear<F>, impl Linear<F>>;
}

/// A matrix that is known by its products.
pub(super) trait Linear<F>: Fn(Arr<F>) -> Arr<F> {}

impl<F, T: Fn(Arr<F>) -> Arr<F>> Linear<F> for T {}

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
    (w, images): (Arr<F>, Arr<F>),
    tolerance: Exp<f64>,
    max_iterations: Exp<usize>,
) -> NewtonExp<F> {
    let value = f.value(w, images);
    // No step can gain more than the value, so few need to go further than this.
    let radius = (10.0 * value.sqrt()).cast::<F>();
    let start = NewtonExp::<F> { w, images, value, radius, iterations: lit(0), converged: lit(false) };
    let goes_on = |now: NewtonExp<F>| !now.converged & now.iterations.lt(max_iterations);
    while_loop(start, goes_on, |now| {
        let step = within(f.quadratic(now.w, now.images), now.radius);
        let w = now.w + step.cg.x;
        let images = f.images(w);
        let value = f.value(w, images);

        let (gain, promise) = (now.value - value, step.gain.cast::<f64>());
        let grown = select(gain.gt(0.75 * promise), now.radius.max(real::<F>(4.0) * step.lengths.0.sqrt()), now.radius);
        let radius = select(gain.ge(0.25 * promise), grown, real::<F>(0.25) * step.lengths.0.sqrt());
        let negligible = tolerance.max(epsilon::<F>()) * now.value;
        // A gain that rounding would hide ends it even at the edge, since a smaller radius cannot help.
        let converged = promise.le(select(step.at_edge, epsilon::<F>() * now.value, negligible));
        // The gain of a last step may be lost in rounding, while its effect on `w` is not.
        let accept = gain.gt(select(converged, -negligible, 0.0));
        let (w, images, value) = select(accept, (w, images, value), (now.w, now.images, now.value));
        NewtonExp::<F> { w, images, value, radius, iterations: now.iterations + 1, converged }
    })
}

#[derive(Clone, Element)]
struct Step<F: Float> {
    cg: Cg<F>,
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

/// Goes towards the least point of `model`, until it is near enough or meets the edge.
fn within<F: Float>(model: Quadratic<F, impl Linear<F>, impl Linear<F>>, radius: Exp<F>) -> StepExp<F> {
    let (zero, half) = (real::<F>(0.0), real::<F>(0.5));
    let first = CgExp::start(-model.gradient, &model.precondition);
    let max_rounds = MAX_ROUNDS_PER_UNKNOWN * model.gradient.len();
    let (lengths, done) = ((zero, zero, first.rho), first.rho.le(zero));

    let advance = |StepExp::<F> { cg, lengths: (xx, xd, dd), gain, .. }| {
        let image = (model.hessian_times)(cg.direction);
        let curvature = cg.direction.dot(image);
        let to_edge = ((xd * xd + dd * (radius * radius - xx).max(zero)).sqrt() - xd) / dd;
        let at_edge = !(to_edge * curvature).gt(cg.rho);
        let t = select(at_edge, to_edge, cg.rho / curvature);

        let next = CgExp { x: cg.x + t * cg.direction, ..cg.step(|_| image, &model.precondition) };
        let beta = next.rho / cg.rho;
        let lengths = (xx + t * (xd + xd + t * dd), beta * (xd + t * dd), next.rho + beta * beta * dd);
        let more = t * (cg.rho - half * t * curvature);
        let done = at_edge | next.rho.le(real::<F>(RESIDUAL * RESIDUAL) * first.rho) | next.rounds.ge(max_rounds);
        StepExp::<F> { cg: next, lengths, gain: gain + more, at_edge, done }
    };
    while_loop(StepExp::<F> { cg: first, lengths, gain: zero, at_edge: lit(false), done }, |step| !step.done, advance)
}
