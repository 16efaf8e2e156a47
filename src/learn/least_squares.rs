//! Normal equations, which may be singular, solved with no matrix of columns by columns.

use crate::linalg::{CgExp, epsilon, real};
use crate::prelude::*;

/// The rounding of a product, as a share of its terms.
pub(super) fn noise<F: Float>() -> f64 {
    8.0 * epsilon::<F>()
}

/// Solves `apply(x) = b` by conjugate gradients, until the residual is the share `tolerance` of `b`. Gives `x`, the
/// rounds, and whether it got there.
///
/// `diagonal` scales the unknowns. Where it is zero, they stay zero. A direction is flat if it curves by no more
/// than the share `flatness` of what the diagonal would give, which is to be the rounding of `apply`.
pub(super) fn solve<F: Float>(
    apply: impl Fn(Arr<F>) -> Arr<F>,
    (diagonal, flatness): (Arr<F>, f64),
    b: Arr<F>,
    (tolerance, max_iterations): (f64, usize),
) -> (Arr<F>, Exp<usize>, Exp<bool>) {
    let (zero, noise) = (real::<F>(0.0), noise::<F>());
    let precondition = |r: Arr<F>| r.zip_each(diagonal, |r, scale| select(scale.gt(zero), r / scale, zero));
    let start = CgExp::start(b, precondition);
    let goal = real::<F>(tolerance.max(noise).powi(2)) * start.rho;

    // What the matrix cannot produce stays in the residual, if only from rounding. The iterates then run off in a direction
    // that has no curvature. So that ends the search, and its result is the best iterate rather than the last.
    let (last, (x, rho), is_flat) = while_loop(
        (start, (start.x, start.rho), false),
        |(now, _, is_flat)| !is_flat & now.rho.gt(goal) & now.rounds.lt(max_iterations),
        |(now, best, _)| {
            let image = apply(now.direction);
            let is_flat =
                now.direction.dot(image).le(real::<F>(flatness) * (now.direction * diagonal).dot(now.direction));
            let next = now.step(|_| image, precondition);
            (next, select(!is_flat & next.rho.lt(best.1), (next.x, next.rho), best), is_flat)
        },
    );
    (x, last.rounds, rho.le(goal) | (is_flat & rho.le(real::<F>(noise) * start.rho)))
}
