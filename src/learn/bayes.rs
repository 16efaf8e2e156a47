//! Classifiers that model how each class makes its rows, and then apply Bayes' rule.

use super::classifier::Link;
use super::design::{Centred, Design, Parts};
use super::features::{column_sums, not_finite, require_all, size};
use super::least_squares::{noise, solve};
use super::{Classifier, Report, labels::Labels, require_option, scores::Affine, steps::Steps};
use crate::linalg::{AsMatrix, Matrix, real};
use crate::{Backend, Cpu, Result, compile, prelude::*};

/// Multinomial naive Bayes, for features that count something, such as words.
///
/// The weights are the log-probabilities of the columns in each class, the intercepts those of the classes, and the
/// objective is the negative log-likelihood.
///
#[doc = learn_example!(
    "let counts = PArray::regular([3.0, 0.0, 1.0, 4.0], 2)?;",
    "let model = NaiveBayes::default().fit(&counts, &[0, 1])?;",
    "assert_eq!(model.predict(&PArray::regular([0.0, 2.0], 2)?)?.to_vec(), [1]);"
)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NaiveBayes {
    /// Is added to the count of every column in every class. The default is 1.
    pub alpha: f64,
}

impl Default for NaiveBayes {
    fn default() -> Self {
        Self { alpha: 1.0 }
    }
}

impl NaiveBayes {
    /// Learns from a label for each row of `x`. A negative feature is an error, beside [the others](super#errors).
    #[track_caller]
    pub fn fit<'a, F: Float, L: Scalar>(
        &self,
        x: &impl AsMatrix<F>,
        labels: impl Into<PView<'a, L>>,
    ) -> Result<Classifier<F, L>> {
        self.fit_on(&Cpu::new(), x, labels)
    }

    /// [`fit`](Self::fit) on another back end.
    #[track_caller]
    pub fn fit_on<'a, F: Float, X: AsMatrix<F>, L: Scalar>(
        &self,
        backend: &dyn Backend,
        x: &X,
        labels: impl Into<PView<'a, L>>,
    ) -> Result<Classifier<F, L>> {
        require_option("alpha", self.alpha, "positive", self.alpha > 0.0)?;
        let x = x.as_matrix()?;
        let Labels { classes, class_of_row } = Labels::new(&Steps::new(backend, size(&x)), &labels.into(), x.height())?;
        require_all(backend, &x, "finite and at least 0", |a| a.is_finite() & a.ge(real::<F>(0.0)))?;

        let args = (&x, &class_of_row, classes.len(), self.alpha);
        let steps = Steps::new(backend, size(&x).saturating_add(classes.len().saturating_mul(x.columns)));
        let (weights, priors, objective) = steps.run(args, |(x, class_of_row, k, alpha)| {
            let members = class_of_row.zip(x.rows()).group(k);
            let counts = members.map(|rows| column_sums(X::Staged::from_rows(rows, x.columns())));
            let sizes = members.map(|rows| rows.len().cast::<F>());
            let log_shares = |counts: Arr<F>| counts.map(|count| count.ln() - counts.sum().ln());
            let weights = counts.map(|counts| log_shares(counts + alpha.cast::<F>())).concat();
            let likelihood = counts.concat().dot(weights) + sizes.dot(log_shares(sizes));
            (weights, log_shares(sizes), -likelihood.cast::<f64>())
        })?;
        if !objective.is_finite() {
            return Err(not_finite(backend, &x));
        }
        let (functions, report) = (Affine::new(weights, priors)?, Report::closed_form(objective));
        Ok(Classifier { classes, functions, link: Link::Softmax, report })
    }
}

/// Gaussian discriminant analysis: each class is a normal distribution with a mean of its own, and all share a covariance.
///
/// The covariance is never built. A class's weights solve `Σ w = mean of the class - mean of all`, by conjugate gradients,
/// so memory follows the data. The objective is the sum of the quadratics that those minimise.
///
#[doc = learn_example!(
    "let heights = PArray::regular([160.0, 170.0, 180.0, 190.0], 1)?;",
    "let model = Gda::default().fit(&heights, &[0, 0, 1, 1])?;",
    "assert_eq!(model.predict(&PArray::regular([174.0, 176.0], 1)?)?.to_vec(), [0, 1]);"
)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gda {
    /// How far to move the covariance towards a diagonal of each column's variance over all rows, from 0 to 1. The
    /// default is 10⁻⁴. With 0, there is no solution if some direction parts the classes and does not vary within them.
    pub shrinkage: f64,
    /// It stops when the residual has shrunk to this share. The default is 10⁻⁸.
    pub tolerance: f64,
    /// The most rounds for each class, of two passes over the data each. The default is 10,000.
    pub max_iterations: usize,
    /// Whether to run out of rounds is an error. The default is true.
    pub must_converge: bool,
}

impl Default for Gda {
    fn default() -> Self {
        Self { shrinkage: 1e-4, tolerance: 1e-8, max_iterations: 10_000, must_converge: true }
    }
}

impl Gda {
    /// Learns from a label for each row of `x`. [The module](super#errors) lists the errors.
    #[track_caller]
    pub fn fit<'a, F: Float, L: Scalar>(
        &self,
        x: &impl AsMatrix<F>,
        labels: impl Into<PView<'a, L>>,
    ) -> Result<Classifier<F, L>> {
        self.fit_on(&Cpu::new(), x, labels)
    }

    /// [`fit`](Self::fit) on another back end.
    #[track_caller]
    pub fn fit_on<'a, F: Float, X: AsMatrix<F>, L: Scalar>(
        &self,
        backend: &dyn Backend,
        x: &X,
        labels: impl Into<PView<'a, L>>,
    ) -> Result<Classifier<F, L>> {
        require_option("shrinkage", self.shrinkage, "from 0 to 1", (0.0..=1.0).contains(&self.shrinkage))?;
        require_option("tolerance", self.tolerance, "at least 0", self.tolerance >= 0.0)?;
        let x = x.as_matrix()?;
        let steps = Steps::new(backend, size(&x));
        let Labels { classes, class_of_row } = Labels::new(&steps, &labels.into(), x.height())?;
        let (design, k) = (Design::exact(&steps, x)?, classes.len());

        let discriminant = compile(|design: Parts<F, X::Staged>, class_of_row: Arr<u32>, class: Exp<u32>| {
            let (x, n) = (Centred::new(design, true), class_of_row.len().cast::<F>());
            let sizes = class_of_row.map(|own| (own, real::<F>(1.0))).scatter_add(k);
            let less_class_means = |z: Arr<F>| z - (class_of_row.zip(z).scatter_add(k) / sizes).gather(class_of_row);
            let (kept, variances) = (real::<F>(1.0 - self.shrinkage), x.squares / n);
            let covariance_times = |v| {
                kept / n * x.transpose_times(less_class_means(x.times(v))) + real::<F>(self.shrinkage) * variances * v
            };
            let mean = x.transpose_times(class_of_row.map(|own| own.eq(class).cast::<F>())) / sizes.at(class);
            let (w, rounds, converged) =
                solve(covariance_times, (variances, noise::<F>()), mean, (self.tolerance, self.max_iterations));
            let least = real::<F>(-0.5) * w.dot(mean);
            (w, least + (sizes.at(class) / n).ln() - x.offset(w), (rounds, least.cast::<f64>(), converged))
        })?;
        let fits = (0..k as u32).map(|class| discriminant.run_on(backend, (design.parts(), &class_of_row, class)));
        Classifier::assemble(classes, Link::Softmax, fits, self.must_converge)
    }
}
