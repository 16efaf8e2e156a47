//! Logistic regression and the linear support vector machine: one problem, with two losses of the margin.

use super::classifier::Link;
use super::features::{Centred, column_squares};
use super::trust_region::{Objective, Quadratic, minimise};
use super::{Classifier, labels::Labels, require_option};
use crate::linalg::{AsMatrix, Matrix, real};
use crate::{Backend, Cpu, Result, compile, prelude::*};

/// The estimators have the same options, and differ in the loss alone.
macro_rules! estimator {
    ($(#[$doc:meta])* $Name:ident, $loss:expr, $link:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub struct $Name {
            /// The weight of the losses against that of `½‖w‖²`. The default is 1.
            pub c: f64,
            /// Whether to fit an intercept, which is not penalised. The default is true.
            pub intercept: bool,
            /// It stops after a step that was to lower the objective by less than this share. The default is 10⁻⁶.
            pub tolerance: f64,
            /// The most Newton steps for each class. The default is 1,000.
            pub max_iterations: usize,
            /// Whether to run out of steps is an error. The default is true.
            pub must_converge: bool,
        }

        impl Default for $Name {
            fn default() -> Self {
                Self { c: 1.0, intercept: true, tolerance: 1e-6, max_iterations: 1000, must_converge: true }
            }
        }

        impl $Name {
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
            pub fn fit_on<'a, F: Float, L: Scalar>(
                &self,
                backend: &dyn Backend,
                x: &impl AsMatrix<F>,
                labels: impl Into<PView<'a, L>>,
            ) -> Result<Classifier<F, L>> {
                let Self { c, intercept, tolerance, max_iterations, must_converge } = *self;
                let method = Method { loss: $loss, link: $link, c, intercept, tolerance, max_iterations, must_converge };
                method.one_against_the_rest(backend, x, &labels.into())
            }
        }
    };
}

estimator! {
    /// Logistic regression: minimises `½‖w‖² + c Σ ln(1 + exp(-y (w · x + b)))`, where `y` is 1 or -1.
    ///
    /// Of more than two classes, each is fitted against the rest.
    ///
    #[doc = learn_example!(
        "let x = Sparse { rows: PArray::from([vec![(0, 1.0)], vec![(1, 1.0)], vec![(2, 1.0)]]), columns: 3 };",
        "let model = Logistic { c: 10.0, ..Logistic::default() }.fit(&x, &[5, 6, 7])?;",
        "assert_eq!(model.predict(&x)?.to_vec(), [5, 6, 7]);"
    )]
    Logistic, |margin| (-margin).softplus(), Link::Sigmoid
}

estimator! {
    /// A linear support vector machine: minimises `½‖w‖² + c Σ max(0, 1 - y (w · x + b))²`, where `y` is 1 or -1.
    ///
    /// Of more than two classes, each is fitted against the rest.
    ///
    #[doc = learn_example!(
        "let x = PArray::regular([-1.0f64, 1.0], 1)?;",
        "let model = Svm::default().fit(&x, &[false, true])?;",
        "assert!((model.weights().to_vec()[0][0] - 0.8).abs() < 1e-9);"
    )]
    Svm, |margin| (real::<F>(1.0) - margin).relu().square(), Link::None
}

#[derive(Clone, Copy)]
struct Method<F> {
    loss: fn(Exp<F>) -> Exp<F>,
    link: Link,
    c: f64,
    intercept: bool,
    tolerance: f64,
    max_iterations: usize,
    must_converge: bool,
}

impl<F: Float> Method<F> {
    #[track_caller]
    fn one_against_the_rest<X: AsMatrix<F>, L: Scalar>(
        self,
        backend: &dyn Backend,
        x: &X,
        labels: &PView<L>,
    ) -> Result<Classifier<F, L>> {
        require_option("c", self.c, "positive", self.c > 0.0)?;
        require_option("tolerance", self.tolerance, "at least 0", self.tolerance >= 0.0)?;
        let x = x.as_matrix()?;
        let Labels { classes, class_of_row } = Labels::new(backend, labels, x.height())?;
        let squares = column_squares(backend, &x)?;

        let solve = compile(|x: X::Staged, squares: Arr<F>, class_of_row: Arr<u32>, class: Exp<u32>| {
            let signs = class_of_row.map(|own| select(own.eq(class), real::<F>(1.0), real::<F>(-1.0)));
            let x = Centred::new(x, self.intercept);
            let problem = Problem { method: self, x, squares: x.estimate_squares(squares), signs };
            let zeros = problem.join(squares.map(|_| real::<F>(0.0)), real::<F>(0.0));
            let last = minimise(&problem, zeros, self.tolerance, self.max_iterations);
            let (w, b) = problem.split(last.w);
            (w, b - x.offset(w), (last.iterations, last.value, last.converged))
        })?;
        let scored = u32::from(classes.len() == 2)..classes.len() as u32;
        let fits = scored.map(|class| solve.run_on(backend, (&x, &squares, &class_of_row, class)));
        Classifier::assemble(classes, self.link, fits, self.must_converge)
    }
}

/// One class against the rest. The unknowns are the weights and then any intercept, and their images the margins.
struct Problem<F: Float, M> {
    method: Method<F>,
    x: Centred<F, M>,
    /// About the sum of squares of each column of `x`.
    squares: Arr<F>,
    signs: Arr<F>,
}

/// How much of the losses' diagonal goes into the preconditioner. The penalty alone gives many equal eigenvalues, which
/// the whole diagonal would spread out (Hsia, Chiang and Lin 2018).
const DIAGONAL_SHARE: f64 = 0.02;

impl<F: Float, M: Matrix<F>> Problem<F, M> {
    fn split(&self, unknowns: Arr<F>) -> (Arr<F>, Exp<F>) {
        let columns = self.squares.len();
        if self.method.intercept {
            (unknowns.slice(0, columns), unknowns.at(columns))
        } else {
            (unknowns, real::<F>(0.0))
        }
    }

    fn join(&self, w: Arr<F>, b: Exp<F>) -> Arr<F> {
        if self.method.intercept { w.push(b) } else { w }
    }

    fn scores(&self, unknowns: Arr<F>) -> Arr<F> {
        let (w, b) = self.split(unknowns);
        self.x.times(w) + b
    }

    /// The gradient of the penalty at `unknowns`, plus that of the scores weighted by `slopes`.
    fn pull_back(&self, unknowns: Arr<F>, slopes: Arr<F>) -> Arr<F> {
        self.join(self.split(unknowns).0 + self.x.transpose_times(slopes), slopes.sum())
    }

    fn loss(&self, margin: Exp<F>) -> Exp<F> {
        real::<F>(self.method.c) * (self.method.loss)(margin)
    }
}

impl<F: Float, M: Matrix<F>> Objective<F> for Problem<F, M> {
    fn images(&self, unknowns: Arr<F>) -> Arr<F> {
        self.signs * self.scores(unknowns)
    }

    fn value(&self, unknowns: Arr<F>, margins: Arr<F>) -> Exp<f64> {
        let penalty = self.split(unknowns).0.map(|w| w.cast::<f64>().square()).sum();
        0.5 * penalty + margins.map(|margin| self.loss(margin).cast::<f64>()).sum()
    }

    fn quadratic(&self, unknowns: Arr<F>, margins: Arr<F>) -> Quadratic<F, impl Fn(Arr<F>) -> Arr<F>> {
        let slope = |margin| grad(|margin| self.loss(margin), margin);
        let curvatures = margins.map(|margin| grad(slope, margin));
        let (share, one) = (real::<F>(DIAGONAL_SHARE), real::<F>(1.0));
        Quadratic {
            gradient: self.pull_back(unknowns, self.signs * margins.map(slope)),
            hessian_times: move |v| self.pull_back(v, curvatures * self.scores(v)),
            metric: self.join(share * curvatures.mean() * self.squares, share * curvatures.sum()) + one,
        }
    }
}
