//! What logistic regression and the support vector machine minimise: `½‖w‖² + c Σ loss(y (w · x + b))`.

use super::design::{Parts, transpose_times};
use super::trust_region::{Objective, Point};
use crate::linalg::{Matrix, epsilon, real};
use crate::prelude::*;

/// The unknowns are the weights and then any intercept, and their images are the margins.
pub(super) struct MarginProblem<F: Float, M> {
    pub loss: fn(Exp<F>) -> Exp<F>,
    pub c: Exp<F>,
    pub has_intercept: bool,
    pub design: Parts<F, M>,
    /// `y`: 1 or -1, for each row.
    pub signs: Arr<F>,
}

/// How much of the losses' curvature goes into the preconditioner. The penalty alone gives many equal eigenvalues, which
/// all of it would spread out (Hsia, Chiang and Lin 2018).
const SHARE_OF_CURVATURE: f64 = 0.1;

impl<F: Float, M: Matrix<F>> MarginProblem<F, M> {
    /// Zero unknowns, and their margins.
    pub fn origin(&self) -> Point<F> {
        let zero = real::<F>(0.0);
        (self.join(repeat(zero, self.design.0.columns()), zero), repeat(zero, self.signs.len()))
    }

    pub fn split(&self, unknowns: Arr<F>) -> (Arr<F>, Exp<F>) {
        let columns = self.design.0.columns();
        if self.has_intercept { (unknowns.slice(0, columns), unknowns.at(columns)) } else { (unknowns, real::<F>(0.0)) }
    }

    fn join(&self, w: Arr<F>, b: Exp<F>) -> Arr<F> {
        if self.has_intercept { w.push(b) } else { w }
    }

    /// The gradient of the penalty at `unknowns`, plus that of the margins weighted by `slopes`.
    fn pull_back(&self, unknowns: Arr<F>, slopes: Arr<F>) -> Arr<F> {
        let slopes = self.signs * slopes;
        self.join(self.split(unknowns).0 + transpose_times(self.design, slopes), slopes.sum())
    }

    /// A share of the rows' total curvature. One row's worth more keeps it positive.
    fn mass(&self, curvatures: Arr<F>) -> Exp<F> {
        real::<F>(SHARE_OF_CURVATURE) * (curvatures.sum() + self.c)
    }
}

impl<F: Float, M: Matrix<F>> Objective<F> for MarginProblem<F, M> {
    fn images(&self, unknowns: Arr<F>) -> Arr<F> {
        let (w, b) = self.split(unknowns);
        self.signs * (self.design.0.times(w) + b)
    }

    fn value(&self, (unknowns, margins): Point<F>) -> Exp<f64> {
        let penalty = self.split(unknowns).0.map(|w| w.cast::<f64>().square()).sum();
        0.5 * penalty + self.c.cast::<f64>() * margins.map(|margin| (self.loss)(margin).cast::<f64>()).sum()
    }

    fn derivatives(&self, (unknowns, margins): Point<F>) -> (Arr<F>, Arr<F>) {
        let slope = |margin| self.c * grad(self.loss, margin);
        (self.pull_back(unknowns, margins.map(slope)), margins.map(|margin| grad(slope, margin)))
    }

    fn hessian_times(&self, curvatures: Arr<F>, (v, margins): Point<F>) -> Arr<F> {
        self.pull_back(v, curvatures * margins)
    }

    /// Solves with the Hessian that there would be if each row had one curvature, and no two columns were
    /// correlated. That is a diagonal and the outer product of the means, so neither the scale nor the offset of a
    /// column slows the fit.
    fn precondition(&self, curvatures: Arr<F>, residual: Arr<F>) -> Arr<F> {
        let ((means, spreads), (of_w, of_b)) = (self.design.2.unzip(), self.split(residual));
        let (one, mass) = (real::<F>(1.0), self.mass(curvatures));
        let diagonal = one + mass / curvatures.len().cast() * spreads;
        if self.has_intercept {
            let w = (of_w - of_b * means) / diagonal;
            return w.push(of_b / mass - means.dot(w));
        }
        // By Sherman and Morrison's formula, which would cancel if the means outweighed the diagonal without limit.
        let diagonal = diagonal + real::<F>(epsilon::<F>().sqrt()) * mass * means * means;
        let along_means = means.dot(of_w / diagonal) / (one / mass + means.dot(means / diagonal));
        (of_w - along_means * means) / diagonal
    }

    /// The penalty alone curves by 1 along any weights, which makes this a bound. The intercept has no penalty, so its
    /// part is an estimate.
    fn left_to_gain(&self, curvatures: Arr<F>, gradient: Arr<F>) -> Exp<f64> {
        let (of_w, of_b) = self.split(gradient);
        let of_w = if self.has_intercept { of_w - of_b * self.design.2.unzip().0 } else { of_w };
        0.5 * (of_w.dot(of_w) + of_b * of_b / self.mass(curvatures)).cast::<f64>()
    }
}
