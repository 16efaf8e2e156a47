//! Ridge regression.

use super::design::{Centred, Design};
use super::features::{is_finite, require_finite_parts, require_one_per_row, size};
use super::least_squares::{noise, solve};
use super::{Model, Report, invalid, require_option, scores::Affine, steps::Steps};
use crate::linalg::{AsMatrix, real};
use crate::{Backend, Cpu, HostOf, Result, eval_on, prelude::*};

/// Ridge regression: minimises `Σ (w · x + b - y)² + alpha ‖w‖²`, by conjugate gradients.
///
#[doc = learn_example!(
    "let x = PArray::regular([1.0f64, 2.0, 3.0], 1)?;",
    "let line = Ridge { alpha: 0.0, ..Ridge::default() }.fit(&x, &[3.0, 5.0, 7.0])?;",
    "assert_eq!((line.weights().to_vec(), line.intercept()), (vec![2.0], 1.0));",
    "assert_eq!(line.predict(&PArray::regular([10.0], 1)?)?.to_vec(), [21.0]);"
)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ridge {
    /// The weight of the penalty. The default is 1. With 0, it finds one of the least-squares solutions.
    pub alpha: f64,
    /// Whether to fit an intercept, which is not penalised. The default is true.
    pub intercept: bool,
    /// It stops when the gradient has shrunk to this share of its size at 0. The default is 10⁻¹⁰.
    pub tolerance: f64,
    /// The most rounds, of two passes over the data each. The default is 10,000.
    pub max_iterations: usize,
    /// Whether to run out of rounds is an error. The default is true.
    pub must_converge: bool,
}

impl Default for Ridge {
    fn default() -> Self {
        Self { alpha: 1.0, intercept: true, tolerance: 1e-10, max_iterations: 10_000, must_converge: true }
    }
}

impl Ridge {
    /// Learns from a target for each row of `x`. [The module](super#errors) lists the errors.
    #[track_caller]
    pub fn fit<'a, F: Float>(&self, x: &impl AsMatrix<F>, targets: impl Into<PView<'a, F>>) -> Result<Regressor<F>> {
        self.fit_on(&Cpu::new(), x, targets)
    }

    /// [`fit`](Self::fit) on another back end.
    #[track_caller]
    pub fn fit_on<'a, F: Float>(
        &self,
        backend: &dyn Backend,
        x: &impl AsMatrix<F>,
        targets: impl Into<PView<'a, F>>,
    ) -> Result<Regressor<F>> {
        require_option("alpha", self.alpha, "at least 0", self.alpha >= 0.0)?;
        require_option("tolerance", self.tolerance, "at least 0", self.tolerance >= 0.0)?;
        let (x, targets) = (x.as_matrix()?, targets.into());
        require_one_per_row(x.height(), targets.len(), "targets")?;
        if let Some((row, target)) = targets.iter().enumerate().find(|&(_, target)| !is_finite(target)) {
            return Err(invalid(format!("targets must be finite, but one is {target:?}")).inside(row));
        }
        let design = Design::exact(&Steps::new(backend, size(&x)), x)?;

        let (weights, intercept, report) = eval_on(backend, (design.parts(), &targets), |(design, y)| {
            let (x, alpha) = (Centred::new(design, self.intercept), real::<F>(self.alpha));
            let mean = if self.intercept { y.mean() } else { real::<F>(0.0) };
            let normal = |w| x.transpose_times(x.times(w)) + alpha * w;
            let limits = (self.tolerance, self.max_iterations);
            // A curvature here is the square of a product, and so is its rounding.
            let scales = (x.squares + alpha, noise::<F>().powi(2));
            let (w, rounds, converged) = solve(normal, scales, x.transpose_times(y - mean), limits);
            let objective = (x.times(w) + mean - y).map(Exp::square).sum() + alpha * w.dot(w);
            (w, mean - x.offset(w), (rounds, objective.cast::<f64>(), converged))
        })?;
        Ok(Regressor { weights, intercept, report: Report::from(report).accept(self.must_converge)? })
    }
}

/// Predicts `weights · row + intercept`. It takes rows as a [`Classifier`](super::Classifier) does.
#[derive(Clone, Debug, PartialEq)]
pub struct Regressor<F: Float> {
    weights: PArray<F>,
    intercept: F,
    report: Report,
}

impl<F: Float> Regressor<F> {
    /// One for each column.
    pub fn weights(&self) -> &PArray<F> {
        &self.weights
    }

    /// Zero, if none was fitted.
    pub fn intercept(&self) -> F {
        self.intercept
    }

    /// How the fit ended.
    pub fn report(&self) -> Report {
        self.report
    }

    /// The value of each row.
    #[track_caller]
    pub fn predict(&self, x: &impl AsMatrix<F>) -> Result<PArray<F>> {
        self.predict_on(&Cpu::new(), x)
    }

    /// [`predict`](Self::predict) on another back end.
    #[track_caller]
    pub fn predict_on(&self, backend: &dyn Backend, x: &impl AsMatrix<F>) -> Result<PArray<F>> {
        let function = Affine::new(self.weights.clone(), [self.intercept].into())?;
        Ok(function.scores(backend, x)?.concat())
    }
}

impl<F: Float> Model for Regressor<F> {
    const KIND: &str = "regressor";
    /// The weights, the intercept and the report.
    type Parts = (Vec<F>, F, (usize, f64, bool));

    fn to_parts(&self) -> HostOf<Self::Parts> {
        (self.weights.clone(), self.intercept, self.report.into())
    }

    fn from_parts((weights, intercept, report): HostOf<Self::Parts>) -> Result<Self> {
        require_finite_parts(weights.iter().chain([intercept]))?;
        Ok(Self { weights, intercept, report: report.into() })
    }
}
